"""A .compute file for Unity, and a C# class that runs it."""

from collections.abc import Iterator, Sequence
from html import escape

from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.export import schema
from kernelgraph.graphs.export.engine_driver import Driver, Lines, channel_bits, paragraphs
from kernelgraph.graphs.export.engine_interface import Interface, Slot, template
from kernelgraph.graphs.export.engine_names import Identifiers, camel, class_name, pascal, string
from kernelgraph.graphs.export.engine_structs import Struct, Structs, bytes_of, vector
from kernelgraph.graphs.export.engine_words import CSHARP
from kernelgraph.graphs.export.target import Exportable, File, Target
from kernelgraph.graphs.export.unity_shader import ComputeFile
from kernelgraph.graphs.formats import Format

_NATIVE = {
    # C#'s bool has one byte, and a shader's four.
    **{"float": "float", "int": "int", "uint": "uint", "bool": "uint"},
    **{f"vec{n}": f"Vector{n}" for n in (2, 3, 4)},
    **{"ivec2": "Vector2Int", "ivec3": "Vector3Int", "mat4": "Matrix4x4"},
}
_STORAGE = {"8": "UNorm", "16f": "SFloat", "32f": "SFloat", "32i": "SInt", "32ui": "UInt"}
_NOT_FINITE = {"inf": "PositiveInfinity", "-inf": "NegativeInfinity", "nan": "NaN"}
_SUPPORT = ("unity_support.cs", "unity_runner.cs")


def _indented(lines: Sequence[str], levels: int = 1) -> Lines:
    return ["    " * levels + line if line else "" for line in lines]


def _block(opening: str, body: Sequence[str]) -> Lines:
    return [opening, "{", *_indented(body), "}"]


def _title(name: str) -> str:
    return escape(quoted(name), quote=False)


