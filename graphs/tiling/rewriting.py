"""Makes the program for a tile. Its reads stay within the tile, and its places are the image's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Array, Size
from kernelgraph.graphs.ir.access import flat_index, place_inside
from kernelgraph.graphs.ir.expr import Expr, Form, postorder
from kernelgraph.graphs.ir.functions import join, select
from kernelgraph.graphs.ir.program import Program, Repeat, Store, Uniform, UniformKey
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    ParameterSize,
    Resource,
    SharedSize,
    SizeRule,
    counter_of,
)
from kernelgraph.graphs.tiling.coverage import Cover
from kernelgraph.graphs.tiling.whole import Whole


class TileKeys(NamedTuple):
    """The parameters that say where a tile lies."""

    image_size: str
    size: str
    # Its second stretches start here, and each stretch lies so far from its place in the image.
    joint: str
    first_shift: str
    second_shift: str

    def values(self, image_size: Size, covers: Sequence[Cover]) -> dict[UniformKey, Array]:
        numbers = (
            image_size,
            [cover.length for cover in covers],
            [len(cover.stretches[0]) for cover in covers],
            [cover.stretches[0].start for cover in covers],
            [cover.stretches[-1].stop - cover.length for cover in covers],
        )
        kind = TYPES["int"].sized(len(covers))
        return {key: kind.array(tuple(each)) for key, each in zip(self, numbers, strict=True)}


def for_tiles(whole: Whole) -> tuple[Program, TileKeys]:
    """One program serves all tiles. `margins_of` must have accepted this one."""
    rewriter = _Rewriter(whole)
    return rewriter.program(), rewriter.keys


class _Rewriter:
    def __init__(self, whole: Whole) -> None:
        self._whole, self._builder = whole, whole.builder
        self._builder.node, self._builder.spare = None, math.inf
        self._uniforms = {k: u for k, u in whole.program.uniforms.items() if not u.follows}
        prefix = "tile "
        while any(name.startswith(prefix) for name in whole.program.parameters):
            prefix += "own "
        self.keys = TileKeys(*(prefix + name for name in TileKeys._fields))
        self._rule = ParameterSize(self.keys.size, whole.rank)
        self._image_size, self._size, joint, first, second = map(self._parameter, self.keys)
        self._own = self._builder.place(whole.rank)
        self._place = self._own + select(self._own < joint, first, second)
        self._resources: dict[Resource, Resource] = {}
        # What is computed for each pixel, and what is computed over something else.
        self._made: dict[bool, dict[Expr, Expr]] = {True: {}, False: {}}

    def _parameter(self, key: str) -> Expr:
        kind, node = TYPES["int"].sized(self._whole.rank), self._whole.stores[-1].node
        follows = self._rule if key == self.keys.size else None
        self._uniforms[key] = Uniform(key, node, kind, kind.array((1,)), follows)
        return self._builder.make(Form.UNIFORM, kind, attr=key)

    def program(self) -> Program:
        old, new = self._whole.program, self._resource
        stores = tuple(map(self._store, self._whole.stores))
        loops = {loop for store in stores for loop in store.within}
        outputs = {
            name: replace(
                output,
                resource=new(output.resource),
                sources=frozenset(map(new, output.sources & self._resources.keys())),
            )
            for name, output in old.outputs.items()
        }
        repeats = {loop: self._repeat(old.repeats[loop]) for loop in loops}
        return replace(
            old,
            inputs={name: new(r) for name, r in old.inputs.items() if r in self._resources},
            uniforms=self._uniforms,
            stores=stores,
            outputs=outputs,
            repeats=repeats,
            settled=(),
            is_single_kernel=False,
        )

    def _repeat(self, repeat: Repeat) -> Repeat:
        new = self._resource
        pairs = ((new(a), new(b)) for a, b in repeat.pairs if b in self._resources)
        return Repeat(repeat.loop, self._expr(False, repeat.count), tuple(pairs))

    def _resource(self, old: Resource) -> Resource:
        if old not in self._resources:
            self._resources[old] = replace(
                old,
                size=self._size_rule(old.size, self._whole.sizes.of(old)),
                counter=old.counter and self._resource(old.counter),
                updates=old.updates and self._resource(old.updates),
            )
        return self._resources[old]

    def _size_rule(self, old: SizeRule | None, size: Size) -> SizeRule:
        if isinstance(old, SharedSize) and counter_of(old):
            return SharedSize(frozenset(map(self._resource, old.sources)))
        return self._rule if size == self._whole.size else FixedSize(size)

    def _store(self, old: Store) -> Store:
        is_cut = self._whole.fills_own_pixels(old)
        new, sweep = partial(self._expr, is_cut), old.sweep
        if sweep and sweep.totals is not None:
            sweep = sweep._replace(totals=new(sweep.totals))
        return replace(
            old,
            target=self._resource(old.target),
            values=tuple(map(new, old.values)),
            over=self._size_rule(old.over, self._whole.sizes.of_rule(old.over, old.node)),
            extent=self._size if is_cut else new(old.extent),
            at=None if old.at is None else new(old.at),
            condition=None if old.condition is None else new(old.condition),
            prepares=old.prepares and self._resource(old.prepares),
            folds=tuple(map(new, old.folds)),
            sweep=sweep,
        )

    def _expr(self, is_cut: bool, root: Expr) -> Expr:
        builder, made = self._builder, self._made[is_cut]
        for old in postorder([root], lambda e: () if e in made else self._children(is_cut, e)):
            if old in made:
                continue
            new = made[old] = self._changed(is_cut, old)
            if new is not old and old.args:
                builder.origins.setdefault(new, set()).update(builder.origins.get(old, ()))
                if old in builder.labels:
                    builder.labels.setdefault(new, builder.labels[old])
                if old in builder.facts:
                    builder.facts[new] = builder.facts[old]
        return made[root]

    def _step(self, is_cut: bool, expr: Expr) -> tuple[Expr, str] | None:
        return self._whole.step_of(expr) if is_cut and self._whole.reads_pixels(expr) else None

    def _children(self, is_cut: bool, expr: Expr) -> Sequence[Expr]:
        step = self._step(is_cut, expr)
        if expr.op is Form.READ and (step or not is_cut):
            return (step[0], *expr.args[2:], expr.attr) if step else (*expr.args, expr.attr)
        if expr.op is Form.CARRIED:
            return (expr.attr.initial,)
        if expr.op is Form.FOLD:
            return (*expr.args, *expr.attr[1])
        return step[:1] if step else expr.args

    def _changed(self, is_cut: bool, old: Expr) -> Expr:
        builder, made, whole = self._builder, self._made[is_cut], self._whole
        if is_cut and old.op in (Form.PLACE, Form.EXTENT):
            return self._in_image(old)
        if size := whole.sizes.held_by(old):
            if size == whole.size:
                return self._image_size
            if old.op is Form.UNIFORM:
                uniform = whole.program.uniforms[old.attr]
                self._uniforms[old.attr] = replace(uniform, follows=FixedSize(size))
        if not (step := self._step(is_cut, old)):
            args = tuple(made[arg] for arg in old.args)
            return builder.make(old.op, old.type, args, self._attr(is_cut, old))
        offset, place = made[step[0]], self._own
        if offset.constant is None or offset.constant.any():
            place = place_inside(place + offset, self._size, step[1])
        # A texture knows its own size.
        args = (place, self._size, *old.args[2:])[: len(old.args)]
        attr = made[old.attr] if old.op is Form.READ else self._attr(is_cut, old)
        return builder.make(old.op, old.type, args, attr)

    def _attr(self, is_cut: bool, old: Expr) -> Any:
        made, attr = self._made[is_cut], old.attr
        match old.op:
            case Form.SIZE:
                return self._resource(attr)
            case Form.LOAD:
                return attr._replace(resource=self._resource(attr.resource))
            case Form.CODE:
                return attr._replace(resources=tuple(map(self._resource, attr.resources)))
            case Form.READ:
                return self._expr(False, attr)
            case Form.CARRIED:
                return attr._replace(initial=made[attr.initial])
            case Form.FOLD:
                return (attr[0], tuple(made[each] for each in attr[1]), *attr[2:])
        return attr

    def _in_image(self, old: Expr) -> Expr:
        """A place or an extent of any rank, as it is in the whole image."""
        is_place, rank, size = old.op is Form.PLACE, old.type.size, self._image_size
        own = self._place if is_place else size
        if rank > own.type.size:
            return join(own, 0 if is_place else 1)
        if rank > 1:
            return own.swizzle(*range(rank))
        if is_place:
            return flat_index(own, size)
        area = size[0] * size[1]
        return area * size[2] if size.type.size == 3 else area
