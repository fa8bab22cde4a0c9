"""Some of a graph's nodes, comments and wires."""

from dataclasses import dataclass

from kernelgraph.app.editing.shapes import Socket
from kernelgraph.graphs.model.graph import Graph


@dataclass(frozen=True)
class Selection:
    nodes: frozenset[str] = frozenset()
    comments: frozenset[str] = frozenset()
    # By the input that each ends at. They can only be cut, so alone they make no selection true.
    wires: frozenset[Socket] = frozenset()

    @staticmethod
    def of(*node_ids: str) -> "Selection":
        return Selection(frozenset(node_ids))

    @staticmethod
    def everything(graph: Graph) -> "Selection":
        return Selection(frozenset(graph.nodes), frozenset(graph.comments))

    @property
    def single(self) -> str | None:
        """The node, if exactly one is selected."""
        return next(iter(self.nodes)) if len(self.nodes) == 1 else None

    def within(self, graph: Graph) -> "Selection":
        return Selection(
            frozenset(key for key in self.nodes if key in graph.nodes),
            frozenset(key for key in self.comments if key in graph.comments),
            frozenset(end for end in self.wires if _is_wired(graph, end)),
        )

    def __bool__(self) -> bool:
        return bool(self.nodes or self.comments)

    def __le__(self, other: "Selection") -> bool:
        return self | other == other

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(
            self.nodes | other.nodes, self.comments | other.comments, self.wires | other.wires
        )

    def __xor__(self, other: "Selection") -> "Selection":
        return Selection(
            self.nodes ^ other.nodes, self.comments ^ other.comments, self.wires ^ other.wires
        )


def _is_wired(graph: Graph, end: Socket) -> bool:
    return end.node in graph.nodes and end.port in graph.nodes[end.node].wires
