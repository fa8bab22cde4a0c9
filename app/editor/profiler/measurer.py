"""Runs the long measurements beside the preview, one at a time."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.long_work import LongWork, Work, gpu
from kernelgraph.app.editor.engine.renderer import Renderer
from kernelgraph.app.editor.profiler.measurements import BakedProfile, TimedShader
from kernelgraph.app.profiling.advice import advice_for, advice_table
from kernelgraph.app.profiling.limits import device_speed, limits_of, limits_table
from kernelgraph.app.profiling.measuring import Report, beside_numpy, profile_steps
from kernelgraph.app.profiling.memory import memory_table
from kernelgraph.app.profiling.node_costs import NodeCosts, measure_nodes
from kernelgraph.app.profiling.track import Track
from kernelgraph.app.tuning.results import Tuning
from kernelgraph.app.tuning.search import tune_graph
from kernelgraph.app.tuning.winners import remember
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.diagnostics import Error
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device import Device
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.runtime.reference import NumpyRunner
from kernelgraph.graphs.runtime.sequence import Sequencer
from kernelgraph.graphs.timing.reports import Table
from kernelgraph.graphs.timing.spans import Activity, Span

T = TypeVar("T")
_STEPS, _MOST_MS = 100, 1500
_NODES = "Measuring nodes"


class Measurer(LongWork):
    @property
    def is_at_nodes(self) -> bool:
        return self.work is not None and self.work.title == _NODES

    def profile(self, document: Document) -> None:
        def show(baked: BakedProfile) -> None:
            document.measurements.baked, document.measurements.source = baked, TimedShader.BAKED

        self._start(document, "Profiling", _baked_profile, show)

    def node_costs(self, document: Document) -> None:
        def measure(device: Device | None, *rest: Any) -> NodeCosts:
            return measure_nodes(gpu(device), *rest)

        self._start(document, _NODES, measure, document.measurements.show_heat)

    def backends(self, document: Document) -> None:
        def measure(
            device: Device | None, _: Compilation, binding: Binding, report: Report
        ) -> Table:
            return beside_numpy(gpu(device), binding, report)

        self._start(
            document, "Timing NumPy", measure, partial(setattr, document.measurements, "backends")
        )

    def tune(self, document: Document) -> None:
        def measure(device: Device | None, *rest: Any) -> list[Tuning]:
            return tune_graph(gpu(device), *rest)

        def show(tunings: list[Tuning]) -> None:
            document.measurements.tunings = tunings
            try:
                remember(*tunings)
            except Error as error:
                document.told.emit(f"The tuning is not remembered: {error}", True)

        self._start(document, "Tuning", measure, show)

    def _start(
        self,
        document: Document,
        title: str,
        measure: Callable[[Device | None, Compilation, Binding, Report], T],
        show: Callable[[T], None],
    ) -> None:
        graph = document.flat

        def run(renderer: Renderer, work: Work) -> T:
            compilation = Compilation(graph)
            binding = compilation.bind({}, renderer.images.load)
            return measure(renderer.device, compilation, binding, work.report)

        def finish(result: T | Error) -> None:
            if isinstance(result, Error):
                document.told.emit(f"Nothing was measured: {result}", True)
            else:
                show(result)
            document.measurements.changed.emit()

        self.begin(document, title, run, finish)


def _baked_profile(
    device: Device | None, compilation: Compilation, binding: Binding, report: Report
) -> BakedProfile:
    with closing(DeviceRunner(device, binding) if device else NumpyRunner(binding)) as runner:
        recorder = profile_steps(runner, _STEPS, _MOST_MS, report)
        for output in binding.shader.plan.program.outputs.values():
            runner.read(output.result)
    track = Track()
    for run, goes_on in _runs(recorder.spans(), binding):
        track.add(run, goes_on)
    if device is None:
        return BakedProfile(recorder, track, memory_table(binding), None, None)
    limits = limits_of(binding, recorder, speed := device_speed(device))
    tables = limits_table(binding, limits, speed), advice_table(advice_for(binding, limits))
    return BakedProfile(recorder, track, memory_table(binding), *tables)


def _runs(spans: list[Span], binding: Binding) -> list[tuple[list[Span], bool]]:
    """Each step's spans, and then the rest as more of the last. Every step is as long."""
    timed = [
        at
        for at, span in enumerate(spans)
        if span.activity is Activity.KERNEL and not span.is_warm_up
    ]
    if not timed:
        return [(spans, False)]
    length = sum(isinstance(action, Kernel) for action in Sequencer(binding).steps(1))
    steps = [
        spans[at : min(at + length, timed[-1] + 1)] for at in range(timed[0], timed[-1] + 1, length)
    ]
    return [
        *((each, False) for each in (spans[: timed[0]], *steps)),
        (spans[timed[-1] + 1 :], True),
    ]
