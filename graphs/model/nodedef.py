"""A node is defined once, as a function.

Its arguments are the input ports, its keyword-only arguments the settings, its docstring the
help, and its body builds IR. A trailing underscore is dropped from names (`else_`, `min_`).
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

from kernelgraph.graphs.datatypes import Scalar, to_numbers
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.model.ports import ANYTHING, INTEGERS, NUMBERS, Accepts, Port
from kernelgraph.graphs.model.scope import Scope
from kernelgraph.graphs.model.settings import Setting

Anything: TypeAlias = Annotated[Expr, Accepts(ANYTHING)]
Number: TypeAlias = Annotated[Expr, Accepts(NUMBERS)]
Float: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,))]
Integer: TypeAlias = Annotated[Expr, Accepts(INTEGERS)]
Bool: TypeAlias = Annotated[Expr, Accepts((Scalar.BOOL,))]

Library: TypeAlias = Mapping[str, "NodeDef"]


@dataclass(frozen=True)
class _Default:
    value: Any


def default(value: float | list[float]) -> Any:
    """What an input is while it has no wire. An input without a default must be given."""
    return _Default(to_numbers(value))


@dataclass(frozen=True, eq=False)
class NodeDef:
    type: str
    category: str
    doc: str
    synonyms: tuple[str, ...]
    inputs: Mapping[str, Port]
    settings: Mapping[str, Setting]
    outputs: tuple[str, ...]
    # The constants that the editor gives a new node, where it would otherwise be incomplete.
    starts_with: Mapping[str, Any]
    function: Callable[..., Any]
    argument_names: Mapping[str, str]

    @property
    def summary(self) -> str:
        return " ".join(self.doc.split("\n\n")[0].split())

    def build(
        self, scope: Scope, inputs: Mapping[str, Expr], settings: Mapping[str, Any]
    ) -> dict[str, Expr]:
        """The node's outputs. One that does not exist for these inputs is left out."""
        given = {"scope": scope, **inputs, **settings}
        arguments = {argument: given.get(name) for name, argument in self.argument_names.items()}
        result = self.function(**arguments)
        values = result if isinstance(result, tuple) else (result,)
        pairs = zip(self.outputs, values, strict=False)
        return {name: value for name, value in pairs if value is not None}


def node(
    category: str, *synonyms: str, starts_with: Mapping[str, Any] | None = None
) -> Callable[[Callable[..., Any]], NodeDef]:
    """Defines a node. It returns an Expr, a NamedTuple of them, or None if it has no output."""

    def define(function: Callable[..., Any]) -> NodeDef:
        hints = get_type_hints(function, include_extras=True)
        inputs, settings, argument_names = {}, {}, {}
        for argument in inspect.signature(function).parameters.values():
            name = argument.name.removesuffix("_")
            argument_names[name] = argument.name
            if isinstance(argument.default, Setting):
                settings[name] = argument.default
            elif hints[argument.name] is not Scope:
                value = argument.default.value if isinstance(argument.default, _Default) else None
                accepts = get_args(hints[argument.name])[1]
                inputs[name] = Port(name, accepts, value, optional=argument.default is None)
        returned = hints["return"]
        return NodeDef(
            function.__name__.removesuffix("_"),
            category,
            inspect.getdoc(function) or "",
            synonyms,
            inputs,
            settings,
            () if returned is type(None) else getattr(returned, "_fields", ("out",)),
            starts_with or {},
            function,
            argument_names,
        )

    return define
