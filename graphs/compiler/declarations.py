"""Declares structs, resources and shared arrays in GLSL, and spells access to them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kernelgraph.graphs.compiler.coalescing import Parts
from kernelgraph.graphs.compiler.names import Names, is_legal
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.composites import Composite, Leaf, WireType, leaves, padded, structs_in
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import located
from kernelgraph.graphs.ir.program import Mode, Store
from kernelgraph.graphs.ir.resources import Resource

# Without it, a float is added by comparing and swapping its bits.
FLOAT_ATOMICS = "GL_NV_shader_atomic_float"


class Line(NamedTuple):
    text: str
    nodes: frozenset[str] = frozenset()
    # For a line of a user's own code: all that code, and each word with its offset there.
    source: str = ""
    words: tuple[tuple[str, int], ...] = ()

    def placed(self, message: str, word: str) -> str:
        """A fault at a word of this line, with its place and its spelling in the user's code."""
        if not self.words:
            return message
        offset = next((at for each, at in self.words if each == word), None)
        if offset is None:  # a macro has put it there
            return located(self.source, self.words[0][1], message)
        if word.isidentifier() and (own := re.compile(r"\w+").match(self.source, offset)):
            message = message.replace(f"'{word}'", f"'{own[0]}'")
        return located(self.source, offset, message)


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(f"    {line.text}" if line.text else "", line.nodes) for line in lines]


def lines_of(text: str, nodes: Iterable[str] = ()) -> list[Line]:
    return [Line(each, frozenset(nodes)) for each in text.strip("\n").split("\n")]


class Structs:
    """The GLSL names of a shader's structs and their fields."""

    def __init__(self, types: Iterable[WireType], names: Names) -> None:
        used = dict.fromkeys(struct for each in types for struct in structs_in(each))
        self._names = {struct: names.take(struct.name, "Struct") for struct in used}
        self._fields: dict[Composite, dict[str, str]] = {}
        for struct in used:
            own = Names(names)
            spelled = sorted((name for name, _ in struct.fields), key=lambda n: not is_legal(n))
            self._fields[struct] = {name: own.take(name, "field") for name in spelled}

    def spell(self, kind: WireType) -> str:
        return self._names.get(kind, str(kind)) if isinstance(kind, Composite) else str(kind)

    def member(self, kind: WireType, leaf: int) -> str:
        """What follows an element to give one of its leaves, such as `.pose[2]`."""
        text = ""
        for name in leaves(kind)[leaf].path:
            assert isinstance(kind, Composite)
            text += f"[{'xyzw'.index(name)}]" if kind.is_matrix else f".{self._fields[kind][name]}"
            kind = dict(kind.fields)[name]
        return text

    def lines(self) -> list[Line]:
        found: list[Line] = []
        for struct, name in self._names.items():
            members = [
                f"    {self.spell(kind)} {self._fields[struct][n]};" for n, kind in struct.fields
            ]
            found += map(Line, [f"struct {name} {{", *members, "};", ""])
        return found


@dataclass
class Declared:
    """What one kernel declares, and by which names."""

    kernel: Kernel
    structs: Structs
    lines: list[Line] = field(default_factory=list)
    names: dict[Resource, str] = field(default_factory=dict)
    shared: dict[tuple[ValueType, int], str] = field(default_factory=dict)
    # For each atomic store of floats, the function that does it.
    float_atomics: dict[Store, str] = field(default_factory=dict)

    def _bound(self, resource: Resource) -> Resource:
        return self.kernel.in_place.get(resource, resource)

    def size(self, resource: Resource) -> str:
        resource = self._bound(resource)
        name = self.names[resource]
        if resource.is_buffer:
            return f"{name}.length()"
        return (
            f"imageSize({name})" if resource in self.kernel.written else f"textureSize({name}, 0)"
        )

    def parts_of(self, resource: Resource) -> Parts | None:
        """Where a buffer is declared as those, and not as its fields."""
        return self.kernel.coalescing.parts.get(resource) if self.kernel.coalescing else None

    def _member(self, buffer: Resource, at: str, leaf: int) -> tuple[str, ValueType | None]:
        """Its text, and its type if that is wider than the leaf."""
        kind = padded(buffer.element)
        held, own = leaves(kind)[leaf].type, leaves(buffer.element)[leaf].type
        text = f"{self.names[buffer]}[{at}]{self.structs.member(kind, leaf)}"
        return text, None if held == own else held

    def assignment(self, buffer: Resource, at: str, leaf: int, value: str) -> str:
        text, wider = self._member(buffer, at, leaf)
        return f"{text} = {wider}({value}, 0);" if wider else f"{text} = {value};"

    def element(self, resource: Resource, at: str, leaf: int) -> str:
        """A buffer's is at an index."""
        resource = self._bound(resource)
        name = self.names[resource]
        if parts := self.parts_of(resource):
            return _unpacked(f"{name}[{at}]", parts, leaves(resource.element)[leaf])
        if resource.is_buffer:
            text, wider = self._member(resource, at, leaf)
            return f"{text}.xyz" if wider else text
        grey = ".rrra" if resource.format and resource.format.channels == 1 else ""
        is_image = resource in self.kernel.written
        return (f"imageLoad({name}, {at})" if is_image else f"texelFetch({name}, {at}, 0)") + grey


