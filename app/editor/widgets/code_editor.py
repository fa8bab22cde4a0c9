"""Edits a node's code, in a panel or in a window of its own."""

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QTextCursor
from PySide6.QtWidgets import QSizeGrip, QSizePolicy, QVBoxLayout, QWidget

from kernelgraph.app.editing.code import holds_formula, offset_of
from kernelgraph.app.editing.fields import Field
from kernelgraph.app.editing.refitting import Spell
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.results import Outcome
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.code_box import CodeBox
from kernelgraph.app.editor.widgets.field_editor import FieldEditor
from kernelgraph.app.editor.widgets.labels import ElidedLabel, label
from kernelgraph.app.editor.widgets.popups import place_on_screen
from kernelgraph.graphs.diagnostics import place_in, quoted

_PAUSE_MS = 400
_FEWEST_LINES, _MOST_LINES = 3, 10


class CodeEditor(FieldEditor):
    """It applies the text whenever the typing pauses, and shows the node's fault."""

    def build(self) -> None:
        self.setToolTip("")  # it would cover the code
        self.box = CodeBox(
            self.field.name, holds_formula(self.document.graph.nodes[self.field.node])
        )
        self.fault = label(role="error", wraps=True)
        self.grid.addWidget(self.box, 0, 0)
        self.grid.addWidget(self.fault, 1, 0)
        self.setFocusProxy(self.box)
        self._spell = Spell()
        # The box gives a file's line ends and odd spaces back changed, so the two may differ.
        self._stored: str | None = None
        self._shown = ""
        # The last run before the text changed, whose faults are about the old text.
        self._outdated: Outcome | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self.apply)
        self.box.textChanged.connect(self._pause.start)
        self.box.apply_wanted.connect(self.apply)
        self.box.left.connect(self._end_spell)
        for signal in (
            self.document.problems_changed,
            self.document.shown.outcome_changed,
            theme.changed,
        ):
            signal.connect(self._show_fault)

    def refresh(self) -> None:
        if (text := self.field.text) != self._stored:
            self._outdated = None if self._stored is None else self.document.shown.outcome
            self.box.replace_text(text)
            self._stored, self._shown = text, self.box.toPlainText()
            self._end_spell()
            self._show_fault()

    def apply(self) -> None:
        self._pause.stop()
        if (text := self.box.toPlainText()) != self._shown:
            self._stored = self._shown = text
            self._outdated = self.document.shown.outcome
            self.commit(text, self._spell)

    def _end_spell(self) -> None:
        self._spell = Spell()
        self.box.document().clearUndoRedoStacks()

    def _show_fault(self) -> None:
        document = self.document
        is_running = document.shown.outcome is self._outdated
        faults = [
            fault.message.removeprefix(f"setting {quoted(self.field.name)}: ")
            for fault in (document.checked.diagnostics if is_running else document.problems)
            if fault.node == self.field.node
        ]
        self.fault.setText("\n".join(faults))
        self.fault.setVisible(bool(faults))
        place, text = next(filter(None, map(place_in, faults)), None), self._stored or ""
        # A place in the stored text says nothing about newer typing.
        is_current = self.box.toPlainText() == self._shown
        self.box.mark_fault(text[: offset_of(text, *place)] if place and is_current else None)


class CodeRow(CodeEditor):
    """In a panel, it is as high as its text, within limits."""

    def build(self) -> None:
        super().build()
        self.box.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.box.leave_wanted.connect(self.focusNextChild)
        self.box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._fit()

    def _fit(self) -> None:
        # A plain text's height counts lines. One more leaves room for a scroll bar.
        lines = round(self.box.document().size().height()) + 1
        lines = min(max(lines, _FEWEST_LINES), _MOST_LINES)
        self.box.setFixedHeight(lines * self.box.fontMetrics().lineSpacing() + 12)


class CodeWindow(QWidget):
    """It stays open beside the canvas, until its node or its tab goes."""

    _size = QSize(600, 340)

    def __init__(self, canvas: QWidget, document: Document, field: Field) -> None:
        super().__init__(canvas, Qt.WindowType.Tool)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"{field.node}: {field.name}")
        self._canvas, self.editor = canvas, CodeEditor(document, field)
        hint = ElidedLabel()
        hint.setText("It applies as you type. Esc or Ctrl+Enter closes.")
        self.editor.grid.addWidget(hint, 2, 0)
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
        self.editor.grid.addWidget(QSizeGrip(self), 2, 0, corner)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 4)
        column.addWidget(self.editor)
        self.editor.box.leave_wanted.connect(self._leave)
        self.editor.box.moveCursor(QTextCursor.MoveOperation.End)
        document.changed.connect(self._follow)
        canvas.installEventFilter(self)

    @classmethod
    def open(cls, canvas: QWidget, document: Document, field: Field, at: QPoint) -> None:
        """Opens it with the middle of its top at a point, unless the field has one."""
        for window in canvas.findChildren(cls):
            shown = window.editor.field
            if window.isVisible() and (shown.node, shown.name) == (field.node, field.name):
                break
        else:
            window = cls(canvas, document, field)
            width, height = cls._size.width(), cls._size.height()
            place_on_screen(window, at - QPoint(width // 2, 0), width, height)
            window.show()
        window.raise_()
        window.activateWindow()
        window.editor.setFocus()

    def _follow(self) -> None:
        if not self.editor.is_current:
            self.close()

    def _leave(self) -> None:
        self.close()
        self._canvas.activateWindow()
        self._canvas.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.close()
        return False

    def closeEvent(self, event: QCloseEvent) -> None:
        self.editor.apply()
        CodeWindow._size = self.size()
