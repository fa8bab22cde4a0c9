import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QColorDialog

from driver import ALT, PLAIN, RIGHT, drag_on, enter, focused, press, to_array
from kernelgraph.graphs.model.graph import Node
from kernelgraph.nodes import LIBRARY
from support import node, noise, parameter, texture, write


@pytest.fixture
def sum_of(editor):
    return editor.open(
        {"sum": node("add", a=0.142857142857, b=0), "result": write("sum", size=[2, 2])}
    )


@pytest.mark.parametrize(("keys", "expected"), [(PLAIN, 0.6), (ALT, 0.06)])
def test_a_scrub_is_one_undo_step(sum_of, keys, expected):
    start = sum_of.field("sum", "b")
    for count in (1, 2):
        sum_of.drag(start, *(start + QPointF(x, 0) for x in (10, 30, 60)), keys=keys)
        assert sum_of.nodes["sum"].inputs["b"] == expected * count and sum_of.steps == count
    sum_of.drag(start, start + QPointF(40, 0), release=False)
    press("Esc")
    assert sum_of.nodes["sum"].inputs["b"] == expected * 2 and sum_of.steps == 2


@pytest.mark.parametrize("place", ["node", "inspector"])
def test_typing_keeps_every_digit(sum_of, place):
    def open_field(name):
        if place == "node":
            sum_of.click(sum_of.field("sum", name))
        else:
            sum_of.select("sum")
            drag_on(sum_of.find(sum_of.docks.inspector, name), QPoint(10, 10))

    open_field("a")
    assert focused().text() == "0.142857142857"
    press("Return")
    assert sum_of.steps == 0
    for typed, number in (("1e-20", 1e-20), ("0,25", 0.25), ("1/3", 1 / 3), ("1; 2", [1, 2])):
        open_field("b")
        enter(typed)
        assert sum_of.nodes["sum"].inputs == {"a": 0.142857142857, "b": number}
    open_field("a")
    enter("lots")
    assert "'lots' is no number" in sum_of.canvas.banner.text() and sum_of.steps == 4


def test_what_is_being_typed_is_saved(sum_of):
    sum_of.click(sum_of.field("sum", "b"))
    press("7", "Ctrl+S")
    assert '"b": 7' in sum_of.document.path.read_text()


def test_keys_typed_into_a_field_are_not_commands(sum_of):
    sum_of.click(sum_of.field("sum", "a"))
    press("M", "Backspace", "2", "Space", "-", "1", "Tab", "5", "Return")
    assert sum_of.nodes["sum"].inputs == {"a": 1, "b": 5} and not sum_of.nodes["sum"].muted


def test_a_stated_type_refuses_what_it_cannot_hold_and_a_new_one_fits_the_value(editor):
    editor.open(
        {"c": node("constant", {"type": "vec3", "value": [1.7, -2, 3]}), "result": write("c")}
    )
    editor.click(editor.field("c", "type"))
    menu = QApplication.activePopupWidget()
    next(action for action in menu.actions() if action.text() == "uvec2").trigger()
    menu.close()
    assert editor.nodes["c"].settings == {"type": "uvec2", "value": [2, 0]}
    editor.click(editor.field("c", "value", 1))
    enter("-1")
    assert "cannot hold" in editor.canvas.banner.text() and editor.steps == 1


@pytest.mark.parametrize("is_accepted", [True, False])
def test_the_colour_picker_previews_and_is_one_step(editor, is_accepted):
    editor.open({"c": node("color", {"value": [0.123456, 0, 4, 1]}), "result": write("c")})
    editor.click(editor.field("c", "value"))
    dialog = editor.window.findChild(QColorDialog)
    for green in (20, 51):
        dialog.setCurrentColor(QColor(dialog.currentColor().red(), green, 255))
    np.testing.assert_allclose(editor.result()[0, 0], [0.123456, 0.2, 4, 1])
    dialog.done(is_accepted) if is_accepted else dialog.reject()
    assert editor.result()[0, 0, 1] == np.float32(0.2 * is_accepted) and editor.steps == is_accepted


def test_a_curve_is_bent_on_its_node_without_recompiling(editor):
    editor.open({"c": node("curves", value=0.5), "result": write("c")})
    editor.click(editor.field("c", "points"))
    curve = focused()
    area = curve.area()
    middle, high = area.center(), QPointF(area.center().x(), area.top() + area.height() / 4)
    drag_on(curve, middle)
    compilations = editor.settle().device.compilations
    drag_on(curve, middle, middle - QPointF(0, 9), high)
    assert editor.nodes["c"].settings["points"] == [[0, 0], [0.5, 0.75], [1, 1]]
    assert editor.result()[0, 0, 0] == pytest.approx(0.75)
    assert editor.device.compilations == compilations and editor.steps == 2
    drag_on(curve, high, button=RIGHT)
    press("Del")
    assert editor.nodes["c"].settings["points"] == [[0, 0], [1, 1]]


