"""File > Run to Files, with the real command in its own process."""

import shlex

import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

from driver import wait_until
from kernelgraph.app.editing.edits import renamed
from support import expression, next_state, node, noise, parameter, state, texture, write

SCALED = {
    "photo": texture(path="first.npy"),
    "gain": parameter(2),
    "scaled": node("multiply", a="photo", b="gain"),
    "result": write("scaled"),
}


@pytest.fixture
def scaling(editor):
    np.save(editor.folder / "first.npy", noise(3, 5, 4))
    return editor.open(SCALED)


def dialog_of(editor):
    return editor.window.files.run_to_files(editor.document)


def ran(dialog):
    dialog.button.click()
    wait_until(lambda: dialog.run is None)
    return dialog.message.text()


def test_a_folder_runs_with_the_unsaved_graph_and_goes_on_past_a_bad_file(scaling):
    (shots := scaling.folder / "my shots").mkdir()
    for seed in (1, 2):
        np.save(shots / f"{seed}.npy", noise(4, 6, 4, seed=seed))
    (shots / "bad.npy").write_text("no array")
    scaling.document.edit("Rename", renamed(scaling.document.graph, "gain", "-k = 1"))
    dialog = dialog_of(scaling)
    dialog.inputs["photo"].setText(f'"{shots}"')
    assert dialog.outputs["result"].text().endswith("/{stem}.png")
    dialog.outputs["result"].setText("out/{stem}.npy")
    dialog.parameters["-k = 1"].setText("0,5")
    assert ran(dialog) == "2 of 3 written"
    command, *messages = dialog.log.toPlainText().splitlines()
    assert "--set=-k = 1=0.5" in shlex.split(command) and "bad.npy" in messages[-1]
    for seed in (1, 2):
        written = np.load(scaling.folder / f"out/{seed}.npy")
        np.testing.assert_array_equal(written, noise(4, 6, 4, seed=seed) / 2)


def test_the_graphs_own_files_are_found_and_an_old_output_is_asked_about(scaling, monkeypatch):
    (target := scaling.folder / "old.npy").write_text("precious")
    dialog = dialog_of(scaling)
    dialog.outputs["result"].setText("old.npy")
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.Cancel)
    ran(dialog)
    assert target.read_text() == "precious"
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.Save)
    assert ran(dialog) == "1 of 1 written"
    np.testing.assert_array_equal(np.load(target), noise(3, 5, 4) * 2)


def test_what_is_wrong_is_said_before_anything_runs(scaling):
    dialog = dialog_of(scaling)
    dialog.parameters["gain"].setText("much")
    assert "'gain'" in ran(dialog)
    dialog.parameters["gain"].clear()
    dialog.inputs["photo"].setText("nowhere/*.png")
    assert "No file matches" in ran(dialog)
    dialog.outputs["result"].clear()
    assert "at least one output" in ran(dialog)
    assert not dialog.log.toPlainText()


def test_stop_ends_the_process_and_writes_nothing(editor):
    spin = {"x": state(1, size=[512, 512]), "y": expression("sin(x)", x="x")}
    dialog = dialog_of(editor.open(spin | {"advance": next_state("x", "y")}))
    dialog.steps.setValue(1_000_000)
    dialog.button.click()
    assert dialog.button.text() == "&Stop"
    assert ran(dialog) == "0 of 1 written"
    assert dialog.button.text() == "&Run" and not list(editor.folder.glob("*.png"))


def test_the_command_names_only_a_graph_that_the_command_line_can_open(editor):
    def command(edit):
        editor.document.edit("Rename", edit(editor.document.graph))
        dialog = dialog_of(editor)
        dialog.outputs["result"].setText(str(editor.folder / f"{editor.steps}.png"))
        assert ran(dialog) == "1 of 1 written"
        line = dialog.log.toPlainText().splitlines()[0]
        dialog.reject()
        return shlex.split(line, comments=True)[2], "once the graph is saved" in line

    editor.window.files.open("example:grayscale")
    assert command(lambda graph: graph) == ("example:grayscale", False)
    assert command(lambda graph: renamed(graph, "photo", "other")) == ("GRAPH", True)


@pytest.mark.parametrize(
    ("wire", "is_asked"),
    [(0.5, False), ("clock.seconds", True), ("count.frame", True), ("count.substep", True)],
)
def test_steps_are_asked_for_only_where_they_change_something(editor, wire, is_asked):
    clocks = {"clock": node("time"), "count": node("frame")}
    editor.open(clocks | {"result": write(wire, size=[2, 2])})
    assert (
        dialog_of(editor).steps.isVisible() == editor.document.shown.outcome.is_animated == is_asked
    )
