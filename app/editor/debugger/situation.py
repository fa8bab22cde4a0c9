"""A document as the preview has it, for the side worker to debug. The state is only read."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.debugging.checks import Finding, FirstNan, check_bounds, find_first_nan
from kernelgraph.app.debugging.probe import Probe, Reading
from kernelgraph.app.debugging.subject import AnyRunner, Start, Subject
from kernelgraph.app.debugging.verify import verify
from kernelgraph.app.editor.debugger.differences import difference_of
from kernelgraph.app.editor.debugger.inspection import NanSearch, Verification
from kernelgraph.app.editor.debugger.texts import has_nan
from kernelgraph.app.editor.engine.long_work import gpu
from kernelgraph.app.editor.engine.renderer import Renderer, uses_mouse
from kernelgraph.app.editor.engine.results import Moment
from kernelgraph.app.editor.engine.views import (
    VIEW_LIBRARY,
    is_sink,
    original,
    owner,
    updaters,
    view_graph,
    without_idle_nodes,
)
from kernelgraph.app.profiling.measuring import CancelledError, Report
from kernelgraph.graphs.compiler.options import Watch
from kernelgraph.graphs.diagnostics import GraphError
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device_runner import DeviceRunner, Witness
from kernelgraph.graphs.runtime.reference import NumpyRunner
from kernelgraph.graphs.watching.wires import Spot

T = TypeVar("T")


@dataclass(frozen=True)
class _Subject(Subject):
    """It is given the mouse, which the graph may not have."""

    made: dict[Watch | None, Compilation] = field(default_factory=dict)

    def compiled(self, watch: Watch | None = None) -> Compilation:
        if watch not in self.made:
            self.made[watch] = super().compiled(watch)
        return self.made[watch]

    def bound(self, watch: Watch | None = None) -> Binding:
        compilation = self.compiled(watch)
        return compilation.bind(self.given if uses_mouse(compilation) else {}, self.load)


@dataclass(frozen=True, eq=False)
class Shaders:
    """Those of one flat graph and view. Another place, frame or mouse needs no new one."""

    graph: Graph
    viewed: Wire | None
    is_live: bool = True
    _made: dict[int, dict[Watch | None, Compilation]] = field(default_factory=dict)

    def subjects(self) -> Iterator[_Subject]:
        for number, graph in enumerate(self._graphs()):
            made = self._made.setdefault(number, {})
            yield _Subject(graph, library=VIEW_LIBRARY, live=self.is_live, made=made)

    def _graphs(self) -> Iterator[Graph]:
        """The most complete first. A fault elsewhere must not hide what the preview shows."""
        graph, wire = self.graph, self.viewed
        if wire is None or is_sink(graph, wire.node):
            yield graph
            yield without_idle_nodes(graph, wire)
            return
        alone, _ = view_graph(graph, wire)
        fed = graph.downstream([wire.node])
        is_written = any(is_sink(graph, key) and not graph.nodes[key].muted for key in fed)
        yield graph if is_written else graph.with_nodes(alone.nodes)
        if others := updaters(graph, in_place=True):
            yield view_graph(graph, wire, others)[0]
        yield alone


@dataclass(frozen=True)
class Situation:
    shaders: Shaders
    moment: Moment
    mouse: Mapping[str, object]
    is_animated: bool
    is_cancelled: Callable[[], bool]

    def probe(
        self, renderer: Renderer, spots: list[Spot], iterations: Mapping[str, int]
    ) -> Mapping[Wire, Reading]:
        start = self._start(renderer, self.moment, is_stepping=False)
        read = self._with(renderer, lambda each: Probe(each).read(start, spots, iterations))
        copies = {wire._replace(node=original(wire.node)): each for wire, each in read.items()}
        return {wire: read.get(wire, each) for wire, each in copies.items() if self._has(wire.node)}

    def check(self, renderer: Renderer) -> list[Finding]:
        start = self._start(renderer, self.moment, is_stepping=True)
        findings = self._with(renderer, lambda each: check_bounds(each, start))
        return [replace(each, node=self._node(each.node)) for each in findings]

    def find_nan(self, renderer: Renderer, report: Report) -> NanSearch:
        search = self._with(renderer, lambda each: self._search(renderer, each, report))
        found = search.found and replace(search.found, node=self._node(search.found.node))
        return replace(search, found=found)

    def _search(self, renderer: Renderer, subject: Subject, report: Report) -> NanSearch:
        if replayed := self.moment.frame * self.is_animated:
            untouched, anew = replace(subject, given={}), self._start(renderer, Moment(), True)
            if found := find_first_nan(untouched, anew, replayed, report):
                return NanSearch(found, replayed, _frame_of(found, untouched, anew))

        @contextmanager
        def from_the_picture(binding: Binding) -> Iterator[AnyRunner]:
            with self._running(renderer, binding, self.moment, False) as runner:
                if self.is_animated:
                    runner.show()
                yield runner

        return NanSearch(find_first_nan(subject, from_the_picture), replayed)

    def verify(self, renderer: Renderer, report: Report) -> Verification:
        device = gpu(renderer.device)

        @contextmanager
        def start(binding: Binding, witness: Witness) -> Iterator[DeviceRunner]:
            with self._running(renderer, binding, self.moment, True, witness) as runner:
                assert isinstance(runner, DeviceRunner)
                yield runner

        verdict = self._with(renderer, lambda each: verify(device, each, start, 1, report))
        compared = verdict.comparisons.items()
        differences = [difference_of(name, each) for name, each in compared if len(each.gpu)]
        found = verdict.disagreement
        found = found and replace(found, node=self._node(found.node))
        verdict = replace(verdict, disagreement=found, comparisons={})
        return Verification(verdict, differences, self.moment.frame if self.is_animated else None)

    def _has(self, node_id: str) -> bool:
        return node_id in self.shaders.graph.nodes

    def _node(self, node_id: str) -> str:
        return owner(self.shaders.graph, self.shaders.viewed, node_id)

    def _with(self, renderer: Renderer, work: Callable[[Subject], T]) -> T:
        faults = []
        for subject in self.shaders.subjects():
            try:
                return work(replace(subject, given=self.mouse, load=renderer.images.load))
            except GraphError as fault:
                faults.append(fault)
        raise faults[0]

    def _start(self, renderer: Renderer, moment: Moment, is_stepping: bool) -> Start:
        return lambda binding: self._running(renderer, binding, moment, is_stepping)

    @contextmanager
    def _running(
        self,
        renderer: Renderer,
        binding: Binding,
        moment: Moment,
        is_stepping: bool,
        witness: Witness | None = None,
    ) -> Iterator[DeviceRunner | NumpyRunner]:
        self._end_if_cancelled()
        with renderer.resuming(binding, moment, is_stepping, witness) as runner:
            runner.is_cancelled = self.is_cancelled
            yield runner
        self._end_if_cancelled()  # it has then stopped halfway

    def _end_if_cancelled(self) -> None:
        if self.is_cancelled():
            raise CancelledError


def _frame_of(found: FirstNan, subject: Subject, start: Start) -> int:
    """A node on the way to the next state shows a step's NaN in the frame before that step."""
    where, before = found.where, found.step - 1
    readings = Probe(subject).read(start, [where.spot], where.iterations, before)
    own = (each for wire, each in readings.items() if wire.node == found.node)
    is_seen = any(has_nan(each) and (each.is_advancing or not before) for each in own)
    return before if is_seen else found.step
