"""Graphs that show one wire of another graph, whole or as a thumbnail."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from kernelgraph.app.editing.edits import fresh_id, outside_name
from kernelgraph.graphs.datatypes import Scalar, Size
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.ir.expr import Form
from kernelgraph.graphs.ir.resources import FixedSize, SizeRule
from kernelgraph.graphs.ir.values import Bundle, Value, reach_of
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.model.groups import GROUP
from kernelgraph.graphs.model.zones import CLOSERS, LOOP, STATE, loop_body, pairs, with_ends
from kernelgraph.graphs.nodekit import storing
from kernelgraph.graphs.nodekit.nodedef import AnyValue, Library, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import size_rule, text
from kernelgraph.nodes import LIBRARY
from kernelgraph.nodes.dispatch import GROUP_SIZE, GROUPS_ACROSS, launch
from kernelgraph.nodes.flow import loop
from kernelgraph.nodes.images import write

# Ends the id of a view's copy of a node. No id in a file can.
_COPY = "."
_INPUTS = ("texture_input", "buffer_input", STATE)
_FORMATS = {each.scalar: str(each) for each in FORMATS.values() if each.pixel_bytes == 16}


@node("Editor")
def editor_view(
    scope: Scope,
    value: AnyValue,
    *,
    whole: SizeRule | None = size_rule("That of the image, for a thumbnail."),
    name: str | None = text("The name of the output."),
    size: SizeRule | None = size_rule("For a wire with no size of its own, or for a thumbnail."),
    length: SizeRule | None = size_rule("The same, where the wire feeds a buffer."),
    group_size: Size | None = GROUP_SIZE,
    groups_across: Size | None = GROUPS_ACROSS,
) -> None:
    """Writes any wire without loss. Given an image's `whole` size, it shrinks it to `size`."""
    builder, reach = scope.builder, reach_of(value)
    stated = scope.resolved(length, 1) if length else size and scope.resolved(size, 2)
    rank = min(reach.in_place).rank if reach.in_place else stated.rank if stated else 2
    if whole is None and reach.domain(rank):
        stated = None
    if not reach.grouped:
        group_size = groups_across = None
    if rank == 1 or isinstance(value, Bundle):
        stated = stated or (None if reach.domain(rank) else FixedSize((1,)))
        storing.write_buffer(
            scope, name or "", value, stated, launch(None, group_size, groups_across)
        )
        return
    if value.type.scalar is Scalar.BOOL:
        value = value.cast(Scalar.FLOAT)
    if whole is not None:
        if reach.grouped:
            raise NodeError("only its own thread can compute a pixel")
        extent = scope.extent(whole, "whole")
        pixel, full, small = (
            e.cast(Scalar.FLOAT) for e in (builder.place(2), extent, builder.extent(2))
        )
        centre = ((pixel + 0.5) * full / small).cast(Scalar.INT)
        value = builder.make(Form.READ, value.type, (centre, extent), value)
    settings = {"format": _FORMATS[value.type.scalar], "size": stated, "group_size": group_size}
    write.function(scope, value, name=name, color_space=None, kernel=None, **settings)


def _first_iteration(scope: Scope, **arguments: Any) -> tuple[Value, ...]:
    link, index, *initial = loop.function(Scope({}, is_trial=True), **arguments)
    return link, scope.builder.number(index.type, 0), *initial


# It stands in for each loop around a viewed wire.
_FIRST = replace(loop, type="editor_first_iteration", function=_first_iteration)
VIEW_LIBRARY: Library = {**LIBRARY, editor_view.type: editor_view, _FIRST.type: _FIRST}


def is_sink(graph: Graph, node_id: str) -> bool:
    definition = LIBRARY.get(graph.nodes[node_id].type)
    return definition is not None and definition.is_sink


def output_name(graph: Graph, sink: str) -> str:
    node = graph.nodes[sink]
    link = node.wires.get(STATE) if node.type == CLOSERS[STATE] else None
    key = link.node if link and link.node in graph.nodes else sink
    return outside_name(key, graph.nodes[key])


def updaters(graph: Graph, in_place: bool) -> list[str]:
    """The nodes that advance a state, and with `in_place` the writes that update an input."""
    names = {outside_name(key, each) for key, each in graph.nodes.items() if each.type in _INPUTS}
    return [
        key
        for key, each in graph.nodes.items()
        if is_sink(graph, key) and not each.muted
        if each.type == CLOSERS[STATE] or (in_place and outside_name(key, each) in names)
    ]


def gathers(graph: Graph, node_id: str) -> bool:
    definition = LIBRARY.get(graph.nodes[node_id].type)
    return definition is not None and definition.gathers


