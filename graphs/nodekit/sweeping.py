"""Builds what takes all elements together: totals, running totals and sorting."""

from collections.abc import Callable
from dataclasses import replace

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.access import load
from kernelgraph.graphs.ir.expr import Expr, Form, Part, Reach
from kernelgraph.graphs.ir.flow import index_of
from kernelgraph.graphs.ir.program import DIGITS, PARTS, Launch, Mode, Pass, Repeat, Sweep
from kernelgraph.graphs.ir.resources import FixedSize, Resource, Role, SharedSize, SizeRule
from kernelgraph.graphs.nodekit.scope import Scope, Zone
from kernelgraph.graphs.nodekit.storing import domain, new_buffer, store

_DIGIT_BITS = DIGITS.bit_length() - 1


def swept(scope: Scope, reach: Reach, size: SizeRule | None, setting: str) -> SizeRule:
    """The elements to go over. A `length` means a buffer."""
    if reach.grouped:
        raise NodeError(
            "it has kernels of its own, so its wire cannot use the work groups of a write, "
            "through an invocation or exchange node"
        )
    is_flat = setting == "length"
    over = domain(scope, reach, size, (1, 2, 3) if size is None or is_flat else (2,), setting)
    if is_flat and over.rank > 1:
        raise NodeError(
            f"it works along a buffer, and not on {over.rank} sides; with the setting 'length', "
            "it takes an image row after row"
        )
    return over


def _sweep(
    scope: Scope, name: str, value: Expr, over: SizeRule, size: SizeRule, sweep: Sweep
) -> Resource:
    target = new_buffer(scope, name, Role.SCRATCH, value, size, loops=value.reach.loops)
    target = replace(target, is_single=size == FixedSize((1,)) and sweep.kind is Pass.REDUCE)
    store(scope, name, target, value, over, Launch(), Mode.SWEPT, sweep=sweep)
    return target


def _own(scope: Scope, source: Resource) -> Expr:
    loaded = load(scope.builder, source)
    assert isinstance(loaded, Expr)
    return loaded


def _first(scope: Scope, source: Resource) -> Expr:
    zero = scope.builder.number(TYPES["int"], 0)
    return scope.builder.make(Form.LOAD, _own(scope, source).type, (zero,), Part(source, 0))


def _parts(scope: Scope, value: Expr, over: SizeRule, sweep: Sweep) -> Resource:
    return _sweep(scope, f"{scope.node} parts", value, over, FixedSize((PARTS,)), sweep)


def reduced(
    scope: Scope, value: Expr, over: SizeRule, mode: Mode, adjust: Callable[[Expr], Expr]
) -> Expr:
    """All the values combined. `adjust` changes each group's part before the last step."""
    sweep = Sweep(Pass.REDUCE, mode)
    parts = adjust(_own(scope, _parts(scope, value, over, sweep)))
    sizes = FixedSize((PARTS,)), FixedSize((1,))
    return _first(scope, _sweep(scope, scope.node, parts, *sizes, sweep))


def scanned(scope: Scope, value: Expr, over: SizeRule, is_exclusive: bool) -> Expr:
    totals = _first(scope, _parts(scope, value, over, Sweep(Pass.REDUCE, is_in_order=True)))
    sweep = Sweep(Pass.SCAN, Mode.ADD, totals, is_exclusive)
    return _own(scope, _sweep(scope, scope.node, value, over, over, sweep))


def sorted_by(
    scope: Scope, keys: Expr, over: SizeRule, ordered: Callable[[Expr], Expr]
) -> tuple[Expr, Expr]:
    """The keys, in the order of the uints that `ordered` gives, and where each has come from.

    It is a stable radix sort: a stored loop over the digits, from the lowest.
    """
    builder, outer = scope.builder, keys.reach.loops
    loop, count = builder.new_loop(is_stored=True), builder.number(TYPES["int"], 32 // _DIGIT_BITS)
    scope.zones[loop] = Zone(loop, scope.is_showing, count, None, {}, is_closed=True, outer=outer)
    scope.counter(loop)
    pairs = []
    for name, first in ((scope.node, keys), (f"{scope.node} order", builder.place(1))):
        before = new_buffer(scope, f"{name} before", Role.SCRATCH, first, over, loops={loop})
        after = new_buffer(scope, name, Role.SCRATCH, first, over, loops=outer)
        store(scope, f"{name} start", after, first, over, Launch(), prepares=after)
        pairs.append((before, after))
    shift = (index_of(builder, loop) * _DIGIT_BITS).cast(Scalar.UINT)
    digit = (ordered(_own(scope, pairs[0][0])) >> shift) & (DIGITS - 1)
    threads, room = SharedSize(frozenset({pairs[0][0]})), FixedSize((PARTS * DIGITS,))
    counts = _sweep(scope, f"{scope.node} counts", digit, threads, room, Sweep(Pass.COUNT))
    sweep = Sweep(Pass.PARTITION, totals=_first(scope, counts))
    for before, after in pairs:
        value, threads = _own(scope, before), SharedSize(frozenset({before, pairs[0][0]}))
        store(scope, after.name, after, value, threads, Launch(), Mode.SWEPT, at=digit, sweep=sweep)
    scope.repeats[loop] = Repeat(loop, count, tuple(pairs))
    return _own(scope, pairs[0][1]), _own(scope, pairs[1][1])
