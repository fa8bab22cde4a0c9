"""Turns the arrays that users give into pixels of one of the formats."""

from dataclasses import dataclass

import numpy as np

from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.formats import Format, to_rgba


@dataclass(frozen=True, eq=False)
class Image:
    """Contiguous (height, width, channels) pixels. They may be the caller's own: never write."""

    pixels: Array
    format: Format
    color_space: str

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]


def to_image(data: object, declared: Format | None, color_space: str | None = None) -> Image:
    array = _with_channel_axis(data)
    image_format = declared or _natural_format(array)
    pixels = _in_storage(array, image_format)
    if pixels.shape[2] != image_format.channels:
        one = 255 if image_format.storage == "8" else 1
        pixels = to_rgba(pixels, one)[..., : image_format.channels]
    label = color_space or ("srgb" if array.dtype == np.uint8 else "data")
    return Image(np.ascontiguousarray(pixels), image_format, label)


def without_channel_axis(pixels: Array) -> Array:
    """As arrays leave the product: one channel has no axis."""
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _with_channel_axis(data: object) -> Array:
    try:
        array = np.asarray(data)
    except (ValueError, TypeError) as error:
        raise NodeError(f"expected an array of numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise NodeError(f"expected an array of real numbers, not of {array.dtype}")
    if array.ndim not in (2, 3) or 0 in array.shape or (array.ndim == 3 and array.shape[2] > 4):
        raise NodeError(
            "expected the shape (height, width) or (height, width, 1 to 4 channels), "
            f"not {array.shape}"
        )
    return np.atleast_3d(array.astype(array.dtype.newbyteorder("="), copy=False))


def _natural_format(array: Array) -> Format:
    channels = 4 if array.shape[2] == 3 else array.shape[2]
    kind, width = array.dtype.kind, array.dtype.itemsize
    if array.dtype in (np.uint8, np.bool_):
        return Format(channels, "8")
    if kind == "f" or width <= 2:
        return Format(channels, "16f" if array.dtype == np.float16 else "32f")
    unsigned = kind == "u" or (width == 8 and array.max() >= 2**31)
    return Format(channels, "32ui" if unsigned else "32i")


def _in_storage(array: Array, image_format: Format) -> Array:
    if array.dtype == image_format.dtype:
        return array
    is_integer = array.dtype.kind in "iu"
    if image_format.scalar is not Scalar.FLOAT:
        with np.errstate(invalid="ignore"):
            stored = array.astype(image_format.dtype)
        if not np.array_equal(stored, array):
            wrong = array[stored != array][0]
            raise NodeError(f"the format {image_format} cannot hold the value {wrong}")
        return stored
    if is_integer and array.dtype.itemsize <= 2:
        array = np.maximum(array / np.float32(np.iinfo(array.dtype).max), -1)
    elif is_integer and image_format.storage == "8":
        raise NodeError(f"{image_format} takes uint8 levels or floats in 0..1, not {array.dtype}")
    return image_format.encode(array)
