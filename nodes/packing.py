"""Vectors of floats in the 32 bits of one uint."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Any

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import clamp, join
from kernelgraph.graphs.nodekit.nodedef import default, node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.settings import choice

# The width of each field.
_LAYOUTS = {"unorm4x8": 8, "snorm4x8": 8, "unorm2x16": 16, "snorm2x16": 16, "half2x16": 16}
_LAYOUT = choice("unorm holds 0..1, snorm -1..1, and half any float.", _LAYOUTS, "unorm4x8")


def _packable(settings: Mapping[str, Any]) -> Accepts:
    return Accepts((Scalar.FLOAT,), 32 // _LAYOUTS[settings["layout"]])


@node("Bits", "packunorm", "packsnorm", "packhalf", "encode")
def pack(value: Annotated[Expr, _packable] = default(0), *, layout: str = _LAYOUT) -> Expr:
    """A vector in one uint, with x in the lowest bits. It clamps, and rounds to nearest."""
    width = _LAYOUTS[layout]
    mask = (1 << width) - 1
    if layout.startswith("half"):
        fields = apply(ops.HALF_TO_BITS, apply(ops.ROUND_TO_HALF, value))
    else:
        low, top = (-1, mask // 2) if layout.startswith("snorm") else (0, mask)
        levels = apply(ops.ROUND_EVEN, clamp(value, low, 1) * top)
        fields = levels.cast(Scalar.INT).cast(Scalar.UINT) & mask
    return reduce(or_, (fields[i] << i * width for i in range(1, value.type.size)), fields[0])


@node("Bits", "unpackunorm", "unpacksnorm", "unpackhalf", "decode")
def unpack(
    value: Annotated[Expr, Accepts((Scalar.UINT,), 1)] = default(0), *, layout: str = _LAYOUT
) -> Expr:
    """The vector that a uint holds, with x in the lowest bits."""
    width = _LAYOUTS[layout]
    mask = (1 << width) - 1
    fields = join(*(value >> shift for shift in range(0, 32, width))) & mask
    if layout.startswith("half"):
        return apply(ops.BITS_TO_HALF, fields)
    if layout.startswith("unorm"):
        return fields.cast(Scalar.FLOAT) / mask
    signed = (fields << 32 - width).cast(Scalar.INT) >> 32 - width
    return apply(ops.MAX, signed.cast(Scalar.FLOAT) / (mask // 2), -1)
