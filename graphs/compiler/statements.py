"""Writes expressions as GLSL statements: one for each node, and one for each shared value."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from string import Template
from typing import NamedTuple

import numpy as np

from kernelgraph.graphs.compiler.declarations import Declared, Line
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.datatypes import Array, Scalar, ValueType
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.defined import FLATTEN
from kernelgraph.graphs.ir.expr import LEAVES, Expr, Form, postorder
from kernelgraph.graphs.ir.program import Program, UniformKey
from kernelgraph.graphs.ir.spelling import Call, Helper, Infix, Prefix

_TERNARY, _UNARY, _ATOM = 0, 4, 5
_MAX_INLINE_LENGTH = 100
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
    # The source of each helper in use, after those that it calls, with the nodes that use it.
    helpers: dict[str, set[str]] = field(default_factory=dict)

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
        roots: Sequence[Expr],
        rank: int,
        fetched: Mapping[Expr, str] | None = None,
    ) -> None:
        self._fetched = fetched or {}
        self._rank = rank
        self.lines: list[Line] = []
        self._shared = shared
        self._names = Names(shared.names)
        self._code: dict[Expr, Code] = {}
        self._turns: Counter[ValueType] = Counter()
        order = postorder(roots)
        uses = Counter([*roots, *(arg for expr in order for arg in _written_args(expr))])
        for expr in order:
            self._code[expr] = self._define(expr, uses[expr])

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
        code = self._spell(expr)
        if expr.op in LEAVES:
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
        if label is None and uses <= 1 and len(code.text) <= _MAX_INLINE_LENGTH and not is_timely:
            return code._replace(nodes=nodes)
        name = self._names.take(*(label or (min(origins, default=""), "value", "part")))
        self.lines.append(Line(f"{expr.type} {name} = {code.text};", nodes))
        return Code(name)

    def _spell(self, expr: Expr) -> Code:
        shared = self._shared
        args = [self.code(arg) for arg in expr.args]
        match expr.op:
            case Form.CONSTANT:
                text = literal(expr.type, np.frombuffer(expr.attr, expr.type.scalar.dtype))
                return Code(text, _UNARY if text.startswith("-") else _ATOM)
            case Form.UNIFORM:
                return Code(shared.uniforms[expr.attr])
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
                return _call(function, args[: len(_written_args(expr))])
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
            case Call(name, scalars):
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
        users.update(self._shared.program.origins.get(expr, ()))


def _written_args(expr: Expr) -> tuple[Expr, ...]:
    """The arguments that appear in the text. A repeated scalar may appear in many places."""
    if expr.op is Form.READ and not expr.attr.reach.needs_extent(expr.args[0].type.size):
        return expr.args[:1]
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
