"""Making, splitting and healing wires, with the conversions that they need."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kernelgraph.app.editing.arrange import COLUMN, free_spot, make_room
from kernelgraph.app.editing.edits import Point, add_node, new_node, position
from kernelgraph.app.editing.shapes import Socket, socket_type, source_socket
from kernelgraph.graphs.compiler.check import (
    Checked,
    check_node,
    main_input,
    parse_settings,
    port_types,
)
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.composites import WireType, is_link
from kernelgraph.graphs.datatypes import TYPES, Scalar, ValueType, to_numbers
from kernelgraph.graphs.diagnostics import EditError, NodeError, quoted
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.model.groups import GROUP, with_level
from kernelgraph.graphs.model.zones import LOOP, pairs
from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.graphs.nodekit.ports import Given, infer


@dataclass(frozen=True)
class Route:
    """How a value gets into an input."""

    conversions: tuple[Node, ...] = ()
    # Optional inputs whose constants give way to it.
    cleared: tuple[str, ...] = ()


def recheck(checked: Checked, graph: Graph) -> Checked:
    """After an edit to the level that was checked."""
    root = with_level(checked.root or graph, checked.path, graph)
    return check(root, checked.library, checked.image_scalars, checked.path)


def find_route(checked: Checked, offered: WireType | None, node: Node, port: str) -> Route:
    """Raises an EditError with the reason if there is none."""
    definition = checked.definition(node)
    if offered is None or definition is None or port not in definition.inputs:
        return Route()
    try:
        settings = parse_settings(definition, node)
        others = _given(checked, definition, node, port)
        _infer(definition, settings, others)
    except NodeError:
        return Route()  # its fault lies elsewhere, and is marked already
    refusals = []
    for arriving in _nearest_types(offered):
        try:
            _infer(definition, settings, others | {port: arriving})
        except NodeError as error:
            refusals.append(str(error).partition(";")[0])
        else:
            cleared = _give_way(definition, settings, others, {port: arriving})
            return Route(tuple(_conversions(offered, arriving)), cleared)
    raise EditError(refusals[0])


def _given(checked: Checked, definition: NodeDef, node: Node, but: str) -> dict[str, Given]:
    given: dict[str, Given] = {}
    for name, port in definition.inputs.items():
        value = node.inputs.get(name, port.default)
        if name != but and value is not None:
            known = checked.wire_type(value) if isinstance(value, Wire) else to_numbers(value)
            given |= {name: known} if known else {}
    return given


def _infer(definition: NodeDef, settings: Mapping[str, Any], given: Mapping[str, Given]) -> None:
    infer({name: definition.inputs[name].accepts_with(settings) for name in given}, given)


def _give_way(
    definition: NodeDef,
    settings: Mapping[str, Any],
    others: dict[str, Given],
    new: dict[str, Given],
) -> tuple[str, ...]:
    """The fewest optional constants without which the node's definition takes the new wire."""
    given = others | new
    ports = definition.inputs.values()
    if any(port.name not in given and not port.optional for port in ports):
        return ()
    if definition.fitter or definition.type == GROUP:
        return ()  # its other ports change with the wire
    spare = [
        port.name for port in ports if port.optional and isinstance(others.get(port.name), tuple)
    ]
    refusals = []
    for kept in range(len(spare), -1, -1):
        rest = {name: value for name, value in given.items() if name not in spare[kept:]}
        try:
            port_types(definition, settings, rest)
        except NodeError as error:
            refusals.append(str(error))
        else:
            return tuple(spare[kept:])
    # With optional inputs still empty, a lone value may only be waiting for the others.
    if len(given) == 1 and len(ports) > 1:
        return ()
    raise EditError(refusals[0])


def _nearest_types(offered: WireType) -> Iterator[WireType]:
    if not isinstance(offered, ValueType):
        yield offered
        return
    sizes = sorted(range(2, 5), key=lambda size: abs(size - offered.size))
    scalars = dict.fromkeys((offered.scalar, Scalar.INT, Scalar.UINT, Scalar.FLOAT, Scalar.BOOL))
    for size in [*sizes, 1] if offered.size > 1 else [1]:
        yield from (ValueType(scalar, size) for scalar in scalars)


