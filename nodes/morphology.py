"""The largest and the smallest value nearby."""

import math
from collections.abc import Sequence

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.nodekit.filtering import (
    Radius,
    neighbour,
    over_offsets,
    radius_of,
    separable,
)
from kernelgraph.graphs.nodekit.nodedef import Float, OneInt, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.nodes.sampling import EDGE

# A disc is read whole, and this one takes a fifth of the iterations that Mesa gives a thread.
_MAX_DISC = 64
_SHAPE = choice("A square is faster.", ("square", "disc"), "square")


@node("Filter", "maximum filter", "grow", "expand", "morphology")
def dilate(
    scope: Scope,
    value: Float,
    radius: OneInt = default(1),
    *,
    shape: str = _SHAPE,
    edge: str = EDGE,
) -> Expr:
    """Each component's largest value within `radius` pixels: up to 1,024, or 64 for a disc."""
    return _extreme(scope, value, radius, shape, edge, ops.MAX, -math.inf)


@node("Filter", "minimum filter", "shrink", "choke", "morphology")
def erode(
    scope: Scope,
    value: Float,
    radius: OneInt = default(1),
    *,
    shape: str = _SHAPE,
    edge: str = EDGE,
) -> Expr:
    """Each component's smallest value within `radius` pixels: up to 1,024, or 64 for a disc."""
    return _extreme(scope, value, radius, shape, edge, ops.MIN, math.inf)


def _extreme(
    scope: Scope, value: Expr, wanted: Expr, shape: str, edge: str, pick: ops.Op, start: float
) -> Expr:
    initial = [scope.builder.number(value.type, start)]

    def gather(best: Sequence[Expr], _: Expr, near: Expr) -> list[Expr]:
        return [apply(pick, best[0], near)]

    if shape == "square":
        square = radius_of(scope, wanted, "radius")
        return separable(scope, value, square, edge, initial, gather, lambda best: best)
    radius = radius_of(scope, wanted, "radius", _MAX_DISC)

    def row(y: Expr, above: Sequence[Expr]) -> list[Expr]:
        # The half keeps an inexact root of a square from falling short.
        squared = (radius.value * radius.value - y * y).cast(Scalar.FLOAT) + 0.5
        chord = Radius(apply(ops.SQRT, squared).cast(Scalar.INT), radius.most)
        return over_offsets(
            chord, above, lambda x, best: gather(best, x, neighbour(value, x, y, edge))
        )

    return value if radius.known == 0 else over_offsets(radius, initial, row)[0]
