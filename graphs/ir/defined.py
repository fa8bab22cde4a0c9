"""Results that GLSL leaves undefined or to the driver: each as a GLSL helper and in NumPy."""

import numpy as np

from kernelgraph.graphs.datatypes import Array, Scalar
from kernelgraph.graphs.formats import to_levels
from kernelgraph.graphs.ir.spelling import Helper

_REMAINDER = Helper(
    "kg_remainder",
    """
// C's fmod, exact. Built on a division, it would be a whole divisor out near multiples.
float kg_remainder(float a, float b) {
    if (b == 0.0 || isinf(a) || isnan(a) || isnan(b)) return uintBitsToFloat(0x7fc00000u);
    if (abs(a) < abs(b)) return a;
    int a_exponent, b_exponent;
    uint rest = uint(frexp(abs(a), a_exponent) * 16777216.0);
    uint divisor = uint(frexp(abs(b), b_exponent) * 16777216.0);
    int shift = a_exponent - b_exponent;
    for (; shift > 8; shift -= 8) rest = (rest << 8) % divisor;
    return sign(a) * ldexp(float((rest << shift) % divisor) / 8388608.0, b_exponent - 1);
}""",
)

MODULO = {
    Scalar.FLOAT: Helper(
        "kg_modulo",
        """
// Takes the divisor's sign.
float kg_modulo(float a, float b) {
    float rest = kg_remainder(a, b);
    return rest != 0.0 && (rest < 0.0) != (b < 0.0) ? rest + b : rest;
}""",
        each=True,
        needs=(_REMAINDER,),
    ),
    Scalar.INT: Helper(
        "kg_modulo",
        """
// Takes the divisor's sign; 0 for a divisor of 0.
int kg_modulo(int a, int b) {
    if (b == 0) return 0;
    uint rest = uint(abs(a)) % uint(abs(b));
    if (rest != 0u && (a < 0) != (b < 0)) rest = uint(abs(b)) - rest;
    return b < 0 ? -int(rest) : int(rest);
}""",
        each=True,
    ),
    Scalar.UINT: Helper(
        "kg_modulo", "uint kg_modulo(uint a, uint b) { return b == 0u ? 0u : a % b; }", each=True
    ),
}

FLOOR_DIVIDE = {
    Scalar.FLOAT: Helper(
        "kg_floor_divide",
        """
// Rounds down, in step with the exact remainder.
float kg_floor_divide(float a, float b) {
    if (b == 0.0) return a * uintBitsToFloat(0x7f800000u | floatBitsToUint(b));
    float rest = kg_remainder(a, b);
    return roundEven((a - rest) / b) - float(rest != 0.0 && (rest < 0.0) != (b < 0.0));
}""",
        each=True,
        needs=(_REMAINDER,),
    ),
    Scalar.INT: Helper(
        "kg_floor_divide",
        """
// Rounds down; 0 for a divisor of 0.
int kg_floor_divide(int a, int b) {
    if (b == 0) return 0;
    uint dividend = uint(abs(a)), divisor = uint(abs(b));
    if ((a < 0) == (b < 0)) return int(dividend / divisor);
    return -int((dividend + divisor - 1u) / divisor);
}""",
        each=True,
    ),
    Scalar.UINT: Helper(
        "kg_floor_divide",
        "uint kg_floor_divide(uint a, uint b) { return b == 0u ? 0u : a / b; }",
        each=True,
    ),
}

POWER = Helper(
    "kg_power",
    """
// pow() for any base. Small whole exponents multiply, so that 3 squared is exactly 9.
float kg_power(float base, float exponent) {
    if (exponent == 0.0 || base == 1.0) return 1.0;
    if (base == 0.0) return exponent > 0.0 ? 0.0 : uintBitsToFloat(0x7f800000u);
    if (exponent != trunc(exponent)) return pow(base, exponent);
    if (abs(exponent) > 32.0) {
        float magnitude = base == -1.0 ? 1.0 : pow(abs(base), exponent);
        return base < 0.0 && fract(exponent * 0.5) == 0.5 ? -magnitude : magnitude;
    }
    float product = 1.0;
    for (int bits = int(abs(exponent)); bits > 0; bits >>= 1) {
        if ((bits & 1) != 0) product *= base;
        base *= base;
    }
    return exponent < 0.0 ? 1.0 / product : product;
}""",
    each=True,
)


def power(base: Array, exponent: Array) -> Array:
    # Adding 0 turns -0 into 0, and float64 keeps whole results whole.
    result: Array = np.power(base.astype(np.float64) + 0.0, exponent).astype(np.float32)
    return result


FLOAT_TO_INT = Helper(
    "kg_to_int",
    """
// Truncates and saturates; NaN gives 0.
int kg_to_int(float x) {
    return isnan(x) ? 0 : x >= 2147483648.0 ? 2147483647 : int(max(x, -2147483648.0));
}""",
    each=True,
)
FLOAT_TO_UINT = Helper(
    "kg_to_uint",
    """
// Truncates and saturates; NaN gives 0.
uint kg_to_uint(float x) {
    return isnan(x) ? 0u : x >= 4294967296.0 ? 0xffffffffu : uint(max(x, 0.0));
}""",
    each=True,
)


