"""Smooth noise over a lattice of hashed cells. Saved graphs rely on what it looks like."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Numbers, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import repeat
from kernelgraph.graphs.ir.functions import clamp, join, modulo, select
from kernelgraph.graphs.nodekit.nodedef import Float, OneFloat, OneInt, default, node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice
from kernelgraph.nodes.places import At, located
from kernelgraph.nodes.random import Seed, shares, stirred, to_share

Period = Annotated[Expr, Accepts((Scalar.INT,))]
_FLOAT, _INT = TYPES["float"], TYPES["int"]
# So that at one seed the kinds of noise are unrelated to each other, and to `random`.
_SALTS = {"value": 1, "gradient": 2, "cellular": 3}
_MAX_OCTAVES = 24
# The most that a lacunarity or a gain can be: its power for the last octave must fit a float.
_MAX_RATIO = 16
# Cells by which each octave moves on. Lattices that shared corners would show as a grid.
_OCTAVE_SHIFT = (0.819173, 0.671044, 0.549700)


class Cells(NamedTuple):
    distance: Expr
    second: Expr
    cell: Expr


class _Lattice(NamedTuple):
    """A place measured in cells, the hash that they start from, and after how many they repeat."""

    at: Expr
    key: Expr
    period: Expr

    def constant(self, kind: ValueType, numbers: Numbers) -> Expr:
        return self.at.builder.constant(kind, kind.array(numbers))

    def wrapped(self, cell: Expr) -> Expr:
        known = self.period.constant
        if known is not None and (known <= 0).all():
            return cell
        if known is not None and (known > 0).all():
            return modulo(cell, self.period)
        return select(self.period > 0, modulo(cell, self.period), cell)


def _lattice(
    basis: str, scope: Scope, at: Expr | None, scale: Expr, seed: Expr, period: Expr
) -> _Lattice:
    at, scale, period = located(scope, at, scale, period)
    if at.type.size > 3:
        raise NodeError("noise has 1 to 3 dimensions, but an input has 4 components")
    return _Lattice(at * scale, stirred(_SALTS[basis], seed), period)


def _blended(lattice: _Lattice, corner: Callable[[Expr, Expr], Expr]) -> Expr:
    """Fades between a cell's corners. `corner` gets the hash of one, and the way from it."""
    floor = apply(ops.FLOOR, lattice.at)
    cell, t = floor.cast(Scalar.INT), lattice.at - floor
    ends = [lattice.wrapped(end).cast(Scalar.UINT) for end in (cell, cell + 1)]
    fade = t * t * t * (t * (t * 6 - 15) + 10)

    def blend(state: Expr, steps: tuple[int, ...]) -> Expr:
        axis = len(steps)
        if axis == t.type.size:
            return corner(state, t - lattice.constant(t.type, steps) if any(steps) else t)
        low, high = (blend(stirred(state, ends[step][axis]), (*steps, step)) for step in (0, 1))
        return apply(ops.MIX, low, high, fade[axis])

    return blend(lattice.key, ())


def _value(lattice: _Lattice) -> Expr:
    # The fade can round to just above 1.
    return clamp(_blended(lattice, lambda hashed, _: to_share(hashed)), 0, 1)


def _slope(hashed: Expr, way: Expr) -> Expr:
    """The height of a random slope. Its directions are evenly spread, so no axis stands out."""
    if way.type.size == 1:
        return (to_share(hashed) * 2 - 1) * way
    angle = (hashed >> 16).cast(Scalar.FLOAT) * (math.tau / 65536) - math.pi
    flat = apply(ops.DOT, join(apply(ops.COS, angle), apply(ops.SIN, angle)), way.swizzle(0, 1))
    if way.type.size == 2:
        return flat
    z = ((hashed & 0xFFFF).cast(Scalar.FLOAT) - 32767.5) * 2.0**-15
    return flat * apply(ops.SQRT, 1 - z * z) + z * way[2]


def _gradient(lattice: _Lattice) -> Expr:
    # Unit slopes reach half a cell's diagonal at most, either way.
    return clamp(_blended(lattice, _slope) * lattice.at.type.size**-0.5 + 0.5, 0, 1)


def _cells(lattice: _Lattice, jitter: Expr | None = None) -> Cells:
    """Searches the 4 nearest cells along each axis. The usual 3 miss points, which leaves seams."""
    rank = lattice.at.type.size
    corner = apply(ops.FLOOR, lattice.at + 0.5)
    origin, way = corner.cast(Scalar.INT), lattice.at - corner
    shifts = lattice.constant(origin.type, (0, 2, 4)[:rank])

    def visit(index: Expr, found: Sequence[Expr]) -> list[Expr]:
        nearest, second, owner = found
        step = ((index >> shifts) & 3) - 2
        hashed = stirred(lattice.key, lattice.wrapped(origin + step))
        inside = shares(hashed, rank)
        if jitter is not None:
            inside = (inside - 0.5) * jitter + 0.5
        offset = step.cast(Scalar.FLOAT) + inside - way
        square = apply(ops.DOT, offset, offset)
        return [
            apply(ops.MIN, nearest, square),
            apply(ops.MIN, second, apply(ops.MAX, nearest, square)),
            select(square < nearest, hashed, owner),
        ]

    far = lattice.constant(_FLOAT, (100,))
    nearest, second, owner = repeat(
        lattice.constant(_INT, (4**rank,)), [far, far, lattice.key], visit
    )
    return Cells(apply(ops.SQRT, nearest), apply(ops.SQRT, second), to_share(owner))


