"""Writes a kernel's main(): which element a thread has, its work, and its stores."""

from functools import partial

from kernelgraph.graphs.compiler.declarations import Line, indented
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.compiler.statements import PLACES, Body, Code, Globals
from kernelgraph.graphs.composites import stride
from kernelgraph.graphs.datatypes import TYPES
from kernelgraph.graphs.ir.blocks import block_of
from kernelgraph.graphs.ir.expr import Expr, Form, postorder
from kernelgraph.graphs.ir.program import Mode, Store

_GRID = "ivec3(gl_NumWorkGroups * gl_WorkGroupSize)"


def main_function(shared: Globals, kernel: Kernel) -> list[Line]:
    rank = kernel.size.rank
    place, kind = PLACES[rank], TYPES["int"].sized(rank)
    block = block_of([], kernel.stores, partial(written_roots, kernel))
    is_batched = rank == 1 and kernel.per_thread > 1
    fetching, fetched = _fetch_first(shared, kernel, block.roots) if is_batched else ([], {})
    body = Body(shared, block, rank, fetched, partial(store_lines, shared, kernel))
    stores = [line for store in block.stores for line in store_lines(shared, kernel, body, store)]
    outside = f"{place} >= size" if rank == 1 else f"any(greaterThanEqual({place}, size))"
    if kernel.shared_arrays:
        work = [
            Line("// Threads past the end stay, as every one must reach each barrier."),
            Line(f"bool inside = !({outside});"),
            Line(f"{place} = min({place}, size - 1);"),
            Line(""),
            *body.lines,
            Line("if (!inside) return;"),
            *stores,
        ]
    else:
        work = [Line(f"if ({outside}) return;"), Line(""), *body.lines, *stores]

    work.insert(0, place_line(shared, kernel))
    if is_batched:
        work = [*fetching, *_for_each_row(kernel, work)]
    elif kernel.per_thread > 1:
        work = [
            Line(f"// {kernel.per_thread} pixels a thread keep narrow formats at full speed."),
            Line(f"for (int row = 0; row < {kernel.tile[1]}; row += {kernel.group_size[1]}) {{"),
            *indented(work),
            Line("}"),
        ]
    extent = Body(shared, block_of([]), rank).code(kernel.stores[0].extent).text
    size = Line(f"{kind} size = {extent};", _nodes_of(shared, kernel, Form.EXTENT))
    return [Line("void main() {"), *indented([size, *work]), Line("}")]


def place_line(shared: Globals, kernel: Kernel) -> Line:
    rank = kernel.size.rank
    text = f"{TYPES['int'].sized(rank)} {PLACES[rank]} = {_own_place(shared, kernel)};"
    return Line(text, _nodes_of(shared, kernel, Form.PLACE))


def _nodes_of(shared: Globals, kernel: Kernel, form: Form) -> frozenset[str]:
    used = (expr for expr in kernel.expressions if expr.op is form)
    return frozenset().union(*(shared.program.origins.get(expr, ()) for expr in used))


def _for_each_row(kernel: Kernel, lines: list[Line]) -> list[Line]:
    return [
        Line(f"for (int row = 0; row < {kernel.per_thread}; ++row) {{"),
        *indented(lines),
        Line("}"),
    ]


def _fetch_first(
    shared: Globals, kernel: Kernel, roots: list[Expr]
) -> tuple[list[Line], dict[Expr, str]]:
    """Loads all of a thread's elements at once, as a driver will not move a load past a store."""
    group = "(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)"
    lines = [
        Line(f"// {kernel.per_thread} elements a thread keep the memory busy."),
        Line(f"int start = int({group} * {kernel.tile[0]}u + gl_LocalInvocationIndex);"),
    ]
    loads, fetched = [], {}
    at = f"min({_own_place(shared, kernel)}, size - 1)"
    for expr in postorder(roots):
        if expr.op is Form.LOAD and expr.args[0].op is Form.PLACE and expr.attr.resource.rank == 1:
            source, nodes = expr.attr.resource, frozenset(shared.program.origins.get(expr, ()))
            name = shared.names.take(source.name, "input", "rows")
            fetched[expr] = f"{name}[row]"
            lines.append(Line(f"{expr.type} {name}[{kernel.per_thread}];", nodes))
            element = shared.declared.element(source, at, expr.attr.leaf)
            loads.append(Line(f"{fetched[expr]} = {element};", nodes))
    return [*lines, *(_for_each_row(kernel, loads) if loads else ())], fetched