def saturate_to(scalar: Scalar, values: Array) -> Array:
    limits = np.iinfo(scalar.dtype)
    wide = np.nan_to_num(values.astype(np.float64), nan=0.0)
    result: Array = np.clip(wide, limits.min, limits.max).astype(scalar.dtype)
    return result


ROUND_TO_8_BITS = Helper(
    "kg_round8",
    """
// The nearest 8-bit level: some drivers truncate a little when they store. Adding 2^23 rounds
// faster than round() does, and the mask keeps the optimiser from cancelling it.
$T kg_round8($T x) {
    $T shifted = clamp(x, 0.0, 1.0) * 255.0 + 8388608.0;
    return (uintBitsToFloat(floatBitsToUint(shifted) & 0x4b0000ffu) - 8388608.0) * (1.0 / 255.0);
}""",
)


def round_to_8_bits(values: Array) -> Array:
    return to_levels(values) / np.float32(255)


ROUND_TO_HALF = Helper(
    "kg_round16",
    """
// The nearest half float: drivers truncate when they store.
float kg_round16(float x) {
    uint bits = floatBitsToUint(x);
    float shift = uintBitsToFloat(max(bits & 0x7f800000u, 0x38800000u) + 0x06800000u);
    precise float rounded = (abs(x) + shift) - shift;
    uint magnitude = abs(x) >= 65520.0 ? 0x7f800000u : floatBitsToUint(rounded);
    return uintBitsToFloat(magnitude | (bits & 0x80000000u));
}""",
    each=True,
)

HALF_TO_BITS = Helper(
    "kg_half_bits", "uint kg_half_bits(float x) { return packHalf2x16(vec2(x, 0.0)); }", each=True
)
BITS_TO_HALF = Helper(
    "kg_from_half", "float kg_from_half(uint bits) { return unpackHalf2x16(bits).x; }", each=True
)

ATAN2 = Helper(
    "kg_atan2",
    """
// atan(y, x), also on the axes: 0 at the origin, and pi along negative x.
float kg_atan2(float y, float x) {
    if (y == 0.0) return x < 0.0 ? 3.1415927 : 0.0;
    return x == 0.0 ? sign(y) * 1.5707964 : atan(y, x);
}""",
    each=True,
)


def atan2(y: Array, x: Array) -> Array:
    # Adding 0 turns -0 into 0.
    result: Array = np.arctan2(y + np.float32(0), x + np.float32(0))
    return result


SELECT_EACH = Helper(
    "kg_select", "$R kg_select(bool pick, $R a, $R b) { return pick ? a : b; }", each=True
)
AND_EACH = Helper("kg_and", "bool kg_and(bool a, bool b) { return a && b; }", each=True)
OR_EACH = Helper("kg_or", "bool kg_or(bool a, bool b) { return a || b; }", each=True)

FLATTEN = Helper(
    "kg_flat",
    """
// The number of a place, row after row.
int kg_flat(ivec2 at, ivec2 size) { return at.y * size.x + at.x; }
int kg_flat(ivec3 at, ivec3 size) { return (at.z * size.y + at.y) * size.x + at.x; }""",
)


def flat_index(place: Array, extent: Array) -> Array:
    index: Array = place[..., -1:]
    for axis in reversed(range(place.shape[-1] - 1)):
        index = index * extent[..., axis, None] + place[..., axis, None]
    return index


# Saved graphs depend on every bit of this, so it must never change.
HASH = Helper(
    "kg_hash",
    """
// Stirs a word into a hash: Wellons's triple32, with the state joining after its first round.
$T kg_hash($T state, $T word) {
    $T x = word + 0x9e3779b9u;
    x = ((x ^ (x >> 17)) * 0xed5ad4bbu) ^ state;
    x = (x ^ (x >> 11)) * 0xac4c1b51u;
    x = (x ^ (x >> 15)) * 0x31848babu;
    return x ^ (x >> 14);
}""",
)


def stir(state: Array, word: Array) -> Array:
    x: Array = word + 0x9E3779B9
    x = ((x ^ (x >> 17)) * 0xED5AD4BB) ^ state
    x = (x ^ (x >> 11)) * 0xAC4C1B51
    x = (x ^ (x >> 15)) * 0x31848BAB
    stirred: Array = x ^ (x >> 14)
    return stirred


CANONICAL_BITS = Helper(
    "kg_canonical_bits",
    """
// A float's bits, with one zero and one NaN: drivers differ in which they make.
uint kg_canonical_bits(float x) {
    uint bits = floatBitsToUint(x), magnitude = bits & 0x7fffffffu;
    return magnitude == 0u ? 0u : magnitude > 0x7f800000u ? 0x7fc00000u : bits;
}""",
    each=True,
)


def canonical_bits(x: Array) -> Array:
    bits = np.where(x == 0, np.uint32(0), x.view(np.uint32))
    return np.where(np.isnan(x), np.uint32(0x7FC00000), bits)


SPREAD = Helper(
    "kg_spread",
    """
// From low up to, but never at, high. `precise` makes every driver round alike.
float kg_spread(float low, float high, float share) {
    precise float x = low + (high - low) * share;
    return x == high ? low : x;
}""",
    each=True,
)


def spread(low: Array, high: Array, share: Array) -> Array:
    x = low + (high - low) * share
    return np.where(x == high, low, x)
