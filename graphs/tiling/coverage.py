"""What a tile holds of the image, along one axis."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from kernelgraph.graphs.tiling.margins import Margin


class Cover(NamedTuple):
    """One stretch of the image, or two where it wraps.

    Two keep the image's order, with its middle left out. So wherever a tile has an edge of the
    image, that is its own edge, and every edge rule works as it is. Cuts lie a margin away.
    """

    stretches: tuple[range, ...]
    # The part that it computes for the result, in its own pixels.
    kept: slice

    @property
    def length(self) -> int:
        return sum(map(len, self.stretches))


def covers_of(lengths: Sequence[int], margin: Margin) -> list[Cover]:
    """For an axis that is split into these lengths."""
    ends = list(accumulate(lengths, initial=0))
    return [_cover(start, stop, ends[-1], margin) for start, stop in pairwise(ends)]


def _cover(start: int, stop: int, side: int, margin: Margin) -> Cover:
    low, high = start - margin.width, stop + margin.width
    near = range(max(low, 0), min(high, side))
    stretches: tuple[range, ...] = (near,)
    skipped = near.start
    if margin.wraps and high - low >= side:
        stretches, skipped = (range(side),), 0
    elif margin.wraps and low < 0:
        stretches = near, range(side + low, side)
    elif margin.wraps and high > side:
        stretches, skipped = (range(high - side), near), near.start - (high - side)
    return Cover(stretches, slice(start - skipped, stop - skipped))
