"""The TIFF files that OpenImageIO cannot decode, through the optional tifffile and imagecodecs."""

import logging
import math
from pathlib import Path

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError
from kernelgraph.graphs.files.tiffs import DEFLATE, UNCOMPRESSED, Directory, Photometric, Tag

_NEWER_COMPRESSIONS = {50000: "Zstandard", 34926: "Zstandard", 34925: "LZMA"}
_LZW, _PACKBITS = 5, 32773
_SIGNED = 2
# These fill a block of a given size. Other codecs allocate whatever their own header claims.
_BOUNDED = (UNCOMPRESSED, *DEFLATE, _LZW, _PACKBITS, *_NEWER_COMPRESSIONS)


def rarity(directory: Directory) -> str | None:
    """What takes these packages, if anything does."""
    compression = directory.first(Tag.COMPRESSION)
    if name := _NEWER_COMPRESSIONS.get(compression):
        return f"{name} compression"
    if directory.photometric == Photometric.PALETTE and directory.first(Tag.SAMPLES) > 1:
        return "both a palette and alpha"
    if directory.has_wide_tiles and compression in (_LZW, _PACKBITS):
        return "64-bit tiles in LZW or PackBits"
    return None


def require_supported(directory: Directory) -> None:
    """For the files whose samples are read raw, and so are ours to convert."""
    is_float = directory.first(Tag.SAMPLE_FORMAT) > _SIGNED
    if directory.is_lab and (is_float or directory.first(Tag.BITS) not in (8, 16)):
        raise ValueError("Lab is supported only in 8 or 16 bits")
    if (rare := rarity(directory)) is None:
        return
    if directory.first(Tag.COMPRESSION) not in _BOUNDED:
        raise ValueError("its compression is not supported")
    is_inks = directory.photometric == Photometric.INKS
    if directory.photometric not in list(Photometric) or (
        is_inks and directory.first(Tag.SAMPLE_FORMAT) >= _SIGNED
    ):
        raise ValueError(f"its colour model is not supported with {rare}")


def read_rare(path: Path, directory: Directory, size: tuple[int, int], most_tile: int) -> Array:
    """The samples with a palette looked up. `size` and `most_tile` have passed the limits."""
    try:
        import imagecodecs  # noqa: F401
        import tifffile
    except ImportError:
        raise FileError(
            f"cannot read {path}: a TIFF with {rarity(directory)} needs two more packages; "
            "run `pip install tifffile imagecodecs`"
        ) from None
    # Or it prints each flaw, beside our one message.
    if not (log := logging.getLogger("tifffile")).handlers:
        log.addHandler(logging.NullHandler())
    count, bits = directory.first(Tag.SAMPLES), directory.first(Tag.BITS)
    try:
        with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            planes, depth, height, width, together = page.shaped
            # A file with a tag twice could tell each library another size.
            claimed = depth, (height, width), planes * together, page.bitspersample
            if claimed != (1, size, count, bits) or page.compression not in _BOUNDED:
                raise ValueError
            if page.tiledepth * page.tilelength * page.tilewidth > most_tile:
                raise ValueError
            # It would fill what is missing with black.
            for each in (page.dataoffsets, page.databytecounts):
                if len(each) != math.prod(page.chunked) or not all(each):
                    raise ValueError
            stored = page.asarray(squeeze=False).reshape(page.shaped)
    except MemoryError:
        raise
    except Exception:  # each codec has errors of its own
        raise ValueError("it is damaged (its pixels cannot be decoded)") from None
    samples = np.moveaxis(stored[:, 0], 0, 2).reshape(*size, count)
    pixels = _in_whole_bytes(samples, bits)
    if directory.photometric != Photometric.PALETTE:
        return pixels
    return _looked_up(samples[..., 0], pixels[..., 1:], directory.tags.get(Tag.COLOR_MAP))


def _in_whole_bytes(samples: Array, bits: int) -> Array:
    if samples.dtype.kind not in "bu" or bits in (8, 16, 32, 64):
        return samples
    wide = np.dtype(np.uint8 if bits < 8 else samples.dtype)
    scaled: Array = np.rint(samples * (np.iinfo(wide).max / (2**bits - 1))).astype(wide)
    return scaled


def _looked_up(index: Array, extras: Array, color_map: Array | None) -> Array:
    if color_map is None or len(color_map) % 3 or index.dtype.kind not in "bu":
        raise ValueError("it is damaged (its palette is not whole)")
    palette = color_map.reshape(3, -1).T
    if index.max() >= len(palette):
        raise ValueError("a pixel lies outside its palette")
    levels = palette >> 8 if extras.dtype == np.uint8 else palette
    return np.dstack([levels.astype(extras.dtype)[index.astype(np.intp)], extras])
