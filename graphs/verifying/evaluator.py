"""The NumPy evaluator, with a doubt beside each value."""

import itertools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Array, Scalar, Size, ValueType
from kernelgraph.graphs.ir.blocks import Block
from kernelgraph.graphs.ir.expr import Expr, Form, compute
from kernelgraph.graphs.ir.flow import Fold, index_of
from kernelgraph.graphs.ir.ops import Op
from kernelgraph.graphs.ir.program import Store
from kernelgraph.graphs.runtime.evaluation import (
    Evaluator,
    Frame,
    Grid,
    Request,
    Several,
    gather,
    plain,
)
from kernelgraph.graphs.verifying.doubts import EXACT, ULP, UNBOUNDED, distance, doubt_of, flushable


class _Doubted(np.ndarray[Any, Any]):
    """An array to all the code that this evaluator inherits."""

    doubt: Array = EXACT


def doubt(value: Array) -> Array:
    return value.doubt if isinstance(value, _Doubted) else EXACT


def _with(value: Array, own: Array) -> Array:
    if own is EXACT or not own.any():
        return np.asarray(value)
    shape = np.broadcast_shapes(value.shape, own.shape)
    doubted = np.broadcast_to(value, shape).view(_Doubted)
    doubted.doubt = np.broadcast_to(own.astype(np.float32, copy=False), shape)
    return doubted


def _lost(value: Array, is_lost: Array) -> Array:
    most = 1 if value.dtype == np.bool_ else UNBOUNDED
    return _with(value, np.where(is_lost, most, doubt(value))) if is_lost.any() else value


def _where(condition: Array, then: Array, otherwise: Array) -> Array:
    chosen = np.where(condition, np.asarray(then), np.asarray(otherwise))
    if doubt(then) is doubt(otherwise) is EXACT:
        return chosen
    return _with(chosen, np.where(condition, doubt(then), doubt(otherwise)))


