"""The clear layer over the picture: it takes the mouse, and draws pixel values and the wipe."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.engine.statistics import Readback
from kernelgraph.app.editor.preview.look import Look
from kernelgraph.app.editor.preview.marker import paint_marker
from kernelgraph.app.editor.theme import canvas_font, theme
from kernelgraph.app.editor.widgets.number_field import DRAG_START
from kernelgraph.graphs.datatypes import Array

# How wide a pixel must be before it has a grid, and room for its numbers.
_GRID_FROM, _VALUES_FROM = 24, 60
_PANS = {
    Qt.Key.Key_Left: QPointF(60, 0),
    Qt.Key.Key_Right: QPointF(-60, 0),
    Qt.Key.Key_Up: QPointF(0, 60),
    Qt.Key.Key_Down: QPointF(0, -60),
}
_ZOOMS = {Qt.Key.Key_Plus: 1.5, Qt.Key.Key_Equal: 1.5, Qt.Key.Key_Minus: 1 / 1.5}
_PICKING = (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton)
_CHANNEL_INKS = ("#ff9a9a", "#8ff0a4", "#9cc4ff", "#eeeeee")


def value_texts(pixel: Array, digits: int) -> list[str]:
    is_float = np.issubdtype(pixel.dtype, np.floating)
    return [f"{value:.{digits}g}" if is_float else str(value) for value in pixel.tolist()]


class Glass(QWidget):
    changed = Signal()
    # For a mouse node: the place in the picture as 0..1, and whether the left button is down.
    pointed = Signal(float, float, bool)
    # For the probe: a pixel that is clicked or nudged to, which may lie outside.
    picked = Signal(int, int)
    # That click was the first half of a double-click.
    pick_withdrawn = Signal()

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(120, 90)
        self.look = look
        self.picture: Picture | None = None
        self.readback: Readback | None = None
        self.can_wipe = False
        # Then the left button is the graph's, and the others pan.
        self.feeds_mouse = False
        self.message = ""
        self._pointer: QPointF | None = None
        self._is_wiping = False
        # The probed pixel.
        self.marker: tuple[int, int] | None = None
        # Where a button went down, for as long as it may be a click.
        self._click: QPointF | None = None
        self._has_picked = False

    def _room(self) -> QSizeF:
        return QSizeF(self.size() * self.devicePixelRatioF())

    def area(self) -> QRectF:
        """Where the picture lies, in this widget's coordinates."""
        placed = self.look.place(self.picture.size if self.picture else (1, 1), self._room())
        ratio = self.devicePixelRatioF()
        return QRectF(placed.topLeft() / ratio, placed.size() / ratio)

    def _pixel(self, point: QPointF) -> tuple[int, int]:
        area, (width, height) = self.area(), self.picture.size[:2] if self.picture else (1, 1)
        return (
            math.floor((point.x() - area.left()) / area.width() * width),
            math.floor((point.y() - area.top()) / area.height() * height),
        )

    @property
    def pointed_pixel(self) -> tuple[int, int] | None:
        return None if self._pointer is None else self._pixel_within(self._pointer)

    def _pixel_within(self, point: QPointF) -> tuple[int, int] | None:
        if self.picture is None:
            return None
        x, y = self._pixel(point)
        return (x, y) if 0 <= x < self.picture.size[0] and 0 <= y < self.picture.size[1] else None

    def _wipe_x(self) -> float | None:
        is_on = self.can_wipe and self.look.wipe is not None
        return (self.look.wipe or 0) * self.width() if is_on else None

    def _is_on_wipe(self, point: QPointF) -> bool:
        return (x := self._wipe_x()) is not None and abs(point.x() - x) < 9

    def zoom_by(self, factor: float, at: QPointF | None = None) -> None:
        if self.picture:
            at = QRectF(self.rect()).center() if at is None else at
            self.look.zoom_by(
                factor, at * self.devicePixelRatioF(), self.picture.size, self._room()
            )
            self.changed.emit()

    def _pan(self, by: QPointF) -> None:
        if self.picture:
            self.look.pan(by * self.devicePixelRatioF(), self.picture.size, self._room())

    def _set_wipe(self, x: float) -> None:
        self.look.wipe = min(max(x / self.width(), 0.01), 0.99)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.3 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer, self._is_wiping = event.position(), self._is_on_wipe(event.position())
        is_taken = self._feed(event) or self._is_wiping
        self._click = None if is_taken or event.button() not in _PICKING else event.position()
        self._has_picked = False

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._feed(event)
        click, self._click, self._pointer = self._click, None, event.position()
        if click is not None and (pixel := self._pixel_within(click)):
            self._has_picked = True
            self.picked.emit(*pixel)

    def _feed(self, event: QMouseEvent) -> bool:
        """Gives whether the graph has the drag."""
        is_pressed = bool(event.buttons() & Qt.MouseButton.LeftButton) and not self._is_wiping
        if self.feeds_mouse:
            at, area = event.position() - self.area().topLeft(), self.area()
            self.pointed.emit(at.x() / area.width(), at.y() / area.height(), is_pressed)
        return self.feeds_mouse and is_pressed

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, is_fed = event.position(), self._feed(event)
        if self._click is not None and (point - self._click).manhattanLength() < DRAG_START:
            return
        self._click = None
        if event.buttons() and self._is_wiping:
            self._set_wipe(point.x())
        elif event.buttons() and self._pointer is not None and not is_fed:
            self._pan(point - self._pointer)
        shapes = Qt.CursorShape
        self.setCursor(shapes.SplitHCursor if self._is_on_wipe(point) else shapes.CrossCursor)
        self._pointer = point
        self.changed.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._feed(event):
            if self._has_picked:
                self.pick_withdrawn.emit()
            self.look.fit()
            self.changed.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.changed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, wipe_x = Qt.Key(event.key()), self._wipe_x()
        is_shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if key in _PANS and wipe_x is not None and is_shifted:
            self._set_wipe(wipe_x - _PANS[key].x() / 3)
        elif key in _PANS and self.marker:
            by = (_PANS[key] / -60).toPoint() * (10 if is_shifted else 1)
            self.picked.emit(self.marker[0] + by.x(), self.marker[1] + by.y())
            return
        elif key in _PANS:
            self._pan(_PANS[key])
        elif key in _ZOOMS:
            self.zoom_by(_ZOOMS[key])
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_F):
            self.look.fit()
        else:
            super().keyPressEvent(event)
            return
        self._pointer = QRectF(self.rect()).center()
        self.changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.message:
                painter.setPen(theme["dim"])
                flags = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self.message)
            elif self.picture:
                self._paint_pixels(painter, self.picture)
                if (x := self._wipe_x()) is not None:
                    self._paint_wipe(painter, x)
                if (cell := self._marked_cell()) is not None:
                    paint_marker(painter, cell)

    def _marked_cell(self) -> QRectF | None:
        if self.picture is None or self.marker is None:
            return None
        area, (x, y) = self.area(), self.marker
        width, height = area.width() / self.picture.size[0], area.height() / self.picture.size[1]
        return QRectF(area.left() + x * width, area.top() + y * height, width, height)

    def reveal_marker(self) -> None:
        cell, room = self._marked_cell(), QRectF(self.rect())
        if cell is not None and not room.contains(cell.center()):
            self._pan(room.center() - cell.center())
            self.changed.emit()

    def _paint_pixels(self, painter: QPainter, picture: Picture) -> None:
        area = self.area()
        side = area.width() / picture.size[0]
        if side < _GRID_FROM:
            return
        first = self._pixel(QPointF(self._wipe_x() or 0, 0))
        last = self._pixel(QRectF(self.rect()).bottomRight())
        painter.setFont(canvas_font(10))
        painter.setClipRect(self.rect().adjusted(round(self._wipe_x() or 0), 0, 0, 0))
        for y in range(max(first[1], 0), min(last[1] + 1, picture.size[1])):
            for x in range(max(first[0], 0), min(last[0] + 1, picture.size[0])):
                cell = QRectF(area.left() + x * side, area.top() + y * side, side, side)
                painter.setPen(QColor(0, 0, 0, 50))
                painter.drawRect(cell)
                if self.readback and side >= _VALUES_FROM:
                    _paint_values(
                        painter, cell, value_texts(self.readback.at(x, y, self.look.depth), 4)
                    )

    def _paint_wipe(self, painter: QPainter, x: float) -> None:
        painter.setClipping(False)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for color, width in ((QColor(0, 0, 0, 130), 4), (QColor("white"), 1.5)):
            painter.setPen(QPen(color, width))
            painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))
        painter.setBrush(theme["accent"])
        painter.drawEllipse(QPointF(x, self.height() / 2), 7, 7)
        painter.setFont(canvas_font(11))
        for text, left in (("before", x - 58), ("after", x + 6)):
            tag = QRectF(left, self.height() - 26, 52, 18)
            painter.fillRect(tag, QColor(0, 0, 0, 150))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _paint_values(painter: QPainter, cell: QRectF, texts: list[str]) -> None:
    card = QRectF(0, 0, min(cell.width() - 4, 68), 12 * len(texts) + 4)
    card.moveCenter(cell.center())
    painter.fillRect(card, QColor(0, 0, 0, 150))
    for index, text in enumerate(texts):
        painter.setPen(QColor(_CHANNEL_INKS[index if len(texts) > 1 else 3]))
        line = QRectF(card.left(), card.top() + 2 + 12 * index, card.width(), 12)
        painter.drawText(line, Qt.AlignmentFlag.AlignCenter, text)
