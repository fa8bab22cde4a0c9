"""What the nodes share that make a value from a place alone."""

from typing import Annotated

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.nodes.sampling import position

At = Annotated[Expr | None, Accepts((Scalar.FLOAT,))]
FlatAt = Annotated[Expr | None, Accepts((Scalar.FLOAT,), 2)]


def located(scope: Scope, at: Expr | None, *others: Expr) -> list[Expr]:
    """`at`, or else the reader's uv, and then the other inputs at its size."""
    place: Expr = position.function(scope).uv if at is None else at
    size = max(value.type.size for value in (place, *others))
    if size > place.type.size:
        raise NodeError(
            f"an input has {size} components, but 'at' has no wire, so it is the uv and has 2"
        )
    return [place, *(value.to(value.type.sized(size)) for value in others)]
