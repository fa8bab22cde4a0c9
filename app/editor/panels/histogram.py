"""How often each value occurs in the picture that is shown."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF

from kernelgraph.app.editor.canvas.text import paint_text
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.statistics import BINS, Readback
from kernelgraph.app.editor.panels.panel import Link, Panel
from kernelgraph.app.editor.theme import theme


class Histogram(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setMinimumHeight(70)
        self._channel = -1
        self._readback: Readback | None = None

    def links(self, document: Document) -> Iterable[Link]:
        return [
            (document.shown.readback_changed, self._refresh),
            (document.shown.outcome_changed, self._forget),
        ]

    def _forget(self) -> None:
        if not (self.document.shown.picture and self.document.shown.picture.format):
            self._refresh()

    def _refresh(self) -> None:
        self._readback = self.document.shown.readback
        self.update()

    def show_channel(self, channel: int) -> None:
        """-1 is red, green and blue together."""
        self._channel = channel
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = QRectF(self.rect()).adjusted(8, 8, -8, -22)
        caption = QRectF(plot.left(), plot.bottom() + 2, plot.width(), 18)
        with QPainter(self) as painter:
            painter.fillRect(plot, theme["field"])
            if (readback := self._readback) is None:
                paint_text(painter, caption, "The preview shows no image.", theme["dim"], pixels=11)
                return
            caption = paint_text(painter, caption, f"{readback.low:.5g}", theme["dim"], pixels=11)
            caption = paint_text(painter, caption, f"{readback.high:.5g}", theme["dim"], True, 11)
            if readback.nans or readback.infinities:
                faults = f"{readback.nans:,} NaN, {readback.infinities:,} infinite"
                paint_text(
                    painter, caption.adjusted(20, 0, 0, 0), faults, theme["error"], pixels=11
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(plot)
            self._paint_channels(painter, plot, readback)

    def _paint_channels(self, painter: QPainter, plot: QRectF, readback: Readback) -> None:
        count = len(readback.counts)
        channels = [self._channel] if 0 <= self._channel < count else list(range(min(count, 3)))
        # A clipped end would flatten all the rest.
        tallest = readback.counts[channels, 1:-1].max() * 1.05 or readback.counts.max() or 1
        xs = np.linspace(plot.left(), plot.right(), BINS)
        for channel in channels:
            ys = plot.bottom() - np.minimum(readback.counts[channel] / tallest, 1) * plot.height()
            outline = QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)])
            role = f"channel_{channel if count > 1 else 3}"
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.faded(role, 60))
            painter.drawPolygon(
                QPolygonF([plot.bottomLeft(), *outline.toList(), plot.bottomRight()])
            )
            painter.setPen(QPen(theme[role], 1))
            painter.drawPolyline(outline)
