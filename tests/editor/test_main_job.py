"""From an empty canvas or a photo to a saved graph and its shader, with real input."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

import kernelgraph as kg
from driver import Editor, enter, focus_window, press, real_drag, spin, wait_until, xdotool
from kernelgraph.app.examples import RESOURCES
from kernelgraph.graphs.files.data import write_data
from support import (
    NO_VULKAN,
    PUBLIC_IMAGES,
    ROOT,
    decode,
    grey_levels,
    needs_public_images,
    node,
    noise,
    save,
    texture,
    validate,
    write,
)

SAMPLE = RESOURCES / "examples" / "sample.png"


def answer_dialog(keys, title, path):
    """With no window manager, a dialog has to be handed the keyboard."""
    dialog = ("search", "--sync", "--onlyvisible", "--name", f"^{title}", "windowfocus", "--sync")
    typing = ("type", "--window", 0, "--delay", 1, "--args", 1, path)
    xdotool(
        "key", keys, *dialog, "sleep", 0.3, *typing, "sleep", 0.2, "key", "--window", 0, "Return"
    )


def export_shader(path):
    dialog = ("search", "--sync", "--onlyvisible", "--name", "^Export$", "windowfocus", "--sync")
    xdotool("key", "ctrl+e", *dialog, "sleep", 0.3)
    answer_dialog("Return", "Export Shader", path)
    wait_until(path.with_suffix(".comp").exists)


def answer_file_dialog(editor, keys, title, path):
    answer_dialog(keys, title, path)
    editor.activate()


def test_build_with_the_mouse_then_save_reopen_and_export(editor, tmp_path):
    editor.window.files.new()
    palette, canvas = editor.docks.palette, editor.canvas
    editor.settle()
    for kind, x in (("position", -250), ("sqrt", 0), ("write", 250)):
        palette.box.setText(kind)
        row = palette.list.visualItemRect(palette.list.topLevelItem(0)).center()
        real_drag(palette.list.viewport().mapToGlobal(row), canvas.to_screen(QPointF(x, -50)))
    assert list(editor.nodes) == ["position", "sqrt", "write"]
    for source, target in ((("position", "uv"), "sqrt"), (("sqrt", "out"), "write")):
        ends = editor.output(*source), editor.input(target, "value")
        real_drag(*map(canvas.to_screen, ends))
    expected = np.sqrt((np.mgrid[:512, :512][::-1].transpose(1, 2, 0) + 0.5) / 512)
    np.testing.assert_allclose(editor.result()[..., :2], expected, atol=1e-6)

    answer_file_dialog(editor, "ctrl+s", "Save As", tmp_path / "made")
    saved = editor.text
    assert (tmp_path / "made.graph").read_text() == saved and not editor.document.is_modified
    xdotool("key", "ctrl+w")
    assert editor.canvas is None
    answer_file_dialog(editor, "ctrl+o", "Open", tmp_path / "made.graph")
    assert editor.text == saved and editor.wires("sqrt") == {"value": "position.uv"}

    export_shader(tmp_path / "made")
    editor.settle().activate()
    source = (tmp_path / "made.comp").read_text()
    validate(source)
    assert source == kg.compile(kg.load(tmp_path / "made.graph")).source
    answer_file_dialog(editor, "ctrl+shift+e", "Export Image", tmp_path / "made.npy")
    editor.settle()
    np.testing.assert_allclose(np.load(tmp_path / "made.npy")[..., :2], expected, atol=1e-6)


class FileManager(QLabel):
    def mouseMoveEvent(self, event):
        data, drag = QMimeData(), QDrag(self)
        data.setUrls([QUrl.fromLocalFile(self.text())])
        drag.setMimeData(data)
        self.action = drag.exec(Qt.CopyAction | Qt.MoveAction, Qt.MoveAction)


def shown_at_full_size(editor, width, height):
    """The whole picture from the preview's own pixels, a screenful at a time."""
    preview = editor.settle().docks.preview
    whole = np.zeros((height, width, 4), np.uint8)
    preview.actual_size.trigger()
    for top in range(0, height + 200, 200):
        for left in range(0, width + 200, 200):
            preview.look.centre = QPointF(min(left / width, 1), min(top / height, 1))
            preview.redraw()
            part, corner = editor.preview_pixels(), preview.glass.area().topLeft()
            x, y = max(0, -round(corner.x())), max(0, -round(corner.y()))
            whole[y : y + part.shape[0], x : x + part.shape[1]] = part
    return whole


