"""What runs when. Threads are held by hand here; the benchmarks have the times."""

import itertools

import numpy as np
import pytest

from driver import enter, held, press, spin, wait_until
from kernelgraph.graphs.model.graph import Wire
from support import node, texture, write

SUM = {"sum": node("add", a=0, b=0), "result": write("sum", size=[8, 8])}


def set_number(editor, number):
    editor.click(editor.field("sum", "b"))
    enter(str(number))
    spin()


def test_quick_edits_coalesce_and_only_the_newest_is_drawn(editor):
    editor.open(SUM)
    dispatches, runs = editor.device.dispatches, len(editor.document.measurements.track.runs)
    with held(editor.engine.preview_worker):
        for number in range(1, 21):
            set_number(editor, number)
        wait_until(editor.docks.preview.badge.isVisible)
        assert "Computing" in editor.docks.preview.badge.text()
    assert editor.result()[0, 0, 0] == 20
    assert (
        editor.device.dispatches - dispatches,
        len(editor.document.measurements.track.runs) - runs,
    ) == (1, 1)


def test_the_preview_does_not_wait_for_thumbnails(editor):
    editor.open(SUM)
    press("Ctrl+A", "T")
    editor.settle()
    runs, dispatches = len(editor.document.measurements.track.runs), editor.device.dispatches
    with held(editor.engine.side_worker):
        set_number(editor, 1)
        wait_until(lambda: len(editor.document.measurements.track.runs) > runs)
        assert editor.preview_pixels_now()[..., :3].min() == 255
    editor.settle()
    assert editor.device.dispatches == dispatches + 1
    assert editor.canvas.model.nodes["sum"].thumbnail.pixelColor(0, 0).red() == 255


def test_a_closed_tab_gives_its_textures_back(editor):
    editor.open(SUM)
    textures = len(editor.device.storages)
    for _ in range(5):
        editor.open("example:gradient")
        editor.window.files.close(editor.canvas)
    editor.settle()
    press("F5")
    assert len(editor.settle().device.storages) <= textures + 1


def test_editing_an_idle_node_reruns_only_its_thumbnail_and_the_probe(editor):
    editor.open(SUM | {"idle": node("add", a=0, b=0)})
    editor.select("idle")
    press("T", "Ctrl+Shift+B")
    dispatches, timed = (
        editor.settle().device.dispatches,
        editor.document.measurements.live.counts(),
    )
    editor.click(editor.field("idle", "b"))
    enter("1")
    document = editor.settle().document
    assert (editor.device.dispatches, document.measurements.live.counts()) == (dispatches, timed)
    assert editor.canvas.model.nodes["idle"].thumbnail.pixelColor(0, 0).red() == 255
    assert document.inspection.readings.is_fresh
    assert document.inspection.readings.value[Wire("idle", "out")].values[0] == 1
    document.view(Wire("idle"))
    editor.click(editor.field("idle", "b"))
    enter("5")
    assert editor.result()[0, 0, 0] == 5


@pytest.mark.parametrize(
    "faulty",
    [
        node("swizzle", {"pattern": "q"}, value="sum"),
        node("add", a="idle"),
        node("from_a_later_release"),
        node("group", {"group": "Gone"}),
    ],
    ids=["setting", "cycle", "type", "group"],
)
def test_a_fault_in_an_idle_node_is_listed_and_stops_nothing_until_it_is_wired(editor, faulty):
    document = editor.open(SUM | {"idle": faulty}).document
    set_number(editor, 3)
    assert editor.result()[0, 0, 0] == 3
    assert [each.node for each in document.problems] == ["idle"]
    assert document.shown.shader_is_stale
    editor.select()
    press("Ctrl+Shift+B")
    assert editor.settle().document.inspection.readings.value[Wire("sum", "out")].values[0] == 3
    document.edit("", document.graph.with_input("result", "value", Wire("idle")))
    assert editor.settle().document.shown.is_stale
    document.history.undo()
    assert editor.result()[0, 0, 0] == 3


def test_an_unwired_input_still_gives_its_size(editor):
    np.save(editor.folder / "a.npy", np.zeros((3, 5), np.float32))
    nodes = {"a": texture(path="a.npy"), "result": write("sum", size={"input": "a"})}
    assert editor.open(SUM | nodes).result().shape[:2] == (3, 5)


def test_a_muted_write_is_idle_whichever_output_is_chosen(editor):
    parked = {"bad": node("swizzle", {"pattern": "q"}, value="sum")}
    parked["other"] = write("bad") | {"muted": True}
    editor.open(SUM | parked).document.view(Wire("result"))
    set_number(editor, 2)
    assert editor.result()[0, 0, 0] == 2


def test_an_emptied_graph_has_no_picture(editor):
    editor.open(SUM)
    for key, has_picture in (("result", True), ("sum", False)):
        editor.select(key)
        press("Del")
        assert bool(editor.settle().document.shown.picture) == has_picture


def test_the_probe_follows_a_drag_on_an_idle_node(editor):
    document = editor.open(SUM | {"idle": node("add", a=0, b=0)}).document
    editor.select()
    press("Ctrl+Shift+B")
    readings, numbers = editor.settle().document.inspection.readings, itertools.count(1)

    def has_followed():
        document.edit("", document.graph.with_input("idle", "b", next(numbers)), drag=numbers)
        return readings.value[Wire("idle", "out")].values[0] > 0

    wait_until(has_followed)
    assert editor.steps == 1


def test_a_pinned_profile_returns_once_an_idle_fault_is_mended(editor):
    document = editor.open(SUM | {"idle": node("add", a=0, b=0)}).document
    measurements = document.measurements
    editor.select()
    press("Ctrl+P")
    wait_until(lambda: measurements.baked)
    measurements.pin(True)
    for key, port, value in (("idle", "nothing", 1), ("sum", "b", 2)):
        document.edit("", document.graph.with_input(key, port, value))
    assert editor.settle().document.measurements.baked is None
    document.edit("", document.graph.with_input("idle", "nothing", None))
    wait_until(lambda: measurements.baked)
