"""A shader file for Godot 4, and a GDScript class that runs it on a RenderingDevice."""

from collections.abc import Iterator, Sequence

from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.export import schema
from kernelgraph.graphs.export.engine_driver import Driver, Lines, channel_bits, paragraphs
from kernelgraph.graphs.export.engine_interface import Interface, Slot, template
from kernelgraph.graphs.export.engine_names import Identifiers, class_name, pascal, string
from kernelgraph.graphs.export.engine_structs import Struct, Structs, vector
from kernelgraph.graphs.export.engine_words import GDSCRIPT
from kernelgraph.graphs.export.godot_shader import shader_text, version_names
from kernelgraph.graphs.export.target import Exportable, File, Target
from kernelgraph.graphs.formats import Format

_NATIVE = {
    **{"float": "float", "int": "int", "uint": "int", "bool": "bool"},
    **{f"vec{n}": f"Vector{n}" for n in (2, 3, 4)},
    **{f"ivec{n}": f"Vector{n}i" for n in (2, 3, 4)},
    **{"mat3": "Basis", "mat4": "Projection"},
}
_CODECS = {"float": "float", "int": "s32", "uint": "u32", "bool": "u32"}
_STORAGE = {"8": "UNORM", "16f": "SFLOAT", "32f": "SFLOAT", "32i": "SINT", "32ui": "UINT"}
_KINDS = {"buffer": "BUFFER", "image": "IMAGE", "nearest": "NEAREST", "linear": "LINEAR"}


def _indented(lines: Sequence[str]) -> Lines:
    return [f"\t{line}" if line else "" for line in lines or ["pass"]]


