"""Inline, in a tile or stored: the choice, and that it never changes a picture."""

import random
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kernelgraph as kg
from filtered import PADDING
from kernelgraph.app.compilation import Compilation
from kernelgraph.graphs.compiler.glsl import emit
from kernelgraph.graphs.compiler.options import Options, Placement
from kernelgraph.graphs.compiler.pipeline import build_shader
from kernelgraph.graphs.compiler.schedule import schedule
from kernelgraph.graphs.compiler.shapes import candidates
from kernelgraph.graphs.compiler.stages import Survey
from kernelgraph.graphs.model.fileformat import read_graph
from kernelgraph.graphs.runtime.headless import device_thread
from placed import START, forcing, run, shifted, stencil, stencil_in_numpy, tile_count
from support import (
    SCIPY_EDGES,
    buffer,
    compiled,
    expression,
    gaussian_in_scipy,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    parameter,
    save,
    state,
    texture,
    validate,
    validate_all,
    write,
    write_buffer,
)


@pytest.fixture
def build(tmp_path):
    return lambda nodes, **top: Compilation(read_graph(save(tmp_path / "g.graph", nodes, **top)))


def blurs(count, sigma=2):
    nodes = {
        f"blur{n}": node("gaussian_blur", value=f"blur{n - 1}" if n else "photo", sigma=sigma)
        for n in range(count)
    }
    return {"photo": texture(), **nodes, "result": write(f"blur{count - 1}")}


EDGE = st.sampled_from(list(PADDING))
OFFSETS = st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=3)
LAYER = st.one_of(
    st.tuples(st.just("stencil"), OFFSETS, EDGE),
    st.tuples(st.just("blur"), st.sampled_from([0.3, 0.6]), EDGE),
)
SIDE = st.sampled_from([1, 2, 3, 7, 31, 33, 70])


@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(
    st.lists(LAYER, min_size=2, max_size=3),
    SIDE,
    SIDE,
    st.sampled_from(["r", "rgba"]),
    st.integers(),
)
def test_every_placement_gives_the_same_picture(build, layers, height, width, channels, seed):
    photo = noise(height, width, 4)
    nodes = START | {"layer0": node("swizzle", {"pattern": channels}, value="photo")}
    expected = photo[..., : len(channels)].astype(float)
    for number, (kind, shape, edge) in enumerate(layers):
        name, source = f"layer{number + 1}", f"layer{number}"
        if kind == "blur":
            nodes[name] = node("gaussian_blur", {"edge": edge}, value=source, sigma=shape)
            expected = gaussian_in_scipy(expected, shape, edge)
        else:
            nodes |= stencil(name, source, shape, edge)
            expected = stencil_in_numpy(expected, shape, edge)
    compilation = build(nodes | {"result": write(name, f"{channels}32f")})
    dice = random.Random(seed)
    choosers = [
        *(lambda _, p=p: p for p in Placement),
        lambda _: dice.choice(list(Placement)),
        None,
    ]
    for choose in choosers:
        result = run(compilation, forcing(compilation, choose), {"photo": photo})
        np.testing.assert_allclose(result.reshape(expected.shape), expected, atol=3e-6)


@pytest.mark.parametrize("inner", PADDING)
@pytest.mark.parametrize("outer", PADDING)
def test_tiles_of_tiles_keep_each_edge_rule(build, inner, outer):
    near, far = [(-2, 1), (0, -3)], [(3, 0), (1, 2)]
    nodes = START | {"first": node("sqrt", value="photo")}
    nodes |= stencil("second", "first", near, inner) | stencil("third", "second", far, outer)
    compilation = build(nodes | {"result": write("third")})
    shader = forcing(compilation, lambda _: Placement.TILE)
    assert (len(shader.plan.kernels), tile_count(shader)) == (1, 2)
    for size in [(1, 1), (2, 5), (33, 65), (17, 40)]:
        photo = noise(*size, 4)
        expected = stencil_in_numpy(stencil_in_numpy(np.sqrt(photo), near, inner), far, outer)
        np.testing.assert_allclose(run(compilation, shader, {"photo": photo}), expected, atol=1e-6)


