"""`verify` finds planted faults at their node, and takes no rounding for one."""

import numpy as np
import pytest

from faults import planted, wrong_sqrt
from kernelgraph.app.debugging.subject import Subject
from kernelgraph.app.debugging.verify import verify
from kernelgraph.app.examples import example_names
from kernelgraph.graphs.compiler.teamwork import sweeps
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.spelling import BuiltIn
from kernelgraph.graphs.model.fileformat import read_graph
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    buffer,
    expression,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    save,
    small_example,
    state,
    texture,
    write,
    write_buffer,
)

PHOTO = noise(19, 37, 4)
START = {"photo": texture(), "here": node("position")}


def verified(graph, steps=1, **given):
    thread = device_thread()
    return thread.call(lambda: verify(thread.device, Subject(graph, given), steps=steps))


@pytest.fixture
def check(tmp_path):
    def run(nodes, steps=1, top=None, **given):
        given = {"photo": PHOTO} | given if "photo" in nodes else given
        graph = read_graph(save(tmp_path / "g.graph", nodes, **(top or {})))
        return verified(graph, steps, **given)

    return run


@pytest.mark.parametrize("name", example_names())
def test_every_example_passes(name, tmp_path):
    verdict = verified(read_graph(small_example(name, tmp_path)))
    assert verdict.disagreement is None and not any(verdict.unchecked.values())
    assert verdict.loose < verdict.elements * {"terrain": 0.8, "ray_march": 0.95}.get(name, 0.2)


CHAIN = START | {
    "gain": node("multiply", a="photo", b=3),
    "root": node("sqrt", value="gain"),
    "wave": node("sin", value="root"),
    "less": node("subtract", a="wave", b="photo"),
    "result": write("less", "rgba8"),
}


@pytest.mark.parametrize(
    ("op", "spelling", "culprit"),
    [
        (ops.SQRT, BuiltIn("inversesqrt"), "root"),
        (ops.SIN, BuiltIn("cos"), "wave"),
        (ops.SUBTRACT, ops.ADD.glsl, "less"),
        (ops.MULTIPLY, ops.DIVIDE.glsl, "gain"),
        (ops.ROUND_TO_8_BITS, BuiltIn("floor"), "result"),
    ],
)
def test_a_planted_fault_is_found_at_its_node(op, spelling, culprit, check):
    assert check(CHAIN).disagreement is None
    with planted(op, spelling):
        assert check(CHAIN).disagreement.node == culprit


def test_it_gives_the_place_and_both_values(check):
    photo = np.full((190, 370), 0.25, np.float32)
    photo[150, 31] = 3
    with wrong_sqrt("x > 8.0"):
        verdict = check(CHAIN | {"result": write("less")}, photo=photo)
    found = verdict.disagreement
    assert (found.node, found.where.spot.place) == ("root", (31, 150))
    np.testing.assert_allclose([found.gpu[0], found.reference[0]], [3.01, 3], rtol=1e-6)
    (picture,) = verdict.comparisons.values()
    assert np.flatnonzero(picture.is_wrong).tolist() == [150 * 370 + 31]


def test_a_fault_before_a_filter_and_inside_a_group(check):
    inner = {
        "x": node("group_input"),
        "root": node("sqrt", value="x"),
        "y": node("group_output", value="root"),
    }
    nodes = START | {
        "use": node("group", {"group": "Root"}, x="photo"),
        "blur": node("gaussian_blur", value="use", sigma=1),
        "result": write("blur"),
    }
    with wrong_sqrt("true"):
        found = check(nodes, top={"groups": {"Root": {"nodes": inner}}}).disagreement
    assert found.node == "use.root"


@pytest.mark.parametrize("stored", [False, True])
def test_a_fault_in_a_late_iteration(stored, check):
    nodes = START | {
        "start": loop("total", 20, {"stored": stored}, total="photo"),
        "number": node("convert", {"to": "float"}, value="start.index"),
        "root": node("sqrt", value="number"),
        "more": node("add", a="start.total", b="root"),
        "end": loop_end("start", total="more"),
        "result": write("end.total"),
    }
    with wrong_sqrt("x > 12.5"):
        found = check(nodes).disagreement
    assert found.node == "root" and found.reference == np.sqrt(np.float32(13))
    assert found.where.iterations == {"start": 13}


