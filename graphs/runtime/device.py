"""What a GPU's API offers the runner: storage, programs, and dispatches."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Array, Size, Triple
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError
from kernelgraph.graphs.ir.resources import Resource, size_text
from kernelgraph.graphs.runtime import loop_watch, slicing
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.timing.spans import Activity, Span, Spans, timed

_CACHED_PROGRAMS = 32


@dataclass(frozen=True, eq=False)
class Storage:
    handle: Any  # the API's own texture or buffer
    footprint: Footprint

    @cached_property
    def shelf(self) -> str:
        """The same for all that can take its place. A text, as that is quick to look up."""
        return shelf_of(self.footprint)

    @cached_property
    def bytes(self) -> int:
        return self.footprint.bytes

    @cached_property
    def array_form(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """The shape and type of its data on the host."""
        return self.footprint.shape, self.footprint.dtype


@lru_cache(256)
def shelf_of(footprint: Footprint) -> str:
    return str(footprint)


# A part of a call, on the storage that the call has in its slots.
Operation = Callable[[Sequence[Storage]], None]


@dataclass(eq=False)
class CompiledKernel:
    handle: Any
    users: int = 0
    warm: bool = False
    # If it can run in slices.
    pace: slicing.Pace | None = None


def _let_go(program: CompiledKernel) -> None:
    program.users -= 1


@dataclass(frozen=True)
class Limits:
    image_side: int
    volume_side: int
    buffer_bytes: int
    # Those that one kernel reads or uses.
    images: int
    buffers: int
    group_sides: Triple
    group_threads: int
    shared_bytes: int


class Dispatcher(slicing.Slicer, Protocol):
    """One runner's uniforms, bindings and timer. Each dispatch sees what earlier ones wrote."""

    def write_uniforms(self, data: bytes, offset: int) -> None: ...

    def select(
        self, kernel: Kernel, program: CompiledKernel, storage: Mapping[Resource, Storage]
    ) -> None: ...

    def dispatch_indirect(self) -> None: ...

    def launcher(
        self, kernel: Kernel, program: CompiledKernel, slots: Mapping[Resource, int], groups: Triple
    ) -> Operation:
        """Selects and dispatches, with all that is the same each time worked out beforehand."""

    def time(self, span: Span, dispatch: Callable[[], None]) -> None: ...

    def flush(self) -> None:
        """Sends what has been dispatched on its way."""

    def collect_times(self) -> None:
        """Once it has finished."""

    def cut_off(self) -> int | None:
        """The index of a kernel whose loops Mesa has ended early."""

    def close(self) -> None: ...


class Device(ABC):
    """Use it on one thread."""

    backend: str
    timer: str
    # How a slice's two vectors are declared, given the first binding that is free.
    slice_uniforms: str
    # Whether a dispatcher's work takes its place among all other work only once it is flushed.
    records_commands = False

    def __init__(self, renderer: str, version: str, limits: Limits) -> None:
        self.renderer, self.version, self.limits = renderer, version, limits
        self.is_software = "llvmpipe" in renderer
        self.pacing = slicing.SOFTWARE if self.is_software else slicing.HARDWARE
        self.compilations = 0
        self.dispatches = 0
        self.transfers = 0
        self.held_bytes = self.peak_bytes = 0
        self.storages: set[Storage] = set()
        self._programs: OrderedDict[Hashable, CompiledKernel] = OrderedDict()

    def room(self) -> int | None:
        """The bytes that are free, if the driver tells, and those that a new run can take over."""
        return None

    def watches(self, kernel: Kernel) -> bool:
        return self.is_software and bool(kernel.looping_nodes)

    def acquire_programs(
        self, binding: Binding, spans: Spans, cleanup: ExitStack
    ) -> dict[Kernel, CompiledKernel]:
        """One for each kernel that will run. They stay in the cache until `cleanup` closes."""
        programs = {}
        for kernel, size in binding.sizes.items():
            is_long = slicing.may_be_long(binding.shader.plan, kernel, size, self.pacing)
            programs[kernel] = self.acquire_program(binding, kernel, spans, is_long)
            cleanup.callback(_let_go, programs[kernel])
        return programs

    def acquire_program(
        self, binding: Binding, kernel: Kernel, spans: Spans, in_slices: bool
    ) -> CompiledKernel:
        """Compiles a kernel, unless its text is cached. Lower `users` when done with it."""
        plan = binding.shader.plan
        text = binding.shader.kernel_text(index := plan.kernels.index(kernel))
        if in_slices:
            text = slicing.sliceable(text, self.slice_uniforms.format(plan.block_binding + 2))
        if self.watches(kernel):
            text = loop_watch.watched(text, plan.block_binding + 1, index)
        if (key := (text, self._variant(binding, kernel))) not in self._programs:
            idle = [each for each, program in self._programs.items() if not program.users]
            for each in idle[: max(0, len(idle) + 1 - _CACHED_PROGRAMS)]:
                self._delete_program(self._programs.pop(each).handle)
            self.compilations += 1
            with timed(spans, Activity.COMPILE, kernel.name, *plan.nodes[kernel]):
                handle = self._compile(binding, kernel, text, in_slices)
            self._programs[key] = CompiledKernel(handle, pace=slicing.Pace() if in_slices else None)
        self._programs.move_to_end(key)
        self._programs[key].users += 1
        return self._programs[key]

    def _variant(self, binding: Binding, kernel: Kernel) -> Hashable:
        """What its program depends on, beside its text."""
        return None

    def create(self, node: str | None, footprint: Footprint) -> Storage:
        if (handle := self._create(footprint)) is None:
            held = f"pixels of {footprint.format}" if footprint.format else "elements"
            message = f"the device has no room for {size_text(footprint.size)} {held}"
            raise GraphError(Diagnostic(node, message))
        self.storages.add(storage := Storage(handle, footprint))
        self.held_bytes += footprint.bytes
        self.peak_bytes = max(self.peak_bytes, self.held_bytes)
        return storage

    def release(self, storage: Storage) -> None:
        self.storages.remove(storage)
        self.held_bytes -= storage.footprint.bytes
        self._release(storage.handle)

    def close(self) -> None:
        for storage in list(self.storages):
            self.release(storage)
        while self._programs:
            self._delete_program(self._programs.popitem()[1].handle)

    @abstractmethod
    def _compile(self, binding: Binding, kernel: Kernel, text: str, in_slices: bool) -> Any: ...

    @abstractmethod
    def _delete_program(self, handle: Any) -> None: ...

    @abstractmethod
    def _create(self, footprint: Footprint) -> Any:
        """None where there is no room."""

    @abstractmethod
    def _release(self, handle: Any) -> None: ...

    @abstractmethod
    def dispatcher(self, binding: Binding, spans: Spans) -> Dispatcher: ...

    @abstractmethod
    def upload(self, storage: Storage, array: Array, at: Size = (0, 0, 0)) -> None: ...

    @abstractmethod
    def copy(self, source: Storage, target: Storage) -> None:
        """Fills the target. A buffer's source may be longer."""

    @abstractmethod
    def flush(self) -> None:
        """Sends what has been dispatched on its way."""

    @abstractmethod
    def finish(self) -> None:
        """Returns once all that has been sent is done."""

    @abstractmethod
    def download(self, storage: Storage, length: int | None = None) -> Array:
        """With `length`, only so many of a buffer's elements."""
