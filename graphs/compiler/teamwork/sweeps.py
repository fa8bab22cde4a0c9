"""Kernels in which a few work groups sweep over all the elements: see `Pass`."""

import math
from collections.abc import Iterable, Sequence
from string import Template

from kernelgraph.graphs.compiler.declarations import Line, lines_of
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.plan import DIGIT_LANES, GRAIN, RAKES
from kernelgraph.graphs.compiler.statements import PLACES, Globals, literal
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    about,
    braces,
    computed,
    each,
    lines,
    size_line,
)
from kernelgraph.graphs.datatypes import TYPES, ValueType
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.program import DIGITS, Mode, Pass, Store, Sweep, neutral_of
from kernelgraph.graphs.ir.resources import FixedSize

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
    *("total", "reach", "at", "own", "whole", "running"),
)


class Sweeper:
    """The parts that all passes are made of."""

    def __init__(self, shared: Globals) -> None:
        self.shared, self.kernel = shared, shared.declared.kernel
        self.threads, self.rows = math.prod(self.kernel.group_size), self.kernel.per_thread
        self.names = Names(shared.names)
        self.words = {word: shared.names.take(word) for word in _WORDS}
        self.words |= {"sync": SYNC, "threads": str(self.threads), "rows": str(self.rows)}
        self.words["tile"] = str(self.threads * self.rows)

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
        arrays = {value: self.names.take("fetched") for value in distinct}
        place = [f"ivec2 pixel = min({self._wanted}, size - 1);"]
        if rank != 2:
            place = [self.spell(f"int index = min({index or self._wanted}, $end - 1);")]
        if rank == 3:
            voxel = "index % size.x, index / size.x % size.y, index / (size.x * size.y)"
            place.append(f"ivec3 {PLACES[3]} = ivec3({voxel});")
        assigned = [(f"{array}[row] = ", value) for value, array in arrays.items()]
        found = lines(
            *(f"{value.type} {array}[{self.rows}];" for value, array in arrays.items()),
            each("row", self.rows, *place, computed(self.shared, Names(self.names), assigned)),
        )
        return found, [f"{arrays[value]}[row]" for value in values]

    def each_row(self, *parts: str | Iterable[Line]) -> list[Line]:
        return each("row", self.rows, *parts)

    def put(self, store: Store, at: str, value: str) -> str:
        return self.shared.declared.assignment(store.target, self.spell(at), 0, value)

    def totals(self, sweep: Sweep, at: str) -> str:
        assert sweep.totals is not None
        return self.shared.declared.element(sweep.totals.attr.resource, self.spell(at), 0)


def _length(store: Store) -> int:
    assert isinstance(store.target.size, FixedSize)
    return math.prod(store.target.size.size)


def _joined(mode: Mode, one: str, other: str) -> str:
    return f"{one} + {other}" if mode is Mode.ADD else f"{mode.value}({one}, {other})"


def reduce_kernel(sweeper: Sweeper) -> list[Line]:
    stores, spell = sweeper.kernel.stores, sweeper.spell
    fetching, texts = sweeper.fetch([store.values[0] for store in stores])
    arrays, starts, adding, sharing, halving, results, blanks = ([] for _ in range(7))
    for store, text in zip(stores, texts, strict=True):
        assert store.sweep is not None
        kind, mode = store.values[0].type, store.sweep.combines
        own, array = (sweeper.shared.names.take(store.node, "total", p) for p in ("own", "parts"))
        neutral = literal(kind, kind.array((neutral_of(kind.scalar, mode),)))
        mine = spell(f"{array}[$me]")
        arrays.append(f"shared {kind} {array}[{sweeper.threads}];")
        starts.append(f"{kind} {own} = {neutral};")
        adding.append(f"{own} = {_joined(mode, own, text)};")
        sharing.append(f"{mine} = {own};")
        halving.append(f"{mine} = {_joined(mode, mine, spell(f'{array}[$me + $reach]'))};")
        results.append(sweeper.put(store, "$group", f"{array}[0]"))
        blanks.append(sweeper.put(store, "$at", neutral))
    groups, parts = "int(gl_NumWorkGroups.x)", _length(stores[0])
    unused = f"for (int $at = {groups} + $me; $group == 0 && $at < {parts}; $at += $threads)"
    main = sweeper.main(
        lines(*starts),
        sweeper.over_tiles(fetching, sweeper.each_row(braces(f"if ({sweeper.inside})", *adding))),
        lines(*sharing),
        braces(
            spell("for (int $reach = $threads / 2; $reach > 0; $reach /= 2)"),
            SYNC,
            braces(spell("if ($me < $reach)"), *halving),
        ),
        braces(spell("if ($me == 0)"), *results),
        braces(spell(unused), *blanks) if parts > 1 else [],
    )
    return lines(*arrays, "", main)


