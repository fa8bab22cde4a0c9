"""The shader as the product runs it."""

import warnings
from collections.abc import Iterator

from kernelgraph.graphs.diagnostics import GraphError, Notice
from kernelgraph.graphs.export.manifest import describe, manifest_files
from kernelgraph.graphs.export.target import Exportable, File, Target


def _files(source: Exportable) -> Iterator[File]:
    yield File(source.file_name, source.shader.text)
    try:
        manifest = describe(source, "glsl")
    except GraphError as error:
        # The shader's header still tells a person how to run it.
        warnings.warn(f"the shader has no manifest, because of {error}", Notice, 1)
    else:
        yield from manifest_files(source, manifest)


TARGET = Target("glsl", "GLSL for OpenGL 4.3", ".comp", _files)