@pytest.mark.parametrize(
    "photo",
    [pytest.param(PUBLIC_IMAGES / "photo_golden_gate.jpg", marks=needs_public_images), None],
)
def test_a_dropped_photo_turns_grey_in_the_preview_the_right_way_up(grayscale, photo, qtbot):
    if photo is None:
        write_data(photo := grayscale.folder / "my phöto #1.png", noise(19, 37, 3, dtype=np.uint8))
    qtbot.addWidget(manager := FileManager(str(photo)))
    manager.setGeometry(0, 0, 40, 40)
    manager.show()
    qtbot.waitExposed(manager)
    real_drag(QPoint(10, 10), grayscale.canvas.to_screen(QPointF(500, -120)))
    assert manager.action == Qt.CopyAction
    expected = grey_levels(decode(photo))
    shown = shown_at_full_size(grayscale, *expected.shape[::-1])
    assert np.abs(shown[..., :3] - expected[..., None]).max() <= 1


def test_at_first_the_canvas_has_the_middle_and_the_picture_is_fitted(grayscale):
    window, preview = grayscale.window, grayscale.docks.preview.glass
    assert window.childAt(window.rect().center()) is grayscale.canvas.viewport()
    assert grayscale.canvas.visible_area().contains(grayscale.canvas.model.itemsBoundingRect())
    assert preview.area().width() == pytest.approx(preview.width()) and preview.width() >= 400
    assert grayscale.docks.timeline.isVisible()
    assert grayscale.docks.timeline.sources.currentText() == "Live shader"


def test_a_changed_number_redraws_without_compiling_or_uploading(grayscale):
    compilations = grayscale.device.compilations
    grayscale.click(grayscale.field("luma", "b", 0))
    enter("1; 0; 0")
    np.testing.assert_array_equal(grayscale.result()[..., 1], decode(SAMPLE)[..., 0])
    assert grayscale.device.compilations == compilations
    assert [span.activity.value for span in grayscale.document.shown.last_good.spans] == [
        "generate",
        "kernel",
    ]


def test_a_broken_graph_marks_its_node_and_keeps_the_last_picture(grayscale):
    good, badge = grayscale.preview_pixels(), grayscale.docks.preview.badge
    grayscale.click(grayscale.field("rgb", "pattern"))
    enter("rg")
    np.testing.assert_array_equal(grayscale.preview_pixels(), good)
    assert "vec2" in grayscale.canvas.model.nodes["luma"].problem
    assert badge.isVisible() and "Stale" in badge.text()
    press("Ctrl+Z")
    grayscale.settle()
    assert grayscale.canvas.model.nodes["luma"].problem is None and not badge.isVisible()


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({"bad": node("add", a="loop"), "loop": node("add", a="bad")}, "cycle"),
        ({"bad": node("from_the_future", {"k": [1]}, x="here.uv")}, "unknown node type"),
        ({"bad": texture(path="absent.png")}, "absent.png"),
        ({"bad": node("bit_not", value="here.uv")}, "vec2"),
        ({"bad": node("add", {"typo": 1}, a="nowhere", b=[[1]], c="here.nothing")}, "typo"),
        ({"bad": node("curves", {"points": "steep"})}, "points"),
        ({"bad": node("color_ramp", {"stops": [1], "blend": {}})}, "stops"),
        ({"bad": node("parameter", {"type": [], "default": {}, "min": 1e308, "name": 3})}, "name"),
        ({"bad": node("texture_input", {"path": ["x"], "format": 8})}, "path"),
    ],
)
def test_a_faulty_file_opens_marked_and_saves_whole(editor, nodes, cause):
    editor.open({**nodes, "here": node("position"), "result": write("bad")})
    before = {key: (each.type, each.settings, each.inputs) for key, each in editor.nodes.items()}
    editor.select("bad")
    assert cause in editor.canvas.model.nodes["bad"].problem
    assert not editor.window.grab().isNull()
    press("Ctrl+S")
    editor.window.files.close(editor.canvas)
    editor.open(editor.folder / "0.graph")
    assert {key: (n.type, n.settings, n.inputs) for key, n in editor.nodes.items()} == before


def test_an_unreadable_file_is_reported_and_opens_no_tab(editor):
    (editor.folder / "<b>.graph").write_text('{"version": 1,')
    editor.open(editor.folder / "<b>.graph")
    box = editor.window.findChild(QMessageBox)
    assert "<b>.graph, line 1" in box.text() and box.textFormat() == Qt.PlainText
    assert editor.canvas is None


