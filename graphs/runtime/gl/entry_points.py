"""The OpenGL calls that moderngl lacks, or that can take long.

moderngl holds Python's interpreter lock during every call, so a long dispatch on one thread would
freeze the others. ctypes releases the lock.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_int, c_ssize_t, c_uint, c_uint64, c_void_p
from typing import Any

COMPUTE_SHADER = 0x91B9
LINK_STATUS = 0x8B82
TIMESTAMP = 0x8E28
QUERY_RESULT = 0x8866
QUERY_RESULT_AVAILABLE = 0x8867
TEXTURE_2D = 0x0DE1
TEXTURE_3D = 0x806F
TEXTURE_INTERNAL_FORMAT = 0x1003
STATIC_DRAW = 0x88E4
COPY_READ_BUFFER = 0x8F36
COPY_WRITE_BUFFER = 0x8F37
PIXEL_PACK_BUFFER = 0x88EB
PIXEL_UNPACK_BUFFER = 0x88EC
DISPATCH_INDIRECT_BUFFER = 0x90EE
MAX_COMPUTE_SHARED_MEMORY_SIZE = 0x8262
MAX_SHADER_STORAGE_BLOCK_SIZE = 0x90DE
CURRENT_AVAILABLE_VIDMEM_NVX = 0x9049
TEXTURE_FREE_MEMORY_ATI = 0x87FC
PACK_ALIGNMENT = 0x0D05
UNPACK_ALIGNMENT = 0x0CF5
# Later fetches, image and buffer accesses, indirect dispatches and transfers see a kernel's writes.
BARRIERS = 0x008 | 0x020 | 0x2000 | 0x040 | 0x100 | 0x200


class GLCalls:
    def __init__(self, address_of: Callable[[str], int]) -> None:
        prototype = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)

        def load(name: str, result: Any, *arguments: Any) -> Any:
            return prototype(result, *arguments)(address_of(name))

        self.create_program = load("glCreateShaderProgramv", c_uint, c_uint, c_int, c_void_p)
        self.program_status = load("glGetProgramiv", None, c_uint, c_uint, c_void_p)
        self.program_log = load("glGetProgramInfoLog", None, c_uint, c_int, c_void_p, c_void_p)
        self.delete_program = load("glDeleteProgram", None, c_uint)
        self.use_program = load("glUseProgram", None, c_uint)
        self.set_uniform = load("glUniform4ui", None, c_int, *[c_uint] * 4)
        self.dispatch = load("glDispatchCompute", None, c_uint, c_uint, c_uint)
        self.memory_barrier = load("glMemoryBarrier", None, c_uint)
        self.flush = load("glFlush", None)
        self.finish = load("glFinish", None)
        self.pixel_store = load("glPixelStorei", None, c_uint, c_int)
        self.get_image = load("glGetTexImage", None, c_uint, c_int, c_uint, c_uint, c_void_p)
        self.set_image = load(
            "glTexSubImage2D", None, c_uint, *[c_int] * 5, c_uint, c_uint, c_void_p
        )
        self.set_volume = load(
            "glTexSubImage3D", None, c_uint, *[c_int] * 7, c_uint, c_uint, c_void_p
        )
        self.size_image = load("glTexStorage2D", None, c_uint, c_int, c_uint, *[c_int] * 2)
        self.size_volume = load("glTexStorage3D", None, c_uint, c_int, c_uint, *[c_int] * 3)
        self.image_property = load(
            "glGetTexLevelParameteriv", None, c_uint, c_int, c_uint, c_void_p
        )
        self.size_buffer = load("glBufferData", None, c_uint, c_ssize_t, c_void_p, c_uint)
        self.dispatch_indirect = load("glDispatchComputeIndirect", None, c_ssize_t)
        self.bind_buffer = load("glBindBuffer", None, c_uint, c_uint)
        self.get_buffer = load("glGetBufferSubData", None, c_uint, c_ssize_t, c_ssize_t, c_void_p)
        self.set_buffer = load("glBufferSubData", None, c_uint, c_ssize_t, c_ssize_t, c_void_p)
        self.copy_buffer = load("glCopyBufferSubData", None, c_uint, c_uint, *[c_ssize_t] * 3)
        self.copy_image = load(
            "glCopyImageSubData", None, *[c_uint, c_uint, *[c_int] * 4] * 2, *[c_int] * 3
        )
        self.create_buffers = load("glGenBuffers", None, c_int, c_void_p)
        self.delete_buffers = load("glDeleteBuffers", None, c_int, c_void_p)
        self.map_buffer = load("glMapBufferRange", c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint)
        self.create_fence = load("glFenceSync", c_void_p, c_uint, c_uint)
        self.await_fence = load("glClientWaitSync", c_uint, c_void_p, c_uint, c_uint64)
        self.delete_fence = load("glDeleteSync", None, c_void_p)
        # These two are newer than OpenGL 4.3, and may be null.
        self.buffer_storage = load("glBufferStorage", None, c_uint, c_ssize_t, c_void_p, c_uint)
        self.get_region = load(
            "glGetTextureSubImage", None, c_uint, *[c_int] * 7, c_uint, c_uint, c_int, c_void_p
        )
        self.get_integer = load("glGetInteger64v", None, c_uint, c_void_p)
        self.get_integers = load("glGetIntegerv", None, c_uint, c_void_p)
        self.create_queries = load("glGenQueries", None, c_int, c_void_p)
        self.delete_queries = load("glDeleteQueries", None, c_int, c_void_p)
        self.query_counter = load("glQueryCounter", None, c_uint, c_uint)
        self.query_result = load("glGetQueryObjectui64v", None, c_uint, c_uint, c_void_p)
