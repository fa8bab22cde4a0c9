"""Comparing, choosing and converting."""

from functools import partial

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import functions, ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.values import Bundle, Value, partwise
from kernelgraph.graphs.nodekit.nodedef import (
    Anything,
    AnyValue,
    Bool,
    Float,
    Number,
    default,
    node,
)
from kernelgraph.graphs.nodekit.settings import choice


@node("Logic", "if", "switch", "where", "ternary", "choose")
def select(
    condition: Bool = default(True), then: AnyValue = default(1), else_: AnyValue = default(0)
) -> Value:
    """One of two values, for each component. The other, even a NaN, has no effect."""
    if isinstance(then, Bundle) and condition.type.size > 1:
        raise NodeError(f"one {then.type} or the other is chosen by a bool, not a {condition.type}")
    return partwise(partial(functions.select, condition), then, else_)


@node("Logic", "cast", "to int", "to float")
def convert(
    value: Anything = default(0),
    *,
    to: str = choice("The type of each component.", ("float", "int", "uint", "bool"), "float"),
) -> Expr:
    """Changes the type of each component.

    Floats truncate and saturate, and NaN gives 0. Between int and uint the bits are kept.
    """
    return value.cast(Scalar(to))


@node("Logic", "<", "compare", "lessthan")
def less(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a < b, for each component."""
    return apply(ops.LESS, a, b)


@node("Logic", "<=", "compare")
def less_equal(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a <= b, for each component."""
    return apply(ops.LESS_EQUAL, a, b)


@node("Logic", ">", "compare", "greaterthan")
def greater(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a > b, for each component."""
    return apply(ops.GREATER, a, b)


@node("Logic", ">=", "compare")
def greater_equal(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a >= b, for each component."""
    return apply(ops.GREATER_EQUAL, a, b)


@node("Logic", "==", "compare", "same")
def equal(a: Anything = default(0), b: Anything = default(0)) -> Expr:
    """a == b, for each component."""
    return apply(ops.EQUAL, a, b)


@node("Logic", "!=", "compare", "different")
def not_equal(a: Anything = default(0), b: Anything = default(0)) -> Expr:
    """a != b, for each component."""
    return apply(ops.NOT_EQUAL, a, b)


@node("Logic", "&&", "both")
def and_(a: Bool = default(True), b: Bool = default(True)) -> Expr:
    """True where both are."""
    return apply(ops.AND, a, b)


@node("Logic", "||", "either")
def or_(a: Bool = default(False), b: Bool = default(False)) -> Expr:
    """True where either is."""
    return apply(ops.OR, a, b)


@node("Logic", "exclusive or")
def xor(a: Bool = default(False), b: Bool = default(False)) -> Expr:
    """True where exactly one is."""
    return apply(ops.NOT_EQUAL, a, b)


@node("Logic", "!", "invert")
def not_(value: Bool = default(False)) -> Expr:
    """True where the value is false."""
    return apply(ops.NOT, value)


@node("Logic", "isnan")
def is_nan(value: Float = default(0)) -> Expr:
    """True where the value is not a number."""
    return apply(ops.IS_NAN, value)


@node("Logic", "isinf", "infinite")
def is_inf(value: Float = default(0)) -> Expr:
    """True where the value is infinite."""
    return apply(ops.IS_INF, value)


@node("Logic", "some")
def any_(value: Bool = default(False)) -> Expr:
    """Whether any component is true."""
    return functions.some(value)


@node("Logic", "every")
def all_(value: Bool = default(True)) -> Expr:
    """Whether every component is true."""
    return functions.every(value)
