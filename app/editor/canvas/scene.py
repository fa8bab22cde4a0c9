"""Keeps the canvas's items in step with a document. It never edits the graph."""

import math
from collections.abc import Container, Iterable, Iterator
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QGraphicsScene

from kernelgraph.app.editing.edits import position
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.shapes import Socket, shape_of, source_socket, stray_outputs
from kernelgraph.app.editor.canvas.comment_item import CommentItem
from kernelgraph.app.editor.canvas.node_item import Heat, Lighting, NodeItem
from kernelgraph.app.editor.canvas.wire_item import WireItem
from kernelgraph.app.editor.canvas.zone_item import ZoneItem
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.views import gathers
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.model.zones import LOOP, loop_body, pairs
from kernelgraph.graphs.timing.spans import duration_text

Item = TypeVar("Item", bound=QGraphicsItem)
_CROWDED_WIRES = 150


class Scene(QGraphicsScene):
    # Something moved, came, went or changed colour.
    rearranged = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.nodes: dict[str, NodeItem] = {}
        self.wires: dict[Socket, WireItem] = {}  # by the input that each ends at
        self.comments: dict[str, CommentItem] = {}
        self.zones: list[ZoneItem] = []
        self.lighting = Lighting()
        # What a drag is moving, away from its place in the graph.
        self.lifted = Selection()
        # The line or box that a gesture draws.
        self.guide = QGraphicsPathItem()
        self.guide.setZValue(10)
        self.addItem(self.guide)
        self._attached: dict[str, list[WireItem]] = {}
        self._looks: dict[str, object] = {}
        self._marked: WireItem | None = None
        self._is_crowded = False
        self._shows_kernels = False
        document.changed.connect(self._follow)
        document.selection_changed.connect(self._show_selection)
        document.problems_changed.connect(self._show_problems)
        document.shown.thumbnail_changed.connect(self._show_thumbnail)
        document.measurements.heat_changed.connect(self._show_heat)
        document.level_changed.connect(self._show_heat)
        document.shown.shader_changed.connect(self._show_kernels)
        document.level_changed.connect(self._show_kernels)
        theme.changed.connect(self._restyle)
        self._follow()
        self._show_problems()

    def _follow(self) -> None:
        graph = self.document.graph
        self.mark_wire(None)
        touched = self._follow_nodes()
        touched |= self._follow_wires(touched)
        if touched:
            self._follow_zones()
            self._show_kernels()
        for key in self.comments.keys() - graph.comments.keys():
            self.removeItem(self.comments.pop(key))
        for key, comment in graph.comments.items():
            if key not in self.comments:
                self.comments[key] = CommentItem(key)
                self.addItem(self.comments[key])
            self.comments[key].show_comment(comment)
        self._show_selection()
        if touched or graph.comments or not graph.nodes:
            self.rearranged.emit()

    def _follow_zones(self) -> None:
        graph = self.document.graph
        while self.zones:
            self.removeItem(self.zones.pop())
        for end, start in pairs(graph, LOOP).items():
            self.zones.append(ZoneItem(loop_body(graph, start, partial(gathers, graph)) | {end}))
            self.addItem(self.zones[-1])
        self._wrap_zones()

    def _wrap_zones(self) -> None:
        for zone in self.zones:
            zone.wrap(self.nodes[key].scene_body() for key in zone.node_ids)

    def _follow_nodes(self) -> set[str]:
        """Gives the nodes whose shape or place changed."""
        document, checked = self.document, self.document.checked
        touched = self.nodes.keys() - checked.graph.nodes.keys()
        for key in touched:
            self.removeItem(self.nodes.pop(key))
            del self._looks[key]
        strays = stray_outputs(checked)
        viewed = source_socket(checked, document.viewed) if document.viewed else None
        for key, node in checked.graph.nodes.items():
            typed = checked.nodes.get(key)
            types = (
                (typed.inputs, typed.outputs)
                if typed
                else [checked.wire_type(wire) for wire in node.wires.values()]
            )
            viewed_port = viewed.port if viewed and viewed.node == key else None
            look = (checked.definition(node), types, strays.get(key), viewed_port)
            item = self.nodes.get(key)
            if item and item.node is node and self._looks[key] == look:
                continue
            form = shape_of(checked, key, strays.get(key, ()))
            if item is None:
                item = self.nodes[key] = NodeItem(key, node, form, self.lighting)
                self.addItem(item)
            item.node, item.form, item.viewed_port = node, form, viewed_port
            item.thumbnail = item.thumbnail if key in document.shown.thumbnails else None
            item.setPos(*position(node))
            item.refit()
            self._looks[key] = look
            touched.add(key)
        return touched

    def _follow_wires(self, touched: set[str]) -> set[str]:
        checked = self.document.checked
        wanted = {
            Socket(reader, port, False): source_socket(checked, wire)
            for wire, reader, port in checked.graph.wires()
            if wire.node in self.nodes
        }
        gone = [target for target, item in self.wires.items() if wanted.get(target) != item.source]
        for target in gone:
            self.removeItem(self.wires.pop(target))
        self._is_crowded = len(wanted) > _CROWDED_WIRES
        self._attached = {}
        for target, source in wanted.items():
            item = self.wires.get(target)
            if item is None or target.node in touched or source.node in touched:
                item = self.wires.setdefault(target, item or WireItem(source, target))
                item.value_type = self.nodes[source.node].form.pins[source].type
                self._lay(item)
                if item.scene() is None:
                    self.addItem(item)
            for end in (source.node, target.node):
                self._attached.setdefault(end, []).append(item)
        return {target.node for target in gone}

    def _lay(self, wire: WireItem) -> None:
        wire.lay(self.socket_point(wire.source), self.socket_point(wire.target), self._is_crowded)

    def _show_selection(self) -> None:
        selection = self.document.selection
        for key, item in self.nodes.items():
            if item.is_chosen != (key in selection.nodes):
                item.is_chosen = not item.is_chosen
                item.refit()
        for key, comment in self.comments.items():
            comment.is_chosen = key in selection.comments
            comment.update()
        wires = [w for end, w in self.wires.items() if w.is_chosen != (end in selection.wires)]
        for wire in wires:
            wire.is_chosen = not wire.is_chosen
            self._lay(wire)
        if wires:
            self.rearranged.emit()

    def _show_problems(self) -> None:
        problems = {fault.node: fault.message for fault in reversed(self.document.problems)}
        for key, item in self.nodes.items():
            if item.problem != problems.get(key):
                item.problem = problems.get(key)
                item.refit()
                self.rearranged.emit()

    def _show_heat(self) -> None:
        measured = self.document.measurements.node_costs
        costs = measured.gathered(self.document.checked.holder).costs if measured else ()
        most = max((each.cost_ms for each in costs if each.is_clear), default=1)
        heats = {
            each.node: Heat(
                each.cost_ms / most,
                f"{duration_text(each.cost_ms)} \u00b1 {duration_text(each.noise_ms)}",
            )
            if each.is_clear
            else Heat(0, f"noise \u00b1 {duration_text(each.noise_ms)}")
            for each in costs
            if math.isfinite(each.cost_ms)
        }
        for key, item in self.nodes.items():
            if item.heat != heats.get(key):
                item.heat = heats.get(key)
                item.refit()
        self.rearranged.emit()

    def colour_by_kernel(self, is_wanted: bool) -> None:
        self._shows_kernels = is_wanted
        self._show_kernels()

    def _show_kernels(self) -> None:
        by_node = self.document.kernels_by_node() if self._shows_kernels else None
        has_changed = False
        for key, item in self.nodes.items():
            kernels = None if by_node is None else by_node.get(key, ())
            if item.kernels != kernels:
                item.kernels, has_changed = kernels, True
                item.update()
        if has_changed:
            self.rearranged.emit()

    def dim_wires(self, sources: Container[Socket]) -> None:
        changed = [
            wire for wire in self.wires.values() if wire.is_dimmed != (wire.source in sources)
        ]
        for wire in changed:
            wire.is_dimmed = not wire.is_dimmed
            self._lay(wire)
        if changed:
            self.rearranged.emit()

    def _show_thumbnail(self, node_id: str) -> None:
        self.nodes[node_id].thumbnail = self.document.shown.thumbnails[node_id].image
        self.nodes[node_id].update()

    def _restyle(self) -> None:
        for wire in self.wires.values():
            self._lay(wire)
        self._wrap_zones()
        self.rearranged.emit()
        self.update()

    def socket_point(self, socket: Socket) -> QPointF:
        return self.nodes[socket.node].socket_point(socket)

    def wires_of(self, node_ids: Iterable[str]) -> set[WireItem]:
        return {wire for key in node_ids for wire in self._attached.get(key, ())}

    def lift(self, selection: Selection) -> None:
        self.lifted = selection
        self.rearranged.emit()

    def shift_lifted(self, by: QPointF) -> None:
        graph = self.document.graph
        lifted = self.lifted.within(graph)
        for key in lifted.nodes:
            self.nodes[key].setPos(QPointF(*position(graph.nodes[key])) + by)
        for key in lifted.comments:
            self.comments[key].setPos(QPointF(*graph.comments[key].pos) + by)
        for wire in self.wires_of(lifted.nodes):
            self._lay(wire)
        self._wrap_zones()

    def mark_wire(self, wire: WireItem | None) -> None:
        """Highlights the wire that a dropped node would go into."""
        for each, is_marked in ((self._marked, False), (wire, True)):
            if each and wire is not self._marked:
                each.is_marked = is_marked
                self._lay(each)
        self._marked = wire

    def within(self, area: QRectF, kind: type[Item]) -> Iterator[Item]:
        """The items of one kind whose bounds touch an area, the front one first."""
        found = self.items(area, Qt.ItemSelectionMode.IntersectsItemBoundingRect)
        return (item for item in found if isinstance(item, kind))

    def bounds(self, selection: Selection) -> QRectF:
        area = QRectF()
        for key in selection.nodes:
            area |= self.nodes[key].scene_body()
        for key in selection.comments:
            area |= self.comments[key].scene_body()
        return area
