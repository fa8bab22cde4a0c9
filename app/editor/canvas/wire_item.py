"""Draws one wire."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from kernelgraph.app.editing.shapes import Socket
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.composites import WireType

# A wide pen costs by the length, so the long wires of a crowded graph are hairlines.
_LONG = 1500


def wire_path(start: QPointF, end: QPointF) -> QPainterPath:
    across, down = end.x() - start.x(), abs(end.y() - start.y())
    pull = QPointF(min(max(abs(across) / 2, min(down / 2, 40)), 300 if across > 0 else 140), 0)
    path = QPainterPath(start)
    path.cubicTo(start + pull, end - pull, end)
    return path


class WireItem(QGraphicsPathItem):
    def __init__(self, source: Socket, target: Socket) -> None:
        super().__init__()
        self.source, self.target = source, target
        self.value_type: WireType | None = None
        # A dropped node would go into it.
        self.is_marked = False
        self.is_chosen = False
        # The probe finds that it is passed over, or not reached.
        self.is_dimmed = False

    def lay(self, start: QPointF, end: QPointF, is_crowded: bool) -> None:
        self.setPath(wire_path(start, end))
        is_hairline = is_crowded and (end - start).manhattanLength() > _LONG
        stands_out = self.is_marked or self.is_chosen
        color = theme["outline"] if stands_out else theme.of_type(self.value_type)
        if self.is_dimmed and not stands_out:
            color = theme.faded("faint", 110)
        pen = QPen(color, 4 if stands_out else 0 if is_hairline else 2)
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        self.setPen(pen)

    def outline(self, reach: float) -> QPainterPath:
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        return stroker.createStroke(self.path())
