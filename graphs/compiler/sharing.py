"""How the threads of an image kernel share work: tiles, runs of pixels, or a matrix product."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kernelgraph.graphs.compiler.stages import Survey
from kernelgraph.graphs.compiler.tiles import SHARED_BYTES, Tile, tiles_of
from kernelgraph.graphs.datatypes import Size, Triple
from kernelgraph.graphs.ir.expr import COMPOUND, Form, postorder, through_reads
from kernelgraph.graphs.ir.motion import Column, Product, Slide, columns_of
from kernelgraph.graphs.ir.program import Store, Uniforms
from kernelgraph.graphs.ir.resources import SizeRule

# A thread of a product makes so many columns, and a group fetches so many terms at a time.
PRODUCT_COLUMNS, PRODUCT_DEPTH = 4, 16


class Shape(NamedTuple):
    """What a tuner may choose."""

    group_size: Triple
    per_thread: int = 1


# The best first.
_TILED_SHAPES = (Shape((32, 8, 1), 4), Shape((32, 8, 1), 2), Shape((16, 16, 1), 1))
# By axis.
_SLIDING_GROUPS: tuple[Triple, Triple] = ((64, 1, 1), (16, 4, 1))
# The longer run takes three times as long to compile, which pays from so many taps.
SHORT_RUN, _LONG_RUN, _MANY_TAPS = 8, 12, 64
# Of windows and carried values, for each pixel of the longer run.
_MOST_RUN_WORDS = 10
# A smaller group waits less at its barriers.
_SMALL_SHAPE = Shape((16, 8, 1), 4)
_PRODUCT_SHAPE = Shape((16, 8, 1), 8)
# Columns must save each pixel so many reads, fit into registers, and leave the code short.
_FEWEST_SAVED, _MOST_COLUMN_WORDS, _MOST_OPERATIONS = 2, 160, 600


@dataclass(frozen=True)
class Sharing:
    # Each after those that it reads.
    tiles: tuple[Tile, ...] = ()
    slides: tuple[Slide, ...] = ()
    product: Product | None = None
    # Whether its loops are so long that a thread takes one pixel only.
    is_long: bool = False
    columns: tuple[Column, ...] = ()
    # The pixels that a thread slides over, where there are no tiles.
    run: int = SHORT_RUN

    @property
    def axis(self) -> int:
        """Along which a thread's pixels follow one another."""
        return self.slides[0].axis if self.slides else 1

    def covered(self, shape: Shape) -> Size:
        """Where runs follow the rows, the group lies on its side, so that its reads stay close."""
        (width, height, _), run = shape
        if self.product:
            return width * PRODUCT_COLUMNS, height * run
        return (width, height * run) if self.axis else (height * run, width)

    def bytes(self, shape: Shape) -> int:
        covered = self.covered(shape)
        if self.product:
            return 4 * PRODUCT_DEPTH * (sum(covered) + 4)
        return sum(tile.bytes(covered) for tile in self.tiles)

    def shape(self, group_size: Size | None) -> Shape | None:
        """The first that has room for the tiles. None if none has."""
        sliding = Shape(_SLIDING_GROUPS[self.axis], self.run)
        shapes: Sequence[Shape] = _TILED_SHAPES if self.tiles else (sliding,)
        shapes = (_SMALL_SHAPE,) if self.columns and not self.tiles else shapes
        shapes = shapes[-1:] if self.is_long else shapes
        offers: Iterable[Shape] = [_PRODUCT_SHAPE] if self.product else shapes
        if group_size:
            offers = [Shape((group_size[0], group_size[1], 1))]
        return next((each for each in offers if self.bytes(each) <= SHARED_BYTES), None)

    def usual_shape(self) -> Shape | None:
        shape = self.shape(None)
        is_roomy = self.tiles and shape == _TILED_SHAPES[0]
        return _SMALL_SHAPE if is_roomy else shape


def can_share(stores: Sequence[Store]) -> bool:
    return all(
        store.over.rank == 2
        and not (store.folds or store.sweep)
        and not any(root.reach.grouped for root in store.roots)
        for store in stores
    )


def untiled(survey: Survey, group_size: Size | None) -> Sharing:
    """A group size that the user has set means one pixel a thread."""
    if group_size:
        return Sharing()
    main = survey.main
    if main.product:
        return Sharing(product=main.product)
    words = sum(slide.words for slide in main.slides)
    run = _LONG_RUN if main.iterations > _MANY_TAPS and words <= _MOST_RUN_WORDS else SHORT_RUN
    return Sharing(slides=main.slides, is_long=main.is_long, run=run)


def sharing_of(
    stores: Sequence[Store],
    size: SizeRule,
    group_size: Size | None,
    uniforms: Uniforms,
) -> Sharing | None:
    """None where each thread works alone. Tiles that do not suit all the stores are left out."""
    wires = {wire for store in stores for wire in store.tiled}
    roots = (root for store in stores for root in store.roots)
    if not can_share(stores) or not (wires or any(e.op is Form.FOLD for e in postorder(roots))):
        return None
    survey = Survey(stores, size, uniforms, {})
    plain = untiled(survey, group_size)
    tiled = replace(plain, tiles=tuple(tiles_of(survey, wires)), product=None)
    if tiled.tiles and tiled.shape(group_size):
        return tiled
    return plain if plain.slides or plain.product else None


def with_columns(sharing: Sharing | None, stores: Sequence[Store]) -> Sharing | None:
    """Where a stencil has no loop, a run of pixels down the image can still share its reads."""
    roots = [root for store in stores for root in store.roots]
    every = postorder(roots, through_reads) if can_share(stores) else []
    if len(every) > _MOST_OPERATIONS or any(expr.op in COMPOUND for expr in every):
        return sharing
    columns = columns_of(postorder(roots) if every else ())
    more = _SMALL_SHAPE.per_thread - 1
    saved = sum(len(each.reads) - (each.height + more) / (more + 1) for each in columns)
    words = sum((each.height + more) * each.reads[0].type.size for each in columns)
    if saved < _FEWEST_SAVED or words > _MOST_COLUMN_WORDS:
        return sharing
    return replace(sharing or Sharing(), columns=columns)