class _Script(Driver):
    END, COMMENT = "", "#"
    SIZE, LAMBDA, CHOICE = "Vector3i", "func() -> Vector3i: return {}", "({1} if {0} else {2})"
    MATH = {
        **{op: f"{op}({{}})" for op in ("abs", "sign", "floor", "ceil", "sqrt", "exp", "log")},
        **{"sin": "sin({})", "cos": "cos({})", "min": "min({}, {})", "max": "max({}, {})"},
        **{"power": "pow({}, {})", "exp2": "pow(2.0, {})", "log2": "log({}) / log(2.0)"},
    }

    def __init__(self, interface: Interface) -> None:
        self._name = class_name(interface.source.stem)
        super().__init__(interface, Identifiers([*GDSCRIPT, self._name]))
        self._structs = Structs(_NATIVE, self._type_name, self._field_names)

    def _type_name(self, title: str) -> str:
        # Godot has a thousand classes, and none may be hidden.
        return self.identifiers.one(title, "unnamed", lambda stem: f"{pascal(stem)}Struct")

    def _field_names(self, names: list[str]) -> list[str]:
        identifiers = Identifiers([*GDSCRIPT, "pack", "unpack"])
        return [identifiers.one(name, "field", str.lower) for name in names]

    def public(self, name: str) -> str:
        return name.lower()

    def field(self, name: str) -> str:
        return f"_{name.lower()}"

    local, method = public, field

    def function(self, name: str, body: Lines, int_argument: str = "") -> Lines:
        return [
            f"func {name}({int_argument}{': int' * bool(int_argument)}) -> void:",
            *_indented(body),
        ]

    def branch(self, condition: str, body: Lines) -> Lines:
        return [f"if {condition}:", *_indented(body)]

    def loop(self, index: str, count: str, body: Lines) -> Lines:
        return [f"for {index}: int in {count}:", *_indented(body)]

    def number(self, value: schema.Number, scalar: str) -> str:
        if isinstance(value, str):
            return value.upper()
        return repr(float(value)) if scalar == "float" else str(value).lower()

    def set_uniform(self, variant: int, uniform: schema.UniformEntry, values: Lines) -> str:
        method = "set_floats" if uniform["scalar"] == "float" else "set_ints"
        return f"{self.do(method, uniform['offset'], _array(values))}  # {uniform['id']}"

    def on_select(self, variant: int) -> Lines:
        block = self.interface.variants[variant].manifest["uniform_block"]
        return [self.do("use_uniform_block", block["binding"], block["size"])] if block else []

    def text(self) -> str:
        interface = self.interface
        properties, methods = self._properties(), self._methods()
        for slot in (*interface.inputs.values(), *interface.outputs.values()):
            # Packed arrays serve for vectors, so only structs and matrices get a class.
            if slot.is_buffer and slot.entry["element"].get("columns") != 1:
                self._structs.type_of(slot.entry["element"])
        classes = map(self._class, self._structs.declared.values())
        return template(
            "godot_driver.gd",
            name=self._name,
            title=quoted(interface.variants[0].manifest["name"] or interface.source.stem),
            shader=string(interface.source.file_name),
            members="\n".join(paragraphs(properties, list(self._fields()))),
            methods="\n\n\n".join("\n".join(f) for f in (*methods, *self.functions(), *classes)),
            support="\n\n".join(map(template, ("godot_support.gd", "godot_runner.gd"))).rstrip(),
        )

    def _properties(self) -> Lines:
        lines = []
        for name, uniform in self.interface.parameters.items():
            kind = self._structs.type_of(vector(uniform["scalar"], uniform["components"]))
            value, *others = values = [
                self.number(n, uniform["scalar"]) for n in uniform["default"]
            ]
            if others:
                value = f"{kind}{'.new' * (uniform['type'] not in _NATIVE)}({', '.join(values)})"
            lines += [
                f"## Parameter {quoted(name)}.",
                f"var {self.parameters[name]}: {kind} = {value}",
            ]
        for name, is_on in self.interface.keywords.items():
            lines.append(f"## Keyword {quoted(name)}.")
            lines.append(f"var {self.keywords[name]}: bool = {self.number(is_on, 'bool')}")
        return lines

    def _fields(self) -> Iterator[str]:
        yield "var _run := Runner.new()"
        for slot, name in self.slots.items():
            yield f"var {name}: Slot = {self.slot_maker(slot)}"
        for name in self.outputs.values():
            yield f"var {name}: Output = _run.add_output()"
        versions = version_names(self.interface)
        for variant, names, own in zip(
            self.interface.variants, self.kernels, versions, strict=True
        ):
            for kernel, name, version in zip(variant.manifest["kernels"], names, own, strict=True):
                yield f'var {name} := Kernel.new(&"{version}", ['
                for each in kernel["bindings"]:
                    kind = _KINDS[each.get("filter", each["kind"])]
                    slot = variant.slots[each["resource"]]
                    yield f"\tBinding.new({self.slots[slot]}, Use.{kind}),"
                yield "])"

    def texture_format(self, held: Format) -> str:
        return f"RenderingDevice.DATA_FORMAT_{channel_bits(held)}_{_STORAGE[held.storage]}"

    def space(self, label: str) -> str:
        return f"Space.{label.upper()}"

    def _methods(self) -> list[Lines]:
        methods = []
        for name, slot in self.interface.inputs.items():
            kind = "buffer" if slot.is_buffer else "texture"
            forms = ("set_{}", "set_{}_data", "set_{}_image")
            methods.append(self._group(f"{kind}_input", name, forms, slot, self.slots[slot]))
        for name, slot in self.interface.outputs.items():
            kind = "buffer" if slot.is_buffer else "texture"
            forms_out = ("get_{}", "set_{}_target", "read_{}", "read_{}_async")
            methods.append(self._group(f"{kind}_output", name, forms_out, slot, self.outputs[name]))
        return methods

    def _group(self, kind: str, name: str, forms: Sequence[str], slot: Slot, field: str) -> Lines:
        entry, held = slot.entry, str(slot.format)
        if slot.is_buffer:
            element = entry["element"]
            held = f"{quoted(element.get('struct', element['type']))}, {entry['stride']} bytes each"
        stem = self.identifiers.one(name, "unnamed", str.lower, forms)
        words = {"name": stem, "title": quoted(name), "field": field, "held": held}
        return _MEMBERS[kind].strip().format(**words).split("\n")

    def _class(self, struct: Struct) -> Lines:
        name, structs = struct.name, self._structs
        lines = [f"const STRIDE := {struct.size}", ""]
        for field in struct.fields:
            kind = structs.type_of(field.element)
            is_native = field.element["type"] in _NATIVE
            lines.append(
                f"var {field.name}: {kind}" if is_native else f"var {field.name} := {kind}.new()"
            )
        if all(f.name in "xyzw" and not structs.fields_of(f.element) for f in struct.fields):
            kinds = {f.name: structs.type_of(f.element) for f in struct.fields}
            given = ", ".join(f"p_{n} := {kind}()" for n, kind in kinds.items())
            lines += ["", f"func _init({given}) -> void:", *(f"\t{n} = p_{n}" for n in kinds)]
        writes, reads = [], []
        for path, offset, element in structs.scalars(struct.fields):
            codec, at = _CODECS[element["scalar"]], f"_at + {offset}"
            is_bool = element["scalar"] == "bool"
            value = f"int(_item{path})" if is_bool else f"_item{path}"
            writes.append(f"\t\t_bytes.encode_{codec}({at}, {value})")
            reads.append(f"\t\t_item{path} = _bytes.decode_{codec}({at}){' != 0' * is_bool}")
        packing = _PACKING.format(name=name, writes="\n".join(writes), reads="\n".join(reads))
        title = f"## {quoted(struct.title)}, as a buffer holds it."
        return [title, f"class {name}:", *_indented([*lines, *packing.split("\n")])]


