"""The median filter: networks of min and max for small windows, and bisection for the rest."""

from collections.abc import Sequence

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import repeat
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.nodekit.filtering import Radius, neighbour, over_offsets, radius_of
from kernelgraph.graphs.nodekit.nodedef import Float, OneInt, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.sampling import EDGE

# 32 passes over this window take under 60% of the iterations that Mesa gives a thread.
_MAX_RADIUS = 16
# By radius, the pairs to put in order, after which the middle place holds the median: Paeth's 19
# and Devillard's 99. Where only one of a pair is used later, the other is never computed.
_PAIRS = {
    1: """1-2 4-5 7-8 0-1 3-4 6-7 1-2 4-5 7-8 0-3 5-8 4-7 3-6 1-4 2-5 4-7 4-2 6-4 4-2""",
    2: """0-1 3-4 2-4 2-3 6-7 5-7 5-6 9-10 8-10 8-9 12-13 11-13 11-12 15-16 14-16 14-15 18-19 17-19
        17-18 21-22 20-22 20-21 23-24 2-5 3-6 0-6 0-3 4-7 1-7 1-4 11-14 8-14 8-11 12-15 9-15 9-12
        13-16 10-16 10-13 20-23 17-23 17-20 21-24 18-24 18-21 19-22 8-17 9-18 0-18 0-9 10-19 1-19
        1-10 11-20 2-20 2-11 12-21 3-21 3-12 13-22 4-22 4-13 14-23 5-23 5-14 15-24 6-24 6-15 7-16
        7-19 13-21 15-23 7-13 7-15 1-9 3-11 5-17 11-17 9-17 4-10 6-12 7-14 4-6 4-7 12-14 10-14 6-7
        10-12 6-10 6-17 12-17 7-17 7-10 12-18 7-12 10-18 12-20 10-20 10-12""",
}
NETWORKS = {
    radius: [tuple(map(int, pair.split("-"))) for pair in pairs.split()]
    for radius, pairs in _PAIRS.items()
}


@node("Filter", "despeckle", "denoise", "salt and pepper", "rank filter")
def median(scope: Scope, value: Float, radius: OneInt = default(1), *, edge: str = EDGE) -> Expr:
    """Each component's median over the square that reaches `radius` pixels each way, up to 16.

    Radii of 1 and 2 are far faster than the rest.
    """
    reach = radius_of(scope, radius, "radius", _MAX_RADIUS, exact=True)
    if reach.known == 0:
        return value
    if reach.known in NETWORKS:
        return _by_network(value, reach.most, edge)
    keys = _flipped(apply(ops.FLOAT_TO_BITS, value).cast(Scalar.INT))
    return apply(ops.BITS_TO_FLOAT, _flipped(_by_bisection(keys, reach, edge)).cast(Scalar.UINT))


def _by_network(value: Expr, radius: int, edge: str) -> Expr:
    offsets = range(-radius, radius + 1)
    window = [neighbour(value, x, y, edge) for y in offsets for x in offsets]
    for low, high in NETWORKS[radius]:
        pair = window[low], window[high]
        window[low], window[high] = apply(ops.MIN, *pair), apply(ops.MAX, *pair)
    return window[len(window) // 2]


def _flipped(bits: Expr) -> Expr:
    """A float's bits as an int that sorts as the float does, and back. 0 stays 0, for the edge."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _by_bisection(keys: Expr, radius: Radius, edge: str) -> Expr:
    """The largest number with at most half the window below it, found a bit at a time."""
    builder, half = keys.builder, radius.value * (radius.value + 1) * 2

    def count_below(bound: Expr) -> Expr:
        def row(y: Expr, above: Sequence[Expr]) -> list[Expr]:
            def tap(x: Expr, count: Sequence[Expr]) -> list[Expr]:
                return [count[0] + (neighbour(keys, x, y, edge) < bound).cast(Scalar.INT)]

            return over_offsets(radius, above, tap)

        return over_offsets(radius, [builder.number(keys.type, 0)], row)[0]

    def narrow(index: Expr, found: Sequence[Expr]) -> list[Expr]:
        # The first bit is the sign, which starts set.
        raised = found[0] ^ (builder.number(TYPES["int"], 1) << (31 - index))
        return [select(count_below(raised) > half, found[0], raised)]

    lowest = builder.number(keys.type, -(2**31))
    return repeat(builder.number(TYPES["int"], 32), [lowest], narrow)[0]
