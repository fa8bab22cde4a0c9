"""Buffers and textures that stay on a backend from one call to the next."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kernelgraph.graphs.composites import WireType, stride
from kernelgraph.graphs.datatypes import Array, Scalar, ValueType
from kernelgraph.graphs.diagnostics import DataError, NodeError, quoted, unknown
from kernelgraph.graphs.formats import FORMATS, Format
from kernelgraph.graphs.ir.resources import size_text
from kernelgraph.graphs.limits import MAX_ELEMENTS
from kernelgraph.graphs.runtime.calls.memory import Memory, memory_of
from kernelgraph.graphs.runtime.cells import Cell
from kernelgraph.graphs.runtime.contents import (
    Footprint,
    Holding,
    natural_format,
    to_contents,
    with_channel_axis,
)
from kernelgraph.graphs.runtime.elements import array_type, element_of, pack, unpack
from kernelgraph.graphs.runtime.patches import fitted_patch
from kernelgraph.graphs.user_arrays import plain_array


class Layout:
    """All there is to know of resident data but its values. A buffer's has an element."""

    def __init__(self, memory: Memory, footprint: Footprint, element: WireType | None) -> None:
        self.memory, self.footprint, self.element = memory, footprint.flat, element
        self.format, self.rank = footprint.format, len(self.footprint.size)
        self.type: type[Resident] = Buffer if element else Texture
        # Texts, as Python keeps their hashes.
        self.kind = f"{self.type.__name__} {self.rank} {self.format or repr(element)}"
        self.key = f"{memory.backend} {self.footprint.size} {self.kind}"
        # The type of a buffer's array, if that has the very bytes of its words.
        self._unpadded: np.dtype[Any] | None = None
        if isinstance(element, ValueType) and element.size == footprint.depth:
            self._unpadded = None if element.scalar is Scalar.BOOL else element.scalar.dtype

    def __str__(self) -> str:
        size = size_text(self.footprint.size)
        if self.element:
            return f"Buffer of {size} {self.element}"
        return f"{size} {self.format} Texture"

    def for_user(self, stored: Array) -> Array:
        if self.element:
            stored = stored[: self.footprint.size[0]]
            if self._unpadded is None:
                return unpack(stored, self.element)
            stored = stored.view(self._unpadded)
        return stored[..., 0] if stored.shape[-1] == 1 else stored

    def of_length(self, length: int) -> "Layout":
        return Layout(self.memory, self.footprint._replace(size=(length,)), self.element)

    def filled(self, stored: Array | None) -> "Resident":
        """With this data, or with zeros."""
        resident = object.__new__(self.type)
        resident._start(self, stored)
        return resident

    def around(self, cell: Cell) -> "Resident":
        """The object that owns a cell from now on."""
        resident = object.__new__(self.type)
        resident._layout, resident._key, resident._cell = self, self.key, cell
        return resident


