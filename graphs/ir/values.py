"""What a wire carries. A struct or a matrix is only a bundle of expressions, one for each part.

So an unused field is never loaded, and an unchanged one never stored.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import TypeAlias, TypeVar, cast

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.ir.expr import Expr, Reach


@dataclass(frozen=True, eq=False)
class Bundle:
    type: Composite
    parts: tuple["Value", ...]

    @property
    def by_name(self) -> dict[str, "Value"]:
        return {name: part for (name, _), part in zip(self.type.fields, self.parts, strict=True)}


Value: TypeAlias = Expr | Bundle
V = TypeVar("V", bound=Value)


def flatten(value: Value) -> list[Expr]:
    """Its expressions, in the order of its type's leaves."""
    if isinstance(value, Expr):
        return [value]
    return [expr for part in value.parts for expr in flatten(part)]


def assemble(kind: WireType, exprs: Iterable[Expr]) -> Value:
    pending = iter(exprs)
    if isinstance(kind, Composite):
        return Bundle(kind, tuple(assemble(field, pending) for _, field in kind.fields))
    return next(pending)


def partwise(function: Callable[..., Expr], first: V, *others: Value) -> V:
    return cast(V, assemble(first.type, map(function, flatten(first), *map(flatten, others))))


def reach_of(*values: Value) -> Reach:
    return reduce(or_, (expr.reach for value in values for expr in flatten(value)))
