"""What a target is given, and what it gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError
from kernelgraph.graphs.ir.program import Program
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.contents import Contents

_MOST_KEYWORDS = 6


class File(NamedTuple):
    name: str
    content: str | bytes


@dataclass(frozen=True, eq=False)
class Exportable:
    """A graph with its settings, on its way to a file."""

    # That of the first file. The others go beside it.
    file_name: str
    # With the chosen keywords. Its `values` are those of the parameters.
    shader: Shader
    # The same for other keywords.
    variant: Callable[[Mapping[str, bool]], Shader]
    # The data that the graph itself has for an input.
    own_data: Callable[[Program, Resource], Contents | None]
    # The node that declares each keyword.
    keyword_nodes: Mapping[str, str]

    @property
    def stem(self) -> str:
        return PurePath(self.file_name).stem

    @cached_property
    def variants(self) -> list[Shader]:
        """One for each combination of keywords, the chosen one first."""
        chosen = dict(sorted(self.shader.plan.program.keywords.items()))
        if len(chosen) > _MOST_KEYWORDS:
            message = (
                "this target holds a shader for each combination of keywords, so it takes "
                f"{_MOST_KEYWORDS} keywords at most, not {len(chosen)}"
            )
            raise GraphError(Diagnostic(self.keyword_nodes.get(max(chosen)), message))
        _, *others = product(*((is_on, not is_on) for is_on in chosen.values()))
        return [self.shader, *(self.variant(dict(zip(chosen, on, strict=True))) for on in others)]


@dataclass(frozen=True)
class Target:
    # As `--target` takes it.
    name: str
    title: str
    # That of its first file.
    suffix: str
    # The shader comes first. Printing takes only that, so what follows it is not even made.
    # What the target cannot express is a GraphError that names the node.
    files: Callable[[Exportable], Iterator[File]]
    is_binary: bool = False
