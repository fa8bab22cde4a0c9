"""The C# runs under Mono against tests/export/unity, and its kernels on Vulkan."""

import html
import re
from functools import partial

import numpy as np
import pytest

from engine_cases import CASES, STEPS, Exported, member_for
from in_unity import ThrownError, Unity, compile_hlsl, decoded, kernels_of, keyword_sets
from kernelgraph.graphs.composites import leaves, stride
from kernelgraph.graphs.export.engine_names import class_name
from support import buffer, node, noise, save, texture, write, write_buffer

LEVELS = np.random.default_rng(0).permuted(np.arange(1024) % 256).astype("u1").reshape(8, 32, 4)
_escaped = partial(html.escape, quote=False)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unity")
    return {name: Exported(name, "unity", folder) for name in CASES}


@pytest.fixture(scope="module")
def player(exports):
    made = Unity(exports["life"].path.parent)
    yield made
    made.close()


@pytest.fixture
def unity(player):
    player.call("Device", "set_ColorSpace", "Gamma")
    for each in (player.things, player.dispatched, player.called_back):
        each.clear()
    return player


def start(unity, name):
    return unity.new(f"KernelGraph.{class_name(name)}", None)


def given_texture(unity, top_first, unity_format):
    made = unity.new("UnityEngine.Texture2D", *top_first.shape[1::-1], unity_format, "None")
    unity.call(made, "SetPixelData", top_first[::-1].tobytes(), 0, 0)
    unity.call(made, "Apply", False, False)
    return made


def render_texture(unity, size, unity_format, is_writable=False):
    made = unity.new("UnityEngine.RenderTexture", *size, 0, unity_format)
    unity.call(made, "set_enableRandomWrite", is_writable)
    return made


def drawn(unity, graph, output):
    """What a material sees, with the top row first."""
    return unity.pixels(unity.call(graph, f"get_{output}"))[::-1]


def colors(unity, photo, other=None):
    graph = start(unity, "colors")
    unity.call(graph, "SetPhoto", photo)
    unity.call(graph, "SetOpen", other or photo)
    return graph


@pytest.mark.parametrize("name", CASES)
def test_the_class_gives_what_the_product_does_and_releases_all(name, exports, unity):
    export, graph = exports[name], start(unity, name)
    text = export.path.with_name(f"{class_name(name)}.cs").read_text(encoding="utf-8")
    for each, data, size in export.inputs():
        setter = member_for(text, "Gives input", each, r"Set\w+", _escaped)
        unity.call(graph, setter, data, *[size] * bool(size))
    for _ in range(STEPS):
        unity.call(graph, "Step", None)

    def read(output):
        reader = member_for(text, "<summary>Output", output, r"Read\w+(?=\(\))", _escaped)
        unity.call(graph, f"{reader}Async", "callback", None)
        assert unity.called_back.pop() == (data := unity.call(graph, reader))
        return data

    export.assert_gives(read)
    unity.call(graph, "Dispose")
    assert not unity.things


@pytest.mark.parametrize("name", CASES)
def test_every_kernel_compiles_for_every_keyword(name, exports, player, tmp_path):
    text = exports[name].path.read_text(encoding="ascii")
    ran = {(int(kernel), on) for shader, kernel, on, _ in player.programs if shader == name}
    assert kernels_of(text) and len(keyword_sets(text)) == 2 ** len(exports[name].program.keywords)
    for keywords in keyword_sets(text):
        for index, (entry, macro) in enumerate(kernels_of(text)):
            if (index, tuple(keywords)) not in ran:
                compile_hlsl(text, entry, [macro, *keywords], tmp_path / "a.spv")


def test_a_struct_has_each_scalar_where_the_buffer_does(exports, unity):
    kind = exports["layout"].program.inputs["bodies"].element
    words = [leaf.offset + i for leaf in leaves(kind) for i in range(leaf.type.size)]
    layout = unity.call("Device", "Layout", "KernelGraph.LayoutCompute+Body")
    assert layout == ",".join(str(4 * each) for each in (*words, stride(kind)))


def test_parameters_and_keywords_change_between_steps(exports, unity):
    graph, other = start(unity, "words"), start(unity, "words")

    def step(on, **values):
        for name, value in values.items():
            unity.call(on, f"set_{name}", value)
        unity.call(on, "Step", None)
        return np.frombuffer(unity.call(on, "ReadOut2"), "f4")[0]

    for each in (graph, other):
        unity.call(each, "SetPoses", bytes(64))
    first = step(graph)
    assert (step(other, If=True), step(graph, Class=14)) == (2, first + 40)
    assert (step(graph, Fast=False), step(graph, Fast=True)) == (0, first + 40)


@pytest.mark.parametrize("held", ["R8G8B8A8_SRGB", "R32G32B32A32_SFloat", "R8G8B8A8_UNorm"])
def test_a_linear_project_decodes_srgb_exactly_once(held, unity):
    unity.call("Device", "set_ColorSpace", "Linear")
    light = decoded(LEVELS / 255)
    photo = given_texture(unity, light if "Float" in held else LEVELS, held)
    graph = colors(unity, photo)
    unity.call(graph, "set_DeepTarget", render_texture(unity, (32, 8), "R8G8B8A8_SRGB"))
    unity.call(graph, "Step", None)
    assert unity.call(graph, "ReadSame") == LEVELS.tobytes()
    for output in ("Linear", "Same", "Deep"):
        np.testing.assert_allclose(drawn(unity, graph, output), light, atol=5e-4)
    # With no label, only an sRGB format says that it is a colour.
    passed = LEVELS / 255 if "UNorm" in held else light
    np.testing.assert_allclose(drawn(unity, graph, "Follows"), passed, atol=1e-3)


