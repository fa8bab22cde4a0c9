"""Switches NVIDIA's algebra off in the kernels that it could get wrong.

Its OpenGL compiler takes a constant out of a sum of swizzled products, and spoils the constant
where the swizzle changes the length: `(a * 8.0).z + (b * 8.0).z` comes out as 0. `precise` does
not stop it. Quotients, logarithms and `a + a` are such products too, also across functions, so
any computed vector counts as one here.
"""

from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import LEAVES, Expr, Form

_SWITCH = "#pragma optionNV(fastmath off)  // or NVIDIA gives 0 for (a * 8.0).z + (b * 8.0).z"


def fast_math_lines(kernel: Kernel) -> list[Line]:
    picks = [pick for expr in kernel.expressions if (pick := _picked(expr))]
    moves = any(taken != tuple(range(len(taken))) for taken, _ in picks)
    # The driver joins a swizzle that only reorders with a later one that drops or repeats.
    resizes = any(sorted(taken) != list(range(size)) for taken, size in picks)
    return [Line(_SWITCH)] * bool(kernel.calls or (moves and resizes))


def _picked(expr: Expr) -> tuple[tuple[int, ...], int] | None:
    """The components that it takes of a computed vector of floats, and how many that has."""
    if expr.type.scalar is not Scalar.FLOAT or not any(map(_is_computed, expr.args)):
        return None
    size = expr.args[0].type.size
    if expr.op is Form.SWIZZLE:
        return expr.attr, size
    if expr.op in (ops.DOT, ops.MULTIPLY):
        for factor in (arg.constant for arg in expr.args):
            if factor is not None and not factor.all():
                return tuple(factor.nonzero()[0].tolist()), size
    return None


def _is_computed(expr: Expr) -> bool:
    while expr.op in (Form.READ, Form.SWIZZLE):
        expr = expr.attr if expr.op is Form.READ else expr.args[0]
    return expr.op not in (*LEAVES, Form.LOAD)
