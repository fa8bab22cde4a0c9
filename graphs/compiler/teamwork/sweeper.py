"""The parts that all sweeps are made of: a group's stretch, its tiles, and their reading."""

import math
from collections.abc import Iterable, Sequence
from string import Template
from typing import NamedTuple

from kernelgraph.graphs.compiler.declarations import Line, lines_of
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.plan import GRAIN, RAKES
from kernelgraph.graphs.compiler.statements import PLACES, Globals
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    braces,
    computed,
    each,
    lines,
    size_line,
)
from kernelgraph.graphs.datatypes import ValueType
from kernelgraph.graphs.ir.blocks import block_of
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Store, Sweep

_GROUP_SCAN = """
// The threads' sums in $rakes stretches, each with a gap after it, and the total of each stretch.
shared $T kg_sums[$threads + $rakes], kg_stretches[$rakes];

// The sum over the threads before this one, and over all of them.
$T kg_before($T own, out $T whole) {
    int me = int(gl_LocalInvocationIndex), stretch = me / $raked;
    kg_sums[me + stretch] = own;
    $sync
    if (me < $rakes) {
        $T running = $T(0);
        for (int at = 0; at < $raked; ++at) {
            $T following = running + kg_sums[me * ($raked + 1) + at];
            kg_sums[me * ($raked + 1) + at] = running;
            running = following;
        }
        kg_stretches[me] = running;
    }
    $sync
    $T before = $T(0);
    whole = $T(0);
    for (int at = 0; at < $rakes; ++at) {
        before = at == stretch ? whole : before;
        whole += kg_stretches[at];
    }
    return before + kg_sums[me + stretch];
}

// A gap after every 32 keeps the threads' own stretches in different banks.
int kg_padded(int at) { return at + (at >> 5); }
"""
_WORDS = (
    *("me", "group", "chunk", "end", "tiles", "turn", "corner"),
    *("total", "at", "own", "whole", "running"),
)


class Fetched(NamedTuple):
    # What goes before the loop over tiles, and what into it.
    before: list[Line]
    lines: list[Line]
    # Each value, for a `row`.
    texts: list[str]


