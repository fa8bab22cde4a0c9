"""Runs the definitions of a checked graph, which builds its Program."""

from dataclasses import replace

from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.datatypes import Scalar, ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, NodeError, quoted, unknown
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.functions import read_at
from kernelgraph.graphs.ir.program import ParameterSize, Program, ScaledSize, SharedSize, Write
from kernelgraph.graphs.model.scope import Scope


def lower(checked: Checked, live: bool = False) -> Program:
    """With `live`, typed numbers become uniforms; otherwise they are literals, and fold."""
    if checked.diagnostics:
        raise GraphError(*checked.diagnostics)
    if not checked.sinks:
        raise GraphError(Diagnostic(None, "the graph has no write node, so it computes nothing"))
    scope = Scope(checked.image_scalars, live)
    needed = checked.graph.upstream(checked.sinks)
    outputs: dict[str, dict[str, Expr]] = {}
    for node_id, typed in checked.nodes.items():
        # Unused inputs are still declared: they can size a write, and may be given values.
        if node_id in needed or "name" in typed.settings and not typed.definition.inputs:
            scope.builder.node = node_id
            try:
                outputs[node_id] = _lower_node(checked, scope, outputs)
            except NodeError as error:
                raise GraphError(Diagnostic(node_id, str(error))) from None
    scope.builder.node = None
    writes = tuple(_sized(scope, write) for _, write in sorted(scope.writes.items()))
    builder = scope.builder
    return Program(
        checked.graph.name, scope.images, scope.uniforms, writes, builder.origins, builder.labels
    )


def _lower_node(
    checked: Checked, scope: Scope, outputs: dict[str, dict[str, Expr]]
) -> dict[str, Expr]:
    node_id = scope.node
    node, typed = checked.graph.nodes[node_id], checked.nodes[node_id]
    inputs = {}
    for port, value_type in typed.inputs.items():
        if port in typed.constants:
            numbers = typed.constants[port]
            value = scope.literal(port, value_type.sized(len(numbers)), numbers)
        else:
            wire = node.inputs[port]
            value = outputs[wire.node][wire.port or next(iter(outputs[wire.node]))]
        inputs[port] = value.to(value_type)
    if node.muted:
        return {name: inputs[typed.bypass] for name in typed.outputs if typed.bypass}

    results = typed.definition.build(scope, inputs, typed.settings)
    for index, (port, value) in enumerate(results.items()):
        is_main = index == 0 and port in ("out", "color")
        suffix = () if is_main else (port,)
        # The type is the fallback for an id with no letter that GLSL can spell.
        scope.builder.labels.setdefault(value, (node_id, node.type, *suffix))
        if value.op is not Form.CONSTANT:
            scope.builder.origins.setdefault(value, set()).add(node_id)
    return results


def _sized(scope: Scope, write: Write) -> Write:
    """Checks a write's own size, and applies `edge` to the images that it may now overrun."""
    size = write.size
    if isinstance(size, SharedSize):
        return write
    if problem := _size_problem(scope, write):
        raise GraphError(Diagnostic(write.node, f"setting 'size': {problem}"))
    builder = scope.builder
    swaps = {}
    for name in sorted(write.value.reach.in_place):
        if size != ScaledSize(name, (1, 1)):
            image = scope.images[name]
            builder.node = image.node
            load = builder.make(Form.LOAD, ValueType(image.scalar, 4), (builder.pixel,), name)
            swaps[load] = read_at(load, builder.pixel, image.edge)
    builder.node = None
    return replace(write, value=builder.substitute([write.value], swaps)[0]) if swaps else write


def _size_problem(scope: Scope, write: Write) -> str | None:
    size = write.size
    if isinstance(size, ScaledSize) and size.image not in scope.images:
        return unknown("image input", size.image, scope.images)
    if isinstance(size, ParameterSize):
        uniform = scope.uniforms.get(size.parameter)
        if uniform is None:
            names = [key for key in scope.uniforms if isinstance(key, str)]
            return unknown("parameter", size.parameter, names)
        if uniform.type.size > 2 or uniform.type.scalar is Scalar.BOOL:
            return f"parameter {quoted(size.parameter)} is {uniform.type}, not one or two numbers"
    return None
