"""A buffer's vectors as a cloud of points that can be orbited."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent

from kernelgraph.app.editor.canvas.text import paint_text
from kernelgraph.app.editor.preview.marker import paint_marker
from kernelgraph.app.editor.preview.orbit import OrbitView
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.datatypes import Array

_MOST_POINTS = 200_000
# How far from a point a click may land, in pixels.
_REACH = 10
_NEAR, _FAR = np.array([255, 205, 110]), np.array([60, 110, 220])


class Points(OrbitView):
    # For the probe: the number of an element.
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Point cloud")
        self.marker: int | None = None
        self._columns: Sequence[Array] = ()
        self._points: Array = np.zeros((0, 3))
        # The element that each point is.
        self._elements: Array = np.zeros(0, np.intp)
        self._centre, self._radius, self._step = np.zeros(3), 1.0, 1
        self.clicked.connect(self._pick)

    def show_columns(self, columns: Sequence[Array]) -> None:
        """The first three are x, y and z, with y up. They are fitted into a ball."""
        self._columns, self._step = columns[:3], max(1, -(-len(columns[0]) // _MOST_POINTS))
        points = self._stored(slice(None, None, self._step))
        is_finite = np.isfinite(points).all(axis=1)
        points, self._elements = points[is_finite], np.flatnonzero(is_finite) * self._step
        if len(points):
            self._centre = (points.min(axis=0) + points.max(axis=0)) / 2
            self._radius = np.linalg.norm(points - self._centre, axis=1).max() or 1
        self._points = (points - self._centre) / self._radius
        self.update()

    def _stored(self, elements: slice) -> Array:
        points = np.zeros((len(self._columns[0][elements]), 3))
        for axis, column in enumerate(self._columns):
            points[:, axis] = column[elements]
        return points

    def _projected(self, points: Array, width: int, height: int) -> Array:
        """Pixels from the left and from the top, and the nearness in the ball's units."""
        scale = self.orbit.pixels_a_unit(width, height)
        turned = (points - self.orbit.target) @ self.orbit.rotation().T
        projected: Array = turned * [scale, -scale, 1] + [width / 2, height / 2, 0]
        return projected

    def _pick(self, at: QPointF) -> None:
        """Of the points under the click, the one in front. Or else the closest within reach."""
        x, y, z = self._projected(self._points, self.width(), self.height()).T
        away = np.hypot(x - at.x(), y - at.y())
        if len(near := np.flatnonzero(away < _REACH)):
            best = np.lexsort((-z[near], np.maximum(away[near], 2)))[0]
            self.picked.emit(int(self._elements[near[best]]))

    def _splatted(self, width: int, height: int) -> QImage:
        projected = self._projected(self._points, width, height)
        x, y, z = projected[np.argsort(projected[:, 2])].T  # the nearest are drawn last
        side = round(
            self.devicePixelRatioF() * (3 if len(x) < 3000 else 2 if len(x) < 30_000 else 1)
        )
        left, top = x.astype(np.intp), y.astype(np.intp)
        seen = (left >= 0) & (left <= width - side) & (top >= 0) & (top <= height - side)
        pixels = np.zeros((height, width, 4), np.uint8)
        nearness = np.clip((z[seen, None] + 1) / 2, 0, 1)
        inks = np.c_[_FAR + (_NEAR - _FAR) * nearness, np.full(seen.sum(), 255)]
        for down, across in np.ndindex(side, side):
            pixels[top[seen] + down, left[seen] + across] = inks
        return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()

    def _paint_marker(self, painter: QPainter) -> None:
        """Also for an element that is not among the points that are drawn."""
        if self.marker is not None and self._columns:
            points = self._stored(slice(self.marker, self.marker + 1))
            points = (points[np.isfinite(points).all(axis=1)] - self._centre) / self._radius
            for x, y, _ in self._projected(points, self.width(), self.height()):
                paint_marker(painter, QRectF(x, y, 2, 2))

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.size() * self.devicePixelRatioF()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme["field"])
            painter.drawImage(self.rect(), self._splatted(size.width(), size.height()))
            self.paint_axes(painter)
            self._paint_marker(painter)
            if self._step > 1:
                area = self.rect().toRectF().adjusted(0, self.height() - 22, -8, 0)
                paint_text(painter, area, f"1 point in {self._step}", theme["dim"], True, 11)
