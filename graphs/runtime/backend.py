"""What every backend offers for a bound program."""

from collections.abc import Mapping
from typing import Protocol

from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.ir.program import UniformKey
from kernelgraph.graphs.runtime.profile import Span


class Runner(Protocol):
    """Callers check names, shapes and bounds first. Arrays have a channel axis."""

    backend: str
    timer: str
    # Compiling and uploading, as they happened when the runner was made.
    setup_spans: list[Span]

    def step(self, count: int) -> None: ...

    def timed_step(self, count: int) -> list[Span]:
        """Steps, waits, and gives a span for each run of each kernel."""

    def wait(self) -> None: ...

    def set_values(self, values: Mapping[UniformKey, Array]) -> None: ...

    def upload(self, name: str, patch: Array, at: Size) -> None: ...

    def read_input(self, name: str) -> Array: ...

    def read_output(self, name: str) -> Array: ...

    def close(self) -> None: ...
