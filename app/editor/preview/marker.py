"""The sign of the probe's place."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen


def paint_marker(painter: QPainter, cell: QRectF) -> None:
    """A frame with four ticks, which leaves the pixel itself in sight."""
    frame = QRectF(0, 0, max(cell.width(), 9), max(cell.height(), 9))
    frame.moveCenter(middle := cell.center())
    reach = QPointF(frame.width() / 2, 0), QPointF(0, frame.height() / 2)
    ends = [side * sign for side in reach for sign in (1, -1)]
    ticks = [QLineF(middle + e, middle + e * (1 + 7 / e.manhattanLength())) for e in ends]
    painter.setClipping(False)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for color, width in ((QColor(0, 0, 0, 220), 4.5), (QColor("#ffb347"), 2)):
        painter.setPen(QPen(color, width))
        painter.drawRect(frame)
        painter.drawLines(ticks)
