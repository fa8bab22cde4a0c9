"""Checks, gradients, and shapes as signed distances."""

import math

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import TINY, across, clamp, eased, join, select
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, OneInt, Vec2, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.nodes.places import At, FlatAt, located


def _along(offset: Expr, span: Expr) -> Expr:
    """How far along a segment, as 0..1, its nearest point to an offset from its start lies."""
    square = apply(ops.MAX, apply(ops.DOT, span, span), TINY)
    return clamp(apply(ops.DOT, offset, span) / square, 0, 1)


@node("Pattern", "checkerboard", "chequer", "chessboard", "stripes")
def checker(scope: Scope, at: At = None, scale: Float = default(8)) -> Expr:
    """Cells of 0 and 1 in turn, `scale` to a unit. The one that starts at the origin is 0.

    `at` is the uv unless it is given. A float makes stripes, and a vec3 cubes.
    """
    at, scale = located(scope, at, scale)
    cell = apply(ops.FLOOR, at * scale).cast(Scalar.INT)
    return (across(ops.BIT_XOR, cell) & 1).cast(Scalar.FLOAT)


@node("Pattern", "linear ramp")
def linear_gradient(
    scope: Scope, at: At = None, start: Float = default(0), end: Float = default([1, 0])
) -> Expr:
    """Rises from 0 at `start` to 1 at `end`, and is level beyond them.

    `at` is the uv unless it is given. Where the two points are one, it is 0.
    """
    at, start, end = located(scope, at, start, end)
    return _along(at - start, end - start)


@node("Pattern", "circular gradient", "falloff", "vignette")
def radial_gradient(
    scope: Scope, at: At = None, center: Float = default(0.5), radius: OneFloat = default(0.5)
) -> Expr:
    """Rises from 0 at the centre to 1 at the radius, and stays 1 beyond it.

    `at` is the uv unless it is given.
    """
    at, center = located(scope, at, center)
    return apply(ops.MIN, apply(ops.LENGTH, at - center) / apply(ops.MAX, radius, TINY), 1)


@node("Pattern", "conic gradient", "sweep", "polar")
def angular_gradient(
    scope: Scope, at: FlatAt = None, center: Vec2 = default(0.5), rotation: OneFloat = default(0)
) -> Expr:
    """Rises from 0 to 1 in one turn around the centre, clockwise on a picture.

    It starts towards the right, or `rotation` degrees on from there. `at` is the uv unless it is
    given.
    """
    at, center = located(scope, at, center)
    offset = at - center
    return apply(ops.FRACT, apply(ops.ATAN2, offset[1], offset[0]) / math.tau - rotation / 360)


@node("Pattern", "circle", "sphere", "disc", "ball")
def sdf_sphere(
    scope: Scope, at: At = None, center: Float = default(0.5), radius: OneFloat = default(0.25)
) -> Expr:
    """The signed distance to a circle or a sphere: negative inside.

    `at` is the uv unless it is given.
    """
    at, center = located(scope, at, center)
    return apply(ops.LENGTH, at - center) - radius


@node("Pattern", "box", "rectangle", "cube", "rounded box")
def sdf_box(
    scope: Scope,
    at: At = None,
    center: Float = default(0.5),
    size: Float = default(0.5),
    rounding: OneFloat = default(0),
) -> Expr:
    """The signed distance to a rectangle or a box: negative inside.

    `size` is its whole sides. `rounding` is the radius of its corners, at most half the shortest
    side, and does not enlarge it. `at` is the uv unless it is given.
    """
    at, center, size = located(scope, at, center, size)
    half = apply(ops.ABS, size) * 0.5
    radius = clamp(rounding, 0, across(ops.MIN, half))
    beyond = apply(ops.ABS, at - center) - (half - radius)
    outside = apply(ops.LENGTH, apply(ops.MAX, beyond, 0))
    return outside + apply(ops.MIN, across(ops.MAX, beyond), 0) - radius


@node("Pattern", "capsule", "line", "segment", "stroke")
def sdf_segment(
    scope: Scope,
    at: At = None,
    start: Float = default(0.25),
    end: Float = default(0.75),
    radius: OneFloat = default(0.05),
) -> Expr:
    """The signed distance to a line with round ends, in 2D or 3D: negative inside.

    `at` is the uv unless it is given.
    """
    at, start, end = located(scope, at, start, end)
    offset, span = at - start, end - start
    return apply(ops.LENGTH, offset - span * _along(offset, span)) - radius


