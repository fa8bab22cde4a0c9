"""Makes one node do its work twice, with the same result, so that timing shows what it costs.

Leaving a node out would change its readers' data, and with that their loops, branches and reads.
"""

from collections.abc import Iterable

from kernelgraph.graphs.composites import is_link
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import COMPOUND, LEAVES, Expr, Form, apply, postorder
from kernelgraph.graphs.ir.values import Value, flatten, partwise, reach_of
from kernelgraph.graphs.nodekit.scope import Scope

ZERO = (".profile", "zero")
_NO_WORK = (*LEAVES, Form.SIZE, Form.SWIZZLE, Form.CONSTRUCT)


def doubled(scope: Scope, inputs: Iterable[Value], results: dict[str, Value]) -> dict[str, Value]:
    """The results, each made to depend on a second computation of itself."""
    given = {leaf for value in inputs for leaf in flatten(value)}
    if any(is_link(value.type) for value in results.values()):
        return results
    roots = [leaf for value in results.values() for leaf in flatten(value)]
    # A loop's end runs the whole loop again, and so takes in its body.
    loops = reach_of(*roots).loops if roots else frozenset()
    earlier = set(postorder(given))
    given = {leaf for leaf in given if leaf.reach.loops <= loops}

    def inside(expr: Expr) -> tuple[Expr, ...]:
        is_own_element = expr.op is Form.LOAD and expr.args[0].op is Form.PLACE
        is_before = expr in earlier and expr.reach.loops <= loops
        return () if expr in given or is_own_element or is_before else expr.args

    order = postorder(roots, inside)
    if not any(inside(expr) and expr.op not in _NO_WORK for expr in order):
        return results
    # The driver cannot know that it is zero, so it cannot merge the two computations.
    zero = scope.clock(ZERO, TYPES["uint"], "0")
    again: dict[Expr, Expr] = {}
    for expr in order:
        if args := inside(expr):
            # The size that a wire is read over must stay recognisable.
            kept = args[1:] if expr.op is Form.READ else ()
            copies = (*(again[arg] for arg in args[: len(args) - len(kept)]), *kept)
            again[expr] = scope.builder.make(expr.op, expr.type, copies, expr.attr)
        else:
            is_fixed = expr.op in (Form.CONSTANT, *COMPOUND)
            again[expr] = expr if is_fixed else _from_bits(_bits(expr) ^ zero, expr)

    def merged(first: Expr) -> Expr:
        if not inside(first):
            return first
        return _from_bits(_bits(first) | (_bits(again[first]) & zero), first)

    return {port: partwise(merged, value) for port, value in results.items()}


def _bits(expr: Expr) -> Expr:
    is_float = expr.type.scalar is Scalar.FLOAT
    return apply(ops.FLOAT_TO_BITS, expr) if is_float else expr.cast(Scalar.UINT)


def _from_bits(bits: Expr, like: Expr) -> Expr:
    is_float = like.type.scalar is Scalar.FLOAT
    return apply(ops.BITS_TO_FLOAT, bits) if is_float else bits.cast(like.type.scalar)
