"""Threads that work together: through shared memory, and by writing to each other's places."""

from dataclasses import replace
from typing import Annotated, NamedTuple

from kernelgraph.graphs.datatypes import TYPES, Scalar, Size, ValueType
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import load, size_of
from kernelgraph.graphs.ir.expr import Expr, Form, apply
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.ir.program import Launch, Mode
from kernelgraph.graphs.ir.resources import FixedSize, Role, SizeRule, counter_of
from kernelgraph.graphs.ir.values import Bundle, Value, partwise, reach_of
from kernelgraph.graphs.nodekit.nodedef import AnyValue, Index, OneBool, default, node
from kernelgraph.graphs.nodekit.ports import ANYTHING, INTEGERS, Accepts
from kernelgraph.graphs.nodekit.scattering import neutral, scattered
from kernelgraph.graphs.nodekit.scope import Scatter, Scope
from kernelgraph.graphs.nodekit.settings import choice, size_rule
from kernelgraph.graphs.nodekit.storing import domain, edge_of, new_buffer, store, threads_reach
from kernelgraph.nodes.dispatch import GROUP_SIZE, KERNEL, built_in, launch

_THREADS = size_rule("How many write; by default one for each element that it reads.", rank=1)


class Appended(NamedTuple):
    out: Value
    length: Expr


@node("Dispatch", "shared memory", "groupshared", "barrier", "shuffle", "lds")
def exchange(scope: Scope, value: AnyValue, local_index: Index = default(0)) -> Value:
    """The value that another thread of the work group has, by its local index.

    It goes through shared memory, with the barrier that this needs. It is zero from a thread that
    the group lacks, or that lies past the end of the data. Set the group size on the write.
    """
    size, wanted = built_in(scope, "WorkGroupSize"), local_index.cast(Scalar.UINT)
    threads = size[0] * size[1] * size[2]
    source = apply(ops.MIN, wanted, threads - 1)

    def taken(part: Expr) -> Expr:
        return select(
            wanted < threads, scope.builder.make(Form.EXCHANGE, part.type, (part, source)), 0
        )

    return partwise(taken, value)


@node(
    "Dispatch",
    "atomic",
    "atomicadd",
    "interlocked",
    "splat",
    "accumulate",
    "write at",
    gathers=True,
)
def scatter(
    scope: Scope,
    at: Annotated[Expr, Accepts(INTEGERS, own_size=True)],
    value: AnyValue = default(1),
    condition: OneBool = default(True),
    base: Annotated[
        Expr | Bundle | None, Accepts(ANYTHING, composites=("struct", "matrix"))
    ] = None,
    *,
    mode: str = choice(
        "How values that meet combine.", ("replace", "add", "min", "max"), "replace"
    ),
    size: SizeRule | None = size_rule("That of the result; by default that of `base`.", rank=1),
    threads: SizeRule | None = _THREADS,
    kernel: str | None = KERNEL,
    group_size: Size | None = GROUP_SIZE,
) -> Value:
    """Each thread writes its value at an index, a pixel or a voxel. Writes outside are dropped.

    `add`, `min` and `max` are atomic, for floats too, though float sums vary with their order.
    With `replace`, any one of the values that meet wins. The result starts from `base`: by
    default zero, or for `min` and `max` the far end of the type's range.

    In a loop it writes in every iteration, and its result has them all, unless that result goes
    on to the loop_end node: then each iteration starts from `base` anew.
    """
    how, rank, kind = Mode(mode), at.type.size, value.type
    if rank > 3:
        raise NodeError(f"input 'at' takes an index, a pixel or a voxel, not {at.type}")
    if how.is_atomic and (not isinstance(kind, ValueType) or kind.scalar is Scalar.BOOL):
        raise NodeError(f"mode {mode!r} takes numbers, not {kind}")
    base = neutral(scope, kind, how) if base is None else base
    room = domain(scope, reach_of(base), size, (rank,), "size")
    if room.rank != rank or counter_of(room):
        has = (
            "a length that is not known beforehand" if counter_of(room) else f"{room.rank} side(s)"
        )
        raise NodeError(f"input 'at' is {at.type}, but the result has {has}")
    over = domain(scope, threads_reach(scope, at, value, condition), threads, (1, 2, 3), "threads")
    place, shape = at.cast(Scalar.INT), launch(kernel, group_size, None)
    result = scattered(scope, scope.node, how, place, value, condition, base, room, over, shape)
    scope.scatters.append(Scatter(scope.stores[-1], place, condition, room))
    return result


@node("Dispatch", "store", "precompute", "memoize", "split kernel", "bake")
def cache(
    scope: Scope,
    value: AnyValue,
    *,
    size: SizeRule | None = size_rule("By default that of what it reads."),
) -> Value:
    """Computes a wire once for each element, in a kernel of its own, and stores it.

    Without it, the compiler chooses whether to store a wire that is read at other places.
    """
    reach = reach_of(value)
    over = domain(scope, reach, size, (2, 1, 3), "size")
    edge = edge_of(scope, over)
    target = new_buffer(scope, scope.node, Role.SCRATCH, value, over, loops=reach.loops, edge=edge)
    store(scope, scope.node, target, value, over, Launch())
    return load(scope.builder, target)


@node("Dispatch", "append buffer", "filter", "compact", "emit", "push")
def append(
    scope: Scope,
    value: AnyValue,
    condition: OneBool = default(True),
    *,
    threads: SizeRule | None = _THREADS,
    kernel: str | None = KERNEL,
    group_size: Size | None = GROUP_SIZE,
) -> Appended:
    """A buffer of the values whose condition holds, in any order.

    Its length stays on the device, where it sizes the kernels that read it.
    """
    over = domain(scope, reach_of(value, condition), threads, (1, 2, 3), "threads")
    name, one, zero = f"{scope.node} count", FixedSize((1,)), scope.builder.number(TYPES["int"], 0)
    loops = reach_of(value, condition).loops
    counter = replace(new_buffer(scope, name, Role.SCRATCH, zero, one, loops=loops), is_single=True)
    target = new_buffer(scope, scope.node, Role.SCRATCH, value, over, counter, loops=loops)
    store(scope, name, counter, zero, one, Launch(), prepares=target)
    shape = launch(kernel, group_size, None)
    store(scope, scope.node, target, value, over, shape, Mode.APPEND, condition=condition)
    return Appended(load(scope.builder, target), size_of(scope.builder, target))