def _conversions(offered: WireType, wanted: WireType) -> Iterator[Node]:
    if not (isinstance(offered, ValueType) and isinstance(wanted, ValueType)):
        return
    if wanted.size < offered.size:
        letters = "rgba" if offered == TYPES["vec4"] and wanted.size != 2 else "xyzw"
        yield Node("swizzle", {"pattern": letters[: wanted.size]})
    elif wanted.size > offered.size:
        padding = list({"z": 0, "w": 1}.items())[offered.size - 2 : wanted.size - 2]
        yield Node("combine", inputs=dict(padding))
    if wanted.scalar is not offered.scalar:
        yield Node("convert", {"to": wanted.scalar.value})


def route_between(
    checked: Checked, one: Socket, other: Socket, loops: Collection[str] | None = None
) -> Route:
    """`loops` is `loop_ends` of `one`, for a caller that tries many others."""
    if one.is_output == other.is_output:
        kind = "outputs" if one.is_output else "inputs"
        raise EditError(f"both are {kind}, and a wire runs from an output to an input")
    source, target = (one, other) if one.is_output else (other, one)
    if source.node == target.node:
        raise EditError(f"node {quoted(source.node)} cannot feed itself")
    if other.node in (loop_ends(checked.graph, one) if loops is None else loops):
        raise EditError(
            f"that would make a cycle: {quoted(target.node)} already feeds {quoted(source.node)}"
        )
    node = checked.graph.nodes[target.node]
    try:
        return find_route(checked, socket_type(checked, source), node, target.port)
    except EditError as error:
        raise EditError(f"node {quoted(target.node)}: {error}") from None


def loop_ends(graph: Graph, socket: Socket) -> set[str]:
    """The nodes that a wire from this socket would close a cycle with."""
    return graph.upstream([socket.node]) if socket.is_output else graph.downstream([socket.node])


def wire_from(checked: Checked, source: Socket) -> Wire:
    definition = checked.definition(checked.graph.nodes[source.node])
    is_only = definition is not None and definition.outputs == ("out",) == (source.port,)
    return Wire(source.node, None if is_only else source.port)


def connect(checked: Checked, one: Socket, other: Socket) -> Graph:
    """Replaces whatever the input had. Conversions appear as nodes before it."""
    route = route_between(checked, one, other)
    source, target = (one, other) if one.is_output else (other, one)
    graph, wire = checked.graph, wire_from(checked, source)
    present = graph.nodes[target.node].wires.get(target.port)
    if present and source_socket(checked, present) == source and route == Route():
        return graph
    for name in route.cleared:
        graph = graph.with_input(target.node, name, None)
    for conversion in route.conversions:
        first_input = next(iter(checked.library[conversion.type].inputs))
        x, y = position(graph.nodes[target.node])
        at = max(x - COLUMN, position(graph.nodes[wire.node])[0] + COLUMN), y
        graph, added = add_node(graph, conversion.with_input(first_input, wire), at)
        graph = make_room(recheck(checked, graph), added, target.node)
        graph = free_spot(recheck(checked, graph), added)
        wire = Wire(added)
    return graph.with_input(target.node, target.port, wire)


def best_socket(checked: Checked, loose: Socket, node_id: str) -> Socket:
    """Where a wire from `loose` goes on a node: a free socket that fits, as nearly as can be."""
    node = checked.graph.nodes[node_id]
    definition = checked.definition(node)
    ports = (definition.inputs if loose.is_output else definition.outputs) if definition else ()
    costs, refusals = {}, []
    for port in ports:
        socket = Socket(node_id, port, not loose.is_output)
        try:
            conversions = route_between(checked, loose, socket).conversions
        except EditError as error:
            refusals.append(error)
        else:
            # What passes through a loop is what it carries.
            is_aside = node.type == LOOP and port in (LOOP, "count", "index")
            costs[socket] = (loose.is_output and port in node.wires, is_aside, len(conversions))
    if not costs:
        lacks = "inputs" if loose.is_output else "outputs"
        raise refusals[0] if refusals else EditError(f"node {quoted(node_id)} has no {lacks}")
    return min(costs, key=costs.__getitem__)