@pytest.mark.parametrize("placement", Placement)
@pytest.mark.parametrize(
    ("text", "in_numpy"),
    [("int(v.x * 1e9) - 500000000", lambda v: (v * np.float32(1e9)).astype("i4") - 500000000),
     ("v.x > 0.5", lambda v: v > 0.5)],
)  # fmt: skip
@pytest.mark.parametrize("backend", ["gl", "wgpu", "numpy"])
def test_whole_numbers_and_flags_keep_all_their_bits(build, placement, text, in_numpy, backend):
    nodes = START | {
        "value": expression(text, v="photo"),
        "left": node("add", a="here.pixel", b=[-1, 0]),
        "moved": node("sample", {"edge": "wrap"}, value="value", pixel="left"),
        "whole": node("convert", {"to": "int"}, value="moved"),
        "result": write("whole", "r32i"),
    }
    compilation, photo = build(nodes), noise(9, 40)
    shader = forcing(compilation, lambda _: placement)
    assert len(shader.plan.kernels) == 1 + (placement is Placement.STORE)
    result = run(compilation, shader, {"photo": photo}, backend)
    np.testing.assert_array_equal(result, np.roll(in_numpy(photo), 1, axis=1))


@pytest.mark.parametrize(("sigma", "kernels", "tiles"), [(0, 1, 0), (2, 1, 1), (32, 2, 0)])
def test_the_radius_decides_how_a_blur_is_scheduled(build, sigma, kernels, tiles):
    shader = build(blurs(1, sigma)).shader
    assert (len(shader.plan.kernels), tile_count(shader)) == (kernels, tiles)
    validate_all(compiled(blurs(1, sigma)))
    assert kernels == 1 or "would not fit into 32 KiB" in shader.plan.kernels[0].reason


def test_a_stencil_of_sample_nodes_gets_a_tile_where_its_wire_is_costly(build):
    square = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
    for wire, tiles in ((node("abs", value="photo"), 0), (node("fractal_noise"), 1)):
        nodes = START | {"wire": wire} | stencil("mean", "wire", square, "clamp")
        shader = build(nodes | {"result": write("mean")}).shader
        assert (len(shader.plan.kernels), tile_count(shader)) == (1, tiles)


def test_a_loop_of_samples_shares_its_taps_as_a_blur_does(build):
    nodes = START | {
        "along": loop("total", 9, total=[0, 0, 0, 0]),
        "at": expression("p + ivec2(i - 4, 1)", p="here.pixel", i="along.index"),
        "near": node("sample", {"edge": "mirror"}, value="photo", pixel="at"),
        "more": expression(
            "t + n * uv.x * i", t="along.total", n="near", uv="here.uv", i="along.index"
        ),
        "end": loop_end("along", total="more"),
        "result": write("end"),
    }
    compilation, photo = build(nodes), noise(11, 75, 4)
    assert compilation.shader.plan.kernels[0].sharing.slides
    u = (np.arange(75)[:, None] + 0.5) / 75
    expected = sum(shifted(photo, i - 4, 1, "mirror") * u * i for i in range(9))
    result = run(compilation, compilation.shader, {"photo": photo})
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_stacked_blurs_grow_in_proportion_and_reuse_memory(build, backend):
    one, seven = (build(blurs(count)) for count in (1, 7))
    assert len(seven.shader.plan.kernels) == 7
    assert len(seven.shader.text) < 7.5 * len(one.shader.text)
    expected = photo = noise(40, 50, 4)
    for _ in range(7):
        expected = gaussian_in_scipy(expected, 2)
    result = run(seven, seven.shader, {"photo": photo}, backend, steps=2)
    np.testing.assert_allclose(result, expected, atol=3e-6)
    device = device_thread().device
    before = set(device.storages)
    with kg.Program(seven).bind({"photo": photo}, backend="gl"):
        assert len(set(device.storages) - before) == 4  # the photo, the result, and two that swap


def test_the_work_of_placing_a_stack_grows_in_proportion(build):
    def wires_weighed(depth):
        nodes, source = dict(START), "photo"
        for level in range(depth):
            nodes |= stencil(name := f"level{level}", source, [(-1, 0), (1, 0)], "clamp")
            source = name
        compilation = build({**nodes, "result": write(source)})
        with patch.object(Survey, "taps", autospec=True, side_effect=Survey.taps) as asked:
            build_shader(compilation.checked, Options())
        return asked.call_count

    assert wires_weighed(120) < 2.3 * wires_weighed(60)


