import ctypes
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgraph as kg
from kernelgraph.graphs.composites import BUILT_IN_TYPES, find_type, leaves, stride
from kernelgraph.graphs.runtime.headless import device_thread
from support import buffer, compiled, node, noise, parameter, save, texture, write, write_buffer

PARTICLE = {"Particle": [["position", "vec3"], ["id", "uint"], ["velocity", "vec3"]]}
PACKED = np.dtype([("position", "f4", 3), ("id", "u4"), ("velocity", "f4", 3)])


def particles(count=37):
    data = np.zeros(count, PACKED)
    data["position"], data["velocity"] = noise(count, 3), noise(count, 3, seed=1)
    data["id"] = noise(count, dtype=np.uint32)
    return data


def copying(kind, **top):
    return compiled({"data": buffer(kind), "copy": write_buffer("data")}, **top)


def test_index_fill(backend):
    program = kg.compile(kg.load("example:index_fill"))
    for scale in (1, -2.5):
        values = program.run({"scale": scale}, backend=backend)["values"]
        np.testing.assert_array_equal(values, np.arange(1000, dtype="f4") * scale, strict=True)


def test_struct_counter_s_groups(cli):
    assert (
        " 2x2x1 " in cli("profile", "example:struct_counter", "--mode", "trace", "--repeat", 1)[1]
    )


def test_struct_counter(backend):
    program = kg.compile(kg.load("example:struct_counter"))
    data = program.run(steps=7, backend=backend)["data"]
    assert data.tolist() == [(i, 8) for i in range(128)] and data.dtype.names == (
        "my_val",
        "my_float",
    )
    assert (
        "local_size_x = 8, local_size_y = 4" in program.source
        and "2 x ceil(length / 64) x 1" in program.source
    )
    own = np.array([(0.5, -i) for i in range(301)], [("my_float", "f8"), ("my_val", "i8")])
    assert program.run({"data": own}, backend=backend)["data"].tolist() == [
        (-i, 1.5) for i in range(301)
    ]
    assert own["my_float"].max() == 0.5


@pytest.mark.parametrize("name", BUILT_IN_TYPES)
def test_every_type_goes_in_and_comes_out_packed(name, backend):
    kind = BUILT_IN_TYPES[name]
    shape = getattr(kind, "shape", None) or (kind.size,) * (kind.size > 1)
    dtype = leaves(kind)[0].type.scalar.dtype
    data = noise(1031, *shape) > 0.5 if dtype == np.bool_ else noise(1031, *shape, dtype=dtype)
    copy = copying(name).run({"data": data}, backend=backend)["copy"]
    np.testing.assert_array_equal(copy, data, strict=True)


@pytest.mark.parametrize("size", [None, [64], [7, 3, 2]])
@pytest.mark.parametrize("count", [1, 100, 1025])
def test_adding_one_in_place_raises_each_by_exactly_one(count, size, backend):
    nodes = {"data": buffer(), "more": node("add", a="data", b=1)}
    program = compiled(nodes | {"out": write_buffer("more", name="data", group_size=size)})
    with program.bind({"data": np.arange(count)}, backend=backend) as job:
        for step in range(3):
            np.testing.assert_array_equal(job.read("data"), np.arange(count) + step)
            job.step()
    assert "two copies" not in program.source


def test_an_update_that_reads_its_neighbours_sees_the_step_before(backend):
    nodes = {"data": buffer("int"), "i": node("index"), "left": node("subtract", a="i", b=1)}
    nodes |= {
        "old": node("element", value="data", index="left"),
        "sum": node("add", a="old", b="data"),
    }
    program = compiled(nodes | {"out": write_buffer("sum", name="data")})
    expected = data = noise(5000, dtype=np.int32)
    for _ in range(5):
        expected = expected + np.r_[np.int32(0), expected[:-1]]
    np.testing.assert_array_equal(
        program.run({"data": data}, steps=5, backend=backend)["data"], expected
    )


def test_two_buffers_can_trade_places_in_one_step(backend):
    nodes = {
        "a": buffer(),
        "b": buffer(),
        "to_a": write_buffer("b", name="a"),
        "to_b": write_buffer("a", name="b"),
    }
    result = compiled(nodes).run({"a": [1, 2], "b": [3, 4]}, steps=3, backend=backend)
    assert (result["a"].tolist(), result["b"].tolist()) == ([3, 4], [1, 2])