def _own_place(shared: Globals, kernel: Kernel) -> str:
    rank, is_looped = kernel.size.rank, kernel.per_thread > 1
    if rank == 1 and is_looped:
        return f"start + row * {kernel.group_size[0]}"
    if rank == 1:
        return shared.flat("ivec3(gl_GlobalInvocationID)", _GRID)
    if is_looped:
        corner = "gl_WorkGroupID.xy * uvec2({}, {})".format(*kernel.tile)
        return f"ivec2({corner} + gl_LocalInvocationID.xy) + ivec2(0, row)"
    return "ivec2(gl_GlobalInvocationID.xy)" if rank == 2 else "ivec3(gl_GlobalInvocationID)"


def written_roots(kernel: Kernel, store: Store) -> list[Expr]:
    """Each root as often as the text has it."""
    values = [value for _, value in kernel.stored_leaves(store)]
    copies = store.values[0].type.size if store.mode.is_atomic else 1
    # An atomic's index gets a variable: NVIDIA's compiler can fail on a `?:` in its place.
    at = [] if store.at is None else [store.at] * (copies * len(values) + store.mode.is_atomic)
    return [*values * copies, *at, *([] if store.condition is None else [store.condition])]


def store_lines(shared: Globals, kernel: Kernel, body: Body, store: Store) -> list[Line]:
    declared, target, rank = shared.declared, store.target, kernel.size.rank
    values = [(leaf, body.code(value)) for leaf, value in kernel.stored_leaves(store)]
    at = Code(PLACES[rank]) if store.at is None else body.code(store.at)
    if not target.is_buffer:
        texts = [f"imageStore({declared.names[target]}, {at.text}, {values[0][1].text});"]
    elif store.mode.is_atomic:
        texts = _atomics(shared, store, at, values[0][1])
    else:
        texts, index = [], at.text
        if store.mode is Mode.APPEND and target.counter:
            texts, index = (
                [f"int slot = atomicAdd({declared.names[target.counter]}[0], 1);"],
                "slot",
            )
        elif store.mode is Mode.OWN and rank > 1:
            index = shared.flat(index, "size")
        texts += [declared.assignment(target, index, leaf, code.text) for leaf, code in values]
    nodes = frozenset({store.node}).union(at.nodes, *(code.nodes for _, code in values))
    lines = [Line(text, nodes) for text in texts]
    if store.condition is None:
        return lines
    condition = body.code(store.condition)
    if store.folds and kernel.shared_arrays:
        condition = condition._replace(text=f"inside && {condition.binding(2)}")
    return [Line(f"if ({condition.text}) {{", nodes | condition.nodes), *indented(lines), Line("}")]


def _atomics(shared: Globals, store: Store, at: Code, value: Code) -> list[str]:
    name, size = shared.declared.names[store.target], store.values[0].type.size
    parts = [(at.text, value.text)]
    if size > 1:
        first = f"{at.binding(3)} * {stride(store.target.element)}"
        parts = [(f"{first} + {i}", f"{value.binding(5)}.{'xyzw'[i]}") for i in range(size)]
    if function := shared.declared.float_atomics.get(store):
        return [f"{function}({index}, {text});" for index, text in parts]
    return [f"atomic{store.mode.value.title()}({name}[{index}], {text});" for index, text in parts]
