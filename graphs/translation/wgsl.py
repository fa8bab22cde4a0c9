"""Writes kernels as WGSL."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.translation import stand_ins
from kernelgraph.graphs.translation import typing_rules as rules
from kernelgraph.graphs.translation.printer import ATOM, Printer, Text, call, infix
from kernelgraph.graphs.translation.tree import (
    FLOAT,
    INT,
    UINT,
    ArrayOf,
    Declare,
    Evaluate,
    Function,
    Kind,
    Loop,
    Module,
    Number,
    Space,
    Struct,
    Switch,
    Term,
    Texture,
    Type,
    Void,
)
from kernelgraph.graphs.translation.wgsl_words import BUILT_INS, FORMATS, RENAMED, RESERVED

REPLACED = stand_ins.COMMON
_SCALARS = {Scalar.FLOAT: "f32", Scalar.INT: "i32", Scalar.UINT: "u32", Scalar.BOOL: "bool"}
_BITCASTS = ("floatBitsToInt", "floatBitsToUint", "intBitsToFloat", "uintBitsToFloat")
_HELPERS = {
    "kg_float_of": """// A constant expression may give no NaN or infinity, and a call may.
fn {name}(bits: u32) -> f32 {{ return bitcast<f32>(bits); }}""",
    "kg_as_is": """// WGSL has no `precise`. No compiler can merge operations across this test.