class Sweeper:
    def __init__(self, shared: Globals) -> None:
        self.shared, self.kernel = shared, shared.declared.kernel
        self.threads, self.rows = math.prod(self.kernel.group_size), self.kernel.per_thread
        self.names = Names(shared.names)
        self.words = {word: shared.names.take(word) for word in _WORDS}
        self.words |= {"sync": SYNC, "threads": str(self.threads), "rows": str(self.rows)}
        self.words["tile"] = str(self.threads * self.rows)
        # In a padded tile: a thread's element of a row, and of a stretch of its own.
        self.words["across"] = self.spell(f"kg_padded($me) + row * {self.threads * 33 // 32}")
        self.words["along"] = self.spell("kg_padded($me * $rows) + row")

    def name(self, *words: str) -> None:
        self.words |= {word: self.shared.names.take(word) for word in words}

    def text(self, template: str, **more: object) -> list[Line]:
        return lines_of(Template(template).substitute(self.words, **more))

    def spell(self, template: str, **more: object) -> str:
        return Template(template).substitute(self.words, **more)

    def group_scan(self, kind: ValueType) -> list[Line]:
        return [*self.text(_GROUP_SCAN, T=kind, rakes=RAKES, raked=self.threads // RAKES), Line("")]

    def main(self, *parts: Iterable[Line]) -> list[Line]:
        ids = self.text("int $me = int(gl_LocalInvocationIndex), $group = int(gl_WorkGroupID.x);")
        return braces("void main()", size_line(self.shared, self.names), ids, *parts)

    def over_tiles(self, *parts: Iterable[Line]) -> list[Line]:
        """The groups take turns at the tiles, which memory serves fastest."""
        groups = "int(gl_NumWorkGroups.x)"
        if self.kernel.size.rank != 2:
            loop = f"for (int start = $group * $tile; start < $end; start += {groups} * $tile)"
            end = self.spell(f"int $end = {self._count};")
            return lines(end, braces(self.spell(loop), *parts))
        tile = "ivec2({}, {})".format(*self.kernel.tile)
        loop = f"for (int $turn = $group; $turn < $tiles.x * $tiles.y; $turn += {groups})"
        corner = f"ivec2 $corner = ivec2($turn % $tiles.x, $turn / $tiles.x) * {tile};"
        return lines(
            self.spell(f"ivec2 $tiles = (size + {tile} - 1) / {tile};"),
            braces(self.spell(loop), self.spell(corner), *parts),
        )

    def along_stretch(self, *parts: Iterable[Line], before: Iterable[Line] = ()) -> list[Line]:
        """A group has one stretch of the elements, which is the same in every pass."""
        groups = "int(gl_NumWorkGroups.x)"
        return lines(
            self.text(
                "int $chunk = (($count + $grain - 1) / $grain + $groups - 1) / $groups * $grain;\n"
                "int start = $group * $chunk, $end = min(start + $chunk, $count);",
                count=self._count,
                grain=GRAIN,
                groups=groups,
            ),
            before,
            braces(self.spell("for (; start < $end; start += $tile)"), *parts),
        )

    @property
    def _count(self) -> str:
        return "size" if self.kernel.size.rank == 1 else "size.x * size.y * size.z"

    @property
    def inside(self) -> str:
        """Whether the thread's element of a `row` exists."""
        if self.kernel.size.rank == 2:
            return f"all(lessThan({self._wanted}, size))"
        return self.spell(f"{self._wanted} < $end")

    @property
    def _wanted(self) -> str:
        if self.kernel.size.rank == 2:
            down = self.kernel.group_size[1]
            return self.spell(f"$corner + ivec2(gl_LocalInvocationID.xy) + ivec2(0, row * {down})")
        return self.spell("start + row * $threads + $me")

    def fetch(self, values: Sequence[Expr], index: str = "") -> Fetched:
        """Loads all rows, and then computes them.

        A driver moves no load past a store or a `?:`, so it would wait for one row after another.
        """
        declaring, loading, loaded = self._loading(values, index)
        computing, texts = self._computing(values, loaded, index)
        return Fetched([], [*declaring, *loading, *computing], texts)

    def fetch_ahead(self, values: Sequence[Expr]) -> Fetched:
        """The same, where the next tile loads while the group waits at this one's barriers."""
        declaring, loading, loaded = self._loading(values, "")
        if not loaded:
            return self.fetch(values)
        computing, texts = self._computing(values, loaded, "", must_copy=True)
        following = self.spell(f"$tile + {self._wanted}")
        again = self._rows(loaded, {}, following)
        return Fetched(
            lines(declaring, braces(self.spell("if (start < $end)"), loading)),
            lines(computing, braces(self.spell("if (start + $tile < $end)"), again)),
            texts,
        )

    def _loading(
        self, values: Sequence[Expr], index: str
    ) -> tuple[list[Line], list[Line], dict[Expr, str]]:
        steps = block_of(values).steps
        loads = [expr for expr in steps if expr.op is Form.LOAD and expr.args[0].op is Form.PLACE]
        declaring, arrays = self._arrays(loads, "loaded")
        return declaring, self._rows(arrays, {}, index), arrays

    def _computing(
        self, values: Sequence[Expr], loaded: dict[Expr, str], index: str, must_copy: bool = False
    ) -> tuple[list[Line], list[str]]:
        wanted = (value for value in values if must_copy or value not in loaded)
        declaring, arrays = self._arrays(wanted, "computed")
        texts = [(loaded | arrays)[value] for value in values]
        return [*declaring, *self._rows(arrays, loaded, index)], texts

    def _arrays(self, values: Iterable[Expr], name: str) -> tuple[list[Line], dict[Expr, str]]:
        """Their declarations, and the text of each for a `row`."""
        arrays = {value: self.names.take(name) for value in dict.fromkeys(values)}
        declaring = lines(*(f"{e.type} {array}[{self.rows}];" for e, array in arrays.items()))
        return declaring, {value: f"{array}[row]" for value, array in arrays.items()}

    def _rows(self, targets: dict[Expr, str], given: dict[Expr, str], index: str) -> list[Line]:
        rank, place = self.kernel.size.rank, f"ivec2 pixel = min({self._wanted}, size - 1);"
        if rank != 2:
            place = self.spell(f"int index = min({index or self._wanted}, $end - 1);")
        voxel = "index % size.x, index / size.x % size.y, index / (size.x * size.y)"
        places = [place, *[f"ivec3 {PLACES[3]} = ivec3({voxel});"] * (rank == 3)]
        blocks = block_of(list(targets), known=frozenset(given)).walk()
        places *= any(expr.op is Form.PLACE for block in blocks for expr in block.steps)
        assigned = [(f"{text} = ", value) for value, text in targets.items()]
        work = computed(self.shared, Names(self.names), assigned, given)
        return self.each_row(*places, work) if targets else []

    def each_row(self, *parts: str | Iterable[Line]) -> list[Line]:
        return each("row", self.rows, *parts)

    def put(self, store: Store, at: str, value: str) -> str:
        return self.shared.declared.assignment(store.target, self.spell(at), 0, value)

    def totals(self, sweep: Sweep, at: str) -> str:
        assert sweep.totals is not None
        return self.shared.declared.element(sweep.totals.attr.resource, self.spell(at), 0)
