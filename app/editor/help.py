"""Help on a node, from its definition, and the sheet of gestures and keys."""

import html
from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from kernelgraph.app.catalogue import help_markdown
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.labels import named
from kernelgraph.nodes import LIBRARY

GESTURES = {
    "Canvas": {
        "Pan": "Middle drag, Alt+drag, Alt+arrows",
        "Zoom at the cursor": "Wheel",
        "Add a node by search": "Right-click, double-click",
        "Box select": "Drag; Shift adds",
        "Select the next node": "Arrows; Shift adds",
        "Move the selection": "Drag, Ctrl+arrows",
        "View a node in the preview": "Ctrl+Shift+click; again for its next output",
        "Rename": "Double-click the title; F2 for a group",
        "Enter a group": "Double-click it",
        "Leave a group": "Click the path at the top; Esc with nothing selected",
        "Menu of a node": "Right-click it, Menu key",
        "Call off a drag": "Esc",
        "Load an image, array or graph": "Drop the file",
    },
    "Wires": {
        "Connect": "Drag between sockets, or the link button in the Inspector",
        "Add a node that fits": "Drop a wire on empty canvas",
        "Insert a node": "Drop it on a wire",
        "Move or remove a wire": "Drag it off its input",
        "Cut wires": "Click them and press Del, or Ctrl+right drag",
        "Reroute": "Shift+right drag, or double-click the wire",
    },
    "Numbers": {
        "Scrub": "Drag; Alt or Shift for fine",
        "Type": "Click: 0.5 or 0,5 or 2*pi/3, or a vector as 1; 0; 0",
        "Step, in a panel": "Up, Down",
    },
    "Code": {
        "Edit in a window": "Click the code on its node",
        "Indent, outdent": "Tab, Shift+Tab",
        "Leave the box": "Esc, Ctrl+Enter",
    },
    "Preview and timeline": {
        "Pan": "Drag, arrows",
        "Zoom": "Wheel; + and - in the preview, Up and Down in the timeline",
        "Fit": "Double-click",
        "Select a span's nodes": "Click it",
        "Move the wipe": "Drag it, Shift+arrows",
    },
    "Probe": {
        "Probe a pixel, a row or a point": "Click it; right-click where a mouse node has the left",
        "Nudge": "Arrows in the preview; Shift for ten",
        "End": "Esc",
    },
    "Surfaces and point clouds": {
        "Orbit": "Drag, arrows",
        "Pan": "Shift+drag, middle drag, Shift+arrows",
        "Zoom": "Wheel, + and -",
        "Fit": "Double-click, Home, F",
    },
}


def _open(parent: QWidget, title: str, width: int, height: int) -> QTextBrowser:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    text = named(QTextBrowser(), title)
    QVBoxLayout(dialog).addWidget(text)
    dialog.resize(width, min(height, parent.height()))
    dialog.show()
    return text


def show_node_help(parent: QWidget, node_type: str) -> None:
    definition = LIBRARY[node_type]
    also = f"\n\nAlso found as: {', '.join(f'`{word}`' for word in definition.synonyms)}"
    text = help_markdown(definition, "#") + also * bool(definition.synonyms)
    _open(parent, f"Help: {node_type}", 560, 320).setMarkdown(text)


def show_shortcuts(parent: QWidget, menus: dict[str, Iterable[QAction]]) -> None:
    native = QKeySequence.SequenceFormat.NativeText
    sections = GESTURES | {
        f"{title} menu": {
            action.iconText().strip("\u2026"): ", ".join(
                keys.toString(native) for keys in action.shortcuts()
            )
            for action in actions
            if action.shortcuts()
        }
        for title, actions in menus.items()
    }
    rows = []
    for title, entries in sections.items():
        rows.append(f"<tr><td colspan=2 style='padding-top:12px'><b>{title}</b></td></tr>")
        rows += [
            f"<tr><td width=230>{html.escape(what)}</td>"
            f"<td style='color:{theme['dim'].name()}'>{html.escape(how)}</td></tr>"
            for what, how in entries.items()
        ]
    _open(parent, "Shortcuts", 660, 720).setHtml(f"<table cellpadding=2>{''.join(rows)}</table>")
