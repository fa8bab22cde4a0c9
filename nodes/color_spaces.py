"""Conversions between colour spaces."""

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import across, clamp, join, select
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, default, node
from kernelgraph.nodes.channels import (
    bounded,
    mirrored,
    quotient,
    rgb_of,
    with_alpha_of,
    without_alpha,
)

# Björn Ottosson's matrices: from linear sRGB to cone responses, and from their cube roots to Oklab.
_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
# Their inverses, spelled out so that a shader's text does not depend on the linear algebra library.
_FROM_OKLAB = np.array(
    [
        [1, 0.3963377774, 0.2158037573],
        [1, -0.1055613458, -0.0638541728],
        [1, -0.0894841775, -1.2914855480],
    ]
)
_FROM_CONES = np.array(
    [
        [4.0767416621, -3.3077115913, 0.2309699292],
        [-1.2684380046, 2.6097574011, -0.3413193965],
        [-0.0041960863, -0.7034186147, 1.7076147010],
    ]
)


@node("Colour", "decode srgb", "degamma", "linearize", "gamma to linear", "eotf")
def srgb_to_linear(color: AnyFloats = default([0, 0, 0])) -> Expr:
    """Decodes sRGB to linear light, by the exact piecewise curve. Alpha passes unchanged.

    The curve goes on above 1, and is mirrored below 0. To preview the result rightly, set the
    write's `color_space` to `linear`.
    """

    def decoded(x: Expr) -> Expr:
        # (x + 0.055) / 1.055, in a form that keeps white at exactly 1.
        return select(x > 0.04045, apply(ops.POW, (x - 1) / 1.055 + 1, 2.4), x / 12.92)

    return with_alpha_of(color, mirrored(decoded, without_alpha(color)))


@node("Colour", "encode srgb", "linear to gamma", "oetf")
def linear_to_srgb(color: AnyFloats = default([0, 0, 0])) -> Expr:
    """Encodes linear light as sRGB, by the exact piecewise curve. Alpha passes unchanged.

    The curve goes on above 1, and is mirrored below 0. To preview the result rightly, set the
    write's `color_space` to `srgb`.
    """

    def encoded(x: Expr) -> Expr:
        return select(x > 0.0031308, (apply(ops.POW, x, 1 / 2.4) - 1) * 1.055 + 1, x * 12.92)

    return with_alpha_of(color, mirrored(encoded, without_alpha(color)))


@node("Colour", "hue", "hsb", "separate hsv")
def rgb_to_hsv(color: AnyFloats = default([0, 0, 0])) -> Expr:
    """Hue, saturation and value. Alpha passes unchanged.

    Hue is in turns, from 0 at red to below 1. A grey has hue and saturation 0.
    """
    rgb = rgb_of(color)
    red, green, blue = rgb[0], rgb[1], rgb[2]
    value = across(ops.MAX, rgb)
    chroma = bounded(value - across(ops.MIN, rgb))
    # The side of the hexagon that the largest channel picks, and how far along it.
    side = select(
        _is_outdone(red, green, blue),
        select(_is_outdone(green, red, blue), join(4, red - green), join(2, blue - red)),
        join(0, green - blue),
    )
    hue = apply(ops.FRACT, (side[0] + quotient(bounded(side[1]), chroma, 0)) / 6)
    # Just below zero, the fraction rounds to 1.
    return with_alpha_of(color, join(select(hue < 1, hue, 0), quotient(chroma, value, 0), value))


def _is_outdone(channel: Expr, one: Expr, other: Expr) -> Expr:
    """Not by the largest of all three: `verify` cannot tell that a channel then meets itself."""
    return channel < apply(ops.MAX, one, other)


@node("Colour", "hsb", "combine hsv", "rainbow")
def hsv_to_rgb(color: AnyFloats = default([0, 1, 1])) -> Expr:
    """The colour of a hue, a saturation and a value. Alpha passes unchanged.

    Hue is in turns, and wraps. Saturation and value are not clamped.
    """
    hsv = _coordinates(color)
    sixths = apply(ops.FRACT, hsv[0]) * 6
    away = apply(ops.ABS, join(sixths - 3, sixths - 2, sixths - 4))
    lacking = clamp(join(2 - away[0], away.swizzle(1, 2) - 1), 0, 1)
    return with_alpha_of(color, hsv[2] * (1 - hsv[1] * lacking))


@node("Colour", "rgb to oklab", "perceptual", "lab", "lightness")
def linear_to_oklab(color: AnyFloats = default([0, 0, 0])) -> Expr:
    """Oklab's L, a and b, from linear RGB with sRGB's primaries. Alpha passes unchanged.

    White is (1, 0, 0). Put `srgb_to_linear` before it for an sRGB picture.
    """
    cones = bounded(_times(_TO_CONES, rgb_of(color)))
    roots = mirrored(lambda x: apply(ops.POW, x, 1 / 3), cones)
    return with_alpha_of(color, _times(_TO_OKLAB, roots))


@node("Colour", "oklab to rgb", "perceptual", "lab")
def oklab_to_linear(color: AnyFloats = default([1, 0, 0])) -> Expr:
    """Linear RGB with sRGB's primaries, from Oklab's L, a and b. Alpha passes unchanged.

    A colour outside the gamut has channels outside 0..1.
    """
    roots = _times(_FROM_OKLAB, bounded(_coordinates(color), 1e12))
    return with_alpha_of(color, _times(_FROM_CONES, roots * roots * roots))


def _coordinates(color: Expr) -> Expr:
    """Outside RGB, a scalar is no grey."""
    if color.type.size < 3:
        raise NodeError(
            f"input 'color' takes a vec3 or vec4, but is given {color.type}; "
            "put a combine node before it"
        )
    return without_alpha(color)


def _times(matrix: Array, vector: Expr) -> Expr:
    rows = (vector.builder.constant(vector.type, row) for row in matrix)
    return join(*(apply(ops.DOT, row, vector) for row in rows))
