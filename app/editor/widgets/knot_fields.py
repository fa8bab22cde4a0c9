"""Editors for the fields of the curves and colour ramp nodes."""

from functools import partial

from kernelgraph.app.editing.fields import setting_fields
from kernelgraph.app.editor.widgets.field_editor import (
    FieldEditor,
    Menu,
    show_swatch,
)
from kernelgraph.app.editor.widgets.knots import CurveEditor, RampEditor
from kernelgraph.app.editor.widgets.labels import tool_button
from kernelgraph.app.editor.widgets.pickers import pick_color
from kernelgraph.graphs.datatypes import Numbers
from kernelgraph.graphs.nodekit.settings import SettingKind

_STRAIGHT = ((0.0, 0.0), (1.0, 1.0))


def curve_color_role(index: int) -> str:
    """For a node's curves in order: the one for all channels, then red, green and blue."""
    return f"channel_{index - 1}" if index else "text"


class CurvesField(FieldEditor):
    """All the curves of one node, one at a time."""

    def build(self) -> None:
        self.curve = CurveEditor(self.field.name)
        self._menu = Menu("curve")
        self._menu.addItems(["all", "red", "green", "blue"])
        self._menu.activated.connect(self._switch)
        self._numbers = [self.number_field(name) for name in ("point x", "point y")]
        self.grid.addWidget(self.curve, 0, 0, 1, 3)
        self.grid.addWidget(self._menu, 1, 0)
        for index, number in enumerate(self._numbers):
            number.entered.connect(partial(self._enter, index))
            self.grid.addWidget(number, 1, index + 1)
        for column in range(3):
            self.grid.setColumnStretch(column, 1)
        self.curve.edited.connect(self.commit)
        self.curve.current_changed.connect(self._show_current)
        self.setFocusProxy(self.curve)

    def refresh(self) -> None:
        self.curve.show_knots(self.field.parsed or _STRAIGHT)

    def _switch(self, index: int) -> None:
        node = self.document.graph.nodes[self.field.node]
        fields = setting_fields(self.field.node, node, self.document.checked.library[node.type])
        self.field = [each for each in fields if each.kind is SettingKind.CURVE][index]
        self.curve.color_role = curve_color_role(index)
        self.refresh()

    def _show_current(self) -> None:
        for number, value in zip(self._numbers, self.curve.knots[self.curve.current], strict=True):
            number.show_numbers(value)

    def _enter(self, index: int, typed: Numbers, drag: object) -> None:
        if typed:
            x, y = self.curve.knots[self.curve.current]
            self.curve.replace_current(x if index else typed[0], typed[0] if index else y, drag)


class RampField(FieldEditor):
    def build(self) -> None:
        self.ramp = RampEditor(self.field.name)
        self._position = self.number_field("stop position")
        self._color = self.number_field("stop colour")
        self._swatch = tool_button("Pick a colour")
        self.grid.addWidget(self.ramp, 0, 0, 1, 3)
        for column, widget in enumerate((self._position, self._color, self._swatch)):
            self.grid.addWidget(widget, 1, column)
        self.grid.setColumnStretch(0, 1)
        self.grid.setColumnStretch(1, 3)
        self.ramp.edited.connect(self.commit)
        self.ramp.current_changed.connect(self._show_current)
        self._position.entered.connect(self._enter_position)
        self._color.entered.connect(self._enter_color)
        self._swatch.clicked.connect(self._pick)
        self.ramp.color_wanted.connect(self._pick)
        self.setFocusProxy(self.ramp)

    def refresh(self) -> None:
        assert self.field.setting is not None
        self.ramp.blend = self.document.graph.nodes[self.field.node].settings.get("blend")
        self.ramp.show_knots(
            self.field.parsed or self.field.setting.parse(self.field.setting.default)  # type: ignore[arg-type]
        )

    def _show_current(self) -> None:
        position, color = self.ramp.knots[self.ramp.current]
        self._position.show_numbers(position)
        self._color.show_numbers(*color)
        show_swatch(self._swatch, color)

    def _pick(self) -> None:
        document, field, chosen = self.document, self.field, self.ramp.current
        stops = [[at, list(color)] for at, color in self.ramp.knots]

        def use(color: list[float], drag: object) -> None:
            recolored = [*stops[:chosen], [stops[chosen][0], color], *stops[chosen + 1 :]]
            document.set_field(field, recolored, drag)

        pick_color(self, document, self.ramp.knots[chosen][1], use)

    def _enter_position(self, typed: Numbers, drag: object) -> None:
        if typed:
            self.ramp.replace_current(typed[0], self.ramp.knots[self.ramp.current][1], drag)

    def _enter_color(self, typed: Numbers, drag: object) -> None:
        if typed:
            color = typed * 3 if len(typed) == 1 else typed
            self.ramp.replace_current(self.ramp.knots[self.ramp.current][0], color, drag)
