"""The fifteen pixel formats, and how values are stored in them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelgraph.graphs.datatypes import Array, Scalar, ValueType

COLOR_SPACES = ("srgb", "linear", "data")

_STORAGE = {
    "8": (np.uint8, Scalar.FLOAT),
    "16f": (np.float16, Scalar.FLOAT),
    "32f": (np.float32, Scalar.FLOAT),
    "32i": (np.int32, Scalar.INT),
    "32ui": (np.uint32, Scalar.UINT),
}
_LAYOUTS = {4: "rgba", 2: "rg", 1: "r"}


@dataclass(frozen=True)
class Format:
    """A texture format. It prints as GLSL's layout qualifier."""

    channels: int
    storage: str

    def __str__(self) -> str:
        return _LAYOUTS[self.channels] + self.storage

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_STORAGE[self.storage][0])

    @property
    def scalar(self) -> Scalar:
        """What a shader sees of one channel."""
        return _STORAGE[self.storage][1]

    @property
    def pixel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    def encode(self, values: Array) -> Array:
        """Shader values as this format stores them."""
        with np.errstate(all="ignore"):
            if self.storage == "8":
                values = to_levels(values.astype(np.float32, copy=False))
            return values.astype(self.dtype)

    def decode(self, stored: Array) -> Array:
        """Stored values as a shader reads them."""
        values = stored.astype(self.scalar.dtype, copy=False)
        return values / np.float32(255) if self.storage == "8" else values


FORMATS = {
    str(image_format): image_format
    for channels in _LAYOUTS
    for image_format in (Format(channels, storage) for storage in _STORAGE)
}


def lossless_format(kind: ValueType) -> Format:
    storage = {Scalar.INT: "32i", Scalar.UINT: "32ui"}.get(kind.scalar, "32f")
    return Format(4 if kind.size == 3 else kind.size, storage)


def inherited_space(labels: Collection[str]) -> str:
    """The colour space of what is made from images with these labels."""
    return next((label for label in ("linear", "srgb", "data") if label in labels), "srgb")


def to_srgb(light: Array) -> Array:
    """Linear light as sRGB encodes it. What is negative or NaN is black."""
    light = np.fmax(light, 0)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def to_levels(values: Array, top: int = 255) -> Array:
    """The nearest of the levels 0..top. Ties go to the even level, and NaN to 0."""
    levels: Array = np.rint(np.fmin(np.fmax(values, 0), 1) * np.float32(top))
    return levels


def to_rgba(pixels: Array, one: float) -> Array:
    """(h, w, 1..4) as four channels: grey is copied to RGB, missing blue is 0, alpha `one`."""
    channels = pixels.shape[-1]
    if channels == 4:
        return pixels
    rgba = np.zeros((*pixels.shape[:-1], 4), pixels.dtype)
    rgba[..., : 3 if channels == 1 else channels] = pixels
    rgba[..., 3] = one
    return rgba
