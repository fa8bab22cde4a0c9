"""Text on the canvas."""

from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from kernelgraph.app.editor.theme import canvas_font

_FLAGS = Qt.AlignmentFlag.AlignVCenter.value | Qt.TextFlag.TextSingleLine.value
_LEFT, _RIGHT = (
    _FLAGS | Qt.AlignmentFlag.AlignLeft.value,
    _FLAGS | Qt.AlignmentFlag.AlignRight.value,
)


@lru_cache(maxsize=4096)
def _fitted(text: str, width: int, pixels: int, bold: bool) -> tuple[str, float]:
    metrics = QFontMetricsF(canvas_font(pixels, bold))
    shown = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, width)
    return shown, metrics.horizontalAdvance(shown)


def paint_text(
    painter: QPainter,
    area: QRectF,
    text: str,
    color: QColor,
    right: bool = False,
    pixels: int = 12,
    bold: bool = False,
) -> QRectF:
    """Draws one line, cut to fit, and gives the part of the area that is left."""
    shown, width = _fitted(text, int(area.width()), pixels, bold)
    painter.setFont(canvas_font(pixels, bold))
    painter.setPen(color)
    painter.drawText(area, _RIGHT if right else _LEFT, shown)
    return area.adjusted(0, 0, -width - 5, 0) if right else area.adjusted(width + 5, 0, 0, 0)
