"""What a draft's wires are computed from. Only lowering the graph tells."""

from typing import NamedTuple

from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.compiler.lower import lower
from kernelgraph.graphs.compiler.options import Options
from kernelgraph.graphs.ir.expr import Reach
from kernelgraph.graphs.ir.program import Program
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.nodekit.nodedef import AnyValue, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.storing import threads_reach
from kernelgraph.nodes import LIBRARY


class Survey(NamedTuple):
    program: Program
    # By each probe's id in the flat graph.
    reaches: dict[str, Reach]


def probe_on(wire: Wire) -> Node:
    return Node("probe", inputs={"value": wire})


def surveyed(graph: Graph) -> Survey:
    """For a graph with probes in it."""
    reaches = {}

    @node("")
    def probe(scope: Scope, value: AnyValue) -> None:
        if not scope.is_trial:
            reaches[scope.node] = threads_reach(scope, value)

    return Survey(lower(check(graph, {**LIBRARY, probe.type: probe}), Options(False)), reaches)
