"""Surveys the wires that some stores read at other places: how often, how far, and how costly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kernelgraph.graphs.ir.blocks import Block, block_of
from kernelgraph.graphs.ir.expr import LEAVES, Expr, Form, postorder
from kernelgraph.graphs.ir.flow import Fold, index_of
from kernelgraph.graphs.ir.motion import Product, Slide, product_of, slide_of
from kernelgraph.graphs.ir.program import Store, Uniforms
from kernelgraph.graphs.ir.ranges import Range, ranges_of
from kernelgraph.graphs.ir.resources import FixedSize, Resource, SharedSize, SizeRule, are_equal

# Costs are in operations. These are guesses for what a survey cannot know.
READ_COST = 4
_COSTS: dict[object, int] = {Form.LOAD: READ_COST, Form.CODE: 50}
_UNKNOWN_ITERATIONS = 32
_BRANCH_SHARE = 0.25
# A product's factors are shared by a whole tile.
_PRODUCT_ITERATIONS = 4
_SHORT_ITERATIONS = 3000


def is_displaced(expr: Expr) -> bool:
    """Whether it loads from an image, away from the pixel."""
    if expr.op is not Form.LOAD or expr.args[0].op is Form.PLACE:
        return False
    return bool(expr.attr.resource.rank == 2 and not expr.attr.resource.is_buffer)


@dataclass(eq=False)
class Stage:
    """What is computed at one place: a kernel's stores, or a wire that they read elsewhere."""

    block: Block
    # Without the wires that it reads.
    cost: float = 0
    # Of all its loops together, at most.
    iterations: float = 0
    # How often it does each READ.
    reads: dict[Expr, float] = field(default_factory=dict)
    # How often it loads from each image, away from its own pixel.
    fetches: dict[Resource, float] = field(default_factory=dict)
    facts: dict[Expr, list[Range]] = field(default_factory=dict)
    expressions: set[Expr] = field(default_factory=set)
    # How many levels of wires lie behind it. A survey with a horizon works it out.
    height: int | None = None
    # What one read of it is likely to cost, as placement has last judged.
    read_cost: float = READ_COST

    def __post_init__(self) -> None:
        self._add(self.block, 1)

    def _add(self, block: Block, times: float) -> None:
        self.expressions.update(block.steps)
        for expr in block.steps:
            if expr in expr.builder.facts:
                self.facts[expr] = expr.builder.facts[expr]
            if is_displaced(expr):
                self.fetches[expr.attr.resource] = self.fetches.get(expr.attr.resource, 0) + times
            if expr.op is Form.READ:
                self.reads[expr] = self.reads.get(expr, 0) + times
            elif expr.op is Form.FOLD:
                most = self._most_iterations(expr)
                self.iterations += max(times, 1) * most
                likely = most if math.isfinite(most) else _UNKNOWN_ITERATIONS
                likely = _PRODUCT_ITERATIONS if product_of(expr) else likely
                self._add(block.inner[expr][0], times * likely)
            elif expr.op is Form.BRANCH:
                for side in block.inner[expr]:
                    self._add(side, times * _BRANCH_SHARE)
            elif expr.op not in (*LEAVES, Form.SWIZZLE, Form.CONSTRUCT, Form.RESULT, Form.SIZE):
                self.cost += times * _COSTS.get(expr.op, 1)

    def _most_iterations(self, fold: Expr) -> float:
        most = max(ranges_of(Fold.of(fold).count, self.facts)[0].plain.high, 0)
        self.facts[index_of(fold.builder, fold.attr[0])] = [Range(0, max(most - 1, 0))]
        return most

    @property
    def is_long(self) -> bool:
        """Whether several pixels a thread could use up the iterations that Mesa gives it."""
        is_coded = any(expr.op is Form.CODE for expr in self.expressions)
        return is_coded or self.iterations > _SHORT_ITERATIONS

    @property
    def wires(self) -> list[Expr]:
        return list(dict.fromkeys(read.attr for read in self.reads))

    @property
    def _folds(self) -> list[Expr]:
        return [expr for expr in self.block.steps if expr.op is Form.FOLD]

    @cached_property
    def product(self) -> Product | None:
        return next(filter(None, map(product_of, self._folds)), None)

    @cached_property
    def slides(self) -> tuple[Slide, ...]:
        """Those along one axis. Down the columns is best, as a row of threads stays together."""
        down, across = (tuple(filter(None, (slide_of(f, a) for f in self._folds))) for a in (1, 0))
        return () if self.is_long else down or across


class Survey:
    """`stages` keeps those of wires from one survey to the next.

    With a `horizon` it takes so many levels of wires at most. It has all the readers of each.
    """

    def __init__(
        self,
        stores: Sequence[Store],
        size: SizeRule,
        uniforms: Uniforms,
        stages: dict[Expr, Stage],
        horizon: int | None = None,
    ) -> None:
        self.main, self.size = Stage(block_of([], stores)), size
        self._stages = stages
        lowest = 0 if horizon is None else self._height() - horizon
        self.is_whole = lowest <= 0

        def read_by(reader: Expr | None) -> list[Expr]:
            return [w for w in self.stage(reader).wires if (self.stage(w).height or 0) >= lowest]

        # Each before those that it reads.
        self.wires = postorder(read_by(None), read_by)[::-1]
        # The wire that does each read, or None for the stores themselves.
        self.readers: dict[Expr, list[tuple[Expr | None, Expr]]] = {w: [] for w in self.wires}
        # None where it is not known, or not the same for all readers.
        self.sizes: dict[Expr | None, SizeRule | None] = {None: size}
        for reader in (None, *self.wires):
            for read in (read for read in self.stage(reader).reads if read.attr in self.readers):
                self.readers[read.attr].append((reader, read))
                given = rule_of(read.args[1], self.sizes[reader], uniforms)
                known = self.sizes.setdefault(read.attr, given)
                if not (given and known and are_equal(given, known)):
                    self.sizes[read.attr] = None

    def _height(self) -> int:
        def unmeasured(reader: Expr | None) -> list[Expr]:
            return [wire for wire in self.stage(reader).wires if self.stage(wire).height is None]

        for stage in (*map(self.stage, postorder(unmeasured(None), unmeasured)), self.main):
            stage.height = max(((self.stage(w).height or 0) + 1 for w in stage.wires), default=0)
        return self.main.height or 0

    def stage(self, wire: Expr | None) -> Stage:
        if wire is None:
            return self.main
        if wire not in self._stages:
            self._stages[wire] = Stage(block_of([wire]))
        return self._stages[wire]

    def has_size(self, wire: Expr | None, size: SizeRule | None) -> bool:
        own = self.sizes[wire]
        return own is not None and size is not None and are_equal(own, size)

    def taps(self, wire: Expr) -> Iterator[tuple[Expr | None, float]]:
        return ((reader, self.stage(reader).reads[read]) for reader, read in self.readers[wire])


def rule_of(extent: Expr, readers: SizeRule | None, uniforms: Uniforms) -> SizeRule | None:
    """The size that a wire is read over, if that can be told."""
    if (known := extent.constant) is not None:
        return FixedSize(tuple(known.tolist()))
    if extent.op is Form.SIZE:
        return SharedSize(frozenset({extent.attr}))
    if extent.op is Form.UNIFORM:
        return uniforms[extent.attr].follows
    is_own = extent.op is Form.EXTENT and readers and readers.rank == extent.type.size
    return readers if is_own else None
