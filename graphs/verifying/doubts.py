"""For each op, how far a right GPU can be from NumPy, given how far its arguments can be.

That distance is a value's doubt. It is 1 for a flag that can go either way, and infinite where
anything may come out, as for a NaN that was computed: GLSL promises none.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import TypeAlias

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.ops import Op

# A float32's last place, as a share of it at most.
ULP = np.float32(2**-23)
# GPUs flush what is smaller to zero.
TINY = np.finfo(np.float32).tiny
EXACT: Array = np.zeros((), np.float32)
UNBOUNDED = np.float32(np.inf)
# On the way to a result above this, a driver's own formula may overflow.
_HUGE = np.float32(2**126)
_Arrays: TypeAlias = Sequence[Array]
_Rule: TypeAlias = Callable[[Op, Array, _Arrays, _Arrays], Array]


def doubt_of(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    is_float = args[-1].dtype == np.float32
    is_sure = all(each is EXACT for each in doubts)
    if is_sure and (op is ops.SELECT or not (is_float or result.dtype == np.float32)):
        return EXACT
    with np.errstate(all="ignore"):
        rule = _EITHER.get(op) or (_FLOATS if is_float else _INTEGERS).get(op, _unless_exact)
        doubt = np.asarray(rule(op, result, args, doubts), np.float32)
        if is_float and op not in _EITHER and op not in _PASS_NAN:
            is_lost = reduce(np.logical_or, map(np.isnan, args))
            if result.dtype == np.float32 and op not in _PASS_INFINITY:
                is_lost = is_lost | ~(np.abs(result) < _HUGE)
            doubt = _lost_where(_like(is_lost, result), doubt)
        if not doubt.any():
            return EXACT
        doubt = _lost_where(np.isnan(doubt), doubt)
    return np.minimum(doubt, 1) if result.dtype == np.bool_ else doubt


def flushable(values: Array) -> Array:
    """The doubt of data as it is loaded."""
    if values.dtype != np.float32:
        return EXACT
    size = np.abs(values)
    is_tiny = (size < TINY) & (size > 0)
    return np.where(is_tiny, TINY, EXACT) if is_tiny.any() else EXACT


def distance(one: Array, other: Array) -> Array:
    """0 between equal infinities and between NaNs."""
    wide = np.float32 if one.dtype == np.float32 else np.float64
    with np.errstate(all="ignore"):
        apart: Array = np.abs(one.astype(wide, copy=False) - other.astype(wide, copy=False))
    if (is_nan := np.isnan(apart)).any():
        is_same = (one == other) | (np.isnan(one) & np.isnan(other))
        return np.where(is_same, 0, np.where(is_nan, np.inf, apart)).astype(wide)
    return apart


def _lost_where(is_lost: Array, doubt: Array) -> Array:
    return np.where(is_lost, UNBOUNDED, doubt) if is_lost.any() else doubt


def _like(flags: Array, result: Array) -> Array:
    is_reduced = flags.ndim and flags.shape[-1] > result.shape[-1]
    return flags.any(-1, keepdims=True) if is_reduced else flags  # type: ignore[return-value]


def _unless_exact(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    return _lost_where(_like(reduce(np.add, doubts) > 0, result), EXACT)


def _corners(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """For an op that is monotonic in each argument."""
    if all(each is EXACT for each in doubts):
        return EXACT
    wide = [arg if arg.dtype == np.float32 else arg.astype(np.float64) for arg in args]
    ends = [(a,) if d is EXACT else (a - d, a + d) for a, d in zip(wide, doubts, strict=True)]
    found = reduce(np.maximum, (distance(result, op.numpy(*each)) for each in product(*ends)))
    return _lost_where(_like(np.isinf(reduce(np.add, doubts)), result), found)


def _wrapping(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    doubt, limits = _corners(op, result, args, doubts), np.iinfo(result.dtype)
    is_doubted = _like(reduce(np.add, doubts) > 0, result)
    may_wrap = (result - doubt < limits.min) | (result + doubt > limits.max)
    return np.where(is_doubted, _lost_where(may_wrap, doubt), 0)


def _all(flags: Iterable[Array]) -> Array:
    return reduce(np.logical_and, flags)


def _are_short(*values: Array) -> Array:
    """Whether they have 12 bits at most, so that no order of adding or multiplying two rounds."""
    return _all((each.view(np.uint32) & 0xFFF) == 0 for each in values)


def _are_whole(*values: Array) -> Array:
    return _all((each == np.rint(each)) & (np.abs(each) < 2**23) for each in values)


def _rounding(bound: Array, exact: Array, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """The bound, but nothing for plain numbers. `exact` is the result in float64."""
    is_plain = _like(~_are_short(*args) & ~_are_whole(*args), result) == 0
    is_sure = _like(reduce(np.add, doubts) > 0, result) == 0
    return np.where(is_plain & is_sure & (exact == result), flushable(result), bound)


def _grain(values: Array) -> Array:
    """The greatest power of 2 of which each is a multiple, in float64. It is huge for 0."""
    fraction, exponent = np.frexp(values)
    bits = np.nan_to_num(fraction * 2**24).astype(np.int64)
    grain: Array = np.ldexp((bits & -bits).astype(np.float64), exponent - 24)
    return np.where(values == 0, 2.0**200, grain)


def _of_terms(size: Array, grain: Callable[[], Array], doubts: _Arrays, like: Array) -> Array:
    """For terms of this total size, in any order. Few enough grains of one size add up exactly."""
    bound = np.where(size > 0, np.maximum(4 * ULP * size, TINY), 0)
    if (is_sure := _like(reduce(np.add, doubts) > 0, like) == 0).any():
        least = grain()
        bound = np.where(is_sure & (size <= 2**24 * least) & (least >= TINY), 0, bound)
    return _lost_where(~(size < _HUGE), bound)


def _sum(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """By the terms' sizes, as a driver may add a chain of them in another order."""
    (a, b), (da, db) = args, doubts
    bound = 2 * ULP * (np.abs(a) + np.abs(b))
    bound = np.where((a == 0) | (b == 0), 0, np.maximum(bound, TINY))
    if da is EXACT and db is EXACT:
        return _rounding(bound, op.numpy(a.astype(np.float64), b), result, args, doubts)
    if (is_sure := da + db == 0).any():
        bound = np.where(is_sure & _are_whole(a, b, result), 0, bound)
    total: Array = da + db + bound
    return total