class _Class(Driver):
    END, COMMENT = ";", "//"
    SIZE, LAMBDA, CHOICE = "new Vector3Int", "() => {}", "({} ? {} : {})"
    MATH = {
        **{op: f"Math.{op.title()}({{}})" for op in ("sqrt", "exp", "log", "sin", "cos")},
        **{"floor": "Math.Floor((double){})", "ceil": "Math.Ceiling((double){})"},
        **{"trunc": "Math.Truncate((double){})", "round": "Math.Round((double){})"},
        **{"power": "Math.Pow({}, {})", "exp2": "Math.Pow(2, {})", "log2": "Math.Log({}, 2)"},
    }

    def __init__(self, interface: Interface, shader: ComputeFile) -> None:
        self.name, self._shader = class_name(interface.source.stem), shader
        super().__init__(interface, Identifiers([*CSHARP, self.name, f"{self.name}Support"]))
        self._structs = Structs(_NATIVE, self._type_name, self._field_names)

    def _type_name(self, title: str) -> str:
        return self.identifiers.one(title, "unnamed", pascal)

    def _field_names(self, names: list[str]) -> list[str]:
        identifiers = Identifiers(CSHARP)
        return [identifiers.one(name, "field", camel) for name in names]

    def public(self, name: str) -> str:
        return pascal(name)

    def field(self, name: str) -> str:
        return f"_{camel(name)}"

    def local(self, name: str) -> str:
        return camel(name)

    method = public

    def function(self, name: str, body: Lines, int_argument: str = "") -> Lines:
        return _block(f"void {name}({'int ' * bool(int_argument)}{int_argument})", body)

    def branch(self, condition: str, body: Lines) -> Lines:
        return _block(f"if ({condition})", body)

    def loop(self, index: str, count: str, body: Lines) -> Lines:
        return _block(f"for (int {index} = 0; {index} < {count}; {index}++)", body)

    def number(self, value: schema.Number, scalar: str) -> str:
        if isinstance(value, str):
            return f"float.{_NOT_FINITE[value]}"
        return str(value).lower() + {"float": "f", "uint": "u"}.get(scalar, "")

    def component(self, value: str, uniform: schema.UniformEntry) -> str:
        is_word = uniform["scalar"] == "bool" and uniform["components"] > 1
        return f"({value} != 0)" if is_word else value

    def set_uniform(self, variant: int, uniform: schema.UniformEntry, values: Lines) -> str:
        uniforms = self.interface.variants[variant].manifest["uniforms"]
        offsets = sorted(each["offset"] for each in uniforms if each["offset"] is not None)
        name = self._shader.kernels[variant][0].uniforms[offsets.index(uniform["offset"] or 0)]
        if uniform["scalar"] == "bool":
            values = [f"{each} ? 1 : 0" for each in values]
        return self.do(
            "set_floats" if uniform["scalar"] == "float" else "set_ints", string(name), *values
        )

    def on_select(self, variant: int) -> Lines:
        keywords = self.interface.variants[variant].manifest["keywords"]
        return [
            self.do("use_keyword", string(self._shader.keywords[name]), self.number(is_on, "bool"))
            for name, is_on in keywords.items()
        ]

    def text(self) -> str:
        interface = self.interface
        public = [*self._properties(), *self._methods()]
        fields, makers = zip(*self._fields(), strict=True)
        structs = map(self._struct, self._structs.declared.values())
        return template(
            "unity_driver.cs",
            name=self.name,
            title=_title(interface.variants[0].manifest["name"] or interface.source.stem),
            shader=string(interface.source.stem),
            bindings=self._shader.most_bindings,
            members="\n".join(_indented(paragraphs(*structs, *public, fields), 2)),
            makers="\n".join(_indented([line for each in makers for line in each], 3)),
            functions="\n".join(_indented(paragraphs(*self.functions()), 2)),
            support="\n".join(_indented("\n".join(map(template, _SUPPORT)).splitlines())),
        )

    def _properties(self) -> Iterator[Lines]:
        def declared(what: str, kind: str, name: str, value: str) -> Lines:
            return [
                f"/// <summary>{what}.</summary>",
                f"public {kind} {name} {{ get; set; }} = {value};",
            ]

        for name, uniform in self.interface.parameters.items():
            scalar, count = uniform["scalar"], uniform["components"]
            kind = (
                "bool"
                if uniform["type"] == "bool"
                else self._structs.type_of(vector(scalar, count))
            )
            value, *others = values = [self.number(n, scalar) for n in uniform["default"]]
            if others and uniform["type"] in _NATIVE:
                value = f"new {kind}({', '.join(values)})"
            elif others:
                values = [{"true": "1", "false": "0"}.get(each, each) for each in values]
                value = f"new {kind} {{ {', '.join(map('{} = {}'.format, 'xyzw', values))} }}"
            yield declared(f"Parameter {_title(name)}", kind, self.parameters[name], value)
        for name, is_on in self.interface.keywords.items():
            value = self.number(is_on, "bool")
            yield declared(f"Keyword {_title(name)}", "bool", self.keywords[name], value)

    def _fields(self) -> Iterator[tuple[str, Lines]]:
        """Each one's declaration, and what the constructor does for it."""
        for slot, name in self.slots.items():
            yield f"readonly Slot {name};", [f"{name} = {self.slot_maker(slot)};"]
        for name in self.outputs.values():
            yield f"readonly Output {name};", [f"{name} = _run.AddOutput();"]
        for number, (_, manifest, slots) in enumerate(self.interface.variants):
            for index, kernel in enumerate(manifest["kernels"]):
                name, own = self.kernels[number][index], self._shader.kernels[number][index]
                bound = [(own.resources[b["binding"]], b["resource"]) for b in kernel["bindings"]]
                if own.group_count:
                    bound.append((own.group_count, kernel["groups"]["buffer"]))
                lines = [f"{name} = _run.AddKernel({string(self._shader.entries[number][index])})"]
                lines += [f"    .Bind({string(n)}, {self.slots[slots[r]]})" for n, r in bound]
                yield f"readonly Kernel {name};", [*lines[:-1], f"{lines[-1]};"]

    def texture_format(self, held: Format) -> str:
        return f"GraphicsFormat.{channel_bits(held)}_{_STORAGE[held.storage]}"

    def space(self, label: str) -> str:
        return f"Space.{label.title()}"

    def _methods(self) -> Iterator[Lines]:
        for name, slot in self.interface.inputs.items():
            yield self._group("input", name, ("Set{}",), slot, self.slots[slot])
        for name, slot in self.interface.outputs.items():
            forms = ("{}", "{}Target", "Read{}", "Read{}Async")
            yield self._group("output", name, forms, slot, self.outputs[name])

    def _group(self, role: str, name: str, forms: Sequence[str], slot: Slot, field: str) -> Lines:
        stem = self.identifiers.one(name, "unnamed", pascal, forms)
        held = str(slot.format)
        if slot.is_buffer:
            element = slot.entry["element"]
            # Alone in a buffer, three components take the room of four.
            is_padded = element.get("columns") == 1 and element["rows"] == 3
            held = self._structs.type_of(vector(element["scalar"], 4) if is_padded else element)
        words = {"name": stem, "title": _title(name), "field": field, "held": held}
        return _MEMBERS[f"{slot.entry['kind']}_{role}"].strip().format(**words).split("\n")

    def _struct(self, struct: Struct) -> Lines:
        lines, end = [], 0
        identifiers = Identifiers(each.name for each in struct.fields)

        def pad(until: int) -> Lines:
            return [f"uint {identifiers.one('padding', '', camel)};" for _ in range(end, until, 4)]

        for name, offset, element in struct.fields:
            lines += [*pad(offset), f"public {self._structs.type_of(element)} {name};"]
            end = offset + bytes_of(element)
        about = (
            ", by columns"
            if struct.title.startswith("mat") and struct.fields[0].name == "x"
            else ""
        )
        return [
            f"/// <summary>{_title(struct.title)}{about}: {struct.size} bytes.</summary>",
            "[Serializable, StructLayout(LayoutKind.Sequential)]",
            *_block(f"public struct {struct.name}", [*lines, *pad(struct.size)]),
        ]


