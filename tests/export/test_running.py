"""An export is proven by running it. With KERNELGRAPH_ALL_EXPORTS=1, every one is."""

import os

import numpy as np
import pytest

import kernelgraph as kg
from export_cases import EXAMPLES, FEATURES, Case
from exported import RUNNABLE, assert_alike, export, run_export
from kernelgraph.app.examples import example_names
from support import save

STEPS = 2
CASES = {**dict.fromkeys(example_names(), Case()), **EXAMPLES, **FEATURES}
# What the features leave out: tiles, products, sweeps, keywords, and an example's own picture.
USUAL_EXAMPLES = {
    "python": ["grayscale", "terrain", "matmul", "auto_levels"],
    "glsl": ["grayscale", "matmul", "prefix_sum"],
    "spirv": ["unsharp"],
    "hlsl": ["unsharp", "matmul", "sort", "histogram"],
    "wgsl": ["unsharp", "prefix_sum"],
}
IS_EVERY_ONE = bool(os.environ.get("KERNELGRAPH_ALL_EXPORTS"))
_expected = {}


def graph_of(name, folder):
    case = CASES[name]
    for file, content in case.files.items():
        if isinstance(content, str):
            (folder / file).write_text(content)
        else:
            np.save(folder / file, content)
    return save(folder / "a.graph", case.nodes, **case.top) if case.nodes else f"example:{name}"


@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, target)
        for name in CASES
        for target in RUNNABLE
        if IS_EVERY_ONE or name in (*FEATURES, *USUAL_EXAMPLES[target])
    ],
)
def test_an_export_gives_what_the_product_does(name, target, tmp_path):
    case, graph = CASES[name], graph_of(name, tmp_path)
    if name not in _expected:
        program = kg.compile(kg.load(graph))
        _expected[name] = program.run({**case.arrays, **case.values}, steps=STEPS, backend="gl")
    (folder := tmp_path / "elsewhere").mkdir()
    wanted = _expected[name]
    got = run_export(graph, target, folder, case.arrays, case.values, list(wanted), STEPS)
    assert wanted and got.keys() == wanted.keys()
    for output in wanted:
        order = np.sort if output in case.unordered else np.asarray
        print("output", repr(output))
        assert_alike(order(got[output]), order(wanted[output]), case.room, case.stray_share)


@pytest.mark.parametrize("name", CASES if IS_EVERY_ONE else ["layout", "own_code", "names"])
def test_metal_is_generated_with_a_name_for_each_block(name, tmp_path):
    text = export(graph_of(name, tmp_path), "msl", tmp_path).read_text(encoding="ascii")
    entries = [line for line in text.split("\n") if line.startswith("kernel void main0(")]
    assert entries and not any("& _" in line.replace("__restrict ", "") for line in entries)
