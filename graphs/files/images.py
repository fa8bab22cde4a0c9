"""Picture files, through OpenImageIO, which is loaded only when one is needed."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError, Notice
from kernelgraph.graphs.files.disk import reading, replacing
from kernelgraph.graphs.formats import to_levels, to_rgba

READABLE = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".hdr", ".tga", ".bmp", ".webp"),
    *(".gif", ".dds", ".psd", ".ppm", ".pgm", ".pfm"),
)
# The sample types of each format, the deepest last.
_WRITABLE = {
    ".png": ("uint8", "uint16"),
    ".jpg": ("uint8",),
    ".jpeg": ("uint8",),
    ".tif": ("uint8", "float32"),
    ".tiff": ("uint8", "float32"),
    ".exr": ("float16", "float32"),
    ".hdr": ("float32",),
    ".tga": ("uint8",),
    ".bmp": ("uint8",),
    ".webp": ("uint8",),
}
WRITABLE = tuple(_WRITABLE)
_WITHOUT_ALPHA = (".jpg", ".jpeg", ".hdr")
_WITHOUT_GREY = (".hdr", ".webp", ".bmp")
_UNSUPPORTED = {".heic": "HEIC", ".heif": "HEIC", ".avif": "AVIF"} | dict.fromkeys(
    (".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2"), "camera RAW"
)
_MAX_PIXELS = 2**30


def _library(path: Path) -> Any:
    try:
        import OpenImageIO
    except ImportError as error:
        raise FileError(f"{path}: picture files need the OpenImageIO package ({error})") from None
    return OpenImageIO


def read_image(path: Path) -> tuple[Array, str]:
    """The pixels as stored and the right way up, and the label of their colour space."""
    with reading(path), path.open("rb") as file:
        if not file.read(1):
            raise FileError(f"cannot read {path}: the file is empty")
    if kind := _UNSUPPORTED.get(path.suffix.lower()):
        raise FileError(f"cannot read {path}: {kind} is not supported; convert it to PNG or TIFF")
    oiio = _library(path)
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    source = oiio.ImageInput.open(str(path), config)
    if source is None:
        oiio.geterror()
        raise FileError(f"cannot read {path}: it is damaged, or no picture of a known kind")
    try:
        spec = source.spec()
        if max(spec.width * spec.height, spec.full_width * spec.full_height) > _MAX_PIXELS:
            raise FileError(f"cannot read {path}: it has more than 2^30 pixels")
        stored = str(spec.format)
        pixels = source.read_image(stored if stored in ("uint8", "uint16", "half") else "float")
        # A cut-off JPEG comes back padded with grey, and only has_error tells.
        if pixels is None or source.has_error or pixels.ndim != 3:
            cause = source.geterror().strip().partition("\n")[0] or "it is no flat picture"
            raise FileError(f"cannot read {path}: it is damaged ({cause})")
        if source.format_name() == "openexr":
            pixels = _display_window(pixels, spec)
    finally:
        source.close()
    upright = _upright(_color_channels(pixels, spec), spec.get_int_attribute("Orientation", 1))
    return upright, "linear" if stored in ("half", "float", "double") else "srgb"


def _display_window(pixels: Array, spec: Any) -> Array:
    left, top = spec.x - spec.full_x, spec.y - spec.full_y
    if (left, top, spec.width, spec.height) == (0, 0, spec.full_width, spec.full_height):
        return pixels
    shown = np.zeros((spec.full_height, spec.full_width, pixels.shape[2]), pixels.dtype)
    visible = pixels[max(-top, 0) :, max(-left, 0) :]
    target = shown[max(top, 0) :, max(left, 0) :][: visible.shape[0], : visible.shape[1]]
    target[:] = visible[: target.shape[0], : target.shape[1]]
    return shown


def _color_channels(pixels: Array, spec: Any) -> Array:
    if spec.nchannels == 2 and tuple(spec.channelnames) != ("R", "G"):
        return pixels[..., [0, 0, 0, 1]]  # grey and alpha
    if spec.nchannels > 4 and spec.alpha_channel != 3:
        alpha = [spec.alpha_channel] if spec.alpha_channel > 3 else []
        return pixels[..., [0, 1, 2, *alpha]]
    return pixels[..., :4]


def _upright(pixels: Array, orientation: int) -> Array:
    if 5 <= orientation <= 8:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def write_image(path: Path, pixels: Array) -> None:
    """Stores the numbers as they are, at the format's depth that loses least."""
    suffix = path.suffix.lower()
    if pixels.dtype.kind in "iu" and pixels.dtype != np.uint8:
        raise FileError(f"cannot write {path}: 32-bit integers need a .npy or .csv file")
    pixels = _storable(path, _with_channels(path, pixels), _WRITABLE[suffix])
    oiio = _library(path)
    sample_type = {"float16": "half", "float32": "float"}.get(pixels.dtype.name, pixels.dtype.name)
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], sample_type)
    if suffix != ".exr":
        spec.attribute("oiio:UnassociatedAlpha", 1)
    # Ten times faster than the default, for a file 15% larger.
    spec.attribute("png:compressionLevel", 1)
    spec.attribute("png:filter", 16)
    if suffix == ".webp":
        spec.attribute("compression", "lossless:70")
    with replacing(path) as draft:
        output = oiio.ImageOutput.create(str(draft))
        written = output.open(str(draft), spec) and output.write_image(np.ascontiguousarray(pixels))
        if not (output.close() and written):
            raise FileError(f"cannot write {path}: {output.geterror().strip()}")


def _with_channels(path: Path, pixels: Array) -> Array:
    suffix = path.suffix.lower()
    pixels = np.atleast_3d(pixels)
    opaque = 255 if pixels.dtype == np.uint8 else 1
    # Readers take two channels for grey and alpha.
    if pixels.shape[2] == 2 or (pixels.shape[2] == 1 and suffix in _WITHOUT_GREY):
        return to_rgba(pixels, opaque)[..., :3]
    if pixels.shape[2] == 4 and suffix == ".webp" and pixels[pixels[..., 3] == 0].any():
        warnings.warn(f"{path}: this format keeps no colour where alpha is 0", Notice, 1)
    if pixels.shape[2] == 4 and suffix in _WITHOUT_ALPHA:
        if np.any(pixels[..., 3] != opaque):
            warnings.warn(f"{path}: this format has no alpha, so it is dropped", Notice, 1)
        return pixels[..., :3]
    return pixels


def _storable(path: Path, pixels: Array, sample_types: tuple[str, ...]) -> Array:
    if pixels.dtype.name in sample_types:
        return pixels
    deepest = np.dtype(sample_types[-1])
    values = pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels.astype(np.float32)
    if deepest.kind == "f":
        return values
    if not np.all((values >= 0) & (values <= 1)):
        message = f"{path}: values outside 0..1 are clipped; .exr, .tif and .npy keep them"
        warnings.warn(message, Notice, 1)
    return to_levels(values, np.iinfo(deepest).max).astype(deepest)
