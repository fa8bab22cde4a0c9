"""Resampling an image to another size.

Places are worked out in integers, as a float32 is a thousandth of a pixel out across a wide image.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import extent_of, read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import repeat
from kernelgraph.graphs.ir.functions import join, select
from kernelgraph.graphs.ir.resources import Side, SidesSize, SizeRule, are_equal
from kernelgraph.graphs.nodekit.nodedef import Float, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.graphs.nodekit.sizing import sized
from kernelgraph.nodes.framing import SIZE, image_size, stated_size


class _Window(NamedTuple):
    support: int
    # Of a distance from 0 up to the support.
    weight: Callable[[Expr], Expr]


def _catmull_rom(t: Expr) -> Expr:
    return select(t < 1, (t * 1.5 - 2.5) * t * t + 1, ((t * -0.5 + 2.5) * t - 4) * t + 2)


def _lanczos(t: Expr) -> Expr:
    x = t * math.pi
    square = x * x
    # Near 0, a GPU's sine is too coarse to divide by x, so the series stands in.
    series = (square * (14 / 1215) - 5 / 27) * square + 1
    return select(x < 0.25, series, apply(ops.SIN, x) * apply(ops.SIN, x * (1 / 3)) * 3 / square)


_WINDOWS = {
    "linear": _Window(1, lambda t: 1 - t),
    "cubic": _Window(2, _catmull_rom),
    "lanczos": _Window(3, _lanczos),
}


@node("Image", "scale", "resample", "downsample", "upsample", "shrink", "enlarge", "reformat")
def resize(
    scope: Scope,
    value: Float,
    *,
    size: SizeRule | None = SIZE,
    filter: str = choice("Cubic and lanczos are sharper.", ("nearest", *_WINDOWS), "linear"),
) -> Expr:
    """Resamples an image to another size. Every filter but `nearest` antialiases as it shrinks.

    It reads nothing outside the image. A wire with no size of its own is computed at this one.
    """
    if size is None:
        return value
    builder, size = scope.builder, stated_size(scope, size)
    old = extent_of(builder, value.reach, 2)
    if not value.reach.domain(2):
        return sized(scope, value, size)
    own, new = image_size(scope, value, "value"), scope.extent(size, "size")
    if are_equal(own, size):
        return value
    if filter == "nearest":
        whole, rest = _centre(builder.place(2), old, new)
        nearest = whole + apply(ops.FLOOR_DIVIDE, rest, new * 2)
        return sized(scope, read_at(value, nearest, "clamp"), size)
    rows = _along(value, 0, old[0], new[0], _WINDOWS[filter])
    rows = sized(scope, rows, SidesSize((Side(size, 0), Side(own, 1))), f"{scope.node} rows")
    return sized(scope, _along(rows, 1, old[1], new[1], _WINDOWS[filter]), size)


def _centre(pixel: Expr, old: Expr, new: Expr) -> tuple[Expr, Expr]:
    """A new pixel's centre lies `whole + rest / (2 new)` old pixels from the edge."""
    # The product of two sides fits only a uint.
    product, divisor = pixel.cast(Scalar.UINT) * old.cast(Scalar.UINT), new.cast(Scalar.UINT)
    whole = apply(ops.FLOOR_DIVIDE, product, divisor)
    return whole.cast(Scalar.INT), (product - whole * divisor).cast(Scalar.INT) * 2 + old


def _along(value: Expr, axis: int, old: Expr, new: Expr, window: _Window) -> Expr:
    """Resizes one side. A pixel reads no more than that side has, which Mesa's loops allow."""
    builder, pixel = value.builder, value.builder.place(2)
    whole, rest = _centre(pixel[axis], old, new)
    # In these units an old pixel is `step` wide, and the larger of an old and a new one `unit`.
    step, unit = new * 2, apply(ops.MAX, old, new) * 2
    centre, reach = rest - new, unit * window.support
    first = apply(ops.MAX, apply(ops.FLOOR_DIVIDE, centre - reach, step) + 1, -whole)
    end = apply(ops.MIN, apply(ops.FLOOR_DIVIDE, centre + reach - 1, step) + 1, old - whole)
    per_unit = apply(ops.DIVIDE, 1, unit.cast(Scalar.FLOAT))

    def tap(index: Expr, sums: Sequence[Expr]) -> list[Expr]:
        offset = first + index
        distance = apply(ops.ABS, offset * step - centre).cast(Scalar.FLOAT) * per_unit
        weight, at = window.weight(distance), whole + offset
        near = read_at(value, join(pixel[0], at) if axis else join(at, pixel[1]), "clamp")
        return [sums[0] + near * weight, sums[1] + weight]

    zeros = [builder.number(kind, 0) for kind in (value.type, TYPES["float"])]
    total, weights = repeat(end - first, zeros, tap)
    return total / weights
