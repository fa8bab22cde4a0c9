"""Decides what is computed when: the newest picture first, and all else once that is drawn."""

import itertools
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.renderer import Renderer
from kernelgraph.app.editor.engine.results import Outcome, Picture
from kernelgraph.app.editor.engine.statistics import Readback, read_back
from kernelgraph.app.editor.engine.storage import ImageCache
from kernelgraph.app.editor.engine.thumbnails import Thumbnails
from kernelgraph.app.editor.engine.watcher import FileWatcher
from kernelgraph.app.editor.engine.worker import Worker
from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.diagnostics import Diagnostic, Error, Notice
from kernelgraph.graphs.model.graph import Graph

T = TypeVar("T")
_QUIET_MS = 80


class Engine(QObject):
    busy_changed = Signal(bool)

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
        self._is_busy = False

    def _timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, singleShot=True, interval=milliseconds)
        timer.timeout.connect(action)
        return timer

    @property
    def is_idle(self) -> bool:
        waiting = self._soon.isActive() or self._when_quiet.isActive()
        return not waiting and self.preview_worker.is_idle and self.side_worker.is_idle

    def follow(self, document: Document | None) -> None:
        if self._document:
            self._document.computation_changed.disconnect(self.refresh)
            self._document.thumbnails_wanted.disconnect(self._want_side_jobs)
        self._document = document
        if document:
            document.computation_changed.connect(self.refresh)
            document.thumbnails_wanted.connect(self._want_side_jobs)
        self.refresh()

    def refresh(self) -> None:
        """Runs the graph again. All calls in one turn of the event loop make one run."""
        self._newest += 1
        self._when_quiet.stop()
        self.side_worker.withdraw(lambda key: not isinstance(key, int))
        self._set_busy(self._document is not None)
        self._soon.start()

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            self.busy_changed.emit(is_busy)

    def _start_run(self) -> None:
        if (document := self._document) is None:
            return
        number, graph, viewed = self._newest, document.graph, document.viewed
        # A drag always has a newer edit waiting, so its runs are drawn even so.
        is_drag = document.is_dragging

        def is_wanted() -> bool:
            return number == self._newest or (is_drag and document is self._document)

        def show(outcome: Outcome | None) -> None:
            if outcome and is_wanted():
                document.show_outcome(outcome)
            if number == self._newest:
                self._set_busy(False)
                self._when_quiet.start()

        def run(renderer: Renderer) -> Outcome | None:
            try:
                return renderer.render(graph, viewed, is_wanted)
            except MemoryError:
                return Outcome(faults=(Diagnostic(None, "there is not enough memory to run it"),))

        self._watcher.watch(graph)
        self.preview_worker.submit("run", run, show)

    def _want_side_jobs(self) -> None:
        if not self._is_busy:
            self._when_quiet.start()

    def _start_side_jobs(self) -> None:
        if (document := self._document) is None:
            return
        graph, picture = document.graph, document.picture
        if picture and picture.format and not document.readback:
            self.side_worker.submit("readback", partial(_read, picture), document.show_readback)
        self.side_worker.submit("source", lambda _: _baked(graph), document.show_shader)
        self._thumbnails.refresh(document)

    def errand(self, work: Callable[[Renderer], T], then: Callable[[T], None]) -> None:
        """A side job that no later edit cancels."""
        self.side_worker.submit(next(self._errands), work, then)

    def export_image(
        self, document: Document, path: Path, then: Callable[[Error | list[str]], None]
    ) -> None:
        """`then` gets the fault, or else the notices about what the file could not hold."""
        graph, viewed = document.graph, document.viewed

        def export(renderer: Renderer) -> Error | list[str]:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", Notice)
                try:
                    renderer.export(graph, viewed, path)
                except Error as error:
                    return error
            return [str(each.message) for each in caught if each.category is Notice]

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
    return read_back(picture, renderer.pixels(picture))


def _baked(graph: Graph) -> Shader | None:
    try:
        return Compilation(graph).shader
    except Error:
        return None
