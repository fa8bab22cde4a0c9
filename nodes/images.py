"""Reading and writing images."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from kernelgraph.graphs.datatypes import Scalar, Size, ValueType
from kernelgraph.graphs.formats import COLOR_SPACES, FORMATS
from kernelgraph.graphs.ir.access import EDGES, load, size_of
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.resources import Resource, Role, SizeRule
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, file_path, size_rule, text
from kernelgraph.graphs.nodekit.storing import as_pixel, write_image
from kernelgraph.nodes.dispatch import GROUP_SIZE, KERNEL, launch


class Texture(NamedTuple):
    color: Value
    size: Expr


@node("Image", "image", "photo", "picture", "load", "file", "volume")
def texture_input(
    scope: Scope,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    dimensions: str = choice("A volume is 3D.", ("2D", "3D"), "2D", on_node=False),
    size: SizeRule | None = size_rule("With no file and no data, it is zeros of this size."),
    path: str | None = file_path("An image, .npy or CSV file, relative to the graph."),
    format: str | None = choice(
        "How it is held; by default as the data is.", FORMATS, on_node=False
    ),
    edge: str = choice("What a larger write finds outside it.", EDGES, "clamp", on_node=False),
    color_space: str | None = choice(
        "A label for display; by default the file's.", COLOR_SPACES, on_node=False
    ),
) -> Texture:
    """An image or a volume: from a file, from the caller, or empty.

    Pixels arrive as stored: 8 and 16 bits as 0..1, grey copied to RGB, missing alpha 1. Alpha is
    straight, except in EXR files, which stay premultiplied.
    """
    image_format = FORMATS[format] if format else None
    name = name or scope.node
    scalar = image_format.scalar if image_format else scope.image_scalars.get(name, Scalar.FLOAT)
    rank, element = int(dimensions[0]), ValueType(scalar, 4)
    about: dict[str, Any] = {"path": path or "", "edge": edge, "color_space": color_space}
    image = Resource(
        name, scope.node, Role.INPUT, rank, element, False, image_format, size, **about
    )
    image = scope.declare(image)
    return Texture(load(scope.builder, image), size_of(scope.builder, image))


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
    kernel: str | None = KERNEL,
    group_size: Size | None = GROUP_SIZE,
) -> None:
    """An output image, or with three sides a volume. Named as an input, it updates that in place.

    A scalar goes to every colour channel, a missing alpha is 1, and components that the format
    lacks are dropped. 8-bit formats clamp to 0..1 and round to nearest.
    """
    image_format = FORMATS[format]
    write_image(
        scope,
        name or scope.node,
        as_pixel(value, image_format),
        image_format,
        size,
        color_space,
        launch(kernel, group_size, None),
    )
