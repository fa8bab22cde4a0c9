"""What GLSL leaves undefined, folded by the compiler and computed by each backend."""

import math

import numpy as np
import pytest

from support import compiled, node, noise, on_arrays, parameter, pixel, texture, write

FORMATS = {"float": "r32f", "int": "r32i", "uint": "r32ui"}


def source(how, value, type_name):
    if how == "parameter":
        return parameter(value, type_name)
    return node("constant", {"type": type_name, "value": value})


both_ways = pytest.mark.parametrize("how", ["constant", "parameter"])
BINARY = [
    *(("power", "float", a, b, a**b) for a, b in [(-2, 2), (-2, 3), (-3, 2), (-3, 5), (-2, -1)]),
    *(
        ("power", "float", a, b, a**b)
        for a, b in [(-1, 1001), (-1, 1000), (-2, 41), (0, 3), (4, 0.5)]
    ),
    *(("power", "float", a, 0, 1) for a in (0, -5, 7.5)),
    ("power", "int", -3, 3, -27),
    *(
        (kind, type_name, a, b, a % b if kind == "modulo" else a // b)
        for kind in ("modulo", "floor_divide")
        for type_name in ("int", "float")
        for a, b in [(7, 3), (-7, 3), (7, -3), (-7, -3), (-6, 3), (21, 7), (-5, 4)]
    ),
    ("modulo", "float", -5.5, 2, 0.5),
    ("modulo", "float", 2.0**40, 3, 1),
    ("modulo", "uint", 2**32 - 1, 10, 5),
    ("floor_divide", "uint", 2**32 - 1, 2, 2**31 - 1),
    *(("divide", type_name, 7, 2, 3.5) for type_name in FORMATS),
    *((kind, t, 7, 0, 0) for kind in ("modulo", "floor_divide") for t in ("int", "uint")),
    ("modulo", "int", -7, 0, 0),
    ("floor_divide", "int", -7, 0, 0),
]


@pytest.mark.parametrize("how_b", ["constant", "parameter"])
@both_ways
@pytest.mark.parametrize(("kind", "type_name", "a", "b", "expected"), BINARY)
def test_arithmetic(kind, type_name, a, b, expected, how, how_b, backend):
    nodes = {
        "a": source(how, a, type_name),
        "b": source(how_b, b, type_name),
        "tested": node(kind, a="a", b="b"),
    }
    image_format = "r32f" if kind in ("power", "divide") else FORMATS[type_name]
    assert pixel(nodes, "tested", backend, image_format) == expected


def test_float_modulo_and_floor_divide_are_pythons_at_any_magnitude(backend):
    generator = np.random.default_rng(1)
    b = (generator.normal(size=(4000, 1)) * 10.0 ** generator.integers(-6, 6, (4000, 1))).astype(
        "f4"
    )
    a = b * generator.integers(-3000, 3000, b.shape).astype("f4")  # as near a multiple as can be
    huge = a * np.float32(1e20)
    for dividend in (a, huge):
        expected = np.float32(
            [float(x) % float(y) for x, y in zip(dividend.flat, b.flat, strict=True)]
        )
        result = on_arrays("modulo", {"a": dividend, "b": b}, np.float32, backend)
        np.testing.assert_array_equal(result[:, 0], expected)
    expected = [float(x) // float(y) for x, y in zip(a.flat, b.flat, strict=True)]
    result = on_arrays("floor_divide", {"a": a, "b": b}, np.float32, backend)
    np.testing.assert_array_equal(result[:, 0], expected)


@both_ways
@pytest.mark.parametrize(
    ("value", "level"),
    [(-0.5, 0), (1.5, 255), (1e30, 255), (0.5, 128), (100.49 / 255, 100), (100.51 / 255, 101)],
)
def test_8_bits_clamp_and_round(value, level, how, backend):
    assert pixel({"x": source(how, value, "float")}, "x", backend, "r8") == level


def test_every_8_bit_write_is_the_nearest_level(backend):
    values = noise(256, 256, 4) * 1.2 - np.float32(0.1)
    values[0, 0] = np.nan
    program = compiled({"x": texture(), "result": write("x", "rgba8")})
    result = program.run({"x": values}, backend=backend)["result"]
    assert np.abs(result - np.clip(np.nan_to_num(values), 0, 1) * 255.0).max() <= 0.50002


def test_half_floats_round_to_nearest(backend):
    exponents = np.random.default_rng(0).integers(-9, 6, (64, 64, 4))
    values = ((noise(64, 64, 4) - 0.5) * 10.0**exponents).astype(np.float32)
    values[0, :2] = [[65519, 65520, -1e30, np.inf], [np.nan, 0, 1 + 2**-11, 1 + 3 * 2**-11]]
    program = compiled({"x": texture(), "result": write("x", "rgba16f")})
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
    np.testing.assert_array_equal(program.run({"x": values}, backend=backend)["result"], expected)


@both_ways
@pytest.mark.parametrize(
    ("value", "to", "expected"),
    [
        (2.9, "int", 2),
        (-2.9, "int", -2),
        (1e20, "int", 2**31 - 1),
        (2.0**31, "int", 2**31 - 1),
        (-1e20, "int", -(2**31)),
        (2.9, "uint", 2),
        (-2.9, "uint", 0),
        (3e9, "uint", 3_000_000_000),
        (1e20, "uint", 2**32 - 1),
    ],
)
def test_float_to_integer(value, to, expected, how, backend):
    nodes = {"x": source(how, value, "float"), "y": node("convert", {"to": to}, value="x")}
    assert pixel(nodes, "y", backend, FORMATS[to]) == expected


@both_ways
@pytest.mark.parametrize("to", ["int", "uint"])
def test_nan_to_integer_is_zero(to, how, backend):
    nodes = {
        "x": source(how, -1, "float"),
        "nan": node("sqrt", value="x"),
        "y": node("convert", {"to": to}, value="nan"),
    }
    assert math.isnan(pixel(nodes, "nan", backend))
    assert pixel(nodes, "y", backend, FORMATS[to]) == 0


@pytest.mark.parametrize("how", ["constant", "parameter", "inline"])
@pytest.mark.parametrize(
    "value", [1e-20, 0.142857142857, 1e-9, 1e20, -0.5, 16777217, 3.4028235e38, 1.17549435e-38, 0.1]
)
def test_a_constant_is_the_nearest_float32(value, how, backend):
    nodes = {"one": parameter(1), "x": source(how, value, "float")}
    nodes["y"] = node("multiply", a="one", b=value if how == "inline" else "x")
    assert pixel(nodes, "y", backend) == np.float32(value)


@both_ways
@pytest.mark.parametrize(
    ("type_name", "value"), [("int", -(2**31)), ("int", 2**31 - 1), ("uint", 2**32 - 1)]
)
def test_integer_extremes_never_pass_through_a_float(type_name, value, how, backend):
    nodes = {"zero": parameter(0, type_name), "x": source(how, value, type_name)}
    nodes["y"] = node("subtract", a="x", b="zero")
    assert pixel(nodes, "y", backend, FORMATS[type_name]) == value


def test_zero_keeps_its_sign_and_folding_may_overflow(backend):
    nodes = {
        "up": node("divide", a=1, b=0.0),
        "down": node("divide", a=1, b=-0.0),
        "both": node("combine", x="up", y="down"),
    }
    assert pixel(nodes, "both", backend, "rg32f").tolist() == [math.inf, -math.inf]


@both_ways
@pytest.mark.parametrize("poison", ["sqrt", "log"])
@pytest.mark.parametrize("condition", [True, False, [True, False, False, True]])
def test_a_nan_on_the_unchosen_side_of_select_has_no_effect(condition, poison, how, backend):
    chosen = np.broadcast_to(condition, 4)
    nodes = {
        "pick": source(how, condition, "bvec4" if isinstance(condition, list) else "bool"),
        "a": source(how, np.where(chosen, 1, -1).tolist(), "vec4"),
        "b": source(how, np.where(chosen, -1, 1).tolist(), "vec4"),
        "then": node(poison, value="a"),
        "else": node(poison, value="b"),
        "y": node("select", condition="pick", then="then", else_="else"),
    }
    np.testing.assert_allclose(pixel(nodes, "y", backend, "rgba32f"), poison == "sqrt", atol=1e-6)


@both_ways
@pytest.mark.parametrize("offset", [(1, 0), (-2, 3), (-45, 50)])
@pytest.mark.parametrize("shape", [(1, 1), (19, 37)])
@pytest.mark.parametrize(
    ("edge", "mode"),
    [("clamp", "edge"), ("wrap", "wrap"), ("mirror", "symmetric"), ("zero", "constant")],
)
def test_reads_outside_an_image_follow_the_edge(edge, mode, shape, offset, how, backend):
    photo = noise(*shape, 4)
    nodes = {
        "photo": texture(),
        "raised": node("add", a="photo", b=1),
        "here": node("position"),
        "offset": source(how, offset, "ivec2"),
        "there": node("add", a="here.pixel", b="offset"),
        "direct": node("sample", {"edge": edge}, value="photo", pixel="there"),
        "computed": node("sample", {"edge": edge}, value="raised", pixel="there"),
        "first": write("direct"),
        "second": write("computed"),
    }
    result = compiled(nodes).run({"photo": photo}, backend=backend)
    for name, image in (("first", photo), ("second", photo + 1)):
        padded = np.pad(image, ((60, 60), (60, 60), (0, 0)), mode)
        expected = padded[60 + offset[1] :, 60 + offset[0] :][: shape[0], : shape[1]]
        np.testing.assert_array_equal(result[name], expected)


@pytest.mark.parametrize("image_format", ["r8", "r32f", "rgba32f"])
def test_threads_outside_the_image_write_nothing(image_format, backend):
    """37x19 is no multiple of a work group, and a stray write would land in another row."""
    nodes = {
        "here": node("position"),
        "index": node("dot", a="here.pixel", b=[1 / 255, 10 / 255]),
        "result": write("index", image_format, size=[37, 19]),
    }
    result = np.atleast_3d(compiled(nodes).run(backend=backend)["result"])[..., 0]
    y, x = np.indices((19, 37))
    levels = result if image_format == "r8" else result * 255
    np.testing.assert_allclose(levels, x + 10 * y, atol=1e-3)


@pytest.mark.parametrize("kind", ["divide", "floor_divide"])
def test_a_float_over_a_literal_zero_is_infinite(kind, backend):
    nodes = {"x": parameter([4, -4, 4, 4], "vec4"), "q": node(kind, a="x", b=[0, 0, -0.0, 2])}
    assert pixel(nodes, "q", backend, "rgba32f").tolist() == [np.inf, -np.inf, -np.inf, 2]
