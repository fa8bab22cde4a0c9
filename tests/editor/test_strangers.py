"""A stranger's graph neither hangs the window nor puts markup into it."""

import json
import os

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel, QWidget

from kernelgraph.app.editing.selection import Selection
from support import ROOT, doubling_groups, save, texture, with_names_in, write


def test_thirty_doubling_groups_open_with_their_fault(editor, tmp_path):
    editor.open(save(tmp_path / "bomb.graph", **doubling_groups(30)))
    assert "more than 50,000 nodes" in str(editor.document.checked.diagnostics)


@pytest.mark.skipif(os.name != "posix", reason="it takes a named pipe")
def test_a_pipe_and_too_much_memory_are_faults_of_their_nodes(editor, tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe.png")
    monkeypatch.setenv("KERNELGRAPH_MEMORY", "1M")
    editor.open(save(tmp_path / "a.graph", {"a": texture(path="pipe.png"), "b": write(1)}))
    faults = {each.node: each.message for each in editor.document.shown.outcome.faults}
    assert "a pipe" in faults["a"] and "KERNELGRAPH_MEMORY" in faults["b"]


def test_names_are_never_read_as_markup(editor, tmp_path):
    document = json.loads((ROOT / "resources/examples/struct_counter.graph").read_text())
    document = with_names_in(document, lambda name: f"<i>MARK</i>{name}")
    document["nodes"]["<i>MARK</i>"] = {"type": "<i>MARK</i>", "settings": {"<i>MARK</i>": 1}}
    document["nodes"]["<i>MARK</i>p"] = {"type": "parameter"}
    editor.open(save(tmp_path / "a.graph", **document))
    shown = set()
    for key in document["nodes"]:
        editor.document.select(Selection.of(key))
        editor.settle()
        for widget in editor.window.findChildren(QWidget):
            texts = [widget.toolTip(), *(action.toolTip() for action in widget.actions())]
            if isinstance(widget, QLabel) and widget.textFormat() != Qt.PlainText:
                texts.append(widget.text())
            shown.update(text for text in texts if "MARK" in text)
    assert shown
    for text in shown:
        (page := QTextDocument()).setHtml(text)
        assert page.toPlainText().count("<i>MARK") == text.count("MARK"), text