def test_a_fault_in_a_late_step(check):
    nodes = {
        "age": state(size=[4, 4]),
        "root": node("sqrt", value="age"),
        "older": expression("r * r + 1", r="root"),
        "next": next_state("age", "older"),
    }
    with wrong_sqrt("x > 2.5"):
        assert check(nodes, steps=3).disagreement is None
        found = check(nodes, steps=9).disagreement
    assert (found.node, found.step) == ("root", 4)


@pytest.mark.parametrize("kind", ["prefix_sum", "reduce"])
def test_a_fault_in_a_kernel_that_is_no_op(kind, check, monkeypatch):
    nodes = {"x": buffer(), "sums": node(kind, value="x"), "result": write_buffer("sums")}
    assert check(nodes, x=noise(9000)).disagreement is None
    monkeypatch.setattr(sweeps, "_joined", lambda mode, one, other: f"{one} + 1.001 * {other}")
    assert check(nodes, x=noise(9000)).disagreement.node == "sums"


@pytest.mark.parametrize(
    "text",
    [
        "floor(c * 255)",
        "step(0.2, c)",
        "floor(sin(c * 40) * 1000)",
        "fract(c * 51 + asin(c))",
        "select(acos(c) < 0.5, 100, 0)",
        "vec4(sample(c, ivec2(c.rg * 255) % 19).r)",
        "vec4(floor(uv * 37), floor(uv * 19))",
        "c / (c - 0.2) * 0",
        "pow(c - 0.5, c) + log(c)",
        "fract(sin(c * 12.9898) * 43758.5453)",
    ],
)
def test_rounding_before_a_jump_is_no_fault(text, check):
    inputs = {"uv": "here.uv"} if "uv" in text else {"c": "photo"}
    nodes = START | {"e": expression(text, **inputs), "result": write("e", size=[74, 38])}
    levels = np.resize(np.arange(256, dtype=np.uint8), (38, 74, 4))
    assert check(nodes, photo=levels).disagreement is None


def test_a_fault_before_a_floor_is_still_found(check):
    nodes = CHAIN | {"bands": expression("floor(r * 20)", r="root"), "result": write("bands")}
    with wrong_sqrt("true"):
        assert check(nodes).disagreement.node == "root"


def test_what_depends_on_glsl_or_on_colliding_writes_is_unchecked(check):
    nodes = START | {
        "own": node("glsl", {"code": "vec4 f(vec4 c) { return c * 2.0; }"}, c="photo"),
        "coded": write("own"),
        "root": node("sqrt", value="photo"),
        "plain": write("root"),
        "i": node("index"),
        "half": expression("i / 2", i="i"),
        "slot": node("convert", {"to": "int"}, value="half"),
        "pairs": node("scatter", {"size": 50, "threads": 100}, at="slot", value="i"),
        "raced": write_buffer("pairs"),
        "apart": node("scatter", {"size": 100, "threads": 100}, at="i", value="half"),
        "safe": write_buffer("apart"),
    }
    verdict = check(nodes)
    assert verdict.disagreement is None
    assert {name: cause for name, cause in verdict.unchecked.items() if cause} == {
        "coded": "it depends on glsl node 'own', which NumPy cannot run",
        "raced": "it depends on 50 colliding writes of node 'pairs'",
    }
    with wrong_sqrt("true"):
        assert check(nodes).disagreement.node == "root"


def test_the_command(tmp_path, cli):
    np.save(tmp_path / "photo.npy", PHOTO)
    line = ["verify", save(tmp_path / "g.graph", CHAIN), "--in", f"photo={tmp_path / 'photo.npy'}"]
    status, text, _ = cli(*line)
    assert status == 0 and "output 'result': agrees" in text and "703 values" in text
    with planted(ops.SIN, BuiltIn("cos")):
        status, _, errors = cli(*line)
    assert status == 1 and "node 'wave'" in errors and "pixel (" in errors and "NumPy (" in errors


@pytest.mark.parametrize("height", [19, 600])
@pytest.mark.parametrize("first_row", [0, 17])
def test_it_names_the_first_place_that_is_wrong(height, first_row, check):
    photo = np.ones((height, 37, 4), np.float32)
    photo[:first_row] = 0
    with wrong_sqrt("x > 1.0"):
        found = check(CHAIN | {"result": write("less")}, photo=photo).disagreement
    assert (found.node, found.where.spot.place) == ("root", (0, first_row))
