"""Graphs and data for exports: each example at a small size, and what the examples lack."""

import re
from dataclasses import dataclass, field

import numpy as np

from support import (
    buffer,
    expression,
    filtering_tolerance,
    loop,
    loop_end,
    next_state,
    node,
    noise,
    parameter,
    state,
    texture,
    write,
    write_buffer,
)


@dataclass
class Case:
    # None for the example of its name.
    nodes: dict | None = None
    arrays: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    top: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    tolerance: float = 1e-5
    # For pictures in which a last bit decides a pixel.
    stray_share: float = 0
    # The outputs that are in any order.
    unordered: tuple = ()
    # Of a glsl node, in one output.
    filtered_samples: int = 0

    @property
    def room(self):
        return self.tolerance + self.filtered_samples * filtering_tolerance()


def _filled(length, fields):
    array = np.zeros(length, fields)

    def fill(part, seed):
        for number, name in enumerate(part.dtype.names or ()):
            fill(part[name], seed * 10 + number + 1)
        if not part.dtype.names:
            values = noise(*part.shape, seed=seed)
            part[...] = values < 0.5 if part.dtype == bool else values * 9

    fill(array, 0)
    return array


PHOTO = {"photo": noise(21, 37, 4, dtype=np.uint8)}
EXAMPLES = {
    "bloom": Case(arrays=PHOTO),
    "cloth": Case(tolerance=1e-3, stray_share=0.002),
    "duotone": Case(values={"amount": 0.5}),
    "edge_detection": Case(arrays=PHOTO),
    "erosion": Case(values={"years": 4, "resolution": 33}, tolerance=1e-3),
    "film_look": Case(arrays=PHOTO),
    "galaxy": Case(values={"count": 90}, tolerance=1e-3, stray_share=0.002),
    "glass_blocks": Case(arrays=PHOTO),
    "grayscale": Case(),
    "gyroid": Case(),
    "histogram": Case(arrays=PHOTO),
    "index_fill": Case(values={"scale": -2.5}),
    "life": Case(arrays={"cells": noise(19, 23).round()}),
    "mandelbrot": Case(values={"max_iterations": 20}, stray_share=0.002),
    "matmul": Case(arrays={"a": noise(33, 70), "b": noise(70, 18, seed=1)}),
    "particles": Case(
        arrays={"particles": _filled(300, [("position", "f4", 3), ("velocity", "f4", 3)])},
        values={"gravity": [1, -20, 0]},
    ),
    "prefix_sum": Case(arrays={"values": noise(9000, dtype=np.uint32)}),
    "ray_march": Case(stray_share=0.002),
    "smoke": Case(values={"iterations": 5}),
    "sort": Case(arrays={"values": np.append(noise(5000) - 0.5, np.float32([np.nan, -np.inf]))}),
    "terrain": Case(values={"precomputed_noise": True}, stray_share=0.002),
    "tint": Case(arrays=PHOTO),
    "unsharp": Case(arrays=PHOTO, values={"sigma": 3.5}, tolerance=1e-3),
    "auto_levels": Case(arrays=PHOTO),
}

_STRUCTS = {
    "Inner": [["flags", "bvec3"], ["uv", "vec2"]],
    "Body": [
        *(["alive", "bool"], ["position", "vec3"], ["mass", "float"], ["spin", "mat3"]),
        *(["inner", "Inner"], ["wide", "mat3x2"], ["id", "uint"], ["tall", "mat2x3"]),
        *(["velocity", "vec3"], ["small", "mat2"], ["cell", "ivec3"]),
    ],
}
_BODIES = _filled(
    70,
    [
        *(("alive", "?"), ("position", "f4", 3), ("mass", "f4"), ("spin", "f4", (3, 3))),
        *(("inner", [("flags", "?", 3), ("uv", "f4", 2)]), ("wide", "f4", (2, 3)), ("id", "u4")),
        *(("tall", "f4", (3, 2)), ("velocity", "f4", 3), ("small", "f4", (2, 2))),
        ("cell", "i4", 3),
    ],
)
_LAYOUT = Case(
    {
        "bodies": buffer("Body"),
        "turns": buffer("mat3"),
        "flat": buffer("mat3x2"),
        "points": buffer("vec3"),
        "marks": buffer("bool"),
        "push": parameter([1, 2, 3], "vec3"),
        "is_on": parameter(False, "bool"),
        "mask": parameter([True, False], "bvec2"),
        "shift": parameter([1, -1], "ivec2"),
        "moved": expression(
            "b.alive && on ? b.spin * b.position + b.tall * (b.inner.uv * b.small) + push : p",
            b="bodies",
            on="is_on",
            push="push",
            p="points",
        ),
        "flags": expression("!b.inner.flags ^^ m", b="bodies", m="marks"),
        "next": node("set_field", {"field": "position"}, value="bodies", to="moved"),
        "store": write_buffer("next", name="bodies"),
        "copy": write_buffer("bodies"),
        "flipped": write_buffer("flags"),
        "product": expression("f * t * transpose(b.spin)", f="flat", t="turns", b="bodies"),
        "products": write_buffer("product"),
        "picked": expression("m ? b.cell.xy : s", m="mask", b="bodies", s="shift"),
        "picks": write_buffer("picked"),
    },
    {
        "bodies": _BODIES,
        "turns": noise(70, 3, 3),
        "flat": noise(70, 2, 3),
        "points": noise(70, 3),
        "marks": noise(70) < 0.5,
    },
    {"is_on": True, "push": [4, 5, 6]},
    {"structs": _STRUCTS},
)

