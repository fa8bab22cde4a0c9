"""Random numbers, made by hashing. Saved graphs rely on every bit of them."""

from collections.abc import Mapping
from typing import Annotated, Any

from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Operand, apply
from kernelgraph.graphs.nodekit.nodedef import default, node
from kernelgraph.graphs.nodekit.ports import ANYTHING, INTEGERS, Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice

Seed = Annotated[Expr, Accepts(INTEGERS, 1, alone=True)]
_HASHED = Accepts(ANYTHING, own_size=True, alone=True)


def stirred(state: Operand, words: Expr) -> Expr:
    """One uint from a hash so far and each component of a value."""
    is_float = words.type.scalar is Scalar.FLOAT
    bits = apply(ops.CANONICAL_BITS, words) if is_float else words.cast(Scalar.UINT)
    result = apply(ops.HASH, state, bits[0])
    for index in range(1, bits.type.size):
        result = apply(ops.HASH, result, bits[index])
    return result


def to_share(hashed: Expr) -> Expr:
    """From 0 to just below 1. A float holds 24 bits exactly, so nothing rounds."""
    return (hashed >> 8).cast(Scalar.FLOAT) * 2.0**-24


def shares(hashed: Expr, count: int) -> Expr:
    """A vector of unrelated numbers in 0..1 from one hash."""
    kind = TYPES["uint"].sized(count)
    lanes = hashed.builder.constant(kind, kind.array(tuple(range(count))))
    return to_share(apply(ops.HASH, hashed, lanes))


@node("Noise", "scramble", "checksum", "random bits")
def hash_(value: Annotated[Expr, _HASHED] = default(0), seed: Seed = default(0)) -> Expr:
    """32 random bits, as a uint, that depend on all of the value and on the seed.

    They are the same on every backend. An int counts as the uint of the same bits. A float counts
    by its bits, so 1.0 differs from the int 1, but -0 is 0 and all NaNs are one. A typed number is
    a float.
    """
    return stirred(stirred(0, seed), value)


def _bound(settings: Mapping[str, Any]) -> Accepts:
    return Accepts.exactly(TYPES[settings["type"]])


@node("Noise", "white noise", "rand", "rng", "uniform random", "grain", "dither")
def random(
    scope: Scope,
    value: Annotated[Expr | None, _HASHED] = None,
    seed: Seed = default(0),
    low: Annotated[Expr, _bound] = default(0),
    high: Annotated[Expr, _bound] = default(1),
    *,
    type: str = choice("Each component is drawn anew.", ("float", "vec2", "vec3", "vec4"), "float"),
) -> Expr:
    """A random number, evenly spread from low up to but never at high.

    The same value and seed give the same number on every backend; `hash` says how values count.
    With no `value`, it is the index of the element, pixel or voxel, so each gets its own.
    """
    hashed = stirred(stirred(0, seed), scope.builder.place(1) if value is None else value)
    return apply(ops.SPREAD, low, high, shares(hashed, TYPES[type].size))
