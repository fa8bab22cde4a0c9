"""Each node as a function: its inputs are the arguments, and its settings the keywords."""

import inspect
import keyword
from collections.abc import Callable, Mapping
from inspect import Parameter
from textwrap import fill
from typing import Any

import numpy as np

from kernelgraph.app.catalogue import describe
from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editing.spelling import spelled
from kernelgraph.app.tracing import flow
from kernelgraph.app.tracing.origins import fault
from kernelgraph.app.tracing.values import Value, apply, draft_for, operand
from kernelgraph.graphs.diagnostics import EditError, NodeError, quoted, unknown
from kernelgraph.graphs.model.fileformat import id_problem
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.model.zones import CLOSERS, LOOP, STATE
from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.graphs.nodekit.settings import Setting, SettingKind

# The nodes whose inputs the caller names.
_OPEN = (LOOP, CLOSERS[LOOP], "make_struct", "expression", "glsl")
_LINKS = {end: start for start, end in CLOSERS.items()}


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def signature_of(definition: NodeDef) -> inspect.Signature:
    """A node of one input or none also takes its first setting by position."""
    entry, parameters = describe(definition), []
    for port, given in zip(definition.inputs.values(), entry["inputs"], strict=True):
        is_needed = port.default is None and not port.optional
        default = Parameter.empty if is_needed else _frozen(given["default"])
        parameters.append(
            Parameter(python_name(port.name), Parameter.POSITIONAL_OR_KEYWORD, default=default)
        )
    for at, (name, setting) in enumerate(definition.settings.items()):
        is_positional = at == 0 and len(definition.inputs) <= 1 and definition.type != LOOP
        kind = Parameter.POSITIONAL_OR_KEYWORD if is_positional else Parameter.KEYWORD_ONLY
        parameters.append(Parameter(python_name(name), kind, default=_frozen(setting.default)))
    if definition.type in _OPEN:
        parameters.append(Parameter("inputs", Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)


def _frozen(default: object) -> object:
    return tuple(map(_frozen, default)) if isinstance(default, list) else default


def docstring_of(definition: NodeDef) -> str:
    entry = describe(definition)
    lines = [f"{python_name(port['name'])}: {port['accepts']}" for port in entry["inputs"]]
    for setting in entry["settings"]:
        choices = f" One of {', '.join(setting['choices'])}." if setting["choices"] else ""
        lines.append(f"{setting['name']}: {setting['description']}{choices}")
    parts = [definition.doc]
    if lines:
        listed = (
            fill(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines
        )
        parts.append("\n".join(["Args:", *listed]))
    if definition.type == LOOP:
        parts.append(
            "It gives a Loop, for `with`. Further keywords are the values that it carries."
        )
    elif len(definition.outputs) > 1:
        first, *others = definition.outputs
        parts.append(fill(f"It gives `{first}`, with the attributes {', '.join(others)}.", 96))
    return "\n\n".join(parts)


def function_for(definition: NodeDef) -> Callable[..., Any]:
    signature, name = signature_of(definition), python_name(definition.type)
    own_names = {python_name(each): each for each in (*definition.inputs, *definition.settings)}

    def function(*positional: object, **named: object) -> object:
        draft_for(f"kg.{name}")
        for wrong in () if definition.type in _OPEN else sorted(named.keys() - own_names.keys()):
            raise fault(f"{name}: {unknown('input or setting', wrong, own_names)}")
        try:
            given = dict(signature.bind(*positional, **named).arguments)
        except TypeError as error:
            raise fault(f"{name}{signature}: {error}") from None
        given |= given.pop("inputs", {})
        return _added(definition, {own_names.get(key, key): each for key, each in given.items()})

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "kernelgraph", docstring_of(definition)
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _added(definition: NodeDef, given: Mapping[str, object]) -> object:
    node_type, settings = definition.type, {}
    inputs = {key: each for key, each in given.items() if key not in definition.settings}
    for port in (definition.inputs[key] for key in definition.inputs if inputs.get(key, 0) is None):
        if not port.optional:
            raise fault(f"{node_type}: input {quoted(port.name)} is given None")
    for name, setting in definition.settings.items():
        try:
            if given.get(name) is not None:
                settings[name] = _setting(setting, given[name])
        except (NodeError, EditError) as error:
            raise fault(f"{node_type}: setting {quoted(name)}: {error}") from None
    if node_type == LOOP:
        return flow.open_loop(inputs, settings)
    if link := _LINKS.get(node_type):
        inputs[link] = flow.linked(inputs[link], link)
    key = None if definition.is_sink else _as_id(settings)
    if node_type == STATE:
        return flow.open_state(inputs, settings, key)
    return apply(node_type, inputs, settings, key)


def _as_id(settings: dict[str, Any]) -> str | None:
    """Takes the `name` out, where it can be the node's id."""
    name = settings.get("name")
    is_free = isinstance(name, str) and not id_problem(name) and name not in draft_for("").nodes
    return settings.pop("name") if is_free else None


def _setting(setting: Setting, given: object) -> object:
    if setting.kind is SettingKind.SIZE:
        return _size(given)
    if setting.names_type and setting.kind is SettingKind.CHOICE:
        if isinstance(given, Value):
            operand(given)
            return str(given._type)
        if isinstance(given, np.dtype):
            return draft_for("").type_for(given.base, given.shape, "Element")
    if isinstance(given, Value):
        raise NodeError(
            "it is fixed when the kernel is compiled, so it takes a plain value; for an argument, "
            "name it in @kg.kernel(static=...)"
        )
    return spelled(given)


def _size(given: object) -> object:
    if isinstance(given, list | tuple) and any(isinstance(side, Value) for side in given):
        raise NodeError("pass all its sides as one argument, such as size=(640, 480)")
    if not isinstance(given, Value):
        return spelled(given)
    operand(given)
    key = given._home or given._wire.node
    node = given._draft.nodes[key]
    name = outside_name(key, node)
    if node.type == "parameter":
        return {"parameter": name}
    if node.type in ("texture_input", "buffer_input", STATE):
        return {"input": name}
    whole, factor = node.inputs.get("a"), node.inputs.get("b")
    is_scaled = isinstance(whole, Wire) and whole.port in ("size", "length")
    if is_scaled and node.type in ("multiply", "divide") and not isinstance(factor, Wire):
        assert isinstance(whole, Wire)
        rule = _size(Value(given._draft, whole))
        with np.errstate(divide="ignore"):
            scale = np.asarray(factor, float) ** (1 if node.type == "multiply" else -1)
        assert isinstance(rule, dict)
        return {**rule, "scale": spelled(scale)}
    raise NodeError(
        "a size is known before the kernel runs; give numbers, an argument, a state, "
        "or a multiple such as photo.size / 2"
    )
