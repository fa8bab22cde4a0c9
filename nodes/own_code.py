"""A node that is the user's own GLSL."""

from collections.abc import Mapping
from typing import Any

from kernelgraph.graphs.composites import Composite, leaves
from kernelgraph.graphs.datatypes import TYPES, Scalar, ValueType
from kernelgraph.graphs.diagnostics import NodeError, quoted
from kernelgraph.graphs.formats import lossless_format
from kernelgraph.graphs.ir.access import size_of
from kernelgraph.graphs.ir.code import Argument, Call, Passing, UserCode
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Launch
from kernelgraph.graphs.ir.resources import DEFAULT_SIZE, FixedSize, Resource, Role, SizeRule
from kernelgraph.graphs.ir.values import Value, assemble, flatten, reach_of
from kernelgraph.graphs.nodekit import storing
from kernelgraph.graphs.nodekit.glsl_text import parse_glsl
from kernelgraph.graphs.nodekit.nodedef import Fit, Inputs, node
from kernelgraph.graphs.nodekit.ports import Accepts, Given, Port
from kernelgraph.graphs.nodekit.scope import Scope
from kernelgraph.graphs.nodekit.settings import size_rule, typed_code

_FIRST = (
    "vec4 shade(vec4 color, float stops) {\n    return vec4(color.rgb * exp2(stops), color.a);\n}"
)


def _port(argument: Argument) -> Port:
    name, passing, kind, _ = argument
    if passing is Passing.TEXTURE and isinstance(kind, ValueType):
        return Port(name, Accepts((kind.scalar,), own_size=True), None, False)
    if passing is Passing.BUFFER or isinstance(kind, Composite):
        return Port(name, Accepts.exactly(kind), None, False)
    return Port(name, Accepts.exactly(kind), (False if kind.scalar is Scalar.BOOL else 0,), False)


def _declared_ports(settings: Mapping[str, Any], given: Mapping[str, Given]) -> Fit:
    source: UserCode = settings["code"]
    ports = (_port(each) for each in source.arguments if each.passing is not Passing.OUT)
    return Fit(tuple(ports), tuple(source.results))


@node("Code", "custom", "shader", "function", "script", "snippet", fitter=_declared_ports)
def glsl(
    scope: Scope,
    inputs: Inputs,
    *,
    code: UserCode = typed_code(
        "GLSL functions. The last one gives the ports.", _FIRST, parse_glsl
    ),
    size: SizeRule | None = size_rule("For a texture's or buffer's wire that has no size."),
) -> tuple[Value, ...]:
    """Your own GLSL. It runs on the GPU alone.

    The last function's arguments are the inputs, and its result and `out` arguments the outputs.
    A `sampler2D photo` or a `vec4 points[]` takes a whole wire, to read anywhere.
    """
    args, resources = [], []
    for argument in code.arguments:
        if argument.passing in (Passing.IN, Passing.INOUT):
            args += flatten(inputs[argument.name])
        elif argument.passing is not Passing.OUT:
            resources.append(whole := _in_memory(scope, argument, inputs[argument.name], size))
            if whole.is_buffer:
                sides = size_of(scope.builder, whole)
                args.append(sides[0])
                for axis in range(1, sides.type.size):
                    args[-1] *= sides[axis]
    make = scope.builder.make
    call = make(Form.CODE, TYPES["bool"], tuple(args), Call(code, scope.node, tuple(resources)))
    types = [leaf.type for kind in code.results.values() for leaf in leaves(kind)]
    results = (make(Form.RESULT, kind, (call,), number) for number, kind in enumerate(types))
    return tuple(assemble(kind, results) for kind in code.results.values())


def _in_memory(scope: Scope, argument: Argument, value: Value, size: SizeRule | None) -> Resource:
    """What the wire is loaded from as it is, or else a resource that it is stored in first."""
    reach, is_buffer = reach_of(value), argument.passing is Passing.BUFFER
    held = storing.loaded_from(scope, value)
    if held and held.is_buffer == is_buffer and (is_buffer or held.rank == argument.rank):
        return held
    ranks = (1, 2, 3) if is_buffer else (argument.rank,)
    if any(reach.domain(rank) for rank in ranks):
        size = None
    elif size is None and ranks == (2,):
        size = FixedSize(DEFAULT_SIZE)
    over, name = storing.domain(scope, reach, size, ranks, "size"), f"{scope.node} {argument.name}"
    if isinstance(value, Expr) and not is_buffer:
        if over.rank != argument.rank and not scope.is_trial:
            has = f"its wire has {over.rank} side(s)"
            raise NodeError(
                f"input {quoted(argument.name)} is a {argument.rank}D texture, but {has}"
            )
        kept, loops = lossless_format(value.type), reach.loops
        value = storing.as_pixel(value, kept)
        made = Resource(
            name, scope.node, Role.SCRATCH, over.rank, value.type, False, kept, over, loops=loops
        )
    else:
        made = storing.new_buffer(scope, name, Role.SCRATCH, value, over, loops=reach.loops)
    storing.store(scope, name, made, value, over, Launch())
    return made
