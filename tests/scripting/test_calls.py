"""Programs as functions."""

import pickle
import weakref

import numpy as np
import pytest
from scipy import ndimage

import kernelgraph as kg
from calling import example, on, on_every_backend, on_gpus, scaling, settled
from kernelgraph.app.scripting import calls
from kernelgraph.app.tuning import winners
from kernelgraph.graphs.compiler.shapes import candidates
from kernelgraph.graphs.runtime import spares
from kernelgraph.graphs.runtime.calls import device_routine
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    buffer,
    compiled,
    expression,
    gaussian_in_scipy,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    parameter,
    state,
    texture,
    write,
    write_buffer,
)

PARTICLE = np.dtype([("position", "f4", 3), ("velocity", "f4", 3)])


def assert_close(found, wanted, tolerance=1e-5):
    np.testing.assert_allclose(np.asarray(found), wanted, atol=tolerance, rtol=tolerance)


def shifting(backend):
    """`result` is `values`, moved by one. No thread may see another's result."""
    nodes = {"values": buffer("float"), "id": node("invocation")}
    nodes["before"] = expression("int(i) - 1", i="id.global_index")
    nodes["moved"] = node("element", value="values", index="before")
    return on(backend, compiled(nodes | {"result": write_buffer("moved")}))


@on_every_backend
def test_arrays_give_arrays_and_resident_data_stays(backend):
    program, values = scaling(backend), noise(1000)
    result = program(values, gain=3)
    assert type(result) is np.ndarray and result.dtype == np.float32
    assert_close(result, values * 3 + 1)
    held = kg.Buffer(values, backend=backend)
    first, second = program(held), program(values=held, gain=np.float16(0.5))
    assert type(first) is kg.Buffer and first.backend == backend
    assert_close(program(first, gain=-1), -2 * values)
    assert_close(first, values * 2 + 1)
    assert_close(second, values * 0.5 + 1)
    assert_close(held, values, 0)


@on_every_backend
def test_arrays_of_one_shape_are_each_read_as_they_lie(backend):
    program, wide = scaling(backend), noise(12)
    frozen = np.frombuffer(wide[:6].tobytes(), np.float32)
    arrays = [
        wide[:6],
        wide[6:],
        wide[::2],
        frozen,
        wide[:6].astype(">f4"),
        np.arange(6, dtype="i4"),
    ]
    results = [program(each) for each in arrays * 2]
    assert_close(results, np.float32(arrays * 2) * 2 + 1)
    assert_close(wide, noise(12), 0)
    with pytest.raises(kg.DataError, match="cannot hold 16777217"):
        program(np.full(6, 2**24 + 1, "i4"))


@on_every_backend
def test_an_array_beside_resident_data_is_uploaded(backend):
    a, b = noise(5, 7), noise(7, 3)
    product = example("matmul")(a=a, b=kg.Texture(b, backend=backend))
    assert product.backend == backend
    assert_close(product, a @ b)


@on_every_backend
def test_a_given_output_is_written_even_if_it_is_the_input(backend):
    program, values = shifting(backend), noise(3000)
    held, target = kg.Buffer(values, backend=backend), kg.Buffer.zeros(3000, backend=backend)
    assert program(held, result=target) is target
    assert program(held, result=held) is held
    for each in (target, held):
        assert_close(each, np.r_[0, values[:-1]], 0)
    assert program(-values, result=target) is target
    assert_close(target, np.r_[0, -values[:-1]], 0)
    assert_close(example("index_fill")(values=kg.Buffer.zeros(1000, backend=backend)), range(1000))


@on_gpus
def test_repeated_calls_move_allocate_and_compile_nothing(backend, monkeypatch):
    program, device = example("unsharp"), settled(backend)
    photo = kg.Texture(noise(16, 16, 4), backend=backend)
    for _ in range(3):
        photo = program(photo, amount=0)
    photo.wait()
    for name in ("create", "upload", "download", "copy", "acquire_program", "dispatcher"):
        monkeypatch.setattr(device, name, None)
    monkeypatch.setattr(spares.Spares, "clear", lambda self: None)  # were this machine to stall
    dispatches = device.dispatches
    for number in range(20):
        photo = program(photo, amount=number / 100)
    photo.wait()
    assert device.dispatches == dispatches + 20 * len(program.kernels)


