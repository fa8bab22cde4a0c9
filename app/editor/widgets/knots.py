"""The editors of curves and colour ramps: rows of knots that are dragged, added and removed."""

from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QWidget

from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.pickers import to_color
from kernelgraph.graphs.nodekit.settings import MAX_KNOTS, Points, Stops
from kernelgraph.graphs.nodekit.splines import segments

_REACH = 9
_NUDGES = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


def _onto(area: QRectF, x: float, y: float) -> QPointF:
    x, y = (min(max(value, -100), 100) for value in (x, y))
    return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())


def paint_curve_grid(painter: QPainter, area: QRectF) -> None:
    painter.fillRect(area, theme["node_field"])
    painter.setPen(QPen(theme["border"], 0))
    for share in (0.25, 0.5, 0.75):
        painter.drawLine(_onto(area, share, 0), _onto(area, share, 1))
        painter.drawLine(_onto(area, 0, share), _onto(area, 1, share))


def paint_curve(painter: QPainter, area: QRectF, points: Points, color: QColor) -> None:
    path = QPainterPath(_onto(area, min(0, points[0][0]), points[0][1]))
    path.lineTo(_onto(area, *points[0]))
    for (x, width, (a, b, c)), (_, y) in zip(segments(points), points, strict=False):
        path.cubicTo(
            _onto(area, x + width / 3, y + a / 3),
            _onto(area, x + width * 2 / 3, y + (2 * a + b) / 3),
            _onto(area, x + width, y + a + b + c),
        )
    path.lineTo(_onto(area, max(1, points[-1][0]), points[-1][1]))
    painter.save()
    painter.setClipRect(area.adjusted(-1, -1, 1, 1), Qt.ClipOperation.IntersectClip)
    painter.strokePath(path, QPen(color, 1.6))
    painter.restore()


def paint_checkers(painter: QPainter, area: QRectF) -> None:
    painter.fillRect(area, QColor(153, 153, 153))
    side = area.height() / 2
    for column in range(int(area.width() / side) + 1):
        square = QRectF(area.left() + column * side, area.top() + column % 2 * side, side, side)
        painter.fillRect(square & area, QColor(102, 102, 102))


def paint_ramp(painter: QPainter, area: QRectF, stops: Stops, blend: object) -> None:
    gradient = QLinearGradient(area.topLeft(), area.topRight())
    for step in range(257):
        gradient.setColorAt(step / 256, to_color(_ramp_color(stops, step / 256, blend)))
    paint_checkers(painter, area)
    painter.fillRect(area, gradient)


def _ramp_color(stops: Stops, at: float, blend: object = "linear") -> list[float]:
    start, first = next((stop for stop in reversed(stops) if stop[0] <= at), stops[0])
    end, last = next((stop for stop in stops if stop[0] > at), stops[-1])
    t = (at - start) / (end - start) if end > start and blend != "constant" else 0
    t = t * t * (3 - 2 * t) if blend == "smooth" else t
    return [round(a + (b - a) * t, 4) for a, b in zip(first, last, strict=True)]


