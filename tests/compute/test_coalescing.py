"""Elements of several fields, which a group stores together, against NumPy's structured arrays."""

from random import Random

import numpy as np
import pytest

from kernelgraph.graphs.compiler.glsl import emit
from kernelgraph.graphs.compiler.schedule import schedule
from kernelgraph.graphs.compiler.shapes import candidates
from races import faults_in
from support import buffer, compiled, expression, node, noise, validate_all, write_buffer

PREFIXES = {"f": "", "i": "i", "u": "u", "?": "b"}
SCALARS = {"f": "float", "i": "int", "u": "uint", "?": "bool"}
CHANGES = {
    "f": ("x * -2.0", lambda x: x * np.float32(-2)),
    "i": ("~x", np.invert),
    "u": ("x ^ 0x80000001u", lambda x: x ^ np.uint32(0x80000001)),
    "?": ("!x", np.logical_not),
}
# Each field is a letter of NumPy's and a number of components.
LAYOUTS = {
    "one part": "f1 i1 f1 u1",
    "particle": "f3 f1 f3 f1",
    "floats": "f4 f3 f1 f2 f2",
    "padded": "f1 f3 f3 f2",
    "mixed": "f3 u1 ?3 i1 i2 f1 ?1 u4",
    "scalars": "f1 " * 12,
    "an odd stride": "f1 i1 " * 6 + "?1",
    "pairs": "f2 u1 i2 f1 f1 ?2",
    "integers": "i4 i3 i4",
    "flags": "?4 ?1 ?3",
    "very wide": "f4 u4 " * 6,
}


@pytest.fixture(params=["gl", "wgpu"])
def device(request):
    return request.param


def struct_of(layout):
    return [
        [f"f{at}", SCALARS[kind] if size == "1" else f"{PREFIXES[kind]}vec{size}"]
        for at, (kind, size) in enumerate(layout.split())
    ]


def items(layout, length):
    fields = [
        (f"f{at}", kind if kind == "?" else f"{kind}4", () if size == "1" else (int(size),))
        for at, (kind, size) in enumerate(layout.split())
    ]
    array = np.zeros(length, fields)
    for seed, (name, kind, shape) in enumerate(fields):
        values = noise(length, *shape, dtype="f4" if kind == "?" else kind, seed=seed)
        if kind in ("i4", "u4"):  # as floats, these would be flushed or changed
            values.view("u4").ravel()[:3] = [1, 0x7F800001, 0x80000000][: values.size]
        array[name] = values < 0.5 if kind == "?" else values
    return array


def changing(layout, kept=(), **settings):
    nodes = {"data": buffer("Item"), "old": node("break_struct", value="data")}
    fields = {}
    for at, (kind, _) in enumerate(layout.split()):
        nodes[f"new{at}"] = expression(CHANGES[kind][0], x=f"old.f{at}")
        fields[f"f{at}"] = f"old.f{at}" if at in kept else f"new{at}"
    nodes["item"] = node("make_struct", {"type": "Item"}, **fields)
    nodes["result"] = write_buffer("item", **settings)
    return compiled(nodes, structs={"Item": struct_of(layout)})


def require_changed(result, data, layout, kept=()):
    for at, (kind, _) in enumerate(layout.split()):
        old = data[f"f{at}"]
        np.testing.assert_array_equal(
            result[f"f{at}"], old if at in kept else CHANGES[kind][1](old)
        )


def is_coalesced(program):
    return ".part[" in program.source


