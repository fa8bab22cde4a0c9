"""What NVIDIA's OpenGL compiler folds wrongly. Mesa does not, so the text is checked too."""

import re

import numpy as np
import pytest
from scipy import ndimage

from support import chain, compiled, expression, node, noise, texture, write

SWITCH = "#pragma optionNV(fastmath off)"
A, B = noise(3, 17, 4) + 1, noise(3, 17, 4, seed=1) + 1
R, G, BLUE, ALPHA = range(4)


def formula(text, format="rgba32f", **given):
    kinds = {"f": "rgba32f", "u": "rgba32ui"}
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


def test_what_folds_to_a_constant_or_saturates(backend):
    """NVIDIA's compiler of 2012 gets both wrong."""
    words = np.array([[[5, 1, 6, 7]]], np.uint32)
    zeros = formula("vec4((u * 0u).xwzy.wxzy)", u=words).run({"u": words}, backend=backend)
    assert zeros["result"].tolist() == [[[0, 0, 0, 0]]]
    lowest = formula("min(max(step(-1, a), 0), -1)", a=A).run({"a": A}, backend=backend)
    assert (lowest["result"] == -1).all()
