"""Finds the reads that neighbouring pixels can share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.access import size_of, wanted_place
from kernelgraph.graphs.ir.expr import COMPOUND, Expr, Form, postorder
from kernelgraph.graphs.ir.flow import Fold, index_of
from kernelgraph.graphs.ir.ranges import ranges_of

# By how much each component changes. None is by an amount that varies.
_Drift: TypeAlias = tuple[int, ...] | None
_STEPS = ((1, 0), (0, 1))
# Each pixel of a run has its own in registers.
_MOST_WORDS = 8
_SHORTEST_PRODUCT = 32


class Slide(NamedTuple):
    """A loop in which a pixel needs, one iteration later, what the next pixel along needs now."""

    fold: Expr
    axis: int
    taps: tuple[Expr, ...]
    # Whether its body does, apart from the taps.
    uses_pixel: bool

    @property
    def words(self) -> int:
        """What each pixel of a run holds in registers."""
        return sum(expr.type.size for expr in (*self.taps, *Fold.of(self.fold).carried))


class Product(NamedTuple):
    """A loop that sums `left * right`, where a row shares `left` and a column shares `right`."""

    fold: Expr
    left: Expr
    right: Expr


class Column(NamedTuple):
    """Reads of one thing, by how far each lies below the first. The next pixel down shares most."""

    reads: Mapping[int, Expr]

    @property
    def height(self) -> int:
        return max(self.reads) + 1


def slide_of(fold: Expr, axis: int) -> Slide | None:
    if not _is_plain(fold):
        return None
    parts, index = Fold.of(fold), index_of(fold.builder, fold.attr[0])
    drifts = _drifts(parts.following, {fold.builder.place(2): _STEPS[axis], index: (-1,)})

    def is_tap(expr: Expr) -> bool:
        return _is_still(drifts[expr]) and _reads_in(expr, index)

    reached = postorder(parts.following, lambda expr: () if is_tap(expr) else expr.args)
    taps = tuple(filter(is_tap, reached))
    words = (sum(expr.type.size for expr in each) for each in (taps, parts.carried))
    if not taps or max(words) > _MOST_WORDS:
        return None
    return Slide(fold, axis, taps, any(expr.op is Form.PLACE for expr in reached))


def product_of(fold: Expr) -> Product | None:
    parts = Fold.of(fold)
    if len(parts.carried) != 1 or parts.carried[0].type.size > 1 or not _is_plain(fold):
        return None
    (total,), (following,), count = parts.carried, parts.following, parts.count.constant
    terms = [arg for arg in following.args if arg is not total]
    if following.op is not ops.ADD or len(terms) != 1 or terms[0].op is not ops.MULTIPLY:
        return None
    factors, index = terms[0].args, index_of(fold.builder, fold.attr[0])
    if (count is not None and count[0] < _SHORTEST_PRODUCT) or parts.initial[0].reach.ranks:
        return None
    across, down = (_drifts(factors, {fold.builder.place(2): step}) for step in _STEPS)
    for left, right in (factors, factors[::-1]):
        is_shared = _is_still(across[left]) and _is_still(down[right])
        if is_shared and _reads_in(left, index) and _reads_in(right, index):
            return Product(fold, left, right)
    return None


def _is_plain(fold: Expr) -> bool:
    """Whether all pixels run it equally often, and it holds no other loop, branch or code."""
    parts = Fold.of(fold)
    if parts.until is not None or parts.count.reach.ranks or fold.reach.grouped:
        return False
    is_nested = any(not loop.is_stored for loop in fold.reach.loops)
    return not is_nested and all(expr.op not in COMPOUND for expr in postorder(fold.args))


def _reads_in(root: Expr, index: Expr) -> bool:
    """Whether it reads at a place that changes with the iteration, from what does not."""
    loop = index.attr
    if loop not in root.reach.loops:
        return False
    reads = [
        e for e in postorder([root]) if e.op in (Form.LOAD, Form.READ) and loop in e.reach.loops
    ]
    return bool(reads) and not any(e.op is Form.READ and e.args[2:] for e in reads)


def _is_still(drift: _Drift) -> bool:
    return drift is not None and not any(drift)


def _drifts(roots: Sequence[Expr], moves: Mapping[Expr, tuple[int, ...]]) -> dict[Expr, _Drift]:
    found: dict[Expr, _Drift] = {}
    for expr in postorder(roots):
        known = [drift for arg in expr.args if (drift := found[arg]) is not None]
        if expr in moves:
            found[expr] = moves[expr]
        elif expr.op in (Form.PLACE, Form.CARRIED) or len(known) < len(expr.args):
            found[expr] = None
        elif not any(map(any, known)):
            found[expr] = (0,) * expr.type.size
        else:
            found[expr] = _moved(expr, known) if expr.type.scalar is Scalar.INT else None
    return found


def _moved(expr: Expr, args: list[tuple[int, ...]]) -> _Drift:
    if expr.op is Form.SWIZZLE:
        return tuple(args[0][index] for index in expr.attr)
    if expr.op is Form.CONSTRUCT:
        joined = sum(args, ())
        return joined * (expr.type.size // len(joined))
    if expr.op is ops.ADD or expr.op is ops.SUBTRACT:
        sign = 1 if expr.op is ops.ADD else -1
        return tuple(a + sign * b for a, b in zip(*args, strict=True))
    for drift, factor in zip(args, expr.args[::-1], strict=True) if expr.op is ops.MULTIPLY else ():
        if (known := factor.constant) is not None:
            return tuple(a * b for a, b in zip(drift, known.tolist(), strict=True))
    return None


def columns_of(steps: Iterable[Expr]) -> tuple[Column, ...]:
    """The reads among these that lie at fixed offsets, one close below the other."""
    lines: dict[Hashable, dict[int, Expr]] = {}
    for expr in steps:
        if found := _fixed_read(expr):
            lines.setdefault(found[0], {})[found[1]] = expr
    columns: list[dict[int, Expr]] = []
    for line in lines.values():
        for down in sorted(line):
            if not any(down - gap in line for gap in (1, 2)):
                columns.append({})
                top = down
            columns[-1][down - top] = line[down]
    return tuple(Column(reads) for reads in columns if len(reads) > 1)


def _fixed_read(expr: Expr) -> tuple[Hashable, int] | None:
    """What it has in common with the others of its column, and how far down it reads."""
    if expr.op not in (Form.LOAD, Form.READ) or expr.args[0].type.size != 2:
        return None
    extent = expr.args[1] if expr.op is Form.READ else size_of(expr.builder, expr.attr.resource)
    place, edge = wanted_place(expr.args[0], extent)
    if place is expr.args[0] or place.reach.sources or extent.reach.ranks:
        return None
    x, y = ranges_of(place, {})
    if (x.along, y.along) != _STEPS or x.low != x.high or y.low != y.high:
        return None
    return (expr.attr, expr.args[1:], edge, x.low), int(y.low)
