"""HLSL for shader model 5, with a register for each binding."""

from collections.abc import Iterator

from kernelgraph.graphs.export.comments import opening, sections
from kernelgraph.graphs.export.manifest import (
    describe,
    grey_textures,
    manifest_files,
    without_samplers,
)
from kernelgraph.graphs.export.shader_model import require_shader_model_5
from kernelgraph.graphs.export.target import Exportable, File, Target
from kernelgraph.graphs.translation.hlsl import HlslOptions
from kernelgraph.graphs.translation.kernels import to_hlsl

_IMAGE_FORMAT = """\
// Direct3D takes an image's format from its view. For Vulkan, define this as the compiler's
// attribute, such as glslang's [[spv::format_##format]].
#ifndef IMAGE_FORMAT
#define IMAGE_FORMAT(format)
#endif

"""


def _files(source: Exportable) -> Iterator[File]:
    shader, plan = source.shader, source.shader.plan
    grey, count_register, kernels = grey_textures(shader), plan.block_binding + 1, []
    for index, kernel in enumerate(plan.kernels):
        require_shader_model_5(kernel)
        options = HlslOptions("main", count_register, kernel.indirect is not None)
        kernels.append(to_hlsl(shader, index, options, grey))
    code = sections(source, [each.own for each in kernels])
    common = kernels[0].common + "\n" if kernels and kernels[0].common else ""
    macro = _IMAGE_FORMAT * ("IMAGE_FORMAT(" in code)
    remark = "A matrix's rows here are its columns in the graph, and mul() has its factors swapped."
    top = opening(source, *[remark] * ("row_major" in common + code or "mul(" in code))
    yield File(source.file_name, top + macro + common + code)

    manifest = without_samplers(describe(source, "hlsl"))
    for entry, translated in zip(manifest["kernels"], kernels, strict=True):
        for binding in entry["bindings"]:
            binding["name"] = translated.resources[binding["binding"]]
            binding["register"] = (
                f"{'t' if binding['access'] == 'read' else 'u'}{binding['binding']}"
            )
        entry["group_count"] = None
        if translated.group_count:
            letter = "t" if entry["groups"]["rule"] == "indirect" else "b"
            entry["group_count"] = {
                "binding": count_register,
                "name": translated.group_count,
                "register": f"{letter}{count_register}",
            }
    yield from manifest_files(source, manifest)


TARGET = Target("hlsl", "HLSL for Direct3D", ".hlsl", _files)
