"""A call made ready for arguments of certain names, kinds and sizes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kernelgraph.graphs.diagnostics import DataError, DeviceError, NodeError, quoted
from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.calls.device_routine import DeviceRoutine
from kernelgraph.graphs.runtime.calls.matching import require_target
from kernelgraph.graphs.runtime.calls.memory import DeviceMemory, Memory
from kernelgraph.graphs.runtime.calls.numbers import CallNumbers
from kernelgraph.graphs.runtime.calls.resident import Layout, Resident
from kernelgraph.graphs.runtime.calls.round_trip import RoundTrip
from kernelgraph.graphs.runtime.calls.routine import HostRoutine, Routine, Signature
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import Contents

Data = Mapping[str, Resident | Contents]


class Prepared:
    """It keeps none of the data that it is made with."""

    def __init__(
        self, memory: Memory, binding: Binding, steps: int, data: Data, numbers: CallNumbers
    ) -> None:
        """`data` has the arguments in the order of their cells. Other contents are resident."""
        self.thread = memory.thread if isinstance(memory, DeviceMemory) else None
        self._memory, self._binding, self.pack = memory, binding, numbers.pack
        self._is_resident = any(isinstance(each, Resident) for each in data.values())
        self._results = {n: o.result for n, o in binding.shader.plan.program.outputs.items()}
        self._layouts = {name: self._layout(each) for name, each in self._results.items()}
        given = [self._stands_for(name, each) for name, each in data.items()]
        self._zeros: list[Resident] = []
        own = self._own_inputs(given)
        made = [each for name, each in self._results.items() if name not in data]
        self._counters = list(dict.fromkeys(each.counter for each in made if each.counter))
        # The cells that follow those of the arguments: the graph's own data, then the results.
        self.own = tuple(own.values())
        # Each output, with its layout unless it is written into an argument.
        self.outputs = [(n, None if n in data else each) for n, each in self._layouts.items()]
        self.writes_arguments = len(made) < len(self.outputs)
        # Whether the caller can go on without waiting for it.
        self.can_queue = bool(self.thread) and self._is_resident and not self._counters
        shapes = {each: Contents.shaped(c.footprint) for each, c in binding.contents.items()}
        self._binding = replace(binding, contents=shapes)
        signature = Signature(
            self._binding, steps, numbers, (*given, *own), (*made, *self._counters)
        )
        routine: Routine = HostRoutine(signature)
        if thread := self.thread:
            routine = thread.call(lambda: DeviceRoutine(thread, signature))
        self._routine, self.run = routine, routine.run
        # The quick way for a call on arrays alone, where there is one.
        self.round_trip: RoundTrip | None = None
        if isinstance(memory, DeviceMemory) and not (self._is_resident or self._counters):
            arrays = {name: each for name, each in data.items() if isinstance(each, Contents)}
            self.round_trip = RoundTrip(memory, routine, arrays, self.own, self._layouts)

    def __del__(self) -> None:
        """A call that is queued came before this, as whoever queues one holds its Prepared."""
        with suppress(AttributeError, DeviceError):
            if self.thread:
                self.thread.post((self._routine.close, ()))

    @property
    def held_bytes(self) -> int:
        return sum(each._layout.footprint.bytes for each in self._zeros)

    def _layout(self, resource: Resource) -> Layout:
        element = resource.element if resource.is_buffer else None
        return Layout(self._memory, self._binding.footprints[resource], element)

    def _stands_for(self, name: str, data: Resident | Contents) -> Resource | None:
        source = self._binding.shader.plan.program.inputs.get(name)
        if source and (name not in self._results or self._results[name] is source):
            return source if source in self._binding.footprints else None
        assert isinstance(data, Resident)
        try:
            if self._results[name].counter:
                raise NodeError("only the call finds its length, so it cannot be given a Buffer")
            require_target(data, self._layouts[name])
        except NodeError as error:
            raise DataError(f"output {quoted(name)}: {error}") from None
        return self._results[name]

    def _own_inputs(self, given: Sequence[Resource | None]) -> dict[Resource, Cell]:
        """The files of the inputs that are not given, and zeros for those that nothing fills."""
        binding, own = self._binding, {}
        filled = {each for kernel in binding.sizes for each in kernel.written}
        for source in binding.footprints:
            if source.role is not Role.INPUT or source in given or source in filled:
                continue
            if (contents := binding.contents.get(source)) and contents.cell:
                own[source] = contents.cell
            else:
                self._zeros.append(self._layout(source).filled(None))
                own[source] = self._zeros[-1]._cell
        return own

    def perform(self, data: Data, numbers: bytes) -> dict[str, Any]:
        """Waits for the call, which may have arrays to move, lengths to find, or data in common."""
        memory, layouts = self._memory, dict(self._layouts)
        cells = {n: d._cell if isinstance(d, Resident) else Cell() for n, d in data.items()}
        lent = {name for name, each in data.items() if isinstance(each, Resident)}
        replaced = self._set_apart(cells) if self.writes_arguments and lent else {}
        arguments = [*cells.values(), *self.own]
        cells |= {name: Cell() for name, layout in self.outputs if layout}
        counters = {each: Cell() for each in self._counters}
        made = [*(cells[name] for name, layout in self.outputs if layout), *counters.values()]
        passing = {name: cell for name, cell in cells.items() if name not in lent}

        def task() -> dict[str, Any]:
            try:
                for name, each in data.items():
                    if isinstance(each, Contents):
                        memory.lend(cells[name], each)
                self.run([*arguments, *made], numbers)
                for name, cell in replaced.items():
                    memory.move(cells[name], cell)
                    cells[name] = cell
                for name, resource in self._results.items():
                    cells[name].held()
                    if resource.counter:
                        length = int(memory.read(counters[resource.counter])[0, 0])
                        layouts[name] = layouts[name].of_length(length)
                        memory.shorten(cells[name], max(length, 1))
                if not self._is_resident:
                    return {name: memory.take(cells[name]) for name in layouts}
                return {
                    name: data[name] if name in lent else layout.around(passing.pop(name))
                    for name, layout in layouts.items()
                }
            finally:
                for cell in (*passing.values(), *counters.values()):
                    memory.recycle(cell)

        results = memory.call(task)
        if self._is_resident:
            return results
        return {name: layouts[name].for_user(stored) for name, stored in results.items()}

    def _set_apart(self, cells: dict[str, Cell]) -> dict[str, Cell]:
        """Gives a new cell to each output whose own is also read, and returns those own ones."""
        inputs, replaced = self._binding.shader.plan.program.inputs, {}
        for name in (name for name in self._results if name in cells):
            others = [each for each in cells if each != name and cells[each] is cells[name]]
            for other in others:
                if name in inputs or other in self._results:
                    raise DataError(
                        f"{quoted(name)} and {quoted(other)} are given the same data, and the "
                        f"graph writes to {quoted(name)}; give each its own"
                    )
            if others:
                replaced[name] = cells[name]
        cells |= {name: Cell() for name in replaced}
        return replaced
