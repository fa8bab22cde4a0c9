"""Tiles give what the whole image gives, or the graph is refused."""

import os
import pickle
import subprocess
import sys
from itertools import pairwise

import dask
import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import kernelgraph as kg
from kernelgraph.app.tiles import work as tile_work
from kernelgraph.graphs.runtime.calls.resident import Buffer, Texture
from support import (
    SCIPY_EDGES,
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
    save,
    state,
    texture,
    write,
    write_buffer,
)
from tiled import as_untiled, example, tiled

PHOTO = noise(23, 31, 4)
BASE = {"photo": texture(), "at": node("position")}


def graph(last, **nodes):
    return compiled({**BASE, **nodes, "last": last, "result": write("last")})


def blur(value, sigma, edge="clamp"):
    return node("gaussian_blur", {"edge": edge}, value=value, sigma=sigma)


def shifted(value, offset, edge="clamp", name="last"):
    return {
        f"{name}_at": node("add", a="at.pixel", b=offset),
        name: node("sample", {"edge": edge}, value=value, pixel=f"{name}_at"),
    }


def test_an_unsharp_mask_on_two_worker_processes():
    from distributed import Client, LocalCluster

    program, photo = example("unsharp"), noise(150, 210, 4)
    given = {"photo": da.from_array(photo, (40, 64, 4)), "sigma": 3}
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        result = kg.map_tiles(program, given, backend="gl")["result"].compute()
        made = client.run(lambda: (os.getpid(), len(tile_work._shaders))).values()
    assert [count for _, count in made] == [1, 1]
    assert len({os.getpid(), *(process for process, _ in made)}) == 3
    whole = program.run({"photo": photo, "sigma": 3}, backend="gl")["result"]
    np.testing.assert_allclose(result, whole, atol=1e-6)
    sharp = np.clip(photo + 1.5 * (photo - gaussian_in_scipy(photo, 3)), 0, 1)
    np.testing.assert_allclose(result ** (1 / 0.8), sharp, atol=1e-5)


def test_an_image_wider_than_any_device_allows():
    program, photo = graph(blur("photo", 1, "wrap")), noise(5, 70_000)
    with pytest.raises(kg.GraphError, match="70000x5"):
        program.run({"photo": photo}, backend="gl")
    result = tiled(program, {"photo": da.from_array(photo, -1)}, "gl")["result"]
    np.testing.assert_allclose(result[..., 0], gaussian_in_scipy(photo, 1, "wrap"), atol=1e-6)


def test_a_generator_of_more_pixels_than_a_run_may_have(backend):
    place = expression("vec4(vec2(p), uv)", p="at.pixel", uv="at.uv")
    nodes = {"at": node("position"), "place": place, "index": node("index")}
    size = [50_000, 40_000]
    nodes |= {"result": write("place", size=size), "number": write("index", "r32i", size=size)}
    lazy = kg.map_tiles(compiled(nodes), backend=backend)
    assert lazy["result"].shape == (40_000, 50_000, 4)
    place, number = dask.compute(lazy["result"][-1, -1], lazy["number"][-1, -1])
    np.testing.assert_allclose(place, [49_999, 39_999, 1 - 1e-5, 1 - 1.25e-5], rtol=3e-7)
    assert number == 50_000 * 40_000 - 1
    nodes["number"] = nodes["result"] = write("index", "r32i", size=[50_000, 50_000])
    with pytest.raises(kg.GraphError, match=r"numbers the pixels"):
        kg.map_tiles(compiled(nodes))


@pytest.mark.parametrize(("first", "second"), list(pairwise([*SCIPY_EDGES, "clamp"])))
def test_each_stage_of_a_stack_keeps_its_edge_rule(first, second):
    program = graph(blur("inner", 0.6, second), inner=blur("photo", 1, first))
    assert program.reach() == (5, 5)
    expected = gaussian_in_scipy(gaussian_in_scipy(PHOTO, 1, first), 0.6, second)
    np.testing.assert_allclose(as_untiled(program, {"photo": PHOTO}), expected, atol=1e-6)


def test_all_edge_rules_in_one_graph_with_places(backend):
    nodes = {"ramp": expression("c + uv.xyxy", c="photo", uv="at.uv")}
    nodes |= shifted("ramp", [2, -1], "zero", "a") | shifted("a", [-3, 1], "mirror", "b")
    program = graph(blur("c", 0.3), c=blur("b", 0.6, "wrap"), **nodes)
    assert program.reach() == (8, 5)
    as_untiled(program, {"photo": noise(40, 50, 4)}, backend)