def test_reading_at_any_index_gives_zero_outside(backend):
    nodes = {
        "data": buffer("Particle"),
        "at": buffer("int"),
        "got": node("element", value="data", index="at"),
    }
    nodes |= {"n": node("buffer_length", value="data"), "count": write_buffer("n", length=1)}
    program = compiled(nodes | {"out": write_buffer("got")}, structs=PARTICLE)
    data = particles()
    result = program.run(
        {"data": data, "at": [36, 0, -1, 37, 2**31 - 1, -(2**31)]}, backend=backend
    )
    np.testing.assert_array_equal(result["out"], np.r_[data[[36, 0]], np.zeros(4, PACKED)])
    assert result["count"].tolist() == [37]


def test_make_break_set_and_select_with_awkward_names_and_nesting(backend):
    structs = PARTICLE | {
        "float x": [["main", "Particle"], ["亮度", "mat2x3"], ["a.b", "bool"], ["type", "int"]]
    }
    nodes = {"data": buffer("Particle"), "p": node("break_struct", value="data")}
    nodes |= {
        "moved": node("add", a="p.position", b="p.velocity"),
        "odd": node("bit_and", a="p.id", b=1),
    }
    nodes |= {"new": node("set_field", {"field": "position"}, value="data", to="moved")}
    nodes |= {"flag": node("convert", {"to": "bool"}, value="odd")}
    nodes |= {"pick": node("select", condition="flag", then="new", else_="data")}
    nodes |= {"m": node("make_struct", {"type": "mat2x3"}, x="p.position")}
    nodes |= {
        "all": node(
            "make_struct",
            {"type": "float x"},
            **{"main": "pick", "亮度": "m", "a.b": "flag", "type": -7},
        )
    }
    data = particles()
    out = compiled(nodes | {"out": write_buffer("all")}, structs=structs).run(
        {"data": data}, backend=backend
    )["out"]
    odd = data["id"] % 2 == 1
    np.testing.assert_array_equal(
        out["main"]["position"], data["position"] + data["velocity"] * odd[:, None]
    )
    np.testing.assert_array_equal(out["main"]["id"], data["id"])
    np.testing.assert_array_equal(out["亮度"][:, :, 0], data["position"])
    assert (
        (out["亮度"][:, :, 1] == [0, 1, 0]).all()
        and (out["a.b"] == odd).all()
        and set(out["type"]) == {-7}
    )


@pytest.mark.parametrize("side", [2, 3, 4])
def test_matrix_algebra_matches_numpy(side, backend):
    m, v = noise(50, side, side) + np.eye(side, dtype="f4") * 2, noise(50, side)
    nodes = {
        "m": buffer(f"mat{side}"),
        "v": buffer(f"vec{side}"),
        "t": node("matrix_transpose", matrix="m"),
    }
    expected = {
        "t": m.transpose(0, 2, 1),
        "mv": (m @ v[..., None])[..., 0],
        "mt": m @ m.transpose(0, 2, 1),
    }
    expected |= {"twice": m * 2, "det": np.linalg.det(m), "inverse": np.linalg.inv(m)}
    nodes |= {
        key: node("matrix_times", matrix="m", by=by)
        for key, by in (("mv", "v"), ("mt", "t"), ("twice", 2))
    }
    nodes |= {"det": node("determinant", matrix="m"), "inverse": node("matrix_inverse", matrix="m")}
    nodes |= {f"{key}_out": write_buffer(key, name=key) for key in expected}
    for key, values in compiled(nodes).run({"m": m, "v": v}, backend=backend).items():
        np.testing.assert_allclose(values, expected[key], rtol=1e-4, atol=1e-5, err_msg=key)


def driver_layout(source):
    """The offset in bytes of each member of the output buffer, and its strides, by the driver."""
    thread = device_thread()

    def ask():
        shader = thread.device.context.compute_shader(source)
        address = thread.device.context.mglo._context.load_opengl_function
        uint, pointer = ctypes.c_uint, ctypes.c_void_p
        index_of = ctypes.CFUNCTYPE(uint, uint, uint, ctypes.c_char_p)(
            address("glGetProgramResourceIndex")
        )
        query = ctypes.CFUNCTYPE(None, *[uint] * 4, pointer, uint, pointer, pointer)(
            address("glGetProgramResourceiv")
        )
        found = {}
        for member in {
            line.split("[index]")[1].split(" =")[0].partition("[")[0]
            for line in source.splitlines()
            if line.strip().startswith("copy_buffer[")
        }:
            index = index_of(shader.glo, 0x92E5, f"copy_buffer[0]{member}".encode())
            answers = (ctypes.c_int * 3)()  # GL_OFFSET, GL_MATRIX_STRIDE, GL_TOP_LEVEL_ARRAY_STRIDE
            query(
                shader.glo, 0x92E5, index, 3, (uint * 3)(0x92FC, 0x92FF, 0x930D), 3, None, answers
            )
            found[member] = tuple(answers)
        shader.release()
        return found

    return thread.call(ask)


