"""All that has been measured of one document."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice

from PySide6.QtCore import QObject, Signal

from kernelgraph.app.profiling.node_costs import NodeCosts
from kernelgraph.app.profiling.track import Track
from kernelgraph.app.tuning.results import Tuning
from kernelgraph.graphs.timing.recorder import Recorder
from kernelgraph.graphs.timing.reports import Table
from kernelgraph.graphs.timing.spans import Span


class TimedShader(Enum):
    LIVE = "Live shader"
    BAKED = "Baked shader"


@dataclass(frozen=True)
class BakedProfile:
    """Timed steps of the shader that is exported."""

    recorder: Recorder
    track: Track
    memory: Table
    # On a GPU only.
    limits: Table | None
    advice: Table | None


@dataclass(frozen=True)
class Baseline:
    source: TimedShader
    # For each kernel.
    medians: dict[str, float]
    step_ms: float


class Measurements(QObject):
    spans_added = Signal()
    changed = Signal()
    heat_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_timing = True
        self.is_paused = False
        self.source = TimedShader.LIVE
        self.live_track = Track()
        # These hold for the graph as it is, and go with an edit.
        self.live = Recorder()
        self.baked: BakedProfile | None = None
        self.node_costs: NodeCosts | None = None
        self.backends: Table | None = None
        self.tunings: list[Tuning] | None = None
        self.baseline: Baseline | None = None

    @property
    def recorder(self) -> Recorder:
        return (
            self.live
            if self.source is TimedShader.LIVE
            else self.baked.recorder
            if self.baked
            else Recorder()
        )

    @property
    def track(self) -> Track:
        return (
            self.live_track
            if self.source is TimedShader.LIVE
            else self.baked.track
            if self.baked
            else Track()
        )

    @property
    def step_ms(self) -> float:
        """The median of the latest runs' kernels."""
        count = min(filter(None, self.recorder.counts()), default=0)
        latest = islice(reversed(self.track.runs), min(count, 500))
        times = sorted(run.kernel_ms for run in latest if run.kernel_ms)
        return times[len(times) // 2] if times else 0.0

    @property
    def baseline_ms(self) -> float:
        """0 unless one is pinned, and is of the shader that is shown."""
        baseline = self.baseline
        return baseline.step_ms if baseline and baseline.source is self.source else 0.0

    def add(self, spans: Sequence[Span], goes_on: bool = False) -> None:
        if self.is_timing and not self.is_paused:
            self.live_track.add(spans, goes_on)
            for span in spans:
                self.live.append(span)
            self.spans_added.emit()

    def forget(self) -> None:
        """After an edit. With a baked baseline, the dock waits for a new baked profile."""
        self.live.clear()
        self.baked = self.backends = self.tunings = None
        if not (self.baseline and self.baseline.source is TimedShader.BAKED):
            self.source = TimedShader.LIVE
        self.show_heat(None)
        self.changed.emit()

    def clear(self) -> None:
        self.live_track, self.baseline = Track(), None
        self.forget()

    def show_heat(self, costs: NodeCosts | None) -> None:
        if costs is not self.node_costs:
            self.node_costs = costs
            self.heat_changed.emit()

    def pin(self, is_pinned: bool) -> None:
        medians = {each.name: each.median_ms for each in self.recorder.kernels() if each.count}
        self.baseline = (
            Baseline(self.source, medians, self.step_ms) if is_pinned and medians else None
        )
        self.changed.emit()
