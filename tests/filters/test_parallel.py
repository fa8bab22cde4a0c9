import numpy as np
import pytest

import kernelgraph as kg
from support import (
    buffer,
    compiled,
    expression,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    parameter,
    state,
    texture,
    validate_all,
    write_buffer,
)

# Around a tile and a grain, and so long that a work group takes several grains.
LENGTHS = [1, 2, 255, 4096, 4097, 70_001]
LONG = 4096 * 1024 + 12_345
TYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32}


def along(kind, element="float", settings=None, port="value"):
    tested = node(kind, settings, **{port: "data"})
    return {"data": buffer(element), "tested": tested, "result": write_buffer("tested")}


def numbers(length, element, seed=0):
    if element == "float":
        return noise(length, seed=seed) - np.float32(0.4)
    return noise(length, dtype=TYPES[element], seed=seed)


@pytest.mark.parametrize("element", TYPES)
@pytest.mark.parametrize("operation", ["sum", "min", "max", "mean"])
def test_a_buffer_reduces_as_in_numpy(operation, element, backend):
    program = compiled(along("reduce", element, {"operation": operation}))
    for length in LENGTHS:
        data = numbers(length, element)
        (result,) = program.run({"data": data}, backend=backend)["result"]
        if operation in ("min", "max") or (operation == "sum" and element != "float"):
            assert result == (
                data.sum(dtype=data.dtype) if operation == "sum" else getattr(data, operation)()
            )
        else:
            scale = getattr(np.abs(data.astype(float)), operation)()
            assert abs(result - getattr(data.astype(float), operation)()) < 1e-6 * scale


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (301, 67), (9000, 1), (5, 6, 7), (20, 21, 22)])
def test_images_and_volumes_reduce_by_component(shape, backend):
    nodes = {"photo": texture(dimensions=f"{len(shape)}D")}
    for operation in ("sum", "min", "max", "mean"):
        nodes[operation] = node("reduce", {"operation": operation}, value="photo")
        nodes[f"{operation}_out"] = write_buffer(operation)
    photo, program = noise(*shape, 4), compiled(nodes)
    assert len(program.kernels) == 2  # all four share their passes
    for name, (result,) in program.run({"photo": photo}, backend=backend).items():
        expected = getattr(np, name[:-4])(photo.reshape(-1, 4).astype(float), axis=0)
        np.testing.assert_allclose(result, expected, rtol=2e-6)


def test_min_and_max_pass_over_nan_and_a_sum_does_not(backend):
    data = np.float32([np.nan, 3, -np.inf, 5, np.nan])
    found = [
        compiled(along("reduce", settings={"operation": name})).run({"data": data}, backend=backend)
        for name in ("min", "max", "sum")
    ]
    np.testing.assert_array_equal([each["result"][0] for each in found], [-np.inf, 5, np.nan])


def test_a_total_serves_each_element_and_each_step(backend):
    nodes = {
        "start": node("index"),
        "cells": state("start", type="float", size=10),
        "mean": node("reduce", {"operation": "mean"}, value="cells"),
        "pulled": node("mix", a="cells", b="mean", t=0.5),
        "next": next_state("cells", "pulled"),
    }
    cells = compiled(nodes).run(steps=3, backend=backend)["cells"]
    np.testing.assert_allclose(cells, 4.5 + (np.arange(10) - 4.5) / 8, rtol=1e-6)


def test_a_total_inside_a_loop_is_made_in_each_iteration(backend):
    nodes = {
        "data": buffer(),
        "again": loop("x", 3, x="data"),
        "most": node("reduce", {"operation": "max"}, value="again.x"),
        "running": node("prefix_sum", value="again.x"),
        "order": node("sort", {"descending": True}, keys="running"),
        "scaled": node("divide", a="order", b="most"),
        "end": loop_end("again", x="scaled"),
        "result": write_buffer("end"),
    }
    expected = (data := noise(50)).astype(float)
    for _ in range(3):
        expected = np.sort(np.cumsum(expected))[::-1] / expected.max()
    result = compiled(nodes).run({"data": data}, backend=backend)["result"]
    np.testing.assert_allclose(result, expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(100,), (5, 7, 4), (3, 4, 5, 4)])
