"""What an engine's class holds and offers, over all the variants of a graph."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import NamedTuple

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, quoted
from kernelgraph.graphs.export import schema
from kernelgraph.graphs.export.manifest import data_files, describe
from kernelgraph.graphs.export.target import Exportable, File
from kernelgraph.graphs.formats import FORMATS, Format, lossless_format


def template(name: str, /, **words: object) -> str:
    text = (files("kernelgraph.resources") / "exports" / name).read_text(encoding="utf-8")
    return Template(text).substitute(words) if words else text


@dataclass(eq=False)
class Slot:
    """A texture or a buffer, which variants share where they agree on it."""

    entry: schema.ResourceEntry
    # Whether steps change it: an input then works on a copy of what it is given.
    is_changed: bool = False
    # Whether only one texture ever holds it, so that the caller's can stand in.
    is_steady: bool = True

    @property
    def is_input(self) -> bool:
        return self.entry["role"] == "input"

    @property
    def is_buffer(self) -> bool:
        return self.entry["kind"] == "buffer"

    @property
    def format(self) -> Format | None:
        """A texture that takes any is made with four channels of 32 bits."""
        if self.is_buffer:
            return None
        widest = lossless_format(ValueType(Scalar(self.entry["scalar"]), 4))
        return FORMATS[self.entry["format"] or str(widest)]

    @property
    def label(self) -> str | None:
        """An input's colour space. With none, its texture decides."""
        data = self.entry["data"]
        return self.entry["color_space"] or (data["color_space"] if data else None)


class Variant(NamedTuple):
    shader: Shader
    manifest: schema.Manifest
    # By the manifest's ids.
    slots: dict[str, Slot]


class CopyKernel(NamedTuple):
    """Takes textures of one kind into and out of a graph."""

    rank: int
    scalar: str

    @property
    def name(self) -> str:
        return f"copy_{self.scalar}_{self.rank}d"

    def glsl(self, block_layout: str) -> str:
        return template(
            "engine_copy.glsl",
            block_layout=block_layout,
            rank=self.rank,
            prefix=Scalar(self.scalar).prefix,
            is_float=int(self.scalar == "float"),
        )


def every_action(actions: list[schema.Action]) -> Iterator[schema.Action]:
    for action in actions:
        yield action
        yield from every_action(action.get("actions", []))


def _kind(entry: schema.ResourceEntry) -> str:
    held = entry.get("element") or (entry["format"], entry["scalar"])
    return json.dumps([entry["rank"], held])


@dataclass
class Interface:
    source: Exportable
    target: str
    data_suffix: str
    variants: list[Variant] = field(default_factory=list)
    # These three are by the names that the graph gives them.
    inputs: dict[str, Slot] = field(default_factory=dict)
    outputs: dict[str, Slot] = field(default_factory=dict)
    parameters: dict[str, schema.UniformEntry] = field(default_factory=dict)
    _slots: dict[object, Slot] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for shader in self.source.variants:
            manifest = describe(self.source, self.target, shader)
            slots = {entry["id"]: self._slot(entry) for entry in manifest["resources"]}
            self.variants.append(variant := Variant(shader, manifest, slots))
            self._note_changes(variant)
            for output in manifest["outputs"]:
                self._offer(self.outputs, output["name"], slots[output["resource"]])
            for uniform in manifest["uniforms"]:
                if uniform["source"] == "parameter":
                    self.parameters.setdefault(uniform["name"], uniform)

    @property
    def slots(self) -> list[Slot]:
        return list(self._slots.values())

    @property
    def keywords(self) -> dict[str, bool]:
        return self.variants[0].manifest["keywords"]

    @property
    def copy_kernels(self) -> list[CopyKernel]:
        outer = (
            s.entry for s in (*self.inputs.values(), *self.outputs.values()) if not s.is_buffer
        )
        return sorted({CopyKernel(each["rank"], each["scalar"]) for each in outer})

    def data_files(self) -> Iterator[File]:
        found = (each for v in self.variants for each in data_files(self.source, v.manifest))
        return iter({each.name: each for each in found}.values())

    def _slot(self, entry: schema.ResourceEntry) -> Slot:
        is_input = entry["role"] == "input"
        key = (is_input, entry["name"] if is_input else entry["id"], _kind(entry))
        slot = self._slots.setdefault(key, Slot(entry))
        if is_input:
            self._offer(self.inputs, entry["name"], slot)
        if entry["data"]:
            # The number keeps apart names that differ only in case, as some disks do not.
            number = list(self.inputs).index(entry["name"])
            name = f"{self.source.stem}_{number}_{slot.entry['id']}{self.data_suffix}"
            entry["data"]["file"] = name
        return slot

    def _offer(self, offered: dict[str, Slot], name: str, slot: Slot) -> None:
        if _kind(offered.setdefault(name, slot).entry) != _kind(slot.entry):
            message = (
                f"the type of {quoted(name)} changes with a keyword, "
                f"and a {self.target} class gives it one type; convert it on one side"
            )
            raise GraphError(Diagnostic(slot.entry["node"], message))

    def _note_changes(self, variant: Variant) -> None:
        manifest, slots = variant.manifest, variant.slots
        for action in every_action([*manifest["advance"], *manifest["show"]]):
            for each in action.get("resources", ()):
                slots[each].is_changed, slots[each].is_steady = True, False
            if action["do"] == "dispatch":
                for binding in manifest["kernels"][action["kernel"]]["bindings"]:
                    slots[binding["resource"]].is_changed |= binding["access"] != "read"
