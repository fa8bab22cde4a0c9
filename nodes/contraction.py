"""The product of two matrices that are held as images."""

from collections.abc import Sequence

from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir.access import extent_of, read_at
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.flow import repeat
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.resources import Side, SidesSize
from kernelgraph.graphs.nodekit.nodedef import AnyFloats, node
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.sizing import sized
from kernelgraph.nodes.framing import image_size

_MISMATCH = "input 'a' has {} column(s) and 'b' has {} row(s), but they must be as many"


@node("Parallel", "matrix multiply", "matrix product", "gemm")
def matmul(scope: Scope, a: AnyFloats, b: AnyFloats) -> Expr:
    """The matrix product of `a`, M rows by K columns, and `b`, K rows by N columns.

    Each is held as an image. Of a vector, such as a colour, it takes the first component.
    """
    builder, a, b = scope.builder, a[0], b[0]
    of_a, of_b = image_size(scope, a, "a"), image_size(scope, b, "b")
    x, y = builder.place(2)[0], builder.place(2)[1]

    def add_term(k: Expr, total: Sequence[Expr]) -> list[Expr]:
        return [total[0] + read_at(a, join(k, y), "clamp") * read_at(b, join(x, k), "clamp")]

    terms = extent_of(builder, a.reach, 2)[0]
    (product,) = repeat(terms, [builder.number(TYPES["float"], 0)], add_term)
    size = SidesSize((Side(of_b, 0), Side(of_a, 1)), (Side(of_a, 0), Side(of_b, 1), _MISMATCH))
    return sized(scope, product, size)