@pytest.mark.parametrize("is_on", [True, False])
def test_only_one_side_of_a_branch_reads_the_elements(shape, is_on, backend):
    source = buffer() if len(shape) == 1 else texture(dimensions=f"{len(shape) - 1}D")
    nodes = {
        "x": source,
        "on": parameter(True, "bool"),
        "v": node("branch", condition="on", then="x", else_=0.5),
        "total": node("reduce", value="v"),
        "sum": write_buffer("total", length=1),
    }
    x = noise(*shape)
    v = (x if is_on else np.full_like(x, 0.5)).reshape(-1, *shape[1:][-1:])
    expected = {"sum": v.sum(0, keepdims=True)}
    if len(shape) == 1:
        nodes |= {"scan": node("prefix_sum", value="v"), "sums": write_buffer("scan")}
        nodes |= {"bins": node("histogram", {"bins": 4}, value="v"), "counts": write_buffer("bins")}
        expected |= {"sums": v.cumsum(), "counts": np.histogram(v, 4, (0, 1))[0]}
    results = compiled(nodes).run({"x": x, "on": is_on}, backend=backend)
    for name, wanted in expected.items():
        np.testing.assert_allclose(results[name], wanted, rtol=1e-5)


def test_a_looping_wire_is_reduced_without_meeting_mesas_limit():
    nodes = {
        "count": loop("n", 30_000, n=0),
        "at": node("index"),
        "more": expression("n + float(at % 2)", n="count.n", at="at"),
        "end": loop_end("count", n="more"),
        "total": node("reduce", {"size": 100}, value="end"),
        "result": write_buffer("total"),
    }
    assert compiled(nodes).run(backend="gl")["result"].tolist() == [50 * 30_000]


