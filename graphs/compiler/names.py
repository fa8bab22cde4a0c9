"""Turns users' names into GLSL identifiers that are legal and distinct."""

import re
import unicodedata

# Keywords and reserved words, of OpenGL, Vulkan and NVIDIA, and the names that the emitter uses.
_KEYWORDS = """
    active asm atomic_uint attribute bool break buffer case cast centroid class coherent common
    const continue default defined demote discard do double else enum extern external false filter
    fixed flat float for goto half highp if in inline inout input int interface invariant layout
    long lowp main mediump namespace noinline noperspective out output packed partition patch
    precise precision public readonly resource restrict return row_major sample sampler shared
    short sizeof smooth static struct subroutine superp switch template this true typedef uint
    uniform union unsigned using varying void volatile while writeonly
    nonuniformEXT devicecoherent queuefamilycoherent workgroupcoherent subgroupcoherent nonprivate
    shadercallcoherent nontemporal pervertexNV pervertexEXT perprimitiveNV perviewNV taskNV
    char register
    KERNEL VULKAN Parameters index pixel voxel size row inside slot start
"""
# A variable of one of these names would hide the function.
_FUNCTIONS = """
    abs acos acosh all any asin asinh atan atanh barrier bitCount bitfieldExtract bitfieldInsert
    bitfieldReverse ceil clamp cos cosh cross dFdx dFdy degrees determinant distance dot equal exp
    exp2 faceforward findLSB findMSB floatBitsToInt floatBitsToUint floor fma fract frexp
    ftransform fwidth greaterThan greaterThanEqual groupMemoryBarrier imulExtended intBitsToFloat
    inverse inversesqrt isinf isnan ldexp length lessThan lessThanEqual log log2 matrixCompMult max
    min mix mod modf noise1 noise2 noise3 noise4 normalize not notEqual outerProduct pow radians
    reflect refract round roundEven sign sin sinh smoothstep sqrt step tan tanh texture transpose
    trunc uaddCarry uintBitsToFloat umulExtended usubBorrow
"""
_RESERVED = frozenset((_KEYWORDS + _FUNCTIONS).split())
_RESERVED_FAMILIES = re.compile(
    r"[a-z]?(8|16|32|64)?(vec[2-4]|mat[2-4](x[2-4])?)"
    r"|(u?int|float|half|fixed|double|bool)([1-4](x[1-4])?|(8|16|32|64)_t)"
    r"|(i|u|f16|i64|u64)?(sampler|image|texture|texel|shadow|subpass)([1-3]D|[A-Z])[A-Za-z0-9]*"
    r"|(atomic|memory|interpolate|pack|unpack|subgroup|Emit|End)[A-Z][A-Za-z0-9]*"
)
_MAX_LENGTH = 48


class Names:
    """The identifiers of one GLSL scope, which also avoid those of the scope around it."""

    def __init__(self, outer: "Names | None" = None) -> None:
        self._outer = outer
        self._taken: set[str] = set()
        self._next_number: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken or (self._outer is not None and name in self._outer)

    def take(self, wanted: str, fallback: str = "value", *suffixes: str) -> str:
        """`fallback` stands in for a name with nothing that GLSL can spell."""
        words = [ascii_words(wanted) or fallback, *map(ascii_words, suffixes)]
        stem = _legal("_".join(filter(None, words)))
        name = stem
        while name in self:
            number = self._next_number.get(stem, 2)
            self._next_number[stem] = number + 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name


def is_legal(name: str) -> bool:
    """Whether the name can be used as it is."""
    return bool(name) and _legal(ascii_words(name)) == name


def ascii_words(text: str) -> str:
    unaccented = "".join(
        letter
        for letter in unicodedata.normalize("NFKD", text)
        if not unicodedata.combining(letter)
    )
    return "_".join(re.findall(r"[A-Za-z0-9]+", unaccented))[:_MAX_LENGTH].rstrip("_")


def _legal(name: str) -> str:
    # A number added to a bare "gl" would make a reserved prefix too.
    if re.match(r"[0-9]|(gl|GL|kg)(_|$)", name):
        return f"v_{name}"
    return f"{name}_value" if name in _RESERVED or _RESERVED_FAMILIES.fullmatch(name) else name
