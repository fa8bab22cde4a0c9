"""Records and submits one runner's dispatches in wgpu.

A queue's writes come before all of a submission. So each set of uniforms gets a slot of its own in
one buffer, and many dispatches go in one submission.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.composites import round_up
from kernelgraph.graphs.datatypes import Triple
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime import loop_watch
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device import CompiledKernel, Operation, Storage
from kernelgraph.graphs.runtime.wgpu import native
from kernelgraph.graphs.timing.spans import Span, Spans, now_ms

if TYPE_CHECKING:
    from kernelgraph.graphs.runtime.wgpu.device import WgpuDevice

# No device needs offsets to be multiples of more.
_ALIGNMENT = 256
_SLICE_BYTES = 32
# So many go into one submission. Early ones go sooner, or the GPU would wait for them.
_DISPATCHES, _FIRST_DISPATCHES = 128, 4
# Submissions that may be on their way, so that a long run can be cancelled.
_MOST_PENDING = 8
# Calls bring ever new data.
_SPARE_GROUPS = 64


class Pipeline(NamedTuple):
    native: Any
    layout: Any
    is_watched: bool
    in_slices: bool


class _Submission(NamedTuple):
    # Mapping it waits for the submission, and for no later one.
    marker: Any
    # The span of each timed pass, and whether that goes on from the pass before.
    passes: list[tuple[Span, bool]]
    sent_ms: float


class WgpuDispatcher:
    def __init__(self, device: "WgpuDevice", binding: Binding, spans: Spans) -> None:
        self._device, self._native, self._spans = device, device.native, spans
        self._plan = plan = binding.shader.plan
        self._slice_at = round_up(max(plan.block.size, 16), _ALIGNMENT)
        self._slot = bytearray(self._slice_at + _ALIGNMENT)
        self._slots, self._has_changed = bytearray(), True
        self._uniforms = self._native.create_buffer(
            size=len(self._slot) * _DISPATCHES, usage="UNIFORM|STORAGE|COPY_DST"
        )
        self._watch = None
        if any(map(device.watches, binding.sizes)):
            start = np.array(loop_watch.WATCH_START, np.int32)
            self._watch = self._native.create_buffer_with_data(data=start, usage="STORAGE|COPY_SRC")
        self._groups: dict[object, Any] = {}
        self._selected: tuple[Pipeline, Any, Any] | None = None
        self._encoder: Any = None
        self._pass: Any = None
        self._is_bound, self._count, self._batch = False, 0, _FIRST_DISPATCHES
        self._queries: Any = None
        self._resolved: Any = None
        self._timed: Span | None = None
        self._goes_on = False
        self._passes: list[tuple[Span, bool]] = []
        self._pending: deque[_Submission] = deque()
        self._last: Span | None = None
        # A time on the host's clock, and the same on the GPU's.
        self._origin: tuple[float, int] | None = None

    def write_uniforms(self, data: bytes, offset: int) -> None:
        self._slot[offset : offset + len(data)] = data
        self._has_changed = True

    def set_slice(self, groups: Triple, columns: int, first: int) -> None:
        words = np.array([*groups, columns, first, 0, 0, 0], np.uint32)
        self.write_uniforms(words.tobytes(), self._slice_at)

    def select(
        self, kernel: Kernel, program: CompiledKernel, storage: Mapping[Resource, Storage]
    ) -> None:
        held = tuple(storage[each] for each in kernel.resources)
        if (key := (program, held)) not in self._groups:
            if len(self._groups) >= _SPARE_GROUPS + 4 * len(self._plan.kernels):
                del self._groups[next(iter(self._groups))]
            with self._device.reporting("binding a kernel's data"):
                self._groups[key] = self._group(program.handle, held)
        counts = storage[kernel.indirect].handle if kernel.indirect else None
        self._selected, self._is_bound = (program.handle, self._groups[key], counts), False

    def launcher(
        self, kernel: Kernel, program: CompiledKernel, slots: Mapping[Resource, int], groups: Triple
    ) -> Operation:
        def launch(held: Sequence[Storage]) -> None:
            self.select(kernel, program, {each: held[slot] for each, slot in slots.items()})
            self.dispatch(*groups)

        return launch

    def _group(self, pipeline: Pipeline, held: tuple[Storage, ...]) -> Any:
        bound = {
            at: each.handle.create_view() if each.footprint.format else {"buffer": each.handle}
            for at, each in enumerate(held)
        }
        block, uniforms = self._plan.block_binding, {"buffer": self._uniforms}
        bound[block] = {**uniforms, "offset": 0, "size": self._slice_at}
        if pipeline.is_watched:
            bound[block + 1] = {"buffer": self._watch}
        if pipeline.in_slices:
            bound[block + 2] = {**uniforms, "offset": self._slice_at, "size": _SLICE_BYTES}
        entries = [{"binding": at, "resource": each} for at, each in bound.items()]
        return self._native.create_bind_group(layout=pipeline.layout, entries=entries)

    def dispatch(self, x: int, y: int, z: int) -> None:
        self._ready().dispatch_workgroups(x, y, z)

    def dispatch_indirect(self) -> None:
        assert self._selected is not None
        self._ready().dispatch_workgroups_indirect(self._selected[2], 0)

    def _ready(self) -> Any:
        """A pass with the selected kernel and the present uniforms."""
        assert self._selected is not None
        if self._count >= self._batch:
            self._batch = min(2 * self._batch, _DISPATCHES)
            self._submit()
        self._count += 1
        if self._pass is None:
            self._begin_pass()
        if self._has_changed:
            self._slots += self._slot
            self._has_changed = self._is_bound = False
        if not self._is_bound:
            pipeline, group, _ = self._selected
            offsets = [len(self._slots) - len(self._slot)] * (1 + pipeline.in_slices)
            self._pass.set_pipeline(pipeline.native)
            self._pass.set_bind_group(0, group, offsets)
            self._is_bound = True
        return self._pass

    def _begin_pass(self) -> None:
        self._encoder = self._encoder or self._native.create_command_encoder()
        stamps = None
        if self._timed:
            first = 2 * len(self._passes)
            stamps = {"query_set": self._queries, "beginning_of_pass_write_index": first}
            stamps["end_of_pass_write_index"] = first + 1
            self._passes.append((self._timed, self._goes_on))
            self._goes_on = True
        self._pass = self._encoder.begin_compute_pass(timestamp_writes=stamps)
        self._is_bound = False

    def _end_pass(self) -> None:
        if self._pass is not None:
            self._pass, ended = None, self._pass
            ended.end()

    def time(self, span: Span, dispatch: Callable[[], None]) -> None:
        if not self._device.has_timestamps:
            self.finish()
            began = now_ms()
            dispatch()
            self.finish()
            self._spans.append(span._replace(start_ms=began, duration_ms=now_ms() - began))
            return
        if self._queries is None:
            self._queries = self._native.create_query_set(type="timestamp", count=2 * _DISPATCHES)
            usage = "QUERY_RESOLVE|COPY_SRC"
            self._resolved = self._native.create_buffer(size=16 * _DISPATCHES, usage=usage)
        self._end_pass()
        self._timed, self._goes_on = span, False
        try:
            dispatch()
        finally:
            self._timed = None
        self._end_pass()

    def _submit(self) -> None:
        if self._encoder is None:
            return
        with self._device.reporting("running a kernel"):
            self._end_pass()
            encoder, passes, slots = self._encoder, self._passes, self._slots
            self._encoder, self._passes, self._slots = None, [], bytearray()
            self._count, self._has_changed = 0, True
            size = 16 * max(len(passes), 1)
            marker = self._native.create_buffer(size=size, usage="MAP_READ|COPY_DST")
            if passes:
                encoder.resolve_query_set(self._queries, 0, 2 * len(passes), self._resolved, 0)
                encoder.copy_buffer_to_buffer(self._resolved, 0, marker, 0, size)
            else:
                encoder.clear_buffer(marker)
            self._native.queue.write_buffer(self._uniforms, 0, slots)
            self._pending.append(_Submission(marker, passes, now_ms()))
            self._native.queue.submit([encoder.finish()])
        while len(self._pending) > _MOST_PENDING:
            self._await_oldest()

    def _await_oldest(self) -> None:
        marker, passes, sent_ms = self._pending.popleft()
        with self._device.reporting("running a kernel"):
            marker.map_sync("READ_NOSYNC")
            ticks = np.frombuffer(marker.read_mapped(), np.uint64).reshape(-1, 2).tolist()
            marker.destroy()
        tick_ms = native.tick_ms(self._native)
        for (span, goes_on), (began, ended) in zip(passes, ticks, strict=False):
            self._origin = self._origin or (sent_ms, began)
            start_ms = self._origin[0] + (began - self._origin[1]) * tick_ms
            duration_ms = max(ended - began, 1) * tick_ms
            if goes_on and self._last:
                start_ms, duration_ms = self._last.start_ms, self._last.duration_ms + duration_ms
            elif self._last:
                self._spans.append(self._last)
            self._last = span._replace(start_ms=start_ms, duration_ms=duration_ms)

    def flush(self) -> None:
        self._submit()

    def finish(self) -> None:
        self._submit()
        self._batch = _FIRST_DISPATCHES
        while self._pending:
            self._await_oldest()

    def collect_times(self) -> None:
        """The last span waits for this, as more slices of its dispatch could have followed."""
        if self._last:
            self._spans.append(self._last)
            self._last = None

    def cut_off(self) -> int | None:
        if self._watch is None:
            return None
        self._submit()
        return loop_watch.marked(self._native.queue.read_buffer(self._watch))

    def close(self) -> None:
        self._pass = self._encoder = None
        self._groups.clear()
        self._pending.clear()
