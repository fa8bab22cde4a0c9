import numpy as np
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtWidgets import QProgressDialog

from driver import drag_on, enter, press, send_mouse, spin, wait_until
from support import buffer, next_state, node, state, write, write_buffer

COUNTER = {
    "x": state(5, size=[6, 4]),
    "more": node("add", a="x", b=1),
    "advance": next_state("x", "more"),
    "double": node("multiply", a="x", b=2),
    "result": write("double", "r32f"),
}


def value(editor):
    return editor.result()[0, 0, 0]


def frame(editor):
    return editor.document.playback.moment.frame


def step(editor, count=1):
    editor.canvas.setFocus()
    press(*["."] * count)
    return editor.settle()


def set_field(editor, key, name, text):
    editor.click(editor.field(key, name))
    enter(text)


def test_step_play_pause_and_reset(editor):
    transport = editor.docks.preview.transport
    assert not editor.open("example:gradient").docks.preview.transport.isVisible()
    assert (value(editor.open(COUNTER)), transport.isVisible()) == (10, True)
    assert value(step(editor, 3)) == 16 and transport.clock.text().startswith("frame 3 ")
    compilations = editor.device.compilations
    transport.play.trigger()
    wait_until(lambda: frame(editor) > 20)
    press("P")
    assert value(editor) == 2 * (5 + frame(editor))
    paused_at, storages = frame(editor), len(editor.device.storages)
    spin(100)
    assert (frame(editor), editor.device.compilations) == (paused_at, compilations)
    assert storages < 10 and editor.steps == 0
    transport.reset.trigger()
    assert (value(editor), frame(editor)) == (10, 0)


def test_an_edit_keeps_the_state_unless_its_type_or_size_changes(editor):
    step(editor.open(COUNTER), 2)
    set_field(editor, "double", "b", "3")
    set_field(editor, "more", "b", "10")
    set_field(editor, "x", "initial", "0")
    assert (value(editor), value(step(editor))) == (21, 51)
    editor.select("x")
    press("F2")
    enter("y")
    assert value(editor) == 51
    document, graph = editor.document, editor.document.graph
    document.edit("", graph.with_input("advance", "value", None))
    assert editor.settle().document.shown.is_stale
    press("Ctrl+Z")
    assert value(editor) == 51
    document.edit("", graph.with_nodes({"y": graph.nodes["y"].with_settings(size=[7, 4])}))
    assert (value(editor), value(step(editor))) == (0, 30)
    graph = document.graph
    document.edit("", graph.with_nodes({"y": graph.nodes["y"].with_settings(type="int")}))
    assert value(editor) == 0


def test_it_goes_on_whichever_wire_is_viewed(editor):
    editor.open(COUNTER | {"apart": node("constant", {"value": 4})}).select("apart")
    press("V")
    assert value(step(editor, 2)) == 4
    editor.select("more")
    press("V")
    assert value(step(editor)) == 8
    editor.select("double")
    press("T", "Shift+V")
    set_field(editor, "double", "b", "0.05")
    assert value(step(editor, 2)) == 0.5
    assert editor.canvas.model.nodes["double"].thumbnail.pixelColor(0, 0).red() == 128


def test_data_that_is_updated_in_place_steps_too(editor):
    nodes = {"data": buffer(length=2), "more": node("add", a="data", b=1)}
    editor.open(nodes | {"store": write_buffer("more", name="data")})

    def shown():
        return frame(editor.settle()), editor.document.shown.picture.data.view(np.float32)[0, 0]

    assert shown() == (1, 1)
    step(step(editor))
    assert shown() == (3, 3)
    set_field(editor, "more", "b", "10")
    assert shown() == (3, 12)


def test_the_rate_and_substeps_are_set_in_the_inspector(editor):
    editor.open(COUNTER | {"clock": node("time"), "double": node("add", a="x", b="clock.seconds")})
    for name, text in (("substeps", "4"), ("steps a second", "2"), ("substeps", "0")):
        editor.find(editor.docks.inspector, name).setFocus()
        enter(text)
    assert "whole number from 1" in editor.canvas.banner.text()
    assert value(step(editor)) == 9.5
    assert '"simulation": {"rate": 2, "substeps": 4}' in editor.text


