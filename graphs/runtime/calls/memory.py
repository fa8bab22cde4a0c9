"""A backend's memory, as resident data and calls use it. All work on it happens in order."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import DeviceError
from kernelgraph.graphs.runtime.budget import host_budget, require_room_for_one
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import Contents, Footprint
from kernelgraph.graphs.runtime.device_limits import check_footprint
from kernelgraph.graphs.runtime.headless import DeviceThread
from kernelgraph.graphs.runtime.job import thread_for
from kernelgraph.graphs.runtime.patches import write_patch

T = TypeVar("T")


class Memory(ABC):
    """Any thread may use `call` and `drop`. The other methods are for the tasks of `call`."""

    backend: str

    @abstractmethod
    def call(self, task: Callable[[], T]) -> T:
        """Runs a task after all earlier work, and waits for it."""

    @abstractmethod
    def drop(self, cell: Cell, is_for_good: bool = False) -> None:
        """Frees a cell after the work so far, with no wait. It is safe in a finaliser."""

    @abstractmethod
    def require_room(self, footprint: Footprint) -> None: ...

    @abstractmethod
    def fill(self, cell: Cell, footprint: Footprint, array: Array) -> None:
        """Replaces all of its data, or the fault that it has instead."""

    @abstractmethod
    def patch(self, cell: Cell, array: Array, at: Size) -> None: ...

    @abstractmethod
    def read(self, cell: Cell) -> Array: ...

    @abstractmethod
    def wait(self, cell: Cell) -> None: ...

    @abstractmethod
    def recycle(self, cell: Cell) -> None:
        """Leaves it with no data."""

    @abstractmethod
    def shorten(self, cell: Cell, length: int) -> None:
        """Keeps only the first elements of a buffer."""

    def lend(self, cell: Cell, contents: Contents) -> None:
        """Fills a cell for one call, during which the array stays as it is."""
        self.fill(cell, contents.footprint, contents.array)

    def take(self, cell: Cell) -> Array:
        """Reads a cell that has no further use."""
        return self.read(cell)

    def move(self, source: Cell, target: Cell) -> None:
        if target.is_released:
            self.recycle(source)
            return
        self.recycle(target)
        target.storage, target.fault, source.storage = source.storage, source.fault, None


class DeviceMemory(Memory):
    def __init__(self, thread: DeviceThread) -> None:
        self.thread, self.device, self.spares = thread, thread.device, thread.spares
        self.backend = thread.device.backend

    def call(self, task: Callable[[], T]) -> T:
        return self.thread.call(task)

    def drop(self, cell: Cell, is_for_good: bool = False) -> None:
        try:  # noqa: SIM105 - suppress() would add a tenth to the cost of a call
            self.thread.post((self._free if is_for_good else self.recycle, (cell,)))
        except DeviceError:
            pass

    def _free(self, cell: Cell) -> None:
        storage, cell.storage, cell.is_released = cell.storage, None, True
        if storage is not None:
            self.device.release(storage)

    def recycle(self, cell: Cell) -> None:
        if (storage := cell.storage) is not None:
            cell.storage = None
            self.spares.shelves[storage.shelf].append(storage)

    def shorten(self, cell: Cell, length: int) -> None:
        whole = cell.held()
        if whole.footprint.size != (length,):
            cell.storage = self.spares.take(whole.footprint._replace(size=(length,)))
            self.spares.give(whole)
            self.device.copy(whole, cell.storage)

    def require_room(self, footprint: Footprint) -> None:
        check_footprint(self.device, footprint)

    def fill(self, cell: Cell, footprint: Footprint, array: Array) -> None:
        if cell.storage is None and not cell.is_released:
            cell.storage = self.spares.take(footprint)
        self.device.upload(cell.held(), array)

    def patch(self, cell: Cell, array: Array, at: Size) -> None:
        self.device.upload(cell.held(), array, at)

    def read(self, cell: Cell) -> Array:
        return self.device.download(cell.held())

    def wait(self, cell: Cell) -> None:
        cell.held()
        self.device.finish()


class HostMemory(Memory):
    """NumPy's. Its work is done at once, by one thread at a time."""

    backend = "numpy"

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def call(self, task: Callable[[], T]) -> T:
        with self._lock:
            try:
                return task()
            except MemoryError:
                raise DeviceError("there is not enough memory for this data") from None

    def drop(self, cell: Cell, is_for_good: bool = False) -> None:
        cell.is_released, cell.storage = True, None

    def recycle(self, cell: Cell) -> None:
        cell.storage = None

    def shorten(self, cell: Cell, length: int) -> None:
        cell.storage = cell.held()[:length].copy()

    def require_room(self, footprint: Footprint) -> None:
        require_room_for_one(footprint, host_budget())

    def fill(self, cell: Cell, footprint: Footprint, array: Array) -> None:
        cell.storage = array.copy()

    def lend(self, cell: Cell, contents: Contents) -> None:
        cell.storage = contents.array

    def take(self, cell: Cell) -> Array:
        array: Array = cell.held()
        return array

    def patch(self, cell: Cell, array: Array, at: Size) -> None:
        write_patch(cell.held(), array, at)

    def read(self, cell: Cell) -> Array:
        array: Array = cell.held().copy()
        return array

    def wait(self, cell: Cell) -> None:
        cell.held()


HOST = HostMemory()
_of_devices: dict[DeviceThread, DeviceMemory] = {}


def memory_of(backend: str | None) -> Memory:
    if (thread := thread_for(backend)) is None:
        return HOST
    return _of_devices.get(thread) or _of_devices.setdefault(thread, DeviceMemory(thread))