def _unpacked(element: str, parts: Parts, leaf: Leaf) -> str:
    (number, first), kind = parts.place_of(leaf), leaf.type
    text = f"{element}.part[{number}]"
    if kind.size < parts.type.size:
        text += f".{'xyzw'[first : first + kind.size]}"
    if kind.scalar is parts.type.scalar:
        return text
    return f"{'uintBitsToFloat' if kind.scalar is Scalar.FLOAT else kind}({text})"


def declare(kernel: Kernel, structs: Structs, names: Names) -> Declared:
    declared = Declared(kernel, structs)
    _, height, depth = kernel.group_size
    axes = 3 if depth > 1 else 2 if height > 1 or kernel.size.rank > 1 else 1
    sizes = (
        f"local_size_{axis} = {n}" for axis, n in zip("xyz"[:axes], kernel.group_size, strict=False)
    )
    declared.lines.append(Line(f"layout({', '.join(sizes)}) in;"))
    stores = {store.target: store for store in kernel.stores}
    for binding, resource in enumerate(kernel.resources):
        is_written = resource in kernel.written
        kind = "buffer" if resource.is_buffer else "image" if is_written else "texture"
        declared.names[resource] = names.take(resource.name, resource.role.value, kind)
        if resource.is_buffer:
            text = _buffer(declared, resource, binding, stores.get(resource), names)
        else:
            text = _texture(declared, resource, binding)
        declared.lines += lines_of(text, {resource.node})
    for array in kernel.shared_arrays:
        name = declared.shared[array] = names.take(f"shared_{array[0]}")
        declared.lines.append(Line(f"shared {array[0]} {name}[{math.prod(kernel.group_size)}];"))
    return declared


def _texture(declared: Declared, resource: Resource, binding: int) -> str:
    name, prefix = declared.names[resource], resource.scalar.prefix
    if resource not in declared.kernel.written:
        return f"layout(binding = {binding}) uniform {prefix}sampler{resource.rank}D {name};"
    access = "" if resource in declared.kernel.in_place.values() else "writeonly "
    image = f"{prefix}image{resource.rank}D {name}"
    return f"layout(binding = {binding}, {resource.format}) uniform restrict {access}{image};"


_NATIVE_ADD = """
#ifdef {extension}
{opening} {{ float {name}[]; }};
void {function}(int at, float x) {{ atomicAdd({name}[at], x); }}
#else
{swapping}
#endif"""
_SWAPPING = """{opening} {{ uint {name}[]; }};
void {function}(int at, float x) {{
    uint seen = {name}[at], expected;
    do {{
        expected = seen;
        uint wanted = floatBitsToUint({result});
        if (wanted == expected) return;
        seen = atomicCompSwap({name}[at], expected, wanted);
    }} while (seen != expected);
}}"""


def _buffer(
    declared: Declared, resource: Resource, binding: int, store: Store | None, names: Names
) -> str:
    name = declared.names[resource]
    access = "" if resource in declared.kernel.written else "readonly "
    block = names.take(name.title().replace("_", ""))
    opening = f"layout(std430, binding = {binding}) restrict {access}buffer {block}"
    if parts := declared.parts_of(resource):
        whole = declared.structs.spell(padded(resource.element))
        kind = names.take(f"{whole[0].upper()}{whole[1:]}Parts")
        struct = f"struct {kind} {{ {parts.type} part[{parts.number}]; }};  // laid out as {whole}"
        return f"{struct}\n{opening} {{ {kind} {name}[]; }};"
    if store is None or not store.mode.is_atomic:
        kind = declared.structs.spell(padded(resource.element))
        return f"{opening} {{ {kind} {name}[]; }};"
    # Atomics take one component at a time, so the buffer is declared as its scalars.
    if resource.scalar is not Scalar.FLOAT:
        return f"{opening} {{ {resource.scalar.value} {name}[]; }};"
    function = declared.float_atomics[store] = names.take(resource.name, "atomic", store.mode.value)
    old = "uintBitsToFloat(expected)"
    result = f"{old} + x" if store.mode is Mode.ADD else f"{store.mode.value}({old}, x)"
    words = {"opening": opening, "name": name, "function": function, "result": result}
    swapping = _SWAPPING.format(**words)
    if store.mode is not Mode.ADD:
        return swapping
    return _NATIVE_ADD.format(**words, extension=FLOAT_ATOMICS, swapping=swapping)
