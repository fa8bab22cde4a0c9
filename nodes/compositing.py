"""Laying one colour over another, and the two ways to hold alpha."""

from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import TINY, clamp, join
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, OneFloat, default, node
from kernelgraph.graphs.nodekit.settings import choice, flag
from kernelgraph.nodes.blend_modes import MODES
from kernelgraph.nodes.channels import quotient, require_color, with_alpha_of, without_alpha


@node(
    "Colour", "blend mode", "layer", "mix rgb", "screen", "overlay", "soft light", "dodge", "burn"
)
def blend(
    background: AnyFloats = default([0, 0, 0]),
    foreground: AnyFloats = default([1, 1, 1]),
    opacity: OneFloat = default(1),
    *,
    mode: str = choice("How the two colours combine.", MODES, "normal"),
    clamp_: bool = flag("Keeps the mode's result within 0..1, as a paint program does.", False),
    keep_alpha: bool = flag("Paints only where the background is, and keeps its alpha.", False),
) -> Expr:
    """Lays the foreground over the background in a blend mode, as a layer of a paint program.

    Alpha is straight, and 1 where there is none. The mode applies where the two overlap. The
    result has alpha if the background has.
    """
    back, fore = _colors(background, foreground)
    mixed = MODES[mode](back, fore)
    mixed = clamp(mixed, 0, 1) if clamp_ else mixed
    cover = _cover(foreground, opacity)
    if keep_alpha or background.type.size < 4:
        return with_alpha_of(background, _between(back, mixed, cover))
    below = clamp(background[3], 0, 1)
    painted = fore if mixed is fore else _between(fore, mixed, below)
    if _is_one(cover):
        return join(painted, 1)
    alpha = cover + below * (1 - cover)
    return join(_between(back, painted, cover / apply(ops.MAX, alpha, TINY)), alpha)


@node("Colour", "over", "composite", "merge", "layer", "porter duff")
def alpha_over(
    background: AnyFloats = default([0, 0, 0, 0]),
    foreground: AnyFloats = default([0, 0, 0, 0]),
    opacity: OneFloat = default(1),
    *,
    premultiplied: bool = flag("Both inputs and the result are premultiplied, as in EXR files."),
) -> Expr:
    """Lays the foreground over the background by its alpha, times `opacity`.

    Alpha is straight by default, and 1 where there is none. The result has alpha if the
    background has.
    """
    if not premultiplied:
        plain: Expr = blend.function(
            background, foreground, opacity, mode="normal", clamp_=False, keep_alpha=False
        )
        return plain
    back, fore = _colors(background, foreground)
    cover = _cover(foreground, opacity)
    color = fore * clamp(opacity, 0, 1) + back * (1 - cover)
    if background.type.size < 4:
        return color
    return join(color, cover + clamp(background[3], 0, 1) * (1 - cover))


@node("Colour", "premult", "associate alpha", "multiply alpha")
def premultiply(color: AnyFloats = default([0, 0, 0, 1])) -> Expr:
    """Multiplies a colour by its alpha. One without alpha passes unchanged."""
    return join(without_alpha(color) * color[3], color[3]) if color.type.size == 4 else color


@node("Colour", "unpremult", "straight alpha", "unassociate alpha", "divide alpha")
def unpremultiply(color: AnyFloats = default([0, 0, 0, 1])) -> Expr:
    """Divides a colour by its alpha. Where alpha is 0, or there is none, it passes unchanged."""
    if color.type.size < 4:
        return color
    rgb = without_alpha(color)
    return join(quotient(rgb, color[3], rgb), color[3])


def _colors(background: Expr, foreground: Expr) -> tuple[Expr, Expr]:
    """Both without alpha, and of one size."""
    require_color(background, "background")
    require_color(foreground, "foreground")
    back, fore = without_alpha(background), without_alpha(foreground)
    common = back.type.sized(max(back.type.size, fore.type.size))
    return back.to(common), fore.to(common)


def _cover(foreground: Expr, opacity: Expr) -> Expr:
    opacity = clamp(opacity, 0, 1)
    return clamp(foreground[3], 0, 1) * opacity if foreground.type.size == 4 else opacity


def _is_one(share: Expr) -> bool:
    return (known := share.constant) is not None and bool(known[0] == 1)


def _between(a: Expr, b: Expr, share: Expr) -> Expr:
    if _is_one(share):
        return b
    # A driver's mix may add a share of b - a, which misses b where a is far brighter.
    return a * (1 - share) + b * share