def fields_of(types):
    return st.lists(st.sampled_from(types), min_size=1, max_size=6).map(
        lambda kinds: [[f"f{i}", kind] for i, kind in enumerate(kinds)]
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(fields_of([*BUILT_IN_TYPES]), fields_of([*BUILT_IN_TYPES, *["Inner"] * 6]))
def test_layouts_are_those_that_the_driver_reports(inner, outer):
    structs = {"Inner": inner, "Outer": outer}
    # With set groups, even a wide struct is stored by its fields.
    nodes = {"data": buffer("Outer"), "copy": write_buffer("data", group_size=[64])}
    kind = find_type("Outer", structs)
    reported = driver_layout(compiled(nodes, structs=structs).source)
    for leaf in leaves(kind):
        column = "xyzw".find(leaf.path[-1])
        member = "".join(f".{name}" for name in leaf.path if name.startswith("f"))
        offset, matrix_stride, element_stride = reported[member]
        assert (4 * leaf.offset, 4 * stride(kind)) == (
            offset + max(column, 0) * matrix_stride,
            element_stride,
        )


def test_upload_of_a_part_and_a_read_that_does_not_block(backend):
    nodes = {"data": buffer("vec3", length=6), "more": node("add", a="data", b=1)}
    with compiled(nodes | {"out": write_buffer("more", name="data")}).bind(backend=backend) as job:
        job.upload("data", [[1, 2, 3], [4, 5, 6]], at=3)
        job.step(2)
        future = job.read_async("data")
        job.step(5)
        with pytest.raises(kg.DataError, match="'data'.*2 patch at .5. does not fit its 6"):
            job.upload("data", np.zeros((2, 3)), at=5)
    np.testing.assert_array_equal(future.result(60)[:, 1], [2, 2, 2, 4, 7, 2])


def test_read_async_returns_while_the_device_is_busy():
    with copying("float").bind({"data": [1.5]}, backend="gl") as job:
        device_thread().submit((busy := threading.Event()).wait)
        try:
            job.step()
            assert not (future := job.read_async("copy")).done()
        finally:
            busy.set()
        assert future.result(60).tolist() == [1.5]


def test_images_and_buffers_become_each_other_row_after_row(backend):
    nodes = {"photo": texture(), "flat": write_buffer("photo"), "data": buffer()}
    nodes |= {"picture": write("data", "r32f", size={"input": "photo"})}
    photo = noise(19, 37, 4)
    result = compiled(nodes).run({"photo": photo, "data": np.arange(700)}, backend=backend)
    np.testing.assert_array_equal(result["flat"], photo.reshape(-1, 4))
    np.testing.assert_array_equal(result["picture"].ravel(), [*range(700), 0, 0, 0])


def test_a_length_follows_a_parameter_and_the_initial_value_runs_once(backend):
    nodes = {"n": parameter(3, "int"), "i": node("index"), "twice": node("multiply", a="data", b=2)}
    nodes["data"] = node("buffer_input", {"length": {"parameter": "n"}}, initial="i")
    program = pickle.loads(
        pickle.dumps(compiled(nodes | {"out": write_buffer("twice", name="data")}))
    )
    assert program.run({"n": 5}, steps=3, backend=backend)["data"].tolist() == [0, 8, 16, 24, 32]
    assert program.run({"data": [7]}, backend=backend)["data"].tolist() == [14]
    assert [kernel.name for kernel in program.kernels] == ["data"]


@pytest.mark.parametrize("suffix", [".csv", ".npy"])
@pytest.mark.parametrize("kind", ["Particle", "uint", "vec3", "mat2x3"])
def test_files_make_the_round_trip(kind, suffix, cli, tmp_path):
    data = {
        "Particle": particles(),
        "uint": particles()["id"],
        "vec3": noise(9, 3),
        "mat2x3": noise(4, 3, 2),
    }[kind]
    graph = save(
        tmp_path / "g.graph", {"data": buffer(kind), "copy": write_buffer("data")}, structs=PARTICLE
    )
    np.save(tmp_path / "a.npy", data)
    for source, target in (("a.npy", f"b{suffix}"), (f"b{suffix}", "c.npy")):
        assert (
            cli(
                "run",
                graph,
                "--in",
                f"data={tmp_path / source}",
                "--out",
                f"copy={tmp_path / target}",
            )[0]
            == 0
        )
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), data, strict=True)
    assert f"copy: {len(data)} {kind}" in cli("run", graph, "--in", f"data={tmp_path / 'a.npy'}")[1]