def without_idle_nodes(graph: Graph, viewed: Wire | None) -> Graph:
    """All that the preview can depend on. Inputs count unwired too, as they can give a size."""

    # Such a wire takes its size from a muted write too.
    shows_wire = viewed is not None and not is_sink(graph, viewed.node)

    def counts(node: Node) -> bool:
        definition = LIBRARY.get(node.type)
        if definition is None:
            return False
        return definition.declares or (definition.is_sink and (shows_wire or not node.muted))

    roots = [key for key, each in graph.nodes.items() if counts(each)]
    if viewed is None and not any(is_sink(graph, key) for key in roots):
        return graph  # with nothing to show, any fault may be the reason
    kept = with_ends(graph, [*roots, viewed.node] if viewed else roots)
    nodes = {key: each for key, each in graph.nodes.items() if key in kept}
    has_groups = any(each.type == GROUP for each in nodes.values())
    return replace(graph, nodes=nodes, groups=graph.groups if has_groups else {})


def view_graph(graph: Graph, wire: Wire, others: Collection[str] = ()) -> tuple[Graph, str]:
    """Only what feeds the wire and these other nodes, so that a fault elsewhere does not hide it.

    Also gives the new sink. A wire inside a loop is seen in the first iteration.
    """
    sink = fresh_id("view", graph.nodes)
    settings = _dispatch_downstream(graph, wire.node)
    # An output with an input's name would update it.
    named_inputs = (key for key, each in graph.nodes.items() if each.type in (*_INPUTS, "lut"))
    name = fresh_id(str(wire), {outside_name(key, graph.nodes[key]) for key in named_inputs})
    nodes = {
        **graph.nodes,
        sink: Node(editor_view.type, {**settings, "name": name}, {"value": wire}),
    }
    if around := [
        key
        for key in graph.upstream([wire.node])
        if nodes[key].type == LOOP and wire.node in loop_body(graph, key, partial(gathers, graph))
    ]:
        # The other nodes still need the whole loop, so the wire gets a copy of its own.
        inside = _to_copy(graph, wire.node, around)
        for key in (*inside, sink):
            own = nodes[key]
            wires = {
                p: Wire(w.node + _COPY, w.port) for p, w in own.wires.items() if w.node in inside
            }
            own = replace(
                own, type=_FIRST.type if key in around else own.type, inputs={**own.inputs, **wires}
            )
            nodes[key if key == sink else key + _COPY] = own
    whole, kept, pending = replace(graph, nodes=nodes), set[str](), {sink, *others}
    while pending:
        kept |= with_ends(whole, pending)
        rules = [
            rule for key in kept for rule in nodes[key].settings.values() if isinstance(rule, dict)
        ]
        named = {str(value) for rule in rules for value in rule.values()}
        named |= {outside_name(key, nodes[key]) for key in others}
        givers = (key for key, each in nodes.items() if each.type in (*_INPUTS, "parameter"))
        pending = {key for key in givers if outside_name(key, nodes[key]) in named} - kept
    return replace(graph, nodes={key: nodes[key] for key in sorted(kept)}, comments={}), sink


def original(node_id: str) -> str:
    return node_id.removesuffix(_COPY)


def owner(graph: Graph, viewed: Wire | None, node_id: str) -> str:
    """What happens in a view's own nodes belongs to the one that they copy or show."""
    return original(node_id) if viewed is None or original(node_id) in graph.nodes else viewed.node


def _to_copy(graph: Graph, viewed: str, around: Collection[str]) -> set[str]:
    """What lies between these loops and the viewed node. Other loops go whole or not at all."""
    others = {end: start for end, start in pairs(graph, LOOP).items() if start not in around}
    firsts, lasts = {*around}, {viewed}
    while True:
        inside = graph.downstream(firsts) & graph.upstream(lasts)
        halves = {
            end: start for end, start in others.items() if (end in inside) != (start in inside)
        }
        if halves.keys() <= lasts and {*halves.values()} <= firsts:
            return inside
        firsts.update(halves.values())
        lasts.update(halves)


def _dispatch_downstream(graph: Graph, node_id: str) -> dict[str, Any]:
    """The size and the groups of the first write that the node feeds, or of the graph's first."""
    sinks = [key for key in sorted(graph.nodes) if is_sink(graph, key)]
    fed = graph.downstream([node_id])
    for sink in sorted(sinks, key=lambda key: key not in fed)[:1]:
        own = graph.nodes[sink].settings
        found = {
            name: own[name]
            for name in ("size", "length", "group_size", "groups_across")
            if name in own
        }
        inputs = [key for key in sorted(graph.upstream([sink])) if graph.nodes[key].type in _INPUTS]
        if inputs and not found.keys() & {"size", "length"}:
            found["size"] = {"input": outside_name(inputs[0], graph.nodes[inputs[0]])}
        return found
    return {}


def shrunk(view: Graph, sink: str, whole: Size, bounds: Size) -> Graph:
    """A view graph that computes only the pixels of a thumbnail within these bounds."""
    scale = min(1, bounds[0] / whole[0], bounds[1] / whole[1])
    size = [max(1, round(side * scale)) for side in whole]
    small = view.nodes[sink].with_settings(whole=list(whole), size=size, length=None)
    return view.with_nodes({sink: small})
