"""One WGSL module, with an entry point for each kernel."""

from collections.abc import Iterator

from kernelgraph.graphs.export.comments import opening
from kernelgraph.graphs.export.manifest import (
    describe,
    grey_textures,
    manifest_files,
    without_samplers,
)
from kernelgraph.graphs.export.target import Exportable, File, Target
from kernelgraph.graphs.translation.kernels import to_wgsl


def _files(source: Exportable) -> Iterator[File]:
    text, entries = to_wgsl(source.shader, grey=grey_textures(source.shader))
    yield File(source.file_name, opening(source, "All bindings are in group 0.") + text)
    manifest = without_samplers(describe(source, "wgsl"))
    for kernel, entry in zip(manifest["kernels"], entries, strict=True):
        kernel["entry"], kernel["defines"] = entry, {}
    yield from manifest_files(source, manifest)


TARGET = Target("wgsl", "WGSL for WebGPU", ".wgsl", _files)
