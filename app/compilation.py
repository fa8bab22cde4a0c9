"""From a graph and its data to a Binding: the path that the API, CLI and editor share."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from kernelgraph.app.examples import locate
from kernelgraph.graphs.compiler.check import check
from kernelgraph.graphs.compiler.glsl import Shader, emit
from kernelgraph.graphs.compiler.pipeline import build_shader, check_without_data
from kernelgraph.graphs.diagnostics import (
    DataError,
    Diagnostic,
    FileError,
    GraphError,
    NodeError,
    quoted,
    unknown,
)
from kernelgraph.graphs.files.data import read_data
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.program import ImageInput
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.model.nodedef import Library
from kernelgraph.graphs.runtime.binding import (
    Binding,
    about_input,
    bind,
    needed_images,
    parameter_values,
)
from kernelgraph.graphs.runtime.pixels import Image, to_image
from kernelgraph.nodes import LIBRARY

ImageLoader = Callable[[Path, Format | None], Image]


def load_image(path: Path, declared: Format | None) -> Image:
    data = read_data(path)
    try:
        return to_image(data.array, declared, data.color_space)
    except NodeError as error:
        raise FileError(f"{path}: {error}") from None


class Compilation:
    """A graph's shader, and its variants for integer data."""

    def __init__(self, graph: Graph, live: bool = False, library: Library = LIBRARY) -> None:
        self.graph = graph
        self.shader = build_shader(check_without_data(graph, library), live)
        self._library = library
        self._live = live
        self._variants = [self.shader]

    def source(self, parameters: Mapping[str, object]) -> str:
        """The shader's text, with these parameter values in its header."""
        plan = self.shader.plan
        return emit(plan, parameter_values(plan.program, parameters)).text

    def bind(self, given: Mapping[str, object], load: ImageLoader = load_image) -> Binding:
        """`given` has arrays or paths for images, and numbers for parameters."""
        program = self.shader.plan.program
        for name in given:
            if name not in program.images and name not in program.uniforms:
                names = [*program.images, *program.parameters]
                raise DataError(unknown("input or parameter", str(name), names))
        values = parameter_values(
            program, {name: value for name, value in given.items() if name not in program.images}
        )
        images = {
            image.name: self._image(image, given.get(image.name), load)
            for image in needed_images(self.shader)
        }
        return bind(self._variant(images), images, values)

    def _image(self, image: ImageInput, given: object, load: ImageLoader) -> Image:
        if isinstance(given, str | os.PathLike):
            path = Path(given)
        elif given is not None:
            with about_input(image.name):
                return to_image(given, image.format)
        elif image.path:
            path = locate(self.graph, image.path)
        else:
            message = f"it has no image; set its path, or give the input {quoted(image.name)}"
            raise GraphError(Diagnostic(image.node, message))
        try:
            return load(path, image.format)
        except FileError as error:
            raise GraphError(Diagnostic(image.node, str(error))) from None

    def _variant(self, images: Mapping[str, Image]) -> Shader:
        scalars = {name: image.format.scalar for name, image in images.items()}
        for shader in self._variants:
            declared = shader.plan.program.images
            if all(declared[name].scalar is scalar for name, scalar in scalars.items()):
                return shader
        assumed = {name: image.scalar for name, image in self.shader.plan.program.images.items()}
        self._variants.append(
            build_shader(check(self.graph, self._library, assumed | scalars), self._live)
        )
        return self._variants[-1]
