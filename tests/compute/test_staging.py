"""Transfers in bands, here with small ones and on any device, against the driver's own."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.gl.staging import Staging
from kernelgraph.graphs.runtime.headless import device_thread
from support import buffer, compiled, expression, noise, texture, write, write_buffer

BAND = 2048
FOOTPRINTS = [
    *(Footprint((13, 331), each, each.channels) for each in FORMATS.values()),
    *(Footprint((5, 3, 301), FORMATS[name], FORMATS[name].channels) for name in ("r8", "rgba32f")),
    Footprint((1000,), None, 3),
    Footprint((1024,), None, 1),
    Footprint((7, 100), None, 2),
]


@pytest.fixture
def thread(monkeypatch):
    thread = device_thread("gl")
    staging = Staging(thread.device.gl, least_bytes=1, band_bytes=BAND)
    monkeypatch.setattr(thread.device.mover, "staging", staging)
    yield thread
    thread.call(staging.close)


@pytest.fixture
def fences(thread, monkeypatch):
    """One is made for each band."""
    made, create = [], thread.device.gl.create_fence
    monkeypatch.setattr(thread.device.gl, "create_fence", lambda *a: made.append(1) or create(*a))
    return made


def on_storage(thread, footprint, task):
    def run():
        storage = thread.device.create(None, footprint)
        try:
            return task(thread.device, storage)
        finally:
            thread.device.release(storage)

    return thread.call(run)


@contextmanager
def unstaged(device):
    with mock.patch.object(device.mover, "staging", None):
        yield


def data_for(footprint, seed=0):
    return noise(*footprint.shape, dtype=footprint.dtype, seed=seed)


@pytest.mark.parametrize("footprint", FOOTPRINTS, ids=lambda each: f"{each.format}{each.size}")
def test_bands_arrive_whole_each_way(thread, fences, footprint):
    up, down = data_for(footprint), data_for(footprint, 1)

    def task(device, storage):
        device.upload(storage, up)
        with unstaged(device):
            arrived = device.download(storage)
            device.upload(storage, down)
        return arrived, device.download(storage)

    arrived, fetched = on_storage(thread, footprint, task)
    np.testing.assert_array_equal(arrived, up)
    np.testing.assert_array_equal(fetched, down)
    assert len(fences) >= 4


@pytest.mark.parametrize(
    ("footprint", "at"),
    [
        (Footprint((13, 331), FORMATS["rgba16f"], 4), (2, 9)),
        (Footprint((9, 6, 301), FORMATS["r32f"], 1), (1, 2, 30)),
        (Footprint((1000,), None, 3), (17,)),
    ],
)
def test_a_patch_leaves_the_rest(thread, fences, footprint, at):
    whole, inside = data_for(footprint), tuple(slice(start, -1) for start in at[::-1])
    patch = data_for(footprint, 1)[inside].copy()

    def task(device, storage):
        with unstaged(device):
            device.upload(storage, whole)
        device.upload(storage, patch, at)
        with unstaged(device):
            return device.download(storage)

    arrived = on_storage(thread, footprint, task)
    whole[inside] = patch
    np.testing.assert_array_equal(arrived, whole)
    assert len(fences) > 2


def test_a_row_wider_than_a_band_goes_the_plain_way(thread, fences):
    footprint = Footprint((BAND, 3), FORMATS["r32f"], 1)
    data = data_for(footprint)
    back = on_storage(thread, footprint, lambda d, held: d.upload(held, data) or d.download(held))
    np.testing.assert_array_equal(back, data)
    assert not fences


def test_queued_calls_keep_their_own_data(thread, fences):
    nodes = {"a": texture(), "b": buffer(), "x": expression("a * 2.0", a="a")}
    program = compiled(nodes | {"twice": write("x"), "same": write_buffer("b")})
    arrays = [(noise(40, 9, 4, seed=seed), noise(1500, seed=seed)) for seed in range(8)]
    results = [
        program(a=kg.Texture(a, backend="gl"), b=kg.Buffer(b, backend="gl")) for a, b in arrays
    ]
    for (a, b), result in zip(arrays, results, strict=True):
        np.testing.assert_array_equal(result["twice"].download(), 2 * a)
        np.testing.assert_array_equal(result["same"].download(), b)
    assert fences


def test_without_mapped_memory_it_goes_the_plain_way(thread, fences, monkeypatch):
    monkeypatch.setattr(thread.device.gl, "buffer_storage", lambda *_: None)
    data = data_for(footprint := FOOTPRINTS[0])
    back = on_storage(thread, footprint, lambda d, held: d.upload(held, data) or d.download(held))
    np.testing.assert_array_equal(back, data)
    assert not fences and thread.device.mover.staging is None
