"""A kernel in words, for the Kernels panel and the nodes' tooltips."""

from kernelgraph.graphs.compiler.plan import Kernel, Plan
from kernelgraph.graphs.compiler.sharing import PRODUCT_COLUMNS
from kernelgraph.graphs.diagnostics import quoted
from kernelgraph.graphs.ir.expr import Expr, Form
from kernelgraph.graphs.ir.program import Pass, Program
from kernelgraph.graphs.ir.resources import (
    FixedSize,
    ParameterSize,
    ScaledSize,
    SharedSize,
    SidesSize,
    SizeRule,
)

_SIDES = ("width", "height", "depth")
_SWEEPS = {
    Pass.REDUCE: "each group combines its share of the values",
    Pass.BINS: "each group counts into bins of its own",
    Pass.SCAN: "each group makes the running totals of its share",
    Pass.COUNT: "each group counts the digits of its keys",
    Pass.PARTITION: "each group puts its keys in the order of one digit",
}


def reason_text(plan: Plan, kernel: Kernel) -> str:
    if kernel.reason:
        return kernel.reason
    if plan.step[1:]:
        return "the others stand apart from it"
    return "it is the whole step" if plan.kernels[1:] else "it is the whole graph"


def extent_text(rule: SizeRule) -> str:
    """Shorter than the shader's header has it."""
    match _resolved(rule):
        case FixedSize(size):
            return "\u00d7".join(map(str, size))
        case SharedSize(sources):
            named = sorted(each for each in sources if not each.is_transient)
            return "as " + quoted(min(named or sources).name)
        case SidesSize(sides):
            return ", ".join(_side_text(_resolved(of), axis) for of, axis in sides)
        case ScaledSize(name, scale):
            factors = ", ".join(f"{factor:g}" for factor in scale)
            return f"as {quoted(name)}" + f" \u00d7{factors}" * (scale != (1,))
        case ParameterSize(parameter):
            return f"parameter {quoted(parameter)}"


def _resolved(rule: SizeRule) -> SizeRule:
    """What is stored on the way has no name that a user knows, so its own rule stands for it."""
    if isinstance(rule, SharedSize) and all(each.is_transient for each in rule.sources):
        own = min(rule.sources).size
        return _resolved(own) if own else rule
    return rule


def _side_text(of: SizeRule, axis: int) -> str:
    return f"{_SIDES[axis]} {of.size[axis] if isinstance(of, FixedSize) else extent_text(of)}"


def group_text(kernel: Kernel) -> str:
    sides = list(kernel.group_size)
    while sides[1:] and sides[-1] == 1:
        sides.pop()
    is_product = kernel.sharing and kernel.sharing.product
    each = kernel.per_thread * (PRODUCT_COLUMNS if is_product else 1)
    return "\u00d7".join(map(str, sides)) + f", {each}\u00a0a\u00a0thread"


def method_text(plan: Plan, kernel: Kernel) -> str:
    parts = [_SWEEPS[kernel.sweep.kind]] if kernel.sweep else []
    if sharing := kernel.sharing:
        if sharing.product:
            parts.append("a matrix product, in blocks")
        if names := [_wire_name(plan.program, tile.wire) for tile in sharing.tiles]:
            parts.append(("tiles of " if names[1:] else "a tile of ") + " and ".join(names))
        if (sharing.slides or sharing.columns) and kernel.per_thread > 1:
            along = "down a column" if sharing.axis else "along a row"
            parts.append(f"runs of {kernel.per_thread} pixels {along} share their reads")
    if kernel.coalescing:
        parts.append("neighbours store neighbouring parts")
    if kernel.shared_arrays:
        parts.append("threads exchange values")
    if shared := kernel.shared_bytes:
        amount = f"{shared} bytes" if shared < 1024 else f"{shared / 1024:.3g}\u00a0KiB"
        parts.append(f"{amount} shared")
    return "; ".join(parts) or "each thread works alone"


def _wire_name(program: Program, wire: Expr) -> str:
    if label := program.labels.get(wire):
        node, _, *parts = label
        return quoted(" ".join([node, *parts]))
    if wire.op is Form.LOAD:
        return quoted(wire.attr.resource.name)
    return quoted(min(program.origins.get(wire) or {"a wire"}))
