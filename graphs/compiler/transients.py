"""Rewrites stores to keep a wire in memory, or to do without keeping one."""

from collections.abc import Callable, Collection
from dataclasses import replace

from kernelgraph.graphs.compiler.stages import Survey, is_displaced
from kernelgraph.graphs.ir.access import size_of
from kernelgraph.graphs.ir.expr import COMPOUND, Expr, Form, postorder, through_reads
from kernelgraph.graphs.ir.program import Program, Store
from kernelgraph.graphs.ir.resources import Resource, SizeRule, are_equal
from kernelgraph.graphs.ir.values import reach_of
from kernelgraph.graphs.nodekit.sizing import held_as, load_transient, new_transient

_Change = Callable[[Expr, tuple[Expr, ...]], Expr | None]


def _changed(store: Store, change: _Change) -> Store:
    roots = [*store.operands, *store.folds]
    new = dict(zip(roots, store.extent.builder.rebuild(roots, change), strict=True))
    return replace(
        store,
        values=tuple(new[value] for value in store.values),
        at=None if store.at is None else new[store.at],
        condition=None if store.condition is None else new[store.condition],
        folds=tuple(new[fold] for fold in store.folds),
    )


def with_size_checks(program: Program, store: Store) -> Store:
    """Notes which sizes its sampled wires take to be equal, before placement hides that."""
    if len(reach_of(*store.roots).sources | reach_of(*store.roots).measured) < 2:
        return store
    reads = (expr for expr in postorder(store.roots, through_reads) if expr.op is Form.READ)
    domains = {
        sources: min(program.origins[read])
        for read in reads
        if len(sources := read.attr.reach.domain(read.args[0].type.size)) > 1
    }
    return replace(store, alike=tuple(domains.items()))


def without_needless(stores: list[Store]) -> list[Store]:
    """A wire with a size of its own goes into its reader, if one store reads it, and in place."""
    kept = list(stores)
    for target in [store.target for store in stores if store.target.is_transient]:
        (maker,) = (store for store in kept if store.target is target)
        users = [store for store in kept if target in reach_of(*store.roots).sources]
        if len(users) == 1 and _can_take(users[0], maker):
            kept[kept.index(users[0])] = _taking(users[0], maker)
            kept.remove(maker)
    return kept


def _can_take(user: Store, maker: Store) -> bool:
    if user.within != maker.within or not are_equal(user.over, maker.over):
        return False
    for expr in postorder(user.roots):
        is_load = expr.op is Form.LOAD and expr.attr.resource is maker.target
        hidden = expr.attr if expr.op is Form.READ else expr
        is_opaque = expr.op in (Form.READ, Form.CODE, Form.CARRIED)
        if is_load and expr.args[0].op is not Form.PLACE:
            return False
        if is_opaque and maker.target in hidden.reach.sources:
            return False
    # A loop that joins another could keep a kernel's threads from sharing the work of either.
    return not all(any(e.op is Form.FOLD for e in postorder(s.roots)) for s in (user, maker))


def _taking(user: Store, maker: Store) -> Store:
    def change(expr: Expr, _: tuple[Expr, ...]) -> Expr | None:
        is_load = expr.op is Form.LOAD and expr.attr.resource is maker.target
        return maker.values[0] if is_load else None

    return replace(_changed(user, change), alike=user.alike + maker.alike)


def with_loads_as_reads(store: Store, sources: Collection[Resource]) -> Store:
    """The store, reading these images as it does any wire, so that they can have tiles."""
    builder = store.extent.builder

    def change(expr: Expr, args: tuple[Expr, ...]) -> Expr | None:
        if not is_displaced(expr) or expr.attr.resource not in sources:
            return None
        wire = builder.make(Form.LOAD, expr.type, (builder.place(2),), expr.attr)
        builder.origins.setdefault(wire, {expr.attr.resource.node})
        builder.labels.setdefault(wire, (expr.attr.resource.node, "image"))
        extent = size_of(builder, expr.attr.resource)
        return builder.make(Form.READ, expr.type, (args[0], extent), wire)

    return _changed(store, change)


class Transients:
    """The wires that placement has stored."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._targets: dict[Expr, list[Resource]] = {}
        self._names = {store.target.name for store in program.stores}
        self._new: list[Store] = []

    def title(self, wire: Expr) -> tuple[str, str]:
        """Its node, and what to call it."""
        node, _, *parts = self._program.labels.get(wire) or (
            min(self._program.origins.get(wire, {"value"})),
            "",
        )
        return node, " ".join([node, *parts])

    def add(self, wire: Expr, size: SizeRule, reader: Store, reason: str) -> Resource:
        node, name = self.title(wire)
        while name in self._names:
            name += " stored"
        self._names.add(name)
        target = new_transient(name, node, wire, size)
        self._targets.setdefault(wire, []).append(target)
        # It is made before the loops that it does not change with.
        depths = (at + 1 for at, loop in enumerate(reader.within) if loop in target.loops)
        within = reader.within[: max(depths, default=0)]
        values, extent = (held_as(target, wire),), size_of(wire.builder, target)
        self._new.append(
            Store(name, node, target, values, size, extent, within=within, reason=reason)
        )
        return target

    def take_new(self) -> list[Store]:
        new, self._new = self._new, []
        return new

    def before_sweep(self, store: Store) -> Store:
        """The store, after its operands have been stored."""
        reason = "it is stored, as it loops or samples, and its reader's threads do many elements"
        place, swaps = store.extent.builder.place(store.over.rank), {}
        for root in store.operands:
            if any(expr.op in (*COMPOUND, Form.READ) for expr in postorder([root])):
                target = self._target(root, store.over) or self.add(root, store.over, store, reason)
                swaps[root] = load_transient(target, place, root.type)
        return _changed(store, lambda expr, _: swaps.get(expr))

    def _target(self, wire: Expr, size: SizeRule | None) -> Resource | None:
        targets = self._targets.get(wire, ()) if size else ()
        return next((t for t in targets if t.size and size and are_equal(t.size, size)), None)

    def has_any_of(self, survey: Survey) -> bool:
        return any(self._target(wire, survey.sizes[wire]) for wire in survey.wires)

    def rewritten(self, store: Store, survey: Survey, tiled: Expr | None = None) -> Store:
        """The store, loading what is stored. Its own pixel of a `tiled` wire is a read too."""
        builder, new = store.extent.builder, dict[Expr, Expr]()

        def change_in(stage: Expr | None) -> _Change:
            size = survey.sizes[stage]

            def change(expr: Expr, args: tuple[Expr, ...]) -> Expr | None:
                target = self._target(expr, size) if expr is not stage else None
                if size and target and target is not store.target:
                    return load_transient(target, builder.place(size.rank), expr.type)
                if expr is tiled and expr is not stage and survey.has_size(tiled, size):
                    own = builder.place(2), builder.extent(2)
                    return builder.make(Form.READ, expr.type, own, new.get(expr, expr))
                if expr.op is not Form.READ or expr.attr not in new:
                    return None
                if target := self._target(expr.attr, survey.sizes[expr.attr]):
                    return load_transient(target, args[0], expr.type)
                return builder.make(Form.READ, expr.type, args, new[expr.attr])

            return change

        for wire in reversed(survey.wires):
            is_stored = self._target(wire, survey.sizes[wire])
            new[wire] = wire if is_stored else builder.rebuild([wire], change_in(wire))[0]
        return _changed(store, change_in(None))