def test_a_failed_save_says_why_and_keeps_the_changes(grayscale):
    grayscale.select("luma")
    press("M")
    assert not grayscale.window.files.save_to(grayscale.document, grayscale.folder / "no/x.graph")
    assert "folder does not exist" in grayscale.window.findChild(QMessageBox).text()
    assert grayscale.document.is_modified and grayscale.document.path is None


@pytest.mark.parametrize("answer", ["Cancel", "Discard", "Save"])
def test_closing_asks_before_work_is_lost(editor, answer, qtbot):
    editor.open({"here": node("position"), "result": write("here.uv")})
    editor.select("here")
    press("H")
    timer = editor.window.startTimer(50)
    editor.window.timerEvent = lambda _: (
        (box := QApplication.activeModalWidget())
        and box.button(QMessageBox.StandardButton[answer]).click()
    )
    assert editor.window.close() == (answer != "Cancel")
    editor.window.killTimer(timer)
    assert ("collapsed" in (editor.folder / "0.graph").read_text()) == (answer == "Save")


def test_saving_never_silently_replaces_other_work(editor, tmp_path):
    first = editor.open({"here": node("position")}).document
    second = editor.open({"there": node("position")}).document
    assert not editor.window.files.save_to(second, first.path)
    editor.window.findChild(QMessageBox).close()
    second.path.write_text("changed elsewhere")
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().reject())
    assert not editor.window.files.save(second)
    assert second.path.read_text() == "changed elsewhere" and "here" in first.path.read_text()


def test_saving_elsewhere_keeps_images_found_also_after_undo(editor, tmp_path):
    np.save(tmp_path / "data.npy", data := noise(3, 4, 4))
    editor.open({"data": texture(path="data.npy"), "result": write("data")})
    editor.select("data")
    press("H")
    (tmp_path / "sub").mkdir()
    editor.window.files.save_to(editor.document, tmp_path / "sub" / "moved.graph")
    press("Ctrl+Z", "F5")
    assert editor.nodes["data"].settings["path"] == "../data.npy"
    np.testing.assert_array_equal(editor.result(), data)


def test_docks_theme_and_recent_files_are_remembered(editor, tmp_path):
    editor.open({"here": node("position")})
    editor.docks.of[editor.docks.palette].hide()
    editor.window.use_theme("light")
    editor.window.close()
    again = Editor(tmp_path)
    try:
        assert again.window.files.recent == [tmp_path / "0.graph"]
        assert (
            not again.docks.palette.isVisible() and again.window.menus.actions["Light"].isChecked()
        )
        again.window.menus.actions["Reset Panels"].trigger()
        assert again.docks.palette.isVisible()
    finally:
        again.close()


@pytest.mark.parametrize("system", ["german", "wgpu", "no compute shaders"])
def test_the_command_itself_draws_exports_and_quits(system, qapp, german, tmp_path):
    graph = {"third": node("multiply", a=0.5, b=[0.4, 0.8, 1.6]), "result": write("third", "rgba8")}
    if system == "wgpu":  # which NumPy would refuse
        graph |= {"own": node("glsl", {"code": "float f() { return 1.0; }"}), "spare": write("own")}
    extra = {
        "german": german,
        "wgpu": {"MESA_GL_VERSION_OVERRIDE": "4.1"},
        "no compute shaders": {"MESA_GL_VERSION_OVERRIDE": "3.3", **NO_VULKAN},
    }[system]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "kernelgraph", save(tmp_path / "g.graph", graph)],
        env={**os.environ, **extra, "XDG_CONFIG_HOME": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
    )

    def is_drawn():
        spin(100)
        return qapp.primaryScreen().grabWindow(0).toImage().pixel(1320, 350) == 0xFF3366CC

    try:
        wait_until(is_drawn)
        focus_window("g.graph")
        export_shader(tmp_path / "out")
        focus_window("g.graph")
        xdotool("key", "ctrl+q")
        wait_until(lambda: process.poll() is not None)
    finally:
        process.kill()
    assert process.returncode == 0 and "Traceback" not in process.stderr.read()
    assert "vec4(0.2, 0.4, 0.8, 1.0)" in (tmp_path / "out.comp").read_text()


def test_the_panels_are_named_as_in_the_manual(editor):
    manual = (ROOT / "docs" / "editor.md").read_text(encoding="utf-8")
    rows = manual.partition("| Panel | Shows |\n|---|---|\n")[2].partition("\n\n")[0].splitlines()
    listed = {name for row in rows for name in row.split("|")[1].strip().split(", ")}
    assert {dock.objectName() for dock in editor.docks.of.values()} == listed
