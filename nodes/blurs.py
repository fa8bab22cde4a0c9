"""Blurs that work along the rows and then down the columns."""

from collections.abc import Sequence

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.nodekit.filtering import radius_of, separable
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, OneInt, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.sampling import EDGE


def gaussian_radius(sigma: Expr) -> Expr:
    return apply(ops.CEIL, sigma * 3).cast(Scalar.INT)


def gaussian_exponent(sigma: Expr) -> Expr:
    """What a squared distance is multiplied by, inside the bell curve's exponential."""
    return apply(ops.DIVIDE, -0.5, apply(ops.MAX, sigma * sigma, 1e-20))


@node("Filter", "blur", "smooth", "soften", "low pass", "glow", "bloom", "halation")
def gaussian_blur(
    scope: Scope, value: Float, sigma: OneFloat = default(2), *, edge: str = EDGE
) -> Expr:
    """Blurs with a bell curve whose standard deviation is `sigma` pixels.

    The radius is ceil(3 sigma), up to 1,024, and the weights sum to 1. One `sigma` serves the whole
    image, and 0 copies it.
    """
    radius, exponent = radius_of(scope, gaussian_radius(sigma), "sigma"), gaussian_exponent(sigma)

    def gather(carried: Sequence[Expr], offset: Expr, near: Expr) -> list[Expr]:
        weight = apply(ops.EXP, (offset * offset).cast(Scalar.FLOAT) * exponent)
        scope.builder.labels.setdefault(weight, (scope.node, "blur", "weight"))
        return [carried[0] + near * weight, carried[1] + weight]

    zeros = [scope.builder.number(kind, 0) for kind in (value.type, TYPES["float"])]
    return separable(scope, value, radius, edge, zeros, gather, Expr.__truediv__)


@node("Filter", "mean filter", "average", "uniform filter")
def box_blur(scope: Scope, value: Float, radius: OneInt = default(2), *, edge: str = EDGE) -> Expr:
    """The mean of the square that reaches `radius` pixels each way, up to 1,024."""
    reach = radius_of(scope, radius, "radius")
    side = (reach.value * 2 + 1).cast(Scalar.FLOAT)
    return separable(
        scope,
        value,
        reach,
        edge,
        [scope.builder.number(value.type, 0)],
        lambda carried, _, near: [carried[0] + near],
        lambda total: total / side,
    )
