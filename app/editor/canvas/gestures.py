"""What a drag on the canvas does, from press to release. Each makes one undo step at most."""

from dataclasses import replace

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QMouseEvent, QPainterPath, QPen

from kernelgraph.app.editing import edits, wiring
from kernelgraph.app.editing.arrange import with_contents
from kernelgraph.app.editing.numbers import Scrub
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.shapes import Slot, Socket
from kernelgraph.app.editor.canvas.comment_item import CommentItem
from kernelgraph.app.editor.canvas.hits import wire_near
from kernelgraph.app.editor.canvas.inline import open_slot
from kernelgraph.app.editor.canvas.node_item import NodeItem
from kernelgraph.app.editor.canvas.viewport import Viewport
from kernelgraph.app.editor.canvas.wire_item import WireItem
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.number_field import DRAG_START, is_fine
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.nodekit.settings import SettingKind

_WIRE_STEPS = 24
_WIRE_REACH = 8


class Gesture:
    """Points are in the scene. A press that never travels is a click, and not a drag."""

    # Any other is called off when the graph changes under it.
    edits_as_it_goes = False

    def __init__(self, view: Viewport, start: QPointF) -> None:
        self.view, self.scene, self.document = view, view.model, view.document
        self.start = start
        self.has_travelled = False

    def move(self, at: QPointF, event: QMouseEvent) -> None:
        if (
            not self.has_travelled
            and QLineF(self.start, at).length() * self.view.zoom >= DRAG_START
        ):
            self.has_travelled = True
            self.begin()
        if self.has_travelled:
            self.drag(at, event)
            self.view.repaint_overview()

    def release(self, at: QPointF) -> None:
        self.clean_up()
        with self.document.refusals():
            if self.has_travelled:
                self.drop(at)
            else:
                self.click()

    def begin(self) -> None:
        """The press has turned into a drag."""

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        """Shows what a release here would do."""

    def drop(self, at: QPointF) -> None:
        """Does it."""

    def click(self) -> None:
        """Released where it was pressed."""

    def cancel(self) -> None:
        self.clean_up()

    def clean_up(self) -> None:
        self.scene.guide.setPath(QPainterPath())
        self.view.repaint_overview()

    def show_guide(self, path: QPainterPath, pen: QPen, brush: QBrush | None = None) -> None:
        pen.setCosmetic(True)
        self.scene.guide.setPen(pen)
        self.scene.guide.setBrush(brush or QBrush())
        self.scene.guide.setPath(path)
        self.view.viewport().update()


class Pan(Gesture):
    edits_as_it_goes = True

    def begin(self) -> None:
        self.view.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        self.view.pan(((at - self.start) * self.view.zoom).toPoint())


class BoxSelect(Gesture):
    def __init__(self, view: Viewport, start: QPointF, adds: bool) -> None:
        super().__init__(view, start)
        self._kept = self.document.selection if adds else Selection()

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        box = QRectF(self.start, at).normalized().adjusted(0, 0, 0.1, 0.1)
        path = QPainterPath()
        path.addRect(box)
        self.show_guide(path, QPen(theme["accent"], 1), QBrush(theme.faded("accent", 36)))
        nodes = self.scene.within(box, NodeItem)
        comments = self.scene.within(box, CommentItem)
        inside = Selection(
            frozenset(item.node_id for item in nodes if box.intersects(item.scene_body())),
            frozenset(item.comment_id for item in comments if box.contains(item.scene_body())),
        )
        self.document.select(self._kept | inside)

    def click(self) -> None:
        wire = wire_near(self.scene, self.start, _WIRE_REACH / self.view.zoom)
        self.document.select(self._kept ^ Selection(wires=frozenset([wire.target] if wire else [])))


class Move(Gesture):
    """Moves the selection. A lone node with no wires goes into the wire that it is dropped on."""

    def __init__(self, view: Viewport, start: QPointF, pressed: Selection) -> None:
        super().__init__(view, start)
        self._pressed = pressed
        self._wire: WireItem | None = None
        if not pressed <= self.document.selection:
            self.document.select(pressed)

    def begin(self) -> None:
        self._moving = with_contents(self.document.checked, self.document.selection)
        self.scene.lift(self._moving)

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        self.scene.shift_lifted(at - self.start)
        lone = self._moving.single
        if lone and not self._moving.comments and not self.scene.wires_of([lone]):
            item = self.scene.nodes[lone]
            if len({socket.is_output for socket in item.form.pins}) == 2:
                body = item.scene_body()
                self._wire = wire_near(self.scene, at, 16) or wire_near(
                    self.scene, body.center(), min(body.height(), body.width()) / 2
                )
                self.scene.mark_wire(self._wire)

    def drop(self, at: QPointF) -> None:
        by = at - self.start
        graph = edits.moved(self.document.graph, self._moving, (by.x(), by.y()))
        text = "Move"
        if self._wire and (lone := self._moving.single):
            with self.document.refusals():
                checked = replace(self.document.checked, graph=graph)
                graph, text = wiring.insert_on_wire(checked, lone, self._wire.target), "Insert"
        self.document.edit(text, graph)

    def click(self) -> None:
        self.document.select(self._pressed)

    def clean_up(self) -> None:
        if self.has_travelled:
            self.scene.shift_lifted(QPointF())
            self.scene.mark_wire(None)
            self.scene.lift(Selection())


