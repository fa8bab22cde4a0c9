import csv
import json

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF
from PySide6.QtGui import QFontMetrics, QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from driver import drag_on, enter, press, spin, to_array, turn_wheel, wait_until
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editor.profiler.lanes import COLORS, NAMES_WIDTH, WARM_UP_COLOR, Lanes
from kernelgraph.app.editor.profiler.panel import ProfileView
from kernelgraph.app.editor.profiler.table_view import TableView
from kernelgraph.app.editor.theme import canvas_font, theme
from kernelgraph.app.profiling import track as tracks
from kernelgraph.app.profiling.advice import Advice, advice_table
from kernelgraph.app.profiling.node_costs import NodeCost, NodeCosts
from kernelgraph.app.profiling.track import Track
from kernelgraph.graphs.timing.spans import Activity, Span
from support import node, write

KERNEL, WIDTH = Activity.KERNEL, 1020


@pytest.fixture
def lanes(qapp, qtbot):
    """With a run of 100 ms, that is 10 pixels a millisecond."""
    theme.apply("dark")
    qtbot.addWidget(widget := Lanes())
    widget.resize(NAMES_WIDTH + WIDTH, 200)
    widget.show()
    return widget


def show(lanes, *runs):
    track = Track()
    for run in runs:
        track.add(run)
    lanes.show_track(track)
    return track


def drawn(lanes, name, role):
    """The stretches of a lane that have this colour, in pixels."""
    (row,) = [row for (_, own), row in lanes.rows().items() if own == name]
    pixels = to_array(lanes.grab().toImage())[round(row.top()) + 2, NAMES_WIDTH:, :3]
    is_colored = (pixels == theme[role].getRgb()[:3]).all(axis=1)
    return np.flatnonzero(np.diff(is_colored, prepend=False, append=False)).reshape(-1, 2).tolist()


RUN = [
    Span(Activity.COMPILE, "a", 500, 20),
    Span(Activity.UPLOAD, "photo", 520, 10, ("photo",)),
    Span(KERNEL, "a", 530, 10, is_warm_up=True),
    Span(KERNEL, "a", 545, 15, ("x", "y"), (4, 2, 1), (16, 16)),
    Span(KERNEL, "b", 560, 0.001),
    Span(Activity.DOWNLOAD, "result", 590, 10),
]


def test_known_spans_are_drawn_in_their_lanes_on_one_axis(lanes):
    show(lanes, [Span(KERNEL, "earlier", 0, 7)], [Span(KERNEL, "a", 90, 1)], RUN)
    assert [name for _, name in lanes.rows()] == ["compile", "upload", "a", "b", "download"]
    assert drawn(lanes, "compile", COLORS[Activity.COMPILE]) == [[0, 199]]
    assert drawn(lanes, "upload", COLORS[Activity.UPLOAD]) == [[200, 299]]
    assert drawn(lanes, "a", WARM_UP_COLOR) == [[300, 399]]
    assert drawn(lanes, "a", COLORS[KERNEL]) == [[450, 599]]
    assert drawn(lanes, "b", COLORS[KERNEL]) == [[600, 601]]
    assert drawn(lanes, "download", COLORS[Activity.DOWNLOAD]) == [[900, 999]]


def test_100_000_spans_are_drawn_where_they_are_at_any_zoom(lanes):
    starts = np.r_[
        np.linspace(0, 30, 60_000, endpoint=False), np.linspace(70, 100, 40_000, endpoint=False)
    ]
    show(lanes, [Span(KERNEL, "a", start, 0.00025) for start in starts.tolist()])
    np.testing.assert_allclose(drawn(lanes, "a", COLORS[KERNEL]), [[0, 300], [700, 1000]], atol=1)
    lanes.follow(False)
    lanes.start, lanes.length = 10, 0.00102
    assert drawn(lanes, "a", COLORS[KERNEL]) == [[0, 249], [500, 749], [1000, 1020]]


def test_zoom_pan_and_follow(lanes):
    track, row = show(lanes, RUN), 60
    turn_wheel(lanes, QPointF(NAMES_WIDTH + 200, row), np.log(2) / np.log(1.25))
    np.testing.assert_allclose(
        drawn(lanes, "upload", COLORS[Activity.UPLOAD]), [[200, 399]], atol=1
    )
    drag_on(lanes, QPointF(700, row), QPointF(650, row), QPointF(600, row))
    track.add([Span(Activity.UPLOAD, "more", 0, 1)])
    lanes.show_track(track)
    np.testing.assert_allclose(
        drawn(lanes, "upload", COLORS[Activity.UPLOAD]), [[100, 299]], atol=1
    )
    lanes.follow()
    assert drawn(lanes, "upload", COLORS[Activity.UPLOAD]) == [[0, 999]]


def test_the_axis_shows_no_number_that_is_cut_off(lanes, monkeypatch):
    show(lanes, RUN)
    drag_on(lanes, QPointF(700, 60), QPointF(680, 60))
    texts = []
    monkeypatch.setattr(f"{Lanes.__module__}.paint_text", lambda *at, **_: texts.append(at[2]))
    lanes.grab()
    assert "10 ms" in texts and "0 ms" not in texts


