"""The graph's parameters as sliders, and its keywords as switches."""

import math
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFormLayout, QSlider

from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editing.fields import Field, setting_fields
from kernelgraph.app.editing.numbers import nearest
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.form import FormPanel, field_outline
from kernelgraph.app.editor.widgets.labels import label
from kernelgraph.app.editor.widgets.value_editors import NumbersEditor
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.model.groups import group_at, level_of, with_level
from kernelgraph.nodes import LIBRARY

_STEPS = 1000
_KINDS = ("parameter", "keyword")


class _Owner(NamedTuple):
    """A parameter or keyword node, by the group nodes that lead to it."""

    level: tuple[str, ...]
    key: str

    def fields(self, root: Graph) -> dict[str, Field]:
        """None once the node is gone."""
        is_there = len(group_at(root, self.level)) == len(self.level)
        node = level_of(root, self.level).nodes.get(self.key) if is_there else None
        if node is None or node.type not in _KINDS:
            return {}
        return {field.name: field for field in setting_fields(self.key, node, LIBRARY[node.type])}


class Parameters(FormPanel):
    def _named(self) -> dict[str, list[_Owner]]:
        """Several nodes may declare one parameter, in groups too."""
        named: dict[str, list[_Owner]] = {}
        for key, node in sorted(self.document.flat.nodes.items()):
            if node.type in _KINDS:
                *level, own = key.split(".")
                named.setdefault(outside_name(key, node), []).append(_Owner(tuple(level), own))
        return named

    def outline(self) -> object:
        root = self.document.root
        return [
            (name, [(each, field_outline(each.fields(root)["default"])) for each in owners])
            for name, owners in self._named().items()
        ]

    def fill(self, form: QFormLayout) -> None:
        for name, owners in sorted(self._named().items()):
            form.addRow(
                label(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 130)),
                Sliders(self.document, owners),
            )
        if not form.rowCount():
            hint = (
                "Add a parameter node, and its slider appears here. It is a uniform in the shader."
            )
            form.addRow(label(hint, "dim", wraps=True))


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not edit the graph


class Sliders(NumbersEditor):
    """A slider under each component."""

    def __init__(self, document: Document, owners: list[_Owner]) -> None:
        self._owners = owners
        super().__init__(document, owners[0].fields(document.root)["default"])

    def _follow(self) -> None:
        fresh = self._owners[0].fields(self.document.root).get("default")
        # Otherwise the panel is about to replace this row.
        if fresh and field_outline(fresh) == field_outline(self.field):
            self.field = replace(self.field, value=fresh.value, bounds=fresh.bounds)
            self.refresh()

    def build(self) -> None:
        super().build()
        self.sliders: list[QSlider] = []
        self._ranges: dict[int, tuple[float, float]] = {}
        self._drag: object = None
        for index in range(len(self.field.numbers) * (self.field.scalar is not Scalar.BOOL)):
            slider = _Slider(Qt.Orientation.Horizontal)
            slider.setAccessibleName(f"{self.field.node} slider {index}")
            slider.sliderPressed.connect(self._begin_drag)
            slider.valueChanged.connect(self._slide)
            self.sliders.append(slider)
            self.grid.addWidget(slider, 1, index)

    def commit(self, value: object, drag: object = None) -> None:
        root = self.document.root
        with self.document.refusals():
            for owner in self._owners:
                if field := owner.fields(root).get("default"):
                    level = field.applied(level_of(root, owner.level), value)
                    root = with_level(root, owner.level, level)
            self.document.edit_root("Set parameter", root, drag=drag)

    def refresh(self) -> None:
        super().refresh()
        fields = self._owners[0].fields(self.document.root)
        for index, (slider, number) in enumerate(
            zip(self.sliders, self.field.numbers, strict=False)
        ):
            if slider.isSliderDown():
                continue
            # With no bound given, the range grows by powers of ten to hold the value.
            reach = 10.0 ** math.ceil(math.log10(min(max(abs(number), 1), 1e30)))
            reach = reach if self.field.scalar is Scalar.FLOAT else max(reach, 10)
            known = self._ranges.get(index, (0, 0))
            lows, highs = fields["min"].numbers, fields["max"].numbers
            low = (lows * 4)[index] if lows else min(-reach * (number < 0), known[0])
            high = (highs * 4)[index] if highs else max(reach, known[1], low + 1)
            self._ranges[index] = low, high
            span = min(high - low, 1e300)
            is_whole = self.field.scalar is not Scalar.FLOAT
            steps = max(1, min(round(span), _STEPS)) if is_whole else _STEPS
            slider.blockSignals(True)
            slider.setRange(0, steps)
            slider.setSingleStep(max(1, steps // 100))
            slider.setPageStep(max(1, steps // 10))
            slider.setValue(round(min(max((number - low) / (span or 1), 0), 1) * steps))
            slider.blockSignals(False)

    def _begin_drag(self) -> None:
        self._drag = object()

    def _slide(self, step: int) -> None:
        slider = self.sender()
        assert isinstance(slider, QSlider)
        index, share = self.sliders.index(slider), step / slider.maximum()
        low, high = self._ranges[index]
        number = nearest(self.field.scalar, float(f"{low * (1 - share) + high * share:.10g}"))
        drag = self._drag if slider.isSliderDown() else None
        self.commit(self.field.with_component(index, (number,)), drag)
