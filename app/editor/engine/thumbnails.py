"""Keeps the small pictures on nodes up to date."""

from functools import partial

import numpy as np
from PySide6.QtGui import QImage

from kernelgraph.app.editing.shapes import viewable
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.renderer import Renderer, Request
from kernelgraph.app.editor.engine.storage import stamp
from kernelgraph.app.editor.engine.views import is_sink, view_graph
from kernelgraph.app.editor.engine.watcher import image_files
from kernelgraph.app.editor.engine.worker import Worker
from kernelgraph.app.editor.preview.plot import plot_image
from kernelgraph.app.editor.shown import Thumbnail
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.datatypes import Scalar, Size
from kernelgraph.graphs.formats import to_levels, to_srgb
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.runtime.elements import columns

# Twice the size on the canvas, for dense screens and for smoothing.
_BOUNDS = (300, 208)


class Thumbnails:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def refresh(self, document: Document) -> None:
        playback = document.playback
        for key, node in document.graph.nodes.items():
            if node.thumbnail and not node.collapsed:
                wire = shown_wire(document.checked, key)
                request = Request(document.flat, wire, playback.moment, 0, playback.mouse())
                work = partial(_updated, request, document.shown.thumbnails.get(key))
                show = partial(document.show_thumbnail, document.level, key)
                self._worker.submit(("thumbnail", key), work, show)


def _updated(request: Request, old: Thumbnail | None, renderer: Renderer) -> Thumbnail:
    if request.viewed is None:
        return Thumbnail(None, Graph(), {})
    source, _ = view_graph(request.graph, request.viewed)
    stamps = {path: stamp(path) for path in image_files(source)}
    types = {node.type for node in source.nodes.values()}
    now = request.moment.serial, request.mouse if "mouse" in types else None
    if (
        old
        and (old.stamps, old.circumstances) == (stamps, now)
        and old.source.computes_like(source)
    ):
        return old
    return Thumbnail(small_image(renderer, request, _BOUNDS), source, stamps, now)


def shown_wire(checked: Checked, key: str) -> Wire | None:
    """In the flat graph: a node's main output, or what a write node is given."""
    graph = checked.graph
    wire = (
        graph.nodes[key].wires.get("value")
        if is_sink(graph, key)
        else Wire(key, *viewable(checked, key)[:1])
    )
    wire = wire and checked.flat_wire(wire)
    return wire if wire and wire.node in checked.flat.graph.nodes else None


def small_image(renderer: Renderer, request: Request, bounds: Size) -> QImage | None:
    picture = renderer.thumbnail(request, bounds)
    if picture is None:
        return None
    stored = renderer.pixels(picture)
    if picture.format is None:
        return plot_image(columns(stored, picture.element), bounds)
    stored = stored[len(stored) // 2] if stored.ndim == 4 else stored
    step = max(1, min(stored.shape[1] // bounds[0], stored.shape[0] // bounds[1]))
    values = stored[::step, ::step].astype(np.float32)
    if picture.format.scalar is not Scalar.FLOAT:
        values[..., :3] /= max(values[..., :3].max(), 1)
    if picture.color_space == "linear":
        values[..., :3] = to_srgb(values[..., :3])
    levels = to_levels(values).astype(np.uint8)
    return QImage(
        levels.tobytes(), levels.shape[1], levels.shape[0], QImage.Format.Format_RGBA8888
    ).copy()
