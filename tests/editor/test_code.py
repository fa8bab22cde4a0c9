"""Typing code, in the Inspector and in the window that opens from a node."""

import json

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from driver import focused, press, spin, wait_until
from kernelgraph.app.editing.code import COLUMNS, MOST_LINES, colored, excerpt
from kernelgraph.app.editing.fields import setting_fields
from kernelgraph.app.editing.refitting import Spell, with_field
from kernelgraph.app.editing.shapes import ROW, Socket
from kernelgraph.app.editor.engine.results import Outcome
from kernelgraph.app.editor.widgets.code_box import CodeBox
from kernelgraph.app.editor.widgets.code_editor import CodeWindow
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.diagnostics import Diagnostic
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.nodekit.nodedef import Fit
from kernelgraph.graphs.nodekit.nodedef import node as define
from kernelgraph.graphs.nodekit.settings import code
from kernelgraph.nodes import LIBRARY
from support import node, parameter, write


def opened(editor, text):
    formula = node("expression", {"text": text}, a="two", b="three", k=10)
    nodes = {"two": parameter(2), "three": parameter(3), "e": formula}
    return editor.open({**nodes, "result": write("e", size=[2, 2])})


@pytest.fixture
def formula(editor):
    return opened(editor, "k * a + b")


def in_inspector(editor):
    editor.select("e")
    editor.find(editor.docks.inspector, "text").setFocus()
    press("Ctrl+End")
    return focused()


def in_window(editor):
    editor.click(editor.field("e", "text"))
    wait_until(lambda: isinstance(focused(), CodeBox) and focused().window() is not editor.window)
    return focused()


either_place = pytest.mark.parametrize("open_box", [in_inspector, in_window])


def stored(editor):
    return editor.nodes["e"].settings["text"]


def retype(editor, text):
    """Replaces the text, and waits for the pause to apply it."""
    press("Ctrl+A")
    QTest.keyClicks(focused(), text)
    wait_until(lambda: stored(editor) == text, 5)


def underlined(box):
    return [
        (each.cursor.selectionStart(), each.cursor.selectedText()) for each in box.extraSelections()
    ]


def windows(editor):
    return [each for each in editor.window.findChildren(CodeWindow) if each.isVisible()]


@either_place
def test_a_spell_of_typing_is_one_step_in_which_dropped_inputs_return(formula, open_box):
    before, box = formula.text, open_box(formula)
    retype(formula, "a + c")
    assert formula.nodes["e"].inputs == {"a": Wire("two")}
    assert focused() is box and box.textCursor().position() == 5
    retype(formula, "a +")
    pins = formula.canvas.model.nodes["e"].form.pins
    assert set(pins) == {Socket("e", "a", False), Socket("e", "out", True)}
    retype(formula, "b - a * k")
    assert formula.result()[0, 0, 0] == -17 and focused() is box
    press("Ctrl+Return")
    wait_until(lambda: focused() not in (box, None))
    assert formula.steps == 1 and not windows(formula)
    press("Ctrl+Z")
    assert formula.text == before


def test_leaving_applies_at_once_and_ends_the_spell(formula):
    box = in_inspector(formula)
    press("Backspace", "1")
    formula.canvas.setFocus()
    assert stored(formula) == "k * a + 1"
    box.setFocus()
    press("Backspace", "B", "Esc")
    assert stored(formula) == "k * a + b" and formula.wires("e") == {"a": "two"}
    assert formula.steps == 2 and focused().accessibleName() == "k"
    press("Ctrl+Z", "Ctrl+Z")
    assert box.toPlainText() == "k * a + b" and formula.wires("e") == {"a": "two", "b": "three"}


@either_place
def test_undo_takes_back_typing_before_it_reaches_the_graph(formula, open_box):
    formula.document.edit("Set", formula.document.graph.with_input("e", "k", 5))
    box = open_box(formula)
    QTest.keyClicks(box, " + 1")
    wait_until(lambda: formula.steps == 2, 5)
    press("Ctrl+Z")
    assert box.toPlainText() == "k * a + b"
    press("Ctrl+Z")
    assert formula.steps == 0 and formula.nodes["e"].inputs["k"] == 10


@either_place
def test_saving_keeps_typing_that_is_unfinished(formula, open_box):
    QTest.keyClicks(open_box(formula), " * (")
    press("Ctrl+S")
    saved = json.loads(formula.document.path.read_text(encoding="utf-8"))["nodes"]["e"]
    assert saved["settings"]["text"] == "k * a + b * (" and len(saved["inputs"]) == 3


@either_place
def test_a_fault_is_underlined_and_named(editor, open_box):
    box = open_box(opened(editor, "# \U0001f600\r\n/* \U0001f600 */ k * sine(a) + b"))
    fault = box.parent().fault
    assert underlined(box) == [(18, "sine")] and box.marked_line == 1
    assert fault.isVisible() and fault.text().startswith("line 2, column 13: there is no function")
    spin(500)
    assert editor.steps == 0
    retype(editor, "a +")
    assert underlined(box) == [(2, "+")] and fault.text().startswith("line 1, column 4")
    retype(editor, "a + b")
    assert underlined(box) == [] and not fault.isVisible()
    late = Diagnostic("e", "the driver says: line 1, column 5: no")
    editor.settle().document.show_outcome(Outcome(faults=(late,)))
    assert underlined(box) == [(4, "b")] and fault.text() == late.message


