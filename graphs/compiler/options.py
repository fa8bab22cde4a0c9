"""What a graph is compiled for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, TypeAlias

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.program import Record, UniformKey
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.scope import Scope


class Placement(Enum):
    """Where a wire that is read at other places is computed."""

    INLINE = auto()  # at each read
    TILE = auto()  # once for each work group, into shared memory
    STORE = auto()  # once, by a kernel of its own


# For each node, its outputs by name.
Wires: TypeAlias = dict[str, dict[str, Value]]


class Watch(Protocol):
    """Adds stores that record what a program does."""

    @property
    def takes_idle_nodes(self) -> bool:
        """Whether the nodes that feed no write are built too."""

    def add_to(self, scope: Scope, advancing: Wires, showing: Wires) -> Iterable[Record]: ...


@dataclass(frozen=True)
class Options:
    # Typed numbers become uniforms, so that the text stays the same while they change.
    live: bool = False
    keywords: Mapping[str, bool] = field(default_factory=dict)
    # Filters are made for these values of the parameters, and for the defaults of the others.
    values: Mapping[UniformKey, Array] = field(default_factory=dict)
    # Or for any up to each parameter's max.
    is_general: bool = False
    # A node that does its work two times, for the profiler.
    twice: str | None = None
    # Overrules the costs, wherever its choice is possible.
    forced: Callable[[Expr], Placement] | None = None
    watch: Watch | None = None
