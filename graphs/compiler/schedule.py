"""Turns a Program's stores into kernels, and shapes each one's work groups."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, count

from kernelgraph.graphs.compiler.clustering import Cluster, cluster
from kernelgraph.graphs.compiler.coalescing import coalescing_of
from kernelgraph.graphs.compiler.layout import lay_out
from kernelgraph.graphs.compiler.liveness import live_stores, touched
from kernelgraph.graphs.compiler.plan import MAX_GROUPS, Kernel, Phase, Plan
from kernelgraph.graphs.compiler.shapes import (
    GROUP_SIZES,
    candidates,
    is_light,
    is_long_row,
    shaped,
    usual_shape,
)
from kernelgraph.graphs.compiler.sharing import Shape, Sharing, sharing_of, with_columns
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import size_of
from kernelgraph.graphs.ir.expr import COMPOUND, Expr, Form, apply, postorder, through_reads
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.program import MOST_BINS, Mode, Pass, Program, Store, Sweep, Uniform
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    Resource,
    Role,
    SharedSize,
    counter_of,
)

_INT = TYPES["int"]


def schedule(program: Program, shapes: Mapping[str, Shape] | None = None) -> Plan:
    """`shapes` are for kernels by name. One that a kernel cannot have is passed over."""
    results = [output.resource for output in program.outputs.values()]
    states = [each for each in results if each.is_state]
    advancing = live_stores(program, states)
    showing = live_stores(program, (each for each in results if each not in states))
    starting = _starting(program, [*advancing, *showing])
    maker = _Maker(program, shapes or {})
    kernels = []
    for source, stores in starting.items():
        once = f"it runs once, to fill {quoted(source.name)} unless that is given"
        kernels += maker.kernels(stores, once, Phase.SETUP, source)
    kernels += maker.kernels(advancing, "", Phase.ADVANCE)
    kernels += maker.kernels(
        showing, "it reads the state after the step" * bool(states), Phase.SHOW
    )
    in_place = {output for kernel in kernels for output in kernel.in_place.values()}
    swapped = {each for each in results if each.updates} - in_place
    used = {
        expr.attr if expr.op is Form.UNIFORM else expr.attr.key
        for kernel in kernels
        for expr in kernel.expressions
        if expr.op is Form.UNIFORM or (expr.op is Form.INDEX and expr.attr.is_stored)
    }
    lengths = {
        key: Uniform(key, each.node, _INT, _INT.array((1,)), SharedSize(frozenset({each})))
        for kernel in kernels
        for each, key in kernel.lengths.items()
    }
    block = lay_out([*(program.uniforms[key] for key in used), *lengths.values()])
    binding = max(len(kernel.resources) for kernel in kernels)
    return Plan(program, tuple(kernels), frozenset(swapped), block, binding)


def require_single_kernel(plan: Plan) -> None:
    apart = [kernel for kernel in plan.step if kernel.reason]
    for kernel in apart if len(plan.step) > 1 else ():
        message = "the graph is set to be a single kernel, but this needs its own"
        raise GraphError(Diagnostic(kernel.node, f"{message}: {kernel.reason}"))


def _starting(program: Program, stepping: list[Store]) -> dict[Resource, list[Store]]:
    """For each input in use that has an initial value, the stores that make it."""
    used = touched(stepping) | {store.target.updates for store in stepping}
    found = {}
    for store in reversed(program.stores):
        if store.target.role is Role.INPUT and store.target in used:
            found[store.target] = live_stores(program, [store.target])
            used |= touched(found[store.target])
    return dict(reversed(found.items()))


class _Maker:
    def __init__(self, program: Program, shapes: Mapping[str, Shape]) -> None:
        self._program, self._shapes = program, shapes
        self._names = _UniqueNames(store.launch.name for store in program.stores)

    def kernels(
        self, stores: list[Store], first_reason: str, phase: Phase, starts: Resource | None = None
    ) -> list[Kernel]:
        def placed(kernel: Kernel) -> Kernel:
            return replace(kernel, reason=kernel.reason or first_reason, phase=phase, starts=starts)

        kernels: list[Kernel] = []
        made: dict[Cluster, Kernel] = {}
        for each in cluster(stores, self._program.uniforms):
            name = self._names.own(each.launch.name) or self._names.take(each.name)
            kernel = self._kernel(each, name, _in_place(each, stores))
            reason = f"it prepares what {quoted(kernel.name)} then writes into, after a barrier"
            helpers = [self._alone(store, reason) for store in each.helpers]
            if counter_of(kernel.size) and not kernel.sweep:
                counting = _count_groups(kernel)
                helpers.append(self._alone(counting, f"it counts the groups of {quoted(name)}"))
                kernel = replace(kernel, indirect=counting.target)
            needs = tuple(made[other] for other in each.needs)
            made[each] = placed(replace(kernel, helpers=tuple(map(placed, helpers)), needs=needs))
            kernels += [*made[each].helpers, made[each]]
        return kernels

    def _alone(self, store: Store, reason: str) -> Kernel:
        own = Cluster([store], store.over, store.launch, reason)
        return self._kernel(own, self._names.take(store.name), {})

    def _kernel(self, own: Cluster, name: str, in_place: dict[Resource, Resource]) -> Kernel:
        stores = tuple(sorted(own.stores, key=lambda s: (s.mode is not Mode.OWN, s.name)))
        roots = [root for store in stores for root in store.roots]
        expressions = postorder([stores[0].extent, *roots], through_reads)
        written = [resource for store in stores for resource in store.written]
        reaches = [expr.reach for expr in (stores[0].extent, *roots)]
        read = {resource for reach in reaches for resource in reach.sources | reach.measured}
        resources = [*written, *sorted(read - {*written, *in_place})]
        # Images first and samplers last, as devices have the fewest bindings for images.
        resources.sort(key=lambda each: 1 if each.is_buffer else 0 if each in written else 2)
        launch = own.launch
        is_free = not (launch.group_size or launch.groups_across or any(r.grouped for r in reaches))
        if is_free and _suits_bins(stores, expressions):
            stores = (replace(stores[0], sweep=Sweep(Pass.BINS)),)
        sharing = sharing_of(stores, own.size, launch.group_size, self._program.uniforms)
        sharing = with_columns(sharing, stores) if is_free else sharing
        width, height, depth = launch.group_size or GROUP_SIZES[own.size.rank]
        kernel = Kernel(
            name,
            own.size,
            stores,
            tuple(resources),
            in_place,
            (width, height, depth),
            launch.groups_across,
            1,
            tuple(expressions),
            _operations(roots, expressions, sharing),
            stores[0].reason or own.reason,
            sharing=sharing,
            is_tunable=is_free,
        )
        if not is_free:
            return kernel
        if is_light(kernel) and is_long_row(own.size) and not kernel.sweep:
            kernel = replace(kernel, coalescing=coalescing_of(stores, in_place))
        kernel, wanted = shaped(kernel, usual_shape(kernel)), self._shapes.get(name)
        return shaped(kernel, wanted) if wanted and wanted in candidates(kernel) else kernel


class _UniqueNames:
    def __init__(self, given: Iterable[str | None]) -> None:
        self._taken = set(given)
        self._unused = set(self._taken)

    def own(self, given: str | None) -> str | None:
        """A name that the user gave. In a second phase it gets a number."""
        if given is None or given not in self._unused:
            return given and self.take(given)
        self._unused.remove(given)
        return given

    def take(self, wanted: str) -> str:
        numbered = (f"{wanted} {number}" for number in count(2))
        name = next(each for each in chain([wanted], numbered) if each not in self._taken)
        self._taken.add(name)
        return name


def _in_place(own: Cluster, stepping: list[Store]) -> dict[Resource, Resource]:
    """An input can be overwritten if each element is read by its own thread alone."""
    updated = {store.target.updates: store.target for store in own.stores if store.target.updates}
    if not updated:
        return {}
    others = [root for store in stepping if store not in own.stores for root in store.roots]
    elsewhere = {source for root in others for source in root.reach.sources}
    for expr in postorder(root for store in own.stores for root in store.roots):
        if expr.op is Form.READ:
            elsewhere |= expr.attr.reach.sources
        elif expr.op is Form.CODE:
            elsewhere.update(expr.attr.resources)
        elif expr.op is Form.LOAD and expr.args[0].op is not Form.PLACE:
            elsewhere.add(expr.attr.resource)
    return {source: output for source, output in updated.items() if source not in elsewhere}


def _suits_bins(stores: tuple[Store, ...], expressions: list[Expr]) -> bool:
    """Whether it only adds whole numbers into a few places, where threads would meet."""
    store, size = stores[0], stores[0].target.size
    is_small = isinstance(size, FixedSize) and math.prod(size.size) <= MOST_BINS
    is_whole = store.values[0].type in (_INT, TYPES["uint"])
    is_plain = all(expr.op not in (*COMPOUND, Form.READ) for expr in expressions)
    return len(stores) == 1 and store.mode is Mode.ADD and is_small and is_whole and is_plain


def _operations(roots: list[Expr], expressions: list[Expr], sharing: Sharing | None) -> int:
    tiled = [tile.wire for tile in sharing.tiles] if sharing else []
    costs = dict.fromkeys(tiled, 1)

    def count(own: list[Expr]) -> int:
        return sum(costs[expr.attr] if expr.op is Form.READ else 1 for expr in postorder(own))

    for expr in expressions:
        if expr.op is Form.READ and expr.attr not in costs:
            costs[expr.attr] = count([expr.attr])
    return count(roots) + sum(count([wire]) for wire in tiled)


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
    extent = size_of(length.builder, target)
    return Store(name, kernel.node, target, (groups,), one, extent, within=kernel.within)
