"""What lies under a point of the canvas."""

from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF

from kernelgraph.app.editing.shapes import Slot, Socket
from kernelgraph.app.editor.canvas.comment_item import CommentItem
from kernelgraph.app.editor.canvas.node_item import NodeItem
from kernelgraph.app.editor.canvas.overview import OVERVIEW_ZOOM
from kernelgraph.app.editor.canvas.scene import Scene
from kernelgraph.app.editor.canvas.wire_item import WireItem

_SOCKET_REACH = 10


@dataclass(frozen=True)
class Hit:
    node: NodeItem | None = None
    socket: Socket | None = None
    slot: Slot | None = None
    comment: CommentItem | None = None
    is_grip: bool = False
    wire: WireItem | None = None


def around(point: QPointF, reach: float) -> QRectF:
    return QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)


def sockets_near(scene: Scene, point: QPointF, reach: float) -> list[Socket]:
    """The nearest first."""
    gaps = {
        socket: QLineF(point, item.socket_point(socket)).length()
        for item in scene.within(around(point, reach), NodeItem)
        for socket in item.form.pins
    }
    return sorted((socket for socket in gaps if gaps[socket] <= reach), key=gaps.__getitem__)


def node_at(scene: Scene, point: QPointF) -> NodeItem | None:
    items = scene.within(around(point, 1), NodeItem)
    return next((item for item in items if item.scene_body().contains(point)), None)


def wire_near(scene: Scene, point: QPointF, reach: float) -> WireItem | None:
    wires = list(scene.within(around(point, reach), WireItem))
    for share in (0.25, 0.5, 1):
        for wire in wires:
            if wire.outline(reach * share).contains(point):
                return wire
    return None


def hit_at(scene: Scene, point: QPointF, zoom: float, wires: bool = True) -> Hit:
    node = node_at(scene, point)
    for socket in sockets_near(scene, point, _SOCKET_REACH):
        if node is None or node.node_id == socket.node:
            return Hit(scene.nodes[socket.node], socket)
    if node:
        return Hit(node, slot=node.slot_at(point) if zoom >= OVERVIEW_ZOOM else None)
    for comment in scene.within(around(point, 1), CommentItem):
        if comment.grip().contains(point) or comment.header().contains(point):
            return Hit(comment=comment, is_grip=comment.grip().contains(point))
    return Hit(wire=wire_near(scene, point, 6 / zoom) if wires else None)
