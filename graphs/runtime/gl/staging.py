"""Moves large arrays through host memory that stays mapped, a band of rows at a time.

NVIDIA's own transfers take up to four times as long. Mapping the data's own buffer is no cure, as
the driver then moves that buffer to the host, where kernels are slow.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import DeviceError
from kernelgraph.graphs.runtime.gl import entry_points
from kernelgraph.graphs.runtime.gl.entry_points import GLCalls

EXTENSIONS = frozenset({"GL_ARB_buffer_storage", "GL_ARB_get_texture_sub_image"})
# Below this, waiting for the extra copy costs more than it gains.
LEAST_BYTES = 2**18
BAND_BYTES = 2**22
_READ, _WRITE, _PERSISTENT, _COHERENT, _ON_HOST = 0x1, 0x2, 0x40, 0x80, 0x200
_MAPPING = _READ | _WRITE | _PERSISTENT | _COHERENT
_COMMANDS_COMPLETE, _FLUSH_FIRST = 0x9117, 0x1
_TIMED_OUT, _WAIT_FAILED = 0x911B, 0x911D
_SECOND = 10**9

# Copies on the device: given the first row, the rows, and their address in the bound buffer.
Move = Callable[[int, Array, int], None]


class Staging:
    """It has room for two bands, so the host copies one while the device copies the other."""

    def __init__(
        self, gl: GLCalls, least_bytes: int = LEAST_BYTES, band_bytes: int = BAND_BYTES
    ) -> None:
        self._gl, self._least_bytes, self._band_bytes = gl, least_bytes, band_bytes
        self._buffer = ctypes.c_uint()
        self._address: int | None = None
        # For each half, by its offset, the fence after the last copy that uses it.
        self._fences: dict[int, int] = {}
        self._offset = 0

    def suits(self, array: Array) -> bool:
        return array.nbytes >= self._least_bytes and array[0].nbytes <= self._band_bytes

    def open(self) -> bool:
        """Whether the driver has given it the memory. A refusal leaves an OpenGL error."""
        if not self._buffer.value:
            gl, target, size = self._gl, entry_points.COPY_WRITE_BUFFER, 2 * self._band_bytes
            gl.create_buffers(1, ctypes.byref(self._buffer))
            with self._bound_as(target):
                gl.buffer_storage(target, size, None, _MAPPING | _ON_HOST)
                self._address = gl.map_buffer(target, 0, size, _MAPPING)
        return self._address is not None

    def send(self, array: Array, target: int, move: Move) -> None:
        with self._bound_as(target):
            for first, band, offset in self._bands(array):
                ctypes.memmove(self._when_free(offset), band.ctypes.data, band.nbytes)
                move(first, band, offset)
                self._fence(offset)

    def fetch(self, array: Array, target: int, move: Move) -> None:
        arriving: list[tuple[Array, int]] = []

        def take() -> None:
            band, offset = arriving.pop(0)
            ctypes.memmove(band.ctypes.data, self._when_free(offset), band.nbytes)

        with self._bound_as(target):
            for first, band, offset in self._bands(array):
                move(first, band, offset)
                self._fence(offset)
                arriving.append((band, offset))
                if arriving[1:]:
                    take()
            take()

    def _bands(self, array: Array) -> Iterator[tuple[int, Array, int]]:
        rows = self._band_bytes // array[0].nbytes
        for first in range(0, len(array), rows):
            self._offset = self._band_bytes - self._offset
            yield first, array[first : first + rows], self._offset

    @contextmanager
    def _bound_as(self, target: int) -> Iterator[None]:
        """A pixel buffer that stayed bound would capture every later transfer."""
        self._gl.bind_buffer(target, self._buffer.value)
        try:
            yield
        finally:
            self._gl.bind_buffer(target, 0)

    def _fence(self, offset: int) -> None:
        self._gl.delete_fence(self._fences.get(offset))
        self._fences[offset] = self._gl.create_fence(_COMMANDS_COMPLETE, 0)
        self._gl.flush()

    def _when_free(self, offset: int) -> int:
        """The address of a half, once the device is done with it."""
        outcome = _TIMED_OUT
        while offset in self._fences and outcome == _TIMED_OUT:
            outcome = self._gl.await_fence(self._fences[offset], _FLUSH_FIRST, _SECOND)
        if outcome == _WAIT_FAILED:
            raise DeviceError("the GPU failed while data was on its way")
        assert self._address is not None
        return self._address + offset

    def close(self) -> None:
        while self._fences:
            self._gl.delete_fence(self._fences.popitem()[1])
        self._gl.delete_buffers(1, ctypes.byref(self._buffer))
        self._buffer.value, self._address = 0, None
