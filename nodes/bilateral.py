"""A blur that keeps edges."""

from collections.abc import Sequence

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.nodekit.filtering import neighbour, over_offsets, radius_of
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.blurs import gaussian_exponent, gaussian_radius
from kernelgraph.nodes.sampling import EDGE

# The window is read whole, and this one takes a quarter of the iterations that Mesa gives a thread.
_MAX_RADIUS = 64


@node("Filter", "edge preserving blur", "surface blur", "smart blur", "denoise")
def bilateral(
    scope: Scope,
    value: Float,
    spatial_sigma: OneFloat = default(2),
    range_sigma: OneFloat = default(0.1),
    *,
    edge: str = EDGE,
) -> Expr:
    """Blurs, but not across edges: a neighbour counts for less the more its value differs.

    Its weight is a bell curve of its distance in pixels, by `spatial_sigma`, times one of the
    distance between the two values, over all components, by `range_sigma`. The radius is
    ceil(3 spatial_sigma), up to 64.
    """
    radius = radius_of(scope, gaussian_radius(spatial_sigma), "spatial_sigma", _MAX_RADIUS)
    if radius.known == 0:
        return value
    by_place = gaussian_exponent(spatial_sigma)
    by_value = gaussian_exponent(apply(ops.MAX, range_sigma, 0))
    centre = neighbour(value, 0, 0, edge)

    def row(y: Expr, above: Sequence[Expr]) -> list[Expr]:
        def tap(x: Expr, sums: Sequence[Expr]) -> list[Expr]:
            change = neighbour(value, x, y, edge) - centre
            apart = (x * x + y * y).cast(Scalar.FLOAT)
            weight = apply(ops.EXP, apart * by_place + apply(ops.DOT, change, change) * by_value)
            scope.builder.labels.setdefault(weight, (scope.node, "bilateral", "weight"))
            return [sums[0] + change * weight, sums[1] + weight]

        return over_offsets(radius, above, tap)

    zeros = [scope.builder.number(kind, 0) for kind in (value.type, TYPES["float"])]
    changes, weights = over_offsets(radius, zeros, row)
    return centre + changes / weights
