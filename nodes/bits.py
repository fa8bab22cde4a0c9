"""The bits of 32-bit integers."""

from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import clamp, select
from kernelgraph.graphs.nodekit.nodedef import Float, Integer, default, node
from kernelgraph.graphs.nodekit.ports import Accepts

Unsigned = Annotated[Expr, Accepts((Scalar.UINT,))]
# A group of its own, so that an int can count the bits of a uint.
Count = Annotated[Expr, Accepts((Scalar.UINT, Scalar.INT))]


class Carried(NamedTuple):
    out: Expr
    carry: Expr


class Borrowed(NamedTuple):
    out: Expr
    borrow: Expr


class Halves(NamedTuple):
    low: Expr
    high: Expr


@node("Bits", "&", "mask")
def bit_and(a: Integer = default(0), b: Integer = default(0)) -> Expr:
    """The bits set in both."""
    return a & b


@node("Bits", "|")
def bit_or(a: Integer = default(0), b: Integer = default(0)) -> Expr:
    """The bits set in either."""
    return a | b


@node("Bits", "^")
def bit_xor(a: Integer = default(0), b: Integer = default(0)) -> Expr:
    """The bits set in exactly one."""
    return apply(ops.BIT_XOR, a, b)


@node("Bits", "~", "complement")
def bit_not(value: Integer = default(0)) -> Expr:
    """Every bit flipped."""
    return apply(ops.BIT_NOT, value)


@node("Bits", "<<")
def shift_left(a: Integer = default(0), b: Count = default(1)) -> Expr:
    """a shifted left by b, of which only the low five bits count."""
    return a << (b & 31).cast(a.type.scalar)


@node("Bits", ">>")
def shift_right(a: Integer = default(0), b: Count = default(1)) -> Expr:
    """a shifted right by b, of which only the low five bits count. An int keeps its sign."""
    return a >> (b & 31).cast(a.type.scalar)


def _signed(value: Expr) -> Expr:
    """NVIDIA takes what it has counted in a uint for a uint, and so -1 for 4 billion."""
    return value.cast(Scalar.INT)


@node("Bits", "bitcount", "popcount")
def bit_count(value: Integer = default(0)) -> Expr:
    """How many bits are set."""
    return apply(ops.BIT_COUNT, _signed(value))


@node("Bits", "bitfieldreverse")
def bit_reverse(value: Integer = default(0)) -> Expr:
    """The 32 bits in reverse order."""
    return apply(ops.BIT_REVERSE, value)


@node("Bits", "findlsb", "lowest bit")
def find_lsb(value: Integer = default(0)) -> Expr:
    """The position of the lowest set bit, or -1."""
    return apply(ops.LOWEST_BIT, _signed(value))


@node("Bits", "findmsb", "highest bit")
def find_msb(value: Integer = default(0)) -> Expr:
    """The position of the highest bit that differs from the sign, or -1."""
    signed = _signed(value)
    position = apply(ops.HIGHEST_BIT, signed)
    return position if signed is value else select(signed < 0, 31, position)


def _field(value: Expr, offset: Expr, bits: Expr) -> tuple[Expr, Expr]:
    """A field's offset and width in the value's type, cut to fit 32 bits."""
    offset = clamp(offset, 0, 32)
    return offset.cast(value.type.scalar), clamp(bits, 0, 32 - offset).cast(value.type.scalar)


@node("Bits", "bitfieldextract")
def bitfield_extract(
    value: Integer = default(0), offset: Count = default(0), bits: Count = default(8)
) -> Expr:
    """A field of bits, moved down. An int's is sign extended. A field ends at bit 31."""
    offset, bits = _field(value, offset, bits)
    return select(bits > 0, (value << ((32 - offset - bits) & 31)) >> ((32 - bits) & 31), 0)


@node("Bits", "bitfieldinsert")
def bitfield_insert(
    value: Integer = default(0),
    insert: Integer = default(0),
    offset: Count = default(0),
    bits: Count = default(8),
) -> Expr:
    """The value with a field replaced by the low bits of `insert`. A field ends at bit 31."""
    offset, bits = _field(value, offset, bits)
    mask = (apply(ops.SHIFT_LEFT, 2, (bits - 1) & 31) - 1) << (offset & 31)
    return select(bits > 0, (value & ~mask) | ((insert << (offset & 31)) & mask), value)


@node("Bits", "uaddcarry")
def add_carry(a: Unsigned = default(0), b: Unsigned = default(0)) -> Carried:
    """a + b, and 1 where that wrapped around."""
    return Carried(a + b, (a + b < a).cast(Scalar.UINT))


@node("Bits", "usubborrow")
def subtract_borrow(a: Unsigned = default(0), b: Unsigned = default(0)) -> Borrowed:
    """a - b, and 1 where that wrapped around."""
    return Borrowed(a - b, (a < b).cast(Scalar.UINT))


@node("Bits", "umulextended", "imulextended", "mulhi")
def multiply_extended(a: Integer = default(1), b: Integer = default(1)) -> Halves:
    """The two halves of the 64-bit product."""
    return Halves(a * b, apply(ops.MULTIPLY_HIGH, a, b))


@node("Bits", "floatbitstouint", "floatbitstoint", "asuint", "reinterpret")
def float_to_bits(value: Float = default(0)) -> Expr:
    """The bits of a float, as a uint."""
    return apply(ops.FLOAT_TO_BITS, value)


@node("Bits", "uintbitstofloat", "intbitstofloat", "asfloat", "reinterpret")
def bits_to_float(value: Integer = default(0)) -> Expr:
    """The float that has these bits."""
    return apply(ops.BITS_TO_FLOAT, value.cast(Scalar.UINT))
