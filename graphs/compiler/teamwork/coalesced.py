"""Writes the main() of a kernel whose threads store the parts of one another's elements."""

from kernelgraph.graphs.compiler.coalescing import Coalescing, Parts
from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.entry import place_line
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.statements import Globals
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    about,
    braces,
    computed,
    lines,
    size_line,
)
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir import ops
from kernelgraph.graphs.ir.expr import Expr, apply
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.program import Store


def coalesced_kernel(shared: Globals, coalescing: Coalescing) -> list[Line]:
    kernel, take = shared.declared.kernel, shared.names.take
    threads = kernel.group_size[0]
    turn = coalescing.turn(threads)
    thread, first, at, element = map(take, ("thread", "first", "at", "element"))
    arrays: list[Line] = []
    assigned: list[tuple[str, Expr]] = []
    handing: list[Line] = []
    storing: list[Line] = []
    for store in kernel.stores:
        parts, buffer = coalescing.parts[store.target], shared.declared.names[store.target]
        array, nodes = take(store.target.name, "output", "passing"), frozenset({store.node})
        arrays.append(Line(f"shared {parts.type} {array}[{turn * parts.pitch}];", nodes))
        for number, value in enumerate(_packed(store, parts)):
            name = take(store.target.name, "output", f"part{number}")
            assigned.append((f"{parts.type} {name} = ", value))
            handing.append(Line(f"{array}[slot * {parts.pitch} + {number}] = {name};", nodes))
        owner, part = f"{at} / {parts.number}", f"{at} % {parts.number}"
        passed = f"{array}[{owner} * {parts.pitch} + {part}]"
        loop = braces(
            f"for (int {at} = {thread}; {at} < {turn * parts.number}; {at} += {threads})",
            f"int {element} = start + {first} + {owner};",
            braces(f"if ({element} < size)", f"{buffer}[{element}].part[{part}] = {passed};"),
        )
        storing += about(nodes, loop)
    names = Names(shared.names)
    main = braces(
        "void main()",
        size_line(shared, names),
        [place_line(shared, kernel)],
        f"int {thread} = int(gl_LocalInvocationIndex);",
        f"int start = index - {thread};",
        "// Threads past the end stay, as every one must reach each barrier.",
        "index = min(index, size - 1);",
        "",
        about((store.node for store in kernel.stores), computed(shared, names, assigned)),
        "",
        "// Neighbours store neighbouring parts, which is faster than each its own element.",
        braces(
            f"for (int {first} = 0; {first} < {threads}; {first} += {turn})",
            f"int slot = {thread} - {first};",
            braces(f"if (slot >= 0 && slot < {turn})", handing),
            SYNC,
            storing,
            "barrier();",
        ),
    )
    return lines(arrays, "", main)


def _packed(store: Store, parts: Parts) -> list[Expr]:
    """Padding gets zeros."""
    zero = store.extent.builder.number(parts.type.sized(1), 0)
    pieces: list[list[Expr]] = [[] for _ in range(parts.number)]

    def pad(part: list[Expr], size: int) -> list[Expr]:
        part += [zero] * (size - sum(each.type.size for each in part))
        return part

    for leaf, value in zip(leaves(store.target.element), store.values, strict=True):
        number, component = parts.place_of(leaf)
        pad(pieces[number], component).append(_held_as(value, parts.type.scalar))
    filled = (pad(part, parts.type.size) for part in pieces)
    return [join(*part) if part[1:] else part[0] for part in filled]


def _held_as(value: Expr, scalar: Scalar) -> Expr:
    is_float_as_bits = value.type.scalar is Scalar.FLOAT and scalar is Scalar.UINT
    return apply(ops.FLOAT_TO_BITS, value) if is_float_as_bits else value.cast(scalar)
