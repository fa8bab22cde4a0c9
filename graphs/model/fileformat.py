"""`.graph` files: JSON with one node a line, in a stable order."""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from kernelgraph.graphs.composites import BUILT_IN_TYPES, Spelling
from kernelgraph.graphs.diagnostics import FileError, quoted, suggestion
from kernelgraph.graphs.files.disk import read_text, write_text
from kernelgraph.graphs.model.graph import Comment, Graph, Node, Wire

VERSION = 1
_FLAGS = ("muted", "collapsed", "thumbnail")
_NODE_KEYS = ("type", "settings", "inputs", "pos", *_FLAGS)
_GRAPH_KEYS = ("version", "name", "structs", "nodes", "comments")
_COMMENT_KEYS = ("text", "pos", "size")
_MAX_DEPTH = 50
MAX_COORDINATE = 1e7


class _FormatError(Exception):
    """A fault in the text, before the file's name is added."""


def read_graph(path: Path) -> Graph:
    return parse_graph(read_text(path), str(path), path.absolute().parent)


def write_graph(graph: Graph, path: Path) -> None:
    write_text(path, format_graph(graph.moved_to(path.absolute().parent)))


def parse_graph(text: str, origin: str, folder: Path) -> Graph:
    try:
        document = json.loads(
            text,
            object_pairs_hook=_without_repeats,
            parse_float=_finite,
            parse_int=_whole,
            parse_constant=_refuse,
        )
        _check_depth(document, 0)
        return _graph(document, folder)
    except json.JSONDecodeError as error:
        cause = _syntax_cause(error)
        raise FileError(f"{origin}, line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise FileError(f"{origin}: nested more than {_MAX_DEPTH} deep") from None
    except _FormatError as error:
        raise FileError(f"{origin}: {error}") from None


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if (before.endswith(",") and after[:1] in ("}", "]")) or "trailing comma" in error.msg:
        return "JSON allows no comma before a closing bracket"
    if after.startswith(("//", "/*", "#")):
        return "JSON allows no comments"
    if after[:1] in ("'", "\u201c", "\u201d", "\u2018", "\u201e"):
        return 'JSON takes straight double quotes (")'
    if "escape" in error.msg:
        return "write a backslash twice, or use / in paths"
    return f"not valid JSON ({error.msg[:1].lower()}{error.msg[1:].removesuffix(' at')})"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise _FormatError(f"{quoted(key)} appears twice in one object")
        mapping[key] = value
    return mapping


def _finite(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _refuse(text)


def _whole(text: str) -> float:
    return _finite(text) if len(text) > 16 or text == "-0" else int(text)


def _refuse(text: str) -> NoReturn:
    raise _FormatError(f"{quoted(text)} is not a finite number")


def _check_depth(value: Any, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)


def _graph(document: Any, folder: Path) -> Graph:
    if not isinstance(document, dict) or "version" not in document:
        raise _FormatError('not a graph: expected {"version": 1, "nodes": {...}}')
    version = document["version"]
    if isinstance(version, bool) or not isinstance(version, int | float) or version < VERSION:
        raise _FormatError(f'"version" must be the number {VERSION}, not {quoted(version)}')
    if version > VERSION:
        raise _FormatError(
            f"the file has format version {version:g}, which is newer than this kernelgraph's "
            f"({VERSION}); upgrade kernelgraph to open it"
        )
    if not isinstance(document.get("nodes"), dict):
        raise _FormatError('"nodes" must be an object that maps ids to nodes')
    nodes = {}
    for node_id, entry in document["nodes"].items():
        try:
            if problem := id_problem(node_id):
                raise _FormatError(problem)
            nodes[node_id] = _node(entry)
        except _FormatError as error:
            raise _FormatError(f"node {quoted(node_id)}: {error}") from None
    name = _optional(document, "name", str, "text") or ""
    entries = _optional(document, "comments", dict, "an object") or {}
    comments = {key: _comment(key, entry) for key, entry in entries.items()}
    spelled = _optional(document, "structs", dict, "an object") or {}
    structs = {key: _struct(key, fields) for key, fields in spelled.items()}
    return Graph(nodes, name, folder, _unknown(document, _GRAPH_KEYS), comments, structs)


def struct_name_problem(name: str) -> str | None:
    if name in BUILT_IN_TYPES:
        return "GLSL has a type of that name"
    return None if name else "a struct needs a name"


def _struct(name: str, fields: Any) -> Spelling:
    is_spelled = isinstance(fields, list) and all(
        isinstance(pair, list) and [type(word) for word in pair] == [str, str] for pair in fields
    )
    problem = struct_name_problem(name) if is_spelled else 'expected [["NAME", "TYPE"], ...]'
    if problem:
        raise _FormatError(f"struct {quoted(name)}: {problem}")
    return tuple((field, kind) for field, kind in fields)


def _comment(comment_id: str, entry: Any) -> Comment:
    try:
        if not isinstance(entry, dict):
            raise _FormatError('expected an object with a "text"')
        return Comment(
            _optional(entry, "text", str, "text") or "",
            _pair(entry, "pos") or (0, 0),
            _pair(entry, "size") or (300, 200),
            _unknown(entry, _COMMENT_KEYS),
        )
    except _FormatError as error:
        raise _FormatError(f"comment {quoted(comment_id)}: {error}") from None


def id_problem(node_id: str) -> str | None:
    if "." in node_id:
        return "an id cannot contain a dot"
    return None if node_id else "an id cannot be empty"


def _node(entry: Any) -> Node:
    if not isinstance(entry, dict) or not isinstance(entry.get("type"), str):
        raise _FormatError('expected an object with a "type"')
    unknown_keys = _unknown(entry, _NODE_KEYS)
    for key in unknown_keys:
        # Kept as an unknown key, a misspelt "inputs" would run with the wrong values.
        if hint := suggestion(key, {"settings", "inputs"} - entry.keys()):
            raise _FormatError(f"unknown key {quoted(key)}{hint}")
    settings = _optional(entry, "settings", dict, "an object") or {}
    inputs = _optional(entry, "inputs", dict, "an object") or {}
    return Node(
        entry["type"],
        {name: value for name, value in settings.items() if value is not None},
        {
            port: Wire.parse(value) if isinstance(value, str) else value
            for port, value in inputs.items()
            if value is not None
        },
        _pair(entry, "pos"),
        unknown_keys=unknown_keys,
        **{flag: bool(_optional(entry, flag, bool, "true or false")) for flag in _FLAGS},
    )


def _optional(entry: dict[str, Any], key: str, kind: type, description: str) -> Any:
    value = entry.get(key)
    if value is not None and not isinstance(value, kind):
        raise _FormatError(f'"{key}" must be {description}, not {quoted(value)}')
    return value


def _pair(entry: dict[str, Any], key: str) -> tuple[float, float] | None:
    pair = _optional(entry, key, list, "two numbers")
    if pair is None:
        return None
    if len(pair) != 2 or not all(
        isinstance(item, int | float) and abs(item) <= MAX_COORDINATE for item in pair
    ):
        raise _FormatError(f'"{key}" must be two numbers within 1e7, not {quoted(pair)}')
    return pair[0], pair[1]


def _unknown(entry: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in known}


def format_graph(graph: Graph) -> str:
    fields = {"version": _json(VERSION)}
    if graph.name:
        fields["name"] = _json(graph.name)
    if graph.structs:
        fields["structs"] = _one_a_line(graph.structs)
    fields["nodes"] = _one_a_line({key: _node_entry(node) for key, node in graph.nodes.items()})
    if graph.comments:
        entries = {key: _comment_entry(comment) for key, comment in graph.comments.items()}
        fields["comments"] = _one_a_line(entries)
    fields |= {key: _json(_plain(value)) for key, value in sorted(graph.unknown_keys.items())}
    body = ",\n".join(f"  {_json(key)}: {text}" for key, text in fields.items())
    return f"{{\n{body}\n}}\n"


def _one_a_line(entries: Mapping[str, Any]) -> str:
    ordered = sorted(entries, key=_natural_order)
    lines = ",\n".join(f"    {_json(key)}: {_json(entries[key])}" for key in ordered)
    return f"{{\n{lines}\n  }}" if entries else "{}"


def _natural_order(text: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), text), text


def _node_entry(node: Node) -> dict[str, Any]:
    optional = {"settings": node.settings, "inputs": node.inputs, "pos": node.pos}
    optional |= {flag: getattr(node, flag) for flag in _FLAGS}
    entry = {"type": node.type} | {key: value for key, value in optional.items() if value}
    entry |= dict(sorted(node.unknown_keys.items()))
    return {key: _plain(value) for key, value in entry.items()}


def _comment_entry(comment: Comment) -> dict[str, Any]:
    entry = {key: getattr(comment, key) for key in _COMMENT_KEYS}
    entry |= dict(sorted(comment.unknown_keys.items()))
    return {key: _plain(value) for key, value in entry.items()}


def _plain(value: Any) -> Any:
    """The one spelling of a value: sorted keys, and whole numbers without a fraction."""
    if isinstance(value, Wire):
        return str(value)
    if isinstance(value, dict):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return value if repr(value) == "-0.0" else int(value)
    return value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