@pytest.mark.parametrize("edge", SCIPY_EDGES)
def test_a_reach_beyond_ragged_chunks_and_beyond_the_image(edge):
    photo = noise(7, 40, 3)
    chunked = da.from_array(photo, ((1, 0, 6), (2, 17, 1, 20), (1, 2)))
    result = tiled(graph(blur("photo", 3, edge)), {"photo": chunked})["result"]
    np.testing.assert_allclose(result[..., :3], gaussian_in_scipy(photo, 3, edge), atol=1e-6)


def test_nodes_see_the_whole_image(backend):
    nodes = {
        "grain": node("random"),
        "cloud": node("gradient_noise"),
        "soft": blur("grain", 0.5, "wrap"),
    }
    inputs = {"g": "soft", "n": "cloud", "a": "at.size", "b": "photo.size", "c": "photo"}
    program = graph(expression("vec4(g + c.r, n, float(a.x), float(b.y))", **inputs), **nodes)
    result = as_untiled(program, {"photo": PHOTO}, backend)
    assert (result[..., 2:] == [31, 23]).all()


def test_a_stencil_wired_in_a_loop():
    nodes = {
        "taps": loop("vec4 sum", 15),
        "near": expression("p + ivec2(i % 5 - 2, floor_divide(i, 5) - 1)", p="at", i="taps.index"),
        "tap": node("sample", {"edge": "mirror"}, value="photo", pixel="near"),
        "more": node("add", a="taps.sum", b="tap"),
    }
    program = graph(loop_end("taps", sum="more"), **nodes)
    assert program.reach() == (2, 1)
    expected = ndimage.uniform_filter(PHOTO, (3, 5, 1), mode="reflect") * 15
    np.testing.assert_allclose(as_untiled(program, {"photo": PHOTO}), expected, rtol=1e-5)


def test_a_stored_loop_and_a_cache(backend):
    nodes = {
        "times": parameter(2, "int"),
        "kept": node("cache", value="photo"),
        "again": loop("vec4 value", "times", value="kept"),
        **shifted("again.value", [1, 0], "wrap", "moved"),
    }
    program = graph(loop_end("again", value="moved"), **nodes)
    assert (program.reach(), program.reach({"times": 5}, steps=3)) == ((2, 0), (5, 0))
    result = as_untiled(program, {"photo": PHOTO, "times": 5}, backend, steps=2)
    np.testing.assert_array_equal(result, np.roll(PHOTO, -5, 1))


def test_life_reaches_farther_with_each_step(backend):
    program, cells = example("life"), (noise(30, 41) > 0.6).astype(np.float32)
    assert program.reach(steps=4) == (4, 4)
    result = tiled(program, {"cells": cells}, backend, steps=4, chunks=16)["cells"]
    for _ in range(4):
        around = ndimage.convolve(cells, np.ones((3, 3)), mode="wrap") - cells
        cells = ((around == 3) | ((around == 2) & (cells == 1))).astype(np.float32)
    np.testing.assert_array_equal(result, cells)


def test_a_state_with_an_initial_value_and_substeps():
    nodes = BASE | {"start": blur("photo", 0.3), "heat": state("start")}
    nodes |= shifted("heat", [0, 1]) | {"next": next_state("heat", "last")}
    program = compiled(
        nodes | {"shown": blur("heat", 0.3), "result": write("shown")}, simulation={"substeps": 2}
    )
    assert program.reach(steps=3) == (2, 8)
    as_untiled(program, {"photo": PHOTO}, steps=3)


def test_a_volume(backend):
    nodes = {"solid": texture(dimensions="3D"), "at": node("volume_position")}
    nodes["near"] = node("add", a="at.voxel", b=[1, 0, -2])
    nodes["moved"] = node("sample_volume", {"edge": "wrap"}, value="solid", voxel="near")
    program, solid = compiled(nodes | {"result": write("moved", "r32f")}), noise(11, 6, 9)
    assert program.reach() == (1, 0, 2)
    result = tiled(program, {"solid": solid}, backend, chunks=(4, 6, 5))["result"]
    np.testing.assert_array_equal(result, np.roll(solid, (2, -1), (0, 2)))


def test_offsets_from_data_need_a_bound():
    nodes = {"flow": texture(), "amount": parameter(3)}
    given = {"photo": PHOTO, "flow": noise(23, 31, 2, seed=1) * 9 - 4}
    warp = node("warp", {"filter": "nearest"}, value="photo", offset="by")
    by = expression("clamp(f.xy, -1.0, 1.0) * a", f="flow", a="amount")
    assert graph(warp, by=by, **nodes).reach() == (3, 3)
    as_untiled(graph(warp, by=by, **nodes), given)
    with pytest.raises(kg.GraphError, match=r"'last'.*anywhere.*clamp"):
        graph(warp, by=expression("f.xy * a", f="flow", a="amount"), **nodes).reach()


