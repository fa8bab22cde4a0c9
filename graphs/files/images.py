"""Reads picture files through OpenImageIO, which is loaded only when one is needed."""

import re
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError, Notice
from kernelgraph.graphs.files import image_channels as channels
from kernelgraph.graphs.files.bitmaps import read_bitmap
from kernelgraph.graphs.files.disk import reading
from kernelgraph.graphs.files.image_headers import Header, read_header
from kernelgraph.graphs.files.image_limits import check_picture, too_large
from kernelgraph.graphs.files.rare_tiffs import rarity, read_rare, require_supported
from kernelgraph.graphs.files.tiffs import Directory, Tag, read_wide_tiles
from kernelgraph.graphs.limits import MAX_FILE_DATA

READABLE = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".hdr", ".tga", ".bmp", ".webp"),
    *(".gif", ".dds", ".psd", ".ppm", ".pgm", ".pfm"),
)
# Most of these are TIFF inside, and would read as their thumbnails.
_CAMERA_RAW = (".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2")
_UNSUPPORTED_BRANDS = {b"hei": "HEIC", b"hev": "HEIC", b"mif": "HEIC", b"avi": "AVIF"}
_UNSUPPORTED = {".heic": "HEIC", ".heif": "HEIC", ".avif": "AVIF"}
# What cameras and phones get wrong in JPEG files whose pixels are whole.
_HARMLESS = re.compile(
    r"extraneous bytes before marker 0x(?!d[0-7])|Invalid SOS parameters|unknown JFIF revision"
)
_opening = threading.Lock()


def library(path: Path) -> Any:
    try:
        import OpenImageIO
    except ImportError as error:
        raise FileError(f"{path}: picture files need the OpenImageIO package ({error})") from None
    return OpenImageIO


def read_image(path: Path) -> tuple[Array, str]:
    """The pixels as stored and the right way up, and the label of their colour space."""
    try:
        pixels = _read(path)
    except MemoryError:
        raise FileError(f"cannot read {path}: there is not enough memory for it") from None
    is_whole_numbers = pixels.dtype.kind != "f" and pixels.itemsize > 2
    return pixels, "linear" if pixels.dtype.kind == "f" else "data" if is_whole_numbers else "srgb"


def _read(path: Path) -> Array:
    if path.suffix.lower() in _CAMERA_RAW:
        raise _unsupported(path, "camera RAW")
    with reading(path), path.open("rb") as file:
        start = file.read(18)
        if start[4:8] == b"ftyp" and (kind := _UNSUPPORTED_BRANDS.get(start[8:11])):
            raise _unsupported(path, kind)
        header = read_header(path, file)
        if header.tiff:
            require_supported(header.tiff)
        if (bitmap := read_bitmap(path, file)) is not None:
            return bitmap
    source = _open(path, is_raw=bool(header.tiff and header.tiff.is_lab))
    try:
        spec = source.spec()
        _check_size(path, spec)
        pixels = _channels(path, source, header, start)
    finally:
        source.close()
    return channels.upright(pixels, header.orientation or spec.get_int_attribute("Orientation", 1))


def _unsupported(path: Path, kind: str) -> FileError:
    return FileError(f"cannot read {path}: {kind} is not supported; convert it to PNG or TIFF")


def _open_with(path: Path, settings: dict[str, int], is_raw: bool = False) -> Any:
    """The library's settings are global, so a host program gets its own back."""
    oiio = library(path)
    config = oiio.ImageSpec()
    config.attribute("oiio:UnassociatedAlpha", 1)
    config.attribute("oiio:RawColor", int(is_raw))
    with _opening:
        before = {name: oiio.get_int_attribute(name) for name in settings}
        try:
            for name, value in settings.items():
                oiio.attribute(name, value)
            return oiio.ImageInput.open(library_name(path), config)
        finally:
            for name, value in before.items():
                oiio.attribute(name, value)


def _open(path: Path, is_raw: bool) -> Any:
    limit = {"limits:imagesize_MB": MAX_FILE_DATA >> 20}  # some readers allocate as they open
    source = _open_with(path, limit, is_raw)
    cause = first_line(library(path))
    if source is None and "Subsampled" in cause:  # an EXR of luminance and chroma
        source = _open_with(path, limit | {"openexr:core": 0})
        cause = first_line(library(path))
    if source is not None and source.format_name() != "null":
        return source
    if "limits:" in cause or "may not exceed" in cause:
        raise too_large(path, "its header claims too large a picture")
    if "header claims" in cause:
        raise FileError(f"cannot read {path}: its header claims far more pixels than it holds")
    if kind := _UNSUPPORTED.get(path.suffix.lower()):
        raise _unsupported(path, kind)
    raise FileError(f"cannot read {path}: it is damaged, or no picture of a known kind")


