"""The functions that a formula can call: GLSL's own, and the library's nodes by their names."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import quoted, unknown
from kernelgraph.graphs.nodekit.nodedef import Library, NodeDef
from kernelgraph.nodes.formulas.calls import Site, Term, described
from kernelgraph.nodes.formulas.composing import construct, from_columns, member
from kernelgraph.nodes.formulas.operators import by_column
from kernelgraph.nodes.formulas.syntax import TYPE_NAMES

_IMPURE_CATEGORIES = ("Dispatch", "Flow", "Simulation")
# GLSL's functions that are a node with its inputs in the same order.
_SAME_NAME = """
    radians degrees sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log exp2 log2 sqrt
    abs sign floor trunc round ceil fract min max clamp fma ldexp length distance dot cross
    normalize reflect refract determinant equal any all not
"""
_RENAMED = {
    **{"pow": "power", "mod": "modulo", "roundEven": "round", "frac": "fract"},
    **{"inversesqrt": "inverse_sqrt", "faceforward": "face_forward", "atan2": "atan2"},
    **{"isnan": "is_nan", "isinf": "is_inf", "notEqual": "not_equal"},
    **{"lessThan": "less", "lessThanEqual": "less_equal"},
    **{"greaterThan": "greater", "greaterThanEqual": "greater_equal"},
    **{"transpose": "matrix_transpose", "inverse": "matrix_inverse"},
    **{"bitCount": "bit_count", "findLSB": "find_lsb", "findMSB": "find_msb"},
    **{"bitfieldExtract": "bitfield_extract", "bitfieldInsert": "bitfield_insert"},
    **{"bitfieldReverse": "bit_reverse", "floatBitsToUint": "float_to_bits"},
    **{"uintBitsToFloat": "bits_to_float", "intBitsToFloat": "bits_to_float"},
}
_MEANT = {"texture": "sample_uv", "texture2D": "sample_uv", "texelFetch": "sample"}


class Function(NamedTuple):
    arguments: tuple[str, ...]
    # It takes the site, and then a term for each argument.
    build: Callable[..., Term]
    # How many of the last arguments may be left out.
    optional: int = 0


def functions_of(library: Library) -> dict[str, Function]:
    found = {name: _with_defaults(each) for name, each in library.items() if _is_pure(each)}
    for name, node_type in ({name: name for name in _SAME_NAME.split()} | _RENAMED).items():
        found[name] = found[node_type]._replace(optional=0)
    for node_type in ("pack", "unpack"):
        for layout in library[node_type].settings["layout"].choices:
            name = node_type + layout[0].upper() + layout[1:]
            found[name] = Function(("value",), partial(_node, node_type, layout=layout))
    return found | _SPECIAL


def _is_pure(definition: NodeDef) -> bool:
    is_special = definition.is_sink or definition.declares or definition.fitter
    return not is_special and definition.category not in _IMPURE_CATEGORIES


def _with_defaults(definition: NodeDef) -> Function:
    ports = list(definition.inputs.values())
    # A call without its first argument is a slip, even where the node has a default for it.
    needed = [
        count
        for count, port in enumerate(ports, 1)
        if not port.optional and (port.default is None or count == 1)
    ]
    optional = len(ports) - max(needed, default=0)
    return Function(tuple(definition.inputs), partial(_node, definition.type), optional)


def _node(node_type: str, site: Site, *terms: Term, **settings: str) -> Term:
    return site.build(node_type, *terms, **settings)


def _mix(site: Site, a: Term, b: Term, t: Term) -> Term:
    if isinstance(t.type, ValueType) and t.type.scalar is Scalar.BOOL:
        return site.build("select", t, b, a)
    return site.build("mix", a, b, t)


def _outer_product(site: Site, column: Term, row: Term) -> Term:
    sizes = [each.type.size if isinstance(each.type, ValueType) else 0 for each in (column, row)]
    if min(sizes) < 2:
        raise site.fault(f"{site.name} takes two vectors, not {described((column, row))}")
    floats = site.build("convert", column, to="float")
    factors = [member(site, row, letter) for letter in "xyzw"[: sizes[1]]]
    return from_columns(site, [site.build("multiply", floats, each) for each in factors])


_SPECIAL = {
    "atan": Function(("y", "x"), lambda s, *t: s.build("atan2" if t[1:] else "atan", *t), 1),
    "mix": Function(("a", "b", "t"), _mix),
    "lerp": Function(("a", "b", "t"), _mix),
    "saturate": Function(("x",), partial(_node, "clamp")),
    "step": Function(("edge", "x"), lambda s, edge, x: s.build("step", x, edge)),
    "smoothstep": Function(
        ("low", "high", "x"), lambda s, low, high, x: s.build("smoothstep", x, low, high)
    ),
    "floatBitsToInt": Function(
        ("value",), lambda s, x: s.build("convert", s.build("float_to_bits", x), to="int")
    ),
    "matrixCompMult": Function(("a", "b"), lambda s, *terms: by_column(s, "multiply", terms)),
    "outerProduct": Function(("column", "row"), _outer_product),
}


def call(site: Site, functions: Mapping[str, Function], name: str, terms: Sequence[Term]) -> Term:
    if name in TYPE_NAMES:
        return construct(site, TYPE_NAMES[name], terms)
    if name not in functions:
        raise site.fault(_about_unknown(site.library, functions, name))
    function = functions[name]
    most = len(function.arguments)
    if not most - function.optional <= len(terms) <= most:
        count = f"{most - function.optional} to {most}" if function.optional else str(most)
        raise site.fault(
            f"{name}({', '.join(function.arguments)}) takes {count} "
            f"argument{'s' * (count != '1')}, not {len(terms)}"
        )
    return function.build(site, *terms)


def _about_unknown(library: Library, functions: Mapping[str, Function], name: str) -> str:
    if name in library:
        return f"{quoted(name)} is a node that cannot be called; wire it to an input"
    alike = (key for key in functions if key in library and name in library[key].synonyms)
    if meant := _MEANT.get(name) or next(alike, None):
        return f"there is no function {quoted(name)}; did you mean {quoted(meant)}?"
    return unknown("function", name, [*functions, *TYPE_NAMES])
