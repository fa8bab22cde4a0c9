"""What a driver folds wrongly. Where Mesa does not, the text is checked too."""

import re
from contextlib import closing

import numpy as np
import pytest
from scipy import ndimage

from kernelgraph.app.debugging.checks import find_first_nan
from kernelgraph.app.debugging.subject import Subject
from kernelgraph.graphs.model.fileformat import read_graph
from kernelgraph.graphs.runtime.job import start_runner
from support import (
    chain,
    compiled,
    expression,
    loop,
    loop_end,
    node,
    noise,
    parameter,
    save,
    texture,
    write,
)

SWITCH = "#pragma optionNV(fastmath off)"
A, B = noise(3, 17, 4) + 1, noise(3, 17, 4, seed=1) + 1
SIGNED, WHOLE = 4 * A - 6, noise(3, 17, 4, dtype=np.int32) >> 28
R, G, BLUE, ALPHA = range(4)


def formula(text, format="rgba32f", **given):
    kinds = {"f": "rgba32f", "i": "rgba32i", "u": "rgba32ui"}
    nodes = {name: texture(format=kinds[array.dtype.kind]) for name, array in given.items()}
    nodes["formula"] = expression(text, **{name: name for name in given})
    return compiled(nodes | {"result": write("formula", format)})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(a * 8).z + (b * 8).z", 8 * (A + B)[..., BLUE]),
        ("(a * 8).z - (b * 3).y", 8 * A[..., BLUE] - 3 * B[..., G]),
        ("(a / 4).w + (b / 4).w", (A + B)[..., ALPHA] / 4),
        ("log(a).z + log(b).z", np.log(A * B)[..., BLUE]),
        ("(a + a).y + (b + b).y", 2 * (A + B)[..., G]),
        ("((a * 8).wzyx + (b * 8).wzyx).x", 8 * (A + B)[..., ALPHA]),
        ("distance((a * 8).zw, (b * 8).zw)", 8 * np.linalg.norm((A - B)[..., 2:], axis=-1)),
        ("dot(a * 8, vec4(0, 0, 1, 0)) + dot(b * 8, vec4(0, 0, 1, 0))", 8 * (A + B)[..., BLUE]),
        ("(a.xy * 8).xyxy + (b.xy * 8).xyxy", 8 * (A + B)[..., [R, G, R, G]]),
    ],
)
def test_a_sum_of_swizzled_products(text, expected, backend):
    program = formula(text, "rgba32f" if expected.ndim == 3 else "r32f", a=A, b=B)
    result = program.run({"a": A, "b": B}, backend=backend)["result"]
    np.testing.assert_allclose(result.reshape(expected.shape), expected, atol=1e-4)
    assert SWITCH in program.source


@pytest.mark.parametrize("order", [("blue", "edges"), ("edges", "blue")], ids="-".join)
def test_a_filter_over_one_scaled_channel(order, backend):
    steps = {"blue": ("swizzle", {"pattern": "z"}), "edges": ("laplacian", None)}
    first, second = order
    program = compiled(
        {
            "a": texture(),
            "gain": node("multiply", a="a", b=8),
            first: node(*steps[first], value="gain"),
            second: node(*steps[second], value=first),
            "result": write(second, "r32f"),
        }
    )
    result = program.run({"a": A}, backend=backend)["result"]
    expected = ndimage.laplace(8 * A[..., BLUE], mode="nearest")
    np.testing.assert_allclose(result.reshape(expected.shape), expected, atol=1e-4)
    assert SWITCH in program.source


def test_so_can_a_users_own_code():
    code = "float f(vec4 a) { return (a * 8.0).z + (a * 8.0).y; }"
    own = node("glsl", {"code": code}, a="a")
    program = compiled({"a": texture(), "own": own, "result": write("own", "r32f")})
    result = program.run({"a": A}, backend="gl")["result"]
    np.testing.assert_allclose(result.reshape(3, 17), 8 * (A[..., BLUE] + A[..., G]), atol=1e-4)
    assert SWITCH in program.source


def test_other_kernels_keep_their_fast_math():
    others = [compiled(chain()), formula("a.z * 8 + b.y * 8", a=A, b=B)]
    others.append(formula("vec4((a * 8).rgb + (b * 8).rgb, a.a)", a=A, b=B))
    assert [SWITCH in each.source for each in others] == [False] * 3


