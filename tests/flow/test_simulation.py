import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    buffer,
    compiled,
    expression,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    save,
    state,
    texture,
    validate_all,
    write,
    write_buffer,
)


def growing(**settings):
    return {
        "x": state(1, **{"size": [3, 2], **settings}),
        "more": node("add", a="x", b=1),
        "advance": next_state("x", "more"),
    }


def test_state_starts_from_its_initial_value_or_the_callers(backend):
    program, given = compiled(growing()), noise(4, 5)
    assert program.run(steps=3, backend=backend)["x"].tolist() == [[4] * 3] * 2
    kept = given.copy()
    np.testing.assert_array_equal(program.run({"x": given}, backend=backend)["x"], given + 1)
    np.testing.assert_array_equal(given, kept)
    assert [kernel.name for kernel in program.kernels] == ["x"]
    assert "two copies" not in program.source
    validate_all(program)


@pytest.mark.parametrize("substeps", [1, 4])
def test_outputs_show_the_state_after_the_step(backend, substeps):
    nodes = growing() | {
        "tenfold": node("multiply", a="x", b=10),
        "of_state": write("tenfold", "r32f"),
        "of_next": write("more", "r32f"),
        "moved": node("sample", value="more", pixel=[0, 0]),
        "elsewhere": write("moved", "r32f", size=[1, 1]),
    }
    outputs = compiled(nodes, simulation={"substeps": substeps}).run(steps=2, backend=backend)
    after = 1 + 2 * substeps
    names = ("x", "of_state", "of_next", "elsewhere")
    assert [outputs[name][0, 0] for name in names] == [after, 10 * after, after, after]


@pytest.mark.parametrize(("text", "after"), [("int(x.x) + 1", 3), ("x.x + 1", 3), ("b + frame", 8)])
def test_the_wire_into_a_next_state_is_that_state_however_it_is_made(backend, text, after):
    nodes = {"x": state(1, size=2, type="vec2"), "b": buffer(), "frame": node("frame")}
    wires = {name: name for name in nodes if name in text}
    nodes |= {"more": expression(text, **wires), "advance": next_state("x", "more")}
    outputs = compiled(nodes | {"shown": write_buffer("more")}).run(
        {"b": [7.0, 7]}, steps=2, backend=backend
    )
    assert outputs["shown"].tolist() == outputs["x"][:, 0].tolist() == [after] * 2


def test_an_equal_wire_that_goes_into_no_state_is_computed_anew(backend):
    nodes = growing() | {"twin": node("add", a="x", b=1), "shown": write("twin", "r32f")}
    nodes |= {
        "y": state(0, size=[3, 2]),
        "far": node("negate", value="twin"),
        "on": next_state("y", "far"),
    }
    assert compiled(nodes).run(backend=backend)["shown"][0, 0] == 3


def test_states_advance_together_from_their_old_values(backend):
    nodes = {
        "a": state(0, size=4),
        "b": state(1, size=7),
        "first_a": node("element", value="a"),
        "first_b": node("element", value="b"),
        "sum": node("add", a="first_a", b="b"),
        "next_a": next_state("a", "first_b"),
        "next_b": next_state("b", "sum"),
    }
    outputs = compiled(nodes, simulation={"substeps": 5}).run(steps=2, backend=backend)
    assert (outputs["a"].tolist(), outputs["b"].tolist()) == ([55] * 4, [89] * 7)


def test_a_step_that_reads_its_neighbours_has_two_copies(backend):
    nodes = {
        "cells": state(type="ivec2"),
        "here": node("position"),
        "left": node("add", a="here.pixel", b=[-1, 0]),
        "shifted": node("sample", {"edge": "wrap"}, value="cells", pixel="left"),
        "advance": next_state("cells", "shifted"),
    }
    program, cells = compiled(nodes), noise(40, 70, 2, dtype=np.int32)
    with program.bind({"cells": cells}, backend=backend) as job:
        job.step(3)
        job.upload("cells", np.zeros((1, 70, 2), np.int32))
        job.step(2)
        expected = np.roll(cells, 5, axis=1) * (np.arange(40) > 0)[:, None, None]
        np.testing.assert_array_equal(job.read("cells"), expected)
    assert '"cells" has two copies' in program.source


def test_time_advances_in_fixed_steps(backend):
    nodes = {
        "clock": node("time"),
        "count": node("frame"),
        "seen": node(
            "combine", x="clock.seconds", y="clock.delta", z="count.frame", w="count.substep"
        ),
        "sums": state([0, 0, 0, 0], size=1),
        "more": node("add", a="sums", b="seen"),
        "advance": next_state("sums", "more"),
        "now": write_buffer("seen", length=1),
    }
    with compiled(nodes, simulation={"rate": 8, "substeps": 4}).bind(backend=backend) as job:
        job.step(2)
        job.step()
        assert job.read("now").tolist() == [[3 / 8, 1 / 32, 3, 12]]
        assert job.read("sums").tolist() == [[sum(range(12)) / 32, 12 / 32, 4 * (0 + 1 + 2), 66]]


