import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.compiler import declarations
from kernelgraph.graphs.runtime.headless import device_thread
from support import (
    ROOT,
    buffer,
    compiled,
    decode,
    expression,
    loop,
    loop_end,
    node,
    noise,
    texture,
    validate_all,
    write,
    write_buffer,
)


def group_sums(size):
    nodes, last = {"data": buffer("int"), "ids": node("invocation")}, "data"
    for step in 2 ** np.arange(int(np.log2(size))):
        nodes[f"from{step}"] = node("add", a="ids.local_index", b=int(step))
        nodes[f"other{step}"] = node("exchange", value=last, local_index=f"from{step}")
        nodes[f"sum{step}"] = node("add", a=last, b=f"other{step}")
        last = f"sum{step}"
    return compiled(nodes | {"out": write_buffer(last, name="data", group_size=size)})


@pytest.mark.parametrize(("count", "size"), [(1, 2), (100, 64), (300_001, 1024)])
def test_exchanges_sum_each_group_in_place(count, size, backend):
    data = noise(count, dtype=np.int32) >> 12
    padded = np.pad(data, (0, -count % size)).reshape(-1, size)
    expected = padded[:, ::-1].cumsum(axis=1)[:, ::-1].ravel()[:count]
    np.testing.assert_array_equal(
        group_sums(size).run({"data": data}, backend=backend)["data"], expected
    )


@pytest.mark.parametrize("picks", ["x", "xy", "xyz", "xyzw"])
@pytest.mark.parametrize("device", ["gl", "wgpu"])
def test_exchanged_flags_stay_apart(picks, device):
    nodes = {
        "data": buffer("vec4"),
        "ids": node("invocation"),
        "flags": expression(f"v.{picks} < 0.5", v="data"),
        "mirror": expression("63 - i", i="ids.local_index"),
        "other": node("exchange", value="flags", local_index="mirror"),
        "out": write_buffer("other", group_size=64),
    }
    data = noise(128, 4)
    result = compiled(nodes).run({"data": data}, backend=device)["out"]
    expected = (data[:, : len(picks)] < 0.5).reshape(2, 64, -1)[:, ::-1]
    np.testing.assert_array_equal(result.reshape(expected.shape), expected)


@pytest.mark.parametrize("photo", [None, noise(45, 70, 4, dtype=np.uint8)])
def test_glass_blocks_turns_each_block_around(photo, backend):
    program = kg.compile(kg.load("example:glass_blocks"))
    result = program.run({} if photo is None else {"photo": photo}, backend=backend)["result"]
    photo = decode(ROOT / "resources/examples/sample.png") if photo is None else photo
    height, width, depth = photo.shape
    padded = np.pad(photo, ((0, -height % 32), (0, -width % 32), (0, 0)))
    turned = padded.reshape(len(padded) // 32, 32, -1, 32, depth)[:, ::-1, :, ::-1].reshape(
        padded.shape
    )
    np.testing.assert_array_equal(result[..., :depth], turned[:height, :width])


def scattering(kind, mode, **settings):
    nodes = {"at": buffer("int"), "values": buffer(kind), "out": write_buffer("spread")}
    return nodes | {
        "spread": node("scatter", {"mode": mode, "size": 50, **settings}, at="at", value="values")
    }


@pytest.mark.parametrize(
    ("kind", "dtype", "shape"),
    [
        ("float", "f4", ()),
        ("int", "i4", ()),
        ("uint", "u4", ()),
        ("vec3", "f4", (3,)),
        ("ivec2", "i4", (2,)),
    ],
)
@pytest.mark.parametrize(("mode", "combine"), [("add", np.sum), ("min", np.min), ("max", np.max)])
def test_atomics(mode, combine, kind, dtype, shape, backend):
    generator = np.random.default_rng(1)
    at = generator.integers(-5, 55, 20_000)
    values = generator.integers(0 if dtype == "u4" else -99, 99, (len(at), *shape)).astype(dtype)
    values = values / np.float32(4) if dtype == "f4" else values
    result = compiled(scattering(kind, mode)).run(
        {"at": at, "values": values}, steps=2, backend=backend
    )
    np.testing.assert_array_equal(
        result["out"], [combine(values[at == i], axis=0) for i in range(50)]
    )


def test_floats_add_up_also_without_the_extension(monkeypatch):
    monkeypatch.setattr(declarations, "FLOAT_ATOMICS", "GL_no_such_extension")
    program = compiled(scattering("float", "add"))
    assert "#ifdef GL_no_such_extension" in program.source
    result = program.run(
        {"at": np.arange(30_000) % 3, "values": np.full(30_000, 0.5)}, backend="gl"
    )
    assert result["out"][:4].tolist() == [5000, 5000, 5000, 0]


@pytest.mark.parametrize(("kind", "shape"), [("float", ()), ("vec3", (3,)), ("mat4", (4, 4))])
def test_one_whole_value_wins_a_plain_scatter(kind, shape, backend):
    at = np.arange(9000) % 60 - 12
    values = np.broadcast_to(np.arange(1.0, 9001).reshape(-1, *[1] * len(shape)), (9000, *shape))
    result = compiled(scattering(kind, "replace")).run(
        {"at": at, "values": values}, backend=backend
    )["out"]
    winners = result.reshape(50, -1)
    assert (winners == winners[:, :1]).all() and not winners[48:].any()
    np.testing.assert_array_equal(at[winners[:48, 0].astype(int) - 1], np.arange(48))


