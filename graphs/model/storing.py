"""How nodes store values: as outputs, in place, and for a later kernel."""

from collections.abc import Sequence
from dataclasses import replace

from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.access import load, read_at, size_of, unflattened
from kernelgraph.graphs.ir.expr import Expr, Form, Reach, postorder
from kernelgraph.graphs.ir.program import Launch, Mode, Output, Store
from kernelgraph.graphs.ir.resources import (
    DEFAULT_SIZE,
    FixedSize,
    Resource,
    Role,
    ScaledSize,
    SharedSize,
    SizeRule,
    counter_of,
)
from kernelgraph.graphs.ir.values import V, Value, flatten, partwise, reach_of
from kernelgraph.graphs.model.scope import Scope


def domain(
    scope: Scope, reach: Reach, size: SizeRule | None, ranks: Sequence[int], setting: str
) -> SizeRule:
    """The size that a setting states, or else that of the sources, by the first rank with any."""
    if size is not None:
        return scope.resolved(size, ranks[0], setting)
    for rank in ranks:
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
    at: Expr | None = None,
    condition: Expr | None = None,
    prepares: Resource | None = None,
) -> None:
    if over.rank == 2 and launch.group_size and launch.group_size[2:] not in ((), (1,)):
        raise NodeError("setting 'group_size': its work is 2D, so a group is 1 deep")
    if launch.groups_across and (over.rank > 1 or counter_of(over)) and not scope.is_trial:
        raise NodeError("setting 'groups_across' is for a buffer whose length is known beforehand")
    is_queried = mode is Mode.OWN and target not in scope.builder.sizes
    extent = size_of(scope.builder, target) if is_queried else scope.extent(over, "threads")
    values = tuple(flatten(guarded(scope, value, over)))
    at, condition = (
        each if each is None else guarded(scope, each, over) for each in (at, condition)
    )
    scope.stores.append(
        Store(name, scope.node, target, values, over, extent, launch, mode, at, condition, prepares)
    )


def guarded(scope: Scope, value: V, over: SizeRule) -> V:
    """The value, with `edge` applied to the sources that a stated size may overrun."""
    if isinstance(over, SharedSize) or not reach_of(value).in_place:
        return value
    builder, node, swaps = scope.builder, scope.builder.node, {}
    for expr in postorder(flatten(value)):
        if expr.op is Form.LOAD and expr.args[0].op is Form.PLACE:
            source = expr.attr.resource
            own = (
                ScaledSize(source.name, (1,), source.rank)
                if source.role is Role.INPUT
                else source.size
            )
            if over != own or source.counter:
                builder.node = source.node
                swaps[expr] = _within(expr, source, over.rank)
    builder.node = None
    swapped = iter(builder.substitute(flatten(value), swaps))
    builder.node = node
    return partwise(lambda _: next(swapped), value)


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
) -> Resource:
    counter = counter or counter_of(size)
    rank = 1 if counter else size.rank
    made = Resource(name, scope.node, role, rank, like.type, True, None, size, counter, updates)
    if rank > 1:
        scope.builder.sizes[made] = scope.extent(size, "size")
    return made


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
    images = {each for each in reach.sources if each.rank == 2 and each.role is Role.INPUT}
    if reach.in_place:
        is_flat = min(reach.in_place).rank == 2
        return SharedSize(reach.in_place | images if is_flat else reach.in_place)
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
    for source in reach.in_place if length is None and launch == Launch() else ():
        # What a scatter or an append has stored is given as it is, without a copy.
        is_alike = source.role is Role.SCRATCH and source.element == value.type
        if is_alike and flatten(load(scope.builder, source)) == flatten(value):
            scope.give(Output(name, scope.node, source, reach.sources))
            return
    size = domain(scope, reach, length, (1, 2, 3), "length")
    target = new_buffer(scope, name, Role.OUTPUT, value, size, updates=updated)
    scope.give(Output(name, scope.node, target, reach.sources))
    store(scope, name, target, value, size, launch)
