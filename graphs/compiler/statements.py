"""Writes expressions as GLSL statements: one for each node, and one for each shared value."""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from string import Template
from typing import NamedTuple

import numpy as np

from kernelgraph.graphs.compiler.declarations import Declared, Line, indented
from kernelgraph.graphs.compiler.misfolding import SafeForms
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.user_code import call_statements
from kernelgraph.graphs.datatypes import Array, Scalar, ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.blocks import Block
from kernelgraph.graphs.ir.code import Call
from kernelgraph.graphs.ir.defined import FLATTEN
from kernelgraph.graphs.ir.expr import LEAVES, Expr, Form
from kernelgraph.graphs.ir.flow import Fold, index_of
from kernelgraph.graphs.ir.program import Program, Store, UniformKey
from kernelgraph.graphs.ir.spelling import BuiltIn, Helper, Infix, Prefix

_TERNARY, _UNARY, _ATOM = 0, 4, 5
_MAX_INLINE_LENGTH = 100
_DIVERGENT = (
    "there is an exchange node in this loop, which all threads must reach together, so "
    "the loop takes no 'until', and one count for all"
)
# Mesa joins values that are used once into one tree, unless they are precise. A tree thousands deep
# takes it gigabytes, or overflows its stack.
_MAX_TREE_DEPTH = 200
PLACES = {1: "index", 2: "pixel", 3: "voxel"}
# How a place or a size of one rank is spelled in a function of another.
_PLACE_IN = {
    (2, 1): "ivec2(index, 0)",
    (2, 3): "voxel.xy",
    (3, 1): "ivec3(index, 0, 0)",
    (3, 2): "ivec3(pixel, 0)",
}
_SIZE_IN = {
    (1, 2): "(size.x * size.y)",
    (1, 3): "(size.x * size.y * size.z)",
    (2, 1): "ivec2(size, 1)",
    (2, 3): "size.xy",
    (3, 1): "ivec3(size, 1, 1)",
    (3, 2): "ivec3(size, 1)",
}


class Code(NamedTuple):
    text: str
    precedence: int = _ATOM
    nodes: frozenset[str] = frozenset()

    def binding(self, precedence: int) -> str:
        """The text, in brackets unless it binds at least this tightly."""
        return self.text if self.precedence >= precedence else f"({self.text})"


@dataclass
class Globals:
    """What the functions of one kernel can refer to."""

    program: Program
    names: Names
    uniforms: Mapping[UniformKey, str]
    declared: Declared
    # By the wire and the rank of the places at which it is read.
    functions: dict[tuple[Expr, int], str] = field(default_factory=dict)
    # What each user's function is called in the shader.
    entries: dict[Call, str] = field(default_factory=dict)
    # The source of each helper in use, after those that it calls, with the nodes that use it.
    helpers: dict[str, set[str]] = field(default_factory=dict)
    safe_forms: SafeForms = field(default_factory=SafeForms)

    def flat(self, place: str, size: str) -> str:
        self.helpers.setdefault(FLATTEN.source.strip(), set())
        return f"{FLATTEN.name}({place}, {size})"


def literal(value_type: ValueType, components: Array) -> str:
    texts = [_scalar_literal(value_type.scalar, component) for component in components]
    if value_type.size == 1:
        return texts[0]
    return f"{value_type}({', '.join(texts if len(set(texts)) > 1 else texts[:1])})"


def _scalar_literal(scalar: Scalar, value: np.generic) -> str:
    if scalar is Scalar.BOOL:
        return "true" if value else "false"
    if scalar is Scalar.UINT:
        return f"{value}u"
    if scalar is Scalar.INT:
        return "int(0x80000000u)" if value.item() == -(2**31) else str(value)
    number = np.float32(value)
    if not np.isfinite(number):
        return f"uintBitsToFloat({number.view(np.uint32):#010x}u)"
    # The fewest digits that read back as the same float32, whatever the locale.
    if number == 0 or 1e-4 <= abs(number) < 1e8:
        return np.format_float_positional(number, trim="0")
    return np.format_float_scientific(number, trim="0")


