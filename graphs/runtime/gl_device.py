"""One OpenGL context: its programs and textures. Use it only on the thread that made it."""

import ctypes
import re
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import DeviceError, Diagnostic, GraphError
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime import gl_calls
from kernelgraph.graphs.runtime.gl_calls import GLCalls
from kernelgraph.graphs.runtime.profile import Activity, Span, timed

if TYPE_CHECKING:
    import moderngl

MODERNGL_DTYPES = {"8": "f1", "16f": "f2", "32f": "f4", "32i": "i4", "32ui": "u4"}
_GL_TYPES = {"8": 0x1401, "16f": 0x140B, "32f": 0x1406, "32i": 0x1404, "32ui": 0x1405}
_GL_LAYOUTS = {1: 0x1903, 2: 0x8227, 4: 0x1908}
_GL_INTEGER_LAYOUTS = {1: 0x8D94, 2: 0x8228, 4: 0x8D99}
_GL_NEAREST = 0x2600
_CACHED_PROGRAMS = 32
# Mesa writes "0:5(6): error", NVIDIA "0(5) : error", AMD and Intel "ERROR: 0:5:".
_LOG_LINE = re.compile(r"\b0[:(](\d+)")


@dataclass(frozen=True, eq=False)
class Texture:
    handle: "moderngl.Texture"
    format: Format
    size: Size


@dataclass(eq=False)
class CompiledKernel:
    handle: int
    users: int = 0
    warm: bool = False


class GLDevice:
    def __init__(self, context: "moderngl.Context", address_of: Callable[[str], int]) -> None:
        self.context = context
        self.gl = GLCalls(address_of)
        self.info = dict(context.info)
        self.renderer = str(self.info["GL_RENDERER"])
        self.is_software = "llvmpipe" in self.renderer
        self.compilations = 0
        self.dispatches = 0
        self.textures: set[Texture] = set()
        self._programs: OrderedDict[str, CompiledKernel] = OrderedDict()
        context.error  # noqa: B018 - reading it clears what the limit queries left

    @property
    def program_count(self) -> int:
        return len(self._programs)

    def acquire_program(self, shader: Shader, index: int, spans: list[Span]) -> CompiledKernel:
        """Compiles a kernel, unless its text is cached. Lower `users` when done with it."""
        text = shader.kernel_text(index)
        if text not in self._programs:
            idle = [key for key, program in self._programs.items() if not program.users]
            for key in idle[: max(0, len(idle) + 1 - _CACHED_PROGRAMS)]:
                self.gl.delete_program(self._programs.pop(key).handle)
            with timed(spans, Activity.COMPILE, shader.plan.kernels[index].name):
                self._programs[text] = CompiledKernel(self._compile(shader, text))
        self._programs.move_to_end(text)
        self._programs[text].users += 1
        return self._programs[text]

    def _compile(self, shader: Shader, text: str) -> int:
        self.compilations += 1
        source = ctypes.c_char_p(text.encode("ascii"))
        handle = int(self.gl.create_program(gl_calls.COMPUTE_SHADER, 1, ctypes.byref(source)))
        linked = ctypes.c_int()
        self.gl.program_status(handle, gl_calls.LINK_STATUS, ctypes.byref(linked))
        if linked.value:
            return handle
        buffer = ctypes.create_string_buffer(2000)
        self.gl.program_log(handle, len(buffer), None, buffer)
        self.gl.delete_program(handle)
        log = buffer.value.decode(errors="replace").strip()
        lines = (int(number) - 1 for number in _LOG_LINE.findall(log))
        nodes = (
            node for line in lines for each in shader.line_nodes[line : line + 1] for node in each
        )
        raise GraphError(Diagnostic(next(nodes, None), f"the driver refused the shader: {log}"))

    def create_texture(self, node: str, image_format: Format, size: Size) -> Texture:
        largest = int(self.info["GL_MAX_TEXTURE_SIZE"])
        if max(size) > largest:
            message = "{}x{} is more than this device's limit of {} pixels a side"
            raise GraphError(Diagnostic(node, message.format(*size, largest)))
        dtype = MODERNGL_DTYPES[image_format.storage]
        handle = self.context.texture(size, image_format.channels, dtype=dtype)
        if self.context.error != "GL_NO_ERROR":
            handle.release()
            message = "the device has no room for {}x{} pixels of {}"
            raise GraphError(Diagnostic(node, message.format(*size, image_format)))
        handle.filter = (_GL_NEAREST, _GL_NEAREST)
        if image_format.channels == 1:
            handle.swizzle = "RRR1"  # grey is copied to RGB
        texture = Texture(handle, image_format, size)
        self.textures.add(texture)
        return texture

    def release_texture(self, texture: Texture) -> None:
        self.textures.remove(texture)
        texture.handle.release()

    def upload(self, texture: Texture, pixels: Array, at: Size = (0, 0)) -> None:
        assert pixels.flags.c_contiguous and pixels.dtype == texture.format.dtype
        assert pixels.shape[2] == texture.format.channels
        texture.handle.use(0)
        self.gl.pixel_store(gl_calls.UNPACK_ALIGNMENT, 1)
        region = (*at, pixels.shape[1], pixels.shape[0])
        transfer = _transfer_format(texture.format)
        self.gl.set_image(gl_calls.TEXTURE_2D, 0, *region, *transfer, pixels.ctypes.data)
        self.check("uploading an image")

    def download(self, texture: Texture) -> Array:
        pixels = np.empty((*texture.size[::-1], texture.format.channels), texture.format.dtype)
        texture.handle.use(0)
        self.gl.pixel_store(gl_calls.PACK_ALIGNMENT, 1)
        transfer = _transfer_format(texture.format)
        self.gl.get_image(gl_calls.TEXTURE_2D, 0, *transfer, pixels.ctypes.data)
        self.check("reading an image back")
        return pixels

    def check(self, doing: str) -> None:
        """OpenGL fails silently unless it is asked."""
        if (error := self.context.error) != "GL_NO_ERROR":
            raise DeviceError(f"{self.renderer} reported {error} while {doing}")

    def close(self) -> None:
        for texture in list(self.textures):
            self.release_texture(texture)
        while self._programs:
            self.gl.delete_program(self._programs.popitem()[1].handle)


def _transfer_format(image_format: Format) -> tuple[int, int]:
    layouts = _GL_LAYOUTS if image_format.scalar is Scalar.FLOAT else _GL_INTEGER_LAYOUTS
    return layouts[image_format.channels], _GL_TYPES[image_format.storage]
