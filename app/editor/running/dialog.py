"""Runs the graph on other files or values than the preview has: a folder, or a large bake."""

import os
import shlex
from pathlib import Path

from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from kernelgraph.app.batches.matching import is_many
from kernelgraph.app.compilation import Compilation
from kernelgraph.app.editing.numbers import parse_numbers
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.running.order import RunOrder
from kernelgraph.app.editor.running.process import Run
from kernelgraph.app.editor.widgets.labels import label, named, set_role, tool_button
from kernelgraph.app.editor.widgets.questions import may_replace
from kernelgraph.graphs.datatypes import Numbers
from kernelgraph.graphs.diagnostics import EditError, Error, capitalized, quoted
from kernelgraph.graphs.model.graph import EXAMPLE_PREFIX

_MOST_STEPS = 1_000_000


class RunDialog(QDialog):
    def __init__(self, parent: QWidget, document: Document, stem: Path) -> None:
        """`stem` is the path to propose, without its suffix. A faulty graph raises its Error."""
        self._program = program = Compilation(document.root).shader.plan.program
        super().__init__(parent)
        self._document, self._stem = document, stem
        self.run: Run | None = None
        self.setWindowTitle("Run to Files")
        self._fields = QWidget()
        self._form = QFormLayout(self._fields)
        self.inputs = {name: self._input(name) for name in sorted(program.inputs)}
        self.parameters = {
            name: self._line("Value", name, "as in the graph")
            for name in sorted({*program.parameters, *program.keywords})
        }
        self.outputs = {
            name: self._line("Output", name, "not written") for name in sorted(program.outputs)
        }
        main = min(program.outputs.values(), key=lambda o: (o.resource.is_state, o.name))
        self._main = self.outputs[main.name]
        self._suffix = ".png" if main.result.noun == "image" else ".npy"
        self._propose()
        self.steps = named(QSpinBox(minimum=1, maximum=_MOST_STEPS), "Steps")
        self.steps.setValue(document.playback.moment.frame * program.is_animated)
        self._form.addRow("Steps", self.steps)
        self._form.setRowVisible(self.steps, program.is_animated)
        self.log = named(QPlainTextEdit(readOnly=True, maximumBlockCount=2000), "Messages")
        self.log.setPlaceholderText("The command that does the same appears here.")
        self.bar = QProgressBar(textVisible=False, value=0)
        hint = (
            f"Relative paths start at {stem.parent}. "
            "With a folder or a glob as input, {stem} in an output is each file's name."
        )
        self.message = label(hint, "dim", wraps=True)
        self.message.setMargin(4)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.button = buttons.addButton("&Run", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(lambda: self.run.stop() if self.run else self._start())
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._close)
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._count)
        self._lay_out(buttons)

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        area, column = QScrollArea(widgetResizable=True), QVBoxLayout(self)
        area.setWidget(self._fields)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFixedHeight(min(self._fields.sizeHint().height(), 340))
        for widget in (area, self.log, self.bar, self.message, buttons):
            column.addWidget(widget)
        self.resize(QSize(760, area.height() + 260).boundedTo(self.screen().availableSize()))

    def _line(self, kind: str, name: str, empty: str, *tools: QWidget) -> QLineEdit:
        line, row = named(QLineEdit(placeholderText=empty), f"{kind} {name}"), QHBoxLayout()
        for widget in (line, *tools):
            row.addWidget(widget)
        self._form.addRow(label(f"{kind} {quoted(name)}"), row)
        return line

    def _input(self, name: str) -> QLineEdit:
        file = tool_button(f"Choose a file for {name}", "file-outline")
        folder = tool_button(f"Choose a folder for {name}", "folder-open-outline")
        line = self._line("Input", name, "as in the graph; or a file, folder or glob", file, folder)
        start = str(self._stem.parent)

        def use(chosen: str) -> None:
            line.setText(chosen or line.text())

        file.clicked.connect(lambda: use(QFileDialog.getOpenFileName(self, "Input", start)[0]))
        folder.clicked.connect(lambda: use(QFileDialog.getExistingDirectory(self, "Inputs", start)))
        line.textChanged.connect(self._propose)
        return line

    def _paths(self, lines: dict[str, QLineEdit]) -> dict[str, Path]:
        # A file manager's "Copy as path" adds the quotes.
        texts = {name: line.text().strip().strip('"') for name, line in lines.items()}
        return {
            name: self._stem.parent / os.path.expanduser(text)
            for name, text in texts.items()
            if text
        }

    def _propose(self) -> None:
        if not self._main.isModified():
            is_batch = any(map(is_many, self._paths(self.inputs).values()))
            self._main.setText(self._stem.name + "/{stem}" * is_batch + self._suffix)

    def _numbers(self) -> dict[str, Numbers]:
        found: dict[str, Numbers] = {}
        for name, line in self.parameters.items():
            try:
                found |= {name: parse_numbers(line.text())} if line.text().strip() else {}
            except EditError as error:
                raise EditError(f"value {quoted(name)}: {error}") from None
        return found

    def _say(self, text: str, role: str = "dim") -> None:
        set_role(self.message, role)
        self.message.setText(capitalized(text))

    def _start(self) -> None:
        try:
            inputs, outputs = self._paths(self.inputs), self._paths(self.outputs)
            order = RunOrder(inputs, self._numbers(), outputs, self.steps.value())
            files = order.files(self._program)
            if not self._may_replace([path for path in files if os.path.exists(path)]):
                return
            self.run = Run(self, self._document.root, order.arguments(), files)
        except Error as error:
            self._say(str(error), "error")
            return
        self.log.setPlainText(self._command(order))
        self.run.said.connect(self.log.appendPlainText)
        self.run.ended.connect(self._end)
        self._document.playback.play(False)
        # For one file there is no share to show, and the bar only moves.
        self.bar.setRange(0, len(files) if files[1:] else 0)
        self._set_running(True)
        self._count()
        self.run.start()

    def _command(self, order: RunOrder) -> str:
        document = self._document
        is_example = document.origin.startswith(EXAMPLE_PREFIX) and not document.is_modified
        location = str(document.path or (document.origin if is_example else "GRAPH"))
        remark = "  # once the graph is saved" * document.is_modified
        return shlex.join(["kernelgraph", "run", location, *order.arguments()]) + remark

    def _may_replace(self, existing: list[Path]) -> bool:
        if not existing:
            return True
        more = f" and {len(existing) - 1:,} more" * (len(existing) > 1)
        return may_replace(self, f"Replace {existing[0]}{more}?")

    def _set_running(self, is_running: bool) -> None:
        self._fields.setEnabled(not is_running)
        self.button.setText("&Stop" if is_running else "&Run")
        if is_running:
            self._timer.start()
        else:
            self._timer.stop()

    def _count(self, role: str = "dim") -> None:
        assert self.run is not None
        self.bar.setValue(written := self.run.count_written())
        self._say(f"{written:,} of {self.run.total:,} written", role)

    def _end(self, is_well: bool) -> None:
        assert self.run is not None
        self.bar.setRange(0, self.run.total)
        self._count("note" if is_well else "error")
        self._set_running(False)
        self.run.deleteLater()
        self.run = None

    def _close(self) -> None:
        if self.run:
            self.run.stop()
        self.deleteLater()
