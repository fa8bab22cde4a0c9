"""Other spellings for the expressions that a driver is known to get wrong."""

import math
from dataclasses import replace

import numpy as np

from kernelgraph.graphs.compiler.foresight import EXTREMES, MOVES, Bound, Foresight
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Form, apply
from kernelgraph.graphs.ir.spelling import Helper

_FLOAT_TO_FLAG = (Scalar.FLOAT, Scalar.BOOL)
# Without the two ~, NVIDIA's Vulkan compiler sees through it.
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
        self._foresight = Foresight()
        self._forms: dict[Expr, Expr] = {}
        self._has_literals = False

    def of(self, expr: Expr) -> Expr:
        """What to write for it, which mostly is itself. Ask for its arguments' first."""
        if expr not in self._forms:
            safe = self._forms[expr] = self._respelled(self._folded(expr))
            if safe is not expr and safe.op is Form.CONSTANT:
                bounds, self._has_literals = self._foresight.bounds, True
                bounds.known[expr] = bounds(safe)
        return self._forms[expr]

    def repeats(self, expr: Expr) -> int:
        """How often the text has each of its arguments."""
        is_split = self.of(expr).op is Form.CONSTRUCT and expr.op in EXTREMES
        return expr.type.size if is_split else 1

    def _folded(self, expr: Expr) -> Expr:
        """A constant if its arguments are written as such: the driver would find it too."""
        if not self._has_literals or not (isinstance(expr.op, ops.Op) or expr.op in MOVES):
            return expr
        args = tuple(self._forms.get(arg, arg) for arg in expr.args)
        is_known = all(arg.op is Form.CONSTANT for arg in args)
        return expr.builder.make(expr.op, expr.type, args, expr.attr) if is_known else expr

    def _respelled(self, expr: Expr) -> Expr:
        foresight = self._foresight
        match expr.op:
            case ops.MIN | ops.MAX | ops.CLAMP:
                return self._extreme(expr)
            case ops.DIVIDE:
                return _quotient(expr, foresight.bounds(expr.args[1]))
            # NVIDIA can choose the wrong side in bool(floor(x)) ? a : b.
            case Form.CONSTRUCT if (expr.args[0].type.scalar, expr.type.scalar) == _FLOAT_TO_FLAG:
                return apply(ops.NOT_EQUAL, *expr.args, 0)
            # Its compiler can hang at any(vec3(x) < vec3(y)).
            case ops.ANY | ops.ALL if foresight.is_even(*expr.args):
                return expr.args[0][0]
            case ops.IS_NAN if expr.type.size > 1:
                return apply(_IS_NAN, *expr.args)
            # It gives 1 for float(floatBitsToUint(float(flag))).
            case ops.FLOAT_TO_BITS if foresight.has_flag(*expr.args):
                return apply(_KEPT, apply(_BITS, *expr.args))
        return expr

    def _extreme(self, expr: Expr) -> Expr:
        bounds, is_negated = self._foresight.bounds(expr), self._foresight.has_negation
        # Where limits cross, as in min(max(x, 0), -1), NVIDIA and Mesa let the wrong one win.
        is_settled = any(each.is_settled for each in bounds)
        # Mesa joins a scalar limit with only the first of a vector's.
        is_mixed = len(set(bounds)) > 1 and any(arg.op in EXTREMES for arg in expr.args)
        if is_settled or is_mixed:
            return _by_components(expr, bounds)
        if expr.type.scalar is Scalar.FLOAT or not any(map(is_negated, expr.args)):
            return expr
        # NVIDIA drops the sign of an integer in min(min(a, -b), c).
        args = (apply(_KEPT, arg) if is_negated(arg) else arg for arg in expr.args)
        return expr.builder.make(expr.op, expr.type, tuple(args))


def _by_components(expr: Expr, bounds: list[Bound]) -> Expr:
    builder, scalar = expr.builder, expr.type.sized(1)
    parts = tuple(
        builder.constant(scalar, np.array([bound.low]))
        if bound.is_settled
        else builder.make(expr.op, scalar, tuple(arg[at] for arg in expr.args))
        for at, bound in enumerate(bounds)
    )
    return builder.make(Form.CONSTRUCT, expr.type, parts) if parts[1:] else parts[0]


def _quotient(expr: Expr, divisors: list[Bound]) -> Expr:
    """Mesa gives 0 where it finds a divisor to be 0, so those components multiply by infinity."""
    zeros = np.array([each.is_settled and each.low == 0 for each in divisors])
    if not zeros.any():
        return expr
    infinities = np.where(zeros, [math.copysign(math.inf, each.low) for each in divisors], 1)
    ones, factor = (expr.builder.constant(expr.type, each) for each in (zeros, infinities))
    return apply(ops.DIVIDE, expr.args[0], expr.args[1] + ones) * factor
