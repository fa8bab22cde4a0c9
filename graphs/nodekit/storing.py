"""How nodes store values: as outputs, in place, and for a later kernel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import load, read_at, size_of, unflattened
from kernelgraph.graphs.ir.expr import Expr, Form, Reach, apply, postorder
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.program import Launch, Mode, Output, Store, Sweep
from kernelgraph.graphs.ir.resources import (
    DEFAULT_SIZE,
    FixedSize,
    Loop,
    Resource,
    Role,
    ScaledSize,
    SharedSize,
    SizeRule,
    are_equal,
    counter_of,
)
from kernelgraph.graphs.ir.values import V, Value, flatten, partwise, reach_of
from kernelgraph.graphs.nodekit.scope import Scope

_ROUNDING = {"8": ops.ROUND_TO_8_BITS, "16f": ops.ROUND_TO_HALF}


def domain(
    scope: Scope, reach: Reach, size: SizeRule | None, ranks: Sequence[int], setting: str
) -> SizeRule:
    """The size that a setting states, or else that of the sources, by the first rank with any.

    The ranks of the places that the wire uses go first, as it only looks the others up.
    """
    if size is not None:
        return scope.resolved(size, ranks[0], setting)
    for rank in sorted(ranks, key=lambda rank: rank not in reach.ranks):
        if sources := reach.domain(rank):
            return SharedSize(sources)
    if scope.is_trial:
        return FixedSize((1,) * ranks[0])
    raise NodeError(f"it reads nothing that has a size, so it needs the setting {quoted(setting)}")


def store(
    scope: Scope,
    name: str,
    target: Resource,
    value: Value,
    over: SizeRule,
    launch: Launch,
    mode: Mode = Mode.OWN,
    *,
    at: Expr | None = None,
    condition: Expr | None = None,
    prepares: Resource | None = None,
    inside: Loop | None = None,
    sweep: Sweep | None = None,
    reason: str = "",
    alongside: Sequence[Value] = (),
) -> None:
    """A value that changes with loops which its target outlasts is stored in each iteration.

    Its threads have the places that they would have if they also read `alongside`.
    """
    if over.rank == 2 and launch.group_size and launch.group_size[2:] not in ((), (1,)):
        raise NodeError("setting 'group_size': its work is 2D, so a group is 1 deep")
    if launch.groups_across and (over.rank > 1 or counter_of(over)) and not scope.is_trial:
        raise NodeError("setting 'groups_across' is for a buffer whose length is known beforehand")
    is_queried = mode is Mode.OWN and target not in scope.builder.sizes
    extent = size_of(scope.builder, target) if is_queried else scope.extent(over, "threads")
    operands = [value, *(each for each in (at, condition) if each is not None)]
    loops = scope.around({*reach_of(*operands).loops, *target.loops, *filter(None, [inside])})
    if loops and target.role is not Role.SCRATCH:
        raise NodeError(
            f"its wire comes from inside loop {quoted(max(loops).node)}, where it has a value for "
            "each iteration; carry that value, and take it from the loop_end node"
        )
    folds: list[Expr] = []
    for zone in (scope.zones[loop] for loop in _outermost_first(scope, loops)):
        if zone.fold is not None and zone.loop not in target.loops:
            folds.append(guarded(scope, zone.fold, over, _image_followed([zone.fold], over)))
        elif zone.running is not None and condition is not None and zone.stops(over):
            condition = apply(ops.AND, condition, zone.running)
    image = _image_followed([*operands, *alongside], over)
    values = tuple(flatten(guarded(scope, value, over, image)))
    at, condition = (
        each if each is None else guarded(scope, each, over, image) for each in (at, condition)
    )
    made = Store(name, scope.node, target, values, over, extent, launch, mode, at, condition)
    # A loop whose own result goes into the store has to run once more for it.
    used = (
        set(postorder([*made.operands, *(arg for fold in folds for arg in fold.args)]))
        if folds
        else ()
    )
    folds = [
        scope.builder.make(fold.op, fold.type, fold.args, (*fold.attr, "again"))
        if fold in used
        else fold
        for fold in folds
    ]
    within = tuple(loop for loop in sorted(loops) if loop.is_stored)
    made = replace(
        made, prepares=prepares, within=within, folds=tuple(folds), sweep=sweep, reason=reason
    )
    scope.stores.append(made)
    scope.unguarded[made] = [leaf for each in operands for leaf in flatten(each)]


def _outermost_first(scope: Scope, loops: Iterable[Loop]) -> list[Loop]:
    return sorted(loops, key=lambda loop: (len(scope.around([loop])), loop))


def nested(scope: Scope, store: Store) -> Store:
    """The store in all the stored loops around it, which is known only once all are built."""
    loops = _outermost_first(scope, scope.around(store.within))
    if any({*loops[: at + 1]} != scope.around([loop]) for at, loop in enumerate(loops)):
        names = " and ".join(quoted(loop.node) for loop in loops)
        raise NodeError(f"it lies in the loops {names}, but neither lies wholly in the other")
    for source in sorted(reach_of(*store.roots).sources) if loops else ():
        makers = (each for each in scope.stores if each.target is source)
        if ending := {
            loop for each in makers for loop in each.within if loop in loops
        } - scope.around(source.loops):
            raise NodeError(
                f"it works in each iteration of the stored loop {quoted(max(ending).node)}, but "
                f"takes a value from node {quoted(source.node)} that is known only after the last"
            )
    return replace(store, within=tuple(loops)) if loops else store


def open_loops(scope: Scope, *values: Value) -> set[Loop]:
    """The loops that have yet to end, of those that the values change with."""
    loops = scope.around(reach_of(*values).loops)
    return {loop for loop in loops if not scope.zones[loop].is_closed}


def threads_reach(scope: Scope, *values: Value) -> Reach:
    """What the values depend on, in all the iterations of the loops that they come from."""
    zones = (scope.zones[loop] for loop in scope.around(reach_of(*values).loops))
    parts = (part for zone in zones if zone.is_closed for part in (zone.fold, zone.running))
    return reach_of(*values, *(part for part in parts if part is not None))


def _image_followed(values: Iterable[Value], over: SizeRule) -> Resource | None:
    """Along a stated length, the image whose pixels the threads go over, row after row."""
    if over.rank > 1 or isinstance(over, SharedSize):
        return None
    return min(images_read_by_pixel(values), default=None)


def guarded(scope: Scope, value: V, over: SizeRule, image: Resource | None) -> V:
    """The value, with `edge` applied to the sources that a stated size may overrun."""
    builder, node, swaps = scope.builder, scope.builder.node, {}
    if isinstance(over, SharedSize) or not (image or reach_of(value).sources or builder.edges):
        return value
    expressions = postorder(flatten(value))
    if image:
        rank, size = image.rank, size_of(builder, image)
        swaps = {
            builder.place(rank): unflattened(builder.place(1), size),
            builder.extent(rank): size,
        }
    for expr in expressions:
        if expr in builder.edges and over.rank == (1 if expr.reach.ranks == {1} else 2):
            if not are_equal(over, SharedSize(expr.reach.domain(over.rank))):
                swaps[expr] = read_at(expr, builder.place(over.rank), builder.edges[expr])
        elif expr.op is Form.LOAD and expr.args[0].op is Form.PLACE:
            source = expr.attr.resource
            own = (
                ScaledSize(source.name, (1,), source.rank)
                if source.role is Role.INPUT
                else source.size
            )
            if over != own or source.counter:
                builder.node = source.node
                swaps[expr] = _within(expr, source, over.rank)
    if not swaps:
        return value
    builder.node = None
    swapped = iter(builder.substitute(flatten(value), swaps))
    builder.node = node
    return partwise(lambda _: next(swapped), value)


def images_read_by_pixel(values: Iterable[Value]) -> set[Resource]:
    """Volumes too. A read by `uv` suits any size."""
    images: set[Resource] = set()
    for expr in postorder(leaf for value in values for leaf in flatten(value)):
        if expr.op in (Form.LOAD, Form.READ):
            rank, place = expr.args[0].type.size, expr.args[0].reach
            if rank > 1 and rank in place.ranks and not place.extent:
                images.update(each for each in expr.reach.domain(rank) if each.rank == rank)
    return {each for each in images if not each.is_race}


def _within(loaded: Expr, source: Resource, rank: int) -> Expr:
    if rank > 1 or source.rank == 1:
        return read_at(loaded, loaded.args[0], source.edge)
    # Along a buffer, an image goes row after row.
    place = unflattened(loaded.builder.place(1), size_of(loaded.builder, source))
    return read_at(loaded, place, "zero")


def new_buffer(
    scope: Scope,
    name: str,
    role: Role,
    like: Value,
    size: SizeRule,
    counter: Resource | None = None,
    updates: Resource | None = None,
    loops: Iterable[Loop] = (),
    edge: str = "zero",
    is_race: bool = False,
) -> Resource:
    counter = counter or counter_of(size)
    rank = 1 if counter else size.rank
    made = Resource(name, scope.node, role, rank, like.type, True, None, size, counter, updates)
    made = replace(made, loops=frozenset(loops), edge=edge, is_race=is_race)
    if rank > 1:
        scope.builder.sizes[made] = scope.extent(size, "size")
    return made


def edge_of(scope: Scope, size: SizeRule) -> str:
    """What is stored on the way from an input has what that input has outside it."""
    if isinstance(size, SharedSize):
        return min(size.sources).edge
    source = scope.inputs.get(size.input) if isinstance(size, ScaledSize) else None
    return source.edge if source else "zero"


def loaded_from(scope: Scope, value: Value) -> Resource | None:
    """The resource whose own elements the value is, unchanged."""
    for source in reach_of(value).in_place:
        if source.element == value.type and flatten(load(scope.builder, source)) == flatten(value):
            return source
    if isinstance(value, Expr) and value.op is Form.LOAD and value.attr.resource.is_single:
        return min(value.reach.sources)
    return None


def start_with(scope: Scope, source: Resource, initial: Value | None) -> None:
    """Gives an input the contents that it has unless the caller gives others."""
    if initial is None or source.size is None:
        return
    if source.format and isinstance(initial, Expr):
        initial = as_pixel(initial, source.format)
    over = scope.resolved(source.size, source.rank, "size" if source.is_state else "length")
    store(scope, f"{source.name} initial", source, initial, over, Launch())


def as_pixel(value: Expr, image_format: Format) -> Expr:
    """Four components, rounded as the format holds them. Grey fills RGB, and missing alpha is 1."""
    value = value.swizzle(*range(min(value.type.size, image_format.channels)))
    if rounding := _ROUNDING.get(image_format.storage):
        value = apply(rounding, value)
    if value.type.size == 1:
        return join(value, value, value, 1)
    return join(value, *(0, 1)[value.type.size - 2 :]) if value.type.size < 4 else value


def write_image(
    scope: Scope,
    name: str,
    value: Expr,
    image_format: Format,
    size: SizeRule | None,
    color_space: str | None,
    launch: Launch,
) -> None:
    reach, updated = value.reach, scope.inputs.get(name)
    if updated:
        if updated.is_buffer or updated.format not in (None, image_format):
            held = "a buffer" if updated.is_buffer else updated.format
            raise NodeError(
                f"it updates {quoted(name)} in place as {image_format}, but that is {held}"
            )
        size = _in_place_size(updated, reach, size)
    size = _image_size(reach) if size is None else scope.resolved(size, 2)
    if size.rank == 1:
        raise NodeError(
            "it has a length, as a buffer does, and no width and height; set its size, "
            "or use a write_buffer node"
        )
    target = Resource(
        name, scope.node, Role.OUTPUT, size.rank, value.type, False, image_format, size
    )
    target = replace(target, updates=updated, color_space=color_space)
    scope.give(Output(name, scope.node, target, reach.sources))
    store(scope, name, target, value, size, launch)


def _image_size(reach: Reach) -> SizeRule:
    images = {r for r in reach.sources if r.rank == 2 and (r.role is Role.INPUT or r.is_transient)}
    if reach.in_place:
        is_flat = min(reach.in_place).rank == 2
        return SharedSize(reach.in_place | images if is_flat else reach.in_place)
    reach = replace(reach, followed=frozenset())  # all that it reads must agree
    sources = reach.domain(2) or (reach.domain(3) if 2 not in reach.ranks else frozenset())
    return SharedSize(sources) if sources else FixedSize(DEFAULT_SIZE)


def _in_place_size(updated: Resource, reach: Reach, size: SizeRule | None) -> SizeRule | None:
    if size is not None:
        raise NodeError(f"it updates {quoted(updated.name)} in place, so it has no size of its own")
    return SharedSize(reach.in_place | {updated})


def write_buffer(
    scope: Scope, name: str, value: Value, length: SizeRule | None, launch: Launch
) -> None:
    reach, updated = reach_of(value), scope.inputs.get(name)
    if updated:
        if not updated.is_buffer or updated.element != value.type:
            held = updated.element if updated.is_buffer else f"an {updated.noun}"
            raise NodeError(
                f"it updates {quoted(name)} in place with {value.type}, but that holds {held}"
            )
        length = _in_place_size(updated, reach, length)
    source = loaded_from(scope, value) if length is None and launch == Launch() else None
    if source and source.role is Role.SCRATCH and source.is_buffer and not source.loops:
        # What a scatter, an append or a loop has stored is given as it is, without a copy.
        scope.give(Output(name, scope.node, source, reach.sources))
        return
    if (
        length is None
        and not reach.ranks
        and reach.sources
        and all(s.is_single for s in reach.sources)
    ):
        length = FixedSize((1,))
    size = domain(scope, reach, length, (1, 2, 3), "length")
    target = new_buffer(scope, name, Role.OUTPUT, value, size, updates=updated)
    scope.give(Output(name, scope.node, target, reach.sources))
    store(scope, name, target, value, size, launch)
