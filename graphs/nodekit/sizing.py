"""Transient storage, and with it wires that have a size of their own, as a resized image has."""

from dataclasses import replace

from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.formats import lossless_format
from kernelgraph.graphs.ir.expr import Expr, Form, Part
from kernelgraph.graphs.ir.program import Launch
from kernelgraph.graphs.ir.resources import Resource, Role, SizeRule, counter_of
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.storing import as_pixel, store


def new_transient(name: str, node: str, value: Expr, size: SizeRule) -> Resource:
    """A texture where it can be one, as those hold more and cache a neighbourhood better."""
    kind = value.type.of(Scalar.UINT) if value.type.scalar is Scalar.BOOL else value.type
    made = Resource(name, node, Role.SCRATCH, size.rank, kind, True, None, size, counter_of(size))
    if size.rank > 1:
        made = replace(made, element=kind.sized(4), is_buffer=False, format=lossless_format(kind))
    return replace(made, edge="clamp", loops=value.reach.loops, is_transient=True)


def held_as(target: Resource, value: Expr) -> Expr:
    held = value.cast(target.scalar)
    return as_pixel(held, target.format) if target.format else held


def load_transient(target: Resource, place: Expr, kind: ValueType) -> Expr:
    assert isinstance(target.element, ValueType)
    loaded = place.builder.make(Form.LOAD, target.element, (place,), Part(target, 0))
    return loaded.swizzle(*range(kind.size)).cast(kind.scalar)


def sized(scope: Scope, value: Expr, size: SizeRule, name: str | None = None) -> Expr:
    """An image of this size, whose pixels are `value`. It is stored only where that is needed."""
    target = new_transient(name or scope.node, scope.node, value, size)
    # Its size must be known without it.
    scope.builder.sizes[target] = scope.extent(size, "size")
    reason = (
        "it stores an image with a size of its own, for readers that cannot compute it in place"
    )
    store(scope, target.name, target, held_as(target, value), size, Launch(), reason=reason)
    return load_transient(target, scope.builder.place(size.rank), value.type)
