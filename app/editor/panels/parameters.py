"""The graph's parameters as sliders, and its keywords as switches."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFormLayout, QSlider

from kernelgraph.app.editing.edits import outside_name
from kernelgraph.app.editing.fields import Field, setting_fields
from kernelgraph.app.editing.numbers import nearest
from kernelgraph.app.editor.panels.form import FormPanel, field_outline
from kernelgraph.app.editor.widgets.labels import label
from kernelgraph.app.editor.widgets.value_editors import NumbersEditor
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.nodes import LIBRARY

_STEPS = 1000


def _fields(graph: Graph, node_id: str) -> dict[str, Field]:
    fields = setting_fields(node_id, graph.nodes[node_id], LIBRARY[graph.nodes[node_id].type])
    return {field.name: field for field in fields}


class Parameters(FormPanel):
    def _named(self) -> dict[str, list[Field]]:
        """Several nodes may declare one parameter."""
        graph, named = self.document.graph, dict[str, list[Field]]()
        for key, node in sorted(graph.nodes.items()):
            if node.type in ("parameter", "keyword"):
                named.setdefault(outside_name(key, node), []).append(_fields(graph, key)["default"])
        return named

    def outline(self) -> object:
        return [(name, [*map(field_outline, fields)]) for name, fields in self._named().items()]

    def fill(self, form: QFormLayout) -> None:
        for name, (field, *twins) in sorted(self._named().items()):
            sliders = Sliders(self.document, field)
            sliders.twins = twins
            form.addRow(
                label(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 130)),
                sliders,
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

    def build(self) -> None:
        super().build()
        self.twins: list[Field] = []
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
        graph = self.document.graph
        with self.document.refusals():
            for field in (self.field, *self.twins):
                graph = field.applied(graph, value)
            self.document.edit("Set parameter", graph, drag=drag)

    def refresh(self) -> None:
        super().refresh()
        fields = _fields(self.document.graph, self.field.node)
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