def library_name(path: Path) -> str:
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise FileError(f"{path}: a picture's path must be valid UTF-8; rename it") from None


def first_line(reporter: Any) -> str:
    """Of the error that the library, or one of its files, holds."""
    try:
        text = reporter.geterror()
    except UnicodeDecodeError as error:  # it quotes a damaged file's bytes
        text = error.object.decode(errors="replace")
    return str(text).strip().partition("\n")[0]


def _check_size(path: Path, spec: Any) -> None:
    if spec.deep or spec.depth > 1:
        kind = "deep samples" if spec.deep else "a volume"
        raise FileError(f"cannot read {path}: it holds {kind}, and no flat picture")
    for width, height in (
        (spec.width, spec.height),
        (spec.full_width, spec.full_height),
        (spec.tile_width, spec.tile_height),
    ):
        check_picture(path, width, height, spec.pixel_bytes(True))


def _channels(path: Path, source: Any, header: Header, start: bytes) -> Array:
    spec, kind = source.spec(), source.format_name()
    if kind == "openexr":
        return _display_window(_exr_layer(path, source), spec)
    if header.tiff:
        return _tiff(path, source, header.tiff)
    pixels = _decode(path, source, 0, spec.nchannels, spec.format)
    if kind in ("bmp", "targa"):
        return channels.from_bitmap(pixels, spec, kind == "targa" and start[17] % 16 > 0)
    if kind == "dds" and tuple(spec.channelnames) == ("R", "G"):
        return pixels
    return channels.with_grey_spread(pixels)


def _tiff(path: Path, source: Any, directory: Directory) -> Array:
    spec = source.spec()
    size, tile = (spec.height, spec.width), (spec.tile_height, spec.tile_width)
    with reading(path):
        if is_raw := bool(rarity(directory)):
            sample_bytes = -(-directory.first(Tag.BITS) // 8)
            for height, width in (size, tile):
                check_picture(path, width, height, directory.first(Tag.SAMPLES) * sample_bytes)
            pixels = read_rare(path, directory, size, tile[0] * tile[1])
        elif directory.has_wide_tiles and all(tile):
            pixels = read_wide_tiles(path, directory, (*size, spec.nchannels), tile)
        else:
            pixels = _decode(path, source, 0, spec.nchannels, spec.format)
    return channels.from_tiff(pixels, directory, is_raw)


def _decode(path: Path, source: Any, first: int, end: int, sample_type: Any) -> Array:
    """In the file's own type: the library scales integers that it converts."""
    pixels: Array | None = source.read_image(0, 0, first, end, sample_type)
    # A damaged JPEG comes back padded with grey, and only this tells.
    cause = first_line(source).removesuffix(f' ("{path}")')
    if pixels is None or pixels.ndim != 3 or (cause and not _HARMLESS.search(cause)):
        is_unknown = "not configured" in cause or "not implemented" in cause
        fault = "its compression is not supported" if is_unknown else "it is damaged"
        raise FileError(f"cannot read {path}: {fault} ({cause or 'its pixels cannot be decoded'})")
    if cause:
        warnings.warn(f"{path}: it is read in spite of a flaw ({cause})", Notice, 1)
    return pixels


def _exr_layer(path: Path, source: Any) -> Array:
    spec = source.spec()
    try:
        picks = channels.exr_picks(spec.channelnames)
    except UnicodeDecodeError:
        raise FileError(f"cannot read {path}: its channels' names are not UTF-8") from None
    used = sorted({pick for pick in picks if pick is not None})
    types = [spec.channelformat(index) for index in used]
    if len(set(map(str, types))) == 1:
        block = _decode(path, source, used[0], used[-1] + 1, types[0])
        if picks == list(range(used[0], used[-1] + 1)):
            return block
        planes = {index: block[..., index - used[0]] for index in used}
    else:
        planes = {
            index: _decode(path, source, index, index + 1, each)[..., 0].astype(np.float32)
            for index, each in zip(used, types, strict=True)
        }
    zeros = np.zeros_like(planes[used[0]])
    return np.dstack([zeros if pick is None else planes[pick] for pick in picks])


def _display_window(pixels: Array, spec: Any) -> Array:
    left, top = spec.x - spec.full_x, spec.y - spec.full_y
    if (left, top, spec.width, spec.height) == (0, 0, spec.full_width, spec.full_height):
        return pixels
    shown = np.zeros((spec.full_height, spec.full_width, pixels.shape[2]), pixels.dtype)
    visible = pixels[max(-top, 0) :, max(-left, 0) :]
    target = shown[max(top, 0) :, max(left, 0) :][: visible.shape[0], : visible.shape[1]]
    target[:] = visible[: target.shape[0], : target.shape[1]]
    return shown
