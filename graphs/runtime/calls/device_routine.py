"""Repeats a call on a GPU, with all that is the same each time worked out once.

A call's storage is a list: that of its given cells, then spares for all else. So a routine holds
no texture or buffer between calls, and a swap only changes which slot a kernel is bound to.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.compiler.script import Swap
from kernelgraph.graphs.datatypes import Triple
from kernelgraph.graphs.diagnostics import DeviceError, GraphError
from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.runtime import loop_watch
from kernelgraph.graphs.runtime.calls.routine import Signature
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.device import Operation, Storage, shelf_of
from kernelgraph.graphs.runtime.device_limits import check_limits
from kernelgraph.graphs.runtime.device_runner import dispatch_selected
from kernelgraph.graphs.runtime.headless import DeviceThread
from kernelgraph.graphs.runtime.reuse import borrowed_memory
from kernelgraph.graphs.runtime.sequence import Sequencer
from kernelgraph.graphs.timing.recorder import Recorder

# A call of more is worked out anew each time.
_MOST_KEPT_OPERATIONS = 1000
_Slots = dict[Resource, int]


class DeviceRoutine:
    def __init__(self, thread: DeviceThread, signature: Signature) -> None:
        self._thread, self._device, self._spares = thread, thread.device, thread.spares
        self._signature, self._written = signature, signature.written
        self._binding = binding = signature.binding
        self._plan = plan = binding.shader.plan
        self._given = len(signature.given)
        self._offsets = plan.block.offsets
        self._block = bytearray(plan.block.pack(binding.values))
        self._places = [
            (slice(at, at + place.stop - place.start), place)
            for key, place in signature.numbers.places.items()
            if (at := self._offsets.get(key)) is not None
        ]
        check_limits(self._device, binding)
        self._assign_slots()
        with ExitStack() as cleanup:
            self._programs = self._device.acquire_programs(binding, Recorder(), cleanup)
            self._open()
            self._cleanup = cleanup.pop_all()

    def _assign_slots(self) -> None:
        binding, signature = self._binding, self._signature
        blanks: list[tuple[str, Footprint, str]] = []

        def blank(resource: Resource) -> int:
            footprint = binding.footprints[resource].flat
            blanks.append((shelf_of(footprint), footprint, resource.node))
            return self._given + len(blanks) - 1

        slots: _Slots = {}
        # The graph's own data of an input that it updates, and the slot for its copy.
        self._copies = []
        for index, resource in enumerate(signature.given):
            if resource and resource.role is Role.INPUT and resource in signature.made:
                slots[resource] = blank(resource)
                self._copies.append((index, slots[resource]))
            elif resource:
                slots.setdefault(resource, index)
        borrowed = borrowed_memory(binding)
        for resource in sorted(binding.footprints):  # inputs first
            if resource.updates and resource not in self._plan.swapped:
                slots[resource] = slots[resource.updates]
            elif resource not in slots and resource not in borrowed:
                slots[resource] = blank(resource)
        self._slots = slots | {each: slots[lender] for each, lender in borrowed.items()}
        # The slots of the cells that get a copy of what another output has.
        firsts = {each: index for index, each in reversed(self._written.items())}
        self._echoes = {
            index: index if index < self._given else blank(each)
            for index, each in self._written.items()
            if index != firsts[each]
        }
        self._blanks = blanks
        # The slots that a call may write to, and whose storage it may pass on.
        self._own = [*(each for each in self._written if each < self._given)]
        self._own += range(self._given, self._given + len(blanks))

    def _open(self) -> None:
        self._dispatcher = self._device.dispatcher(self._binding, Recorder())
        self._launchers: dict[object, Operation] = {}
        # Those that are in the uniform block. None until a call has written it.
        self._numbers: bytes | None = None
        self._is_spoiled = False
        slots = dict(self._slots)
        script = list(islice(self._operations(slots), _MOST_KEPT_OPERATIONS + 1))
        self._script = script if len(script) <= _MOST_KEPT_OPERATIONS else None
        self._end_in(slots)

    def run(self, cells: Sequence[Cell], numbers: bytes) -> None:
        thread, shelves = self._thread, self._spares.shelves
        if thread.is_stopping:
            return
        held = []
        for cell in cells[: self._given]:
            held.append(cell.storage)
        try:
            if None in held:
                self._fill_gaps(cells, held)
            for name, footprint, node in self._blanks:
                shelf = shelves[name]
                held.append(shelf.pop() if shelf else self._spares.take(footprint, node))
            if numbers != self._numbers:
                self._write(numbers)
            for operation in self._script or self._long_script():
                operation(held)
        except Exception as fault:
            self._fail(cells, held, fault)
            return
        thread.must_flush = True
        self._device.dispatches += self._launches
        for index, slot in self._results:
            cells[index].storage = held[slot]
        for slot in self._spent:
            shelves[held[slot].shelf].append(held[slot])

    def _fill_gaps(self, cells: Sequence[Cell], held: list[Storage]) -> None:
        """A fault passes from what is read to what is written. Writing all of a cell ends one."""
        for index, (resource, cell) in enumerate(zip(self._signature.given, cells, strict=False)):
            is_target = resource and resource.role is not Role.INPUT and not cell.is_released
            if resource and is_target and cell.storage is None:
                footprint = self._binding.footprints[resource].flat
                held[index] = self._spares.take(footprint, resource.node)
            else:
                cell.held()

    def _fail(self, cells: Sequence[Cell], held: list[Storage], fault: Exception) -> None:
        self._numbers, self._is_spoiled = None, True
        for slot in self._own:
            if slot < len(held) and held[slot] is not None:
                self._spares.give(held[slot])
        for index in self._written:
            cells[index].storage, cells[index].fault = None, fault.with_traceback(None)

    def _write(self, numbers: bytes) -> None:
        if self._is_spoiled:  # it may have work half recorded, or the mark of a loop cut off
            spoiled = self._dispatcher
            self._open()
            spoiled.close()
        block = self._block
        for target, source in self._places:
            block[target] = numbers[source]
        self._uniforms, self._numbers = bytes(block), numbers
        self._dispatcher.write_uniforms(self._uniforms, 0)

    def _long_script(self) -> Iterator[Operation]:
        slots = dict(self._slots)
        for operation in self._operations(slots):
            if self._thread.is_stopping:
                raise DeviceError("the call was dropped, as Python is exiting")
            yield operation
        self._end_in(slots)

    def _end_in(self, slots: _Slots) -> None:
        self._results = [
            (index, self._echoes.get(index, slots[each])) for index, each in self._written.items()
        ]
        kept = {slot for _, slot in self._results}
        self._spent = [slot for slot in self._own if slot not in kept]

    def _operations(self, slots: _Slots) -> Iterator[Operation]:
        """Leaves `slots` as the swaps have made them."""
        sequencer, has_counted = Sequencer(self._binding), False
        self._launches = 0
        for source, target in self._copies:
            yield partial(self._copy, source, target)
        for action in chain(sequencer.setup(), sequencer.steps(self._signature.steps)):
            if isinstance(action, Kernel):
                yield self._launcher(action, slots)
            elif isinstance(action, Swap):
                slots[action.kept], slots[action.made] = slots[action.made], slots[action.kept]
            elif action.key in self._offsets:
                data, has_counted = sequencer.values[action.key].tobytes(), True
                yield partial(self._count, data, self._offsets[action.key])
        if has_counted:
            yield lambda held: self._dispatcher.write_uniforms(self._uniforms, 0)
        if self._device.records_commands:
            yield lambda held: self._dispatcher.flush()
        for index, slot in self._echoes.items():
            yield partial(self._copy, slots[self._written[index]], slot)
        if any(map(self._device.watches, self._programs)):
            yield self._check_loops

    def _launcher(self, kernel: Kernel, slots: _Slots) -> Operation:
        program = self._programs[kernel]
        used = {each: slots[each] for each in (*kernel.resources, kernel.indirect) if each}
        is_plain = not (program.pace or kernel.indirect)
        self._launches += is_plain
        if (key := (kernel, *used.values())) not in self._launchers:
            groups = kernel.groups(self._binding.sizes[kernel])
            self._launchers[key] = (
                self._dispatcher.launcher(kernel, program, used, groups)
                if is_plain
                else partial(self._dispatch, kernel, used, groups)
            )
        return self._launchers[key]

    def _dispatch(
        self, kernel: Kernel, slots: _Slots, groups: Triple, held: Sequence[Storage]
    ) -> None:
        program, storage = self._programs[kernel], {each: held[at] for each, at in slots.items()}
        self._dispatcher.select(kernel, program, storage)
        dispatch_selected(
            self._device,
            self._dispatcher,
            program.pace,
            groups,
            storage[kernel.indirect] if kernel.indirect else None,
            (self._uniforms, self._binding.footprints),
            lambda: self._thread.is_stopping,
        )

    def _copy(self, source: int, target: int, held: Sequence[Storage]) -> None:
        self._device.copy(held[source], held[target])

    def _count(self, data: bytes, offset: int, held: Sequence[Storage]) -> None:
        self._dispatcher.write_uniforms(data, offset)

    def _check_loops(self, held: Sequence[Storage]) -> None:
        if (index := self._dispatcher.cut_off()) is not None:
            raise GraphError(loop_watch.cut_off(self._plan.kernels[index]))

    def close(self) -> None:
        self._dispatcher.close()
        self._cleanup.close()
