"""A call on arrays alone, on a GPU: one task that uploads, runs and downloads."""

from collections.abc import Mapping, Sequence
from functools import partial

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.runtime.calls.memory import DeviceMemory
from kernelgraph.graphs.runtime.calls.resident import Layout
from kernelgraph.graphs.runtime.calls.routine import Routine
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import Contents


class RoundTrip:
    """For outputs whose lengths are known beforehand. It keeps none of the arrays."""

    def __init__(
        self,
        memory: DeviceMemory,
        routine: Routine,
        arrays: Mapping[str, Contents],
        own: Sequence[Cell],
        outputs: Mapping[str, Layout],
    ) -> None:
        self._memory, self._run, self._outputs = memory, routine.run, outputs
        # Tasks run one at a time and leave these empty, so all calls can share them.
        cells = {name: Cell() for name in (*arrays, *outputs)}
        self._passing = list(cells.values())
        self._given = [(cells[name], each.footprint) for name, each in arrays.items()]
        self._cells = [*self._passing[: len(arrays)], *own, *self._passing[len(arrays) :]]
        self._results = [cells[name] for name in outputs]

    def __call__(self, arrays: Mapping[str, Contents], numbers: bytes) -> dict[str, Array]:
        stored = self._memory.thread.call(partial(self._task, arrays, numbers))
        outputs = zip(self._outputs.items(), stored, strict=True)
        return {name: layout.for_user(array) for (name, layout), array in outputs}

    def _task(self, arrays: Mapping[str, Contents], numbers: bytes) -> list[Array]:
        memory = self._memory
        try:
            for (cell, footprint), contents in zip(self._given, arrays.values(), strict=True):
                memory.fill(cell, footprint, contents.array)
            self._run(self._cells, numbers)
            return [memory.read(cell) for cell in self._results]
        finally:
            # So each gets the same storage next time, which NVIDIA has placed for that use.
            for cell in reversed(self._passing):
                memory.recycle(cell)
