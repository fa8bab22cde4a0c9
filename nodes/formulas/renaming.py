"""Where a formula names a struct or its fields, so that it can follow a change of name."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from kernelgraph.graphs.composites import WireType, leaves
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.expr import Form
from kernelgraph.graphs.ir.values import assemble
from kernelgraph.graphs.nodekit.nodedef import Library
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.formulas.calls import Term
from kernelgraph.nodes.formulas.evaluation import evaluate
from kernelgraph.nodes.formulas.functions import functions_of
from kernelgraph.nodes.formulas.syntax import Action, Formula, Step, parse


def stated_types(text: str) -> dict[int, str]:
    """The types of locals, by their places in the text. One that does not parse has none."""
    try:
        return {step.at: step.name for step in parse(text).steps if step.action is Action.DECLARE}
    except NodeError:
        return {}


def field_places(
    formula: Formula, inputs: Mapping[str, WireType], library: Library, struct: str, field: str
) -> frozenset[int]:
    """Where a formula reads this field of this struct, up to its first fault."""
    places = set()

    def watch(step: Step, terms: list[Term]) -> None:
        if step.action is Action.MEMBER and (str(terms[0].type), step.name) == (struct, field):
            places.add(step.at)

    scope = Scope({}, is_trial=True)
    make = scope.builder.make
    stand_ins = {
        name: assemble(
            kind, (make(Form.UNIFORM, each.type, attr=(name, each)) for each in leaves(kind))
        )
        for name, kind in inputs.items()
    }
    callable_nodes = {name: each for name, each in library.items() if name != "expression"}
    with suppress(NodeError):
        evaluate(formula, stand_ins, scope, library, functions_of(callable_nodes), watch)
    return frozenset(places)


def respelled(text: str, places: Iterable[int], old: str, new: str) -> str:
    """The text as it is, if a formula cannot spell the new name."""
    for at in sorted(places, reverse=True) if new.isidentifier() else ():
        text = text[:at] + new + text[at + len(old) :]
    return text
