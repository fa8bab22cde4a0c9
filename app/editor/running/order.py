"""What the Run dialog asks for, and the command line that does it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kernelgraph.app.batches.matching import is_many
from kernelgraph.app.batches.planning import plan
from kernelgraph.app.editing.numbers import exact_text
from kernelgraph.graphs.datatypes import Numbers
from kernelgraph.graphs.diagnostics import FileError
from kernelgraph.graphs.ir.program import Program


@dataclass(frozen=True)
class RunOrder:
    inputs: Mapping[str, Path]
    parameters: Mapping[str, Numbers]
    outputs: Mapping[str, Path]
    steps: int

    def arguments(self) -> list[str]:
        """What follows `kernelgraph run GRAPH`. Each is one word, as a name may start with "-"."""
        words = [f"--in={name}={path}" for name, path in self.inputs.items()]
        for name, numbers in self.parameters.items():
            words.append(f"--set={name}={','.join(map(exact_text, numbers))}")
        words += (f"--out={name}={path}" for name, path in self.outputs.items())
        return words + [f"--steps={self.steps}"] * (self.steps != 1)

    def files(self, program: Program) -> list[Path]:
        """All that it will write."""
        if not self.outputs:
            raise FileError("name a file for at least one output")
        patterns = {name: path for name, path in self.inputs.items() if is_many(path)}
        if not patterns:
            return list(self.outputs.values())
        items = plan(program, patterns, list(self.outputs.items()), self.inputs.values())
        return [path for item in items for _, path in item.outputs]
