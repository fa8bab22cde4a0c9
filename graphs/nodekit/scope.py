"""What a node definition can ask of the program that it is part of."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import count
from typing import NamedTuple, TypeAlias

from kernelgraph.graphs.datatypes import TYPES, Array, Numbers, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError, quoted, unknown
from kernelgraph.graphs.ir.access import size_of
from kernelgraph.graphs.ir.expr import Builder, Expr, Form
from kernelgraph.graphs.ir.program import (
    Output,
    Repeat,
    Settled,
    Store,
    Timing,
    Uniform,
    UniformKey,
)
from kernelgraph.graphs.ir.ranges import Range
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    Loop,
    ParameterSize,
    Resource,
    ScaledSize,
    SharedSize,
    SidesSize,
    SizeRule,
)
from kernelgraph.graphs.ir.values import Value

# OpenGL guarantees a uniform block of 16 KiB, and a member takes 16 bytes at most.
_MAX_ADJUSTABLE = 1000
_TIMING = Timing()
# By a loop's node and `Scope.is_showing`, the size of each value that it keeps in memory.
StoredSizes: TypeAlias = dict[tuple[str, bool], dict[str, SizeRule]]


@dataclass(eq=False)
class Zone:
    """A loop of the graph, as far as it has been built."""

    loop: Loop
    is_showing: bool
    count: Expr
    size: SizeRule | None
    initial: dict[str, Value]
    is_forced: bool = False
    current: dict[str, Value] = field(default_factory=dict)
    following: dict[str, Value] = field(default_factory=dict)
    until: Expr | None = None
    is_closed: bool = False
    # The loops that it depends on.
    outer: frozenset[Loop] = frozenset()
    fold: Expr | None = None
    # If it is stored: what an iteration reads, and whether an element has yet to stop.
    buffers: dict[str, Resource] = field(default_factory=dict)
    running: Expr | None = None

    def stops(self, size: SizeRule) -> bool:
        """Whether `until` speaks of the elements of this size. A single one speaks of all."""
        ranks = self.running.reach.ranks if self.running is not None else ()
        return not ranks or size.rank in ranks


class Scatter(NamedTuple):
    """A store at places that a user has wired, which a checked run looks at."""

    store: Store
    place: Expr
    condition: Expr
    room: SizeRule


class Scope:
    """Collects a program's inputs, stores and outputs while its nodes are built, sources first.

    In a trial, one node is built alone on stand-ins, only for its types.
    """

    def __init__(
        self,
        image_scalars: Mapping[str, Scalar],
        live: bool = False,
        keywords: Mapping[str, bool] | None = None,
        is_trial: bool = False,
        timing: Timing = _TIMING,
        stored: StoredSizes | None = None,
        paired: Collection[str] = (),
        values: Mapping[UniformKey, Array] | None = None,
        is_general: bool = False,
    ) -> None:
        """Filters are made for these `values` of parameters, or if `is_general` for their range."""
        self.builder = Builder()
        self.image_scalars = image_scalars
        self.is_trial = is_trial
        self.inputs: dict[str, Resource] = {}
        self.uniforms: dict[UniformKey, Uniform] = {}
        self.keywords: dict[str, bool] = {}
        self.stores: list[Store] = []
        # What each store computes, before a stated size has changed its loads.
        self.unguarded: dict[Store, list[Expr]] = {}
        self.scatters: list[Scatter] = []
        self.outputs: dict[str, Output] = {}
        self.timing = timing
        self.stored = stored or {}
        # The loop nodes that a loop_end closes.
        self.paired = paired
        self.zones: dict[Loop, Zone] = {}
        self.repeats: dict[Loop, Repeat] = {}
        # False while the next state is built, and true for the outputs, which read that state.
        self.is_showing = False
        # For each next_state node: what the expressions that it stores are, once the step is done.
        self.advanced: dict[str, dict[Expr, Expr]] = {}
        self.states: set[Expr] = set()
        self.is_live = live
        self.is_general = is_general
        self.parameter_ranges: dict[Expr, list[Range]] = {}
        self.settled: list[Settled] = []
        self._values = values or {}
        self._chosen = keywords or {}
        self._defaults: dict[str, bool] = {}
        self._owners: dict[str, str] = {}

    @property
    def node(self) -> str:
        """The id of the node that is being built."""
        return self.builder.node or ""

    def literal(self, port: str, value_type: ValueType, numbers: Numbers) -> Expr:
        """A number that the user typed. While editing it is a uniform, to spare recompiling."""
        components = value_type.array(numbers)
        if self.is_live and len(self.uniforms) < _MAX_ADJUSTABLE:
            return self._uniform(Uniform((self.node, port), self.node, value_type, components))
        return self.builder.constant(value_type, components)

    def parameter(self, name: str | None, value_type: ValueType, default: Numbers) -> Expr:
        name = name or self.node
        uniform = Uniform(name, self.node, value_type, value_type.array(default))
        twin = self.uniforms.get(name)
        if twin and twin.type == value_type and twin.default.tobytes() == uniform.default.tobytes():
            return self._uniform(twin)
        self._claim(name)
        return self._uniform(uniform)

    def known_values(self) -> dict[UniformKey, Array]:
        """Those of the uniforms that stay the same while the program runs."""
        steady = (each for each in self.uniforms.values() if not (each.counts or each.follows))
        return {each.key: self._values.get(each.key, each.default) for each in steady}

    def clock(self, key: UniformKey, value_type: ValueType, counts: str) -> Expr:
        zero = value_type.array((0,))
        return self._uniform(Uniform(key, self.node, value_type, zero, counts=counts))

    def counter(self, loop: Loop) -> None:
        self.clock(loop.key, TYPES["int"], "the iteration, from 0")

    def around(self, loops: Iterable[Loop]) -> set[Loop]:
        """These loops, and those that they lie in."""
        found, pending = set[Loop](), set(loops)
        while pending:
            found |= pending
            pending = {each for loop in pending for each in self.zones[loop].outer} - found
        return found

    def keyword(self, name: str | None, default: bool) -> bool:
        name = name or self.node
        if self._defaults.get(name) != default:
            self._claim(name)
        self._defaults[name] = default
        self.keywords[name] = self._chosen.get(name, default)
        return self.keywords[name]

    def declare(self, resource: Resource) -> Resource:
        """Adds an input, unless another node has declared the very same."""
        twin = self.inputs.get(resource.name)
        compared = [each.name for each in fields(Resource) if each.name != "node"]
        if twin and all(getattr(twin, name) == getattr(resource, name) for name in compared):
            return twin
        self._claim(resource.name)
        self.inputs[resource.name] = resource
        return resource

    def give(self, output: Output) -> None:
        if other := self.outputs.get(output.name):
            raise NodeError(
                f"node {quoted(other.node)} already writes an output named {quoted(output.name)}"
            )
        self.outputs[output.name] = output

    def resolved(self, rule: SizeRule, rank: int, setting: str = "size") -> SizeRule:
        """The rule with its own rank. `rank` is what a parameter of one number fills."""
        if isinstance(rule, FixedSize | SharedSize | SidesSize):
            return rule
        if self.is_trial:
            return replace(rule, rank=rank)
        try:
            return replace(rule, rank=self._rank_of(rule, rank))
        except NodeError as error:
            raise NodeError(f"setting {quoted(setting)}: {error}") from None

    def _rank_of(self, rule: ScaledSize | ParameterSize, rank: int) -> int:
        if isinstance(rule, ScaledSize):
            if rule.input not in self.inputs:
                raise NodeError(unknown("image or buffer input", rule.input, self.inputs))
            rank = self.inputs[rule.input].rank
            if len(rule.scale) not in (1, rank):
                raise NodeError(f"{quoted(rule.input)} has {rank} side(s) to scale")
            return rank
        uniform = self.uniforms.get(rule.parameter)
        if uniform is None:
            names = [key for key in self.uniforms if isinstance(key, str)]
            raise NodeError(unknown("parameter", rule.parameter, names))
        if uniform.type.size > 3 or uniform.type.scalar is Scalar.BOOL:
            raise NodeError(
                f"parameter {quoted(rule.parameter)} is {uniform.type}, not one to three numbers"
            )
        return rank if uniform.type.size == 1 else uniform.type.size

    def extent(self, rule: SizeRule, label: str) -> Expr:
        """The size that a resolved rule gives, as a shader can know it."""
        kind = TYPES["int"].sized(rule.rank)
        if isinstance(rule, FixedSize):
            return self.builder.constant(kind, kind.array(rule.size))
        if isinstance(rule, SharedSize):
            return size_of(self.builder, min(rule.sources))
        keys = ((self.node, f"{label} {number}" if number > 1 else label) for number in count(1))
        key = next(k for k in keys if k not in self.uniforms or self.uniforms[k].follows == rule)
        return self._uniform(Uniform(key, self.node, kind, kind.array((1,)), rule))

    def _uniform(self, uniform: Uniform) -> Expr:
        self.uniforms[uniform.key] = uniform
        return self.builder.make(Form.UNIFORM, uniform.type, attr=uniform.key)

    def _claim(self, name: str) -> None:
        if name in self._owners:
            raise NodeError(
                f"node {quoted(self._owners[name])} already declares a different input "
                f"named {quoted(name)}"
            )
        self._owners[name] = self.node
