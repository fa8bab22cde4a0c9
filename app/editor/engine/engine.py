"""Decides what is computed when: the newest picture first, and all else once that is drawn."""

import itertools
import math
import time
import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.baking import bake
from kernelgraph.app.editor.engine.renderer import Renderer, Request
from kernelgraph.app.editor.engine.results import Outcome, Picture
from kernelgraph.app.editor.engine.statistics import Readback, read_back
from kernelgraph.app.editor.engine.storage import ImageCache, Lease
from kernelgraph.app.editor.engine.thumbnails import Thumbnails
from kernelgraph.app.editor.engine.watcher import FileWatcher
from kernelgraph.app.editor.engine.worker import Worker
from kernelgraph.app.editor.recording import Progress
from kernelgraph.graphs.diagnostics import Diagnostic, Error, Notice
from kernelgraph.graphs.timing.spans import Activity, Span, timed

T = TypeVar("T")
# Gets the fault, or else the notices about what the files could not hold.
_Exported = Callable[[Error | list[str]], None]
_QUIET_MS = 80
# While a simulation plays: how often it is drawn at most, and how often the side jobs get a turn.
_FRAMES_A_SECOND = 60
_SIDE_JOB_SECONDS = 0.5
_MOST_STEPS_A_FRAME = 16


class Engine(QObject):
    busy_changed = Signal(bool)
    # Before a worker is given anything of this document's.
    about_to_run = Signal(Document)
    # The preview is drawn, and others may add their side jobs.
    side_jobs_began = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        images = ImageCache()
        self.preview_worker = Worker(images, self)
        # With a thread and a context of their own, side jobs never stand in the preview's queue.
        self.side_worker = Worker(images, self)
        self._document: Document | None = None
        self._newest = 0
        self._errands = itertools.count()
        self._thumbnails = Thumbnails(self.side_worker)
        self._watcher = FileWatcher(self)
        self._watcher.changed.connect(self.refresh)
        self._soon = self._timer(0, self._start_run)
        self._when_quiet = self._timer(_QUIET_MS, self._start_side_jobs)
        self._next_frame = self._timer(0, self._advance)
        self._next_frame.setTimerType(Qt.TimerType.PreciseTimer)
        self._side_jobs_at = self._frame_due_at = 0.0
        self._waiting: list[Callable[[], None]] = []
        self._is_busy = False

    def _timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, singleShot=True, interval=milliseconds)
        timer.timeout.connect(action)
        return timer

    @property
    def _runnable(self) -> Document | None:
        return None if self._document is None or self._document.pause else self._document

    @property
    def is_idle(self) -> bool:
        waiting = any(each.isActive() for each in (self._soon, self._when_quiet, self._next_frame))
        return not waiting and self.preview_worker.is_idle and self.side_worker.is_idle

    def follow(self, document: Document | None) -> None:
        if self._document:
            self._document.computation_changed.disconnect(self.refresh)
            self._document.pause_changed.disconnect(self.refresh)
            self._document.playback.let_go()
            self._document.playback.run_wanted.disconnect(self.refresh)
            self._document.idle_nodes_changed.disconnect(self._want_side_jobs)
            self._document.thumbnails_wanted.disconnect(self._want_side_jobs)
        self._document = document
        if document:
            document.computation_changed.connect(self.refresh)
            document.pause_changed.connect(self.refresh)
            document.playback.run_wanted.connect(self.refresh)
            document.idle_nodes_changed.connect(self._want_side_jobs)
            document.thumbnails_wanted.connect(self._want_side_jobs)
        self.refresh()

    def refresh(self) -> None:
        """Runs the graph again. All calls in one turn of the event loop make one run."""
        self._newest += 1
        self._when_quiet.stop()
        self._next_frame.stop()
        self.side_worker.withdraw(lambda key: not isinstance(key, int))
        self._set_busy(self._runnable is not None)
        self._soon.start()

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            self.busy_changed.emit(is_busy)

    def _advance(self) -> None:
        self._newest += 1
        self._frame_due_at = 0
        self._start_run()

    def _start_run(self) -> None:
        if (document := self._runnable) is None:
            return
        self.about_to_run.emit(document)
        number, playback, began = self._newest, document.playback, time.monotonic()
        # A drag always has a newer edit waiting, so its runs are drawn even so.
        is_drag, take = document.is_dragging or document.shown.last_good.uses_mouse, playback.take
        if playback.is_playing and (
            playback.due or (playback.is_running and began >= self._frame_due_at)
        ):
            rate = document.graph.timing.rate
            playback.due = min(math.ceil(rate / _FRAMES_A_SECOND), _MOST_STEPS_A_FRAME)
            self._frame_due_at = began + playback.due / rate
        steps = playback.due

        def is_wanted() -> bool:
            is_current = number == self._newest or (is_drag and document is self._runnable)
            return is_current and take == playback.take

        def show(outcome: Outcome | None) -> None:
            if outcome and is_wanted():
                document.show_outcome(outcome)
                playback.reach(outcome.moment if outcome.picture else playback.moment, steps)
            if number == self._newest:
                self._set_busy(False)
                self._go_on(document)

        mouse = playback.mouse(is_stepping=steps > 0)
        request = Request(
            document.previewed,
            document.flat_viewed,
            playback.moment,
            steps,
            mouse,
            is_wanted,
            document.measurements.is_timing,
        )

        def run(renderer: Renderer) -> Outcome | None:
            try:
                return renderer.render(request)
            except MemoryError:
                return Outcome(faults=(Diagnostic(None, "there is not enough memory to run it"),))

        self._watcher.watch(request.graph)
        self.preview_worker.submit("run", run, show)

    def _go_on(self, document: Document) -> None:
        """A machine that is too slow plays in slow motion."""
        playback = document.playback
        playback.is_running = playback.is_playing and document.shown.outcome.is_animated
        if not playback.is_running:
            self._when_quiet.start()
            return
        self._next_frame.start(
            round(min(max(self._frame_due_at - time.monotonic(), 0), 3600) * 1000)
        )
        if self.side_worker.is_idle and time.monotonic() > self._side_jobs_at + _SIDE_JOB_SECONDS:
            self._start_side_jobs()

    def _want_side_jobs(self) -> None:
        # A wait that has begun goes on, or a drag would put it off for good.
        if not (self._is_busy or self._when_quiet.isActive()):
            self._when_quiet.start()

    def _start_side_jobs(self) -> None:
        if (document := self._runnable) is None:
            return
        self.about_to_run.emit(document)
        graph, picture, readback = document.flat, document.shown.picture, document.shown.readback
        self._side_jobs_at = time.monotonic()
        if picture and picture.format and not (readback and readback.picture is picture):
            self.side_worker.submit("readback", partial(_read, picture), document.show_readback)
        if graph is not document.shown.shader_graph:
            self.side_worker.submit(
                "source", lambda _: bake(graph), partial(document.show_baked, graph)
            )
        self._thumbnails.refresh(document)
        self.side_jobs_began.emit()
        while self._waiting:
            self._waiting.pop(0)()

    def errand_when_idle(self, work: Callable[[Renderer], T], then: Callable[[T], None]) -> None:
        """An errand that waits until the preview has the device no longer."""
        self._waiting.append(partial(self.errand, work, then))
        self._want_side_jobs()

    def errand(self, work: Callable[[Renderer], T], then: Callable[[T], None]) -> None:
        """A side job that no later edit cancels."""
        self.side_job(next(self._errands), work, then)

    def side_job(
        self, key: Hashable, work: Callable[[Renderer], T], then: Callable[[T], None]
    ) -> None:
        """While it waits, another of its key replaces it, and a new run withdraws it."""
        if self._document:
            self.about_to_run.emit(self._document)
        self.side_worker.submit(key, work, then)

    def export_image(self, document: Document, path: Path, then: _Exported) -> None:
        playback = document.playback
        request = Request(
            document.previewed, document.flat_viewed, playback.moment, 0, playback.mouse()
        )
        self._export(lambda renderer: renderer.export(request, path), then)

    def export_sequence(
        self, document: Document, pattern: Path, count: int, progress: Progress, then: _Exported
    ) -> None:
        request = Request(document.previewed, document.flat_viewed, steps=count)
        self._export(lambda renderer: renderer.record(request, pattern, progress), then)

    def _export(self, write: Callable[[Renderer], None], then: _Exported) -> None:
        def export(renderer: Renderer) -> Error | list[str]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", Notice)
                try:
                    write(renderer)
                except Error as error:
                    return error
            return [str(each.message) for each in caught if each.category is Notice][:3]

        self.errand(export, then)

    def close(self) -> None:
        """Waits for the run in progress and for exports."""
        self.follow(None)
        self._soon.stop()
        self.preview_worker.withdraw(lambda _: True)
        # The side worker may be reading one of the other's textures.
        self.side_worker.stop()
        self.preview_worker.stop()


def _read(picture: Picture, renderer: Renderer) -> Readback:
    spans: list[Span] = []
    with timed(spans, Activity.DOWNLOAD, f"{picture.name}, for the readout"):
        stored = renderer.pixels(picture)
    return replace(
        read_back(picture, stored), spans=spans if isinstance(picture.data, Lease) else ()
    )