_BASES: dict[str, Callable[[_Lattice], Expr]] = {
    "gradient": _gradient,
    "value": _value,
    "cellular": lambda lattice: apply(ops.MIN, _cells(lattice).distance, 1),
}


def _shaped(noise: Expr, shape: str) -> Expr:
    if shape == "plain":
        return noise
    folded = apply(ops.ABS, noise * 2 - 1)
    return folded if shape == "billow" else (1 - folded) * (1 - folded)


def _octave(first: _Lattice, index: Expr, frequency: Expr) -> _Lattice:
    """Octave 0 is the lattice itself."""
    period = first.period
    if period.constant is None or (period.constant > 0).any():
        # Only a whole number of cells tiles, so the frequency gives way.
        length = apply(ops.MAX, period, 1).cast(Scalar.FLOAT)
        cells = apply(ops.MAX, apply(ops.FLOOR, length * frequency + 0.5), 1)
        frequency = select(period > 0, cells / length, frequency)
        period = select(period > 0, cells.cast(Scalar.INT), 0)
    shift = first.constant(first.at.type, _OCTAVE_SHIFT[: first.at.type.size])
    at = first.at * frequency + shift * index.cast(Scalar.FLOAT)
    return _Lattice(at, first.key + index.cast(Scalar.UINT) * 0x9E3779B9, period)


@node("Noise", "lattice noise", "smooth random")
def value_noise(
    scope: Scope,
    at: At = None,
    scale: Float = default(8),
    seed: Seed = default(0),
    period: Period = default(0),
) -> Expr:
    """Random values in 0..1 at the corners of cells, with smooth fades between them.

    `at` is a float, vec2 or vec3, and the uv unless it is given. A unit has `scale` cells. With a
    `period` above 0 it tiles after so many cells. Both may differ from axis to axis.
    """
    return _value(_lattice("value", scope, at, scale, seed, period))


@node("Noise", "perlin", "noise", "smooth noise")
def gradient_noise(
    scope: Scope,
    at: At = None,
    scale: Float = default(8),
    seed: Seed = default(0),
    period: Period = default(0),
) -> Expr:
    """Perlin's noise, in 0..1: less blocky than value noise, and 0.5 at the corners of cells.

    `at` is a float, vec2 or vec3, and the uv unless it is given. A unit has `scale` cells. With a
    `period` above 0 it tiles after so many cells. Both may differ from axis to axis.
    """
    return _gradient(_lattice("gradient", scope, at, scale, seed, period))


@node("Noise", "voronoi", "worley", "cells")
def cellular_noise(
    scope: Scope,
    at: At = None,
    scale: Float = default(8),
    seed: Seed = default(0),
    period: Period = default(0),
    jitter: OneFloat = default(1),
) -> Cells:
    """Distances to scattered points, one in each cell.

    `distance` is to the nearest and `second` to the next; both count in cells, and can pass 1.
    `cell` is a random number in 0..1 that belongs to the nearest. `jitter`, held within 0..1, frees
    the points from the middles of their cells. The other inputs are those of `gradient_noise`.
    """
    return _cells(_lattice("cellular", scope, at, scale, seed, period), clamp(jitter, 0, 1))


@node("Noise", "fbm", "clouds", "turbulence", "terrain", "octaves")
def fractal_noise(
    scope: Scope,
    at: At = None,
    scale: Float = default(8),
    seed: Seed = default(0),
    period: Period = default(0),
    octaves: OneInt = default(5),
    lacunarity: OneFloat = default(2),
    gain: OneFloat = default(0.5),
    *,
    basis: str = choice("The noise of each octave.", _BASES, "gradient"),
    shape: str = choice(
        "Ridged folds each octave into crests, and billow into creases.",
        ("plain", "ridged", "billow"),
        "plain",
    ),
) -> Expr:
    """The weighted mean, in 0..1, of ever finer octaves of noise, each with a seed of its own.

    Each is `lacunarity` times as fine as the last, and weighs `gain` times as much; both are held
    within 0..16, and `octaves` within 1..24. The other inputs are those of `gradient_noise`. It
    tiles at any lacunarity, as each octave then gets a whole number of cells to a period.
    """
    first = _lattice(basis, scope, at, scale, seed, period)
    finer, fainter = (clamp(ratio, 0, _MAX_RATIO) for ratio in (lacunarity, gain))

    def add(index: Expr, carried: Sequence[Expr]) -> list[Expr]:
        total, weights, weight, frequency = carried
        noise = _shaped(_BASES[basis](_octave(first, index, frequency)), shape)
        return [total + noise * weight, weights + weight, weight * fainter, frequency * finer]

    zero, one = (first.constant(_FLOAT, (number,)) for number in (0, 1))
    total, weights, _, _ = repeat(clamp(octaves, 1, _MAX_OCTAVES), [zero, zero, one, one], add)
    # A GPU's division can round to just above 1.
    return apply(ops.MIN, total / weights, 1)
