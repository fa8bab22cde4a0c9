import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgraph as kg
from kernelgraph.app.compilation import Compilation
from kernelgraph.graphs.model.fileformat import format_graph, parse_graph
from kernelgraph.nodes import LIBRARY
from support import chain, node, save, texture, write

TYPED = """{"nodes": {
  "größe": {"settings": {"value": 2.0}, "type": "constant"},
  "result": {"inputs": {"value": "größe"}, "type": "write", "settings": {"size": [2.0, 1]}}
}, "version": 1.0}"""
SAVED = """{
  "version": 1,
  "nodes": {
    "größe": {"type": "constant", "settings": {"value": 2}},
    "result": {"type": "write", "settings": {"size": [2, 1]}, "inputs": {"value": "größe"}}
  }
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_typed_file_runs_and_saves_in_one_spelling(encoding, newline, tmp_path):
    path = tmp_path / "typed.GRAPH"
    path.write_bytes(TYPED.replace("\n", newline).encode(encoding))
    graph = kg.load(path)
    assert kg.compile(graph).run()["result"].tolist() == [[[2, 2, 2, 1]] * 2]
    graph.save(path)
    assert path.read_bytes() == SAVED.encode()


def test_a_change_is_a_one_line_diff(tmp_path):
    def lines(nodes):
        kg.load(save(tmp_path / "a.graph", nodes)).save(tmp_path / "a.graph")
        return (tmp_path / "a.graph").read_text().splitlines()

    before = lines(chain())
    after = lines(dict(reversed((chain() | {"n1": node("add", a="n0", b=0.5)}).items())))
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1


def test_what_is_not_understood_survives_saving(tmp_path):
    nodes = {
        "x": {"type": "future", "settings": {"a": {"b": [1]}}, "inputs": {"c": "y.z"}, "d": 1e-20}
    }
    path = save(tmp_path / "a.graph", nodes, author="\ud800")
    before = json.loads(path.read_text())
    kg.load(path).save(path)
    assert json.loads(path.read_text()) == before


@pytest.mark.parametrize(
    "spelling", ["data/my 图.npy", "data\\my 图.npy", "./data/../data/my 图.npy"]
)
def test_paths_are_relative_to_the_file_and_survive_saving_elsewhere(
    spelling, tmp_path, monkeypatch
):
    for folder in ("project/data", "elsewhere/deep"):
        (tmp_path / folder).mkdir(parents=True)
    np.save(tmp_path / "project/data/my 图.npy", np.float32([[7]]))
    save(tmp_path / "project/a.graph", {"x": texture(path=spelling), "result": write("x", "r32f")})
    monkeypatch.chdir(tmp_path)
    graph = kg.load("project/a.graph")
    monkeypatch.chdir("elsewhere")
    graph.save("deep/b.graph")
    assert '"../../project/data/my 图.npy"' in Path("deep/b.graph").read_text(encoding="utf-8")
    for each in (graph, kg.load("deep/b.graph")):
        assert kg.compile(each).run()["result"].tolist() == [[7]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"version": 1,\n "nodes": {"a" {}}}', "line 2, column 16"),
        ('{"version": 1, "nodes": {},}', "no comma before"),
        ('{"version": 1, // note\n"nodes": {}}', "no comments"),
        ('{"version": 1, "name": "C:\\photos", "nodes": {}}', "backslash"),
        ("[]", "not a graph"),
        ('{"version": 2, "nodes": {}}', "newer"),
        ('{"version": "1", "nodes": {}}', "version"),
        ('{"version": 1, "nodes": []}', "nodes"),
        ('{"version": 1, "nodes": {"a": {}}}', "node 'a'.*type"),
        ('{"version": 1, "nodes": {"a.b": {"type": "add"}}}', "dot"),
        (
            '{"version": 1, "nodes": {"a": {"type": "add"}, "a": {"type": "abs"}}}',
            "'a' appears twice",
        ),
        ('{"version": 1, "nodes": {"a": {"type": "add", "input": {}}}}', "did you mean 'inputs'"),
        ('{"version": 1, "nodes": {"a": {"type": "add", "pos": [1]}}}', "node 'a'.*pos"),
        ('{"version": 1, "nodes": {"a": {"type": "add", "inputs": {"a": NaN}}}}', "finite"),
        ('{"version": 1, "nodes": {"a": {"type": "add", "inputs": {"a": 1e999}}}}', "finite"),
        pytest.param("[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(text, cause, tmp_path):
    (tmp_path / "bad.graph").write_text(text)
    with pytest.raises(kg.FileError, match=f"bad.graph.*{cause}"):
        kg.load(tmp_path / "bad.graph")


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.graph"
    path.write_text("precious")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(kg.FileError, match="a.graph: no space"):
        kg.load("example:tint").save(path)
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


IDS = st.sampled_from(["a", "b", "c", "a.size", "b.uv", "c.", ""])
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | IDS
    | st.sampled_from(["rgba8", "r32i", "ivec2", "int", "wrap", "xy"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["input", "scale", "parameter"]), inner, max_size=2)
    ),
    max_leaves=5,
)


def entries(definition):
    return st.fixed_dictionaries(
        {"type": st.just(definition.type)},
        optional={
            "settings": st.fixed_dictionaries(
                {}, optional=dict.fromkeys(definition.settings, JSON)
            ),
            "inputs": st.fixed_dictionaries(
                {}, optional=dict.fromkeys(definition.inputs, IDS | JSON)
            ),
        },
    )


WITH_SETTINGS = [definition for definition in LIBRARY.values() if definition.settings]
ENTRY = (st.sampled_from(WITH_SETTINGS) | st.sampled_from(list(LIBRARY.values()))).flatmap(entries)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.fixed_dictionaries({"a": ENTRY, "b": ENTRY, "c": entries(LIBRARY["write"])}))
def test_any_file_either_raises_our_error_or_saves_stably(nodes):
    try:
        graph = parse_graph(json.dumps({"version": 1, "nodes": nodes}), "fuzz", Path())
        text = format_graph(graph)
        assert format_graph(parse_graph(text, "fuzz", Path())) == text
        Compilation(graph).bind({})
    except kg.Error as error:
        assert str(error)
