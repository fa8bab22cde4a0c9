"""Chooses a target, shows its files, and writes them. A worker does all that takes time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSettings, QSize, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.exporting.listing import Listing
from kernelgraph.app.editor.exporting.work import ExportOrder, Made, make, write
from kernelgraph.app.editor.theme import literal_label, tooltip
from kernelgraph.app.editor.widgets.labels import label, named, set_role
from kernelgraph.app.editor.widgets.pickers import ask_to_save
from kernelgraph.app.editor.widgets.questions import may_replace
from kernelgraph.app.exporting import keyword_nodes
from kernelgraph.graphs.diagnostics import Error, GraphError, capitalized, listed
from kernelgraph.graphs.export.target import Target
from kernelgraph.graphs.export.targets import TARGETS

T = TypeVar("T")
_SETTING = "export_target"
_SIDE_WIDTH, _KEYWORDS_HEIGHT = 250, 160


class ExportDialog(QDialog):
    def __init__(
        self, parent: QWidget, document: Document, engine: Engine, settings: QSettings, stem: Path
    ) -> None:
        """`stem` is the path to propose, without its suffix."""
        super().__init__(parent)
        self._document, self._engine, self._settings, self._stem = document, engine, settings, stem
        # Only the newest errand's answer is heard.
        self._errand: object | None = None
        self._faulty_node: str | None = None
        self.setWindowTitle("Export")
        self.targets = named(QComboBox(), "Target")
        for target in TARGETS.values():
            self.targets.addItem(target.title, target.name)
        self.targets.setCurrentIndex(max(self.targets.findData(settings.value(_SETTING)), 0))
        self.tuned = QCheckBox("&Tuned work groups")
        self.tuned.setToolTip(tooltip("Those that Profile > Tune found fastest on this device"))
        checked = document.checked.flat
        self.keywords = {
            name: self._switch(name, checked.nodes[node_id].settings["default"])
            for name, node_id in sorted(keyword_nodes(checked).items())
        }
        self.listing = Listing()
        self.message = label(wraps=True)
        self.message.setMargin(4)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.show_node = QPushButton("Show &Node", autoDefault=False)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export = buttons.addButton("&Export\u2026", QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(buttons)
        self.export.setDefault(True)
        self.targets.currentIndexChanged.connect(self._preview)
        self.tuned.toggled.connect(self._preview)
        self.show_node.clicked.connect(self._go_to_node)
        buttons.accepted.connect(self._ask_where)
        buttons.rejected.connect(self.reject)
        self.finished.connect(self._end)
        self._preview()

    def _switch(self, keyword: str, is_on: bool) -> QCheckBox:
        shown = self.fontMetrics().elidedText(
            keyword, Qt.TextElideMode.ElideRight, _SIDE_WIDTH - 50
        )
        switch = named(QCheckBox(literal_label(shown)), keyword)
        switch.setChecked(is_on)
        switch.toggled.connect(self._preview)
        return switch

    def _keyword_area(self) -> QScrollArea:
        area, inside = QScrollArea(widgetResizable=True), QWidget()
        column = QVBoxLayout(inside)
        column.setContentsMargins(0, 0, 0, 0)
        for switch in self.keywords.values():
            column.addWidget(switch)
        area.setWidget(inside)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setFixedHeight(min(inside.sizeHint().height(), _KEYWORDS_HEIGHT))
        return area

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        side = QWidget()
        side.setFixedWidth(_SIDE_WIDTH)
        choices = QVBoxLayout(side)
        choices.setContentsMargins(0, 0, 0, 0)
        keywords = (label("Keywords", "heading"), self._keyword_area()) if self.keywords else ()
        for widget in (label("Target", "heading"), self.targets, self.tuned, *keywords):
            choices.addWidget(widget)
        choices.addWidget(label("Files", "heading"))
        choices.addWidget(self.listing, 1)
        middle, notice, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        middle.addWidget(side)
        middle.addWidget(self.listing.view, 1)
        notice.addWidget(self.message, 1)
        notice.addWidget(self.show_node)
        column.addLayout(middle, 1)
        column.addLayout(notice)
        column.addWidget(buttons)
        self.resize(QSize(1100, 700).boundedTo(self.screen().availableSize()))

    @property
    def is_busy(self) -> bool:
        return self._errand is not None

    @property
    def _target(self) -> Target:
        return TARGETS[str(self.targets.currentData())]

    def _order(self, file_name: str) -> ExportOrder:
        keywords = {name: switch.isChecked() for name, switch in self.keywords.items()}
        device = self._document.shown.last_good.device or "this device"
        tuned_for = device if self.tuned.isChecked() else None
        return ExportOrder(self._document.root, self._target, keywords, tuned_for, file_name)

    def _send(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        self._errand = errand = object()

        def hear(answer: list[T]) -> None:
            if self._errand is errand:
                self._errand = None
                then(answer[0])

        self._engine.errand(lambda _: [work()] if self._errand is errand else [], hear)

    def _say(self, text: str, role: str = "dim", node: str | None = None) -> None:
        set_role(self.message, role)
        self.message.setText(capitalized(text))
        self._faulty_node = node
        self.show_node.setVisible(node is not None)

    def _preview(self) -> None:
        self._say("Generating\u2026")
        self.export.setEnabled(True)
        self._send(partial(make, self._order(self._stem.name + self._target.suffix)), self._show)

    def _show(self, made: Made) -> None:
        self.listing.show_files(made.files)
        self.export.setEnabled(made.refusal is None)
        if made.refusal:
            faults = made.refusal.diagnostics if isinstance(made.refusal, GraphError) else ()
            self._say(str(made.refusal), "error", next((f.node for f in faults if f.node), None))
        elif made.remarks:
            self._say("\n".join(made.remarks), "note")
        else:
            self._say("The other files go beside the first." if made.files[1:] else "")

    def _go_to_node(self) -> None:
        self.reject()
        self._document.reveal_flat(filter(None, [self._faulty_node]))

    def _ask_where(self) -> None:
        target = self._target
        kinds = {target.suffix: target.title} | ({".glsl": "GLSL"} if target.name == "glsl" else {})
        proposal = self._stem.with_name(self._stem.name + target.suffix)
        if path := ask_to_save(self, "Export Shader", proposal, kinds):
            self._say("Exporting\u2026")
            self.export.setEnabled(False)
            # The files name one another, so they are made again for this name.
            self._send(partial(make, self._order(path.name)), partial(self._write, path))

    def _write(self, path: Path, made: Made) -> None:
        self._show(made)
        if made.refusal is None and self._may_replace(path, made):
            self._say("Exporting\u2026")
            self.export.setEnabled(False)
            self._send(partial(write, path, made), partial(self._written, path, made))

    def _may_replace(self, path: Path, made: Made) -> bool:
        """The file dialog has asked about the first, and that answer holds for its companions."""
        existing = [name for name, _ in made.files[1:] if path.with_name(name).exists()]
        if path.exists() or not existing:
            return True
        return may_replace(
            self, f"This export also writes {listed(existing)}. Replace what is there?"
        )

    def _written(self, path: Path, made: Made, error: Error | None) -> None:
        if error:
            self.export.setEnabled(True)
            self._say(str(error), "error")
            return
        self._settings.setValue(_SETTING, self._target.name)
        others = len(made.files) - 1
        beside = f", and {others} more file{'s' * (others > 1)} beside it" if others else ""
        self._document.told.emit("\n".join([f"Exported {path}{beside}", *made.remarks]), False)
        self.accept()

    def _end(self) -> None:
        self._errand = None
        self.deleteLater()
