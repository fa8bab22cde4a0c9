"""Expressions: immutable, interned, and functions of the place that is being computed."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from kernelgraph.graphs.datatypes import Array, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.ops import Op
from kernelgraph.graphs.ir.resources import Loop, Resource
from kernelgraph.graphs.limits import MAX_OPERATIONS

Operand: TypeAlias = "Expr | float"


class Form(Enum):
    """The expressions that are not rows of the op table, with what `attr` holds for each."""

    CONSTANT = auto()  # its bytes, so that 0.0 and -0.0 stay apart
    UNIFORM = auto()  # its key in Program.uniforms
    # The index, pixel or voxel that is being computed. An index counts row after row.
    PLACE = auto()
    EXTENT = auto()  # the size of whatever the expression is computed over
    SIZE = auto()  # a Resource
    LOAD = auto()  # a Part; the arguments are a place inside it, and for a 2D or 3D buffer its size
    # An Expr, computed at the first argument over the extent in the second. The indices of the
    # loops that it depends on follow.
    READ = auto()
    BUILT_IN = auto()  # the name of one of GLSL's ids of a thread
    EXCHANGE = auto()  # the first argument as it is in the thread whose local index is the second
    SWIZZLE = auto()  # component indices
    CONSTRUCT = auto()  # as GLSL's constructors: joins, casts, or repeats one scalar
    INDEX = auto()  # a Loop
    CARRIED = auto()  # a Carry
    FOLD = auto()  # a Loop and what it carries, see flow.Fold; its value is the iterations run
    BRANCH = auto()  # the arguments are the condition, then one side, then the other
    CODE = auto()  # a Call of a user's GLSL function
    RESULT = auto()  # which value of a FOLD, a BRANCH or a CODE

    __hash__ = object.__hash__


class Part(NamedTuple):
    """One leaf of a resource's elements."""

    resource: Resource
    leaf: int


class Carry(NamedTuple):
    """One value as an iteration starts."""

    loop: Loop
    number: int
    initial: "Expr"


class Lookup(NamedTuple):
    """A read at a place that a user has wired. One of floats counts in pixels from the corner."""

    node: str
    results: tuple["Expr", ...]
    place: "Expr"
    extent: "Expr"
    edge: str


@dataclass(frozen=True, slots=True)
class Reach:
    """What an expression depends on."""

    in_place: frozenset[Resource] = frozenset()  # read at the place being computed
    sources: frozenset[Resource] = frozenset()  # read anywhere
    measured: frozenset[Resource] = frozenset()  # whose size is used
    ranks: frozenset[int] = frozenset()  # of the places that it uses
    extent: bool = False
    grouped: bool = False  # whether it depends on its thread's work group
    synced: bool = False  # whether it waits at a barrier
    loops: frozenset[Loop] = frozenset()  # with whose iterations it changes
    carried: frozenset[Loop] = frozenset()  # whose values it takes from its own thread
    followed: frozenset[Resource] = frozenset()  # read at places that no other data decides

    def __or__(self, other: "Reach") -> "Reach":
        if other is _NOTHING or other is self:
            return self
        if self is _NOTHING:
            return other
        return Reach(
            self.in_place | other.in_place,
            self.sources | other.sources,
            self.measured | other.measured,
            self.ranks | other.ranks,
            self.extent or other.extent,
            self.grouped or other.grouped,
            self.synced or other.synced,
            self.loops | other.loops,
            self.carried | other.carried,
            self.followed | other.followed,
        )

    def domain(self, rank: int) -> frozenset[Resource]:
        """The resources whose size a wire has: those read in place, or else some of this rank."""
        for candidates in (self.followed, self.sources, self.measured) if not self.in_place else ():
            # Reading a count does not make a wire one element long.
            sized = (r for r in candidates if not r.is_single and not r.layout)
            if found := frozenset(r for r in sized if r.rank == rank):
                return found
        return self.in_place

    def needs_extent(self, rank: int) -> bool:
        return self.extent or (rank > 1 and 1 in self.ranks)


_NOTHING = Reach()


