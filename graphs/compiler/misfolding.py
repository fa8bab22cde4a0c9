"""Other spellings for the expressions that a driver is known to get wrong."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Form, apply, postorder
from kernelgraph.graphs.ir.spelling import Helper

T = TypeVar("T")
# The least and the greatest value of each component. One that may be NaN has none.
Bounds = list[tuple[float, float]]
_ANY = (-math.inf, math.inf)
_EXTREMES = (ops.MIN, ops.MAX, ops.CLAMP)
_MOVES = (Form.SWIZZLE, Form.CONSTRUCT)
_FLOAT_TO_FLAG = (Scalar.FLOAT, Scalar.BOOL)
# Without the complements, NVIDIA's Vulkan compiler sees through it.
_KEPT = ops.Op(
    "kept",
    np.positive,
    Helper(
        "kg_kept",
        "// It gives x, and hides where that comes from: NVIDIA would fold it wrongly.\n"
        "$T kg_kept($T x) { return ~bitfieldReverse(~bitfieldReverse(x)); }",
    ),
)
# The same op by another identity, which is written as it is.
_BITS = replace(ops.FLOAT_TO_BITS)
_IS_NAN = replace(
    ops.IS_NAN,
    glsl=Helper(
        "kg_is_nan",
        "// NVIDIA's compiler can hang at isnan() of a vector.\n"
        "bool kg_is_nan(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }",
        each=True,
    ),
)


class SafeForms:
    def __init__(self) -> None:
        self._bounds: dict[Expr, Bounds] = {}
        self._settled: dict[Expr, Expr] = {}
        self._are_even: dict[Expr, bool] = {}

    def of(self, expr: Expr) -> Expr:
        """What to write for it, which mostly is itself. Ask for its arguments' first."""
        folded = self._folded(expr)
        safe = self._respelled(expr) if folded is None else folded
        if safe is not expr and safe.op is Form.CONSTANT:
            self._settled[expr], self._bounds[expr] = safe, _bounds(safe, [])
        return safe

    def _folded(self, expr: Expr) -> Expr | None:
        """The driver goes on from the constants that are written here, to limits that may cross."""
        if not self._settled or not (isinstance(expr.op, ops.Op) or expr.op in _MOVES):
            return None
        args = tuple(self._settled.get(arg, arg) for arg in expr.args)
        is_known = all(arg.op is Form.CONSTANT for arg in args)
        return expr.builder.make(expr.op, expr.type, args, expr.attr) if is_known else None

    def _respelled(self, expr: Expr) -> Expr:
        if expr.op in _EXTREMES:
            return self._extreme(expr)
        match expr.op, expr.args:
            # NVIDIA can choose the wrong side in bool(floor(x)) ? a : b.
            case Form.CONSTRUCT, [x] if (x.type.scalar, expr.type.scalar) == _FLOAT_TO_FLAG:
                return apply(ops.NOT_EQUAL, x, 0)
            # Its compiler can hang at any(vec3(x) < vec3(y)).
            case ops.ANY | ops.ALL, [flags] if self._is_even(flags):
                return flags[0]
            case ops.IS_NAN, [x] if x.type.size > 1:
                return apply(_IS_NAN, x)
            # It gives 1 for float(floatBitsToUint(float(flag))).
            case ops.FLOAT_TO_BITS, [x] if any(map(_is_flag, postorder([x], _moved))):
                return apply(_KEPT, apply(_BITS, x))
        return expr

    def _is_even(self, vector: Expr) -> bool:
        """Whether its components are all the same."""
        return _worked_out(vector, self._are_even, _componentwise, _is_even)

    def _extreme(self, expr: Expr) -> Expr:
        bounds = _worked_out(expr, self._bounds, _bounded_by, _bounds)
        # Where limits cross, as in min(max(x, 0), -1), NVIDIA and Mesa let the wrong one win.
        is_settled = any(low == high for low, high in bounds)
        # Mesa joins a scalar limit with only the first of a vector's.
        is_mixed = len(set(bounds)) > 1 and any(arg.op in _EXTREMES for arg in expr.args)
        if is_settled or is_mixed:
            return _by_components(expr, bounds)
        if expr.type.scalar is Scalar.FLOAT or not any(map(_may_be_negated, expr.args)):
            return expr
        # NVIDIA drops the sign of an integer in min(min(a, -b), c).
        args = (apply(_KEPT, arg) if _may_be_negated(arg) else arg for arg in expr.args)
        return expr.builder.make(expr.op, expr.type, tuple(args))


