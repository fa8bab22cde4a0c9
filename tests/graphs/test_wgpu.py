"""The wgpu backend. With KERNELGRAPH_TEST_BACKENDS=wgpu, the tests of the nodes run on it too."""

import json
from contextlib import closing

import numpy as np
import pytest

import kernelgraph as kg
from glsl_samples import SAMPLES
from kernelgraph.app.debugging.subject import Subject
from kernelgraph.app.debugging.verify import verify
from kernelgraph.app.examples import open_graph
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.runtime import slicing
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    buffer,
    command,
    compiled,
    expression,
    filtering_tolerance,
    loop,
    loop_end,
    need_mesa,
    next_state,
    node,
    noise,
    parameter,
    state,
    texture,
    write,
    write_buffer,
)


def coded(code):
    ports = {port: port for port in ("photo", "grey") if f"sampler2D {port}" in code}
    nodes = {
        "photo": texture(),
        "grey": texture(),
        "own": node("glsl", {"code": code}, c="photo", **ports),
    }
    return compiled(nodes | {"result": write("own")})


@pytest.mark.parametrize("name", SAMPLES)
def test_users_glsl_gives_what_opengl_makes_of_it(name):
    program, given = coded(SAMPLES[name]), {"photo": noise(9, 13, 4), "grey": noise(9, 13, seed=1)}
    expected, result = (program.run(given, backend=each)["result"] for each in ("gl", "wgpu"))
    assert np.isfinite(expected).all() and expected.std() > 0.1
    samples = 3 if name == "textures" else 0
    tolerance = 2e-4 + samples * filtering_tolerance()
    np.testing.assert_allclose(result, expected, rtol=2e-4, atol=tolerance)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return nowhere;", "'nowhere' is not declared"),
        ("return c.xy;", "expected vec4, not vec2"),
        ("return c + c.xy;", r"there is no vec4 \+ vec2"),
        ("double d = 1.0; return c;", "no type 'double'"),
        ("return dFdx(c);", r"no function dFdx\(vec4\)"),
        ("return f(c);", "calls itself"),
    ],
)
def test_a_fault_in_users_glsl_has_its_node_and_line(body, cause):
    line = 1 if "itself" in cause else 2
    with pytest.raises(kg.GraphError, match=f"node 'own': line {line}, .*{cause}"):
        coded(f"vec4 f(vec4 c) {{\n{body}\n}}").run({"photo": noise(2, 2, 4)}, backend="wgpu")


@pytest.mark.parametrize(
    "name", ["auto_levels", "cloth", "emitter", "glass_blocks", "sort", "unsharp"]
)
def test_examples_verify(name):
    graph, thread = open_graph(f"example:{name}"), device_thread("wgpu")
    subject = Subject(graph, {"photo": noise(19, 37, 4)} if "photo" in graph.nodes else {})
    verdict = thread.call(lambda: verify(thread.device, subject))
    assert verdict.disagreement is None and verdict.loose < verdict.elements / 5


@pytest.mark.parametrize("held", FORMATS.values(), ids=str)
def test_every_format_is_uploaded_updated_in_place_and_read(held):
    nodes = {"image": texture(format=str(held)), "twice": node("add", a="image", b="image")}
    program = compiled(nodes | {"result": write("twice", str(held), name="image")})
    image = (np.arange(5 * 7 * held.channels) % 50).astype(held.dtype).reshape(5, 7, -1).squeeze()
    with program.bind({"image": image}, backend="wgpu") as job:
        job.step()
        job.upload("image", image[:2, :3], at=(4, 1))
        job.step()
        expected = image * 4
        expected[1:3, 4:] = image[:2, :3] * 2
        np.testing.assert_array_equal(job.read("image"), expected)


