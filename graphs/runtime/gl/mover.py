"""Gives a context's textures and buffers their room, and copies arrays to and from them."""

import ctypes
from functools import partial
from typing import TYPE_CHECKING

from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.device import Storage
from kernelgraph.graphs.runtime.gl import entry_points, staging
from kernelgraph.graphs.runtime.gl.entry_points import COPY_READ_BUFFER, COPY_WRITE_BUFFER, GLCalls

if TYPE_CHECKING:
    import moderngl

_GL_TYPES = {"8": 0x1401, "16f": 0x140B, "32f": 0x1406, "32i": 0x1404, "32ui": 0x1405}
_GL_LAYOUTS = {1: 0x1903, 2: 0x8227, 4: 0x1908}
_GL_INTEGER_LAYOUTS = {1: 0x8D94, 2: 0x8228, 4: 0x8D99}
_TARGETS = {2: entry_points.TEXTURE_2D, 3: entry_points.TEXTURE_3D}


class Mover:
    def __init__(self, context: "moderngl.Context", gl: GLCalls) -> None:
        self._context, self._gl = context, gl
        # Only there is it known to pay: a GPU that shares the host's memory would copy twice.
        pays = "NVIDIA" in context.info["GL_VENDOR"] and context.extensions >= staging.EXTENSIONS
        self.staging = staging.Staging(gl) if pays else None

    def enlarge(self, storage: Storage) -> None:
        """To its footprint. What it has held is lost."""
        footprint, gl = storage.footprint, self._gl
        if footprint.format is None:
            gl.bind_buffer(COPY_WRITE_BUFFER, storage.handle.glo)
            gl.size_buffer(COPY_WRITE_BUFFER, footprint.bytes, None, entry_points.STATIC_DRAW)
            return
        target, held = _TARGETS[len(footprint.size)], ctypes.c_int()
        storage.handle.use(0)
        gl.image_property(target, 0, entry_points.TEXTURE_INTERNAL_FORMAT, ctypes.byref(held))
        # Not glTexImage, during which Mesa stops every context that shares textures.
        make = gl.size_volume if len(footprint.size) == 3 else gl.size_image
        make(target, 1, held.value, *footprint.size)

    def _staging_for(self, array: Array) -> staging.Staging | None:
        if not (self.staging and self.staging.suits(array)):
            return None
        if not self.staging.open():
            self.close()
            self._context.error  # noqa: B018 - reading it clears the refusal
        return self.staging

    def upload(self, storage: Storage, array: Array, at: Size) -> None:
        footprint, gl, staged = storage.footprint, self._gl, self._staging_for(array)
        if footprint.format is None:
            gl.bind_buffer(COPY_WRITE_BUFFER, storage.handle.glo)
            start = at[0] * 4 * footprint.depth
            if not staged:
                gl.set_buffer(COPY_WRITE_BUFFER, start, array.nbytes, array.ctypes.data)
                return

            def move(first: int, band: Array, offset: int) -> None:
                to = start + first * band[0].nbytes
                gl.copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, offset, to, band.nbytes)

            staged.send(array, COPY_READ_BUFFER, move)
            return
        storage.handle.use(0)
        gl.pixel_store(entry_points.UNPACK_ALIGNMENT, 1)
        write = partial(self._write_pixels, footprint.format, at[: len(footprint.size)])
        if staged:
            staged.send(array, entry_points.PIXEL_UNPACK_BUFFER, write)
        else:
            write(0, array, array.ctypes.data)

    def _write_pixels(
        self, image_format: Format, at: Size, first: int, band: Array, address: int
    ) -> None:
        write = self._gl.set_volume if len(at) == 3 else self._gl.set_image
        region = (*at[:-1], at[-1] + first, *band.shape[-2::-1])
        write(_TARGETS[len(at)], 0, *region, *_transfer_format(image_format), address)

    def download(self, storage: Storage, array: Array) -> None:
        footprint, gl, staged = storage.footprint, self._gl, self._staging_for(array)
        if footprint.format is None:
            gl.bind_buffer(COPY_READ_BUFFER, storage.handle.glo)
            if staged:
                staged.fetch(array, COPY_WRITE_BUFFER, self._read_elements)
            else:
                gl.get_buffer(COPY_READ_BUFFER, 0, array.nbytes, array.ctypes.data)
            return
        storage.handle.use(0)  # only a binding is sure to show what another context has written
        gl.pixel_store(entry_points.PACK_ALIGNMENT, 1)
        if staged:
            read = partial(self._read_pixels, footprint.format, storage.handle.glo)
            staged.fetch(array, entry_points.PIXEL_PACK_BUFFER, read)
        else:
            target = _TARGETS[len(footprint.size)]
            gl.get_image(target, 0, *_transfer_format(footprint.format), array.ctypes.data)

    def _read_elements(self, first: int, band: Array, offset: int) -> None:
        start = first * band[0].nbytes
        self._gl.copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, start, offset, band.nbytes)

    def _read_pixels(
        self, image_format: Format, texture: int, first: int, band: Array, offset: int
    ) -> None:
        sides = band.shape[-2::-1]
        region = (0, 0, first, *sides) if len(sides) == 3 else (0, first, 0, *sides, 1)
        self._gl.get_region(
            texture, 0, *region, *_transfer_format(image_format), band.nbytes, offset
        )

    def copy(self, source: Storage, target: Storage) -> None:
        footprint, gl = target.footprint, self._gl
        if footprint.format is None:
            gl.bind_buffer(COPY_READ_BUFFER, source.handle.glo)
            gl.bind_buffer(COPY_WRITE_BUFFER, target.handle.glo)
            gl.copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, 0, 0, footprint.bytes)
        else:
            corner = (_TARGETS[len(footprint.size)], 0, 0, 0, 0)
            sides = (*footprint.size, 1)[:3]
            gl.copy_image(source.handle.glo, *corner, target.handle.glo, *corner, *sides)

    def close(self) -> None:
        if self.staging:
            self.staging.close()
            self.staging = None


def _transfer_format(image_format: Format) -> tuple[int, int]:
    layouts = _GL_LAYOUTS if image_format.scalar is Scalar.FLOAT else _GL_INTEGER_LAYOUTS
    return layouts[image_format.channels], _GL_TYPES[image_format.storage]