def test_every_span_has_a_tooltip(lanes):
    show(lanes, RUN)
    for span in RUN:
        (row,) = [
            r
            for (kind, name), r in lanes.rows().items()
            if kind is span.activity and (kind is not KERNEL or name == span.name)
        ]
        at = QPoint(
            NAMES_WIDTH + round((span.start_ms + span.duration_ms / 2 - 500) * 10),
            round(row.center().y()),
        )
        assert lanes.span_at(QPointF(at)) == span
        QApplication.sendEvent(lanes, QHelpEvent(QEvent.ToolTip, at, lanes.mapToGlobal(at)))
        assert f"{span.activity.value}: {span.name}" in QToolTip.text()
        assert ("4x2x1 work groups" in QToolTip.text()) == bool(span.groups)
    QToolTip.hideText()


def test_lanes_are_in_running_order_and_long_names_can_be_read(lanes):
    long, endless = "picture.points depth base", "very " * 40 + "long"
    show(lanes, [Span(KERNEL, long, 0, 1)], [Span(KERNEL, "step", 0, 1), Span(KERNEL, long, 1, 1)])
    assert [name for _, name in lanes.rows()][2:4] == ["step", long]
    assert lanes.x_of(lanes.start) > 12 + QFontMetrics(canvas_font(11)).horizontalAdvance(long)
    show(lanes, [Span(KERNEL, endless, 0, 1)])
    assert lanes.x_of(lanes.start) <= lanes.width() / 3
    at = QPoint(20, round(lanes.rows()[KERNEL, endless].center().y()))
    QApplication.sendEvent(lanes, QHelpEvent(QEvent.ToolTip, at, lanes.mapToGlobal(at)))
    assert endless in QToolTip.text()
    QToolTip.hideText()


def test_advice_wraps_anew_in_a_narrower_dock(qapp, qtbot):
    qtbot.addWidget(tables := TableView())
    tables.resize(1200, 400)
    tables.show()
    tables.show_table(advice_table([Advice("a", "k", "Try another group size. " * 5)]))
    spin()
    wide = tables.view.rowHeight(0)
    tables.resize(300, 400)
    wait_until(lambda: tables.view.rowHeight(0) > 2 * wide, 10)


def test_the_history_is_bounded(monkeypatch):
    monkeypatch.setattr(tracks, "MOST_SPANS", 100)
    track = Track()
    for number in range(1000):
        track.add([Span(KERNEL, "ab"[number % 2], number * 7, 1)])
        assert track.count <= 100
    kept = [span.start_ms for span in track.spans()]
    assert kept == [7 * n for n in range(1000 - len(kept), 1000)] and len(kept) >= 75
    assert track.lanes[KERNEL, "b"].ends[-2:].tolist() == [998, 1000]


SMALL = {
    "here": node("position"),
    "clouds": node("fractal_noise", at="here.uv"),
    "bright": node("multiply", a="clouds", b=2),
    "result": write("bright", size=[96, 64], group_size=[3, 3]),
}


def shown(editor, view):
    timeline = editor.docks.timeline
    timeline.show_view(view)
    wait_until(lambda: timeline.measurer.work is None)
    editor.settle()
    timeline.show_view(view)
    return timeline.tables.table.records()


def test_a_click_on_a_span_selects_its_nodes(editor):
    lanes = editor.open(SMALL).docks.timeline.lanes
    lane, row = lanes.track.lanes[KERNEL, "result"], lanes.rows()[KERNEL, "result"]
    drag_on(lanes, QPointF(lanes.x_of((lane.starts[-1] + lane.ends[-1]) / 2), row.center().y()))
    assert editor.document.selection == Selection.of("clouds", "bright", "result", "here")
    assert (Activity.DOWNLOAD, "download") in lanes.track.lanes


def test_timing_can_be_paused_and_switched_off(editor):
    timeline, track = editor.open(SMALL).docks.timeline, editor.document.measurements.track
    for switch in (timeline.paused, timeline.timing):
        count = track.count
        switch.trigger()
        press("F5")
        assert editor.settle().document.measurements.track.count == count
        is_timed = any(span.activity is KERNEL for span in editor.document.shown.last_good.spans)
        assert is_timed == (switch is timeline.paused)
        switch.trigger()
        press("F5")
        assert editor.settle().document.measurements.track.count > count
    assert len(timeline.frames.runs) == 3


def test_one_button_profiles_the_baked_shader(editor, tmp_path):
    timeline = editor.open(SMALL).docks.timeline
    assert timeline.sources.currentText() == "Live shader"
    timeline.profile.trigger()
    wait_until(lambda: timeline.measurer.work is None)
    (row,) = shown(editor, ProfileView.COUNT)
    assert timeline.sources.currentText() == "Baked shader" and row["warm_up_count"] == 2
    assert (
        len(shown(editor, ProfileView.TRACE)) == row["count"] == len(timeline.lanes.track.runs) - 1
    )
    timeline.export(tmp_path / "t.csv")
    timeline.export(tmp_path / "t.json")
    assert len(list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))) == row["count"]
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert sum(event["cat"] == "kernel" for event in events) == row["count"]
    editor.click(editor.field("bright", "b"))
    enter("3")
    assert editor.settle().docks.timeline.sources.currentText() == "Live shader"