class Resident:
    """What a Buffer and a Texture share."""

    __slots__ = ("__weakref__", "_cell", "_key", "_layout")

    _layout: Layout
    _cell: Cell
    # Equal for data that can take each other's place in a call. None once it is released.
    _key: str | None

    def _start(self, layout: Layout, array: Array | None) -> None:
        memory, footprint = layout.memory, layout.footprint
        if not 1 <= math.prod(footprint.size) <= MAX_ELEMENTS:
            raise NodeError(f"its size is {size_text(footprint.size)}, not 1 to 2^30 elements")
        self._layout, self._key, self._cell = layout, layout.key, Cell()

        def fill() -> None:
            memory.require_room(footprint)
            memory.fill(self._cell, footprint, footprint.zeros() if array is None else array)

        memory.call(fill)

    @property
    def _kind(self) -> str:
        """Equal for data of one class, rank and format or element, whatever its size."""
        return self._layout.kind

    @property
    def backend(self) -> str:
        """Where it lives: "gl", "wgpu" or "numpy"."""
        return self._layout.memory.backend

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its array."""
        footprint, element = self._layout.footprint, self._layout.element
        if element:
            return *footprint.size, *array_type(element).shape
        return footprint.shape if footprint.depth > 1 else footprint.shape[:-1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its array."""
        element = self._layout.element
        return array_type(element).base if element else self._layout.footprint.dtype

    def __len__(self) -> int:
        return self._layout.footprint.size[-1]

    def upload(self, array: ArrayLike, at: int | Sequence[int] | None = None) -> None:
        """Replaces the data, or the part that starts `at` an index, (x, y) or (x, y, z)."""
        layout, cell = self._layout, self._live_cell()
        memory, footprint, noun = layout.memory, layout.footprint, type(self).__name__.lower()
        with _about(type(self)):
            holding = Holding(layout.rank, None, layout.element)
            patch, start = fitted_patch(array, at, footprint, holding, noun)
        if patch.shape == footprint.shape:
            memory.call(lambda: memory.fill(cell, footprint, patch))
        else:
            memory.call(lambda: memory.patch(cell, patch, start))

    def download(self) -> Array:
        """Waits for the calls so far, and copies the data into a new array."""
        layout, cell = self._layout, self._live_cell()
        return layout.for_user(layout.memory.call(lambda: layout.memory.read(cell)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError(f"a {type(self).__name__} becomes an array only by a copy")
        return np.asarray(self.download(), dtype)

    def wait(self) -> None:
        """Returns once the calls so far are done, or raises the fault of one that wrote this."""
        memory, cell = self._layout.memory, self._live_cell()
        memory.call(lambda: memory.wait(cell))

    def release(self) -> None:
        """Frees the data once the calls so far are done with it. Doing so again does nothing."""
        self._key = None
        self._layout.memory.drop(self._cell, is_for_good=True)

    def __del__(self) -> None:
        try:
            memory = self._layout.memory
        except AttributeError:  # its array was refused
            return
        memory.drop(self._cell)

    def __enter__(self) -> Self:
        self._live_cell()
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<{self._layout}, {f'on {self.backend}' if self._key else 'released'}>"

    def __reduce__(self) -> NoReturn:
        raise DataError(f"a {type(self).__name__} cannot be copied or pickled; use its download()")

    def _live_cell(self) -> Cell:
        if self._key is None:
            raise DataError(f"this {self._layout} is released, and its data is gone")
        return self._cell


class Buffer(Resident):
    """Numbers, vectors, matrices or structs that stay on a backend.

    The array's shape is (n,), (n, 2 to 4) or (n, rows, columns), and a structured one has structs.
    """

    __slots__ = ()

    def __init__(self, array: ArrayLike, *, backend: str | None = None) -> None:
        with _about(Buffer):
            given = plain_array(array)
            words = pack(given, element := element_of(given))
            self._start(_buffer_layout(len(words), element, backend), words)

    @classmethod
    def zeros(
        cls,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        backend: str | None = None,
    ) -> Self:
        """The buffer of `np.zeros(shape, dtype)`."""
        with _about(Buffer):
            hollow, buffer = _hollow(shape, dtype), object.__new__(cls)
            element = element_of(hollow)
            buffer._start(_buffer_layout(len(hollow), element, backend), None)
        return buffer


class Texture(Resident):
    """An image or a volume that stays on a backend.

    Its format follows the array unless one is named. Three axes are an image with channels, unless
    `dimensions` is 3.
    """

    __slots__ = ()

    def __init__(
        self,
        array: ArrayLike,
        format: str | None = None,
        *,
        dimensions: int | None = None,
        backend: str | None = None,
    ) -> None:
        with _about(Texture):
            given = plain_array(array)
            contents = to_contents(given, Holding(_rank(given, dimensions), _format(format)))
            self._start(Layout(memory_of(backend), contents.footprint, None), contents.array)

    @classmethod
    def zeros(
        cls,
        shape: Sequence[int],
        format: str | None = None,
        *,
        dimensions: int | None = None,
        backend: str | None = None,
    ) -> Self:
        """Zeros in every channel, for an array's shape. By default they are float32."""
        with _about(Texture):
            hollow, texture = _hollow(shape, np.float32), object.__new__(cls)
            hollow = with_channel_axis(hollow, _rank(hollow, dimensions))
            chosen = _format(format) or natural_format(hollow)
            footprint = Footprint(hollow.shape[-2::-1], chosen, chosen.channels)
            texture._start(Layout(memory_of(backend), footprint, None), None)
        return texture

    @property
    def format(self) -> str:
        """Such as "rgba8" or "r32f"."""
        return str(self._layout.format)

    @property
    def dimensions(self) -> int:
        """2 for an image, and 3 for a volume."""
        return self._layout.rank


@contextmanager
def _about(kind: type) -> Iterator[None]:
    try:
        yield
    except NodeError as error:
        raise DataError(f"{kind.__name__}: {error}") from None


def _buffer_layout(length: int, element: WireType, backend: str | None) -> Layout:
    return Layout(memory_of(backend), Footprint((length,), None, stride(element)), element)


def _hollow(shape: Any, dtype: DTypeLike) -> Array:
    """An array of zeros that takes no memory."""
    try:
        sides = [operator.index(side) for side in (shape if np.iterable(shape) else [shape])]
        one = np.zeros((), dtype)
        return np.broadcast_to(one, (*sides, *one.shape))
    except (TypeError, ValueError) as error:
        raise NodeError(f"there are no zeros of the shape {quoted(shape)} ({error})") from None


def _rank(array: Array, dimensions: object) -> int:
    if dimensions is None:
        rank = 3 if array.ndim > 3 else 2
    elif isinstance(dimensions, int | np.integer) and dimensions in (2, 3):
        rank = int(dimensions)
    else:
        raise NodeError(f"`dimensions` is 2 or 3, not {quoted(dimensions)}")
    if rank == 2 and (array.ndim > 3 or array.shape[2:] > (4,)):
        raise NodeError(
            f"an image has the shape (height, width) or (height, width, 1 to 4 channels), not "
            f"{array.shape}; for a volume, give dimensions=3"
        )
    return rank


def _format(name: object) -> Format | None:
    if name is not None and not (isinstance(name, str) and name in FORMATS):
        raise NodeError(unknown("format", str(name), FORMATS))
    return FORMATS[name] if name else None
