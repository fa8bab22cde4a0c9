"""Pixels that share reads, in columns, rings or a tile of an input, give the plain result."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from filtered import PADDING
from kernelgraph.app.compilation import Compilation
from kernelgraph.graphs.compiler.pipeline import reshaped
from kernelgraph.graphs.compiler.sharing import Shape
from kernelgraph.graphs.model.fileformat import read_graph
from placed import START, run, stencil, stencil_in_numpy, tile_count
from support import SCIPY_EDGES, expression, gaussian_in_scipy, node, noise, save, texture, write

SIZES = [(1, 1), (2, 19), (37, 21)]
# Columns with a gap, far apart, and of one read alone.
OFFSETS = [(x, y) for x in (-1, 2) for y in (-9, -8, -1, 0, 2, 3)] + [(5, 0)]


@pytest.fixture
def build(tmp_path):
    return lambda nodes: Compilation(read_graph(save(tmp_path / "g.graph", nodes)))


@pytest.mark.parametrize("edge", PADDING)
@pytest.mark.parametrize("source", ["photo", "squared"])
def test_a_wired_stencil_shares_its_columns(build, source, edge):
    nodes = START | {"squared": expression("p * p", p="photo")}
    compilation = build(nodes | stencil("mean", source, OFFSETS, edge) | {"result": write("mean")})
    (kernel,) = compilation.shader.plan.kernels
    assert sorted(column.height for column in kernel.sharing.columns) == [2, 2, 5, 5]
    shapes = [kernel.shape, Shape((16, 16, 1), 1), Shape((32, 4, 1), 2)]
    for size, shape in product(SIZES, shapes):
        photo = noise(*size, 4)
        result = run(compilation, reshaped(compilation.shader, {"result": shape}), {"photo": photo})
        read = photo.astype(float) ** (1 if source == "photo" else 2)
        np.testing.assert_allclose(result, stencil_in_numpy(read, OFFSETS, edge), atol=1e-6)


def test_reads_of_other_images_or_edges_are_no_column(build):
    offsets = list(product((-1, 1), (-1, 0, 1)))
    nodes = START | {"other": texture()} | stencil("one", "photo", offsets, "clamp")
    nodes |= stencil("two", "photo", offsets, "wrap") | stencil("three", "other", offsets, "clamp")
    nodes["sum"] = expression("a + 2 * b + 4 * c", a="one", b="two", c="three")
    compilation = build(nodes | {"result": write("sum")})
    assert len(compilation.shader.plan.kernels[0].sharing.columns) == 6
    photo, other = noise(9, 7, 4), noise(9, 7, 4, seed=1)
    parts = (1, photo, "clamp"), (2, photo, "wrap"), (4, other, "clamp")
    expected = sum(times * stencil_in_numpy(image, offsets, edge) for times, image, edge in parts)
    result = run(compilation, compilation.shader, {"photo": photo, "other": other})
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("edge", PADDING)
def test_a_wide_window_reads_its_input_from_a_tile(build, edge):
    matrix = noise(7, 5).astype(float)
    filtered = node("convolve", {"matrix": matrix.tolist(), "edge": edge}, value="photo")
    compilation = build({"photo": texture(), "filtered": filtered, "result": write("filtered")})
    assert tile_count(compilation.shader) == len(compilation.shader.plan.kernels) == 1
    for size in SIZES:
        photo = noise(*size, 4)
        expected = ndimage.convolve(photo.astype(float), matrix[..., None], mode=SCIPY_EDGES[edge])
        result = run(compilation, compilation.shader, {"photo": photo})
        np.testing.assert_allclose(result, expected, atol=1e-5)


def test_an_input_that_fits_no_tile_is_not_copied(build):
    smooth = node("bilateral", value="photo", spatial_sigma=10)
    shader = build({"photo": texture(), "smooth": smooth, "result": write("smooth")}).shader
    assert (tile_count(shader), len(shader.plan.kernels)) == (0, 1)


@pytest.mark.parametrize(("sigma", "edge"), [(11, "wrap"), (11.9, "zero"), (13.6, "mirror")])
def test_many_taps_slide_in_a_ring(build, sigma, edge):
    nodes = {"photo": texture(), "red": node("swizzle", {"pattern": "r"}, value="photo")}
    nodes["blur"] = node("gaussian_blur", {"edge": edge}, value="red", sigma=sigma)
    compilation = build(nodes | {"result": write("blur", "r32f")})
    assert [kernel.per_thread for kernel in compilation.shader.plan.kernels] == [12, 12]
    photo = noise(77, 101, 4)
    expected = gaussian_in_scipy(photo[..., :1].astype(float), sigma, edge)[..., 0]
    result = run(compilation, compilation.shader, {"photo": photo})
    np.testing.assert_allclose(result, expected, atol=1e-5)
