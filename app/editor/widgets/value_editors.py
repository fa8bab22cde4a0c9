"""Editors for numbers, colours, text, choices, paths and sizes."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox

from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editing.fields import as_value
from kernelgraph.app.editor.widgets.field_editor import (
    FieldEditor,
    Menu,
    show_swatch,
)
from kernelgraph.app.editor.widgets.labels import tool_button
from kernelgraph.app.editor.widgets.number_field import NumberField
from kernelgraph.app.editor.widgets.pickers import pick_color, pick_image
from kernelgraph.app.editor.widgets.text_boxes import Line
from kernelgraph.graphs.datatypes import Numbers, Scalar
from kernelgraph.graphs.ir.program import DEFAULT_SIZE


class NumbersEditor(FieldEditor):
    def build(self) -> None:
        field = self.field
        self._parts: list[NumberField | QCheckBox] = []
        for index in range(max(1, len(field.numbers))):
            name = f"{field.name} {'xyzw'[index]}" if len(field.numbers) > 1 else field.name
            part: NumberField | QCheckBox
            if field.scalar is Scalar.BOOL:
                part = QCheckBox()
                part.setAccessibleName(name)
                part.clicked.connect(partial(self._toggle, index))
            else:
                part = self.number_field(name, field.scalar)
                part.setPlaceholderText("none" if field.value is None else "invalid")
                part.entered.connect(partial(self._enter, index))
            self._parts.append(part)
            self.grid.addWidget(part, 0, index)
            self.grid.setColumnStretch(index, 1)
        self._swatch = None
        if field.scalar is Scalar.FLOAT and len(field.numbers) >= 3:
            self._swatch = tool_button("Pick a colour")
            self._swatch.clicked.connect(self._pick)
            self.grid.addWidget(self._swatch, 0, 4)
        self.setFocusProxy(self._parts[0])

    def refresh(self) -> None:
        numbers = self.field.numbers
        for index, part in enumerate(self._parts):
            if isinstance(part, QCheckBox):
                part.setChecked(any(numbers[index : index + 1]))
            else:
                part.show_numbers(*numbers[index : index + 1])
        if self._swatch and len(numbers) >= 3:
            show_swatch(self._swatch, numbers)

    def _toggle(self, index: int, is_on: bool = False) -> None:
        self._enter(index, (not any(self.field.numbers[index : index + 1]),), None)

    def _enter(self, index: int, typed: Numbers, drag: object) -> None:
        self.commit(self.field.with_component(index, typed) if typed else None, drag)

    def _pick(self) -> None:
        pick_color(self.window(), self.field.numbers, partial(self.document.set_field, self.field))


class TextEditor(FieldEditor):
    def build(self) -> None:
        self._line = Line(self.field.name)
        if self.field.name == "name":
            self._line.setPlaceholderText(self.field.node)
        self._line.editingFinished.connect(self._enter)
        self.grid.addWidget(self._line, 0, 0)
        self.setFocusProxy(self._line)

    def refresh(self) -> None:
        self._line.setText("" if self.field.value is None else str(self.field.value))

    def _enter(self) -> None:
        if self._line.isModified():
            self._line.setModified(False)
            self.commit(self.cleaned(self._line.text()) or None)

    def cleaned(self, text: str) -> str:
        return text


class PathEditor(TextEditor):
    def build(self) -> None:
        super().build()
        browse = tool_button("Choose a file", "folder-open-outline")
        browse.clicked.connect(self._browse)
        self.grid.addWidget(browse, 0, 1)

    def cleaned(self, text: str) -> str:
        # Windows copies a path in quotes.
        return text.strip().strip('"')

    def _browse(self) -> None:
        pick_image(self.window(), self.document, self.field.node)


class ChoiceEditor(FieldEditor):
    def build(self) -> None:
        self._menu = Menu(self.field.name)
        for text, value in self.field.options.items():
            self._menu.addItem(text, value)
        self._menu.activated.connect(self._choose)
        self.grid.addWidget(self._menu)
        self.setFocusProxy(self._menu)

    def refresh(self) -> None:
        value = self.field.value
        self._menu.setPlaceholderText(str(value))
        self._menu.setCurrentIndex(0 if value is None else self._menu.findText(str(value)))

    def _choose(self) -> None:
        self.commit(self._menu.currentData())


class SizeEditor(FieldEditor):
    """A write's size: automatic, fixed, an input's times a scale, or a parameter's."""

    def build(self) -> None:
        self._menu = Menu("size")
        self._menu.activated.connect(self._choose)
        self._rules: list[Any] = []
        self._sides = [self.number_field(name, Scalar.INT) for name in ("width", "height")]
        self._scale = self.number_field("scale")
        self._scale.entered.connect(self._enter_scale)
        self.grid.addWidget(self._menu, 0, 0, 1, 2)
        self.grid.addWidget(self._scale, 2, 0, 1, 2)
        for index, side in enumerate(self._sides):
            side.entered.connect(partial(self._enter_side, index))
            self.grid.addWidget(side, 1, index)
        self.setFocusProxy(self._menu)

    def refresh(self) -> None:
        value, is_valid = self.field.value, self.field.parsed is not None
        picture = self.document.picture
        options: dict[str, Any] = {
            "automatic": None,
            "fixed": list(picture.size if picture else DEFAULT_SIZE),
        }
        for node_id, node in sorted(self.document.graph.nodes.items()):
            if key := {"texture_input": "input", "parameter": "parameter"}.get(node.type):
                options[f"{key} {outside_name(node_id, node)}"] = {key: outside_name(node_id, node)}
        self._rules = list(options.values())
        self._menu.clear()
        self._menu.addItems(list(options))
        is_fixed = is_valid and isinstance(value, list)
        is_scaled = is_valid and isinstance(value, dict) and "input" in value
        chosen = "fixed" if is_fixed else "automatic" if value is None else "invalid"
        if is_valid and isinstance(value, dict):
            chosen = next(f"{key} {value[key]}" for key in ("input", "parameter") if key in value)
        self._menu.setPlaceholderText(chosen)
        self._menu.setCurrentIndex(self._menu.findText(chosen))
        for index, side in enumerate(self._sides):
            side.setVisible(is_fixed)
            side.show_numbers(*(value[index : index + 1] if is_fixed else ()))
        self._scale.setVisible(is_scaled)
        if is_scaled:
            scale = value.get("scale", 1)
            self._scale.show_numbers(*(scale if isinstance(scale, list) else [scale]))

    def _choose(self, index: int) -> None:
        self.commit(self._rules[index])

    def _enter_side(self, index: int, typed: Numbers, drag: object) -> None:
        if typed:
            typed = (max(typed[0], 1),) if drag else typed
            self.commit(self.field.with_component(index, typed), drag)

    def _enter_scale(self, typed: Numbers, drag: object) -> None:
        if not drag or typed[0] > 0:
            self.commit({**self.field.value, "scale": as_value(typed or (1,))}, drag)