def test_a_wire_that_is_stored_is_not_also_computed_for_its_own_pixel(build):
    nodes, last = {"photo": texture()}, "photo"
    for number in range(6):
        nodes[f"blur{number}"] = node("gaussian_blur", value=last, sigma=2)
        nodes[f"soft{number}"] = node("mix", a=last, b=f"blur{number}", t=0.5)
        last = f"soft{number}"
    shader = build(nodes | {"result": write(last)}).shader
    assert (len(shader.plan.kernels), tile_count(shader)) == (6, 6)


def test_two_outputs_keep_their_tiles_and_can_run_alone(backend):
    nodes = {"photo": texture()}
    for name, sigma in (("near", 1), ("middle", 2), ("far", 9)):
        nodes[f"{name}_blur"] = node("gaussian_blur", value="photo", sigma=sigma)
        nodes[name] = write(f"{name}_blur", kernel=name if name == "far" else None)
    photo = noise(35, 40, 4)
    with compiled(nodes).bind({"photo": photo}, backend=backend) as job:
        job.step(kernel="far")
        np.testing.assert_allclose(job.read("far"), gaussian_in_scipy(photo, 9), atol=2e-6)
        job.step()
        np.testing.assert_allclose(job.read("near"), gaussian_in_scipy(photo, 1), atol=2e-6)
        np.testing.assert_allclose(job.read("middle"), gaussian_in_scipy(photo, 2), atol=2e-6)


@pytest.mark.parametrize("sigma", [1, 7])
@pytest.mark.parametrize("kind", ["loop", "state", "in place"])
def test_blurs_work_on_what_changes(kind, sigma, backend):
    source = {"loop": "again.x", "state": "kept", "in place": "photo"}[kind]
    nodes = {
        "photo": texture(),
        "fixed": node("gaussian_blur", value="other", sigma=8),
        "other": texture(),
        "blur": node("gaussian_blur", {"edge": "wrap"}, value=source, sigma=sigma),
        "twice": node("gaussian_blur", value="blur", sigma=sigma),
        "sum": node("add", a="twice", b="fixed"),
    } | {
        "loop": {
            "again": loop("x", 3, x="photo"),
            "end": loop_end("again", x="sum"),
            "result": write("end"),
        },
        "state": {
            "kept": state("photo", size=[21, 13]),
            "next": next_state("kept", "sum"),
            "result": write("kept"),
        },
        "in place": {"result": write("sum", name="photo")},
    }[kind]
    expected, other = (photo := noise(13, 21, 4)), noise(13, 21, 4, seed=1)
    for _ in range(3):
        blurred = gaussian_in_scipy(gaussian_in_scipy(expected, sigma, "wrap"), sigma)
        expected = blurred + gaussian_in_scipy(other, 8)
    data, steps = {"photo": photo, "other": other}, 1 if kind == "loop" else 3
    outputs = compiled(nodes).run(data, steps=steps, backend=backend)
    np.testing.assert_allclose(
        outputs["photo" if kind == "in place" else "result"], expected, atol=1e-5
    )


@pytest.mark.parametrize("edge", SCIPY_EDGES)
def test_a_blur_serves_a_write_of_another_size_or_group(edge, backend):
    nodes = {
        "photo": texture(),
        "blur": node("gaussian_blur", {"edge": edge}, value="photo", sigma=2),
        "larger": write("blur", size=[70, 90]),
        "grouped": write("blur", group_size=[7, 5]),
    }
    outputs = compiled(nodes).run({"photo": (photo := noise(20, 30, 4))}, backend=backend)
    expected = gaussian_in_scipy(photo, 2, edge)
    larger = np.pad(expected, [(0, 70), (0, 40), (0, 0)], PADDING[edge])
    np.testing.assert_allclose(outputs["larger"], larger, atol=2e-6)
    np.testing.assert_allclose(outputs["grouped"], expected, atol=2e-6)


