"""Short formulas that no rounding touches, full of the constants that a driver's algebra loves."""

import re

import numpy as np

from kernelgraph.graphs.datatypes import Scalar, ValueType
from support import buffer, compiled, expression, node, write_buffer

NUMBERS = {
    "float": [0, 0, 1, 1, -1, 2, 0.5, -0.5, 8],
    "int": [0, 0, 1, -1, 2, 3, -4, 31],
    "uint": [0, 0, 1, 2, 3, 8, 31, 2**31, 2**32 - 1],
    "bool": ["true", "false"],
}
INPUTS = {"float": "ab", "int": "ij", "uint": "uv"}
# X is a formula of the same type; F, I, U and B are those of a float, an int, a uint and a bool.
# K is a constant, and L a constant or an input: with those as factors, no product is too long.
_ORDERED = [
    *("min(X, X)", "max(X, X)", "min(X, K)", "max(X, K)", "clamp(X, K, K)", "clamp(X, L, L)"),
    *("(X + X)", "(X - X)", "(X + K)", "(K - X)", "(X * K)", "(X * L)", "(B ? X : X)"),
    *("(B ? K : K)", "T(B)"),
]
_SIGNED = ["(-X)", "abs(X)", "sign(X)"]
_WHOLE = [
    *("(X & X)", "(X | X)", "(X ^ X)", "(X & K)", "(X | K)", "(~X)", "(X << (L & T(31)))"),
    *("(X >> (L & T(31)))", "(X // L)", "(X % L)", "T(F)", "bitfieldReverse(X)"),
]
ALL = {
    "float": [
        *_ORDERED,
        *_SIGNED,
        *("clamp(X, 0, 1)", "max(X, 0)", "min(X, 1)", "step(X, X)", "step(K, X)", "step(X, K)"),
        *("floor(X)", "ceil(X)", "trunc(X)", "roundEven(X)", "fract(X)", "mix(X, X, L)"),
        *("(X / 4)", "mod(X, 2)", "T(I % 64)", "T(U & 63u)", "T(dot(X, L))", "fma(X, L, X)"),
        "(T(floatBitsToUint(T(B))) / 8388608)",
    ],
    "int": [*_ORDERED, *_SIGNED, *_WHOLE, "T(U)", "findMSB(X)", "findLSB(U)", "bitCount(U)"],
    "uint": [*_ORDERED, *_WHOLE, "T(I)", "floatBitsToUint(step(F, F))"],
    "bool": [
        *(f"({x} {sign} {x})" for x in "FIU" for sign in ("<", "<=", "==", "!=")),
        *("(F < 0)", "(F >= 1)", "(F == 0)", "isnan(F)", "isinf(F)"),
        *("(!X)", "(X && X)", "(X || X)", "(X ^^ X)", "(B ? X : X)"),
        *("T(F)", "T(I)", "T(any(X))", "T(all(X))"),
    ],
}
_LIMITS = ["min(X, K)", "max(K, X)", "min(X, X)", "max(X, X)", "clamp(X, K, K)", "clamp(X, 0, 1)"]
_BETWEEN = ["T(B)", "(X * K)", "(X + K)", "(K - X)", "(B ? X : X)"]
# Drivers go wrong most often among these.
LIMITS = {
    "float": [*2 * _LIMITS, *_BETWEEN, *_SIGNED, "step(K, X)", "floor(X)"],
    "int": [*2 * _LIMITS, *_BETWEEN, *_SIGNED, "(-X)"],
    "uint": [*2 * _LIMITS, *_BETWEEN],
    "bool": ["T(F)", "(F != 0)", "(F < 1)"],
}
_SCALARS = {"F": "float", "I": "int", "U": "uint", "B": "bool"}


def type_name(scalar, size):
    return str(ValueType(Scalar(scalar), size))


def _picks(random, size, among):
    return "".join(random.choice("xyzw"[:among]) for _ in range(size))


def _constant(random, scalar, size):
    numbers = random.choices(NUMBERS[scalar], k=size if random.random() < 0.25 else 1)
    suffix = "u" * (scalar == "uint")
    return f"{type_name(scalar, size)}({', '.join(f'{each}{suffix}' for each in numbers)})"


def _input(random, scalar, size):
    if scalar == "bool":
        return f"({_input(random, 'float', size)} > 0)"
    picks = "xyzw"[:size] if random.random() < 0.6 else _picks(random, size, 4)
    return f"{random.choice(INPUTS[scalar])}.{picks}"


def formula(random, forms, scalar, size, depth):
    if depth == 0 or random.random() < 0.1:
        return _input(random, scalar, size)
    if size > 1 and random.random() < 0.05:
        return f"{type_name(scalar, size)}({formula(random, forms, scalar, 1, depth - 1)})"
    if random.random() < 0.15:
        among = random.randint(2, 4)
        return f"{formula(random, forms, scalar, among, depth - 1)}.{_picks(random, size, among)}"

    def part(match):
        letter = match[0]
        if letter == "T":
            return type_name(scalar, size)
        if letter in "KL":
            is_constant = letter == "K" or random.random() < 0.5
            return (_constant if is_constant else _input)(random, scalar, size)
        return formula(random, forms, _SCALARS.get(letter, scalar), size, depth - 1)

    return re.sub(r"\b[XFIUBKLT]\b", part, random.choice(forms[scalar]))


def typed_formulas(random, forms, count):
    """Each with its type."""
    found = {}
    while len(found) < count:
        scalar, size = random.choice(["float", "float", "int", "uint"]), random.randint(1, 4)
        found[formula(random, forms, scalar, size, random.randint(2, 4))] = type_name(scalar, size)
    return found


def data(count=64):
    draw = np.random.default_rng(0)
    given = {name: draw.integers(-4, 5, (count, 4)).astype("f4") / 2 for name in INPUTS["float"]}
    given |= {name: draw.integers(-5, 6, (count, 4)).astype("i4") for name in INPUTS["int"]}
    return given | {name: draw.integers(-2, 9, (count, 4)).astype("u4") for name in INPUTS["uint"]}


def disagreements(formulas, backend):
    """Those whose results differ from NumPy's. One kernel computes them all."""
    nodes = {n: buffer(type_name(scalar, 4)) for scalar, names in INPUTS.items() for n in names}
    fields = {f"field{number}": text for number, text in enumerate(formulas)}
    for field, text in fields.items():
        used = set(re.findall(r"\b[abijuv]\b", text))
        nodes[field] = expression(text, **{name: name for name in used})
    nodes["all"] = node("make_struct", {"type": "All"}, **{field: field for field in fields})
    given = data()
    program = compiled(
        nodes | {"result": write_buffer("all", length=[len(given["a"])])},
        structs={"All": [[field, formulas[text]] for field, text in fields.items()]},
    )
    own, reference = (program.run(given, backend=each)["result"] for each in (backend, "numpy"))
    return [text for field, text in fields.items() if (own[field] != reference[field]).any()]
