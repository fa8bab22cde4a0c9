"""Decides when the debugger's work runs on the side worker, and leads to what it finds."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject

from kernelgraph.app.debugging.checks import Where
from kernelgraph.app.editor.debugger.inspection import Followed, NanSearch, Verification
from kernelgraph.app.editor.debugger.situation import Shaders, Situation
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.engine.long_work import LongWork, Work, attempt
from kernelgraph.app.editor.engine.renderer import Renderer
from kernelgraph.graphs.diagnostics import Error
from kernelgraph.graphs.watching.wires import Spot

T = TypeVar("T")
# While the preview is at work, the debugger rests this many times as long as it has run.
_REST = 4


class Sleuth(LongWork):
    def __init__(self, document: Document, engine: Engine, parent: QObject) -> None:
        super().__init__(engine, parent)
        self._document = document
        self._shaders = Shaders(document.flat, None)
        self._asked: dict[Followed[Any], int] = {}
        self._rested_at = 0.0
        # Counts the changes that make a run in progress pointless.
        self._era = 0
        self._link(True)
        engine.side_jobs_began.connect(self._follow_in_turn)

    def _link(self, is_wanted: bool) -> None:
        document = self._document
        for signal, action in (
            (document.computation_changed, self._after_edit),
            (document.idle_nodes_changed, self._after_edit),
            (document.shown.outcome_changed, document.inspection.outdate),
            (document.pause_changed, self.stop),
            (document.playback.changed, self._follow_drag),
        ):
            (signal.connect if is_wanted else signal.disconnect)(action)

    def follow(self, document: Document) -> None:
        self.stop()
        self._link(False)
        self._document = document
        self._link(True)
        document.inspection.outdate()

    def stop(self) -> None:
        self._era += 1
        self._asked.clear()
        self.cancel()

    def _after_edit(self) -> None:
        self.stop()
        self._document.inspection.outdate()

    def probe(self, spot: Spot | None, iterations: Mapping[str, int] | None = None) -> None:
        """With no spot, probing ends."""
        document = self._document
        if spot and not document.may_run():
            return
        document.inspection.aim(spot, iterations or {})
        self._catch_up()

    def check(self, is_wanted: bool) -> None:
        document = self._document
        document.inspection.check(is_wanted and document.may_run())
        self._catch_up()

    def lead_to(self, node_id: str, where: Where) -> None:
        if node_id in self._document.flat.nodes:
            self._document.reveal_flat([node_id])
            self.probe(where.spot, where.iterations)

    def _follow_in_turn(self) -> None:
        if not self._document.playback.is_running or time.monotonic() >= self._rested_at:
            self._catch_up()

    def _follow_drag(self) -> None:
        """A drag leaves the engine no quiet moment for its side jobs."""
        is_free = self._engine.side_worker.is_idle and time.monotonic() >= self._rested_at
        if self._document.is_dragging and is_free:
            self._catch_up()

    def _catch_up(self) -> None:
        inspection = self._document.inspection
        if inspection.spot:
            spots, iterations = list(inspection.spots.values()), dict(inspection.iterations)
            probe = partial(Situation.probe, spots=spots, iterations=iterations)
            self._ask(inspection.readings, probe, lambda: inspection.spot is not None)
        if inspection.is_checking:
            self._ask(inspection.findings, Situation.check, lambda: inspection.is_checking)

    def _ask(
        self,
        followed: Followed[T],
        find: Callable[[Situation, Renderer], T],
        is_wanted: Callable[[], bool],
    ) -> None:
        document, edition, era = self._document, followed.edition, self._era
        if document.pause or self._asked.get(followed) == edition:
            return
        self._asked[followed] = edition

        def is_cancelled() -> bool:
            # A drag always has a newer edit waiting, so its runs are finished even so.
            is_drag = document.is_dragging and document is self._document and not document.pause
            return not (is_wanted() and (era == self._era or is_drag))

        situation = self._situation(is_cancelled)

        def run(renderer: Renderer) -> tuple[T | Error | None, float]:
            began = time.monotonic()
            return attempt(partial(find, situation, renderer)), time.monotonic() - began

        def show(result: tuple[T | Error | None, float]) -> None:
            answer, seconds = result
            self._rested_at = max(self._rested_at, time.monotonic()) + _REST * seconds
            if answer is not None:
                followed.take(edition, situation.moment.frame, answer)

        self._engine.side_job(followed, run, show)

    def _situation(self, is_cancelled: Callable[[], bool]) -> Situation:
        document, playback = self._document, self._document.playback
        graph, viewed = document.flat, document.flat_viewed
        if graph is not self._shaders.graph or viewed != self._shaders.viewed:
            self._shaders = Shaders(graph, viewed)
        is_animated = document.shown.last_good.is_animated
        return Situation(
            self._shaders, playback.moment, playback.mouse(), is_animated, is_cancelled
        )

    def find_nan(self) -> None:
        def show(search: NanSearch) -> None:
            self._document.inspection.nan_search = search
            if search.found:
                self.lead_to(search.found.node, search.found.where)

        self._investigate("Looking for a NaN", True, Situation.find_nan, show)

    def verify(self) -> None:
        def show(verification: Verification) -> None:
            self._document.inspection.verification = verification
            if found := verification.verdict.disagreement:
                self.lead_to(found.node, found.where)

        self._investigate("Verifying", False, Situation.verify, show)

    def _investigate(
        self,
        title: str,
        is_live: bool,
        find: Callable[[Situation, Renderer, Callable[[float], None]], T],
        show: Callable[[T], None],
    ) -> None:
        document = self._document
        shaders = Shaders(document.flat, document.flat_viewed, is_live)
        situation = replace(self._situation(lambda: False), shaders=shaders)

        def run(renderer: Renderer, work: Work) -> T:
            cancellable = replace(situation, is_cancelled=lambda: work.is_cancelled)
            return find(cancellable, renderer, work.report)

        def finish(result: T | Error) -> None:
            if isinstance(result, Error):
                document.told.emit(f"{title} failed: {result}", True)
            else:
                show(result)
                document.inspection.concluded.emit()

        self.begin(document, title, run, finish)

    def go_to_frame(self, frame: int) -> None:
        playback = self._document.playback
        if frame != playback.moment.frame and self._document.may_run():
            playback.replay(frame)
