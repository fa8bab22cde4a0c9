"""A buffer's vectors as a cloud of points that can be orbited."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from kernelgraph.app.editor.canvas.text import paint_text
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.datatypes import Array

_MOST_POINTS = 200_000
_NEAR, _FAR = np.array([255, 205, 110]), np.array([60, 110, 220])
_TURNS = {
    Qt.Key.Key_Left: (-15, 0),
    Qt.Key.Key_Right: (15, 0),
    Qt.Key.Key_Up: (0, -15),
    Qt.Key.Key_Down: (0, 15),
}


class Points(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Point cloud")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._points: Array = np.zeros((0, 3))
        self._step = 1
        self._yaw, self._pitch, self._zoom = 0.6, 0.35, 1.0
        self._grabbed = QPointF()

    def show_columns(self, columns: Sequence[Array]) -> None:
        """The first three are x, y and z, with y up. They are fitted into a ball."""
        self._step = max(1, -(-len(columns[0]) // _MOST_POINTS))
        points = np.zeros((len(columns[0][:: self._step]), 3))
        for axis, column in enumerate(columns[:3]):
            points[:, axis] = column[:: self._step]
        points = points[np.isfinite(points).all(axis=1)]
        if len(points):
            points -= (points.min(axis=0) + points.max(axis=0)) / 2
            points /= np.linalg.norm(points, axis=1).max() or 1
        self._points = points
        self.update()

    def _rotation(self) -> Array:
        (cy, cp), (sy, sp) = np.cos([self._yaw, self._pitch]), np.sin([self._yaw, self._pitch])
        return np.array([[cy, 0, sy], [sp * sy, cp, -sp * cy], [-cp * sy, sp, cp * cy]])

    def _turn(self, across: float, down: float) -> None:
        self._yaw += across / 100
        self._pitch = min(max(self._pitch + down / 100, -np.pi / 2), np.pi / 2)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        by, self._grabbed = event.position() - self._grabbed, event.position()
        self._turn(by.x(), by.y())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom = min(max(self._zoom * 1.2 ** (event.angleDelta().y() / 120), 0.2), 1000)
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if turn := _TURNS.get(Qt.Key(event.key())):
            self._turn(*turn)
        else:
            super().keyPressEvent(event)

    def _splatted(self, width: int, height: int) -> QImage:
        turned = self._points @ self._rotation().T
        x, y, z = turned[np.argsort(turned[:, 2])].T  # the nearest are drawn last
        scale = min(width, height) * 0.45 * self._zoom
        side = round(
            self.devicePixelRatioF() * (3 if len(x) < 3000 else 2 if len(x) < 30_000 else 1)
        )
        left, top = (
            (width / 2 + x * scale).astype(np.intp),
            (height / 2 - y * scale).astype(np.intp),
        )
        seen = (left >= 0) & (left <= width - side) & (top >= 0) & (top <= height - side)
        pixels = np.zeros((height, width, 4), np.uint8)
        inks = np.c_[_FAR + (_NEAR - _FAR) * (z[seen, None] + 1) / 2, np.full(seen.sum(), 255)]
        for down, across in np.ndindex(side, side):
            pixels[top[seen] + down, left[seen] + across] = inks
        return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.size() * self.devicePixelRatioF()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme["field"])
            painter.drawImage(self.rect(), self._splatted(size.width(), size.height()))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            origin = QPointF(28, self.height() - 28)
            for axis, (x, y, _) in enumerate(self._rotation().T):
                painter.setPen(theme[f"channel_{axis}"])
                painter.drawLine(origin, origin + QPointF(x, -y) * 20)
            if self._step > 1:
                area = self.rect().toRectF().adjusted(0, self.height() - 22, -8, 0)
                paint_text(painter, area, f"1 point in {self._step}", theme["dim"], True, 11)
