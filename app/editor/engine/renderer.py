"""Turns graphs into pictures. Each worker thread has one renderer, with its own device."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editor.engine.results import Outcome, Picture
from kernelgraph.app.editor.engine.storage import ImageCache, Lease, TexturePool
from kernelgraph.app.editor.engine.views import VIEW_LIBRARY, is_sink, shrunk, view_graph
from kernelgraph.app.examples import locate
from kernelgraph.graphs.compiler.check import check
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import Diagnostic, Error, FileError, GraphError
from kernelgraph.graphs.files.data import write_data
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.gl_device import GLDevice
from kernelgraph.graphs.runtime.gl_runner import GLRunner
from kernelgraph.graphs.runtime.pixels import without_channel_axis
from kernelgraph.graphs.runtime.profile import Activity, Span, timed
from kernelgraph.graphs.runtime.reference import NumpyRunner


class _OvertakenError(Exception):
    """A newer edit has made this run pointless."""


class Renderer:
    """With no device, it computes with NumPy."""

    def __init__(self, device: GLDevice | None, images: ImageCache) -> None:
        self.device = device
        self._images = images
        self._pool = TexturePool(device) if device else None

    def render(
        self, graph: Graph, viewed: Wire | None, is_wanted: Callable[[], bool] = lambda: True
    ) -> Outcome | None:
        """The picture of a wire, of a write node, or of the first write."""
        spans: list[Span] = []
        scalars, unreadable = self._read_inputs(graph, spans)
        sink, components = viewed and viewed.node, None
        shown = graph
        try:
            with timed(spans, Activity.GENERATE, "GLSL"):
                if viewed and not is_sink(graph, viewed.node):
                    shown, sink = view_graph(graph, viewed)
                    kind = check(shown, VIEW_LIBRARY, scalars).wire_type(viewed)
                    components = kind and kind.size
                binding = self._bind(shown)
            picture, before = self._run(binding, sink, spans, is_wanted)
        except _OvertakenError:
            return None
        except Error as error:
            found = error.diagnostics if isinstance(error, GraphError) else ()
            # A fault at the view's own sink belongs to the node that is viewed.
            faults = [
                replace(fault, node=viewed.node) if viewed and fault.node == sink else fault
                for fault in found or [Diagnostic(None, str(error))]
            ]
            return Outcome(faults=(*faults, *unreadable), image_scalars=scalars)
        picture = replace(picture, components=components or picture.components)
        device = self.device.renderer if self.device else "NumPy, as there is no OpenGL 4.3"
        return Outcome(picture, before, unreadable, tuple(spans), device, scalars)

    def _read_inputs(
        self, graph: Graph, spans: list[Span]
    ) -> tuple[dict[str, Scalar], tuple[Diagnostic, ...]]:
        """Reads every input's file, wired or not, for its type or its fault."""
        scalars: dict[str, Scalar] = {}
        faults = []
        for key, node in graph.nodes.items():
            if (path := node.settings.get("path")) and isinstance(path, str):
                declared = FORMATS.get(str(node.settings.get("format")))
                try:
                    image = self._images.load(locate(graph, path), declared, spans)
                except FileError as error:
                    faults.append(Diagnostic(key, str(error)))
                else:
                    if image.format.scalar is not Scalar.FLOAT:
                        scalars[outside_name(key, node)] = image.format.scalar
        return scalars, tuple(faults)

    def _bind(self, graph: Graph, live: bool = True) -> Binding:
        return Compilation(graph, live, VIEW_LIBRARY).bind({}, self._images.load)

    def _run(
        self,
        binding: Binding,
        sink: str | None,
        spans: list[Span],
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> tuple[Picture, Picture | None]:
        writes = binding.shader.plan.program.writes
        write = next((each for each in writes if each.node == sink), writes[0])
        outputs, inputs = self._compute(binding, spans, is_wanted)
        size, space = binding.writes[write.name][1], binding.color_space(write)
        data = outputs[write.name]
        picture = Picture(write.name, write.format, size, space, write.format.channels, data)
        if not write.value.reach.images:
            return picture, None
        name = min(write.value.reach.images)
        image = binding.images[name]
        space = binding.shader.plan.program.images[name].color_space or image.color_space
        channels = image.format.channels
        return picture, Picture(name, image.format, image.size, space, channels, inputs[name])

    def _compute(
        self, binding: Binding, spans: list[Span], is_wanted: Callable[[], bool]
    ) -> tuple[dict[str, Lease | Array], dict[str, Lease | Array]]:
        """The outputs and the inputs, by name."""
        if not is_wanted():
            raise _OvertakenError
        if self.device is None or self._pool is None:
            with closing(NumpyRunner(binding)) as reference:
                spans += reference.timed_step(1)
                return (
                    {name: reference.read_output(name) for name in binding.writes},
                    {name: image.pixels for name, image in binding.images.items()},
                )
        try:
            with closing(GLRunner(self.device, binding, self._pool)) as runner:
                runner.warm_up()
                if not is_wanted():
                    raise _OvertakenError
                spans += [*runner.setup_spans, *runner.timed_step(1)]
        finally:
            leases = self._pool.end_run()
        return (
            {name: leases[texture] for name, texture in runner.outputs.items()},
            {name: leases[texture] for name, texture in runner.inputs.items()},
        )

    def pixels(self, picture: Picture) -> Array:
        if not isinstance(picture.data, Lease):
            return picture.data
        assert self.device is not None
        return self.device.download(picture.data.texture)

    def thumbnail(self, graph: Graph, wire: Wire, bounds: Size) -> Picture | None:
        """A small picture of a wire, in an array. None if the wire has a fault."""
        with suppress(Error):
            view, sink = view_graph(graph, wire)
            (whole,) = self._bind(view).sizes.values()
            picture, _ = self._run(self._bind(shrunk(view, sink, whole, bounds)), sink, [])
            return replace(picture, data=self.pixels(picture))
        return None

    def export(self, graph: Graph, viewed: Wire | None, path: Path) -> None:
        """Writes what the preview shows, computed as `kernelgraph run` would."""
        sink = viewed and viewed.node
        if viewed and not is_sink(graph, viewed.node):
            graph, sink = view_graph(graph, viewed)
        picture, _ = self._run(self._bind(graph, live=False), sink, [])
        write_data(path, without_channel_axis(self.pixels(picture)))