def test_buffers_and_lookup_images_go_whole():
    nodes = {"weights": buffer(), "total": node("reduce", value="weights"), "ramp": texture()}
    nodes["uv"] = node("swizzle", {"pattern": "rg"}, value="photo")
    nodes["found"] = node("sample_uv", value="ramp", uv="uv")
    nodes["last"] = node("multiply", a="found", b="total")
    program = compiled(BASE | nodes | {"result": write("last", size={"input": "photo"})})
    given = {"photo": PHOTO, "weights": noise(5), "ramp": noise(3, 4, 4)}
    expected = as_untiled(program, given)
    resident = {name: Texture(given[name], backend="numpy") for name in ("photo", "ramp")}
    resident["weights"] = Buffer(given["weights"], backend="numpy")
    np.testing.assert_array_equal(tiled(program, resident, chunks=16)["result"], expected)
    with pytest.raises(kg.DataError, match=r"'ramp' is 4x3.*compute"):
        kg.map_tiles(program, given | {"ramp": da.from_array(given["ramp"])})


def test_several_inputs_and_outputs_of_their_own_types(tmp_path):
    nodes = BASE | {"mask": texture(), "both": node("multiply", a="photo", b="mask")}
    nodes |= {"soft": blur("both", 1), "a": write("soft", "rgba8"), "b": write("both", "r16f")}
    photo, mask = noise(23, 31, 3, dtype=np.uint8), noise(23, 31, dtype=np.uint16)
    np.save(tmp_path / "mask.npy", mask)
    given = {
        "photo": da.from_array(photo, (10, 12, 1)),
        "mask": np.load(tmp_path / "mask.npy", "r"),
    }
    as_untiled(compiled(nodes), given, chunks=None)
    assert kg.map_tiles(compiled(nodes), given)["b"].chunks == ((10, 10, 3), (12, 12, 7))


def test_nothing_is_read_until_it_is_computed():
    class Lazy:
        shape, dtype = (20_000, 20_000), np.dtype(np.float32)

        def __getitem__(self, part):
            read.append(part)
            return np.broadcast_to(np.float32(1), self.shape)[part]

    read = []
    lazy = kg.map_tiles(
        graph(blur("photo", 1)), {"photo": Lazy()}, backend="numpy", chunks=(400, 500)
    )
    assert not read
    assert lazy["result"][0, 0, 0].compute() == pytest.approx(1)
    assert 1 <= len(read) <= 4


def test_an_input_may_give_only_its_size():
    program = graph(expression("vec2(s - p)", s="photo.size", p="at.pixel"))
    assert as_untiled(program, {"photo": PHOTO})[20, 30].tolist() == [1, 3, 0, 1]


def test_a_tile_keeps_the_shared_memory_of_a_filter(monkeypatch):
    made, usual = [], tile_work.shader_of
    monkeypatch.setattr(
        tile_work, "shader_of", lambda *given: made.append(usual(*given)) or made[0]
    )
    tiled(example("unsharp"), {"photo": PHOTO})
    (kernel,) = made[0].plan.kernels
    assert kernel.sharing.tiles and kernel.sharing.slides


def test_64_bit_integers_take_their_type_from_the_whole():
    program = graph(
        node("convert", {"to": "float"}, value="less"), less=expression("c - 1", c="photo")
    )
    counts = np.zeros((4, 6), np.int64)
    counts[3, 5] = 2**31
    result = tiled(program, {"photo": da.from_array(counts, 2)})["result"]
    assert result[0, 0, 0] == 2.0**32  # a uint wraps
    counts[0, 0] = -1
    with pytest.raises(kg.DataError, match=r"'photo'.*cannot hold the value -1"):
        tiled(program, {"photo": counts}, chunks=2)


def test_the_reach_follows_parameters():
    program = example("unsharp")
    assert [program.reach({"sigma": sigma}) for sigma in (0, 2, 10.1)] == [(0, 0), (6, 6), (31, 31)]