def bins_kernel(sweeper: Sweeper) -> list[Line]:
    (store,), spell = sweeper.kernel.stores, sweeper.spell
    sweeper.name("bins")
    fetching, (value, at, condition) = sweeper.fetch(store.operands)
    kind, target = store.values[0].type, sweeper.shared.declared.names[store.target]
    every = spell(f"for (int $at = $me; $at < {_length(store)}; $at += $threads)")
    adding = spell(f"if ({sweeper.inside} && {condition}) atomicAdd($bins[{at}], {value});")
    main = sweeper.main(
        lines(braces(every, spell(f"$bins[$at] = {kind}(0);")), SYNC),
        sweeper.over_tiles(fetching, sweeper.each_row(adding)),
        lines(SYNC),
        braces(every, spell(f"if ($bins[$at] != {kind}(0)) atomicAdd({target}[$at], $bins[$at]);")),
    )
    what = "// The group counts in shared memory, and adds its counts to the result once."
    return lines(what, spell(f"shared {kind} $bins[{_length(store)}];"), "", main)


_SCAN_TILE = """
$sync
// Each thread adds up a stretch of its own, and then goes on from the threads before it.
$T $own = $T(0);
for (int row = 0; row < $rows; ++row) $own += $staged[kg_padded($me * $rows + row)];
$T $running = $total + kg_before($own, $whole);
for (int row = 0; row < $rows; ++row) {
    int $at = kg_padded($me * $rows + row);
    $T $following = $running + $staged[$at];
    $staged[$at] = $kept;
    $running = $following;
}
$total += $whole;
$sync
"""


def scan_kernel(sweeper: Sweeper) -> list[Line]:
    (store,), spell = sweeper.kernel.stores, sweeper.spell
    assert store.sweep is not None
    sweeper.name("staged", "following")
    kind, tile = store.values[0].type, sweeper.threads * sweeper.rows
    fetching, (value,) = sweeper.fetch(store.values)
    mine, inside = spell("$staged[kg_padded(row * $threads + $me)]"), sweeper.inside
    kept = spell("$running" if store.sweep.is_exclusive else "$following")
    main = sweeper.main(
        sweeper.text(
            "// What comes before this group's stretch.\n"
            "$T $earlier = $T(0), $total, $whole;\n"
            "for (int $at = $me; $at < $group; $at += $threads) $earlier += $part;\n"
            "kg_before($earlier, $total);",
            T=kind,
            earlier=sweeper.names.take("earlier"),
            part=sweeper.totals(store.sweep, "$at"),
        ),
        sweeper.over_tiles(
            fetching,
            sweeper.each_row(f"{mine} = {inside} ? {value} : {kind}(0);"),
            sweeper.text(_SCAN_TILE, T=kind, kept=kept),
            sweeper.each_row(
                f"if ({inside}) {sweeper.put(store, 'start + row * $threads + $me', mine)}"
            ),
        ),
    )
    staged = spell(f"shared {kind} $staged[{tile + tile // 32}];")
    return lines(staged, sweeper.group_scan(kind), main)


def count_kernel(sweeper: Sweeper) -> list[Line]:
    (store,), spell, lanes = sweeper.kernel.stores, sweeper.spell, DIGIT_LANES
    sweeper.name("bins")
    fetching, (digit,) = sweeper.fetch(store.values)
    adding = f"if ({sweeper.inside}) atomicAdd($bins[int({digit}) * {lanes} + $me % {lanes}], 1u);"
    main = sweeper.main(
        sweeper.text(
            f"for (int $at = $me; $at < {DIGITS * lanes}; $at += $threads) $bins[$at] = 0u;"
        ),
        lines(SYNC),
        sweeper.over_tiles(fetching, sweeper.each_row(spell(adding))),
        lines(SYNC),
        braces(
            spell(f"if ($me < {DIGITS})"),
            spell("uint $total = 0u;"),
            spell(f"for (int $at = 0; $at < {lanes}; ++$at) $total += $bins[$me * {lanes} + $at];"),
            sweeper.put(store, f"$group * {DIGITS} + $me", spell("$total")),
        ),
    )
    what = "// Each digit has several counters, so that threads side by side do not meet."
    return lines(what, spell(f"shared uint $bins[{DIGITS * lanes}];"), "", main)


