"""A kernel that sums products as a matrix multiplication does, a block of each factor at a time."""

from typing import NamedTuple

from kernelgraph.graphs.compiler.declarations import Line
from kernelgraph.graphs.compiler.functions import called, define
from kernelgraph.graphs.compiler.names import Names
from kernelgraph.graphs.compiler.sharing import PRODUCT_DEPTH
from kernelgraph.graphs.compiler.statements import Globals
from kernelgraph.graphs.compiler.teamwork.text import (
    SYNC,
    about,
    braces,
    computed,
    each,
    lines,
    own_pixel,
    result_of,
    size_line,
)
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.flow import Fold
from kernelgraph.graphs.ir.motion import Product

_WORDS = ("corner", "me", "terms", "done", "term", "item", "sums", "factors", "column", "first")


class _Factor(NamedTuple):
    """Its block holds, for each term, vectors of four pixels."""

    value: Expr
    vectors: int
    pitch: int
    # Of an `item`: its term, its vector, and that vector's first pixel and the step to the next.
    term: str
    vector: str
    pixel: str
    step: str


def product_kernel(shared: Globals, product: Product) -> list[Line]:
    kernel, fold, node = shared.declared.kernel, Fold.of(product.fold), product.fold.attr[0].node
    corner, me, terms, done, term, item, sums, factors, column, first = map(
        shared.names.take, _WORDS
    )
    (across, down, _), rows, depth = kernel.group_size, kernel.per_thread, PRODUCT_DEPTH
    scalar, names = product.left.type, Names(shared.names)
    kind, tall = scalar.sized(4), down * rows // 4
    # Threads side by side fetch what lies side by side: terms of the left, columns of the right.
    left = _Factor(
        product.left, tall, tall + 1, f"{item} % {depth}", f"{item} / {depth}",
        f"ivec2(0, {item} / {depth} * 4)", "ivec2(0, row)",
    )  # fmt: skip
    right = _Factor(
        product.right, across, across, f"{item} / {across}", f"{item} % {across}",
        f"ivec2({item} % {across}, 0)", f"ivec2(row * {across}, 0)",
    )  # fmt: skip
    functions, declared, registers, fetching, keeping, blocks = [], [], [], [], [], []
    for factor, side in ((left, "left"), (right, "right")):
        block, held = shared.names.take(node, "product", side), shared.names.take("next", "", side)
        count = depth * factor.vectors
        turns = -(-count // (across * down))
        own = f"int {item} = {column} * {across * down} + int(gl_LocalInvocationIndex);"
        pixel = f"min({corner} + {factor.pixel} + {factor.step}, size - 1)"
        functions += define(shared, factor.value, node, f"{side} factor")
        value = called(shared, factor.value, pixel, f"min({term}, {terms} - 1)")
        blocks.append(block)
        declared.append(f"shared {kind} {block}[{depth * factor.pitch}];")
        registers.append(f"{kind} {held}[{turns}];")
        fetching += each(
            column,
            turns,
            own,
            f"int {term} = {done} + {depth} + {factor.term};",
            each("row", 4, f"{held}[{column}][row] = {value};"),
            f"if ({term} >= {terms}) {held}[{column}] = {kind}(0);",
        )
        slot = f"{block}[{factor.term} * {factor.pitch} + {factor.vector}]"
        guard = f"if ({item} < {count}) " * (count % (across * down) > 0)
        keeping += each(column, turns, own, f"{guard}{slot} = {held}[{column}];")
    own_left = f"{blocks[0]}[{term} * {left.pitch} + {me}.y * {rows // 4} + row]"
    lefts = shared.names.take("lefts")
    multiplying = lines(
        "// An array with an entry for each term makes the driver unroll the loop.",
        f"{kind} {factors}[{depth}];",
        each(
            term,
            depth,
            f"{factors}[{term}] = {blocks[1]}[{term} * {right.pitch} + {me}.x];",
            f"{kind} {lefts}[{rows // 4}];",
            each("row", rows // 4, f"{lefts}[row] = {own_left};"),
            each("row", rows, f"{sums}[row] += {lefts}[row / 4][row % 4] * {factors}[{term}];"),
        ),
    )
    main = braces(
        "void main()",
        size_line(shared, names),
        f"ivec2 {corner} = ivec2(gl_WorkGroupID.xy) * ivec2({kernel.tile[0]}, {kernel.tile[1]});",
        f"ivec2 {me} = ivec2(gl_LocalInvocationID.xy);",
        computed(
            shared,
            names,
            [(f"int {terms} = ", fold.count), (f"{scalar} {first} = ", fold.initial[0])],
        ),
        f"// A thread makes {rows} rows of 4 columns.",
        f"{kind} {sums}[{rows}];",
        each("row", rows, f"{sums}[row] = {kind}({first});"),
        *registers,
        "// Each turn fetches the next blocks while it multiplies the last.",
        braces(
            f"for (int {done} = -{depth}; {done} < {terms}; {done} += {depth})",
            braces(f"if ({done} + {depth} < {terms})", fetching),
            braces(f"if ({done} >= 0)", multiplying),
            SYNC,
            keeping,
            SYNC,
        ),
        each(
            "row",
            rows,
            each(
                column,
                4,
                f"ivec2 pixel = {corner} + {me} * ivec2(1, {rows});",
                f"pixel += ivec2({column} * {across}, row);",
                "if (any(greaterThanEqual(pixel, size))) continue;",
                own_pixel(shared, names, {result_of(product.fold, 0): f"{sums}[row][{column}]"}),
            ),
        ),
    )
    return [*functions, *about({node}, lines(*declared, "", main))]
