"""Finds the type of every port, and every fault that can be seen without data."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from kernelgraph.graphs.compiler.order import sort_nodes
from kernelgraph.graphs.composites import Composite, WireType, is_link, leaves
from kernelgraph.graphs.datatypes import Numbers, Scalar, to_numbers
from kernelgraph.graphs.diagnostics import Diagnostic, NodeError, quoted, suggestion, unknown
from kernelgraph.graphs.ir.expr import Form, TooLargeError
from kernelgraph.graphs.ir.values import assemble
from kernelgraph.graphs.limits import MAX_CODE_LENGTH, MAX_FAULTS, MAX_OPERATIONS
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.model.groups import (
    GROUP,
    GROUP_INPUT,
    GROUP_OUTPUT,
    Flattened,
    group_name,
    ports_of,
)
from kernelgraph.graphs.model.zones import with_ends
from kernelgraph.graphs.nodekit.nodedef import Fit, Library, NodeDef
from kernelgraph.graphs.nodekit.ports import AS_GIVEN, Given, Port, infer
from kernelgraph.graphs.nodekit.scope import Scope

# Each guess at a misspelt id goes over all the nodes.
_MOST_GUESSES = 50


class UnfinishedError(NodeError):
    """An input is missing. That is a fault only if the node feeds a write."""


@dataclass(frozen=True)
class TypedNode:
    definition: NodeDef
    settings: Mapping[str, Any]
    constants: Mapping[str, Numbers]
    inputs: Mapping[str, WireType]
    outputs: Mapping[str, WireType]
    # For a muted node, the input that stands in for its first output.
    bypass: str | None = None
    # What it comes to on its own.
    operations: int = 0


@dataclass(frozen=True)
class Checked:
    graph: Graph
    library: Library
    image_scalars: Mapping[str, Scalar]
    # Sources first. A node with a fault is absent, and so is all that follows it.
    nodes: dict[str, TypedNode] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # With groups, `graph` is one level of `root`: that at the end of a path of group nodes.
    root: Graph | None = None
    path: tuple[str, ...] = ()
    expanded: Flattened = field(default_factory=Flattened)
    whole: "Checked | None" = None

    @property
    def flat(self) -> "Checked":
        """The whole graph, with the nodes of each group in place of its uses."""
        return self.whole or self

    @property
    def prefix(self) -> str:
        """What comes before the id of one of this level's nodes in the flat graph."""
        return "".join(f"{key}." for key in self.path)

    def flat_wire(self, wire: Wire) -> Wire:
        return self.expanded.resolved(Wire(self.prefix + wire.node, wire.port))

    def holder(self, flat_id: str) -> str | None:
        """The node of this level that is, or has inside it, a node of the flat graph."""
        key = flat_id.removeprefix(self.prefix).partition(".")[0] if self.root else flat_id
        return key if flat_id.startswith(self.prefix) and key in self.graph.nodes else None

    def definition(self, node: Node) -> NodeDef | None:
        """Its definition, with the ports that its settings and wires give it, as far as known."""
        definition = self.library.get(node.type)
        if definition is None:
            return None
        definition = definition.knowing(self.graph.structs)
        if node.type == GROUP:
            return definition.with_fit(self._group_ports(node))
        if definition.fitter is None:
            return definition
        wires = {port: kind for port, wire in node.wires.items() if (kind := self.wire_type(wire))}
        try:
            return definition.fitted(parse_settings(definition, node), wires)
        except NodeError:
            return definition

    def _group_ports(self, node: Node) -> Fit:
        choices = (("group", tuple(sorted(self.graph.groups))),)
        if (group := self.graph.groups.get(group_name(node) or "")) is None:
            return Fit(choices=choices)
        ports = []
        for name in ports_of(group, GROUP_INPUT):
            inner, accepts, numbers = group.nodes[name], AS_GIVEN, None
            with suppress(NodeError):
                own = self.library[GROUP_INPUT].knowing(self.graph.structs)
                accepts = own.inputs["default"].accepts_with(parse_settings(own, inner))
                numbers = to_numbers(inner.inputs.get("default", 0))
            ports.append(Port(name, accepts, numbers if accepts.scalars else None, True))
        return Fit(tuple(ports), tuple(ports_of(group, GROUP_OUTPUT)), choices)

    def output_port(self, wire: Wire) -> str | None:
        """The output that a wire leaves, if its node is known to have it."""
        source = self.graph.nodes.get(wire.node)
        definition = self.definition(source) if source else None
        if definition is None or not definition.outputs:
            return None
        if wire.port is None:
            return definition.outputs[0]
        return wire.port if wire.port in definition.outputs else None

    def wire_type(self, wire: Wire) -> WireType | None:
        typed = self.nodes.get(wire.node)
        first = next(iter(typed.definition.outputs), "") if typed else ""
        return typed.outputs.get(wire.port or first) if typed else None

    @property
    def sinks(self) -> list[str]:
        """The nodes that make the graph's outputs."""
        return [
            node_id
            for node_id, node in self.graph.nodes.items()
            if node.type in self.library and self.library[node.type].is_sink and not node.muted
        ]