_IMAGES = Case(
    {
        "here": node("position"),
        "grey": texture(),
        "stated": texture(format="r8"),
        "heat": texture(),
        "total": texture(format="rg16f"),
        "ids": texture(format="rgba32i"),
        "volume": texture(dimensions="3D"),
        "side": parameter([5, 3], "ivec2"),
        "origin": write("here.uv", "rg32f", size={"parameter": "side"}),
        "mixed": expression("g + s * vec4(1, 2, 3, 4) + p.y", g="grey", s="stated", p="here.pixel"),
        "spread": write("mixed", "rgba16f"),
        "above": expression("sample(h, p - ivec2(0, 1)).b + h.g * h.a", h="heat", p="here.pixel"),
        "next_heat": write("above", "r32f", name="heat"),
        "more": expression("t.gr + t.ba", t="total"),
        "next_total": write("more", "rg16f", name="total"),
        "halved": expression("i // 2", i="ids"),
        "small": write("halved", "rgba32i", size={"input": "ids", "scale": 0.5}),
        "slab": write("volume", "rgba8"),
    },
    {
        "grey": noise(6, 9),
        "stated": noise(6, 9, dtype=np.uint8),
        "heat": noise(5, 7),
        "total": noise(4, 3, 2, dtype=np.float16),
        "ids": noise(7, 9, 4, dtype=np.int32),
        "volume": noise(3, 4, 5, 4),
    },
    {"side": [7, 4]},
    tolerance=2e-3,
)

_COOPERATION = Case(
    {
        "values": buffer("vec2"),
        "index": node("index"),
        "is_large": expression("v.x > 0.6", v="values"),
        "large": node("append", value="values", condition="is_large"),
        "doubled": expression("v.y * 2 + n", v="large", n="large.length"),
        "kept": write_buffer("doubled"),
        "bin": expression("int(v.x * 5)", v="values"),
        "sums": node("scatter", {"mode": "add", "size": 5}, at="bin", value="values"),
        "totals": write_buffer("sums"),
        "least": node("scatter", {"mode": "min", "size": 5}, at="bin", value="values"),
        "lows": write_buffer("least"),
        "first": node("exchange", value="values", local_index=1),
        "firsts": write_buffer("first", group_size=[8, 2], groups_across=3),
    },
    {"values": noise(700, 2)},
    tolerance=1e-4,
    unordered=("kept",),
)

_LOOPS = Case(
    {
        "here": node("position"),
        "clock": node("time"),
        "count": node("frame"),
        "turns": parameter(1.0),
        "heat": state("here.uv", size=[9, 7]),
        "weights": buffer(),
        "times": expression(
            "int(clamp(ceil(log2(max(s.x, s.y))) * t, 1, 9)) + n % 2 + int(f > 0)",
            s="heat.size",
            t="turns",
            n="weights.length",
            f="count.frame",
        ),
        "outer": loop("v", 2, {"stored": True}, v="heat"),
        "is_first": expression("i == 0", i="outer.index"),
        "fewer": expression("n - i", n="times", i="outer.index"),
        "passes": node("branch", condition="is_first", then="times", else_="fewer"),
        "inner": loop("v", "passes", v="outer.v"),
        "spread": expression(
            "sample(v, p + ivec2(1, i)) * 0.7 + element(w, i) + t + s / 8",
            v="inner.v",
            p="here.pixel",
            i="inner.index",
            w="weights",
            t="clock.seconds",
            s="count.substep",
        ),
        "inner_end": loop_end("inner", v="spread"),
        "outer_end": loop_end("outer", v="inner_end.v"),
        "advance": next_state("heat", "outer_end.v"),
        "shown": expression("h * t + f", h="heat", t="clock.seconds", f="count.frame"),
        "result": write("shown"),
    },
    {"weights": noise(3)},
    {"turns": 0.5},
    {"rate": 10, "substeps": 3},
    tolerance=1e-4,
)

