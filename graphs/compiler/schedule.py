"""Groups a Program's writes into kernels. The runtime, the shader and the profiler read this."""

from dataclasses import dataclass

from kernelgraph.graphs.compiler.layout import UniformBlock, lay_out
from kernelgraph.graphs.datatypes import Size
from kernelgraph.graphs.ir.expr import Expr, Form, postorder, through_reads
from kernelgraph.graphs.ir.program import ImageInput, Program, SharedSize, SizeRule, Write

_GROUP_SIZE = (16, 16)
# The least that OpenGL 4.3 guarantees, and all that NVIDIA's driver has.
_MAX_WRITES = 8
# A second pixel a thread hides memory latency where pixels are narrow and the work is light.
_NARROW_PIXEL_BYTES = 8
_LIGHT_OPERATIONS = 200


@dataclass(frozen=True, eq=False)
class Kernel:
    """One dispatch. Writes take the first bindings, and images those after them."""

    name: str
    size: SizeRule
    writes: tuple[Write, ...]
    images: tuple[ImageInput, ...]
    group_size: Size
    rows_per_thread: int
    # Every expression that it needs, inside sampled wires too, each after its children.
    expressions: tuple[Expr, ...]
    # How many of them a pixel computes, with a sampled wire counted once for each sample.
    operations: int

    @property
    def tile(self) -> Size:
        """The pixels that one work group covers."""
        return self.group_size[0], self.group_size[1] * self.rows_per_thread

    def groups(self, size: Size) -> tuple[int, int, int]:
        return -(-size[0] // self.tile[0]), -(-size[1] // self.tile[1]), 1

    def __repr__(self) -> str:
        return f"<Kernel {self.name!r}>"


@dataclass(frozen=True, eq=False)
class Plan:
    program: Program
    kernels: tuple[Kernel, ...]
    block: UniformBlock
    # Unique across images and buffers, as Vulkan wants it.
    block_binding: int


def schedule(program: Program) -> Plan:
    kernels = [
        _kernel(program, size, tuple(writes[start : start + _MAX_WRITES]))
        for size, writes in _by_size(program.writes)
        for start in range(0, len(writes), _MAX_WRITES)
    ]
    used = {
        expr.attr for kernel in kernels for expr in kernel.expressions if expr.op is Form.UNIFORM
    }
    block = lay_out(program.uniforms[key] for key in used)
    binding = max(len(kernel.writes) + len(kernel.images) for kernel in kernels)
    return Plan(program, tuple(kernels), block, binding)


def _by_size(writes: tuple[Write, ...]) -> list[tuple[SizeRule, list[Write]]]:
    """Writes that are sure to have one size, as those that share an image are."""
    groups: list[tuple[SizeRule, list[Write]]] = []
    for write in writes:
        size, members = write.size, [write]
        for group in list(groups):
            other = group[0]
            if isinstance(size, SharedSize) and isinstance(other, SharedSize):
                if size.images.isdisjoint(other.images):
                    continue
                size = SharedSize(size.images | other.images)
            elif size != other:
                continue
            members += group[1]
            groups.remove(group)
        groups.append((size, sorted(members, key=lambda member: member.name)))
    return sorted(groups, key=lambda group: group[1][0].name)


def _kernel(program: Program, size: SizeRule, writes: tuple[Write, ...]) -> Kernel:
    roots = [write.value for write in writes]
    expressions = postorder(roots, through_reads)
    names = {expr.attr for expr in expressions if expr.op in (Form.LOAD, Form.IMAGE_SIZE)}
    costs: dict[Expr, int] = {}
    for expr in expressions:
        if expr.op is Form.READ and expr.attr not in costs:
            costs[expr.attr] = _operations([expr.attr], costs)
    operations = _operations(roots, costs)
    narrow = sum(write.format.pixel_bytes for write in writes) <= _NARROW_PIXEL_BYTES
    return Kernel(
        "+".join(write.name for write in writes),
        size,
        writes,
        tuple(program.images[name] for name in sorted(names)),
        _GROUP_SIZE,
        2 if narrow and operations <= _LIGHT_OPERATIONS else 1,
        tuple(expressions),
        operations,
    )


def _operations(roots: list[Expr], costs: dict[Expr, int]) -> int:
    return sum(costs[expr.attr] if expr.op is Form.READ else 1 for expr in postorder(roots))