def test_a_histogram_feeds_a_later_kernel(backend):
    nodes = {
        "photo": texture(),
        "red": node("swizzle", value="photo"),
        "level": node("fma", a="red", b=255, c=0.5),
    }
    nodes |= {
        "bin": node("convert", {"to": "int"}, value="level"),
        "one": node("constant", {"type": "uint", "value": 1}),
    }
    nodes |= {
        "bins": node(
            "scatter", {"mode": "add", "size": 256, "kernel": "count"}, at="bin", value="one"
        )
    }
    nodes |= {"counts": write_buffer("bins"), "own": node("element", value="bins", index="bin")}
    program = compiled(nodes | {"frequency": write("own", "r32ui")})
    photo = noise(190, 370, dtype=np.uint8)
    expected = np.bincount(photo.ravel(), minlength=256)
    with program.bind({"photo": photo}, backend=backend) as job:
        with pytest.raises(kg.DataError, match="'count'.*has not run"):
            job.step(kernel="frequency")
        job.step(2, kernel="count")
        np.testing.assert_array_equal(job.read("counts"), expected)
        job.step(kernel="frequency")
        np.testing.assert_array_equal(job.read("frequency"), expected[photo])
    assert [kernel.name for kernel in program.kernels] == ["bins base", "count", "frequency"]
    assert "barrier" in program.kernels[2].reason


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_points_are_drawn_onto_an_image_step_after_step(mode, backend):
    nodes = {
        "canvas": texture(),
        "at": buffer("ivec2"),
        "ink": buffer("vec4"),
        "out": write("drawn", name="canvas"),
    }
    nodes["drawn"] = node("scatter", {"mode": mode}, at="at", value="ink", base="canvas")
    canvas, ink = noise(19, 37, 4), noise(4, 4)
    at = [[36, 18], [0, 3], [37, 0], [5, -1]]
    result = compiled(nodes).run(
        {"canvas": canvas, "at": at, "ink": ink}, steps=2, backend=backend
    )["canvas"]
    for (x, y), color in zip(at[:2], ink, strict=False):
        canvas[y, x] = canvas[y, x] + color + color if mode == "add" else color
    np.testing.assert_array_equal(result, canvas)


def appending(**settings):
    nodes = {
        "data": buffer(),
        "limit": node("parameter"),
        "is_low": node("less", a="data", b="limit"),
    }
    nodes |= {"low": node("append", value="data", condition="is_low"), "kept": write_buffer("low")}
    nodes |= {"twice": node("multiply", a="low", b=2), "doubled": write_buffer("twice", **settings)}
    nodes |= {"ids": node("invocation"), "groups": write_buffer("both", **settings)}
    return compiled(
        nodes
        | {
            "both": node("combine", x="ids.group_count", y="low"),
            "n": write_buffer("low.length", length=1),
        }
    )


@pytest.mark.parametrize("size", [64, 1])
def test_an_append_s_count_drives_the_next_kernel(size, backend):
    data = noise(100_003)
    with appending(group_size=size).bind({"data": data}, backend=backend) as job:
        for limit in (0.25, 2, -1, 0.001):
            job.set("limit", limit)
            job.step(2)
            expected = np.sort(data[data < np.float32(limit)])
            np.testing.assert_array_equal(np.sort(job.read("kept")), expected)
            np.testing.assert_array_equal(job.read("doubled"), job.read("kept") * 2)
            assert job.read("n").tolist() == [len(expected)]
            launched = job.read("groups")[:1, :3].prod(axis=1)
            assert all(0 <= each * size - len(expected) <= size for each in launched)


def test_steps_with_an_append_move_nothing_to_the_host(monkeypatch):
    with appending().bind({"data": noise(999), "limit": 0.5}, backend="gl") as job:
        with monkeypatch.context() as patch:
            for transfer in ("upload", "download"):
                patch.setattr(device_thread().device, transfer, None)
            job.step(3)
            job.wait()
        assert len(job.read("doubled")) == (noise(999) < 0.5).sum()


def test_pixels_are_appended_and_appended_again(backend):
    nodes = {"mask": texture(), "r": node("swizzle", value="mask"), "here": node("position")}
    nodes |= {
        "is_set": node("greater", a="r", b=0.5),
        "found": node("append", value="here.pixel", condition="is_set"),
    }
    nodes |= {"x": node("swizzle", value="found"), "is_left": node("less", a="x", b=9)}
    nodes |= {
        "left": node("append", value="found", condition="is_left"),
        "out": write_buffer("left"),
    }
    mask = noise(19, 37)
    result = compiled(nodes).run({"mask": mask}, backend=backend)["out"]
    assert sorted(result[:, ::-1].tolist()) == np.argwhere(mask[:, :9] > 0.5).tolist()


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"bad": node("scatter", at="data")}, "needs the setting 'size'"),
        ({"bad": node("scatter", {"size": 4}, at=0)}, "needs the setting 'threads'"),
        ({"bad": node("scatter", {"size": [4, 4]}, at="data")}, "result has 2 side"),
        (
            {"bad": node("scatter", {"size": 4, "mode": "add"}, at="data", value=True)},
            "takes numbers",
        ),
        ({"x": node("exchange", value="data"), "bad": node("element", value="x")}, "work group"),
    ],
)
def test_a_fault_names_its_node(nodes, message):
    with pytest.raises(kg.GraphError, match=f"node 'bad': .*{message}"):
        compiled({"data": buffer("int"), "out": write_buffer("bad", length=4)} | nodes)