_CODE = """
#define TWICE(x) ((x) * 2.0)
struct Ray { vec3 from; float weights[2]; };
const float STEPS[3] = float[3](0.25, 0.5, 1.0);
void turn(inout vec2 p, float angle) {
    p = mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * p;
}
float fold(float x) { return mod(x, -0.3); }
vec2 fold(vec2 x) { return fract(x); }
vec4 shade(sampler2D photo, sampler2D grey, vec2 uv, vec3 lights[], mat3 frame, out ivec4 bits) {
    Ray ray = Ray(vec3(uv, 1.0), float[2](0.5, 2.0));
    vec2 p = uv;
    turn(p, 0.7);
    float lerp = 0.0;
    for (int i = 0; i < lights.length(); ++i) {
        if (i == 1) continue;
        switch (i % 3) {
            case 0: lerp += STEPS[i % 3] * lights[i].z; break;
            default: lerp -= fold(lights[i].x) * ray.weights[i & 1];
        }
    }
    int n = int(uv.x * 40.0) - 20;
    bits = ivec4(findMSB(n), findLSB(n), bitCount(n), bitfieldExtract(n, 1, 4));
    mat3x2 wide = mat3x2(frame[0].xy, frame[1].yz, frame[2].zx);
    vec3 seen = inverse(frame + mat3(3.0)) * ray.from + (wide * ray.from) * wide;
    seen += outerProduct(seen, ray.from)[1] * determinant(frame) + (frame * frame)[2];
    bool is_same = p == uv || p != fold(p);
    vec2 last = mix(fold(p), vec2(lerp, sign(p.x)), bvec2(is_same, n > 0));
    return TWICE(texture(photo, uv)) + texture(grey, uv) + vec4(seen + last.xyx, atan(p.y, p.x));
}
"""
_OWN_CODE = Case(
    {
        "here": node("position"),
        "photo": texture(),
        "grey": texture(format="r32f"),
        "lights": buffer("vec3"),
        "frame": expression("mat3(1, 2, 0, u.x, 1, 0.5, 0, u.y, 2)", u="here.uv"),
        "own": node(
            "glsl",
            {"code": _CODE},
            photo="photo",
            grey="grey",
            uv="here.uv",
            lights="lights",
            frame="frame",
        ),
        "result": write("own", size=[13, 11]),
        "bits": write("own.bits", "rgba32i", size=[13, 11]),
    },
    {"photo": noise(4, 5, 4), "grey": noise(3, 3), "lights": noise(5, 3)},
    tolerance=1e-4,
    filtered_samples=3,
)


def _pairs(dtype, *numbers):
    return np.array([(a, b) for a in numbers for b in numbers], dtype)


def _wired(text):
    wires = {"f": "floats", "i": "ints", "u": "uints", "n": "index"}
    return expression(text, **{name: wires[name] for name in re.findall(r"\b[fiun]\b", text)})


_RESULTS = {
    "of_floats": "vec4(f.x % f.y, f.x // f.y, abs(f.y) < 9 ? f.x ** f.y : 0, f.x * 1e-9 - 0.5)",
    "converted": "ivec4(int(f.x), int(uint(f.x)), int(isnan(f.x)), int(isinf(f.y)))",
    "of_ints": "ivec4(i.x % i.y, i.x // i.y, int(i.x / 2), abs(i.x))",
    "of_uints": "uvec4(u.x % u.y, u.x // u.y, u.x >> u.y, u.x * u.y)",
    "outside": "element(f, n * 3 - 60)",
    "rounded": "vec4(round(f.x), sign(i.x), min(f.x, 1), clamp(f.y, 0, 1))",
}
_FLOATS = _pairs("f4", -7, -2.5, -2, 0, 0.5, 2, 3, 1e20, -3e9, np.inf, np.nan)
_DEFINED = Case(
    {
        "floats": buffer("vec2"),
        "ints": buffer("ivec2"),
        "uints": buffer("uvec2"),
        "index": node("index"),
        **{f"{name} value": _wired(text) for name, text in _RESULTS.items()},
        **{name: write_buffer(f"{name} value") for name in _RESULTS},
        "far": expression("n * 3 - 60", n="index"),
        "dropped": node("scatter", {"size": 50, "threads": 121}, at="far", value="index"),
        "written": write_buffer("dropped"),
        "levels": texture(),
        "bytes": write("levels", "rgba8"),
        "halves": write("levels", "rgba16f"),
    },
    {
        "floats": _FLOATS,
        "ints": _pairs("i4", -(2**31), -7, -6, -3, -1, 0, 1, 2, 3, 7, 2**31 - 1),
        "uints": _pairs("u4", 0, 1, 2, 3, 7, 10, 31, 32, 33, 2**31, 2**32 - 1),
        "levels": np.float32([[[-0.5, 1.5, 1e30, np.nan], [0.5, 65519, 65520, 1 + 2**-11]]]),
    },
)

