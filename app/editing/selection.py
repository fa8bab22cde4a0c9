"""Some of a graph's nodes and comments."""

from dataclasses import dataclass

from kernelgraph.graphs.model.graph import Graph


@dataclass(frozen=True)
class Selection:
    nodes: frozenset[str] = frozenset()
    comments: frozenset[str] = frozenset()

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
        )

    def __bool__(self) -> bool:
        return bool(self.nodes or self.comments)

    def __le__(self, other: "Selection") -> bool:
        return self.nodes <= other.nodes and self.comments <= other.comments

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.nodes | other.nodes, self.comments | other.comments)

    def __xor__(self, other: "Selection") -> "Selection":
        return Selection(self.nodes ^ other.nodes, self.comments ^ other.comments)
