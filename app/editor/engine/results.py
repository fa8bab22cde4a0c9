"""What the window asks of the engine, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import Diagnostic
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.profile import Span


@dataclass(frozen=True, eq=False)
class Picture:
    name: str
    format: Format
    size: Size
    color_space: str
    # How many channels mean something. A viewed wire may have fewer than its format.
    components: int
    # A texture that stays as it is while the picture lives, or the NumPy backend's array.
    data: Lease | Array


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run. It has a picture, or else the faults that prevented one."""

    picture: Picture | None = None
    # The first image that the picture is made from.
    before: Picture | None = None
    faults: tuple[Diagnostic, ...] = ()
    spans: tuple[Span, ...] = ()
    device: str = ""
    # The inputs whose files turned out to hold integers.
    image_scalars: Mapping[str, Scalar] = field(default_factory=dict)
