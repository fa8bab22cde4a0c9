import json

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QTextBrowser

from driver import (
    ALT,
    LEFT,
    MIDDLE,
    PLAIN,
    SHIFT,
    drag_on,
    enter,
    press,
    send_mouse,
    spin,
    turn_wheel,
    xdotool,
)
from kernelgraph.app.editing.arrange import node_boxes, with_contents
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editor.canvas.canvas import NODE_MIME_TYPE
from kernelgraph.app.editor.canvas.hits import hit_at
from kernelgraph.app.editor.canvas.tooltips import tooltip_for
from support import chain, node, noise, parameter, texture, write


def boxes(editor):
    return node_boxes(editor.document.checked)


@pytest.mark.parametrize(("button", "keys"), [(MIDDLE, PLAIN), (LEFT, ALT)])
def test_pan(grayscale, button, keys):
    before = grayscale.on_viewport(QPointF())
    drag_on(
        grayscale.canvas.viewport(),
        QPoint(50, 50),
        QPoint(70, 60),
        QPoint(150, 90),
        button=button,
        keys=keys,
    )
    assert grayscale.on_viewport(QPointF()) - before == QPointF(100, 40)


def test_zoom_holds_the_point_under_the_cursor_and_fit_returns(grayscale):
    canvas, point = grayscale.canvas, grayscale.title("grey")
    zoom, at = canvas.zoom, grayscale.on_viewport(point)
    turn_wheel(canvas.viewport(), at, 6)
    assert canvas.zoom > 2 * zoom and (grayscale.on_viewport(point) - at).manhattanLength() <= 1.5
    for key in ("Home", "A"):
        canvas.zoom_by(0.5)
        press(key)
        assert canvas.zoom == zoom
    grayscale.select("alpha")
    press("F")
    assert canvas.zoom == 1 and canvas.visible_area().center().x() == pytest.approx(
        grayscale.title("alpha").x(), abs=2
    )


@pytest.mark.parametrize("zoom", [1, 0.25])
def test_box_select_and_move_is_one_step_that_computes_nothing(grayscale, zoom):
    grayscale.canvas.zoom_by(zoom)
    grayscale.drag(grayscale.title("rgb") - QPointF(0, 60), grayscale.title("luma"))
    grayscale.drag(
        grayscale.title("result") - QPointF(0, 60), grayscale.title("result"), keys=SHIFT
    )
    assert grayscale.document.selection.nodes == {"rgb", "luma", "result"}
    before, counts = boxes(grayscale), (grayscale.device.compilations, grayscale.device.dispatches)
    start = grayscale.title("luma")
    grayscale.drag(start, start + QPointF(20, -20), start + QPointF(30, -50))
    assert not grayscale.canvas.grab().isNull()
    moves = {
        key: (box.left - before[key].left, box.top - before[key].top)
        for key, box in boxes(grayscale).items()
    }
    assert moves == dict.fromkeys(before, (0, 0)) | dict.fromkeys(
        ("rgb", "luma", "result"), (30, -50)
    )
    grayscale.settle()
    assert (
        grayscale.device.compilations,
        grayscale.device.dispatches,
    ) == counts and grayscale.steps == 1


def test_undo_in_the_middle_of_a_drag_calls_the_drag_off(grayscale):
    first = grayscale.text
    grayscale.select("luma")
    press("Ctrl+D")
    grayscale.drag(grayscale.title("luma_2"), QPointF(0, 0), release=False)
    press("Ctrl+Z")
    send_mouse(grayscale.canvas.viewport(), QEvent.MouseMove, QPoint(5, 5))
    grayscale.release(QPointF(0, 0))
    assert grayscale.text == first


@pytest.mark.parametrize(
    ("keys", "entering"),
    [("Ctrl+D", {}), ("Shift+D", {}), ("Ctrl+Shift+D", {"value": "photo.color"})],
)
def test_duplicate(grayscale, keys, entering):
    grayscale.select("rgb", "luma")
    press(keys)
    assert grayscale.document.selection.nodes == {"rgb_2", "luma_2"}
    assert (grayscale.wires("rgb_2"), grayscale.wires("luma_2")) == (entering, {"a": "rgb_2"})
    for redo in ("Ctrl+Y", "Ctrl+Shift+Z"):
        press("Ctrl+Z")
        assert "rgb_2" not in grayscale.nodes
        press(redo)
        assert "rgb_2" in grayscale.nodes


