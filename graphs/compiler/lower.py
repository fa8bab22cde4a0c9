"""Runs the definitions of a checked graph, which builds its Program."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from kernelgraph.graphs.compiler.check import Checked, TypedNode
from kernelgraph.graphs.compiler.doubling import doubled
from kernelgraph.graphs.compiler.liveness import live_stores
from kernelgraph.graphs.compiler.options import Options, Wires
from kernelgraph.graphs.compiler.order import building_order
from kernelgraph.graphs.composites import is_link, leaves
from kernelgraph.graphs.datatypes import ValueType
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError, NodeError, quoted
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Output, Program, Store
from kernelgraph.graphs.ir.resources import ParameterSize, ScaledSize
from kernelgraph.graphs.ir.values import Value, flatten, partwise, reach_of
from kernelgraph.graphs.model.zones import CLOSERS, LOOP, STATE, pairs, with_ends
from kernelgraph.graphs.nodekit.looping import sizes_to_store
from kernelgraph.graphs.nodekit.scope import Scope, StoredSizes
from kernelgraph.graphs.nodekit.storing import nested

_MAIN_PORTS = ("out", "color", "element")


def lower(checked: Checked, options: Options) -> Program:
    checked = checked.flat
    if checked.diagnostics:
        raise GraphError(*checked.diagnostics)
    if not checked.sinks:
        raise GraphError(Diagnostic(None, "the graph has no write node, so it computes nothing"))
    graph, stored = checked.graph, StoredSizes()
    paired = set(pairs(graph, LOOP).values())
    while True:
        scope = Scope(
            checked.image_scalars,
            options.live,
            options.keywords,
            timing=graph.timing,
            stored=stored,
            paired=paired,
            values=options.values,
            is_general=options.is_general,
        )
        wires = _lower_nodes(checked, scope, options)
        records = tuple(options.watch.add_to(scope, *wires)) if options.watch else ()
        results = [output.resource for output in scope.outputs.values()]
        needed = live_stores(scope, [*results, *scope.inputs.values()])
        if not (more := sizes_to_store(scope, needed)):
            break
        stored = stored | more
    for source in scope.inputs.values():
        with _building(scope, source.node):
            _check_own_size(scope, source.name)
    stores = []
    for store in needed:
        with _building(scope, store.node):
            stores.append(nested(scope, store))
    return Program(
        graph.name,
        scope.inputs,
        scope.uniforms,
        scope.keywords,
        tuple(stores),
        {name: _traced(output, stores) for name, output in sorted(scope.outputs.items())},
        scope.builder.origins,
        scope.builder.labels,
        scope.repeats,
        graph.timing,
        tuple(scope.settled),
        graph.is_single_kernel and not options.watch,
        records,
    )


def _traced(output: Output, stores: list[Store]) -> Output:
    """It is also made from what its transient sources are."""
    sources = output.sources
    for store in reversed(stores):
        if store.target.is_transient and store.target in sources:
            sources |= reach_of(*store.roots).sources
    return replace(output, sources=frozenset(each for each in sources if not each.is_transient))


@contextmanager
def _building(scope: Scope, node_id: str) -> Iterator[None]:
    scope.builder.node = node_id
    try:
        yield
    except NodeError as error:
        raise GraphError(Diagnostic(node_id, str(error))) from None
    scope.builder.node = None


def _lower_nodes(checked: Checked, scope: Scope, options: Options) -> tuple[Wires, Wires]:
    """The next state is built first. The outputs are built apart from it, to read its result."""
    graph, twice = checked.graph, options.twice
    advancing = [key for key in checked.sinks if graph.nodes[key].type == CLOSERS[STATE]]
    showing = [key for key in checked.sinks if key not in advancing]
    if options.watch and options.watch.takes_idle_nodes:
        (showing or advancing).extend(
            sorted(checked.nodes.keys() - with_ends(graph, checked.sinks))
        )
    declaring = {key: t.definition for key, t in checked.nodes.items() if t.definition.declares}
    named = [key for key, definition in declaring.items() if not definition.works_on_wires]
    # The others take their turn as any node does, which an idle one never gets.
    for node_id, definition in declaring.items():
        if definition.works_on_wires and not graph.nodes[node_id].muted:
            with _building(scope, node_id):
                _declare_only(checked, scope)
    before: Wires = {}
    for node_id in _order(checked, advancing or showing, named):
        with _building(scope, node_id):
            before[node_id] = _lower_node(checked, scope, before, twice)
    if not advancing:
        return {}, before
    scope.is_showing = True
    feeding = {sink: graph.upstream([sink]) for sink in advancing}
    after = {key: before[key] for key in named}
    for node_id in _order(checked, showing, (), known=after):
        with _building(scope, node_id):
            after[node_id] = _lower_node(checked, scope, after, twice)
        for sink in (sink for sink in scope.advanced if node_id in feeding[sink]):
            for port, old in before[node_id].items():
                after[node_id][port] = partwise(scope.advanced[sink].get, old, after[node_id][port])
    return before, after


def _declare_only(checked: Checked, scope: Scope) -> None:
    """Builds a node on zeros, so that its name is known even if no write needs it."""
    typed = checked.nodes[scope.node]
    kinds = {port: kind for port, kind in typed.inputs.items() if isinstance(kind, ValueType)}
    zeros = {port: scope.builder.number(kind, 0) for port, kind in kinds.items()}
    typed.definition.build(scope, zeros, typed.settings)


def _order(
    checked: Checked, sinks: list[str], named: Iterable[str], known: Iterable[str] = ()
) -> list[str]:
    """Inputs first, as other nodes may name them. Unused ones can size a write, or be given."""
    graph, named, known = checked.graph, list(named), set(known)
    graph = graph.without_inputs(known)
    first = with_ends(graph, named)
    turns = dict.fromkeys(with_ends(graph, sinks), 2) | dict.fromkeys(first, 1)
    turns |= {key: 0 for key in named if not graph.nodes[key].inputs}
    gathering = [key for key in turns if checked.nodes[key].definition.gathers]
    order = building_order(graph, list(checked.nodes), gathering)
    order = sorted(
        (key for key in order if key in turns and key not in known), key=turns.__getitem__
    )
    return _sizes_first(checked, order, named)


def _sizes_first(checked: Checked, order: list[str], named: list[str]) -> list[str]:
    """A state needs its number of sides at once, so what its size names moves up before it."""
    owners = {checked.nodes[key].settings["name"] or key: key for key in reversed(named)}
    placed: dict[str, None] = {}
    pending, seen = order[::-1], set[str]()
    while pending:
        key = pending.pop()
        owner = owners.get(_followed(checked.nodes[key]))
        if owner and owner not in placed and key not in seen:
            needed = with_ends(checked.graph, [owner])
            pending += [key, *(each for each in reversed(order) if each in needed)]
            seen.add(key)
        else:
            placed[key] = None
    return list(placed)


def _followed(typed: TypedNode) -> str:
    match typed.settings.get("size") if typed.definition.type == STATE else None:
        case ScaledSize(name) | ParameterSize(name):
            return name
    return ""


def _check_own_size(scope: Scope, name: str) -> None:
    source = scope.inputs[name]
    setting = "length" if source.is_buffer and not source.is_state else "size"
    if (
        source.size
        and (rank := scope.resolved(source.size, source.rank, setting).rank) != source.rank
    ):
        raise NodeError(
            f"setting {setting!r} gives {rank} side(s), and this {source.noun} has {source.rank}"
        )


def _lower_node(
    checked: Checked, scope: Scope, values: Wires, twice: str | None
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
                # Only a state's size can turn out to have another type than it was checked with.
                if value.type.size not in (1, kind.size):
                    raise NodeError(
                        f"state {quoted(wire.node)} turns out to have {value.type.size} sides; "
                        "give it the setting 'dimensions', so that its size has that type"
                    )
                value = value.to(kind)
            inputs[port] = value
    if node.muted:
        return {name: inputs[typed.bypass] for name in typed.outputs if typed.bypass}

    results = typed.definition.build(scope, inputs, typed.settings)
    if node_id == twice:
        results = doubled(scope, inputs.values(), results)
    for index, (port, result) in enumerate(results.items()):
        if is_link(result.type):
            continue
        suffix = () if index == 0 and port in _MAIN_PORTS else (port,)
        for leaf, expr in zip(leaves(result.type), flatten(result), strict=True):
            # The type is the fallback for an id with no letter that GLSL can spell.
            scope.builder.labels.setdefault(expr, (node_id, node.type, *suffix, *leaf.path))
            if expr.op is not Form.CONSTANT:
                scope.builder.origins.setdefault(expr, set()).add(node_id)
    return results