@on_every_backend
def test_a_state_with_two_copies_advances_the_texture_that_was_passed(backend):
    program, cells = example("life"), np.float32(noise(12, 16) > 0.6)
    held, first = kg.Texture(cells, backend=backend), cells.copy()
    on(backend, program)(cells)
    assert_close(cells, first, 0)
    for steps in (1, 1, 3, 2):
        results = program(held) if steps == 1 else program.run({"cells": held}, steps=steps)
        assert (results["cells"] if isinstance(results, dict) else results) is held
        for _ in range(steps):
            around = ndimage.convolve(cells, np.ones((3, 3)), mode="wrap") - cells
            cells = np.float32((around == 3) | ((around == 2) & (cells == 1)))
        assert_close(held, cells, 0)


@on_every_backend
def test_structs_are_updated_in_place_beside_another_output(backend):
    swarm = np.zeros(50, PARTICLE)
    swarm["position"], swarm["velocity"] = noise(50, 3) + 5, noise(50, 3, seed=1)
    held = kg.Buffer(swarm, backend=backend)
    for gravity in ((0, -1, 0), [1, 2, 3], np.float32([3, 0, 1]), 2):
        results = example("particles")(held, dt=0.1, gravity=gravity)
        swarm["velocity"] += 0.1 * np.float32(gravity)
        swarm["position"] += 0.1 * swarm["velocity"]
    assert results["particles"] is held and type(results["result"]) is kg.Texture
    assert_close(held.download()["position"], swarm["position"])


@on_every_backend
def test_each_call_starts_from_frame_0_and_from_the_graphs_own_state(backend, monkeypatch):
    monkeypatch.setattr(device_routine, "_MOST_KEPT_OPERATIONS", 10)
    nodes = {"values": buffer("float"), "now": node("frame")}
    for name, initial in (("made", 5), ("blank", None)):
        nodes[name] = state(initial, type="float", size=[3])
        nodes[f"{name}_sum"] = expression("s + x + f", s=name, x="values", f="now.frame")
        nodes[f"{name}_next"] = next_state(name, f"{name}_sum")
    program, values = compiled(nodes), kg.Buffer([1.0, 2, 3], backend=backend)
    for steps in (1, 3, 3, 30, 30, 1):
        results = program.run({"values": values}, steps=steps)
        total = steps * np.float32([1, 2, 3]) + sum(range(steps))
        assert_close(results["blank"], total)
        assert_close(results["made"], total + 5)


@on_every_backend
def test_parameters_that_set_radii_sizes_and_repeats_take_effect(backend):
    photo = noise(9, 12, 4)
    nodes = {"photo": texture(), "sigma": parameter(1), "length": parameter(4, "int")}
    nodes |= {"blur": node("gaussian_blur", value="photo", sigma="sigma"), "soft": write("blur")}
    nodes |= {"turns": parameter(1, "int"), "ones": buffer("float", length={"parameter": "length"})}
    nodes["start"] = loop("x", "turns", {"stored": True}, x="ones")
    nodes["more"] = expression("x + 2", x="start.x")
    nodes |= {"end": loop_end("start.loop", x="more"), "sums": write_buffer("end.x")}
    program, held = compiled(nodes), kg.Texture(photo, backend=backend)
    for sigma, length, turns in ((1, 4, 1), (0.3, 4, 1), (1, 7, 1), (1, 4, 4), (1, 4, 1)):
        results = program(photo=held, sigma=sigma, length=length, turns=turns)
        assert_close(results["soft"], gaussian_in_scipy(photo, sigma))
        assert results["sums"].download().tolist() == [2 * turns] * length


@on_every_backend
def test_keywords_bools_and_integer_pixels_choose_their_shader(backend):
    nodes = {"photo": texture(), "flag": parameter(False, "bool")}
    nodes["twice"] = node("add", a="photo", b="photo")
    nodes["doubled"] = node("keyword", on="twice", off="photo")
    nodes["kept"] = node("select", condition="flag", then="doubled", else_=0)
    program = compiled(nodes | {"result": write("kept")})
    for pixels in (noise(2, 2, 4), np.full((2, 2, 4), -70_000, np.int32)):
        held = kg.Texture(pixels, backend=backend)
        for doubled, flag in ((True, True), (False, 1), (True, False)):
            assert_close(program(held, doubled=doubled, flag=flag), pixels * (1 + doubled) * flag)
    with pytest.raises(kg.DataError, match="'flag': bool cannot hold 2"):
        program(held, doubled=True, flag=2)


