"""A camera that circles a target: from the world to its picture, and back."""

from typing import NamedTuple

from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import clamp, every, join, select
from kernelgraph.graphs.nodekit.nodedef import OneFloat, Vec3, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.places import FlatAt, located

# Off any picture, yet still an int once it is multiplied by a picture's size.
_FAR = 1e4
# As a share of the distance. Nearer than this, rounding decides where a point would land.
_NEAR = 1e-5


class Projected(NamedTuple):
    uv: Expr
    depth: Expr


class Ray(NamedTuple):
    origin: Expr
    direction: Expr


class _Pose(NamedTuple):
    eye: Expr
    right: Expr
    down: Expr
    forward: Expr


def _pose(target: Expr, yaw: Expr, pitch: Expr, distance: Expr) -> _Pose:
    # Axes made from the angles, and not by cross products, stay sound at the poles.
    angles = apply(ops.RADIANS, join(yaw, pitch))
    sin, cos = apply(ops.SIN, angles), apply(ops.COS, angles)
    back = join(sin[0] * cos[1], sin[1], cos[0] * cos[1])
    down = join(sin[0] * sin[1], -cos[1], cos[0] * sin[1])
    return _Pose(target + back * distance, join(cos[0], 0, -sin[0]), down, -back)


def _window(fov: Expr, aspect: Expr) -> Expr:
    """The width and height of what is seen at depth 1."""
    height = 2 * apply(ops.TAN, apply(ops.RADIANS, clamp(fov, 0.01, 179)) * 0.5)
    return join(height * apply(ops.MAX, aspect, 1e-6), height)


@node("Vector", "camera", "perspective", "world to screen", "3d to 2d")
def project(
    point: Vec3 = default([0, 0, 0]),
    target: Vec3 = default([0, 0, 0]),
    yaw: OneFloat = default(30),
    pitch: OneFloat = default(20),
    distance: OneFloat = default(4),
    fov: OneFloat = default(40),
    aspect: OneFloat = default(1),
) -> Projected:
    """Where a point lands on the picture of a camera that looks at `target`.

    y is up. At yaw and pitch 0 the camera stands towards +z and has +x on its right; yaw carries it
    towards +x, and pitch upwards. Angles are in degrees. `fov` is vertical and held within
    0.01..179, and `aspect` is width over height.

    `uv` is 0..1 on the picture, from its top left. It is -10000 for a point at or behind the
    camera, or that far off the picture. `depth` is measured along the view, and negative behind.
    """
    pose = _pose(target, yaw, pitch, distance)
    offset = point - pose.eye
    x, y, depth = (apply(ops.DOT, offset, axis) for axis in (pose.right, pose.down, pose.forward))
    uv = join(x, y) / (_window(fov, aspect) * depth) + 0.5
    is_ahead = depth > apply(ops.ABS, distance) * _NEAR
    is_placed = apply(ops.AND, is_ahead, every(apply(ops.ABS, uv) < _FAR))
    return Projected(select(is_placed, uv, -_FAR), depth)


@node("Vector", "unproject", "ray marching", "ray tracing", "screen to world")
def camera_ray(
    scope: Scope,
    uv: FlatAt = None,
    target: Vec3 = default([0, 0, 0]),
    yaw: OneFloat = default(30),
    pitch: OneFloat = default(20),
    distance: OneFloat = default(4),
    fov: OneFloat = default(40),
    aspect: OneFloat = default(1),
) -> Ray:
    """The ray that a camera sees at a place on its picture: the inverse of `project`.

    The camera's inputs are those of `project`. `uv` is the pixel's own unless it is given, and
    `direction` has length 1.
    """
    pose = _pose(target, yaw, pitch, distance)
    across = (located(scope, uv)[0] - 0.5) * _window(fov, aspect)
    towards = pose.forward + pose.right * across[0] + pose.down * across[1]
    return Ray(pose.eye, towards / apply(ops.LENGTH, towards))
