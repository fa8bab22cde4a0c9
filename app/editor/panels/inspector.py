"""Everything about the selected node, comment, or else the graph."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QEvent, QPoint
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QPlainTextEdit,
    QWidget,
)

from kernelgraph.app.editing import wiring
from kernelgraph.app.editing.fields import Field, as_value, input_field, setting_fields
from kernelgraph.app.editing.search import Entry
from kernelgraph.app.editing.shapes import Socket, socket_type
from kernelgraph.app.editor.canvas.commands import set_graph_name, set_single_kernel, set_timing
from kernelgraph.app.editor.canvas.group_commands import rename_group
from kernelgraph.app.editor.canvas.inline import rename_node, set_comment_text
from kernelgraph.app.editor.canvas.wire_drag import connect_sockets
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.form import FormPanel, field_outline
from kernelgraph.app.editor.panels.panel import Link
from kernelgraph.app.editor.theme import tooltip
from kernelgraph.app.editor.widgets.editors import editor_for
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import ElidedLabel, label, named, tool_button
from kernelgraph.app.editor.widgets.popups import SearchPopup
from kernelgraph.app.editor.widgets.text_boxes import asks_for_history
from kernelgraph.graphs.diagnostics import EditError
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.model.groups import group_at, group_name
from kernelgraph.graphs.nodekit.settings import SettingKind
from kernelgraph.nodes import LIBRARY


class Inspector(FormPanel):
    def links(self, document: Document) -> Iterable[Link]:
        signals = (document.changed, document.selection_changed, document.problems_changed)
        return [(signal, self.refresh) for signal in signals]

    def _fields(self, node_id: str) -> tuple[list[Field], dict[str, Field | None]]:
        """The settings, and each input's constant."""
        node = self.document.graph.nodes[node_id]
        definition = self.document.checked.definition(node)
        if definition is None:
            return [], {}
        # One editor has all the curves of a node.
        settings = [
            field
            for field in setting_fields(node_id, node, definition)
            if field.kind is not SettingKind.CURVE or (field.setting and field.setting.on_node)
        ]
        if _has_broken_code(settings):
            return settings, dict.fromkeys(node.wires)
        ports = definition.inputs
        return settings, {name: input_field(node_id, node, ports[name]) for name in ports}

    def _strays(self, node_id: str) -> list[tuple[str, bool]]:
        """What a file gives a node that it does not have, and whether that is an input."""
        node = self.document.graph.nodes[node_id]
        if (definition := self.document.checked.definition(node)) is None:
            return []
        # Until its code parses, nothing says which inputs it has.
        inputs = () if _has_broken_code(setting_fields(node_id, node, definition)) else node.inputs
        return [
            *((name, False) for name in node.settings if name not in definition.settings),
            *((name, True) for name in inputs if name not in definition.inputs),
        ]

    def _faults(self, node_id: str) -> list[str]:
        return [fault.message for fault in self.document.problems if fault.node == node_id]

    def outline(self) -> object:
        document = self.document
        if (node_id := document.selection.single) is None:
            graph = document.graph
            own = graph.name, graph.timing, graph.is_single_kernel
            return document.selection, own, self._group()
        settings, _ = self._fields(node_id)
        kind = document.graph.nodes[node_id].type
        return node_id, kind, list(map(field_outline, settings)), self._group()

    def _group(self) -> str | None:
        """That of the selected node, or with none selected the one that is open."""
        document = self.document
        if node_id := document.selection.single:
            name = group_name(document.graph.nodes[node_id])
            return name if name in document.graph.groups else None
        return next(reversed(group_at(document.root, document.level)), None)

    def _add_group_name(self, form: QFormLayout) -> None:
        if (name := self._group()) is not None:
            rename = partial(rename_group, self.document, name)
            form.addRow("group name", self.line("group name", name, rename))

    def tail_outline(self) -> object:
        if (node_id := self.document.selection.single) is None:
            return None
        _, inputs = self._fields(node_id)
        fields = [(port, field and field_outline(field)) for port, field in inputs.items()]
        return self.document.graph.nodes[node_id].wires, fields, self._strays(node_id)

    def refresh(self) -> None:
        super().refresh()
        if node_id := self.document.selection.single:
            self._fault.setText("\n".join(self._faults(node_id)))
            # Code has the fault under its box.
            self.form.setRowVisible(self._fault, bool(self._fault.text()) and not self._has_code)

    def fill(self, form: QFormLayout) -> None:
        document, selection = self.document, self.document.selection
        if selection.single:
            self._fill_node(form, selection.single)
        elif len(selection.comments) == 1 and not selection.nodes:
            form.addRow(label("The first line of a comment is its title.", "dim", wraps=True))
            form.addRow(_CommentText(document, min(selection.comments)))
        elif selection:
            count = len(selection.nodes) + len(selection.comments)
            form.addRow(label(f"{count} selected. Choose one to edit it.", "dim", wraps=True))
        else:
            name = document.graph.name
            form.addRow(
                "graph name", self.line("graph name", name, partial(set_graph_name, document))
            )
            self._add_group_name(form)
            for key, title in (("rate", "steps a second"), ("substeps", "substeps")):
                text = f"{getattr(document.graph.timing, key):g}"
                form.addRow(title, self.line(title, text, partial(set_timing, document, key)))
            form.addRow("single kernel", self._single_kernel_box())
            form.addRow(label("Select a node to see its settings.", "dim", wraps=True))

    def _single_kernel_box(self) -> QCheckBox:
        box = named(QCheckBox(), "single kernel")
        box.setChecked(self.document.graph.is_single_kernel)
        about = "Compile to one kernel even where several would be faster, or else say why not."
        box.setToolTip(tooltip(about))
        box.toggled.connect(partial(set_single_kernel, self.document))
        return box

    def _fill_node(self, form: QFormLayout, node_id: str) -> None:
        document = self.document
        node = document.graph.nodes[node_id]
        summary = LIBRARY[node.type].plain_summary if node.type in LIBRARY else ""
        form.addRow(label(f"{node.type}: {summary}".strip(), "dim", wraps=True))
        self._fault = label(role="error", wraps=True)
        form.addRow(self._fault)
        form.addRow("id", self.line("id", node_id, partial(rename_node, document, node_id)))
        self._add_group_name(form)
        settings, _ = self._fields(node_id)
        self._has_code = any(field.kind is SettingKind.CODE for field in settings)
        for field in settings:
            if field.kind in (SettingKind.CODE, SettingKind.MATRIX):
                form.addRow(editor_for(document, field))
            else:
                form.addRow(label(field.name.replace("_", " ")), editor_for(document, field))

    def fill_tail(self, form: QFormLayout) -> None:
        document = self.document
        if (node_id := document.selection.single) is None:
            return
        for port, constant in self._fields(node_id)[1].items():
            form.addRow(
                label(port[:24]), _InputRow(document, Socket(node_id, port, False), constant)
            )
        for name, is_input in self._strays(node_id):
            remove = tool_button(f"Remove {name}", "trash-can-outline")
            remove.clicked.connect(partial(self._remove, node_id, name, is_input))
            form.addRow(label(name[:24]), remove)

    def _remove(self, node_id: str, name: str, is_input: bool) -> None:
        graph = self.document.graph
        node = graph.nodes[node_id]
        node = node.with_input(name, None) if is_input else node.with_settings(**{name: None})
        self.document.edit("Remove", graph.with_nodes({node_id: node}))