class Body:
    """The statements of one GLSL function, in which the place of a rank and `size` are defined."""

    def __init__(
        self,
        shared: Globals,
        block: Block,
        rank: int,
        fetched: Mapping[Expr, str] | None = None,
        store: "Callable[[Body, Store], list[Line]] | None" = None,
        indices: Sequence[Expr] = (),
        given: Mapping[Expr, str] | None = None,
        names: Names | None = None,
    ) -> None:
        """`store` writes the stores inside loops. `indices` are arguments of the function.

        For a part of a function, `given` has what is computed already, and `names` is its scope.
        """
        self._fetched = fetched or {}
        self._rank = rank
        self.lines: list[Line] = []
        self._shared = shared
        self._store = store
        self._names = names or Names(shared.names)
        self._code = ChainMap({expr: Code(text) for expr, text in (given or {}).items()})
        # The variables that hold the results of each compound expression.
        self._results: ChainMap[Expr, list[Code]] = ChainMap()
        # The nodes of the step that is being written, which the parts of its safe form lack.
        self._defined_by = frozenset[str]()
        self._depths: dict[Expr, int] = {}
        self._turns: Counter[ValueType] = Counter()
        self._uses: Counter[Expr] = Counter()
        repeats = shared.safe_forms.repeats
        for each in block.walk():
            self._uses.update(each.roots)
            self._uses.update(a for e in each.steps for a in _written_args(e) * repeats(e))
        for index in indices:
            self._code[index] = self._variable(index, "index")
        self._steps(block)

    def _steps(self, block: Block) -> None:
        for expr in block.steps:
            if expr.op is Form.FOLD:
                self._fold(expr, *block.inner[expr])
            elif expr.op is Form.BRANCH:
                self._branch(expr, *block.inner[expr])
            elif expr.op is Form.CODE:
                self._user_call(expr)
            elif expr.op not in LEAVES:
                self._code[expr] = self._define(expr, self._uses[expr])

    def _nodes(self, expr: Expr) -> frozenset[str]:
        return frozenset(self._shared.program.origins.get(expr, ()))

    def _variable(self, expr: Expr, *fallback: str) -> Code:
        label = self._shared.program.labels.get(expr)
        return Code(self._names.take(*(label or fallback)))

    def _line(self, text: str, nodes: frozenset[str], *codes: Code) -> None:
        self.lines.append(Line(text, nodes.union(*(code.nodes for code in codes))))

    @contextmanager
    def _braces(self) -> Iterator[None]:
        outer = self.lines, self._code, self._results
        self.lines, self._code, self._results = [], outer[1].new_child(), outer[2].new_child()
        yield
        outer[0].extend(indented(self.lines))
        self.lines, self._code, self._results = outer

    def _fold(self, expr: Expr, body: Block) -> None:
        fold, loop, nodes = Fold.of(expr), expr.attr[0], self._nodes(expr)
        variables = [self._variable(each, loop.node, "value", "carried") for each in fold.carried]
        for variable, first in zip(variables, fold.initial, strict=True):
            code = self.code(first)
            self._line(f"{first.type} {variable.text} = {code.text};", nodes, code)
        if not fold.is_uniform and any(e.op is Form.EXCHANGE for b in body.walk() for e in b.steps):
            raise GraphError(Diagnostic(loop.node, _DIVERGENT))
        index = index_of(expr.builder, loop)
        counter, count = self._variable(index, loop.node, "loop", "index"), self.code(fold.count)
        goes_on = f"{counter.text} < {count.binding(2)}"
        if fold.until is None:
            self._line(
                f"for (int {counter.text} = 0; {goes_on}; ++{counter.text}) {{", nodes, count
            )
        else:
            self._line(f"int {counter.text} = 0;", nodes)
            self._line(f"while ({goes_on}) {{", nodes, count)
        with self._braces():
            self._code.update(zip((index, *fold.carried), (counter, *variables), strict=True))
            self._iteration(fold, body, counter, nodes)
        self._line("}", nodes)
        self._code[expr], self._results[expr] = counter, variables

    def _iteration(self, fold: Fold, body: Block, counter: Code, nodes: frozenset[str]) -> None:
        turns = self._turns.copy()
        self._steps(body)
        for store in body.stores:
            assert self._store is not None
            self.lines += self._store(self, store)
        changed = [
            pair for pair in zip(fold.carried, fold.following, strict=True) if len({*pair}) > 1
        ]
        assigned: list[tuple[Code, Code]] = []
        stop = None
        for target, value in [*changed, *([] if fold.until is None else [(None, fold.until)])]:
            code = self.code(value)
            # It must not see the values that are assigned before it.
            is_own = code.text.isidentifier() and value.op not in LEAVES
            if (assigned or target is None) and value.reach.loops and not is_own:
                name = self._names.take(
                    "done" if target is None else f"next_{self.code(target).text}"
                )
                self._line(f"{value.type} {name} = {code.text};", nodes, code)
                code = Code(name)
            if target is None:
                stop = code
            else:
                assigned.append((self.code(target), code))
        for variable, code in assigned:
            self._line(f"{variable.text} = {code.text};", nodes, code)
        if turns != self._turns:
            self._line("barrier();  // before the next iteration shares its values", nodes)
            self._turns = turns  # as the loop may run no iteration
        if stop:
            self._line(f"++{counter.text};", nodes)
            self._line(f"if ({stop.text}) break;", nodes, stop)

    def _declare_results(self, expr: Expr, types: Iterable[ValueType]) -> list[Code]:
        variables = []
        for number, kind in enumerate(types):
            result = expr.builder.make(Form.RESULT, kind, (expr,), number)
            variables.append(self._variable(result, min(self._nodes(expr), default=""), "value"))
            self._line(f"{kind} {variables[-1].text};", self._nodes(expr))
        self._results[expr] = variables
        return variables

    def _branch(self, expr: Expr, then: Block, otherwise: Block) -> None:
        variables = self._declare_results(expr, (root.type for root in then.roots))
        nodes, condition = self._nodes(expr), self.code(expr.args[0])
        for opening, side in ((f"if ({condition.text}) {{", then), ("} else {", otherwise)):
            self._line(opening, nodes, condition)
            with self._braces():
                self._steps(side)
                for variable, code in zip(variables, map(self.code, side.roots), strict=True):
                    self._line(f"{variable.text} = {code.text};", nodes, code)
        self._line("}", nodes)

    def _user_call(self, expr: Expr) -> None:
        call, shared, nodes = expr.attr, self._shared, self._nodes(expr)
        codes = [self.code(arg) for arg in expr.args]
        texts, results = call_statements(
            call, shared.entries[call], shared.declared, self._names, [c.text for c in codes]
        )
        for text in texts:
            self._line(text, nodes, *codes)
        self._results[expr] = [Code(text) for text in results]

    def code(self, expr: Expr) -> Code:
        if expr not in self._code:  # a kernel's size, or the one number of a constant vector
            self._code[expr] = self._spell(expr)
        return self._code[expr]

    def _exchange(self, expr: Expr) -> Code:
        """Shares a value with the work group, and gives another thread's."""
        array = self._shared.declared.shared[expr.type, self._turns[expr.type] % 2]
        self._turns[expr.type] += 1
        value, source = (self.code(arg) for arg in expr.args)
        nodes = frozenset(self._shared.program.origins.get(expr, ())) | value.nodes
        zero = literal(expr.type, expr.type.array((0,)))
        own = f"{array}[gl_LocalInvocationIndex] = inside ? {value.binding(_TERNARY + 1)} : {zero};"
        self.lines += [Line(text, nodes) for text in (own, "memoryBarrierShared();", "barrier();")]
        return Code(f"{array}[{source.text}]")

    def _define(self, expr: Expr, uses: int) -> Code:
        self._defined_by = self._nodes(expr)
        code = self._spell(expr)
        if expr.op is Form.RESULT:
            return code
        program = self._shared.program
        origins = program.origins.get(expr, set())
        label = program.labels.get(expr)
        is_repeat = expr.type.size > 1 and expr.repeated is not None
        if label is None and is_repeat:
            return code._replace(nodes=self.code(expr.args[0]).nodes)
        nodes = frozenset(origins.union(*(self.code(arg).nodes for arg in expr.args)))
        # These two must be read before what they read is written again.
        is_timely = expr.op is Form.EXCHANGE or (
            expr.op is Form.LOAD and expr.attr.resource in self._shared.declared.kernel.in_place
        )
        depth = 1 + max((self._depths.get(arg, 0) for arg in expr.args), default=0)
        is_cut = depth > _MAX_TREE_DEPTH
        self._depths[expr] = 0 if is_cut or uses > 1 else depth
        is_short = len(code.text) <= _MAX_INLINE_LENGTH
        # It gets a variable, as WGSL refuses an overflow among literals.
        is_literal = self._shared.safe_forms.of(expr).op is Form.CONSTANT
        if label is None and uses <= 1 and is_short and not (is_timely or is_cut or is_literal):
            return code._replace(nodes=nodes)
        name = self._names.take(*(label or (min(origins, default=""), "value", "part")))
        self.lines.append(Line(f"{'precise ' * is_cut}{expr.type} {name} = {code.text};", nodes))
        return Code(name)

    def _spell(self, expr: Expr) -> Code:
        shared = self._shared
        if expr.op is Form.RESULT:
            return self._results[expr.args[0]][int(expr.attr)]
        expr = shared.safe_forms.of(expr)
        args = [self.code(arg) for arg in expr.args]
        match expr.op:
            case Form.CONSTANT:
                text = literal(expr.type, np.frombuffer(expr.attr, expr.type.scalar.dtype))
                return Code(text, _UNARY if text.startswith("-") else _ATOM)
            case Form.UNIFORM:
                return Code(shared.uniforms[expr.attr])
            case Form.INDEX:
                return Code(shared.uniforms[expr.attr.key])
            case Form.PLACE if expr.type.size == 1 and self._rank > 1:
                return Code(shared.flat(PLACES[self._rank], "size"))
            case Form.PLACE:
                return Code(_PLACE_IN.get((expr.type.size, self._rank), PLACES[self._rank]))
            case Form.EXTENT:
                return Code(_SIZE_IN.get((expr.type.size, self._rank), "size"))
            case Form.BUILT_IN:
                return Code(expr.attr)
            case Form.SIZE if key := shared.declared.kernel.lengths.get(expr.attr):
                return Code(shared.uniforms[key])
            case Form.SIZE:
                return Code(shared.declared.size(expr.attr))
            case Form.LOAD if expr in self._fetched:
                return Code(self._fetched[expr])
            case Form.LOAD:
                at = shared.flat(args[0].text, args[1].text) if args[1:] else args[0].text
                return Code(shared.declared.element(expr.attr.resource, at, expr.attr.leaf))
            case Form.READ:
                function = shared.functions[expr.attr, expr.args[0].type.size]
                return _call(function, map(self.code, _written_args(expr)))
            case Form.EXCHANGE:
                return self._exchange(expr)
            case Form.SWIZZLE:
                letters = "rgba" if expr.args[0].type == ValueType(Scalar.FLOAT, 4) else "xyzw"
                return Code(f"{args[0].binding(_ATOM)}.{''.join(letters[i] for i in expr.attr)}")
            case Form.CONSTRUCT:
                return _call(str(expr.type), args)
            case ops.SELECT if (condition := expr.args[0].repeated) is not None:
                parts = [part.binding(_TERNARY + 1) for part in (self.code(condition), *args[1:])]
                return Code("{} ? {} : {}".format(*parts), _TERNARY)
            case op:
                assert isinstance(op, ops.Op), f"{expr} lies outside its block"
                return self._spell_op(op, expr, args)

    def _spell_op(self, op: ops.Op, expr: Expr, args: list[Code]) -> Code:
        match op.spelling(expr.args[0].type):
            case Prefix(symbol):
                return Code(symbol + args[0].binding(_ATOM), _UNARY)
            case Infix(symbol, precedence):
                narrowed = self._narrowed(expr, args, (1,))
                if narrowed is args and symbol not in ("<<", ">>"):
                    narrowed = self._narrowed(expr, args, (0,))
                left = narrowed[0].binding(precedence if precedence > 1 else _UNARY)
                right = narrowed[1].binding(precedence + 1 if precedence > 1 else _UNARY)
                return Code(f"{left} {symbol} {right}", precedence)
            case BuiltIn(name, scalars):
                return _call(name, self._narrowed(expr, args, scalars))
            case Helper() as helper:
                self._require(helper, expr)
                return _call(helper.name, args)

    def _narrowed(self, expr: Expr, args: list[Code], positions: tuple[int, ...]) -> list[Code]:
        """The arguments, as `2.0` for `vec4(2.0)` at these positions if all of them allow it."""
        narrowed = list(args)
        for position in positions:
            scalar = expr.args[position].repeated
            if (
                scalar is None
                or expr.args[position] in self._shared.program.labels
                and (scalar.op is not Form.CONSTANT)
            ):
                return args
            narrowed[position] = self.code(scalar)
        return narrowed

    def _require(self, helper: Helper, expr: Expr) -> None:
        for needed in helper.needs:
            self._require_source(needed.source, expr)
        first, result = expr.args[0].type, expr.type
        if helper.each:
            first, result = first.sized(1), result.sized(1)
        self._require_source(Template(helper.source).substitute(T=first, R=result), expr)
        if helper.each and expr.type.size > 1:
            self._require_source(_overload(helper.name, expr), expr)

    def _require_source(self, source: str, expr: Expr) -> None:
        users = self._shared.helpers.setdefault(source.strip(), set())
        users.update(self._nodes(expr) or self._defined_by)


