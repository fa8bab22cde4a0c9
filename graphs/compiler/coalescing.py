"""Which kernels hand their elements round before they store them.

A driver stores a struct field by field, and each such store is spread over the whole width of its
neighbours' elements. An H100 then takes up to four times as long. Through shared memory,
neighbouring threads store neighbouring parts instead.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kernelgraph.graphs.composites import Leaf, WireType, leaves, padded, stride
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Mode, Store
from kernelgraph.graphs.ir.resources import Resource

# A thread keeps all its words in registers.
_MOST_WORDS = 128
_MOST_SHARED_BYTES = 16 * 1024  # what every WebGPU device has
# Storing whole elements pays from one plain store for so many words.
_WORDS_A_STORE = 5


class Parts(NamedTuple):
    """An element as equal vectors. No field lies across two."""

    type: ValueType
    number: int

    @property
    def pitch(self) -> int:
        """From one element to the next in shared memory. Odd, to spread them over its banks."""
        return self.number | 1

    def place_of(self, leaf: Leaf) -> tuple[int, int]:
        """Its part, and its first component there."""
        return divmod(leaf.offset, self.type.size)


def parts_of(element: WireType) -> Parts:
    """Mixed fields are held as their bits."""
    scalar, *others = {leaf.type.scalar for leaf in leaves(element)}
    size = math.gcd(stride(element), 4)
    held = Scalar.UINT if others or scalar is Scalar.BOOL else scalar
    return Parts(ValueType(held, size), stride(element) // size)


@dataclass(frozen=True)
class Coalescing:
    # For each buffer that the kernel writes.
    parts: dict[Resource, Parts]

    @property
    def words(self) -> int:
        return sum(stride(each.element) for each in self.parts)

    @property
    def most_threads(self) -> int:
        """A larger group leaves a thread too few registers."""
        return 1024 if self.words <= 16 else 512 if self.words <= 32 else 256

    def turn(self, threads: int) -> int:
        """How many of a group's threads hand in their elements at a time."""
        fitting = _MOST_SHARED_BYTES // self._bytes_each
        return min(threads, 1 << fitting.bit_length() - 1)

    def bytes(self, threads: int) -> int:
        return self.turn(threads) * self._bytes_each

    @property
    def _bytes_each(self) -> int:
        return sum(4 * each.type.size * each.pitch for each in self.parts.values())


def coalescing_of(stores: Sequence[Store], in_place: Container[Resource]) -> Coalescing | None:
    """For all the stores or none.

    So all that a thread loads has reached shared memory before another overwrites it in place.
    """
    is_plain = all(
        store.mode is Mode.OWN and store.condition is None and store.target.is_buffer
        for store in stores
    )
    if not (is_plain and any(_is_slow(store, in_place) for store in stores)):
        return None
    coalescing = Coalescing({store.target: parts_of(store.target.element) for store in stores})
    return coalescing if coalescing.words <= _MOST_WORDS else None


def _is_slow(store: Store, in_place: Container[Resource]) -> bool:
    """Whether it takes too many plain stores. A vec3 with no padding after it takes two."""
    words, fields = stride(store.target.element), leaves(padded(store.target.element))
    stores = sum(1 + (fields[leaf].type.size == 3) for leaf, _ in changed_leaves(store, in_place))
    return stores >= max(3 if words > 4 else 4, words / _WORDS_A_STORE)


def changed_leaves(store: Store, in_place: Container[Resource]) -> list[tuple[int, Expr]]:
    """In place, a field that keeps its value need not be stored."""
    source = store.target.updates
    can_skip = store.target.is_buffer and source in in_place
    return [
        (leaf, value)
        for leaf, value in enumerate(store.values)
        if not (can_skip and value.op is Form.LOAD and value.attr == (source, leaf))
    ]
