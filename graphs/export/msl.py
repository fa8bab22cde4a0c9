"""Metal's shading language, by way of SPIRV-Cross, with the graph's names put back."""

import re
from collections.abc import Iterator

from kernelgraph.graphs.export.comments import opening, sections
from kernelgraph.graphs.export.manifest import describe, manifest_files
from kernelgraph.graphs.export.qsb import baked
from kernelgraph.graphs.export.schema import KernelEntry
from kernelgraph.graphs.export.target import Exportable, File, Target

_VERSION = "21"
# Free in GLSL, but keywords of C++ and Metal, or names that the translation itself uses.
_WORDS = """
    access alignas alignof and and_eq array as_type atan2 auto bitand bitor catch char clz compl
    constant const_cast constexpr ctz decltype delete device dynamic_cast explicit export
    extract_bits fast fmax fmin friend insert_bits kernel level main0 mem_flags metal mulhi mutable
    new noexcept not_eq nullptr operator or or_eq parameters popcount powr private protected
    register reinterpret_cast reverse_bits rint rsqrt select signed static_assert static_cast
    thread thread_local threadgroup threadgroup_barrier throw try typeid typename uchar ulong
    ushort virtual wchar_t xor xor_eq
"""
_TAKEN = re.compile(rf"\b({'|'.join(_WORDS.split())})\b")
_FLAGS = "It is Metal 2.1. Compile it with -fno-fast-math, as it counts on NaNs and infinities."


def _files(source: Exportable) -> Iterator[File]:
    shader, texts, listings = source.shader, [], []
    for index in range(len(shader.plan.kernels)):
        # No name of the graph's ends in an underscore.
        glsl = _TAKEN.sub(r"\1_", shader.kernel_text(index))
        with baked(shader, index, glsl, "MSL", "--msl", _VERSION) as package:
            texts.append(_with_names(package.extract(f"msl,{_VERSION}").decode()))
            listings.append(package.listing())
    yield File(source.file_name, opening(source, _FLAGS) + sections(source, texts))
    manifest = describe(source, "msl")
    for kernel, text, listing in zip(manifest["kernels"], texts, listings, strict=True):
        _add_indices(kernel, text, listing, shader.plan.block_binding)
    yield from manifest_files(source, manifest)


def _with_names(text: str) -> str:
    """SPIRV-Cross numbers a block that has no name of its own."""
    text = text.replace("\r\n", "\n")
    entry = text[text.rindex("kernel void main0(") :].partition("\n")[0]
    for block, number in re.findall(r"(\w+)& (?:__restrict )?(_\d+) \[\[buffer", entry):
        member = re.search(rf"struct {block}\n\{{\n    .*? (\w+)\[1\];", text)
        name = f"{member[1]}_block" if member else "parameters"
        while re.search(rf"\b{name}(_size)?\b", text):
            name += "_"
        text = re.sub(rf"\b{number}\b", name, text)
        text = re.sub(rf"\b{number}BufferSize\b", f"{name}_size", text)
    return text


def _add_indices(kernel: KernelEntry, text: str, listing: str, block_binding: int) -> None:
    """Metal numbers buffers, textures and samplers apart, and leaves out what is not used."""
    pairs = re.findall(r"^(\d+) -> \[(-?\d+), (-?\d+)\]", listing, re.MULTILINE)
    indices = {
        int(binding): [int(each) if int(each) >= 0 else None for each in pair]
        for binding, *pair in pairs
    }
    kernel["entry"] = "main0"
    kernel["uniforms_index"] = indices.get(block_binding, [None])[0]
    for entry in kernel["bindings"]:
        entry["index"], sampler = indices.get(entry["binding"], [None, None])
        if entry["kind"] == "texture":
            entry["sampler"] = sampler
    kernel["buffer_sizes"] = None
    if table := re.search(r"spvBufferSizeConstants \[\[buffer\((\d+)\)", text):
        slots = {int(slot) for slot in re.findall(r"spvBufferSizeConstants\[(\d+)\]", text)}
        buffers = {b["index"]: b["resource"] for b in kernel["bindings"] if b["kind"] == "buffer"}
        sizes = [buffers[slot] if slot in slots else None for slot in range(max(slots) + 1)]
        kernel["buffer_sizes"] = {"index": int(table[1]), "of": sizes}


TARGET = Target("msl", "MSL for Metal", ".metal", _files)
