"""Expressions: immutable, interned, and functions of the pixel that is being computed."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NoReturn, TypeAlias

import numpy as np

from kernelgraph.graphs.datatypes import IVEC2, Array, Scalar, ValueType
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.ops import Op

Operand: TypeAlias = "Expr | float"


class Form(Enum):
    """The expressions that are not rows of the op table, with what `attr` holds for each."""

    CONSTANT = auto()  # its bytes, so that 0.0 and -0.0 stay apart
    UNIFORM = auto()  # its key in Program.uniforms
    PIXEL = auto()
    EXTENT = auto()  # the size of whatever the expression is computed over
    IMAGE_SIZE = auto()  # the image's name
    LOAD = auto()  # the image's name; the argument is a pixel inside it
    READ = auto()  # an Expr, computed at the first argument over the extent in the second
    SWIZZLE = auto()  # component indices
    CONSTRUCT = auto()  # as GLSL's constructors: joins, casts, or repeats one scalar

    __hash__ = object.__hash__


@dataclass(frozen=True, slots=True)
class Reach:
    """What an expression depends on."""

    in_place: frozenset[str] = frozenset()  # images read at the pixel being computed
    images: frozenset[str] = frozenset()  # images read anywhere
    measured: frozenset[str] = frozenset()  # images whose size is used
    pixel: bool = False
    extent: bool = False

    def __or__(self, other: "Reach") -> "Reach":
        if other is _NOTHING or other is self:
            return self
        if self is _NOTHING:
            return other
        return Reach(
            self.in_place | other.in_place,
            self.images | other.images,
            self.measured | other.measured,
            self.pixel or other.pixel,
            self.extent or other.extent,
        )

    @property
    def domain(self) -> frozenset[str]:
        """The images whose size a sampled wire has. With none, it has its reader's."""
        return self.in_place or self.images or self.measured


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

    def __invert__(self) -> "Expr":
        return apply(ops.BIT_NOT, self)

    def __lshift__(self, other: Operand) -> "Expr":
        return apply(ops.SHIFT_LEFT, self, other)

    def __rshift__(self, other: Operand) -> "Expr":
        return apply(ops.SHIFT_RIGHT, self, other)


LEAVES = (Form.CONSTANT, Form.UNIFORM, Form.PIXEL, Form.EXTENT)


class Builder:
    """Makes the expressions of one compilation, and remembers which nodes asked for each."""

    def __init__(self) -> None:
        self._interned: dict[Hashable, Expr] = {}
        self.node: str | None = None
        self.origins: dict[Expr, set[str]] = {}
        # For each expression that is a node's output, what to call its variable.
        self.labels: dict[Expr, tuple[str, ...]] = {}
        self.pixel = self.make(Form.PIXEL, IVEC2)
        self.extent = self.make(Form.EXTENT, IVEC2)

    def constant(self, value_type: ValueType, components: Array) -> Expr:
        data = components.astype(value_type.scalar.dtype, copy=False).tobytes()
        return self.make(Form.CONSTANT, value_type, attr=data)

    def make(
        self, op: Op | Form, value_type: ValueType, args: tuple[Expr, ...] = (), attr: Any = None
    ) -> Expr:
        foldable = args and op not in (Form.LOAD, Form.READ)
        if foldable and all(arg.op is Form.CONSTANT for arg in args):
            values = [np.frombuffer(arg.attr, arg.type.scalar.dtype) for arg in args]
            return self.constant(value_type, compute(op, value_type, attr, values))
        key = (op, value_type, args, attr)
        expr = self._interned.get(key)
        if expr is None:
            expr = Expr(self, op, value_type, args, attr, _reach(op, args, attr))
            self._interned[key] = expr
        if self.node is not None and op not in LEAVES:
            self.origins.setdefault(expr, set()).add(self.node)
        return expr

    def substitute(self, roots: Sequence[Expr], swaps: Mapping[Expr, Expr]) -> list[Expr]:
        """The roots with some expressions swapped for others. Names and origins carry over."""
        new: dict[Expr, Expr] = {}
        for expr in postorder(roots):
            args = tuple(new[arg] for arg in expr.args)
            new[expr] = (
                swaps[expr] if expr in swaps else self.make(expr.op, expr.type, args, expr.attr)
            )
            if new[expr] is not expr:
                self.origins.setdefault(new[expr], set()).update(self.origins.get(expr, ()))
                if expr in self.labels:
                    self.labels.setdefault(new[expr], self.labels[expr])
        return [new[root] for root in roots]


def _reach(op: Op | Form, args: tuple[Expr, ...], attr: Any) -> Reach:
    reach = _NOTHING
    if op is Form.PIXEL:
        reach = Reach(pixel=True)
    elif op is Form.EXTENT:
        reach = Reach(extent=True)
    elif op is Form.IMAGE_SIZE:
        reach = Reach(measured=frozenset({attr}))
    elif op is Form.LOAD:
        image = frozenset({attr})
        reach = Reach(image if args[0].op is Form.PIXEL else frozenset(), image)
    elif op is Form.READ:
        reach = Reach(images=attr.reach.images, measured=attr.reach.measured)
    for arg in args:
        reach |= arg.reach
    return reach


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
