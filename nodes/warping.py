"""Moving an image's pixels within its own size."""

import math

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import EDGES, extent_of, read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, Vec2, default, node
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.nodes.sampling import EDGE, FILTER, interpolated

# Far outside any image, and far from where an int overflows.
_FAR = 2.0**24


@node("Image", "displace", "distort", "offset", "flow", "advect")
def warp(
    value: Float, offset: Vec2 = default([0, 0]), *, filter: str = FILTER, edge: str = EDGE
) -> Expr:
    """Each pixel takes the value that lies `offset` pixels from it, to the right and down."""
    return _displaced(value, offset, filter, edge)


@node("Image", "move", "translate", "rotate image", "scale image", "zoom", "flip", "affine")
def transform(
    value: Float,
    translate: Vec2 = default([0, 0]),
    rotation: OneFloat = default(0),
    scale: Vec2 = default([1, 1]),
    pivot: Vec2 = default([0.5, 0.5]),
    *,
    filter: str = FILTER,
    edge: str = choice("What lies outside.", EDGES, "zero"),
) -> Expr:
    """Scales an image and rotates it about `pivot`, and then moves it. Its size stays.

    `translate` is in pixels, to the right and down, `rotation` in degrees clockwise, and `pivot`
    0..1 from the top left. A negative `scale` flips.
    """
    builder = value.builder
    size = extent_of(builder, value.reach, 2).cast(Scalar.FLOAT)
    from_pivot = builder.place(2).cast(Scalar.FLOAT) + 0.5 - pivot * size
    source = _turned(from_pivot - translate, _direction(-rotation)) / scale
    return _displaced(value, source - from_pivot, filter, edge)


def _direction(degrees: Expr) -> Expr:
    """The cosine and the sine, exact at right angles."""
    quarters = apply(ops.ROUND_EVEN, degrees / 90)
    whole, rest = (
        join(apply(ops.COS, angle), apply(ops.SIN, angle))
        for angle in (quarters * (math.pi / 2), apply(ops.RADIANS, degrees - quarters * 90))
    )
    return _turned(rest, apply(ops.ROUND_EVEN, whole))


def _turned(point: Expr, direction: Expr) -> Expr:
    return point * direction[0] + join(-point[1], point[0]) * direction[1]


def _displaced(value: Expr, offset: Expr, filter: str, edge: str) -> Expr:
    # The pixel is added as an int, so a far one keeps all the digits of its offset.
    offset, pixel = apply(ops.CLAMP, offset, -_FAR, _FAR), value.builder.place(2)
    if filter == "nearest":
        return read_at(value, pixel + apply(ops.FLOOR, offset + 0.5).cast(Scalar.INT), edge)
    whole = apply(ops.FLOOR, offset)
    return interpolated(value, pixel + whole.cast(Scalar.INT), offset - whole, edge)
