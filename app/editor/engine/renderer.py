"""Turns graphs into pictures. Each worker thread has one renderer, with its own device."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.datafiles import save_stored
from kernelgraph.app.editor.engine.results import Kept, Moment, Outcome, Picture
from kernelgraph.app.editor.engine.storage import ImageCache, Lease, Pool
from kernelgraph.app.editor.engine.views import (
    VIEW_LIBRARY,
    is_sink,
    owner,
    shrunk,
    updaters,
    view_graph,
)
from kernelgraph.app.editor.recording import Progress
from kernelgraph.app.examples import data_file
from kernelgraph.app.sequences import numbered, telling_once
from kernelgraph.graphs.compiler.check import Checked, check_node
from kernelgraph.graphs.datatypes import Array, Scalar, Size, ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, Error, FileError, GraphError, NodeError
from kernelgraph.graphs.ir.program import Output
from kernelgraph.graphs.ir.resources import Resource, Role
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Holding
from kernelgraph.graphs.runtime.device import Device
from kernelgraph.graphs.runtime.device_runner import DeviceRunner, Witness
from kernelgraph.graphs.runtime.reference import NumpyRunner
from kernelgraph.graphs.timing.spans import Activity, Span, timed
from kernelgraph.nodes.simulation import MOUSE


class _OvertakenError(Exception):
    """A newer edit has made this run pointless."""


@dataclass(frozen=True)
class Request:
    """A flat graph, and what to show of it: a wire, a write node, or else its main output."""

    graph: Graph
    viewed: Wire | None = None
    moment: Moment = Moment()
    steps: int = 0
    mouse: Mapping[str, object] = field(default_factory=dict)
    is_wanted: Callable[[], bool] = lambda: True
    is_timing: bool = False


@dataclass(frozen=True)
class _View:
    compilation: Compilation
    sink: str | None
    components: int | None = None
    # Whether it has every node that carries data from step to step.
    can_step: bool = True


def uses_mouse(compilation: Compilation) -> bool:
    mouse = compilation.shader.plan.program.parameters.get(MOUSE)
    return mouse is not None and compilation.checked.graph.nodes[mouse.node].type == "mouse"


class Renderer:
    """With no device, it computes with NumPy."""

    def __init__(self, device: Device | None, images: ImageCache) -> None:
        self.device = device
        self.images = images
        self._pool = Pool(device) if device else None
        # While a simulation plays, its shader stays the same.
        self._last: tuple[Graph, Wire | None, _View] | None = None

    def render(self, request: Request) -> Outcome | None:
        graph, viewed, spans = request.graph, request.viewed, list[Span]()
        scalars, unreadable = self._read_inputs(graph, spans)
        try:
            if not (self._last and self._last[0] is graph and self._last[1] == viewed):
                with timed(spans, Activity.GENERATE, "GLSL"):
                    self._last = graph, viewed, _view(graph, viewed, live=True)
            view = self._last[2]
            outcome = self._run(view, request, spans)
        except _OvertakenError:
            return None
        except Error as error:
            found = error.diagnostics if isinstance(error, GraphError) else ()
            faults = [_in_graph(request, each) for each in found or [Diagnostic(None, str(error))]]
            return Outcome(faults=(*faults, *unreadable), image_scalars=scalars)
        device = (
            self.device.renderer if self.device else "NumPy, as there is no OpenGL 4.3 and no wgpu"
        )
        return replace(
            outcome, faults=unreadable, spans=tuple(spans), device=device, image_scalars=scalars
        )

    def _read_inputs(
        self, graph: Graph, spans: list[Span]
    ) -> tuple[dict[str, Scalar], tuple[Diagnostic, ...]]:
        """Reads every input's file, wired or not, for its type or its fault."""
        scalars: dict[str, Scalar] = {}
        faults = []
        for source in _file_inputs(graph):
            try:
                contents = self.images.load(
                    data_file(graph, source.path), Holding.of(source), spans
                )
            except FileError as error:
                faults.append(Diagnostic(source.node, str(error)))
            else:
                if contents.format and contents.format.scalar is not Scalar.FLOAT:
                    scalars[source.name] = contents.format.scalar
        return scalars, tuple(faults)

    def _bind(self, view: _View, mouse: Mapping[str, object]) -> Binding:
        return view.compilation.bind(
            mouse if uses_mouse(view.compilation) else {}, self.images.load
        )

    def _run(self, view: _View, request: Request, spans: list[Span]) -> Outcome:
        binding, moment = self._bind(view, request.mouse), request.moment
        program = binding.shader.plan.program
        in_place, lasting = _in_place(binding), _lasting(binding, view.can_step)
        steps = request.steps * view.can_step
        if in_place and view.can_step:
            # Computing the outputs is itself a step for such data, so there is no frame 0.
            steps = int(steps > 0 or moment.frame == 0)
        kept = moment.data_for(lasting, binding, is_stepping=steps > 0)
        output = _output_of(binding, view.sink)
        before = _compared_input(binding, output)
        shown = [output.result, before] if before else [output.result]
        resumed = binding.resumed(moment.frame, kept, advances=steps > 0)
        data, held = self._compute(resumed, kept, steps, shown, lasting, spans, request)
        if view.can_step and (steps or moment.frame):
            after = {
                each.name: Kept(each.element, binding.footprints[each], held[each])
                for each in lasting
            }
            updated = {each.name: after.pop(each.name) for each in in_place}
            earlier = {each.name: kept[each] for each in in_place if each in kept}
            moment = Moment(
                moment.frame + steps, after | earlier, updated, object() if steps else moment.serial
            )

        def picture(name: str, resource: Resource, color_space: str) -> Picture:
            footprint = binding.footprints[resource]
            return Picture(
                name, footprint, resource.element, color_space, footprint.depth, data[resource]
            )

        result = picture(output.name, output.result, binding.output_space(output))
        return Outcome(
            replace(result, components=view.components or result.components),
            picture(before.name, before, binding.color_space(before)) if before else None,
            moment=moment,
            is_animated=program.is_animated,
            uses_mouse=uses_mouse(view.compilation),
            binding=binding,
            peak_bytes=self.device.peak_bytes if self.device else None,
        )

    def resuming(
        self, binding: Binding, moment: Moment, is_stepping: bool, witness: Witness | None = None
    ) -> AbstractContextManager[DeviceRunner | NumpyRunner]:
        """A runner that goes on from a copy of a simulation's state."""
        kept = moment.data_for(_lasting(binding), binding, is_stepping)
        return self._runner(binding.resumed(moment.frame, kept, advances=True), kept, {}, witness)

    @contextmanager
    def _runner(
        self,
        binding: Binding,
        kept: Mapping[Resource, Kept],
        leases: dict[Any, Lease],
        witness: Witness | None = None,
    ) -> Iterator[DeviceRunner | NumpyRunner]:
        """Once it is done, `leases` has those of all the storage that it used."""
        data = {resource: each.data for resource, each in kept.items()}
        if self.device is None or self._pool is None:
            arrays = {r: each for r, each in data.items() if not isinstance(each, Lease)}
            with closing(NumpyRunner(binding, arrays)) as reference:
                yield reference
            return
        lent = {r: each for r, each in data.items() if isinstance(each, Lease)}
        try:
            storages = {resource: lease.storage for resource, lease in lent.items()}
            runner = DeviceRunner(self.device, binding, self._pool, storages, witness=witness)
            with closing(runner):
                runner.warm_up()
                yield runner
        finally:
            leases |= self._pool.end_run() | {lease.storage: lease for lease in lent.values()}

    def _compute(
        self,
        binding: Binding,
        kept: Mapping[Resource, Kept],
        steps: int,
        shown: list[Resource],
        lasting: list[Resource],
        spans: list[Span],
        request: Request,
    ) -> tuple[dict[Resource, Lease | Array], dict[Resource, Lease | Array]]:
        """The data to show, with buffers as arrays, and the data to keep."""
        if not (is_wanted := request.is_wanted)():
            raise _OvertakenError
        leases: dict[Any, Lease] = {}
        with self._runner(binding, kept, leases) as runner:
            runner.is_cancelled = lambda: not is_wanted()
            runner.set_timing(request.is_timing)
            if steps:
                runner.step(steps)
            else:
                runner.show()
            runner.wait_for_times()  # another context will draw it
            if not is_wanted():
                raise _OvertakenError
            # The preview draws OpenGL's own textures as they are.
            wanted = {each for each in shown if each.is_buffer or runner.backend != "gl"}
            wanted |= {*lasting} if isinstance(runner, NumpyRunner) else set()
            arrays = {each: _read(runner, each) for each in wanted}
            spans += runner.recorder.spans()
        held: dict[Resource, Lease | Array] = dict(arrays)
        if isinstance(runner, DeviceRunner):
            held = {each: leases[runner.storage[each]] for each in (*shown, *lasting)}
        return held | arrays, held

    def pixels(self, picture: Picture) -> Array:
        if not isinstance(picture.data, Lease):
            return picture.data
        assert self.device is not None
        return self.device.download(picture.data.storage)

    def thumbnail(self, request: Request, bounds: Size) -> Picture | None:
        """A wire's picture in an array, small if it can be computed so. None for a fault."""
        assert request.viewed is not None
        for others in _companies(updaters(request.graph, in_place=False)):
            with suppress(Error):
                graph, sink = view_graph(request.graph, request.viewed, others)
                view = _View(Compilation(graph, True, VIEW_LIBRARY), sink, can_step=False)
                binding = self._bind(view, {})
                target = _output_of(binding, sink).resource
                if target.rank == 2 and not target.is_buffer:
                    with suppress(Error):
                        small = shrunk(graph, sink, binding.footprints[target].size, bounds)
                        view = replace(view, compilation=Compilation(small, True, VIEW_LIBRARY))
                picture = self._run(view, request, []).picture
                return picture and replace(picture, data=self.pixels(picture))
        return None

    def export(self, request: Request, path: Path) -> None:
        """Writes what the preview shows, computed as `kernelgraph run` would."""
        view = _view(request.graph, request.viewed, live=False)
        picture = self._run(view, request, []).picture
        assert picture is not None
        resource = _output_of(self._bind(view, {}), view.sink).resource
        save_stored(path, resource, self.pixels(picture))

    def record(self, request: Request, pattern: Path, progress: Progress) -> None:
        """Writes a file after each step from the start, as `kernelgraph run --sequence` does."""
        view = _view(request.graph, request.viewed, live=False)
        binding = self._bind(view, {})
        resource = _output_of(binding, view.sink).result
        told: set[str] = set()
        with self._runner(binding, {}, {}) as runner:
            while progress.done < request.steps and not progress.is_cancelled:
                runner.step(1)
                path, stored = numbered(pattern, progress.done + 1), _read(runner, resource)
                with telling_once(told, pattern, path):
                    save_stored(path, resource, stored)
                progress.done += 1


