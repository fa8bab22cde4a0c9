"""Counts reads and writes out of bounds, and plain writes that meet."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce
from typing import NamedTuple

from kernelgraph.graphs.compiler.liveness import live_stores
from kernelgraph.graphs.compiler.options import Wires
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import flat_index, is_within, load, size_of
from kernelgraph.graphs.ir.expr import Expr, Form, apply
from kernelgraph.graphs.ir.flow import index_of
from kernelgraph.graphs.ir.functions import every, join, some
from kernelgraph.graphs.ir.program import Launch, Mode, Record
from kernelgraph.graphs.ir.resources import Loop, Resource, Role, SharedSize, are_equal
from kernelgraph.graphs.ir.values import flatten
from kernelgraph.graphs.nodekit.scope import Scatter, Scope
from kernelgraph.graphs.nodekit.storing import new_buffer, store
from kernelgraph.graphs.watching.tallies import Tally, add_tally
from kernelgraph.graphs.watching.usage import Threads, all_of, phases_of

_UINT = TYPES["uint"]


class Mishap(Enum):
    READ = "reads outside"
    WRITE = "writes outside"
    COLLISION = "colliding writes"


class Site(NamedTuple):
    node: str
    mishap: Mishap
    # What comes of it.
    effect: str


@dataclass(frozen=True, eq=False)
class BoundsRecord(Record):
    tally: Tally
    sites: tuple[Site, ...]


_Check = tuple[Threads, Site, Expr]
_EFFECTS = {
    "clamp": "they give the nearest element",
    "wrap": "they wrap around",
    "mirror": "they are mirrored",
    "zero": "they give zero",
}


@dataclass(frozen=True)
class BoundsWatch:
    takes_idle_nodes: bool = False

    def add_to(self, scope: Scope, advancing: Wires, showing: Wires) -> Iterator[BoundsRecord]:
        phases = list(phases_of(scope))
        live = {each.owner: set(live_stores(scope, _made_with(each))) for each in phases}
        checks = [
            check for threads in phases for check in (*_lookups(threads), *_overruns(threads))
        ]
        for owner, stores in live.items():
            for scatter in (each for each in scope.scatters if each.store in stores):
                launch = replace(scatter.store.launch, name=None)
                checks += _writes(Threads(scope, owner, scatter.store.over, launch), scatter)
        batches: dict[tuple[Threads, frozenset[Loop]], dict[Site, list[Expr]]] = {}
        for threads, site, times in checks:
            batches.setdefault((threads, times.reach.loops), {}).setdefault(site, []).append(times)
        zero = scope.builder.number(TYPES["int"], 0)
        for (threads, loops), by_site in batches.items():
            for at in range(0, len(by_site), 4):
                sites = tuple(by_site)[at : at + 4]
                sums = [reduce(Expr.__add__, by_site[site]) for site in sites]
                times = join(*sums) if sums[1:] else sums[0]
                tally = add_tally(threads, loops, 1, zero, times, some(times > 0))
                yield BoundsRecord(tally.counts, tally, sites)


def _made_with(threads: Threads) -> list[Resource]:
    if threads.owner.role is Role.INPUT:
        return [threads.owner]
    results = (output.resource for output in threads.scope.outputs.values())
    return [each for each in results if each.is_state == threads.owner.is_state]


def _outside(scope: Scope, place: Expr, extent: Expr, when: Expr) -> Expr:
    if place.type.scalar is Scalar.FLOAT:
        above, below = apply(ops.GREATER_EQUAL, place, 0), extent.cast(Scalar.FLOAT)
        inside = every(apply(ops.AND, above, apply(ops.LESS_EQUAL, place, below)))
    else:
        inside = is_within(place, extent)
    return all_of(scope, [when, apply(ops.NOT, inside)]).cast(Scalar.UINT)


def _lookups(threads: Threads) -> Iterator[_Check]:
    scope = threads.scope
    for node, results, place, extent, edge in dict.fromkeys(scope.builder.lookups):
        used = [threads.is_used(each) for each in results if each in threads.gates]
        if used and threads.can_watch(place):
            when = reduce(lambda one, other: apply(ops.OR, one, other), dict.fromkeys(used))
            site = Site(node, Mishap.READ, _EFFECTS[edge])
            yield threads, site, _outside(scope, place, extent, when)


def _overruns(threads: Threads) -> Iterator[_Check]:
    """Where a stated size is larger than an input's."""
    scope, rank = threads.scope, threads.over.rank
    loads = {
        expr.attr.resource: expr
        for expr in threads.gates
        if expr.op is Form.LOAD and expr.args[0] is scope.builder.place(rank)
    }
    for source, expr in loads.items() if not isinstance(threads.over, SharedSize) else ():
        if not are_equal(threads.over, SharedSize(frozenset({source}))):
            extent, site = size_of(scope.builder, source), _EFFECTS[source.edge]
            times = _outside(scope, expr.args[0], extent, threads.is_used(expr))
            yield threads, Site(source.node, Mishap.READ, site), times


def _writes(threads: Threads, scatter: Scatter) -> Iterator[_Check]:
    scope, made, builder = threads.scope, scatter.store, threads.scope.builder
    builder.node = made.node
    extent = scope.extent(scatter.room, "size")
    # It must count in every iteration in which the scatter writes, whatever its place follows.
    loops = scope.around(loop for each in scope.unguarded[made] for loop in each.reach.loops)
    indices = (index_of(builder, loop) for loop in sorted(loops))
    when = all_of(scope, [scatter.condition, *(apply(ops.EQUAL, i, i) for i in indices)])
    site = Site(made.node, Mishap.WRITE, "they are dropped")
    yield threads, site, _outside(scope, scatter.place, extent, when)
    if made.mode is Mode.REPLACE:
        zero, one, name = builder.number(_UINT, 0), builder.number(_UINT, 1), f"{made.name} hits"
        hits = new_buffer(scope, name, Role.SCRATCH, zero, scatter.room, loops=made.target.loops)
        store(scope, f"{name} base", hits, zero, scatter.room, Launch(), prepares=hits)
        at = flat_index(scatter.place, extent)
        lands = all_of(scope, [when, is_within(scatter.place, extent)])
        store(scope, name, hits, one, made.over, threads.launch, Mode.ADD, at=at, condition=lands)
        (count,) = flatten(load(builder, hits))
        site = Site(made.node, Mishap.COLLISION, "they are lost, and any one wins")
        yield Threads(scope, threads.owner, scatter.room), site, apply(ops.MAX, count, 1) - 1
    builder.node = None
