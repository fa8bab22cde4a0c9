"""Turns a Program's stores into kernels, and shapes each one's work groups."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count

from kernelgraph.graphs.compiler.grouping import Group, group, live_stores
from kernelgraph.graphs.compiler.layout import lay_out
from kernelgraph.graphs.compiler.plan import MAX_GROUPS, Kernel, Plan, Triple
from kernelgraph.graphs.composites import stride
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import size_of
from kernelgraph.graphs.ir.expr import Expr, Form, apply, postorder, through_reads
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.program import Launch, Mode, Program, Store, Uniform
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    Resource,
    Role,
    SharedSize,
    SizeRule,
    counter_of,
)

_INT = TYPES["int"]
_GROUP_SIZES: dict[int, Triple] = {1: (256, 1, 1), 2: (16, 16, 1), 3: (16, 4, 4)}
# More elements a thread hide memory latency where they are narrow and the work is light.
_NARROW_BYTES = 8
_LIGHT_OPERATIONS = 200
# Threads, and bytes a thread, for work that memory alone bounds. With less than 64 KiB a group,
# an H100 copies up to a quarter slower, depending on where the driver put the buffers.
_STREAMING_SHAPE = (1024, 64)
_STREAMING_OPERATIONS = 32
_LONG_BUFFER = 2**20
_FETCHED_WORDS = 32


def schedule(program: Program) -> Plan:
    stores = live_stores(program)
    stepping = [store for store in stores if not store.is_setup]
    groups = group(stepping)
    names = _UniqueNames(group.launch.name for group in groups)
    kernels = [
        _alone(store, names, f"it runs once, unless {quoted(store.target.name)} is given")
        for store in stores
        if store.is_setup
    ]
    made: dict[Group, Kernel] = {}
    for each in groups:
        kernel = _kernel(each, each.launch.name or names.take(each.name), _in_place(each, stepping))
        reason = f"it prepares what {quoted(kernel.name)} writes, before a barrier"
        helpers = [_alone(store, names, reason) for store in each.helpers]
        if counter_of(kernel.size):
            counting = _count_groups(kernel)
            helpers.append(
                _alone(counting, names, f"it counts the groups of {quoted(kernel.name)}")
            )
            kernel = replace(kernel, indirect=counting.target)
        needs = tuple(made[other] for other in each.needs)
        made[each] = replace(kernel, helpers=tuple(helpers), needs=needs)
        kernels += [*helpers, made[each]]
    in_place = {output for kernel in kernels for output in kernel.in_place.values()}
    swapped = {store.target for store in stepping if store.target.updates} - in_place
    used = {
        expr.attr for kernel in kernels for expr in kernel.expressions if expr.op is Form.UNIFORM
    }
    lengths = {
        key: Uniform(key, each.node, _INT, _INT.array((1,)), SharedSize(frozenset({each})))
        for kernel in kernels
        for each, key in kernel.lengths.items()
    }
    block = lay_out([*(program.uniforms[key] for key in used), *lengths.values()])
    binding = max(len(kernel.resources) for kernel in kernels)
    return Plan(program, tuple(kernels), frozenset(swapped), block, binding)


class _UniqueNames:
    def __init__(self, given: Iterable[str | None]) -> None:
        self._taken = set(given)

    def take(self, wanted: str) -> str:
        numbered = (f"{wanted} {number}" for number in count(2))
        name = next(each for each in chain([wanted], numbered) if each not in self._taken)
        self._taken.add(name)
        return name


def _alone(store: Store, names: _UniqueNames, reason: str) -> Kernel:
    return _kernel(Group([store], store.over, store.launch, reason), names.take(store.name), {})


def _in_place(own: Group, stepping: list[Store]) -> dict[Resource, Resource]:
    """An input can be overwritten if each element is read by its own thread alone."""
    updated = {store.target.updates: store.target for store in own.stores if store.target.updates}
    if not updated:
        return {}
    others = [root for store in stepping if store not in own.stores for root in store.roots]
    elsewhere = {source for root in others for source in root.reach.sources}
    for expr in postorder(root for store in own.stores for root in store.roots):
        if expr.op is Form.READ:
            elsewhere |= expr.attr.reach.sources
        elif expr.op is Form.LOAD and expr.args[0].op is not Form.PLACE:
            elsewhere.add(expr.attr.resource)
    return {source: output for source, output in updated.items() if source not in elsewhere}


def _kernel(own: Group, name: str, in_place: dict[Resource, Resource]) -> Kernel:
    stores = tuple(sorted(own.stores, key=lambda store: (store.mode is not Mode.OWN, store.name)))
    roots = [root for store in stores for root in store.roots]
    expressions = postorder([stores[0].extent, *roots], through_reads)
    costs: dict[Expr, int] = {}
    for expr in expressions:
        if expr.op is Form.READ and expr.attr not in costs:
            costs[expr.attr] = _operations([expr.attr], costs)
    operations = _operations(roots, costs)
    written = [resource for store in stores for resource in store.written]
    reaches = [expr.reach for expr in (stores[0].extent, *roots)]
    read = {resource for reach in reaches for resource in reach.sources | reach.measured}
    resources = [*written, *sorted(read - {*written, *in_place})]
    # Images first and samplers last, as devices have the fewest bindings for images.
    resources.sort(key=lambda each: 1 if each.is_buffer else 0 if each in written else 2)
    launch, rank = own.launch, own.size.rank
    width, height, depth = launch.group_size or _GROUP_SIZES[rank]
    group_size, per_thread = (width, height, depth), 1
    if not (launch.group_size or launch.groups_across or any(each.grouped for each in reaches)):
        group_size, per_thread = _shape(own.size, stores, expressions, operations)
    return Kernel(
        name,
        own.size,
        stores,
        tuple(resources),
        in_place,
        group_size,
        launch.groups_across,
        per_thread,
        tuple(expressions),
        operations,
        own.reason,
    )


def _shape(
    size: SizeRule, stores: tuple[Store, ...], expressions: list[Expr], operations: int
) -> tuple[Triple, int]:
    """The group size, and the elements a thread, where the result depends on neither."""
    usual = _GROUP_SIZES[size.rank]
    targets = [store.target for store in stores]
    widths = [
        each.format.pixel_bytes if each.format else 4 * stride(each.element) for each in targets
    ]
    if operations > _LIGHT_OPERATIONS or size.rank == 3:
        return usual, 1
    if size.rank == 2:
        return usual, 2 if sum(widths) <= _NARROW_BYTES else 1
    if isinstance(size, FixedSize) and size.size[0] < _LONG_BUFFER:
        return (min(size.size[0], usual[0]), 1, 1), 1
    fetched = sum(expr.type.size for expr in expressions if expr.op is Form.LOAD)
    is_streaming = operations <= _STREAMING_OPERATIONS and all(s.mode is Mode.OWN for s in stores)
    threads, bytes_each = _STREAMING_SHAPE if is_streaming else (usual[0], 16)
    return (threads, 1, 1), max(
        1, min(bytes_each // max(widths), _FETCHED_WORDS // max(fetched, 1))
    )


def _operations(roots: list[Expr], costs: dict[Expr, int]) -> int:
    return sum(costs[expr.attr] if expr.op is Form.READ else 1 for expr in postorder(roots))


def _count_groups(kernel: Kernel) -> Store:
    """Stores what `Kernel.groups` gives for the count, for an indirect dispatch."""

    def over(dividend: Expr, divisor: Expr | int) -> Expr:
        return apply(ops.FLOOR_DIVIDE, dividend + (divisor - 1), divisor)

    length = kernel.stores[0].extent
    needed = over(length.cast(Scalar.UINT), kernel.tile[0])
    rows = over(needed, MAX_GROUPS)
    name, one = f"{kernel.name} groups", FixedSize((1,))
    target = Resource(name, kernel.node, Role.SCRATCH, 1, TYPES["uvec3"], True, size=one)
    groups = join(over(needed, rows), rows, 1)
    return Store(
        name, kernel.node, target, (groups,), one, size_of(length.builder, target), Launch()
    )