@pytest.mark.parametrize("bins", [1, 7, 256, 4096, 5000])
@pytest.mark.parametrize("shape", [(1, 1), (67, 301)])
def test_a_histogram_counts_as_numpys(bins, shape, backend):
    # In the middle of a bin, some outside the range, and the special ones.
    data = ((noise(*shape) * 1.2 * bins - 0.1 * bins) // 1 + 0.5) / bins * 5 - 2
    data.flat[1:6] = [np.nan, np.inf, -np.inf, -2, 3]
    nodes = {
        "photo": texture(),
        "red": node("swizzle", {"pattern": "r"}, value="photo"),
        "counts": node("histogram", {"bins": bins}, value="red", low=-2, high=3),
        "result": write_buffer("counts"),
    }
    with compiled(nodes).bind({"photo": data}, backend=backend) as job:
        job.step(2)
        expected, _ = np.histogram(data[np.isfinite(data)], bins, (-2, 3))
        np.testing.assert_array_equal(job.read("result"), expected)


def test_a_histogram_up_to_infinity_has_all_in_its_first_bin(backend):
    nodes = {
        "values": buffer(),
        "high": node("reduce", {"operation": "max"}, value="values"),
        "counts": node("histogram", {"bins": 4}, value="values", high="high"),
        "result": write_buffer("counts"),
    }
    values = np.float32([0, 1, 1e30, 1e38, 3e38, np.inf])
    counts = compiled(nodes).run({"values": values}, backend=backend)["result"]
    assert counts.tolist() == [6, 0, 0, 0]


@pytest.mark.parametrize("high", [3e38, "high"])
def test_a_histogram_may_span_more_than_a_float_holds(high, backend):
    nodes = {
        "values": buffer(),
        "high": node("parameter", {"default": 3e38}),
        "counts": node("histogram", {"bins": 4}, value="values", low=-3e38, high=high),
        "result": write_buffer("counts"),
    }
    # The bins meet at -1.5e38, 0 and 1.5e38.
    values = np.float32([-3e38, -1e38, -1e37, 1e37, 1e38, 1.4e38, 1.6e38, 2e38, 2.9e38, 3e38])
    counts = compiled(nodes).run({"values": values}, backend=backend)["result"]
    assert counts.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("element", TYPES)
def test_a_prefix_sum_is_numpys(element, exclusive, backend):
    program = compiled(along("prefix_sum", element, {"exclusive": exclusive}))
    for length in LENGTHS:
        data = numbers(length, element)
        expected = np.cumsum(data, dtype=float if element == "float" else data.dtype)
        expected = np.r_[0, expected[:-1]] if exclusive else expected
        result = program.run({"data": data}, backend=backend)["result"]
        np.testing.assert_allclose(result, expected, *[2e-6 * (element == "float")] * 2)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_prefix_sum_takes_vectors(size, backend):
    data = noise(9001, size, dtype=np.uint32)
    program = compiled(along("prefix_sum", f"uvec{size}"))
    result = program.run({"data": data}, backend=backend)["result"]
    np.testing.assert_array_equal(result, np.cumsum(data, axis=0, dtype=np.uint32))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("element", TYPES)
def test_a_sort_is_stable(element, descending, backend):
    nodes = along("sort", element, {"descending": descending}, "keys")
    program = compiled(nodes | {"order": write_buffer("tested.order")})
    for length in LENGTHS:
        data = numbers(length, element)
        data[length // 2 :: 3] = data[0]
        if element == "float":
            data[1:9] = [np.nan, 0.0, -0.0, np.inf, -np.nan, -np.inf, 1e-38, 0.0][: length - 1]
        order = np.argsort(data.astype(float) * (-1 if descending else 1), kind="stable")
        outputs = program.run({"data": data}, backend=backend)
        np.testing.assert_array_equal(outputs["order"], order)
        assert outputs["result"].tobytes() == data[order].tobytes()


def test_a_sort_carries_a_struct_along(backend):
    nodes = {
        "items": buffer("Item"),
        "parts": node("break_struct", value="items"),
        "by_age": node("sort", keys="parts.age", payload="items"),
        "result": write_buffer("by_age.payload"),
    }
    items = {"place": noise(5000, 3), "age": numbers(5000, "int") % 90}
    program = compiled(nodes, structs={"Item": [["place", "vec3"], ["age", "int"]]})
    result = program.run({"items": items}, backend=backend)["result"]
    order = np.argsort(items["age"], kind="stable")
    np.testing.assert_array_equal(result["place"], items["place"][order])


def all_three(wire):
    return {
        "order": node("sort", keys=wire),
        "running": node("prefix_sum", value="order"),
        "total": node("reduce", value=wire),
        **{f"{key}_out": write_buffer(key) for key in ("order", "running", "total")},
    }


def test_a_work_group_can_take_several_grains():
    data = numbers(LONG, "uint")
    outputs = compiled({"data": buffer("uint"), **all_three("data")}).run(
        {"data": data}, backend="gl"
    )
    np.testing.assert_array_equal(outputs["order_out"], np.sort(data))
    np.testing.assert_array_equal(outputs["running_out"], np.sort(data).cumsum(dtype=np.uint32))
    assert outputs["total_out"][0] == data.sum(dtype=np.uint32)


@pytest.mark.parametrize("least", [0, 700, 990, 1000])
def test_they_follow_the_length_of_an_appended_buffer(least, backend):
    nodes = {
        "data": buffer("int"),
        "wanted": node("greater_equal", a="data", b=least),
        "kept": node("append", value="data", condition="wanted"),
    }
    data = numbers(20_000, "int") % 1000
    outputs = compiled(nodes | all_three("kept")).run({"data": data}, backend=backend)
    kept = np.sort(data[data >= least])
    np.testing.assert_array_equal(outputs["order_out"], kept)
    np.testing.assert_array_equal(outputs["running_out"], kept.cumsum())
    assert outputs["total_out"].tolist() == [kept.sum()]


def test_a_length_takes_an_image_row_after_row(backend):
    nodes = {
        "photo": texture(),
        "running": node("prefix_sum", {"length": 15}, value="photo"),
        "result": write_buffer("running"),
    }
    result = compiled(nodes).run({"photo": (photo := noise(3, 5, 4))}, backend=backend)["result"]
    np.testing.assert_allclose(result, photo.reshape(-1, 4).cumsum(axis=0), rtol=1e-6)


def test_glslang_accepts_them_all():
    counts = {"counts": node("histogram", value="data"), "counts_out": write_buffer("counts")}
    validate_all(compiled({"data": buffer(), **all_three("data"), **counts}))


@pytest.mark.parametrize(
    ("tested", "message"),
    [
        (node("reduce", value="at"), "needs the setting 'size'"),
        (node("prefix_sum", value="photo"), "along a buffer.*'length'"),
        (node("sort", keys="ids.local_index"), "work groups"),
        (node("sort", keys="photo"), "swizzle"),
        (node("histogram", {"bins": [2, 2]}, value="data"), "'bins'"),
        (node("sort", keys="data", payload="other"), "different lengths"),
    ],
)
def test_bad_input_is_named(tested, message):
    nodes = {"at": node("index"), "photo": texture(), "ids": node("invocation")}
    nodes |= {"data": buffer(length=3), "other": buffer(length=4)}
    with pytest.raises(kg.GraphError, match=f"'tested'.*{message}"):
        compiled(nodes | {"tested": tested, "result": write_buffer("tested")}).run()


@pytest.mark.parametrize("length", [2, 3, 5])
def test_a_payload_is_zero_past_its_end(length, backend):
    nodes = {"keys": buffer(), "items": buffer("vec2")}
    nodes["sorted"] = node("sort", keys="keys", payload="items")
    program = compiled(nodes | {"result": write_buffer("sorted.payload", length=length)})
    data = {"keys": np.float32([3, 1, 2]), "items": (items := noise(3, 2))}
    expected = np.pad(items[[1, 2, 0]], ((0, 2), (0, 0)))[:length]
    np.testing.assert_array_equal(program.run(data, backend=backend)["result"], expected)