def _in_place(binding: Binding) -> set[Resource]:
    return {each.updates for each in binding.footprints if each.updates and not each.is_state}


def _lasting(binding: Binding, can_step: bool = True) -> list[Resource]:
    """The inputs whose data comes from the step before."""
    inputs, in_place = (e for e in binding.footprints if e.role is Role.INPUT), _in_place(binding)
    return [each for each in inputs if each.is_state or each in in_place or not can_step]


def _in_graph(request: Request, fault: Diagnostic) -> Diagnostic:
    return replace(fault, node=fault.node and owner(request.graph, request.viewed, fault.node))


def _read(runner: DeviceRunner | NumpyRunner, resource: Resource) -> Array:
    return (
        runner.read(resource)
        if isinstance(runner, DeviceRunner)
        else runner.read(resource).result()
    )


def _companies(others: list[str]) -> list[list[str]]:
    """A fault among the other nodes must not hide a wire, so the last try is without them."""
    return [others, []] if others else [[]]


def _view(graph: Graph, viewed: Wire | None, live: bool) -> _View:
    if viewed is None or is_sink(graph, viewed.node):
        return _View(Compilation(graph, live, VIEW_LIBRARY), viewed and viewed.node)

    def with_company(others: list[str], can_step: bool) -> _View:
        shown, sink = view_graph(graph, viewed, others)
        compilation = Compilation(shown, live, VIEW_LIBRARY)
        kind = compilation.checked.wire_type(shown.nodes[sink].inputs["value"])
        return _View(
            compilation, sink, kind.size if isinstance(kind, ValueType) else None, can_step
        )

    if others := updaters(graph, in_place=True):
        with suppress(GraphError):
            return with_company(others, True)
    return with_company([], not others)


