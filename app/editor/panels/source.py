"""The shader as it would be exported, tied line by line to the nodes."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QGuiApplication,
    QKeySequence,
    QShortcut,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QLineEdit, QTextEdit

from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.code_view import CodeView
from kernelgraph.app.editor.widgets.labels import ElidedLabel


class Source(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        bar = self.add_tool_bar()
        self.box = QLineEdit(placeholderText="Find in source", clearButtonEnabled=True)
        self.box.setAccessibleName("Find in source")
        self.box.setMaximumWidth(200)
        self._status = ElidedLabel()
        self._status.setIndent(6)
        self.code = CodeView()
        bar.addWidget(self.box)
        add_tool(bar, "Previous match", "chevron-up", lambda: self._find(backward=True))
        add_tool(bar, "Next match", "chevron-down", self._find)
        self.copy_action = add_tool(bar, "Copy the shader", "content-copy", self._copy)
        bar.addWidget(self._status)
        self.column.addWidget(self.code)
        self.setFocusProxy(self.code)
        find = QShortcut(QKeySequence.StandardKey.Find, self)
        find.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        find.activated.connect(self.box.setFocus)
        self.box.textChanged.connect(self._find_as_typed)
        self.box.returnPressed.connect(self._find)
        self.code.line_chosen.connect(self._select_nodes)
        theme.changed.connect(self._mark_lines)
        self.marked_lines: list[int] = []
        self._is_selecting = False

    def links(self, document: Document) -> Iterable[Link]:
        return [
            (document.shown.shader_changed, self._refresh),
            (document.selection_changed, self._reveal),
        ]

    def _refresh(self) -> None:
        if self.isVisible():
            shader = self.document.shown.shader
            self.code.show_code(shader.text if shader else "")
            self._show_status()
            self._mark_lines()

    def _show_status(self, text: str = "") -> None:
        shown = self.document.shown
        if not text and shown.shader_is_stale:
            text = "Stale: the graph does not compile." if shown.shader else "No shader yet."
        elif not text and shown.shader and shown.shader.plan.program.settled:
            text = "For the present radii. An export serves all, up to each max."
        self._status.setText(text)

    def _line_nodes(self) -> list[frozenset[str]]:
        """For each line, its nodes at the level that is open."""
        shader, holder = self.document.shown.shader, self.document.checked.holder
        return [
            frozenset(filter(None, map(holder, nodes)))
            for nodes in (shader.line_nodes if shader else ())
        ]

    def _lines_of(self, node_ids: frozenset[str]) -> list[int]:
        line_nodes = self._line_nodes()
        wanted, pending = set(node_ids), set(node_ids).difference(*line_nodes)
        # A constant or a reroute has no line of its own, and shows in those of its readers.
        while pending:
            wires = self.document.graph.wires()
            readers = {reader for wire, reader, _ in wires if wire.node in pending} - wanted
            wanted |= readers
            pending = readers.difference(*line_nodes)
        return [number for number, nodes in enumerate(line_nodes) if not wanted.isdisjoint(nodes)]

    def _mark_lines(self) -> None:
        self.marked_lines = self._lines_of(self.document.selection.nodes)
        marks = []
        for number in self.marked_lines:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.code.document().findBlockByNumber(number))
            mark.format.setBackground(theme["selected"])
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            marks.append(mark)
        self.code.setExtraSelections(marks)

    def _reveal(self) -> None:
        if self.isVisible():
            self._mark_lines()
            if self.marked_lines and not self._is_selecting:
                block = self.code.document().findBlockByNumber(self.marked_lines[-1])
                self.code.setTextCursor(QTextCursor(block))

    def _select_nodes(self, number: int) -> None:
        shader = self.document.shown.shader
        if shader and number < len(shader.line_nodes):
            self._is_selecting = True
            self.document.reveal(Selection(self._line_nodes()[number]))
            self._is_selecting = False

    def _find_as_typed(self) -> None:
        cursor = self.code.textCursor()
        cursor.setPosition(cursor.selectionStart())
        self.code.setTextCursor(cursor)
        self._find()

    def _find(self, backward: bool = False) -> None:
        text = self.box.text()
        flags = QTextDocument.FindFlag.FindBackward if backward else QTextDocument.FindFlag(0)
        count = self.code.toPlainText().lower().count(text.lower()) if text else 0
        if count and not self.code.find(text, flags):
            ends = QTextCursor.MoveOperation
            self.code.moveCursor(ends.End if backward else ends.Start)
            self.code.find(text, flags)
        self._show_status(f"{count} found" if text else "")

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.code.toPlainText())
        self._show_status("Copied.")
