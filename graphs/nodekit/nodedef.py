"""A node is defined once, as a function.

Its arguments are the input ports, its keyword-only arguments the settings, its docstring the
help, and its body builds IR. A trailing underscore is dropped from names (`else_`, `min_`).
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

from kernelgraph.graphs.composites import Spelling
from kernelgraph.graphs.datatypes import Scalar, to_numbers
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.values import Bundle, Value
from kernelgraph.graphs.nodekit.ports import (
    ANYTHING,
    AS_GIVEN,
    INTEGERS,
    NUMBERS,
    Accepts,
    Given,
    Port,
)
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import Setting, SettingKind, with_structs

Anything: TypeAlias = Annotated[Expr, Accepts(ANYTHING)]
Number: TypeAlias = Annotated[Expr, Accepts(NUMBERS)]
Float: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,))]
Integer: TypeAlias = Annotated[Expr, Accepts(INTEGERS)]
Bool: TypeAlias = Annotated[Expr, Accepts((Scalar.BOOL,))]
AnyValue: TypeAlias = Annotated[Expr | Bundle, Accepts(ANYTHING, composites=("struct", "matrix"))]
# These take one size, which leaves the sizes of the node's other inputs free.
OneFloat: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,), 1)]
OneInt: TypeAlias = Annotated[Expr, Accepts((Scalar.INT,), 1)]
OneBool: TypeAlias = Annotated[Expr, Accepts((Scalar.BOOL,), 1)]
Index: TypeAlias = Annotated[Expr, Accepts(INTEGERS, 1)]
Vec2: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,), 2)]
Vec3: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,), 3)]
Pixel: TypeAlias = Annotated[Expr, Accepts((Scalar.INT,), 2)]
# Of any size, whatever the others have: a colour with alpha can meet one without.
AnyFloats: TypeAlias = Annotated[Expr, Accepts((Scalar.FLOAT,), own_size=True)]
# An argument of this type gets all the inputs by name, for a node whose ports vary.
Inputs: TypeAlias = Mapping[str, Expr | Bundle]

Library: TypeAlias = Mapping[str, "NodeDef"]


@dataclass(frozen=True)
class _Default:
    value: Any


def default(value: float | list[float]) -> Any:
    """What an input is while it has no wire. An input without a default must be given."""
    return _Default(to_numbers(value))


@dataclass(frozen=True)
class Fit:
    """What one node's settings and wires change in its definition."""

    inputs: tuple[Port, ...] = ()
    outputs: tuple[str, ...] | None = None
    # For a setting, the choices that the editor offers.
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()


Fitter: TypeAlias = Callable[[Mapping[str, Any], Mapping[str, Given]], Fit]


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
    # Whether it makes one of the graph's outputs.
    is_sink: bool = False
    fitter: Fitter | None = None
    # Whether, inside a loop, it collects from every iteration for the nodes after the loop.
    gathers: bool = False
    # Whether it declares a name, and yet computes from its wires as other nodes do.
    works_on_wires: bool = False

    @property
    def summary(self) -> str:
        return " ".join(self.doc.split("\n\n")[0].split())

    @property
    def plain_summary(self) -> str:
        """For where Markdown is not read."""
        return self.summary.replace("`", "")

    @property
    def declares(self) -> bool:
        """Whether it is an input, a parameter or a keyword, which callers know by name."""
        return "name" in self.settings and not self.is_sink

    def knowing(self, structs: Mapping[str, Spelling]) -> "NodeDef":
        """The definition in a graph with these structs."""
        is_affected = structs and any(setting.names_type for setting in self.settings.values())
        return _knowing(self, tuple(structs.items())) if is_affected else self

    def fitted(self, settings: Mapping[str, Any], given: Mapping[str, Given]) -> "NodeDef":
        return self.with_fit(self.fitter(settings, given)) if self.fitter else self

    def with_fit(self, fit: Fit) -> "NodeDef":
        return _fitted(self, fit)

    def build(self, scope: Scope, inputs: Inputs, settings: Mapping[str, Any]) -> dict[str, Value]:
        """The node's outputs. One that does not exist for these inputs is left out."""
        given = {**inputs, **settings, "scope": scope, "inputs": inputs}
        arguments = {argument: given.get(name) for name, argument in self.argument_names.items()}
        result = self.function(**arguments)
        values = result if isinstance(result, tuple) else (result,)
        pairs = zip(self.outputs, values, strict=False)
        return {name: value for name, value in pairs if value is not None}


@lru_cache(maxsize=256)
def _knowing(definition: NodeDef, structs: tuple[tuple[str, Spelling], ...]) -> NodeDef:
    settings = {
        name: with_structs(setting, structs) if setting.names_type else setting
        for name, setting in definition.settings.items()
    }
    return replace(definition, settings=settings)


@lru_cache(maxsize=1024)
def _fitted(definition: NodeDef, fit: Fit) -> NodeDef:
    offered = {
        name: replace(definition.settings[name], kind=SettingKind.CHOICE, choices=choices)
        for name, choices in fit.choices
    }
    return replace(
        definition,
        inputs={**definition.inputs, **{port.name: port for port in fit.inputs}},
        outputs=definition.outputs if fit.outputs is None else fit.outputs,
        settings={**definition.settings, **offered},
    )


def node(
    category: str,
    *synonyms: str,
    starts_with: Mapping[str, Any] | None = None,
    fitter: Fitter | None = None,
    gathers: bool = False,
    works_on_wires: bool = False,
) -> Callable[[Callable[..., Any]], NodeDef]:
    """Defines a node. It returns a value, a NamedTuple or fitted tuple of them, or None."""

    def define(function: Callable[..., Any]) -> NodeDef:
        hints = get_type_hints(function, include_extras=True)
        inputs, settings, argument_names = {}, {}, {}
        for argument in inspect.signature(function).parameters.values():
            name = argument.name.removesuffix("_")
            argument_names[name] = argument.name
            if isinstance(argument.default, Setting):
                settings[name] = argument.default
            elif name not in ("scope", "inputs"):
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
            ()
            if returned is type(None) or get_origin(returned) is tuple
            else getattr(returned, "_fields", ("out",)),
            starts_with or {},
            function,
            argument_names,
            returned is type(None),
            fitter,
            gathers,
            works_on_wires,
        )

    return define


def of_stated_type(settings: Mapping[str, Any]) -> Accepts:
    """For an input of the type that the setting `type` names, or else of any."""
    return Accepts.exactly(settings["type"]) if settings["type"] else AS_GIVEN
