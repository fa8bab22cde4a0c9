"""The expression node, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgraph as kg
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.compiler.lower import lower
from kernelgraph.graphs.compiler.options import Options
from kernelgraph.graphs.diagnostics import place_in
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.model.graph import Graph, Node, Wire
from kernelgraph.graphs.nodekit.nodedef import Float
from kernelgraph.graphs.nodekit.nodedef import node as define
from kernelgraph.nodes import LIBRARY
from kernelgraph.nodes.expression import expression_over
from kernelgraph.nodes.formulas.functions import functions_of
from kernelgraph.nodes.formulas.syntax import TYPE_NAMES, parse
from support import (
    buffer,
    compiled,
    node,
    noise,
    on_arrays,
    parameter,
    pixel,
    texture,
    validate_all,
    write,
    write_buffer,
)

N = 48
a, b = noise(N, 4, seed=1), noise(N, 4, seed=2)
v, p = noise(N, 3, seed=3) - 0.5, noise(N, 2, seed=4) - 0.5
x, y = noise(N, 1, seed=5) * 4 - 2, noise(N, 1, seed=6) + 0.5
i, j = noise(N, 1, dtype=np.int32, seed=7) >> 22, noise(N, 1, dtype=np.int32, seed=8) >> 27 | 1
u = noise(N, 1, dtype=np.uint32, seed=9)
ARRAYS = {"a": a, "b": b, "v": v, "p": p, "x": x, "y": y, "i": i, "j": j, "u": u}
M = np.array([[2.0, 1, 0], [0, 3, 1], [1, 0, 4]]).T
MAT = "m = mat3(2, 1, 0, 0, 3, 1, 1, 0, 4); "
STRUCTS = {
    "Body": [["position", "vec3"], ["mass", "float"]],
    "Pair": [["first", "Body"], ["n", "int"]],
}
TYPED = {"a": "vec4", "v": "vec3", "p": "vec2", "x": "float", "i": "int", "u": "uint", "f": "bool"}


def join(*parts):
    return np.hstack([np.broadcast_to(part, (N, np.shape(part)[-1])) for part in parts])


def norm(vectors):
    return np.linalg.norm(vectors, axis=1, keepdims=True)


def eased(t):
    return np.clip(t, 0, 1) ** 2 * (3 - 2 * np.clip(t, 0, 1))


FLOATS = {
    "mix(a, b.bgra, 0.5) * 2.0": a + b[:, [2, 1, 0, 3]],
    "x + 1. + .5 + 1e-3 + 2.0f + 0x10 + 1E+1 + 010 + 1.5lf": x + 39.001,
    "x - y - 1 + x * y / 2 / y": x - y - 1 + x / 2,
    "-y ** 2 + 2 ** -y + y ** 2 ** 0.5": -(y**2) + 2**-y + y**2**0.5,
    "pow(x, 3) + x ** 0 - -x + +y": x**3 + 1 + x + y,
    "7 / 2 + i / j": 3.5 + i / j,
    "vec3(x % y, mod(x, -y), x // y)": join(x % y, x % -y, x // y),
    "i + 0.5": i + 0.5,
    "x < -1 ? 1 : x < 0 ? y : x > 1 ? 3 : 4": np.select([x < -1, x < 0, x > 1], [1, y, 3], 4),
    "x > 0 || y > 1 && !(i >= 0) ^^ j <= 0": (x > 0) | (((y > 1) & (i < 0)) ^ (j <= 0)),
    "x < 0 == y < 1 != true": (x < 0) != (y < 1),
    "a < b ? a : b": np.minimum(a, b),
    "vec2(any(lessThan(a, b)), all(not(greaterThanEqual(p, v.xy))))": join(
        (a < b).any(1, keepdims=True), (p < v[:, :2]).all(1, keepdims=True)
    ),
    "vec4(a.wzy.yx, a[2], p.t) + x.xxxx": join(a[:, [2, 3, 2]], p[:, 1:]) + x,
    "vec3(a) + vec3(x) + vec3(1, a) + float(p)": a[:, :3] + x + join([1], a[:, :2]) + p[:, :1],
    "vec2(step(0.25, x), smoothstep(-1, y, x))": join(x >= 0.25, eased((x + 1) / (y + 1))),
    "vec2(atan(x), atan(p.y, p.x))": join(np.arctan(x), np.arctan2(p[:, 1:], p[:, :1])),
    "vec3(inversesqrt(y), frac(x), saturate(x))": join(y**-0.5, x % 1, np.clip(x, 0, 1)),
    "lerp(x, y, 0.25) + pi + PI * tau": 0.75 * x + 0.25 * y + np.pi + 2 * np.pi**2,
    "mix(x, sqrt(x), x > 0)": np.where(x > 0, np.sqrt(abs(x)), x),
    "cross(normalize(v), vec3(0, 0, 1))": np.cross(v / norm(v), [0, 0, 1]),
    "d = length(p); exp(-d * d)": np.exp(-(norm(p) ** 2)),
    "const float s = 2, t = s + 1;\nvec2 q = p * t;\nq -= x;\nreturn q;": 3 * p - x,
    "x = x * 2; length = x; length(p) * length": norm(p) * 2 * x,
    "x /* twice\n*/ * 2 # and no more\n + y": 2 * x + y,
    "\ufeffx\u00a0\u2212\ty\r\n\u00d7 \uff08\u03c0\u200b\uff09 # a\r+ (x \u2264 0)": x
    - y * np.pi
    + (x <= 0),
    "inverse_sqrt(y) + power(x) + clamp(x, 0, 1)": y**-0.5 + x**2 + np.clip(x, 0, 1),
    "color_ramp(x).r": np.clip(x, 0, 1),
    MAT + "m * v": v @ M.T,
    MAT + "v * m": v @ M,
    MAT + "(2 * m * transpose(m) - m / 2 + -mat3(x)) * v": v @ (2 * M @ M.T - M / 2).T - x * v,
    MAT + "inverse(m) * v * determinant(m)": v @ np.linalg.inv(M).T * np.linalg.det(M),
    MAT + "m[1] * m[2][1 + 1] + matrixCompMult(m, m).x + v": M[:, 1] * 4 + M[:, 0] ** 2 + v,
    MAT + "mat4(mat2(m)) * a": join(a[:, :2] @ M[:2, :2].T, a[:, 2:]),
    "mat2x3(v, a.xyz) * p": v * p[:, :1] + a[:, :3] * p[:, 1:],
    "outerProduct(v, p)[1]": v * p[:, 1:],
    "vec4(mat2(a))": a,
    "unpackHalf2x16(packHalf2x16(p))": p.astype(np.float16),
}
INTEGERS = {
    "i * 2.0 + -3": i * 2 - 3,
    "ivec3(i % j, i // j, i // 0)": join(i % j, i // j, 0 * i),
    "i | j ^ i & 12 << 1 + j % 2": i | (j ^ (i & (12 << (1 + j % 2)))),
    "~i >> 2": ~i >> 2,
    "ivec3(x * 10, -2.9, 2147483647)": join((x * 10).astype("i4"), np.int32([-2, 2**31 - 1])),
    "int h = i / 2; k = 3; h * k": np.trunc(i / 2).astype("i4") * 3,
    "floatBitsToInt(x)": x.view("i4"),
    "bitCount(u)": np.bitwise_count(u).astype("i4"),
    "u * 747796405 + 2891336453": u * np.uint32(747796405) + np.uint32(2891336453),
    "(u ^ 0xDEADBEEF) >> 3u & 0xFFFFFFu": (u ^ np.uint32(0xDEADBEEF)) >> 3 & 0xFFFFFF,
    "u & (1 << 8) - 1 | 1 << 12": u & 255 | 4096,
    "uvec2(4294967295, -1) - 16777217u * u": np.uint32(2**32 - 1) - join(u, u) * 16777217,
    "floatBitsToUint(uintBitsToFloat(u >> 9 | 0x3F800000))": u >> 9 | 0x3F800000,
}


def computed(text, dtype, backend):
    inputs = {name: ARRAYS[name] for name in parse(text).names}
    return on_arrays("expression", inputs, dtype, backend, {"text": text})


def expression(text, **inputs):
    return node("expression", {"text": text}, **inputs)


@pytest.mark.parametrize("text", FLOATS)
def test_floats(text, backend):
    expected = FLOATS[text].astype(float)
    found = computed(text, np.float32, backend)[:, : expected.shape[1]]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("text", INTEGERS)
def test_integers_are_exact(text, backend):
    expected = INTEGERS[text]
    found = computed(text, expected.dtype, backend)[:, : expected.shape[1]]
    np.testing.assert_array_equal(found, expected)


def test_inputs_are_the_free_names_in_order_and_start_at_zero(backend):
    text = "d = z + pi; z = d * \u4eae\u5ea6; z + sin(text) + \u092e\u093e\u0928 + scope + inputs"
    names = ["z", "\u4eae\u5ea6", "text", "\u092e\u093e\u0928", "scope", "inputs"]
    assert list(parse(text).names) == names
    nodes = {"e": {**expression(text), "inputs": {names[1]: 2, names[3]: 10, "scope": 100}}}
    assert pixel(nodes, "e", backend) == pytest.approx(2 * np.pi + 110)


def test_fields_of_structs_and_other_elements(backend):
    text = "Body q = element(p, i + 1).first; q.position.y * p.first.mass + p.n"
    nodes = {"p": buffer("Pair"), "i": node("index"), "e": expression(text, p="p", i="i")}
    program = compiled({**nodes, "out": write_buffer("e")}, structs=STRUCTS)
    validate_all(program)
    data = np.zeros(N, [("first", [("position", "f4", 3), ("mass", "f4")]), ("n", "i4")])
    data["first"]["position"], data["first"]["mass"], data["n"] = v, y[:, 0], i[:, 0]
    expected = np.append(v[1:, 1], 0) * y[:, 0] + i[:, 0]
    np.testing.assert_allclose(program.run({"p": data}, backend=backend)["out"], expected, 1e-5)


def test_sampling_a_local(backend):
    text = "g = a * a; sample(g, position() + ivec2(1, 0)) - g"
    photo = noise(5, 7, 4)
    program = compiled({"a": texture(), "e": expression(text, a="a"), "out": write("e")})
    expected = photo[:, [1, 2, 3, 4, 5, 6, 6]] ** 2 - photo**2
    np.testing.assert_allclose(
        program.run({"a": photo}, backend=backend)["out"], expected, atol=1e-6
    )


def test_only_inputs_are_uniforms_while_editing():
    formula = Node("expression", {"text": "color_ramp(color0 * 3)"}, {"color0": 0.25})
    graph = Graph({"e": formula, "out": Node("write", inputs={"value": Wire("e")})})
    uniforms = lower(check(graph, LIBRARY), Options(live=True)).uniforms
    assert {key: each.default.tolist() for key, each in uniforms.items()} == {
        ("e", "color0"): [0.25]
    }


def test_a_new_node_can_be_called():
    @define("Noise")
    def twice(value: Float) -> Expr:
        return value * 2

    library = {**LIBRARY, "expression": expression_over({**LIBRARY, "twice": twice})}
    checked = check(Graph({"e": Node("expression", {"text": "twice(vec2(1))"})}), library)
    assert str(checked.wire_type(Wire("e"))) == "vec2"


def with_typed_inputs(text):
    nodes = {name: parameter(1, kind) for name, kind in TYPED.items()}
    nodes |= {"s": buffer("Body"), "m": buffer("mat3")}
    try:
        wires = {name: name for name in parse(text).names if name in nodes}
    except kg.Error:
        wires = {}
    nodes |= {"e": expression(text, **wires), "out": write_buffer("e", length=2)}
    return compiled(nodes, structs=STRUCTS)


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (" # nothing", (1, 1), "there is no expression"),
        ("a +  ", (1, 4), "expected a value, not the end"),
        ("a *\r\n\t(x + 1", (2, 2), "no closing ')'"),
        ("a)", (1, 2), "expected an operator, not ')'"),
        ("x ? 1", (1, 6), "':'"),
        ("2x", (1, 1), "a product needs a '*'"),
        ("x * 0,5", (1, 6), "decimal mark"),
        ("09", (1, 1), "octal"),
        ("4294967296u", (1, 1), "a uint cannot hold"),
        ("x /* so", (1, 3), "no closing '*/'"),
        ("x * 2 // make it brighter", (1, 15), "a comment starts with '#'"),
        ("d = x\nd * d", (2, 1), "';' missing"),
        ("d = x;", (1, 7), "end with its result, such as 'd'"),
        ("x; x", (1, 4), "nothing may follow"),
        ("a.x = 1; a", (1, 5), "whole name"),
        ("if (f) x", (1, 1), "condition ? a : b"),
        ("\ufeffx\u00b2", (1, 3), "U+00B2 superscript two"),
        ("x\0", (1, 2), "U+0000"),
        ("1 + smoothstop(0, 1, x)", (1, 5), "did you mean 'smoothstep'?"),
        ("texture(a, p)", (1, 1), "did you mean 'sample_uv'?"),
        ("scatter(i, x)", (1, 1), "cannot be called"),
        ("parameter()", (1, 1), "cannot be called"),
        ("mix(a, a)", (1, 1), "mix(a, b, t) takes 3 arguments, not 2"),
        ("sin()", (1, 1), "takes 1 argument, not 0"),
        ("d = 1;\na + v", (2, 3), "'+' cannot take vec4 and vec3: the sizes differ"),
        ("i + u", (1, 3), "signed and unsigned"),
        ("u & -1", (1, 3), "uint and -1"),
        ("x ^ 2", (1, 1), "a ** b"),
        ("x ? 1 : 2", (1, 1), "takes bool here, not float; compare it"),
        ("f ? s : 2", (1, 3), "of one type"),
        ("cross(v, a * 2)", (1, 10), "takes vec3 here, not vec4; pick components, as with .xyz"),
        ("sample(a, p)", (1, 11), "convert it with ivec2()"),
        ("sample(s, ivec2(0))", (1, 1), "read that with element()"),
        ("s * 2", (1, 1), "such as .position"),
        ("m * a", (1, 3), "mat3 has 3 columns"),
        ("a * m", (1, 1), "takes vec3 before mat3"),
        ("m + v", (1, 3), "matrices of one type"),
        ("p.xyz", (1, 3), "vec2 has no component 'z'"),
        ("a.red", (1, 3), "1 to 4 of the letters"),
        ("s.positon", (1, 3), "did you mean 'position'?"),
        ("v[3]", (1, 3), "0 to 2, not 3"),
        ("v[i]", (1, 3), "constant"),
        ("vec4(p, 1)", (1, 1), "takes 4 components, not 3 (vec2 and 1)"),
        ("vec2(1, 2, 3)", (1, 1), "takes 2 components"),
        ("vec3 c = a; c", (1, 1), "declared vec3, but its value is vec4"),
        ("flot c = x; c", (1, 1), "did you mean 'float'?"),
        pytest.param("(" * 5000 + "x" + ")" * 5000, (1, 102), "nested", id="brackets"),
        pytest.param("!" * 5000 + "f", (1, 102), "nested", id="signs"),
        pytest.param("sin(" * 5000, (1, 405), "nested", id="calls"),
    ],
)
def test_a_fault_is_placed_and_worded_for_the_text(text, place, words):
    with pytest.raises(kg.GraphError) as caught:
        with_typed_inputs(text)
    (fault,) = caught.value.diagnostics
    assert (fault.node, place_in(fault.message)) == ("e", place), fault.message
    assert words in fault.message and " node before" not in fault.message


def test_a_sum_of_5000_terms(backend):
    nodes = {"p": parameter(1), "e": expression(" + ".join(["x"] * 5000), x="p")}
    assert pixel(nodes, "e", backend) == 5000


CALLABLE = sorted([*functions_of(LIBRARY), *TYPE_NAMES])
ATOMS = [*TYPED, "s", "m", "0", "1", "-1", "0.5", "3u", "1e999", "4294967295", "true", "free"]
BINARY = [*"+-*/%<&|^", "//", "**", "<=", "==", "!=", "&&", "||", "^^", "<<", ">>"]


def grown(inner):
    return st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(BINARY), inner),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
        st.builds("{}({})".format, st.sampled_from("-+!~"), inner),
        st.builds("({}).{}".format, inner, st.sampled_from(["x", "zy", "rgba", "mass"])),
        st.builds("({})[{}]".format, inner, inner),
        st.builds(
            "{}({})".format, st.sampled_from(CALLABLE), st.lists(inner, max_size=4).map(", ".join)
        ),
    )


FORMULAS = st.recursive(st.sampled_from(ATOMS), grown, max_leaves=5)
LOCALS = st.builds("{} x = {}; {}".format, st.sampled_from(["", *TYPE_NAMES]), FORMULAS, FORMULAS)
SOUP = st.lists(st.sampled_from([*ATOMS, *BINARY, *"()[].,;=?:# \n", "vec2", "return", "/*"]))


@settings(max_examples=400, deadline=None)
@given(st.text() | SOUP.map("".join) | FORMULAS | LOCALS)
def test_any_text_gives_a_result_or_a_placed_fault(text):
    try:
        program = with_typed_inputs(text)
    except kg.GraphError as error:
        assert all(place_in(each.message) for each in error.diagnostics if each.node == "e")
    else:
        data = {"s": np.zeros(2, [("position", "f4", 3), ("mass", "f4")]), "m": noise(2, 3, 3)}
        assert len(program.run(data, backend="numpy")["out"]) == 2
