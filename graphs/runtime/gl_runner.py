"""Runs a bound program on an OpenGL device."""

import ctypes
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.ir.program import Mode, UniformKey
from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.runtime import gl_calls
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Contents, Footprint
from kernelgraph.graphs.runtime.gl_device import CompiledKernel, GLDevice, Storage
from kernelgraph.graphs.runtime.gl_limits import check_limits
from kernelgraph.graphs.runtime.profile import Activity, Span, now_ms, timed

_STEPS_A_BATCH = 256


class Supplier(Protocol):
    """Where a runner gets its textures and buffers. Whoever supplies them releases them."""

    def blank(self, node: str, footprint: Footprint) -> Storage: ...

    def filled(self, resource: Resource, contents: Contents, spans: list[Span]) -> Storage:
        """It is only read, so it may be one from an earlier run."""


def upload_new(
    device: GLDevice, supplier: Supplier, resource: Resource, contents: Contents, spans: list[Span]
) -> Storage:
    with timed(spans, Activity.UPLOAD, resource.name):
        storage = supplier.blank(resource.node, contents.footprint)
        device.upload(storage, contents.array)
    return storage


class _Fresh:
    """Storage that lasts as long as a stack of clean-ups does."""

    def __init__(self, device: GLDevice, cleanup: ExitStack) -> None:
        self._device = device
        self._cleanup = cleanup

    def blank(self, node: str, footprint: Footprint) -> Storage:
        storage = self._device.create(node, footprint)
        self._cleanup.callback(self._device.release, storage)
        return storage

    def filled(self, resource: Resource, contents: Contents, spans: list[Span]) -> Storage:
        return upload_new(self._device, self, resource, contents, spans)


