"""What a traced function's arguments are: parameters, images, buffers, or Python's own."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum
from inspect import Parameter
from typing import Any, NamedTuple

import numpy as np

from kernelgraph.app.editing.array_types import SCALARS, is_volume
from kernelgraph.app.editing.spelling import spelled
from kernelgraph.app.tracing.values import Value, apply, draft_for
from kernelgraph.graphs.datatypes import Scalar, ValueType, to_numbers
from kernelgraph.graphs.diagnostics import DataError, EditError, NodeError, quoted
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.model.graph import Node
from kernelgraph.graphs.runtime.calls.resident import Resident
from kernelgraph.graphs.runtime.contents import natural_format, with_channel_axis


class Stated(Enum):
    """What an annotation, or `static`, says of an argument."""

    BUFFER = "Buffer"
    TEXTURE = "Texture"
    FLOAT = "float"
    INT = "int"
    BOOL = "bool"
    STATIC = "static"


@dataclass(frozen=True)
class Static:
    """Python's own value."""

    key: Hashable
    value: object = field(compare=False)


class Image(NamedTuple):
    rank: int
    format: Format


class Elements(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


Kind = ValueType | Image | Elements | Static
FLOAT_IMAGE = Image(2, Format(4, "32f"))


@dataclass(frozen=True)
class Argument:
    name: str
    stated: Stated | None
    # A number or a vector, if that is its default.
    default: Any

    @staticmethod
    def of(parameter: Parameter, is_static: bool) -> "Argument":
        stated = Stated.STATIC if is_static else _stated_by(parameter.annotation)
        default = parameter.default
        try:
            to_numbers(None if isinstance(default, np.ndarray | Enum) else default)
        except NodeError:
            default = None
        return Argument(
            parameter.name, stated, tuple(default) if type(default) is list else default
        )

    @property
    def takes_floats(self) -> bool:
        """Whether every float is of one kind for it."""
        is_float = self.default is None or _scalar(self.default) is Scalar.FLOAT
        return self.stated is Stated.FLOAT or (self.stated is None and is_float)

    def kind_of(self, value: object) -> Kind:
        try:
            return self._kind_of(value)
        except (NodeError, ValueError) as error:
            raise DataError(f"argument {quoted(self.name)}: {error}") from None

    def _kind_of(self, value: Any) -> Kind:
        if self.stated is Stated.STATIC:
            return _static(value)
        is_data = self.stated in (Stated.BUFFER, Stated.TEXTURE) and value is not None
        if isinstance(value, os.PathLike) or (is_data and isinstance(value, str)):
            return Elements(np.dtype("f4"), ()) if self.stated is Stated.BUFFER else FLOAT_IMAGE
        if isinstance(value, str | Enum):  # NumPy's text and IntEnum would pass for numbers
            return _static(value)
        if isinstance(value, Resident):
            return _resident(value)
        if isinstance(value, int | float | np.generic | list | tuple) and not is_data:
            return self._number(value)
        if not (is_data or hasattr(value, "__array__")):
            return _static(value)
        array = value if hasattr(value, "chunks") else np.asarray(value)
        is_vector = np.shape(self.default) == array.shape or self.stated is not None
        if not is_data and (array.ndim == 0 or is_vector):
            return self._number(array)
        is_flat = array.ndim == 1 and self.stated is not Stated.TEXTURE
        if self.stated is Stated.BUFFER or is_flat or array.dtype.names:
            return Elements(array.dtype, array.shape[1:])
        return _image(array)

    def _number(self, value: object) -> ValueType:
        """Of its annotation's type, or else of its default's while that can hold it."""
        try:
            numbers = to_numbers(value)
        except NodeError as error:
            raise NodeError(f"{error}; pass data as a NumPy array") from None
        size = max(len(numbers), np.size(self.default))
        if self.stated:
            return ValueType(Scalar(self.stated.value), size)
        offers = [_scalar(each) for each in (self.default, value) if each is not None]
        if offers[0] is Scalar.BOOL and offers[-1] is not Scalar.BOOL:
            del offers[0]
        fitting = (scalar for scalar in offers if all(map(scalar.holds, numbers)))
        return ValueType(next(fitting, Scalar.FLOAT), size)

    def stand_in(self, kind: Kind, value: object) -> object:
        """Adds its node to the draft, and gives what the function gets."""
        match kind:
            case Static():
                return kind.value
            case ValueType():
                settings = {"type": str(kind), "default": self._first_value(kind, value)}
                return apply("parameter", {}, settings, self.name)
            case Elements():
                return self._buffer(kind)
        return self._texture(kind)

    def _first_value(self, kind: ValueType, value: object) -> object:
        for numbers in (self.default, value):
            try:
                kind.array(to_numbers(numbers))
                return spelled(numbers)
            except NodeError:
                continue
        return 0

    def _buffer(self, kind: Elements) -> Value:
        draft = draft_for("a buffer")
        try:
            element = draft.type_for(*kind, self.name.title())
        except EditError as error:
            raise DataError(f"argument {quoted(self.name)}: {error}") from None
        data = apply("buffer_input", {}, {"type": element}, self.name)
        return draft.keep(data, Node("write_buffer"))

    def _texture(self, kind: Image) -> Value:
        settings = {"dimensions": "3D"} if kind.rank == 3 else {}
        # Floats of any depth share a graph.
        if kind.format.scalar is not Scalar.FLOAT:
            settings["format"] = str(kind.format)
        data = apply("texture_input", {}, settings, self.name)
        if kind.format.channels < 4:
            data._wire = getattr(data, "xy"[: kind.format.channels])._wire
        return data._draft.keep(data, Node("write", {"format": str(kind.format)}))


def _stated_by(annotation: object) -> Stated | None:
    """It is read as text, so that it need not be evaluated."""
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    words = {name.rpartition(".")[2] for name in re.findall(r"[\w.]+", text)}
    words -= {"Optional", "Union", "None", "ForwardRef"}
    return next((each for each in Stated if {each.value} == words), None)


def _scalar(value: Any) -> Scalar:
    return SCALARS.get(np.asarray(value).dtype.kind, Scalar.FLOAT)


def _static(value: object) -> Static:
    return Static(_key_of(value), value)


def _key_of(value: object) -> Hashable:
    """With the types in it, which keep 1, 1.0 and True apart."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, list | tuple | dict):
        return type(value), *map(_key_of, value.items() if isinstance(value, dict) else value)
    try:
        hash(value)
    except TypeError:
        raise NodeError(
            f"expected an array, a number, or a value that can be hashed, not {quoted(value)}"
        ) from None
    return type(value), value


def _resident(data: Resident) -> Kind:
    layout = data._layout
    return (
        Image(layout.rank, layout.format) if layout.format else Elements(data.dtype, data.shape[1:])
    )


def _image(array: Any) -> Image:
    rank = 3 if is_volume(array.shape) else 2
    # A sample, as the format must not follow the values.
    sample = np.zeros((1,) * min(rank, array.ndim) + array.shape[rank:], array.dtype)
    return Image(rank, natural_format(with_channel_axis(sample, rank)))
