import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

import kernelgraph as kg
from support import compiled, node, noise, on_arrays, validate, write

VALUES = noise(300, 4) * 1.4 - 0.2


def pchip(points, x):
    xs, ys = np.array(sorted(points)).T
    return PchipInterpolator(xs, ys)(np.clip(x, xs[0], xs[-1]))


@pytest.mark.parametrize("count", [2, 3, 5, 12, 64])
def test_curves_match_scipy(count, backend):
    generator = np.random.default_rng(count)
    xs = generator.permutation(np.arange(count) + generator.random(count) * 0.8) / count
    points = np.c_[xs, generator.random(count).round(1)].tolist()
    green = [[0, 1], [0.3, 0.2], [1, 0]]
    result = on_arrays(
        "curves", {"value": VALUES}, "f4", backend, {"points": points, "green": green}
    )
    expected = np.c_[pchip(points, VALUES[:, :3]), VALUES[:, 3]]
    expected[:, 1] = pchip(green, expected[:, 1])
    np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("blend", ["linear", "smooth", "constant"])
def test_color_ramp(blend, backend):
    at, colors = np.array([0.125, 0.25, 0.75]), noise(3, 4).astype(float)
    stops = [[x, color] for x, color in zip(at.tolist(), colors.tolist(), strict=True)][::-1]
    x = np.r_[VALUES[:, 0], at].astype("f4")
    result = on_arrays(
        "color_ramp", {"value": x[:, None]}, "f4", backend, {"stops": stops, "blend": blend}
    )
    whole, t = np.divmod(np.interp(x, at, range(3)), 1)
    t = {"linear": t, "smooth": t * t * (3 - 2 * t), "constant": 0}[blend]
    expected = np.transpose([np.interp(whole + t, range(3), channel) for channel in colors.T])
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_two_stops_at_one_position_make_a_step(backend):
    stops = [[0.5, [0, 0, 0]], [0.5, [1, 1, 1]]]
    x = np.float32([[0], [0.499999], [0.5], [1e30]])
    result = on_arrays("color_ramp", {"value": x}, "f4", backend, {"stops": stops})
    np.testing.assert_array_equal(result[:, 0], [0, 0, 1, 1])


@pytest.mark.parametrize(
    "points",
    [[], [[0, 0]], [[0, 0], [0, 1]], [[0, 0], [1]], [[0, 0], [1, "x"]], [[0, 0], [1e300, 1]], "s"],
)
def test_a_wrong_curve_names_its_node(points):
    with pytest.raises(kg.GraphError, match="node 'bend': setting 'points'"):
        compiled({"bend": node("curves", {"points": points}), "result": write("bend")})


def test_glslang_accepts_both():
    nodes = {
        "here": node("position"),
        "c": node("curves", {"red": [[0, 1], [1, 0]]}, value="here.uv"),
    }
    nodes |= {"l": node("length", value="c"), "r": node("color_ramp", value="l")}
    validate(compiled(nodes | {"result": write("r")}).source, "-V")
