"""The File menu: opening, saving, exporting, and asking before work is lost."""

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal

from kernelgraph.app.editor.canvas.canvas import Canvas
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.engine.storage import stamp
from kernelgraph.app.editor.exporting.dialog import ExportDialog
from kernelgraph.app.editor.recording import ProgressBar, ask_for_frames
from kernelgraph.app.editor.running.dialog import RunDialog
from kernelgraph.app.editor.tabs import Tabs
from kernelgraph.app.editor.widgets.pickers import ask_to_open, ask_to_save, name_filter
from kernelgraph.app.editor.widgets.questions import Answer, ask_about_changes, may_replace, warn
from kernelgraph.app.editor.widgets.text_boxes import commit_typing
from kernelgraph.app.examples import open_graph
from kernelgraph.app.sequences import numbered
from kernelgraph.graphs.diagnostics import Error, FileError
from kernelgraph.graphs.files.data import writable_suffixes
from kernelgraph.graphs.model.graph import EXAMPLE_PREFIX, Graph

_RECENT_FILES = 10


class Files(QObject):
    recent_changed = Signal()

    def __init__(self, tabs: Tabs, engine: Engine, settings: QSettings) -> None:
        super().__init__(tabs)
        self._tabs, self._engine, self._settings = tabs, engine, settings

    @property
    def recent(self) -> list[Path]:
        stored = self._settings.value("recent", [], list)
        return [Path(str(each)) for each in stored] if isinstance(stored, list) else []

    def _remember(self, path: Path, is_kept: bool = True) -> None:
        paths = [path] * is_kept + [each for each in self.recent if each != path]
        self._settings.setValue("recent", [str(each) for each in paths[:_RECENT_FILES]])
        self.recent_changed.emit()

    def _folder(self, document: Document | None = None) -> Path:
        if document and document.path:
            return document.path.parent
        return next((path.parent for path in self.recent if path.parent.is_dir()), Path.cwd())

    def new(self) -> Canvas:
        return self._tabs.open(Document(Graph()))

    def browse(self) -> None:
        kinds = name_filter("Graphs", [".graph"])
        for path in ask_to_open(self._tabs, "Open", self._folder(), kinds):
            self.open(path)

    def open(self, location: str | Path) -> None:
        """Takes a path, or `example:NAME`. A file that is open already comes to the front."""
        path = None if str(location).startswith(EXAMPLE_PREFIX) else Path(location).absolute()
        if path and (canvas := self.canvas_of(path)):
            self._tabs.setCurrentWidget(canvas)
            return
        try:
            # Taken first, so that a change during the reading is noticed.
            read_at = stamp(path) if path else None
            document = Document(open_graph(str(location)), path, "" if path else str(location))
            document.stamp = read_at
            canvas = self._tabs.open(document)
            # An example that moves shows itself best in motion.
            canvas.document.playback.play(path is None and _moves(canvas.document.flat))
        except Error as error:
            self._complain("The graph was not opened.", error)
        if path:
            self._remember(path, is_kept=path.is_file())

    def save(self, document: Document) -> bool:
        return self.save_to(document, document.path) if document.path else self.save_as(document)

    def save_as(self, document: Document) -> bool:
        path = self._ask(document, "Save As", {".graph": "Graph"})
        return path is not None and self.save_to(document, path)

    def save_to(self, document: Document, path: Path) -> bool:
        if not self._may_replace(document, path):
            return False
        try:
            document.save(path)
        except Error as error:
            self._complain("The graph was not saved.", error)
            return False
        self._remember(path.absolute())
        return True

    def _may_replace(self, document: Document, path: Path) -> bool:
        if (canvas := self.canvas_of(path)) and canvas.document is not document:
            self._complain("The graph was not saved.", FileError(f"{path} is open in another tab"))
            return False
        if canvas is None or stamp(path) in (document.stamp, None):
            return True
        text = f"{path.name} has changed on disk since it was opened. Replace it?"
        return may_replace(self._tabs, text)

    def canvas_of(self, path: Path) -> Canvas | None:
        saved = ((canvas, canvas.document.path) for canvas in self._tabs.canvases)
        return next(
            (canvas for canvas, own in saved if own and own.resolve() == path.resolve()), None
        )

    def export_shader(self, document: Document) -> ExportDialog:
        commit_typing()
        stem = self._folder(document) / _stem(document)
        dialog = ExportDialog(self._tabs, document, self._engine, self._settings, stem)
        dialog.open()
        return dialog

    def run_to_files(self, document: Document) -> RunDialog | None:
        if not document.may_run():
            return None
        try:
            dialog = RunDialog(self._tabs, document, self._folder(document) / _stem(document))
        except Error as error:
            self._complain("The graph cannot run.", error)
            return None
        dialog.open()
        return dialog

    def export_image(self, document: Document) -> None:
        if not document.may_run():
            return
        if path := self._ask(document, "Export Image", _picture_kinds(document)):
            self._engine.export_image(document, path, partial(self._exported, document, path))

    def export_sequence(self, document: Document) -> None:
        if not document.may_run():
            return
        document.playback.play(False)
        count = ask_for_frames(self._tabs, document.playback.moment.frame or 120)
        title, kinds = "Export Image Sequence", _picture_kinds(document)
        if count and (pattern := self._ask(document, title, kinds, "_####")):
            self.record(document, pattern, count)

    def record(self, document: Document, pattern: Path, count: int) -> None:
        names = (numbered(pattern, frame) for frame in range(1, count + 1))
        existing = next((each for each in names if each.exists()), None)
        if existing and not may_replace(
            self._tabs, f"{existing.name} exists. Replace the sequence?"
        ):
            return
        bar = ProgressBar(self._tabs, count)

        def finish(result: Error | list[str]) -> None:
            bar.finish()
            self._exported(document, f"{bar.progress.done:,} frames as {pattern}", result)

        self._engine.export_sequence(document, pattern, count, bar.progress, finish)

    def _exported(self, document: Document, path: Path | str, result: Error | list[str]) -> None:
        if isinstance(result, Error):
            self._complain("The image was not exported.", result)
        else:
            document.told.emit("\n".join([f"Exported {path}", *result]), False)

    def _ask(
        self, document: Document, title: str, kinds: dict[str, str], tail: str = ""
    ) -> Path | None:
        proposal = self._folder(document) / f"{_stem(document)}{tail}{next(iter(kinds))}"
        return ask_to_save(self._tabs, title, proposal, kinds)

    def may_discard(self, canvas: Canvas) -> bool:
        """Offers to save what would be lost."""
        commit_typing()
        document = canvas.document
        if not document.is_modified:
            return True
        self._tabs.setCurrentWidget(canvas)
        answer = ask_about_changes(self._tabs, document.title)
        return answer == Answer.Discard or (answer == Answer.Save and self.save(document))

    def close(self, canvas: Canvas) -> None:
        if self.may_discard(canvas):
            self._tabs.discard(canvas)

    def _complain(self, summary: str, error: Error) -> None:
        warn(self._tabs, f"{summary}\n\n{error}")


def _stem(document: Document) -> str:
    stem = document.path.stem if document.path else re.sub(r"\W+", "_", document.title.lower())
    return stem[:80]


def _picture_kinds(document: Document) -> dict[str, str]:
    # A PNG would clip what a float or integer picture holds.
    picture = document.shown.picture
    suffixes = writable_suffixes(picture.noun if picture else "image")
    storage = picture.format.storage if picture and picture.format else "8"
    first = {"8": ".png", "16f": ".exr", "32f": ".exr"}.get(storage, ".npy")
    return {each: each[1:].upper() for each in (first, *suffixes) if each in suffixes}


def _moves(graph: Graph) -> bool:
    return any(node.type in ("next_state", "time", "frame") for node in graph.nodes.values())
