"""A TIFF's first directory, and the one layout of pixels that OpenImageIO leaves unread."""

import struct
import zlib
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError
from kernelgraph.graphs.files.binary import fields, require_length, take

MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# By the number of a tag's type.
_UNSIGNED_TYPES = {1: "u1", 3: "u2", 4: "u4", 5: "2u4", 16: "u8"}
_FRACTION = 5
_D50 = 0.3457, 0.3585
UNCOMPRESSED, DEFLATE = 1, (8, 32946)
_FLOAT_PREDICTOR, _PLANAR = 3, 2


class Tag(IntEnum):
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    STRIP_STARTS = 273
    SAMPLES = 277
    STRIP_LENGTHS = 279
    PLANAR = 284
    PREDICTOR = 317
    WHITE_POINT = 318
    COLOR_MAP = 320
    TILE_STARTS = 324
    TILE_LENGTHS = 325
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339


class Photometric(IntEnum):
    MIN_IS_WHITE = 0
    MIN_IS_BLACK = 1
    RGB = 2
    PALETTE = 3
    INKS = 5
    CIE_LAB = 8
    ICC_LAB = 9


class Directory(NamedTuple):
    order: str
    tags: dict[int, Array]

    def first(self, tag: Tag) -> int:
        return int(self.tags[tag][0]) if tag in self.tags else 1

    @property
    def photometric(self) -> int:
        return self.first(Tag.PHOTOMETRIC)

    @property
    def is_lab(self) -> bool:
        is_named = self.photometric in (Photometric.CIE_LAB, Photometric.ICC_LAB)
        return is_named and self.first(Tag.SAMPLES) - len(self.extra_samples) == 3

    @property
    def white(self) -> tuple[float, float]:
        """Its chromaticity. Photoshop states none, and means D50."""
        fractions = self.tags.get(Tag.WHITE_POINT, np.zeros((1, 2)))
        if len(fractions) != 2 or not fractions.all():
            return _D50
        x, y = (fractions[:, 0] / fractions[:, 1]).tolist()
        return (x, y) if 0.2 < min(x, y) <= max(x, y) < 0.48 else _D50

    @property
    def extra_samples(self) -> list[int]:
        """What each channel after the colours is: 1 is premultiplied alpha, 2 straight."""
        return [int(each) for each in self.tags.get(Tag.EXTRA_SAMPLES, ())[:1024]]

    @property
    def has_wide_tiles(self) -> bool:
        is_planar = self.first(Tag.PLANAR) == _PLANAR and self.first(Tag.SAMPLES) > 1
        return self.first(Tag.BITS) == 64 and Tag.TILE_STARTS in self.tags and not is_planar


def read_directory(file: BinaryIO, start: bytes) -> Directory:
    """Refuses a cut-off file, at whose lost parts libtiff would guess."""
    order = "<" if start.startswith(b"II") else ">"
    word, width = ("Q", 8) if b"+" in start[:4] else ("I", 4)
    file.seek(width)
    require_length(file, place := fields(file, order + word)[0])
    file.seek(place)
    (count,) = fields(file, order + ("Q" if width == 8 else "H"))
    layout = struct.Struct(f"{order}HH{word}{width}s")
    entries = layout.iter_unpack(take(file, min(count, 4096) * layout.size))
    wanted = {tag: rest for tag, *rest in entries if tag in list(Tag)}
    tags: dict[int, Array] = {}
    for tag, (kind, length, data) in wanted.items():
        if kind in _UNSIGNED_TYPES and length and (kind == _FRACTION) == (tag == Tag.WHITE_POINT):
            dtype = np.dtype(order + _UNSIGNED_TYPES[kind])
            if length * dtype.itemsize > width:
                require_length(file, place := struct.unpack(order + word, data)[0])
                file.seek(place)
                data = take(file, length * dtype.itemsize)
            tags[tag] = np.frombuffer(data, dtype, length)
    for starts, lengths in (
        (Tag.STRIP_STARTS, Tag.STRIP_LENGTHS),
        (Tag.TILE_STARTS, Tag.TILE_LENGTHS),
    ):
        if starts in tags and lengths in tags and len(tags[starts]) == len(tags[lengths]):
            require_length(file, int(np.max(tags[starts].astype(float) + tags[lengths])))
    return Directory(order, tags)


def read_wide_tiles(
    path: Path, directory: Directory, shape: tuple[int, int, int], tile: tuple[int, int]
) -> Array:
    """Tiles of 64-bit samples, for which the library returns whatever its memory held."""
    compression, predictor = directory.first(Tag.COMPRESSION), directory.first(Tag.PREDICTOR)
    if compression not in (UNCOMPRESSED, *DEFLATE) or predictor not in (1, _FLOAT_PREDICTOR):
        raise FileError(
            f"cannot read {path}: 64-bit tiles with this compression are not supported; save it "
            "with 32 bits, in strips, or with Deflate"
        )
    (height, width, count), (down, across) = shape, tile
    kind = {2: "i8", 3: "f8"}.get(directory.first(Tag.SAMPLE_FORMAT), "u8")
    corners = ((y, x) for y in range(0, height, down) for x in range(0, width, across))
    starts, lengths = (directory.tags.get(t, ()) for t in (Tag.TILE_STARTS, Tag.TILE_LENGTHS))
    pixels, size = np.empty(shape, kind), down * across * count * 8
    with path.open("rb") as file:
        try:
            for (y, x), start, length in zip(corners, starts, lengths, strict=True):
                file.seek(int(start))
                data, order = take(file, int(length)), directory.order
                if compression in DEFLATE:
                    data = zlib.decompressobj().decompress(data, size)
                if predictor == _FLOAT_PREDICTOR:
                    # Each row holds differences of bytes, the most significant ones first.
                    steps = np.frombuffer(data, np.uint8, size).reshape(down, -1, count)
                    planes = steps.cumsum(axis=1, dtype=np.uint8).reshape(down, 8, -1)
                    data, order = planes.swapaxes(1, 2).tobytes(), ">"
                block = np.frombuffer(data, order + kind, size // 8).reshape(down, across, count)
                pixels[y : y + down, x : x + across] = block[: height - y, : width - x]
        except (ValueError, zlib.error):
            raise ValueError("it is damaged (its tiles cannot be decoded)") from None
    return pixels