def test_the_mouse_paints_in_the_preview(editor):
    nodes = {
        "mouse": node("mouse"),
        "all": node("combine", x="mouse.uv", y="mouse.pressed"),
        "result": write("all", size=[40, 20]),
    }
    glass = editor.open(nodes).docks.preview.glass
    editor.document.playback.play()  # with nothing to advance, that changes nothing
    area = glass.area()
    point = area.topLeft() + QPointF(area.width() / 4, area.height() * 0.75)
    drag_on(glass, area.center(), point, release=False)
    np.testing.assert_allclose(editor.result()[0, 0, :3], [0.25, 0.75, 1], atol=0.01)
    send_mouse(glass, QEvent.MouseButtonRelease, point)
    assert editor.result()[0, 0, 2] == 0 and glass.area() == area


def test_an_example_that_moves_plays_when_it_opens(editor):
    editor.window.files.open("example:life")
    wait_until(lambda: frame(editor) > 2 and editor.document.shown.readback)
    editor.window.files.open("example:gradient")
    assert not editor.settle().document.playback.is_playing


def test_a_sequence_is_exported_from_the_start(editor, tmp_path):
    step(editor.open(COUNTER), 2)
    editor.window.files.record(editor.document, tmp_path / "f_###.npy", 12)
    assert editor.window.findChild(QProgressDialog).isVisible()
    editor.settle()
    assert [np.load(tmp_path / f"f_{n:03}.npy")[0, 0] for n in range(1, 13)] == [*range(12, 36, 2)]
    assert "Exported 12 frames" in editor.canvas.banner.text() and frame(editor) == 2
    editor.engine.export_image(editor.document, tmp_path / "now.npy", print)
    editor.settle()
    assert np.load(tmp_path / "now.npy")[0, 0] == 14


def test_an_export_can_be_called_off(editor, tmp_path):
    editor.open(COUNTER).window.files.record(editor.document, tmp_path / "f_#.npy", 200_000)
    bar = editor.window.findChild(QProgressDialog)
    wait_until(lambda: bar.value() > 0)
    bar.close()
    editor.settle()
    assert 0 < len(list(tmp_path.glob("f_*"))) < 200_000


def test_the_drivers_fault_shows_on_the_glsl_node(editor):
    code = "float f(float x) {\n    return x + y;\n}"
    editor.open({"own": node("glsl", {"code": code}), "result": write("own")})
    assert editor.canvas.model.nodes["own"].problem.startswith("line 2, column 16: ")


TWO = COUNTER | {
    "y": state(1, size=[6, 4]),
    "far": node("add", a="y", b="x"),
    "on": next_state("y", "far"),
}


def test_states_last_through_grouping_and_ungrouping(editor):
    step(editor.open(TWO | {"double": node("add", a="x", b="y")}), 2)
    press("Ctrl+A", "Ctrl+G")
    assert value(editor) == 7 + 12
    press("F2")
    enter("both")
    press("Ctrl+Shift+G")
    assert (value(editor), frame(editor)) == (19, 2)


def test_a_new_state_takes_nothing_from_a_deleted_one(editor):
    step(editor.open(COUNTER), 2).select("x")
    graph = editor.document.graph
    press("Del")
    other = graph.renamed("x", "other").with_input("other", "initial", -1)
    editor.settle().document.edit("", other)
    assert value(editor) == -2


def test_steps_asked_for_during_a_fault_are_not_saved_up(editor):
    step(editor.open(COUNTER), 2)
    editor.document.edit("", editor.document.graph.with_input("advance", "value", None))
    step(editor, 5)
    press("Ctrl+Z")
    assert frame(editor.settle()) == 2


def test_edits_do_not_hurry_a_simulation(editor):
    editor.open(COUNTER).find(editor.docks.inspector, "steps a second").setFocus()
    enter("0.001")
    editor.document.playback.play()
    wait_until(lambda: frame(editor) > 0)
    for number in range(5):
        set_field(editor, "double", "b", str(number + 3))
        wait_until(lambda: editor.engine.preview_worker.is_idle)
        spin(20)
    assert frame(editor) == 1
