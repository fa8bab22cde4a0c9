"""Reading and writing images."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.formats import COLOR_SPACES, FORMATS
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import EDGES, image_size, join, read_at
from kernelgraph.graphs.ir.program import SizeRule
from kernelgraph.graphs.model.nodedef import Anything, node
from kernelgraph.graphs.model.ports import Accepts
from kernelgraph.graphs.model.scope import Scope
from kernelgraph.graphs.model.settings import choice, file_path, size_rule, text

_ROUNDING = {"8": ops.ROUND_TO_8_BITS, "16f": ops.ROUND_TO_HALF}


class Texture(NamedTuple):
    color: Expr
    size: Expr


class Position(NamedTuple):
    pixel: Expr
    uv: Expr
    size: Expr


@node("Image", "image", "photo", "picture", "load", "file")
def texture_input(
    scope: Scope,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    path: str | None = file_path("An image, .npy or CSV file, relative to the graph."),
    format: str | None = choice(
        "How it is held; by default as the data is.", FORMATS, on_node=False
    ),
    edge: str = choice("What a larger write finds outside it.", EDGES, "clamp", on_node=False),
    color_space: str | None = choice(
        "A label for display; by default the file's.", COLOR_SPACES, on_node=False
    ),
) -> Texture:
    """An image, from a file or from the caller.

    Pixels arrive as stored: 8 and 16 bits as 0..1, grey copied to RGB, missing alpha 1. Alpha is
    straight, except in EXR files, which stay premultiplied.
    """
    image_format = FORMATS[format] if format else None
    color = scope.image(name, image_format, path or "", edge, color_space)
    return Texture(color, image_size(scope.builder, color.attr))


def _writable(settings: Mapping[str, Any]) -> Accepts:
    return Accepts((FORMATS[settings["format"]].scalar,))


@node("Image", "output", "result", "store", "save")
def write(
    scope: Scope,
    value: Annotated[Expr, _writable],
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    format: str = choice("How it is stored.", FORMATS, "rgba32f"),
    size: SizeRule | None = size_rule("By default that of the images it reads, or 512 x 512."),
    color_space: str | None = choice(
        "A label for display; by default the input's.", COLOR_SPACES, on_node=False
    ),
) -> None:
    """An output image.

    A scalar goes to every colour channel, a missing alpha is 1, and components that the format
    lacks are dropped. 8-bit formats clamp to 0..1 and round to nearest.
    """
    image_format = FORMATS[format]
    value = value.swizzle(*range(min(value.type.size, image_format.channels)))
    if rounding := _ROUNDING.get(image_format.storage):
        value = apply(rounding, value)
    if value.type.size == 1:
        value = join(value, value, value, 1)
    elif value.type.size < 4:
        value = join(value, *(0, 1)[value.type.size - 2 :])
    scope.write(name, value, image_format, size, color_space)


@node("Image", "uv", "coordinates", "pixel", "texcoord", "resolution")
def position(scope: Scope) -> Position:
    """Where the pixel is, in whatever reads this node. The origin is top left.

    `pixel` counts whole pixels, and `uv` is the pixel's centre as 0..1.
    """
    pixel, size = scope.builder.pixel, scope.builder.extent
    return Position(pixel, (pixel.cast(Scalar.FLOAT) + 0.5) / size.cast(Scalar.FLOAT), size)


@node("Image", "fetch", "lookup", "neighbour", "offset", "texel")
def sample(
    value: Anything,
    pixel: Annotated[Expr, Accepts((Scalar.INT,), 2)],
    *,
    edge: str = choice("What lies outside the image.", EDGES, "clamp"),
) -> Expr:
    """The value that a wire has at another pixel. `mirror` repeats the edge pixel."""
    return read_at(value, pixel, edge)
