"""Which stores a result needs."""

from collections.abc import Iterable

from kernelgraph.graphs.ir.program import Program, Store
from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.nodekit.scope import Scope


def touched(stores: Iterable[Store]) -> set[Resource]:
    """What they read or measure."""
    reaches = [expr.reach for store in stores for expr in (*store.roots, store.extent)]
    return {resource for reach in reaches for resource in reach.sources | reach.measured}


def live_stores(program: Program | Scope, wanted: Iterable[Resource]) -> list[Store]:
    """Those that these resources need, in their order. Inputs are taken as they are."""
    makers: dict[Resource, list[Store]] = {}
    for store in program.stores:
        for resource in (*store.written, *filter(None, [store.beside])):
            makers.setdefault(resource, []).append(store)
    for repeat in program.repeats.values():
        makers |= {before: makers.get(after, []) for before, after in repeat.pairs}
    kept: set[Store] = set()
    pending = list(wanted)
    while pending:
        found = makers.pop(pending.pop(), [])
        kept.update(found)
        used = touched(found).union(*(store.written for store in found))
        pending += [each for each in used if each.role is not Role.INPUT]
    return [store for store in program.stores if store in kept]
