"""What the menus and keys do to a canvas."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication

from kernelgraph.app.editing import arrange, clipboard, edits, wiring
from kernelgraph.app.editing.grouping import with_groups_placed
from kernelgraph.app.editing.numbers import parse_numbers
from kernelgraph.app.editing.search import Entry
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.shapes import Socket, source_socket, viewable
from kernelgraph.app.editor.canvas.adding import place_images, search_to_add
from kernelgraph.app.editor.canvas.inline import open_comment_title, open_title
from kernelgraph.app.editor.canvas.viewport import Viewport
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.widgets.pickers import ask_for_images
from kernelgraph.app.editor.widgets.popups import SearchPopup
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.diagnostics import EditError, FileError
from kernelgraph.graphs.ir.program import Timing
from kernelgraph.graphs.model.fileformat import timing_problem
from kernelgraph.graphs.model.graph import Graph, Wire
from kernelgraph.graphs.model.groups import GROUP_INPUT, GROUP_OUTPUT, group_at
from kernelgraph.nodes import LIBRARY

_DUPLICATE_OFFSET = 36
_FLAG_NAMES = {"muted": "Mute", "collapsed": "Collapse", "thumbnail": "Thumbnail"}


def add_by_search(view: Viewport) -> None:
    search_to_add(view, view.cursor_point())


def add_images(view: Viewport) -> None:
    if files := ask_for_images(view, view.document):
        place_images(view.document, files, view.visible_area().center())


def add_comment(view: Viewport) -> None:
    document, at = view.document, view.cursor_point()
    graph, key = arrange.with_comment(document.checked, document.selection.nodes, (at.x(), at.y()))
    step = object()  # its first title is part of the same undo step
    document.edit("Add comment", graph, Selection(comments=frozenset({key})), step)
    open_comment_title(view, key, step)


def select_all(view: Viewport) -> None:
    view.document.select(Selection.everything(view.document.graph))


def delete(view: Viewport) -> None:
    document = view.document
    graph = wiring.disconnect(document.graph, document.selection.wires)
    _remove(document, "Delete", edits.removed(graph, document.selection))


def dissolve(view: Viewport) -> None:
    document = view.document
    graph = wiring.dissolve(document.checked, document.selection.nodes)
    _remove(document, "Delete and reconnect", edits.removed(graph, document.selection))


def _remove(document: Document, text: str, graph: Graph) -> None:
    """A port takes along wires that are out of sight, so the user is told of those."""
    before = document.root
    document.edit(text, graph)
    if document.level:
        name, root = group_at(before, document.level)[-1], document.root
        others = root.groups.keys() - {name}
        if count := _wire_count(before, others) - _wire_count(root, others):
            wires = "1 wire" if count == 1 else f"{count} wires"
            document.told.emit(f"That also cut {wires} outside this group.", True)


def _wire_count(root: Graph, groups: Iterable[str]) -> int:
    levels = [root.nodes, *(root.groups[name].nodes for name in groups)]
    return sum(len(node.wires) for nodes in levels for node in nodes.values())


def disconnect(view: Viewport) -> None:
    document = view.document
    targets = [wire.target for wire in view.model.wires_of(document.selection.nodes)]
    document.edit(
        "Cut wires", wiring.disconnect(document.graph, document.selection.wires.union(targets))
    )


def copy(view: Viewport) -> None:
    _copy(view.document.graph, view.document.selection)


def _copy(graph: Graph, selection: Selection) -> None:
    if selection:
        QGuiApplication.clipboard().setText(clipboard.to_text(clipboard.excerpt(graph, selection)))


def cut(view: Viewport) -> None:
    """A group's ports stay, as pasting them would not bring back the wires of its uses."""
    document, graph = view.document, view.document.graph
    inside = document.selection.nodes if document.level else ()
    ports = [key for key in inside if graph.nodes[key].type in (GROUP_INPUT, GROUP_OUTPUT)]
    taken = document.selection ^ Selection.of(*ports)
    _copy(graph, taken)
    document.edit("Cut", edits.removed(graph, taken))
    if ports:
        document.told.emit("The group's ports stay, for its uses. Delete removes a port.", True)


def paste(view: Viewport) -> None:
    document, at = view.document, view.cursor_point()
    try:
        part = clipboard.from_text(QGuiApplication.clipboard().text(), document.graph)
    except FileError as error:
        document.told.emit(f"Nothing was pasted: {error}", True)
        return
    part = with_groups_placed(check(part, LIBRARY))
    document.edit("Paste", *clipboard.paste(document.graph, part, (at.x(), at.y())))


