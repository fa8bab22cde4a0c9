import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF
from PySide6.QtWidgets import QApplication

from driver import CTRL, RIGHT, SHIFT, enter, press
from kernelgraph.app.editing.arrange import node_boxes
from kernelgraph.app.editing.shapes import Socket
from kernelgraph.app.editor.canvas.canvas import NODE_MIME_TYPE
from kernelgraph.graphs.files.data import write_data
from support import node, noise, texture, write

EMPTY = QPointF(500, -140)
ACROSS = QPointF(0, 25)


def nothing_overlaps(editor):
    boxes = list(node_boxes(editor.document.checked).values())
    return not any(a.overlaps(b) for index, a in enumerate(boxes) for b in boxes[:index])


@pytest.mark.parametrize("opener", ["Space", "Tab", "Shift+A", "right click", "double click"])
def test_search_finds_a_synonym_and_enter_places_it(grayscale, opener):
    if opener == "right click":
        grayscale.click(EMPTY, button=RIGHT)
    elif opener == "double click":
        grayscale.double_click(EMPTY)
    else:
        press(opener)
    enter("lerp")
    assert grayscale.document.selection.single == "mix" and grayscale.steps == 1
    assert QApplication.focusWidget() is grayscale.canvas and nothing_overlaps(grayscale)


def test_a_new_wire_replaces_the_old_one_from_either_end(grayscale):
    grayscale.drag(grayscale.output("photo", "color"), grayscale.input("result", "value"))
    assert grayscale.wires("result") == {"value": "photo.color"}
    grayscale.drag(grayscale.input("luma", "b"), grayscale.output("rgb"))
    assert grayscale.wires("luma") == {"a": "rgb", "b": "rgb"} and grayscale.steps == 2


def test_fitting_sockets_light_up_and_the_wire_snaps(grayscale):
    scene, near = grayscale.canvas.model, grayscale.input("result", "value") + QPointF(-18, 14)
    grayscale.drag(grayscale.output("luma"), near, release=False)
    lit = {s[:2] for item in scene.nodes.values() for s in item.form.pins if scene.lighting.fits(s)}
    assert lit == {("result", "value"), *(("grey", port) for port in "xyzw")}
    assert scene.guide.path().currentPosition() == grayscale.input("result", "value")
    grayscale.release(near)
    assert grayscale.wires("result") == {"value": "luma"} and scene.lighting.fits is None


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        (("grey", "out"), ("input", "luma", "b"), "cycle: 'luma' already feeds 'grey'"),
        (("luma", "out"), ("input", "luma", "b"), "cannot feed itself"),
        (("luma", "out"), ("output", "alpha", "out"), "Both are outputs"),
        (("rgb", "out"), ("input", "alpha", "value"), "asks for 'a', but its input is vec3"),
        (("rgb", "out"), ("input", "grey", "x"), "2 to 4 components"),
    ],
)
def test_a_wrong_wire_is_refused_with_the_reason(grayscale, source, target, reason):
    grayscale.drag(grayscale.output(*source), getattr(grayscale, target[0])(*target[1:]))
    assert grayscale.steps == 0
    assert grayscale.canvas.banner.isVisible() and reason in grayscale.canvas.banner.text()


@pytest.mark.parametrize(
    ("offered", "reader", "port", "inserted"),
    [
        ("vec4", node("cross"), "a", [("swizzle", {"pattern": "rgb"})]),
        ("float", node("bit_not"), "value", [("convert", {"to": "int"})]),
        ("float", node("select"), "condition", [("convert", {"to": "bool"})]),
        ("vec3", node("add", b=[1, 2, 3, 4]), "a", [("combine", {})]),
        (
            "vec4",
            node("sample"),
            "pixel",
            [("swizzle", {"pattern": "xy"}), ("convert", {"to": "int"})],
        ),
        ("int", node("sqrt"), "value", []),
    ],
)
def test_a_lossy_wire_brings_its_conversion(editor, offered, reader, port, inserted):
    editor.open(
        {
            "source": node("constant", {"type": offered}) | {"pos": [0, 0]},
            "reader": reader | {"pos": [230, 0]},
        }
    )
    editor.drag(editor.output("source"), editor.input("reader", port))
    added = [each for key, each in editor.nodes.items() if key not in ("source", "reader")]
    assert [(each.type, each.settings) for each in added] == inserted
    assert editor.document.checked.diagnostics == [] and nothing_overlaps(editor)
    assert "source" in editor.document.graph.upstream(["reader"]) and editor.steps == 1


