"""Builds a library node from a formula's values, and words its faults for the formula's author."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.datatypes import Numbers, Scalar, ValueType, natural_type
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import Library
from kernelgraph.graphs.nodekit.ports import Accepts, Given, infer
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.formulas.tokens import FormulaError

_EXACT_IN_FLOAT = 2**24


class Term(NamedTuple):
    """A value, or a literal that has no type yet, and where its text starts."""

    value: Value | Numbers
    at: int
    # Whether only literals and operators made it, as they do `(1 << 8) - 1`.
    is_loose: bool = False

    @property
    def given(self) -> Given:
        return self.value if isinstance(self.value, tuple) else self.value.type

    @property
    def type(self) -> WireType:
        return natural_type(self.value) if isinstance(self.value, tuple) else self.value.type

    @property
    def is_matrix(self) -> bool:
        return isinstance(self.type, Composite) and self.type.is_matrix

    def __str__(self) -> str:
        if isinstance(self.value, tuple) and not isinstance(self.value[0], bool):
            return f"{self.value[0]:.10g}"
        return str(self.type)


class BakedScope(Scope):
    """A node's scope, in which the settings of the nodes that it calls are constants."""

    def __init__(self, scope: Scope) -> None:
        vars(self).update(vars(scope))

    def literal(self, port: str, value_type: ValueType, numbers: Numbers) -> Expr:
        return self.builder.constant(value_type, value_type.array(numbers))


@dataclass(frozen=True)
class Site:
    """One operator or call in the text."""

    library: Library
    scope: BakedScope
    # As messages spell it.
    name: str
    at: int

    def fault(self, message: str, about: Term | None = None) -> FormulaError:
        return FormulaError(about.at if about else self.at, message)

    def term(self, value: Value | Numbers) -> Term:
        return Term(value, self.at)

    def typed(self, term: Term, kind: WireType | None = None) -> Value:
        """The term at a type that it widens to; by default its own."""
        kind = kind or term.type
        if isinstance(term.value, tuple):
            assert isinstance(kind, ValueType)
            return self.scope.literal("", kind, term.value)
        if isinstance(term.value, Expr) and isinstance(kind, ValueType):
            return term.value.to(kind)
        return term.value

    def build(self, node_type: str, *terms: Term, **chosen: Any) -> Term:
        """The node's first output. The terms are its first inputs, and all else is the default."""
        definition = self.library[node_type]
        settings = {
            name: None if (given := chosen.get(name, each.default)) is None else each.parse(given)
            for name, each in definition.settings.items()
        }
        inputs = dict(zip(definition.inputs, terms, strict=False))
        for name, port in definition.inputs.items():
            if name not in inputs and port.default is not None:
                inputs[name] = self.term(port.default)
        accepts = {name: definition.inputs[name].accepts_with(settings) for name in inputs}
        inputs, types = self._settled(accepts, inputs, len(terms))
        values = {name: self.typed(term, types[name]) for name, term in inputs.items()}
        stores = len(self.scope.stores)
        try:
            outputs = definition.build(self.scope, values, settings)
        except NodeError as error:
            raise self.fault(f"in {self.name}, {_reworded(str(error))}") from None
        if len(self.scope.stores) != stores:
            raise self.fault(f"{self.name} needs a kernel of its own; use the {node_type} node")
        return self.term(next(iter(outputs.values())))

    def _settled(
        self, accepts: Mapping[str, Accepts], inputs: dict[str, Term], written: int
    ) -> tuple[dict[str, Term], dict[str, WireType]]:
        with suppress(NodeError):
            return inputs, infer(accepts, {name: term.given for name, term in inputs.items()})
        loosened = {name: _as_literal(term) for name, term in inputs.items()}
        with suppress(NodeError):
            return loosened, infer(accepts, {name: term.given for name, term in loosened.items()})
        for name, term in loosened.items():
            try:
                infer(accepts, {name: term.given})
            except NodeError:
                raise self.fault(self._refusal(accepts[name], term), term) from None
        raise self.fault(self._disagreement(list(loosened.values())[:written]))

    def _refusal(self, accepts: Accepts, term: Term) -> str:
        kind, cure = term.type, ""
        if not accepts.scalars:
            wanted = str(accepts)
        elif accepts.size:
            wanted = str(replace(accepts, composites=()))
        elif Scalar.FLOAT in accepts.scalars:
            wanted = "numbers"
        else:
            wanted = " or ".join(scalar.value for scalar in accepts.scalars)
        if isinstance(kind, Composite):
            part = "[0]" if kind.is_matrix else f".{kind.fields[0][0]}"
            cure = f"; take a part of it, such as {part}" * bool(accepts.scalars)
        elif accepts.scalars:
            cure = _cure(kind, ValueType(accepts.scalars[0], accepts.size or kind.size))
            if self.name == "'^'" and kind.scalar is Scalar.FLOAT:
                cure = "; a power is written a ** b"
        return f"{self.name} takes {wanted} here, not {term}{cure}"

    def _disagreement(self, terms: Sequence[Term]) -> str:
        types = [term.type for term in terms]
        plain = [kind for kind in types if isinstance(kind, ValueType)]
        sizes = {kind.size for kind in plain} - {1}
        if len(plain) < len(types):
            reason = "the values must be of one type"
        elif len(sizes) > 1:
            reason = f"the sizes differ; pick components, as with .{'xyzw'[: min(sizes)]}"
        elif {Scalar.INT, Scalar.UINT} <= {kind.scalar for kind in plain}:
            reason = "signed and unsigned do not mix; convert one, as with int() or uint()"
        else:
            reason = "no integer type holds them all; convert one, as with int() or uint()"
        return f"{self.name} cannot take {described(terms)}: {reason}"


def described(terms: Sequence[Term]) -> str:
    *others, last = map(str, terms)
    return f"{', '.join(others)} and {last}" if others else last


def _cure(kind: ValueType, wanted: ValueType) -> str:
    if kind.size > wanted.size:
        return f"; pick components, as with .{'xyzw'[: wanted.size]}"
    if wanted.scalar is Scalar.BOOL:
        return "; compare it, as in x > 0"
    return f"; {'convert it' if kind.size == wanted.size else 'make one'} with {wanted}()"


def _as_literal(term: Term) -> Term:
    known = term.value.constant if term.is_loose and isinstance(term.value, Expr) else None
    if known is None or (known.dtype.kind == "f" and abs(known[0]) >= _EXACT_IN_FLOAT):
        return term
    return term._replace(value=tuple(known.tolist()))


def _reworded(message: str) -> str:
    """A node's own message, for someone who sees a function."""
    message = message.replace("its wire", "the value").replace("input '", "argument '")
    return re.sub(r"with the (\w+) node", r"with \1()", message)
