"""A graph as a function. A repeated call finds all prepared, and only queues its arguments."""

import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.datafiles import load_contents
from kernelgraph.app.tuning.winners import with_tuning
from kernelgraph.graphs.datatypes import to_numbers
from kernelgraph.graphs.diagnostics import DataError, FileError, NodeError, listed, quoted, unknown
from kernelgraph.graphs.limits import MIB
from kernelgraph.graphs.runtime.binding import about_input
from kernelgraph.graphs.runtime.calls.matching import backend_for
from kernelgraph.graphs.runtime.calls.memory import Memory, memory_of
from kernelgraph.graphs.runtime.calls.numbers import CallNumbers, shaping_parameters
from kernelgraph.graphs.runtime.calls.prepared import Prepared
from kernelgraph.graphs.runtime.calls.resident import Layout, Resident
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import Contents, Holding

# What one Caller keeps prepared, and the zeros that those may hold for inputs with no data.
MOST_PREPARED, _MOST_HELD_BYTES = 64, 256 * MIB
# With so many tasks queued, a call waits for them all.
MOST_QUEUED = 512


class Caller:
    """Any thread may use it."""

    def __init__(self, compilation: Compilation, backend: str | None = None) -> None:
        self._compilation, self._backend = compilation, backend
        self._program = program = compilation.shader.plan.program
        self._data_names = sorted(name for name, each in program.inputs.items() if not each.layout)
        # The input that an argument with no name goes to.
        self.positional = self._data_names[0] if len(self._data_names) == 1 else None
        # The parameters whose values need nothing prepared anew, as far as is known yet.
        self._free = frozenset(program.parameters)
        self._prepared: dict[tuple[object, ...], Prepared] = {}
        # What became of arrays that needed no conversion, by their input, shape and dtype.
        self._views: dict[tuple[object, ...], Contents] = {}
        self._files: dict[object, Resident] = {}
        self._lock = threading.RLock()

    def call(
        self, given: Mapping[str, Any], steps: int = 1, backend: str | None = None
    ) -> dict[str, Any]:
        """Every output by name: resident if any argument is, and else arrays."""
        key: list[object] = [steps, backend]
        cells, numbers, free = [], [], self._free
        arrays: dict[str, Contents] = {}
        for name, value in given.items():
            key.append(name)
            if isinstance(value, Resident):
                key.append(value._key)
                cells.append(value._cell)
            elif name in free:
                numbers.append(value)
            else:
                key.append(self._key_of(name, value, arrays))
        prepared = self._prepared.get(tuple(key))
        if prepared is None:
            prepared = self._prepare(tuple(key), given, arrays, free, steps, backend)
            if prepared is None:
                return self.call({**given, **arrays}, steps, backend)
        packed = prepared.pack(numbers) if numbers else b""
        if prepared.round_trip:
            return prepared.round_trip(arrays, packed)
        thread = prepared.thread
        if (
            arrays
            or thread is None
            or not prepared.can_queue
            or (prepared.writes_arguments and len({*cells}) < len(cells))
        ):
            return prepared.perform(_data_in(given, arrays), packed)
        cells += prepared.own
        results = {}
        for name, layout in prepared.outputs:
            if layout is None:
                results[name] = given[name]
            else:
                cells.append(cell := Cell())
                results[name] = layout.around(cell)
        thread.post((prepared.run, (cells, packed)))
        if thread.backlog() > MOST_QUEUED:
            thread.call(lambda: None)
        return results

    def refusal_of_positional(self, count: int) -> DataError:
        if self.positional is None:
            return DataError(
                "an argument needs its name, unless the graph has exactly one image or buffer "
                f"input; this one has {listed(self._data_names)}"
            )
        if count > 1:
            return DataError(f"only {quoted(self.positional)} may go without its name")
        return DataError(f"input {quoted(self.positional)} is given twice")

    def _key_of(self, name: str, value: object, arrays: dict[str, Contents]) -> object:
        program = self._program
        if name in program.inputs:
            contents = arrays[name] = self._contents(name, value)
            return contents.array.shape, contents.array.dtype
        if name in program.parameters or name in program.keywords:
            with about_input(name):
                return to_numbers(value)
        if name in program.outputs:
            raise DataError(
                f"output {quoted(name)}: it can be written into a Buffer or a Texture, and not "
                f"into {type(value).__name__}"
            )
        raise self._unknown(name)

    def _contents(self, name: str, value: object) -> Contents:
        """An array that is already as it will be stored is checked only the first time."""
        if type(value) is not np.ndarray or not value.flags.c_contiguous:
            return self._compilation.contents_of(name, value)
        if known := self._views.get(key := (name, value.shape, value.dtype)):
            return Contents(np.ndarray(known.array.shape, known.array.dtype, value), known.format)
        contents = self._compilation.contents_of(name, value)
        stored = contents.array
        if (stored.ctypes.data, stored.nbytes) == (value.ctypes.data, value.nbytes):
            if len(self._views) >= MOST_PREPARED:
                self._views.clear()
            self._views[key] = Contents.shaped(contents.footprint)
        return contents

    def _unknown(self, name: str) -> DataError:
        program = self._program
        names = {**program.inputs, **program.parameters, **program.keywords, **program.outputs}
        return DataError(unknown("input, parameter or output", str(name), names))

    def _prepare(
        self,
        key: tuple[object, ...],
        given: Mapping[str, object],
        arrays: dict[str, Contents],
        free: frozenset[str],
        steps: int,
        backend: str | None,
    ) -> Prepared | None:
        """None if one of the `free` parameters turns out not to be, so that the key is too wide."""
        program, data = self._program, _data_in(given, arrays)
        for name in data.keys() - program.inputs.keys() - program.outputs.keys():
            if name in program.parameters or name in program.keywords:
                raise DataError(f"input {quoted(name)}: it takes a number, not {given[name]!r}")
            raise self._unknown(name)
        memory = memory_of(backend_for(given, backend or self._backend))
        inputs = {n: v for n, v in given.items() if n in program.inputs or n not in data} | arrays
        with self._lock:
            binding = self._compilation.bind(inputs, partial(self._file, memory))
            changing = [name for name in given if name in free and name not in data]
            if shaping := shaping_parameters(binding).intersection(changing):
                self._free -= shaping
                return None
            numbers = CallNumbers([program.parameters[name] for name in changing])
            binding = with_tuning(binding, memory.backend)
            prepared = Prepared(memory, binding, steps, data, numbers)
            kept, held = [(key, prepared)], prepared.held_bytes
            for entry in list(reversed(self._prepared.items()))[: MOST_PREPARED - 1]:
                if (
                    not entry[1].held_bytes
                    or (held := held + entry[1].held_bytes) <= _MOST_HELD_BYTES
                ):
                    kept.append(entry)
            self._prepared = dict(reversed(kept))
        return prepared

    def _file(self, memory: Memory, path: Path, holding: Holding) -> Contents:
        """A file that the graph names. It is read once, and stays on the backend."""
        if (key := (memory, path, holding)) not in self._files:
            contents = load_contents(path, holding)
            layout = Layout(memory, contents.footprint, holding.element)
            try:
                self._files[key] = layout.filled(contents.array)
            except NodeError as error:
                raise FileError(f"{path}: {error}") from None
        return Contents.shaped(self._files[key]._layout.footprint, self._files[key]._cell)


def _data_in(
    given: Mapping[str, object], arrays: Mapping[str, Contents]
) -> dict[str, Resident | Contents]:
    data: dict[str, Resident | Contents] = {}
    for name, value in given.items():
        if isinstance(value, Resident):
            data[name] = value
        elif name in arrays:
            data[name] = arrays[name]
    return data