def test_sizes_that_differ_are_still_refused():
    nodes = {
        "a": texture(size=[9, 9]),
        "b": texture(size=[8, 8]),
        "sum": node("add", a="a", b="b"),
        "blur": node("gaussian_blur", value="sum", sigma=9),
        "result": write("blur", size=[9, 9]),
    }
    with pytest.raises(kg.GraphError, match="'blur'.*different sizes"):
        compiled(nodes).run()
    nodes["sum"] = node("resize", {"size": [4, 4]}, value="b")
    nodes |= {"both": node("add", a="a", b="blur"), "result": write("both")}
    with pytest.raises(kg.GraphError, match="'result'.*different sizes"):
        compiled(nodes).run()


def test_a_graph_can_insist_on_a_single_kernel(tmp_path):
    program, photo = compiled(blurs(1, 8), single_kernel=True), noise(40, 50, 4)
    assert len(program.kernels) == 1 < len(compiled(blurs(1, 8)).kernels)
    result = program.run({"photo": photo}, backend="gl")["result"]
    np.testing.assert_allclose(result, gaussian_in_scipy(photo, 8), atol=2e-6)
    kg.load(save(tmp_path / "a.graph", blurs(1), single_kernel=True)).save(tmp_path / "b.graph")
    assert '"single_kernel": true' in (tmp_path / "b.graph").read_text()


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (blurs(1, 64), "'blur0'.*385 times.*would not fit"),
        (blurs(1) | {"blur0": node("reduce", value="photo")}, "'blur0'.*for a barrier"),
    ],
)
def test_or_it_says_why_that_cannot_be(nodes, message):
    with pytest.raises(kg.GraphError, match=message) as raised:
        compiled(nodes, single_kernel=True)
    assert "single kernel" in str(raised.value)


def with_sigma(**limits):
    return blurs(1, "sigma") | {"sigma": parameter(2, **limits)}


def test_a_new_sigma_gets_its_own_shader_and_keeps_the_data(backend):
    nodes = with_sigma() | {"result": write("blur0", name="photo")}
    nodes |= {"now": node("frame"), "frame": write_buffer("now", length=1)}
    expected = photo = noise(20, 30, 4)
    device = device_thread().device
    before = set(device.storages)
    with compiled(nodes).bind({"photo": photo, "sigma": 0.5}, backend=backend) as job:
        job.profiler.enable()
        for count, sigma in enumerate([0.5, 0.6, 0, 9, 1]):
            job.set("sigma", sigma)
            np.testing.assert_allclose(job.read("photo"), expected, atol=5e-6)
            job.step()
            expected = gaussian_in_scipy(expected, sigma)
            assert job.read("frame") == count + 1
        np.testing.assert_allclose(job.read("photo"), expected, atol=5e-6)
        with pytest.raises(kg.GraphError, match="the most is 1024"):
            job.set("sigma", 1e4)
        job.step()
        assert job.profiler.kernel("frame").count >= 1
    assert device_thread().call(lambda: set(device.storages)) <= before


@pytest.mark.parametrize(("limits", "most"), [({"max": 2}, 6), ({"max": 32}, 96), ({}, 1024)])
def test_an_export_serves_any_sigma_up_to_the_parameters_max(build, limits, most):
    compilation, photo = build(with_sigma(**limits)), noise(35, 40, 4)
    shader = build_shader(compilation.checked, Options(is_general=True))
    assert (
        shader.text == compilation.exported({}).text and f"a radius of 0 to {most}." in shader.text
    )
    validate(shader.text)
    for sigma in (0, 0.7, limits.get("max", 50)):
        result = run(compilation, shader, {"photo": photo, "sigma": sigma})
        np.testing.assert_allclose(result, gaussian_in_scipy(photo, sigma), atol=4e-6)


def test_the_editors_shader_serves_a_band_of_sigmas(tmp_path):
    texts, photo = set(), noise(20, 30, 4)
    for sigma in (1.4, 2, 2.6):
        graph = read_graph(save(tmp_path / "g.graph", blurs(1, sigma)))
        texts.add((compilation := Compilation(graph, live=True)).shader.text)
        result = run(compilation, compilation.shader, {"photo": photo})
        np.testing.assert_allclose(result, gaussian_in_scipy(photo, sigma), atol=2e-6)
    assert len(texts) == 1