@pytest.mark.parametrize("name", ["result", "data"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_field_reaches_its_place(layout, name, device):
    program = changing(layout, name=name)
    assert is_coalesced(program)
    validate_all(program)
    for length in (1, 257, 2051):
        data = items(layout, length)
        require_changed(program.run({"data": data}, backend=device)[name], data, layout)


@pytest.mark.parametrize("seed", range(6))
def test_random_structs(seed, device):
    random = Random(seed)
    widest = random.choice([1, 2, 4, 4])
    layout = " ".join(f"{random.choice('fiu?')}{random.randint(1, widest)}" for _ in range(11))
    kept, data = [random.randrange(11)], items(layout, 1500)
    program = changing(layout, kept, name="data")
    assert is_coalesced(program)
    require_changed(program.run({"data": data}, backend=device)["data"], data, layout, kept)


@pytest.mark.parametrize(
    ("layout", "kept"), [("f4 f4 f4 f4", (1,)), ("f3 f3", ()), ("f1 f1 f1", ()), ("f3 f1", ())]
)
def test_a_few_fields_are_stored_as_they_are(layout, kept, device):
    program, data = changing(layout, kept, name="data"), items(layout, 70)
    assert not is_coalesced(program)
    require_changed(program.run({"data": data}, backend=device)["data"], data, layout, kept)


@pytest.mark.parametrize("settings", [{"group_size": [64]}, {"length": 70}])
def test_set_groups_and_short_buffers_stay_plain(settings):
    assert not is_coalesced(changing("f4 f4 f4 f4", **settings))


def test_it_asks_no_more_of_a_device_than_webgpu_promises():
    nodes = {"a": buffer("mat4"), "b": expression("inverse(a)", a="a"), "c": write_buffer("b")}
    (kernel,) = compiled(nodes)._compilation.shader.plan.kernels
    assert kernel.coalescing and kernel.group_size == (256, 1, 1) and kernel.shared_bytes <= 16384


def test_two_buffers_of_one_kernel(device):
    nodes = {"a": buffer("mat4"), "turned": expression("transpose(m)", m="a")}
    nodes |= {"corner": expression("mat3(m[0].xyz, m[1].xyz, m[2].xyz)", m="a")}
    program = compiled(nodes | {"x": write_buffer("turned", name="a"), "y": write_buffer("corner")})
    assert is_coalesced(program) and "KERNEL" not in program.source
    results = program.run({"a": (a := noise(1100, 4, 4))}, backend=device)
    np.testing.assert_array_equal(results["a"], a.transpose(0, 2, 1))
    np.testing.assert_array_equal(results["y"], a[:, :3, :3])


@pytest.mark.parametrize(("kind", "shape"), [("float", ()), ("vec3", (3,)), ("bool", ())])
def test_a_narrow_buffer_beside_a_wide_one(kind, shape, device):
    formula = {"float": "m[0].x", "vec3": "m[0].xyz", "bool": "m[0].x < 0.5"}[kind]
    nodes = {"a": buffer("mat4"), "twice": expression("m * 2.0", m="a")}
    nodes |= {"first": expression(formula, m="a"), "y": write_buffer("first")}
    program = compiled(nodes | {"x": write_buffer("twice", name="a")})
    assert is_coalesced(program) and "KERNEL" not in program.source
    results = program.run({"a": (a := noise(1100, 4, 4))}, backend=device)
    first = a[:, :3, 0] if shape else a[:, 0, 0]
    np.testing.assert_array_equal(results["a"], 2 * a)
    np.testing.assert_array_equal(results["y"], first < 0.5 if kind == "bool" else first)


@pytest.mark.parametrize("kept", [0, 1, 1300])
def test_elements_that_a_kernel_has_counted(kept, device):
    nodes = {"a": buffer("mat4"), "is_kept": expression("m[0].x < 0.0", m="a")}
    nodes |= {"some": node("append", value="a", condition="is_kept")}
    program = compiled(nodes | {"more": expression("m * 2.0", m="some"), "y": write_buffer("more")})
    a = noise(2000, 4, 4)
    a[:kept, 0, 0] = -1 - np.arange(kept)
    result = program.run({"a": a}, backend=device)["y"]
    assert is_coalesced(program)
    np.testing.assert_array_equal(result[np.argsort(-result[:, 0, 0])], 2 * a[:kept])


@pytest.mark.parametrize("layout", ["mixed", "an odd stride", "very wide"])
def test_each_shape_is_sound(layout):
    program = changing(LAYOUTS[layout], name="data")
    binding = program._compilation.bind({"data": items(LAYOUTS[layout], 1100)})
    plan = binding.shader.plan
    (kernel,) = plan.kernels
    for shape in candidates(kernel):
        shader = emit(schedule(plan.program, {kernel.name: shape}), {})
        assert not faults_in(binding.with_shader(shader)), shape
