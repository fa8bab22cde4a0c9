"""Checks a graph with groups, and says what that means for the nodes at one level of them."""

from collections.abc import Mapping
from dataclasses import replace

from kernelgraph.graphs.compiler.check import Checked, TypedNode, check_flat
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import Diagnostic, quoted
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.model.groups import GROUP_INPUT, GROUP_OUTPUT, flattened, level_of, ports_of
from kernelgraph.graphs.nodekit.nodedef import Library


def check(
    graph: Graph,
    library: Library,
    image_scalars: Mapping[str, Scalar] | None = None,
    path: tuple[str, ...] = (),
) -> Checked:
    """`image_scalars` says, by name, which inputs of undeclared format hold integers.

    `path` leads through group nodes to the level that the result describes.
    """
    if not graph.groups:
        return check_flat(graph, library, image_scalars or {}, {})
    expanded = flattened(graph)
    plain = replace(graph, nodes=expanded.nodes, comments={})
    flat = check_flat(plain, library, image_scalars or {}, expanded.faults)
    level = Checked(level_of(graph, path), library, flat.image_scalars, root=graph, path=path)
    level = replace(level, expanded=expanded, whole=flat)
    for key, node in level.graph.nodes.items():
        own = level.prefix + key
        if own in flat.nodes:
            level.nodes[key] = flat.nodes[own]
        elif (group := expanded.opened.get(own)) and (definition := level.definition(node)):
            inputs, outputs = (
                {
                    port: typed.outputs["out"]
                    for port in ports_of(group, kind)
                    if (typed := flat.nodes.get(f"{own}.{port}")) and "out" in typed.outputs
                }
                for kind in (GROUP_INPUT, GROUP_OUTPUT)
            )
            level.nodes[key] = TypedNode(definition, node.settings, {}, inputs, outputs)
    level.diagnostics.extend(filter(None, (at_level(level, each) for each in flat.diagnostics)))
    return level


def at_level(checked: Checked, fault: Diagnostic) -> Diagnostic | None:
    """A fault of the flat graph, on the node of this level that holds it, if one does."""
    if fault.node is None:
        return fault
    if (key := checked.holder(fault.node)) is None:
        return None
    inner = fault.node.removeprefix(f"{checked.prefix}{key}")[1:]
    return Diagnostic(key, f"in {quoted(inner)}: {fault.message}" if inner else fault.message)
