"""Describes a plan so that any host can run it, at any size."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from kernelgraph.graphs.compiler.glsl import Shader, uniform_name, uniform_names
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.plan import GRAIN, Kernel, Phase, resources_of
from kernelgraph.graphs.compiler.script import Script, Swap, script_of
from kernelgraph.graphs.composites import WireType, leaves, stride
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import GraphError
from kernelgraph.graphs.export import schema
from kernelgraph.graphs.export.formulas import FormulaWriter, numbers
from kernelgraph.graphs.export.schema import Manifest
from kernelgraph.graphs.export.target import Exportable, File
from kernelgraph.graphs.formats import Format, inherited_space, to_rgba
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.program import (
    FRAME,
    PARTS,
    SECONDS,
    SUBSTEP,
    Output,
    Uniform,
    UniformKey,
)
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    ParameterSize,
    Resource,
    Role,
    ScaledSize,
    SharedSize,
    Side,
    SidesSize,
    SizeRule,
)
from kernelgraph.graphs.luts import LUT_ROW
from kernelgraph.graphs.runtime.contents import Contents

_CLOCK: dict[UniformKey, Literal["seconds", "frame", "substep"]] = {
    SECONDS: "seconds",
    FRAME: "frame",
    SUBSTEP: "substep",
}
_LINE_LENGTH = 100


def describe(source: Exportable, target: str, shader: Shader | None = None) -> Manifest:
    """For the chosen shader, or for another variant. A target then adds what is its own."""
    return _Describer(source, shader or source.shader).manifest(target)


def data_files(source: Exportable, manifest: Manifest) -> Iterator[File]:
    """Those that the manifest names."""
    program = source.shader.plan.program
    for entry in manifest["resources"]:
        if entry["data"] and (contents := own_data(source, program.inputs[entry["name"]])):
            yield File(entry["data"]["file"], contents.array.tobytes())


def manifest_files(source: Exportable, manifest: Manifest) -> Iterator[File]:
    """The manifest, and its inputs' data."""
    yield File(f"{source.file_name}.json", json_text(manifest) + "\n")
    yield from data_files(source, manifest)


def without_samplers(manifest: Manifest) -> Manifest:
    """For the languages in which the shader itself filters, and copies grey to RGB."""
    for binding in (each for kernel in manifest["kernels"] for each in kernel["bindings"]):
        binding.pop("filter", None)
        binding.pop("swizzle", None)
    return manifest


def json_text(value: Any, indent: str = "", used: int = 0) -> str:
    """JSON in which whatever fits on a line takes one."""
    flat = json.dumps(value, allow_nan=False)
    if len(indent) + used + len(flat) < _LINE_LENGTH or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    keys = [f"{json.dumps(key)}: " if isinstance(value, dict) else "" for key in value]
    parts = zip(keys, value.values() if isinstance(value, dict) else value, strict=True)
    lines = ",\n".join(inner + key + json_text(part, inner, len(key)) for key, part in parts)
    return f"{flat[0]}\n{lines}\n{indent}{flat[-1]}"


def grey_textures(shader: Shader) -> set[Resource]:
    formats = {
        each: shader.plan.program.format_of(each) for each in resources_of(shader.plan.kernels)
    }
    return {each for each, held in formats.items() if held and held.channels == 1}


def own_data(source: Exportable, resource: Resource) -> Contents | None:
    """With grey copied to RGB where the shader expects colours."""
    contents = source.own_data(source.shader.plan.program, resource)
    is_open = source.shader.plan.program.format_of(resource) is None
    if contents and contents.format and contents.format.channels == 1 and is_open:
        pixels = to_rgba(contents.array, 255 if contents.format.storage == "8" else 1)
        return Contents(pixels, Format(4, contents.format.storage), contents.color_space)
    return contents


def _element(kind: WireType) -> schema.Element:
    if isinstance(kind, ValueType):
        return {"type": str(kind), "scalar": kind.scalar.value, "rows": kind.size, "columns": 1}
    if kind.is_matrix:
        return {
            "type": str(kind),
            "scalar": "float",
            "rows": kind.shape[0],
            "columns": kind.shape[1],
            "column_stride": 4 * leaves(kind)[1].offset,
        }
    starts = {leaf.path[0]: 4 * leaf.offset for leaf in reversed(leaves(kind))}
    fields: list[schema.Element] = [
        {"name": name, "offset": starts[name], **_element(field)} for name, field in kind.fields
    ]
    return {"type": "struct", "struct": kind.name, "fields": fields}


