"""Writing to other elements' places."""

from kernelgraph.graphs.composites import WireType, leaves, stride
from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import flat_index, is_within, load, read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.ir.program import Launch, Mode, Sweep, neutral_of
from kernelgraph.graphs.ir.resources import Role, SizeRule
from kernelgraph.graphs.ir.values import Value, assemble, flatten, reach_of
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.storing import new_buffer, open_loops, store


def neutral(scope: Scope, kind: WireType, mode: Mode) -> Value:
    types = (leaf.type for leaf in leaves(kind))
    return assemble(kind, (scope.builder.number(t, neutral_of(t.scalar, mode)) for t in types))


def scattered(
    scope: Scope,
    name: str,
    mode: Mode,
    place: Expr,
    value: Value,
    condition: Expr,
    base: Value,
    room: SizeRule,
    over: SizeRule,
    launch: Launch,
    *,
    sweep: Sweep | None = None,
    gathers: bool = True,
) -> Value:
    """`base`, of the size `room`, after each thread of `over` has written its value.

    One that `gathers` has the writes of all iterations of a loop that has ended.
    """
    extent = scope.extent(room, "size")
    wanted, index = apply(ops.AND, condition, is_within(place, extent)), flat_index(place, extent)
    if index.constant is not None and index.constant[0] != 0:
        # Drivers refuse a negative one, even where nothing is written.
        index = select(is_within(place, extent), index, 0)
    around = scope.around(reach_of(place, value, condition).loops)
    unended = open_loops(scope, place, value, condition) if gathers else around
    loops = unended | reach_of(base).loops
    target = new_buffer(scope, name, Role.SCRATCH, value, room, loops=loops)
    if mode is Mode.REPLACE and stride(value.type) > 1:
        # Several words from two threads could mix, so they first race to leave their number.
        own, nobody = scope.builder.place(1), scope.builder.number(TYPES["int"], -1)
        # In a stored loop, each iteration has a race of its own.
        loops |= {loop for loop in around if loop.is_stored}
        race = new_buffer(scope, f"{name} race", Role.SCRATCH, own, room, loops=loops, is_race=True)
        store(scope, f"{race.name} start", race, nobody, room, Launch(), prepares=target)
        store(
            scope,
            race.name,
            race,
            own,
            over,
            launch,
            Mode.MAX,
            at=index,
            condition=wanted,
            prepares=target,
            alongside=[value],
        )
        (winner,) = flatten(read_at(load(scope.builder, race), place, "clamp", extent))
        wanted = apply(ops.AND, wanted, apply(ops.EQUAL, winner, own))
    store(scope, f"{name} base", target, base, room, Launch(), prepares=target)
    store(scope, name, target, value, over, launch, mode, at=index, condition=wanted, sweep=sweep)
    return load(scope.builder, target)