def test_the_mouse_is_three_parameters(backend):
    nodes = {
        "mouse": node("mouse"),
        "all": node("select", condition="mouse.pressed", then="mouse.uv", else_="mouse.motion"),
        "result": write_buffer("all", length=1),
    }
    given = {"mouse_uv": [0.25, 1], "mouse_motion": [2, 3]}
    program = compiled(nodes)
    assert program.run(given, backend=backend)["result"].tolist() == [[2, 3]]
    assert program.run(given | {"mouse_pressed": True}, backend=backend)["result"].tolist() == [
        [0.25, 1]
    ]


def test_a_narrow_format_rounds_the_state_at_each_step(backend):
    nodes = growing(format="r8") | {"more": node("multiply", a="x", b=0.9)}
    level = 255
    for _ in range(9):
        level = round(level * 0.9 + 1e-4)
    result = compiled(nodes).run(steps=9, backend=backend)["x"]
    assert result.dtype == np.uint8 and abs(int(result[0, 0]) - level) <= 1


def test_a_grid_of_structs_goes_in_and_out_row_after_row(backend):
    nodes = {
        "grid": state(type="Cell", size=[3, 2]),
        "here": node("position"),
        "up": node("add", a="here.pixel", b=[0, 1]),
        "flipped": node("sample", {"edge": "wrap"}, value="grid", pixel="up"),
        "advance": next_state("grid", "flipped"),
    }
    program = compiled(nodes, structs={"Cell": [["id", "int"]]})
    with program.bind({"grid": {"id": np.arange(6)}}, backend=backend) as job:
        job.upload("grid", {"id": [9]}, at=4)
        job.step()
        assert job.read("grid")["id"].tolist() == [3, 9, 5, 0, 1, 2]
    with pytest.raises(kg.DataError, match="3x2 grid, so it takes 6 elements"):
        program.run({"grid": {"id": np.arange(5)}}, backend=backend)


def test_a_scatter_serves_the_step_and_the_outputs_each_with_its_own_state(backend):
    nodes = {
        "at": state(type="int", dimensions="1D"),
        "one": node("constant", {"type": "int", "value": 1}),
        "crowd": node("scatter", {"mode": "add", "size": 9}, at="at", value="one"),
        "found": node("element", value="crowd", index="at"),
        "moved": node("add", a="at", b="found"),
        "advance": next_state("at", "moved"),
        "result": write_buffer("crowd"),
    }
    outputs = compiled(nodes).run({"at": np.array([0, 0, 1], np.int32)}, steps=2, backend=backend)
    assert outputs["at"].tolist() == [5, 5, 5]
    assert outputs["result"].tolist() == [0, 0, 0, 0, 0, 3, 0, 0, 0]


def test_state_can_start_from_a_scatter_and_be_solved_in_a_loop(backend):
    nodes = {
        "seeds": buffer("int"),
        "planted": node("scatter", {"mode": "add", "size": 12}, at="seeds"),
        "row": state("planted"),
        "i": node("index"),
        "before": node("subtract", a="i.index", b=1),
        "start": loop("v", 2, v="row"),
        "shifted": node("element", value="start.v", index="before"),
        "end": loop_end("start", v="shifted"),
        "advance": next_state("row", "end.v"),
        "result": write_buffer("end.v"),
    }
    outputs = compiled(nodes).run(
        {"seeds": np.array([0, 0, 3], np.int32)}, steps=3, backend=backend
    )
    assert outputs["row"].tolist() == outputs["result"].tolist() == [0] * 6 + [2, 0, 0, 1, 0, 0]


def test_an_append_fills_the_start_of_a_state(backend):
    nodes = {
        "lives": state(type="int", dimensions="1D"),
        "less": node("subtract", a="lives", b=1),
        "is_alive": node("greater", a="less", b=0),
        "kept": node("append", value="less", condition="is_alive"),
        "advance": next_state("lives", "kept"),
    }
    lives = compiled(nodes).run(
        {"lives": np.array([1, 5, 2, 4], np.int32)}, steps=2, backend=backend
    )
    assert sorted(lives["lives"][:2]) == [2, 3] and lives["lives"][2:].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("wire", "start"), [("more", [4, 5, 6]), ("sorted.payload", [3, 4, 5]), ("flags", [1, 1, 1])]
)
def test_what_is_computed_from_an_append_leaves_the_rest_zero(wire, start, backend):
    nodes = {
        "x": state(type="float", dimensions="1D"),
        "is_kept": expression("x > 2.0", x="x"),
        "kept": node("append", value="x", condition="is_kept"),
        "more": expression("k + 1.0", k="kept"),
        "flags": expression("float(k < 9.0)", k="kept"),
        "sorted": node("sort", keys="kept", payload="kept"),
        "advance": next_state("x", wire),
    }
    x = compiled(nodes).run({"x": np.float32([5, 1, 3, 2, 4])}, backend=backend)["x"]
    assert sorted(x[:3]) == start and x[3:].tolist() == [0, 0]


