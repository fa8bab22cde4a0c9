"""What filters are built from: a radius, and a loop over a window of neighbours."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import read_at
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.flow import repeat
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.program import Settled
from kernelgraph.graphs.ir.ranges import Range, ranges_of, value_of
from kernelgraph.graphs.nodekit.scope import Scope

# A line of taps then stays within the iterations that Mesa gives a thread.
MAX_RADIUS = 1024
_INT = TYPES["int"]


class Radius(NamedTuple):
    value: Expr
    most: int

    @property
    def known(self) -> int | None:
        return None if self.value.constant is None else self.most


def radius_of(
    scope: Scope, wanted: Expr, port: str, limit: int = MAX_RADIUS, exact: bool = False
) -> Radius:
    """An int, as the radius of a filter. Below 0 it is 0.

    Where parameters decide it, the shader is made for their values. A live one serves a band of
    radii, unless it must be `exact`, and an export all that the parameters' limits allow.
    """
    reach = wanted.reach
    if reach.ranks or reach.grouped:
        raise NodeError(f"input {quoted(port)} is one number for the whole image, not one a pixel")
    wanted = apply(ops.MAX, wanted, 0)
    now = value_of(wanted, scope.known_values())
    if now is None:
        return Radius(apply(ops.MIN, wanted, limit), limit)
    low = most = int(now[0])
    if most > limit:
        raise NodeError(f"input {quoted(port)} makes a radius of {most}, and the most is {limit}")
    if wanted.constant is None:
        if scope.is_general:
            highest = ranges_of(wanted, scope.parameter_ranges, trusts_floats=True)[0].high
            low, most = 0, int(min(max(highest, most), limit))
        elif scope.is_live and not exact:
            band = max(2, 1 << (most - 1).bit_length())
            low, most = (band // 2 + 1 if band > 2 else 0), min(band, limit)
        scope.settled.append(Settled(scope.node, wanted, low, most))
    if low == most:
        return Radius(scope.builder.number(_INT, most), most)
    return Radius(apply(ops.MIN, wanted, most), most)


def over_offsets(
    radius: Radius, initial: Sequence[Expr], body: Callable[[Expr, Sequence[Expr]], Sequence[Expr]]
) -> list[Expr]:
    """A loop from minus the radius to the radius. `body` is as `repeat` takes it."""

    def iteration(index: Expr, carried: Sequence[Expr]) -> Sequence[Expr]:
        offset = index - radius.value
        offset.builder.facts[offset] = [Range(-radius.most, radius.most)]
        return body(offset, carried)

    return repeat(radius.value * 2 + 1, initial, iteration)


def neighbour(value: Expr, x: Expr | int, y: Expr | int, edge: str) -> Expr:
    """The wire's value so far from the pixel."""
    sides = (value.builder.number(_INT, n) if isinstance(n, int) else n for n in (x, y))
    return read_at(value, value.builder.place(2) + join(*sides), edge)


def separable(
    scope: Scope,
    value: Expr,
    radius: Radius,
    edge: str,
    initial: Sequence[Expr],
    gather: Callable[[Sequence[Expr], Expr, Expr], Sequence[Expr]],
    finish: Callable[..., Expr],
) -> Expr:
    """A filter along the rows, and then down the columns.

    `gather` gets what is carried, an offset and the value there. `finish` gets what was carried.
    """

    def line(wire: Expr, is_row: bool) -> Expr:
        def tap(offset: Expr, carried: Sequence[Expr]) -> Sequence[Expr]:
            near = neighbour(wire, offset, 0, edge) if is_row else neighbour(wire, 0, offset, edge)
            return gather(carried, offset, near)

        return finish(*over_offsets(radius, initial, tap))

    if radius.known == 0:
        return value
    rows = line(value, is_row=True)
    scope.builder.labels.setdefault(rows, (scope.node, "filter", "rows"))
    result = line(rows, is_row=False)
    if result.reach.domain(2):
        scope.builder.edges[result] = edge
    return result
