"""A picture seen as a surface: which of its numbers shape it, and how they are framed."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.app.editor.preview.orbit import Orbit
from kernelgraph.graphs.composites import Leaf, leaves
from kernelgraph.graphs.datatypes import Array, Numbers, Scalar, Size

# From the orbit's target, in radii of the subject.
EYE_DISTANCE = 4.0
# The height of the fitted range at a scale of 1, as a share of the longer side.
_RISE = 0.25
# The shader divides by a half range, in 32 bits.
_LEAST_HALF, _MOST_HALF = 1e-30, 1e37


class ReliefView(Enum):
    FLAT = "Flat"
    HEIGHT = "Height"
    POSITIONS = "Positions"


def vector_fields(picture: Picture) -> dict[str, Leaf]:
    return {
        ".".join(leaf.path) or "value": leaf
        for leaf in leaves(picture.element)
        if leaf.type.size >= 3 and leaf.type.scalar is not Scalar.BOOL
    }


def views_of(picture: Picture | None) -> dict[ReliefView, list[str]]:
    """The views that suit a picture, each with the channels or fields that it can show."""
    views: dict[ReliefView, list[str]] = {ReliefView.FLAT: []}
    if picture is None or len(picture.size) != 2 or 0 in picture.size:
        return views
    if picture.format:
        views[ReliefView.HEIGHT] = list("RGBA"[: picture.components])
        if picture.components > 1:
            views[ReliefView.POSITIONS] = ["RGB"]
    elif not isinstance(picture.data, Lease) and (fields := vector_fields(picture)):
        views[ReliefView.POSITIONS] = list(fields)
    return views


def first_part(parts: list[str]) -> str:
    return next((part for part in parts if part.split(".")[-1].lower() == "position"), parts[0])


@dataclass(frozen=True)
class Framing:
    """Puts a surface in the orbit's ball, as (xyz - centre) / half * extent."""

    centre: Numbers = (0.0, 0.0, 0.0)
    half: float = 1.0
    extent: Numbers = (1.0, 1.0, 1.0)
    # The least and greatest y.
    span: tuple[float, float] | None = None


@dataclass
class Relief:
    view: ReliefView = ReliefView.FLAT
    # The channel or the field.
    part: str = ""
    scale: float = 1.0
    orbit: Orbit = field(default_factory=Orbit)
    # With none, the next picture that is drawn is fitted.
    frame: Framing | None = None
    # The pixel that is probed.
    marker: Size | None = None

    def fit(self, points: Array, size: Size) -> None:
        """Points with nothing to fit leave it for later: a simulation may start so."""
        points = points[np.isfinite(points).all(axis=1)].astype(np.float64)
        if not len(points):
            return
        low, high = points.min(axis=0), points.max(axis=0)
        centre, span = (low + high) / 2, (float(low[1]), float(high[1]))
        if self.view is ReliefView.HEIGHT:
            # A level field gets a range of 1, for the waves that may come.
            half = _within_floats((span[1] - span[0]) / 2 or 0.5)
            extent = self._block(size)
            self.frame = Framing((0.0, float(centre[1]), 0.0), half, extent, span)
            corners = np.array(list(np.ndindex(2, 2, 2))) * 2 - 1
            self._reach_to(corners * np.array(extent) * [1, self.scale, 1])
        elif radius := float(np.linalg.norm(points - centre, axis=1).max()):
            self.frame = Framing(tuple(centre.tolist()), _within_floats(radius), span=span)
            self._reach_to((points - centre) / self.frame.half)
        else:
            self.orbit.target = tuple(centre.tolist())

    @staticmethod
    def _block(size: Size) -> Numbers:
        """Half the sides of a heightfield. A single row or column is a ribbon."""
        longest = max(max(size) - 1, 1)
        width, depth = ((side - 1) / longest or max(1 / longest, 0.05) for side in size)
        return tuple((np.array([width, _RISE, depth]) / np.hypot(width, depth)).tolist())

    def _reach_to(self, points: Array) -> None:
        """Frames what the first camera sees, with room to turn it."""
        _, y, z = (points @ Orbit().rotation().T).T
        nearness = EYE_DISTANCE / np.maximum(EYE_DISTANCE - z, 1)
        self.orbit.recentre()
        self.orbit.reach = 1.0, max(float(np.abs(y * nearness).max()), 0.7)


def _within_floats(half: float) -> float:
    return min(max(half, _LEAST_HALF), _MOST_HALF)
