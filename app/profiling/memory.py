"""What a program holds on the device, and what each kernel moves."""

import math
from collections import defaultdict

from kernelgraph.graphs.compiler.entry import written_roots
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.composites import leaves, padded
from kernelgraph.graphs.ir.expr import Expr, Form, postorder, through_reads
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.budget import held
from kernelgraph.graphs.timing.reports import Table

MEGA = 1e6


def memory_table(binding: Binding, peak_bytes: int | None = None) -> Table:
    """`peak_bytes` is the most that has been held, where that is more than this program's."""
    resources = sorted(held(binding), key=lambda each: -binding.footprints[each].bytes)
    total = sum(binding.footprints[each].bytes for each in resources)
    rows = []
    for each in resources:
        footprint = binding.footprints[each]
        use = "second copy" if each.updates else "state" if each.is_state else each.role.value
        kind = str(footprint.format or each.element)
        size = footprint.bytes
        rows.append(
            (each.name, each.noun, use, footprint.size, kind, size, size / MEGA, 100 * size / total)
        )
    note = f"Peak: {total / MEGA:.4g} MB, as all of these are held at once."
    if peak_bytes is not None and peak_bytes > total:
        note += f" With spare copies, the preview has held {peak_bytes / MEGA:.4g} MB."
    keys = ("kind", "use", "size", "holds", "bytes", "MB", "percent")
    return Table("data", keys, rows, [(each.node,) for each in resources], note)


def traffic(binding: Binding, kernel: Kernel) -> dict[Resource, int]:
    """The least that a run moves of each resource: what it touches, each byte once each way."""
    threads = math.prod(binding.sizes[kernel])
    loaded: defaultdict[Resource, set[int]] = defaultdict(set)
    places: defaultdict[Resource, set[Expr]] = defaultdict(set)
    anywhere = {each for call in kernel.calls for each in call.resources}
    roots = [
        root for store in kernel.stores for root in (*written_roots(kernel, store), *store.folds)
    ]
    for expr in postorder(roots, through_reads):
        if expr.op is Form.LOAD:
            loaded[expr.attr.resource].add(expr.attr.leaf)
            place = expr.args[0]
            places[expr.attr.resource].add(place)
            if place.reach.loops:
                anywhere.add(expr.attr.resource)

    def count(resource: Resource) -> int:
        return math.prod(binding.footprints[resource].size)

    moved: defaultdict[Resource, int] = defaultdict(int)
    for resource in {*loaded, *anywhere}:
        reached = sum(threads if _varies(place) else 1 for place in places[resource])
        touched = count(resource) if resource in anywhere else min(count(resource), reached)
        moved[resource] += touched * _element_bytes(binding, resource, loaded.get(resource))
    for store in kernel.stores:
        target = store.target
        each = _element_bytes(binding, target, {leaf for leaf, _ in kernel.stored_leaves(store)})
        touched = count(target) if store.folds else min(count(target), threads)
        moved[target] += touched * each * (2 if store.mode.is_atomic else 1)
    return moved


def _varies(place: Expr) -> bool:
    return bool(place.reach.ranks or place.reach.grouped)


def _element_bytes(binding: Binding, resource: Resource, used: set[int] | None) -> int:
    footprint = binding.footprints[resource]
    if footprint.format or used is None:
        return footprint.depth * footprint.dtype.itemsize
    return sum(4 * leaves(padded(resource.element))[leaf].type.size for leaf in used)