def product_loop():
    return {
        "a": texture(),
        "b": texture(),
        "here": node("position"),
        "terms": loop("total", "depth", total=0.5),
        "depth": node("swizzle", {"pattern": "x"}, value="a.size"),
        "in_a": expression("ivec2(k, p.y)", k="terms.index", p="here.pixel"),
        "in_b": expression("ivec2(p.x, k)", k="terms.index", p="here.pixel"),
        "left": node("sample", value="a", pixel="in_a"),
        "right": node("sample", value="b", pixel="in_b"),
        "more": expression("t + l.x * sqrt(r.x)", t="terms.total", l="left", r="right"),
        "end": loop_end("terms", total="more"),
        "result": write("end", "r32f", size=[70, 67]),
    }


def test_a_loop_of_products_is_blocked_as_a_matrix_multiplication(build, backend):
    compilation, a, b = build(product_loop()), noise(67, 37), noise(37, 70)
    assert compilation.shader.plan.kernels[0].sharing.product
    validate(compilation.shader.text)
    result = run(compilation, compilation.shader, {"a": a, "b": b}, backend)
    np.testing.assert_allclose(result, 0.5 + a.astype(float) @ np.sqrt(b), rtol=2e-6)


def _shape_cases():
    photo, data = noise(45, 70, 4), noise(9000, dtype=np.uint16).astype(np.uint32)
    a, b = noise(67, 37), noise(37, 70)
    whole = {"data": buffer("uint"), "result": write_buffer("tested")}
    total = {"photo": texture(), "max": node("reduce", {"operation": "max"}, value="photo")}
    return {
        "tile": (blurs(1, 1), {"photo": photo}, gaussian_in_scipy(photo, 1)),
        "runs": (blurs(1, 8), {"photo": photo}, gaussian_in_scipy(photo, 8)),
        "product": (product_loop(), {"a": a, "b": b}, 0.5 + a.astype(float) @ np.sqrt(b)),
        "reduce": (total | {"result": write_buffer("max")}, {"photo": photo}, [photo.max((0, 1))]),
        "scan": (
            whole | {"tested": node("prefix_sum", value="data")},
            {"data": data},
            data.cumsum(),
        ),
        "sort": (whole | {"tested": node("sort", keys="data")}, {"data": data}, np.sort(data)),
    }


@pytest.mark.parametrize("case", _shape_cases())
def test_other_shapes_give_the_same_result(build, case):
    nodes, data, expected = _shape_cases()[case]
    compilation = build(nodes)
    plan = compilation.shader.plan
    offers = {kernel.name: candidates(kernel)[1:] for kernel in plan.kernels}
    for turn in (0, 5, 10, -1):
        shapes = {name: each[turn % len(each)] for name, each in offers.items()}
        other = schedule(plan.program, shapes)
        assert {kernel.name: kernel.shape for kernel in other.kernels} == shapes
        result = run(compilation, emit(other, {}), data)
        np.testing.assert_allclose(result, expected, rtol=0 if "data" in data else 5e-6)


def test_a_long_loop_beside_a_blur_stays_within_mesas_limit():
    nodes = blurs(1) | {
        "count": parameter(50_000, "int"),
        "again": loop("x", "count", x="blur0"),
        "flipped": node("subtract", a=1, b="again.x"),
        "end": loop_end("again", x="flipped"),
        "result": write("end"),
    }
    result = compiled(nodes).run({"photo": (photo := noise(9, 9, 4))}, backend="gl")["result"]
    np.testing.assert_allclose(result, gaussian_in_scipy(photo, 2), atol=2e-6)


def test_more_inline_work_than_a_driver_can_compile_is_refused(build):
    nodes, source = dict(START), "photo"
    for level in range(16):
        nodes |= stencil(name := f"level{level}", source, [(-1, 0), (1, 0)], "clamp")
        source = name
    compilation = build({**nodes, "result": write(source)})
    shader = forcing(compilation, lambda _: Placement.INLINE)
    with pytest.raises(kg.GraphError, match="'result'.*stacked too deep"):
        run(compilation, shader, {"photo": noise(3, 5, 4)})