def test_the_clipboard_is_json_that_works_in_a_graph_from_another_folder(editor, tmp_path):
    np.save(tmp_path / "data.npy", data := noise(3, 5, 4))
    sized = write("data", name="out", size={"input": "in"})
    editor.open({"data": texture(path="data.npy", name="in"), "result": sized})
    press("Ctrl+A", "Ctrl+X")
    assert not editor.nodes and json.loads(QGuiApplication.clipboard().text())["nodes"].keys() == {
        "data",
        "result",
    }
    (tmp_path / "far").mkdir()
    (tmp_path / "far" / "b.graph").write_text('{"version": 1, "nodes": {}}')
    editor.open(tmp_path / "far" / "b.graph")
    press("Ctrl+V", "Ctrl+V")
    np.testing.assert_array_equal(editor.result(), data)
    assert editor.nodes["data"].settings == {"name": "in", "path": "../data.npy"}
    assert editor.nodes["result_2"].settings == {
        "format": "rgba32f",
        "name": "out_2",
        "size": {"input": "in_2"},
    }
    QGuiApplication.clipboard().setText("just words")
    press("Ctrl+V")
    assert editor.steps == 2 and "Nothing was pasted" in editor.canvas.banner.text()


def test_a_comment_frames_carries_resizes_and_is_saved(grayscale):
    grayscale.select("rgb", "luma")
    press("Ctrl+J")
    enter("Weights <b>&")
    assert grayscale.steps == 1
    item, before = grayscale.canvas.model.comments["comment"], boxes(grayscale)
    grayscale.drag(item.header().center(), item.header().center() - QPointF(0, 80))
    assert {key for key, box in boxes(grayscale).items() if box != before[key]} == {"rgb", "luma"}
    size = grayscale.document.graph.comments["comment"].size
    grayscale.drag(item.grip().center(), item.grip().center() + QPointF(30, 10))
    saved = json.loads(grayscale.text)["comments"]["comment"]
    assert (saved["text"], saved["size"]) == ("Weights <b>&", [size[0] + 30, size[1] + 10])
    press("Del")
    assert not grayscale.document.graph.comments and len(grayscale.nodes) == 6


def test_collapse_keeps_the_wires_on_their_sockets(grayscale):
    tall = boxes(grayscale)["luma"]
    grayscale.select("luma")
    press("H")
    assert boxes(grayscale)["luma"].bottom < tall.bottom - 100
    for wire in grayscale.canvas.model.wires.values():
        assert wire.path().currentPosition() == grayscale.input(*wire.target[:2])


@pytest.mark.parametrize(
    ("key", "edge"), [("Left", "left"), ("Right", "right"), ("Up", "top"), ("Down", "bottom")]
)
def test_align(grayscale, key, edge):
    press("Ctrl+A", f"Alt+Shift+{key}")
    placed = list(boxes(grayscale).values())
    assert len({getattr(box, edge) for box in placed}) == 1 and grayscale.steps == 1
    assert not any(a.overlaps(b) for index, a in enumerate(placed) for b in placed[:index])


def test_a_typed_file_opens_laid_out_and_lay_out_restores_that(editor):
    editor.open(chain(1) | {"n1": node("mix", a="n0", b="gain", t="photo"), "gain": parameter(1)})
    first = boxes(editor)
    assert all(
        first[wire.node].right < first[reader].left
        for wire, reader, _ in editor.document.graph.wires()
    )
    assert not any(a.overlaps(b) for a in first.values() for b in first.values() if a is not b)
    assert not editor.document.is_modified
    editor.select("n3")
    press("Ctrl+Down", "Ctrl+Right", "Ctrl+L")
    assert boxes(editor) == first and editor.steps == 3


