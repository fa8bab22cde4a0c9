"""How a socket shows its type: by colour, and by a shape for the number of components."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.datatypes import Scalar

_DIAMOND = [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)]
_HEXAGON = [(-1.4, 0), (-0.7, -1.2), (0.7, -1.2), (1.4, 0), (0.7, 1.2), (-0.7, 1.2)]
_TRIANGLE = [(-1, -1.25), (1.35, 0), (-1, 1.25)]


def paint_socket(
    painter: QPainter, at: QPointF, value_type: WireType | None, radius: float = 5
) -> None:
    if value_type is None:
        painter.setPen(QPen(theme["dim"], 1.3))
        painter.setBrush(theme["node"])
        painter.drawEllipse(at, radius - 1, radius - 1)
        return
    painter.setPen(QPen(theme["canvas"], 1))
    painter.setBrush(theme.of_type(value_type))
    if isinstance(value_type, Composite):
        painter.drawPolygon(QPolygonF([at + QPointF(x, y) * radius for x, y in _HEXAGON]))
        return
    if value_type.size == 1:
        painter.drawEllipse(at, radius, radius)
    elif value_type.size == 4:
        square = QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius)
        painter.drawRoundedRect(square, 1.5, 1.5)
    else:
        corners = _DIAMOND if value_type.size == 2 else _TRIANGLE
        painter.drawPolygon(QPolygonF([at + QPointF(x, y) * radius for x, y in corners]))
    if value_type.scalar is not Scalar.FLOAT:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme["canvas"])
        painter.drawEllipse(at, radius / 3, radius / 3)
