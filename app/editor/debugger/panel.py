"""The Debugger panel: its tools, and pages for values, bounds and the verdict."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QStackedWidget, QWidget

from kernelgraph.app.debugging.subject import place_text
from kernelgraph.app.editor.debugger.inspection import Followed
from kernelgraph.app.editor.debugger.iterations import Iterations
from kernelgraph.app.editor.debugger.reports import Lines, NanLine, VerdictPage, finding_lines
from kernelgraph.app.editor.debugger.sleuth import Sleuth
from kernelgraph.app.editor.debugger.spots import middle_of, moved_to
from kernelgraph.app.editor.debugger.value_list import ValueList
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.theme import theme, tooltip
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import ElidedLabel, label, set_role
from kernelgraph.app.editor.widgets.number_field import NumberField
from kernelgraph.app.editor.widgets.text_boxes import Line, commit_typing
from kernelgraph.app.editor.widgets.work_meter import WorkMeter
from kernelgraph.graphs.datatypes import Numbers, Scalar
from kernelgraph.graphs.watching.wires import Spot

_HINT = "Click the preview, or right-click it, and every wire shows its value there."


class Page(Enum):
    VALUES = "Values"
    BOUNDS = "Bounds"
    VERIFY = "Verify"


class Debugger(Panel):
    # It has something to show.
    attention_wanted = Signal()
    # The same after a click in the preview, which is too little to reopen a closed panel.
    probing_began = Signal()

    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self.sleuth = sleuth = Sleuth(document, engine, self)
        self.values, self.iterations, self.nan = ValueList(document), Iterations(), NanLine()
        self.findings, self.verdict = Lines("Findings"), VerdictPage()
        self._hint = label(_HINT, "dim", wraps=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        grid = QGridLayout(probed := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.nan, 0, 0, 1, 2)
        grid.addWidget(self.values, 1, 0)
        grid.addWidget(self._hint, 1, 0)
        grid.addWidget(self.iterations, 1, 1)
        grid.setRowStretch(1, 1)
        self._pages = QStackedWidget()
        # Whatever it has to say, the dock is no taller than its neighbours make it.
        self._pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for page in (probed, self.findings, self.verdict):
            self._pages.addWidget(page)
        self._add_tools()
        self.column.addWidget(self._pages, 1)
        self.setFocusProxy(self.pages)
        for source in (self.nan, self.findings, self.verdict.lines):
            source.lead_chosen.connect(sleuth.lead_to)
        self.nan.frame_chosen.connect(sleuth.go_to_frame)
        self.verdict.picture.spot_chosen.connect(sleuth.probe)
        self.iterations.chosen.connect(self._choose_iteration)
        sleuth.work_changed.connect(self._show_status)
        theme.changed.connect(self._catch_up)

    def _add_tools(self) -> None:
        bar = self.add_tool_bar()
        self.pages = Menu("Debugger view")
        self.pages.addItems([each.value for each in Page])
        self.pages.currentIndexChanged.connect(self._catch_up)
        self.place = NumberField("Probed place", Scalar.INT)
        self.place.setToolTip("The probed place. Click to type another, such as 40; 25.")
        self.place.entered.connect(self._enter_place)
        self.place.refused.connect(lambda text: self.document.told.emit(text, True))
        self.search = Line("Search the values")
        self.search.setPlaceholderText("Search")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._show_values)
        for widget, width in ((self.pages, 80), (self.place, 84), (self.search, 100)):
            widget.setFixedWidth(width)
            widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        bar.addWidget(self.pages)
        self.probing = add_tool(bar, "&Probe", "crosshairs-gps", self._toggle_probe, False)
        self.finding_nan = add_tool(bar, "Find First &NaN", "magnify-scan", self.find_nan)
        self.checking = add_tool(bar, "&Checked Mode", "shield-search", self._toggle_checks, False)
        self.verifying = add_tool(bar, "&Verify", "check-decagram-outline", self.verify)
        self._value_tools = [
            bar.addSeparator(),
            bar.addWidget(self.place),
            bar.addWidget(self.search),
        ]
        self.narrowing = add_tool(
            bar, "List only the selection's wires", "filter-outline", self._show_values, False
        )
        self._value_tools.append(self.narrowing)
        self.meter = WorkMeter(bar, self.sleuth, "Stop")
        self.status = ElidedLabel()
        self.status.setIndent(6)
        bar.addWidget(self.status)

    @property
    def page(self) -> Page:
        return Page(self.pages.currentText())

    def show_page(self, page: Page) -> None:
        self.pages.setCurrentText(page.value)
        self.attention_wanted.emit()

    def links(self, document: Document) -> Iterable[Link]:
        inspection = document.inspection
        return [
            (inspection.asked, self._show_tools),
            (inspection.asked, self._show_values),
            (inspection.readings.changed, self._show_values),
            (inspection.findings.changed, self._show_findings),
            (inspection.concluded, self._show_conclusions),
            (document.playback.changed, self._show_nan),
            (document.pause_changed, self._show_status),
            (document.selection_changed, self._follow_selection),
        ]

    def follow(self, document: Document) -> None:
        self.sleuth.follow(document)
        super().follow(document)

    def probe(self, spot: Spot | None) -> None:
        """For the preview. Only the first click brings the panel forward."""
        begins = self.document.inspection.spot is None
        self.sleuth.probe(spot)
        if begins and self.document.inspection.spot:
            self.pages.setCurrentText(Page.VALUES.value)
            self.probing_began.emit()

    def _toggle_probe(self) -> None:
        inspection, picture = self.document.inspection, self.document.shown.picture
        if inspection.spot:
            self.sleuth.probe(None)
        elif picture:
            self.sleuth.probe(inspection.spots.get(len(picture.size)) or middle_of(picture.size))
            self.show_page(Page.VALUES)
        elif self.document.may_run():
            self.document.told.emit("There is no picture to probe yet.", True)
        self._show_tools()

    def _toggle_checks(self) -> None:
        self.sleuth.check(self.checking.isChecked())
        if self.checking.isChecked():
            self.show_page(Page.BOUNDS)

    def find_nan(self) -> None:
        commit_typing()
        self.sleuth.find_nan()
        self.show_page(Page.VALUES)

    def verify(self) -> None:
        commit_typing()
        self.sleuth.verify()
        self.show_page(Page.VERIFY)

    def _enter_place(self, typed: Numbers, drag: object) -> None:
        if (spot := self.document.inspection.spot) and typed:
            self.sleuth.probe(moved_to(spot.size, (*typed, *spot.place[len(typed) :])))

    def _choose_iteration(self, loop: str, index: int) -> None:
        self.sleuth.probe(self.document.inspection.spot, {loop: index})

    def _show_tools(self) -> None:
        inspection = self.document.inspection
        self._pages.setCurrentIndex(self.pages.currentIndex())
        self.probing.setChecked(inspection.spot is not None)
        self.checking.setChecked(inspection.is_checking)
        self.place.show_numbers(*inspection.spot.place if inspection.spot else ())
        for tool in self._value_tools:
            tool.setVisible(self.page is Page.VALUES and inspection.spot is not None)

    def _show_values(self) -> None:
        if self.isVisible():
            is_probing = self.document.inspection.spot is not None
            self.values.setVisible(is_probing)
            self._hint.setVisible(not is_probing)
            self.iterations.show_loops(self.document)
            self.values.show_readings(self.document, self.search.text(), self.narrowing.isChecked())
            self._show_status()

    def _follow_selection(self) -> None:
        if self.narrowing.isChecked():
            self._show_values()
        self.values.show_selection()

    def _show_findings(self) -> None:
        inspection = self.document.inspection
        is_fresh = inspection.findings.is_fresh or not inspection.is_checking
        self.findings.show_lines(finding_lines(inspection), is_fresh)
        self._show_status()

    def _show_conclusions(self) -> None:
        self.verdict.show_verification(self.document.inspection.verification)
        self._show_nan()

    def _show_nan(self) -> None:
        document = self.document
        self.nan.show_search(document.inspection.nan_search, document.playback.moment.frame)

    def _show_status(self) -> None:
        inspection, text, is_fault = self.document.inspection, "", False
        if self.sleuth.work:
            text = f"{self.sleuth.work.title}\u2026"
        elif self.page is Page.VALUES and inspection.spot:
            at = f"At {place_text(inspection.spot.place)}"
            text, is_fault = self._state_of(inspection.readings, at, "Frame")
        elif self.page is Page.BOUNDS and inspection.is_checking:
            text, is_fault = self._state_of(inspection.findings, "", "In the step after frame")
        self.status.setText(text)
        self.status.setToolTip(tooltip(text) if text else "")
        set_role(self.status, "alarm" if is_fault else "dim")

    def _state_of(self, followed: Followed[Any], plain: str, before_frame: str) -> tuple[str, bool]:
        """While a simulation plays, every answer is that of a recent frame."""
        document = self.document
        is_latest = followed.is_answered or document.playback.is_running
        if is_latest and followed.fault:
            lead = "Nothing is known" if followed.value is None else "Stale"
            return f"{lead}: {' '.join(followed.fault.split())}", True
        if followed.value is None or not is_latest:
            return "Paused" if document.pause else "Computing\u2026", False
        is_animated = document.shown.last_good.is_animated
        return f"{before_frame} {followed.frame:,}" if is_animated else plain, False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.sleuth.probe(None)
        else:
            super().keyPressEvent(event)
