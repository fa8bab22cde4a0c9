"""Records the values of wires, at one element or in a window of them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from kernelgraph.graphs.compiler.options import Wires
from kernelgraph.graphs.composites import Composite, WireType, is_link
from kernelgraph.graphs.datatypes import TYPES, Array, Scalar, Size
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import apply
from kernelgraph.graphs.ir.flow import index_of
from kernelgraph.graphs.ir.program import Mode, Record, UniformKey
from kernelgraph.graphs.ir.resources import FixedSize, Loop, Resource, SharedSize, are_equal
from kernelgraph.graphs.ir.values import Bundle, Value, flatten
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.storing import threads_reach
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.watching.tallies import place_of
from kernelgraph.graphs.watching.usage import Phases, Threads, all_of, phases_of

_INT = TYPES["int"]
# A record's first leaf says whether a thread has written it.
HIT = 0
# Rows of their own, so that a fault in one of the table's does not spoil the search for it.
_SUBTRACT, _LESS, _EQUAL, _AND = map(replace, (ops.SUBTRACT, ops.LESS, ops.EQUAL, ops.AND))
_WIRES_A_RECORD = 128


class Watched(NamedTuple):
    """A wire, and the numbers of the record's leaves that hold it."""

    wire: Wire
    type: WireType
    leaves: tuple[int, ...]
    is_used: int


@dataclass(frozen=True, eq=False)
class WireRecord(Record):
    wires: tuple[Watched, ...]
    # The loops in one iteration of which they are seen.
    loops: tuple[str, ...]
    is_advancing: bool
    # Whether they are the same at every place.
    is_uniform: bool

    @property
    def first(self) -> UniformKey:
        """Holds the number of the element with which it starts."""
        return _first_key(self.resource)


