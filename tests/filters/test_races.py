"""Every kind of kernel, for what a GPU would not forgive. ALL_SHAPES=1 tries each of its shapes."""

import os
import re
from dataclasses import replace

import pytest

from kernelgraph.app.compilation import Compilation
from kernelgraph.graphs.compiler.glsl import emit
from kernelgraph.graphs.compiler.options import Options, Placement
from kernelgraph.graphs.compiler.pipeline import build_shader
from kernelgraph.graphs.compiler.schedule import schedule
from kernelgraph.graphs.compiler.shapes import candidates
from kernelgraph.graphs.model.fileformat import read_graph
from races import faults_in
from support import (
    buffer,
    expression,
    loop,
    loop_end,
    node,
    noise,
    parameter,
    save,
    texture,
    write,
    write_buffer,
)

PHOTO, VALUES = {"photo": noise(37, 45, 4)}, {"values": noise(9001)}


def filtering(*layers):
    nodes = {"photo": texture(), "layer0": expression("sqrt(p.x)", p="photo")}
    for at, (kind, edge, inputs) in enumerate(layers):
        nodes[f"layer{at + 1}"] = node(kind, {"edge": edge}, value=f"layer{at}", **inputs)
    return nodes | {"result": write(f"layer{len(layers)}", "r32f")}


def along_values(tested, **settings):
    return {"values": buffer(), "tested": tested, "result": write_buffer("tested", **settings)}


def exchanges_around_a_loop(count):
    return along_values(node("exchange", value="end", local_index="other"), group_size=[64]) | {
        "thread": node("invocation"),
        "other": expression("63 - int(i)", i="thread.local_index"),
        "count": parameter(count, "int"),
        "first": node("exchange", value="values", local_index="other"),
        "again": loop("x", "count", x="first"),
        "inner": node("exchange", value="again.x", local_index="other"),
        "end": loop_end("again", x="inner"),
    }


def blur(edge, sigma=1):
    return "gaussian_blur", edge, {"sigma": sigma}


TABLES = {"a": texture(), "b": texture(), "c": node("matmul", a="a", b="b")}
TOTAL = {"photo": texture(), "sum": node("reduce", value="photo"), "result": write_buffer("sum")}
CASES = {
    "stencil": (filtering(("laplacian", "clamp", {})), PHOTO),
    "tile": (filtering(blur("clamp")), PHOTO),
    "stacked tiles": (filtering(blur("mirror"), ("laplacian", "zero", {})), PHOTO),
    "wrapping tiles": (filtering(("laplacian", "clamp", {}), blur("wrap")), PHOTO),
    "tiles around a tiny image": (filtering(blur("wrap")), {"photo": noise(1, 2, 4)}),
    "runs": (filtering(blur("mirror", 30)), PHOTO),
    "a tile of an input": (
        {"photo": texture(), "smooth": node("bilateral", value="photo", spatial_sigma=1)}
        | {"result": write("smooth")},
        PHOTO,
    ),
    "product": (TABLES | {"result": write("c", "r32f")}, {"a": noise(67, 37), "b": noise(37, 9)}),
    "image total": (TOTAL, PHOTO),
    "bins": (along_values(node("histogram", value="values")), VALUES),
    "scan": (along_values(node("prefix_sum", value="values")), VALUES),
    "sort": (along_values(node("sort", keys="values")), {"values": noise(4500)}),
    "exchanges": (exchanges_around_a_loop(3), {"values": noise(100)}),
    "exchanges around no iteration": (exchanges_around_a_loop(0), {"values": noise(100)}),
}


@pytest.fixture
def bound(tmp_path):
    """Its wires are in tiles wherever they fit."""

    def bind(nodes, data):
        compilation = Compilation(read_graph(save(tmp_path / "g.graph", nodes)))
        shader = build_shader(compilation.checked, Options(forced=lambda _: Placement.TILE))
        return compilation.bind(data).with_shader(shader)

    return bind


def edited(binding, text):
    assert text != binding.shader.text
    return replace(binding, shader=replace(binding.shader, text=text))


@pytest.mark.parametrize("case", CASES)
def test_kernels_are_sound(bound, case):
    binding = bound(*CASES[case])
    plan = binding.shader.plan
    offers = {kernel.name: candidates(kernel) for kernel in plan.kernels}
    # A sweep's second shape has few rows, which Mesa compiles several times as fast.
    quick = [int(case in ("scan", "sort"))]
    for turn in range(max(map(len, offers.values()))) if os.environ.get("ALL_SHAPES") else quick:
        shapes = {name: each[turn % len(each)] for name, each in offers.items()}
        assert not faults_in(binding.with_shader(emit(schedule(plan.program, shapes), {}))), shapes


@pytest.mark.parametrize("case", ["stencil", "product", "bins"])
def test_the_check_misses_no_barrier(bound, case):
    binding = bound(*CASES[case])
    text = binding.shader.text
    barriers = list(re.finditer(r"barrier\(\);", text))
    assert barriers
    for found in barriers:
        faults = faults_in(edited(binding, text[: found.start()] + text[found.end() :]))
        assert any("race on" in fault for fault in faults)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("bins[at] = uint(0);", "if (at != 9) bins[at] = uint(0);", "nothing has set"),
        ("atomicAdd(bins[", "atomicAdd(bins[1 + ", "index outside bins"),
        ("end - 1);", "end);", "index outside values"),
        ("int end =", "if (me == 9) return;\nint end =", "only some threads"),
        ("atomicAdd(tested_buffer[at], bins[at])", "tested_buffer[at] = 1u", "race on tested"),
    ],
)
def test_the_check_finds_other_faults(bound, old, new, fault):
    binding = bound(*CASES["bins"])
    faults = faults_in(edited(binding, binding.shader.text.replace(old, new)))
    assert any(fault in each for each in faults)
