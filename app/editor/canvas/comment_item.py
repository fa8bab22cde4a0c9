"""Draws one comment frame."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QGraphicsRectItem, QStyleOptionGraphicsItem, QWidget

from kernelgraph.app.editing.arrange import COMMENT_HEADER
from kernelgraph.app.editor.canvas.text import paint_text
from kernelgraph.app.editor.theme import canvas_font, theme
from kernelgraph.graphs.model.graph import Comment

_GRIP = 18


class CommentItem(QGraphicsRectItem):
    def __init__(self, comment_id: str) -> None:
        super().__init__()
        self.comment_id = comment_id
        self.text = ""
        self.is_chosen = False
        self.setPen(QPen(Qt.GlobalColor.black, 2))  # only its width counts, for the bounds

    def show_comment(self, comment: Comment) -> None:
        self.text = comment.text
        self.setPos(*comment.pos)
        self.resize(*comment.size)
        self.update()

    def resize(self, width: float, height: float) -> None:
        self.setRect(0, 0, max(width, 80), max(height, COMMENT_HEADER + _GRIP))
        # Behind the wires, and a small frame before a large one.
        self.setZValue(-1 - self.rect().width() * self.rect().height())

    def scene_body(self) -> QRectF:
        return self.rect().translated(self.pos())

    def header(self) -> QRectF:
        return QRectF(self.x(), self.y(), self.rect().width(), COMMENT_HEADER)

    def grip(self) -> QRectF:
        corner = self.scene_body().bottomRight()
        return QRectF(corner - QPointF(_GRIP, _GRIP), corner)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        body = self.rect()
        painter.setPen(QPen(theme["outline"], 2) if self.is_chosen else QPen(theme["faint"], 1))
        painter.setBrush(theme.faded("accent", 22))
        painter.drawRoundedRect(body, 8, 8)
        title, _, note = self.text.partition("\n")
        header = QRectF(12, 0, body.width() - 24, COMMENT_HEADER)
        paint_text(painter, header, title, theme["text"], pixels=14, bold=True)
        painter.setFont(canvas_font(12))
        painter.setPen(theme["dim"])
        painter.drawText(body.adjusted(12, COMMENT_HEADER, -12, -6), Qt.TextFlag.TextWordWrap, note)
        corner = body.bottomRight() - QPointF(4, 4)
        for length in (5, 10):
            painter.drawLine(corner - QPointF(length, 0), corner - QPointF(0, length))