def duplicate(view: Viewport, keep_inputs: bool = False) -> None:
    document = view.document
    part = clipboard.excerpt(document.graph, document.selection, keep_inputs)
    x, y = clipboard.corner(part)
    at = (x + _DUPLICATE_OFFSET, y + _DUPLICATE_OFFSET)
    document.edit("Duplicate", *clipboard.paste(document.graph, part, at))


def toggle(view: Viewport, flag: str) -> None:
    document = view.document
    document.edit(_FLAG_NAMES[flag], edits.toggled(document.graph, document.selection.nodes, flag))


def rename(view: Viewport) -> None:
    selection = view.document.selection
    if selection.single:
        open_title(view, selection.single)
    elif len(selection.comments) == 1:
        open_comment_title(view, min(selection.comments))


def align(view: Viewport, edge: str) -> None:
    document = view.document
    document.edit(
        f"Align {edge}", arrange.aligned(document.checked, document.selection.nodes, edge)
    )


def tidy(view: Viewport) -> None:
    """Lays out the selection, or the whole graph if that has less than two nodes."""
    document = view.document
    is_partial = len(document.selection.nodes) > 1
    node_ids = document.selection.nodes if is_partial else document.graph.nodes.keys()
    document.edit("Lay out", arrange.tidied(document.checked, node_ids))
    if not is_partial:
        view.fit()


def nudge(view: Viewport, by: QPointF) -> None:
    document = view.document
    moving = arrange.with_contents(document.checked, document.selection)
    document.edit("Move", edits.moved(document.graph, moving, (by.x(), by.y())))


def step_selection(view: Viewport, direction: QPointF, adds: bool) -> None:
    """Selects the nearest node that lies that way."""
    selection, scene = view.document.selection, view.model
    origin = scene.bounds(selection).center() if selection else view.visible_area().center()
    costs = {}
    for key, item in scene.nodes.items():
        offset = item.scene_body().center() - origin
        ahead = QPointF.dotProduct(offset, direction)
        if key not in selection.nodes and (ahead > 1 or not selection):
            costs[key] = 2 * offset.manhattanLength() - abs(ahead)
    if costs:
        nearest = Selection.of(min(costs, key=costs.__getitem__))
        view.document.select(selection | nearest if adds else nearest)
        view.ensureVisible(scene.bounds(nearest), 20, 20)


def find(view: Viewport) -> None:
    document = view.document
    entries = [
        Entry(key, node.type, (node.type, edits.outside_name(key, node)))
        for key, node in sorted(document.graph.nodes.items())
    ]
    popup = SearchPopup(
        view, "Find a node", entries, lambda e: document.reveal(Selection.of(e.name))
    )
    popup.open_near(view.to_screen(view.cursor_point()))


def view_selected(view: Viewport) -> None:
    if node_id := view.document.selection.single:
        view_next_output(view.document, node_id)
    else:
        view.document.view(None)


def view_next_output(document: Document, node_id: str) -> None:
    """Steps through a node's outputs, and after the last returns to the graph's result."""
    checked = document.checked
    ports = viewable(checked, node_id)
    wires = [wiring.wire_from(checked, Socket(node_id, port, True)) for port in ports]
    if document.viewed and document.viewed.node == node_id:
        shown = source_socket(checked, document.viewed).port
        later = wires[ports.index(shown) + 1 :] if shown in ports else []
        document.view(later[0] if later else None)
    else:
        document.view(wires[0] if wires else Wire(node_id))


def set_graph_name(document: Document, name: str) -> None:
    document.edit("Name the graph", replace(document.graph, name=name.strip()))


def set_single_kernel(document: Document, is_single: bool) -> None:
    text = "Require a single kernel" if is_single else "Allow several kernels"
    document.edit(text, replace(document.graph, is_single_kernel=is_single))


def set_timing(document: Document, name: str, text: str) -> None:
    numbers = parse_numbers(text)
    timing = vars(document.graph.timing) | {name: numbers[0] if len(numbers) == 1 else text}
    if problem := timing_problem(**timing):
        raise EditError(problem)
    changed = Timing(float(timing["rate"]), int(timing["substeps"]))
    document.edit(f"Set the {name}", replace(document.graph, timing=changed))