def _output_of(binding: Binding, sink: str | None) -> Output:
    """With no sink named: a picture before a buffer, and either before what is kept."""
    outputs = binding.shader.plan.program.outputs.values()
    return min(outputs, key=lambda o: (o.node != sink, o.resource.is_state, o.resource.is_buffer))


def _compared_input(binding: Binding, output: Output) -> Resource | None:
    """The image that the wipe shows. An input that is updated has no earlier self left."""
    if output.result.rank != 2 or output.result.is_buffer:
        return None
    updated = {each.updates for each in binding.footprints}
    images = (each for each in output.sources if each in binding.contents and not each.is_buffer)
    return min((each for each in images if each.rank == 2 and each not in updated), default=None)


def _file_inputs(graph: Graph) -> list[Resource]:
    """What each node with a path declares, whatever state the rest of the graph is in."""
    found: list[Resource] = []
    for key, node in graph.nodes.items():
        if node.settings.get("path"):
            scope = Scope({}, is_trial=True)
            scope.builder.node = key
            with suppress(NodeError):
                bare = replace(node, inputs={}, muted=False)
                if typed := check_node(Checked(graph, VIEW_LIBRARY, {}), key, bare):
                    defaults = {
                        port: scope.literal(port, kind, typed.constants[port])
                        for port, kind in typed.inputs.items()
                        if isinstance(kind, ValueType)
                    }
                    typed.definition.build(scope, defaults, typed.settings)
            # A state's type can follow a wire, which is not here.
            found += (each for each in scope.inputs.values() if not each.is_state)
    return found
