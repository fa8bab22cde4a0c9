"""Adding, removing, moving and naming nodes."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeAlias

from kernelgraph.app.editing.selection import Selection
from kernelgraph.graphs.diagnostics import EditError, quoted
from kernelgraph.graphs.model.fileformat import MAX_COORDINATE, id_problem
from kernelgraph.graphs.model.graph import EXAMPLE_PREFIX, Graph, Node, relative_path
from kernelgraph.graphs.nodekit.nodedef import NodeDef

Point: TypeAlias = tuple[float, float]


def fresh_id(wanted: str, taken: Container[str]) -> str:
    if wanted not in taken:
        return wanted
    # The separator keeps a second `log` apart from a `log2`.
    stem = re.sub(r"_\d+$", "", wanted)
    return next(name for number in count(2) if (name := f"{stem}_{number}") not in taken)


def require_id(key: object) -> None:
    if problem := id_problem(key) if isinstance(key, str) else "it is not text":
        raise EditError(f"{quoted(key)} will not do: {problem}")


def snapped(x: float, y: float) -> Point:
    """A position as files hold it: whole, and within their range."""
    x, y = (round(min(max(value, -MAX_COORDINATE), MAX_COORDINATE)) for value in (x, y))
    return x, y


def position(node: Node) -> Point:
    return node.pos or (0, 0)


def outside_name(node_id: str, node: Node) -> str:
    """What callers call an input, an output or a parameter."""
    return str(node.settings.get("name") or node_id)


def taken_names(graph: Graph) -> set[str]:
    """What a new node cannot be called: the ids at this level, and every `name` that is set."""
    named = (node.settings.get("name") for _, node in graph.every_node())
    return {*graph.nodes, *map(str, filter(None, named))}


def new_node(definition: NodeDef) -> Node:
    return Node(definition.type, inputs=dict(definition.starts_with))


def add_node(graph: Graph, node: Node, at: Point, name: str | None = None) -> tuple[Graph, str]:
    node_id = fresh_id(name or node.type, taken_names(graph))
    return graph.with_nodes({node_id: replace(node, pos=snapped(*at))}), node_id


def placed(graph: Graph, positions: Mapping[str, Point]) -> Graph:
    return graph.with_nodes(
        {key: replace(graph.nodes[key], pos=snapped(*at)) for key, at in positions.items()}
    )


def moved(graph: Graph, selection: Selection, by: Point) -> Graph:
    def shifted(at: Point) -> Point:
        return snapped(at[0] + by[0], at[1] + by[1])

    graph = placed(graph, {key: shifted(position(graph.nodes[key])) for key in selection.nodes})
    comments = {key: graph.comments[key] for key in selection.comments}
    return graph.with_comments(
        {key: replace(comment, pos=shifted(comment.pos)) for key, comment in comments.items()}
    )


def removed(graph: Graph, selection: Selection) -> Graph:
    return graph.without(selection.nodes).with_comments(dict.fromkeys(selection.comments))


def toggled(graph: Graph, node_ids: Iterable[str], flag: str) -> Graph:
    """Sets `muted`, `collapsed` or `thumbnail` on all the nodes, or clears it if all have it."""
    nodes = {key: graph.nodes[key] for key in node_ids}
    wanted = not all(getattr(node, flag) for node in nodes.values())
    return graph.with_nodes(
        {key: replace(node, **{flag: wanted}) for key, node in nodes.items()}  # type: ignore[arg-type]
    )


def renamed(graph: Graph, old: str, new: str) -> Graph:
    if new == old:
        return graph
    require_id(new)
    if new in graph.nodes:
        raise EditError(f"there is already a node {quoted(new)}")
    if (node := graph.nodes[old]).settings.get("name") == old:
        graph = graph.with_nodes({old: node.with_settings(name=new)})
    return graph.renamed(old, new)


def with_sizes_following(node: Node, new_name: Callable[[str], str]) -> Node:
    """Keeps each size on the input or parameter that it follows, by its new name."""
    for setting, rule in node.settings.items():
        for key in ("input", "parameter") if isinstance(rule, dict) else ():
            if isinstance(old := rule.get(key), str) and (new := new_name(old)) != old:
                node = node.with_settings(**{setting: {**rule, key: new}})
    return node


def with_image(graph: Graph, node_id: str, file: Path) -> Graph:
    """The path is relative, unless the two have only the root in common, and never move as one."""
    file = file.absolute()
    is_near = file.parent.resolve().parts[:2] == graph.folder.resolve().parts[:2]
    path = relative_path(file, graph.folder) if is_near else file.as_posix()
    return graph.with_nodes({node_id: graph.nodes[node_id].with_settings(path=path)})


def placeholder_input(graph: Graph) -> str | None:
    """The one image input that still shows an example's picture or none, if there is one."""
    waiting = [
        node_id
        for node_id, node in graph.nodes.items()
        if node.type == "texture_input"
        and "size" not in node.settings
        and str(node.settings.get("path") or EXAMPLE_PREFIX).startswith(EXAMPLE_PREFIX)
    ]
    return waiting[0] if len(waiting) == 1 else None
