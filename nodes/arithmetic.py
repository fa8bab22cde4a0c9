"""Arithmetic, rounding, exponentials and ranges. All work on each component."""

from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import functions, ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import eased, select
from kernelgraph.graphs.nodekit.nodedef import Float, Number, default, node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.settings import flag
from kernelgraph.nodes.channels import quotient


class Parts(NamedTuple):
    fraction: Expr
    whole: Expr


class Scientific(NamedTuple):
    mantissa: Expr
    exponent: Expr


@node("Math", "+", "plus", "sum")
def add(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a + b. Integers wrap around."""
    return a + b


@node("Math", "-", "minus", "difference")
def subtract(a: Number = default(0), b: Number = default(0)) -> Expr:
    """a - b. Integers wrap around."""
    return a - b


@node("Math", "*", "times", "product", "scale", "gain")
def multiply(a: Number = default(1), b: Number = default(1)) -> Expr:
    """a times b. Integers wrap around."""
    return a * b


@node("Math", "/", "ratio", "quotient")
def divide(a: Float = default(1), b: Float = default(1)) -> Expr:
    """a / b, always as a float: 7 / 2 is 3.5."""
    return a / b


@node("Math", "//", "integer division")
def floor_divide(a: Number = default(1), b: Number = default(1)) -> Expr:
    """a / b rounded down, as in Python. An integer divided by 0 gives 0."""
    return apply(ops.FLOOR_DIVIDE, a, b)


@node("Math", "%", "mod", "remainder", "wrap", "repeat")
def modulo(a: Number = default(0), b: Number = default(1)) -> Expr:
    """The remainder of a / b, with the sign of b, as in Python. An integer modulo 0 gives 0."""
    return functions.modulo(a, b)


@node("Math", "^", "pow", "exponent", "gamma")
def power(a: Float = default(1), b: Float = default(2)) -> Expr:
    """a to the power b. A negative a needs a whole b, and anything to the power 0 is 1."""
    return functions.power(a, b)


@node("Math", "minimum", "smaller", "darken")
def min_(a: Number = default(0), b: Number = default(1)) -> Expr:
    """The smaller of a and b."""
    return apply(ops.MIN, a, b)


@node("Math", "maximum", "larger", "lighten")
def max_(a: Number = default(0), b: Number = default(0)) -> Expr:
    """The larger of a and b."""
    return apply(ops.MAX, a, b)


@node("Math", "multiply add", "mad")
def fma(a: Float = default(1), b: Float = default(1), c: Float = default(0)) -> Expr:
    """a times b, plus c."""
    return apply(ops.FMA, a, b, c)


@node("Math", "minus", "negative")
def negate(value: Number = default(0)) -> Expr:
    """The value with its sign changed."""
    return -value


@node("Math", "absolute")
def abs_(value: Number = default(0)) -> Expr:
    """The value without its sign."""
    return value if value.type.scalar is Scalar.UINT else apply(ops.ABS, value)


@node("Math", "signum")
def sign(value: Number = default(0)) -> Expr:
    """-1, 0 or 1."""
    if value.type.scalar is Scalar.UINT:
        return apply(ops.MIN, value, 1)
    return apply(ops.SIGN, value)


@node("Math", "square root")
def sqrt(value: Float = default(0)) -> Expr:
    """The square root."""
    return apply(ops.SQRT, value)


@node("Math", "inversesqrt", "rsqrt")
def inverse_sqrt(value: Float = default(1)) -> Expr:
    """1 over the square root."""
    return apply(ops.INVERSE_SQRT, value)


@node("Math", "exponential")
def exp(value: Float = default(0)) -> Expr:
    """e to the power of the value."""
    return apply(ops.EXP, value)


@node("Math", "stops")
def exp2(value: Float = default(0)) -> Expr:
    """2 to the power of the value."""
    return apply(ops.EXP2, value)


@node("Math", "ln", "logarithm")
def log(value: Float = default(1)) -> Expr:
    """The natural logarithm."""
    return apply(ops.LOG, value)


@node("Math", "logarithm")
def log2(value: Float = default(1)) -> Expr:
    """The logarithm to base 2."""
    return apply(ops.LOG2, value)


@node("Math", "mantissa", "exponent")
def frexp(value: Float = default(1)) -> Scientific:
    """The value as a mantissa in 0.5..1, times 2 to a whole exponent.

    Zero and numbers below 1e-38 give 0 and 0. Infinity and NaN are their own mantissa.
    """
    bits = apply(ops.FLOAT_TO_BITS, value)
    biased = ((bits >> 23) & 0xFF).cast(Scalar.INT)
    normal = apply(ops.AND, biased > 0, biased < 255)
    mantissa = apply(ops.BITS_TO_FLOAT, (bits & 0x807FFFFF) | 0x3F000000)
    return Scientific(
        select(normal, mantissa, select(biased > 0, value, 0)), select(normal, biased - 126, 0)
    )


@node("Math", "scalbn")
def ldexp(
    value: Float = default(1), exponent: Annotated[Expr, Accepts((Scalar.INT,))] = default(0)
) -> Expr:
    """The value times 2 to a whole exponent, which is held within -126..127."""
    biased = (functions.clamp(exponent, -126, 127) + 127).cast(Scalar.UINT)
    return value * apply(ops.BITS_TO_FLOAT, biased << 23)


@node("Range", "round down")
def floor(value: Float = default(0)) -> Expr:
    """Rounds down."""
    return apply(ops.FLOOR, value)


@node("Range", "ceiling", "round up")
def ceil(value: Float = default(0)) -> Expr:
    """Rounds up."""
    return apply(ops.CEIL, value)


@node("Range", "truncate")
def trunc(value: Float = default(0)) -> Expr:
    """Rounds towards zero."""
    return apply(ops.TRUNC, value)


@node("Range", "roundeven", "nearest", "rint")
def round_(value: Float = default(0)) -> Expr:
    """Rounds to the nearest whole number; halves go to the even one."""
    return apply(ops.ROUND_EVEN, value)


@node("Range", "frac", "fraction")
def fract(value: Float = default(0)) -> Expr:
    """The value less its floor."""
    return apply(ops.FRACT, value)


@node("Range", "integer part")
def modf(value: Float = default(0)) -> Parts:
    """The fraction and the whole part, both with the value's sign."""
    whole = apply(ops.TRUNC, value)
    return Parts(value - whole, whole)


@node("Range", "saturate", "limit", "clip")
def clamp(value: Number = default(0), low: Number = default(0), high: Number = default(1)) -> Expr:
    """Holds the value between low and high. Where they cross, high wins."""
    return functions.clamp(value, low, high)


@node("Range", "lerp", "blend", "interpolate", "fade")
def mix(a: Float = default(0), b: Float = default(1), t: Float = default(0.5)) -> Expr:
    """Goes from a at t = 0 to b at t = 1, and on beyond them."""
    return apply(ops.MIX, a, b, t)


@node("Range", "map range", "fit", "rescale", "inverse lerp")
def remap(
    value: Float = default(0),
    from_low: Float = default(0),
    from_high: Float = default(1),
    to_low: Float = default(0),
    to_high: Float = default(1),
    *,
    clamp: bool = flag("Stops at the ends of the new range.", False),
) -> Expr:
    """Maps one range onto another. From a range of no width, it gives `to_low`."""
    share = quotient(value - from_low, from_high - from_low, 0)
    return apply(ops.MIX, to_low, to_high, functions.clamp(share, 0, 1) if clamp else share)


@node("Range", "threshold")
def step(value: Float = default(0), edge: Float = default(0.5)) -> Expr:
    """0 below the edge, and 1 from it on."""
    return apply(ops.STEP, edge, value)


@node("Range", "ease", "hermite")
def smoothstep(
    value: Float = default(0), low: Float = default(0), high: Float = default(1)
) -> Expr:
    """Eases from 0 at low to 1 at high, which may be the smaller of the two."""
    t = functions.clamp((value - low) / (high - low), 0, 1)
    return eased(t)
