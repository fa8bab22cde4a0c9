"""Describes the node library, for the command line, the editor's help and the manual."""

import json
from typing import Any

from kernelgraph.graphs.nodekit.nodedef import NodeDef
from kernelgraph.graphs.nodekit.ports import Accepts, Port
from kernelgraph.nodes import LIBRARY


def by_category() -> dict[str, list[NodeDef]]:
    categories: dict[str, list[NodeDef]] = {}
    for definition in LIBRARY.values():
        categories.setdefault(definition.category, []).append(definition)
    return categories


def describe(definition: NodeDef) -> dict[str, Any]:
    return {
        "type": definition.type,
        "category": definition.category,
        "description": " ".join(definition.doc.split()),
        "synonyms": list(definition.synonyms),
        "inputs": [
            {"name": port.name, "accepts": _accepts(port), "default": _default(port)}
            for port in definition.inputs.values()
        ],
        "settings": [
            {
                "name": name,
                "description": setting.doc,
                "default": setting.default,
                "choices": list(setting.choices),
            }
            for name, setting in definition.settings.items()
        ],
        "outputs": [{"name": name} for name in definition.outputs],
    }


def _accepts(port: Port) -> str:
    return str(port.accepts) if isinstance(port.accepts, Accepts) else "as the settings say"


def _default(port: Port) -> Any:
    return port.default and (list(port.default) if len(port.default) > 1 else port.default[0])


def help_markdown(definition: NodeDef, heading: str = "###") -> str:
    entry = describe(definition)
    lines = [f"{heading} {entry['type']}", "", entry["description"], ""]
    if entry["inputs"]:
        inputs = (
            f"`{port['name']}` ({port['accepts']}{_default_text(port)})" for port in entry["inputs"]
        )
        lines.append(f"- Inputs: {', '.join(inputs)}")
    for setting in entry["settings"]:
        choices = f" One of {', '.join(setting['choices'])}." if setting["choices"] else ""
        default = f" (default {json.dumps(setting['default'])})" * (setting["default"] is not None)
        lines.append(f"- Setting `{setting['name']}`{default}: {setting['description']}{choices}")
    if definition.outputs:
        lines.append(f"- Outputs: {', '.join(f'`{name}`' for name in definition.outputs)}")
    return "\n".join(lines)


def _default_text(entry: dict[str, Any]) -> str:
    return "" if entry["default"] is None else f"; default {json.dumps(entry['default'])}"


def reference_markdown() -> str:
    """The manual's page of nodes."""
    lines = [
        "# Nodes",
        "",
        "Made from the nodes' own definitions by `.scripts/write_node_page.py`.",
    ]
    for category, definitions in by_category().items():
        lines += ["", f"## {category}"]
        lines += [line for definition in definitions for line in ("", help_markdown(definition))]
    return "\n".join(lines) + "\n"
