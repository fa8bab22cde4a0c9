"""Mappings that the user draws."""

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import TINY, clamp, eased, join
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import Points, Stops, choice, curve, ramp
from kernelgraph.graphs.nodekit.splines import segments
from kernelgraph.nodes.values import Color

_FLOAT = TYPES["float"]


@node("Colour", "tone curve", "spline", "contrast", "rgb curves")
def curves(
    scope: Scope,
    value: Float = default(0),
    *,
    points: Points = curve("[x, y] pairs, for every channel but alpha.", [[0, 0], [1, 1]]),
    red: Points | None = curve("A curve for the first component, applied after that."),
    green: Points | None = curve("The same for the second."),
    blue: Points | None = curve("The same for the third."),
) -> Expr:
    """Maps values through a smooth curve that never overshoots its points.

    Beyond the first and the last point it is level. A fourth component passes unchanged.
    """
    colors = _through(scope, "points", points, value.swizzle(*range(min(value.type.size, 3))))
    parts = [colors]
    if red or green or blue:
        own = {"red": red, "green": green, "blue": blue}
        parts = [
            _through(scope, name, channel, colors[index]) if channel else colors[index]
            for index, (name, channel) in zip(range(colors.type.size), own.items(), strict=False)
        ]
    if value.type.size == 4:
        parts.append(value[3])
    return parts[0] if len(parts) == 1 else join(*parts)


def _through(scope: Scope, name: str, points: Points, x: Expr) -> Expr:
    # A sum of clamped segments has no branch, and serves all components at once.
    total = scope.literal(name, _FLOAT, (points[0][1],))
    for index, (start, width, rise) in enumerate(segments(points)):
        span = scope.literal(f"{name}_span{index}", TYPES["vec2"], (start, 1 / width))
        cubic = scope.literal(f"{name}_rise{index}", TYPES["vec3"], rise)
        t = clamp((x - span[0]) * span[1], 0, 1)
        total = total + t * (cubic[0] + t * (cubic[1] + t * cubic[2]))
    return total


@node("Colour", "gradient map", "colour ramp", "colorize", "palette", "colormap")
def color_ramp(
    scope: Scope,
    value: OneFloat = default(0.5),
    *,
    stops: Stops = ramp("[position, colour] pairs.", [[0, [0, 0, 0, 1]], [1, [1, 1, 1, 1]]]),
    blend: str = choice("What lies between two stops.", ("linear", "smooth", "constant"), "linear"),
) -> Color:
    """Maps a number to a colour. Beyond the first and the last stop, their colours go on."""
    color = scope.literal("color0", TYPES["vec4"], stops[0][1])
    for index, (position, components) in enumerate(stops[1:], 1):
        end = scope.literal(f"position{index}", _FLOAT, (position,))
        # Two stops at one position make a step, which a steep slope would leave to rounding.
        if blend == "constant" or position == stops[index - 1][0]:
            t = apply(ops.GREATER_EQUAL, value, end).cast(Scalar.FLOAT)
        else:
            width = max(position - stops[index - 1][0], TINY)
            t = clamp(
                1 - (end - value) * scope.literal(f"slope{index}", _FLOAT, (1 / width,)), 0, 1
            )
            if blend == "smooth":
                t = eased(t)
        color = apply(ops.MIX, color, scope.literal(f"color{index}", TYPES["vec4"], components), t)
    return Color(color, color.swizzle(0, 1, 2))