@pytest.mark.parametrize("way", ["Ctrl+Tab", "theme", "input"])
def test_typing_outlives_new_rows(formula, way):
    document, box = formula.document, in_inspector(formula)
    QTest.keyClicks(box, " + c")
    if way == "theme":
        formula.window.use_theme("light")
    elif way == "input":
        formula.find(formula.docks.inspector, "k").setFocus()
    else:
        press(way)
    assert document.graph.nodes["e"].settings["text"] == "k * a + b + c"
    if way != "Ctrl+Tab":
        spin()
        assert formula.find(formula.docks.inspector, "text").toPlainText() == "k * a + b + c"
        assert formula.find(formula.docks.inspector, "c")


def test_indenting(formula):
    box = in_inspector(formula)
    press("Ctrl+A")
    for line in ("f() {", "if (a) {", "b;", "}"):
        QTest.keyClicks(box, line)
        press("Return")
    QTest.keyClicks(box, "}\tc")
    text = "f() {\n    if (a) {\n        b;\n    }\n}   c"
    assert box.toPlainText() == text
    press("Ctrl+A", "Tab")
    assert box.toPlainText() == "    " + text.replace("\n", "\n    ")
    press("Shift+Tab")
    assert box.toPlainText() == text and focused() is box


def test_the_window_is_single_and_goes_with_its_node_or_tab(formula):
    assert in_window(formula) is in_window(formula) and len(windows(formula)) == 1
    formula.document.edit("Delete", formula.document.graph.without(["e"]))
    assert not windows(formula)
    formula.document.history.undo()
    spin(50)
    formula.activate()
    document = formula.document
    QTest.keyClicks(in_window(formula), "2")
    formula.window.files.new()
    assert not windows(formula) and document.graph.nodes["e"].settings["text"] == "k * a + b2"
    assert QApplication.activePopupWidget() is None


def test_the_node_grows_with_its_text_up_to_a_limit(formula):
    in_inspector(formula)
    heights = []
    for terms in (1, 12, 60, 90):
        retype(formula, " + ".join("a" * terms))
        heights.append(formula.canvas.model.nodes["e"].form.slots[0].height)
        assert not formula.window.grab().isNull()
    assert ROW == heights[0] < heights[1] < heights[2] == heights[3] < 4.5 * ROW


@pytest.mark.parametrize(
    "text",
    [
        "d = length(uv - 0.5); mix(a, b.bgra, smoothstep(0.25, 0.5, d)) * exp(-d * d * falloff)",
        "abcdefghijkl " * 8,
        "x" * 100,
    ],
)
def test_a_node_shows_all_of_a_hundred_characters(text):
    lines = excerpt(text).splitlines()
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert len(lines) <= MOST_LINES and max(map(len, lines)) <= COLUMNS


def test_each_language_has_its_own_comments():
    def comments(is_formula):
        found = colored("a // b\n#define c /* d */", is_formula)
        return [token[0] for token in found if token.lastgroup == "code_comment"]

    assert comments(True) == ["#define c /* d */"] and comments(False) == ["// b", "/* d */"]


def test_any_setting_that_takes_ports_away_drops_their_inputs(editor):
    editor.open({"m": node("make_struct", {"type": "mat3"}, x=[1, 2, 3], z=[4, 5, 6])})
    (field,) = setting_fields("m", editor.nodes["m"], LIBRARY["make_struct"])
    editor.document.set_field(field, "mat2x3")
    assert editor.nodes["m"].inputs == {"x": [1, 2, 3]}
    assert not editor.document.checked.diagnostics


def test_wires_follow_outputs_that_go_move_and_return():
    names = code("", "p q", lambda text: tuple(text.split()))

    @define("Code", fitter=lambda settings, given: Fit(outputs=settings["code"]))
    def several(*, code: tuple[str, ...] = names) -> tuple[()]:
        return ()

    reader = Node("add", inputs={"a": Wire("s"), "b": Wire("s", "q")})
    graph, spell = Graph({"s": Node("several"), "r": reader}), Spell()
    (field,) = setting_fields("s", graph.nodes["s"], several)

    def typed(text):
        nonlocal graph
        graph = with_field(check(graph, {**LIBRARY, "several": several}), field, text, spell)
        return {port: str(wire) for port, wire in graph.nodes["r"].wires.items()}

    assert typed("p") == {"a": "s"}
    assert typed("q") == {"b": "s.q"}
    assert typed("q p") == {"a": "s.p", "b": "s.q"}
    graph = graph.with_input("r", "b", None)
    assert typed("p q") == {"a": "s.p"}
