"""Writes a Plan as one GLSL 4.30 compute shader."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from kernelgraph.graphs.compiler.declarations import (
    FLOAT_ATOMICS,
    Line,
    Structs,
    declare,
    lines_of,
)
from kernelgraph.graphs.compiler.entry import main_function
from kernelgraph.graphs.compiler.fast_math import fast_math_lines
from kernelgraph.graphs.compiler.functions import function
from kernelgraph.graphs.compiler.header import header
from kernelgraph.graphs.compiler.names import Names, is_legal
from kernelgraph.graphs.compiler.plan import Kernel, Plan, resources_of
from kernelgraph.graphs.compiler.statements import Globals
from kernelgraph.graphs.compiler.teamwork.coalesced import coalesced_kernel
from kernelgraph.graphs.compiler.teamwork.neighbours import Neighbours
from kernelgraph.graphs.compiler.teamwork.product import product_kernel
from kernelgraph.graphs.compiler.teamwork.sweeps import sweep_kernel
from kernelgraph.graphs.compiler.user_code import user_functions
from kernelgraph.graphs.composites import padded
from kernelgraph.graphs.datatypes import Array, Scalar
from kernelgraph.graphs.ir.expr import Form
from kernelgraph.graphs.ir.program import Mode, UniformKey

_BLANK = Line("")
_FIRST_KERNEL = "\n#define KERNEL 0\n"


@dataclass(frozen=True, eq=False)
class Shader:
    plan: Plan
    text: str
    lines: tuple[Line, ...]
    # Those that its header lists.
    values: Mapping[UniformKey, Array]

    @cached_property
    def digest(self) -> str:
        """The same for shaders that differ only in their comments."""
        code = (line.text for line in self.lines if not line.text.lstrip().startswith("//"))
        return hashlib.sha256("\n".join(code).encode()).hexdigest()

    @cached_property
    def line_nodes(self) -> tuple[frozenset[str], ...]:
        """The nodes that each line computes or declares."""
        return tuple(line.nodes for line in self.lines)

    def kernel_text(self, index: int) -> str:
        """The text that compiles to one kernel. Its line numbers are those of `text`."""
        return self.text.replace(_FIRST_KERNEL, f"\n#define KERNEL {index}\n", 1)


def emit(plan: Plan, values: Mapping[UniformKey, Array]) -> Shader:
    """`values` are the parameter values to list in the header."""
    names = Names()
    uniforms = uniform_names(plan, names)
    lines = [Line("#version 430"), *header(plan, uniforms, values), _BLANK]
    stores = [store for kernel in plan.kernels for store in kernel.stores]
    if any(store.mode is Mode.ADD and store.target.scalar is Scalar.FLOAT for store in stores):
        lines += lines_of(f"#ifdef {FLOAT_ATOMICS}\n#extension {FLOAT_ATOMICS} : enable\n#endif")
        lines.append(_BLANK)
    several = len(plan.kernels) > 1
    if several:
        lines += [Line("#ifndef KERNEL"), Line(_FIRST_KERNEL.strip()), Line("#endif"), _BLANK]
    coded = (
        kind for kernel in plan.kernels for call in kernel.calls for kind in call.source.structs
    )
    held = (padded(each.element) for each in resources_of(plan.kernels) if each.is_buffer)
    structs = Structs([*coded, *held], names)
    lines += structs.lines()
    if plan.block.members:
        lines.append(Line(f"layout(std140, binding = {plan.block_binding}) uniform Parameters {{"))
        lines += [
            Line(f"    {uniform.type} {uniforms[uniform.key]};", frozenset({uniform.node}))
            for uniform, _ in plan.block.members
        ]
        lines += [Line("};"), _BLANK]
    for index, kernel in enumerate(plan.kernels):
        section = _kernel(plan, kernel, Names(names), uniforms, structs)
        if several:
            section = [Line(f"#if KERNEL == {index}"), *section, Line("#endif"), _BLANK]
        lines += section
    if several:
        lines.pop()
    text = "".join(f"{line.text}\n" for line in lines)
    return Shader(plan, text, tuple(lines), values)


def uniform_names(plan: Plan, names: Names) -> dict[UniformKey, str]:
    keys = [uniform.key for uniform, _ in plan.block.members]
    # A parameter whose name is already legal keeps it.
    keys.sort(key=lambda key: (not isinstance(key, str), not is_legal(str(key))))
    return {key: uniform_name(key, names) for key in keys}


def uniform_name(key: UniformKey, names: Names) -> str:
    return (
        names.take(key, "parameter")
        if isinstance(key, str)
        else names.take(key[0], "value", key[1])
    )


def _kernel(
    plan: Plan, kernel: Kernel, names: Names, uniforms: Mapping[UniformKey, str], structs: Structs
) -> list[Line]:
    shared = Globals(plan.program, names, uniforms, declare(kernel, structs, names))
    reads = (expr for expr in kernel.expressions if expr.op is Form.READ)
    sampled = dict.fromkeys((expr.attr, expr.args[0].type.size) for expr in reads)
    for wire, rank in sampled:
        label = plan.program.labels.get(wire, ("", "value"))
        shared.functions[wire, rank] = names.take(*label, "at")
    own: list[Line] = []
    for call in kernel.calls:
        shared.entries[call], lines = user_functions(call, shared.declared, names)
        own += [*lines, _BLANK]
    tiled = {tile.wire for tile in kernel.sharing.tiles} if kernel.sharing else set()
    inline = [each for each in sampled if each[0] not in tiled]
    functions = [line for each in inline for line in function(shared, *each)]
    if kernel.sweep:
        main = sweep_kernel(shared, kernel.sweep)
    elif kernel.sharing and kernel.sharing.product:
        main = product_kernel(shared, kernel.sharing.product)
    elif kernel.sharing:
        neighbours = Neighbours(shared, kernel.sharing)
        functions, main = [*neighbours.readers(), *functions], neighbours.rest()
    elif kernel.coalescing:
        main = coalesced_kernel(shared, kernel.coalescing)
    else:
        main = main_function(shared, kernel)
    helpers = [
        line
        for source, users in shared.helpers.items()
        for line in (*lines_of(source, users), _BLANK)
    ]
    opening = [*fast_math_lines(kernel), *shared.declared.lines, _BLANK]
    return [*opening, *helpers, *own, *functions, *main]