def check_flat(
    graph: Graph, library: Library, image_scalars: Mapping[str, Scalar], faults: Mapping[str, str]
) -> Checked:
    """For a graph whose groups have been flattened, which found these `faults`."""
    order, cycles = sort_nodes(graph)
    checked = Checked(graph, library, image_scalars, diagnostics=cycles)
    needed = with_ends(graph, checked.sinks)
    operations = 0
    for node_id in order:
        # Code takes time to read, whatever it comes to.
        texts = (each for each in graph.nodes[node_id].settings.values() if isinstance(each, str))
        operations += sum(min(len(text), MAX_CODE_LENGTH) for text in texts) // 4
        if operations > MAX_OPERATIONS:
            checked.diagnostics.append(Diagnostic(node_id, str(TooLargeError())))
        if operations > MAX_OPERATIONS or len(checked.diagnostics) >= MAX_FAULTS:
            break
        try:
            if node_id in faults:
                raise NodeError(faults[node_id])
            if typed := check_node(checked, node_id, graph.nodes[node_id]):
                checked.nodes[node_id] = typed
                operations += typed.operations
        except TooLargeError as error:
            checked.diagnostics.append(Diagnostic(node_id, str(error)))
            break
        except NodeError as error:
            if node_id in needed or not isinstance(error, UnfinishedError):
                checked.diagnostics.append(Diagnostic(node_id, str(error)))
    return checked


def check_node(checked: Checked, node_id: str, node: Node) -> TypedNode | None:
    """Types one node, given those before it. None if something that feeds it has a fault."""
    definition = checked.definition(node)
    if definition is None:
        hint = suggestion(node.type, checked.library)
        for candidate in checked.library.values():
            if node.type.lower() in candidate.synonyms:
                hint = f"; did you mean {quoted(candidate.type)}?"
                break
        raise NodeError(f"unknown node type {quoted(node.type)}{hint}")
    settings = parse_settings(definition, node)
    if node.type == GROUP and settings["group"] not in (None, *checked.graph.groups):
        raise NodeError(unknown("group", settings["group"], checked.graph.groups))
    if node.type == GROUP and settings["group"] is None:
        raise UnfinishedError("it has no group; choose one")
    if definition.fitter:
        if any(
            w.node in checked.graph.nodes and w.node not in checked.nodes
            for w in node.wires.values()
        ):
            return None  # its ports may follow that wire
        definition.fitted(settings, {})
    given = _given_inputs(checked, definition, node)
    if given is None:
        return None
    if node.muted:
        return _bypassed(definition, settings, given)
    for name, port in definition.inputs.items():
        if name not in given and not port.optional:
            raise UnfinishedError(f"input {quoted(name)} needs a wire")
    scalar = checked.image_scalars.get(settings.get("name") or node_id)
    inputs, outputs, operations = port_types(definition, settings, given, scalar)
    constants = {name: value for name, value in given.items() if isinstance(value, tuple)}
    return TypedNode(definition, settings, constants, inputs, outputs, operations=operations)


def parse_settings(definition: NodeDef, node: Node) -> dict[str, Any]:
    for name in node.settings:
        if name in definition.inputs and name not in definition.settings:
            raise NodeError(f'{quoted(name)} belongs under "inputs", not "settings"')
        if name not in definition.settings:
            raise NodeError(unknown("setting", name, definition.settings))
    settings = {}
    for name, setting in definition.settings.items():
        value = node.settings.get(name, setting.default)
        try:
            settings[name] = None if value is None else setting.parse(value)
        except NodeError as error:
            raise NodeError(f"setting {quoted(name)}: {error}") from None
    return settings


