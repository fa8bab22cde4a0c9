"""Nodes that take all elements together."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Scalar, Size
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.ir.program import MOST_BINS, Launch, Mode, Pass, Sweep
from kernelgraph.graphs.ir.resources import FixedSize, SizeRule
from kernelgraph.graphs.ir.values import Bundle, Value, flatten, reach_of
from kernelgraph.graphs.nodekit.nodedef import Number, OneFloat, default, node
from kernelgraph.graphs.nodekit.ports import AS_GIVEN, NUMBERS, Accepts
from kernelgraph.graphs.nodekit.scattering import scattered
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, counts, flag, size_rule
from kernelgraph.graphs.nodekit.sweeping import reduced, scanned, sorted_by, swept

_SIZE = size_rule("The elements to go over; by default those of what it reads.")
_LENGTH = size_rule("By default that of the buffers it reads.", rank=1)
_MODES = {"sum": Mode.ADD, "min": Mode.MIN, "max": Mode.MAX, "mean": Mode.ADD}
_SIGN, _NAN = 0x80000000, 0x7FC00000


@node("Parallel", "sum", "total", "mean", "average", "minimum", "maximum", "reduction")
def reduce(
    scope: Scope,
    value: Number,
    *,
    operation: str = choice("What to find.", _MODES, "sum"),
    size: SizeRule | None = _SIZE,
) -> Expr:
    """The sum, least, greatest or mean of a wire over all its elements, for each component.

    It is one value, which stays on the device for whatever reads it. `min` and `max` pass over NaN,
    sums of integers wrap, and a mean is a float.
    """
    over = swept(scope, value.reach, size, "size")
    if operation != "mean":
        return reduced(scope, value, over, _MODES[operation], lambda part: part)
    sides = scope.extent(over, "size")
    count = math.prod((sides[axis] for axis in range(1, over.rank)), start=sides[0])
    floats = value.cast(Scalar.FLOAT)
    return reduced(scope, floats, over, Mode.ADD, lambda part: part / count.cast(Scalar.FLOAT))


@node("Parallel", "bincount", "count", "distribution", "bins")
def histogram(
    scope: Scope,
    value: OneFloat,
    low: OneFloat = default(0),
    high: OneFloat = default(1),
    *,
    bins: Size | None = counts("How many; by default 256, one for each 8-bit level."),
    size: SizeRule | None = _SIZE,
) -> Expr:
    """A buffer of uints: how many elements fall into each of equal bins from `low` to `high`.

    The last bin includes `high`. What lies outside is not counted, nor is NaN.
    """
    count, *others = bins or (256,)
    if others or count > 2**24:
        raise NodeError(f"setting 'bins': expected one number, up to {2**24:,}")
    over, builder = swept(scope, reach_of(value, low, high), size, "size"), scope.builder
    x, start, end = _scaled_down(value, low, high)
    share = ((x - start) * (builder.number(x.type, count) / (end - start))).cast(Scalar.INT)
    is_counted = apply(
        ops.AND, apply(ops.GREATER_EQUAL, value, low), apply(ops.LESS_EQUAL, value, high)
    )
    one, zero = (builder.number(TYPES["uint"], number) for number in (1, 0))
    at, room = apply(ops.MIN, share, count - 1), FixedSize((count,))
    sweep = Sweep(Pass.BINS) if count <= MOST_BINS else None
    found = scattered(
        scope,
        scope.node,
        Mode.ADD,
        at,
        one,
        is_counted,
        zero,
        room,
        over,
        Launch(),
        sweep=sweep,
        gathers=False,
    )
    assert isinstance(found, Expr)
    return found


def _scaled_down(value: Expr, low: Expr, high: Expr) -> Sequence[Expr]:
    """If their span is so wide that it overflows, or that a GPU flushes its reciprocal."""
    given, is_wide = (value, low, high), high - low > 2.0**100
    if is_wide.constant is not None and not is_wide.constant.any():
        return given
    x, start, end = (each * 2.0**-32 for each in given)
    # The min keeps a driver from joining this factor with the next. What it changes is not counted.
    scaled = apply(ops.MIN, x, end), start, end
    return [select(is_wide, *pair) for pair in zip(scaled, given, strict=True)]


@node("Parallel", "scan", "cumsum", "running total", "cumulative sum")
def prefix_sum(
    scope: Scope,
    value: Number,
    *,
    exclusive: bool = flag("Leaves each element out of its own total."),
    length: SizeRule | None = _LENGTH,
) -> Expr:
    """For each element of a buffer, the sum of all up to it. Sums of integers wrap."""
    return scanned(scope, value, swept(scope, value.reach, length, "length"), exclusive)


class Sorted(NamedTuple):
    out: Expr
    payload: Value | None
    order: Expr


@node("Parallel", "order", "argsort", "radix sort", "rank")
def sort(
    scope: Scope,
    keys: Annotated[Expr, Accepts(NUMBERS, 1)],
    payload: Annotated[Expr | Bundle | None, AS_GIVEN] = None,
    *,
    descending: bool = flag("Puts the greatest first."),
    length: SizeRule | None = _LENGTH,
) -> Sorted:
    """A buffer's keys in order, with NaN last. Equal keys keep their order.

    `payload` is moved along with them, and `order` is the index that each key has come from.
    """

    def ordered(key: Expr) -> Expr:
        if key.type.scalar is Scalar.FLOAT:
            bits = apply(ops.CANONICAL_BITS, key)
            if descending:  # not by negating, in which a GPU takes the tiniest floats for zero
                is_nan = apply(ops.EQUAL, bits, _NAN)
                return select(is_nan, 2**32 - 1, select(bits < _SIGN, bits ^ (_SIGN - 1), bits))
            return select(bits < _SIGN, bits | _SIGN, ~bits)
        bits = key.cast(Scalar.UINT) ^ _SIGN if key.type.scalar is Scalar.INT else key
        return ~bits if descending else bits

    reach = reach_of(keys, *([] if payload is None else [payload]))
    out, index = sorted_by(scope, keys, swept(scope, reach, length, "length"), ordered)
    if payload is None:
        return Sorted(out, None, index)
    moved = read_at(payload, index, "zero")
    # Past its end the order reads as 0, which would repeat the first of the payload.
    scope.builder.edges.update({part: "zero" for part in flatten(moved) if part.reach.ranks})
    return Sorted(out, moved, index)
