"""Buffers, structs, volumes and kernels in the window."""

import os

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF

from driver import drag_on, enter, press, to_array
from kernelgraph.app.examples import example_names
from support import buffer, node, noise, small_example, texture, write, write_buffer


def table(editor):
    model = editor.settle().docks.preview.buffers.table.model()
    assert not editor.document.shown.is_stale, editor.document.problems
    rows, columns = range(model.rowCount()), range(model.columnCount())
    return [[float(model.index(row, column).data()) for column in columns] for row in rows]


# Between them: buffers, volumes, work groups, sweeps, groups, state, and both kinds of loop.
VIEWED = ("struct_counter", "gyroid", "glass_blocks", "auto_levels", "cloth", "life", "erosion")


@pytest.mark.parametrize("name", example_names() if os.environ.get("KERNELGRAPH_FUZZ") else VIEWED)
def test_every_node_of_an_example_can_be_viewed_and_has_a_thumbnail(editor, name):
    editor.open(small_example(name, editor.folder))
    editor.document.playback.step()
    for key in list(editor.nodes):
        editor.select(key)
        press("V")
        assert editor.settle().document.problems == [] and not editor.document.shown.is_stale
    press("Ctrl+A", "T")
    assert all(item.thumbnail for item in editor.settle().canvas.model.nodes.values())


def test_an_update_in_place_starts_afresh_at_each_edit(editor):
    editor.open("example:struct_counter")
    assert table(editor) == [[i, 2] for i in range(128)]
    editor.click(editor.field("plus_one", "b"))
    enter("4")
    assert table(editor)[127] == [127, 5]
    assert [editor.docks.kernels.list.topLevelItem(i).text(0) for i in (0, 1)] == [
        "data initial",
        "count_up",
    ]


def test_no_press_of_step_is_lost_on_data_that_is_updated_in_place(editor):
    editor.open("example:struct_counter")
    for _ in range(5):
        editor.document.playback.step()
    assert table(editor)[3] == [3, 1 + 1 + 5]


def test_a_dropped_structured_array_is_wired_by_its_fields(editor, tmp_path):
    data = np.zeros(5, [("place", "f8", 3), ("id", "i4")])
    data["place"], data["id"] = np.arange(15).reshape(5, 3), range(5)
    np.save(tmp_path / "swarm.npy", data)
    editor.window.files.new()
    editor.drop_files(QPointF(-200, 0), tmp_path / "swarm.npy")
    assert table(editor)[4] == [12, 13, 14, 4]
    editor.drag(editor.output("swarm", "element"), QPointF(-50, 200))
    enter("break")
    editor.drag(editor.output("break_struct", "id"), editor.input("result", "value"))
    assert table(editor) == [[i] for i in range(5)]
    editor.engine.export_image(editor.document, tmp_path / "ids.csv", lambda _: None)
    assert editor.settle() and (tmp_path / "ids.csv").read_text().split() == list("01234")


def test_the_struct_editor_keeps_nodes_and_wires(editor):
    editor.open("example:struct_counter")
    first, panel = editor.text, editor.docks.structs
    for box, text in (("Counter field 1", "total"), ("struct Counter", "Tally")):
        editor.find(panel, box).setFocus()
        enter(text)
    assert editor.wires("plus_one") == {"a": "fields.total"} and table(editor)[3] == [3, 2]
    for button in ("Add a field to Tally", "Move field up"):
        editor.find(panel, button).click()
    assert table(editor)[3] == [3, 0, 2] and editor.field("first", "field")
    editor.find(panel, "Tally field 1").setFocus()
    enter("total")
    assert "name of its own" in editor.canvas.banner.text()
    editor.find(panel, "Remove Tally").click()
    assert "still uses" in editor.canvas.banner.text()
    editor.canvas.setFocus()
    press(*["Ctrl+Z"] * 4)
    assert editor.text == first


def test_pasting_brings_its_struct_and_renames_one_that_differs(editor):
    editor.open("example:struct_counter")
    press("Ctrl+A", "Ctrl+C")
    (editor.folder / "b.graph").write_text(
        '{"version": 1, "structs": {"Counter": [["x", "int"]]}, "nodes": {}}'
    )
    editor.open(editor.folder / "b.graph")
    press("Ctrl+V")
    assert table(editor)[3] == [3, 2] and editor.document.graph.structs.keys() == {
        "Counter",
        "Counter_2",
    }


def test_a_buffer_as_a_plot_and_as_points_that_orbit(editor):
    np.save(editor.folder / "p.npy", np.r_[noise(5000, 3), [[np.nan] * 3]])
    editor.open({"p": buffer("vec3", path="p.npy"), "out": write_buffer("p")})
    view = editor.docks.preview.buffers
    view.modes.setCurrentText("Line plot")
    assert to_array(view.plot.grab().toImage())[..., 2].std() > 10
    view.modes.setCurrentText("Point cloud")
    before = to_array(view.points.grab().toImage())
    drag_on(view.points, QPoint(10, 10), QPoint(60, 20))
    assert (to_array(view.points.grab().toImage()) != before).mean() > 0.01


def test_an_empty_append_shows_as_empty(editor):
    kept = node("append", value="data", condition=False)
    editor.open({"data": buffer(length=9), "kept": kept, "out": write_buffer("kept")})
    for mode in range(3):
        editor.docks.preview.buffers.modes.setCurrentIndex(mode)
        assert not editor.window.grab().isNull()
    editor.click(editor.field("kept", "condition"))
    assert len(table(editor)) == 9


def test_the_slider_goes_through_a_volume(editor):
    np.save(editor.folder / "v.npy", volume := noise(6, 9, 11))
    editor.open({"v": texture(path="v.npy", dimensions="3D"), "out": write("v", "r32f")})
    preview = editor.docks.preview
    preview.actual_size.trigger()
    for z in (0, 5):
        preview.slices.setValue(z)
        np.testing.assert_allclose(editor.preview_pixels()[..., 0], volume[z] * 255, atol=1)


def test_a_keyword_is_a_switch_among_the_parameters(editor):
    editor.open({"k": node("keyword", on=2, off=3), "out": write_buffer("k", length=1)})
    for expected in (2, 3):
        editor.find(editor.docks.parameters, "default").click()
        assert table(editor) == [[expected]]
