"""A program as kernels. The runtime, the shader and the profiler all read this."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from kernelgraph.graphs.compiler.coalescing import Coalescing, changed_leaves
from kernelgraph.graphs.compiler.layout import UniformBlock
from kernelgraph.graphs.compiler.sharing import Shape, Sharing
from kernelgraph.graphs.compiler.tiles import bytes_of
from kernelgraph.graphs.composites import round_up
from kernelgraph.graphs.datatypes import Size, Triple, ValueType
from kernelgraph.graphs.ir.code import Call
from kernelgraph.graphs.ir.expr import LEAVES, Expr, Form
from kernelgraph.graphs.ir.program import DIGITS, PARTS, Pass, Program, Store, Sweep, UniformKey
from kernelgraph.graphs.ir.resources import FixedSize, Loop, Resource, Role, SizeRule

# The groups along one axis that every device allows. A longer buffer folds into rows of groups.
MAX_GROUPS = 65535
# Along a buffer, the stretch of a sweep's work group is a multiple of this.
GRAIN = 4096
DIGIT_LANES = 32
# Makes room for the padding of a sort's tallies, and keeps a thread's all in one bank.
TALLY_GAP = 32
# So many threads of a group make the running total over all its threads.
RAKES = 16


class Phase(Enum):
    SETUP = auto()  # once, to give an input its first contents
    ADVANCE = auto()  # in each substep, to compute the next state
    SHOW = auto()  # in each step after that, to compute the other outputs


@dataclass(frozen=True, eq=False)
class Kernel:
    """One dispatch."""

    name: str
    size: SizeRule
    stores: tuple[Store, ...]
    # In the order of their bindings.
    resources: tuple[Resource, ...]
    # Each input that it updates in place, and the output that it is bound as.
    in_place: Mapping[Resource, Resource]
    group_size: Triple
    groups_across: int | None
    per_thread: int
    # Every expression that it needs, inside sampled wires too, each after its children.
    expressions: tuple[Expr, ...]
    # How many of them an element computes, with a sampled wire counted once for each sample.
    operations: int
    # Why it is not part of another kernel.
    reason: str
    # The kernels that run just before it, for its sake alone.
    helpers: tuple["Kernel", ...] = ()
    # Those whose results it reads.
    needs: tuple["Kernel", ...] = ()
    # Holds its numbers of groups, where a kernel decides them.
    indirect: Resource | None = None
    phase: Phase = Phase.SHOW
    # The input whose first contents it helps to make.
    starts: Resource | None = None
    sharing: Sharing | None = None
    # Whether neither its result nor its user asks for these groups.
    is_tunable: bool = False
    coalescing: Coalescing | None = None

    @property
    def shape(self) -> Shape:
        return Shape(self.group_size, self.per_thread)

    @property
    def sweep(self) -> Sweep | None:
        return self.stores[0].sweep

    @property
    def is_transient(self) -> bool:
        return self.stores[0].target.is_transient

    @property
    def node(self) -> str:
        return self.stores[0].node

    @property
    def is_setup(self) -> bool:
        return self.phase is Phase.SETUP

    @property
    def within(self) -> tuple[Loop, ...]:
        return self.stores[0].within

    @cached_property
    def calls(self) -> list[Call]:
        """Those of users' own functions."""
        return list(dict.fromkeys(expr.attr for expr in self.expressions if expr.op is Form.CODE))

    @cached_property
    def looping_nodes(self) -> list[str]:
        """The nodes that may loop within a thread, outer ones last."""
        folds = (expr.attr[0].node for expr in self.expressions if expr.op is Form.FOLD)
        return [*(call.node for call in self.calls), *folds]

    @cached_property
    def written(self) -> frozenset[Resource]:
        return frozenset(resource for store in self.stores for resource in store.written)

    def stored_leaves(self, store: Store) -> list[tuple[int, Expr]]:
        return changed_leaves(store, () if self.coalescing else self.in_place)

    @cached_property
    def shared_arrays(self) -> list[tuple[ValueType, int]]:
        """Exchanges of one type take turns at two arrays, so that one barrier each is enough."""
        counts = Counter(expr.type for expr in self.expressions if expr.op is Form.EXCHANGE)
        return [(kind, turn) for kind, count in counts.items() for turn in range(min(count, 2))]

    @cached_property
    def lengths(self) -> dict[Resource, UniformKey]:
        """The uniforms that hold the lengths of the buffers that it does not write.

        NVIDIA's `.length()` is 0 for a buffer whose elements the optimised shader never touches.
        """
        measured = (expr.attr for expr in self.expressions if expr.op is Form.SIZE)
        active = {*self.written, *self.in_place}
        return {
            each: (each.node, "length")
            for each in measured
            if each.is_buffer and each not in active
        }

    @property
    def shared_bytes(self) -> int:
        threads = math.prod(self.group_size)
        if self.sharing:
            return self.sharing.bytes(self.shape)
        if self.coalescing:
            return self.coalescing.bytes(threads)
        if self.sweep is None:
            return threads * sum(bytes_of(kind) for kind, _ in self.shared_arrays)
        first, each = self.stores[0], sum(bytes_of(store.values[0].type) for store in self.stores)
        bins = first.target.size.size if isinstance(first.target.size, FixedSize) else ()
        staged = threads * self.per_thread * 33 // 32
        return {
            Pass.REDUCE: threads * each,
            Pass.BINS: 4 * math.prod(bins),
            Pass.SCAN: (staged + threads + 2 * RAKES) * each,
            Pass.COUNT: 4 * DIGITS * DIGIT_LANES,
            Pass.PARTITION: 4
            * (staged + 8 * (threads + TALLY_GAP) + threads + 2 * (RAKES + DIGITS)),
        }[self.sweep.kind]

    @cached_property
    def tile(self) -> Size:
        """The elements that one work group covers, or in a sweep covers at a time."""
        width, height, depth = self.group_size
        if self.sharing:
            return self.sharing.covered(self.shape)
        if self.size.rank == 1 or (self.sweep and self.size.rank == 3):
            return (width * height * depth * self.per_thread,)
        return (width, height * self.per_thread, depth)[: self.size.rank]

    def groups(self, size: Size) -> Triple:
        if self.sweep and len(size) != 2:
            return min(max(-(-math.prod(size) // GRAIN), 1), PARTS), 1, 1
        needed = [round_up(side, tile) // tile for side, tile in zip(size, self.tile, strict=True)]
        if self.sweep:
            return min(math.prod(needed), PARTS), 1, 1
        if len(needed) > 1:
            return needed[0], needed[1], needed[2] if len(needed) == 3 else 1
        across = self.groups_across or _evenly(needed[0])
        rows = -(-needed[0] // across)
        down = _evenly(rows)
        return across, down, -(-rows // down)

    def __repr__(self) -> str:
        return f"<Kernel {self.name!r}>"


def _evenly(count: int) -> int:
    """The length of the fewest rows that hold so many groups."""
    return max(1, -(-count // max(1, -(-count // MAX_GROUPS))))


@dataclass(frozen=True, eq=False)
class Plan:
    program: Program
    # In the order of their phases. Those of a stored loop follow one another.
    kernels: tuple[Kernel, ...]
    # Outputs that change places with their inputs after their phase, as kernels still read those.
    swapped: frozenset[Resource]
    block: UniformBlock
    # Unique across images and buffers, as Vulkan wants it.
    block_binding: int
    # The device on which its shapes were measured, if they are not the usual ones.
    tuned_for: str = ""

    @property
    def step(self) -> list[Kernel]:
        return [kernel for kernel in self.kernels if not kernel.is_setup]

    def running(self, has_data: Callable[[Resource], bool]) -> list[Kernel]:
        """The kernels of a step, after those that fill the inputs in use which have no data."""
        kernels = self.step
        for source in dict.fromkeys(each.starts for each in reversed(self.kernels) if each.starts):
            if source in resources_of(kernels) and not has_data(source):
                kernels[:0] = [kernel for kernel in self.kernels if kernel.starts is source]
        return kernels

    @cached_property
    def nodes(self) -> dict[Kernel, tuple[str, ...]]:
        """Those whose work each kernel does.

        Nodes far apart share small things, such as `pixel.x`. So sharing counts only for a node
        that has no work of its own anywhere, such as a reroute or the copy of another.
        """
        credits = {kernel: self._credits(kernel) for kernel in self.kernels}
        distinct = {node for own, _ in credits.values() for node in own}
        return {
            kernel: tuple(sorted(own | (shared - distinct)))
            for kernel, (own, shared) in credits.items()
        }

    def _credits(self, kernel: Kernel) -> tuple[set[str], set[str]]:
        """The nodes with work of their own in a kernel, and all that have a share in its work."""
        own, shared = {store.node for store in kernel.stores}, set[str]()
        outputs = self.program.outputs.values()
        own.update(each.node for each in outputs if each.resource in kernel.written)
        for expr in (each for each in kernel.expressions if each.op not in (*LEAVES, Form.SIZE)):
            if expr.op is Form.LOAD and not _is_fetch(expr):
                own.add(expr.attr.resource.node)
            origins = self.program.origins.get(expr, set())
            shared |= origins
            # Fetching what an earlier kernel has made does not compute it again.
            if not _is_fetch(expr):
                own.update(origins if len(origins) == 1 else self.program.labels.get(expr, ())[:1])
        return own, shared


def _is_fetch(expr: Expr) -> bool:
    loaded = expr.args[0] if expr.op is Form.SWIZZLE else expr
    return loaded.op is Form.LOAD and loaded.attr.resource.role is not Role.INPUT


def resources_of(kernels: Iterable[Kernel]) -> list[Resource]:
    """What they bind, and the inputs that they update."""
    bound = {resource for kernel in kernels for resource in kernel.resources}
    return sorted(bound | {each.updates for each in bound if each.updates})
