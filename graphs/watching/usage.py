"""Which threads compute each expression, and under which conditions its value counts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TypeAlias

from kernelgraph.graphs.compiler.liveness import live_stores
from kernelgraph.graphs.compiler.stages import rule_of
from kernelgraph.graphs.composites import WireType
from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, Form, apply, postorder
from kernelgraph.graphs.ir.flow import sides_of
from kernelgraph.graphs.ir.functions import some
from kernelgraph.graphs.ir.program import Launch, Mode, Store
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    Resource,
    Role,
    SharedSize,
    SizeRule,
    are_equal,
)
from kernelgraph.graphs.ir.values import Value, flatten
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.storing import images_read_by_pixel, store

# Flags, each with the value that it must have.
_Gates: TypeAlias = frozenset[tuple[Expr, bool]]
_OPEN: _Gates = frozenset()


@dataclass(eq=False)
class Threads:
    """Those of one size, which run whenever `owner` is made."""

    scope: Scope
    owner: Resource
    over: SizeRule
    launch: Launch = Launch()
    roots: list[tuple[Expr, _Gates]] = field(default_factory=list)

    @cached_property
    def gates(self) -> dict[Expr, _Gates]:
        """For all that they compute, in order: the flags that every use of it lies behind."""
        order, found = postorder(root for root, _ in self.roots), dict[Expr, _Gates]()

        def use(expr: Expr, gates: _Gates) -> None:
            if gates:
                loops = expr.reach.loops
                gates = frozenset(each for each in gates if each[0].reach.loops <= loops)
            found[expr] = found.get(expr, gates) & gates

        for root, gates in self.roots:
            use(root, gates)
        for expr in reversed(order):
            gates = found[expr]
            if not isinstance(expr.op, ops.Op) or expr.op.reduces or expr.op is ops.CROSS:
                gates = frozenset(each for each in gates if each[0].type.size == 1)
            for arg, own in zip(expr.args, _gates_of_args(expr), strict=False):
                use(arg, gates | own)
        return {expr: found[expr] for expr in order}

    def is_used(self, expr: Expr) -> Expr:
        """False where a branch or a select passes over all of it."""
        return some(self.are_used(expr))

    def are_used(self, expr: Expr) -> Expr:
        """The same for each component."""
        gates = self.gates.get(expr, _OPEN)
        flags = [
            flag if wanted else apply(ops.NOT, flag)
            for flag, wanted in sorted(gates, key=lambda gate: (self._ranks[gate[0]], gate[1]))
        ]
        return all_of(self.scope, flags)

    @cached_property
    def _ranks(self) -> dict[Expr, int]:
        return {expr: rank for rank, expr in enumerate(self.gates)}

    def can_watch(self, expr: Expr) -> bool:
        """A loop inside one node takes no stores."""
        return expr.reach.loops <= self.scope.zones.keys()

    def placing(self, *values: Value) -> object:
        """What `position` means along a buffer: only a stated length follows an image's pixels."""
        if self.over.rank > 1:
            return None
        # What they compute anyway is counted already, and a walk for each wire would be quadratic.
        idle = (leaf for value in values for leaf in flatten(value) if leaf not in self.gates)
        images = self._images | images_read_by_pixel(idle)
        return (isinstance(self.over, SharedSize), min(images)) if images else None

    @cached_property
    def _images(self) -> set[Resource]:
        return images_read_by_pixel(root for root, _ in self.roots)

    def new_record(self, element: WireType, length: int) -> Resource:
        name, size = f"record {len(self.scope.stores)}", FixedSize((length,))
        return Resource(
            name, self.owner.node, Role.SCRATCH, 1, element, True, size=size, is_record=True
        )

    def record(self, target: Resource, mode: Mode, at: Expr, value: Value, when: Expr) -> None:
        scope = self.scope
        scope.builder.node = self.owner.node
        own = [root for root, _ in self.roots] if self.placing() else []
        store(
            scope,
            target.name,
            target,
            value,
            self.over,
            self.launch,
            mode,
            at=at,
            condition=when,
            alongside=own,
        )
        scope.builder.node = None
        scope.stores[-1] = replace(scope.stores[-1], beside=self.owner)


