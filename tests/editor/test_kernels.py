"""Nodes coloured by kernel, the Kernels panel, and the graph's single kernel switch."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF
from PySide6.QtGui import QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

import kernelgraph as kg
from driver import LEFT, Editor, drag_on, enter, press, spin, to_array
from kernelgraph.app.editor.canvas.node_item import Heat
from kernelgraph.app.editor.canvas.overview import OVERVIEW_ZOOM
from kernelgraph.app.editor.theme import THEMES, theme
from kernelgraph.app.editor.widgets.number_field import NumberField
from support import node, write


def colour(editor):
    editor.window.menus.actions["Colour by Kernel"].trigger()
    return editor


def rows(editor):
    shown = editor.settle().find(editor.docks.kernels, "Kernels")
    items = map(shown.topLevelItem, range(shown.topLevelItemCount()))
    return [[" ".join(item.text(column).split()) for column in range(5)] for item in items]


def kernels_of(editor):
    """By node, the names of the kernels that the canvas shows on it."""
    names = [kernel.name for kernel in editor.settle().document.shown.shader.plan.kernels]
    items = editor.canvas.model.nodes.items()
    return {key: [names[index] for index in item.kernels] for key, item in items}


def drawn_at(editor, node_id, across, down=3):
    item = editor.canvas.model.nodes[node_id]
    point = editor.on_viewport(item.pos() + QPointF(item.form.width * across, down)).toPoint()
    return tuple(to_array(editor.canvas.viewport().grab().toImage())[point.y(), point.x(), :3])


def rgb(color):
    return color.getRgb()[:3]


def tooltip_of(editor, node_id):
    viewport, at = editor.canvas.viewport(), editor.on_viewport(editor.title(node_id)).toPoint()
    QApplication.sendEvent(viewport, QHelpEvent(QEvent.ToolTip, at, viewport.mapToGlobal(at)))
    text = QToolTip.text()
    QToolTip.hideText()
    return text


def set_sigma(editor, text):
    editor.click(editor.field("sigma", "default"))
    enter(text)
    return editor.settle()


def switch_single_kernel(editor):
    editor.select()
    QTest.mouseClick(editor.find(editor.docks.inspector, "single kernel"), LEFT, pos=QPoint(6, 7))
    return editor.settle()


def problems(editor):
    shown = editor.settle().docks.problems.list
    return [shown.item(row).text() for row in range(shown.count())]


@pytest.mark.parametrize("theme_name", THEMES)
def test_a_blur_that_spans_two_kernels_has_both_colours(editor, theme_name):
    editor.open("example:unsharp").window.use_theme(theme_name)
    assert drawn_at(editor, "blur", 0.25) == rgb(theme.of_category("Filter"))
    colour(editor)
    assert {drawn_at(editor, key, 0.75) for key in ("blur", "sharp")} == {rgb(theme.of_kernel(0))}
    assert drawn_at(editor, "sigma", 0.5) == rgb(theme["kernel_none"])
    set_sigma(editor, "8")
    first, second = (rgb(theme.of_kernel(index)) for index in (0, 1))
    assert (drawn_at(editor, "blur", 0.25), drawn_at(editor, "blur", 0.75)) == (first, second)
    assert drawn_at(editor, "sharp", 0.25) == second != first
    assert kernels_of(editor)["photo"] == ["blur rows", "result"]
    colour(editor)
    assert drawn_at(editor, "blur", 0.25) == rgb(theme.of_category("Filter"))


def test_from_afar_the_body_has_the_colours_unless_the_heat_map_has_it(editor):
    set_sigma(editor.open("example:unsharp"), "8")
    editor.canvas.zoom_by(0.9 * OVERVIEW_ZOOM / editor.canvas.zoom)
    colour(editor)
    assert drawn_at(editor, "blur", 0.25, 80) == rgb(theme.of_kernel(0))
    assert drawn_at(editor, "blur", 0.75, 80) == rgb(theme.of_kernel(1))
    heat = editor.canvas.model.nodes["blur"].heat = Heat(1, "4 ms")
    editor.canvas.model.rearranged.emit()
    assert drawn_at(editor, "blur", 0.85, 80) == rgb(heat.color)
    assert drawn_at(editor, "blur", 0.85, 12) == rgb(theme.of_kernel(1))


def test_a_node_has_only_the_kernels_that_compute_it(editor):
    found = kernels_of(colour(editor.open("example:bloom")))
    assert found["small"] == ["small rows", "small"]
    assert found["wide"] == ["wide rows", "wide"]
    assert found["large"] == ["large rows", "large"]
    assert found["bright"] == ["small rows", "bright"]
    assert found["tight"] == found["sum"] == ["result"]
    assert found["strength"] == []
    assert kernels_of(editor.open("example:prefix_sum"))["sums"] == ["running"]


def test_equal_nodes_share_their_kernel(editor):
    twins = {key: node("sin", value="here.uv") for key in ("one", "other")}
    nodes = {"here": node("position"), **twins, "sum": node("add", a="one", b="other")}
    found = kernels_of(colour(editor.open(nodes | {"result": write("sum")})))
    assert found["one"] == found["other"] == ["result"]


def test_a_group_has_the_kernels_of_what_is_inside(editor):
    colour(editor.open("example:bloom")).select("wide", "large")
    press("Ctrl+G")
    group = editor.document.selection.single
    inside = [f"{group}.{name}" for name in ("wide rows", "wide", "large rows", "large")]
    assert kernels_of(editor)[group] == inside
    editor.document.go_to((group,))
    found = kernels_of(editor)
    assert found["wide"] + found["large"] == inside


def test_the_switch_serves_every_tab_and_is_remembered(editor):
    first = editor.open("example:grayscale").canvas
    editor.open("example:tint")
    press("Ctrl+Shift+K")
    assert editor.docks.kernels.colouring.isChecked()
    assert first.model.nodes["luma"].kernels == (0,)
    later = Editor(editor.folder)
    try:
        assert kernels_of(later.open("example:gradient"))["ramp"] == ["result"]
    finally:
        later.close()


def test_the_panel_says_how_each_kernel_works(editor):
    editor.open("example:unsharp")
    ((name, reason, method, group, size),) = rows(editor)
    assert (name, reason, size) == ("result", "it is the whole graph", "as 'photo'")
    assert group == "16\u00d78, 4 a thread"
    assert method.startswith("a tile of 'blur rows'; runs of 4 pixels down a column")
    assert method.endswith("KiB shared")
    set_sigma(editor, "8")
    plan = editor.document.shown.shader.plan
    assert [row[:2] for row in rows(editor)] == [[k.name, k.reason] for k in plan.kernels]
    assert rows(editor.open("example:histogram"))[-1][2].endswith("bins of its own; 1 KiB shared")
    pixels = {"here": node("position"), "x": node("swizzle", {"pattern": "x"}, value="here.uv")}
    square = node("resize", {"size": [64, 64]}, value="x")
    product = {"square": square, "product": node("matmul", a="square", b="square")}
    *_, method, group, size = rows(editor.open(pixels | product | {"c": write("product")}))[-1]
    assert method.startswith("a matrix product") and group == "16\u00d78, 32 a thread"
    assert size == "width 64, height 64"


def test_a_row_selects_its_nodes(editor):
    shown = editor.open("example:auto_levels").find(editor.docks.kernels, "Kernels")
    for row, nodes in enumerate([{"photo", "darkest", "brightest"}, {"darkest", "brightest"}]):
        shown.scrollToItem(item := shown.topLevelItem(row))
        drag_on(shown.viewport(), shown.visualItemRect(item).center())
        assert editor.document.selection.nodes == nodes


def test_a_stale_row_leads_to_the_nodes_that_are_left(editor):
    shown = editor.open("example:grayscale").find(editor.docks.kernels, "Kernels")
    editor.select("result")
    press("Del")
    shown.itemActivated.emit(shown.topLevelItem(0), 0)
    assert editor.document.selection.nodes == editor.nodes.keys()
    assert not editor.settle().docks.kernels.list.isEnabled()
    assert editor.docks.kernels.status.isVisible()


def test_a_tooltip_names_the_kernels_and_their_reasons_as_plain_text(editor):
    photo = node("texture_input", {"path": "example:sample.png"})
    nodes = {"photo": photo, "<b>": node("gaussian_blur", value="photo", sigma=8)}
    text = tooltip_of(editor.open(nodes | {"result": write("<b>")}), "<b>")
    assert "Kernel 1, &#x27;&lt;b&gt; rows&#x27;: it stores a wire" in text
    assert "Kernel 2, &#x27;result&#x27;: it reads what all threads of &#x27;&lt;b&gt; rows" in text
    assert "&lt;b&gt; rows" in editor.docks.kernels.list.topLevelItem(0).toolTip(0)


def test_single_kernel_is_one_undo_step_and_is_saved(editor, tmp_path):
    before = set_sigma(editor.open("example:unsharp"), "8").result()
    assert len(rows(editor)) == 2
    assert len(rows(switch_single_kernel(editor))) == 1 and editor.steps == 2
    np.testing.assert_allclose(editor.result(), before, atol=1e-5)
    editor.document.save(tmp_path / "one.graph")
    assert len(kg.compile(kg.load(tmp_path / "one.graph")).kernels) == 1
    editor.document.history.undo()
    assert not editor.find(editor.docks.inspector, "single kernel").isChecked()
    assert len(rows(editor)) == 2


def test_a_fault_that_only_baking_finds_is_shown_until_it_is_mended(editor):
    switch_single_kernel(editor.open("example:unsharp"))
    assert problems(editor) == ["No problems."]
    (problem,) = problems(set_sigma(editor, "32"))
    assert "set to be a single kernel" in problem
    assert "single kernel" in editor.canvas.model.nodes["blur"].problem
    assert not editor.document.shown.is_stale
    editor.drag(editor.title("blur"), editor.title("blur") + QPointF(0, 40))
    assert problems(editor) == [problem]
    assert problems(set_sigma(editor, "2")) == ["No problems."]
    assert editor.canvas.model.nodes["blur"].problem is None


def test_the_switch_works_from_inside_a_group_and_its_fault_is_on_the_group(editor):
    editor.open("example:auto_levels").select("darkest", "brightest")
    press("Ctrl+G")
    group = editor.document.selection.single
    editor.document.go_to((group,))
    assert switch_single_kernel(editor).document.root.is_single_kernel
    editor.document.go_to(())
    assert "single kernel" in editor.canvas.model.nodes[group].problem
    assert problems(switch_single_kernel(editor)) == ["No problems."]


def test_a_drag_stops_at_a_parameters_bounds_and_typing_does_not(editor):
    def sigma():
        return editor.nodes["sigma"].settings["default"]

    start = editor.open("example:unsharp").field("sigma", "default")
    pixel = QPointF(1 / editor.canvas.zoom, 0)
    editor.drag(start, start - 900 * pixel)
    assert sigma() == 0
    editor.drag(start, start + 9000 * pixel, start + 8900 * pixel)
    assert sigma() == 31
    for panel in (editor.docks.inspector, editor.docks.parameters):
        editor.docks.go_to(panel)
        (box,) = [e for e in panel.findChildren(NumberField) if e.isVisible() and e.text() == "31"]
        drag_on(box, QPoint(5, 5), QPoint(900, 5))
        assert sigma() == 32
        editor.document.history.undo()
    set_sigma(editor, "40")
    assert sigma() == 40


def test_a_long_row_of_numbers_is_plotted_until_the_user_chooses(editor):
    view = editor.docks.preview.buffers
    editor.open("example:histogram")
    assert view.plot.isVisible()
    editor.open("example:struct_counter")
    assert view.table.isVisible()
    view.modes.activated.emit(view.modes.currentIndex())
    editor.open("example:sort")
    assert view.table.isVisible()


@pytest.mark.parametrize("width", [1280, 1400, 1550])
def test_the_examples_fill_the_width_of_the_start_page(editor, width):
    editor.window.resize(width, 720)
    spin(100)
    cards = editor.window.start_page.examples
    right = max(cards.visualItemRect(cards.item(row)).right() for row in range(cards.count()))
    assert 0 <= cards.viewport().width() - right < cards.gridSize().width() / 3
