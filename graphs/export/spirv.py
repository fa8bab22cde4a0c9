"""A Vulkan module for each kernel."""

from collections.abc import Iterator
from pathlib import PurePath

from kernelgraph.graphs.export.manifest import describe, manifest_files
from kernelgraph.graphs.export.qsb import baked
from kernelgraph.graphs.export.target import Exportable, File, Target


def _files(source: Exportable) -> Iterator[File]:
    shader, manifest = source.shader, describe(source, "spirv")
    for index, kernel in enumerate(manifest["kernels"]):
        if index:
            kernel["file"] = f"{source.stem}.{index}{PurePath(source.file_name).suffix}"
        kernel["defines"] = {}
        with baked(shader, index, shader.kernel_text(index), "SPIR-V") as package:
            module = package.extract("spirv,100")
        yield File(kernel["file"], module)
    yield from manifest_files(source, manifest)


TARGET = Target("spirv", "SPIR-V for Vulkan", ".spv", _files, is_binary=True)
