"""Loops, branches and groups."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from kernelgraph.graphs.composites import BUILT_IN_TYPES, Composite, WireType
from kernelgraph.graphs.datatypes import TYPES, Scalar
from kernelgraph.graphs.diagnostics import NodeError, quoted, unknown
from kernelgraph.graphs.ir import flow
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.resources import SizeRule
from kernelgraph.graphs.ir.values import Bundle, Value, assemble, flatten
from kernelgraph.graphs.model.zones import LOOP
from kernelgraph.graphs.nodekit.looping import close_loop, open_loop
from kernelgraph.graphs.nodekit.nodedef import (
    AnyValue,
    Fit,
    Inputs,
    OneBool,
    default,
    node,
    of_stated_type,
)
from kernelgraph.graphs.nodekit.ports import AS_GIVEN, INTEGERS, Accepts, Given, Port
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import flag, size_rule, text, type_name

_OWN_PORTS = (LOOP, "index", "count", "until", "iterations")
_MAX_CARRIED = 32


def _carried(spelled: str) -> dict[str, WireType | None]:
    found: dict[str, WireType | None] = {}
    for words in filter(None, map(str.split, re.split(r"[,;\n]", spelled))):
        *kind, name = words
        if len(kind) > 1 or "." in name:
            raise NodeError(
                f"expected names between commas, as in 'vec2 z, total', not {quoted(spelled)}"
            )
        if kind and kind[0] not in BUILT_IN_TYPES:
            raise NodeError(unknown("built-in type", kind[0], BUILT_IN_TYPES))
        if name in _OWN_PORTS or name in found:
            raise NodeError(f"the loop has a port named {quoted(name)} already")
        found[name] = BUILT_IN_TYPES[kind[0]] if kind else None
    if len(found) > _MAX_CARRIED:
        raise NodeError(f"a loop carries {_MAX_CARRIED} values at most; a struct holds more")
    return found


def _start_ports(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    carried = _carried(settings["carries"])
    ports = (
        Port(name, Accepts.exactly(kind), None, False)
        if isinstance(kind, Composite)
        else Port(name, Accepts.exactly(kind) if kind else AS_GIVEN, (0,), False)
        for name, kind in carried.items()
    )
    return Fit(tuple(ports), (LOOP, "index", *carried))


@node("Flow", "for", "while", "repeat", "iterate", "solver", fitter=_start_ports)
def loop(
    scope: Scope,
    inputs: Inputs,
    count: Annotated[Expr, Accepts(INTEGERS, 1, alone=True)] = default(8),
    *,
    carries: str = text(
        "Names between commas, each with an optional type: `vec2 z, sum`.", "value"
    ),
    size: SizeRule | None = size_rule("For stored values that have no size of their own."),
    stored: bool = flag("Stores its values after each iteration, even where it need not.", False),
) -> tuple[Value, ...]:
    """Repeats the nodes between it and a loop_end node, `count` times.

    It has an input and an output for each value that it carries: the first value, and the present
    one. `index` counts from 0. The loop runs within each thread, unless it reads a carried value
    at other places, as a solver does: then it is stored, and each iteration is a dispatch.
    """
    initial = {name: inputs[name] for name in _carried(carries)}
    count = count.cast(Scalar.INT)
    index, current = count, list(initial.values())
    if not scope.is_trial:
        zone = open_loop(scope, count, initial, size, stored)
        index, current = flow.index_of(scope.builder, zone.loop), [zone.current[n] for n in initial]
    fields = (("index", TYPES["int"]), *((name, value.type) for name, value in initial.items()))
    return Bundle(Composite(LOOP, fields, is_link=True), (index, *current)), index, *current


def _end_ports(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    link = given.get(LOOP)
    carried = link.fields[1:] if isinstance(link, Composite) and link.kind == LOOP else ()
    ports = tuple(Port(name, Accepts.exactly(kind), None, True) for name, kind in carried)
    return Fit(ports, (*(name for name, _ in carried), "iterations"))


@node("Flow", "break", "end", "exit", fitter=_end_ports)
def loop_end(
    scope: Scope,
    inputs: Inputs,
    loop: Annotated[Bundle, Accepts.link(LOOP)],
    until: Annotated[Expr | None, Accepts((Scalar.BOOL,), 1)] = None,
) -> tuple[Value, ...]:
    """Ends a loop. It takes each carried value for the next iteration, and gives the last.

    A value with no wire stays as it is. An element stops after the iteration in which `until`
    holds, and `iterations` is how many it ran.
    """
    index = flatten(loop)[0]
    if scope.is_trial:
        return *loop.parts[1:], index
    following = {name: inputs[name] for name, _ in loop.type.fields[1:] if name in inputs}
    results, iterations = close_loop(scope, scope.zones[index.attr], following, until)
    return *(results[name] for name, _ in loop.type.fields[1:]), iterations


@node("Flow", "if", "else", "conditional", "skip")
def branch(
    condition: OneBool = default(True), then: AnyValue = default(1), else_: AnyValue = default(0)
) -> Value:
    """One of two values. What only the other needs is not computed, so it suits costly sides.

    What must be stored first, or exchanged with other threads, is computed either way.
    """
    return assemble(then.type, flow.branch(condition, flatten(then), flatten(else_)))


@node("Flow", "subgraph", "function", "macro")
def group(*, group: str | None = text("One of the graph's groups.")) -> tuple[Value, ...]:
    """One use of a group. Its ports are that group's group_input and group_output nodes."""
    raise AssertionError("its nodes take its place before anything is built")


@node("Flow", "argument", "port")
def group_input(
    default_: Annotated[Expr | Bundle, of_stated_type] = default(0),
    *,
    type: WireType | None = type_name("By default that of whatever it is given.", None),
) -> Value:
    """Inside a group, an input that is named as this node. `default` serves where none is given."""
    return default_


@node("Flow", "return", "port")
def group_output(value: Annotated[Expr | Bundle, AS_GIVEN] = default(0)) -> Value:
    """Inside a group, an output that is named as this node."""
    return value
