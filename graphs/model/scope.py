"""What a node definition can ask of the program that it is part of."""

from collections.abc import Mapping
from dataclasses import replace

from kernelgraph.graphs.datatypes import Numbers, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.expr import Builder, Expr, Form
from kernelgraph.graphs.ir.program import (
    DEFAULT_SIZE,
    FixedSize,
    ImageInput,
    SharedSize,
    SizeRule,
    Uniform,
    UniformKey,
    Write,
)

# OpenGL guarantees a uniform block of 16 KiB, and a member takes 16 bytes at most.
_MAX_ADJUSTABLE = 1000


class Scope:
    """Collects a program's inputs and writes while its nodes are built, one after another."""

    def __init__(self, image_scalars: Mapping[str, Scalar], live: bool = False) -> None:
        self.builder = Builder()
        self.images: dict[str, ImageInput] = {}
        self.uniforms: dict[UniformKey, Uniform] = {}
        self.writes: dict[str, Write] = {}
        self._image_scalars = image_scalars
        self._live = live

    @property
    def node(self) -> str:
        """The id of the node that is being built."""
        return self.builder.node or ""

    def literal(self, port: str, value_type: ValueType, numbers: Numbers) -> Expr:
        """A number that the user typed. While editing it is a uniform, to spare recompiling."""
        components = value_type.array(numbers)
        if self._live and len(self.uniforms) < _MAX_ADJUSTABLE:
            return self._uniform(Uniform((self.node, port), self.node, value_type, components))
        return self.builder.constant(value_type, components)

    def parameter(self, name: str | None, value_type: ValueType, default: Numbers) -> Expr:
        name = name or self.node
        uniform = Uniform(name, self.node, value_type, value_type.array(default))
        twin = self.uniforms.get(name)
        if twin and twin.type == value_type and twin.default.tobytes() == uniform.default.tobytes():
            return self._uniform(twin)
        self._claim(name)
        return self._uniform(uniform)

    def image(
        self,
        name: str | None,
        image_format: Format | None,
        path: str,
        edge: str,
        color_space: str | None,
    ) -> Expr:
        """Declares an input image, and gives its four components at the current pixel."""
        name = name or self.node
        assumed = self._image_scalars.get(name, Scalar.FLOAT)
        scalar = image_format.scalar if image_format else assumed
        image = ImageInput(name, self.node, scalar, image_format, path, edge, color_space)
        twin = self.images.get(name)
        if twin is None or replace(twin, node=self.node) != image:
            self._claim(name)
            self.images[name] = image
        return self.builder.make(Form.LOAD, ValueType(scalar, 4), (self.builder.pixel,), name)

    def write(
        self,
        name: str | None,
        value: Expr,
        image_format: Format,
        size: SizeRule | None,
        color_space: str | None,
    ) -> None:
        name = name or self.node
        if name in self.writes:
            raise NodeError(
                f"node {quoted(self.writes[name].node)} already writes an output "
                f"named {quoted(name)}"
            )
        if size is None:
            images = value.reach.images or value.reach.measured
            size = SharedSize(images) if images else FixedSize(DEFAULT_SIZE)
        self.writes[name] = Write(name, self.node, value, image_format, size, color_space)

    def _uniform(self, uniform: Uniform) -> Expr:
        self.uniforms[uniform.key] = uniform
        return self.builder.make(Form.UNIFORM, uniform.type, attr=uniform.key)

    def _claim(self, name: str) -> None:
        if other := self.images.get(name) or self.uniforms.get(name):
            raise NodeError(
                f"node {quoted(other.node)} already declares a different input named {quoted(name)}"
            )
