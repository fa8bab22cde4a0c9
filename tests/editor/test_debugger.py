"""The probe, the search for a NaN, checked mode and verify, in the real window."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF

from driver import (
    RIGHT,
    drag_on,
    enter,
    held,
    press,
    send_mouse,
    spin,
    to_array,
    wait_until,
    xdotool,
)
from faults import wrong_sqrt
from kernelgraph.app.editing.shapes import Socket
from kernelgraph.app.editor.debugger.difference_view import WRONG
from kernelgraph.app.editor.debugger.differences import Cells
from kernelgraph.app.editor.engine.worker import Worker
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.runtime.headless import OPENERS
from support import (
    buffer,
    expression,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    parameter,
    save,
    state,
    texture,
    write,
    write_buffer,
)

PHOTO = noise(12, 16, 4)
ROOT = {"x": node("group_input"), "root": node("sqrt", value="x")}
GROUPS = {"Root": {"nodes": ROOT | {"y": node("group_output", value="root")}}}
ROOTED = {
    "photo": texture(path="photo.npy"),
    "gain": node("multiply", a="photo", b=3),
    "use": node("group", {"group": "Root"}, x="gain"),
    "result": write("use"),
}


@pytest.fixture(params=["gl", "wgpu", "numpy"])
def either(request, monkeypatch):
    if request.param != "gl":
        opener = OPENERS.get(request.param, lambda: None)
        monkeypatch.setattr(Worker, "_open_device", lambda *_: opener())
    return request.getfixturevalue("editor")


def show(editor, nodes, photo=PHOTO, **top):
    np.save(editor.folder / "photo.npy", photo)
    editor.open(save(editor.folder / "g.graph", nodes, groups=GROUPS, **top))
    return editor.docks.debugger


def point_of(editor, x, y):
    area, size = editor.docks.preview.glass.area(), editor.document.shown.picture.size
    share = (x + 0.5) / size[0], (y + 0.5) / size[1]
    return area.topLeft() + QPointF(share[0] * area.width(), share[1] * area.height())


def click(editor, x, y, **how):
    drag_on(editor.docks.preview.glass, point_of(editor, x, y), **how)
    editor.settle()


def value(editor, node_id, port="out"):
    """What the canvas shows at an output, once that is up to date."""
    assert editor.settle().document.inspection.readings.is_fresh
    values = editor.canvas.overlay.readings[Socket(node_id, port, True)].values
    return values and np.concatenate(values).tolist()


def labels(editor):
    # Qt puts off a repaint that follows a frame too closely, but not a grab.
    editor.settle().canvas.viewport().grab()
    return {(each.node, bool(each.socket)): each for each in editor.canvas.overlay.labels}


def place(editor):
    spot = editor.settle().document.inspection.spot
    return spot and spot.place


def lines(widget):
    return [widget.item(row).text() for row in range(widget.count())]


def test_a_click_shows_every_wire_at_every_level(either):
    editor = either
    debugger = show(editor, ROOTED | {"idle": expression("c.r + 1", c="photo")})
    at = editor.docks.preview.glass.mapToGlobal(point_of(editor, 5, 7)).toPoint()
    xdotool("mousemove", at.x(), at.y(), "click", 1)
    assert value(editor, "photo", "color") == PHOTO[7, 5].tolist() and debugger.isVisible()
    assert value(editor, "use", "y") == pytest.approx(np.sqrt(3 * PHOTO[7, 5]))
    assert labels(editor)["idle", True].text == f"{PHOTO[7, 5, 0] + 1:.4g}"
    press("Right", "Up", "Up")
    assert value(editor, "gain") == pytest.approx(3 * PHOTO[5, 6])
    assert editor.docks.preview.glass.marker == (6, 5)
    debugger.search.setText("ROOT")
    assert debugger.values.wires == [Wire("use.root", "out")]
    row = debugger.values.visualRect(debugger.values.model().index(0, 0))
    drag_on(debugger.values.viewport(), row.center())
    assert (editor.document.level, editor.document.selection.single) == (("use",), "root")
    assert value(editor, "root") == pytest.approx(np.sqrt(3 * PHOTO[5, 6]))
    debugger.search.clear()
    debugger.narrowing.trigger()
    assert list(map(str, debugger.values.wires)) == ["use.x.out", "use.root.out"]
    editor.docks.go_to(editor.docks.preview)
    press("Escape")
    assert not editor.canvas.overlay and editor.docks.preview.glass.marker is None


def test_dragging_fitting_and_the_mouse_node_keep_their_gestures(editor):
    show(editor, {"mouse": node("mouse"), "result": write("mouse.uv", size=[8, 8])})
    glass = editor.docks.preview.glass
    click(editor, 1, 1)
    drag_on(glass, point_of(editor, 1, 1), point_of(editor, 2, 2), button=RIGHT)
    assert place(editor) is None
    click(editor, 3, 5, button=RIGHT)
    assert place(editor) == (3, 5)
    assert value(editor, "mouse", "uv") == pytest.approx(editor.result()[0, 0, :2])
    editor.open("example:gradient")
    click(editor, 9, 9)
    send_mouse(glass, QEvent.MouseButtonDblClick, point_of(editor, 9, 9))
    send_mouse(glass, QEvent.MouseButtonRelease, point_of(editor, 9, 9))
    assert place(editor) is None


def test_values_follow_edits_and_are_stale_until_then(editor):
    debugger = show(editor, ROOTED)
    readings = editor.document.inspection.readings
    click(editor, 2, 3)
    editor.select("gain")
    compilations = editor.engine.side_worker.renderer.device.compilations
    with held(editor.engine.side_worker):
        editor.find(editor.docks.inspector, "b").setFocus()
        enter("5")
        wait_until(lambda: editor.engine.preview_worker.is_idle)
        assert not readings.is_fresh and "Computing" in debugger.status.text()
        assert "out of date" in editor.canvas.overlay.about(Socket("gain", "out", True))
    assert value(editor, "gain") == pytest.approx(5 * PHOTO[3, 2])
    assert editor.engine.side_worker.renderer.device.compilations == compilations
    editor.select("use")
    press("Del")
    assert editor.settle() and debugger.status.text().startswith("Stale: node 'result'")
    press("Ctrl+Z", "Ctrl+F5")
    click(editor, 9, 9)
    assert place(editor) == (2, 3) and "paused" in editor.canvas.banner.text()
    assert not readings.is_fresh and debugger.status.text() == "Paused"


def test_iterations_branches_and_rows_of_a_table(editor):
    np.save(editor.folder / "x.npy", np.float32([64, 5]))
    nodes = {
        "x": buffer(path="x.npy"),
        "most": parameter(30, "int"),
        "start": loop("x", "most", x="x"),
        "half": node("multiply", a="start.x", b=0.5),
        "small": node("less", a="half", b=1),
        "end": loop_end("start", x="half", until="small"),
        "big": node("less", a=10, b="x"),
        "log": node("log", value="x"),
        "either": node("branch", condition="big", then="log", else_="end.x"),
        "result": write_buffer("either"),
    }
    debugger, table = show(editor, nodes), editor.docks.preview.buffers.table
    drag_on(table.viewport(), table.visualRect(table.model().index(1, 0)).center())
    chooser = editor.settle().docks.debugger.iterations.choosers["start"]
    assert (chooser.slider.maximum(), chooser.title.text()) == (29, "start: ends after 3 of 30")
    chooser.slider.setValue(2)
    assert value(editor, "half") == [5 / 8]
    wires = editor.canvas.model.wires
    assert [socket.port for socket, wire in wires.items() if wire.is_dimmed] == ["then"]
    chooser.slider.setValue(3)
    assert labels(editor)["half", True].text == "not reached"
    table.setFocus()
    press("Up")
    assert value(editor, "half") == [4] and debugger.place.text() == "0"


def test_a_plot_a_volume_and_a_struct(editor):
    pair = node("make_struct", {"type": "Pair"}, a="i", b=2)
    nodes = {"i": node("index"), "pair": pair, "result": write_buffer("i", length=101)}
    show(editor, nodes, structs={"Pair": [["a", "int"], ["b", "float"]]})
    plot = editor.docks.preview.buffers.plot
    drag_on(plot, plot.area().center())
    assert value(editor, "pair") == [50, 2]
    assert editor.canvas.overlay.about(Socket("pair", "out", True)) == "a 50\nb 2.0"
    editor.open({"here": node("volume_position"), "result": write("here.uvw", size=[4, 5, 6])})
    click(editor, 1, 2)
    editor.docks.preview.slices.setValue(5)
    assert value(editor, "here", "voxel") == [1, 2, 5]


def test_a_viewed_wire_needs_no_write_node(editor):
    nodes = {key: ROOTED[key] for key in ("photo", "gain", "use")}
    show(editor, nodes)
    editor.document.view(Wire("gain", "out"))
    click(editor.settle(), 4, 4)
    assert value(editor, "use", "y") == pytest.approx(np.sqrt(3 * PHOTO[4, 4]))


def test_the_first_nan_leads_into_its_group(either):
    editor, photo = either, PHOTO.copy()
    photo[7, 11, 1] = -1
    debugger = show(editor, ROOTED, photo)
    press("F7")
    assert place(editor) == (11, 7) and "'use.root', at pixel (11, 7)" in debugger.nan.text.text()
    assert (editor.document.level, editor.document.selection.single) == (("use",), "root")
    assert "NaN" in labels(editor)["root", True].text
    editor.document.go_to(())
    assert labels(editor)["use", False].text == "first NaN"


FUEL = {
    "fuel": state(4.5, size=[3, 2]),
    "less": node("subtract", a="fuel", b=1),
    "root": node("sqrt", value="less"),
    "square": node("multiply", a="root", b="root"),
    "next": next_state("fuel", "square"),
    "result": write("fuel"),
}


def step(editor, count):
    for _ in range(count):
        editor.document.playback.step()
        editor.settle()


def test_a_simulation_is_probed_as_it_stands_and_replayed_for_a_nan(editor):
    debugger, playback = show(editor, FUEL), editor.document.playback
    click(editor, 1, 1)
    step(editor, 2)
    assert value(editor, "less") == pytest.approx([1.5]) and debugger.status.text() == "Frame 2"
    press("F7")
    assert editor.settle() and debugger.nan.text.text() == "No NaN is made or read in 3 steps."
    step(editor, 6)
    press("F7")
    assert editor.settle().document.selection.single == "root" and playback.moment.frame == 8
    assert "in step 5" in debugger.nan.text.text()
    debugger.nan.button.click()
    assert value(editor, "less") == pytest.approx([-0.5], abs=1e-5) and playback.moment.frame == 4


def test_data_that_is_updated_in_place_is_probed_and_replayed_as_the_preview_shows_it(editor):
    nodes = {
        "count": buffer(length=3),
        "more": node("add", a="count", b=1),
        "kept": write_buffer("more", name="count"),
        "root": expression("sqrt(3 - n)", n="more"),
        "result": write_buffer("root"),
    }
    debugger = show(editor, nodes)
    debugger.probing.trigger()
    step(editor, 5)
    assert value(editor, "more") == [6] and editor.document.playback.moment.frame == 6
    press("F7")
    editor.settle().docks.debugger.nan.button.click()
    assert value(editor, "more") == [4] and np.isnan(value(editor, "root"))


def test_a_nan_that_the_mouse_made_is_found_in_the_present_state(editor):
    spent = expression("f - 9 * float(down)", f="fuel", down="mouse.pressed")
    debugger = show(editor, FUEL | {"mouse": node("mouse"), "less": spent})
    step(editor, 2)
    editor.document.playback.point((0.5, 0.5), True)
    press("F7")
    assert editor.settle().document.selection.single == "root"
    assert "not in a replay" in debugger.nan.text.text()


def test_checked_mode_counts_by_node_and_follows_edits(either):
    nodes = {
        "photo": texture(path="photo.npy"),
        "here": node("position"),
        "shift": node("add", a="here.pixel", b=[3, 0]),
        "moved": node("sample", value="photo", pixel="shift"),
        "result": write("moved"),
    }
    editor, debugger = either, show(either, nodes)
    press("F8")
    assert labels(editor)["moved", False].text == f"{3 * 12} reads outside"
    row = debugger.findings.visualItemRect(debugger.findings.item(0))
    drag_on(debugger.findings.viewport(), row.center())
    assert place(editor) == (13, 0) and editor.document.selection.single == "moved"
    graph = editor.document.graph
    shift = graph.nodes["shift"].with_input("b", [0, 2])
    editor.document.edit("Shift", graph.with_nodes({"shift": shift}))
    assert labels(editor)["moved", False].text == f"{2 * 16} reads outside"
    press("F8")
    assert not editor.settle().canvas.overlay.badges


def red_pixels(picture):
    drawn = to_array(picture.grab(picture.area().toRect()).toImage())
    return np.argwhere((drawn == WRONG.getRgb()).all(-1)) / drawn.shape[:2]


def test_verify_agrees_and_finds_a_planted_fault(editor):
    photo = np.full((190, 370), 0.25, np.float32)
    photo[150, 31] = 3
    own = node("glsl", {"code": "vec4 f(vec4 c) { return c * 2.0; }"}, c="photo")
    debugger = show(editor, ROOTED | {"own": own, "twice": write("own")}, photo)
    press("F9")
    editor.settle()
    unchecked, agreed, summary = lines(debugger.verdict.lines)
    assert "'twice' is unchecked" in unchecked and agreed == "All else agrees."
    assert "140,600 values" in summary and not len(red_pixels(debugger.verdict.picture))
    with wrong_sqrt("x > 8.0"):
        press("F9")
        assert value(editor, "root")[0] == pytest.approx(3.01)
    (text,) = lines(debugger.verdict.lines)
    assert "'use.root'" in text and "pixel (31, 150)" in text and "3.01" in text
    assert editor.document.selection.single == "root" and place(editor) == (31, 150)
    middle = red_pixels(debugger.verdict.picture).mean(0)
    assert middle == pytest.approx([150 / 190, 31 / 370], abs=0.04)
    press("Del")
    assert editor.document.inspection.verification is None


def test_stopped_work_reports_nothing(editor):
    debugger = show(editor, ROOTED)
    with held(editor.engine.side_worker):
        press("F9")
        spin()
        assert debugger.meter.progress.isVisible() and "Verifying" in debugger.status.text()
        debugger.meter.stop.trigger()
    assert editor.settle().document.inspection.verification is None
    assert not debugger.meter.progress.isVisible()


def test_a_shrunk_difference_keeps_a_small_fault_beside_large_rounding():
    gaps, is_wrong = noise(50, 70), np.zeros((50, 70), bool)
    gaps[49, 33], is_wrong[49, 33] = 1e-6, True
    small = Cells(gaps, is_wrong, np.arange(3500).reshape(50, 70)).within(9, 8)
    assert small.gaps.shape == (8, 9) and small.gaps.max() == gaps.max()
    assert set(small.elements[small.is_wrong]) == {49 * 70 + 33}
