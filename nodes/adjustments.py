"""Tonal adjustments that numbers steer."""

from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import clamp, eased
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, OneFloat, default, node
from kernelgraph.graphs.nodekit.settings import choice, flag
from kernelgraph.nodes.channels import (
    bounded,
    luminance_of,
    mirrored,
    quotient,
    with_alpha_of,
    without_alpha,
)


@node("Colour", "black point", "white point", "gamma", "contrast", "grade", "midtones")
def levels(
    value: AnyFloats = default(0),
    in_black: AnyFloats = default(0),
    in_white: AnyFloats = default(1),
    gamma: AnyFloats = default(1),
    out_black: AnyFloats = default(0),
    out_white: AnyFloats = default(1),
    *,
    extrapolate: bool = flag("Goes on beyond black and white, in place of clamping.", False),
) -> Expr:
    """Maps `in_black`..`in_white` to `out_black`..`out_white`. A `gamma` above 1 brightens.

    Each takes one number, or one for each channel. Alpha passes unchanged. Where `in_black` and
    `in_white` are equal, it is a step.
    """
    x, black, white, gamma, low, high = _matched(
        value=value,
        in_black=in_black,
        in_white=in_white,
        gamma=gamma,
        out_black=out_black,
        out_white=out_white,
    )
    share = quotient(bounded(x - black), white - black, apply(ops.STEP, black, x))
    share = bounded(share) if extrapolate else clamp(share, 0, 1)
    if (known := gamma.constant) is None or (known != 1).any() or gamma.type.size > share.type.size:
        exponent = apply(ops.DIVIDE, 1, clamp(gamma, 0.01, 100))
        if extrapolate:
            share = bounded(mirrored(lambda x: apply(ops.POW, x, exponent), share))
        else:
            share = apply(ops.POW, share, exponent)
    return with_alpha_of(value, low + bounded(high - low) * share)


@node("Colour", "binarize", "black and white", "cutoff", "mask")
def threshold(
    value: AnyFloats = default(0),
    level: OneFloat = default(0.5),
    softness: OneFloat = default(0),
    *,
    by: str = choice("What is compared with `level`.", ("luminance", "channel"), "luminance"),
) -> Expr:
    """White from `level` up, and black below it. Alpha passes unchanged.

    `softness` is the width of a smooth rise, centred on `level`. Luminance has Rec. 709's weights.
    """
    x = colors = without_alpha(value)
    if by == "luminance":
        x = luminance_of(value, "value")
    result, width = apply(ops.STEP, level, x), apply(ops.MAX, softness, 0)
    if (known := width.constant) is None or known.any():
        share = clamp(quotient(x - level, width, result - 0.5) + 0.5, 0, 1)
        result = eased(share)
    return with_alpha_of(value, result.to(colors.type))


def _matched(**inputs: Expr) -> list[Expr]:
    """The inputs without alpha. The vectors among them must then be of one size."""
    colors = {port: without_alpha(each) for port, each in inputs.items()}
    by_size = {each.type.size: port for port, each in colors.items() if each.type.size > 1}
    if len(by_size) > 1:
        both = " and ".join(f"{quoted(port)} is {inputs[port].type}" for port in by_size.values())
        raise NodeError(
            f"input {both}: the sizes differ; match them with a swizzle or combine node"
        )
    return list(colors.values())
