"""Draws the fields on a node."""

from pathlib import PureWindowsPath

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from kernelgraph.app.editing.code import holds_formula
from kernelgraph.app.editing.fields import setting_fields
from kernelgraph.app.editing.numbers import short_text
from kernelgraph.app.editing.shapes import WIDTH, Slot
from kernelgraph.app.editor.canvas.code_slot import paint_code
from kernelgraph.app.editor.canvas.text import paint_text
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.knot_fields import curve_color_role
from kernelgraph.app.editor.widgets.knots import (
    paint_checkers,
    paint_curve,
    paint_curve_grid,
    paint_ramp,
)
from kernelgraph.app.editor.widgets.pickers import to_color
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.model.graph import EXAMPLE_PREFIX, Node
from kernelgraph.graphs.nodekit.settings import SettingKind
from kernelgraph.nodes import LIBRARY


def slot_area(slot: Slot) -> QRectF:
    return QRectF(10, slot.top + 1.5, WIDTH - 20, slot.height - 3)


def slot_text(slot: Slot) -> str:
    field = slot.field
    if field.kind is SettingKind.VALUE and field.numbers:
        number = field.numbers[slot.index]
        return short_text(bool(number) if field.scalar is Scalar.BOOL else number)
    if field.kind is SettingKind.PATH:
        name = PureWindowsPath(str(field.value or "").removeprefix(EXAMPLE_PREFIX)).name
        return name or "Choose a file\u2026"
    return "automatic" if field.value is None else str(field.value)


def paint_slot(painter: QPainter, slot: Slot, node: Node) -> None:
    field, area = slot.field, slot_area(slot)
    if field.kind is SettingKind.COLOR and field.numbers:
        paint_checkers(painter, area)
        painter.fillRect(area, to_color(field.numbers))
    elif field.kind is SettingKind.RAMP and field.parsed:
        paint_ramp(painter, area, field.parsed, node.settings.get("blend"))
    elif field.kind is SettingKind.CURVE and field.parsed:
        paint_curve_grid(painter, area)
        fields = setting_fields(field.node, node, LIBRARY[node.type])
        for index, each in enumerate(f for f in fields if f.kind is SettingKind.CURVE):
            if each.parsed:
                paint_curve(painter, area, each.parsed, theme[curve_color_role(index)])
    elif field.kind is SettingKind.CODE:
        paint_code(painter, area, field.text, holds_formula(node))
    else:
        _paint_plain(painter, slot, area)


def _paint_plain(painter: QPainter, slot: Slot, area: QRectF) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme["node_field"])
    painter.drawRoundedRect(area, 4, 4)
    area = area.adjusted(6, 0, -6, 0)
    if slot.field.kind is SettingKind.CHOICE:
        tip = QPointF(area.right() - 3, area.center().y() + 2)
        painter.setPen(QPen(theme["dim"], 1.2))
        painter.drawPolyline(QPolygonF([tip + QPointF(-3, -3), tip, tip + QPointF(3, -3)]))
        area.adjust(0, 0, -11, 0)
    is_path = slot.field.kind is SettingKind.PATH
    rest = paint_text(painter, area, slot_text(slot), theme["text"], right=not is_path)
    if not is_path:
        paint_text(painter, rest, slot.label, theme["dim"])
