"""Work groups for a kernel whose result does not depend on them: the usual, and others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.compiler.sharing import Shape
from kernelgraph.graphs.compiler.tiles import SHARED_BYTES
from kernelgraph.graphs.composites import stride
from kernelgraph.graphs.datatypes import Size, Triple
from kernelgraph.graphs.ir.expr import COMPOUND, Form
from kernelgraph.graphs.ir.program import PARTS, Mode, Pass, Sweep
from kernelgraph.graphs.ir.resources import FixedSize, SizeRule

GROUP_SIZES: dict[int, Triple] = {1: (256, 1, 1), 2: (16, 16, 1), 3: (16, 4, 4)}
# More elements a thread hide memory latency where they are narrow and the work is light.
_NARROW_BYTES = 8
_LIGHT_OPERATIONS = 200
# Threads, and bytes a thread, for work that memory alone bounds. With less than 64 KiB a group,
# an H100 copies up to a quarter slower, depending on where the driver put the buffers.
_STREAMING_SHAPE = (1024, 64)
_UPDATED_BYTES = 32  # an update is 8% slower with 64
_STREAMING_OPERATIONS = 32
_LONG_BUFFER = 2**20
_FETCHED_WORDS = 32
_SWEPT_WORDS = 8


def shaped(kernel: Kernel, shape: Shape) -> Kernel:
    return replace(kernel, group_size=shape.group_size, per_thread=shape.per_thread)


def is_light(kernel: Kernel) -> bool:
    is_plain = not any(expr.op in COMPOUND for expr in kernel.expressions)
    return is_plain and kernel.operations <= _LIGHT_OPERATIONS


def is_long_row(size: SizeRule) -> bool:
    """Whether it is a buffer's length that may be long enough for memory to bound the work."""
    return size.rank == 1 and not (isinstance(size, FixedSize) and size.size[0] < _LONG_BUFFER)


def usual_shape(kernel: Kernel) -> Shape:
    size, stores, expressions = kernel.size, kernel.stores, kernel.expressions
    usual = GROUP_SIZES[size.rank]
    if kernel.sharing:
        return kernel.sharing.usual_shape() or Shape(usual)
    if kernel.sweep:
        return _sweeping_shape(kernel, kernel.sweep)
    targets = [store.target for store in stores]
    widths = [
        each.format.pixel_bytes if each.format else 4 * stride(each.element) for each in targets
    ]
    if not is_light(kernel) or size.rank == 3:
        return Shape(usual)
    if size.rank == 2:
        return Shape(usual, 2 if sum(widths) <= _NARROW_BYTES else 1)
    if isinstance(size, FixedSize) and not is_long_row(size):
        return Shape((min(size.size[0], usual[0]), 1, 1))
    fetched = sum(expr.type.size for expr in expressions if expr.op is Form.LOAD)
    is_streaming = kernel.operations <= _STREAMING_OPERATIONS and all(
        store.mode is Mode.OWN for store in stores
    )
    threads, bytes_each = _STREAMING_SHAPE if is_streaming else (usual[0], 16)
    if kernel.coalescing:
        return Shape((min(threads, kernel.coalescing.most_threads), 1, 1))
    if is_streaming and all(each.updates for each in targets):
        bytes_each = _UPDATED_BYTES
    rows = min(bytes_each // max(widths), _FETCHED_WORDS // max(fetched, 1))
    return Shape((threads, 1, 1), max(1, rows))


def _sweeping_shape(kernel: Kernel, sweep: Sweep) -> Shape:
    words = max(value.type.size for store in kernel.stores for value in store.values)
    size, rows = kernel.size, _SWEPT_WORDS // (4 if words == 3 else words)
    if isinstance(size, FixedSize) and math.prod(size.size) <= PARTS:
        return Shape((32, 4, 1) if size.rank == 2 else (128, 1, 1), min(rows, PARTS // 128))
    wide = Shape((32, 16, 1) if size.rank == 2 else (512, 1, 1), rows)
    is_staged = sweep.kind in (Pass.SCAN, Pass.PARTITION)
    if not is_staged and shaped(kernel, wide).shared_bytes <= SHARED_BYTES // 2:
        return wide
    return Shape((32, 8, 1) if size.rank == 2 else GROUP_SIZES[1], rows)


def candidates(kernel: Kernel) -> list[Shape]:
    """Its own shape first. A kernel whose groups are fixed has no other."""
    others = _offers(kernel) if kernel.is_tunable else ()
    fitting = (each for each in others if shaped(kernel, each).shared_bytes <= SHARED_BYTES)
    return list(dict.fromkeys([kernel.shape, *fitting]))


def _offers(kernel: Kernel) -> Iterator[Shape]:
    sharing, sweep, rank = kernel.sharing, kernel.sweep, kernel.size.rank
    if sharing and sharing.product:
        yield from _each([(16, 16), (16, 8), (32, 8), (32, 16), (8, 16)], (4, 8, 16))
    elif sharing:
        sizes = [(32, 4), (32, 8), (32, 16), (16, 8), (16, 16), (64, 4)]
        runs = (1, 2, 4, 8)
        if sharing.slides and not sharing.tiles:
            sizes, runs = [(32, 1), (64, 1), (16, 4), (32, 4), (16, 16), (32, 8)], (1, 4, 8, 12)
        yield from _each(sizes, (1,) if sharing.is_long else runs)
    elif sweep and rank != 2:
        yield from _each([(128,), (256,), (512,), (1024,)], (2, 4, 8, 16))
    elif sweep:
        yield from _each([(16, 16), (32, 8), (32, 16), (64, 4), (32, 32)], (2, 4, 8, 16))
    elif rank == 1:
        # A thread's elements share Mesa's budget of iterations.
        rows = (1,) if kernel.looping_nodes or kernel.coalescing else (1, 2, 4, 8, 16)
        yield from _each([(64,), (128,), (256,), (512,), (1024,)], rows)
    elif rank == 2:
        sizes = [(8, 8), (16, 8), (16, 16), (32, 4), (32, 8), (32, 16), (64, 4), (32, 32)]
        yield from _each(sizes, (1,) if kernel.looping_nodes else (1, 2, 4))
    else:
        yield from _each(
            [(4, 4, 4), (8, 8, 4), (16, 4, 4), (16, 8, 2), (32, 4, 2), (8, 8, 8)], (1,)
        )


def _each(sizes: Sequence[Size], rows: tuple[int, ...]) -> Iterator[Shape]:
    for size, per_thread in product(sizes, rows):
        width, height, depth, *_ = (*size, 1, 1)
        yield Shape((width, height, depth), per_thread)
