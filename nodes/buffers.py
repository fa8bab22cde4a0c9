"""Reading and writing buffers."""

from typing import Annotated, NamedTuple

from kernelgraph.graphs.composites import WireType
from kernelgraph.graphs.datatypes import Scalar, Size
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.access import extent_of, load, look_up, size_of
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.resources import Resource, Role, SharedSize, SizeRule
from kernelgraph.graphs.ir.values import Bundle, Value, reach_of
from kernelgraph.graphs.nodekit import storing
from kernelgraph.graphs.nodekit.nodedef import AnyValue, Index, default, node
from kernelgraph.graphs.nodekit.ports import Accepts
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import file_path, size_rule, text, type_name
from kernelgraph.nodes.dispatch import GROUP_SIZE, GROUPS_ACROSS, KERNEL, launch


class Buffer(NamedTuple):
    element: Value
    length: Expr


class Place(NamedTuple):
    index: Expr  # type: ignore[assignment]  # hides tuple.index
    length: Expr


@node("Buffer", "array", "ssbo", "structured buffer", "particles", "data", "csv")
def buffer_input(
    scope: Scope,
    initial: Annotated[
        Expr | Bundle | None, lambda settings: Accepts.exactly(settings["type"])
    ] = None,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    type: WireType = type_name("The type of each element.", "float"),
    path: str | None = file_path("A .npy or CSV file, relative to the graph."),
    length: SizeRule | None = size_rule("Its length when it has no file and no data.", rank=1),
) -> Buffer:
    """A buffer: from the caller, or else from a file, or else `initial` or zeros.

    `initial` is computed once. `element` is the one at the index that is being computed.
    """
    reach = reach_of(initial) if initial is not None else None
    if length is None and reach and {source.rank for source in reach.domain(1)} == {1}:
        length = SharedSize(reach.domain(1))
    own = Resource(
        name or scope.node, scope.node, Role.INPUT, 1, type, True, size=length, path=path or ""
    )
    buffer = scope.declare(own)
    if initial is not None and length is not None and buffer is not own:
        raise NodeError("another node declares this buffer, so that one takes its initial value")
    storing.start_with(scope, buffer, initial)
    return Buffer(load(scope.builder, buffer), size_of(scope.builder, buffer))


@node("Buffer", "store array", "output buffer", "update in place")
def write_buffer(
    scope: Scope,
    value: AnyValue,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    length: SizeRule | None = size_rule("By default that of the buffers it reads.", rank=1),
    kernel: str | None = KERNEL,
    group_size: Size | None = GROUP_SIZE,
    groups_across: Size | None = GROUPS_ACROSS,
) -> None:
    """An output buffer of its wire's type. Named as an input, it updates that in place.

    An image or a volume is written row after row.
    """
    shape = launch(kernel, group_size, groups_across)
    storing.write_buffer(scope, name or scope.node, value, length, shape)


@node("Buffer", "id", "counter", "range", "arange", "element number")
def index(scope: Scope) -> Place:
    """The element's number, in whatever reads this node. In an image it counts row after row."""
    return Place(scope.builder.place(1), scope.builder.extent(1))


@node("Buffer", "gather", "at", "lookup", "read buffer", "subscript")
def element(value: AnyValue, index: Index = default(0)) -> Value:
    """The value that a wire has at another index. Outside the buffer it is zero."""
    return look_up(value, index.cast(Scalar.INT), "zero")


@node("Buffer", "count", "len", "size")
def buffer_length(scope: Scope, value: AnyValue) -> Expr:
    """How many elements a wire has: as many as the buffers that it is computed from."""
    return extent_of(scope.builder, reach_of(value), 1)
