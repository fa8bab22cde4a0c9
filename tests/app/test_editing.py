"""The parts of editing that need no window."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelgraph.app.editing.numbers import Scrub, exact_text, parse_numbers
from kernelgraph.app.editing.search import node_entries, search
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import EditError
from kernelgraph.nodes import LIBRARY

ENTRIES = node_entries(LIBRARY.values())


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        *(
            (text, [0.5])
            for text in ("0.5", "0,5", ",5", " .5\u00a0", "1/2", "0.5f", "5E-1", "０．５")
        ),
        *((text, [1, 0, 0.5]) for text in ("1,0,0.5", "1, 0, 0,5", "1;0;0,5", "[1, 0, 0.5]")),
        ("vec2(1,2)", [1, 2]),
        ("(1, -2)", [1, -2]),
        ("0,5+0,25", [0.75]),
        ("0,5-0,25", [0.25]),
        ("(0,5+1)", [1.5]),
        ("-1,-2,-3", [-1, -2, -3]),
        ("(1+2)*(3+4)", [21]),
        ("2*Pi/3", [2 * math.pi / 3]),
        ("\u22122^3 \u00d7 sqrt(4)", [-16]),
        ("3\u00b2", [9]),
        ("007", [7]),
        ("1e-07", [1e-7]),
        ("0xff", [255]),
        ("4294967295u", [2**32 - 1]),
        ("True; false", [True, False]),
    ],
)
def test_numbers_as_people_type_them(typed, numbers):
    assert parse_numbers(typed) == tuple(numbers)


@pytest.mark.parametrize(
    "typed",
    [
        *("", "abc", "1/0", "9^9^9^9", "1e999", "nan", "sqrt(-1)", "(-8)^0.5", "1;2;3;4;5", "1;;2"),
        *("1.000,5", "1,000.5", "open('x')", "(1).real", "(" * 300, "1" * 999, "1\0", "2j", "1 2"),
    ],
)
def test_what_is_no_number_is_refused(typed):
    with pytest.raises(EditError):
        parse_numbers(typed)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_what_a_field_shows_reads_back_exactly(number):
    assert repr(parse_numbers(exact_text(number))) == repr((number,))


@given(st.text("0123456789.,;+-*/^()[] epi", max_size=12))
def test_any_text_is_numbers_or_a_refusal(typed):
    try:
        assert all(map(math.isfinite, parse_numbers(typed)))
    except EditError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("start", "scalar", "after"),
    [(0.1, "float", 0.3), (640, "float", 660), (1e-9, "float", 1.2e-9), (3, "int", 5)],
)
def test_a_scrub_suits_the_size_of_its_number(start, scalar, after):
    scrub = Scrub(start, Scalar(scalar))
    assert scrub.by(20) == after and scrub.by(-20) == start


@pytest.mark.parametrize(
    ("typed", "best"),
    {
        **{
            "lerp": "mix",
            "+": "add",
            "mul": "multiply",
            "mutliply": "multiply",
            "smst": "smoothstep",
        },
        **{"Saturate": "clamp", "if": "select", "uv": "position", "color ramp": "color_ramp"},
        **{"tex": "texture_input", "colour": "color", "out": "write", "pow": "power"},
    }.items(),
)
def test_search_puts_the_meant_node_first(typed, best):
    assert search(ENTRIES, typed)[0].name == best


def test_every_node_is_first_for_its_own_name():
    assert [search(ENTRIES, name)[0].name for name in LIBRARY] == list(LIBRARY)
    assert search(ENTRIES, "zzzz") == []
