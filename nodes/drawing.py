"""Drawing points into an image."""

from typing import NamedTuple

from kernelgraph.graphs.composites import Composite
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import load, read_at, size_of, unflattened
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import index_of
from kernelgraph.graphs.ir.functions import clamp, every, join, select
from kernelgraph.graphs.ir.program import Launch, Mode
from kernelgraph.graphs.ir.resources import DEFAULT_SIZE, FixedSize, Role, SharedSize, SizeRule
from kernelgraph.graphs.ir.values import Bundle, flatten, reach_of
from kernelgraph.graphs.nodekit.looping import open_loop
from kernelgraph.graphs.nodekit.nodedef import OneBool, OneFloat, Vec2, Vec3, default, node
from kernelgraph.graphs.nodekit.scattering import neutral, scattered
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, size_rule
from kernelgraph.graphs.nodekit.storing import domain, new_buffer, open_loops, store, threads_reach

_MOST_RADIUS = 64
_POINT = Composite("DrawnPoint", (("place", TYPES["vec4"]), ("color", TYPES["vec3"])))


class Drawn(NamedTuple):
    color: Expr
    coverage: Expr


@node("Image", "particles", "splat", "point cloud", "render", "plot", gathers=True)
def draw_points(
    scope: Scope,
    at: Vec2,
    color: Vec3 = default(1),
    radius: OneFloat = default(1),
    depth: OneFloat = default(0),
    condition: OneBool = default(True),
    *,
    blend: str = choice(
        "What a pixel gets of the points that cover it.", ("add", "nearest"), "add"
    ),
    size: SizeRule | None = size_rule("That of the image; by default 512 x 512."),
    threads: SizeRule | None = size_rule(
        "How many points; by default as many as it reads.", rank=1
    ),
) -> Drawn:
    """An image with a disc for each element of a buffer, at a place given as 0..1.

    `radius` is in pixels, up to 64. `add` sums soft discs, as light does. `nearest` keeps the hard
    disc of least `depth`. `coverage` is the sum of the discs, or 1 where there is a nearest.
    """
    room = scope.resolved(size or FixedSize(DEFAULT_SIZE), 2)
    if room.rank != 2:
        raise NodeError("setting 'size': an image has two sides")
    reach = threads_reach(scope, at, color, radius, depth, condition)
    over = domain(scope, reach, threads, (1, 2, 3), "threads")
    if scope.is_trial:
        return Drawn(color, radius)
    extent = scope.extent(room, "size")
    centre, radius = at * extent.cast(Scalar.FLOAT), clamp(radius, 0.5, _MOST_RADIUS)
    # NaN fails these too.
    is_near = apply(ops.AND, centre > -radius - 1, centre < extent.cast(Scalar.FLOAT) + radius + 1)
    is_drawn = apply(ops.AND, condition, every(is_near))
    if blend == "add":
        pixel, distance = _footprint(scope, centre, radius + 0.5, is_drawn)
        share = clamp(radius + 0.5 - distance, 0, 1)
        value = join(color * share, share)
        base = neutral(scope, value.type, Mode.ADD)
        (total,) = flatten(
            scattered(
                scope, scope.node, Mode.ADD, pixel, value, share > 0, base, room, over, Launch()
            )
        )
        return Drawn(total.swizzle(0, 1, 2), total[3])
    point = Bundle(_POINT, (join(centre, select(is_drawn, radius, 0), depth), color))
    return _nearest(scope, point, room, over)


def _footprint(scope: Scope, centre: Expr, reach: Expr, is_drawn: Expr) -> tuple[Expr, Expr]:
    """In a loop, each pixel whose centre may be within reach, and how far away it is."""
    first = apply(ops.CEIL, centre - reach - 0.5).cast(Scalar.INT)
    sides = apply(ops.FLOOR, centre + reach - 0.5).cast(Scalar.INT) - first + 1
    offsets = []
    for axis in (1, 0):
        zone = open_loop(scope, select(is_drawn, sides[axis], 0), {}, None, stored=False)
        offsets.append(index_of(scope.builder, zone.loop))
    pixel = first + join(*offsets[::-1])
    return pixel, apply(ops.LENGTH, pixel.cast(Scalar.FLOAT) + 0.5 - centre)


def _nearest(scope: Scope, point: Bundle, room: SizeRule, over: SizeRule) -> Drawn:
    """Stored first, the points are the very same numbers in the two passes over them."""
    loops = reach_of(point).loops
    if loops - open_loops(scope, point):
        raise NodeError(
            "blend 'nearest' draws one point a thread, so it cannot collect from a loop"
        )
    points = new_buffer(scope, f"{scope.node} list", Role.SCRATCH, point, over, loops=loops)
    store(scope, points.name, points, point, over, Launch())
    place, color = flatten(load(scope.builder, points))
    each, extent = SharedSize(frozenset({points})), scope.extent(room, "size")
    radius, own = place[2], scope.builder.place(1)
    # Half a pixel's diagonal, so that the smallest disc covers one.
    reach = apply(ops.MAX, radius, 0.7072)
    pixel, distance = _footprint(scope, place.swizzle(0, 1), reach, radius > 0)
    covers = apply(ops.LESS_EQUAL, distance, reach)
    # As integers, floats keep their order.
    bits = apply(ops.FLOAT_TO_BITS, place[3]).cast(Scalar.INT)
    key = select(bits < 0, -(bits & 0x7FFFFFFF), bits)

    def drawn(name: str, mode: Mode, value: Expr, condition: Expr) -> Expr:
        base = neutral(scope, value.type, mode)
        title = f"{scope.node} {name}"
        return flatten(
            scattered(scope, title, mode, pixel, value, condition, base, room, each, Launch())
        )[0]

    least = read_at(drawn("depth", Mode.MIN, key, covers), pixel, "clamp", extent)
    winner = drawn("winner", Mode.MAX, own, apply(ops.AND, covers, apply(ops.EQUAL, key, least)))
    is_covered = winner > -1
    at = unflattened(apply(ops.MAX, winner, 0), size_of(scope.builder, points))
    return Drawn(select(is_covered, read_at(color, at, "zero"), 0), is_covered.cast(Scalar.FLOAT))