def _array(values: Sequence[str]) -> str:
    return f"[{', '.join(values)}]"


_PACKING = """
static func pack(_items: Array[{name}]) -> PackedByteArray:
	var _bytes := PackedByteArray()
	_bytes.resize(_items.size() * STRIDE)
	_bytes.fill(0)
	var _at := 0
	for _item in _items:
{writes}
		_at += STRIDE
	return _bytes

static func unpack(_bytes: PackedByteArray) -> Array[{name}]:
	var _items: Array[{name}] = []
	for _at in range(0, _bytes.size(), STRIDE):
		var _item := {name}.new()
{reads}
		_items.append(_item)
	return _items"""
_READERS = """

## Waits for output {title} ({held}), and gives it as stored.
func read_{name}() -> PackedByteArray:
	return _run.read({field})


## The same without waiting: the callback gets the bytes some frames later.
func read_{name}_async(p_callback: Callable) -> void:
	_run.read_async({field}, p_callback)
"""
_MEMBERS = {
    "buffer_input": """
## Gives input {title} a storage buffer of this device, which is never changed.
func set_{name}(p_buffer: RID, p_count: int) -> void:
	{field}.give(p_buffer, Vector3i(p_count, 1, 1))


## Gives it elements of {held}.
func set_{name}_data(p_bytes: PackedByteArray) -> void:
	{field}.give_bytes(p_bytes)
""",
    "texture_input": """
## Gives input {title} a texture of this device, which is never changed.
func set_{name}(p_texture: RID) -> void:
	{field}.give(p_texture)


## Gives it pixels as stored ({held}), with the top row first.
func set_{name}_data(p_bytes: PackedByteArray, p_size: Vector3i) -> void:
	{field}.give_bytes(p_bytes, p_size)


## Gives it the pixels of an image, as stored.
func set_{name}_image(p_image: Image) -> void:
	{field}.give_image(p_image)
""",
    "buffer_output": """
## The storage buffer of output {title}. Ask again after each step.
func get_{name}() -> RID:
	return {field}.shown
"""
    + _READERS,
    "texture_output": """
## The texture of output {title}, to draw with. Ask again after each step.
func get_{name}() -> RID:
	return {field}.shown


## Sends it to a storage texture of this device, or with RID() no longer.
func set_{name}_target(p_texture: RID) -> void:
	{field}.target = p_texture
"""
    + _READERS,
}


def _files(source: Exportable) -> Iterator[File]:
    interface = Interface(source, "godot", ".bin")
    yield File(source.file_name, shader_text(interface))
    yield File(f"{source.stem}.gd", _Script(interface).text())
    yield from interface.data_files()


TARGET = Target("godot", "Godot 4: a shader and GDScript", ".glsl", _files)