_PARTITION_START = """
// Where this group's elements of each digit go: after all lesser digits, and earlier groups.
if ($me < 16) $free[$me] = $counts[$me] = 0u;
$sync
uint $total = 0u, $earlier = 0u;
for (int $at = $me; $at < int(gl_NumWorkGroups.x) * 16; $at += $threads) {
    uint $own = $part;
    $total += $own;
    $earlier += $at / 16 < $group ? $own : 0u;
}
atomicAdd($counts[$me % 16], $total);
atomicAdd($free[$me % 16], $earlier);
$sync
for (int $at = 0; $me < 16 && $at < $me; ++$at) $free[$me] += $counts[$at];
"""
_PARTITION_TILE = """
for (int $at = 0; $at < 8; ++$at) $tallies[kg_padded($at * $threads + $me)] = 0u;
$sync
// Each thread ranks a stretch of its own.
uint $digits[$rows], $ranks[$rows];
for (int row = 0; row < $rows; ++row) {
    $digits[row] = $staged[kg_padded($me * $rows + row)];
    $ranks[row] = kg_tally($digits[row], $me);
    $tallies[kg_tally_at($digits[row], $me)] += 1u << ($digits[row] / 8u * 16u);
}
$sync
// A running total over digits and threads turns the tallies into places in the tile.
uint $own = 0u, $whole;
for (int $at = 0; $at < 8; ++$at) $own += $tallies[kg_padded($me * 8 + $at)];
uint $running = kg_before($own, $whole);
$running += $whole << 16;
for (int $at = 0; $at < 8; ++$at) {
    $own = $tallies[kg_padded($me * 8 + $at)];
    $tallies[kg_padded($me * 8 + $at)] = $running;
    $running += $own;
}
$sync
for (int row = 0; row < $rows; ++row) {
    int $at = int(kg_tally($digits[row], $me) + $ranks[row]);
    $staged[kg_padded($at)] = $digits[row] << 16 | uint($me * $rows + row);
}
if ($me < 16) {
    $counts[$me] = $free[$me] - kg_tally(uint($me), 0);
    $free[$me] = $counts[$me] + ($me < 15 ? kg_tally(uint($me + 1), 0) : ${tile}u);
}
$sync
"""
_PARTITION_SHARED = """
shared uint $staged[$padded_tile], $free[16], $counts[16];
// For each thread, two digits to a word.
shared uint $tallies[$padded_tallies];
"""
_TALLY = """
int kg_tally_at(uint digit, int thread) { return kg_padded(int(digit % 8u) * $threads + thread); }
uint kg_tally(uint digit, int thread) {
    return $tallies[kg_tally_at(digit, thread)] >> (digit / 8u * 16u) & 0xffffu;
}
"""


def partition_kernel(sweeper: Sweeper) -> list[Line]:
    stores, spell, text = sweeper.kernel.stores, sweeper.spell, sweeper.text
    sweeper.name("staged", "free", "counts", "tallies", "digits", "ranks", "earlier")
    first, inside = stores[0], sweeper.inside
    assert first.sweep is not None and first.at is not None
    mine = spell("$staged[kg_padded(row * $threads + $me)]")
    classifying, (digit,) = sweeper.fetch([first.at])
    fetching, values = sweeper.fetch(
        [s.values[0] for s in stores], f"start + int({mine} & 0xffffu)"
    )
    main = sweeper.main(
        text(_PARTITION_START, part=sweeper.totals(first.sweep, "$at")),
        sweeper.over_tiles(
            classifying,
            # What lies past the end sorts last, and is not written.
            sweeper.each_row(f"{mine} = {inside} ? {digit} : 15u;"),
            text(_PARTITION_TILE),
            fetching,
            sweeper.each_row(
                spell(f"int slot = int($counts[{mine} >> 16]) + row * $threads + $me;"),
                braces(f"if ({inside})", *map(sweeper.put, stores, ["slot"] * len(stores), values)),
            ),
            lines(SYNC),
        ),
    )
    tile, tallies = (n + n // 32 for n in (sweeper.threads * sweeper.rows, sweeper.threads * 8))
    declared = text(_PARTITION_SHARED, padded_tile=tile, padded_tallies=tallies)
    return lines(declared, sweeper.group_scan(TYPES["uint"]), text(_TALLY), "", main)


_KERNELS = {
    Pass.REDUCE: reduce_kernel,
    Pass.BINS: bins_kernel,
    Pass.SCAN: scan_kernel,
    Pass.COUNT: count_kernel,
    Pass.PARTITION: partition_kernel,
}


def sweep_kernel(shared: Globals, sweep: Sweep) -> list[Line]:
    nodes = {store.node for store in shared.declared.kernel.stores}
    return about(nodes, _KERNELS[sweep.kind](Sweeper(shared)))
