"""The editor's edits for a script, which names nodes and ports where the editor points at them."""

import keyword
from collections.abc import Mapping
from dataclasses import replace

from kernelgraph.app.editing import edits, wiring
from kernelgraph.app.editing.fields import Field, input_field, setting_fields
from kernelgraph.app.editing.refitting import with_field
from kernelgraph.app.editing.shapes import Socket
from kernelgraph.app.editing.spelling import spelled
from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.datatypes import to_numbers
from kernelgraph.graphs.diagnostics import EditError, NodeError, quoted, unknown
from kernelgraph.graphs.model.graph import Graph, Node
from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.nodes import LIBRARY


def node_named(graph: Graph, key: object) -> Node:
    if not isinstance(key, str) or key not in graph.nodes:
        raise EditError(unknown("node", str(key), graph.nodes))
    return graph.nodes[key]


def added(graph: Graph, node_type: object, key: object) -> tuple[Graph, str]:
    if not isinstance(node_type, str) or node_type not in LIBRARY:
        raise EditError(unknown("node type", str(node_type), LIBRARY))
    if key is None:
        key = edits.fresh_id(node_type, edits.taken_names(graph))
    edits.require_id(key)
    assert isinstance(key, str)
    if key in graph.nodes:
        raise EditError(f"there is already a node {quoted(key)}")
    return graph.with_nodes({key: edits.new_node(LIBRARY[node_type])}), key


def connected(graph: Graph, source: object, target: object) -> Graph:
    """With no port, the source's first output goes to the input that fits it best."""
    checked = check(graph, LIBRARY)
    start = socket_at(checked, source, is_output=True)
    if isinstance(target, str) and target in graph.nodes:
        return wiring.connect(checked, start, wiring.best_socket(checked, start, target))
    return wiring.connect(checked, start, socket_at(checked, target, is_output=False))


def disconnected(graph: Graph, target: object) -> Graph:
    socket = socket_at(check(graph, LIBRARY), target, is_output=False)
    if socket.port not in graph.nodes[socket.node].wires:
        raise EditError(f"no wire leads to {quoted(f'{socket.node}.{socket.port}')}")
    return wiring.disconnect(graph, [socket])


def socket_at(checked: Checked, spelling: object, is_output: bool) -> Socket:
    """From `node.port`, or from `node` for its first."""
    key, _, port = spelling.partition(".") if isinstance(spelling, str) else (spelling, "", "")
    definition, kind = _definition(checked, key), "output" if is_output else "input"
    ports = list(definition.outputs if is_output else definition.inputs)
    if not ports:
        raise EditError(f"node {quoted(key)} has no {kind}s")
    if port and port not in ports:
        raise EditError(f"node {quoted(key)}: {unknown(kind, port, ports)}")
    return Socket(str(key), port or ports[0], is_output)


def with_values(graph: Graph, key: str, values: Mapping[str, object]) -> Graph:
    """Settings go first, as ports follow them. Text at an input is a wire's source."""
    values = {own_name(name): value for name, value in values.items()}
    own = _definition(check(graph, LIBRARY), key).settings
    order = [*(name for name in own if name in values), *(n for n in values if n not in own)]
    for name in order:
        value = values[name]
        if name not in own and isinstance(value, str):
            graph = connected(graph, value, f"{key}.{name}")
            continue
        if name not in own and name in graph.nodes[key].wires:
            graph = graph.with_input(key, name, None)
        checked = check(graph, LIBRARY)
        try:
            field = field_named(checked, key, name)
            if value is not None and field.setting is None:
                to_numbers(spelled(value))
            graph = with_field(checked, field, spelled(value))
        except NodeError as error:
            raise EditError(f"{quoted(name)} of node {quoted(key)}: {error}") from None
    return graph


def own_name(name: object) -> str:
    """Python spells the input `else` as `else_`."""
    stem = str(name).removesuffix("_")
    return stem if keyword.iskeyword(stem) else str(name)


def field_named(checked: Checked, key: str, name: str) -> Field:
    """A setting, or an input as it is with no wire."""
    definition, node = _definition(checked, key), checked.graph.nodes[key]
    for field in setting_fields(key, node, definition):
        if field.name == name:
            return field
    if name not in definition.inputs:
        known = [*definition.inputs, *definition.settings]
        raise EditError(f"node {quoted(key)}: {unknown('input or setting', name, known)}")
    bare = node.with_input(name, None) if name in node.wires else node
    found = input_field(key, bare, definition.inputs[name])
    assert found is not None
    return found


def placed_as(before: Graph, after: Graph) -> Graph:
    """Nodes stay where they were, and new ones have no place until the graph is saved."""
    places = {key: node.pos for key, node in before.nodes.items()}
    moved = {key: node for key, node in after.nodes.items() if node.pos != places.get(key)}
    return after.with_nodes({key: replace(n, pos=places.get(key)) for key, n in moved.items()})


def _definition(checked: Checked, key: object) -> NodeDef:
    node = node_named(checked.graph, key)
    if (definition := checked.definition(node)) is None:
        raise EditError(f"node {quoted(key)}: {unknown('node type', node.type, LIBRARY)}")
    return definition
