"""Keeps the small pictures on nodes up to date."""

from functools import partial

import numpy as np
from PySide6.QtGui import QImage

from kernelgraph.app.editor.document import Document, Thumbnail
from kernelgraph.app.editor.engine.renderer import Renderer
from kernelgraph.app.editor.engine.storage import stamp
from kernelgraph.app.editor.engine.views import is_sink, view_graph
from kernelgraph.app.editor.engine.watcher import image_files
from kernelgraph.app.editor.engine.worker import Worker
from kernelgraph.app.editor.preview.plot import plot_image
from kernelgraph.graphs.datatypes import Scalar, Size
from kernelgraph.graphs.formats import to_levels
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.runtime.elements import columns

# Twice the size on the canvas, for dense screens and for smoothing.
_BOUNDS = (300, 208)


class Thumbnails:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def refresh(self, document: Document) -> None:
        graph = document.graph
        for key, node in graph.nodes.items():
            if node.thumbnail and not node.collapsed:
                work = partial(_updated, graph, key, document.thumbnails.get(key))
                self._worker.submit(("thumbnail", key), work, partial(document.show_thumbnail, key))


def _updated(graph: Graph, key: str, old: Thumbnail | None, renderer: Renderer) -> Thumbnail:
    wire = shown_wire(graph, key)
    if wire is None:
        return Thumbnail(None, Graph(), {})
    source, _ = view_graph(graph, wire)
    stamps = {path: stamp(path) for path in image_files(source)}
    if old and old.stamps == stamps and old.source.computes_like(source):
        return old
    return Thumbnail(small_image(renderer, graph, wire, _BOUNDS), source, stamps)


def shown_wire(graph: Graph, key: str) -> Wire | None:
    """A node's first output, or what a write node is given."""
    wire = graph.nodes[key].wires.get("value") if is_sink(graph, key) else Wire(key)
    return wire if wire and wire.node in graph.nodes else None


def small_image(renderer: Renderer, graph: Graph, wire: Wire, bounds: Size) -> QImage | None:
    picture = renderer.thumbnail(graph, wire, bounds)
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
        light = np.fmax(values[..., :3], 0)
        curved = 1.055 * light ** (1 / 2.4) - 0.055
        values[..., :3] = np.where(light <= 0.0031308, light * 12.92, curved)
    levels = to_levels(values).astype(np.uint8)
    return QImage(
        levels.tobytes(), levels.shape[1], levels.shape[0], QImage.Format.Format_RGBA8888
    ).copy()
