"""Taking vectors apart, putting them together, and their geometry."""

from typing import Annotated, NamedTuple

from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import join, select
from kernelgraph.graphs.nodekit.nodedef import Anything, Float, OneFloat, Vec3, default, node
from kernelgraph.graphs.nodekit.ports import ANYTHING, Accepts
from kernelgraph.graphs.nodekit.settings import text

Part = Annotated[Expr | None, Accepts(ANYTHING, own_size=True)]


class Components(NamedTuple):
    x: Expr
    y: Expr | None = None
    z: Expr | None = None
    w: Expr | None = None


@node("Vector", "shuffle", "channels", "mask", "reorder")
def swizzle(
    value: Anything, *, pattern: str = text("One to four of the letters rgba or xyzw.", "x")
) -> Expr:
    """Picks and reorders components: `bgr`, `xy`, `aaaa`."""
    indices = ["xyzwrgba".find(letter) for letter in pattern.strip().lower()]
    if not 1 <= len(indices) <= 4 or -1 in indices:
        raise NodeError(f"pattern {quoted(pattern)} is not 1 to 4 of the letters rgba or xyzw")
    for index in indices:
        if index % 4 >= value.type.size:
            raise NodeError(
                f"pattern {quoted(pattern)} asks for {quoted('xyzwrgba'[index])}, "
                f"but its input is {value.type}"
            )
    return value.swizzle(*(index % 4 for index in indices))


@node("Vector", "separate", "break", "components", "channels")
def split(value: Anything) -> Components:
    """Each component of a vector. For a colour, x, y, z and w are r, g, b and a."""
    return Components(*(value[index] for index in range(value.type.size)))


@node("Vector", "join", "merge", "append", "make", "vec", starts_with={"x": 0, "y": 0})
def combine(x: Part = None, y: Part = None, z: Part = None, w: Part = None) -> Expr:
    """One vector from scalars and vectors, 2 to 4 components in all. Unused inputs are skipped."""
    parts = [part for part in (x, y, z, w) if part is not None]
    count = sum(part.type.size for part in parts)
    if not 2 <= count <= 4:
        types = " + ".join(str(part.type) for part in parts) or "no inputs"
        raise NodeError(f"a vector has 2 to 4 components, and here there are {count} ({types})")
    return parts[0] if len(parts) == 1 else join(*parts)


@node("Vector", "dot product", "inner", "weighted sum")
def dot(a: Float = default(0), b: Float = default(1)) -> Expr:
    """The sum of the products of the components."""
    return apply(ops.DOT, a, b)


@node("Vector", "cross product", "perpendicular")
def cross(a: Vec3 = default([1, 0, 0]), b: Vec3 = default([0, 1, 0])) -> Expr:
    """The cross product."""
    return apply(ops.CROSS, a, b)


@node("Vector", "magnitude", "norm", "radius")
def length(value: Float = default(0)) -> Expr:
    """How long a vector is."""
    return apply(ops.LENGTH, value)


@node("Vector", "between")
def distance(a: Float = default(0), b: Float = default(0)) -> Expr:
    """How far apart two points are."""
    return apply(ops.LENGTH, a - b)


@node("Vector", "unit", "direction", "normalise")
def normalize(value: Float = default(1)) -> Expr:
    """The vector at length 1. A zero vector stays zero."""
    square = apply(ops.DOT, value, value)
    return value * select(square > 0, apply(ops.INVERSE_SQRT, square), 0)


@node("Vector", "bounce", "mirror")
def reflect(incident: Float = default(0), normal: Float = default(0)) -> Expr:
    """The direction after a bounce off a surface with this unit normal."""
    return incident - 2 * apply(ops.DOT, normal, incident) * normal


@node("Vector", "snell", "bend")
def refract(
    incident: Float = default(0),
    normal: Float = default(0),
    eta: OneFloat = default(1),
) -> Expr:
    """The direction past a surface, for unit vectors and a ratio of indices `eta`.

    It is zero where all light is reflected.
    """
    cosine = apply(ops.DOT, normal, incident)
    square = 1 - eta * eta * (1 - cosine * cosine)
    return select(square < 0, 0, eta * incident - (eta * cosine + apply(ops.SQRT, square)) * normal)


@node("Vector", "faceforward", "flip normal")
def face_forward(
    normal: Float = default(0), incident: Float = default(0), reference: Float = default(0)
) -> Expr:
    """The normal if `reference` points against `incident`, and otherwise its opposite."""
    return select(apply(ops.DOT, reference, incident) < 0, normal, -normal)