def test_too_much_shared_memory_is_named():
    nodes = {
        "a": buffer("mat4", length=9),
        "b": buffer("ivec4", length=9),
        "c": buffer("uvec4", length=9),
    }
    for key in "abc":
        nodes |= {
            f"{key}1": node("exchange", value=key),
            f"{key}_out": write_buffer(f"{key}1", length=9, group_size=1024),
        }
    with pytest.raises(kg.GraphError, match="'a_out'.*65,536 bytes of shared memory"):
        compiled(nodes).run(backend="gl")


def test_glslang_accepts_them_all():
    kinds = [("float", "add"), ("vec3", "min"), ("uvec2", "max"), ("mat3", "replace")]
    for program in (group_sums(8), appending(), *(compiled(scattering(*kind)) for kind in kinds)):
        validate_all(program)


def test_an_image_is_scattered_into_one_of_another_size(backend):
    nodes = {
        "photo": texture(),
        "here": node("position"),
        "at": node("swizzle", {"pattern": "yx"}, value="here"),
    }
    nodes |= {"turned": node("scatter", {"size": [5, 7], "kernel": "turn"}, at="at", value="photo")}
    nodes |= {
        "out": write("turned"),
        "wider": write("turned", size=[6, 7]),
        "flat": write_buffer("turned"),
    }
    photo = noise(5, 7, 4)
    with compiled(nodes).bind({"photo": photo}, backend=backend) as job:
        job.step(kernel="turn")
        np.testing.assert_array_equal(job.read("flat"), photo.swapaxes(0, 1).reshape(-1, 4))
        job.step()
        np.testing.assert_array_equal(job.read("out"), photo.swapaxes(0, 1))
        assert not job.read("wider")[:, 5].any()


def test_an_append_that_has_run_empty_reads_as_zero(backend):
    nodes = {
        "a": buffer(),
        "low": node("less", a="a", b=3),
        "kept": node("append", value="a", condition="low"),
    }
    nodes |= {"more": node("add", a="a", b=100), "next": write_buffer("more", name="a")}
    nodes |= {"got": node("sample_uv", value="kept", uv=0.5), "out": write_buffer("got", length=1)}
    results = [compiled(nodes).run({"a": [1]}, steps=n, backend=backend)["out"][0] for n in (1, 2)]
    assert results == [1, 0]


def test_a_stated_length_goes_through_an_image_row_after_row(backend):
    nodes = {"t": texture(), "r": node("swizzle", value="t"), "out": write_buffer("r", length=8)}
    result = compiled(nodes).run({"t": np.float32([[1, 2, 3], [4, 5, 6]])}, backend=backend)
    assert result["out"].tolist() == [1, 2, 3, 4, 5, 6, 0, 0]


def test_a_count_of_threads_gives_every_input_of_a_scatter_one_position(backend):
    def scattering(value, source):
        put = node("scatter", {"threads": 12, "size": [4, 3]}, at="here.pixel", value=value)
        return compiled({value: source, "here": node("position"), "put": put, "out": write("put")})

    photo = noise(3, 4, 4)
    copied = scattering("photo", texture()).run({"photo": photo}, backend=backend)
    np.testing.assert_array_equal(copied["out"], photo)
    # With no image to follow, the threads are one row.
    row = scattering("x", buffer("vec4")).run({"x": photo.reshape(12, 4)}, backend=backend)
    np.testing.assert_array_equal(row["out"], photo * (np.arange(3) == 0)[:, None, None])


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_a_scatter_collects_whole_values_from_a_loop(stored, moves, backend):
    nodes = {
        "x": buffer(),
        "i": node("index"),
        "start": loop("x", 3, {"stored": stored}, x="x"),
        "half": node("multiply", a="start.x", b=0.5),
        "end": loop_end("start", x="half"),
        "pair": node("combine", x="start.x", y=1),
        "each": expression("i * 3 + turn", i="i", turn="start.index"),
        "put": node("scatter", {"size": 6}, at="each" if moves else "i", value="pair"),
        "all": write_buffer("put"),
        "last": write_buffer("end.x"),
    }
    put = compiled(nodes).run({"x": np.float32([8, 24])}, backend=backend)["all"]
    assert put[:, 0].tolist() == ([8, 4, 2, 24, 12, 6] if moves else [2, 6, 0, 0, 0, 0])
    assert put[:, 1].tolist() == (put[:, 0] > 0).tolist()
