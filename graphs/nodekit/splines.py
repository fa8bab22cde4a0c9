"""The curve through a few points. The curves node computes it, and its editor draws it."""

from itertools import pairwise
from typing import NamedTuple

from kernelgraph.graphs.nodekit.settings import Points


class Segment(NamedTuple):
    """From `start` the curve rises by t * (a + t * (b + t * c)), as t crosses `width`."""

    start: float
    width: float
    rise: tuple[float, float, float]


def segments(points: Points) -> list[Segment]:
    """A monotone cubic (PCHIP): smooth, and never beyond the two points on either side."""
    widths = [after[0] - before[0] for before, after in pairwise(points)]
    rises = [after[1] - before[1] for before, after in pairwise(points)]
    slopes = _slopes(widths, [rise / width for rise, width in zip(rises, widths, strict=True)])
    found = []
    for index, (width, rise) in enumerate(zip(widths, rises, strict=True)):
        first, last = slopes[index] * width, slopes[index + 1] * width
        cubic = (first, 3 * rise - 2 * first - last, first + last - 2 * rise)
        found.append(Segment(points[index][0], width, cubic))
    return found


def _slopes(widths: list[float], chords: list[float]) -> list[float]:
    if len(chords) == 1:
        return chords * 2
    inner = [
        3 * (left + right) / ((2 * right + left) / before + (right + 2 * left) / after)
        if before * after > 0
        else 0.0
        for (left, right), (before, after) in zip(pairwise(widths), pairwise(chords), strict=True)
    ]
    return [_end_slope(widths, chords), *inner, _end_slope(widths[::-1], chords[::-1])]


def _end_slope(widths: list[float], chords: list[float]) -> float:
    near, far = widths[:2]
    slope = ((2 * near + far) * chords[0] - near * chords[1]) / (near + far)
    if slope * chords[0] <= 0:
        return 0.0
    return 3 * chords[0] if abs(slope) > 3 * abs(chords[0]) else slope
