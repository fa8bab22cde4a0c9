"""Where a node's parts lie on the canvas. Sizes are fixed, so a layout is the same everywhere."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kernelgraph.app.editing.code import excerpt, line_count
from kernelgraph.app.editing.fields import Field, input_field, setting_fields
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.composites import WireType, is_link
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.model.zones import LOOP
from kernelgraph.graphs.nodekit.settings import SettingKind

WIDTH = 160
HEADER = 26
ROW = 22
CODE_LINE = 12
THUMBNAIL = 104
_PADDING = 5
_HEIGHTS = {SettingKind.CURVE: 4 * ROW}
_KNOT = (40, 18)


class Socket(NamedTuple):
    node: str
    port: str
    is_output: bool


@dataclass(frozen=True)
class Pin:
    """A socket as it is drawn."""

    socket: Socket
    y: float
    type: WireType | None
    # Whether its row shows its name and type. A field in that row shows the name instead.
    labelled: bool = True


@dataclass(frozen=True)
class Slot:
    """A field, or one component of it, as it is drawn."""

    field: Field
    index: int
    label: str
    top: float
    height: float = ROW


@dataclass(frozen=True)
class Shape:
    width: float
    height: float
    pins: Mapping[Socket, Pin]
    slots: tuple[Slot, ...] = ()
    thumbnail_top: float | None = None
    is_knot: bool = False


def source_socket(checked: Checked, wire: Wire) -> Socket:
    return Socket(wire.node, checked.output_port(wire) or wire.port or "out", True)


def viewable(checked: Checked, node_id: str) -> list[str]:
    """The outputs that have something to show, the most telling first."""
    typed, definition = checked.nodes.get(node_id), checked.definition(checked.graph.nodes[node_id])
    if typed is None:
        return list(definition.outputs if definition else ())
    ports = [port for port, kind in typed.outputs.items() if not is_link(kind)]
    return sorted(ports, key=lambda port: typed.definition.type == LOOP and port == "index")


def stray_outputs(checked: Checked) -> dict[str, list[str]]:
    """Outputs that wires ask for and no definition has. They are drawn, so no wire dangles."""
    strays: dict[str, list[str]] = {}
    for wire, _, _ in checked.graph.wires():
        if checked.output_port(wire) is None:
            strays.setdefault(wire.node, []).append(source_socket(checked, wire).port)
    return strays


def all_shapes(checked: Checked) -> dict[str, Shape]:
    strays = stray_outputs(checked)
    return {key: shape_of(checked, key, strays.get(key, ())) for key in checked.graph.nodes}


def socket_type(checked: Checked, socket: Socket) -> WireType | None:
    typed = checked.nodes.get(socket.node)
    if socket.is_output:
        return typed.outputs.get(socket.port) if typed else None
    if typed and socket.port in typed.inputs:
        return typed.inputs[socket.port]
    wire = checked.graph.nodes[socket.node].wires.get(socket.port)
    return checked.wire_type(wire) if wire else None


def shape_of(checked: Checked, node_id: str, strays: Iterable[str] = ()) -> Shape:
    node = checked.graph.nodes[node_id]
    definition = checked.definition(node)
    ports = definition.inputs if definition else {}
    declared = definition.outputs if definition else ()
    outputs = [Socket(node_id, name, True) for name in dict.fromkeys([*declared, *strays])]
    inputs = [Socket(node_id, name, False) for name in dict.fromkeys([*ports, *node.inputs])]
    pins: dict[Socket, Pin] = {}

    def pin(socket: Socket, y: float, labelled: bool) -> None:
        pins[socket] = Pin(socket, y, socket_type(checked, socket), labelled)

    is_knot = node.type == "reroute"
    if is_knot or node.collapsed:
        most = max(len(inputs), len(outputs))
        width, height = _KNOT if is_knot else (WIDTH, max(HEADER, 12 * most + 8))
        for side in (inputs, outputs):
            for index, socket in enumerate(side):
                pin(socket, height / 2 + 12 * (index - (len(side) - 1) / 2), False)
        return Shape(width, height, pins, is_knot=is_knot)

    y: float = HEADER + _PADDING
    slots: list[Slot] = []
    for socket in outputs:
        pin(socket, y + ROW / 2, True)
        y += ROW
    for field in setting_fields(node_id, node, definition) if definition else ():
        if field.setting and field.setting.on_node:
            y = _add_slots(slots, field, y)
    for socket in inputs:
        constant = input_field(node_id, node, ports[socket.port]) if socket.port in ports else None
        count = len(constant.numbers) if constant else 0
        pin(socket, y + ROW / 2, count != 1)
        y += ROW * (count != 1)
        if constant and count:
            y = _add_slots(slots, constant, y)
    bottom = y + _PADDING + (THUMBNAIL + _PADDING) * node.thumbnail
    return Shape(WIDTH, bottom, pins, tuple(slots), y + _PADDING if node.thumbnail else None)


def _add_slots(slots: list[Slot], field: Field, y: float) -> float:
    count = len(field.numbers) if field.kind is SettingKind.VALUE else 1
    height = _HEIGHTS.get(field.kind, ROW)
    if field.kind is SettingKind.CODE:
        height += CODE_LINE * (line_count(excerpt(field.text)) - 1)
    for index, label in enumerate("xyzw"[:count] if count > 1 else [field.name]):
        slots.append(Slot(field, index, label, y, height))
        y += height
    return y