def would_fit(checked: Checked, loose: Socket, definition: NodeDef) -> bool:
    """Whether a new node of this kind takes a wire from `loose` with no conversion."""
    node = new_node(definition)
    if loose.is_output:
        offered = socket_type(checked, loose)
        trials = [(offered, node, port) for port in (checked.definition(node) or definition).inputs]
    else:
        types: list[WireType | None] = [None] * len(definition.outputs)
        with suppress(NodeError):
            typed = check_node(checked, "", node)
            # A type that the user has yet to choose could be any.
            if typed and not {"type", "to"} & definition.settings.keys():
                types = list(typed.outputs.values())
        trials = [(kind, checked.graph.nodes[loose.node], loose.port) for kind in types]
    for trial in trials:
        with suppress(EditError):
            if not find_route(checked, *trial).conversions:
                return True
    return False


def insert_on_wire(checked: Checked, node_id: str, target: Socket) -> Graph:
    """Puts a node into the wire that ends at `target`, and makes room for it."""
    source = source_socket(checked, checked.graph.nodes[target.node].wires[target.port])
    graph = connect(checked, source, best_socket(checked, source, node_id))
    checked = recheck(checked, graph)
    graph = connect(checked, best_socket(checked, target, node_id), target)
    for left, right in ((source.node, node_id), (node_id, target.node)):
        graph = make_room(recheck(checked, graph), left, right)
    return graph


def disconnect(graph: Graph, targets: Iterable[Socket]) -> Graph:
    for target in targets:
        graph = graph.with_input(target.node, target.port, None)
    return graph


def reroute(checked: Checked, crossings: Mapping[Socket, Point]) -> tuple[Graph, list[str]]:
    """Leads wires through reroute nodes at these points, one node for each source."""
    graph = checked.graph
    by_source: dict[Socket, list[Socket]] = {}
    for target in sorted(crossings):
        wire = graph.nodes[target.node].wires[target.port]
        by_source.setdefault(source_socket(checked, wire), []).append(target)
    added = []
    for source, targets in by_source.items():
        x, y = (sum(crossings[t][axis] for t in targets) / len(targets) for axis in (0, 1))
        knot = Node("reroute", inputs={"value": wire_from(checked, source)})
        graph, node_id = add_node(graph, knot, (x - 20, y - 9))
        added.append(node_id)
        for target in targets:
            graph = graph.with_input(target.node, target.port, Wire(node_id))
    return graph, added


def dissolve(checked: Checked, node_ids: Collection[str]) -> Graph:
    """Deletes nodes, and joins what they fed to what fed them."""
    graph = checked.graph
    for wire, reader, port in checked.graph.wires():
        if wire.node in node_ids and reader not in node_ids:
            graph = graph.with_input(reader, port, _beyond(checked, wire, node_ids))
    return graph.without(node_ids)


def _beyond(checked: Checked, wire: Wire, gone: Collection[str]) -> object:
    """A wire, the constant that a loop started from, or None."""
    found: object = wire
    for _ in gone:  # a bound, in case they form a cycle
        if isinstance(found, Wire) and found.node in gone:
            found = _behind(checked, found, gone)
    return None if isinstance(found, Wire) and found.node in gone else found


def _behind(checked: Checked, wire: Wire, gone: Collection[str]) -> object:
    """What a node passes on to this wire."""
    graph, output = checked.graph, source_socket(checked, wire).port
    node = graph.nodes[wire.node]
    if (kind := checked.wire_type(wire)) and is_link(kind):
        return None
    if node.type == LOOP:
        return node.inputs.get(output)
    if start := pairs(graph, LOOP).get(wire.node):
        body = graph.downstream([start]) & graph.upstream([wire.node])
        if output in node.inputs and not body <= {*gone}:
            return node.inputs[output]
        return None if output == "iterations" else Wire(start, output)
    types = {port: checked.wire_type(w) or TYPES["float"] for port, w in sorted(node.wires.items())}
    definition = checked.definition(node)
    ordered = {p: types[p] for p in (definition.inputs if definition else ()) if p in types}
    return node.wires[main_input(ordered or types)] if types else None