_MEMBERS = {
    "buffer_input": """
/// <summary>Gives input {title} a copy of these elements.</summary>
public void Set{name}({held}[] elements) => {field}.Give(Bytes.From(elements));

/// <summary>Gives it a structured buffer, which is never changed.</summary>
public void Set{name}(GraphicsBuffer buffer) => {field}.Give(buffer);
""",
    "texture_input": """
/// <summary>Gives input {title} a texture, which is never changed.</summary>
public void Set{name}(Texture texture) => {field}.Give(texture);

/// <summary>Gives it pixels as stored ({held}), with the top row first.</summary>
public void Set{name}(byte[] pixels, Vector3Int size) => {field}.Give(pixels, size);
""",
    "buffer_output": """
/// <summary>Output {title}. Ask again after each step.</summary>
public GraphicsBuffer {name} => {field}.Buffer;

/// <summary>Waits for it, and gives its elements.</summary>
public {held}[] Read{name}() => _run.Read<{held}>({field});

/// <summary>The same some frames later, in order with the commands. Null on a fault.</summary>
public void Read{name}Async(Action<{held}[]> done, CommandBuffer commands = null) =>
    _run.ReadAsync({field}, done, commands);
""",
    "texture_output": """
/// <summary>Output {title}, to draw with. Ask again after each step.</summary>
public RenderTexture {name} => {field}.Shown;

/// <summary>Your own texture for it, if any.</summary>
public RenderTexture {name}Target {{ get => {field}.Target; set => {field}.Target = value; }}

/// <summary>Waits for it, and gives its pixels as stored ({held}), top row first.</summary>
public byte[] Read{name}() => _run.Read<byte>({field});

/// <summary>The same some frames later, in order with the commands. Null on a fault.</summary>
public void Read{name}Async(Action<byte[]> done, CommandBuffer commands = null) =>
    _run.ReadAsync({field}, done, commands);
""",
}


def _files(source: Exportable) -> Iterator[File]:
    interface = Interface(source, "unity", ".bytes")
    shader = ComputeFile(interface)
    yield File(source.file_name, shader.text())
    driver = _Class(interface, shader)
    yield File(f"{driver.name}.cs", driver.text())
    yield from interface.data_files()


TARGET = Target("unity", "Unity: a compute shader and C#", ".compute", _files)
