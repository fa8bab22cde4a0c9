"""Angles, in radians."""

from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import clamp
from kernelgraph.graphs.nodekit.nodedef import Float, default, node


@node("Trigonometry", "sine", "wave")
def sin(value: Float = default(0)) -> Expr:
    """The sine of an angle in radians."""
    return apply(ops.SIN, value)


@node("Trigonometry", "cosine")
def cos(value: Float = default(0)) -> Expr:
    """The cosine of an angle in radians."""
    return apply(ops.COS, value)


@node("Trigonometry", "tangent")
def tan(value: Float = default(0)) -> Expr:
    """The tangent of an angle in radians."""
    return apply(ops.TAN, value)


@node("Trigonometry", "arcsine")
def asin(value: Float = default(0)) -> Expr:
    """The angle whose sine is the value."""
    return apply(ops.ASIN, value)


@node("Trigonometry", "arccosine")
def acos(value: Float = default(0)) -> Expr:
    """The angle whose cosine is the value."""
    return apply(ops.ACOS, value)


@node("Trigonometry", "arctangent")
def atan(value: Float = default(0)) -> Expr:
    """The angle whose tangent is the value."""
    return apply(ops.ATAN, value)


@node("Trigonometry", "arctan2", "angle", "polar")
def atan2(y: Float = default(0), x: Float = default(1)) -> Expr:
    """The angle of the point (x, y), in -pi..pi. It is 0 at the origin."""
    return apply(ops.ATAN2, y, x)


@node("Trigonometry")
def sinh(value: Float = default(0)) -> Expr:
    """The hyperbolic sine."""
    return apply(ops.SINH, value)


@node("Trigonometry")
def cosh(value: Float = default(0)) -> Expr:
    """The hyperbolic cosine."""
    return apply(ops.COSH, value)


@node("Trigonometry", "sigmoid")
def tanh(value: Float = default(0)) -> Expr:
    """The hyperbolic tangent."""
    # It is 1 in float32 from 10 on, and drivers that divide two exponentials overflow.
    return apply(ops.TANH, clamp(value, -10, 10))


@node("Trigonometry")
def asinh(value: Float = default(0)) -> Expr:
    """The inverse hyperbolic sine."""
    return apply(ops.ASINH, value)


@node("Trigonometry")
def acosh(value: Float = default(1)) -> Expr:
    """The inverse hyperbolic cosine."""
    return apply(ops.ACOSH, value)


@node("Trigonometry")
def atanh(value: Float = default(0)) -> Expr:
    """The inverse hyperbolic tangent."""
    return apply(ops.ATANH, value)


@node("Trigonometry", "degrees to radians")
def radians(value: Float = default(0)) -> Expr:
    """Degrees as radians."""
    return apply(ops.RADIANS, value)


@node("Trigonometry", "radians to degrees")
def degrees(value: Float = default(0)) -> Expr:
    """Radians as degrees."""
    return apply(ops.DEGREES, value)