class _Describer:
    def __init__(self, source: Exportable, shader: Shader) -> None:
        self._source, self._shader = source, shader
        self._plan, self._program = shader.plan, shader.plan.program
        self._resource_names, self._uniform_names = Names(), Names()
        self._resource_ids: dict[Resource, str] = {}
        self._uniform_ids = uniform_names(self._plan, self._uniform_names)
        self._uniforms = {**self._program.uniforms}
        self._uniforms |= {uniform.key: uniform for uniform, _ in self._plan.block.members}

    def manifest(self, target: str) -> Manifest:
        plan, program = self._plan, self._program
        # Inputs come first, so that they have the same ids in every variant.
        for each in (*sorted(program.inputs.values()), *resources_of(plan.kernels)):
            self._id(each)
        for name in program.parameters:
            self._uniform_id(name)
        starts = dict.fromkeys(kernel.starts for kernel in plan.kernels if kernel.starts)
        stores = (store for kernel in plan.step for store in kernel.stores)
        alike = {each for store in stores for each in self._must_agree(store.over, store.node)}
        alike |= {each for kernel in plan.step for store in kernel.stores for each in store.alike}
        same = sorted({(node, tuple(self._ids(each))) for each, node in alike})
        block: schema.BlockEntry = {"binding": plan.block_binding, "size": plan.block.size}
        manifest: Manifest = {
            "format": schema.FORMAT,
            "version": schema.VERSION,
            "name": program.name,
            "target": target,
            "tuned_for": plan.tuned_for or None,
            "keywords": dict(sorted(program.keywords.items())),
            "resources": [],
            "uniform_block": block if plan.block.members else None,
            "uniforms": [],
            "clock": {"rate": program.timing.rate, "substeps": program.timing.substeps},
            "kernels": [self._kernel(kernel) for kernel in plan.kernels],
            "setup": [
                {
                    "input": self._id(each),
                    "actions": self._script([k for k in plan.kernels if k.starts is each]),
                }
                for each in starts
            ],
            "advance": self._script([k for k in plan.kernels if k.phase is Phase.ADVANCE]),
            "show": self._script([k for k in plan.kernels if k.phase is Phase.SHOW]),
            "outputs": [self._output(each) for each in program.outputs.values()],
            "same_size": [{"node": n, "resources": list(ids)} for n, ids in same if ids[1:]],
            "radii": self._radii(),
        }
        # Describing one can name others.
        resources, uniforms = manifest["resources"], manifest["uniforms"]
        while len(resources) + len(uniforms) < len(self._resource_ids) + len(self._uniform_ids):
            resources += [self._resource(r) for r in list(self._resource_ids)[len(resources) :]]
            uniforms += [
                self._uniform(self._uniforms[k]) for k in list(self._uniform_ids)[len(uniforms) :]
            ]
        return manifest

    def _must_agree(self, rule: SizeRule, node: str) -> list[tuple[frozenset[Resource], str]]:
        return [(rule.sources, node)] if isinstance(rule, SharedSize) else []

    def _id(self, resource: Resource) -> str:
        """An output that is written in place is its input."""
        if resource.updates and resource not in self._plan.swapped:
            resource = resource.updates
        if resource not in self._resource_ids:
            suffixes = ["next"] if resource.updates else []
            self._resource_ids[resource] = self._resource_names.take(
                resource.name, resource.role.value, *suffixes
            )
        return self._resource_ids[resource]

    def _ids(self, resources: frozenset[Resource]) -> list[str]:
        return list(dict.fromkeys(map(self._id, sorted(resources))))

    def _uniform_id(self, key: UniformKey) -> str:
        if key not in self._uniform_ids:
            self._uniform_ids[key] = uniform_name(key, self._uniform_names)
        return self._uniform_ids[key]

    def _size(self, rule: SizeRule, rank: int = 0) -> schema.SizeEntry:
        match rule:
            case FixedSize(size):
                return {"rule": "fixed", "size": list(size)}
            case SharedSize(sources):
                return {"rule": "same", "as": self._ids(sources)}
            case ScaledSize(name, scale):
                whole = self._program.inputs[name]
                by = list((scale * 3)[: whole.rank])
                return {"rule": "scaled", "of": self._id(whole), "by": by}
            case ParameterSize(name):
                uniform = self._uniform_id(name)
                return {"rule": "parameter", "uniform": uniform, "rank": rule.rank or rank}
            case SidesSize(sides, matching):
                equal = [self._side(side) for side in matching[:2]] if matching else []
                return {"rule": "sides", "sides": list(map(self._side, sides)), "equal": equal}

    def _side(self, side: Side) -> dict[str, object]:
        return {"of": self._size(side.of), "axis": side.axis}

    def _resource(self, resource: Resource) -> schema.ResourceEntry:
        entry: schema.ResourceEntry = {
            "id": self._id(resource),
            "name": resource.name,
            "node": resource.node,
            "role": resource.role.value,
            "kind": "buffer" if resource.is_buffer else "texture",
            "rank": resource.rank,
            "size": self._size(resource.size, resource.rank) if resource.size else None,
            "color_space": resource.color_space,
            "data": self._data(resource),
        }
        if resource.is_buffer:
            entry["element"] = _element(resource.element)
            entry["stride"] = 4 * stride(resource.element)
            entry["counter"] = self._id(resource.counter) if resource.counter else None
            entry["is_lookup_table"] = resource.element is LUT_ROW
        else:
            held = self._program.format_of(resource)
            entry["format"], entry["scalar"] = str(held) if held else None, resource.scalar.value
        return entry

    def _data(self, resource: Resource) -> schema.DataEntry | None:
        if resource.role is not Role.INPUT or not (contents := own_data(self._source, resource)):
            return None
        return {
            "file": f"{self._source.file_name}.{self._id(resource)}.bin",
            "size": list(contents.footprint.size),
            "format": str(contents.format) if contents.format else None,
            "color_space": resource.color_space or contents.color_space,
            "made_from": resource.path,
        }

    def _uniform(self, uniform: Uniform) -> schema.UniformEntry:
        key = uniform.key
        entry: schema.UniformEntry = {
            "id": self._uniform_id(key),
            "node": uniform.node,
            "type": str(uniform.type),
            "scalar": uniform.type.scalar.value,
            "components": uniform.type.size,
            "offset": self._plan.block.offsets.get(key),
            "source": _CLOCK.get(key, "loop" if uniform.counts else "constant"),
            "default": numbers(self._shader.values.get(key, uniform.default)),
        }
        if isinstance(key, str):
            entry["source"], entry["name"] = "parameter", key
        elif uniform.follows:
            entry["source"], entry["size"] = "size", self._size(uniform.follows, uniform.type.size)
        return entry

    def _kernel(self, kernel: Kernel) -> schema.KernelEntry:
        kernels = self._plan.kernels
        return {
            "name": kernel.name,
            "node": kernel.node,
            "file": self._source.file_name,
            "entry": "main",
            "defines": {"KERNEL": kernels.index(kernel)} if kernels[1:] else {},
            "group_size": list(kernel.group_size),
            "shared_bytes": kernel.shared_bytes,
            "size": self._size(kernel.size),
            "groups": self._groups(kernel),
            "bindings": [self._binding(kernel, *each) for each in enumerate(kernel.resources)],
        }

    def _groups(self, kernel: Kernel) -> schema.GroupsEntry:
        if kernel.indirect:
            return {"rule": "indirect", "buffer": self._id(kernel.indirect)}
        if kernel.sweep:
            tile = list(kernel.tile) if kernel.size.rank == 2 else [GRAIN]
            return {"rule": "parts", "tile": tile, "most": PARTS}
        if kernel.size.rank == 1:
            return {"rule": "rows", "tile": list(kernel.tile), "across": kernel.groups_across}
        return {"rule": "tiles", "tile": list(kernel.tile)}

    def _binding(self, kernel: Kernel, number: int, resource: Resource) -> schema.BindingEntry:
        entry: schema.BindingEntry = {
            "binding": number,
            "resource": self._id(resource),
            "kind": "buffer" if resource.is_buffer else "image",
            "access": "read",
        }
        if resource in kernel.written:
            is_read = resource.is_buffer or resource in kernel.in_place.values()
            entry["access"] = "read_write" if is_read else "write"
        elif not resource.is_buffer:
            held = self._program.format_of(resource)
            is_coded = any(resource in call.resources for call in kernel.calls)
            entry["kind"] = "texture"
            entry["filter"] = (
                "linear" if is_coded and resource.scalar is Scalar.FLOAT else "nearest"
            )
            entry["swizzle"] = "rrr1" if held and held.channels == 1 else "rgba"
        return entry

    def _script(self, kernels: Sequence[Kernel]) -> list[schema.Action]:
        return list(self._actions(script_of(self._plan, kernels)))

    def _actions(self, script: Script) -> Iterator[schema.Action]:
        for entry in script:
            if isinstance(entry, Kernel):
                yield {"do": "dispatch", "kernel": self._plan.kernels.index(entry)}
                yield {"do": "barrier"}
            elif isinstance(entry, Swap):
                yield {"do": "swap", "resources": [self._id(entry.kept), self._id(entry.made)]}
            else:
                loop = entry.repeat.loop
                yield {
                    "do": "repeat",
                    "node": loop.node,
                    "count": self._formula(loop.node, entry.repeat.count),
                    "index": self._uniform_id(loop.key) if loop.key in self._uniforms else None,
                    "actions": list(self._actions(entry.body)),
                }

    def _formula(self, node: str, expr: Expr, component: int = 0) -> schema.Formula:
        return FormulaWriter(node, self._uniform_id, self._id).write(expr, component)

    def _output(self, output: Output) -> schema.OutputEntry:
        stated = output.resource.color_space
        images = [each for each in sorted(output.sources) if not each.is_buffer]
        labels = {
            data["color_space"] if (data := self._data(each)) else each.color_space or "data"
            for each in images
        }
        return {
            "name": output.name,
            "node": output.node,
            "resource": self._id(output.result),
            "color_space": stated or inherited_space(labels),
            "color_space_from": [] if stated else self._ids(frozenset(images)),
        }

    def _radii(self) -> list[schema.RadiusEntry]:
        found: list[schema.RadiusEntry] = []
        for each in self._program.settled:
            # A host can run the kernels without knowing this.
            with suppress(GraphError):
                radius = self._formula(each.node, each.radius)
                entry: schema.RadiusEntry = {
                    "node": each.node,
                    "radius": radius,
                    "low": each.low,
                    "high": each.high,
                }
                found += [] if entry in found else [entry]
        return found
