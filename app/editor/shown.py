"""What the engine has last computed for one document."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from kernelgraph.app.editor.engine.baking import Baked
from kernelgraph.app.editor.engine.results import Outcome, Picture
from kernelgraph.app.editor.engine.statistics import Readback
from kernelgraph.app.editor.engine.storage import Stamp
from kernelgraph.app.editor.playback import Playback
from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.model.graph import Graph


@dataclass(frozen=True, eq=False)
class Thumbnail:
    image: QImage | None
    # What it was computed from.
    source: Graph
    stamps: Mapping[Path, Stamp]
    # The simulation and the mouse, where it follows them.
    circumstances: object = None


class Shown(QObject):
    outcome_changed = Signal()
    readback_changed = Signal()
    shader_changed = Signal()
    thumbnail_changed = Signal(str)

    def __init__(self, playback: Playback, parent: QObject) -> None:
        super().__init__(parent)
        self._playback = playback
        self.outcome = Outcome()
        self.last_good = Outcome()
        self.readback: Readback | None = None
        self.shader: Shader | None = None
        self.shader_graph: Graph | None = None
        self.shader_is_stale = False
        # For each kernel of that shader, the nodes of the flat graph that it computes.
        self.kernel_nodes: Mapping[Kernel, frozenset[str]] = {}
        self.thumbnails: dict[str, Thumbnail] = {}

    @property
    def picture(self) -> Picture | None:
        return self.last_good.picture

    @property
    def is_stale(self) -> bool:
        """Whether the picture is from before the graph broke."""
        return self.picture is not None and self.outcome.picture is None

    def take_outcome(self, outcome: Outcome) -> None:
        """Its caller emits `outcome_changed`, once the graph's types agree with it."""
        self.outcome = outcome
        if outcome.picture:
            self.last_good = outcome
            self.readback = self.readback if self._stands_in(self.readback) else None

    def drop_picture(self) -> None:
        self.last_good, self.readback = Outcome(), None

    def _stands_in(self, readback: Readback | None) -> bool:
        """While a simulation plays, its numbers are those of a recent frame."""
        if readback is None or self.picture is None or not self._playback.is_playing:
            return False
        read, picture = readback.picture, self.picture
        return (read.name, read.footprint) == (picture.name, picture.footprint)

    def take_readback(self, readback: Readback) -> bool:
        """False if it is of an earlier picture."""
        if is_current := readback.picture is self.picture or self._stands_in(readback):
            self.readback = readback
            self.readback_changed.emit()
        return is_current

    def take_baked(self, graph: Graph, baked: Baked) -> None:
        if baked.shader:
            self.shader, self.kernel_nodes = baked.shader, baked.nodes
        self.shader_graph, self.shader_is_stale = graph, baked.shader is None
        self.shader_changed.emit()

    def take_thumbnail(self, node_id: str, thumbnail: Thumbnail) -> None:
        if self.thumbnails.get(node_id) is not thumbnail:
            self.thumbnails[node_id] = thumbnail
            self.thumbnail_changed.emit(node_id)

    def keep_thumbnails(self, node_ids: Collection[str]) -> None:
        self.thumbnails = {key: each for key, each in self.thumbnails.items() if key in node_ids}

    def close(self) -> None:
        """Lets go of the textures."""
        self.blockSignals(True)
        self.outcome = Outcome()
        self.drop_picture()
