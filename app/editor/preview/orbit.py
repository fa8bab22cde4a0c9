"""A camera that circles its subject, and the gestures that move it."""

import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QWidget

from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.number_field import DRAG_START
from kernelgraph.graphs.datatypes import Array, Numbers

_LEAST_ZOOM, _MOST_ZOOM = 0.05, 1000.0
_STEPS = {
    Qt.Key.Key_Left: QPointF(-15, 0),
    Qt.Key.Key_Right: QPointF(15, 0),
    Qt.Key.Key_Up: QPointF(0, -15),
    Qt.Key.Key_Down: QPointF(0, 15),
}
_NOTCHES = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


@dataclass
class Orbit:
    """The subject lies in a ball of radius 1 around the origin, with y up."""

    yaw: float = -0.5
    pitch: float = 0.55
    zoom: float = 1.0
    # The point that lies in the middle, and that the camera circles.
    target: Numbers = (0.0, 0.0, 0.0)
    # How far the subject reaches from the middle of the screen: across, and up or down.
    reach: tuple[float, float] = (1.0, 1.0)

    def rotation(self) -> Array:
        """Its rows point right, up, and at the viewer."""
        (cy, cp), (sy, sp) = np.cos([self.yaw, self.pitch]), np.sin([self.yaw, self.pitch])
        return np.array([[cy, 0, sy], [sp * sy, cp, -sp * cy], [-cp * sy, sp, cp * cy]])

    def pixels_a_unit(self, width: int, height: int) -> float:
        return 0.45 * self.zoom * min(width / self.reach[0], height / self.reach[1])

    def turn(self, by: QPointF) -> None:
        self.yaw += by.x() / 100
        self.pitch = min(max(self.pitch + by.y() / 100, -math.pi / 2), math.pi / 2)

    def pan(self, by: QPointF) -> None:
        """In the subject's units, with y down."""
        right, up, _ = self.rotation()
        self.target = tuple((np.array(self.target) - right * by.x() + up * by.y()).tolist())

    def zoom_by(self, notches: float) -> None:
        self.zoom = min(max(self.zoom * math.pow(1.2, notches), _LEAST_ZOOM), _MOST_ZOOM)

    def recentre(self) -> None:
        self.zoom, self.target = Orbit.zoom, Orbit.target

    def reset(self) -> None:
        self.yaw, self.pitch = Orbit.yaw, Orbit.pitch
        self.recentre()


class OrbitView(QWidget):
    moved = Signal()
    fit_wanted = Signal()
    pressed = Signal()
    clicked = Signal(QPointF)
    # The click was the first half of a double-click.
    click_withdrawn = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.orbit = Orbit()
        self._grabbed = QPointF()
        self._may_be_click = self._was_click = False

    def _move(self, by: QPointF, pans: bool) -> None:
        if pans:
            self.orbit.pan(by / self.orbit.pixels_a_unit(self.width(), self.height()))
        else:
            self.orbit.turn(by)
        self._show_move()

    def _zoom(self, notches: float) -> None:
        self.orbit.zoom_by(notches)
        self._show_move()

    def _show_move(self) -> None:
        self.update()
        self.moved.emit()

    def fit(self) -> None:
        self.orbit.reset()
        self.fit_wanted.emit()
        self._show_move()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()
        self._may_be_click = event.button() != Qt.MouseButton.MiddleButton
        self.pressed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._was_click, self._may_be_click = self._may_be_click, False
        if self._was_click:
            self.clicked.emit(self._grabbed)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        by = event.position() - self._grabbed
        if self._may_be_click and by.manhattanLength() < DRAG_START:
            return
        self._grabbed, self._may_be_click = event.position(), False
        self._move(by, _has_shift(event) or bool(event.buttons() & Qt.MouseButton.MiddleButton))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()
        if self._was_click:
            self.click_withdrawn.emit()
        self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(event.angleDelta().y() / 120)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _STEPS:
            self._move(_STEPS[key], _has_shift(event))
        elif key in _NOTCHES:
            self._zoom(_NOTCHES[key])
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_F):
            self.fit()
        else:
            super().keyPressEvent(event)

    def paint_axes(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        origin = QPointF(28, self.height() - 28)
        for axis, (x, y, _) in enumerate(self.orbit.rotation().T):
            painter.setPen(theme[f"channel_{axis}"])
            painter.drawLine(origin, origin + QPointF(x, -y) * 20)


def _has_shift(event: QMouseEvent | QKeyEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