@on_every_backend
def test_an_appended_output_has_its_own_length(backend):
    nodes = {"values": buffer("float"), "below": parameter(0.5)}
    nodes["is_small"] = node("less", a="values", b="below")
    nodes["kept"] = node("append", value="values", condition="is_small")
    program, values = on(backend, compiled(nodes | {"small": write_buffer("kept")})), noise(300)
    held = kg.Buffer(values, backend=backend)
    for below in (0.5, 2, 0):
        for result in (program(values, below=below), small := program(held, below=below)):
            assert len(result) == (values < below).sum()
            assert_close(np.sort(result), np.sort(values[values < below]), 0)
    assert_close(np.sort(scaling()(program(held))), np.sort(values[values < 0.5]) * 2 + 1)
    with pytest.raises(kg.DataError, match="'values': it has no elements"):
        program(small)
    with pytest.raises(kg.DataError, match="output 'small': only the call finds its length"):
        program(values, small=held)


@on_every_backend
def test_two_outputs_of_one_scatter_are_two_buffers(backend):
    nodes = {"at": buffer("int"), "bins": node("scatter", {"mode": "add", "size": [4]}, at="at")}
    program = compiled(nodes | {"one": write_buffer("bins"), "other": write_buffer("bins")})
    at = kg.Buffer([0, 3, 3, 1], backend=backend)
    for names in ((), ("one",), ("other",), ("other", "one")):
        results = program(at, **{name: kg.Buffer.zeros(4, backend=backend) for name in names})
        results["one"].upload([9], at=2)
        assert_close(results["one"], [1, 1, 9, 2])
        assert_close(results["other"], [1, 1, 0, 2])
    with pytest.raises(kg.DataError, match="'one' and 'other' are given the same data"):
        program(at, one=results["one"], other=results["one"])


@on_every_backend
def test_the_same_data_may_be_read_twice_but_not_also_updated(backend):
    nodes = {"a": buffer("float"), "b": buffer("float"), "sum": node("add", a="a", b="b")}
    held = kg.Buffer([1.0, 2], backend=backend)
    assert_close(compiled(nodes | {"result": write_buffer("sum")})(a=held, b=held), [2, 4])
    with pytest.raises(kg.DataError, match="'a' and 'b' are given the same data"):
        compiled(nodes | {"store": write_buffer("sum", name="a")})(a=held, b=held)


@on_every_backend
def test_a_graphs_file_is_read_once_and_a_given_one_each_time(backend, tmp_path):
    np.save(path := tmp_path / "own.npy", np.float32([1, 2]))
    nodes = {"x": buffer("float", path=str(path)), "more": expression("x + 1", x="x")}
    program = on(backend, compiled(nodes | {"store": write_buffer("more", name="x")}))
    assert_close([program(), program(path)], [[2, 3], [2, 3]])
    np.save(path, np.float32([5, 6]))
    assert_close([program(), program(path)], [[2, 3], [6, 7]])


@on_every_backend
def test_a_job_takes_a_copy(backend):
    held = kg.Buffer([1.0, 2], backend=backend)
    with scaling(name="values").bind({"values": held}) as job:
        job.step()
        assert job.backend == backend and held.download().tolist() == [1, 2]
        held.release()
        job.set("gain", 3)
        job.step()
        assert_close(job.read("values"), [10, 16])


@on_gpus
def test_a_queued_fault_surfaces_in_all_that_follows_from_it(backend):
    nodes = {"x": buffer("int"), "start": loop("sum", "x", sum="x")}
    nodes["next"] = expression("s * 3 + i", s="start.sum", i="start.index")
    program = compiled(
        nodes | {"end": loop_end("start.loop", sum="next"), "y": write_buffer("end.sum")}
    )
    long, short = (kg.Buffer([count], backend=backend) for count in (100_000, 2))
    if not settled(backend).is_software:
        pytest.skip("only Mesa's software renderer cuts a loop off")
    failed = program(long)
    later = program(failed)
    for use in (failed.wait, later.download, lambda: program.bind({"x": later})):
        with pytest.raises(kg.GraphError, match="65,535"):
            use()
    with pytest.raises(kg.GraphError, match="65,535"):
        program([100_000])
    assert_close([program(short), program([2])], [[19], [19]])
    assert_close(program(short, y=failed), [19])
    later.upload([4])
    assert_close(later, [4])


def test_a_call_takes_the_tuned_shapes():
    program, values = scaling("gl"), noise(5000)
    shader = program._compilation.shader
    shape = next(
        each for each in candidates(*shader.plan.kernels) if each != shader.plan.kernels[0].shape
    )
    winners._write(shader, {settled().renderer: (shape,)})
    assert_close(program(kg.Buffer(values)), values * 2 + 1)
    (prepared,) = program._caller._prepared.values()
    assert prepared._binding.shader.plan.kernels[0].shape == shape


