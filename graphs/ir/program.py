"""A whole graph in IR: what it takes, what it stores, and what it gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from kernelgraph.graphs.datatypes import Array, Scalar, Size, ValueType
from kernelgraph.graphs.formats import Format
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.ranges import value_of
from kernelgraph.graphs.ir.resources import Loop, Resource, Role, SizeRule

# A parameter's name, or the (node, port) of a number that the editor or the runtime sets.
UniformKey: TypeAlias = str | tuple[str, str]
# The runtime sets these. No node's id starts with a dot.
SECONDS, FRAME, SUBSTEP = ((".clock", name) for name in ("seconds", "frame", "substep"))
CLOCK = frozenset({SECONDS, FRAME, SUBSTEP})


@dataclass(frozen=True)
class Timing:
    # Steps for each second of the simulation's time.
    rate: float = 60
    substeps: int = 1


@dataclass(frozen=True, eq=False)
class Uniform:
    key: UniformKey
    node: str
    type: ValueType
    default: Array
    # For a size that a shader cannot ask a resource for.
    follows: SizeRule | None = None
    # What it holds, if it changes from one dispatch to another.
    counts: str = ""


Uniforms: TypeAlias = Mapping[UniformKey, Uniform]


@dataclass(frozen=True)
class Launch:
    """What a user has set about the kernel of a store."""

    name: str | None = None
    group_size: Size | None = None
    groups_across: int | None = None


class Mode(Enum):
    """Where a thread's value goes: to its own element, to the one at an index, or to the end."""

    OWN = "own"
    REPLACE = "replace"
    ADD = "add"
    MIN = "min"
    MAX = "max"
    APPEND = "append"
    SWEPT = "swept"  # as its sweep says

    @property
    def is_atomic(self) -> bool:
        return self in (Mode.ADD, Mode.MIN, Mode.MAX)


def neutral_of(scalar: Scalar, mode: Mode) -> float:
    """Zero, or for `min` and `max` the far end of the type's range."""
    ends = {Scalar.INT: (2**31 - 1, -(2**31)), Scalar.UINT: (2**32 - 1, 0)}
    greatest, least = ends.get(scalar, (math.inf, -math.inf))
    return {Mode.MIN: greatest, Mode.MAX: least}.get(mode, 0)


# A sweep has so many work groups at most, and sorts by so many digits at a time.
PARTS, DIGITS = 512, 16
# They take half of the shared memory, so that several groups can run at once.
MOST_BINS = 4096


class Pass(Enum):
    """What a sweep stores. In one, each of a few work groups takes a part of the elements."""

    REDUCE = auto()  # for each part, all its values combined
    BINS = auto()  # what an atomic sum would, but by way of shared memory
    SCAN = auto()  # running totals
    COUNT = auto()  # for each part, how often each digit occurs
    PARTITION = auto()  # the values in the order of their digits `at`, and else in their own


class Sweep(NamedTuple):
    kind: Pass
    combines: Mode = Mode.ADD
    # A load of what the REDUCE before a SCAN has stored, or the COUNT before a PARTITION.
    totals: Expr | None = None
    is_exclusive: bool = False
    # Of a REDUCE: whether its parts follow one another, as a SCAN needs them to.
    is_in_order: bool = False


@dataclass(frozen=True, eq=False)
class Store:
    """One thread for each element of `over` puts a value into `target`."""

    name: str
    node: str
    target: Resource
    # One for each leaf of the target's element.
    values: tuple[Expr, ...]
    over: SizeRule
    extent: Expr
    launch: Launch = Launch()
    mode: Mode = Mode.OWN
    at: Expr | None = None
    condition: Expr | None = None
    # The scratch that it is run for the sake of, just before the store that makes that.
    prepares: Resource | None = None
    # The stored loops in which it runs, outermost first.
    within: tuple[Loop, ...] = ()
    # The loops of a thread, outermost first, in each iteration of which it happens.
    folds: tuple[Expr, ...] = ()
    sweep: Sweep | None = None
    # For a debugger's store, the resource that it runs whenever that is made.
    beside: Resource | None = None
    # Placement sets these: the wires that it reads from tiles, the resources that must be of one
    # size with the node that needs it, and why it was made.
    tiled: frozenset[Expr] = frozenset()
    alike: tuple[tuple[frozenset[Resource], str], ...] = ()
    reason: str = ""

    @property
    def operands(self) -> list[Expr]:
        return [*self.values, *(each for each in (self.at, self.condition) if each is not None)]

    @property
    def roots(self) -> list[Expr]:
        totals = self.sweep.totals if self.sweep else None
        return [*self.operands, *self.folds, *([] if totals is None else [totals])]

    @property
    def may_collide(self) -> bool:
        """Whether it is a plain scatter, or the race that decides one."""
        is_race = self.mode is Mode.MAX and self.target.is_race
        return is_race or (self.mode is Mode.REPLACE and not self.target.is_record)

    @property
    def written(self) -> list[Resource]:
        counter = self.target.counter if self.mode is Mode.APPEND else None
        return [self.target, counter] if counter else [self.target]


@dataclass(frozen=True, eq=False)
class Repeat:
    """A stored loop."""

    loop: Loop
    count: Expr
    # Each iteration reads the first of a pair and writes the second. They swap before it.
    pairs: tuple[tuple[Resource, Resource], ...]


@dataclass(frozen=True)
class Settled:
    """A radius that parameters decide, and the values of it that a program is made for."""

    node: str
    radius: Expr
    low: int
    high: int


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    node: str
    resource: Resource
    # The inputs that it is made from.
    sources: frozenset[Resource]

    @property
    def result(self) -> Resource:
        """What holds it once a step is done."""
        return self.resource.updates or self.resource


@dataclass(frozen=True, eq=False)
class Record:
    """A buffer in which kernels leave what they saw."""

    resource: Resource


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    # Unused inputs are listed too, so that giving one a value is no fault.
    inputs: Mapping[str, Resource]
    uniforms: Uniforms
    keywords: Mapping[str, bool]
    # Each after those that it depends on.
    stores: tuple[Store, ...]
    outputs: Mapping[str, Output]
    origins: Mapping[Expr, set[str]]
    labels: Mapping[Expr, tuple[str, ...]]
    repeats: Mapping[Loop, Repeat]
    timing: Timing
    settled: tuple[Settled, ...]
    is_single_kernel: bool
    # What a debugger has added to it.
    records: tuple[Record, ...] = ()

    @property
    def parameters(self) -> dict[str, Uniform]:
        return {key: uniform for key, uniform in self.uniforms.items() if isinstance(key, str)}

    @property
    def has_clock(self) -> bool:
        return not CLOCK.isdisjoint(self.uniforms)

    @property
    def is_animated(self) -> bool:
        """Whether another step gives other outputs."""
        return self.has_clock or any(each.resource.updates for each in self.outputs.values())

    def format_of(self, resource: Resource) -> Format | None:
        """None for a buffer, and for an input that takes its data's.

        An input that is updated in place has its write's.
        """
        output = self.outputs.get(resource.name) if resource.role is Role.INPUT else None
        written = output.resource.format if output and output.resource.updates else None
        return resource.format or written

    def serves(self, values: Mapping[UniformKey, Array]) -> bool:
        """Whether it is made for the radii that these values give."""
        radii = ((each, value_of(each.radius, values)) for each in self.settled)
        return all(now is not None and each.low <= now[0] <= each.high for each, now in radii)
