import random

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QCheckBox

import kernelgraph as kg
from driver import enter, press, wait_until
from kernelgraph.app.editing.grouping import grouped
from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.ungrouping import ungrouped
from kernelgraph.app.editor.canvas.canvas import NODE_MIME_TYPE
from kernelgraph.app.examples import open_graph
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.diagnostics import EditError
from kernelgraph.graphs.model.fileformat import write_graph
from kernelgraph.nodes import LIBRARY
from support import node, parameter, write

CHAIN = {
    "gain": parameter(3),
    "product": node("multiply", a="gain", b=2),
    "sum": node("add", a="product", b=1),
    "result": write("sum", size=[4, 4]),
}


def value(editor):
    return editor.result()[0, 0, 0]


def drop(editor, offer, x=0, y=400):
    data = QMimeData()
    data.setData(NODE_MIME_TYPE, offer.encode())
    editor.drop(QPointF(x, y), data)


@pytest.fixture
def chain(editor):
    editor.open(CHAIN).select("product", "sum")
    press("Ctrl+G")
    return editor


def test_grouping_and_ungrouping_changes_no_pixel(grayscale):
    editor, before = grayscale, grayscale.result().copy()
    wires = {key: editor.wires(key) for key in editor.nodes}
    press("Ctrl+A", "Ctrl+G")
    assert sorted(editor.nodes) == ["group", "photo", "result"]
    np.testing.assert_array_equal(editor.result(), before)
    press("Ctrl+Shift+G")
    assert {key: editor.wires(key) for key in editor.nodes} == wires
    assert not editor.document.root.groups
    np.testing.assert_array_equal(editor.result(), before)


@pytest.mark.parametrize(
    "name", ["mandelbrot", "cloth", "emitter", "terrain", "struct_counter", "life"]
)
def test_any_part_of_an_example_can_be_grouped_and_ungrouped(name, tmp_path):
    def outputs(graph):
        write_graph(graph, tmp_path / "g.graph")
        found = kg.compile(kg.load(tmp_path / "g.graph")).run(steps=2, backend="gl")
        return {key: each.tobytes() for key, each in found.items()}

    graph, chance = open_graph(f"example:{name}"), random.Random(name)
    expected, made = outputs(graph), 0
    while made < 3:
        ends = chance.choices(sorted(graph.nodes), k=3)
        between = graph.downstream(ends) & graph.upstream(ends)
        try:
            graph, _ = grouped(check(graph, LIBRARY), Selection(frozenset(between)))
            made += 1
        except EditError:
            continue
    assert outputs(graph) == expected
    while uses := [key for key, each in graph.nodes.items() if each.type == "group"]:
        graph, _ = ungrouped(check(graph, LIBRARY), uses[0])
    assert outputs(graph) == expected


def test_a_gap_in_the_selection_is_refused_by_name(editor):
    editor.open(CHAIN | {"last": node("negate", value="sum")}).select("product", "last")
    press("Ctrl+G")
    assert "'sum' lies between" in editor.canvas.banner.text() and editor.steps == 0


def test_a_double_click_enters_and_the_breadcrumb_leads_back(chain):
    editor, crumbs = chain, chain.canvas.breadcrumb
    assert not crumbs.isVisible()
    editor.double_click(editor.title("group"))
    assert sorted(editor.nodes) == ["gain", "out", "product", "sum"]
    editor.select("sum")
    press("Ctrl+G", "I")
    assert [button.text() for button in crumbs.buttons] == ["0.graph", "Group", "Group_2"]
    editor.click(editor.field("sum", "b"))
    enter("10")
    assert value(editor) == 16
    editor.select("product")
    press("V")
    assert value(editor) == 6
    QTest.mouseClick(crumbs.buttons[0], Qt.LeftButton)
    assert editor.document.selection == Selection.of("group") and not crumbs.isVisible()
    editor.canvas.setFocus()
    press("Shift+V", "Ctrl+Z")
    assert editor.document.level == ("group", "group") and value(editor) == 7
    press("Ctrl+Z", "Ctrl+Z")
    assert editor.document.level == () and sorted(editor.nodes) == sorted(CHAIN)


