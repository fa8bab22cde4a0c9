"""An image's own pixels in a frame of another size."""

from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.ir.access import EDGES, extent_of, read_at
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.resources import Side, SidesSize, SizeRule
from kernelgraph.graphs.nodekit.nodedef import Anything, Pixel, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, size_rule
from kernelgraph.graphs.nodekit.sizing import sized
from kernelgraph.graphs.nodekit.storing import domain

SIZE = size_rule("That of the result; by default that of `value`.")


def image_size(scope: Scope, value: Expr, port: str) -> SizeRule:
    """The size of a wire that must be an image."""
    extent_of(scope.builder, value.reach, 2)  # refuses a buffer or a volume
    if not (value.reach.domain(2) or scope.is_trial):
        raise NodeError(
            f"input {quoted(port)} has no size of its own; give it one with a resize node"
        )
    return domain(scope, value.reach, None, (2,), "size")


def stated_size(scope: Scope, size: SizeRule) -> SizeRule:
    size = scope.resolved(size, 2)
    if size.rank != 2:
        raise NodeError(f"setting 'size' has {size.rank} side(s), but takes a width and a height")
    return size


@node("Image", "cut out", "region", "pad", "canvas size", "tile")
def crop(
    scope: Scope,
    value: Anything,
    origin: Pixel = default([0, 0]),
    *,
    size: SizeRule | None = SIZE,
    edge: str = choice("What lies outside.", EDGES, "zero"),
) -> Expr:
    """The part of an image whose top left pixel is `origin`. Beyond the image, it pads."""
    own = image_size(scope, value, "value")
    part = read_at(value, scope.builder.place(2) + origin, edge)
    return sized(scope, part, stated_size(scope, size or own))


@node("Image", "swap axes", "rows to columns")
def transpose(scope: Scope, value: Anything) -> Expr:
    """Swaps an image's rows with its columns, and so its width with its height."""
    own = image_size(scope, value, "value")
    swapped = read_at(value, scope.builder.place(2).swizzle(1, 0), "clamp")
    return sized(scope, swapped, SidesSize((Side(own, 1), Side(own, 0))))
