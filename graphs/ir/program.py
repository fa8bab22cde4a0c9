"""A whole graph in IR: what it takes, and what it writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from kernelgraph.graphs.datatypes import Array, Scalar, Size, ValueType
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.expr import Expr

DEFAULT_SIZE = (512, 512)


@dataclass(frozen=True)
class FixedSize:
    size: Size


@dataclass(frozen=True)
class SharedSize:
    """The size of these input images, which must all agree."""

    images: frozenset[str]


@dataclass(frozen=True)
class ScaledSize:
    image: str
    scale: tuple[float, float]


@dataclass(frozen=True)
class ParameterSize:
    parameter: str


SizeRule: TypeAlias = FixedSize | SharedSize | ScaledSize | ParameterSize
# A parameter's name, or the (node, port) of a number that the editor keeps adjustable.
UniformKey: TypeAlias = str | tuple[str, str]


@dataclass(frozen=True)
class ImageInput:
    name: str
    node: str
    scalar: Scalar
    format: Format | None
    path: str
    edge: str
    color_space: str | None


@dataclass(frozen=True, eq=False)
class Uniform:
    key: UniformKey
    node: str
    type: ValueType
    default: Array


@dataclass(frozen=True, eq=False)
class Write:
    name: str
    node: str
    value: Expr
    format: Format
    size: SizeRule
    color_space: str | None


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    # Unused inputs are listed too, so that giving one a value is no fault.
    images: Mapping[str, ImageInput]
    uniforms: Mapping[UniformKey, Uniform]
    writes: tuple[Write, ...]
    origins: Mapping[Expr, set[str]]
    labels: Mapping[Expr, tuple[str, ...]]

    @property
    def parameters(self) -> dict[str, Uniform]:
        return {key: uniform for key, uniform in self.uniforms.items() if isinstance(key, str)}
