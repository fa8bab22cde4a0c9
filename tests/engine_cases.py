"""What the tests of Unity and Godot share: their graphs, and data as bytes."""

import copy
import os
import re

import numpy as np

import kernelgraph as kg
from export_cases import EXAMPLES, FEATURES, Case
from exported import assert_alike, set_flags
from kernelgraph.app.cli import main
from kernelgraph.app.compilation import Compilation
from kernelgraph.app.examples import example_names, open_graph
from kernelgraph.graphs.composites import stride
from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.export.targets import TARGETS
from kernelgraph.graphs.formats import to_rgba
from kernelgraph.graphs.runtime.binding import holding
from kernelgraph.graphs.runtime.contents import for_user, to_contents
from support import (
    buffer,
    expression,
    loop,
    loop_end,
    node,
    noise,
    parameter,
    save,
    texture,
    write,
    write_buffer,
)

STEPS = 2
_WORDS = [
    *("step", "Step", "reset", "class", "func", "script", "Math", "Space", "run", "Runner", "min"),
    *("a b", "a_b", "aB", "AB", "read out", "out target", "1", "</summary>", "$name", "{0}"),
    *("VERSION_DEFINES", "UNITY_VERSION", "CSOut", "FAST_ON", "iteration", "words compute", "é"),
]
_FIELDS = ["padding", "event", "pass", "Vector3", "pack", "x y", "x_y", "ToString"]
_COUNTS = [
    "int(p) // -2 + 3 - (k % 3) + (k >> 1) + (k << 1) + (k & 6) + (k | 1) + (k ^ 5)",
    "int(round(p) + floor(p) + trunc(-p) + abs(p) * sign(p) + p % 2 + p // 2)",
    "int(sqrt(p) + exp(p) / 9 + exp2(p) + log(p) + sin(p) - cos(p) + p ** 2)",
    "(m.x && !m.y || k == 3 ? max(abs(k), 1) : 7) + int(min(u.x * 3u, 4u)) + int(bool(p))",
]
_ENGINES_OWN = {
    "words": Case(
        {
            **{f"p{n}": parameter(n + 1, name=word) for n, word in enumerate(_WORDS)},
            "sum": expression(
                " + ".join(f"p{n} * {n + 1}" for n in range(len(_WORDS))),
                **{f"p{n}": f"p{n}" for n in range(len(_WORDS))},
            ),
            "fast": node("keyword", {"default": True}, on="sum", off=0),
            "if": node("keyword", on=2, off="fast"),
            "out": write_buffer("if", length=3),
            "run step": buffer("Slot", length=2),
            "device": write_buffer("run step"),
            "poses": buffer("mat4"),
            "error": write_buffer("poses"),
        },
        {"poses": noise(3, 4, 4)},
        top={
            "name": "<b> & \u2028 \u202e",
            "structs": {"Slot": [[name, "vec3"] for name in _FIELDS]},
        },
    ),
    "counts": Case(
        {
            "p": parameter(2.5),
            "k": parameter(-3, "int"),
            "u": parameter([4_000_000_000, 1], "uvec2"),
            "m": parameter([True, False], "bvec2"),
            "zeros": buffer("uint", length=2),
            "blank": texture(format="r32ui", size=[2, 2]),
            "seen": write("blank", "r32ui"),
            **{
                name: each
                for n, text in enumerate(_COUNTS)
                for name, each in {
                    f"count{n}": expression(
                        f"({text}) % 11 + 1", **{w: w for w in re.findall(r"\b[pkum]\b", text)}
                    ),
                    f"loop{n}": loop("v", f"count{n}", {"stored": True}, v="zeros"),
                    f"more{n}": node("add", a=f"loop{n}.v", b=1),
                    f"end{n}": loop_end(f"loop{n}", v=f"more{n}"),
                    f"out{n}": write_buffer(f"end{n}"),
                }.items()
            },
        }
    ),
    "colors": Case(
        {
            "photo": texture(color_space="srgb"),
            "open": texture(),
            "light": node("srgb_to_linear", color="photo"),
            "linear": write("light", color_space="linear"),
            "same": write("photo", "rgba8"),
            "deep": write("photo"),
            "follows": write("open", "rgba16f"),
        },
        {"photo": noise(8, 32, 4, dtype=np.uint8), "open": noise(2, 3, 4)},
        tolerance=1e-3,
    ),
}
_EVERY = {**dict.fromkeys(example_names(), Case()), **EXAMPLES, **FEATURES, **_ENGINES_OWN}
# A power of NaN is not defined, and Godot may run on another driver than the product.
_POWERS = copy.deepcopy(_EVERY["defined"])
_FLOATS = _POWERS.nodes["of_floats value"]["settings"]
_FLOATS["text"] = _FLOATS["text"].replace("abs(f.y) < 9", "abs(f.y) < 9 && !isnan(f.x)")
_EVERY["defined"] = _POWERS
_USUAL = (*FEATURES, *_ENGINES_OWN, "life", "histogram", "unsharp")
CASES = _EVERY if os.environ.get("KERNELGRAPH_ALL_EXPORTS") else {n: _EVERY[n] for n in _USUAL}


class Exported:
    """A case, exported into a folder that it shares with the others."""

    def __init__(self, name, target, folder):
        self.name, self.case = name, (case := CASES[name])
        (own := folder.parent / f"{folder.name} {name}").mkdir()
        for file, content in case.files.items():
            if isinstance(content, str):
                (own / file).write_text(content)
            else:
                np.save(own / file, content)
        self.graph = (
            save(own / "a.graph", case.nodes, **case.top) if case.nodes else f"example:{name}"
        )
        self.path = folder / f"{name}{TARGETS[target].suffix}"
        flags = ["--target", target, "-o", str(self.path), *set_flags(case.values)]
        assert main(["export", str(self.graph), *flags]) == 0
        self.program = Compilation(open_graph(str(self.graph))).exported(case.values).plan.program

    def inputs(self):
        """Each one's name, bytes, and size if it is a texture, in its format or else the widest."""
        for name, array in self.case.arrays.items():
            source = self.program.inputs[name]
            wanted = holding(self.program, source)
            contents = to_contents(array, wanted)
            if source.is_buffer:
                yield name, contents.array.tobytes(), None
                continue
            pixels = contents.array
            if not wanted.format:
                pixels = to_rgba(contents.format.decode(pixels), 1)
            yield name, pixels.tobytes(), [*contents.footprint.size, 1][:3]

    def assert_gives(self, read):
        """`read` gives an output's bytes."""
        case = self.case
        given = {**case.arrays, **case.values}
        results = kg.compile(kg.load(self.graph)).run(given, steps=STEPS, backend="gl")
        assert results
        for name, wanted in results.items():
            resource = self.program.outputs[name].result
            if resource.is_buffer:
                words = np.frombuffer(read(name), "u4").reshape(-1, stride(resource.element))
                got = for_user(resource, words)
            else:
                got = np.frombuffer(read(name), wanted.dtype)
            got, order = (
                got.reshape(wanted.shape),
                np.sort if name in case.unordered else np.asarray,
            )
            print("output", repr(name))
            assert_alike(order(got), order(wanted), case.room, case.stray_share)


def member_for(text, before, name, member, spell=str):
    """The first member after the comment that names an input or an output."""
    comment = re.escape(f"{before} {spell(quoted(name))}")
    return re.search(rf"(?s){comment}.*?({member})", text)[1]
