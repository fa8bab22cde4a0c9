"""Any text is a legal name, and none of it becomes code."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgraph.graphs.compiler.names import _FUNCTIONS, _KEYWORDS
from support import (
    ROOT,
    buffer,
    compiled,
    node,
    parameter,
    texture,
    validate,
    with_names_in,
    write,
    write_buffer,
)

AWKWARD = [
    *("float", "main", "gl_x", "2x", "a b", "a_b", "亮度", "对比度", "a__b", "_", "a_b_2", "Größe"),
    *("char", "register"),
    *("gl", "GL_ES", "__LINE__", "pixel", "size", "row", "KERNEL", "Parameters", "kg_power", "é"),
    *("texelFetch", "imageStore", "vec4", "sampler2D", "half3", "result_image", "x" * 2000, "🙂"),
    *("a\n#error no", "ends\\", "*/ /*", 'quo"te', "\n#define KERNEL 0\n", "a=b", "$T", "{}", " "),
]


def summing(names):
    """Parameters of these ids, weighted by place so that no two can be confused."""
    nodes, last = {name: parameter(0) for name in names}, 0
    for index, name in enumerate(names):
        nodes[f"sum#{index}"] = node("fma", a=name, b=index + 1, c=last)
        last = f"sum#{index}"
    return compiled({**nodes, "result#": write(last, "r32f", size=[1, 1])}, name=names[-1])


def test_awkward_parameter_names_stay_apart(backend):
    values = {name: index + 1 for index, name in enumerate(AWKWARD)}
    result = summing(AWKWARD).run(values, backend=backend)["result#"]
    assert result[0, 0] == sum(value**2 for value in values.values())


def test_awkward_names_of_inputs_nodes_and_outputs(backend):
    nodes = {"photo#": texture(name=AWKWARD[-9])}
    for index, name in enumerate(AWKWARD):
        nodes[name] = node("add", a="photo#", b=index)
        nodes[f"tap#{index}"] = node("sample", value=name, pixel=[0, 0])
        nodes[f"write#{index}"] = write(f"tap#{index}", "r32f", name=name)
    result = compiled(nodes).run({AWKWARD[-9]: np.ones((1, 1))}, backend=backend)
    assert [result[name][0, 0] for name in AWKWARD] == list(range(1, len(AWKWARD) + 1))


@pytest.mark.parametrize("flags", [(), ("-V",)])
def test_glslang_accepts_awkward_and_reserved_names(flags):
    validate(summing(sorted({*AWKWARD, *_KEYWORDS.split(), *_FUNCTIONS.split()})).source, *flags)


def test_a_legal_name_is_kept():
    source = summing(["a b", "a_b"]).source
    assert 'float a_b_2 = 0.0, parameter "a b"' in source
    assert "float a_b = 0.0\n" in source


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text(st.characters(exclude_characters=".#"), min_size=1), min_size=1, unique=True)
)
def test_any_text_is_a_name(names):
    result = summing(names).run(dict.fromkeys(names, 1), backend="gl")["result#"]
    assert result[0, 0] == len(names) * (len(names) + 1) / 2


GRAPHS = [
    *(ROOT / "resources/examples").glob("*.graph"),
    *(ROOT / "tests/released").glob("*.graph"),
]


@pytest.mark.parametrize("path", sorted(GRAPHS), ids=lambda path: path.stem)
def test_no_name_in_any_graph_leaves_its_comment(path):
    document = json.loads(path.read_text(encoding="utf-8"))
    source = compiled(**with_names_in(document, lambda name: f"{name}*/\n@\r@\u2028@/*\\")).source
    assert source.isascii() and "\r" not in source and "\\\n" not in source
    assert "@" in source and "@" not in re.sub(r"//.*", "", source)


def test_the_names_of_fields_stay_text(backend):
    structs = {"@\n": [[name, "float"] for name in AWKWARD]}
    nodes = {
        "a": buffer("@\n", length=1),
        "b": node("set_field", {"field": AWKWARD[-9]}, value="a", to=3),
        "result": write_buffer("b"),
    }
    result = compiled(nodes, structs=structs).run(backend=backend)["result"]
    assert [result[name][0] for name in AWKWARD] == [3 * (name == AWKWARD[-9]) for name in AWKWARD]