def _spread_of_product(a: Array, b: Array, da: Array, db: Array) -> Array:
    spread = EXACT if db is EXACT else np.abs(a) * db
    return spread if da is EXACT else spread + da * (np.abs(b) + db)


def _product(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    a, b = args
    bound = np.where((a == 0) | (b == 0), 0, np.maximum(2 * ULP * np.abs(result), TINY))
    if any((each == 0).any() for each in doubts):
        bound = _rounding(bound, a.astype(np.float64) * b, result, args, doubts)
    total: Array = _spread_of_product(a, b, *doubts) + bound
    return total


def _quotient(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    a, b = args
    is_halving = (b.view(np.uint32) & 0x7FFFFF) == 0
    bound = np.where((a == 0) | is_halving, 0, 4 * ULP * np.abs(result))
    # It multiplies by a reciprocal, which may be flushed.
    bound = np.where(np.abs(b) > 2.0**125, np.abs(result), bound) + flushable(result)
    return _lost_where(np.abs(b) <= doubts[1], _corners(op, result, args, doubts) + bound)


def _summed(values: Array, like: Array) -> Array:
    total: Array = (values + np.zeros_like(like)).sum(-1, keepdims=True)
    return total


def _sizes(values: _Arrays) -> list[Array]:
    """In float64, where their products do not vanish."""
    return [np.abs(each, dtype=np.float64) for each in values]


def _dot(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    def grain() -> Array:
        least: Array = (_grain(args[0]) * _grain(args[1])).min(-1, keepdims=True)
        return least

    a, b = _sizes(args)
    spread = _summed(_spread_of_product(a, b, *doubts), a)
    doubt = spread + _of_terms(_summed(a * b, a), grain, doubts, result)
    # A factor that all terms share may be applied last.
    return _lost_where(_like(np.maximum(a, b) >= _HUGE, result), doubt)


def _cross(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    parts = (each + np.zeros_like(result) for each in (*_sizes(args), *doubts))
    a, b, da, db = (np.max(each, -1, keepdims=True) for each in parts)
    bound = _of_terms(2 * a * b, lambda: EXACT, doubts, result)
    total: Array = 2 * _spread_of_product(a, b, da, db) + bound
    return total


def _fma(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    def grain() -> Array:
        least: Array = np.minimum(_grain(args[0]) * _grain(args[1]), _grain(args[2]))
        return least

    (a, b, c), (da, db, dc) = _sizes(args), doubts
    bound = _of_terms(a * b + c, grain, doubts, result)
    total: Array = _spread_of_product(a, b, da, db) + dc + bound
    return total


def _mix(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """It may be computed as a + (b - a) t, which is not b at t = 1."""
    (a, b, t), (da, db, dt) = args, doubts

    def grain() -> Array:
        least: Array = np.minimum(_grain(a), _grain(b)) * np.minimum(_grain(t), 1)
        return least

    spread = (np.abs(1 - t) + dt) * da + (np.abs(t) + dt) * db + np.abs(b - a) * dt
    size = (np.abs(a) + np.abs(b)) * (1 + np.abs(t))
    total: Array = spread + _of_terms(size, grain, doubts, result)
    return total


def _length(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    # The squares of small components are flushed.
    flushed = np.where(_like(args[0] != 0, result), np.float32(4e-19), 0)
    total: Array = _summed(doubts[0], args[0]) + 8 * ULP * result + flushed
    return total


@dataclass(frozen=True)
class _Accuracy:
    """The function is right for an argument so many ULPs off, within ULPs and an absolute error."""

    argument: float = 0
    result: float = 0
    absolute: float = 0
    # Past this, the square of the argument overflows in the usual formula.
    limit: float = np.inf

    def __call__(self, op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
        doubt = doubts[0] + self.argument * ULP * np.abs(args[0]) if self.argument else doubts[0]
        own = self.result * ULP * np.abs(result) + self.absolute
        total: Array = _corners(op, result, args, [doubt]) + own + (args[0] != 0) * TINY
        return _lost_where(np.abs(args[0]) + doubt > self.limit, total)


# GLSL sets no limit for these. Mesa's are within 1e-7, and hardware is coarser.
_WAVE_ERROR = np.float32(2**-14)


def _wave(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    moved = doubts[0] + 4 * ULP * np.abs(args[0])
    return np.where(moved < 2, moved + _WAVE_ERROR, UNBOUNDED)


def _tangent(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    moved = 2 * _wave(op, result, args, doubts)
    near_pole = np.abs(np.cos(args[0])) <= 2 * moved
    return _lost_where(near_pole, _corners(op, result, args, [moved]) + 8 * ULP * np.abs(result))


def _angle(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    (y, x), (dy, dx) = args, doubts
    radius, moved = np.hypot(x, y), dx + dy
    may_jump = (moved * 2 >= radius) | ((x < dx) & (np.abs(y) <= dy) & (dy > 0))
    doubt = np.where(moved > 0, 2 * moved / radius, 0) + np.float32(1e-4)
    return _lost_where((may_jump & (moved > 0)) | ~np.isfinite(radius), doubt)


def _power(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """It is exp2(y * log2(x)), or a product of up to 32 factors."""
    base, exponent = args
    logarithm = np.abs(np.log2(np.where(base == 0, 1, np.abs(base))))
    share = 16 * ULP + np.abs(exponent) * (np.float32(2e-6) + 8 * ULP * logarithm)
    doubt = _corners(op, result, args, doubts) + share * np.abs(result) + (base != 0) * TINY
    is_near_zero = (np.abs(base) <= doubts[0]) & (doubts[0] > 0)
    is_jumpy = (is_near_zero & (exponent <= doubts[1])) | ((base < 0) & (doubts[1] > 0))
    return _lost_where(is_jumpy, doubt)


def _whole_quotient(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    doubt = _corners(op, result, args, doubts)
    doubt = doubt + np.where(np.abs(result) > 2**20, 8 * ULP * np.abs(result), 0)
    return _lost_where(np.abs(args[1]) <= doubts[1], doubt)


def _remainder(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    a, b, da, db = (*args, *doubts) if args[1:] else (args[0], np.float32(1), doubts[0], EXACT)
    quotient = np.floor_divide(a, b)
    jumps = _corners(ops.FLOOR_DIVIDE, quotient, [a, np.asarray(b)], [da, db]) > 0
    size = np.abs(b)
    doubt = da + np.abs(quotient) * db + np.where(jumps, size + db, 0)
    doubt = doubt + np.where(((a < 0) != (b < 0)) & ~_are_whole(a, result), ULP * size, 0)
    return _lost_where(size <= db, doubt + flushable(result))


def _equality(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    either = doubts[0] + doubts[1]
    flags: Array = (either > 0) & (distance(*args) <= either)
    return flags


def _choice(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    chosen = np.where(args[0], doubts[1], doubts[2])
    if doubts[0] is EXACT:
        return chosen
    return np.where(doubts[0] > 0, np.maximum(*doubts[1:]) + distance(*args[1:]), chosen)


def _logic(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    pairs = list(zip(args, doubts, strict=True))
    least, most = [a & (d == 0) for a, d in pairs], [a | (d > 0) for a, d in pairs]
    flags: Array = op.numpy(*least) != op.numpy(*most)
    return flags


def _as_argument(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    return doubts[0]


def _if_lost(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    return np.isinf(doubts[0])


def _bits(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """The sign of a zero is the driver's choice."""
    return _lost_where((doubts[0] > 0) | (args[0] == 0), EXACT)


def _from_bits(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    return _lost_where((doubts[0] > 0) | np.isnan(result), flushable(result))


def _level(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    moved = doubts[0] + 2 * ULP * np.where(np.isfinite(args[0]), np.abs(args[0]), 0)
    total: Array = _corners(op, result, args, [moved]) + 2 * ULP * result
    return total


def _spreading(op: Op, result: Array, args: _Arrays, doubts: _Arrays) -> Array:
    """Every driver rounds it alike. At its top it jumps back."""
    low, high, share = args
    moved = reduce(np.add, doubts[:2]) + np.abs(high - low) * doubts[2]
    moved = moved + flushable((high - low) * share) + flushable(result)
    moved = np.where(moved > 0, moved + 4 * ULP * (np.abs(low) + np.abs(high)), 0)
    is_near_end = np.minimum(np.abs(high - result), np.abs(low - result)) <= moved
    return np.where(is_near_end & (moved > 0), moved + np.abs(high - low), moved)


_ORDERING = (ops.LESS, ops.LESS_EQUAL, ops.GREATER, ops.GREATER_EQUAL, ops.MIN, ops.MAX, ops.CLAMP)
_STEPS = (ops.FLOOR, ops.CEIL, ops.TRUNC, ops.ROUND_EVEN, ops.SIGN, ops.STEP, ops.ROUND_TO_HALF)
_TO_INTEGER = (ops.FLOAT_TO_INT, ops.FLOAT_TO_UINT)
# What these give for a NaN, or for an infinity, is defined.
_PASS_NAN = (*_TO_INTEGER, ops.IS_NAN, ops.CANONICAL_BITS, ops.ROUND_TO_8_BITS, ops.NEGATE, ops.ABS)
_PASS_INFINITY = (*_ORDERING, *_STEPS)
_EITHER: dict[Op, _Rule] = {
    ops.SELECT: _choice,
    **dict.fromkeys((ops.AND, ops.OR, ops.ANY, ops.ALL), _logic),
    ops.NOT: _as_argument,
}
_ALIKE: dict[Op, _Rule] = {
    **dict.fromkeys(_ORDERING, _corners),
    **dict.fromkeys((ops.EQUAL, ops.NOT_EQUAL), _equality),
}
_INTEGERS: dict[Op, _Rule] = {
    **_ALIKE,
    **dict.fromkeys((ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.FLATTEN, ops.NEGATE), _wrapping),
    **dict.fromkeys((ops.BITS_TO_FLOAT, ops.BITS_TO_HALF), _from_bits),
}
_FLOATS: dict[Op, _Rule] = {
    **_ALIKE,
    **dict.fromkeys((*_STEPS, *_TO_INTEGER), _corners),
    **dict.fromkeys((ops.ADD, ops.SUBTRACT), _sum),
    **dict.fromkeys((ops.NEGATE, ops.ABS), _as_argument),
    **dict.fromkeys((ops.IS_NAN, ops.IS_INF), _if_lost),
    **dict.fromkeys((ops.FLOAT_TO_BITS, ops.HALF_TO_BITS), _bits),
    **dict.fromkeys((ops.FRACT, ops.MOD, ops.MODULO), _remainder),
    **dict.fromkeys((ops.POW, ops.POWER), _power),
    **dict.fromkeys((ops.SIN, ops.COS), _wave),
    **dict.fromkeys((ops.SQRT, ops.INVERSE_SQRT, ops.RADIANS, ops.DEGREES), _Accuracy(0, 4)),
    **dict.fromkeys((ops.EXP, ops.EXP2), _Accuracy(4, 16)),
    **dict.fromkeys((ops.LOG, ops.LOG2), _Accuracy(0, 8, 2e-6)),
    **dict.fromkeys((ops.ASIN, ops.ACOS), _Accuracy(0, 0, 1e-3)),
    **dict.fromkeys((ops.SINH, ops.COSH, ops.TANH), _Accuracy(8, 32, 4e-6)),
    **dict.fromkeys((ops.ASINH, ops.ACOSH, ops.ATANH), _Accuracy(4, 32, 4e-6, 2**63)),
    ops.ATAN: _Accuracy(0, 0, 1e-4),
    ops.ATAN2: _angle,
    ops.TAN: _tangent,
    ops.MULTIPLY: _product,
    ops.DIVIDE: _quotient,
    ops.FLOOR_DIVIDE: _whole_quotient,
    ops.MIX: _mix,
    ops.FMA: _fma,
    ops.DOT: _dot,
    ops.CROSS: _cross,
    ops.LENGTH: _length,
    ops.ROUND_TO_8_BITS: _level,
    ops.SPREAD: _spreading,
    ops.CANONICAL_BITS: _unless_exact,
}
