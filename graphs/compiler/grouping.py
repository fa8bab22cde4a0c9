"""Decides which stores share a kernel: all, but where a barrier, a size or the user parts them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, quoted
from kernelgraph.graphs.ir.program import Launch, Mode, Program, Store
from kernelgraph.graphs.ir.resources import Resource, SharedSize, SizeRule

# The least that OpenGL 4.3 guarantees, and all the images that NVIDIA's driver has.
_MAX_WRITTEN = 8


@dataclass(eq=False)
class Group:
    stores: list[Store]
    size: SizeRule
    launch: Launch
    reason: str
    needs: list["Group"] = field(default_factory=list)
    # Stores that prepare its targets, and have kernels of their own.
    helpers: list[Store] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.launch.name or "+".join(sorted(store.name for store in self.stores))


def touched(stores: Iterable[Store]) -> set[Resource]:
    """What they read or measure."""
    reaches = [expr.reach for store in stores for expr in (*store.roots, store.extent)]
    return {resource for reach in reaches for resource in reach.sources | reach.measured}


def live_stores(program: Program) -> list[Store]:
    """Those that some output needs, in their order."""
    wanted = {output.resource for output in program.outputs.values()}
    wanted |= {resource.updates for resource in wanted if resource.updates}
    kept = []
    for store in reversed(program.stores):
        if not wanted.isdisjoint(store.written):
            kept.append(store)
            wanted |= touched([store]) | set(store.written)
    return kept[::-1]


def group(stores: list[Store]) -> list[Group]:
    """The stores of a step, in an order in which they can run."""
    makers = {r: store for store in stores if not store.prepares for r in store.written}
    helpers: dict[Store, list[Store]] = {store: [] for store in makers.values()}
    for store in stores:
        if store.prepares:
            helpers[makers[store.prepares]].append(store)
    needs: dict[Store, list[Store]] = {}
    depth: dict[Store, int] = {}
    for store in helpers:
        read = sorted(touched([store, *helpers[store]]) & makers.keys())
        needs[store] = [makers[each] for each in read if makers[each] is not store]
        depth[store] = max((depth[other] + 1 for other in needs[store]), default=0)

    def turn(store: Store) -> tuple[bool, int, bool, int, str]:
        # Outputs wait for no one, so the deepest go first and the others may join them.
        is_output = store.mode is Mode.OWN
        breadth = len(store.over.sources) if isinstance(store.over, SharedSize) else 0
        order = -depth[store] if is_output else depth[store]
        return is_output, order, store.launch == Launch(), -breadth, store.name

    groups: list[Group] = []
    home: dict[Store, Group] = {}
    for store in sorted(helpers, key=turn):
        before = list(dict.fromkeys(home[other] for other in needs[store]))
        chosen = home[store] = _place(store, before, groups)
        chosen.needs += [other for other in before if other not in chosen.needs]
        chosen.helpers += helpers[store]
    return groups


def _place(store: Store, before: list[Group], groups: list[Group]) -> Group:
    earliest = max((groups.index(other) + 1 for other in before), default=0)
    reason = ""
    if before:
        reason = f"it reads all of what {quoted(groups[earliest - 1].name)} stores, past a barrier"
    namesakes = [each for each in groups if store.launch.name == each.launch.name is not None]
    for candidate in (each for each in groups[earliest:] if each in namesakes or not namesakes):
        objection = _objection(store, candidate)
        if objection is None:
            candidate.stores.append(store)
            if isinstance(candidate.size, SharedSize) and isinstance(store.over, SharedSize):
                candidate.size = SharedSize(candidate.size.sources | store.over.sources)
            candidate.launch = Launch(
                candidate.launch.name or store.launch.name,
                candidate.launch.group_size or store.launch.group_size,
                candidate.launch.groups_across or store.launch.groups_across,
            )
            return candidate
        reason = reason or f"{objection} {quoted(candidate.name)}"
    if namesakes:
        message = f"it cannot be part of kernel {quoted(store.launch.name)}: {reason}"
        raise GraphError(Diagnostic(store.node, message))
    groups.append(Group([store], store.over, store.launch, reason))
    return groups[-1]


def _objection(store: Store, other: Group) -> str | None:
    """Why the store cannot join, as a sentence that lacks the other's name."""
    if not _one_size(store.over, other.size):
        return "its size can differ from that of"
    mine, theirs = store.launch, other.launch
    if mine.name and theirs.name and mine.name != theirs.name:
        return "it has been given a name other than"
    # Running a kernel by its name must not advance other state.
    unnamed = [store] if theirs.name else other.stores
    if bool(mine.name) != bool(theirs.name) and any(each.target.updates for each in unnamed):
        return "an unnamed update in place shares no named kernel, so it is apart from"
    shapes = (mine.group_size, mine.groups_across), (theirs.group_size, theirs.groups_across)
    for shape, wanted, stores in ((*shapes, [store]), (*shapes[::-1], other.stores)):
        # A result that depends on its groups keeps them, even automatic ones.
        is_bound = any(shape) or any(root.reach.grouped for each in stores for root in each.roots)
        if is_bound and any(wanted) and shape != wanted:
            return "its work groups differ from those of"
    if sum(len(each.written) for each in (*other.stores, store)) > _MAX_WRITTEN:
        return f"a kernel writes {_MAX_WRITTEN} things at most, as many as"
    return None


def _one_size(one: SizeRule, other: SizeRule) -> bool:
    """Whether they are sure to agree, as sizes that share a source are."""
    if isinstance(one, SharedSize) and isinstance(other, SharedSize):
        return not one.sources.isdisjoint(other.sources)
    return one == other
