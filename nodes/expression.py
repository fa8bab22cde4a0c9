"""The node that computes a typed formula."""

from collections.abc import Mapping
from typing import Any

from kernelgraph.graphs.datatypes import Scalar, ValueType, natural_type
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import Fit, Inputs, Library, NodeDef, node
from kernelgraph.graphs.nodekit.ports import AS_GIVEN, INTEGERS, Accepts, Given, Port
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import code
from kernelgraph.nodes.formulas.evaluation import evaluate
from kernelgraph.nodes.formulas.functions import functions_of
from kernelgraph.nodes.formulas.syntax import Formula, parse

_TEXT = code("A formula, such as `mix(a, b.bgra, 0.5) * 2.0`.", "a + b", parse)


def _names_as_inputs(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    if settings["text"] is None:
        raise NodeError("setting 'text': expected text in quotes, not null")
    wired = {kind.scalar for kind in given.values() if isinstance(kind, ValueType)}
    whole = next((scalar for scalar in INTEGERS if scalar in wired), None)

    def accepts(value: Given | None) -> Accepts:
        """Beside an integer wire, a constant that fits is one too. It widens where it must."""
        if whole and isinstance(value, tuple) and natural_type(value).scalar is Scalar.FLOAT:
            return Accepts((whole, Scalar.FLOAT), own_size=True, alone=True)
        return AS_GIVEN

    names = settings["text"].names
    return Fit(tuple(Port(name, accepts(given.get(name)), (0,), optional=False) for name in names))


def expression_over(library: Library) -> NodeDef:
    """The expression node, whose operators and functions are the nodes of this library."""
    functions = functions_of(library)

    @node("Code", "formula", "equation", "math expression", "calculate", fitter=_names_as_inputs)
    def expression(scope: Scope, inputs: Inputs, *, text: Formula = _TEXT) -> Value:
        """A formula in GLSL's syntax, with an input for each name in it.

        Operators and functions mean what the nodes do, so 7 / 2 is 3.5. `**` is a power, `//`
        divides and rounds down, and `#` starts a comment. Locals come first, as in
        `d = length(p); exp(-d * d)`. Most nodes can be called by name, as in `sample(a, pixel)`.
        """
        return evaluate(text, inputs, scope, library, functions)

    return expression
