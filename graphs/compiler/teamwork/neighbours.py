"""Kernels that read neighbourhoods: tiles in shared memory, and runs of pixels that share taps."""

import math
from collections.abc import Sequence

from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.functions import called, define
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.sharing import SHORT_RUN, Sharing
from kernelgraph.graphs.compiler.statements import Globals
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    about,
    braces,
    computed,
    each,
    lines,
    own_pixel,
    result_of,
    size_line,
)
from kernelgraph.graphs.compiler.tiles import Tile
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.flow import Fold, index_of
from kernelgraph.graphs.ir.motion import Slide


def _along(axis: int, steps: object) -> str:
    return f"ivec2(0, {steps})" if axis else f"ivec2({steps}, 0)"


def _pair(numbers: Sequence[int]) -> str:
    return "ivec2({}, {})".format(*numbers)


class Neighbours:
    def __init__(self, shared: Globals, sharing: Sharing) -> None:
        self._shared, self._sharing = shared, sharing
        self._kernel = shared.declared.kernel
        take = shared.names.take
        self._first, self._spot, self._item = take("first"), take("spot"), take("item")
        self._corner = f"ivec2(gl_WorkGroupID.xy) * {_pair(self._kernel.tile)}"
        # For each tile: its array, the pixel at which that starts, and the function that fills it.
        self._tiles = {
            tile.wire: [take(*self._label(tile.wire), part) for part in ("tile", "corner", "fill")]
            for tile in sharing.tiles
        }
        wraps = any(halo.wraps for tile in sharing.tiles for halo in tile.halos)
        self._period = take("period") if wraps else ""

    def _label(self, wire: Expr) -> tuple[str, ...]:
        return self._shared.program.labels.get(wire, ("", "value"))

    def _nodes(self, expr: Expr) -> set[str]:
        return self._shared.program.origins.get(expr, set())

    def readers(self) -> list[Line]:
        """The tiles, and for each the function that stands in for its wire."""
        found = lines(f"ivec2 {self._period};") if self._period else []
        for tile in self._sharing.tiles:
            wire, covered, spot = tile.wire, self._kernel.tile, self._spot
            array, corner, _ = self._tiles[wire]
            size, length = ", ivec2 size" * wire.reach.needs_extent(2), tile.length(covered)
            index = f"uint({spot}.y * {tile.pitch(covered)} + {spot}.x)"
            reader = braces(
                f"{wire.type} {self._shared.functions[wire, 2]}(ivec2 pixel{size})",
                f"ivec2 {spot} = pixel - {corner};",
                *(
                    f"if ({spot}.{axis} < 0) {spot}.{axis} += {self._period}.{axis};"
                    for axis, halo in zip("xy", tile.halos, strict=True)
                    if halo.wraps
                ),
                # A run may end outside the image, and what is read for it there is dropped.
                f"return {array}[min({index}, {length - 1}u)];",
            )
            what = "// {} x {} pixels, which the group computes once.".format(*tile.sides(covered))
            own = lines(what, f"shared {wire.type} {array}[{length}];", f"ivec2 {corner};", reader)
            found += [*about(self._nodes(wire), own), Line("")]
        return found

    def rest(self) -> list[Line]:
        """What follows the functions of the wires that are computed inline."""
        tiles, found = self._sharing.tiles, []
        for slide in (*(s for tile in tiles for s in tile.slides), *self._sharing.slides):
            for tap in slide.taps:
                found += define(self._shared, tap, slide.fold.attr[0].node, "tap")
        for tile in tiles:
            found += [*about(self._nodes(tile.wire), self._fill(tile)), Line("")]
        return [*found, *self._main()]

    def _fill(self, tile: Tile) -> list[Line]:
        first, spot, item = self._first, self._spot, self._item
        array, corner, function = self._tiles[tile.wire]
        names, covered = Names(self._shared.names), self._kernel.tile
        axis, run = (tile.slides[0].axis, SHORT_RUN) if tile.slides else (1, 1)
        sides = tile.sides(covered)
        across, down = (-(-side // run) if at == axis else side for at, side in enumerate(sides))
        # Threads side by side take runs side by side, which lie in different banks.
        spread = f"{item} % {across}, {item} / {across}" + f" * {run}" * (run > 1)
        spread = spread if axis else f"{item} / {down} * {run}, {item} % {down}"
        wrapping = [
            (letter, h.before) for letter, h in zip("xy", tile.halos, strict=True) if h.wraps
        ]
        last = f"{first} + {_along(axis, run - 1)}" if run > 1 else first
        outside = f"any(lessThan({last}, ivec2(0))) || any(greaterThanEqual({first}, size))"
        place = f"{spot}.y * {tile.pitch(covered)} + {spot}.x"
        sliding, given = self._slides(tile.slides, names, run)
        if run == 1:
            work = lines(
                f"ivec2 pixel = {first};",
                computed(self._shared, names, [(f"{array}[{place}] = ", tile.wire)]),
            )
        else:
            place += f" + row * {tile.pitch(covered)}" if axis else " + row"
            is_ragged = sides[axis] % run > 0
            work = each(
                "row",
                run,
                *[f"if ({spot}.{'xy'[axis]} + row >= {sides[axis]}) break;"] * is_ragged,
                self._pixel(axis),
                computed(self._shared, Names(names), [(f"{array}[{place}] = ", tile.wire)], given),
            )
        threads = math.prod(self._kernel.group_size)
        return braces(
            f"void {function}(ivec2 size)",
            f"{corner} = {self._corner} - {_pair([halo.before for halo in tile.halos])};",
            *(f"{corner}.{a} = ({corner}.{a} + {n} * size.{a}) % size.{a};" for a, n in wrapping),
            braces(
                f"for (int {item} = int(gl_LocalInvocationIndex); {item} < {across * down}; "
                f"{item} += {threads})",
                f"ivec2 {spot} = ivec2({spread});",
                f"ivec2 {first} = {corner} + {spot};",
                *(f"{first}.{letter} %= size.{letter};" for letter, _ in wrapping),
                f"if ({outside}) continue;",
                sliding,
                work,
            ),
        )

    def _pixel(self, axis: int) -> str:
        return f"ivec2 pixel = clamp({self._first} + {_along(axis, 'row')}, ivec2(0), size - 1);"

    def _slides(
        self, slides: Sequence[Slide], names: Names, run: int
    ) -> tuple[list[Line], dict[Expr, str]]:
        """The loops for a whole run of pixels, and the text of their results for one."""
        found, results = list[Line](), dict[Expr, str]()
        for slide in slides:
            node, carried = slide.fold.attr[0].node, Fold.of(slide.fold).carried
            arrays = [names.take(node, "filter", "carried") for _ in carried]
            found += about({node}, self._slide(slide, arrays, names, run))
            results |= {result_of(slide.fold, at): f"{a}[row]" for at, a in enumerate(arrays)}
        return found, results

    def _slide(self, slide: Slide, arrays: list[str], names: Names, run: int) -> list[Line]:
        shared, fold, loop = self._shared, Fold.of(slide.fold), slide.fold.attr[0]
        count, index = names.take(loop.node, "filter", "taps"), names.take("tap")
        windows = {tap: names.take(loop.node, "filter", "window") for tap in slide.taps}
        own = [f"{array}[row]" for array in arrays]

        def read(tap: Expr, steps: object, iteration: str) -> str:
            return called(shared, tap, f"{self._first} + {_along(slide.axis, steps)}", iteration)

        def step(newest: str, mine: str) -> list[Line]:
            """One iteration for the whole run, given the windows' slots for it and for a pixel."""
            given = {tap: f"{window}[{mine}]" for tap, window in windows.items()}
            variables = (index_of(slide.fold.builder, loop), *fold.carried)
            given |= dict(zip(variables, (index, *own), strict=True))
            inner = Names(names)
            # All the next values are computed before any replaces the old.
            held = [inner.take("next") for _ in own] if len(own) > 1 else []
            targets = [f"{e.type} {n} = " for e, n in zip(fold.carried, held, strict=False)]
            assigned = list(zip(targets or [f"{own[0]} = "], fold.following, strict=True))
            return lines(
                *(f"{w}[{newest}] = {read(tap, run - 1, index)};" for tap, w in windows.items()),
                each(
                    "row",
                    run,
                    *[self._pixel(slide.axis)] * slide.uses_pixel,
                    computed(shared, inner, assigned, given),
                    *(f"{text} = {name};" for text, name in zip(own, held, strict=False)),
                ),
            )

        turn = names.take("turn")
        rounds = lines(
            "// In whole rounds, the window is a ring, and nothing in it moves.",
            braces(
                f"while ({index} + {run} <= {count})",
                each(turn, run, step(turn, f"({turn} + row + 1) % {run}"), f"++{index};"),
            ),
        )
        return lines(
            f"// {run} pixels in a line pass on what they read, so that each tap is read once.",
            *(f"{e.type} {array}[{run}];" for e, array in zip(fold.carried, arrays, strict=True)),
            *(f"{tap.type} {window}[{run}];" for tap, window in windows.items()),
            each(
                "row",
                run,
                *[self._pixel(slide.axis)] * any(first.reach.ranks for first in fold.initial),
                computed(
                    shared,
                    Names(names),
                    [(f"{t} = ", e) for t, e in zip(own, fold.initial, strict=True)],
                ),
            ),
            each(
                "row",
                run - 1,
                *(f"{w}[row + 1] = {read(t, 'row', '0')};" for t, w in windows.items()),
            ),
            computed(shared, names, [(f"int {count} = ", fold.count)]),
            f"int {index} = 0;",
            rounds if run > SHORT_RUN else [],
            braces(
                f"for (; {index} < {count}; ++{index})",
                each("row", run - 1, *(f"{w}[row] = {w}[row + 1];" for w in windows.values())),
                step(str(run - 1), "row"),
            ),
        )

    def _columns(self, names: Names, run: int) -> tuple[list[Line], dict[Expr, str]]:
        """Reads the columns for a whole run of pixels, and gives the text of each read for one."""
        columns, given = self._sharing.columns, dict[Expr, str]()
        found = lines(f"// {run} pixels down the image share these columns of reads.")
        for height in sorted({column.height for column in columns}):
            assigned = []
            for column in (column for column in columns if column.height == height):
                top = column.reads[0]
                array = names.take(min(self._nodes(top), default=""), "stencil", "column")
                found += about(self._nodes(top), lines(f"{top.type} {array}[{height + run - 1}];"))
                assigned.append((f"{array}[row] = ", top))
                given |= {read: f"{array}[row + {down}]" for down, read in column.reads.items()}
            found += each(
                "row",
                height + run - 1,
                f"ivec2 pixel = {self._first} + ivec2(0, row);",
                computed(self._shared, Names(names), assigned),
            )
        return found, given

    def _main(self) -> list[Line]:
        sharing, first, names = self._sharing, self._first, Names(self._shared.names)
        run, size = self._kernel.per_thread, size_line(self._shared, names)
        sliding, given = self._slides(sharing.slides if run > 1 else (), names, run)
        if sharing.columns and run > 1:
            sliding, given = self._columns(names, run)
        sides, stride = ("xy", _pair([1, run])) if sharing.axis else ("yx", _pair([run, 1]))
        return braces(
            "void main()",
            size,
            *[f"{self._period} = size;"] * bool(self._period),
            *(text for *_, fill in self._tiles.values() for text in (f"{fill}(size);", SYNC)),
            "",
            f"ivec2 {first} = {self._corner} + ivec2(gl_LocalInvocationID.{sides}) * {stride};",
            f"if (any(greaterThanEqual({first}, size))) return;",
            sliding,
            each(
                "row",
                run,
                f"ivec2 pixel = {first} + {_along(sharing.axis, 'row')};",
                "if (any(greaterThanEqual(pixel, size))) return;",
                own_pixel(self._shared, names, given),
            ),
        )
