"""One OpenGL context: its programs, textures and buffers. Use it only on its own thread."""

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import DeviceError, GraphError
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.device import Device, Dispatcher, Limits, Storage
from kernelgraph.graphs.runtime.gl import entry_points, faults
from kernelgraph.graphs.runtime.gl.dispatcher import GLDispatcher
from kernelgraph.graphs.runtime.gl.entry_points import GLCalls
from kernelgraph.graphs.runtime.gl.mover import Mover
from kernelgraph.graphs.timing.spans import Spans

if TYPE_CHECKING:
    import moderngl

MODERNGL_DTYPES = {"8": "f1", "16f": "f2", "32f": "f4", "32i": "i4", "32ui": "u4"}
_GL_NEAREST, _GL_LINEAR = 0x2600, 0x2601
_WIDE_LIMITS = ("MAX_SHADER_STORAGE_BLOCK_SIZE", "MAX_COMPUTE_SHARED_MEMORY_SIZE")


class GLDevice(Device):
    backend = "gl"
    timer = "GL_TIMESTAMP"
    slice_uniforms = (
        "layout(location = 0) uniform uvec4 kg_whole;\nlayout(location = 1) uniform uvec4 kg_slice;"
    )

    def __init__(self, context: "moderngl.Context", address_of: Callable[[str], int]) -> None:
        self.context, info = context, context.info
        self.gl = GLCalls(address_of)
        self.mover = Mover(context, self.gl)
        # The one whose program and uniforms are still bound.
        self.last_launcher: object = None
        buffer_bytes, shared_bytes = (self._number(getattr(entry_points, n)) for n in _WIDE_LIMITS)
        limits = Limits(
            info["GL_MAX_TEXTURE_SIZE"],
            info["GL_MAX_3D_TEXTURE_SIZE"],
            buffer_bytes,
            info["GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS"],
            info["GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS"],
            info["GL_MAX_COMPUTE_WORK_GROUP_SIZE"],
            info["GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS"],
            shared_bytes,
        )
        super().__init__(info["GL_RENDERER"], f"OpenGL {info['GL_VERSION']}", limits)
        context.error  # noqa: B018 - reading it clears what the limit queries left

    def _number(self, name: int) -> int:
        self.gl.get_integer(name, ctypes.byref(number := ctypes.c_int64()))
        return number.value

    def room(self) -> int | None:
        kibibytes = (ctypes.c_int * 4)()
        if "GL_ATI_meminfo" in self.context.extensions:
            # The third is system memory, which is most of what a built-in GPU has.
            self.gl.get_integers(entry_points.TEXTURE_FREE_MEMORY_ATI, kibibytes)
        elif "GL_NVX_gpu_memory_info" in self.context.extensions:
            self.gl.get_integers(entry_points.CURRENT_AVAILABLE_VIDMEM_NVX, kibibytes)
        if (free := 1024 * (kibibytes[0] + kibibytes[2])) <= 0:
            return None
        return int(free) + self.held_bytes

    def dispatcher(self, binding: Binding, spans: Spans) -> Dispatcher:
        return GLDispatcher(self, binding, spans)

    def _delete_program(self, handle: int) -> None:
        self.gl.delete_program(handle)

    def _compile(self, binding: Binding, kernel: Kernel, text: str, in_slices: bool) -> int:
        shader, index = binding.shader, binding.shader.plan.kernels.index(kernel)
        handle, log = self._try(text)
        if handle is None:
            raise GraphError(faults.refusal(shader, index, log, self._log_of))
        return handle

    def _log_of(self, text: str) -> str:
        handle, log = self._try(text)
        self.gl.delete_program(handle or 0)
        return log

    def _try(self, text: str) -> tuple[int | None, str]:
        """The program, or else the driver's log."""
        source = ctypes.c_char_p(text.encode("ascii"))
        handle = int(self.gl.create_program(entry_points.COMPUTE_SHADER, 1, ctypes.byref(source)))
        linked = ctypes.c_int()
        self.gl.program_status(handle, entry_points.LINK_STATUS, ctypes.byref(linked))
        if linked.value:
            return handle, ""
        buffer = ctypes.create_string_buffer(20_000)
        self.gl.program_log(handle, len(buffer), None, buffer)
        self.gl.delete_program(handle)
        return None, buffer.value.decode(errors="replace").strip()

    def _create(self, footprint: Footprint) -> Any:
        """Use the handle only to bind it, as moderngl may not know its size."""
        # The software renderer clears what it allocates, while moderngl would hold Python's lock.
        first = (
            footprint._replace(size=(1,) * len(footprint.size)) if self.is_software else footprint
        )
        size, image_format = first.size, first.format
        handle: Any
        if image_format is None:
            handle = self.context.buffer(reserve=first.bytes)
        else:
            make: Any = self.context.texture3d if len(size) == 3 else self.context.texture
            handle = make(size, image_format.channels, dtype=MODERNGL_DTYPES[image_format.storage])
        if first != footprint:
            self.mover.enlarge(Storage(handle, footprint))
        if self.context.error != "GL_NO_ERROR":
            handle.release()
            return None
        if image_format:
            # Only a glsl node's texture() heeds these.
            handle.filter = (
                _GL_LINEAR if image_format.scalar is Scalar.FLOAT else _GL_NEAREST,
            ) * 2
            for axis in "xyz"[: len(size)]:
                setattr(handle, f"repeat_{axis}", False)
            if image_format.channels == 1:
                handle.swizzle = "RRR1"  # grey is copied to RGB
        return handle

    def _release(self, handle: Any) -> None:
        handle.release()

    def upload(self, storage: Storage, array: Array, at: Size = (0, 0, 0)) -> None:
        self.transfers += 1
        assert array.flags.c_contiguous and array.dtype == storage.array_form[1]
        assert array.shape[-1] == storage.footprint.depth
        self.mover.upload(storage, array, at)
        self.check("uploading data")

    def copy(self, source: Storage, target: Storage) -> None:
        assert target.footprint.format == source.footprint.format
        self.mover.copy(source, target)
        self.check("copying data")

    def download(self, storage: Storage, length: int | None = None) -> Array:
        self.transfers += 1
        shape, dtype = storage.array_form
        array = np.empty(shape if length is None else (length, storage.footprint.depth), dtype)
        self.mover.download(storage, array)
        self.check("reading data back")
        return array

    def close(self) -> None:
        self.mover.close()
        super().close()

    def flush(self) -> None:
        self.gl.flush()

    def finish(self) -> None:
        self.gl.finish()
        self.check("running a kernel")

    def check(self, doing: str) -> None:
        """OpenGL fails silently unless it is asked."""
        if (error := self.context.error) != "GL_NO_ERROR":
            raise DeviceError(f"{self.renderer} reported {error} while {doing}")
