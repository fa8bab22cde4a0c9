"""Carries out a formula's steps, which builds its value."""

from collections.abc import Callable, Mapping

from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import Inputs, Library
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.formulas.calls import BakedScope, Site, Term
from kernelgraph.nodes.formulas.composing import declared, indexed, member
from kernelgraph.nodes.formulas.functions import Function, call
from kernelgraph.nodes.formulas.operators import operate
from kernelgraph.nodes.formulas.syntax import Action, Formula, Step
from kernelgraph.nodes.formulas.tokens import locating


def evaluate(
    formula: Formula,
    inputs: Inputs,
    scope: Scope,
    library: Library,
    functions: Mapping[str, Function],
    watch: Callable[[Step, list[Term]], None] | None = None,
) -> Value:
    """`watch` is shown each step with its operands."""
    baked = BakedScope(scope)
    names = {name: Term(value, 0) for name, value in inputs.items()}
    stack: list[Term] = []
    with locating(formula.text):
        for step in formula.steps:
            spelled = f"{step.name}()" if step.action is Action.CALL else quoted(step.name)
            site = Site(library, baked, spelled, step.at)
            terms = [stack.pop() for _ in range(step.operands)][::-1]
            if watch:
                watch(step, terms)
            if step.action is Action.DEFINE:
                names[step.name] = terms[0]
                if isinstance(value := terms[0].value, Expr):
                    scope.builder.labels.setdefault(value, (scope.node, "expression", step.name))
            elif step.action is Action.READ:
                stack.append(names[step.name]._replace(at=step.at))
            else:
                start = min([step.at, *(term.at for term in terms)])
                stack.append(_result(site, step, terms, functions)._replace(at=start))
    return site.typed(stack.pop())


def _result(site: Site, step: Step, terms: list[Term], functions: Mapping[str, Function]) -> Term:
    match step.action:
        case Action.NUMBER:
            return Term((step.number,), step.at, is_loose=True)
        case Action.UINT:
            return site.term(site.typed(site.term((step.number,)), TYPES["uint"]))
        case Action.OPERATE:
            is_loose = all(term.is_loose for term in terms)
            return operate(site, step.name, terms)._replace(is_loose=is_loose)
        case Action.MEMBER:
            return member(site, terms[0], step.name)
        case Action.INDEX:
            return indexed(site, *terms)
        case Action.DECLARE:
            return declared(site, step.name, terms[0])
        case _:
            return call(site, functions, step.name, terms)
