"""The compiler from end to end."""

import gc
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

from kernelgraph.graphs.compiler.check import Checked
from kernelgraph.graphs.compiler.glsl import Shader, emit
from kernelgraph.graphs.compiler.levels import check
from kernelgraph.graphs.compiler.lower import lower
from kernelgraph.graphs.compiler.options import Options
from kernelgraph.graphs.compiler.placement import place
from kernelgraph.graphs.compiler.schedule import require_single_kernel, schedule
from kernelgraph.graphs.compiler.sharing import Shape
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import Diagnostic, GraphError
from kernelgraph.graphs.ir.expr import TooLargeError
from kernelgraph.graphs.ir.program import Program
from kernelgraph.graphs.limits import MAX_OPERATIONS, MAX_STORES
from kernelgraph.graphs.model.graph import Graph
from kernelgraph.graphs.nodekit.nodedef import Library
from kernelgraph.graphs.nodekit.ports import NUMBERS

_MAX_MIXED_INPUTS = 3


@contextmanager
def _without_collecting() -> Iterator[None]:
    """All that a pass makes stays in use, so Python's collector would rescan it for nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collecting()
def build_shader(checked: Checked, options: Options) -> Shader:
    return shader_of(lower(checked, options), options)


@_without_collecting()
def shader_of(lowered: Program, options: Options) -> Shader:
    program = _placed(lowered, options)
    plan = schedule(program)
    if program.is_single_kernel and not options.live:
        require_single_kernel(plan)
    values = {key: options.values.get(key, each.default) for key, each in program.uniforms.items()}
    return emit(plan, {} if options.live else values)


def _placed(program: Program, options: Options) -> Program:
    """Placing and scheduling both take time by the square of what is stored."""
    _require_few_stores(program)
    builder = program.stores[0].extent.builder
    builder.spare = MAX_OPERATIONS
    try:
        program = place(program, options)
    except TooLargeError:
        message = (
            f"its filters and samples are stacked so deep that it takes over {MAX_OPERATIONS:,} "
            "operations to schedule; repeat them with a loop, or put cache nodes between them"
        )
        raise GraphError(Diagnostic(None, message)) from None
    builder.spare = math.inf
    _require_few_stores(program)
    return program


def _require_few_stores(program: Program) -> None:
    if len(program.stores) > MAX_STORES:
        message = f"with it, the graph has more than {MAX_STORES:,} outputs and stored wires"
        raise GraphError(Diagnostic(program.stores[MAX_STORES].node, message))


@_without_collecting()
def reshaped(shader: Shader, shapes: Mapping[str, Shape], tuned_for: str = "") -> Shader:
    """The same kernels, with these shapes for those that are named."""
    plan = replace(schedule(shader.plan.program, shapes), tuned_for=tuned_for)
    return emit(plan, shader.values)


@_without_collecting()
def check_without_data(graph: Graph, library: Library) -> Checked:
    """Takes images to hold floats, unless the graph only makes sense for integer ones."""
    checked = check(graph, library).flat
    if checked.diagnostics:
        for scalars in _guesses(_open_inputs(checked)):
            attempt = check(graph, library, scalars).flat
            if not attempt.diagnostics:
                return attempt
    return checked


def _open_inputs(checked: Checked) -> list[str]:
    """The names of the image inputs whose data could be integers. A picture never is."""
    return sorted(
        {
            typed.settings["name"] or node_id
            for node_id, typed in checked.nodes.items()
            if "path" in typed.settings
            and "edge" in typed.settings
            and typed.settings.get("format") is None
            and (typed.settings["path"] or ".npy").lower().endswith(".npy")
        }
    )


def _guesses(names: list[str]) -> list[Mapping[str, Scalar]]:
    if len(names) > _MAX_MIXED_INPUTS:
        return [dict.fromkeys(names, Scalar.INT), dict.fromkeys(names, Scalar.UINT)]
    mixes = sorted(product(NUMBERS, repeat=len(names)), key=lambda mix: -mix.count(Scalar.FLOAT))
    return [dict(zip(names, mix, strict=True)) for mix in mixes[1:]]
