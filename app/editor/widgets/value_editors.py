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
from kernelgraph.graphs.ir.resources import DEFAULT_SIZE, FixedSize, ParameterSize, ScaledSize

_SIZE_GIVERS = dict.fromkeys(("texture_input", "buffer_input", "state"), "input")
_SIZE_GIVERS["parameter"] = "parameter"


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
                part.limits = self.field.limits(index)
        if self._swatch and len(numbers) >= 3:
            show_swatch(self._swatch, numbers)

    def _toggle(self, index: int, is_on: bool = False) -> None:
        self._enter(index, (not any(self.field.numbers[index : index + 1]),), None)

    def _enter(self, index: int, typed: Numbers, drag: object) -> None:
        self.commit(self.field.with_component(index, typed) if typed else None, drag)

    def _pick(self) -> None:
        pick_color(
            self, self.document, self.field.numbers, partial(self.document.set_field, self.field)
        )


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
        self._menu.setPlaceholderText("none" if value is None else str(value))
        values = list(self.field.options.values())
        self._menu.setCurrentIndex(values.index(value) if value in values else -1)

    def _choose(self) -> None:
        self.commit(self._menu.currentData())


class CountsEditor(FieldEditor):
    """One to three whole numbers in one box."""

    def build(self) -> None:
        self._box = self.number_field(self.field.name, Scalar.INT)
        self._box.setPlaceholderText("automatic")
        self._box.entered.connect(self._enter)
        self.grid.addWidget(self._box)
        self.setFocusProxy(self._box)

    def refresh(self) -> None:
        self._box.show_numbers(*self.field.numbers)

    def _enter(self, typed: Numbers, drag: object) -> None:
        if not drag or typed[0] >= 1:
            self.commit(as_value(typed) if typed else None, drag)


class SizeEditor(FieldEditor):
    """A size: automatic, fixed, an input's times a scale, or a parameter's."""

    def build(self) -> None:
        self._menu = Menu(self.field.name)
        self._menu.activated.connect(self._choose)
        self._rules: list[Any] = []
        self._numbers = self.number_field(f"{self.field.name} numbers")
        self._numbers.entered.connect(self._enter)
        for column, widget in enumerate((self._menu, self._numbers)):
            self.grid.addWidget(widget, 0, column)
        self.grid.setColumnStretch(0, 1)
        self.setFocusProxy(self._menu)

    def refresh(self) -> None:
        value, rule, setting = self.field.value, self.field.parsed, self.field.setting
        picture, is_flat = self.document.shown.picture, setting is not None and setting.rank == 1
        fixed = (
            1024 if is_flat else list(picture.size if picture and picture.format else DEFAULT_SIZE)
        )
        options: dict[str, Any] = {"automatic": None, "fixed": fixed}
        for node_id, node in sorted(self.document.flat.nodes.items()):
            if (key := _SIZE_GIVERS.get(node.type)) and node_id != self.field.node:
                options[f"{key} {outside_name(node_id, node)}"] = {key: outside_name(node_id, node)}
        self._rules = list(options.values())
        self._menu.clear()
        self._menu.addItems(list(options))
        chosen, numbers, tip = "automatic" if value is None else "invalid", tuple[float, ...](), ""
        match rule:
            case FixedSize(size):
                chosen, numbers, tip = "fixed", size, "One, two or three sides, such as 640; 480"
            case ScaledSize(name, scale):
                chosen, numbers, tip = f"input {name}", scale, "The scale"
            case ParameterSize(name):
                chosen = f"parameter {name}"
        self._menu.setPlaceholderText(chosen)
        self._menu.setCurrentIndex(self._menu.findText(chosen))
        is_typed = bool(numbers) or value is None
        self._numbers.setVisible(is_typed)
        self._numbers.setPlaceholderText("or 1024" if is_flat else "or 640; 480")
        self._numbers.setToolTip(tip)
        self._numbers.show_numbers(*numbers)
        self.grid.setColumnStretch(1, is_typed)

    def _choose(self, index: int) -> None:
        self.commit(self._rules[index])

    def _enter(self, typed: Numbers, drag: object) -> None:
        if isinstance(self.field.value, dict):
            if not drag or typed[0] > 0:
                self.commit({**self.field.value, "scale": as_value(typed or (1,))}, drag)
        elif typed:
            self.commit(max(round(typed[0]), 1) if drag else as_value(typed), drag)
