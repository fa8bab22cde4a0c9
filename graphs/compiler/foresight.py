"""What a driver's compiler can tell of a value from the text alone."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Form, postorder

T = TypeVar("T")
EXTREMES = (ops.MIN, ops.MAX, ops.CLAMP)
MOVES = (Form.SWIZZLE, Form.CONSTRUCT)


class Bound(NamedTuple):
    """Of one component. Unlike a Range, it is finite on a side only where no NaN can come out."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def is_settled(self) -> bool:
        return self.low == self.high and math.copysign(1, self.low) == math.copysign(1, self.high)


class _Trait(Generic[T]):
    """Works out a rule once for each expression, from what it gave for that one's sources."""

    def __init__(
        self, sources: Callable[[Expr], Sequence[Expr]], rule: Callable[[Expr, list[T]], T]
    ) -> None:
        self._sources, self._rule = sources, rule
        self.known: dict[Expr, T] = {}

    def __call__(self, root: Expr) -> T:
        known, sources = self.known, self._sources
        for expr in postorder([root], lambda each: () if each in known else sources(each)):
            if expr not in known:
                known[expr] = self._rule(expr, [known[each] for each in sources(expr)])
        return known[root]


class Foresight:
    def __init__(self) -> None:
        self.bounds = _Trait(_bounded_by, _bounds)
        # Whether its components are all the same.
        self.is_even = _Trait(_componentwise, _is_even)
        self.has_flag = _Trait[bool](_moved, lambda expr, args: any(args) or _is_flag(expr))
        self.has_negation = _Trait[bool](_moved, lambda expr, args: any(args) or _negates(expr))


def _moved(expr: Expr) -> Sequence[Expr]:
    """Those whose components it only passes on."""
    if expr.op is Form.READ:
        return (expr.attr,)
    return expr.args if expr.op in MOVES and expr.args[0].type.scalar is expr.type.scalar else ()


def _bounded_by(expr: Expr) -> Sequence[Expr]:
    is_mirrored = expr.op is ops.NEGATE and expr.type.scalar is Scalar.FLOAT
    return expr.args if is_mirrored or expr.op in EXTREMES else _moved(expr)


def _bounds(expr: Expr, args: list[list[Bound]]) -> list[Bound]:
    if (known := expr.constant) is not None:
        return [Bound() if math.isnan(each) else Bound(each, each) for each in known.tolist()]
    if not args:
        return [Bound()] * expr.type.size
    if expr.op is Form.SWIZZLE:
        return [args[0][at] for at in expr.attr]
    if expr.op is ops.NEGATE:
        return [Bound(-high, -low) for low, high in args[0]]
    if expr.op is ops.CLAMP:
        return _ends(min, _ends(max, args[0], args[1]), args[2])
    if expr.op in EXTREMES:
        return _ends(min if expr.op is ops.MIN else max, *args)
    joined = [each for arg in args for each in arg]
    return joined * (expr.type.size // len(joined))


def _ends(pick: Callable[[float, float], float], *sides: list[Bound]) -> list[Bound]:
    return [Bound(pick(a.low, b.low), pick(a.high, b.high)) for a, b in zip(*sides, strict=True)]


def _componentwise(expr: Expr) -> Sequence[Expr]:
    """The vectors of whose components it is made, each on its own."""
    is_cast = expr.op is Form.CONSTRUCT and len(expr.args) == 1
    is_own = is_cast or expr.op is Form.SWIZZLE or isinstance(expr.op, ops.Op)
    return expr.args if is_own and expr.op is not ops.CROSS and expr.repeated is None else ()


def _is_even(expr: Expr, args: list[bool]) -> bool:
    picks_one = expr.op is Form.SWIZZLE and len(set(expr.attr)) == 1
    return picks_one or expr.repeated is not None or (bool(args) and all(args))


def _is_flag(number: Expr) -> bool:
    """Whether it is 0 or 1 by a comparison."""
    is_cast = number.op is Form.CONSTRUCT and number.args[0].type.scalar is Scalar.BOOL
    return is_cast or number.op is ops.STEP


def _negates(whole: Expr) -> bool:
    """A flag counts, as NVIDIA's true is -1."""

    def holds(expr: Expr, number: int) -> bool:
        return (known := expr.constant) is not None and number in known.view(np.int32)

    if whole.op is ops.SUBTRACT:
        return holds(whole.args[0], 0)
    if whole.op is ops.MULTIPLY:
        return any(holds(arg, -1) for arg in whole.args)
    if whole.op in (ops.MODULO, ops.FLOOR_DIVIDE):  # their helpers end in a negation
        return (divisor := whole.args[1].constant) is not None and bool((divisor < 0).any())
    return whole.op in (ops.NEGATE, ops.SIGN) or _is_flag(whole)