class GLRunner:
    backend = "gl"
    timer = "GL_TIMESTAMP"

    def __init__(
        self, device: GLDevice, binding: Binding, supplier: Supplier | None = None
    ) -> None:
        self.setup_spans: list[Span] = []
        # Another thread may set this, to end a long run of steps.
        self.cancelled = False
        self.storage: dict[Resource, Storage] = {}
        self._device = device
        self._binding = binding
        self._plan = plan = binding.shader.plan
        check_limits(device.info, binding)
        self._groups = {kernel: kernel.groups(size) for kernel, size in binding.sizes.items()}
        with ExitStack() as cleanup:
            self._programs: dict[Kernel, CompiledKernel] = {}
            for kernel in binding.sizes:
                index = plan.kernels.index(kernel)
                program = device.acquire_program(binding.shader, index, self.setup_spans)
                cleanup.callback(_let_go, program)
                self._programs[kernel] = program
            self._allocate(supplier or _Fresh(device, cleanup))
            self._block = device.context.buffer(reserve=max(plan.block.size, 16), dynamic=True)
            cleanup.callback(self._block.release)
            self.set_values(binding.values)
            if first := [kernel for kernel in binding.sizes if kernel.is_setup]:
                self.setup_spans += self._timed_batch(first, 1)
            self._cleanup = cleanup.pop_all()

    def _allocate(self, supplier: Supplier) -> None:
        binding, spans = self._binding, self.setup_spans
        updated = {resource.updates for resource in binding.footprints}
        made = {resource for kernel in binding.sizes for resource in kernel.written}
        for resource, footprint in sorted(binding.footprints.items()):  # inputs first
            contents = binding.contents.get(resource)
            if contents and resource not in updated:
                storage = supplier.filled(resource, contents, spans)
            elif resource.role is Role.INPUT and resource not in made:
                contents = contents or Contents(footprint.zeros(), footprint.format)
                storage = upload_new(self._device, supplier, resource, contents, spans)
            elif resource.updates and resource not in self._plan.swapped:
                storage = self.storage[resource.updates]
            else:
                storage = supplier.blank(resource.node, footprint)
            self.storage[resource] = storage

    def warm_up(self) -> None:
        """Runs a work group of each new kernel, as drivers finish compiling when one first runs.

        A kernel that changes what it reads, or that needs another before it, is left out.
        """
        for kernel, program in self._programs.items():
            is_plain = all(store.mode is Mode.OWN for store in kernel.stores)
            is_alone = not (kernel.in_place or kernel.is_setup) and all(
                each.role is not Role.SCRATCH for each in kernel.resources
            )
            if is_plain and is_alone and not program.warm:
                with timed(self.setup_spans, Activity.COMPILE, kernel.name):
                    self._select(kernel)
                    self._device.gl.dispatch(1, 1, 1)
                    self._device.gl.memory_barrier(gl_calls.BARRIERS)
                    self._device.gl.finish()
                program.warm = True

    def step(self, count: int, kernels: Sequence[Kernel]) -> None:
        swapped = self._swapped_by(kernels)
        for step in range(count):
            if self.cancelled:
                break
            for kernel in kernels:
                if step == 0 or len(kernels) > 1 or swapped:
                    self._select(kernel)
                self._dispatch(kernel)
            self._swap(swapped)
        self._device.gl.flush()

    def _swapped_by(self, kernels: Sequence[Kernel]) -> list[Resource]:
        return [each for kernel in kernels for each in kernel.written & self._plan.swapped]

    def _swap(self, outputs: Sequence[Resource]) -> None:
        storage = self.storage
        for output in outputs:
            assert output.updates is not None
            storage[output], storage[output.updates] = storage[output.updates], storage[output]

    def timed_step(self, count: int) -> list[Span]:
        spans: list[Span] = []
        while count > 0 and not self.cancelled:
            spans += self._timed_batch(self._plan.step, min(count, _STEPS_A_BATCH))
            count -= _STEPS_A_BATCH
        return spans

    def _timed_batch(self, kernels: list[Kernel], count: int) -> list[Span]:
        # Timestamps, because GL_TIME_ELAPSED reads 0 for compute on Mesa's software renderer.
        gl, swapped = self._device.gl, self._swapped_by(kernels)
        queries = (ctypes.c_uint * (2 * len(kernels) * count))()
        gl.create_queries(len(queries), queries)
        began, unused = now_ms(), iter(queries)
        for step in range(count):
            for kernel in kernels:
                if step == 0 or len(kernels) > 1 or swapped:
                    self._select(kernel)
                gl.query_counter(next(unused), gl_calls.TIMESTAMP)
                if self._device.is_software:
                    gl.finish()  # its stamps queue behind any drawing, and its dispatches do not
                self._dispatch(kernel)
                gl.query_counter(next(unused), gl_calls.TIMESTAMP)
            self._swap(swapped)
        gl.finish()
        stamps = []
        for query in queries:
            nanoseconds = ctypes.c_uint64()
            gl.query_result(query, gl_calls.QUERY_RESULT, ctypes.byref(nanoseconds))
            stamps.append(nanoseconds.value)
        gl.delete_queries(len(queries), queries)
        self._device.check("running a kernel")
        return [
            Span(
                Activity.KERNEL,
                kernel.name,
                began + (start - stamps[0]) / 1e6,
                (end - start) / 1e6,
                None if kernel.indirect else self._groups[kernel],
            )
            for kernel, start, end in zip(kernels * count, stamps[::2], stamps[1::2], strict=True)
        ]

    def _select(self, kernel: Kernel) -> None:
        gl = self._device.gl
        gl.use_program(self._programs[kernel].handle)
        self._block.bind_to_uniform_block(self._plan.block_binding)
        for unit, resource in enumerate(kernel.resources):
            handle = self.storage[resource].handle
            if resource.is_buffer:
                handle.bind_to_storage_buffer(unit)
            elif resource in kernel.written:
                handle.bind_to_image(unit, read=resource.updates is not None, write=True)
            else:
                handle.use(unit)
        if kernel.indirect:
            gl.bind_buffer(
                gl_calls.DISPATCH_INDIRECT_BUFFER, self.storage[kernel.indirect].handle.glo
            )

    def _dispatch(self, kernel: Kernel) -> None:
        gl = self._device.gl
        self._device.dispatches += 1
        if kernel.indirect:
            gl.dispatch_indirect(0)
        else:
            gl.dispatch(*self._groups[kernel])
        gl.memory_barrier(gl_calls.BARRIERS)

    def wait(self) -> None:
        self._device.gl.finish()
        self._device.check("running a kernel")

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self._block.write(self._plan.block.pack(values))

    def upload(self, resource: Resource, patch: Array, at: Size) -> None:
        self._device.upload(self.storage[resource], patch, at)

    def length(self, resource: Resource) -> int | None:
        """How much of an appended buffer is in use."""
        if resource.counter is None:
            return None
        return int(self._device.download(self.storage[resource.counter]).view(np.int32)[0, 0])

    def read(self, resource: Resource) -> Array:
        return self._device.download(self.storage[resource], self.length(resource))

    def close(self) -> None:
        self._cleanup.close()


def _let_go(program: CompiledKernel) -> None:
    program.users -= 1
