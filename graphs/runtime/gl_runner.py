"""Runs a bound program on an OpenGL device."""

import ctypes
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Protocol

from kernelgraph.graphs.compiler.schedule import Kernel
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.program import UniformKey
from kernelgraph.graphs.runtime import gl_calls
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.gl_device import CompiledKernel, GLDevice, Texture
from kernelgraph.graphs.runtime.pixels import Image
from kernelgraph.graphs.runtime.profile import Activity, Span, now_ms, timed

# Drivers inline every sample of a wire, and take minutes or all memory beyond about this.
_MAX_REPEATED_OPERATIONS = 50_000
_STEPS_A_BATCH = 256


class Textures(Protocol):
    """Where a runner gets its textures. Whoever provides them releases them."""

    def for_input(self, name: str, node: str, image: Image, spans: list[Span]) -> Texture: ...

    def for_output(self, node: str, image_format: Format, size: Size) -> Texture: ...


class FreshTextures:
    """Textures that last as long as a stack of clean-ups does."""

    def __init__(self, device: GLDevice, cleanup: ExitStack) -> None:
        self._device = device
        self._cleanup = cleanup

    def for_input(self, name: str, node: str, image: Image, spans: list[Span]) -> Texture:
        with timed(spans, Activity.UPLOAD, name):
            texture = self.for_output(node, image.format, image.size)
            self._device.upload(texture, image.pixels)
        return texture

    def for_output(self, node: str, image_format: Format, size: Size) -> Texture:
        texture = self._device.create_texture(node, image_format, size)
        self._cleanup.callback(self._device.release_texture, texture)
        return texture


class GLRunner:
    backend = "gl"
    timer = "GL_TIMESTAMP"

    def __init__(
        self, device: GLDevice, binding: Binding, textures: Textures | None = None
    ) -> None:
        self.setup_spans: list[Span] = []
        # Another thread may set this, to end a long run of steps.
        self.cancelled = False
        self._device = device
        self._binding = binding
        plan = binding.shader.plan
        for kernel in plan.kernels:
            self._check_limits(kernel)
        with ExitStack() as cleanup:
            textures = textures or FreshTextures(device, cleanup)
            self._programs: dict[Kernel, CompiledKernel] = {}
            for index, kernel in enumerate(plan.kernels):
                program = device.acquire_program(binding.shader, index, self.setup_spans)
                cleanup.callback(_let_go, program)
                self._programs[kernel] = program
            self.inputs = {
                name: textures.for_input(
                    name, plan.program.images[name].node, image, self.setup_spans
                )
                for name, image in binding.images.items()
            }
            self.outputs = {
                name: textures.for_output(write.node, write.format, size)
                for name, (write, size) in binding.writes.items()
            }
            self._block = device.context.buffer(reserve=max(plan.block.size, 16), dynamic=True)
            cleanup.callback(self._block.release)
            self.set_values(binding.values)
            self._cleanup = cleanup.pop_all()

    def _check_limits(self, kernel: Kernel) -> None:
        node = kernel.writes[0].node
        most = self._device.info["GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS"]
        if len(kernel.images) > most:
            message = f"it reads {len(kernel.images)} images, and this device can bind {most}"
            raise GraphError(Diagnostic(node, message))
        if kernel.operations - len(kernel.expressions) > _MAX_REPEATED_OPERATIONS:
            message = (
                "the sample nodes before it are stacked too deep for one kernel: each computes its "
                f"wire anew, over {_MAX_REPEATED_OPERATIONS:,} operations a pixel in all"
            )
            raise GraphError(Diagnostic(node, message))

    def warm_up(self) -> None:
        """Runs one work group of each new kernel. Drivers finish compiling when it first runs."""
        for kernel, program in self._programs.items():
            if not program.warm:
                with timed(self.setup_spans, Activity.COMPILE, kernel.name):
                    self._select(kernel)
                    self._device.gl.dispatch(1, 1, 1)
                    self._device.gl.memory_barrier(gl_calls.IMAGE_BARRIERS)
                    self._device.gl.finish()
                program.warm = True

    def step(self, count: int) -> None:
        kernels = list(self._programs)
        for step in range(count):
            if self.cancelled:
                break
            for kernel in kernels:
                if step == 0 or len(kernels) > 1:
                    self._select(kernel)
                self._dispatch(kernel)
        self._device.gl.flush()

    def timed_step(self, count: int) -> list[Span]:
        spans: list[Span] = []
        while count > 0 and not self.cancelled:
            spans += self._timed_batch(list(self._programs) * min(count, _STEPS_A_BATCH))
            count -= _STEPS_A_BATCH
        return spans

    def _timed_batch(self, kernels: list[Kernel]) -> list[Span]:
        # Timestamps, because GL_TIME_ELAPSED reads 0 for compute on Mesa's software renderer.
        gl = self._device.gl
        queries = (ctypes.c_uint * (2 * len(kernels)))()
        gl.create_queries(len(queries), queries)
        began = now_ms()
        for index, kernel in enumerate(kernels):
            if index == 0 or kernel is not kernels[index - 1]:
                self._select(kernel)
            gl.query_counter(queries[2 * index], gl_calls.TIMESTAMP)
            if self._device.is_software:
                gl.finish()  # its stamps queue behind any drawing, and its dispatches do not
            self._dispatch(kernel)
            gl.query_counter(queries[2 * index + 1], gl_calls.TIMESTAMP)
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
                kernel.groups(self._binding.sizes[kernel]),
            )
            for kernel, start, end in zip(kernels, stamps[::2], stamps[1::2], strict=True)
        ]

    def _select(self, kernel: Kernel) -> None:
        self._device.gl.use_program(self._programs[kernel].handle)
        self._block.bind_to_uniform_block(self._binding.shader.plan.block_binding)
        for unit, write in enumerate(kernel.writes):
            self.outputs[write.name].handle.bind_to_image(unit, read=False, write=True)
        for unit, image in enumerate(kernel.images, len(kernel.writes)):
            self.inputs[image.name].handle.use(unit)

    def _dispatch(self, kernel: Kernel) -> None:
        self._device.dispatches += 1
        self._device.gl.dispatch(*kernel.groups(self._binding.sizes[kernel]))
        self._device.gl.memory_barrier(gl_calls.IMAGE_BARRIERS)

    def wait(self) -> None:
        self._device.gl.finish()
        self._device.check("running a kernel")

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self._block.write(self._binding.shader.plan.block.pack(values))

    def upload(self, name: str, patch: Array, at: Size) -> None:
        self._device.upload(self.inputs[name], patch, at)

    def read_input(self, name: str) -> Array:
        return self._device.download(self.inputs[name])

    def read_output(self, name: str) -> Array:
        return self._device.download(self.outputs[name])

    def close(self) -> None:
        self._cleanup.close()


def _let_go(program: CompiledKernel) -> None:
    program.users -= 1