fn {name}(x: f32) -> f32 {{ return select(x, 0.0, bitcast<u32>(x) == 0xffc0dea1u); }}""",
}
_SWAP = """fn {{name}}(at: i32, expected: {kind}, wanted: {kind}) -> {kind} {{{{
    var seen = atomicCompareExchangeWeak(&{buffer}[at], expected, wanted);
    while (!seen.exchanged && seen.old_value == expected) {{{{
        seen = atomicCompareExchangeWeak(&{buffer}[at], expected, wanted);
    }}}}
    return seen.old_value;
}}}}"""
# WGSL keeps no bool in a buffer. In shared memory, wgpu lets them overlap on NVIDIA's Vulkan.
_FLAGLESS = (Space.BUFFER, Space.UNIFORM, Space.SHARED)


class WgslFile:
    """Several kernels in one module. What they declare alike, they share."""

    def __init__(self) -> None:
        self.declared: dict[str, str] = {}

    def add(self, module: Module, entry: str, grey: Collection[int]) -> str:
        """Gives the name of the entry point."""
        return _WgslPrinter(module, grey, self.declared).write(entry)

    @property
    def text(self) -> str:
        texts = list(self.declared.values())
        gaps = ("\n" * (1 + ("\n" in a + b)) for a, b in zip(texts, texts[1:], strict=False))
        return "".join(text + gap for text, gap in zip(texts, [*gaps, "\n"], strict=True))


class _WgslPrinter(Printer):
    RESERVED = RESERVED

    def __init__(self, module: Module, grey: Collection[int], declared: dict[str, str]) -> None:
        super().__init__(module, grey)
        self._declared = declared
        self._at_start: list[Declare] = []

    def _is_reserved(self, name: str) -> bool:
        return name in RESERVED or bool(re.fullmatch(r"(vec\d|mat\dx\d)[fihu]?|texture_\w+", name))

    def _at_top(self, thing: object, wanted: str, text_for: Callable[[str], str]) -> str:
        """Declares something, unless another kernel has declared the very same."""
        while True:
            name = self._free_name(wanted)
            self._taken[0].add(name)
            self._names[thing] = name
            text = text_for(name)
            if self._declared.setdefault(name, text) == text:
                return name

    def _helper(self, wanted: str, template: str) -> str:
        known = self._names.get(template)
        return known or self._at_top(template, wanted, lambda name: template.format(name=name))

    def write(self, entry: str) -> str:
        module = self._module
        for struct in module.structs:
            self._struct(struct)
        if module.uniforms:
            block = Struct("Parameters", {v.name: v.type for v in module.uniforms}, is_stored=True)
            self._struct(block)
            place = f"@group(0) @binding({module.uniforms[0].binding}) var<uniform>"
            own = self._at_top(None, "parameters", lambda n: f"{place} {n}: {self._names[block]};")
            self._names |= {v: f"{own}.{self._field(block, v.name)}" for v in module.uniforms}
        for each in self._used_globals():
            self._global(each)
        for variable in module.built_ins.values():
            if variable.users - {"main"}:
                self._global(Declare(variable, None), BUILT_INS[variable.name][1])
        *others, main = module.functions
        for function in others:
            self._function(function, self._name_for(function))
        return self._function(main, entry)

    def _name_for(self, function: Function) -> str:
        is_alone = sum(each.name == function.name for each in self._module.functions) == 1
        kinds = (each.type for each in function.arguments[:1] if isinstance(each.type, Number))
        return (
            function.name
            if is_alone
            else re.sub(r"\W+", "_", " ".join([function.name, *map(self._type, kinds)]))
        )

    def _struct(self, struct: Struct) -> None:
        fields = "".join(
            f"    {self._field(struct, name)}: {self._type(_held(kind, struct.is_stored))},\n"
            for name, kind in struct.fields.items()
        )
        self._at_top(struct, struct.name, lambda name: f"struct {name} {{\n{fields}}}")

    def _type(self, kind: Type, is_atomic: bool = False) -> str:
        if isinstance(kind, Struct):
            return self._names[kind]
        if isinstance(kind, ArrayOf):
            length = f", {kind.length}" if kind.length else ""
            return f"array<{self._type(kind.element, is_atomic)}{length}>"
        assert isinstance(kind, Number)
        scalar = _SCALARS[kind.scalar]
        if kind.columns:
            return f"mat{kind.columns}x{kind.size}f"
        if kind.size == 1:
            return f"atomic<{scalar}>" if is_atomic else scalar
        return f"vec{kind.size}<bool>" if scalar == "bool" else f"vec{kind.size}{scalar[0]}"

    def _global(self, statement: Declare, wanted: str = "") -> None:
        variable, initial, self._line = statement.variable, statement.initial, statement.line
        kind, place = variable.type, f"@group(0) @binding({variable.binding}) var"
        if isinstance(kind, Texture):
            access = "write" if "writeonly" in variable.qualifiers else "read_write"
            end = f": texture_{kind.rank}d<{_SCALARS[kind.scalar]}>"
            if kind.is_image:
                end = f": texture_storage_{kind.rank}d<{FORMATS[variable.format]}, {access}>"
        else:
            end = f": {self._type(_held(kind, variable.space in _FLAGLESS), variable.is_atomic)}"
            access = "read" if "readonly" in variable.qualifiers else "read_write"
            spaces = {Space.BUFFER: f"{place}<storage, {access}>", Space.SHARED: "var<workgroup>"}
            place = spaces.get(variable.space, "var<private>")
            if initial and variable.initial and self._is_const(initial):
                place, end = "const", f"{end} = {self._term(initial)}"
            elif initial:
                self._at_start.append(statement)
        remarks = "".join(f"{each}\n" for each in statement.remarks if each)
        self._at_top(variable, wanted or variable.name, lambda n: f"{remarks}{place} {n}{end};")

    def _is_const(self, term: Term) -> bool:
        late = {each.variable for each in self._at_start}
        plain = (Kind.LITERAL, Kind.CONSTRUCT, Kind.BINARY, Kind.UNARY, Kind.VARIABLE)
        return all(each.kind in plain and each.root not in late for each in term.walk())

    def _function(self, function: Function, wanted: str) -> str:
        is_main, self._line = function is self._module.functions[-1], function.line
        with self._apart() as lines, self._braces("\0"):
            arguments = self._entry_arguments() if is_main else self._arguments(function)
            self._statements(function.body or ())
            if not (isinstance(function.returns, Void) or self._lines[-1].startswith("return")):
                self._emit(f"return {self._type(function.returns)}();")
        result = "" if isinstance(function.returns, Void) else f" -> {self._type(function.returns)}"
        above = [each for each in function.remarks if each]
        if is_main:
            above.append("@compute @workgroup_size({}, {}, {})".format(*self._module.group_size))
        text = "\n".join([*above, *lines])
        return self._at_top(
            function, wanted, lambda name: text.replace("\0", f"fn {name}({arguments}){result}")
        )

    def _entry_arguments(self) -> str:
        found = []
        for variable in (each for each in self._module.built_ins.values() if each.users):
            built_in, wanted = BUILT_INS[variable.name]
            outer = self._names.get(variable)
            name = self._take(None if outer else variable, built_in if outer else wanted)
            self._emit(*[f"{outer} = {name};"] * bool(outer))
            found.append(f"\n    @builtin({built_in}) {name}: {self._type(variable.type)},")
        for each in self._at_start:
            assert each.initial is not None
            self._emit(f"{self._names[each.variable]} = {self._term(each.initial)};")
        return "".join(found) + "\n" * bool(found)

    def _arguments(self, function: Function) -> str:
        found = []
        for variable in function.arguments:
            name, kind = self._take(variable, variable.name), self._type(variable.type)
            if variable.space is Space.RESULT:
                self._names[variable], kind = f"(*{name})", f"ptr<function, {kind}>"
            elif variable.is_assigned or isinstance(variable.type, ArrayOf):
                own, name = name, self._take(None, f"{variable.name}_given")
                self._emit(f"var {own} = {name};")
            found.append(f"{name}: {kind}")
        return ", ".join(found)

    def _declare(self, statement: Declare) -> None:
        variable, initial = statement.variable, statement.initial
        self._is_precise = "precise" in variable.qualifiers
        value = f" = {self._term(initial)}" if initial else f": {self._type(variable.type)}"
        self._is_precise = False
        is_fixed = initial and not variable.is_assigned and not isinstance(variable.type, ArrayOf)
        self._emit(f"{'let' if is_fixed else 'var'} {self._take(variable, variable.name)}{value};")

    def _temporary(self, kind: Type, value: Text | None = None) -> str:
        name = self._take(None, "held")
        self._emit(f"var {name} = {value};" if value else f"var {name}: {self._type(kind)};")
        return name

    def _loop(self, loop: Loop) -> None:
        with self._scope():
            with self._apart() as start:
                self._statements(replace(each, remarks=()) for each in loop.start)
            with self._apart() as testing:
                condition = self._term(loop.condition) if loop.condition else Text("true")
            with self._apart() as step:
                self._statements([Evaluate(loop.step, line=loop.line)] if loop.step else [])
            if not (testing or start[1:] or step[1:] or loop.tests_last):
                parts = "".join(start).rstrip(";"), condition, "".join(step).rstrip(";")
                opening = "for ({}; {}; {})".format(*parts) if start or step else None
                with self._braces(opening or f"while ({condition})"):
                    self._statements(loop.body)
                return
            ends = f"!{condition.binding(ATOM)}"
            with self._braces(""):
                self._emit(*start)
                with self._braces("loop"):
                    self._emit(*() if loop.tests_last else (*testing, f"if ({ends}) {{ break; }}"))
                    with self._braces(""):
                        self._statements(loop.body)
                    with self._braces("continuing"):
                        self._emit(*(*testing, f"break if {ends};") if loop.tests_last else step)

    def _switch(self, switch: Switch) -> None:
        with self._braces(f"switch ({self._term(switch.selector)})"):
            for labels, body in switch.cases:
                texts = (str(self._term(label)) if label else "default" for label in labels)
                with self._braces(f"case {', '.join(texts)}:"):
                    self._statements(body)
            if not any(None in labels for labels, _ in switch.cases):
                self._emit("default: {}")

    def _evaluate(self, term: Term) -> None:
        if term.kind is Kind.SEQUENCE:
            for each in term.args:
                self._evaluate(each)
        elif term.kind is Kind.STEP:
            target, symbol = term.args[0], term.about[0]
            if target.type in (INT, UINT) and target.kind is Kind.VARIABLE:
                self._emit(f"{self._place(target)}{symbol};")
            else:
                self._assign(
                    target, symbol[0], rules.cast(rules.literal("1"), target.number.sized(1))
                )
        elif term.kind is Kind.ASSIGN:
            self._assign(term.args[0], term.about, term.args[1])
        elif text := str(self._term(term)):
            is_bare = isinstance(term.type, Void) or term.kind is Kind.CALL and text.endswith(")")
            self._emit(f"{text};" if is_bare or text.startswith("atomic") else f"_ = {text};")

    def _assign(self, target: Term, symbol: str, value: Term) -> None:
        root = target.root
        assert root is not None
        is_plain = not (root.is_atomic or _is_several(target)) and symbol in ("+", "-", "*", "/")
        if is_plain:
            self._emit(f"{self._place(target)} {symbol}= {self._term(value)};")
            return
        self._store(target, self._term(rules.binary(symbol, target, value) if symbol else value))

    def _store(self, target: Term, value: Text) -> None:
        if _is_several(target):
            held = self._temporary(target.type, value)
            for letter, at in zip("xyzw", target.about, strict=False):
                self._store(rules.swizzled(target.args[0], [at]), Text(f"{held}.{letter}"))
            return
        if _is_held_flag(target):
            value = call(self._type(_held(target.type, True)), value)
        is_atomic = target.root and target.root.is_atomic
        place = self._held_place(target)
        self._emit(f"atomicStore(&{place}, {value});" if is_atomic else f"{place} = {value};")

    def _held_place(self, term: Term) -> Text:
        if term.kind is Kind.SWIZZLE:
            return Text(f"{self._held_place(term.args[0])}.{'xyzw'[term.about[0]]}")
        return self._place(term)

    def _whole(self, term: Term) -> Text:
        return self._place(term) if not _is_held_flag(term) or term.root else self._term(term)

    def _other_term(self, term: Term) -> Text:
        args = term.args
        match term.kind:
            case Kind.VARIABLE | Kind.MEMBER | Kind.INDEX:
                place = self._place(term)
                if term.root and term.root.is_atomic:
                    return call("atomicLoad", f"&{place}")
                return call(self._type(term.type), place) if _is_held_flag(term) else place
            case Kind.LENGTH:
                return call("i32", call("arrayLength", f"&{self._place(args[0])}"))
            case Kind.BINARY:
                return self._binary(term)
            case Kind.CHOICE:
                return call("select", *(self._term(args[at]) for at in (2, 1, 0)))
            case Kind.ASSIGN | Kind.STEP:
                is_late = term.kind is Kind.STEP and not term.about[1]
                before = self._temporary(term.type, self._term(args[0])) if is_late else None
                self._evaluate(term)
                return Text(before or self._temporary(term.type, self._term(args[0])))
            case Kind.CONSTRUCT:
                return self._construct(term)
            case Kind.CALL:
                return self._call(term)
        return self._built_in(term)

    def _binary(self, term: Term) -> Text:
        (left, right), symbol, kind = term.args, term.about, term.number
        if symbol in ("<<", ">>"):
            right = rules.cast(right, kind.of(Scalar.UINT))
        elif symbol in ("&", "|", "^"):
            left, right = rules.cast(left, kind), rules.cast(right, kind)
        texts = [self._term(left), self._term(right)]
        # A constant expression may not overflow, and GLSL's wraps.
        if (value := rules.literal_value(term)) is not None and not 0 <= value < 2**31:
            return _whole_number(value, kind.scalar)
        if left.kind is Kind.LITERAL and left.type == INT and symbol in ("<<", ">>"):
            texts[0] = Text(f"{texts[0]}i")
        if symbol == "!=" and left.number.scalar is Scalar.FLOAT:
            # On Vulkan, wgpu's own `!=` is false for NaN.
            return Text(f"!({infix('==', *texts)})", ATOM - 1)
        text = infix(symbol, *texts)
        if self._is_precise and kind == FLOAT:
            return call(self._helper("kg_as_is", _HELPERS["kg_as_is"]), text)
        return text

    def _construct(self, term: Term) -> Text:
        kind, args = term.type, term.args
        if kind in (INT, UINT) and (value := rules.literal_value(term)) is not None:
            return _whole_number(value, term.number.scalar)
        texts = [self._term(arg) for arg in args]
        if isinstance(kind, Struct) and kind.is_stored:
            held = (_held(arg.type, True) for arg in args)
            texts = [
                text if own == arg.type else call(self._type(own), text)
                for text, own, arg in zip(texts, held, args, strict=True)
            ]
        return call(self._type(kind), *texts)

    def _call(self, term: Term) -> Text:
        texts, copies = list[Text | str](), []
        for arg, variable in zip(term.args, term.about.arguments, strict=True):
            if variable.space is Space.ARGUMENT:
                texts.append(self._term(arg))
            elif (
                arg.kind is Kind.VARIABLE
                and arg.about.space is Space.LOCAL
                and (f"&{self._place(arg)}" not in texts)
            ):
                texts.append(f"&{self._place(arg)}")
            else:
                copies.append((arg, self._temporary(arg.type, self._term(arg))))
                texts.append(f"&{copies[-1][1]}")
        text = call(self._names[term.about], *texts)
        if not copies:
            return text
        if isinstance(term.type, Void):
            self._emit(f"{text};")
        result = "" if isinstance(term.type, Void) else self._temporary(term.type, text)
        for arg, held in copies:
            self._store(arg, Text(held))
        return Text(result)

    def _built_in(self, term: Term) -> Text:
        name, args = term.about, term.args
        if args and isinstance(args[0].type, Texture):
            return self._of_texture(term)
        if name.startswith("atomic"):
            return self._atomic(term)
        texts = [self._term(arg) for arg in args]
        if name in _BITCASTS:
            if term.type == FLOAT and args[0].is_constant:
                bits = self._term(rules.cast(args[0], UINT))
                return call(self._helper("kg_float_of", _HELPERS["kg_float_of"]), bits)
            typed = call(self._type(args[0].type), texts[0]) if args[0].is_constant else texts[0]
            return call(f"bitcast<{self._type(term.type)}>", typed)
        if name == "memoryBarrierShared":
            return Text("")
        if name == "not":
            return Text(f"!{texts[0].binding(ATOM)}", ATOM - 1)
        if name == "mix" and args[2].number.scalar is Scalar.BOOL:
            return call("select", *texts)
        if name in ("bitfieldExtract", "bitfieldInsert"):
            texts[-2:] = [self._term(rules.cast(arg, UINT)) for arg in args[-2:]]
        if args and args[0].type == FLOAT and (text := _of_scalars(name, texts)):
            return text
        text = call("atan2" if name == "atan" and args[1:] else RENAMED.get(name, name), *texts)
        is_counting = name in ("bitCount", "findLSB", "findMSB") and args[0].type != term.type
        return call(self._type(term.type), text) if is_counting else text

    def _of_texture(self, term: Term) -> Text:
        name, (texture, *rest) = term.about, term.args
        own = self._place(texture)
        if name in ("textureSize", "imageSize"):
            return call(self._type(term.type), call("textureDimensions", own))
        if name == "imageStore":
            return call("textureStore", own, *map(self._term, rest))
        fetched = call("textureLoad", own, self._term(rest[0]), *[0] * (name == "texelFetch"))
        return self._swizzle_if_grey(texture.about, fetched)

    def _atomic(self, term: Term) -> Text:
        target, *rest = term.args
        if term.about != "atomicCompSwap":
            return call(term.about, f"&{self._place(target)}", *map(self._term, rest))
        buffer = self._place(target.args[0])
        template = _SWAP.format(buffer=buffer, kind=self._type(term.type))
        at = self._term(rules.cast(target.args[1], INT))
        return call(self._helper(f"{buffer}_swap", template), at, *map(self._term, rest))


def _of_scalars(name: str, texts: list[Text]) -> Text | None:
    """WGSL has these for vectors only."""
    if name == "dot":
        return infix("*", *texts)
    if name in ("reflect", "refract", "faceforward", "normalize"):
        vectors = (call("vec2f", text, "0.0") for text in texts[: 2 + (name != "refract")])
        rest = texts[2:] * (name == "refract")
        return Text(f"{call(RENAMED.get(name, name), *vectors, *rest)}.x")
    return None


def _whole_number(value: int, scalar: Scalar) -> Text:
    if scalar is Scalar.UINT:
        return Text(f"{value % 2**32}u")
    value = (value + 2**31) % 2**32 - 2**31
    return Text(str(value)) if value >= 0 else call("i32", value)


def _held(kind: Type, is_stored: bool) -> Type:
    if is_stored and isinstance(kind, ArrayOf):
        return ArrayOf(_held(kind.element, True), kind.length)
    is_flag = is_stored and isinstance(kind, Number) and kind.scalar is Scalar.BOOL
    return kind.of(Scalar.UINT) if is_flag and isinstance(kind, Number) else kind


def _is_held_flag(term: Term) -> bool:
    if _held(term.type, True) == term.type or isinstance(term.type, ArrayOf):
        return False
    while term.kind in (Kind.INDEX, Kind.SWIZZLE):
        term = term.args[0]
    if term.kind is Kind.MEMBER:
        return isinstance(term.args[0].type, Struct) and term.args[0].type.is_stored
    return term.kind is Kind.VARIABLE and term.about.space in _FLAGLESS


def _is_several(target: Term) -> bool:
    """WGSL assigns to one component at a time."""
    return target.kind is Kind.SWIZZLE and len(target.about) > 1
