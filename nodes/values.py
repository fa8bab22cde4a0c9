"""Values that are the same at every pixel, and a way to pass any value on."""

from typing import NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Numbers, ValueType, natural_type
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.ranges import Range
from kernelgraph.graphs.ir.values import Value
from kernelgraph.graphs.nodekit.nodedef import AnyValue, default, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, flag, limit, rgba, text, typed_value


class Color(NamedTuple):
    color: Expr
    rgb: Expr


def _stated(type_name: str | None, value: Numbers) -> ValueType:
    return TYPES[type_name] if type_name else natural_type(value)


@node("Value", "number", "value", "literal", "float", "vector")
def constant(
    scope: Scope,
    *,
    type: str | None = choice("By default float or bool, with the value's components.", TYPES),
    value: Numbers = typed_value("One number fills a vector."),
) -> Expr:
    """A fixed value of a stated type. The exported shader has it as a literal."""
    return scope.literal("value", _stated(type, value), value)


@node("Value", "uniform", "slider", "property", "argument")
def parameter(
    scope: Scope,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    type: str | None = choice("By default float or bool, with the default's components.", TYPES),
    default: Numbers = typed_value("The value when the caller gives none."),
    min: Numbers | None = limit("Where its slider starts."),
    max: Numbers | None = limit("Where its slider ends."),
) -> Expr:
    """A value that the caller can set. It is a uniform in the shader.

    Only one that decides a filter's radius causes a recompile. An export serves it up to `max`.
    """
    if min and max and any(low > high for low, high in zip(min, max, strict=False)):
        raise NodeError("its min is above its max")
    value = scope.parameter(name, _stated(type, default), default)
    if max:
        limits = zip((min or (0,)) * 4, max * 4, range(value.type.size), strict=False)
        scope.parameter_ranges[value] = [Range(low, high) for low, high, _ in limits]
    return value


_ON, _OFF = default(True), default(False)


@node("Value", "define", "variant", "static switch", "ifdef", works_on_wires=True)
def keyword(
    scope: Scope,
    on: AnyValue = _ON,
    off: AnyValue = _OFF,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    default: bool = flag("Whether it is on when the caller does not say."),
) -> Value:
    """A switch that is set when compiling. The other side is not in the shader at all.

    Callers set it as they do a parameter, and each variant is compiled once.
    """
    return on if scope.keyword(name, default) else off


@node("Value", "colour", "rgb", "rgba", "swatch")
def color(
    scope: Scope, *, value: Numbers = rgba("Red, green, blue and alpha.", [1, 1, 1, 1])
) -> Color:
    """A fixed colour. Its numbers are used as they are, in no particular colour space."""
    picked = scope.literal("value", TYPES["vec4"], value)
    return Color(picked, picked.swizzle(0, 1, 2))


@node("Value", "knot", "elbow", "redirect")
def reroute(value: AnyValue) -> Value:
    """Passes its input on, so that a wire can take another way. It costs nothing."""
    return value
