"""Checks the data for a Plan, and works out its sizes, before any backend sees it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.compiler.schedule import Kernel
from kernelgraph.graphs.datatypes import Array, Size, to_numbers
from kernelgraph.graphs.diagnostics import (
    DataError,
    Diagnostic,
    GraphError,
    NodeError,
    quoted,
    unknown,
)
from kernelgraph.graphs.ir.expr import Form
from kernelgraph.graphs.ir.program import (
    FixedSize,
    ImageInput,
    ParameterSize,
    Program,
    ScaledSize,
    SharedSize,
    UniformKey,
    Write,
)
from kernelgraph.graphs.runtime.pixels import Image

MAX_SIDE = 65536


@dataclass(frozen=True, eq=False)
class Binding:
    shader: Shader
    images: Mapping[str, Image]
    values: Mapping[UniformKey, Array]
    sizes: Mapping[Kernel, Size]

    @property
    def writes(self) -> dict[str, tuple[Write, Size]]:
        return {
            write.name: (write, size)
            for kernel, size in self.sizes.items()
            for write in kernel.writes
        }

    def color_space(self, write: Write) -> str:
        """Its own label, or that of the images it reads. Linear wins among several."""
        program = self.shader.plan.program
        labels = {
            program.images[name].color_space or self.images[name].color_space
            for name in write.value.reach.images
        }
        inherited = next((label for label in ("linear", "srgb", "data") if label in labels), "srgb")
        return write.color_space or inherited


@contextmanager
def about_input(name: str) -> Iterator[None]:
    try:
        yield
    except NodeError as error:
        raise DataError(f"input {quoted(name)}: {error}") from None


def needed_images(shader: Shader) -> list[ImageInput]:
    """The inputs that are read, or that size an output."""
    plan = shader.plan
    names = {image.name for kernel in plan.kernels for image in kernel.images}
    names |= {kernel.size.image for kernel in plan.kernels if isinstance(kernel.size, ScaledSize)}
    return [plan.program.images[name] for name in sorted(names)]


def parameter_values(program: Program, given: Mapping[str, object]) -> dict[UniformKey, Array]:
    """Every uniform's value: the given one, or else its default."""
    values = {key: uniform.default for key, uniform in program.uniforms.items()}
    for name, value in given.items():
        if name not in program.uniforms:
            raise DataError(unknown("parameter", str(name), program.parameters))
        with about_input(name):
            values[name] = program.uniforms[name].type.array(to_numbers(value))
    return values


def bind(
    shader: Shader, images: Mapping[str, Image], values: Mapping[UniformKey, Array]
) -> Binding:
    program = shader.plan.program
    for kernel in shader.plan.kernels:
        for write in kernel.writes:
            if isinstance(write.size, SharedSize):
                cure = "set its size, or give images of one size"
                _require_one_size(write.node, write.size.images, images, cure)
        for expr in kernel.expressions:
            if expr.op is Form.READ:
                node = min(program.origins[expr])
                _require_one_size(node, expr.attr.reach.domain, images, "sample each on its own")
    sizes = {kernel: _kernel_size(kernel, images, values) for kernel in shader.plan.kernels}
    return Binding(shader, images, values, sizes)


def _require_one_size(
    node: str, names: frozenset[str], images: Mapping[str, Image], cure: str
) -> None:
    if len({images[name].size for name in names}) > 1:
        sizes = ", ".join(
            "{} is {}x{}".format(quoted(name), *images[name].size) for name in sorted(names)
        )
        raise GraphError(Diagnostic(node, f"it reads images of different sizes ({sizes}); {cure}"))


def _kernel_size(
    kernel: Kernel, images: Mapping[str, Image], values: Mapping[UniformKey, Array]
) -> Size:
    sides: tuple[float, float]
    match kernel.size:
        case FixedSize(size):
            sides = size
        case SharedSize(names):
            sides = images[min(names)].size
        case ScaledSize(name, (across, down)):
            width, height = images[name].size
            sides = (
                max(1, math.floor(width * across + 0.5)),
                max(1, math.floor(height * down + 0.5)),
            )
        case ParameterSize(name):
            sides = float(values[name][0]), float(values[name][-1])
    if not all(1 <= side <= MAX_SIDE and side == int(side) for side in sides):
        message = "its size is {:g}x{:g}, but sides are whole numbers from 1 to {}"
        raise GraphError(Diagnostic(kernel.writes[0].node, message.format(*sides, MAX_SIDE)))
    return int(sides[0]), int(sides[1])