@pytest.mark.parametrize(
    ("function", "expected"),
    [("findLSB", [-1, 0, 1, 31]), ("findMSB", [-1, 0, 2, 31]), ("bitCount", [0, 1, 2, 1])],
)
@pytest.mark.parametrize("use", ["vec4({})", "vec4(max({}, -3))"])
def test_what_is_counted_in_a_uint_is_signed(function, expected, use, backend):
    words = np.array([[[0, 1, 6, 2**31]]], np.uint32)
    program = formula(use.format(f"{function}(u)"), u=words)
    assert program.run({"u": words}, backend=backend)["result"][0, 0].tolist() == expected
    (argument,) = re.findall(rf"{function}\((\w+)", program.source)
    assert argument == "ivec4" or f"ivec4 {argument} =" in program.source


def test_a_swizzle_of_what_folds_to_a_constant(backend):
    words = np.array([[[5, 1, 6, 7]]], np.uint32)
    zeros = formula("vec4((u * 0u).xwzy.wxzy)", u=words).run({"u": words}, backend=backend)
    assert zeros["result"].tolist() == [[[0, 0, 0, 0]]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("min(max(a, 0), -1)", -1),
        ("min(max(step(-1, a), 0), -1)", -1),
        ("max(min(a.wzyx, 1).wzyx, 8)", 8),
        ("min(-min(a, 0), -0.5)", -0.5),
        ("min(max(0, a), -clamp(a, 8, 0) - 0.5)", -0.5),
        ("clamp(a, 0, vec4(1, -0.5, 2, 1))", np.clip(SIGNED, 0, [1, -0.5, 2, 1])),
        ("max(min(vec4(0, 8, -0.5, 1), clamp(a, 0, 1)), 0)", np.clip(SIGNED, 0, [0, 1, 0, 1])),
        (
            "min(min(min(a, vec4(-1, 31, -1, 1)), 3), max(0, a.wzyx))",
            np.minimum(np.minimum(SIGNED, [-1, 3, -1, 1]), np.maximum(0, SIGNED[..., ::-1])),
        ),
        ("vec4(max(min(uvec4(a), 1u), 4294967295u) + 3u)", 2),
    ],
)
@pytest.mark.parametrize("device", ["gl", "wgpu"])
def test_limits_that_cross_or_differ_by_component(text, expected, device):
    result = formula(text, a=SIGNED).run({"a": SIGNED}, backend=device)["result"]
    np.testing.assert_array_equal(result, np.broadcast_to(expected, result.shape))


@pytest.mark.parametrize(("text", "level"), [("min(a, -0.5)", 0), ("max(a, 2)", 255)])
def test_a_limit_that_crosses_those_of_eight_bits(text, level, backend):
    result = formula(text, "rgba8", a=SIGNED).run({"a": SIGNED}, backend=backend)["result"]
    assert (result == level).all()


@pytest.mark.parametrize(
    ("divisor", "in_numpy"),
    [
        ("clamp(a, 0, vec4(0, 1, 1, 1)).xxxx", 0.0),
        ("min(max(a, 1), 0)", 0.0),
        ("vec4(0, 1, 0, 2)", [0, 1, 0, 2]),
        ("-min(max(a, 1), 0)", -0.0),
        ("clamp(b, 0, vec4(1, 0, 1, 1))", [1, 0, 1, 1]),
    ],
)
@pytest.mark.parametrize("device", ["gl", "wgpu"])
def test_a_divisor_that_limits_make_zero(divisor, in_numpy, device):
    given = {"a": SIGNED, "b": B} if "(a" in divisor else {"b": B}
    result = formula(f"b / {divisor}", **given).run(given, backend=device)["result"]
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(result, B / np.float32(in_numpy), rtol=1e-6)


def test_limits_that_meet_at_zeros_of_two_signs_are_left_alone():
    assert "min(-min(" in formula("1 / min(-min(a, 0), 0)", a=A).source


def test_what_is_limited_by_components_is_computed_once():
    text = "max(sample(lit, ivec2(a.xy)), max(a, vec4(1, 2, 3, 4)))"
    nodes = {"a": texture(), "lit": node("sqrt", value="a")}
    nodes["e"] = expression(text, lit="lit", a="a")
    source = compiled(nodes | {"result": write("e")}).source
    assert "vec4(max(" in source
    assert source.count("lit_at(") == 2


def test_a_helper_of_a_safe_form_belongs_to_its_node():
    shader = formula("min(i, -i.yzwx) + ivec4(isnan(a))", a=A, i=WHOLE)._compilation.shader
    for helper in ("ivec4 kg_kept(", "bool kg_is_nan("):
        (line,) = (each for each in shader.lines if each.text.startswith(helper))
        assert line.nodes == {"formula"}


def test_limits_cross_through_a_read():
    nodes = {"a": texture(), "lit": node("max", a="a", b=0)}
    nodes["low"] = expression("min(sample(lit, ivec2(1)), -1)", lit="lit")
    program = compiled(nodes | {"result": write("low")})
    assert (program.run({"a": SIGNED}, backend="gl")["result"] == -1).all()
    assert "low = vec4(-1.0);" in program.source