def all_of(scope: Scope, flags: list[Expr]) -> Expr:
    if not flags:
        return scope.builder.number(TYPES["bool"], True)
    return reduce(lambda one, other: apply(ops.AND, one, other), flags)


def _gates_of_args(expr: Expr) -> list[_Gates]:
    if not expr.args or expr.args[0].constant is not None:
        return [_OPEN] * len(expr.args)
    flag = expr.args[0] if expr.args[0].repeated is None else expr.args[0].repeated
    on, off = (frozenset({(flag, wanted)}) for wanted in (True, False))
    if expr.op is Form.BRANCH:
        return [_OPEN, *[on] * len(sides_of(expr)[0]), *[off] * len(sides_of(expr)[1])]
    by_op: dict[object, list[_Gates]] = {ops.SELECT: [on, off], ops.AND: [on], ops.OR: [off]}
    return [_OPEN, *by_op.get(expr.op, [_OPEN] * len(expr.args))]


@dataclass(frozen=True)
class Phases:
    """The threads of a program by when they run. The last stores' come first."""

    showing: list[Threads]
    advancing: list[Threads]
    setting_up: list[Threads]

    def __iter__(self) -> Iterator[Threads]:
        return iter((*self.setting_up, *self.advancing, *self.showing))


def phases_of(scope: Scope) -> Phases:
    results = [output.resource for output in scope.outputs.values()]
    return Phases(
        _threads(scope, [each for each in results if not each.is_state]),
        _threads(scope, [each for each in results if each.is_state]),
        [each for source in scope.inputs.values() for each in _threads(scope, [source])],
    )


def _threads(scope: Scope, wanted: list[Resource]) -> list[Threads]:
    found: list[Threads] = []
    pending: list[tuple[Threads, Expr]] = []

    def add(over: SizeRule, launch: Launch, roots: list[tuple[Expr, _Gates]]) -> Threads:
        new = Threads(scope, wanted[0], over, launch, list(roots))
        alike = (each for each in found if each.launch == launch and are_equal(each.over, over))
        threads = next((each for each in alike if each.placing() == new.placing()), new)
        if threads is new:
            found.append(new)
        else:
            threads.roots += roots
            # Only under a stated size are loads kept in bounds.
            if not isinstance(over, SharedSize):
                threads.over = over
        pending.extend((threads, root) for root, _ in roots)
        return threads

    for each in reversed(live_stores(scope, wanted)):
        roots = _roots_of(scope, each)
        is_grouped = any(root.reach.grouped for root, _ in roots)
        threads = add(each.over, replace(each.launch, name=None) if is_grouped else Launch(), roots)
        if isinstance(threads.over, SharedSize):
            # The earliest, or a record in a loop could measure what waits for that loop.
            threads.over = each.over
    seen: set[tuple[Threads, Expr]] = set()
    while pending:
        threads, expr = item = pending.pop()
        if item not in seen:
            seen.add(item)
            pending += [(threads, arg) for arg in expr.args]
            if expr.op is Form.READ and (over := _size_of_read(scope, expr, threads.over)):
                add(over, Launch(), [(expr.attr, _OPEN)])
    return found


def _roots_of(scope: Scope, made: Store) -> list[tuple[Expr, _Gates]]:
    operands = scope.unguarded[made]
    loops = scope.around(loop for each in operands for loop in each.reach.loops)
    folds = (scope.zones[loop].fold for loop in sorted(loops))
    roots = [(fold, _OPEN) for fold in folds if fold is not None]
    if made.condition is None or operands[-1].constant is not None:
        return [*roots, *((each, _OPEN) for each in operands)]
    gate = frozenset({(operands[-1], True)})
    return [*roots, (operands[-1], _OPEN), *((each, gate) for each in operands[:-1])]


def _size_of_read(scope: Scope, read: Expr, readers: SizeRule) -> SizeRule | None:
    if sources := read.attr.reach.domain(read.args[0].type.size):
        return SharedSize(sources)
    return rule_of(read.args[1], readers, scope.uniforms)
