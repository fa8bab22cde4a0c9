"""The base of the docked panels."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QSize, Qt, SignalInstance
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QToolBar, QVBoxLayout, QWidget

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.theme import theme

Link = tuple[SignalInstance, Callable[[], None]]


class Panel(QWidget):
    """It shows one document at a time. `links` says what to redo after which signal."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.document = document
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(0)
        self._links: list[Link] = []

    def links(self, document: Document) -> Iterable[Link]:
        return ()

    def follow(self, document: Document) -> None:
        for signal, action in self._links:
            signal.disconnect(action)
        self.document, self._links = document, list(self.links(document))
        for signal, action in self._links:
            signal.connect(action)
        self._catch_up()

    def _catch_up(self) -> None:
        for action in dict.fromkeys(action for _, action in self._links):
            action()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def add_tool_bar(self) -> QToolBar:
        bar = QToolBar(iconSize=QSize(16, 16))
        self.column.addWidget(bar)
        return bar


def add_tool(
    bar: QToolBar, text: str, icon: str, run: Callable[[], object], is_on: bool | None = None
) -> QAction:
    """A button that the Tab key reaches. With `is_on`, it is a switch."""
    action = bar.addAction(text)
    theme.give_icon(action, icon)
    if is_on is not None:
        action.setCheckable(True)
        action.setChecked(is_on)
    action.triggered.connect(lambda: run())
    button = bar.widgetForAction(action)
    assert button is not None
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return action
