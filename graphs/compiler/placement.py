"""Chooses where each wire that is read at other places is computed: inline, in a tile, or stored.

The choice never changes a result. Every read applies its own edge rule, and tiles and stored
wires keep all 32 bits.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from kernelgraph.graphs.compiler.options import Options, Placement
from kernelgraph.graphs.compiler.sharing import Sharing, can_share, untiled
from kernelgraph.graphs.compiler.stages import READ_COST, Stage, Survey, is_displaced
from kernelgraph.graphs.compiler.tiles import SHARED_BYTES, Tile, tile_for, tiles_of
from kernelgraph.graphs.compiler.transients import (
    Transients,
    with_loads_as_reads,
    with_size_checks,
    without_needless,
)
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, quoted
from kernelgraph.graphs.ir.blocks import block_of
from kernelgraph.graphs.ir.expr import COMPOUND, Expr, Form, postorder
from kernelgraph.graphs.ir.program import Program, Store
from kernelgraph.graphs.ir.resources import Resource

# In operations for each pixel: what a tile's barrier costs, and a trip through memory.
_TILE_COST = 60
_STORE_COST = 150
# A reader of another size may need few of a wire's pixels.
_DOUBT = 4
# A run of pixels shares most of a sliding loop's work.
_SLIDING_SHARE = 0.25
_MOST_INLINE = 50_000
# For a pixel, from one image. Shared memory is four times as fast.
_MOST_FETCHES = 25
# Levels of wires to look at again for one that is stored. With all, a stack takes quadratic time.
_HORIZON = 16


def place(program: Program, options: Options) -> Program:
    stores = without_needless([with_size_checks(program, s) for s in program.stores])
    transients, stages = Transients(program), dict[Expr, Stage]()
    # A live shader's offsets are uniforms, so it cannot have the tiles that a baked one has.
    is_single = program.is_single_kernel and not options.live
    namesakes = Counter(store.launch.name for store in stores)
    placed: list[Store] = []

    def settled(store: Store, may_tile: bool) -> Store:
        is_done, horizon = False, _HORIZON if store.reason else None
        while not is_done and any(expr.op is Form.READ for expr in postorder(store.roots)):
            survey = Survey([store], store.over, program.uniforms, stages, horizon)
            chooser = _Chooser(store, survey, transients, options.forced, is_single)
            store, is_done = chooser.choose(may_tile)
            if is_done and horizon and not survey.is_whole:
                is_done, horizon = False, horizon * 2
        return store

    pending = [(store, False) for store in reversed(stores)]
    while pending:
        store, is_done = pending.pop()
        if is_done:
            placed.append(store)
            continue
        is_alone = not store.launch.name or namesakes[store.launch.name] == 1 or is_single
        store = transients.before_sweep(store) if _is_heavy_sweep(store) else store
        store = settled(store, may_tile := is_alone and can_share([store]))
        if may_tile and (sources := _much_fetched(store)):
            reading = with_loads_as_reads(store, sources)
            survey = Survey([reading], store.over, program.uniforms, stages)
            wires = {wire for wire in survey.wires if wire.op is Form.LOAD} | store.tiled
            tiles = tuple(tiles_of(survey, wires))
            sharing = replace(untiled(survey, store.launch.group_size), tiles=tiles)
            if len(tiles) == len(wires) and sharing.shape(store.launch.group_size):
                store = settled(reading, may_tile)
        pending += [(store, True), *((each, False) for each in transients.take_new())]
    return replace(program, stores=tuple(placed))


def _much_fetched(store: Store) -> list[Resource]:
    """The images of which it loads a wide window, in a way that runs of pixels cannot share."""
    if not any(map(is_displaced, postorder(store.roots))):
        return []
    main = Stage(block_of([], [store]))
    if main.slides or main.product:
        return []
    return [source for source, count in main.fetches.items() if count > _MOST_FETCHES]


def _is_heavy_sweep(store: Store) -> bool:
    """A thread of a sweep does many elements, and Mesa counts the loops of all of them together."""
    return bool(store.sweep) and any(
        expr.op in (*COMPOUND, Form.READ) and expr.op is not Form.BRANCH
        for expr in postorder(store.operands)
    )


class _Chooser:
    def __init__(
        self,
        store: Store,
        survey: Survey,
        transients: Transients,
        forced: Callable[[Expr], Placement] | None,
        is_single: bool,
    ) -> None:
        self._store, self._survey, self._transients = store, survey, transients
        self._forced, self._is_single = forced, is_single
        self._tiles: dict[Expr, Tile] = {}
        self._sharing = untiled(survey, store.launch.group_size)
        # Of one pixel of each wire, if those before it are kept wherever that pays.
        self._costs: dict[Expr, float] = {}
        for wire in reversed(survey.wires):
            stage = survey.stage(wire)
            reads = (n * survey.stage(read.attr).read_cost for read, n in stage.reads.items())
            cost = stage.cost + sum(reads)
            taps = sum(count for _, count in survey.taps(wire))
            self._costs[wire] = cost
            stage.read_cost = READ_COST if (taps - 1) * cost > _TILE_COST else cost

    def choose(self, may_tile: bool) -> tuple[Store, bool]:
        """The store with its tiles and True, or a store that needs another look and False."""
        survey, store, transients = self._survey, self._store, self._transients
        if transients.has_any_of(survey):
            return transients.rewritten(store, survey), False
        times: dict[Expr | None, float] = {None: 1}
        for wire in survey.wires:
            taps = min(sum(times[reader] * count for reader, count in survey.taps(wire)), 1e18)
            is_fixed = all(loop.is_stored for loop in wire.reach.loops)
            tile = self._tile(wire) if may_tile else "its reader is no plain image kernel"
            tile = tile if is_fixed else "it changes with a loop"
            choice = self._choice(wire, taps, tile)
            size = survey.sizes[wire]
            if choice is Placement.TILE and isinstance(tile, Tile):
                self._tiles[wire], times[wire] = tile, 1
                if any(
                    wire in survey.stage(each).expressions for each in times if each is not wire
                ):
                    return transients.rewritten(store, survey, tiled=wire), False
            elif choice is not Placement.INLINE and size and is_fixed and not self._is_single:
                why = tile if isinstance(tile, str) else "they would overlap too much"
                reason = (
                    f"it stores a wire that is read at many places. Tiles do not serve, as {why}"
                )
                transients.add(wire, size, store, reason)
                return transients.rewritten(store, survey), False
            else:
                times[wire] = taps
                if self._is_single and taps * survey.stage(wire).cost > _MOST_INLINE:
                    raise self._refusal(wire, taps, tile)
        return replace(store, tiled=frozenset(self._tiles)), True

    def _with(self, tile: Tile) -> Sharing:
        return replace(self._sharing, tiles=(tile, *self._tiles.values()))

    def _tile(self, wire: Expr) -> Tile | str:
        if self._sharing.product:
            return "its reader is a matrix product"
        if self._survey.stage(wire).is_long and not (self._is_single or self._forced):
            return "its loops may be long"
        tile = tile_for(self._survey, wire, self._tiles)
        if isinstance(tile, Tile) and not self._with(tile).shape(self._store.launch.group_size):
            return f"that would not fit into {SHARED_BYTES // 1024} KiB of shared memory"
        return tile

    def _choice(self, wire: Expr, taps: float, tile: Tile | str) -> Placement:
        if self._forced:
            return self._forced(wire)
        survey, cost = self._survey, self._costs[wire]
        if cost <= READ_COST and self._is_slid(wire):
            return Placement.INLINE
        doubt = 1 if survey.has_size(wire, survey.size) else _DOUBT
        prices = {Placement.INLINE: taps * cost}
        if not self._is_single and wire.op is not Form.LOAD:
            # Inside a reader of another size, its loops could not slide.
            share = _SLIDING_SHARE if doubt > 1 and survey.stage(wire).slides else 1
            prices[Placement.STORE] = cost * share + _STORE_COST * doubt
        if isinstance(tile, Tile):
            if self._is_single and survey.stage(wire).reads:
                return Placement.TILE  # or those that it reads could have none
            prices[Placement.TILE] = cost + self._tile_overhead(tile)
        return min(prices, key=prices.__getitem__)

    def _is_slid(self, wire: Expr) -> bool:
        """Whether runs of pixels share all reads of it."""
        return all(
            any(read in postorder(slide.taps) for slide in self._survey.stage(reader).slides)
            for reader, read in self._survey.readers[wire]
        )

    def _tile_overhead(self, tile: Tile) -> float:
        group_size, sharing = self._store.launch.group_size, self._with(tile)
        shape = sharing.shape(group_size)
        assert shape is not None
        repeated = (tile.repetition(sharing.covered(shape)) - 1) * self._costs[tile.wire]
        others = replace(sharing, tiles=sharing.tiles[1:])
        # To make room for it, the other tiles would shrink, and repeat more of their work.
        is_crowding = others.tiles and others.shape(group_size) != shape
        overhead = _STORE_COST if is_crowding else _TILE_COST
        return overhead + repeated * (_SLIDING_SHARE if tile.slides else 1)

    def _refusal(self, wire: Expr, taps: float, tile: Tile | str) -> GraphError:
        node, name = self._transients.title(wire)
        return GraphError(
            Diagnostic(
                node,
                f"the graph is set to be a single kernel, but {quoted(name)} would be computed "
                f"{taps:,.0f} times for each element; it has no tile, as {tile}",
            )
        )