def test_steps_move_no_arrays_between_host_and_device():
    nodes = growing() | {"clock": node("time"), "more": node("add", a="x", b="clock.seconds")}
    device = device_thread().device
    with compiled(nodes).bind(backend="gl") as job:
        before = device.transfers, device.dispatches
        job.step(1000)
        job.wait()
        assert (device.transfers, device.dispatches) == (before[0], before[1] + 1000)
        np.testing.assert_allclose(job.read("x"), 1 + sum(range(1000)) / 60, rtol=1e-4)


def test_a_sequence_has_a_file_for_each_step(cli, tmp_path):
    graph = save(tmp_path / "g.graph", growing())
    status, _, errors = cli("run", graph, "--steps", 11, "--sequence", f"x={tmp_path}/new/f_##.npy")
    assert (status, errors) == (0, "")
    files = sorted((tmp_path / "new").iterdir())
    assert [file.name for file in files] == [f"f_{n:02}.npy" for n in range(1, 12)]
    assert [np.load(file)[0, 0] for file in files] == list(range(2, 13))
    assert cli("run", graph, "--sequence", f"x={tmp_path}/plain.npy")[0] == 0
    assert np.load(tmp_path / "plain_0001.npy")[0, 0] == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"more": node("combine", x="x", y="x")}, "node 'advance': input 'value' takes float, but"),
        ({"again": next_state("x", "x")}, "already writes an output named 'x'"),
        ({"x": state(1, format="r32i")}, "node 'x': the format r32i cannot hold float"),
        ({"x": state(1, format="r8", size=5)}, "setting 'format' is for an image"),
        ({"x": state(1, dimensions="1D")}, "node 'x': it has no data; set its path or its size"),
        ({"x": state(1, dimensions="3D", size=[4, 4])}, "gives 2 side(s), and this volume has 3"),
        ({"advance": node("next_state", state="more", value="more")}, "wire it from a state node"),
        (
            {
                "photo": texture(size=[5, 5]),
                "r": node("dot", a="photo"),
                "more": node("add", a="x", b="r"),
            },
            "node 'advance': it reads images of different sizes ('photo' is 5x5, 'x' is 3x2)",
        ),
    ],
)
def test_a_fault_names_its_node_and_cause(changes, message):
    with pytest.raises(kg.GraphError) as caught:
        compiled(growing() | changes).run()
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("timing", "message"),
    [
        ({"rate": 0}, "the rate is"),
        ({"substeps": 1.5}, "substeps is a whole number"),
        ({"substep": 2}, "did you mean 'substeps'"),
    ],
)
def test_wrong_timing_is_refused(timing, message):
    with pytest.raises(kg.FileError, match=message):
        compiled(growing(), simulation=timing)


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_states_size_can_follow_what_is_named_before_or_after_it(name, backend):
    nodes = {
        name: texture(dimensions="3D"),
        f"{name}_sides": node("parameter", {"type": "ivec2", "default": [5, 1]}),
        "first": state(size={"input": "second"}),
        "second": state(size={"input": name}),
        "third": state(size={"parameter": f"{name}_sides"}),
        **{f"next_{key}": next_state(key, 1) for key in ("first", "second", "third")},
    }
    results = compiled(nodes).run({name: noise(2, 3, 4)}, backend=backend)
    assert [results[key].shape for key in sorted(results)] == [(2, 3, 4), (2, 3, 4), (1, 5)]


def test_states_whose_sizes_follow_each_other_are_refused():
    nodes = {"a": state(size={"input": "b"}), "b": state(size={"input": "a"}), "out": write("a")}
    with pytest.raises(kg.GraphError, match="setting 'size'"):
        compiled(nodes)


def test_the_size_of_a_state_that_turns_out_a_volume_needs_its_dimensions(backend):
    nodes = {"v": texture(dimensions="3D"), "sides": write_buffer("held.size", length=1)}
    with pytest.raises(kg.GraphError, match="state 'held' .* 3 sides; .* 'dimensions'"):
        compiled(nodes | {"held": state("v")})
    program = compiled(nodes | {"held": state("v", dimensions="3D")})
    assert program.run({"v": noise(2, 3, 4)}, backend=backend)["sides"].tolist() == [[4, 3, 2]]
