"""The parts that all sweeps are made of: a group's stretch, its tiles, and their reading."""

import math
from collections.abc import Iterable, Sequence
from string import Template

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
        """Along a buffer, a group has one stretch, which is the same in every pass."""
        rank = self.kernel.size.rank
        if rank == 2:
            tile = "ivec2({}, {})".format(*self.kernel.tile)
            loop = "for (int $turn = $group; $turn < $tiles.x * $tiles.y; $turn += $groups)"
            return lines(
                self.spell("ivec2 $tiles = (size + $shape - 1) / $shape;", shape=tile),
                braces(
                    self.spell(loop, groups="int(gl_NumWorkGroups.x)"),
                    self.spell(
                        "ivec2 $corner = ivec2($turn % $tiles.x, $turn / $tiles.x) * $shape;",
                        shape=tile,
                    ),
                    *parts,
                ),
            )
        count = "size" if rank == 1 else "size.x * size.y * size.z"
        return lines(
            self.text(
                "int $chunk = (($count + $grain - 1) / $grain + $groups - 1) / $groups * $grain;\n"
                "int $end = min(($group + 1) * $chunk, $count);",
                count=count,
                grain=GRAIN,
                groups="int(gl_NumWorkGroups.x)",
            ),
            braces(
                self.spell("for (int start = $group * $chunk; start < $end; start += $tile)"),
                *parts,
            ),
        )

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

    def fetch(self, values: Sequence[Expr], index: str = "") -> tuple[list[Line], list[str]]:
        """Computes all rows first, as a driver will not move a load past a store."""
        rank, distinct = self.kernel.size.rank, list(dict.fromkeys(values))
        place = [f"ivec2 pixel = min({self._wanted}, size - 1);"]
        if rank != 2:
            place = [self.spell(f"int index = min({index or self._wanted}, $end - 1);")]
        if rank == 3:
            voxel = "index % size.x, index / size.x % size.y, index / (size.x * size.y)"
            place.append(f"ivec3 {PLACES[3]} = ivec3({voxel});")
        # A driver makes a branch of each `?:`, and then waits for one row's load after another.
        steps = block_of(distinct).steps
        loads = [expr for expr in steps if expr.op is Form.LOAD and expr.args[0].op is Form.PLACE]
        found, given = list[Line](), dict[Expr, str]()
        for wanted, word in ((loads, "loaded"), (distinct, "computed")):
            arrays = {each: self.names.take(word) for each in wanted if each not in given}
            assigned = [(f"{array}[row] = ", value) for value, array in arrays.items()]
            if arrays:
                rest = block_of(list(arrays), known=frozenset(given)).steps
                is_placed = any(expr.op is Form.PLACE for expr in rest)
                work = computed(self.shared, Names(self.names), assigned, given)
                found += lines(
                    *(f"{value.type} {array}[{self.rows}];" for value, array in arrays.items()),
                    self.each_row(*place * is_placed, work),
                )
            given |= {value: f"{array}[row]" for value, array in arrays.items()}
        return found, [given[value] for value in values]

    def each_row(self, *parts: str | Iterable[Line]) -> list[Line]:
        return each("row", self.rows, *parts)

    def put(self, store: Store, at: str, value: str) -> str:
        return self.shared.declared.assignment(store.target, self.spell(at), 0, value)

    def totals(self, sweep: Sweep, at: str) -> str:
        assert sweep.totals is not None
        return self.shared.declared.element(sweep.totals.attr.resource, self.spell(at), 0)