def test_a_new_combine_node_gives_up_its_zeros_for_wires(grayscale):
    grayscale.drag(grayscale.output("rgb"), EMPTY)
    enter("combine")
    grayscale.drag(grayscale.output("alpha"), grayscale.input("combine", "w"))
    assert str(grayscale.document.checked.nodes["combine"].outputs["out"]) == "vec4"


def test_a_wire_dropped_on_empty_canvas_offers_what_fits_and_connects(grayscale):
    grayscale.drag(grayscale.output("photo", "color"), EMPTY)
    offered = {entry.name for entry in QApplication.activePopupWidget().matches}
    assert {"sqrt", "swizzle", "write"} <= offered and not offered & {
        "cross",
        "bit_and",
        "position",
    }
    enter("sqrt")
    assert grayscale.wires("sqrt") == {"value": "photo.color"} and grayscale.steps == 1
    grayscale.drag(grayscale.input("luma", "b"), QPointF(300, -140))
    enter("color")
    assert grayscale.wires("luma")["b"] == "color.rgb"


def test_a_wire_is_moved_or_removed_by_its_input_end(grayscale):
    grayscale.drag(grayscale.input("grey", "w"), grayscale.input("result", "value"))
    assert "w" not in grayscale.wires("grey") and grayscale.wires("result") == {"value": "alpha"}
    grayscale.drag(grayscale.input("grey", "z"), EMPTY)
    assert grayscale.wires("grey").keys() == {"x", "y"} and grayscale.steps == 2
    grayscale.drag(grayscale.input("grey", "x"), EMPTY, release=False)
    press("Esc")
    grayscale.release(EMPTY)
    assert (
        grayscale.steps == 2
        and grayscale.canvas.model.wires[Socket("grey", "x", False)].isVisible()
    )


@pytest.mark.parametrize("origin", ["canvas", "palette"])
def test_a_node_dropped_on_a_wire_is_inserted(grayscale, origin):
    before = grayscale.result()[..., 0] / 255
    if origin == "canvas":
        grayscale.click(EMPTY, button=RIGHT)
        enter("sqrt")
        grayscale.drag(grayscale.title("sqrt"), grayscale.wire("result", "value"))
    else:
        data = QMimeData()
        data.setData(NODE_MIME_TYPE, b"sqrt")
        grayscale.drop(grayscale.wire("result", "value"), data)
    assert (grayscale.wires("sqrt"), grayscale.wires("result")) == (
        {"value": "grey"},
        {"value": "sqrt"},
    )
    assert grayscale.steps == 1 + (origin == "canvas") and nothing_overlaps(grayscale)
    np.testing.assert_allclose(grayscale.result()[..., 0] / 255, np.sqrt(before), atol=0.01)


def test_a_stroke_cuts_the_wires_that_it_crosses(grayscale):
    x = grayscale.input("grey", "x").x() - 12
    grayscale.drag(QPointF(x, -100), QPointF(x, 400), button=RIGHT, keys=CTRL)
    assert grayscale.wires("grey") == {} and grayscale.wires("result") and grayscale.steps == 1


def chosen_wires(editor):
    return {end[:2] for end, wire in editor.canvas.model.wires.items() if wire.pen().width() > 2}


def test_clicked_wires_are_deleted_in_one_step_and_come_back_selected(grayscale):
    nodes, both = set(grayscale.nodes), {("grey", "w"), ("result", "value")}
    grayscale.select("luma")
    grayscale.click(grayscale.wire("grey", "w"))
    grayscale.click(grayscale.wire("result", "value"), keys=SHIFT)
    assert chosen_wires(grayscale) == both
    press("Ctrl+D", "M", "Ctrl+G", "Del")
    assert set(grayscale.nodes) == nodes and grayscale.steps == 1
    assert sorted(grayscale.wires("grey")) == ["x", "y", "z"] and grayscale.wires("result") == {}
    assert not grayscale.window.menus.actions["Delete"].isEnabled()
    press("Ctrl+Z")
    assert chosen_wires(grayscale) == both


@pytest.mark.parametrize("how", ["escape", "empty canvas", "again with shift", "a node"])
def test_a_wire_is_let_go(grayscale, how):
    grayscale.click(middle := grayscale.wire("result", "value"))
    assert chosen_wires(grayscale) == {("result", "value")}
    if how == "escape":
        press("Esc")
    elif how == "again with shift":
        grayscale.click(middle, keys=SHIFT)
    else:
        title = grayscale.canvas.model.nodes["luma"].scene_body().topLeft() + QPointF(70, 10)
        grayscale.click(title if how == "a node" else EMPTY)
    press("Del")
    assert chosen_wires(grayscale) == set() and grayscale.wires("result") == {"value": "grey"}


