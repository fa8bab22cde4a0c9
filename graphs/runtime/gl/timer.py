"""Times dispatches by the GPU's timestamps, and reads those only once they have arrived.

Timestamps, because GL_TIME_ELAPSED reads 0 for compute on Mesa's software renderer.
"""

import ctypes
from collections import deque
from collections.abc import Callable

from kernelgraph.graphs.runtime.gl import entry_points
from kernelgraph.graphs.timing.spans import Span, Spans, now_ms

_QUERIES_AT_ONCE = 64
_DISPATCHES_BETWEEN_LOOKS = 256


class GLTimer:
    def __init__(self, gl: entry_points.GLCalls, is_software: bool, spans: Spans) -> None:
        self._gl, self._is_software, self._spans = gl, is_software, spans
        self._free: list[int] = []
        # Each span still lacks its times, which its two queries will have.
        self._pending: deque[tuple[Span, int, int]] = deque()
        # The query after the last dispatch, while nothing else has followed that.
        self._last: int | None = None
        self._last_read = (0, 0)
        self._unlooked = 0
        # A time on the host's clock, and the same on the GPU's.
        self._origin: tuple[float, int] | None = None
        self._result = ctypes.c_uint64()

    def time(self, span: Span, dispatch: Callable[[], None]) -> None:
        """Dispatches in a row share the stamp between them, which halves the cost."""
        if self._origin is None:
            self._gl.get_integer(entry_points.TIMESTAMP, ctypes.byref(ticks := ctypes.c_int64()))
            self._origin = now_ms(), ticks.value
        start = self._stamp() if self._last is None else self._last
        if self._is_software:
            self._gl.finish()  # its stamps queue behind any drawing, and its dispatches do not
        dispatch()
        self._pending.append((span, start, end := self._stamp()))
        # The software renderer computes during the call, so the time between calls is not its own.
        self._last = None if self._is_software else end
        self._unlooked += 1
        if self._unlooked >= _DISPATCHES_BETWEEN_LOOKS:
            self.collect()

    def pause(self) -> None:
        """What follows is no part of the next dispatch's time."""
        self._last = None

    def _stamp(self) -> int:
        if not self._free:
            self._gl.create_queries(_QUERIES_AT_ONCE, made := (ctypes.c_uint * _QUERIES_AT_ONCE)())
            self._free += made
        self._gl.query_counter(query := self._free.pop(), entry_points.TIMESTAMP)
        return query

    def _ask(self, query: int, what: int) -> int:
        self._gl.query_result(query, what, ctypes.byref(self._result))
        return self._result.value

    def collect(self, is_finished: bool = False) -> None:
        """Records what has arrived. It asks first, unless told that the GPU `is_finished`."""
        self._unlooked = 0
        while self._pending and self._origin:
            span, start, end = self._pending[0]
            if not (is_finished or self._ask(end, entry_points.QUERY_RESULT_AVAILABLE)):
                return
            self._pending.popleft()
            shared, began = self._last_read
            if start != shared:
                began = self._ask(start, entry_points.QUERY_RESULT)
                self._free.append(start)
            # An end is kept until the next is read, as it may be that one's start.
            self._free += [shared] if shared else []
            self._last_read = end, (ended := self._ask(end, entry_points.QUERY_RESULT))
            host, ticks = self._origin
            start_ms, duration_ms = host + (began - ticks) / 1e6, max(ended - began, 1) / 1e6
            self._spans.append(span._replace(start_ms=start_ms, duration_ms=duration_ms))

    def close(self) -> None:
        self.collect()
        held = {*self._free, self._last_read[0], *(q for _, *two in self._pending for q in two)} - {
            0
        }
        self._gl.delete_queries(len(held), (ctypes.c_uint * len(held))(*held))
