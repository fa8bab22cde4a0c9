"""Records where a NaN first comes about."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from kernelgraph.graphs.compiler.options import Wires
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Form, apply
from kernelgraph.graphs.ir.functions import select, some
from kernelgraph.graphs.ir.program import Record
from kernelgraph.graphs.ir.resources import Loop, Role
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.watching.tallies import Tally, add_tally
from kernelgraph.graphs.watching.usage import Threads, all_of, phases_of

# They give a NaN only for a NaN.
_HARMLESS = frozenset(
    (
        *(ops.NEGATE, ops.ABS, ops.MIN, ops.MAX, ops.CLAMP, ops.STEP, ops.SIGN, ops.SELECT),
        *(ops.FLOOR, ops.CEIL, ops.TRUNC, ops.ROUND_EVEN, ops.ROUND_TO_8_BITS, ops.ROUND_TO_HALF),
        *(ops.EXP, ops.EXP2, ops.RADIANS, ops.DEGREES, ops.ATAN, ops.LENGTH),
    )
)


class Evidence(IntEnum):
    """The surest first."""

    MADE = 0  # from numbers, or as an input's data
    KEPT = 1  # in a state, which may have it from an earlier step
    FOUND = 2  # in a result whose making cannot be watched, and whose inputs may have had it


class Suspect(NamedTuple):
    evidence: Evidence
    turn: int
    node: str
    cause: str


@dataclass(frozen=True, eq=False)
class NanRecord(Record):
    """Each thread counts for the first of the suspects that has a NaN."""

    tally: Tally
    suspects: tuple[Suspect, ...]


@dataclass(frozen=True)
class NanWatch:
    takes_idle_nodes: bool = False

    def add_to(self, scope: Scope, advancing: Wires, showing: Wires) -> Iterator[NanRecord]:
        turns = {node: turn for turn, node in enumerate(advancing | showing)}
        batches: dict[tuple[Threads, frozenset[Loop]], list[tuple[Suspect, Expr]]] = {}
        for threads in phases_of(scope):
            for expr in threads.gates:
                if threads.can_watch(expr) and (found := _suspect(expr, turns)):
                    flag = some(all_of(scope, [_new_nans(expr), threads.are_used(expr)]))
                    batches.setdefault((threads, expr.reach.loops), []).append((found, flag))
        for (threads, loops), checks in batches.items():
            checks.sort(key=lambda check: check[0][:2])
            first = scope.builder.number(TYPES["int"], len(checks))
            for number in reversed(range(len(checks))):
                first = select(checks[number][1], scope.builder.number(first.type, number), first)
            one = scope.builder.number(TYPES["uint"], 1)
            tally = add_tally(threads, loops, len(checks), first, one, first < len(checks))
            yield NanRecord(tally.counts, tally, tuple(suspect for suspect, _ in checks))


def _suspect(expr: Expr, turns: dict[str, int]) -> Suspect | None:
    if expr.type.scalar is not Scalar.FLOAT:
        return None
    origins = expr.builder.origins.get(expr, set()) & turns.keys()
    node, evidence = min(origins, key=turns.__getitem__, default=""), Evidence.MADE
    if isinstance(expr.op, ops.Op) and expr.op not in _HARMLESS:
        cause = f"its {expr.op.name} makes one"
    elif expr.op is Form.LOAD:
        source = expr.attr.resource
        if source.format and source.format.storage == "8":
            return None
        node, cause = source.node, "its data has one"
        if source.is_state:
            evidence = Evidence.KEPT
        elif source.role is not Role.INPUT:
            evidence, cause = Evidence.FOUND, "its result has one"
    elif expr.op is Form.RESULT and expr.args[0].op is not Form.BRANCH:
        evidence, cause = Evidence.FOUND, "its result has one"
        if expr.args[0].op is Form.CODE and not expr.args[0].attr.resources:
            evidence, cause = Evidence.MADE, "its code makes one"
    elif expr.op in (Form.CONSTANT, Form.UNIFORM) and (label := expr.builder.labels.get(expr)):
        if expr.constant is not None and (expr.constant == expr.constant).all():
            return None
        node, cause = label[0], "its value is one"
    else:
        return None
    return Suspect(evidence, turns[node], node, cause) if node in turns else None


def _new_nans(expr: Expr) -> Expr:
    is_code = expr.op is Form.RESULT and expr.args[0].op is Form.CODE
    args = expr.args[0].args if is_code else expr.args if isinstance(expr.op, ops.Op) else ()
    new = apply(ops.IS_NAN, expr)
    for arg in (arg for arg in args if arg.type.scalar is Scalar.FLOAT):
        had = apply(ops.IS_NAN, arg)
        is_mixing = is_code or expr.op is ops.CROSS or arg.type.size != expr.type.size
        new = apply(ops.AND, new, apply(ops.NOT, some(had) if is_mixing else had))
    return new
