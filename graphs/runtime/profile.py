"""Timed spans, and the tables and traces made from them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Activity(Enum):
    GENERATE = "generate"
    COMPILE = "compile"
    UPLOAD = "upload"
    KERNEL = "kernel"
    DOWNLOAD = "download"


@dataclass(frozen=True, slots=True)
class Span:
    activity: Activity
    name: str
    start_ms: float  # on the clock of now_ms()
    duration_ms: float
    groups: tuple[int, int, int] | None = None

    @property
    def end_ms(self) -> float:
        return self.start_ms + self.duration_ms


def now_ms() -> float:
    return time.perf_counter() * 1e3


@contextmanager
def timed(
    spans: list[Span], activity: Activity, name: str, groups: tuple[int, int, int] | None = None
) -> Iterator[None]:
    start = now_ms()
    yield
    spans.append(Span(activity, name, start, now_ms() - start, groups))


def kernel_statistics(spans: Iterable[Span]) -> list[dict[str, Any]]:
    durations: dict[str, list[float]] = {}
    for span in spans:
        if span.activity is Activity.KERNEL:
            durations.setdefault(span.name, []).append(span.duration_ms)
    return [
        {
            "name": name,
            "count": len(times),
            "min_ms": min(times),
            "avg_ms": sum(times) / len(times),
            "max_ms": max(times),
            "total_ms": sum(times),
        }
        for name, times in durations.items()
    ]


def chrome_trace(spans: Sequence[Span]) -> dict[str, Any]:
    """The Trace Event format, which Perfetto opens."""
    origin = min((span.start_ms for span in spans), default=0.0)
    events = [
        {
            "name": span.name,
            "cat": span.activity.value,
            "ph": "X",
            "ts": (span.start_ms - origin) * 1e3,
            "dur": span.duration_ms * 1e3,
            "pid": 1,
            "tid": list(Activity).index(span.activity) + 1,
            "args": {"groups": span.groups} if span.groups else {},
        }
        for span in spans
    ]
    return {"traceEvents": events, "displayTimeUnit": "ms"}