class Spot(NamedTuple):
    """An index, pixel or voxel, in data of this size."""

    place: Size
    size: Size

    def place_in(self, size: Size) -> Size:
        """The same index in another buffer, or else the same share of each side."""
        sides = zip(self.place, self.size, size, strict=True)
        return tuple(
            min((2 * at + 1) * side // (2 * whole) if size[1:] else at, side - 1)
            for at, whole, side in sides
        )


def _first_key(target: Resource) -> UniformKey:
    return ".probe", target.name


def threads_writing(binding: Binding, resource: Resource) -> Size:
    return next(size for kernel, size in binding.sizes.items() if resource in kernel.written)


def focused(binding: Binding, spots: Iterable[Spot], iterations: Mapping[str, int]) -> Binding:
    """It looks at one spot for each rank, and by default at the first element and iteration.

    In an image of another size than a spot's, it looks at the same share of each side.
    """
    values: dict[UniformKey, Array] = {
        (node, "probed iteration"): _INT.array((index,)) for node, index in iterations.items()
    }
    spots = list(spots)
    for record in binding.shader.plan.program.records:
        assert isinstance(record, WireRecord)
        number = _number_at(spots, threads_writing(binding, record.resource))
        (window,) = binding.footprints[record.resource].size
        values[record.first] = _INT.array((max(number - window // 2, 0),))
    return replace(binding, values={**binding.values, **values})


def _number_at(spots: Iterable[Spot], size: Size) -> int:
    number = 0
    if spot := {len(spot.place): spot for spot in spots}.get(len(size)):
        for at, side in reversed(list(zip(spot.place_in(size), size, strict=True))):
            number = number * side + at
    return number


def row_of(binding: Binding, record: WireRecord, spot: Spot) -> int:
    """The row of a record that holds a spot, in a binding that is focused on it."""
    first = int(binding.values[record.first].item())
    return _number_at([spot], threads_writing(binding, record.resource)) - first


def spot_of(binding: Binding, record: WireRecord, row: int) -> Spot:
    """What a row of a record holds, in a binding that is focused."""
    size = threads_writing(binding, record.resource)
    return Spot(place_of(binding.values[record.first].item() + row, size), size)


@dataclass(frozen=True)
class WireWatch:
    # None for all.
    nodes: Collection[str] | None = None
    takes_idle_nodes: bool = False
    # So many elements around the place.
    window: int = 1
    # Otherwise a stored loop's wires are recorded anew in each iteration.
    picks_stored_iteration: bool = True

    def add_to(self, scope: Scope, advancing: Wires, showing: Wires) -> Iterator[WireRecord]:
        phases = phases_of(scope)
        finder = _Finder(scope, phases)
        batches: dict[tuple[Threads, tuple[Loop, ...], object], list[tuple[Wire, Value]]] = {}
        for node, outputs in (advancing | showing).items():
            for port, value in outputs.items() if self.nodes is None or node in self.nodes else ():
                if not is_link(value.type):
                    loops = tuple(sorted(scope.around(threads_reach(scope, value).loops)))
                    threads = finder.threads_of(value, loops, node not in showing)
                    key = threads, loops, threads.placing(value)
                    batches.setdefault(key, []).append((Wire(node, port), value))
        for (threads, loops, _), wires in batches.items():
            for at in range(0, len(wires), _WIRES_A_RECORD):
                yield self._record(threads, loops, wires[at : at + _WIRES_A_RECORD])

    def _record(
        self, threads: Threads, loops: tuple[Loop, ...], wires: list[tuple[Wire, Value]]
    ) -> WireRecord:
        scope, builder = threads.scope, threads.scope.builder
        numbers = {all_of(scope, []): HIT}
        watched = []
        for wire, value in wires:
            exprs = flatten(value)
            used = threads.is_used(next((e for e in exprs if e in threads.gates), exprs[0]))
            *leaves, is_used = (numbers.setdefault(each, len(numbers)) for each in (*exprs, used))
            watched.append(Watched(wire, value.type, tuple(leaves), is_used))
        fields = tuple((f"value{number}", expr.type) for expr, number in numbers.items())
        kind = Composite(f"Seen{len(scope.stores)}", fields)
        target = threads.new_record(kind, self.window)
        first = scope.clock(_first_key(target), _INT, "the first element to record")
        slot = apply(_SUBTRACT, builder.place(1), first)
        when = apply(_LESS, slot.cast(Scalar.UINT), self.window)
        for loop in loops:
            index = index_of(builder, loop)
            chosen = scope.clock((loop.node, "probed iteration"), _INT, "the iteration to record")
            is_picked = self.picks_stored_iteration or not loop.is_stored
            when = apply(_AND, when, apply(_EQUAL, index, chosen if is_picked else index))
        threads.record(target, Mode.REPLACE, slot, Bundle(kind, tuple(numbers)), when)
        is_uniform = threads.over == FixedSize((1,))
        names = tuple(dict.fromkeys(loop.node for loop in loops))
        return WireRecord(target, tuple(watched), names, threads.owner.is_state, is_uniform)


class _Finder:
    """Gives each wire the threads that compute it, or for an idle one those that would."""

    def __init__(self, scope: Scope, phases: Phases) -> None:
        self._scope, self._phases = scope, phases
        self._made: dict[object, Threads] = {}
        # What is computed only once is seen again with the outputs.
        owner = (phases.showing or phases.advancing)[0].owner
        self._again = [replace(each, owner=owner) for each in phases.setting_up]

    def threads_of(self, value: Value, loops: tuple[Loop, ...], is_advancing: bool) -> Threads:
        scope, phases = self._scope, self._phases
        own = phases.advancing if is_advancing or not phases.showing else phases.showing
        reach = threads_reach(scope, value)
        folds = [fold for loop in loops if (fold := scope.zones[loop].fold) is not None]
        if not (reach.ranks or reach.extent or reach.grouped):
            return self._new(own[0], FixedSize((1,)))
        for expr in (*(each for each in flatten(value) if each.args or not folds), *folds):
            for threads in (*own, *self._again):
                is_fitting = threads.over.rank >= max(reach.ranks, default=0)
                if is_fitting and expr in threads.gates:
                    return threads
        over = SharedSize(reach.in_place) if reach.in_place else None
        fitting = [each for each in own if over is None or are_equal(each.over, over)]
        if reach.grouped and fitting:
            return next((each for each in fitting if each.launch.group_size), fitting[0])
        if over:
            return self._new(own[0], over)
        # Threads of fewer sides may use its place all the same.
        users = [each for each in own if not each.gates.keys().isdisjoint(flatten(value))]
        return [*users, *(each for each in own if each.over.rank in reach.ranks), own[0]][0]

    def _new(self, like: Threads, over: FixedSize | SharedSize) -> Threads:
        return self._made.setdefault((like.owner, over), Threads(self._scope, like.owner, over))