class KnotEditor(QWidget):
    """Click to add a knot, drag to move it, right-click to remove it."""

    # The knots as a file spells them, and what the steps of one drag have in common.
    edited = Signal(object, object)
    current_changed = Signal()
    least = 1

    def __init__(self, name: str, height: int) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumHeight(height)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip(
            "Click to add a point, drag to move it, right-click to remove it.\n"
            "Keys: Page Up and Page Down choose, arrows move, Insert adds, Delete removes."
        )
        self.knots: list[tuple[float, Any]] = []
        self.current = 0
        self._drag: object = None

    def show_knots(self, knots: Points | Stops) -> None:
        self.knots = list(knots)
        self._choose(self.current)

    def area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(6, 6, -6, -6)

    def handle(self, index: int) -> QPointF:
        """Where a knot is drawn."""
        raise NotImplementedError

    def new_value(self, x: float, y: float | None) -> Any:
        """What a knot that is added at this place holds."""
        raise NotImplementedError

    def moved_value(self, old: Any, y: float) -> Any:
        return old

    def replace_current(self, x: float, value: Any, drag: object = None) -> None:
        others = self.knots[: self.current] + self.knots[self.current + 1 :]
        self._insert(others, (x, value), drag)

    def _insert(
        self, others: list[tuple[float, Any]], knot: tuple[float, Any], drag: object
    ) -> None:
        if all(x != knot[0] for x, _ in others) or self.least == 1:
            self.current = sum(x < knot[0] for x, _ in others)
            self._emit([*others[: self.current], knot, *others[self.current :]], drag)

    def _emit(self, knots: list[tuple[float, Any]], drag: object = None) -> None:
        spelled = [[x, list(value) if isinstance(value, tuple) else value] for x, value in knots]
        self.edited.emit(spelled, drag)

    def _choose(self, index: int) -> None:
        self.current = min(max(index, 0), len(self.knots) - 1)
        self.current_changed.emit()
        self.update()

    def _remove_current(self) -> None:
        if len(self.knots) > self.least:
            self._emit(self.knots[: self.current] + self.knots[self.current + 1 :])

    def _share(self, point: QPointF) -> tuple[float, float]:
        area = self.area()
        x = (point.x() - area.left()) / area.width()
        y = (area.bottom() - point.y()) / area.height()
        return round(min(max(x, 0), 1), 3), round(min(max(y, 0), 1), 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        gaps = [
            (self.handle(i) - event.position()).manhattanLength() for i in range(len(self.knots))
        ]
        is_on_knot = min(gaps) <= _REACH * 1.5
        if is_on_knot:
            self._choose(gaps.index(min(gaps)))
        if event.button() == Qt.MouseButton.RightButton and is_on_knot:
            self._remove_current()
        elif event.button() == Qt.MouseButton.LeftButton:
            self._drag = object()
            if not is_on_knot and len(self.knots) < MAX_KNOTS:
                x, y = self._share(event.position())
                self._insert(self.knots, (x, self.new_value(x, y)), self._drag)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            x, y = self._share(event.position())
            self.replace_current(x, self.moved_value(self.knots[self.current][1], y), self._drag)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() in (*_NUDGES, Qt.Key.Key_Delete, Qt.Key.Key_Backspace))
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (x, value) = Qt.Key(event.key()), self.knots[self.current]
        if key in _NUDGES:
            across, up = _NUDGES[key]
            y = round(value + up / 100, 6) if isinstance(value, float) else 0
            self.replace_current(round(x + across / 100, 6), self.moved_value(value, y))
        elif key in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self._choose(self.current + (1 if key == Qt.Key.Key_PageDown else -1))
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._remove_current()
        elif key in (Qt.Key.Key_Insert, Qt.Key.Key_Plus) and len(self.knots) < MAX_KNOTS:
            neighbour = self.knots[(self.current + 1) % len(self.knots)][0]
            middle = (x + neighbour) / 2 if neighbour != x else x + 0.25
            self._insert(self.knots, (middle, self.new_value(middle, None)), None)
        else:
            super().keyPressEvent(event)

    def paint_handle(self, painter: QPainter, index: int, fill: QColor, radius: float) -> None:
        is_current = index == self.current
        ring = theme["accent" if self.hasFocus() else "outline"] if is_current else theme["text"]
        painter.setPen(QPen(ring, 2 if is_current else 1))
        painter.setBrush(fill)
        painter.drawEllipse(self.handle(index), radius, radius)


class CurveEditor(KnotEditor):
    least = 2

    def __init__(self, name: str) -> None:
        super().__init__(name, 130)
        self.color_role = "text"

    def handle(self, index: int) -> QPointF:
        return _onto(self.area(), *self.knots[index])

    def new_value(self, x: float, y: float | None) -> float:
        return _ramp_color(tuple((at, (v,)) for at, v in self.knots), x)[0] if y is None else y

    def moved_value(self, old: Any, y: float) -> float:
        return y

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_curve_grid(painter, self.area())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_curve(painter, self.area(), tuple(self.knots), theme[self.color_role])
            for index in range(len(self.knots)):
                self.paint_handle(painter, index, theme["field"], 4)


class RampEditor(KnotEditor):
    color_wanted = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(name, 44)
        self.setMaximumHeight(44)
        self.blend: object = "linear"

    def handle(self, index: int) -> QPointF:
        return _onto(self.area().adjusted(0, 0, 0, -2), self.knots[index][0], 0)

    def new_value(self, x: float, y: float | None) -> list[float]:
        return _ramp_color(tuple(self.knots), x, self.blend)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.color_wanted.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_ramp(painter, self.area().adjusted(0, -4, 0, -8), tuple(self.knots), self.blend)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (_, color) in enumerate(self.knots):
                self.paint_handle(painter, index, to_color(color[:3]), 5)