def test_a_ramp_gets_a_stop_and_a_colour_in_the_inspector(editor):
    editor.open({"r": node("color_ramp", value=0.5), "result": write("r")})
    editor.select("r")
    ramp = editor.find(editor.docks.inspector, "stops")
    drag_on(ramp, ramp.area().center())
    assert editor.nodes["r"].settings["stops"][1] == [0.5, [0.5, 0.5, 0.5, 1]]
    editor.find(editor.docks.inspector, "stop colour").setFocus()
    enter("1, 0, 0.25")
    np.testing.assert_array_equal(editor.result()[0, 0], [1, 0, 0.25, 1])


def test_the_ramp_on_a_node_picks_a_colour_and_cancel_leaves_no_trace(editor):
    editor.open({"r": node("color_ramp", value=0), "result": write("r")})
    for is_accepted in (False, True):
        editor.activate()
        editor.click(editor.field("r", "stops"))
        focused().color_wanted.emit()
        editor.settle()
        (dialog,) = [each for each in editor.window.findChildren(QColorDialog) if each.isVisible()]
        dialog.setCurrentColor(QColor(51, 0, 0))
        dialog.accept() if is_accepted else dialog.reject()
        assert editor.document.history.count() == is_accepted == editor.document.is_modified
    assert editor.result()[0, 0, 0] == np.float32(0.2)


def test_typing_survives_a_scrub_of_another_field(sum_of):
    sum_of.select("sum")
    sum_of.find(sum_of.docks.inspector, "a").setFocus(Qt.TabFocusReason)
    press("7")
    drag_on(sum_of.find(sum_of.docks.inspector, "b"), QPoint(5, 5), QPoint(25, 5))
    assert sum_of.nodes["sum"].inputs == {"a": 7, "b": 0.2}


def test_the_parameters_panel_slides_every_node_of_a_name(editor):
    gain = parameter(0, name="gain", min=-2, max=2)
    editor.open({"a": gain, "b": gain, "sum": node("add", a="a", b="b"), "result": write("sum")})
    slider = editor.find(editor.docks.parameters, "a slider 0")
    middle, compilations = slider.rect().center(), editor.device.compilations
    drag_on(slider, middle, middle + QPoint(20, 0), middle + QPoint(900, 0))
    assert editor.result()[0, 0, 0] == 4 and editor.steps == 1
    assert editor.device.compilations == compilations
    press("Ctrl+Z")
    assert slider.value() == slider.maximum() / 2


def test_the_inspector_sets_a_size(grayscale):
    grayscale.select("result")
    grayscale.find(grayscale.docks.inspector, "size").setFocus()
    press("Down")
    grayscale.find(grayscale.docks.inspector, "size numbers").setFocus()
    enter("37; 19")
    assert grayscale.result().shape == (19, 37, 4)
    grayscale.find(grayscale.docks.inspector, "size").setFocus()
    press("Down")
    grayscale.find(grayscale.docks.inspector, "size numbers").setFocus()
    enter("1/4")
    assert grayscale.result().shape == (160, 240, 4)


def test_a_thumbnail_shows_its_node_and_follows_only_what_feeds_it(editor, tmp_path):
    np.save(tmp_path / "data.npy", data := noise(20, 30, 3))
    nodes = {
        "data": texture(path="data.npy"),
        "half": node("multiply", a="data", b=[0.5, 0.5, 0.5, 1]),
    }
    editor.open(nodes | {"more": node("add", a="half", b=0), "result": write("more")})
    editor.select("half")
    press("T")
    item = editor.settle().canvas.model.nodes["half"]
    first = item.thumbnail
    np.testing.assert_allclose(to_array(first)[..., :3], data * 127.5, atol=0.51)
    editor.click(editor.field("more", "b"))
    enter("1")
    assert editor.settle() and item.thumbnail is first
    editor.click(editor.field("half", "b"))
    enter("1")
    editor.settle()
    np.testing.assert_allclose(to_array(item.thumbnail)[..., 0], data[..., 0] * 255, atol=0.51)


def test_every_node_can_be_added_drawn_inspected_and_viewed(editor):
    editor.window.files.new()
    for kind in LIBRARY:
        editor.window.add_node(kind)
        press("V")
        assert not any(part.grab().isNull() for part in (editor.canvas, editor.docks.inspector))
        faults = [fault.message for fault in editor.settle().document.problems]
        assert all("needs a wire" in fault or "it has no" in fault for fault in faults), kind
        press("Del")
    assert editor.steps == 2 * len(LIBRARY)


def test_a_slider_outlives_its_parameter_turning_into_a_keyword(editor):
    document = editor.open({"x": node("parameter"), "result": write("x", size=[2, 2])}).document
    editor.docks.go_to(editor.docks.parameters)
    assert editor.find(editor.docks.parameters, "x slider 0")
    document.edit("", document.graph.with_nodes({"x": Node("keyword")}))
    assert editor.result()[0, 0, 0] == 0 and not document.problems
