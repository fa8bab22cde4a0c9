"""Weighted sums of neighbours: by the user's matrix, and the derivatives."""

import math
from functools import reduce
from typing import NamedTuple

from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.nodekit.filtering import neighbour
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, Float, OneFloat, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import Rows, choice, flag, number_rows
from kernelgraph.nodes.sampling import EDGE


class Gradient(NamedTuple):
    magnitude: Expr
    x: Expr
    y: Expr


class Normals(NamedTuple):
    color: Expr
    normal: Expr


@node("Filter", "convolution", "kernel", "custom filter", "stencil", "sharpen", "emboss")
def convolve(
    scope: Scope,
    value: Float,
    *,
    matrix: Rows = number_rows(
        "The weights, as a list of rows; up to 15 x 15.", [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    ),
    normalize: bool = flag("Divides the weights by their sum, unless that is 0."),
    edge: str = EDGE,
) -> Expr:
    """Convolves with a matrix of weights, so that one bright pixel becomes a copy of the matrix.

    Along a side of n weights, the centre is number n // 2, counted from 0. A weight of 0 reads
    nothing.
    """
    taps = [
        (len(row) // 2 - x, len(matrix) // 2 - y, weight)
        for y, row in enumerate(matrix)
        for x, weight in enumerate(row)
        if weight
    ][::-1]
    if not taps:
        # Zeros that keep the wire's size. Times 0, an infinity would give NaN.
        return apply(ops.BITS_TO_FLOAT, apply(ops.FLOAT_TO_BITS, neighbour(value, 0, 0, edge)) & 0)
    numbers = [weight for _, _, weight in taps]
    pairs = zip(taps, _weights(scope, _normalized(numbers) if normalize else numbers), strict=True)
    terms = (neighbour(value, x, y, edge) * weight for (x, y, _), weight in pairs)
    return reduce(Expr.__add__, terms)


def _normalized(weights: list[float]) -> list[float]:
    total = math.fsum(weights)
    # Typed decimals such as 0.1, 0.2 and -0.3 miss 0 by a little.
    cancels = abs(total) <= 1e-9 * math.fsum(map(abs, weights))
    return weights if cancels else [weight / total for weight in weights]


def _weights(scope: Scope, numbers: list[float]) -> list[Expr]:
    """Four to a literal, as a live shader has only so many uniforms."""
    weights: list[Expr] = []
    for start in range(0, len(numbers), 4):
        some = tuple(numbers[start : start + 4])
        packed = scope.literal(f"weights{start // 4}", TYPES["float"].sized(len(some)), some)
        weights += (packed[index] for index in range(len(some)))
    return weights


def _sobel(value: Expr, edge: str) -> tuple[Expr, Expr]:
    def change(x: int, y: int) -> Expr:
        return neighbour(value, x, y, edge) - neighbour(value, -x, -y, edge)

    falling, rising = change(1, 1), change(1, -1)
    return falling + rising + change(1, 0) * 2, falling - rising + change(0, 1) * 2


@node("Filter", "edge detection", "gradient", "derivative", "outline")
def sobel(value: Float, *, edge: str = EDGE) -> Gradient:
    """Finds edges in each component with the 3 x 3 Sobel operator.

    `x` is positive where values rise to the right, and `y` where they rise downwards. A slope of 1
    a pixel gives 8.
    """
    x, y = _sobel(value, edge)
    return Gradient(apply(ops.SQRT, x * x + y * y), x, y)


@node("Filter", "laplace", "second derivative", "curvature", "diffusion")
def laplacian(value: Float, *, edge: str = EDGE) -> Expr:
    """The sum of the four nearest neighbours, less four times the pixel."""
    up, left, centre, right, down = (
        neighbour(value, x, y, edge) for x, y in ((0, -1), (-1, 0), (0, 0), (1, 0), (0, 1))
    )
    return (left + right) + (up + down) - centre * 4


@node("Filter", "height to normal", "bump", "normals")
def normal_map(
    height: AnyFloats,
    strength: OneFloat = default(10),
    *,
    convention: str = choice(
        "Green points up the image in OpenGL's, and down in DirectX's.",
        ("opengl", "directx"),
        "opengl",
    ),
    edge: str = EDGE,
) -> Normals:
    """Tangent-space normals from a height, or from a vector's first component.

    A height of 1 stands `strength` pixels tall. `normal` is the unit vector, and `color` is that
    as 0..1.
    """
    x, y = _sobel(height[0], edge)
    # A normal leans against the slope, and y counts downwards.
    leaning = join(join(-x, y if convention == "opengl" else -y) * (strength * 0.125), 1)
    normal = leaning / apply(ops.LENGTH, leaning)
    return Normals(normal * 0.5 + 0.5, normal)
