"""What random graphs have found in the debugger itself."""

from contextlib import closing

import numpy as np
import pytest

from kernelgraph.app.debugging.checks import find_first_nan
from kernelgraph.app.debugging.probe import Probe
from kernelgraph.app.debugging.subject import Subject
from kernelgraph.app.debugging.verify import verify
from kernelgraph.graphs.model.fileformat import read_graph
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.runtime.headless import device_thread
from kernelgraph.graphs.runtime.job import start_runner
from kernelgraph.graphs.watching.wires import Spot
from support import (
    buffer,
    expression,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    save,
    state,
    texture,
    write,
    write_buffer,
)


@pytest.fixture
def subject(tmp_path):
    return lambda nodes, **given: Subject(read_graph(save(tmp_path / "g.graph", nodes)), given)


def verified(subject, steps=1):
    thread = device_thread()
    return thread.call(lambda: verify(thread.device, subject, steps=steps))


def of_formula(subject, text, **given):
    nodes = {
        name: buffer("float" if np.ndim(each) == 1 else "vec3") for name, each in given.items()
    }
    nodes["e"] = expression(text, **{name: name for name in given})
    arrays = {name: np.float32(each) for name, each in given.items()}
    return verified(subject(nodes | {"result": write_buffer("e")}, **arrays))


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("fma(a, a, a)", {"a": np.arange(7_000_001, 7_000_201)}),
        ("mix(a, b, b)", {"a": [2**31], "b": [1]}),
        ("dot(a, b)", {"a": [[2**30, -(2**30), 1], [1, 2**30, -(2**30)]], "b": [[1, 1, 1]] * 2}),
        ("dot(a, vec3(0.5))", {"a": [[2e38, 2e38, 1e37]]}),
        ("normalize(a.xx)", {"a": np.geomspace([1e-24] * 3, [1e-21] * 3, 200)}),
        ("cosh(a) / 4", {"a": [89]}),
        ("sinh(a)", {"a": [89, -89]}),
        ("asinh(a)", {"a": [1e20, -1e30]}),
        ("acosh(a)", {"a": [1e20]}),
    ],
)
def test_a_drivers_own_formula_may_round_or_overflow(text, given, subject):
    assert of_formula(subject, text, **given).disagreement is None


@pytest.mark.parametrize("text", ["fma(a, a, a)", "mix(a, 3, a)", "dot(vec2(a), vec2(a, 2))"])
def test_plain_numbers_leave_no_doubt(text, subject):
    verdict = of_formula(subject, text, a=np.arange(-40, 40) / 4)
    assert not verdict.comparisons["result"].doubt.any()


def test_a_random_number_may_be_too_small_for_a_gpu(subject):
    nodes = {"high": buffer(), "here": node("index")}
    nodes["drawn"] = node("random", value="here.index", high="high")
    given = np.full(200, 1.5e-38, np.float32)
    assert (
        verified(subject(nodes | {"out": write_buffer("drawn")}, high=given)).disagreement is None
    )


def test_a_loop_with_a_scatter_stops_at_its_own_condition(subject):
    nodes = {
        "data": buffer(),
        "here": node("index"),
        "start": loop("x", 3, x="data"),
        "late": expression("i > 0", i="start.index"),
        "counts": node(
            "scatter",
            {"mode": "add", "size": [9]},
            at="here.index",
            condition="late",
            value="start.x",
        ),
        "stops": expression("x > 0.5", x="data"),
        "end": loop_end("start", x="start.x", until="stops"),
        "same": write_buffer("end.x"),
        "result": write_buffer("counts"),
    }
    verdict = verified(subject(nodes, data=noise(9)))
    assert verdict.disagreement is None and not verdict.loose


def test_the_hue_of_8_bit_colours_is_checked(subject):
    nodes = {"photo": texture(), "hsv": node("rgb_to_hsv", color="photo"), "result": write("hsv")}
    verdict = verified(subject(nodes, photo=noise(30, 30, 4, dtype=np.uint8)))
    assert verdict.disagreement is None and verdict.loose < verdict.elements / 20


def test_a_kernel_that_an_append_sizes_need_not_read_its_count(subject):
    nodes = {
        "x": buffer(),
        "low": node("less", a="x", b=0.5),
        "kept": node("append", value="x", condition="low"),
        "held": state("kept"),
        "next": next_state("held", "kept"),
    }
    verdict = verified(subject(nodes, x=noise(40)), steps=2)
    assert verdict.disagreement is None and verdict.elements


def test_a_watch_stays_inside_an_input_that_is_smaller_than_its_threads(subject, backend):
    nodes = {
        "photo": texture(),
        "root": node("sqrt", value="photo"),
        "shift": expression("ivec2(c.rg)", c="root"),
        "part": node("crop", {"size": [1, 3]}, value="photo", origin="shift"),
        "result": write("part"),
    }
    watched = subject(nodes, photo=np.float32([[-1, 0]]))
    found = find_first_nan(watched, lambda binding: closing(start_runner(binding, backend)))
    assert (found.node, found.times) == ("root", 3)


def test_the_probe_passes_over_a_loop_that_need_not_and_cannot_run(subject, backend):
    nodes = {
        "x": buffer("int"),
        "start": loop("u", "x", {"stored": True}, u="x"),
        "end": loop_end("start"),
        "result": write_buffer("end.iterations"),
    }
    probe = Probe(subject(nodes, x=np.int32([3, 4])))
    seen = probe.read(lambda binding: closing(start_runner(binding, backend)), [])
    assert seen[Wire("x", "element")].text == "3"


@pytest.mark.parametrize("other", ["a", "z"])
def test_a_voxel_that_an_image_uses_is_probed_in_that_image(other, subject, backend):
    nodes = {
        "here": node("volume_position"),
        "result": write("here.uvw", size=[4, 2]),
        other: write_buffer(1, length=1),
    }
    seen = Probe(subject(nodes)).read(
        lambda binding: closing(start_runner(binding, backend)), [Spot((3, 1), (4, 2))]
    )
    assert seen[Wire("here", "voxel")].text == "(3, 1, 0)"


def test_the_probe_passes_over_idle_code_that_the_backend_refuses(subject, backend):
    nodes = {
        "x": buffer("int"),
        "own": node("glsl", {"code": "int f(int n) { return missing(n); }"}, n="x"),
        "result": write_buffer("x"),
    }
    probe = Probe(subject(nodes, x=np.int32([3, 4])))
    seen = probe.read(lambda binding: closing(start_runner(binding, backend)), [])
    assert seen[Wire("x", "element")].text == "3"
