"""Reads a user's GLSL far enough to know its last function's ports, and to keep it in its place.

The rest is the driver's to judge.
"""

import re
from functools import lru_cache
from typing import NoReturn

from kernelgraph.graphs.composites import BUILT_IN_TYPES, Composite, Spelling, WireType, find_type
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError, located, quoted, suggestion
from kernelgraph.graphs.ir.code import Argument, Passing, Token, UserCode, Word

_TOKEN = re.compile(
    r"(?P<space>\n|[^\S\n]+|[\ufeff\u200b]|\\\n|//[^\n]*|/\*.*?\*/)"
    r"|(?P<open_comment>/\*)"
    r"|(?P<name>[A-Za-z_][A-Za-z0-9_]*)"
    r"|(?P<other>0[xX][0-9A-Fa-f]+[uU]?|\.?[0-9](?:[eE][-+]|[A-Za-z0-9_.])*"
    r"|<<=|>>=|[-+*/%<>=!&|^]=|\+\+|--|<<|>>|&&|\|\||\^\^|##|[-+*/%<>=!&|^~?:;,.#(){}\[\]])",
    re.DOTALL,
)
_SAMPLER = re.compile(r"([iu]?)sampler([23])D")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_QUALIFIERS = ("const", "precise", "highp", "mediump", "lowp", "readonly", "restrict")
_DIRECTIVES = ("define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif")
_AS_ARGUMENT = "make it an argument of the last function, and wire it"
_REFUSED = dict.fromkeys(("uniform", "layout", "buffer", "varying", "attribute"), _AS_ARGUMENT)
_REFUSED |= dict.fromkeys(("shared", "barrier"), "an exchange node shares values between threads")


@lru_cache(maxsize=128)
def parse_glsl(text: str, structs: tuple[tuple[str, Spelling], ...] = ()) -> UserCode:
    return _Reader(re.sub(r"\r\n?", "\n", text), dict(structs)).source()


