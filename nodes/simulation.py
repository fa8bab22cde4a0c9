"""State that lasts from step to step, the clock, and the mouse."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

from kernelgraph.graphs.composites import Composite, WireType
from kernelgraph.graphs.datatypes import TYPES, Scalar, Size, ValueType
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.formats import COLOR_SPACES, FORMATS, Format, lossless_format
from kernelgraph.graphs.ir.access import load, size_of
from kernelgraph.graphs.ir.expr import Expr, Form, postorder, through_reads
from kernelgraph.graphs.ir.functions import select
from kernelgraph.graphs.ir.program import CLOCK, FRAME, SECONDS, SUBSTEP, Output
from kernelgraph.graphs.ir.resources import (
    DEFAULT_SIZE,
    FixedSize,
    Resource,
    Role,
    ScaledSize,
    SharedSize,
    SizeRule,
)
from kernelgraph.graphs.ir.values import Bundle, Value, flatten, partwise, reach_of
from kernelgraph.graphs.model.zones import STATE
from kernelgraph.graphs.nodekit import storing
from kernelgraph.graphs.nodekit.nodedef import Fit, node, of_stated_type
from kernelgraph.graphs.nodekit.ports import AS_GIVEN, Accepts, Given, Port
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import choice, file_path, size_rule, text, type_name
from kernelgraph.nodes.dispatch import GROUP_SIZE, KERNEL, launch

MOUSE, MOUSE_MOTION, MOUSE_PRESSED = "mouse_uv", "mouse_motion", "mouse_pressed"


class State(NamedTuple):
    value: Value
    size: Expr
    state: Bundle


@node("Simulation", "feedback", "previous frame", "memory", "ping pong", "double buffer")
def state(
    scope: Scope,
    initial: Annotated[Expr | Bundle | None, of_stated_type] = None,
    *,
    name: str | None = text("What callers call it; by default the node's id."),
    type: WireType | None = type_name("By default that of `initial`, or float.", None),
    size: SizeRule | None = size_rule("With no data; by default that of `initial`, or 512 x 512."),
    dimensions: str | None = choice(
        "By default as its size says, or else 1D for structs and 2D for the rest.",
        ("1D", "2D", "3D"),
        on_node=False,
    ),
    format: str | None = choice("For an image; by default 32 bits.", FORMATS, on_node=False),
    path: str | None = file_path("A file to start from, in place of `initial`.", on_node=False),
    color_space: str | None = choice("A label for display.", COLOR_SPACES, on_node=False),
) -> State:
    """A value for each element that lasts from step to step. A next_state node advances it.

    It is an input and an output of one name: it starts as the caller's data, or else its file,
    `initial` or zeros. Numbers in 2D or 3D are an image or a volume, and all else is a buffer.
    Writes see the state after the step.
    """
    kind = type or (TYPES["float"] if initial is None else initial.type)
    rank = int(dimensions[0]) if dimensions else _rank(scope, kind, size, initial)
    if size is None:
        sources = frozenset() if initial is None else reach_of(initial).domain(rank)
        size = SharedSize(sources) if sources else FixedSize(DEFAULT_SIZE) if rank == 2 else None
    own = Resource(name or scope.node, scope.node, Role.INPUT, rank, kind, True, size=size)
    if isinstance(kind, ValueType) and kind.scalar is not Scalar.BOOL and rank > 1:
        held = _fitting(FORMATS[format], kind) if format else lossless_format(kind)
        own = replace(own, element=kind.sized(4), is_buffer=False, format=held, edge="clamp")
    elif format and not scope.is_trial:
        raise NodeError(f"setting 'format' is for an image, and this is a buffer of {kind}")
    own = replace(own, path=path or "", color_space=color_space, is_state=True)
    if scope.declare(own) is not own:
        raise NodeError("another state node has this name")
    if own.is_buffer and rank > 1 and not scope.is_trial:
        if size is None:
            raise NodeError("it needs the setting 'size'")
        scope.builder.sizes[own] = scope.extent(scope.resolved(size, rank), "size")
    storing.start_with(scope, own, initial)
    value = _as_carried(load(scope.builder, own), kind)
    scope.states.update(flatten(value))
    link = Composite(STATE, (("value", kind), ("whole", own.element)), is_link=True)
    return State(
        value, size_of(scope.builder, own), Bundle(link, (value, load(scope.builder, own)))
    )


def _rank(scope: Scope, kind: WireType, size: SizeRule | None, initial: Value | None) -> int:
    usual = 1 if isinstance(kind, Composite) else 2
    if size is not None:
        return scope.resolved(size, usual).rank
    sources = frozenset() if initial is None else reach_of(initial).in_place
    return min(sources).rank if sources else usual


def _fitting(held: Format, kind: ValueType) -> Format:
    if held.scalar is not kind.scalar or held.channels < kind.size:
        raise NodeError(f"the format {held} cannot hold {kind}")
    return held


def _as_carried(loaded: Value, kind: WireType) -> Value:
    is_pixel = isinstance(loaded, Expr) and isinstance(kind, ValueType)
    return loaded.swizzle(*range(kind.size)) if is_pixel else loaded  # type: ignore[union-attr]


def _value_port(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    link = given.get(STATE)
    if not isinstance(link, Composite) or link.kind != STATE:
        return Fit()
    return Fit((Port("value", Accepts.exactly(link.fields[0][1]), None, False),))


@node("Simulation", "write state", "advance", "update", fitter=_value_port)
def next_state(
    scope: Scope,
    state: Annotated[Bundle, Accepts.link(STATE)],
    value: Annotated[Expr | Bundle, AS_GIVEN],
    *,
    kernel: str | None = KERNEL,
    group_size: Size | None = GROUP_SIZE,
) -> None:
    """What a state becomes, in each substep. All states advance together, from their old values.

    It is updated in place, unless the step reads it at other places: then it has two copies.
    """
    if scope.is_trial:
        return
    present, whole = state.parts
    own = next(expr.attr.resource for expr in flatten(whole) if expr.op is Form.LOAD)
    reach = reach_of(value)
    # An appended buffer fills its start, and the rest is zero.
    cut = sorted(source for source in reach.in_place if source.counter)
    over = ScaledSize(own.name, (1,), own.rank) if cut else SharedSize(reach.in_place | {own})
    target = replace(own, node=scope.node, role=Role.OUTPUT, size=over, updates=own, path="")
    if own in scope.builder.sizes:
        scope.builder.sizes[target] = scope.builder.sizes[own]
    scope.give(Output(own.name, scope.node, target, reach.sources))
    stored = value
    for source in cut:
        is_filled = scope.builder.place(1) < size_of(scope.builder, source)
        stored = partwise(partial(_zero_unless, is_filled), stored)
    if own.format and isinstance(stored, Expr):
        stored = storing.as_pixel(stored, own.format)
    storing.store(scope, own.name, target, stored, over, launch(kernel, group_size, None))
    advanced = scope.advanced[scope.node] = {}
    for new, held in zip(flatten(value), flatten(present), strict=True):
        while new not in scope.states and _changes_with_each_step(new):
            advanced.setdefault(new, held)
            if not _is_widened(new):
                break
            new = new.args[0]
            held = held.swizzle(*range(new.type.size)).cast(new.type.scalar)


def _zero_unless(flag: Expr, value: Expr) -> Expr:
    return select(flag, value, 0)


def _changes_with_each_step(expr: Expr) -> bool:
    """What is the same at every place, or in every step, is no state of its own."""
    if not expr.reach.ranks:
        return False
    if any(each.is_state or each.role is Role.SCRATCH for each in expr.reach.sources):
        return True
    used = postorder([expr], through_reads)
    return any(each.op is Form.UNIFORM and each.attr in CLOCK for each in used)


def _is_widened(expr: Expr) -> bool:
    is_cast = expr.op is Form.CONSTRUCT and len(expr.args) == 1
    return is_cast and expr.args[0].type.scalar.widens_to(expr.type.scalar)


class Time(NamedTuple):
    seconds: Expr
    delta: Expr


@node("Simulation", "clock", "dt", "delta time", "itime", "animate")
def time(scope: Scope) -> Time:
    """The simulation's time, which starts at 0 and advances by `delta` in each substep.

    The graph's rate and substeps fix `delta`, whatever the speed of the machine.
    """
    seconds = scope.clock(SECONDS, TYPES["float"], "the time, in seconds")
    delta = 1 / (scope.timing.rate * scope.timing.substeps)
    return Time(seconds, scope.literal("delta", TYPES["float"], (delta,)))


class Frame(NamedTuple):
    frame: Expr
    substep: Expr


@node("Simulation", "step number", "tick", "iframe")
def frame(scope: Scope) -> Frame:
    """How many steps, and how many substeps, are done. Either makes a fresh random seed."""
    steps = scope.clock(FRAME, TYPES["int"], "the number of steps that are done")
    return Frame(steps, scope.clock(SUBSTEP, TYPES["int"], "the number of substeps that are done"))


class Mouse(NamedTuple):
    uv: Expr
    pressed: Expr
    motion: Expr


@node("Simulation", "pointer", "cursor", "imouse", "paint")
def mouse(scope: Scope) -> Mouse:
    """Where the mouse is in the preview, as 0..1, and whether its left button is down.

    `motion` is how far it has moved since the last step. Outside the editor, these are the
    parameters `mouse_uv`, `mouse_pressed` and `mouse_motion`.
    """
    return Mouse(
        scope.parameter(MOUSE, TYPES["vec2"], (0.5,)),
        scope.parameter(MOUSE_PRESSED, TYPES["bool"], (False,)),
        scope.parameter(MOUSE_MOTION, TYPES["vec2"], (0,)),
    )