def test_a_spreadsheet_s_columns_are_found_by_name(tmp_path):
    (tmp_path / "a.csv").write_text(
        "\ufeffMy Float;Extra;Note;MY_VAL\r\n0,5;9;ok;4\r\n2,25;9;;-1\r\n", encoding="utf-8"
    )
    data = kg.compile(kg.load("example:struct_counter")).run({"data": tmp_path / "a.csv"})["data"]
    assert data.tolist() == [(4, 1.5), (-1, 3.25)]


@pytest.mark.parametrize(
    ("kind", "data", "message"),
    [
        ("uint", np.ones(3, "f4"), "takes uint32, not float32"),
        ("uint", [1, -2], "cannot hold -2"),
        ("float", [2**24 + 1], "cannot hold 16777217"),
        ("float", ["a"], "takes float32"),
        ("float", [], "no elements"),
        ("float", 3.0, "shape"),
        ("vec3", np.ones((5, 4)), r"\(length, 3\), not \(5, 4\)"),
        ("vec3", particles(), "shape"),
        ("Particle", np.ones((5, 7)), "structured array"),
        ("Particle", particles()[["position", "id"]], "field 'velocity' of Particle is missing"),
        ("Particle", {"position": np.ones((2, 3)), "id": [1], "velocity": 0}, "field 'velocity'"),
        (
            "Particle",
            {"position": np.ones((2, 3)), "id": [1], "velocity": np.ones((2, 3))},
            "'id' has 1",
        ),
        ("float", None, "not None"),
    ],
)
def test_wrong_data_is_named_before_anything_is_dispatched(kind, data, message):
    before = device_thread().device.dispatches
    with pytest.raises(kg.DataError, match=f"input 'data': .*{message}"):
        copying(kind, structs=PARTICLE).run({"data": data}, backend="gl")
    assert device_thread().device.dispatches == before


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (
            {"x": node("add", a="a", b="b"), "bad": write_buffer("x")},
            r"lengths \('a' is 3, 'b' is 4\)",
        ),
        ({"bad": write_buffer("b", name="a")}, "'a' is 3, 'b' is 4"),
        ({"bad": write_buffer("p", name="a")}, "in place with Particle, but that holds float"),
        ({"bad": write_buffer(1)}, "needs the setting 'length'"),
        ({"bad": write("a")}, "no width and height"),
        ({"bad": write("p")}, "given Particle; a break_struct"),
        ({"bad": buffer(), "out": write_buffer("bad")}, "has no data"),
        ({"bad": buffer("Partcle"), "out": write_buffer("bad")}, "did you mean 'Particle'"),
        ({"bad": buffer("Loop"), "out": write_buffer("bad")}, "'Loop' contains itself"),
        ({"bad": buffer(length={"input": "bad"}), "out": write_buffer("bad")}, "follows itself"),
        ({"bad": buffer(length=[2, 2]), "out": write_buffer("bad")}, "2 side"),
        (
            {"bad": node("set_field", {"field": "mass"}, value="p"), "out": write_buffer("bad")},
            "no field 'mass'",
        ),
        ({"bad": node("select", then="p"), "out": write_buffer("bad")}, "of one type"),
        ({"bad": node("sample", value="a", pixel=0), "out": write("bad")}, "element node"),
        (
            {"bad": write_buffer("a", group_size=[64, 64])},
            "group size is 64x64x1, and this device's limit",
        ),
        ({"bad": write_buffer([1, 1, 1, 1], length=2**30)}, "more than this device's limit"),
    ],
)
def test_a_fault_names_its_node_before_anything_is_dispatched(nodes, message):
    nodes = {
        "a": buffer(length=3),
        "b": buffer(length=4),
        "p": buffer("Particle", length=3),
    } | nodes
    before = device_thread().device.dispatches
    with pytest.raises(kg.GraphError, match=f"node 'bad': .*{message}"):
        compiled(nodes, structs=PARTICLE | {"Loop": [["next", "Loop"]]}).run(backend="gl")
    assert device_thread().device.dispatches == before
