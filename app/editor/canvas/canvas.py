"""Turns the mouse, the keys and drops on the canvas into gestures and commands."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QEnterEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
)
from PySide6.QtWidgets import QToolTip

from kernelgraph.app.editing import edits, wiring
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editor.canvas import commands, gestures, group_commands
from kernelgraph.app.editor.canvas.adding import place_images, place_node, search_to_add
from kernelgraph.app.editor.canvas.breadcrumb import Breadcrumb
from kernelgraph.app.editor.canvas.hits import Hit, hit_at, node_at, wire_near
from kernelgraph.app.editor.canvas.inline import open_comment_title, open_title
from kernelgraph.app.editor.canvas.tooltips import tooltip_for
from kernelgraph.app.editor.canvas.viewport import Viewport
from kernelgraph.app.editor.canvas.wire_drag import WireDrag
from kernelgraph.app.editor.canvas.wire_item import WireItem
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.offers import is_offer
from kernelgraph.app.editor.widgets.text_boxes import is_typing
from kernelgraph.graphs.model.groups import GROUP
from kernelgraph.nodes import LIBRARY

NODE_MIME_TYPE = "application/x-kernelgraph-node"
_Button, _Keys = Qt.MouseButton, Qt.KeyboardModifier
_ARROWS = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}
_NUDGE = 20


def dropped_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def is_graph_file(path: Path) -> bool:
    return path.suffix.lower() == ".graph"


class Canvas(Viewport):
    graph_dropped = Signal(Path)
    menu_wanted = Signal(QPoint)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setAccessibleName("Canvas")
        self.setAcceptDrops(True)
        self.viewport().setMouseTracking(True)
        self._gesture: gestures.Gesture | None = None
        self._button = _Button.NoButton
        self._pressed_on = document.graph
        self.breadcrumb = Breadcrumb(document, self)
        document.changed.connect(self._follow)

    def leave_room_above(self, height: int) -> None:
        if moved := height - self.viewportMargins().top():
            self.breadcrumb.move(self.breadcrumb.pos() + QPoint(0, moved))
            self.banner.top += moved
            self.banner.place()
            self.setViewportMargins(0, height, 0, 0)

    def _follow(self) -> None:
        self.keeps_fitted = False
        is_outdated = self.document.graph is not self._pressed_on
        if self._gesture and is_outdated and not self._gesture.edits_as_it_goes:
            self._cancel()

    def _cancel(self) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture:
            gesture.cancel()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture:
            self._cancel()  # a second button calls a drag off, as in Blender
            self._button = _Button.NoButton
            return
        self.setFocus()
        self.keeps_fitted = False
        self._button, self._pressed_on = event.button(), self.document.graph
        self._gesture = self._begin(self.to_scene(event.position()), event)

    def _begin(self, at: QPointF, event: QMouseEvent) -> gestures.Gesture | None:
        button, keys = event.button(), event.modifiers()
        control, shift = bool(keys & _Keys.ControlModifier), bool(keys & _Keys.ShiftModifier)
        hit = hit_at(self.model, at, self.zoom, wires=False)
        is_number = hit.slot is not None and gestures.ScrubNumber.suits(hit.slot)
        if button == _Button.MiddleButton or (
            button == _Button.LeftButton and keys & _Keys.AltModifier and not is_number
        ):
            return gestures.Pan(self, at)
        if button == _Button.RightButton and (control or shift):
            return gestures.Stroke(self, at, cuts=control)
        if button != _Button.LeftButton:
            return None
        if control and shift:
            self._view(hit)
        elif hit.socket:
            return WireDrag(self, at, hit.socket)
        elif hit.slot and is_number and not (control or shift):
            return gestures.ScrubNumber(self, at, hit.slot)
        elif hit.comment and hit.is_grip:
            return gestures.ResizeComment(self, at, hit.comment)
        elif not (pressed := _selection_at(hit)):
            return gestures.BoxSelect(self, at, adds=shift or control)
        elif control or shift:
            self.document.select(self.document.selection ^ pressed)
        elif hit.slot:
            return gestures.PressField(self, at, hit.slot)
        elif hit.node and hit.node.is_on_chevron(at):
            self.document.edit(
                "Collapse", edits.toggled(self.document.graph, pressed.nodes, "collapsed")
            )
        else:
            return gestures.Move(self, at, pressed)
        return None

    def _view(self, hit: Hit) -> None:
        if hit.socket and hit.socket.is_output:
            self.document.view(wiring.wire_from(self.document.checked, hit.socket))
        elif hit.node:
            commands.view_next_output(self.document, hit.node.node_id)
        else:
            self.document.view(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self.to_scene(event.position())
        if self._gesture and not event.buttons() & self._button:
            self._cancel()  # a popup took the release
        elif self._gesture:
            self._gesture.move(at, event)
        else:
            self.viewport().setCursor(_cursor_for(hit_at(self.model, at, self.zoom, wires=False)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != self._button:
            return
        at = self.to_scene(event.position())
        gesture, self._gesture, self._button = self._gesture, None, _Button.NoButton
        self.viewport().unsetCursor()
        if gesture:
            gesture.release(at)
        elif event.button() == _Button.RightButton:
            self._open_menu(at, _selection_at(hit_at(self.model, at, self.zoom, wires=False)))

    def _open_menu(self, at: QPointF, about: Selection) -> None:
        if not about:
            search_to_add(self, at)
            return
        if not about <= self.document.selection:
            self.document.select(about)
        self.menu_wanted.emit(self.to_screen(at))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        # The mouse's menu opens on release, as a press may begin a stroke.
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            selection = self.document.selection
            at = self.model.bounds(selection).center() if selection else self.cursor_point()
            self._open_menu(at, selection)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at = self.to_scene(event.position())
        hit = hit_at(self.model, at, self.zoom)
        is_control = hit.socket or hit.slot or (hit.node and hit.node.is_on_chevron(at))
        if event.button() != _Button.LeftButton or event.modifiers() or is_control:
            self.mousePressEvent(event)
        elif hit.node and hit.node.node.type == GROUP:
            self.document.select(Selection.of(hit.node.node_id))
            with self.document.refusals():
                group_commands.enter(self)
        elif hit.node:
            open_title(self, hit.node.node_id)
        elif hit.comment:
            open_comment_title(self, hit.comment.comment_id)
        elif hit.wire:
            graph, added = wiring.reroute(
                self.document.checked, {hit.wire.target: (at.x(), at.y())}
            )
            self.document.edit("Reroute", graph, Selection.of(*added))
        else:
            search_to_add(self, at)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = _ARROWS.get(Qt.Key(event.key()))
        if event.key() == Qt.Key.Key_Escape:
            self._escape()
        elif direction is None:
            event.ignore()
        elif event.modifiers() & _Keys.ControlModifier:
            commands.nudge(self, direction * _NUDGE)
        elif event.modifiers() & _Keys.AltModifier:
            self.pan((direction * -80).toPoint())
        else:
            commands.step_selection(self, direction, bool(event.modifiers() & _Keys.ShiftModifier))

    def _escape(self) -> None:
        """Calls off one thing at a time."""
        document = self.document
        if self._gesture:
            self._cancel()
        elif document.selection != Selection():
            document.select(Selection())
        elif document.inspection.spot and not document.level:
            document.inspection.aim(None, {})
        else:
            group_commands.leave(self)

    def enterEvent(self, event: QEnterEvent) -> None:
        # Keys go where the cursor is, as in Blender, unless something is being typed.
        if not is_typing():
            self.setFocus()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            hit = hit_at(self.model, self.to_scene(event.pos()), self.zoom)
            source = hit.wire.source if hit.wire else hit.socket
            text = self.overlay.tooltip_at(QPointF(event.pos())) or tooltip_for(
                self.document, hit, self.overlay.about(source) if source else ""
            )
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().viewportEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if _dragged_type(event) or dropped_files(event.mimeData()):
            self.model.mark_wire(self._wire_under(event))
            # Never a move, or a file manager would delete the file.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
        else:
            event.ignore()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.model.mark_wire(None)

    def _wire_under(self, event: QDropEvent) -> WireItem | None:
        definition = LIBRARY.get(offer := _dragged_type(event) or "")
        has_ports = (
            definition is None or definition.fitter or (definition.inputs and definition.outputs)
        )
        at = self.to_scene(event.position())
        if offer and has_ports and not node_at(self.model, at):
            return wire_near(self.model, at, 14 / self.zoom)
        return None

    def dropEvent(self, event: QDropEvent) -> None:
        at, wire = self.to_scene(event.position()), self._wire_under(event)
        self.model.mark_wire(None)
        self.setFocus()
        files = dropped_files(event.mimeData())
        if node_type := _dragged_type(event):
            place_node(self.document, node_type, at, on_wire=wire.target if wire else None)
        elif images := [file for file in files if not is_graph_file(file)]:
            item = node_at(self.model, at)
            place_images(self.document, images, at, item.node_id if item else None)
        for file in filter(is_graph_file, files):
            self.graph_dropped.emit(file)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()


def _dragged_type(event: QDropEvent) -> str | None:
    name = bytes(event.mimeData().data(NODE_MIME_TYPE).data()).decode(errors="replace")
    return name if is_offer(name) else None


def _selection_at(hit: Hit) -> Selection:
    if hit.comment:
        return Selection(comments=frozenset({hit.comment.comment_id}))
    return Selection.of(hit.node.node_id) if hit.node else Selection()


def _cursor_for(hit: Hit) -> Qt.CursorShape:
    if hit.socket:
        return Qt.CursorShape.CrossCursor
    if hit.slot:
        is_number = gestures.ScrubNumber.suits(hit.slot)
        return Qt.CursorShape.SizeHorCursor if is_number else Qt.CursorShape.PointingHandCursor
    return Qt.CursorShape.SizeFDiagCursor if hit.is_grip else Qt.CursorShape.ArrowCursor
