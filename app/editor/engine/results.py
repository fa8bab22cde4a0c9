"""What the window asks of the engine, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.graphs.composites import WireType
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import Diagnostic
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.profile import Span


@dataclass(frozen=True, eq=False)
class Picture:
    name: str
    footprint: Footprint
    element: WireType
    color_space: str
    # How many channels mean something. A viewed wire may have fewer than its format.
    components: int
    # A texture that stays as it is while the picture lives; an array for a buffer, or from NumPy.
    data: Lease | Array

    @property
    def format(self) -> Format | None:
        """None for a buffer."""
        return self.footprint.format

    @property
    def size(self) -> Size:
        return self.footprint.size

    @property
    def noun(self) -> str:
        return "buffer" if self.format is None else "volume" if len(self.size) == 3 else "image"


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
