"""Runs the definitions of a checked graph, which builds its Program."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, NodeError
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Program
from kernelgraph.graphs.ir.values import Value, flatten
from kernelgraph.graphs.model.scope import Scope

_MAIN_PORTS = ("out", "color", "element")


def lower(
    checked: Checked, live: bool = False, keywords: Mapping[str, bool] | None = None
) -> Program:
    """With `live`, typed numbers become uniforms; otherwise they are literals, and fold."""
    if checked.diagnostics:
        raise GraphError(*checked.diagnostics)
    if not checked.sinks:
        raise GraphError(Diagnostic(None, "the graph has no write node, so it computes nothing"))
    scope = Scope(checked.image_scalars, live, keywords)
    values: dict[str, dict[str, Value]] = {}
    for node_id in _order(checked):
        with _building(scope, node_id):
            values[node_id] = _lower_node(checked, scope, values)
    for source in scope.inputs.values():
        with _building(scope, source.node):
            _check_own_size(scope, source.name)
    builder, outputs = scope.builder, dict(sorted(scope.outputs.items()))
    return Program(
        checked.graph.name,
        scope.inputs,
        scope.uniforms,
        scope.keywords,
        tuple(scope.stores),
        outputs,
        builder.origins,
        builder.labels,
    )


@contextmanager
def _building(scope: Scope, node_id: str) -> Iterator[None]:
    scope.builder.node = node_id
    try:
        yield
    except NodeError as error:
        raise GraphError(Diagnostic(node_id, str(error))) from None
    scope.builder.node = None


def _order(checked: Checked) -> list[str]:
    """Inputs first, as other nodes may name them. Unused ones can size a write, or be given."""
    graph = checked.graph
    named = [key for key, typed in checked.nodes.items() if typed.definition.declares]
    first = graph.upstream(named)
    needed = graph.upstream(checked.sinks) | first
    turns = dict.fromkeys(needed, 2) | dict.fromkeys(first, 1)
    turns |= {key: 0 for key in named if not graph.nodes[key].inputs}
    return sorted((key for key in checked.nodes if key in needed), key=turns.__getitem__)


def _check_own_size(scope: Scope, name: str) -> None:
    source = scope.inputs[name]
    setting = "length" if source.is_buffer else "size"
    if (
        source.size
        and (rank := scope.resolved(source.size, source.rank, setting).rank) != source.rank
    ):
        raise NodeError(
            f"setting {setting!r} gives {rank} side(s), and this {source.noun} has {source.rank}"
        )


def _lower_node(
    checked: Checked, scope: Scope, values: dict[str, dict[str, Value]]
) -> dict[str, Value]:
    node_id = scope.node
    node, typed = checked.graph.nodes[node_id], checked.nodes[node_id]
    inputs: dict[str, Value] = {}
    for port, kind in typed.inputs.items():
        if port in typed.constants and isinstance(kind, ValueType):
            numbers = typed.constants[port]
            inputs[port] = scope.literal(port, kind.sized(len(numbers)), numbers).to(kind)
        else:
            wire = node.inputs[port]
            value = values[wire.node][wire.port or next(iter(values[wire.node]))]
            if isinstance(value, Expr) and isinstance(kind, ValueType):
                value = value.to(kind)
            inputs[port] = value
    if node.muted:
        return {name: inputs[typed.bypass] for name in typed.outputs if typed.bypass}

    results = typed.definition.build(scope, inputs, typed.settings)
    for index, (port, result) in enumerate(results.items()):
        suffix = () if index == 0 and port in _MAIN_PORTS else (port,)
        for leaf, expr in zip(leaves(result.type), flatten(result), strict=True):
            # The type is the fallback for an id with no letter that GLSL can spell.
            scope.builder.labels.setdefault(expr, (node_id, node.type, *suffix, *leaf.path))
            if expr.op is not Form.CONSTANT:
                scope.builder.origins.setdefault(expr, set()).add(node_id)
    return results
