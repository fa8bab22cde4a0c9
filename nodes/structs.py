"""Putting structs and matrices together, and taking them apart."""

from collections.abc import Mapping
from typing import Annotated, Any

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.datatypes import ValueType
from kernelgraph.graphs.diagnostics import NodeError, unknown
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.values import Bundle, Value
from kernelgraph.graphs.nodekit.nodedef import Fit, Inputs, node
from kernelgraph.graphs.nodekit.ports import ANYTHING, Accepts, Given, Port
from kernelgraph.graphs.nodekit.settings import text, type_name

_KINDS = ("struct", "matrix")
Whole = Annotated[Bundle, Accepts((), own_size=True, composites=_KINDS)]


def _port(name: str, kind: WireType, one_at: int | None = None) -> Port:
    """An input of one type. A plain one starts as zero, or as a column of the identity."""
    numbers = None
    if isinstance(kind, ValueType):
        zero = False if kind.scalar.value == "bool" else 0
        numbers = (zero,) if one_at is None else tuple(int(i == one_at) for i in range(kind.size))
    return Port(name, Accepts.exactly(kind), numbers, optional=False)


def _fields_as_inputs(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    kind = settings["type"]
    fields = enumerate(kind.fields) if kind else ()
    return Fit(
        tuple(_port(name, field, i if kind.is_matrix else None) for i, (name, field) in fields)
    )


@node("Struct", "new", "construct", "record", "matrix", "mat3", "mat4", fitter=_fields_as_inputs)
def make_struct(
    inputs: Inputs,
    *,
    type: Composite = type_name("One of the graph's structs, or a matrix.", "mat3", plain=False),
) -> Value:
    """A struct from its fields, or a matrix from its columns. Its inputs follow its type."""
    return Bundle(type, tuple(inputs[name] for name, _ in type.fields))


def _fields_as_outputs(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    kind = given.get("value")
    return Fit(
        outputs=tuple(name for name, _ in kind.fields) if isinstance(kind, Composite) else ()
    )


@node("Struct", "get field", "member", "unpack", "columns", fitter=_fields_as_outputs)
def break_struct(value: Whole) -> tuple[Value, ...]:
    """Each field of a struct, or column of a matrix. Its outputs follow its wire."""
    return value.parts


def _typed_as_the_field(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    if not isinstance(kind := given.get("value"), Composite):
        return Fit()
    fields = dict(kind.fields)
    chosen = fields.get(settings["field"] or next(iter(fields)))
    return Fit((_port("to", chosen),) if chosen else (), choices=(("field", tuple(fields)),))


@node("Struct", "assign", "with", "update", "replace", fitter=_typed_as_the_field)
def set_field(
    value: Whole,
    to: Annotated[Expr | Bundle | None, Accepts(ANYTHING, own_size=True, composites=_KINDS)] = None,
    *,
    field: str | None = text(
        "The field, or the column x, y, z or w; by default the first.", on_node=True
    ),
) -> Value:
    """The struct or matrix with one part replaced."""
    parts = value.by_name
    if (field := field or next(iter(parts))) not in parts:
        raise NodeError(f"in {value.type} {unknown('field', field, parts)}")
    assert to is not None
    return Bundle(value.type, tuple({**parts, field: to}.values()))
