"""Where the time goes, and what to do about it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QHBoxLayout,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QWidget,
)

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.profiler.frame_plot import FramePlot
from kernelgraph.app.editor.profiler.lanes import Lanes
from kernelgraph.app.editor.profiler.measurements import TimedShader
from kernelgraph.app.editor.profiler.measurer import Measurer
from kernelgraph.app.editor.profiler.table_view import EMPTY, TableView
from kernelgraph.app.editor.profiler.tuning_chart import TuningChart
from kernelgraph.app.editor.theme import tooltip
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import ElidedLabel
from kernelgraph.app.editor.widgets.pickers import ask_to_save
from kernelgraph.app.editor.widgets.work_meter import WorkMeter
from kernelgraph.app.profiling.memory import memory_table
from kernelgraph.app.tuning.results import trials_table
from kernelgraph.graphs.diagnostics import Error, FileError
from kernelgraph.graphs.files.disk import write_text
from kernelgraph.graphs.timing.reports import Table, count_table, trace_table, write_chrome_trace
from kernelgraph.graphs.timing.spans import Span, duration_text

_TABLE_MS = 400
# The trace is made anew while a simulation plays. An export has all of it.
_MOST_RUNS_SHOWN = 2000
_REPROFILE_MS = 300
_SOURCES = (
    "The live shader draws the preview, and has the graph's numbers as uniforms. "
    "The baked one has them folded in, and is what you export."
)


class ProfileView(Enum):
    LANES = "Lanes"
    COUNT = "Count"
    TRACE = "Trace"
    NODES = "Nodes"
    LIMITS = "Limits"
    ADVICE = "Advice"
    MEMORY = "Memory"
    NUMPY = "NumPy"
    TUNING = "Tuning"


# The others are always of the baked one.
_OF_EITHER_SHADER = (ProfileView.LANES, ProfileView.COUNT, ProfileView.TRACE, ProfileView.MEMORY)


class Timeline(Panel):
    def __init__(self, document: Document, engine: Engine) -> None:
        super().__init__(document)
        self.measurer = Measurer(engine, self)
        self.lanes, self.frames, self.tables = Lanes(), FramePlot(), TableView()
        self.chart = TuningChart()
        row = QHBoxLayout(drawn := QWidget())
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(1)
        row.addWidget(_scrolling(self.lanes), 1)
        row.addWidget(self.frames)
        self._pages = QStackedWidget()
        self._pages.addWidget(drawn)
        self._pages.addWidget(self.tables)
        self._pages.addWidget(_scrolling(self.chart))
        self._add_tools()
        self.column.addWidget(self._pages, 1)
        self._table_soon = self._timer(_TABLE_MS, self._show_table)
        self._profile_soon = self._timer(
            _REPROFILE_MS, lambda: self.measurer.profile(self.document)
        )
        self.lanes.span_chosen.connect(self._go_to_span)
        self.lanes.follows_changed.connect(self.following.setChecked)
        self.frames.run_chosen.connect(self.lanes.show_run)
        self.tables.nodes_chosen.connect(self._go_to)
        self.chart.nodes_chosen.connect(self._go_to)
        self.measurer.work_changed.connect(self._refresh)

    def _timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, singleShot=True, interval=milliseconds)
        timer.timeout.connect(action)
        return timer

    def _add_tools(self) -> None:
        bar = self.add_tool_bar()
        self.views, self.sources = Menu("Profiler view"), Menu("Which shader")
        self.sources.setToolTip(tooltip(_SOURCES))
        for menu, choices, width in (
            (self.views, ProfileView, 84),
            (self.sources, TimedShader, 120),
        ):
            menu.addItems([each.value for each in choices])
            menu.setFixedWidth(width)
            menu.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
            bar.addWidget(menu)
        self.views.activated.connect(lambda: self.show_view(self.view))
        self.sources.activated.connect(self._choose_source)
        self.timing = add_tool(bar, "Time every run", "timer-outline", self._use_switches, True)
        self.paused = add_tool(bar, "Pause the recording", "pause", self._use_switches, False)
        self.following = add_tool(
            bar,
            "Follow the newest run",
            "arrow-collapse-right",
            lambda: self.lanes.follow(self.following.isChecked()),
            True,
        )
        self.profile = add_tool(
            bar, "Profile the baked shader", "speedometer", lambda: self.measure(self.view)
        )
        self.heat = add_tool(
            bar, "Measure each node, as a heat map", "fire", self._toggle_heat, False
        )
        self.tuning = add_tool(bar, "Tune the work groups", "tune-variant", self.tune)
        self.pinned = add_tool(
            bar, "Pin these times as the baseline", "pin-outline", self._pin, False
        )
        self.exporting = add_tool(
            bar, "Export as CSV or as a trace", "tray-arrow-down", self._ask_to_export
        )
        self.clearing = add_tool(
            bar, "Clear the history", "broom", lambda: self.document.measurements.clear()
        )
        self.meter = WorkMeter(bar, self.measurer, "Stop measuring")
        self.summary = ElidedLabel(role="")
        self.summary.setIndent(6)
        bar.addWidget(self.summary)

    @property
    def view(self) -> ProfileView:
        return ProfileView(self.views.currentText())

    def links(self, document: Document) -> Iterable[Link]:
        measurements = document.measurements
        return [
            (measurements.spans_added, self._show_spans),
            (measurements.changed, self._refresh),
            (document.level_changed, self._refresh),
        ]

    def follow(self, document: Document) -> None:
        self.measurer.cancel()
        self._profile_soon.stop()
        if self._links:
            self.document.graph_changed.disconnect(self._after_edit)
            self.document.idle_nodes_changed.disconnect(self._want_profile)
        document.graph_changed.connect(self._after_edit)
        document.idle_nodes_changed.connect(self._want_profile)
        super().follow(document)

    def _after_edit(self) -> None:
        self.measurer.cancel()
        self._want_profile()

    def _want_profile(self) -> None:
        measurements = self.document.measurements
        is_missing = measurements.source is TimedShader.BAKED and measurements.baked is None
        if is_missing and not self.document.checked.flat.diagnostics:
            self._profile_soon.start()

    def show_view(self, view: ProfileView) -> None:
        """Measures what it shows, if that has yet to be done."""
        self.views.setCurrentText(view.value)
        if self._table() is None:
            self.measure(view)
        self._refresh()

    def measure(self, view: ProfileView) -> None:
        if not self.document.root.nodes:
            return
        if view is ProfileView.NODES:
            self.measurer.node_costs(self.document)
        elif view is ProfileView.NUMPY:
            self.measurer.backends(self.document)
        elif view is ProfileView.TUNING:
            self.measurer.tune(self.document)
        else:
            self.measurer.profile(self.document)

    def tune(self) -> None:
        self.views.setCurrentText(ProfileView.TUNING.value)
        self.measure(ProfileView.TUNING)

    def _toggle_heat(self) -> None:
        if self.heat.isChecked():
            self.show_view(ProfileView.NODES)
        else:
            self.measurer.cancel()
            self.document.measurements.show_heat(None)
            self._refresh()

    def _pin(self) -> None:
        is_wanted = self.pinned.isChecked()
        self.document.measurements.pin(is_wanted)
        if is_wanted and self.document.measurements.baseline is None:
            self.document.told.emit("Nothing has been timed, so there is nothing to pin", True)

    def _choose_source(self) -> None:
        measurements = self.document.measurements
        measurements.source = TimedShader(self.sources.currentText())
        if measurements.source is TimedShader.BAKED and measurements.baked is None:
            self.measure(ProfileView.LANES)
        self._refresh()

    def _use_switches(self) -> None:
        measurements = self.document.measurements
        measurements.is_timing, measurements.is_paused = (
            self.timing.isChecked(),
            self.paused.isChecked(),
        )
        self._refresh()

    def _refresh(self) -> None:
        measurements, is_drawn = self.document.measurements, self.view is ProfileView.LANES
        self.timing.setChecked(measurements.is_timing)
        self.paused.setChecked(measurements.is_paused)
        self.pinned.setChecked(measurements.baseline is not None)
        self.heat.setChecked(measurements.node_costs is not None or self.measurer.is_at_nodes)
        self.following.setEnabled(is_drawn)
        is_either = self.view in _OF_EITHER_SHADER
        self.sources.setEnabled(is_either)
        self.sources.setCurrentText((measurements.source if is_either else TimedShader.BAKED).value)
        is_charted = self.view is ProfileView.TUNING and measurements.tunings is not None
        self.chart.show_tunings(measurements.tunings or ())
        self._pages.setCurrentIndex(2 if is_charted else not is_drawn)
        self.setFocusProxy(self.lanes if is_drawn else self.tables)
        self._show_spans()
        self._show_table()

    def _show_spans(self) -> None:
        if not self.isVisible():
            return
        measurements = self.document.measurements
        self.lanes.show_track(measurements.track)
        self.frames.show_track(measurements.track, measurements.baseline_ms)
        text = "  \u00b7  ".join(
            filter(None, [*self._facts(), self.document.shown.last_good.device])
        )
        self.summary.setText(text)
        self.summary.setToolTip(tooltip(text))
        if not self._table_soon.isActive():
            self._table_soon.start()

    def _facts(self) -> list[str]:
        """The most wanted first, as a narrow dock cuts them short."""
        measurements = self.document.measurements
        if self.measurer.work:
            return [f"{self.measurer.work.title}\u2026"]
        if self.view is ProfileView.NODES and measurements.node_costs:
            return [f"{duration_text(measurements.node_costs.step_ms)} a step"]
        if self.view is ProfileView.TUNING:
            return ["Remembered for this device"] if measurements.tunings else []
        if measurements.source is TimedShader.LIVE:
            if self.view not in _OF_EITHER_SHADER:
                return []
            if not measurements.is_timing:
                return ["Timing is off"]
        if not (step := measurements.step_ms):
            if warm_up := sum(each.warm_up_ms for each in measurements.recorder.kernels()):
                return [f"{duration_text(warm_up)}, but only in warm-up runs"]
            return ["Nothing has been timed"]
        time = f"{duration_text(step)} a step"
        if measurements.baseline_ms:
            return [f"{step / measurements.baseline_ms - 1:+.0%} on the baseline", time]
        if measurements.baseline:
            return [time, f"the baseline is of the {measurements.baseline.source.value.lower()}"]
        return [time]

    def _table(self, most_runs: int | None = _MOST_RUNS_SHOWN) -> Table | None:
        """None where it has yet to be measured. For the lanes, it is the count."""
        document, measurements = self.document, self.document.measurements
        baked, baseline = measurements.baked, measurements.baseline
        match self.view:
            case ProfileView.LANES | ProfileView.COUNT:
                is_alike = baseline and baseline.source is measurements.source
                return _brief(
                    count_table(
                        measurements.recorder, baseline.medians if baseline and is_alike else None
                    )
                )
            case ProfileView.TRACE:
                return trace_table(measurements.recorder, most_runs)
            case ProfileView.NODES:
                if (costs := measurements.node_costs) is None:
                    return None
                return _at_level(costs.gathered(document.checked.holder).table(), document)
            case ProfileView.MEMORY if measurements.source is TimedShader.LIVE:
                outcome = document.shown.last_good
                return (
                    memory_table(outcome.binding, outcome.peak_bytes) if outcome.binding else EMPTY
                )
            case ProfileView.NUMPY:
                return measurements.backends
            case ProfileView.TUNING:
                return trials_table(measurements.tunings) if measurements.tunings else None
        if baked is None:
            return None
        table = {
            ProfileView.LIMITS: baked.limits,
            ProfileView.ADVICE: baked.advice,
            ProfileView.MEMORY: baked.memory,
        }[self.view]
        return table or replace(EMPTY, note="This takes a GPU backend.")

    def _show_table(self) -> None:
        if self.view is not ProfileView.LANES and self.isVisible():
            tool = self.tuning if self.view is ProfileView.TUNING else self.profile
            hint = f"Press \u201c{tool.text()}\u201d above to measure this."
            waiting = "Measuring\u2026" if self.measurer.work else hint
            self.tables.show_table(self._table() or replace(EMPTY, note=waiting))

    def _go_to_span(self, span: Span) -> None:
        self._go_to(span.nodes)

    def _go_to(self, nodes: Iterable[str]) -> None:
        if known := [
            key
            for key in nodes
            if key in self.document.flat.nodes or key in self.document.checked.expanded.opened
        ]:
            self.document.reveal_flat(known)

    def _ask_to_export(self) -> None:
        kinds = {".csv": "This table", ".json": "Chrome trace, for Perfetto"}
        proposal = (
            self.document.graph.folder
            / f"profile{'.json' if self.view is ProfileView.LANES else '.csv'}"
        )
        if path := ask_to_save(self, "Export Profile", proposal, kinds):
            self.export(path)

    def export(self, path: Path) -> None:
        is_trace = path.suffix.lower() == ".json"
        try:
            if is_trace and (spans := self.document.measurements.track.spans()):
                write_chrome_trace(path, spans)
            elif not is_trace and (table := self._table(most_runs=None)) and table.rows:
                write_text(path, table.csv())
            else:
                raise FileError(f"{path} was not written, as this view has nothing to export")
        except Error as error:
            self.document.told.emit(str(error), True)
        else:
            self.document.told.emit(f"Exported {path}", False)


def _scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(widget)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setMinimumHeight(60)
    return area


def _brief(table: Table) -> Table:
    """The change comes first, where a narrow dock still shows it."""
    if "change_percent" not in table.keys:
        return table
    order = [0, len(table.keys), len(table.keys) - 1, *range(1, len(table.keys) - 1)]
    keys = tuple(table.keys[at - 1] for at in order[1:])
    return replace(table, keys=keys, rows=[[row[at] for at in order] for row in table.rows])


def _at_level(table: Table, document: Document) -> Table:
    return replace(
        table, nodes=[tuple(document.checked.prefix + key for key in keys) for keys in table.nodes]
    )