def _has_broken_code(settings: Iterable[Field]) -> bool:
    return any(field.kind is SettingKind.CODE and field.parsed is None for field in settings)


class _CommentText(QPlainTextEdit):
    def __init__(self, document: Document, key: str) -> None:
        super().__init__(tabChangesFocus=True, undoRedoEnabled=False)
        self.setAccessibleName("comment")
        self._document, self._key, self._typing = document, key, object()
        self._follow()
        self.textChanged.connect(self._commit)
        document.changed.connect(self._follow)

    def _follow(self) -> None:
        comment = self._document.graph.comments.get(self._key)
        if comment and comment.text != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(comment.text)
            self.blockSignals(False)

    def event(self, event: QEvent) -> bool:
        return not asks_for_history(event) and super().event(event)

    def _commit(self) -> None:
        set_comment_text(self._document, self._key, self.toPlainText(), self._typing)


class _InputRow(QWidget):
    """An input's constant or wire. Its button makes and cuts wires without the mouse."""

    def __init__(self, document: Document, socket: Socket, constant: Field | None) -> None:
        super().__init__()
        self._document, self._socket, self._constant = document, socket, constant
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(3)
        if constant:
            row.addWidget(editor_for(document, constant), 1)
            sizes = Menu(f"components of {socket.port}")
            sizes.setToolTip("The number of components")
            sizes.addItems(["1", "2", "3", "4"])
            sizes.setCurrentIndex(len(constant.numbers) - 1)
            sizes.activated.connect(self._resize)
            row.addWidget(sizes)
        else:
            source = ElidedLabel()
            source.setText(f"\u2190 {document.graph.nodes[socket.node].wires[socket.port]}")
            row.addWidget(source, 1)
        action, icon = ("Wire", "link-variant") if constant else ("Disconnect", "link-variant-off")
        button = named(tool_button(f"{action} this input", icon), f"wire {socket.port}")
        button.clicked.connect(self._choose_source if constant else self._disconnect)
        row.addWidget(button)

    def _resize(self, index: int) -> None:
        node = self._document.graph.nodes[self._socket.node]
        definition = self._document.checked.definition(node)
        if self._constant and definition and (field := self._constant.as_in(node, definition)):
            numbers = field.numbers or (0,)
            self._document.set_field(field, as_value((numbers + numbers[-1:] * 3)[: index + 1]))

    def _disconnect(self) -> None:
        self._document.edit("Disconnect", wiring.disconnect(self._document.graph, [self._socket]))

    def _choose_source(self) -> None:
        document, target, checked = self._document, self._socket, self._document.checked
        loops, entries = wiring.loop_ends(checked.graph, target), []
        for key, node in sorted(checked.graph.nodes.items()):
            for port in definition.outputs if (definition := checked.definition(node)) else ():
                source = Socket(key, port, True)
                try:
                    wiring.route_between(checked, target, source, loops)
                except EditError:
                    continue
                entries.append(Entry(f"{key}.{port}", str(socket_type(checked, source) or "")))

        def connect(entry: Entry) -> None:
            wire = Wire.parse(entry.name)
            with document.refusals():
                source = Socket(wire.node, wire.port or "", True)
                connect_sockets(document, document.checked, source, target)

        popup = SearchPopup(self.window(), "Wire from", entries, connect)
        popup.open_near(self.mapToGlobal(QPoint(20, self.height())))