def test_it_writes_the_callers_texture_through_the_callers_commands_and_follows_a_resize(unity):
    graph, commands = start(unity, "colors"), unity.new("UnityEngine.Rendering.CommandBuffer")
    for height, width in ((5, 7), (40, 19)):
        pixels = noise(height, width, 4, dtype=np.uint8)
        for setter in ("SetPhoto", "SetOpen"):
            unity.call(graph, setter, given_texture(unity, pixels, "R8G8B8A8_UNorm"))
        target = render_texture(unity, (width, height), "R8G8B8A8_UNorm", True)
        unity.call(graph, "set_SameTarget", target)
        unity.call(commands, "Clear")
        unity.dispatched.clear()
        unity.call(graph, "Step", commands)
        unity.call(graph, "ReadSameAsync", "callback", commands)
        assert unity.dispatched == unity.called_back == []
        unity.call("UnityEngine.Graphics", "ExecuteCommandBuffer", commands)
        assert unity.called_back.pop() == pixels.tobytes()
        assert np.array_equal(np.rint(unity.pixels(target) * 255), pixels[::-1])
        assert not any("Copy" in entry for entry, _ in unity.dispatched)
    unity.call(graph, "Dispose")
    assert len(unity.things) == 6, "the caller's textures"


def test_a_grey_texture_is_read_as_grey(unity):
    graph = colors(unity, given_texture(unity, LEVELS[..., 0], "R8_UNorm"))
    unity.call(graph, "Step", None)
    wanted = np.dstack([*[LEVELS[..., 0]] * 3, np.full((8, 32), 255, "u1")])
    assert unity.call(graph, "ReadSame") == wanted.tobytes()


def test_state_starts_from_the_callers_texture_and_leaves_it_alone(unity):
    blinker = np.zeros((5, 5), "f4")
    blinker[2, 1:4] = 1
    graph, cells = start(unity, "life"), given_texture(unity, blinker, "R32_SFloat")
    unity.call(graph, "SetCells", cells)
    for resets, wanted in (
        (False, blinker.T),
        (False, blinker),
        (False, blinker.T),
        (True, blinker.T),
    ):
        if resets:
            unity.call(graph, "Reset")
        unity.call(graph, "Step", None)
        assert unity.call(graph, "ReadCells") == wanted.tobytes()
    assert unity.call(graph, "get_StepCount") == "1"
    assert np.array_equal(unity.pixels(cells)[..., 0], blinker)


def test_the_callers_buffers_are_read_and_left_alone(exports, unity):
    export, graph, given = exports["layout"], start(unity, "layout"), {}
    for name, data, _ in export.inputs():
        each = 4 * stride(export.program.inputs[name].element)
        made = unity.new(
            "UnityEngine.GraphicsBuffer", "Structured, CopySource", len(data) // each, each
        )
        unity.call(made, "SetData", data)
        unity.call(graph, f"Set{name.title()}", made)
        given[made] = data
    for _ in range(STEPS):
        unity.call(graph, "Step", None)
    export.assert_gives(lambda output: unity.call(graph, f"Read{output.title()}"))
    unity.call(graph, "Dispose")
    assert {name: unity.device.read(thing) for name, thing in unity.things.items()} == given


def test_faults_of_the_caller_name_the_input_or_the_node(unity):
    graph = start(unity, "colors")
    with pytest.raises(ThrownError, match="input '(photo|open)' has no data"):
        unity.call(graph, "Step", None)
    with pytest.raises(ThrownError, match="only after a step"):
        unity.call(graph, "ReadSame")
    with pytest.raises(ThrownError, match="'photo' takes a 2D texture of floats"):
        unity.call(graph, "SetPhoto", given_texture(unity, np.zeros((1, 1), "u4"), "R32_UInt"))
    with pytest.raises(ThrownError, match="'photo' takes 16 bytes, not 3"):
        unity.call(graph, "SetPhoto", bytes(3), [1, 1, 1])
    with pytest.raises(ThrownError, match="'poses' takes a stride of 64, not 4"):
        floats = unity.new("UnityEngine.GraphicsBuffer", "Structured", 2, 4)
        unity.call(start(unity, "words"), "SetPoses", floats)
    unity.call(graph := start(unity, "unsharp"), "set_Sigma", 1000)
    with pytest.raises(ThrownError, match="serves a radius of 0 to 96, not 3000"):
        unity.call(graph, "Step", None)


_RETYPED = {
    "row": buffer(length=1),
    "grid": texture(size=[2, 2]),
    "k": node("keyword", on="row", off="grid"),
    "out": write_buffer("k"),
}


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (_RETYPED, ["node 'out'", "changes with a keyword"]),
        ({"deep": write(1, size=[2, 2, 128], group_size=[1, 1, 128])}, ["'deep'", "allows 64"]),
    ],
)
def test_what_unity_cannot_run_is_refused_by_its_node(nodes, words, cli, tmp_path):
    graph = save(tmp_path / "a.graph", nodes)
    status, _, said = cli("export", graph, "--target", "unity", "-o", tmp_path / "a.compute")
    assert status == 1 and all(re.search(each, said) for each in words), said
    assert list(tmp_path.iterdir()) == [graph]
