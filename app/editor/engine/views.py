"""Graphs that show one wire of another graph, whole or as a thumbnail."""

from dataclasses import replace
from typing import Annotated, Any

from kernelgraph.app.editing.edits import fresh_id, outside_name
from kernelgraph.graphs.datatypes import Scalar, Size
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import SizeRule
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.model.nodedef import Anything, Library, node
from kernelgraph.graphs.model.ports import Accepts
from kernelgraph.graphs.model.scope import Scope
from kernelgraph.graphs.model.settings import size_rule, text
from kernelgraph.nodes import LIBRARY
from kernelgraph.nodes.images import write

_FORMATS = {each.scalar: str(each) for each in FORMATS.values() if each.pixel_bytes == 16}


@node("Editor")
def editor_view(
    scope: Scope,
    value: Anything,
    whole: Annotated[Expr | None, Accepts((Scalar.INT,), 2)] = None,
    *,
    name: str | None = text("The name of the output."),
    size: SizeRule | None = size_rule("For a wire with no size of its own, or for a thumbnail."),
) -> None:
    """Writes any wire without loss. Given the wire's `whole` size, it shrinks it to `size`."""
    if value.type.scalar is Scalar.BOOL:
        value = value.cast(Scalar.FLOAT)
    builder = scope.builder
    if whole is not None:
        pixel, full, small = (e.cast(Scalar.FLOAT) for e in (builder.pixel, whole, builder.extent))
        centre = ((pixel + 0.5) * full / small).cast(Scalar.INT)
        value = builder.make(Form.READ, value.type, (centre, whole), value)
    elif value.reach.domain:
        size = None
    image_format = _FORMATS[value.type.scalar]
    write.function(scope, value, name=name, format=image_format, size=size, color_space=None)


VIEW_LIBRARY: Library = {**LIBRARY, editor_view.type: editor_view}


def is_sink(graph: Graph, node_id: str) -> bool:
    definition = LIBRARY.get(graph.nodes[node_id].type)
    return definition is not None and not definition.outputs


def view_graph(graph: Graph, wire: Wire) -> tuple[Graph, str]:
    """Only what feeds the wire, so that a fault elsewhere does not hide it; and the new sink."""
    sink = fresh_id("view", graph.nodes)
    settings = {"name": str(wire), "size": _size_downstream(graph, wire.node)}
    view = Node(editor_view.type, inputs={"value": wire}).with_settings(**settings)
    sizing = settings["size"].values() if isinstance(settings["size"], dict) else ()
    named = [
        key
        for key, each in graph.nodes.items()
        if outside_name(key, each) in sizing and each.type in ("texture_input", "parameter")
    ]
    kept = {key: graph.nodes[key] for key in sorted(graph.upstream([wire.node, *named]))}
    return replace(graph, nodes={**kept, sink: view}, comments={}), sink


def _size_downstream(graph: Graph, node_id: str) -> Any:
    """The size of the first write that the node feeds, or else of the graph's first."""
    sinks = [key for key in sorted(graph.nodes) if is_sink(graph, key)]
    fed = graph.downstream([node_id])
    for sink in sorted(sinks, key=lambda key: key not in fed)[:1]:
        if size := graph.nodes[sink].settings.get("size"):
            return size
        for key in sorted(graph.upstream([sink])):
            if graph.nodes[key].type == "texture_input":
                return {"input": outside_name(key, graph.nodes[key])}
    return None


def shrunk(view: Graph, sink: str, whole: Size, bounds: Size) -> Graph:
    """A view graph that computes only the pixels of a thumbnail within these bounds."""
    scale = min(1, bounds[0] / whole[0], bounds[1] / whole[1])
    size = [max(1, round(side * scale)) for side in whole]
    small = view.nodes[sink].with_input("whole", list(whole)).with_settings(size=size)
    return view.with_nodes({sink: small})
