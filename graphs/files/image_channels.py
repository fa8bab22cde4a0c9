"""From a file's channels to one grey, two for (r, g), RGB, or RGBA with straight alpha."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.files.lab import lab_to_srgb
from kernelgraph.graphs.files.tiffs import Directory, Photometric

# For each channel of the picture, the number of the file's. None is a channel of zeros.
Picks = list[int | None]
_PREMULTIPLIED, _STRAIGHT = 1, 2
_TGA_PREMULTIPLIED = 4
_MAIN_LAYERS = ("rgba", "rgb", "combined", "beauty")
_SHORT_NAMES = {"red": "r", "green": "g", "blue": "b", "alpha": "a"}


def exr_picks(names: Sequence[str]) -> Picks:
    """The channels of the main layer, by name. Depth and other layers are no colour or alpha."""
    layers: dict[str, dict[str, int]] = {}
    for index, name in enumerate(names):
        layer, _, part = name.lower().rpartition(".")
        layers.setdefault(layer, {})[_SHORT_NAMES.get(part, part)] = index

    def rank(layer: str) -> tuple[bool, ...]:
        has_color = bool(layers[layer].keys() & set("rgb"))
        is_main = not layer and (has_color or "y" in layers[layer])
        return is_main, layer.rpartition(".")[2] in _MAIN_LAYERS, has_color, not layer

    parts = layers[max(layers, key=rank)]
    if len(parts) == 1:
        return [*parts.values()]
    alpha: Picks = [parts.pop("a")] if "a" in parts else []
    colors: Picks
    if parts.keys() & set("rgb") and len(parts) > 1:
        colors = [parts.get(each) for each in "rgb"[: 3 if "b" in parts else 2]]
    elif "y" in parts and "x" not in parts:
        colors = [parts["y"]]
    else:
        colors = [*parts.values()]
        del colors[4 - len(alpha) :]
    if alpha and len(colors) < 3:
        colors = colors * 3 if len(colors) == 1 else [*colors, None]
    return colors + alpha


def from_tiff(pixels: Array, directory: Directory, is_raw: bool = False) -> Array:
    """`is_raw` unless OpenImageIO has decoded it, which converts some kinds."""
    photometric, extra_samples = directory.photometric, directory.extra_samples
    count = pixels.shape[2]
    extras = dict(enumerate(extra_samples, count - len(extra_samples)))
    alpha = next((at for at, kind in extras.items() if kind in (_PREMULTIPLIED, _STRAIGHT)), None)
    if directory.is_lab:
        pixels = pixels.view(f"u{pixels.itemsize}")
    is_unsigned = pixels.dtype.kind == "u"
    if photometric == Photometric.MIN_IS_WHITE and is_unsigned:
        # The library turns over all channels of 8 bits, alpha too, and none that are deeper.
        wrong = slice(1, None) if pixels.dtype == np.uint8 and not is_raw else slice(1)
        pixels[..., wrong] = ~pixels[..., wrong]
    # The library converts four inks, unless more channels follow them.
    has_inks = count > 4 or (is_raw and count == 4)
    if photometric == Photometric.INKS and is_unsigned and has_inks:
        light = ~pixels[..., :4] / np.float32(np.iinfo(pixels.dtype).max)
        pixels[..., :3] = _as_stored(light[..., :3] * light[..., 3:], pixels.dtype)
        pixels = pixels if alpha else pixels[..., :3]
    if directory.is_lab and count >= 3:
        is_offset, white = photometric == Photometric.ICC_LAB, directory.white
        for rows in np.array_split(pixels[..., :3], 1 + pixels.size // 2**20):
            rows[:] = _as_stored(lab_to_srgb(rows, is_offset, white), pixels.dtype)
    if not alpha or alpha < 0:
        return with_grey_spread(pixels)
    is_grey = alpha < 3 and photometric in (Photometric.MIN_IS_WHITE, Photometric.MIN_IS_BLACK)
    pixels = pixels[..., [0, 0, 0, alpha] if is_grey else [0, 1, min(alpha, 2), alpha]]
    return _straightened(pixels) if extras[alpha] == _PREMULTIPLIED else pixels


def from_bitmap(pixels: Array, spec: Any, declares_alpha: bool) -> Array:
    """For BMP and TGA, whose fourth byte is often mere padding."""
    pixels = with_grey_spread(pixels)
    if pixels.shape[2] < 4:
        return pixels
    if spec.get_int_attribute("targa:alpha_type") == _TGA_PREMULTIPLIED:
        return _straightened(pixels)
    return pixels if declares_alpha or pixels[..., 3].any() else pixels[..., :3]


def with_grey_spread(pixels: Array) -> Array:
    """Two channels are grey and alpha."""
    return pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels[..., :4]


def _straightened(pixels: Array) -> Array:
    color, alpha = pixels[..., :3], pixels[..., 3:]
    with np.errstate(all="ignore"):
        ratio = color / alpha.astype(np.result_type(alpha, np.float32))
        pixels[..., :3] = np.where(alpha > 0, _as_stored(ratio, pixels.dtype), color)
    return pixels


def _as_stored(values: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind != "f":
        values = np.rint(np.clip(values, 0, 1) * np.iinfo(dtype).max)
    return values.astype(dtype)


def upright(pixels: Array, orientation: int) -> Array:
    """With an EXIF orientation applied."""
    if 5 <= orientation <= 8:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