def test_bools_and_matrices_in_buffers_and_uniforms():
    structs = {"Item": [["on", "bool"], ["turn", "mat3x2"], ["flags", "bvec3"], ["at", "vec3"]]}
    nodes = {
        "items": buffer("Item"),
        "old": node("break_struct", value="items"),
        "flip": parameter(False, "bool"),
        "on": node("not_equal", a="old.on", b="flip"),
        "new": node("set_field", {"field": "on"}, value="items", to="on"),
        "result": write_buffer("new"),
    }
    items = {"on": [True, False], "turn": noise(2, 2, 3), "at": noise(2, 3)}
    items["flags"] = [[True, False, True], [False, False, True]]
    program = compiled(nodes, structs=structs)
    result = program.run({"items": items, "flip": True}, backend="wgpu")["result"]
    for name, values in (items | {"on": [False, True]}).items():
        np.testing.assert_array_equal(result[name], values)


def test_each_of_many_steps_has_its_own_clock_and_is_timed():
    nodes = {
        "clock": node("frame"),
        "sum": state(type="int", size=3),
        "more": node("add", a="sum", b="clock.frame"),
        "next": next_state("sum", "more"),
    }
    with compiled(nodes).bind(backend="wgpu") as job:
        job.profiler.enable()
        job.step(1500)
        assert job.read("sum").tolist() == [sum(range(1500))] * 3
        (times,) = job.profiler.kernels()
        assert (job.backend, times.count, times.warm_up_count) == ("wgpu", 1499, 1)
        assert times.min_ms > 0 and job.profiler.timer == "timestamp queries"


def counting():
    nodes = {
        "count": parameter(3, "int"),
        "i": node("index"),
        "start": loop("sum", "count", sum="i"),
        "more": node("bit_xor", a="start.sum", b="start.index"),
        "end": loop_end("start", sum="more"),
    }
    return compiled(nodes | {"result": write_buffer("end.sum", length=5000)})


def test_slices_make_one_span_and_the_whole_result(monkeypatch):
    monkeypatch.setattr(device_thread("wgpu").device, "pacing", slicing.Pacing(0, 0, 1))
    with counting().bind({"count": 7}, backend="wgpu") as job:
        job.profiler.enable()
        job.step(3)
        np.testing.assert_array_equal(job.read("result"), np.arange(5000) ^ 7)
        assert job.profiler.kernels()[0].count == 2


def test_a_loop_that_mesa_cuts_off_is_refused():
    need_mesa()
    with pytest.raises(kg.GraphError, match="node 'start'.*65,535"):
        counting().run({"count": 70_000}, backend="wgpu")


def test_a_closed_runner_frees_its_storage():
    thread, binding = device_thread("wgpu"), counting()._compilation.bind({})

    def held_while_open():
        before = set(thread.device.storages)
        with closing(DeviceRunner(thread.device, binding)):
            during = thread.device.storages - before
        return len(during), thread.device.storages - before

    assert thread.call(held_while_open) == (1, set())


def test_it_is_chosen_where_opengl_cannot_compute():
    need_mesa()
    done = command("profile", "example:index_fill", "--json", MESA_GL_VERSION_OVERRIDE="4.1")
    assert (done.stderr, json.loads(done.stdout)["timer"]) == ("", "timestamp queries")


def test_a_fault_has_the_column_and_the_spelling_of_the_users_own_text():
    with pytest.raises(kg.GraphError, match="line 2, column 15: 'result' is not declared"):
        coded("vec4 f(vec4 c) {\n  return c *  result;\n}").run(
            {"photo": noise(2, 2, 4)}, backend="wgpu"
        )


def test_nan_differs_from_everything():
    nodes = {"x": buffer("vec2"), "y": expression("ivec2(x != x.yx)", x="x")}
    given = {"x": np.float32([[np.nan, 1], [1, 1], [1, 2], [np.nan, np.nan]])}
    result = compiled(nodes | {"result": write_buffer("y")}).run(given, backend="wgpu")["result"]
    assert result.tolist() == [[1, 1], [0, 0], [1, 1], [1, 1]]
