"""Where a pixel is, and what a wire has at other places."""

from itertools import product
from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import EDGES, extent_of, look_up, noted, read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, AnyValue, Float, Pixel, node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice

EDGE = choice("What lies outside.", EDGES, "clamp")
FILTER = choice("Linear blends the nearest 4.", ("linear", "nearest"), "linear")


class Position(NamedTuple):
    pixel: Expr
    uv: Expr
    size: Expr


class VolumePosition(NamedTuple):
    voxel: Expr
    uvw: Expr
    size: Expr


def _position(scope: Scope, rank: int) -> tuple[Expr, Expr, Expr]:
    place, size = scope.builder.place(rank), scope.builder.extent(rank)
    return place, (place.cast(Scalar.FLOAT) + 0.5) / size.cast(Scalar.FLOAT), size


@node("Image", "uv", "coordinates", "pixel", "texcoord", "resolution")
def position(scope: Scope) -> Position:
    """Where the pixel is, in whatever reads this node. The origin is top left.

    `pixel` counts whole pixels, and `uv` is the pixel's centre as 0..1.
    """
    return Position(*_position(scope, 2))


@node("Image", "fetch", "lookup", "neighbour", "offset", "texel")
def sample(value: AnyValue, pixel: Pixel, *, edge: str = EDGE) -> Value:
    """The value that a wire has at another pixel. `mirror` repeats the edge pixel."""
    return look_up(value, pixel, edge)


@node("Image", "bilinear", "trilinear", "texture lookup", "sampler", "resample")
def sample_uv(
    value: Float,
    uv: AnyFloats,
    *,
    filter: str = choice("Linear blends the nearest 4 or 8.", ("linear", "nearest"), "linear"),
    edge: str = EDGE,
) -> Expr:
    """A wire's value at a place given as 0..1: a vec2 in an image, or a vec3 in a volume.

    A float reads along a buffer. It blends in full precision, alike on every backend.
    """
    rank = uv.type.size
    if rank > 3:
        raise NodeError("input 'uv' takes a float, vec2 or vec3, but is given vec4")
    at = uv * extent_of(uv.builder, value.reach, rank).cast(Scalar.FLOAT)
    if filter == "nearest":
        return noted(read_at(value, apply(ops.FLOOR, at).cast(Scalar.INT), edge), value, at, edge)
    floor = apply(ops.FLOOR, at - 0.5)
    blended = interpolated(value, floor.cast(Scalar.INT), at - 0.5 - floor, edge)
    return noted(blended, value, at, edge)


def interpolated(value: Expr, first: Expr, share: Expr, edge: str) -> Expr:
    """The wire's value `share` of the way from the place `first` to the next, along each axis."""
    rank = first.type.size
    steps = (
        first.builder.constant(first.type, first.type.array(s[::-1]))
        for s in product((0, 1), repeat=rank)
    )
    corners = [
        read_at(value, first + step if index else first, edge) for index, step in enumerate(steps)
    ]
    for axis in range(rank):
        pairs = zip(corners[::2], corners[1::2], strict=True)
        corners = [apply(ops.MIX, low, high, share[axis]) for low, high in pairs]
    return corners[0]


@node("Image", "voxel", "uvw", "3d")
def volume_position(scope: Scope) -> VolumePosition:
    """Where the voxel is, in whatever reads this node. `uvw` is its centre as 0..1."""
    return VolumePosition(*_position(scope, 3))


@node("Image", "voxel", "fetch 3d")
def sample_volume(
    value: AnyValue, voxel: Annotated[Expr, Accepts((Scalar.INT,), 3)], *, edge: str = EDGE
) -> Value:
    """The value that a wire has at another voxel."""
    return look_up(value, voxel, edge)