@dataclass
class DoubtingEvaluator(Evaluator):
    # The threads that may run an iteration more or less of the loops that they are in.
    wavering: Array = field(default_factory=lambda: np.zeros(1, bool))
    # The stores in loops of which not even that is known.
    unsure: set[Store] = field(default_factory=set)

    def _spread(self, frame: Frame, value: Array) -> Array:
        return _with(super()._spread(frame, value), doubt(value))

    def _read(self, whole: Array, places: Array) -> Array:
        def fetch(at: Array) -> Array:
            own = EXACT if doubt(whole) is EXACT else gather(doubt(whole), at)
            return _with(gather(np.asarray(whole), at), own)

        return _near(fetch, places, whole.shape[-2::-1])

    def _load(self, expr: Expr, places: Array, grid: Grid) -> Array:
        footprint, exactly = self.footprints[expr.attr.resource], super()._load

        def fetch(at: Array) -> Array:
            loaded = exactly(expr, at, grid)
            if footprint.format and footprint.format.storage == "8":
                return _with(loaded, np.where(loaded < 1, 2 * ULP * loaded, 0))
            return _with(loaded, flushable(loaded))

        return _near(fetch, places, footprint.size)

    def _value(self, expr: Expr, args: list[Array], grid: Grid) -> Any:
        if expr.op is Form.LOAD:
            return self._load(expr, args[0], grid)
        if expr.op is Form.CODE:
            kinds = (
                leaf.type for each in expr.attr.source.results.values() for leaf in leaves(each)
            )
            unknown = [_lost(kind.array((0,)), np.ones(1, bool)) for kind in kinds]
            return Several(np.zeros(1, np.int32), unknown)
        bare, doubts = [np.asarray(arg) for arg in args], [doubt(arg) for arg in args]
        result = super()._value(expr, bare, grid)
        if isinstance(expr.op, Op):
            return _with(result, doubt_of(expr.op, result, bare, doubts))
        if expr.op is Form.EXCHANGE:
            own = np.broadcast_to(doubts[0], bare[0].shape)
            taken = _with(result, grid.exchange(own, bare[1].astype(np.int32)))
            return _lost(taken, doubts[1] > 0)
        if expr.op in (Form.SWIZZLE, Form.CONSTRUCT):
            pairs = zip(bare, doubts, strict=True)
            cast = [_after_cast(*pair, expr.type.scalar) for pair in pairs]
            if all(each is EXACT for each in cast):
                return result
            parts = [np.broadcast_to(d, a.shape) for a, d in zip(bare, cast, strict=True)]
            kind = ValueType(Scalar.FLOAT, expr.type.size)
            return _with(result, compute(expr.op, kind, expr.attr, parts))
        return _with(result, flushable(result))

    def _fold(self, expr: Expr, body: Block, frame: Frame) -> Generator[Request, Array, Several]:
        fold, index = Fold.of(expr), index_of(expr.builder, expr.attr[0])
        count = plain(frame.values[fold.count])
        carried = [plain(frame.values[first]) for first in fold.initial]
        iterations: Array = np.zeros(1, np.int32)
        most = np.asarray(count) + doubt(count) if doubt(count) is not EXACT else count
        is_wavering, is_lost = (doubt(count) > 0) & (most > 0), doubt(count) > 2
        active, outer = ~is_lost, self.wavering
        for number in itertools.count():
            given = dict(zip(fold.carried, carried, strict=True))
            given[index] = np.array([number], np.int32)
            inner = frame.inside(given, active & (number < most))
            assert inner.active is not None
            if not inner.active.any() or self.is_cancelled():
                break
            if body.stores or body.inner:
                self.wavering = outer | is_wavering if is_wavering.any() else outer
            results = yield from self._block(body, inner)
            self.wavering = outer
            active, following = inner.active, results[: len(carried)]
            pairs = zip(following, carried, strict=True)
            carried = following if active.all() else [_where(active, *pair) for pair in pairs]
            if fold.until is not None:
                stops = results[len(carried)]
                is_lost = is_lost | (active & (doubt(stops) > 0))
                iterations = iterations + active
                active = active & ~np.asarray(stops) & ~is_lost
        if (is_lost if frame.active is None else is_lost & frame.active).any():
            self.unsure.update(store for block in body.walk() for store in block.stores)
        is_lost = is_lost | is_wavering
        return Several(_lost(iterations, is_lost), [_lost(each, is_lost) for each in carried])

    def _branch(
        self, expr: Expr, sides: Sequence[Block], frame: Frame
    ) -> Generator[Request, Array, Several]:
        """Where its condition is in doubt, both sides run."""
        flag, found = plain(frame.values[expr.args[0]]), []
        condition, is_open = np.asarray(flag), doubt(flag) > 0
        for side, chosen in zip(sides, (condition | is_open, ~condition | is_open), strict=True):
            if chosen.any() or not chosen.size:
                found.append((yield from self._block(side, frame.inside({}, chosen))))
        if len(found) == 1:
            return Several(flag, found[0])
        results = []
        for one, other in zip(*found, strict=True):
            chosen = _where(condition, one, other)
            if is_open.any():
                apart = distance(np.asarray(one), np.asarray(other))
                either = np.maximum(doubt(one), doubt(other)) + apart
                chosen = _with(chosen, np.where(is_open, either, doubt(chosen)))
            results.append(chosen)
        return Several(flag, results)

    def _matmul(self, first: Array, left: Array, right: Array) -> Array:
        total = super()._matmul(*map(np.asarray, (first, left, right)))
        if total.dtype != np.float32:
            return _lost(total, np.array([any(doubt(e).any() for e in (first, left, right))]))
        with np.errstate(all="ignore"):
            a, b = np.abs(np.asarray(left))[..., 0], np.abs(np.asarray(right))[..., 0]
            da, db = (np.broadcast_to(doubt(each), each.shape)[..., 0] for each in (left, right))
            size = (a @ b)[..., None] + np.abs(np.asarray(first))
            own = (a.shape[1] + 2) * ULP * size + doubt(first)
            if da.any() or db.any():
                own = own + (da @ (b + db) + a @ db)[..., None]
        return _lost(_with(total, own), np.isnan(own) | ~np.isfinite(total))


def _after_cast(value: Array, own: Array, scalar: Scalar) -> Array:
    if value.dtype == scalar.dtype or value.dtype == np.bool_:
        return own
    if scalar is Scalar.BOOL:
        is_open = (own > 0) & (np.abs(value.astype(float)) <= own) | (value != value)
        return is_open.astype(np.float32) if is_open.any() else EXACT
    if scalar is Scalar.FLOAT:
        size = np.abs(value.astype(np.float32))
        return own + np.where(size > 2**24, ULP * size, 0) if (size > 2**24).any() else own
    if own is EXACT:
        return own
    # Between int and uint, the numbers on either side of these lie far apart.
    wide = value.astype(float)
    crosses = reduce(np.logical_or, ((wide - own < at) & (wide + own >= at) for at in (0, 2**31)))
    return np.where(crosses, UNBOUNDED, own)


def _near(fetch: Callable[[Array], Array], places: Array, size: Size) -> Array:
    """A place that may be one off gives what any of its neighbours has."""
    found, off = fetch(np.asarray(places)), doubt(places)
    if off is EXACT:
        return found
    own = np.array(np.broadcast_to(doubt(found), found.shape))
    is_far = np.asarray((off > 1).any(-1))
    is_near = (off > 0).any(-1) & ~is_far
    centres, reach, values = (
        np.asarray(places)[is_near],
        off[is_near] > 0,
        np.asarray(found)[is_near],
    )
    most = own[is_near]
    for step in itertools.product((-1, 0, 1), repeat=len(size)) if len(centres) else ():
        other = fetch(np.clip(centres + reach * step, 0, np.subtract(size, 1)))
        most = np.maximum(most, distance(values, np.asarray(other)) + doubt(other))
    own[is_near] = most
    return _lost(_with(found, own), is_far[..., None])
