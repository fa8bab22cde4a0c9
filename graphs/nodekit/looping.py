"""Builds loops. One runs within each thread, unless it reads what other threads carry.

Then it is stored: its values lie in buffers, and its kernels run once for each iteration. A graph
is first built with no loop stored, which shows those that must be, and the sizes of their values.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, NodeError, quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import load
from kernelgraph.graphs.ir.expr import Expr, Form, Reach, apply, postorder, through_reads
from kernelgraph.graphs.ir.flow import Fold, carried_by, fold_results, index_of
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.ir.program import Launch, Repeat, Store
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    Resource,
    Role,
    ScaledSize,
    SharedSize,
    Side,
    SidesSize,
    SizeRule,
)
from kernelgraph.graphs.ir.values import Value, assemble, flatten, partwise, reach_of
from kernelgraph.graphs.nodekit.scope import Scope, StoredSizes, Zone
from kernelgraph.graphs.nodekit.storing import edge_of, new_buffer, store

_INT = TYPES["int"]
# A stored loop carries this too: after how many iterations an element has stopped, or 0.
_STOPPED = "iterations"
_SINGLE = FixedSize((1,))


def open_loop(
    scope: Scope, count: Expr, initial: Mapping[str, Value], size: SizeRule | None, stored: bool
) -> Zone:
    sizes = scope.stored.get((scope.node, scope.is_showing))
    loop = scope.builder.new_loop(is_stored=sizes is not None)
    zone = scope.zones[loop] = Zone(loop, scope.is_showing, count, size, dict(initial), stored)
    if sizes is None:
        scope.builder.counts[index_of(scope.builder, loop)] = count
        carried = iter(carried_by(loop, _leaves(initial.values())))
        zone.current = {name: assemble(value.type, carried) for name, value in initial.items()}
    else:
        scope.counter(loop)
        if _STOPPED in sizes:
            zone.initial[_STOPPED] = scope.builder.number(_INT, 0)
        for name, value in zone.initial.items():
            zone.buffers[name] = new_buffer(
                scope, f"{scope.node} {name} before", Role.SCRATCH, value, sizes[name], loops={loop}
            )
            zone.current[name] = load(scope.builder, zone.buffers[name])
        if _STOPPED in sizes:
            zone.running = apply(ops.EQUAL, _everywhere(zone, zone.current[_STOPPED]), 0)
    if scope.node not in scope.paired:
        close_loop(scope, zone, {}, None)
    return zone


def close_loop(
    scope: Scope, zone: Zone, given: Mapping[str, Value], until: Expr | None
) -> tuple[dict[str, Value], Expr]:
    """The carried values after the loop, and how many iterations it ran."""
    if zone.is_closed:
        raise NodeError(f"loop {quoted(zone.loop.node)} has another loop_end node already")
    zone.is_closed, zone.until = True, until
    zone.following = {name: given.get(name, value) for name, value in zone.current.items()}
    parts = [*zone.initial.values(), *zone.following.values(), *([] if until is None else [until])]
    zone.outer = reach_of(zone.count, *parts).loops - {zone.loop}
    whole = apply(ops.MAX, zone.count, 0)
    if zone.loop.is_stored:
        results = _close_stored(scope, zone)
        if until is None:
            return results, whole
        stopped = _everywhere(zone, results.pop(_STOPPED))
        return results, select(stopped > 0, stopped, whole)
    carried, initial, following = (
        _leaves(each.values()) for each in (zone.current, zone.initial, zone.following)
    )
    fold = zone.fold = Fold(zone.count, until, carried, initial, following).make(zone.loop)
    leaves = iter(fold_results(fold))
    results = {name: assemble(value.type, leaves) for name, value in zone.initial.items()}
    return results, whole if until is None else fold


def _leaves(values: Iterable[Value]) -> list[Expr]:
    return [leaf for value in values for leaf in flatten(value)]


def _everywhere(zone: Zone, stopped: Value) -> Expr:
    """Where all elements stop together, there is one number for them all."""
    assert isinstance(stopped, Expr)
    if zone.buffers[_STOPPED].size != _SINGLE:
        return stopped
    zero = stopped.builder.number(_INT, 0)
    return stopped.builder.make(Form.LOAD, _INT, (zero,), stopped.attr)


def _close_stored(scope: Scope, zone: Zone) -> dict[str, Value]:
    loop, following, reach = zone.loop, dict(zone.following), zone.count.reach
    is_coded = any(expr.op is Form.CODE for expr in postorder([zone.count]))
    if reach.sources or reach.ranks or reach.extent or reach.grouped or is_coded:
        raise NodeError(
            f"loop {quoted(loop.node)} runs its kernels once for each iteration, so its count must "
            "be known beforehand, from numbers, parameters and sizes; 'until' can end it sooner"
        )
    if following and reach_of(*following.values()).grouped:
        raise NodeError(
            f"loop {quoted(loop.node)} has kernels of its own, so it cannot use the work groups of "
            "a write, through an invocation or exchange node"
        )
    if zone.until is not None and (running := zone.running) is not None:
        following[_STOPPED] = select(zone.until, index_of(scope.builder, loop) + 1, 0)
        for name, before in zone.buffers.items():
            if before.size and zone.stops(before.size):
                following[name] = partwise(
                    partial(select, running), following[name], zone.current[name]
                )
    results, swapped = {}, []
    for name, before in zone.buffers.items():
        assert before.size is not None
        title = f"{loop.node} {name}"
        after = new_buffer(
            scope,
            title,
            Role.SCRATCH,
            following[name],
            before.size,
            loops=zone.outer,
            edge=edge_of(scope, before.size),
        )
        first, over = zone.initial[name], before.size
        if isinstance(over, ScaledSize) and over.scale == (1,) and zone.size is None:
            alike = {each for each in zone.buffers.values() if each.size == over}
            over = SharedSize(reach_of(following[name]).in_place | alike)
        store(scope, f"{after.name} start", after, first, before.size, Launch(), prepares=after)
        store(scope, after.name, after, following[name], over, Launch(), inside=loop)
        results[name] = load(scope.builder, after)
        swapped.append((before, after))
    scope.repeats[loop] = Repeat(loop, zone.count, tuple(swapped))
    return results


def sizes_to_store(scope: Scope, live: Sequence[Store]) -> StoredSizes:
    """For each loop that these stores show to need storing, the size of each of its values."""
    if not scope.zones:
        return {}
    marked = {loop for each in live for loop in (*each.target.loops, *each.within)}
    for expr in postorder((root for each in live for root in each.roots), through_reads):
        if expr.op is Form.READ:
            marked |= expr.attr.reach.carried
        elif expr.op is Form.FOLD and (zone := scope.zones.get(expr.attr[0])):
            ranks = {
                source.rank
                for each in _leaves(zone.initial.values())
                for source in each.reach.in_place
            }
            marked |= {zone.loop} if zone.is_forced or len(ranks) > 1 else set()
    zones = [scope.zones[loop] for loop in sorted(scope.around(marked)) if not loop.is_stored]
    return {(zone.loop.node, zone.is_showing): _sizes(scope, zone, live) for zone in zones}


def _sizes(scope: Scope, zone: Zone, live: Sequence[Store]) -> dict[str, SizeRule]:
    stated = zone.size and scope.resolved(zone.size, 2)
    reaches = {name: reach_of(zone.initial[name], zone.following[name]) for name in zone.initial}
    found = {
        name: _size_of(zone, reach_of(zone.initial[name])) or stated or _size_of(zone, reach)
        for name, reach in reaches.items()
    }
    if zone.until is not None:
        reach = reaches[_STOPPED] = zone.until.reach
        varies = reach.ranks or reach.carried
        found[_STOPPED] = (_size_of(zone, reach) or stated) if varies else _SINGLE
    others = [rule for rule in found.values() if rule and rule is not _SINGLE]
    sizes = {}
    for name, rule in found.items():
        ranks = reaches[name].ranks
        offers = (
            [rule]
            if rule
            else _fitting(others, ranks) or _fitting(_readers_sizes(zone, live), ranks)
        )
        if len(set(offers)) != 1:
            message = (
                f"it keeps {quoted(name)} in memory between iterations, and nothing gives that "
                "one size, so it needs the setting 'size'"
            )
            raise GraphError(Diagnostic(zone.loop.node, message))
        sizes[name] = offers[0]
    return sizes


def _size_of(zone: Zone, reach: Reach) -> SizeRule | None:
    """What is only looked up gives no size."""
    return _lasting(zone, SharedSize(reach.in_place)) if reach.in_place else None


def _lasting(zone: Zone, rule: SizeRule) -> SizeRule:
    """The same size without naming a resource, as the next build makes its own."""
    while isinstance(rule, SharedSize):
        source: Resource = min(rule.sources)
        if source.counter:
            message = (
                "it keeps its values in memory, so they cannot be as long as an appended buffer"
            )
            raise GraphError(Diagnostic(zone.loop.node, message))
        if source.role is Role.INPUT or source.size is None:
            return ScaledSize(source.name, (1,), source.rank)
        rule = source.size
    if isinstance(rule, SidesSize):
        return SidesSize(tuple(Side(_lasting(zone, side.of), side.axis) for side in rule.sides))
    return rule


def _fitting(sizes: list[SizeRule], ranks: frozenset[int]) -> list[SizeRule]:
    """An index alone suits any number of sides."""
    return [size for size in sizes if not ranks - {1} or size.rank in ranks]


def _readers_sizes(zone: Zone, live: Sequence[Store]) -> list[SizeRule]:
    """The sizes over which the loop would be computed, if it were not stored."""
    found = []
    for each in live:
        pending, seen = [(each.roots, each.over)], set[tuple[Expr, SizeRule]]()
        while pending:
            roots, over = pending.pop()
            for expr in postorder(roots):
                if expr.op is Form.FOLD and expr.attr[0] is zone.loop:
                    found.append(_lasting(zone, over))
                elif expr.op is Form.READ and (expr.attr, over) not in seen:
                    seen.add((expr.attr, over))
                    sources = expr.attr.reach.domain(expr.args[0].type.size)
                    pending.append(([expr.attr], SharedSize(sources) if sources else over))
    return found
