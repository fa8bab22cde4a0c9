"""One open graph: its history, what is selected and viewed, and its problems."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from kernelgraph.app.editing.definitions import settled
from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editing.fields import Field
from kernelgraph.app.editing.grouping import following_ports, with_groups_placed
from kernelgraph.app.editing.identity import renames
from kernelgraph.app.editing.refitting import with_field
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editor.debugger.inspection import Inspection
from kernelgraph.app.editor.engine.baking import Baked
from kernelgraph.app.editor.engine.results import Outcome
from kernelgraph.app.editor.engine.statistics import Readback
from kernelgraph.app.editor.engine.storage import Stamp, stamp
from kernelgraph.app.editor.engine.views import without_idle_nodes
from kernelgraph.app.editor.playback import Playback
from kernelgraph.app.editor.profiler.measurements import Measurements
from kernelgraph.app.editor.shown import Shown, Thumbnail
from kernelgraph.app.editor.widgets.text_boxes import commit_typing
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.compiler.levels import at_level, check
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import Diagnostic, EditError
from kernelgraph.graphs.model.fileformat import write_graph
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.model.groups import group_at, level_of, with_level
from kernelgraph.graphs.model.zones import STATE
from kernelgraph.nodes import LIBRARY

_UNDO_STEPS = 2000


class Pause(Enum):
    """Why a graph is not being run."""

    CRASHED = auto()
    CHOSEN = auto()


def untitled_origin() -> str:
    return f"untitled:{secrets.token_hex(8)}"


@dataclass(frozen=True)
class _State:
    graph: Graph
    selection: Selection
    level: tuple[str, ...]


class _Edit(QUndoCommand):
    """Graphs are immutable and share their nodes, so every edit is a before and an after."""

    def __init__(
        self, document: "Document", text: str, before: _State, after: _State, drag: object
    ) -> None:
        super().__init__(text)
        self.document, self.before, self.after, self.drag = document, before, after, drag

    def redo(self) -> None:
        self.document.restore(self.after)

    def undo(self) -> None:
        self.document.restore(self.before)

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if self.drag is None or not isinstance(other, _Edit) or other.drag is not self.drag:
            return False
        self.after = other.after
        self.setObsolete(_same(self.before.graph, self.after.graph))
        return True


def _same(a: Graph, b: Graph) -> bool:
    return a == b and a.computes_like(b)


class Document(QObject):
    changed = Signal()
    # Not for a move, or any other change that leaves the picture as it is.
    computation_changed = Signal()
    # The same, less a change of what is viewed.
    graph_changed = Signal()
    # In place of both, for an edit to nodes that the preview does not depend on.
    idle_nodes_changed = Signal()
    thumbnails_wanted = Signal()
    selection_changed = Signal()
    title_changed = Signal()
    problems_changed = Signal()
    # For the user: the text, and whether it is a refusal.
    told = Signal(str, bool)
    # Asks the canvas to bring the selection into view.
    reveal_wanted = Signal()
    # After `changed`, once it shows another group, or none.
    level_changed = Signal()
    library_changed = Signal()
    pause_changed = Signal()
    saved = Signal()

    def __init__(self, graph: Graph, path: Path | None = None, origin: str = "") -> None:
        super().__init__()
        self.path = path
        # What it is known by while it has no path, such as `example:NAME`.
        self.origin = origin or untitled_origin()
        # The file when it was last read or written, and what it held, where that is known.
        self.stamp = stamp(path) if path else None
        self.on_disk = graph if path else None
        # Whether that file is gone or broken, which leaves this the only copy.
        self.is_orphaned = False
        self.pause: Pause | None = None
        self._scalars: Mapping[str, Scalar] = {}
        self.checked: Checked = check(graph, LIBRARY)
        self._rearrange(with_groups_placed(self.checked))
        self.selection = Selection()
        # A wire or a write node, by its path. With none, the main output is shown.
        self._viewed: Wire | None = None
        self._previewed: tuple[Graph, Wire | None, Graph] | None = None
        self.playback = Playback(self)
        self.is_dragging = False
        self.history = QUndoStack(self, undoLimit=_UNDO_STEPS)
        self.history.cleanChanged.connect(self.title_changed)

        self.shown = Shown(self.playback, self)
        self.measurements = Measurements(self)
        self.inspection = Inspection(self)
        self._baking_faults: tuple[Diagnostic, ...] = ()

    @property
    def graph(self) -> Graph:
        """The level that is being edited: the whole graph, or the inside of a group."""
        return self.checked.graph

    @property
    def root(self) -> Graph:
        return self.checked.root or self.checked.graph

    @property
    def level(self) -> tuple[str, ...]:
        """The group nodes that lead to it."""
        return self.checked.path

    @property
    def flat(self) -> Graph:
        return self.checked.flat.graph

    @property
    def viewed(self) -> Wire | None:
        """What the preview shows, if that is at this level."""
        if not (
            self._viewed and self.flat_viewed and self._viewed.node.startswith(self.checked.prefix)
        ):
            return None
        key = self._viewed.node.removeprefix(self.checked.prefix)
        return Wire(key, self._viewed.port) if key in self.graph.nodes else None

    @property
    def flat_viewed(self) -> Wire | None:
        wire = self._viewed and self.checked.expanded.resolved(self._viewed)
        return wire if wire and wire.node in self.flat.nodes else None

    @property
    def previewed(self) -> Graph:
        """The part of the flat graph that is run, so that a node left lying about stops nothing."""
        flat, viewed, known = self.flat, self.flat_viewed, self._previewed
        if not (known and known[0] is flat and known[1] == viewed):
            known = self._previewed = flat, viewed, without_idle_nodes(flat, viewed)
        return known[2]

    def _rearrange(self, root: Graph) -> None:
        """For a change that leaves every type as it is."""
        own = None if self.checked.root is None else root
        self.checked = replace(self.checked, graph=level_of(root, self.level), root=own)

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.graph.name or "Untitled"

    @property
    def is_modified(self) -> bool:
        return self.is_orphaned or not self.history.isClean()

    def set_orphaned(self, is_orphaned: bool) -> None:
        if is_orphaned != self.is_orphaned:
            self.is_orphaned = is_orphaned
            self.title_changed.emit()

    def set_pause(self, pause: Pause | None) -> None:
        if pause != self.pause:
            self.pause, self.playback.is_running = pause, False
            self.pause_changed.emit()

    def may_run(self) -> bool:
        """Says why not."""
        if self.pause:
            self.told.emit("This graph is paused. Run it first.", True)
        return self.pause is None

    def edit(
        self, text: str, graph: Graph, select: Selection | None = None, drag: object = None
    ) -> None:
        """One undo step. Edits in a row that pass the same `drag` object share theirs."""
        root = with_level(self.root, self.level, graph)
        for name in group_at(self.root, self.level)[-1:]:
            root = following_ports(self.root, root, name)
        self.edit_root(text, root, select, drag)

    def edit_root(
        self, text: str, root: Graph, select: Selection | None = None, drag: object = None
    ) -> None:
        """The same for an edit to the whole graph, whichever level is open."""
        with self.refusals():
            root = settled(self.root, root)
            if not _same(root, self.root):
                before = _State(self.root, self.selection, self.level)
                after = _State(root, self.selection if select is None else select, self.level)
                self.history.push(_Edit(self, text, before, after, drag))
                self.is_dragging = drag is not None

    def go_to(self, level: tuple[str, ...], select: Selection | None = None) -> None:
        """Opens a group, or the whole graph. On the way out, the group's node is selected."""
        commit_typing()
        if level != self.level:
            left = (
                self.level[len(level) : len(level) + 1] if self.level[: len(level)] == level else ()
            )
            self.restore(_State(self.root, select or Selection.of(*left), level))

    def set_field(self, field: Field, value: object, drag: object = None) -> None:
        with self.refusals():
            if field.node in self.graph.nodes:
                graph = with_field(self.checked, field, value, drag)
                self.edit(f"Set {field.name}", graph, drag=drag)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Shows why an edit was refused."""
        try:
            yield
        except EditError as error:
            self.told.emit(str(error), True)

    def restore(self, state: _State) -> None:
        old, root = self.root, state.graph.moved_to(self.graph.folder)
        level = state.level[: len(group_at(root, state.level))]
        recompute, has_moved = not root.computes_like(old), level != self.level
        was_previewed, was_viewed = (self.previewed, self.flat_viewed) if recompute else (old, None)
        if recompute or has_moved:
            before, self.checked = self.flat, check(root, LIBRARY, self._scalars, level)
            self._follow_nodes(before)
        else:
            self._rearrange(root)
        self.is_dragging = False
        selected, self.selection = self.selection, state.selection.within(self.graph)
        if self.flat_viewed is None:
            self._viewed = None
        pictured = _with_thumbnails(self.graph)
        self.shown.keep_thumbnails(() if has_moved else pictured)
        self.changed.emit()
        if has_moved:
            self.level_changed.emit()
        if has_moved or selected != self.selection:
            self.selection_changed.emit()
        if root.name != old.name:
            self.title_changed.emit()
        if recompute or has_moved:
            self.problems_changed.emit()
        if recompute:
            self._announce_edit(was_previewed, was_viewed)
        elif pictured - self.shown.thumbnails.keys():
            self.thumbnails_wanted.emit()

    def _announce_edit(self, was_previewed: Graph, was_viewed: Wire | None) -> None:
        self.inspection.forget()
        if was_viewed == self.flat_viewed and was_previewed.computes_like(self.previewed):
            self.idle_nodes_changed.emit()
        else:
            self.measurements.forget()
            self.graph_changed.emit()
            self.computation_changed.emit()

    def _follow_nodes(self, before: Graph) -> None:
        """The view and the states stay with nodes that are renamed, grouped or ungrouped."""
        new_ids = renames(before, self.flat)
        if self._viewed and self._viewed.node in new_ids:
            self._viewed = self._viewed._replace(node=new_ids[self._viewed.node])
        names = {
            outside_name(key, node): outside_name(new, self.flat.nodes[new])
            for key, node in before.nodes.items()
            if node.type == STATE and (new := new_ids.get(key, key)) in self.flat.nodes
        }
        self.playback.rename(names)

    def select(self, selection: Selection) -> None:
        if (selection := selection.within(self.graph)) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def reveal(self, selection: Selection) -> None:
        self.select(selection)
        self.reveal_wanted.emit()

    def reveal_flat(self, flat_ids: Iterable[str]) -> None:
        """Selects nodes of the flat graph, at the deepest level that has them all."""
        paths = [key.split(".") for key in flat_ids]
        level = os.path.commonprefix([path[:-1] for path in paths]) if paths else self.level
        self.go_to(tuple(level))
        self.reveal(
            Selection(frozenset(filter(None, (self.checked.holder(".".join(p)) for p in paths))))
        )

    def view(self, wire: Wire | None) -> None:
        if wire and self.level and ".".join(self.level) not in self.checked.expanded.opened:
            self.told.emit(
                "This group's node is muted or at fault, so nothing in it is computed.", True
            )
            return
        self.view_flat(wire and Wire(self.checked.prefix + wire.node, wire.port))

    def view_flat(self, wire: Wire | None) -> None:
        if wire != self._viewed:
            self._viewed, self.is_dragging = wire, False
            self.measurements.live.clear()
            self.changed.emit()
            self.computation_changed.emit()

    def save(self, path: Path) -> None:
        write_graph(self.root, path)
        self.path, self.stamp = path.absolute(), stamp(path)
        self.checked = check(
            self.root.moved_to(self.path.parent), LIBRARY, self._scalars, self.level
        )
        self.on_disk, self.is_orphaned = self.root, False
        self.history.setClean()
        self.changed.emit()
        self.title_changed.emit()
        self.saved.emit()

    def reload(self, graph: Graph, read_at: Stamp) -> None:
        """Takes what the file holds now, exactly, as one undo step."""
        before = _State(self.root, self.selection, self.level)
        after = replace(before, graph=with_groups_placed(check(graph, LIBRARY)))
        if not _same(before.graph, after.graph):
            self.history.push(_Edit(self, "Reload", before, after, None))
        self.stamp, self.on_disk = read_at, graph
        self.history.setClean()

    @property
    def all_problems(self) -> list[Diagnostic]:
        """The flat graph's own faults, and those that only running or baking it shows."""
        found = self.checked.flat.diagnostics
        marked = {fault.node for fault in found}
        # A graph with faults of its own is not baked, so those of baking are then out of date.
        later = [*self.shown.outcome.faults, *(() if found else self._baking_faults)]
        at_run_time = [
            fault
            for fault in later
            if fault.node not in marked and (fault.node is None or fault.node in self.flat.nodes)
        ]
        return list(dict.fromkeys([*found, *at_run_time])) if self.root.nodes else []

    @property
    def problems(self) -> list[Diagnostic]:
        """Those at this level. One inside a group is on that group's node."""
        return list(filter(None, (at_level(self.checked, each) for each in self.all_problems)))

    def show_outcome(self, outcome: Outcome) -> None:
        had_faults = self.shown.outcome.faults
        self.shown.take_outcome(outcome)
        if not self.root.nodes:
            self.shown.drop_picture()
        retyped = outcome.image_scalars != self._scalars
        if retyped:
            self._scalars = outcome.image_scalars
            self.checked = check(self.root, LIBRARY, self._scalars, self.level)
            self.changed.emit()
        if retyped or had_faults != outcome.faults:
            self.problems_changed.emit()
        self.shown.outcome_changed.emit()
        self.measurements.add(outcome.spans)

    def show_readback(self, readback: Readback) -> None:
        if self.shown.take_readback(readback):
            self.measurements.add(readback.spans, goes_on=True)

    def show_baked(self, graph: Graph, baked: Baked) -> None:
        # The graph's own faults must not linger here once an edit has mended them. And while a
        # wire is viewed, having no write node yet is no fault.
        flat = self.checked.flat
        faults = () if flat.diagnostics or not flat.sinks else baked.faults
        had_faults, self._baking_faults = self._baking_faults, faults
        self.shown.take_baked(graph, baked)
        if had_faults != self._baking_faults:
            self.problems_changed.emit()

    def kernels_by_node(self) -> dict[str, tuple[int, ...]]:
        """For the nodes of this level, the places in the plan of the kernels that compute them."""
        found: dict[str, tuple[int, ...]] = {}
        for index, nodes in enumerate(self.shown.kernel_nodes.values()):
            for key in set(filter(None, map(self.checked.holder, nodes))):
                found[key] = (*found.get(key, ()), index)
        return found

    def show_thumbnail(self, level: tuple[str, ...], node_id: str, thumbnail: Thumbnail) -> None:
        if level == self.level and node_id in self.graph.nodes:
            self.shown.take_thumbnail(node_id, thumbnail)

    def close(self) -> None:
        """Lets go of the history and the textures."""
        self.blockSignals(True)
        self.history.clear()
        self.playback.blockSignals(True)
        self.playback.reset()
        self.shown.close()


def _with_thumbnails(graph: Graph) -> set[str]:
    return {key for key, node in graph.nodes.items() if node.thumbnail and not node.collapsed}
