"""The two kernels of a radix sort's pass: one counts digits, and one moves the elements."""

from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.plan import DIGIT_LANES, TALLY_GAP
from kernelgraph.graphs.compiler.teamwork.sweeper import Sweeper
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    braces,
    lines,
)
from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir.program import DIGITS


def count_kernel(sweeper: Sweeper) -> list[Line]:
    (store,), spell, lanes = sweeper.kernel.stores, sweeper.spell, DIGIT_LANES
    sweeper.name("bins")
    _, fetching, (digit,) = sweeper.fetch(store.values)
    adding = f"if ({sweeper.inside}) atomicAdd($bins[int({digit}) * {lanes} + $me % {lanes}], 1u);"
    main = sweeper.main(
        sweeper.text(
            f"for (int $at = $me; $at < {DIGITS * lanes}; $at += $threads) $bins[$at] = 0u;"
        ),
        lines(SYNC),
        sweeper.along_stretch(fetching, sweeper.each_row(spell(adding))),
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
int $listed = int(gl_NumWorkGroups.x) * 16;
for (int $at = $me; $at < $listed; $at += 8 * $threads) {
    uint $parts[8];
    for (int row = 0; row < 8; ++row) $parts[row] = $part;
    for (int row = 0; row < 8; ++row) {
        $total += $at + row * $threads < $listed ? $parts[row] : 0u;
        $earlier += $at + row * $threads < $group * 16 ? $parts[row] : 0u;
    }
}
atomicAdd($counts[$me % 16], $total);
atomicAdd($free[$me % 16], $earlier);
$sync
for (int $at = 0; $me < 16 && $at < $me; ++$at) $free[$me] += $counts[$at];
"""
_PARTITION_TILE = """
for (int $at = 0; $at < 8; ++$at) $tallies[$at * $pitch + kg_padded($me)] = 0u;
$sync
// Each thread ranks a stretch of its own.
uint $digits[$rows], $ranks[$rows];
for (int row = 0; row < $rows; ++row) $digits[row] = $staged[$along];
for (int row = 0; row < $rows; ++row) {
    int $at = kg_tally_at($digits[row], $me);
    $ranks[row] = $tallies[$at];
    $tallies[$at] = $ranks[row] + (1u << kg_half($digits[row]));
}
$sync
// A running total over digits and threads turns the tallies into places in the tile.
int $first = kg_tally_at(uint($me * 8 / $threads), $me * 8 % $threads);
uint $ahead[8];
uint $own = 0u, $whole;
for (int $at = 0; $at < 8; ++$at) {
    $ahead[$at] = $own;
    $own += $tallies[$first + $at];
}
uint $running = kg_before($own, $whole);
for (int $at = 0; $at < 8; ++$at) $tallies[$first + $at] = $running + ($whole << 16) + $ahead[$at];
$sync
for (int row = 0; row < $rows; ++row) {
    int $at = int(kg_tally($digits[row], $me, $ranks[row]));
    $staged[kg_padded($at)] = $digits[row] << 16 | uint($me * $rows + row);
}
if ($me < 16) {
    $counts[$me] = $free[$me] - kg_tally(uint($me), 0, 0u);
    $free[$me] = $counts[$me] + ($me < 15 ? kg_tally(uint($me + 1), 0, 0u) : ${tile}u);
}
$sync
uint $sorted[$rows];
for (int row = 0; row < $rows; ++row) $sorted[row] = $staged[$across];
"""
_PARTITION_SHARED = """
shared uint $staged[$padded_tile], $free[16], $counts[16];
// For each thread, two digits to a word.
shared uint $tallies[8 * $pitch];
"""
_TALLY = """
int kg_tally_at(uint digit, int thread) { return int(digit & 7u) * $pitch + kg_padded(thread); }
uint kg_half(uint digit) { return (digit & 8u) << 1; }
uint kg_tally(uint digit, int thread, uint more) {
    return ($tallies[kg_tally_at(digit, thread)] + more) >> kg_half(digit) & 0xffffu;
}
"""


def partition_kernel(sweeper: Sweeper) -> list[Line]:
    stores, spell, text = sweeper.kernel.stores, sweeper.spell, sweeper.text
    sweeper.name("staged", "free", "counts", "tallies", "digits", "ranks", "earlier")
    sweeper.name("listed", "parts", "ahead", "first", "sorted")
    sweeper.words["pitch"] = str(sweeper.threads + TALLY_GAP)
    first, inside = stores[0], sweeper.inside
    assert first.sweep is not None and first.at is not None
    before, classifying, (digit,) = sweeper.fetch_ahead([first.at])
    source = spell("start + int($sorted[row] & 0xffffu)")
    _, fetching, values = sweeper.fetch([store.values[0] for store in stores], source)
    part = sweeper.totals(first.sweep, "min($at + row * $threads, $listed - 1)")
    main = sweeper.main(
        text(_PARTITION_START, part=part),
        sweeper.along_stretch(
            classifying,
            # What lies past the end sorts last, and is not written.
            sweeper.each_row(spell(f"$staged[$across] = {inside} ? {digit} : 15u;")),
            text(_PARTITION_TILE),
            fetching,
            sweeper.each_row(
                spell("int slot = int($counts[$sorted[row] >> 16]) + row * $threads + $me;"),
                braces(f"if ({inside})", *map(sweeper.put, stores, ["slot"] * len(stores), values)),
            ),
            before=before,
        ),
    )
    declared = text(_PARTITION_SHARED, padded_tile=sweeper.threads * sweeper.rows * 33 // 32)
    return lines(declared, sweeper.group_scan(TYPES["uint"]), text(_TALLY), "", main)
