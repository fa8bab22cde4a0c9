"""Crashes, other programs and missing files, as the user meets them."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from driver import focused, press, spin, wait_until
from kernelgraph.app.editor.document import Pause
from kernelgraph.app.editor.safety import pausing
from kernelgraph.app.editor.safety.claims import Claim
from kernelgraph.app.editor.safety.copies import Copy, read_copy, write_copy
from kernelgraph.app.editor.safety.notices import NoticeBar
from kernelgraph.app.editor.safety.offer import RecoveryOffer
from kernelgraph.app.editor.widgets import pickers
from kernelgraph.graphs.model.fileformat import read_graph
from support import ROOT, node, noise, save, texture, write

SUM = {"sum": node("add", a=0.25, b=0.5), "result": write("sum", "r32f", size=[2, 2])}

# Edits a file, an example and a new graph. Then the file's next run never returns.
HANGING_EDITOR = """
import sys, threading
from dataclasses import replace
from pathlib import Path
import driver
from kernelgraph.app.editor.engine.renderer import Renderer

application = driver.start_application()
editor = driver.Editor(Path(sys.argv[1]))
editor.window.add_node("position")
editor.open("example:grayscale").window.add_node("sqrt")
editor.open(sys.argv[2])
hung = threading.Event()
Renderer.render = lambda *_: (hung.set(), threading.Event().wait())
graph = editor.document.graph
marked = replace(graph.nodes["data"], thumbnail=True)
editor.document.edit("Edit", graph.with_input("sum", "b", 2).with_nodes({"data": marked}))
driver.wait_until(lambda: hung.is_set() and len(list(editor.recovery.glob("[!.]*.graph"))) == 3)
print("hung", flush=True)
application.exec()
"""


def copies(editor):
    return sorted(editor.recovery.glob("[!.]*.graph"))


def set_b(editor, value):
    editor.document.edit("Set b", editor.document.graph.with_input("sum", "b", value))


def notice(editor, name):
    bars = editor.canvas.findChildren(NoticeBar)
    return next((bar for bar in bars if bar.accessibleName() == name and bar.isVisible()), None)


def offer(editor):
    editor.window.menus.actions["Recover Unsaved Work"].trigger()
    (dialog,) = [each for each in editor.window.findChildren(RecoveryOffer) if each.isVisible()]
    return dialog


def answer_next(button):
    choice = QMessageBox.StandardButton[button]
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().button(choice).click())


def leave_copy(editor, name):
    """What a crash would leave of the current tab."""
    editor.recovery.mkdir(exist_ok=True)
    write_copy(Copy.of(editor.document), editor.recovery / name)


def replace_file(path, b):
    save(path.with_name("other.tmp"), SUM | {"sum": node("add", a=0.25, b=b)}).replace(path)


def look_at_disk(editor):
    for _ in range(2):
        editor.window.safeguards.poll()


def test_after_a_kill_every_tab_is_restored_and_the_hung_one_is_paused(editor, tmp_path):
    (work := tmp_path / "work").mkdir()
    np.save(work / "data.npy", data := noise(3, 4, 4))
    nodes = {"data": texture(path="data.npy"), "sum": node("add", a="data", b=1)}
    path = save(work / "g.graph", nodes | {"result": write("sum", "rgba32f")})
    before = path.read_bytes()
    paths = os.pathsep.join([str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [sys.executable, "-P", "-c", HANGING_EDITOR, tmp_path, path]
    environment = {**os.environ, "PYTHONPATH": paths}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as other:
        try:
            assert other.stdout.readline() == "hung\n"
            assert not editor.window.safeguards.offer_recovery()
        finally:
            other.kill()

    assert editor.open(path).document.pause is Pause.CRASHED
    offer(editor).later.click()
    offer(editor).restore.click()
    documents = {each.document.title: each.document for each in editor.window.tabs.canvases}
    assert len(editor.window.tabs.canvases) == len(copies(editor)) == 3
    restored, untitled, (example,) = (
        documents.pop("g.graph"),
        documents.pop("Untitled"),
        documents.values(),
    )
    assert "position" in untitled.graph.nodes and "sqrt" in example.graph.nodes
    assert [each.pause for each in (restored, untitled, example)] == [Pause.CRASHED, None, None]
    assert all(each.is_modified for each in (restored, untitled, example))
    assert not editor.window.safeguards.offer_recovery()

    editor.window.files.open(path)
    set_b(editor, 3)
    editor.settle()
    assert (
        editor.document is restored
        and not restored.shown.thumbnails
        and restored.shown.picture is None
    )
    assert editor.device.compilations == editor.engine.side_worker.renderer.device.compilations == 0
    assert "hung or crashed" in notice(editor, "Paused").label.text()
    notice(editor, "Paused").buttons["Run"].click()
    np.testing.assert_array_equal(editor.result(), data + 3)
    assert restored.shown.thumbnails and notice(editor, "Paused") is None
    assert path.read_bytes() == before and sorted(os.listdir(work)) == ["data.npy", "g.graph"]

    assert editor.window.files.save(restored)
    assert read_graph(path).unknown_keys == {}
    editor.window.files.close(editor.canvas)
    assert editor.open(path).document.pause is None


def test_a_copy_lasts_exactly_as_long_as_the_unsaved_changes(editor):
    files = editor.window.files

    def close_tab():
        answer_next("Discard")
        files.close(editor.canvas)

    editor.open(SUM)
    assert not copies(editor)
    endings = (lambda: press("Ctrl+Z"), lambda: press("Ctrl+S"), close_tab)
    for value, end in enumerate(endings):
        set_b(editor, value)
        wait_until(lambda: copies(editor))
        assert read_copy(*copies(editor)).graph.nodes["sum"].inputs["b"] == value
        end()
        wait_until(lambda: not copies(editor))

    editor.open("example:grayscale").window.add_node("sqrt")
    wait_until(lambda: copies(editor))
    answer_next("Cancel")
    assert not editor.window.close() and copies(editor)
    answer_next("Discard")
    assert editor.window.close() and os.listdir(editor.recovery) == []


def test_damaged_copies_are_named_and_only_ticked_ones_go(editor):
    editor.open(SUM)
    leave_copy(editor, "good.graph")
    (editor.recovery / "cut.graph").write_text('{"version": 1, "no')
    save(editor.recovery / "plain.graph", SUM)
    dialog = offer(editor)
    rows = [dialog.list.item(row) for row in range(3)]
    (good,) = [row for row in rows if "cannot be restored" not in row.text()]
    assert any("cut.graph, line 1" in row.text() for row in rows)
    good.setCheckState(Qt.Unchecked)
    assert not dialog.restore.isEnabled()
    dialog.discard.click()
    assert [each.name for each in copies(editor)] == ["good.graph"]
    dialog.later.click()
    assert Claim(*copies(editor)).take_over()


def test_restoring_replaces_neither_other_changes_nor_a_newer_file(editor):
    path = editor.open(SUM).document.path
    set_b(editor, 1)
    leave_copy(editor, "first.graph")
    set_b(editor, 2)
    leave_copy(editor, "second.graph")
    os.utime(editor.recovery / "first.graph", (0, 0))
    editor.document.history.setClean()
    replace_file(path, 9)
    offer(editor).restore.click()
    first, second = (each.document for each in editor.window.tabs.canvases)
    assert [each.graph.nodes["sum"].inputs["b"] for each in (first, second)] == [1, 2]
    assert (first.path, second.path) == (path, None)
    editor.window.files.open(path)
    look_at_disk(editor)
    assert "changed on disk" in notice(editor, "File on disk").label.text()


def test_an_unwritable_recovery_folder_is_reported_and_work_goes_on(editor):
    editor.recovery.write_text("in the way")
    editor.open(SUM)
    assert "will not work" in editor.canvas.banner.text()
    set_b(editor, 1)
    wait_until(lambda: notice(editor, "Autosave"))
    assert str(editor.recovery) in notice(editor, "Autosave").label.text()
    assert editor.result()[0, 0, 0] == 1.25
    editor.recovery.unlink()
    set_b(editor, 2)
    wait_until(lambda: copies(editor) and not notice(editor, "Autosave"))


def test_a_playing_graph_is_marked_once_and_a_resting_one_not_at_all(editor, monkeypatch):
    def marks():
        return list(editor.recovery.glob("*.running/*"))

    editor.open({"now": node("time"), "result": write("now", "r32f", size=[2, 2])})
    wait_until(lambda: not marks())
    touched, touch = [], pausing._touch
    monkeypatch.setattr(pausing, "_touch", lambda file: (touched.append(file), touch(file)))
    playback = editor.document.playback
    playback.play()
    wait_until(lambda: playback.moment.frame > 20)
    assert len(touched) == 1 and marks() == touched
    editor.window.menus.actions["Pause Computing"].trigger()
    frame = playback.moment.frame
    wait_until(lambda: not marks())
    assert playback.moment.frame == frame


def test_a_pause_follows_its_tab_and_its_file_and_refuses_to_measure_or_export(editor):
    switch = editor.window.menus.actions["Pause Computing"]
    paused = editor.open(SUM).document
    press("Ctrl+F5")
    set_b(editor, 1)
    for name in ("Export Image", "Export Image Sequence", "Profile the Baked Shader"):
        editor.canvas.banner.clear()
        editor.window.menus.actions[name].trigger()
        assert "paused" in editor.canvas.banner.text()
    assert switch.isChecked() and editor.result()[0, 0, 0] == 0.75
    editor.window.files.save_to(paused, editor.folder / "renamed.graph")
    editor.window.files.close(editor.canvas)
    editor.open("example:grayscale")
    assert not switch.isChecked() and editor.document.shown.picture
    editor.open(editor.folder / "renamed.graph")
    assert switch.isChecked() and editor.document.shown.picture is None
    switch.trigger()
    assert editor.result()[0, 0, 0] == 1.25


def test_a_clean_tab_reloads_undoably_but_not_for_its_own_saves(editor):
    document = editor.open(SUM).document
    for b in (1, 2):
        replace_file(document.path, b)
        wait_until(lambda b=b: editor.nodes["sum"].inputs["b"] == b)
        assert editor.result()[0, 0, 0] == b + 0.25 and not document.is_modified
    press("Ctrl+Z")
    assert editor.nodes["sum"].inputs["b"] == 1 and document.is_modified
    press("Ctrl+S")
    set_b(editor, 5)
    look_at_disk(editor)
    os.utime(document.path, (0, 0))
    look_at_disk(editor)
    assert notice(editor, "File on disk") is None and editor.steps == 2
    assert editor.window.files.save(document)


@pytest.mark.parametrize("choice", ["Reload", "Keep Mine"])
def test_a_tab_with_changes_asks_about_a_changed_file(editor, choice):
    document = editor.open(SUM).document
    set_b(editor, 1)
    replace_file(document.path, 2)
    look_at_disk(editor)
    assert editor.nodes["sum"].inputs["b"] == 1
    notice(editor, "File on disk").buttons[choice].click()
    look_at_disk(editor)
    assert notice(editor, "File on disk") is None
    if choice == "Keep Mine":
        answer_next("Cancel")
        assert not editor.window.files.save(document)
    else:
        assert editor.nodes["sum"].inputs["b"] == 2 and not document.is_modified
        document.history.undo()
    assert editor.nodes["sum"].inputs["b"] == 1 and document.is_modified


def test_a_deleted_or_broken_file_leaves_its_tab_unsaved_until_it_is_back(editor, tmp_path):
    (folder := tmp_path / "work").mkdir()
    document = editor.open(path := save(folder / "<b>.graph", SUM)).document
    shutil.rmtree(folder)
    look_at_disk(editor)
    label = notice(editor, "File on disk").label
    assert "<b>.graph has been deleted" in label.text() and label.textFormat() == Qt.PlainText
    assert document.is_modified
    folder.mkdir()
    save(path, SUM)
    look_at_disk(editor)
    assert not document.is_modified and notice(editor, "File on disk") is None
    path.write_text("<<<<<<< ours")
    look_at_disk(editor)
    assert "line 1" in label.text() and document.is_modified
    answer_next("Save")
    notice(editor, "File on disk").buttons["Save"].click()
    assert "sum" in read_graph(path).nodes and not document.is_modified
    assert notice(editor, "File on disk") is None


def test_closing_a_tab_asks_about_text_that_is_still_being_typed(editor):
    path = editor.open(SUM).document.path
    editor.click(editor.field("sum", "b"))
    focused().setText("7")
    answer_next("Save")
    editor.window.tabs.tabCloseRequested.emit(editor.window.tabs.currentIndex())
    assert editor.canvas is None and read_graph(path).nodes["sum"].inputs["b"] == 7


def test_a_save_at_a_full_disk_says_so_and_keeps_the_file_the_changes_and_the_copy(
    editor, monkeypatch
):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = editor.open(SUM).document.path.read_bytes()
    set_b(editor, 1)
    wait_until(lambda: copies(editor))
    monkeypatch.setattr(os, "fsync", full_disk)
    press("Ctrl+S")
    assert "no space left" in editor.window.findChild(QMessageBox).text()
    assert editor.document.path.read_bytes() == before
    assert editor.document.is_modified and copies(editor)


@pytest.mark.parametrize("way", ["problem", "node", "menu"])
def test_relinking_one_file_finds_those_that_moved_with_it(editor, monkeypatch, way):
    Path("new/luts").mkdir(parents=True)
    for name in ("new/a.npy", "new/b.npy", "new/here.npy", "here.npy"):
        np.save(name, data := np.ones((2, 2, 4), np.float32))
    Path("new/luts/c.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    paths = {"a": "old/a.npy", "b": "C:\\far\\b.npy", "here": "here.npy", "lost": "old/lost.npy"}
    nodes = {key: texture(path=path) for key, path in paths.items()} | {"result": write("a")}
    groups = {"g": {"nodes": {"c": node("lut", {"path": "old/luts/c.cube"})}}}
    editor.open(save(editor.folder / "g.graph", nodes, groups=groups))
    before, titles = editor.text, []

    def choose(parent, title, *_):
        titles.append(title)
        return [editor.folder / "new" / "a.npy"]

    monkeypatch.setattr(pickers, "ask_to_open", choose)
    if way == "problem":
        editor.find(editor.docks.problems, "Relink a").click()
    elif way == "node":
        editor.click(editor.field("a", "path"))
    else:
        editor.select("a")
        editor.window.menus.actions["Relink Missing File"].trigger()
    spin()
    now = {key: each.settings.get("path") for key, each in editor.document.root.every_node()}
    moved = {"a": "new/a.npy", "b": "new/b.npy", "c": "new/luts/c.cube", "result": None}
    assert now == paths | moved and titles == ["Locate a.npy"]
    np.testing.assert_array_equal(editor.result(), data)
    assert [fault.node for fault in editor.document.problems] == ["lost"]
    editor.document.history.undo()
    assert editor.text == before


def test_save_as_keeps_the_paths_of_groups_and_of_every_undo_step(editor, tmp_path):
    (tmp_path / "sub").mkdir()
    groups = {"g": {"nodes": {"inner": texture(path="b.npy")}}}
    document = editor.open(
        save(tmp_path / "g.graph", {"a": texture(path="a.npy")}, groups=groups)
    ).document
    document.edit("Delete", document.graph.without(["a"]))
    editor.window.files.save_to(document, tmp_path / "sub" / "g.graph")
    for step, expected in (("undo", ["../a.npy", "../b.npy"]), ("redo", ["../b.npy"])):
        getattr(document.history, step)()
        assert [each.settings["path"] for _, each in document.root.every_node()] == expected
    assert not document.is_modified
