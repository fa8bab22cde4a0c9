"""Long dispatches run in slices, which change no result and can be cancelled."""

from contextlib import closing

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.runtime import slicing
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.runtime.gl.device import GLDevice
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    buffer,
    compiled,
    expression,
    gaussian_in_scipy,
    loop,
    loop_end,
    node,
    noise,
    parameter,
    texture,
    validate,
    write,
    write_buffer,
)


@pytest.fixture
def dispatches(monkeypatch):
    """The number of groups of each."""
    gl, seen = device_thread().device.gl, []
    really = gl.dispatch
    monkeypatch.setattr(gl, "dispatch", lambda x, y, z: (seen.append(x * y * z), really(x, y, z)))
    return seen


@pytest.fixture
def all_sliced(monkeypatch):
    monkeypatch.setattr(device_thread().device, "pacing", slicing.Pacing(0, 0, 1))
    monkeypatch.setattr(slicing, "_COLUMNS", 7)


def counting(size=(256, 256)):
    nodes = {
        "count": parameter(3, "int"),
        "here": node("position"),
        "start": loop("sum", "count", sum="here.uv"),
        "more": node("add", a="start.sum", b=1),
        "end": loop_end("start", sum="more"),
    }
    return compiled(nodes | {"result": write("end.sum", "rg32f", size=list(size))})


def test_the_ids_are_those_of_the_whole_dispatch(all_sliced, dispatches):
    outputs = kg.compile(kg.load("example:invocation_ids")).run(backend="gl")
    voxels, shape = np.indices((20, 15, 12)).T, np.array([2, 3, 4])
    np.testing.assert_array_equal(outputs["group"][..., :3], voxels // shape)
    np.testing.assert_array_equal(outputs["local"][..., :3], voxels % shape)
    assert sum(dispatches) == 150 and len(dispatches) == 7


def test_tiles_sweeps_updates_and_indirect_dispatches(all_sliced):
    photo, numbers = noise(70, 130, 4), noise(50_000, dtype=np.uint8).astype(np.uint32)
    nodes = {
        "photo": texture(),
        "blur": node("gaussian_blur", value="photo"),
        "blurred": write("blur"),
        "x": buffer("uint"),
        "more": node("add", a="x", b=1),
        "update": write_buffer("more", name="x"),
        "sums": node("prefix_sum", value="x"),
        "totals": write_buffer("sums"),
        "odd": expression("(x & 1) == 1", x="x"),
        "some": node("append", value="x", condition="odd"),
        "twice": node("multiply", a="some", b=2),
        "kept": write_buffer("twice"),
    }
    outputs = compiled(nodes).run({"photo": photo, "x": numbers}, backend="gl")
    np.testing.assert_allclose(outputs["blurred"], gaussian_in_scipy(photo, 2), atol=1e-5)
    np.testing.assert_array_equal(outputs["x"], numbers + 1)
    np.testing.assert_array_equal(outputs["totals"], np.cumsum(numbers))
    np.testing.assert_array_equal(np.sort(outputs["kept"]), np.sort(numbers[numbers % 2 == 1]) * 2)


def test_a_kernel_that_cannot_be_long_is_one_plain_dispatch(dispatches):
    kg.compile(kg.load("example:gradient")).run(backend="gl")
    assert len(dispatches) == 1


def test_one_that_proves_short_runs_whole_until_a_value_changes(dispatches, monkeypatch):
    monkeypatch.setattr(device_thread().device, "pacing", slicing.Pacing(1e9, 1e9, 2))
    with counting().bind({"count": 11}, backend="gl") as job:
        job.step(3)
        job.wait()
        assert dispatches == [2, 32, 222, 256, 256]
        job.set("count", 12)
        job.step()
        assert job.read("result")[0, 0, 0] == pytest.approx(12 + 0.5 / 256)
        assert dispatches[5:] == [2, 32, 222]


def test_slices_keep_to_their_time(dispatches, monkeypatch):
    """On a clock that a group takes 10 ms of."""
    monkeypatch.setattr(device_thread().device, "pacing", slicing.Pacing(1e9, 400, 2))
    monkeypatch.setattr(slicing, "now_ms", lambda: 10.0 * sum(dispatches))
    counting().run({"count": 13}, steps=2, backend="gl")
    assert dispatches == [2, 32, *[40] * 5, 22, *[40] * 6, 16]


def test_a_dispatch_is_cancelled_between_slices(dispatches):
    thread, binding = device_thread(), counting()._compilation.bind({"count": 14})

    def run():
        with closing(DeviceRunner(thread.device, binding)) as runner:
            runner.is_cancelled = lambda: bool(dispatches)
            runner.step(1)

    thread.call(run)
    assert len(dispatches) == 1 and (dispatches[0] < 256)
    assert counting().run({"count": 14}, backend="gl")["result"].min() > 14


@pytest.mark.parametrize("name", ["mandelbrot", "invocation_ids", "unsharp"])
def test_glslang_accepts_a_kernel_in_slices(name):
    validate(
        slicing.sliceable(kg.compile(kg.load(f"example:{name}")).source, GLDevice.slice_uniforms)
    )