def test_caches_and_the_queue_are_bounded_and_hold_no_array(monkeypatch):
    monkeypatch.setattr(calls, "MOST_PREPARED", 4)
    monkeypatch.setattr(calls, "MOST_QUEUED", 8)
    monkeypatch.setattr(spares, "MOST_SPARES", 6)
    device, program = settled(), scaling("gl")
    before = len(device.storages)
    for length in range(1, 30):
        kept = weakref.ref(values := noise(length))
        program(values)
        assert len(device.storages) <= before + 8
    del values
    assert kept() is None and len(program._caller._prepared) == 4
    assert len(program._caller._views) <= 4
    held = kg.Buffer.zeros(1)
    for _ in range(200):
        held = program(held, gain=1)
        assert device_thread().backlog() <= 10
    assert_close(held, [200])
    del held, program
    assert len(settled().storages) == before


def test_a_program_that_has_been_called_pickles_with_its_backend():
    program = scaling("numpy")
    program(noise(2))
    again = pickle.loads(pickle.dumps(program))
    assert_close(again([1.0]), [3])
    with again.bind({"values": [1.0]}) as job, again.bind({"values": [1.0]}, backend="gl") as other:
        assert (job.backend, other.backend) == ("numpy", "gl")


def released():
    with kg.Buffer.zeros(3) as held:
        scaling()(held)
    return held


SWAPPED = np.dtype([("velocity", "f4", 3), ("position", "f4", 3)])
zeros, blank = kg.Buffer.zeros, kg.Texture.zeros


@pytest.mark.parametrize(
    "misuse, cause",
    [
        (lambda: scaling()(released()), "'values': its Buffer of 3 float is released"),
        (lambda: scaling()(zeros(3), result=released()), "output 'result': .* is released"),
        (lambda: scaling().bind({"values": released()}), "is released"),
        (lambda: scaling()(), "it has no data"),
        (lambda: scaling()(zeros(3), 2), "only 'values' may go without its name"),
        (lambda: scaling()(zeros(3), values=zeros(3)), "'values' is given twice"),
        (lambda: example("matmul")(noise(2, 2)), "needs its name.* 'a', 'b'"),
        (lambda: scaling()(zeros(3), gian=2), "did you mean 'gain'"),
        (lambda: scaling()(zeros(3), resul=zeros(3)), "did you mean 'result'"),
        (lambda: scaling()(zeros(3), gain=zeros(1)), "'gain': it takes a number"),
        (lambda: scaling()(zeros(3), gain="2"), "'gain': expected a number"),
        (lambda: scaling()(zeros(3), gain=(1, 2)), "'gain': float takes 1 number"),
        (lambda: scaling()(None), "'values': expected an array"),
        (lambda: scaling()(zeros(3), result=noise(3)), "not into ndarray"),
        (lambda: scaling()(zeros(3), result=zeros(4)), "Buffer of 3 float, so .* Buffer of 4"),
        (lambda: scaling()(zeros(3), result=zeros(3, int)), "'result': it holds float, .* int"),
        (lambda: scaling()(zeros(3), result=blank((1, 3))), "into a 3x1 r32f Texture"),
        (lambda: scaling()(zeros((3, 2))), r"holds vec2; .*\(n,\) and the dtype float32"),
        (lambda: scaling()(blank((3, 2))), "takes a Buffer of float"),
        (lambda: example("tint")(zeros(3)), "takes a 2D Texture"),
        (lambda: example("tint")(blank((2, 2, 2, 4))), "takes a 2D Texture"),
        (lambda: example("tint")(blank((2, 2)), result=blank((2, 2, 4))), "rgba8 .* rgba32f"),
        (lambda: example("life")(blank((2, 2), "r8")), "format='r32f'"),
        (lambda: example("particles")(zeros(3, SWAPPED)), "Buffer holds {vec3 'velocity'"),
        (lambda: scaling("gl")(zeros(3, backend="numpy")), "on the backend numpy, .* is gl"),
        (lambda: scaling().run({"values": zeros(3)}, backend="numpy"), "on the backend gl"),
        (lambda: scaling()(values=zeros(3), result=zeros(3, backend="wgpu")), "'values' is on gl"),
        (lambda: example("tint", backend="cuda"), "no backend 'cuda'"),
    ],
)
def test_misuse_names_its_cause(misuse, cause):
    with pytest.raises(kg.Error, match=cause):
        misuse()
