"""Kernels in which a few work groups sweep over all the elements: see `Pass`."""

import math

from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.plan import RAKES
from kernelgraph.graphs.compiler.statements import Globals, literal
from kernelgraph.graphs.compiler.teamwork.sorting import count_kernel, partition_kernel
from kernelgraph.graphs.compiler.teamwork.sweeper import Sweeper
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    about,
    braces,
    lines,
)
from kernelgraph.graphs.ir.program import Mode, Pass, Store, Sweep, neutral_of
from kernelgraph.graphs.ir.resources import FixedSize


def _length(store: Store) -> int:
    assert isinstance(store.target.size, FixedSize)
    return math.prod(store.target.size.size)


def _joined(mode: Mode, one: str, other: str) -> str:
    return f"{one} + {other}" if mode is Mode.ADD else f"{mode.value}({one}, {other})"


def reduce_kernel(sweeper: Sweeper) -> list[Line]:
    stores, spell = sweeper.kernel.stores, sweeper.spell
    _, fetching, texts = sweeper.fetch([store.values[0] for store in stores])
    arrays, starts, adding, sharing, raking, ending, results, blanks = ([] for _ in range(8))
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
        near, far = spell(f"{array}[$me + $at]"), spell(f"{array}[$at]")
        raking.append(f"{own} = {_joined(mode, own, near)};")
        ending.append(f"{own} = {_joined(mode, own, far)};")
        results.append(sweeper.put(store, "$group", own))
        blanks.append(sweeper.put(store, "$at", neutral))
    is_in_order = any(store.sweep and store.sweep.is_in_order for store in stores)
    over = sweeper.along_stretch if is_in_order else sweeper.over_tiles
    groups, parts = "int(gl_NumWorkGroups.x)", _length(stores[0])
    unused = f"for (int $at = {groups} + $me; $group == 0 && $at < {parts}; $at += $threads)"
    main = sweeper.main(
        lines(*starts),
        over(fetching, sweeper.each_row(braces(f"if ({sweeper.inside})", *adding))),
        lines(*sharing),
        lines(SYNC),
        braces(
            spell(f"if ($me < {RAKES})"),
            braces(spell(f"for (int $at = {RAKES}; $at < $threads; $at += {RAKES})"), *raking),
            *sharing,
        ),
        lines(SYNC),
        braces(
            spell("if ($me == 0)"),
            braces(spell(f"for (int $at = 1; $at < {RAKES}; ++$at)"), *ending),
            *results,
        ),
        braces(spell(unused), *blanks) if parts > 1 else [],
    )
    return lines(*arrays, "", main)


def bins_kernel(sweeper: Sweeper) -> list[Line]:
    (store,), spell = sweeper.kernel.stores, sweeper.spell
    sweeper.name("bins")
    _, fetching, (value, at, condition) = sweeper.fetch(store.operands)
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
for (int row = 0; row < $rows; ++row) $own += $staged[$along];
$T $running = $total + kg_before($own, $whole);
for (int row = 0; row < $rows; ++row) {
    $T $following = $running + $staged[$along];
    $staged[$along] = $kept;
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
    before, fetching, (value,) = sweeper.fetch_ahead(store.values)
    mine, inside = spell("$staged[$across]"), sweeper.inside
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
        sweeper.along_stretch(
            fetching,
            sweeper.each_row(f"{mine} = {inside} ? {value} : {kind}(0);"),
            sweeper.text(_SCAN_TILE, T=kind, kept=kept),
            sweeper.each_row(
                f"if ({inside}) {sweeper.put(store, 'start + row * $threads + $me', mine)}"
            ),
            before=before,
        ),
    )
    staged = spell(f"shared {kind} $staged[{tile + tile // 32}];")
    return lines(staged, sweeper.group_scan(kind), main)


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