def test_all_uses_follow_an_edit_and_a_renamed_port(chain):
    editor = chain
    drop(editor, "group:Group")
    editor.drag(editor.output("group"), editor.input("Group", "gain"))
    editor.drag(editor.output("Group"), editor.input("result", "value"))
    assert value(editor) == 15
    editor.double_click(editor.title("Group"))
    editor.click(editor.field("product", "b"))
    enter("1")
    for old, new in (("gain", "x"), ("out", "y")):
        editor.select(old)
        press("F2")
        enter(new)
    press("U")
    assert editor.wires("Group") == {"x": "group.y"} and value(editor) == 5
    editor.find(editor.docks.inspector, "group name").setFocus()
    enter("Line")
    editor.window.files.save(editor.document)
    assert '"Line": {' in editor.document.path.read_text()
    assert kg.compile(kg.load(editor.document.path)).run()["result"][0, 0, 0] == 5


def test_a_group_cannot_be_put_inside_itself(chain):
    press("I")
    steps = chain.steps
    drop(chain, "group:Group")
    assert "Group 'Group' contains itself" in chain.canvas.banner.text() and chain.steps == steps


def test_a_fault_inside_shows_on_the_group_and_leads_in(chain):
    editor = chain
    press("I")
    graph = editor.document.graph
    editor.document.edit(
        "", graph.with_input("sum", "b", [1, 2]).with_input("product", "b", [1, 2, 3])
    )
    press("U")
    assert editor.canvas.model.nodes["group"].problem.startswith("in 'sum': input 'a' is vec3")
    problems = editor.docks.problems.list
    problems.itemClicked.emit(problems.item(0))
    assert (editor.document.level, editor.document.selection) == (("group",), Selection.of("sum"))


def shelf(editor, title):
    (found,) = editor.docks.palette.list.findItems(title, Qt.MatchExactly) or [None]
    return [found.child(row).text(0) for row in range(found.childCount())] if found else []


def test_a_group_in_the_library_serves_other_graphs(chain, tmp_path):
    editor = chain
    editor.window.menus.actions["Save Group to Library"].trigger()
    assert shelf(editor, "My library") == shelf(editor, "Groups") == ["Group"]
    editor.open(CHAIN).select("product")
    press("Ctrl+G")
    for y in (400, 600):
        drop(editor, "library:Group.graph", y=y)
    assert sorted(editor.document.root.groups) == ["Group", "Group_2"]
    editor.drag(editor.output("sum"), editor.input("Group_2", "gain"))
    editor.drag(editor.output("Group_2"), editor.input("result", "value"))
    assert value(editor) == 15
    (tmp_path / "library" / "Broken.graph").write_text("{")
    wait_until(lambda: "Broken" in shelf(editor, "My library"))
    drop(editor, "library:Broken.graph")
    assert "Broken.graph, line 1" in editor.canvas.banner.text()


def test_a_copied_group_brings_its_nodes_along(chain):
    editor = chain
    press("Ctrl+X")
    assert not editor.document.root.groups
    editor.window.files.new()
    press("Ctrl+V", "V")
    assert value(editor) == 1


def test_a_keyword_inside_a_group_is_in_the_parameters_panel(editor):
    editor.open("example:terrain")
    editor.docks.go_to(editor.docks.parameters)
    editor.docks.parameters.findChild(QCheckBox).click()
    assert "sampler2D" in editor.settle().document.shown.shader.text


def test_a_loop_is_added_with_its_end_and_viewed_in_its_first_iteration(editor):
    editor.open(CHAIN)
    drop(editor, "loop", *editor.wire("result", "value").toTuple())
    assert editor.wires("loop") == {"value": "sum"} and editor.wires("result") == {
        "value": "loop_end.value"
    }
    drop(editor, "add", *editor.wire("loop_end", "value").toTuple())
    editor.click(editor.field("add", "b"))
    enter("2")
    assert value(editor) == 7 + 8 * 2
    assert [zone.node_ids for zone in editor.canvas.model.zones] == [{"loop", "add", "loop_end"}]
    editor.select("add")
    press("V")
    assert value(editor) == 9
    press("Shift+V")
    editor.click(editor.field("loop", "carries"))
    enter("value, other")
    assert value(editor) == 23 and editor.output("loop_end", "other")
