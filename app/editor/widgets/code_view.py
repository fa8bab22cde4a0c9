"""Read-only GLSL, highlighted and with line numbers."""

import re

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
)
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from kernelgraph.app.editor.theme import code_font, theme

_TOKENS = re.compile(
    r"(?P<code_comment>//.*)"
    r"|(?P<code_keyword>#\w+|\b(?:layout|uniform|restrict|writeonly|readonly|buffer|shared|struct|do|while|precise|const|in|if|else|for"
    r"|return|true|false)\b)"
    r"|(?P<code_type>\b(?:void|bool|u?int|float|[biu]?vec[234]|mat[2-4x]+|[iu]?(?:sampler|image)[23]D)\b)"
    r"|(?P<code_call>\b[A-Za-z_]\w*(?=\()|\bgl_\w+)"
    r"|(?P<code_number>\b(?:0x[\da-f]+|\d+\.?\d*(?:e[-+]?\d+)?)u?\b)"
)


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        for token in _TOKENS.finditer(text):
            self.setFormat(token.start(), len(token[0]), theme[str(token.lastgroup)])


class CodeView(QPlainTextEdit):
    # Counted from 0.
    line_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName("GLSL source")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse
            | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.setFont(code_font())
        self._highlighter = _Highlighter(self.document())
        self._gutter = _Gutter(self)
        self.updateRequest.connect(self._repaint_gutter)
        theme.changed.connect(self._highlighter.rehighlight)

    def show_code(self, text: str) -> None:
        """Keeps the reader's place, which at first is where the work is done."""
        if text != self.toPlainText():
            bars = [
                (bar, bar.value()) for bar in (self.verticalScrollBar(), self.horizontalScrollBar())
            ]
            if self.document().isEmpty():
                bars[0] = bars[0][0], text.partition("void main")[0].count("\n")
            self.setPlainText(text)
            for bar, value in bars:
                bar.setValue(value)
            self._fit_gutter()

    def _repaint_gutter(self) -> None:
        self._gutter.update()

    def _fit_gutter(self) -> None:
        width = self.fontMetrics().horizontalAdvance(f"{self.blockCount():03}") + 14
        self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(0, 0, width, self.viewport().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_gutter()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not self.textCursor().hasSelection():
            self.line_chosen.emit(self.textCursor().blockNumber())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.line_chosen.emit(self.textCursor().blockNumber())
        else:
            super().keyPressEvent(event)


class _Gutter(QWidget):
    def __init__(self, code: CodeView) -> None:
        super().__init__(code)
        self._code = code

    def paintEvent(self, event: QPaintEvent) -> None:
        code = self._code
        with QPainter(self) as painter:
            painter.setFont(code.font())
            painter.setPen(theme["faint"])
            block = code.firstVisibleBlock()
            while block.isValid():
                line = code.blockBoundingGeometry(block).translated(code.contentOffset())
                if line.top() > self.height():
                    break
                area = QRectF(0, line.top(), self.width() - 6, line.height())
                painter.drawText(area, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()
