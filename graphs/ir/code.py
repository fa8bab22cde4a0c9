"""A user's own GLSL function, as the compiler holds it."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.ir.resources import Resource


class Word(Enum):
    SPACE = auto()  # comments too
    NAME = auto()
    FIELD = auto()
    OTHER = auto()
    # These four are parts of the entry's use of a buffer, and the token's `text` is its name.
    BUFFER = auto()  # its whole declaration
    ELEMENT_START = auto()
    ELEMENT_END = auto()
    LENGTH = auto()


class Token(NamedTuple):
    kind: Word
    text: str
    offset: int


class Passing(Enum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    TEXTURE = "texture"
    BUFFER = "buffer"


class Argument(NamedTuple):
    name: str
    passing: Passing
    # Of a texture, what a fetch gives; of a buffer, an element.
    type: WireType
    rank: int = 0


@dataclass(frozen=True)
class UserCode:
    text: str
    entry: str
    returns: WireType | None
    arguments: tuple[Argument, ...]
    # The graph's structs that it names.
    structs: tuple[Composite, ...]
    tokens: tuple[Token, ...] = field(repr=False, compare=False)
    # Its functions, constants, structs and macros.
    own_names: tuple[str, ...] = field(repr=False, compare=False)
    macros: tuple[str, ...] = field(repr=False, compare=False)
    uses_ids: bool = field(repr=False, compare=False)

    @property
    def results(self) -> dict[str, WireType]:
        written = (Passing.OUT, Passing.INOUT)
        found = {"out": self.returns} if self.returns else {}
        return found | {each.name: each.type for each in self.arguments if each.passing in written}


class Call(NamedTuple):
    """The expression's arguments are the leaves of its values, and the lengths of its buffers."""

    source: UserCode
    node: str
    # One for each texture and buffer argument.
    resources: tuple[Resource, ...]