class _Reader:
    def __init__(self, text: str, structs: dict[str, Spelling]) -> None:
        self._text, self._structs = text, structs
        self._tokens = self._scan()
        self._own: list[str] = []
        self._macros: list[str] = []
        self._conditional: set[int] = set()
        # Where each token of the code proper is among all the tokens.
        self._code = self._outside_directives()
        self._partners = self._match(self._code)

    def _fail(self, at: int, message: str) -> NoReturn:
        raise NodeError(located(self._text, self._tokens[at].offset, message))

    def _scan(self) -> list[Token]:
        tokens: list[Token] = []
        offset, last = 0, ""
        while offset < len(self._text):
            found = _TOKEN.match(self._text, offset)
            if found is None or found.lastgroup == "open_comment":
                lone = f"GLSL has no {quoted(self._text[offset])}"
                message = "this comment never ends" if found else lone
                raise NodeError(located(self._text, offset, message))
            kind = {"space": Word.SPACE, "name": Word.FIELD if last == "." else Word.NAME}
            tokens.append(Token(kind.get(found.lastgroup or "", Word.OTHER), found[0], offset))
            offset, last = found.end(), last if found.lastgroup == "space" else found[0]
        return tokens

    def _outside_directives(self) -> list[int]:
        lines: list[list[int]] = [[]]
        for at, token in enumerate(self._tokens):
            if token.text == "\n":
                lines.append([])
            elif token.kind is not Word.SPACE:
                lines[-1].append(at)
            if token.kind is Word.NAME and token.text in _REFUSED:
                self._fail(at, f"{quoted(token.text)} has no place here: {_REFUSED[token.text]}")
        code, conditions = list[int](), list[int]()
        for line in filter(None, lines):
            words = [self._tokens[at].text for at in line]
            if words[0] != "#":
                code += line
                self._conditional.update(line if conditions else ())
                continue
            directive = "".join(words[1:2])
            if directive not in _DIRECTIVES:
                self._fail(line[0], f"leave out #{directive}: this is part of a larger shader")
            self._tokens[line[1]] = self._tokens[line[1]]._replace(kind=Word.OTHER)
            self._match(line)
            if directive in ("define", "undef"):
                self._macros += words[2:3]
            elif directive.startswith("if"):
                conditions.append(line[0])
            elif not conditions:
                self._fail(line[0], f"this #{directive} has no #if")
            elif directive == "endif":
                conditions.pop()
        if conditions:
            self._fail(conditions[-1], "this #if has no #endif")
        return code

    def _match(self, places: list[int]) -> dict[int, int]:
        """For each opening bracket's position in the list, that of its closing one."""
        partners, unclosed = {}, []
        for position, at in enumerate(places):
            text = self._tokens[at].text
            if text in _CLOSING:
                unclosed.append(position)
            elif text in _CLOSING.values():
                if not unclosed:
                    self._fail(at, f"this {quoted(text)} closes nothing")
                wanted = _CLOSING[self._tokens[places[unclosed[-1]]].text]
                if text != wanted:
                    self._fail(at, f"expected {quoted(wanted)} before this {quoted(text)}")
                partners[unclosed.pop()] = position
        if unclosed:
            at = places[unclosed[-1]]
            self._fail(at, f"this {quoted(self._tokens[at].text)} is never closed")
        return partners

    def _word(self, position: int) -> str:
        return self._tokens[self._code[position]].text if 0 <= position < len(self._code) else ""

    def _mark(self, position: int, kind: Word, text: str | None = None) -> None:
        token = self._tokens[self._code[position]]
        self._tokens[self._code[position]] = Token(
            kind, token.text if text is None else text, token.offset
        )

    def _functions(self) -> list[int]:
        """Where each function's name is. Notes all that the text declares on the way."""
        found, position, is_value = [], 0, False
        while position < len(self._code):
            word, following = self._word(position), self._word(position + 1)
            is_name = self._tokens[self._code[position]].kind is Word.NAME
            if word in ("in", "out"):
                self._fail(
                    self._code[position], f"{quoted(word)} has no place here: {_AS_ARGUMENT}"
                )
            if is_name and not is_value and following in ("(", "{", "=", ";", ",", "["):
                is_type = word in BUILT_IN_TYPES or word in self._structs and following == "["
                self._own += [] if is_type else [word]
                if following == "(" and self._word(self._partners[position + 1] + 1) == "{":
                    found.append(position)
            is_value = word == "=" or (is_value and word not in (";", ","))
            position = self._partners.get(position, position) + 1
        for position in range(len(self._code)):
            if self._word(position) == "struct" and self._word(position + 2) == "{":
                for inner in range(position + 3, self._partners[position + 2]):
                    if self._word(inner).isidentifier() and self._word(inner + 1) in (
                        ";",
                        ",",
                        "[",
                    ):
                        self._mark(inner, Word.FIELD)
        return found

    def _arity(self, name: int) -> int:
        count, position, end = 0, name + 2, self._partners[name + 1]
        while position < end:
            count += self._word(position) == ","
            position = self._partners.get(position, position) + 1
        return count + (end > name + 2 and self._word(name + 2) != "void")

    def _mark_built_in_calls(self, functions: list[int]) -> None:
        """A call that none of its own functions of that name can take keeps its name."""
        own = {(self._word(name), self._arity(name)) for name in functions}
        names = {name for name, _ in own}
        for position in range(len(self._code)):
            is_call = self._word(position) in names and self._word(position + 1) == "("
            if is_call and (self._word(position), self._arity(position)) not in own:
                self._mark(position, Word.OTHER)

    def source(self) -> UserCode:
        functions = self._functions()
        if not functions:
            message = "expected a function, such as: vec4 shade(vec4 color) { return color; }"
            raise NodeError(located(self._text, 0, message))
        self._mark_built_in_calls(functions)
        name = functions[-1]
        if self._code[name] in self._conditional:
            self._fail(
                self._code[name], "the last function gives the ports, so it cannot be in an #if"
            )
        if self._word(name) in BUILT_IN_TYPES:
            self._fail(self._code[name], f"{self._word(name)} is a type, so it names no function")
        end = self._partners[name + 1]
        if (last := self._partners[end + 1] + 1) < len(self._code) and self._word(
            -1 + len(self._code)
        ) != ";":
            self._fail(self._code[last], "this lies outside any function")
        if name == 0 or not self._word(name - 1).isidentifier():
            self._fail(self._code[name], "expected the type that it returns before this name")
        returns = None if self._word(name - 1) == "void" else self._type(name - 1)
        arguments = self._arguments(name + 2, end)
        if returns is None and not any(each.passing.value.endswith("out") for each in arguments):
            self._fail(
                self._code[name], "it gives nothing: return a value, or have an out argument"
            )
        self._mark_buffers({a.name for a in arguments if a.passing is Passing.BUFFER}, end + 1)
        own = tuple(dict.fromkeys([*self._own, *self._macros]))
        names = dict.fromkeys(token.text for token in self._tokens if token.kind is Word.NAME)
        structs = [
            find_type(n, self._structs) for n in names if n in self._structs and n not in own
        ]
        return UserCode(
            self._text,
            self._word(name),
            returns,
            arguments,
            tuple(each for each in structs if isinstance(each, Composite)),
            tuple(self._tokens),
            own,
            tuple(dict.fromkeys(self._macros)),
            any(each.startswith("gl_") for each in names),
        )

    def _type(self, position: int) -> WireType:
        word = re.sub(r"^mat(\d)x\1$", r"mat\1", self._word(position))
        if word in self._own:
            cure = "define it in the Structs panel, and not here"
            self._fail(self._code[position], f"no wire can carry {quoted(word)}: {cure}")
        if word not in BUILT_IN_TYPES and word not in self._structs:
            hint = suggestion(word, [*BUILT_IN_TYPES, *self._structs, "sampler2D", "sampler3D"])
            self._fail(self._code[position], f"no wire can carry {quoted(word)}{hint}")
        return find_type(word, self._structs)

    def _arguments(self, start: int, end: int) -> tuple[Argument, ...]:
        if start == end or (self._word(start) == "void" and start + 1 == end):
            return ()
        commas = [at for at in range(start, end) if self._word(at) == ","]
        found: dict[str, Argument] = {}
        for first, stop in zip([start, *(at + 1 for at in commas)], [*commas, end], strict=True):
            argument = self._argument(first, stop)
            if argument.name in found:
                self._fail(self._code[first], f"two arguments are named {quoted(argument.name)}")
            found[argument.name] = argument
        return tuple(found.values())

    def _argument(self, first: int, stop: int) -> Argument:
        at, passing = first, Passing.IN
        while (word := self._word(at)) in (*_QUALIFIERS, "in", "out", "inout"):
            at, passing = at + 1, passing if word in _QUALIFIERS else Passing(word)
        rest = [self._word(position) for position in range(at + 1, stop)]
        names = [each for each in rest if each.isidentifier()]
        if (
            len(names) != 1
            or names == ["out"]
            or rest not in (names, [*names, "[", "]"], ["[", "]", *names])
        ):
            spelling = "float gain, out vec3 normal, sampler2D photo or vec4 points[]"
            self._fail(self._code[first], f"expected an argument such as {spelling}")
        sampler = _SAMPLER.fullmatch(word)
        if (sampler or len(rest) > 1) and passing is not Passing.IN:
            cure = "give out a value, for a write or a scatter node"
            self._fail(self._code[first], f"textures and buffers are only read here; {cure}")
        if sampler and len(rest) == 1:
            scalar = {"": Scalar.FLOAT, "i": Scalar.INT, "u": Scalar.UINT}[sampler[1]]
            return Argument(names[0], Passing.TEXTURE, ValueType(scalar, 4), int(sampler[2]))
        kind = self._type(at)
        if len(rest) == 1:
            return Argument(names[0], passing, kind)
        for position in range(first, stop):
            self._mark(
                position, *((Word.SPACE, "") if position > first else (Word.BUFFER, names[0]))
            )
        return Argument(names[0], Passing.BUFFER, kind, 1)

    def _is_assigned(self, name: int) -> bool:
        after = name + 1
        while self._word(after) in ("[", "."):
            after = self._partners.get(after, after + 1) + 1
        word, steps = self._word(after), ("++", "--")
        is_assignment = word.endswith("=") and word not in ("==", "!=", "<=", ">=")
        return is_assignment or word in steps or self._word(name - 1) in steps

    def _mark_buffers(self, names: set[str], body: int) -> None:
        for position in range(body, self._partners[body]):
            token = self._tokens[self._code[position]]
            if token.kind is not Word.NAME or token.text not in names:
                continue
            following = [self._word(position + step) for step in range(1, 5)]
            if following[0] == "[":
                if self._is_assigned(position):
                    cure = "give out a value, for a write or a scatter node"
                    self._fail(self._code[position], f"a buffer is only read here; {cure}")
                self._mark(self._partners[position + 1], Word.ELEMENT_END, token.text)
                kind, swallowed = Word.ELEMENT_START, 1
            elif following == [".", "length", "(", ")"]:
                kind, swallowed = Word.LENGTH, 4
            else:
                uses = f"{token.text}[i] or {token.text}.length()"
                self._fail(self._code[position], f"a buffer is used as {uses}")
            self._mark(position, kind)
            for step in range(swallowed):
                self._mark(position + 1 + step, Word.SPACE, "")
