"""Dragging a wire from a socket."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPen

from kernelgraph.app.editing import wiring
from kernelgraph.app.editing.shapes import Socket, socket_type
from kernelgraph.app.editor.canvas.adding import search_to_add
from kernelgraph.app.editor.canvas.gestures import Gesture
from kernelgraph.app.editor.canvas.hits import node_at, sockets_near
from kernelgraph.app.editor.canvas.viewport import Viewport
from kernelgraph.app.editor.canvas.wire_item import wire_path
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.theme import theme
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.diagnostics import EditError

_SNAP_PIXELS = 26
# So near a socket, the user means that one, whether it fits or not.
_AIM = 9


def connect_sockets(document: Document, checked: Checked, one: Socket, other: Socket) -> None:
    """Makes the wire, and says which conversions came with it."""
    graph = wiring.connect(checked, one, other)
    added = [node.type for key, node in graph.nodes.items() if key not in checked.graph.nodes]
    document.edit("Connect", graph)
    if added:
        offered = socket_type(checked, one if one.is_output else other)
        document.told.emit(f"Added a {' and a '.join(added)} node, so that {offered} fits.", False)


class WireDrag(Gesture):
    """From an input that has a wire, it picks up that wire's end."""

    def __init__(self, view: Viewport, start: QPointF, socket: Socket) -> None:
        super().__init__(view, start)
        self._held = self.scene.wires.get(socket)
        self._anchor = self._held.source if self._held else socket
        self._routes: dict[Socket, wiring.Route | EditError] = {}

    def begin(self) -> None:
        self._checked = checked = self.document.checked
        if self._held:
            self._held.hide()
            loosened = wiring.disconnect(checked.graph, [self._held.target])
            self._checked = wiring.recheck(checked, loosened)
        self._loops = wiring.loop_ends(self._checked.graph, self._anchor)
        self.scene.lighting.fits = self._fits

    def _route(self, socket: Socket) -> wiring.Route | EditError:
        if socket not in self._routes:
            try:
                route = wiring.route_between(self._checked, self._anchor, socket, self._loops)
            except EditError as error:
                self._routes[socket] = error.with_traceback(None)
            else:
                self._routes[socket] = route
        return self._routes[socket]

    def _fits(self, socket: Socket) -> bool:
        return isinstance(self._route(socket), wiring.Route)

    def _aim(self, at: QPointF) -> Socket | EditError | None:
        """The socket that a release would wire, why none would be, or None over empty canvas."""
        for socket in sockets_near(self.scene, at, _AIM)[:1]:
            if socket != self._anchor:
                route = self._route(socket)
                return route if isinstance(route, EditError) else socket
        for socket in sockets_near(self.scene, at, max(_SNAP_PIXELS / self.view.zoom, _AIM)):
            if self._fits(socket):
                return socket
        item = node_at(self.scene, at)
        if item is None or item.node_id == self._anchor.node:
            return None
        for socket, pin in item.form.pins.items():
            is_on_row = abs(item.y() + pin.y - at.y()) <= 11
            if is_on_row and self._fits(socket):
                return socket
        try:
            return wiring.best_socket(self._checked, self._anchor, item.node_id)
        except EditError as error:
            return error

    def drag(self, at: QPointF, event: QMouseEvent) -> None:
        aim = self._aim(at)
        ends = [self.scene.socket_point(self._anchor), at]
        pen = QPen(theme.of_type(socket_type(self._checked, self._anchor)), 2.5)
        self.view.banner.hide()
        if isinstance(aim, EditError):
            pen = QPen(theme["error"], 2, Qt.PenStyle.DashLine)
            self.document.told.emit(str(aim), True)
        elif aim:
            ends[1] = self.scene.socket_point(aim)
            route = self._route(aim)
            if isinstance(route, wiring.Route) and route.conversions:
                through = " and ".join(node.type for node in route.conversions)
                self.view.banner.say(f"Connects through {through}")
        self.show_guide(wire_path(*(ends if self._anchor.is_output else ends[::-1])), pen)

    def drop(self, at: QPointF) -> None:
        aim = self._aim(at)
        if isinstance(aim, EditError):
            raise aim
        if aim and not (self._held and aim == self._held.target):
            connect_sockets(self.document, self._checked, self._anchor, aim)
        elif aim is None and self._held:
            self.document.edit("Disconnect", self._checked.graph)
        elif aim is None and self._is_in_the_open(at):
            search_to_add(self.view, at, self._anchor)

    def _is_in_the_open(self, at: QPointF) -> bool:
        is_back_home = self._anchor in sockets_near(self.scene, at, 2 * _AIM)
        return not is_back_home and node_at(self.scene, at) is None

    def clean_up(self) -> None:
        super().clean_up()
        self.scene.lighting.fits = None
        self.view.banner.hide()
        self.view.viewport().update()
        if self._held:
            self._held.show()