@node("Pattern", "torus", "ring", "annulus", "doughnut")
def sdf_torus(
    scope: Scope,
    at: At = None,
    center: Float = default(0.5),
    radius: OneFloat = default(0.25),
    tube_radius: OneFloat = default(0.05),
) -> Expr:
    """The signed distance to a ring, or in 3D a torus around the y axis: negative inside.

    `radius` reaches the middle of the tube. `at` is the uv unless it is given.
    """
    at, center = located(scope, at, center)
    offset = at - center
    if at.type.size == 2:
        return apply(ops.ABS, apply(ops.LENGTH, offset) - radius) - tube_radius
    if at.type.size != 3:
        raise NodeError(f"input 'at' takes a vec2 or vec3, but is given {at.type}")
    outwards = apply(ops.LENGTH, offset.swizzle(0, 2)) - radius
    return apply(ops.LENGTH, join(outwards, offset[1])) - tube_radius


@node("Pattern", "polygon", "triangle", "pentagon", "hexagon", "ngon")
def sdf_polygon(
    scope: Scope,
    at: FlatAt = None,
    center: Vec2 = default(0.5),
    radius: OneFloat = default(0.25),
    sides: OneInt = default(6),
    rotation: OneFloat = default(0),
) -> Expr:
    """The signed distance to a regular polygon of 3 sides or more: negative inside.

    `radius` reaches its corners. One of them points up on a picture, or `rotation` degrees
    clockwise from there. `at` is the uv unless it is given.
    """
    at, center = located(scope, at, center)
    offset = at - center
    count = apply(ops.MAX, sides, 3).cast(Scalar.FLOAT)
    half = apply(ops.DIVIDE, math.pi, count)
    turns = apply(ops.ATAN2, offset[0], -offset[1]) / math.tau - rotation / 360
    # By symmetry, half of one side stands for all: x leads through its middle, and y along it.
    angle = apply(ops.ABS, apply(ops.FRACT, turns * count) * 2 - 1) * half
    beyond = _heading(angle) * apply(ops.LENGTH, offset) - _heading(half) * radius
    distance = apply(ops.LENGTH, join(beyond[0], apply(ops.MAX, beyond[1], 0)))
    return select(apply(ops.MAX, beyond[0], beyond[1]) > 0, distance, -distance)


def _heading(angle: Expr) -> Expr:
    return join(apply(ops.COS, angle), apply(ops.SIN, angle))


@node("Pattern", "plane", "half space", "ground")
def sdf_plane(
    scope: Scope, at: At = None, center: Float = default(0.5), normal: Float = default(1)
) -> Expr:
    """The signed distance to a plane, or in 2D a line, through `center`: negative behind it.

    `normal` points outside, and may have any length; one of zero gives 0. `at` is the uv unless it
    is given.
    """
    at, center, normal = located(scope, at, center, normal)
    return apply(ops.DOT, at - center, normal) / apply(ops.MAX, apply(ops.LENGTH, normal), TINY)


@node("Pattern", "union", "intersection", "smooth min", "csg", "metaball")
def sdf_combine(
    a: Float = default(0),
    b: Float = default(0),
    smooth: Float = default(0),
    *,
    mode: str = choice(
        "A difference is a without b.", ("union", "intersection", "difference"), "union"
    ),
) -> Expr:
    """One shape from the signed distances of two.

    The seam is rounded where they are within `smooth` of each other, and moves by a quarter of
    that at most. At 0 it is sharp.
    """
    other = -b if mode == "difference" else b
    overlap = apply(ops.MAX, smooth - apply(ops.ABS, a - other), 0)
    fillet = overlap / apply(ops.MAX, smooth, TINY) * overlap * 0.25
    if mode == "union":
        return apply(ops.MIN, a, other) - fillet
    return apply(ops.MAX, a, other) + fillet


@node("Pattern", "fill", "coverage", "antialias", "draw shape")
def sdf_fill(distance: Float = default(0), softness: Float = default(0.005)) -> Expr:
    """Draws a signed distance: 1 inside the shape, and 0 outside.

    It eases between them over a band `softness` wide, centred on the outline. At 0 the edge is
    hard, and the outline counts as inside.
    """
    t = clamp(0.5 - distance / apply(ops.MAX, softness, TINY), 0, 1)
    return select(softness > 0, eased(t), apply(ops.STEP, distance, 0))
