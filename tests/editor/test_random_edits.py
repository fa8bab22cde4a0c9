import random

import numpy as np
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from driver import press, spin
from kernelgraph.app.examples import copy_example
from kernelgraph.graphs.files.data import write_data
from random_edits import RandomUser
from support import noise


def assert_canvas_matches_graph(editor):
    scene, graph = editor.canvas.model, editor.document.graph
    assert (
        scene.nodes.keys() == graph.nodes.keys() and scene.comments.keys() == graph.comments.keys()
    )
    assert {target[:2]: item.source.node for target, item in scene.wires.items()} == {
        (reader, port): wire.node for wire, reader, port in graph.wires()
    }
    for item in scene.wires.values():
        assert item.isVisible()
        assert item.path().pointAtPercent(0) == scene.socket_point(item.source)
        assert item.path().currentPosition() == scene.socket_point(item.target)


def test_500_random_edits_undo_to_the_first_file_and_redo_to_the_last(editor, tmp_path):
    path = copy_example("tint", tmp_path)[-1]
    write_data(tmp_path / "sample.png", noise(24, 32, 3, dtype=np.uint8))
    first = path.read_bytes()
    editor.open(path)
    faults = set()
    editor.document.shown.outcome_changed.connect(
        lambda: faults.update(editor.document.shown.outcome.faults)
    )
    user, texts = RandomUser(editor, random.Random(7)), [editor.text]
    while editor.steps < 500:
        user.act()
        assert editor.steps == len(texts) - 1 + (editor.text != texts[-1])
        if editor.steps == len(texts):
            texts.append(editor.text)
            assert_canvas_matches_graph(editor)
            if editor.steps % 4 == 0 and editor.nodes:
                editor.select(user.random.choice(sorted(editor.nodes)))
                press("V")
                editor.settle()
        spin()
    assert len(editor.document.measurements.track.runs) > 50
    assert not [fault for fault in faults if "driver" in fault.message]

    editor.canvas.setFocus()
    press("Ctrl+S")
    last = path.read_bytes()
    for text in reversed(texts[:-1]):
        press("Ctrl+Z")
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)  # as its event loop would
        assert editor.text == text
        assert_canvas_matches_graph(editor)
    press("Ctrl+S")
    assert path.read_bytes() == first
    for _ in range(500):
        press("Ctrl+Y")
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
    press("Ctrl+S")
    assert path.read_bytes() == last != first
