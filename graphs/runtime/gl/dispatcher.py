"""Binds and dispatches one runner's kernels in OpenGL."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Triple
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime import loop_watch
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device import CompiledKernel, Operation, Storage
from kernelgraph.graphs.runtime.gl import entry_points
from kernelgraph.graphs.runtime.gl.timer import GLTimer
from kernelgraph.graphs.timing.spans import Span, Spans

if TYPE_CHECKING:
    from kernelgraph.graphs.runtime.gl.device import GLDevice


class GLDispatcher:
    def __init__(self, device: "GLDevice", binding: Binding, spans: Spans) -> None:
        self._device, self._gl, self._plan = device, device.gl, binding.shader.plan
        self._block = device.context.buffer(reserve=max(self._plan.block.size, 16), dynamic=True)
        self._watch = None
        if any(map(device.watches, binding.sizes)):
            self._watch = device.context.buffer(np.array(loop_watch.WATCH_START, np.int32))
        self._timer = GLTimer(device.gl, device.is_software, spans)

    def write_uniforms(self, data: bytes, offset: int) -> None:
        self._block.write(data, offset)

    def _use(self, program: CompiledKernel, launcher: Operation | None = None) -> None:
        self._device.last_launcher = launcher
        self._gl.use_program(program.handle)
        self._block.bind_to_uniform_block(self._plan.block_binding)
        if self._watch:
            self._watch.bind_to_storage_buffer(self._plan.block_binding + 1)

    def select(
        self, kernel: Kernel, program: CompiledKernel, storage: Mapping[Resource, Storage]
    ) -> None:
        self._use(program)
        for unit, resource in enumerate(kernel.resources):
            handle = storage[resource].handle
            if resource.is_buffer:
                handle.bind_to_storage_buffer(unit, 0, storage[resource].bytes)
            elif resource in kernel.written:
                handle.bind_to_image(unit, read=resource.updates is not None, write=True)
            else:
                handle.use(unit)
        if kernel.indirect:
            counts = storage[kernel.indirect].handle.glo
            self._gl.bind_buffer(entry_points.DISPATCH_INDIRECT_BUFFER, counts)

    def launcher(
        self, kernel: Kernel, program: CompiledKernel, slots: Mapping[Resource, int], groups: Triple
    ) -> Operation:
        device, dispatch, (x, y, z) = self._device, self._gl.dispatch, groups
        barrier = device.context.memory_barrier
        buffers, images, textures = [], [], []
        for unit, resource in enumerate(kernel.resources):
            if resource.is_buffer:
                buffers.append((slots[resource], unit))
            elif resource in kernel.written:
                images.append((slots[resource], unit, resource.updates is not None))
            else:
                textures.append((slots[resource], unit))

        def launch(held: Sequence[Storage]) -> None:
            if device.last_launcher is not launch:
                self._use(program, launch)
            for slot, unit in buffers:
                held[slot].handle.bind_to_storage_buffer(unit, 0, held[slot].bytes)
            for slot, unit, is_read in images:
                held[slot].handle.bind_to_image(unit, is_read, True)
            for slot, unit in textures:
                held[slot].handle.use(unit)
            dispatch(x, y, z)
            barrier(entry_points.BARRIERS)

        return launch

    def set_slice(self, groups: Triple, columns: int, first: int) -> None:
        self._gl.set_uniform(0, *groups, columns)
        self._gl.set_uniform(1, first, 0, 0, 0)

    def dispatch(self, x: int, y: int, z: int) -> None:
        self._gl.dispatch(x, y, z)
        self._gl.memory_barrier(entry_points.BARRIERS)

    def dispatch_indirect(self) -> None:
        self._gl.dispatch_indirect(0)
        self._gl.memory_barrier(entry_points.BARRIERS)

    def time(self, span: Span, dispatch: Callable[[], None]) -> None:
        self._timer.time(span, dispatch)

    def flush(self) -> None:
        self._timer.pause()
        self._gl.flush()

    def finish(self) -> None:
        self._device.finish()

    def collect_times(self) -> None:
        self._timer.collect(is_finished=True)

    def cut_off(self) -> int | None:
        return loop_watch.marked(self._watch.read()) if self._watch else None

    def close(self) -> None:
        self._timer.close()
        for buffer in filter(None, (self._block, self._watch)):
            buffer.release()