def _given_inputs(checked: Checked, definition: NodeDef, node: Node) -> dict[str, Given] | None:
    for name in node.inputs:
        if name in definition.settings and name not in definition.inputs:
            raise NodeError(f'{quoted(name)} belongs under "settings", not "inputs"')
        if name not in definition.inputs:
            raise NodeError(unknown("input", name, definition.inputs))
    given: dict[str, Given] = {}
    complete = True
    for name, port in definition.inputs.items():
        value = node.inputs.get(name, port.default)
        try:
            if not isinstance(value, Wire):
                if value is not None:
                    given[name] = to_numbers(value)
            elif wire_type := checked.wire_type(value):
                given[name] = wire_type
            else:
                _explain_wire(checked, value)
                complete = False
        except NodeError as error:
            raise type(error)(f"input {quoted(name)}: {error}") from None
    return given if complete else None


def _explain_wire(checked: Checked, wire: Wire) -> None:
    """Raises what is wrong with a wire of no type, unless its source is at fault."""
    if wire.node not in checked.graph.nodes:
        if str(wire).lstrip("+-").replace(".", "").replace(",", "").isdecimal():
            raise NodeError(f"text names a node; write the number {wire} without quotes")
        ids = checked.graph.nodes if len(checked.diagnostics) < _MOST_GUESSES else ()
        raise NodeError(f"there is no node {quoted(wire.node)}{suggestion(wire.node, ids)}")
    if source := checked.nodes.get(wire.node):
        if checked.graph.nodes[wire.node].muted and checked.output_port(wire):
            raise UnfinishedError(f"node {quoted(wire.node)} is muted and passes nothing on here")
        problem = unknown("output", wire.port or "out", source.outputs)
        raise NodeError(f"on node {quoted(wire.node)} {problem}")


def _bypassed(
    definition: NodeDef, settings: Mapping[str, Any], given: Mapping[str, Given]
) -> TypedNode:
    wires = {name: value for name, value in given.items() if not isinstance(value, tuple)}
    wires = {name: kind for name, kind in wires.items() if not is_link(kind)}
    if not wires or not definition.outputs:
        return TypedNode(definition, settings, {}, {}, {})
    port = main_input(wires)
    passed = wires[port]
    return TypedNode(
        definition, settings, {}, {port: passed}, {definition.outputs[0]: passed}, port
    )


def main_input(wires: Mapping[str, WireType]) -> str:
    """The wire that stands in for a muted or dissolved node: the first of its widest."""
    return max(wires, key=lambda name: _width(wires[name]))


def _width(kind: WireType) -> tuple[bool, int]:
    return (True, 5) if isinstance(kind, Composite) else (kind.scalar is not Scalar.BOOL, kind.size)


def port_types(
    definition: NodeDef,
    settings: Mapping[str, Any],
    given: Mapping[str, Given],
    image_scalar: Scalar | None = None,
) -> tuple[dict[str, WireType], dict[str, WireType], int]:
    """The input and output types, and the operations. The definition is run on stand-ins."""
    spelling = repr((settings, given))
    return _port_types(
        definition, tuple(given.items()), tuple(settings.items()), image_scalar, spelling
    )


@lru_cache(maxsize=2048)
def _port_types(
    definition: NodeDef,
    given: tuple[tuple[str, Given], ...],
    settings: tuple[tuple[str, Hashable], ...],
    image_scalar: Scalar | None,
    spelling: str,  # keeps true and 1 apart in the cache
) -> tuple[dict[str, WireType], dict[str, WireType], int]:
    named = dict(settings)
    definition = definition.fitted(named, dict(given))
    accepts = {name: definition.inputs[name].accepts_with(named) for name, _ in given}
    inputs = infer(accepts, dict(given))
    scalars = {str(named.get("name") or ""): image_scalar} if image_scalar else {}
    scope = Scope(scalars, is_trial=True)
    stand_ins = {
        name: assemble(
            kind,
            (
                scope.builder.make(Form.UNIFORM, leaf.type, attr=(name, leaf))
                for leaf in leaves(kind)
            ),
        )
        for name, kind in inputs.items()
    }
    try:
        outputs = definition.build(scope, stand_ins, named)
    except NodeError:
        if scope.builder.spare < 0:
            raise TooLargeError from None  # an expression has put it in its own words
        raise
    operations = int(MAX_OPERATIONS - scope.builder.spare)
    return inputs, {name: value.type for name, value in outputs.items()}, operations