def test_a_pinned_baseline_shows_the_change_after_an_edit(editor):
    timeline = editor.open(SMALL).docks.timeline
    timeline.profile.trigger()
    wait_until(lambda: timeline.measurer.work is None)
    (before,) = shown(editor, ProfileView.COUNT)
    timeline.pinned.trigger()
    editor.click(editor.field("clouds", "octaves"))
    enter("9")
    wait_until(lambda: editor.document.measurements.baked)
    (after,) = shown(editor, ProfileView.COUNT)
    assert after["baseline_ms"] == before["median_ms"] != after["median_ms"]
    assert after["change_percent"] == pytest.approx(
        100 * after["median_ms"] / before["median_ms"] - 100
    )
    assert "on the baseline" in timeline.summary.text()


def test_advice_and_memory_lead_to_their_nodes(editor):
    tables = editor.open(
        SMALL | {"result": write("bright", size=[400, 400], group_size=[3, 3])}
    ).docks.timeline.tables
    assert (
        shown(editor, ProfileView.LIMITS)[0]["bytes"]
        == shown(editor, ProfileView.MEMORY)[0]["bytes"]
        == 400 * 400 * 16
    )
    assert "lanes idle" in shown(editor, ProfileView.ADVICE)[0]["advice"]
    tables.view.clicked.emit(tables.view.model().index(0, 2))
    assert editor.document.selection == Selection.of("result")
    assert len(shown(editor, ProfileView.NUMPY)) == 3


def test_the_heat_map_colours_the_nodes_until_an_edit(editor):
    items = editor.open(SMALL).canvas.model.nodes
    assert {each["name"] for each in shown(editor, ProfileView.NODES)} == {
        "here",
        "clouds",
        "bright",
    }
    assert "need not add up" in editor.docks.timeline.tables.note.text()
    assert [key for key, item in items.items() if item.heat is None] == ["result"]
    costs = NodeCost("clouds", 4, 0.1), NodeCost("bright", 1, 0.5), NodeCost("here", 0.1, 0.5)
    editor.document.measurements.show_heat(NodeCosts(5, costs))
    assert [items[each.node].heat.warmth for each in costs] == [1, 0.25, 0]
    assert items["clouds"].heat.text == "4 ms \u00b1 0.1 ms"
    at = editor.on_viewport(items["clouds"].pos() + QPointF(150, -10)).toPoint()
    assert (
        editor.canvas.viewport().grab().toImage().pixelColor(at).getRgb()[:3]
        == items["clouds"].heat.color.getRgb()[:3]
    )
    editor.click(editor.field("bright", "b"))
    enter("3")
    assert not any(item.heat for item in items.values())


def test_an_edit_calls_a_measurement_off_and_a_fault_is_named(editor):
    timeline = editor.open(SMALL).docks.timeline
    timeline.heat.trigger()
    assert timeline.meter.stop.isVisible()
    editor.document.edit("", editor.document.graph.with_input("result", "value", None))
    assert (
        editor.settle().document.measurements.node_costs is None
        and not timeline.meter.stop.isVisible()
    )
    timeline.profile.trigger()
    spin()
    assert "node 'result'" in editor.settle().canvas.banner.text()


def test_the_heat_switch_stays_down_while_it_measures_and_calls_that_off(editor):
    timeline = editor.open(SMALL).docks.timeline
    timeline.heat.trigger()
    assert timeline.heat.isChecked()
    timeline.heat.trigger()
    assert timeline.measurer.work is None and not timeline.heat.isChecked()


def test_the_summary_is_of_the_shader_that_the_dock_names(editor):
    timeline = editor.open(SMALL).docks.timeline
    timeline.pinned.trigger()
    assert timeline.summary.text().startswith("+0% on the baseline")
    editor.document.measurements.show_heat(NodeCosts(777, (NodeCost("clouds", 4, 0.1),)))
    timeline.show_view(ProfileView.NODES)
    assert timeline.summary.text().startswith("777 ms a step")
    shown(editor, ProfileView.NUMPY)
    assert "a step" not in timeline.summary.text()
    shown(editor, ProfileView.LIMITS)
    assert "the baseline is of the live shader" in timeline.summary.text()


def test_with_nothing_timed_pinning_and_exporting_say_so(editor, tmp_path):
    timeline = editor.open(SMALL).docks.timeline
    timeline.clearing.trigger()
    timeline.pinned.trigger()
    assert "nothing to pin" in editor.canvas.banner.text() and not timeline.pinned.isChecked()
    for name in ("t.csv", "t.json"):
        timeline.export(tmp_path / name)
        assert f"{name} was not written" in editor.canvas.banner.text()
        assert not (tmp_path / name).exists()


def test_a_first_run_that_is_all_warm_up_says_so(editor):
    summary = editor.open("example:prefix_sum").docks.timeline.summary
    assert "only in warm-up runs" in summary.text()
    press("F5")
    editor.settle()
    assert "a step" in summary.text()
