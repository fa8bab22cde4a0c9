"""Maps a program over Dask arrays."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelgraph.app.scripting.program import Program
from kernelgraph.app.tiles.inputs import Image, TiledInputs
from kernelgraph.app.tiles.work import TileWork
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import DataError, DeviceError, quoted
from kernelgraph.graphs.ir.resources import size_text
from kernelgraph.graphs.limits import MAX_SIDE
from kernelgraph.graphs.runtime.binding import about_input
from kernelgraph.graphs.runtime.contents import Contents, Holding, to_contents
from kernelgraph.graphs.runtime.job import require_known, step_count
from kernelgraph.graphs.tiling.coverage import Cover, covers_of
from kernelgraph.graphs.tiling.margins import margins_of

if TYPE_CHECKING:
    import dask.array

# By rank: the side of a tile, and the longest side of an input's own chunk that serves as one.
_USUAL_SIDE = {2: 2048, 3: 128}
_LONGEST_SIDE = {2: 4096, 3: 256}
_Lengths = tuple[tuple[int, ...], ...]


def map_tiles(
    program: Program,
    inputs: Mapping[str, object] | None = None,
    *,
    steps: int = 1,
    backend: str | None = None,
    chunks: int | tuple[int, ...] | None = None,
) -> dict[str, "dask.array.Array"]:
    """What `program.run` gives, as lazy Dask arrays that are computed a tile at a time.

    `chunks` is a tile's side, or its (height, width); by default as a Dask input is chunked.
    """
    dask = _dask()
    if not isinstance(program, Program):
        raise DataError(f"map_tiles takes what compile returns, not {type(program).__name__}")
    backend = program._backend if backend is None else backend
    require_known(backend)
    steps = step_count(steps, least=1)
    tiled = TiledInputs(program._compilation, inputs)
    whole = tiled.whole
    margins = margins_of(whole, steps)
    images = {name: each for name, each in tiled.images.items() if each.size == whole.size}
    lengths = _lengths(chunks, whole.size[::-1], [e for e in images.values() if e.is_chunked])
    covers = [covers_of(*axis) for axis in zip(lengths, reversed(margins), strict=True)]
    _require_fitting(covers)
    images = {name: each for name, each in images.items() if whole.needs_pixels_of(name)}
    formats = {name: image.format for name, image in images.items()}
    work = TileWork(tiled.recipe, whole.size, covers[::-1], formats, _uncut(tiled), steps, backend)
    # Each block of this array is a dict, with that tile of every output.
    tiles = dask.array.map_blocks(
        _run_tile,
        dask.delayed(work, name=f"tile-work-{work.token}", traverse=False),
        *(_with_margins(image, lengths, covers) for image in images.values()),
        name=f"tiles-{work.token}",
        chunks=(*lengths, (1,)),
        meta=np.empty((0,) * (whole.rank + 1), object),
    )
    results = {}
    for name, output in whole.program.outputs.items():
        held = output.resource.format
        assert held is not None
        # As an argument, Dask could take a name for one of its keys.
        pixels = tiles.map_blocks(
            partial(_output, name),
            chunks=(*lengths, (held.channels,)),
            meta=np.empty((0,) * tiles.ndim, held.dtype),
        )
        results[name] = pixels if held.channels > 1 else pixels[..., 0]
    return results


def _dask() -> Any:
    try:
        import dask.array
    except ImportError as error:
        cure = "install it with: pip install 'kernelgraph[dask]'"
        raise DeviceError(f"map_tiles needs Dask ({error}); {cure}") from None
    return dask


def _run_tile(work: TileWork, *parts: Array, block_id: tuple[int, ...]) -> dict[str, Array]:
    return work.run(block_id[-2::-1], parts)


def _output(name: str, tile: Mapping[str, Array]) -> Array:
    return tile[name]


def _uncut(tiled: TiledInputs) -> dict[str, Contents]:
    """The buffers, and the images of other sizes. Every tile gets all of them."""
    contents, size = dict(tiled.buffers), tiled.whole.size
    for name, image in tiled.images.items():
        if image.size != size and image.is_chunked:
            raise DataError(
                f"input {quoted(name)} is {size_text(image.size)}, and the image that is cut into "
                f"tiles is {size_text(size)}; to give every tile all of it, compute() it first"
            )
        if image.size != size:
            with about_input(name):
                contents[name] = to_contents(image.pixels, Holding(len(image.size), image.format))
    return contents


def _lengths(chunks: object, shape: Size, chunked: Sequence[Image]) -> _Lengths:
    """Those of the tiles, along each axis of the array."""
    rank = len(shape)
    if chunks is None and chunked:
        own = chunked[0].pixels.chunks[:rank]
        return tuple(
            tuple(part for length in axis for part in _split(length, _LONGEST_SIDE[rank]))
            for axis in own
        )
    chunks = _USUAL_SIDE[rank] if chunks is None else chunks
    sides: Sequence[Any] = chunks if isinstance(chunks, tuple | list) else (chunks,) * rank
    if len(sides) != rank or not all(isinstance(n, int | np.integer) and n > 0 for n in sides):
        names = "height, width" if rank == 2 else "depth, height, width"
        raise DataError(f"chunks is a whole number from 1, or ({names}), not {quoted(chunks)}")
    return tuple(_split(length, int(side)) for length, side in zip(shape, sides, strict=True))


def _require_fitting(covers: Sequence[Sequence[Cover]]) -> None:
    """A device's own limits are known only to the worker that has it."""
    largest = tuple(max(cover.length for cover in along) for along in reversed(covers))
    if max(largest) > MAX_SIDE:
        raise DataError(
            f"a tile with its margins is {size_text(largest)}, but its sides can be {MAX_SIDE:,} "
            "at most; give smaller chunks, or run fewer steps at a time"
        )


def _split(length: int, most: int) -> tuple[int, ...]:
    return tuple(min(most, length - start) for start in range(0, length, most))


class _Uncopied:
    """Dask copies an array that it is given, which would read all of a memmap."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, len(array.shape)

    def __getitem__(self, part: object) -> Array:
        pixels: Array = np.asanyarray(self._array[part])
        return pixels


def _with_margins(image: Image, lengths: _Lengths, covers: Sequence[Sequence[Cover]]) -> Any:
    """An array with a channel axis, each of whose blocks is all that a tile holds."""
    arrays, pixels, rank = _dask().array, image.pixels, len(lengths)
    if image.is_chunked:
        pixels = arrays.asarray(pixels)
    else:
        meta, channels = np.empty(0, pixels.dtype), pixels.shape[rank:]
        pixels = arrays.from_array(_Uncopied(pixels), (*lengths, *channels), name=False, meta=meta)
    pixels = pixels if pixels.ndim > rank else pixels[..., None]
    for axis, along in enumerate(covers):
        before = (slice(None),) * axis
        parts = [pixels[(*before, slice(s.start, s.stop))] for e in along for s in e.stretches]
        pixels = arrays.concatenate(parts, axis)
    held = (tuple(cover.length for cover in along) for along in covers)
    return pixels.rechunk((*held, -1), method="tasks")
