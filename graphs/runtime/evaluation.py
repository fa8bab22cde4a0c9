"""Computes expressions with NumPy, each as a whole array."""

import math
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelgraph.graphs.compiler.plan import Triple
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.formats import to_rgba
from kernelgraph.graphs.ir.defined import flat_index
from kernelgraph.graphs.ir.expr import Expr, Form, compute, postorder
from kernelgraph.graphs.ir.program import UniformKey
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.elements import leaf_of

# A sampled wire, and the size to compute it at.
_Request = tuple[Expr, Size]


def _places(size: Size, rank: int) -> Array:
    """Each element's index, pixel or voxel."""
    if rank == 1:
        return np.arange(math.prod(size), dtype=np.int32).reshape(*size[::-1], 1)
    own = np.indices(size, np.int32).T
    return np.pad(own, [*[(0, 0)] * len(size), (0, 2)])[..., :rank] if rank != len(size) else own


def _unflatten(index: Array, sides: Triple) -> Array:
    width, height, _ = sides
    return np.concatenate([index % width, index // width % height, index // (width * height)], -1)


def _gather(array: Array, places: Array) -> Array:
    gathered: Array = array[tuple(np.moveaxis(places, -1, 0)[::-1])]
    return gathered


@dataclass
class Grid:
    """The threads of one dispatch."""

    size: Size
    group_size: Triple
    groups: Triple

    @property
    def _sides(self) -> Triple:
        x, y, z = (a * b for a, b in zip(self.groups, self.group_size, strict=True))
        return x, y, z

    @cached_property
    def _ids(self) -> Array:
        is_flat = len(self.size) == 1
        return _unflatten(_places(self.size, 1), self._sides) if is_flat else _places(self.size, 3)

    def built_in(self, name: str) -> Array:
        shape = np.array(self.group_size)
        makers = {
            "gl_GlobalInvocationID": lambda: self._ids,
            "gl_LocalInvocationID": lambda: self._ids % shape,
            "gl_WorkGroupID": lambda: self._ids // shape,
            "gl_LocalInvocationIndex": lambda: flat_index(self._ids % shape, shape),
            "gl_WorkGroupSize": lambda: shape,
            "gl_NumWorkGroups": lambda: np.array(self.groups),
        }
        return np.asarray(makers[name]()).astype(np.uint32)  # type: ignore[no-untyped-call]

    def exchange(self, values: Array, local_index: Array) -> Array:
        """Each thread takes the value of another in its group, or zero if that has no element."""
        other = self._ids - self._ids % self.group_size + _unflatten(local_index, self.group_size)
        is_flat = len(self.size) == 1
        place = (
            flat_index(other, np.array(self._sides)) if is_flat else other[..., : len(self.size)]
        )
        exists = np.all(place < self.size, axis=-1, keepdims=True)
        whole = np.broadcast_to(values, (*self.size[::-1], values.shape[-1]))
        return np.where(exists, _gather(whole, place * exists), values.dtype.type(0))


@dataclass
class Evaluator:
    arrays: Mapping[Resource, Array]
    footprints: Mapping[Resource, Footprint]
    values: Mapping[UniformKey, Array]

    def evaluate(self, roots: Sequence[Expr], grid: Grid) -> list[Array]:
        """Each root over the grid. Samples nest on a list, and not on Python's stack."""
        sampled: dict[_Request, Array] = {}
        stack = [((roots[0], grid.size), self._pass(roots, grid, sampled))]
        while True:
            request, current = stack[-1]
            try:
                wire, size = wanted = next(current)
                inner = Grid(size, grid.group_size, grid.groups)
                stack.append((wanted, self._pass([wire], inner, sampled)))
            except StopIteration as finished:
                results: list[Array] = finished.value
                stack.pop()
                if not stack:
                    return results
                sampled[request] = results[0]

    def _pass(
        self, roots: Sequence[Expr], grid: Grid, sampled: Mapping[_Request, Array]
    ) -> Generator[_Request, None, list[Array]]:
        """Yields each sampled wire that it needs, and goes on once `sampled` has it."""
        order = postorder(roots)
        uses_left = Counter([*roots, *(arg for expr in order for arg in expr.args)])
        values: dict[Expr, Array] = {}
        for expr in order:
            args = [values[arg] for arg in expr.args]
            if expr.op is Form.READ:
                request = expr.attr, tuple(max(side, 1) for side in args[1].tolist())
                if request not in sampled:
                    yield request
                values[expr] = _gather(sampled[request], args[0])
            else:
                values[expr] = self._value(expr, args, grid)
            for arg in expr.args:
                uses_left[arg] -= 1
                if not uses_left[arg]:
                    del values[arg]
        return [np.broadcast_to(values[root], (*grid.size[::-1], root.type.size)) for root in roots]

    def _value(self, expr: Expr, args: list[Array], grid: Grid) -> Array:
        rank = expr.type.size
        match expr.op:
            case Form.CONSTANT:
                return np.frombuffer(expr.attr, expr.type.scalar.dtype)
            case Form.UNIFORM:
                return self.values[expr.attr]
            case Form.PLACE:
                return _places(grid.size, rank)
            case Form.EXTENT:
                sides = [math.prod(grid.size)] if rank == 1 else [*grid.size, 1, 1][:rank]
                return np.array(sides, np.int32)
            case Form.SIZE:
                return np.array(self.footprints[expr.attr].size, np.int32)
            case Form.BUILT_IN:
                return grid.built_in(expr.attr)
            case Form.EXCHANGE:
                return grid.exchange(args[0], args[1].astype(np.int32))
            case Form.LOAD:
                return self._load(expr, args[0], grid)
            case _:
                return compute(expr.op, expr.type, expr.attr, args)

    def _load(self, expr: Expr, places: Array, grid: Grid) -> Array:
        resource, leaf = expr.attr
        stored, footprint = self.arrays[resource], self.footprints[resource]
        if resource.is_buffer:
            stored = leaf_of(stored, leaves(resource.element)[leaf])
        if expr.args[0].op is not Form.PLACE or footprint.size != grid.size:
            stored = _gather(stored, places)
        return to_rgba(footprint.format.decode(stored), 1) if footprint.format else stored