def _written_args(expr: Expr) -> tuple[Expr, ...]:
    """The arguments that appear in the text. A repeated scalar may appear in many places."""
    if expr.op is Form.READ and not expr.attr.reach.needs_extent(expr.args[0].type.size):
        return (expr.args[0], *expr.args[2:])
    if expr.op is Form.FOLD or expr.op is Form.BRANCH:  # the rest are roots of inner blocks
        return expr.args[: 1 + (len(expr.attr[1]) if expr.op is Form.FOLD else 0)]
    scalars = (arg.args[0] for arg in expr.args if arg.args and arg.type.size > 1 and _fills(arg))
    return () if expr.type.size > 1 and _fills(expr) else (*expr.args, *scalars)


def _fills(expr: Expr) -> bool:
    return expr.op is Form.CONSTRUCT and len(expr.args) == 1 and expr.args[0].type.size == 1


def _call(name: str, args: Iterable[Code]) -> Code:
    return Code(f"{name}({', '.join(arg.text for arg in args)})")


def _overload(name: str, expr: Expr) -> str:
    arguments = dict(zip("abc", expr.args, strict=False))
    declared = ", ".join(f"{arg.type} {letter}" for letter, arg in arguments.items())
    calls = ", ".join(
        f"{name}({', '.join(f'{letter}.{axis}' for letter in arguments)})"
        for axis in "xyzw"[: expr.type.size]
    )
    return f"{expr.type} {name}({declared}) {{\n    return {expr.type}({calls});\n}}"
