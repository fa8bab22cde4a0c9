"""Colours as amounts of light: how bright they are, and fitting them to a display."""

from collections.abc import Callable

from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import across, clamp
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, OneFloat, default, node
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.nodes.channels import bounded, luminance_of, with_alpha_of, without_alpha

# Every curve is white long before this, and its square is still finite.
_BRIGHTEST = 1e9


@node("Colour", "luma", "grayscale", "greyscale", "brightness", "intensity")
def luminance(color: AnyFloats = default([0, 0, 0])) -> Expr:
    """How bright a colour is, by Rec. 709's weights."""
    return luminance_of(bounded(color))


@node("Colour", "brightness", "stops", "ev", "brighten", "darken")
def exposure(color: AnyFloats = default([0, 0, 0]), stops: OneFloat = default(0)) -> Expr:
    """Doubles linear light for each stop. Alpha passes unchanged."""
    return with_alpha_of(color, without_alpha(color) * apply(ops.EXP2, clamp(stops, -126, 126)))


@node("Colour", "desaturate", "vibrance", "chroma")
def saturation(color: AnyFloats = default([0, 0, 0]), amount: OneFloat = default(1)) -> Expr:
    """Moves a colour from its grey at 0, through itself at 1, and on. Alpha passes unchanged."""
    rgb = bounded(without_alpha(color))
    grey = luminance_of(rgb)
    return with_alpha_of(color, grey + (rgb - grey) * amount)


def _aces(x: Expr) -> Expr:
    return apply(ops.MIN, x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 1)


def _neutral(x: Expr) -> Expr:
    reflection, knee = 0.04, 0.76
    least = apply(ops.MIN, across(ops.MIN, x), 2 * reflection)
    x = x - (least - least * least / (4 * reflection))
    # Up to the knee, the shoulder is the peak itself, so one formula serves both sides.
    peak = apply(ops.MAX, across(ops.MAX, x), knee)
    shoulder = 1 - apply(ops.DIVIDE, (1 - knee) ** 2, peak + (1 - 2 * knee))
    kept = apply(ops.DIVIDE, 1, 0.15 * (peak - shoulder) + 1)
    return clamp(shoulder * (x / peak * kept + (1 - kept)), 0, 1)


_CURVES: dict[str, Callable[[Expr], Expr]] = {
    "aces": _aces,
    "neutral": _neutral,
    "reinhard": lambda x: apply(ops.MIN, x / (x + 1), 1),
}


@node("Colour", "tonemap", "hdr", "aces", "reinhard", "filmic")
def tone_map(
    color: AnyFloats = default([0, 0, 0]),
    *,
    curve: str = choice(
        "Narkowicz's fit of ACES, which has contrast; Khronos PBR Neutral, which keeps hues; "
        "or x / (1 + x).",
        tuple(_CURVES),
        "aces",
    ),
) -> Expr:
    """Fits linear light of any brightness into 0..1, still linear. Alpha passes unchanged."""
    return with_alpha_of(color, _CURVES[curve](clamp(without_alpha(color), 0, _BRIGHTEST)))
