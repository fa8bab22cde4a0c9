"""Grading colours through a lookup table."""

from collections.abc import Callable
from dataclasses import replace

from kernelgraph.graphs import luts
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import load, read_at, size_of
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import branch
from kernelgraph.graphs.ir.functions import TINY, across, clamp, join, select
from kernelgraph.graphs.ir.resources import FixedSize, Resource, Role
from kernelgraph.graphs.ir.values import flatten
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, file_path, text
from kernelgraph.nodes.channels import rgb_of, with_alpha_of

_Rows = Callable[[Expr | int], Expr]


@node(
    "Colour",
    "cube",
    "3d lut",
    "colour lookup",
    "color lookup",
    "grade",
    "film look",
    works_on_wires=True,
)
def lut(
    scope: Scope,
    color: AnyFloats = default([0, 0, 0]),
    *,
    name: str | None = text("What callers call the table; by default the node's id."),
    path: str | None = file_path("A .cube file, relative to the graph."),
    interpolation: str = choice(
        "Within a 3D table. Tetrahedral keeps greys neutral, and reads half as many entries.",
        ("trilinear", "tetrahedral"),
        "trilinear",
    ),
) -> Expr:
    """Maps a colour through a .cube file: a 3D table, a 1D table, or a 1D shaper and a 3D table.

    Colours are clamped to the table's domain, and alpha passes unchanged. With no file and no
    data, it changes nothing.
    """
    # With no data it is zeros, which say that there is neither table.
    size = FixedSize((luts.ENTRIES,))
    table = Resource(name or scope.node, scope.node, Role.INPUT, 1, luts.LUT_ROW, True, size=size)
    table = scope.declare(replace(table, path=path or "", layout=luts.LAYOUT))
    (entry,) = flatten(load(scope.builder, table))

    def row(index: Expr | int) -> Expr:
        at = index if isinstance(index, Expr) else scope.builder.number(TYPES["int"], index)
        return read_at(entry, at, "clamp", size_of(scope.builder, table))

    rgb, sizes = rgb_of(color), row(luts.SIZES)
    (rgb,) = branch(sizes[0] > 0, [_through_1d(row, rgb, sizes[0])], [rgb])

    cell, share = _locate(row, luts.RANGE_3D, rgb, sizes[1])
    counts = sizes.swizzle(0, 1).cast(Scalar.INT)
    strides = join(1, counts[1], counts[1] * counts[1])
    first = across(ops.ADD, cell * strides) + counts[0] + luts.ENTRIES
    interpolate = _trilinear if interpolation == "trilinear" else _tetrahedral
    (rgb,) = branch(sizes[1] > 0, [interpolate(row, first, strides, share)], [rgb])
    return with_alpha_of(color, rgb)


def _locate(row: _Rows, range_row: int, rgb: Expr, size: Expr) -> tuple[Expr, Expr]:
    """For each channel, the entry below it, and how far it is towards the next."""
    low, high = row(range_row), row(range_row + 1)
    at = clamp((rgb - low) / apply(ops.MAX, high - low, TINY), 0, 1) * (size - 1)
    cell = apply(ops.MIN, apply(ops.FLOOR, at), size - 2)
    return cell.cast(Scalar.INT), at - cell


def _through_1d(row: _Rows, rgb: Expr, size: Expr) -> Expr:
    cell, share = _locate(row, luts.RANGE_1D, rgb, size)
    below, above = (
        join(*(row(cell[channel] + start)[channel] for channel in range(3)))
        for start in (luts.ENTRIES, luts.ENTRIES + 1)
    )
    return apply(ops.MIX, below, above, share)


def _trilinear(row: _Rows, first: Expr, strides: Expr, share: Expr) -> Expr:
    corners = [first]
    for axis in (2, 1, 0):
        corners = [index for near in corners for index in (near, near + strides[axis])]
    values = [row(index) for index in corners]
    for axis in range(3):
        pairs = zip(values[::2], values[1::2], strict=True)
        values = [apply(ops.MIX, near, far, share[axis]) for near, far in pairs]
    return values[0]


def _tetrahedral(row: _Rows, first: Expr, strides: Expr, share: Expr) -> Expr:
    """Walks from the cell's first corner to its last, along the axes in order of their shares."""
    most, least = across(ops.MAX, share), across(ops.MIN, share)
    red, green, blue = share[0], share[1], share[2]
    middle = apply(
        ops.MAX, apply(ops.MIN, red, green), apply(ops.MIN, apply(ops.MAX, red, green), blue)
    )
    # Where shares tie, the corner between them has no weight, so either axis will do.
    is_rising = red < green
    first_two = (strides[1], strides[0])
    leading = select(apply(ops.MAX, red, green) < blue, strides[2], select(is_rising, *first_two))
    trailing = select(
        apply(ops.MIN, red, green) > blue, strides[2], select(is_rising, *first_two[::-1])
    )
    last = first + across(ops.ADD, strides)
    return (
        row(first) * (1 - most)
        + row(first + leading) * (most - middle)
        + row(last - trailing) * (middle - least)
        + row(last) * least
    )