def test_a_wire_is_deleted_along_with_its_node(grayscale):
    grayscale.select("grey")
    grayscale.click(grayscale.wire("grey", "w"), keys=SHIFT)
    press("Del")
    assert "grey" not in grayscale.nodes and chosen_wires(grayscale) == set()


@pytest.mark.parametrize("how", ["stroke", "click", "double click"])
def test_a_reroute_changes_neither_picture_nor_code(grayscale, how):
    source, middle = grayscale.document.shown.shader.text, grayscale.wire("grey", "w")
    if how == "double click":
        grayscale.double_click(middle)
    else:
        points = (middle - ACROSS, middle + ACROSS) if how == "stroke" else (middle,)
        grayscale.drag(*points, button=RIGHT, keys=SHIFT)
    assert grayscale.wires("grey")["w"] == "reroute" and grayscale.wires("reroute") == {
        "value": "alpha"
    }
    assert grayscale.settle().document.shown.shader.text == source and grayscale.steps == 1


@pytest.mark.parametrize(
    ("keys", "expected"), [("M", 5), ("Ctrl+Del", 5), ("Del", 3), ("Backspace", 3)]
)
def test_mute_and_the_two_deletes(editor, keys, expected):
    nodes = {"two": node("constant", {"value": 2}), "a": node("multiply", a=10, b="two")}
    editor.open(
        nodes | {"b": node("negate", value="a"), "c": node("add", a="b", b=3), "result": write("c")}
    )
    assert editor.result()[0, 0, 0] == -17
    editor.select("a", "b")
    press(keys)
    assert editor.result()[0, 0, 0] == expected and editor.steps == 1
    assert ("a" in editor.nodes) == (keys == "M")


def test_a_type_change_upstream_keeps_every_wire_and_never_reaches_the_driver(editor):
    parts = {"v": node("constant", {"type": "vec4", "value": 1}), "parts": node("split", value="v")}
    editor.open(parts | {"result": write("parts.w")})
    compilations = editor.device.compilations
    editor.select("v")
    editor.find(editor.docks.inspector, "type").setFocus()
    press("Up")
    editor.settle()
    scene = editor.canvas.model
    assert scene.wires[Socket("result", "value", False)].path().pointAtPercent(0) == editor.output(
        "parts", "w"
    )
    assert "no output 'w'" in scene.nodes["result"].problem
    assert editor.device.compilations == compilations


def test_files_are_dropped_as_inputs_and_graphs_as_tabs(editor, tmp_path):
    np.save(tmp_path / "counts.v2.npy", counts := noise(5, 7, 4, dtype=np.int32) >> 12)
    write_data(tmp_path / "other.png", other := noise(3, 3, 4, dtype=np.uint8))
    editor.window.files.new()
    editor.drop_files(QPointF(), tmp_path / "counts.v2.npy")
    np.testing.assert_array_equal(editor.result(), counts)
    assert str(editor.document.checked.nodes["counts_v2"].outputs["color"]) == "ivec4"
    editor.drop_files(editor.title("counts_v2"), tmp_path / "other.png")
    np.testing.assert_allclose(editor.result(), other / 255, atol=1e-7)
    editor.drop_files(QPointF(0, 200), tmp_path / "other.png", tmp_path / "notes.txt")
    assert [fault.node for fault in editor.settle().document.problems] == ["notes"]
    assert editor.steps == 3 and not editor.document.shown.is_stale
    (tmp_path / "next.GRAPH").write_text('{"version": 1, "nodes": {}}')
    editor.drop_files(QPointF(), tmp_path / "next.GRAPH")
    assert editor.settle().document.title == "next.GRAPH"


def test_an_image_reloads_when_it_appears_changes_or_is_replaced(editor, tmp_path, qtbot):
    editor.open({"data": texture(path="data.npy"), "result": write("data")})
    for seed, store in enumerate([np.save, np.save, write_data, write_data]):
        with qtbot.waitSignal(editor.document.shown.outcome_changed, timeout=30_000):
            store(tmp_path / "data.npy", data := noise(4, 4, 4, seed=seed))
        np.testing.assert_array_equal(editor.result(), data)
