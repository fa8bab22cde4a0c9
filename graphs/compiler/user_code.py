"""Puts a user's GLSL into a shader, under names that clash with nothing, and calls it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from kernelgraph.graphs.compiler.declarations import Declared, Line, Structs, lines_of
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.composites import Composite, WireType, leaves
from kernelgraph.graphs.ir.code import Call, Passing, Token, UserCode, Word


def user_functions(call: Call, declared: Declared, names: Names) -> tuple[str, list[Line]]:
    """The name of the function to call, and the lines that define it."""
    source, nodes = call.source, frozenset({call.node})
    spelled = {token.text for token in source.tokens if token.kind is Word.NAME}

    def fresh(name: str, *suffixes: str) -> str:
        while (taken := names.take(name, "value", *suffixes)) != name and taken in spelled:
            pass
        return taken

    renamed = {struct.name: declared.structs.spell(struct) for struct in source.structs}
    # A name that it never declares must not find something of ours.
    strays = sorted(name for name in spelled - _declared(source) if name in names)
    renamed |= {
        n: fresh(n) for n in dict.fromkeys([*source.own_names, *strays]) if n not in renamed
    }
    lines: list[Line] = []
    buffers: dict[str, tuple[str, str]] = {}
    held = (each for each in source.arguments if each.passing in (Passing.TEXTURE, Passing.BUFFER))
    for argument, resource in zip(held, call.resources, strict=True):
        if argument.passing is Passing.BUFFER:
            reader, _ = buffers[argument.name] = (
                fresh(argument.name, "at"),
                fresh(argument.name, "length"),
            )
            kind, structs = argument.type, declared.structs
            zero = _constructed(kind, (f"{leaf.type}(0)" for leaf in leaves(kind)), structs)
            # NVIDIA refuses a constant index below 0, even where it is never reached.
            index = "max(index, 0)"
            parts = (declared.element(resource, index, at) for at in range(len(leaves(kind))))
            lines += lines_of(
                f"{structs.spell(kind)} {reader}(int index, int size) {{\n"
                f"    if (uint(index) < uint(size)) return {_constructed(kind, parts, structs)};\n"
                f"    return {zero};\n}}",
                nodes,
            )
    lines += _own_lines(source, nodes, renamed, buffers)
    lines += [Line(f"#undef {renamed[macro]}", nodes) for macro in source.macros]
    return renamed[source.entry], lines


def _declared(source: UserCode) -> set[str]:
    words = (token for token in source.tokens if token.kind is not Word.SPACE)
    return {
        name.text
        for kind, name in pairwise(words)
        if kind.kind is Word.NAME and kind.text not in ("return", "else", "case", "do")
    }


def _spelled(token: Token, renamed: dict[str, str], buffers: dict[str, tuple[str, str]]) -> str:
    match token.kind:
        case Word.NAME:
            return renamed.get(token.text, token.text)
        case Word.BUFFER:
            return f"int {buffers[token.text][1]}"
        case Word.ELEMENT_START:
            return f"{buffers[token.text][0]}(int("
        case Word.ELEMENT_END:
            return f"), {buffers[token.text][1]})"
        case Word.LENGTH:
            return buffers[token.text][1]
        case Word.SPACE if token.text.startswith("/"):
            # A backslash would join the next line to a comment.
            return re.sub(r"[^\n\t -\[\]-~]", "?", token.text)
        case Word.SPACE if token.text != "\n":
            return re.sub(r"[^\t]", " ", token.text)
    return token.text


def _own_lines(
    source: UserCode,
    nodes: frozenset[str],
    renamed: dict[str, str],
    buffers: dict[str, tuple[str, str]],
) -> list[Line]:
    texts, words = [""], [list[tuple[str, int]]()]
    for token in source.tokens:
        first, *more = _spelled(token, renamed, buffers).split("\n")
        texts[-1] += first
        if token.kind is not Word.SPACE:
            words[-1].append((first, token.offset))
        elif more and token.text != "\n":
            texts[-1] += " */"  # each line of a comment stands alone
            more = [f"/* {text} */" for text in more[:-1]] + [f"/* {more[-1]}"]
            if words[-1] and words[-1][0][0] == "#":
                more = []
        texts += more
        words += [[] for _ in more]
    lines = [
        Line(text.rstrip(), nodes, source.text, tuple(own))
        for text, own in zip(texts, words, strict=True)
    ]
    filled = [at for at, line in enumerate(lines) if line.text]
    return lines[filled[0] : filled[-1] + 1]


def _constructed(kind: WireType, texts: Iterator[str], structs: Structs) -> str:
    if not isinstance(kind, Composite):
        return next(texts)
    parts = (_constructed(field, texts, structs) for _, field in kind.fields)
    return f"{structs.spell(kind)}({', '.join(parts)})"


def call_statements(
    call: Call, entry: str, declared: Declared, names: Names, args: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The statements, and the text of each leaf of the results."""
    source, structs = call.source, declared.structs
    pending, resources = iter(args), iter(call.resources)
    variables = {
        name: names.take(call.node, "glsl", *[name] * (name != "out")) for name in source.results
    }
    statements, passed = [], []
    for name, passing, kind, _ in source.arguments:
        if passing is Passing.TEXTURE:
            passed.append(declared.names[next(resources)])
        elif passing is Passing.BUFFER:
            next(resources)
            passed.append(next(pending))
        elif passing is Passing.IN:
            passed.append(_constructed(kind, pending, structs))
        else:
            first = "" if passing is Passing.OUT else f" = {_constructed(kind, pending, structs)}"
            statements.append(f"{structs.spell(kind)} {variables[name]}{first};")
            passed.append(variables[name])
    result = f"{structs.spell(source.returns)} {variables['out']} = " if source.returns else ""
    statements.append(f"{result}{entry}({', '.join(passed)});")
    results = [
        variables[name] + structs.member(kind, leaf)
        for name, kind in source.results.items()
        for leaf in range(len(leaves(kind)))
    ]
    return statements, results
