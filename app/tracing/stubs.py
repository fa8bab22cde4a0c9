"""The text of `library.pyi`."""

from inspect import Parameter
from textwrap import indent

from kernelgraph.app.tracing.functions import docstring_of, python_name, signature_of
from kernelgraph.graphs.model.groups import GROUP
from kernelgraph.graphs.model.zones import LOOP
from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.graphs.nodekit.settings import SettingKind
from kernelgraph.nodes import LIBRARY

_HEAD = """# Made from the nodes' own definitions by .scripts/write_node_page.py.
from typing import Any, Literal

from kernelgraph.app.tracing.flow import Loop
from kernelgraph.app.tracing.groups import group as group
from kernelgraph.app.tracing.values import Operand, Value
"""
_PLAIN = {SettingKind.TEXT: "str", SettingKind.CODE: "str", SettingKind.FLAG: "bool"}


def stub_text() -> str:
    return "\n".join([_HEAD, *(_stub(each) for each in LIBRARY.values() if each.type != GROUP)])


def _stub(definition: NodeDef) -> str:
    parts, has_star = [], False
    for parameter in signature_of(definition).parameters.values():
        if parameter.kind is Parameter.KEYWORD_ONLY and not has_star:
            parts.append("*")
            has_star = True
        stars = "**" * (parameter.kind is Parameter.VAR_KEYWORD)
        is_shown = isinstance(parameter.default, str | bool | None) or "\n" not in str(parameter)
        default = f" = {parameter.default!r}" if is_shown and len(str(parameter)) < 60 else " = ..."
        default *= parameter.default is not Parameter.empty
        parts.append(f"{stars}{parameter.name}: {_annotation(definition, parameter)}{default}")
    result = "Loop" if definition.type == LOOP else "Value"
    doc = indent(f'"""{docstring_of(definition)}\n"""', " " * 4)
    return f"def {python_name(definition.type)}({', '.join(parts)}) -> {result}:\n{doc}\n"


def _annotation(definition: NodeDef, parameter: Parameter) -> str:
    setting = definition.settings.get(parameter.name)
    if setting is None:
        kind = "Loop" if parameter.name == LOOP else "Operand"
    elif setting.choices and not {"int", "mat3"} & {*setting.choices}:
        kind = f"Literal[{', '.join(map(repr, setting.choices))}]"
    else:
        kind = _PLAIN.get(setting.kind, "Any")
    return f"{kind} | None" if parameter.default is None and kind != "Any" else kind