class PressField(Move):
    """A click opens a field's editor, and a drag moves the node."""

    def __init__(self, view: Viewport, start: QPointF, slot: Slot) -> None:
        super().__init__(view, start, Selection.of(slot.field.node))
        self._slot = slot

    def click(self) -> None:
        open_slot(self.view, self._slot)


class ScrubNumber(Gesture):
    edits_as_it_goes = True

    def __init__(self, view: Viewport, start: QPointF, slot: Slot) -> None:
        super().__init__(view, start)
        self._slot, self._before = slot, self.document.graph
        field = slot.field
        self._scrub = Scrub(field.numbers[slot.index], field.scalar, field.limits(slot.index))
        self._pixels = 0
        self.document.select(Selection.of(slot.field.node))

    @staticmethod
    def suits(slot: Slot) -> bool:
        field = slot.field
        is_number = field.kind is SettingKind.VALUE and field.scalar is not Scalar.BOOL
        return is_number and bool(field.numbers)

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        pixels = round((at.x() - self.start.x()) * self.view.zoom)
        number = self._scrub.by(pixels - self._pixels, is_fine(event))
        self._pixels, field = pixels, self._slot.field
        self.document.set_field(
            field, field.with_component(self._slot.index, (number,)), self._scrub
        )

    def click(self) -> None:
        open_slot(self.view, self._slot)

    def cancel(self) -> None:
        self.document.edit("Cancel", self._before, drag=self._scrub)


class ResizeComment(Gesture):
    def __init__(self, view: Viewport, start: QPointF, item: CommentItem) -> None:
        super().__init__(view, start)
        self._item, self._size = item, item.rect().size()
        self._reached = self._size

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        by = at - self.start
        self._item.resize(self._size.width() + by.x(), self._size.height() + by.y())
        self._reached = self._item.rect().size()

    def clean_up(self) -> None:
        self._item.resize(self._size.width(), self._size.height())

    def drop(self, at: QPointF) -> None:
        graph, key = self.document.graph, self._item.comment_id
        size = edits.snapped(self._reached.width(), self._reached.height())
        resized = graph.with_comments({key: replace(graph.comments[key], size=size)})
        self.document.edit("Resize comment", resized)


class Stroke(Gesture):
    """A line drawn across wires, which cuts them or gives them a reroute node."""

    def __init__(self, view: Viewport, start: QPointF, cuts: bool) -> None:
        super().__init__(view, start)
        self._cuts = cuts
        self._path = QPainterPath(start)
        self._crossings: dict[Socket, edits.Point] = {}

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        step = QLineF(self._path.currentPosition(), at)
        swept = QRectF(step.p1(), step.p2()).normalized().adjusted(-1, -1, 1, 1)
        for wire in self.scene.within(swept, WireItem):
            if (point := _crossing(wire.path(), step)) is not None:
                self._crossings.setdefault(wire.target, (point.x(), point.y()))
        self._path.lineTo(at)
        color = theme["error" if self._cuts else "accent"]
        self.show_guide(self._path, QPen(color, 2, Qt.PenStyle.DashLine))

    def drop(self, at: QPointF) -> None:
        if self._cuts:
            self.document.edit("Cut wires", wiring.disconnect(self.document.graph, self._crossings))
        else:
            graph, added = wiring.reroute(self.document.checked, self._crossings)
            self.document.edit("Reroute", graph, Selection.of(*added))

    def click(self) -> None:
        if wire := wire_near(self.scene, self.start, _WIRE_REACH / self.view.zoom):
            self._crossings[wire.target] = (self.start.x(), self.start.y())
            self.drop(self.start)


def _crossing(path: QPainterPath, step: QLineF) -> QPointF | None:
    points = [path.pointAtPercent(index / _WIRE_STEPS) for index in range(_WIRE_STEPS + 1)]
    for start, end in zip(points, points[1:], strict=False):
        kind, point = step.intersects(QLineF(start, end))
        if kind == QLineF.IntersectionType.BoundedIntersection:
            return QPointF(point)
    return None
