"""Editors that open on the canvas itself, over a field or a title."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu

from kernelgraph.app.editing.edits import renamed
from kernelgraph.app.editing.numbers import exact_text, parse_numbers
from kernelgraph.app.editing.refitting import with_field
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.shapes import HEADER, WIDTH, Slot
from kernelgraph.app.editor.canvas.slots import slot_area
from kernelgraph.app.editor.canvas.viewport import Viewport
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.widgets.code_editor import CodeWindow
from kernelgraph.app.editor.widgets.editors import editor_for
from kernelgraph.app.editor.widgets.pickers import pick_color, pick_image
from kernelgraph.app.editor.widgets.popups import MenuKeys, Popup
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import EditError
from kernelgraph.graphs.nodekit.settings import SettingKind


class InlineEdit(QLineEdit):
    """Enter or a click elsewhere applies it. What Enter cannot apply stays, to be corrected."""

    def __init__(self, view: Viewport, area: QRectF, text: str, use: Callable[[str], None]) -> None:
        super().__init__(text, view.viewport())
        self._view, self._use, self._first = view, use, text
        self._is_done = False
        self.on_tab: Callable[[int], None] | None = None
        box = view.mapFromScene(area).boundingRect()
        needed = self.fontMetrics().horizontalAdvance(text) + 24
        self.resize(
            min(max(box.width(), needed, 110), 400), max(box.height(), self.sizeHint().height())
        )
        self.move(box.center() - self.rect().center())
        self.editingFinished.connect(self._leave)
        view.moved.connect(self._leave)
        self.selectAll()
        self.show()
        self.setFocus()

    def _apply(self) -> bool:
        try:
            if self.text() != self._first:
                self._use(self.text())
        except EditError as error:
            self._view.document.told.emit(str(error), True)
            return False
        return True

    def _finish(self) -> None:
        self._is_done = True
        if self.hasFocus():
            self._view.setFocus()
        self.hide()
        self.deleteLater()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self._apply():
                self._finish()
        elif event.key() == Qt.Key.Key_Escape:
            self._finish()
        else:
            super().keyPressEvent(event)
            event.accept()

    def focusNextPrevChild(self, next: bool) -> bool:
        if self._apply():
            self._finish()
            if self.on_tab:
                self.on_tab(1 if next else -1)
        return True

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._leave()

    def _leave(self) -> None:
        if not self._is_done:
            self._apply()
            self._finish()


def open_slot(view: Viewport, slot: Slot) -> None:
    document, field = view.document, slot.field
    area = slot_area(slot).translated(view.model.nodes[field.node].pos())
    below = view.to_screen(area.bottomLeft())
    if field.kind is SettingKind.CHOICE:
        MenuKeys(menu := QMenu(view))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for text, value in field.options.items():
            action = menu.addAction(text)
            action.setCheckable(True)
            action.setChecked(value == field.value)
            action.triggered.connect(lambda _=False, value=value: document.set_field(field, value))
        menu.popup(below)
    elif field.kind is SettingKind.PATH:
        pick_image(view, document, field.node)
    elif field.kind is SettingKind.COLOR:
        pick_color(
            view, document, field.numbers or (1, 1, 1, 1), partial(document.set_field, field)
        )
    elif field.kind in (SettingKind.CURVE, SettingKind.RAMP):
        popup, editor = Popup(view), editor_for(document, field)
        popup.column.addWidget(editor)
        popup.addActions(view.window().actions())  # Undo and Redo
        popup.open_at(below, 320, 300 if field.kind is SettingKind.CURVE else 90)
        editor.setFocus()
    elif field.kind is SettingKind.CODE:
        # Clear of the node, whose ports change with the typing, and with room for a title bar.
        corner = view.to_screen(view.model.nodes[field.node].scene_body().bottomLeft())
        CodeWindow.open(view, document, field, corner + QPoint(0, 80))
    elif field.scalar is Scalar.BOOL and field.numbers:
        document.set_field(
            field, field.with_component(slot.index, (not field.numbers[slot.index],))
        )
    else:
        is_number = field.kind is SettingKind.VALUE and field.numbers
        text = exact_text(field.numbers[slot.index]) if is_number else str(field.value or "")
        edit = InlineEdit(view, area, text, partial(_type_into, document, slot))
        edit.on_tab = partial(_open_neighbour, view, slot)


def _type_into(document: Document, slot: Slot, text: str) -> None:
    field = slot.field
    value = text or None
    if field.kind is SettingKind.VALUE:
        value = field.with_component(slot.index, parse_numbers(text)) if text.strip() else None
    if field.node in document.graph.nodes:
        document.edit(f"Set {field.name}", with_field(document.checked, field, value))


def _open_neighbour(view: Viewport, slot: Slot, step: int) -> None:
    item = view.model.nodes.get(slot.field.node)
    typed = [
        each
        for each in (item.form.slots if item else ())[::step]
        if each.field.kind in (SettingKind.VALUE, SettingKind.TEXT)
        and each.field.scalar is not Scalar.BOOL
        and (each.top - slot.top) * step > 0
    ]
    if typed:
        open_slot(view, typed[0])


def rename_node(document: Document, old: str, text: str) -> None:
    if old in document.graph.nodes:
        new, viewed = text.strip(), document.viewed
        document.edit("Rename", renamed(document.graph, old, new), Selection.of(new))
        if viewed and viewed.node == old:
            document.view(viewed._replace(node=new))


def open_title(view: Viewport, node_id: str) -> None:
    area = QRectF(0, 0, WIDTH, HEADER).translated(view.model.nodes[node_id].pos())
    InlineEdit(view, area, node_id, partial(rename_node, view.document, node_id))


def set_comment_text(document: Document, key: str, text: str, drag: object = None) -> None:
    if comment := document.graph.comments.get(key):
        changed = document.graph.with_comments({key: replace(comment, text=text)})
        document.edit("Edit comment", changed, drag=drag)


def open_comment_title(view: Viewport, key: str, step: object = None) -> None:
    title, newline, note = view.document.graph.comments[key].text.partition("\n")

    def use(text: str) -> None:
        set_comment_text(view.document, key, text + newline + note, step)

    InlineEdit(view, view.model.comments[key].header(), title, use)
