import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.app.examples import example_names
from kernelgraph.graphs.runtime.headless import device_thread
from support import buffer, compiled, node, noise, save, texture, validate_all, write, write_buffer

IDS = (
    "global_id",
    "local_id",
    "group_id",
    "global_index",
    "local_index",
    "group_size",
    "group_count",
)


def test_invocation_ids(backend):
    program = kg.compile(kg.load("example:invocation_ids"))
    result = program.run(backend=backend)
    assert result["group"][5, 8, 11, :3].tolist() == [5, 2, 1]
    assert result["local"][5, 8, 11, :3].tolist() == [1, 2, 1]
    groups, within = np.divmod(np.indices((20, 15, 12)).T, [2, 3, 4])
    np.testing.assert_array_equal(result["group"][..., :3], groups)
    np.testing.assert_array_equal(result["local"][..., :3], within)
    assert [kernel.name for kernel in program.kernels] == ["ids"]


@pytest.mark.parametrize(
    ("shape", "counts"),
    [
        ({"length": 100, "group_size": 64}, (2, 1, 1)),
        ({"length": 128, "group_size": [8, 4], "groups_across": 2}, (2, 2, 1)),
        ({"length": 70001, "group_size": 1}, (35001, 2, 1)),
        ({"length": 70001, "group_size": 1, "groups_across": 1}, (1, 35001, 2)),
        ({"length": [37, 19], "group_size": [8, 3]}, (5, 7, 1)),
        ({"length": [7, 5, 3], "group_size": [4, 2, 2]}, (2, 3, 2)),
    ],
)
def test_every_id_in_every_kind_of_dispatch(shape, counts, backend):
    nodes = {"ids": node("invocation")} | {
        name: write_buffer(f"ids.{name}", **shape) for name in IDS
    }
    got = compiled(nodes).run(backend=backend)
    size = np.r_[shape["group_size"], 1, 1][:3]
    sides, domain = size * counts, np.r_[shape["length"]]
    flat = np.arange(domain.prod())
    own = np.transpose(
        np.unravel_index(flat, (sides if len(domain) == 1 else np.r_[domain, 1][:3])[::-1])
    )[:, ::-1]
    expected = [own, own % size, own // size, np.ravel_multi_index(own.T[::-1], sides[::-1])]
    expected += [
        np.ravel_multi_index((own % size).T[::-1], size[::-1]),
        size + 0 * own,
        counts + 0 * own,
    ]
    for name, values in zip(IDS, expected, strict=True):
        np.testing.assert_array_equal(got[name], values, err_msg=name)


def test_a_buffer_longer_than_one_row_of_automatic_groups():
    count = 65535 * 256 + 77
    nodes = {"i": node("invocation"), "out": write_buffer("i.global_index", length=count)}
    np.testing.assert_array_equal(
        compiled(nodes).run(backend="gl")["out"], np.arange(count, dtype="u4")
    )


def counters(**names):
    nodes = {}
    for key, settings in names.items():
        nodes |= {key: buffer(length=3), f"{key}_more": node("add", a=key, b=1)}
        nodes[f"{key}_out"] = write_buffer(f"{key}_more", name=key, **settings)
    return compiled(nodes)


def test_one_kernel_runs_alone_by_its_name(backend):
    program = counters(a={"kernel": "Schritt ä"}, b={})
    assert [kernel.name for kernel in program.kernels] == ["Schritt ä", "b"]
    with program.bind(backend=backend) as job:
        job.step(3, kernel="Schritt ä")
        job.step()
        assert (job.read("a")[0], job.read("b")[0]) == (4, 1)
        with pytest.raises(kg.DataError, match="no kernel.*'c'"):
            job.step(kernel="c")


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({}, {}, None),
        ({"kernel": "k"}, {}, None),
        ({"kernel": "k"}, {"group_size": 32}, None),
        ({}, {"length": 9}, "size"),
        ({"kernel": "k"}, {"kernel": "l"}, "name"),
        ({"group_size": 32}, {"group_size": 64}, "work groups"),
    ],
)
def test_kernels_part_only_for_a_reason(first, second, reason):
    program = compiled(
        {"data": buffer(), "a": write_buffer("data", **first), "b": write_buffer("data", **second)}
    )
    assert len(program.kernels) == 1 + bool(reason) and (reason or "") in program.kernels[-1].reason


def test_a_named_kernel_takes_in_no_other_update():
    nodes = {
        "a": buffer(),
        "next": write_buffer("a", name="a"),
        "seen": write_buffer("a", kernel="look"),
    }
    assert [kernel.name for kernel in compiled(nodes).kernels] == ["look", "a"]


def test_one_name_for_two_kernels_is_refused():
    nodes = {"a": buffer(), "b": buffer(), "p": node("append", value="b"), "o": write_buffer("p")}
    with pytest.raises(kg.GraphError, match="cannot be part of kernel 'k'"):
        compiled(nodes | {"x": write_buffer("a", kernel="k"), "y": write_buffer("b", kernel="k")})
    with pytest.raises(kg.GraphError, match="'b'.*cannot be part of kernel 'k': its size"):
        compiled(
            {"a": write_buffer(1, length=1, kernel="k"), "b": write_buffer(1, length=2, kernel="k")}
        )


def test_a_keyword_compiles_the_other_side_out_and_each_variant_once(cli, tmp_path):
    nodes = {"table": texture(), "wave": node("sin", value="here.uv"), "here": node("position")}
    nodes |= {
        "baked": node("keyword", on="red", off="first"),
        "result": write("baked", "r32f", size=[4, 4]),
    }
    nodes |= {"red": node("swizzle", value="table"), "first": node("swizzle", value="wave")}
    program, table = compiled(nodes), noise(4, 4)
    device = device_thread().device
    for attempt in range(2):
        before = device.compilations
        np.testing.assert_array_equal(
            program.run({"baked": True, "table": table}, backend="gl")["result"], table
        )
        assert program.run(backend="gl")["result"][0, 0] == pytest.approx(np.sin(1 / 8), abs=1e-5)
        assert not attempt or device.compilations == before
    graph = save(tmp_path / "g.graph", nodes)
    off, on = (cli("export", graph, "--set", f"baked={value}")[1] for value in ("false", "true"))
    assert "sampler" not in off and "sin(" in off and "sampler" in on and "sin(" not in on
    assert "cannot hold" in cli("run", graph, "--set", "baked=2")[2]


@pytest.mark.parametrize("name", example_names())
def test_glslang_accepts_every_example(name):
    validate_all(kg.compile(kg.load(f"example:{name}")))


@pytest.mark.parametrize("kind", ["float", "vec3"])
@pytest.mark.parametrize("count", [1, 1023, 16384, 16385, 100_001])
def test_several_elements_a_thread_miss_none_and_repeat_none(count, kind):
    nodes = {"a": buffer(kind), "b": buffer(), "sum": node("add", a="a", b="b")}
    program = compiled(nodes | {"out": write_buffer("sum", name="a")})
    a, b = noise(count, 3 if kind == "vec3" else 1), noise(count, 1, seed=1)
    result = program.run({"a": a, "b": b}, steps=2, backend="gl")["a"]
    assert "elements a thread" in program.source
    np.testing.assert_array_equal(result.reshape(a.shape), a + b + b)