@dataclass(eq=False, repr=False, slots=True)
class Expr:
    """Equal expressions of one Builder are one object, so they compare by identity."""

    builder: "Builder"
    op: Op | Form
    type: ValueType
    args: tuple["Expr", ...]
    attr: Any
    reach: Reach

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no value yet; use select() instead of if")

    def __repr__(self) -> str:
        return f"<{self.type} {self.op.name}>"

    @property
    def constant(self) -> Array | None:
        """The components, if they are known when compiling."""
        if self.op is not Form.CONSTANT:
            return None
        return np.frombuffer(self.attr, self.type.scalar.dtype)

    @property
    def repeated(self) -> "Expr | None":
        """The scalar that fills every component, if one is known to."""
        if self.type.size == 1:
            return self
        if self.op is Form.CONSTRUCT and len(self.args) == 1 and self.args[0].type.size == 1:
            return self.args[0]
        if (known := self.constant) is not None and self.attr == self.attr[: known.itemsize] * len(
            known
        ):
            return self.builder.constant(self.type.sized(1), known[:1])
        return None

    def swizzle(self, *indices: int) -> "Expr":
        if self.type.size == 1:
            return self.to(self.type.sized(len(indices)))
        if indices == tuple(range(self.type.size)):
            return self
        return self.builder.make(Form.SWIZZLE, self.type.sized(len(indices)), (self,), indices)

    def __getitem__(self, index: int) -> "Expr":
        return self.swizzle(index)

    def cast(self, scalar: Scalar) -> "Expr":
        """Converts each component. Floats truncate and saturate, and NaN gives 0."""
        if scalar is self.type.scalar:
            return self
        if self.type.scalar is Scalar.FLOAT and scalar is not Scalar.BOOL:
            return apply(ops.FLOAT_TO_INT if scalar is Scalar.INT else ops.FLOAT_TO_UINT, self)
        return self.builder.make(Form.CONSTRUCT, self.type.of(scalar), (self,))

    def to(self, target: ValueType) -> "Expr":
        """Casts, and repeats a scalar to fill a vector."""
        value = self.cast(target.scalar)
        if value.type.size == target.size:
            return value
        assert value.type.size == 1, f"{self.type} does not widen to {target}"
        if value.op is Form.CONSTANT:
            return self.builder.make(Form.CONSTANT, target, attr=value.attr * target.size)
        return self.builder.make(Form.CONSTRUCT, target, (value,))

    def __add__(self, other: Operand) -> "Expr":
        return apply(ops.ADD, self, other)

    def __sub__(self, other: Operand) -> "Expr":
        return apply(ops.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> "Expr":
        return apply(ops.SUBTRACT, other, self)

    def __mul__(self, other: Operand) -> "Expr":
        return apply(ops.MULTIPLY, self, other)

    def __rmul__(self, other: float) -> "Expr":
        return apply(ops.MULTIPLY, other, self)

    def __truediv__(self, other: Operand) -> "Expr":
        return apply(ops.DIVIDE, self, other)

    def __neg__(self) -> "Expr":
        return apply(ops.NEGATE, self)

    def __lt__(self, other: Operand) -> "Expr":
        return apply(ops.LESS, self, other)

    def __gt__(self, other: Operand) -> "Expr":
        return apply(ops.GREATER, self, other)

    def __and__(self, other: Operand) -> "Expr":
        return apply(ops.BIT_AND, self, other)

    def __or__(self, other: Operand) -> "Expr":
        return apply(ops.BIT_OR, self, other)

    def __xor__(self, other: Operand) -> "Expr":
        return apply(ops.BIT_XOR, self, other)

    def __invert__(self) -> "Expr":
        return apply(ops.BIT_NOT, self)

    def __lshift__(self, other: Operand) -> "Expr":
        return apply(ops.SHIFT_LEFT, self, other)

    def __rshift__(self, other: Operand) -> "Expr":
        return apply(ops.SHIFT_RIGHT, self, other)


LEAVES = (
    *(Form.CONSTANT, Form.UNIFORM, Form.PLACE, Form.EXTENT, Form.BUILT_IN),
    *(Form.INDEX, Form.CARRIED),
)
# They take statements, and have several results.
COMPOUND = (Form.FOLD, Form.BRANCH, Form.CODE)
_COST_OF_KEEPING = 0.25
_NEVER_FOLDED = frozenset({Form.LOAD, Form.READ, Form.EXCHANGE, *COMPOUND})


class TooLargeError(NodeError):
    def __str__(self) -> str:
        return f"with it, the graph comes to more than {MAX_OPERATIONS:,} operations"


class Builder:
    """Makes the expressions of one compilation, and remembers which nodes asked for each."""

    def __init__(self) -> None:
        self._interned: dict[Hashable, Expr] = {}
        self.node: str | None = None
        self.origins: dict[Expr, set[str]] = {}
        # For each expression that is a node's output, what to call its variable.
        self.labels: dict[Expr, tuple[str, ...]] = {}
        # The sizes that a shader cannot ask a resource for, such as those of 2D and 3D buffers.
        self.sizes: dict[Resource, Expr] = {}
        # The ranges that nodes vouch for, where `ranges_of` would find wider ones.
        self.facts: dict[Expr, list[Any]] = {}
        # Wires that end with their sources, each with the edge rule for a larger reader.
        self.edges: dict[Expr, str] = {}
        self.lookups: list[Lookup] = []
        # For the index of a loop within a thread, the count that it stays below.
        self.counts: dict[Expr, Expr] = {}
        self._loops = 0
        # How many more it makes. One that it has made before counts again, as it takes as long.
        self.spare: float = MAX_OPERATIONS

    def new_loop(self, is_stored: bool = False) -> Loop:
        self._loops += 1
        return Loop(self.node or "", self._loops, is_stored)

    def place(self, rank: int) -> Expr:
        return self.make(Form.PLACE, ValueType(Scalar.INT, rank))

    def extent(self, rank: int) -> Expr:
        return self.make(Form.EXTENT, ValueType(Scalar.INT, rank))

    def constant(self, value_type: ValueType, components: Array) -> Expr:
        data = components.astype(value_type.scalar.dtype, copy=False).tobytes()
        return self.make(Form.CONSTANT, value_type, attr=data)

    def number(self, value_type: ValueType, number: float) -> Expr:
        return self.constant(value_type, value_type.array((number,)))

    def make(
        self, op: Op | Form, value_type: ValueType, args: tuple[Expr, ...] = (), attr: Any = None
    ) -> Expr:
        self.spare -= 1
        if self.spare < 0:
            raise TooLargeError
        foldable = args and op not in _NEVER_FOLDED
        if foldable and all(arg.op is Form.CONSTANT for arg in args):
            values = [np.frombuffer(arg.attr, arg.type.scalar.dtype) for arg in args]
            return self.constant(value_type, compute(op, value_type, attr, values))
        key = (op, value_type, args, attr)
        expr = self._interned.get(key)
        if expr is None:
            expr = Expr(self, op, value_type, args, attr, _reach(op, value_type, args, attr))
            self._interned[key] = expr
        if self.node is not None and op not in LEAVES:
            self.origins.setdefault(expr, set()).add(self.node)
        return expr

    def substitute(self, roots: Sequence[Expr], swaps: Mapping[Expr, Expr]) -> list[Expr]:
        """The roots with some expressions swapped for others. Names and origins carry over."""
        return self.rebuild(roots, lambda expr, _: swaps.get(expr))

    def rebuild(
        self, roots: Sequence[Expr], change: Callable[[Expr, tuple[Expr, ...]], Expr | None]
    ) -> list[Expr]:
        """The same, where `change` is given each with its new arguments, and may give another."""
        new: dict[Expr, Expr] = {}
        for expr in postorder(roots):
            args = tuple(new[arg] for arg in expr.args)
            other = change(expr, args)
            if other is None and args == expr.args:
                self.spare -= _COST_OF_KEEPING
                other = expr
            new[expr] = self.make(expr.op, expr.type, args, expr.attr) if other is None else other
            if new[expr] is not expr:
                self.origins.setdefault(new[expr], set()).update(self.origins.get(expr, ()))
                if expr in self.labels:
                    self.labels.setdefault(new[expr], self.labels[expr])
        return [new[root] for root in roots]


def _reach(op: Op | Form, value_type: ValueType, args: tuple[Expr, ...], attr: Any) -> Reach:
    reach = _NOTHING
    if op is Form.PLACE:
        reach = Reach(ranks=frozenset({value_type.size}))
    elif op is Form.EXTENT:
        reach = Reach(extent=True)
    elif op is Form.SIZE:
        reach = Reach(measured=frozenset({attr}))
    elif op is Form.LOAD:
        source = frozenset({attr.resource})
        own = source if args[0].op is Form.PLACE else frozenset()
        reach = Reach(own, source, loops=attr.resource.loops, followed=_followed(source, args[0]))
    elif op is Form.READ:
        inner = attr.reach
        followed = _followed(inner.in_place or inner.followed, args[0])
        reach = Reach(
            sources=inner.sources, measured=inner.measured, loops=inner.loops, followed=followed
        )
    elif op is Form.BUILT_IN or op is Form.EXCHANGE:
        reach = Reach(grouped=True, synced=op is Form.EXCHANGE)
    elif op is Form.INDEX:
        reach = Reach(loops=frozenset({attr}))
    elif op is Form.CARRIED:
        # It has the size of its initial value.
        own_loop = frozenset({attr.loop})
        reach = attr.initial.reach | Reach(loops=own_loop, carried=own_loop)
    elif op is Form.CODE:
        loops = frozenset().union(*(each.loops for each in attr.resources))
        reach = Reach(sources=frozenset(attr.resources), grouped=attr.source.uses_ids, loops=loops)
    for arg in args:
        reach |= arg.reach
    # A loop can carry an image beside a buffer, and each result is as its first value was.
    is_carried = op is Form.RESULT and args[0].op is Form.FOLD
    if is_carried and (ranks := {each.rank for each in args[0].args[1 + attr].reach.in_place}):
        return replace(reach, in_place=frozenset(r for r in reach.in_place if r.rank in ranks))
    if op is Form.FOLD:
        return replace(reach, loops=reach.loops - {attr[0]}, carried=reach.carried - {attr[0]})
    return reach


def _followed(read: frozenset[Resource], place: Expr) -> frozenset[Resource]:
    """None of them, if they are a table in which other data is looked up."""
    return read if place.reach.ranks and not place.reach.followed else frozenset()


def compute(op: Op | Form, value_type: ValueType, attr: Any, args: Sequence[Array]) -> Array:
    """An op, swizzle or constructor on arrays whose last axis holds the components."""
    with np.errstate(all="ignore"):
        if isinstance(op, Op):
            return op.numpy(*args)
        if op is Form.SWIZZLE:
            return args[0][..., list(attr)]
        shape = np.broadcast_shapes(*(arg.shape[:-1] for arg in args))
        parts = [np.broadcast_to(arg, (*shape, arg.shape[-1])) for arg in args]
        joined = np.concatenate(parts, axis=-1).astype(value_type.scalar.dtype, copy=False)
        return joined if joined.shape[-1] == value_type.size else joined.repeat(value_type.size, -1)


def alike(*operands: Operand) -> list[Expr]:
    """The operands as expressions. Python numbers take the first expression's scalar type."""
    first = next(operand for operand in operands if isinstance(operand, Expr))
    scalar = first.type.sized(1)
    return [
        operand
        if isinstance(operand, Expr)
        else first.builder.constant(scalar, scalar.array((operand,)))
        for operand in operands
    ]


def apply(op: Op, *operands: Operand) -> Expr:
    """An op of the table. Scalars among vectors are repeated."""
    args = alike(*operands)
    size = max(arg.type.size for arg in args)
    args = [arg if arg.type.size == size else arg.to(arg.type.sized(size)) for arg in args]
    typed = args[1:] if op is ops.SELECT else args
    assert all(arg.type == typed[0].type for arg in typed), f"{op.name} of {args}"
    return args[0].builder.make(op, op.result_type(args[-1].type), tuple(args))


def postorder(
    roots: Iterable[Expr], children: Callable[[Expr], Sequence[Expr]] = lambda expr: expr.args
) -> list[Expr]:
    """Every expression that the roots need, each once and after its children."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        expr, expanded = stack.pop()
        if expanded:
            order.append(expr)
        elif expr not in seen:
            seen.add(expr)
            stack.append((expr, True))
            stack.extend((child, False) for child in reversed(children(expr)))
    return order


def through_reads(expr: Expr) -> Sequence[Expr]:
    """Children for `postorder` that also enter the wires that are read elsewhere."""
    return (*expr.args, expr.attr) if expr.op is Form.READ else expr.args