@pytest.mark.parametrize("negated", ["-i.y", "(0 - i).y", "(i * ivec4(1, -1, 1, 1)).y"])
@pytest.mark.parametrize("device", ["gl", "wgpu"])
def test_a_negated_integer_among_three(negated, device):
    program = formula(f"min(min(max(2, i.x), {negated}), 0)", "r32i", i=WHOLE)
    result = program.run({"i": WHOLE}, backend=device)["result"]
    np.testing.assert_array_equal(result, np.minimum(-WHOLE[..., G], 0))
    assert program.source.count("kg_kept(") == 2


@pytest.mark.parametrize(("symbol", "in_numpy"), [("%", np.remainder), ("//", np.floor_divide)])
@pytest.mark.parametrize("device", ["gl", "wgpu"])
def test_a_negative_divisor_among_three(symbol, in_numpy, device):
    program = formula(f"max(max(i.y, i.x {symbol} -4), i.z)", "r32i", i=WHOLE)
    result = program.run({"i": WHOLE}, backend=device)["result"]
    expected = np.maximum(in_numpy(WHOLE[..., R], -4), WHOLE[..., G:ALPHA].max(-1))
    np.testing.assert_array_equal(result, expected)
    assert program.source.count("kg_kept(") == 2


def test_a_sign_among_three(backend):
    text = "vec4(min(min((-i.xyz).xxy, sign(ivec3(a.yyx > 0))), max(i.xxx, -i.wzy)), 0)"
    result = formula(text, a=SIGNED, i=WHOLE).run({"a": SIGNED, "i": WHOLE}, backend=backend)
    expected = np.minimum(-WHOLE[..., [R, R, G]], SIGNED[..., [G, G, R]] > 0)
    expected = np.minimum(expected, np.maximum(WHOLE[..., [R]], -WHOLE[..., :0:-1]))
    np.testing.assert_array_equal(result["result"][..., :3], expected)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [("clamp(a.x, 0, 1)", SIGNED[..., R] > 0), ("floor(min(a.y, 0))", SIGNED[..., G] < 0)],
)
def test_a_float_as_a_condition(condition, holds, backend):
    program = formula(f"bool({condition}) ? a.z * a.x : a.w", "r32f", a=SIGNED)
    result = program.run({"a": SIGNED}, backend=backend)["result"]
    expected = np.where(holds, SIGNED[..., BLUE] * SIGNED[..., R], SIGNED[..., ALPHA])
    np.testing.assert_array_equal(result, expected)
    assert "!= 0.0" in program.source


@pytest.mark.parametrize("flag", ["vec2((a.x > 0).xx)", "step(0, a.xx)"])
def test_the_bits_of_a_flag(flag, backend):
    program = formula(f"vec2(floatBitsToUint({flag})).xxxx * 0.5", a=SIGNED)
    result = program.run({"a": SIGNED}, backend=backend)["result"]
    np.testing.assert_array_equal(result[..., R], (SIGNED[..., R] > 0) * 0x3F800000 / 2)
    assert "kg_kept(floatBitsToUint(" in program.source


BENT = {
    "eta": parameter(0.5),
    "value": expression("refract(vec3(a.zzz), vec3(float(a.z)), eta)", a="a", eta="eta"),
    "result": write("value"),
}
LOOPED = {
    "count": parameter(2, "int"),
    "first": node("atanh", value="a"),
    "start": loop("u", "count", u="first"),
    "next": expression("vec4(u.y) - u", u="start.u"),
    "end": loop_end("start", u="next"),
    "result": write("end.u", "rg32f"),
    "other": write("first"),
}


@pytest.mark.parametrize(
    ("nodes", "format", "data"),
    [(BENT, "rgba32i", WHOLE), (LOOPED, "r32f", A[..., R] - 1)],
    ids=["bent", "looped"],
)
def test_a_search_for_nan_among_repeated_scalars_compiles(nodes, format, data, tmp_path):
    graph = read_graph(save(tmp_path / "g.graph", {"a": texture(format=format)} | nodes))
    found = find_first_nan(Subject(graph, {"a": data}), lambda b: closing(start_runner(b, "gl")), 1)
    assert found is None


@pytest.mark.parametrize("reduction", ["any", "all"])
def test_flags_that_are_all_alike_are_not_reduced(reduction, backend):
    program = formula(f"float({reduction}(vec3(a.x) * 2 < a.yyy))", "r32f", a=SIGNED)
    result = program.run({"a": SIGNED}, backend=backend)["result"]
    np.testing.assert_array_equal(result, 2 * SIGNED[..., R] < SIGNED[..., G])
    assert f"{reduction}(lessThan" not in program.source
