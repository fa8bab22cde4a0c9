import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QImage, QTextCursor
from PySide6.QtWidgets import QWidget

from driver import (
    CTRL,
    SHIFT,
    drag_on,
    enter,
    press,
    send_mouse,
    spin,
    to_array,
    turn_wheel,
    wait_until,
)
from kernelgraph.graphs.formats import FORMATS
from support import node, noise, texture, write


def showing(editor, data, format="rgba32f", **settings):
    """The picture, a pixel for a pixel."""
    np.save(editor.folder / "data.npy", data)
    editor.open({"data": texture(path="data.npy"), "result": write("data", format, **settings)})
    editor.docks.preview.actual_size.trigger()
    return editor.docks.preview


def srgb(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def assert_shows(editor, expected):
    np.testing.assert_allclose(
        editor.preview_pixels()[..., :3], np.clip(expected, 0, 1) * 255, atol=1
    )


@pytest.mark.parametrize("size", [(1, 1), (19, 37)])
def test_every_format_is_drawn(editor, size):
    for name, image_format in FORMATS.items():
        bits = (noise(*size, 3) > 0.5).astype(image_format.scalar.dtype)
        showing(editor, bits, name)
        expected = bits[..., [0, 0, 0]] if image_format.channels == 1 else bits
        assert_shows(editor, expected * ([1, 1, 0] if image_format.channels == 2 else 1))
        editor.window.files.close(editor.canvas)


def test_any_node_is_viewed_without_rewiring_even_beside_a_fault(grayscale):
    text, photo = grayscale.text, grayscale.document.shown.last_good.before
    grayscale.click(grayscale.title("rgb"), keys=CTRL | SHIFT)
    assert grayscale.result().shape == (640, 960, 3) and grayscale.text == text
    for shown in ("photo.color", "photo.size", "result"):
        grayscale.click(grayscale.title("photo"), keys=CTRL | SHIFT)
        assert grayscale.settle().document.shown.picture.name == shown
        if shown == "photo.size":
            assert tuple(grayscale.result()[5, 5]) == photo.size == (960, 640)
    grayscale.select("grey")
    press("Del")
    grayscale.select("luma")
    press("V")
    assert grayscale.result().shape == (640, 960, 1) and grayscale.document.problems


def test_a_wire_with_no_image_is_viewed_at_the_size_of_its_write(editor):
    editor.open("example:gradient").select("ramp")
    press("V")
    np.testing.assert_allclose(editor.result()[479, 639], [639 / 640, 479 / 640], rtol=1e-6)


def test_channels_exposure_and_the_display_transform(editor):
    preview = showing(editor, data := noise(8, 8, 3), color_space="linear")
    assert_shows(editor, srgb(data))
    preview.exposure.setFocus()
    enter("-1")
    assert_shows(editor, srgb(data / 2))
    preview.transforms.setCurrentText("As stored")
    assert_shows(editor, data / 2)
    for index, letter in enumerate("RGB"):
        preview.channels.setCurrentText(letter)
        assert_shows(editor, data[..., [index] * 3] / 2)
    assert editor.steps == 0


def test_a_checkerboard_lies_under_alpha(editor):
    showing(editor, np.broadcast_to(np.float32([1, 0, 0, 0.5]), (32, 32, 4)))
    shown = editor.preview_pixels()
    assert set(np.unique(shown[..., 1])) <= {51, 76, 77} and len(np.unique(shown[..., 1])) == 2


def test_nan_and_infinity_are_marked_and_counted(editor):
    preview = showing(editor, np.float32([[np.nan, np.inf, -np.inf, 0.2]]), "r32f")
    assert_shows(editor, [[[1, 0, 1], [0, 1, 1], [0, 1, 1], [0.2] * 3]])
    assert "1 NaN, 2 infinite" in preview.readout.text()
    preview.marks.trigger()
    assert_shows(editor, [[[0] * 3, [1] * 3, [0] * 3, [0.2] * 3]])


def test_the_wipe_shows_the_input_on_its_left(editor):
    np.save(editor.folder / "data.npy", data := noise(20, 40, 3))
    inverse = node("subtract", a=[1, 1, 1, 2], b="data")
    editor.open({"data": texture(path="data.npy"), "inverse": inverse, "result": write("inverse")})
    preview = editor.docks.preview
    preview.actual_size.trigger()
    preview.wipe.trigger()
    middle = QPointF(preview.glass.width() / 2, 50)
    drag_on(preview.glass, middle, QPointF(preview.glass.area().left() + 7, 50))
    assert_shows(editor, np.hstack([data[:, :7], 1 - data[:, 7:]]))


def test_zoom_pan_readout_and_pixel_values(editor):
    preview = showing(editor, data := noise(30, 30), "r32f")
    glass = preview.glass
    at = glass.area().topLeft() + QPointF(4.5, 21.5)
    turn_wheel(glass, at, 12)
    drag_on(glass, at, at := at + QPointF(40, -30))
    send_mouse(glass, QEvent.MouseMove, at, Qt.NoButton)
    assert preview.readout.text().split() == ["4,", "21", f"{data[21, 4]:.7g}"]
    drawn = to_array(preview.surface.grabFramebuffer())
    assert abs(drawn[round(at.y()), round(at.x()), 0] - data[21, 4] * 255) <= 1

    def has_ink():
        layer = QImage(glass.size(), QImage.Format_RGBA8888)
        layer.fill(0)
        glass.render(layer, renderFlags=QWidget.DrawChildren)
        return to_array(layer)[..., :3].max() > 200

    assert not has_ink()
    turn_wheel(glass, at, 5)
    assert has_ink()


def test_the_histogram_counts_every_pixel(editor):
    showing(editor, data := noise(700, 900, 4, dtype=np.uint8), "rgba8")
    expected = [np.bincount(data[..., channel].ravel()) for channel in range(4)]
    np.testing.assert_array_equal(editor.document.shown.readback.counts, expected)
    editor.docks.go_to(editor.docks.histogram)
    plot = to_array(editor.docks.histogram.grab().toImage()).astype(int)
    assert (plot[..., 2] - plot[..., 0] > 80).any()


def test_the_picture_is_on_the_screen_wherever_its_dock_goes(editor, qapp):
    editor.open({"result": write(0.2)})
    docks, window = editor.docks, editor.window
    dock, glass = docks.of[docks.preview], docks.preview.glass

    def is_on_screen():
        middle = glass.mapToGlobal(glass.rect().center())
        return qapp.primaryScreen().grabWindow(0).toImage().pixel(middle) == 0xFF333333

    for rearrange in (
        lambda: dock.setFloating(True),
        lambda: dock.setFloating(False),
        lambda: (dock.hide(), spin(50), dock.show()),
        lambda: (window.tabifyDockWidget(docks.of[docks.palette], dock), spin(50), dock.raise_()),
        lambda: window.resize(1100, 700),
        lambda: window.use_theme("light"),
        docks.reset,
    ):
        rearrange()
        spin(100)
        wait_until(is_on_screen, 10)


def test_source_and_nodes_select_each_other(grayscale):
    source = grayscale.docks.source
    grayscale.docks.go_to(source)
    lines = source.code.toPlainText().splitlines()
    grayscale.select("luma")
    assert [lines[number].strip() for number in source.marked_lines] == [
        "float luma = dot(rgb, vec3(0.299, 0.587, 0.114));"
    ]
    source.box.setText("FLOAT ALPHA")
    assert source.code.textCursor().selectedText() == "float alpha"
    line = source.code.cursorRect(QTextCursor(source.code.textCursor().block()))
    drag_on(source.code.viewport(), line.center() + QPoint(300, 0))
    assert grayscale.document.selection.single == "alpha"
    source.copy_action.trigger()
    assert QGuiApplication.clipboard().text().splitlines() == lines


def test_a_problem_leads_to_its_node(editor):
    editor.open(
        {"far": node("sqr") | {"pos": [9000, 0]}, "near": node("position") | {"pos": [0, 0]}}
    )
    problems = editor.docks.problems
    editor.docks.go_to(problems)
    assert editor.docks.of[problems].windowTitle() == "Problems (1)"
    drag_on(problems.list.viewport(), problems.list.visualItemRect(problems.list.item(0)).center())
    assert editor.document.selection.single == "far" and editor.canvas.zoom == 1
    assert editor.canvas.visible_area().contains(editor.title("far"))


def test_a_badge_says_that_computing_is_paused(grayscale):
    badge = grayscale.docks.preview.badge
    press("Ctrl+F5")
    assert badge.isVisible() and badge.text() == "Paused"
    press("Ctrl+F5")
    assert not grayscale.settle().docks.preview.badge.isVisible()