def _worked_out(
    root: Expr,
    known: dict[Expr, T],
    sources: Callable[[Expr], Sequence[Expr]],
    rule: Callable[[Expr, list[T]], T],
) -> T:
    for expr in postorder([root], lambda each: () if each in known else sources(each)):
        if expr not in known:
            known[expr] = rule(expr, [known[each] for each in sources(expr)])
    return known[root]


def _componentwise(expr: Expr) -> Sequence[Expr]:
    """The vectors of whose components it is made, each on its own."""
    is_cast = expr.op is Form.CONSTRUCT and len(expr.args) == 1
    is_own = is_cast or expr.op is Form.SWIZZLE or isinstance(expr.op, ops.Op)
    return expr.args if is_own and expr.op is not ops.CROSS and expr.repeated is None else ()


def _is_even(expr: Expr, args: list[bool]) -> bool:
    picks_one = expr.op is Form.SWIZZLE and len(set(expr.attr)) == 1
    return picks_one or expr.repeated is not None or (bool(args) and all(args))


def _by_components(expr: Expr, bounds: Bounds) -> Expr:
    builder, scalar = expr.builder, expr.type.sized(1)
    parts = tuple(
        builder.constant(scalar, np.array([low]))
        if low == high
        else builder.make(expr.op, scalar, tuple(arg[at] for arg in expr.args))
        for at, (low, high) in enumerate(bounds)
    )
    return builder.make(Form.CONSTRUCT, expr.type, parts) if parts[1:] else parts[0]


def _moved(expr: Expr) -> Sequence[Expr]:
    """Those whose components it only passes on."""
    if expr.op is Form.READ:
        return (expr.attr,)
    return expr.args if expr.op in _MOVES and expr.args[0].type.scalar is expr.type.scalar else ()


def _bounded_by(expr: Expr) -> Sequence[Expr]:
    is_mirrored = expr.op is ops.NEGATE and expr.type.scalar is Scalar.FLOAT
    return expr.args if is_mirrored or expr.op in _EXTREMES else _moved(expr)


def _bounds(expr: Expr, args: list[Bounds]) -> Bounds:
    if (known := expr.constant) is not None:
        return [_ANY if math.isnan(number) else (number, number) for number in known.tolist()]
    if not args:
        return [_ANY] * expr.type.size
    if expr.op is Form.SWIZZLE:
        return [args[0][at] for at in expr.attr]
    if expr.op is ops.NEGATE:
        return [(-high, -low) for low, high in args[0]]
    if expr.op is ops.CLAMP:
        return _ends(min, _ends(max, args[0], args[1]), args[2])
    if expr.op in _EXTREMES:
        return _ends(min if expr.op is ops.MIN else max, *args)
    joined = [each for arg in args for each in arg]
    return joined * (expr.type.size // len(joined))


def _ends(pick: Callable[[float, float], float], one: Bounds, other: Bounds) -> Bounds:
    return [(pick(a[0], b[0]), pick(a[1], b[1])) for a, b in zip(one, other, strict=True)]


def _is_flag(number: Expr) -> bool:
    """Whether it is 0 or 1 by a comparison."""
    is_cast = number.op is Form.CONSTRUCT and number.args[0].type.scalar is Scalar.BOOL
    return is_cast or number.op is ops.STEP


def _may_be_negated(root: Expr) -> bool:
    def holds(expr: Expr, number: int) -> bool:
        return (known := expr.constant) is not None and number in known.view(np.int32)

    return any(
        expr.op in (ops.NEGATE, ops.SIGN)
        # NVIDIA's true is -1.
        or _is_flag(expr)
        or (expr.op is ops.SUBTRACT and holds(expr.args[0], 0))
        or (expr.op is ops.MULTIPLY and any(holds(arg, -1) for arg in expr.args))
        for expr in postorder([root], _moved)
    )