RED = {"red": node("swizzle", {"pattern": "r"}, value="photo")}
CODE = "vec4 f(sampler2D image) { return texelFetch(image, ivec2(0), 0); }"
REFUSED = {
    "anywhere": {"last": node("transpose", value="photo")},
    "anywhere;": RED | {"last": node("matmul", a="red", b="red")},
    "can lie anywhere": {"last": node("sample", value="photo", pixel=[0, 0])},
    "lie anywhere": {"last": node("transform", value="photo", rotation=10)},
    "another size": {
        "last": node("resize", {"size": {"input": "photo", "scale": 0.5}}, value="photo")
    },
    "combines the values": {"last": node("reduce", value="photo")},
    "its code takes": {"last": node("glsl", {"code": CODE}, image="photo")},
    "running total": RED
    | {"last": node("prefix_sum", {"length": 64}, value="red"), "result": write_buffer("last")},
    "sorts": RED
    | {"last": node("sort", {"length": 64}, keys="red"), "result": write_buffer("last")},
    "gathers": {"last": node("append", value="photo"), "result": write_buffer("last")},
    "is a buffer": {"last": write_buffer("photo"), "result": write("photo")},
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_graph_that_needs_the_whole_image_is_refused(reason):
    program = compiled(BASE | {"result": write("last")} | REFUSED[reason])
    for attempt in (program.reach, lambda: kg.map_tiles(program, {"photo": noise(8, 8, 4)})):
        with pytest.raises(kg.GraphError, match=f"^node 'last': it cannot run in tiles.*{reason}"):
            attempt()


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"foto": PHOTO}, {}, "did you mean 'photo'"),
        ({"photo": da.zeros((4, 4, 5))}, {}, r"'photo'.*not \(4, 4, 5\)"),
        ({"photo": da.zeros((4, 4))[da.zeros(4) == 0]}, {}, "compute_chunk_sizes"),
        ({"photo": None}, {}, "not None"),
        ({"photo": "missing.png"}, {}, "'photo'.*missing.png"),
        ({}, {"chunks": (4, 0)}, "chunks is"),
        ({"photo": da.zeros((4, 70_000))}, {"chunks": 70_000}, "70000x4.*smaller chunks"),
        ({}, {"steps": 0}, "steps"),
        ({}, {"backend": "cuda"}, "no backend 'cuda'"),
        (PHOTO, {}, "by name"),
    ],
)
def test_faults_show_before_anything_runs(given, options, message):
    with pytest.raises(kg.Error, match=message):
        kg.map_tiles(example("grayscale"), given, **options)


def test_tiles_run_on_the_backend_of_their_program(monkeypatch):
    asked, usual = [], tile_work.start_runner
    monkeypatch.setattr(
        tile_work,
        "start_runner",
        lambda binding, name: asked.append(name) or usual(binding, "numpy"),
    )
    program = kg.compile(kg.load("example:grayscale"), backend="wgpu")
    for named in (None, "gl"):
        tiled(program, {"photo": PHOTO}, named)
    assert asked == ["wgpu", "gl"]


def test_without_dask_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask.array", None)
    assert example("unsharp").reach() == (6, 6)
    with pytest.raises(kg.Error, match=r"kernelgraph\[dask\]"):
        kg.map_tiles(example("unsharp"))


def test_a_process_compiles_once_however_often_its_work_is_unpickled(monkeypatch):
    made, usual, run = [], tile_work.shader_of, tile_work.TileWork.run
    monkeypatch.setattr(tile_work, "shader_of", lambda *given: made.append(1) or usual(*given))
    monkeypatch.setattr(
        tile_work.TileWork,
        "run",
        lambda work, *given: run(pickle.loads(pickle.dumps(work)), *given),
    )
    as_untiled(example("unsharp"), {"photo": PHOTO})
    assert len(made) == 1


def test_programs_and_tiles_pickle_with_their_files(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    corners = (f"{1 - r} {1 - g} {1 - b}" for b in (0, 1) for g in (0, 1) for r in (0, 1))
    (tmp_path / "own" / "negative.cube").write_text("\n".join(["LUT_3D_SIZE 2", *corners]))
    np.save("photo.npy", PHOTO)
    nodes = {"photo": texture(path="photo.npy"), "result": write("graded")}
    nodes["graded"] = node("lut", {"path": "negative.cube"}, color="photo")
    save(tmp_path / "own" / "own.graph", nodes)
    own = kg.compile(kg.load("own.graph"))
    sent = own, example("grayscale"), kg.map_tiles(own, backend="numpy", chunks=16)["result"]
    script = """
import pickle, sys
own, grey, lazy = pickle.load(sys.stdin.buffer)
results = [each.run(backend="numpy")["result"] for each in (own, grey)]
pickle.dump([*results, lazy.compute()], sys.stdout.buffer)
"""
    line = [sys.executable, "-P", "-c", script]
    output = subprocess.check_output(line, input=pickle.dumps(sent), cwd=tmp_path)
    whole, grey, in_tiles = pickle.loads(output)
    np.testing.assert_allclose(whole[..., :3], 1 - PHOTO[..., :3], atol=1e-6)
    np.testing.assert_array_equal(in_tiles, whole)
    assert grey.std() > 10
