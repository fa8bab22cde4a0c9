"""A graph with its data, which the debugger compiles anew with what it wants to see."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TypeAlias

from kernelgraph.app.compilation import Compilation, Loader
from kernelgraph.app.datafiles import load_contents
from kernelgraph.graphs.compiler.options import Watch
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.nodekit.nodedef import Library
from kernelgraph.graphs.runtime.backend import Runner
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.nodes import LIBRARY

AnyRunner: TypeAlias = Runner | DeviceRunner
# Gives a runner for a binding: at its first step, or on the state that an editor has reached.
Start: TypeAlias = Callable[[Binding], AbstractContextManager[AnyRunner]]


@dataclass(frozen=True)
class Subject:
    graph: Graph
    given: Mapping[str, object] = field(default_factory=dict)
    load: Loader = load_contents
    library: Library = field(default_factory=lambda: LIBRARY)
    live: bool = False

    def compiled(self, watch: Watch | None = None) -> Compilation:
        return Compilation(self.graph, self.live, self.library, watch)

    def bound(self, watch: Watch | None = None) -> Binding:
        return self.compiled(watch).bind(self.given, self.load)


def read(runner: AnyRunner, resource: Resource) -> Array:
    return (
        runner.read(resource)
        if isinstance(runner, DeviceRunner)
        else runner.read(resource).result()
    )


def place_text(place: Size) -> str:
    noun = ("element", "pixel", "voxel")[len(place) - 1]
    return f"{noun} {place[0]}" if len(place) == 1 else f"{noun} {place}"


def values_text(values: Array) -> str:
    texts = [str(each).lower() for each in values]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
