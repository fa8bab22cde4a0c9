"""Labels that show any text as it is, and names for other widgets."""

from typing import TypeVar

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QToolButton, QWidget

from kernelgraph.app.editor.theme import theme, tooltip

W = TypeVar("W", bound=QWidget)


def label(text: str = "", role: str = "", wraps: bool = False) -> QLabel:
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wraps)
    made.setText(text)
    made.setProperty("role", role)
    return made


def named(widget: W, name: str) -> W:
    """Gives it the name that a screen reader says."""
    widget.setAccessibleName(name)
    return widget


def tool_button(name: str, icon: str | None = None) -> QToolButton:
    button = named(QToolButton(), name)
    button.setToolTip(tooltip(name))
    if icon:
        button.setIcon(theme.icon(icon))
    return button


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class ElidedLabel(QLabel):
    """One line that never widens its panel."""

    def __init__(self, role: str = "dim") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(20, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect().adjusted(max(self.indent(), 0), 0, 0, 0)
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class Banner(QLabel):
    """A message over the top of its parent."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMargin(2)
        self.top = 10
        self._expiry = QTimer(self, singleShot=True)
        self._expiry.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str, is_error: bool = False, seconds: float | None = None) -> None:
        set_role(self, "error" if is_error else "note")
        self.setText(text)
        self.place()
        self.show()
        self.raise_()
        self._expiry.stop()
        if seconds:
            self._expiry.start(round(seconds * 1000))

    def place(self) -> None:
        parent = self.parentWidget()
        assert parent is not None
        width = min(self.fontMetrics().horizontalAdvance(self.text()) + 40, parent.width() - 20)
        self.setGeometry((parent.width() - width) // 2, self.top, width, self.heightForWidth(width))
