from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

import kernelgraph as kg
from kernelgraph.graphs.formats import FORMATS
from kernelgraph.graphs.runtime.headless import device_thread
from support import compiled, need_mesa, node, noise, texture, write

SHAPES = {"2D": (5, 7), "3D": (3, 5, 7)}


def anything(shape, image_format, seed=0):
    shape = (*shape, image_format.channels) if image_format.channels > 1 else shape
    data = noise(*shape, dtype=image_format.dtype, seed=seed)
    return (data - 0.5) * 2000 if data.dtype.kind == "f" else data


@pytest.mark.parametrize("dimensions", SHAPES)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_makes_the_round_trip_exactly(name, dimensions, backend):
    data, patch = (
        anything(SHAPES[dimensions], FORMATS[name]),
        anything(SHAPES[dimensions], FORMATS[name], 1),
    )
    nodes = {"data": texture(format=name, dimensions=dimensions), "copy": write("data", name)}
    program = compiled(nodes | {"same": write("data", name, name="data")})
    region = (slice(1, 3), slice(2, 5), slice(3, 6))[-len(SHAPES[dimensions]) :]
    with program.bind({"data": data}, backend=backend) as job:
        job.upload("data", patch[region], at=tuple(side.start for side in region[::-1]))
        job.step(2)
        expected = data.copy()
        expected[region] = patch[region]
        for output in ("copy", "data"):
            np.testing.assert_array_equal(job.read_async(output).result(60), expected, strict=True)


@pytest.mark.parametrize("size", [[1, 1], [37, 19], [17, 5, 9]])
def test_an_empty_texture_counts_up_in_place(size, backend):
    nodes = {"t": texture(format="r32ui", size=size, dimensions=f"{len(size)}D")}
    nodes |= {"more": node("add", a="t", b=2**24 + 1), "out": write("more", "r32ui", name="t")}
    result = compiled(nodes | {"sides": write("t.size", "rgba32i")}).run(steps=3, backend=backend)
    np.testing.assert_array_equal(result["t"], np.full(size[::-1], 3 * (2**24 + 1)))
    assert result["sides"].reshape(-1, 4)[0, : len(size)].tolist() == size


def test_a_volume_that_reads_its_neighbours_is_double_buffered(backend):
    nodes = {"v": texture(dimensions="3D"), "here": node("volume_position")}
    nodes |= {
        "next": node("add", a="here.voxel", b=[1, 2, 3]),
        "out": write("got", "r32f", name="v"),
    }
    nodes["got"] = node("sample_volume", {"edge": "wrap"}, value="v", voxel="next")
    data = noise(9, 20, 35)
    result = compiled(nodes).run({"v": data}, steps=3, backend=backend)["v"]
    np.testing.assert_array_equal(result, np.roll(data, (-9, -6, -3), (0, 1, 2)))


@pytest.mark.parametrize(
    ("edge", "mode"),
    {"clamp": "nearest", "wrap": "grid-wrap", "mirror": "reflect", "zero": "grid-constant"}.items(),
)
@pytest.mark.parametrize(("filter", "order"), [("nearest", 0), ("linear", 1)])
@pytest.mark.parametrize("dimensions", SHAPES)
def test_sampling_matches_scipy(dimensions, filter, order, edge, mode, backend):
    data = noise(*SHAPES[dimensions])
    places = noise(200, data.ndim, seed=2) * 1.6 - 0.3
    nodes = {
        "t": texture(dimensions=dimensions),
        "uv": node("buffer_input", {"type": f"vec{data.ndim}"}),
    }
    nodes |= {"got": node("sample_uv", {"filter": filter, "edge": edge}, value="t", uv="uv")}
    program = compiled(nodes | {"out": node("write_buffer", value="got")})
    result = program.run({"t": data, "uv": places}, backend=backend)["out"][:, 0]
    coordinates = (places[:, ::-1] * data.shape - 0.5).T
    expected = ndimage.map_coordinates(data, coordinates, order=order, mode=mode)
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_the_gyroid_example_is_its_formula(backend):
    volume = kg.compile(kg.load("example:gyroid")).run({"frequency": 7}, backend=backend)["result"]
    z, y, x = (np.indices((128,) * 3) + 0.5) / 128 * 7
    field = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)
    red = np.interp(field, [0, 0.35, 0.6, 1], [0.04, 0.1, 1, 0.9])
    np.testing.assert_allclose(volume[..., 0], red * 255, atol=0.6)


def test_wrong_volumes_are_named(cli, tmp_path):
    program = compiled({"v": texture(dimensions="3D"), "out": write("v")})
    with pytest.raises(kg.DataError, match="'v'.*depth, height, width"):
        program.run({"v": noise(4, 4)})
    with pytest.raises(kg.GraphError, match="'deep'.*1x1x60000.*limit"):
        compiled({"deep": write(0, size=[1, 1, 60000])}).run(backend="gl")
    with pytest.raises(kg.GraphError, match="'out'.*in place as r8, but that is rgba8"):
        compiled({"t": texture(format="rgba8"), "out": write("t", "r8", name="t")})
    status, _, errors = cli("run", "example:gyroid", "--out", f"result={tmp_path / 'a.png'}")
    assert status == 1 and "volume" in errors and ".npy" in errors


@pytest.mark.parametrize(
    ("kind", "shape", "maker"),
    [
        (kg.Texture, (61, 67, 4), "texture"),
        (kg.Texture, (3, 61, 67, 4), "texture3d"),
        (kg.Buffer, (6167,), "buffer"),
    ],
)
def test_mesa_allocates_without_pythons_lock(kind, shape, maker):
    """moderngl holds that lock, so it must make no more than one element."""
    need_mesa()
    context, data = device_thread("gl").device.context, noise(*shape)
    with mock.patch.object(context, maker, wraps=getattr(context, maker)) as make:
        np.testing.assert_array_equal(kind(data, backend="gl").download(), data)
    (call,) = make.call_args_list
    assert call.kwargs.get("reserve") == 4 if maker == "buffer" else set(call.args[0]) == {1}