_CUBE = "LUT_3D_SIZE 3\n" + "".join("{} {} {}\n".format(*row) for row in noise(27, 3))
_TABLES = Case(
    {
        "photo": texture(path="grey.npy"),
        "look": node("lut", {"path": "look.cube"}, color="photo"),
        "unset": node("lut", color="look"),
        "gains": buffer("vec3", path="gains.csv"),
        "gained": expression("c.rgb * element(g, 1)", c="unset", g="gains"),
        "result": write("gained"),
    },
    files={"look.cube": _CUBE, "gains.csv": "1,2,3\n4,5,6\n", "grey.npy": noise(5, 6)},
)

_ODD_NAMES = [
    *("lambda", "np", "Kernel", "main", "float4", "fn", "var", "new", "thread", "Texture2D", "f32"),
    *(
        "given",
        "steps",
        "group_count",
        "global_id",
        "rows",
        "画像",
        'a"""b\\',
        "x'''\ny",
        "*/ %s =",
    ),
]
_NAMES = Case(
    {
        **{name: parameter(number + 1) for number, name in enumerate(_ODD_NAMES[::2])},
        "cbuffer": buffer("mul\n", name=_ODD_NAMES[1]),
        "0": node("break_struct", value="cbuffer"),
        **{
            name: expression("a * b + c", a=scale, b=before, c="0.in")
            for name, scale, before in zip(
                _ODD_NAMES[1::2], _ODD_NAMES[::2], ['0."""', *_ODD_NAMES[1::2]], strict=False
            )
        },
        "last": write_buffer(_ODD_NAMES[-1], name='"""\n\\', kernel="for"),
        "other": write_buffer("cbuffer", name="import os", kernel="*/\n#error \\"),
    },
    {_ODD_NAMES[1]: _filled(5, [('"""', "f4"), ("in", "f4"), ("register", "f4", 2)])},
    {"画像": 0.25, "x'''\ny": -2},
    {
        "name": '"""\nraise SystemExit(3) # \\',
        "structs": {"mul\n": [['"""', "float"], ["in", "float"], ["register", "vec2"]]},
    },
)

# Each kernel stores its elements in parts.
_WIDE = Case(
    {
        "bodies": buffer("Body"),
        "turns": buffer("mat4"),
        "old": node("break_struct", value="bodies"),
        "moved": expression("b.position + b.velocity", b="bodies"),
        "flags": expression("!b.flags", b="bodies"),
        "id": expression("b.id + 1u", b="bodies"),
        "next": node(
            "make_struct",
            {"type": "Body"},
            **{"position": "moved", "id": "id", "flags": "flags"},
            **{"velocity": "old.position", "cell": "old.cell"},
        ),
        "store": write_buffer("next", name="bodies"),
        "turned": expression("transpose(m)", m="turns"),
        "others": write_buffer("turned"),
    },
    {
        "bodies": _filled(
            300,
            [
                *(("position", "f4", 3), ("id", "u4"), ("flags", "?", 3)),
                *(("velocity", "f4", 3), ("cell", "i4")),
            ],
        ),
        "turns": noise(1100, 4, 4),
    },
    top={
        "structs": {
            "Body": [
                *(["position", "vec3"], ["id", "uint"], ["flags", "bvec3"]),
                *(["velocity", "vec3"], ["cell", "int"]),
            ]
        }
    },
)

FEATURES = {
    "layout": _LAYOUT,
    "wide": _WIDE,
    "images": _IMAGES,
    "cooperation": _COOPERATION,
    "loops": _LOOPS,
    "own_code": _OWN_CODE,
    "defined": _DEFINED,
    "tables": _TABLES,
    "names": _NAMES,
}