def test_find_and_the_minimap_lead_to_a_node_out_of_sight(editor):
    editor.open(chain(4))
    canvas = editor.canvas
    press("Ctrl+F")
    enter("n37")
    assert editor.document.selection.single == "n37" and canvas.zoom == 1
    assert canvas.visible_area().contains(editor.title("n37"))
    spin(200)
    assert canvas.minimap.isVisible()
    drag_on(canvas.minimap, QPoint(10, canvas.minimap.height() // 2))
    assert canvas.visible_area().contains(editor.title("photo"))


def test_each_tab_has_its_own_history_and_picture(grayscale):
    grayscale.select("luma")
    press("H")
    grayscale.open("example:gradient")
    press("Ctrl+Z")
    assert grayscale.result().shape[:2] == (480, 640)
    press("Ctrl+Shift+Tab")
    assert grayscale.result().shape[:2] == (640, 960) and grayscale.nodes["luma"].collapsed


def test_rename_keeps_wires_and_sizes_and_refuses_a_taken_id(editor):
    editor.open({"side": parameter(3), "result": write("side", size={"parameter": "side"})})
    editor.double_click(editor.title("side"))
    for wrong, reason in (("result", "already a node"), ("a.b", "dot"), (" ", "empty")):
        enter(wrong)
        assert reason in editor.canvas.banner.text()
    enter("Seite <i>")
    assert editor.result().shape == (3, 3, 4) and editor.wires("result") == {"value": "Seite <i>"}
    hit = hit_at(editor.canvas.model, editor.title("Seite <i>"), 1)
    assert "Seite &lt;i&gt;: parameter" in tooltip_for(editor.document, hit)


def test_a_graph_is_built_with_the_keyboard_alone(editor):
    press("Ctrl+N", "Space")
    enter("position")
    press("Space")
    enter("write")
    press("Ctrl+3")
    for _ in range(20):
        if QApplication.focusWidget().accessibleName() != "wire value":
            press("Tab")
    press("Space")
    enter("uv")
    assert editor.result()[0, 511, 0] == 511.5 / 512
    press("Ctrl+0", "Up")
    assert editor.document.selection.single == "position"


def test_an_open_menu_keeps_its_keys_from_the_canvas(grayscale):
    grayscale.select("luma")
    xdotool("key", "alt+v", "sleep", 0.4, "key", "t", "sleep", 0.4, "key", "l", "sleep", 0.2)
    assert grayscale.window.menus.actions["Light"].isChecked() and grayscale.steps == 0


def test_help_and_the_shortcut_sheet(grayscale):
    grayscale.select("luma")
    press("F1")
    grayscale.window.menus.show_shortcuts()
    about, sheet = (each.toPlainText() for each in grayscale.window.findChildren(QTextBrowser))
    assert "The sum of the products" in about
    keys = [
        key.toString()
        for action in grayscale.window.menus.actions.values()
        for key in action.shortcuts()
    ]
    assert len(keys) == len(set(keys)) and all(key in sheet for key in keys)


def test_the_start_page_opens_examples_by_their_thumbnails(editor):
    shelf = editor.settle().window.start_page.examples
    item = next(
        shelf.item(row) for row in range(shelf.count()) if shelf.item(row).text() == "Gradient"
    )
    picture = item.icon().pixmap(360, 240).toImage()
    assert (
        picture.pixelColor(picture.width() - 3, 2).red() > 240 > 15 > picture.pixelColor(2, 2).red()
    )
    drag_on(shelf.viewport(), shelf.visualItemRect(item).center())
    assert editor.document.title == "Gradient"


def test_a_frame_keeps_its_own_nodes_and_covers_no_other(editor):
    def framed():
        chosen = Selection(comments=frozenset({"comment"}))
        return with_contents(editor.document.checked, chosen).nodes

    editor.open("example:duotone")
    data = QMimeData()
    data.setData(NODE_MIME_TYPE, b"sqrt")
    editor.drop(editor.wire("contrast", "value"), data)
    assert framed() == {"luma", "sqrt", "contrast", "inks"}
    editor.select("contrast")
    press("Ctrl+Del", "Ctrl+L")
    assert framed() == {"luma", "sqrt", "inks"}


def test_a_drag_whose_release_went_elsewhere_ends(grayscale):
    start = grayscale.title("luma")
    grayscale.drag(start, start + QPointF(0, 60), release=False)
    send_mouse(grayscale.canvas.viewport(), QEvent.MouseMove, QPoint(9, 9), Qt.NoButton)
    assert grayscale.title("luma") == start


def test_the_view_follows_a_new_name_and_an_emptied_graph_shows_nothing(grayscale):
    grayscale.select("luma")
    press("V", "F2")
    enter("brightness")
    assert grayscale.settle().document.shown.picture.name == "brightness"
    press("Ctrl+A", "Del")
    assert grayscale.settle().document.shown.picture is None
