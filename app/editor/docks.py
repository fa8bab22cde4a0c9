"""The panels around the canvas, and where they start."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QTabWidget, QWidget

from kernelgraph.app.editor.debugger.panel import Debugger
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.engine import Engine
from kernelgraph.app.editor.panels.histogram import Histogram
from kernelgraph.app.editor.panels.inspector import Inspector
from kernelgraph.app.editor.panels.kernels import Kernels
from kernelgraph.app.editor.panels.palette import Palette
from kernelgraph.app.editor.panels.panel import Panel
from kernelgraph.app.editor.panels.parameters import Parameters
from kernelgraph.app.editor.panels.problems import Problems
from kernelgraph.app.editor.panels.source import Source
from kernelgraph.app.editor.panels.structs import Structs
from kernelgraph.app.editor.preview.panel import Preview
from kernelgraph.app.editor.profiler.panel import Timeline

_Area = Qt.DockWidgetArea


class Docks(QObject):
    def __init__(self, window: QMainWindow, document: Document, engine: Engine) -> None:
        super().__init__(window)
        self._window = window
        self.palette = Palette(document)
        self.preview = Preview(document)
        self.inspector = Inspector(document)
        self.parameters = Parameters(document)
        self.histogram = Histogram(document)
        self.timeline = Timeline(document, engine)
        self.source = Source(document)
        self.problems = Problems(document)
        self.structs = Structs(document)
        self.kernels = Kernels(document)
        self.debugger = Debugger(document, engine)
        # Each list is one stack of tabs.
        self._stacks: list[tuple[Qt.DockWidgetArea, list[Panel]]] = [
            (_Area.LeftDockWidgetArea, [self.palette]),
            (_Area.RightDockWidgetArea, [self.preview]),
            (
                _Area.RightDockWidgetArea,
                [self.inspector, self.parameters, self.structs, self.histogram],
            ),
            (
                _Area.BottomDockWidgetArea,
                [self.timeline, self.source, self.problems, self.kernels, self.debugger],
            ),
        ]
        self.of: dict[Panel, QDockWidget] = {}
        self._is_rearranging = False
        for panel in (panel for _, stack in self._stacks for panel in stack):
            # Saved layouts know a panel by this name too.
            dock = self.of[panel] = QDockWidget(type(panel).__name__, window)
            dock.setObjectName(dock.windowTitle())
            dock.setWidget(panel)
            dock.visibilityChanged.connect(self._fit_titles)
        window.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setCorner(Qt.Corner.BottomLeftCorner, _Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self.preview.channel_changed.connect(self.histogram.show_channel)
        self.preview.spot_chosen.connect(self.debugger.probe)
        self.debugger.probing_began.connect(self.of[self.debugger].raise_)
        self.debugger.attention_wanted.connect(self.of[self.debugger].show)
        self.debugger.attention_wanted.connect(self.of[self.debugger].raise_)
        self.problems.counted.connect(self._count_problems)

    def follow(self, document: Document) -> None:
        for panel in self.of:
            panel.follow(document)

    def reset(self) -> None:
        window = self._window
        for dock in self.of.values():
            dock.setFloating(False)
            window.removeDockWidget(dock)
        for area, (first, *others) in self._stacks:
            window.addDockWidget(area, self.of[first])
            for panel in others:
                window.tabifyDockWidget(self.of[first], self.of[panel])
        for dock in self.of.values():
            dock.show()
        for _, (first, *_) in self._stacks:
            self.of[first].raise_()
        width, height = window.width(), window.height()
        sides = [self.of[self.palette], self.of[self.preview]]
        widths = [max(160, round(width * 0.11)), max(424, round(width * 0.3))]
        window.resizeDocks(sides, widths, Qt.Orientation.Horizontal)
        stacked = [self.of[panel] for panel in (self.preview, self.inspector, self.timeline)]
        heights = [round(height * 0.54), round(height * 0.34), max(195, round(height * 0.22))]
        window.resizeDocks(stacked, heights, Qt.Orientation.Vertical)

    def set_rearranging(self, is_rearranging: bool) -> None:
        self._is_rearranging = is_rearranging
        self._fit_titles()

    def _fit_titles(self) -> None:
        """A tab names its panel, so the title bar is there only to drag it by."""
        for dock in self.of.values():
            is_tabbed = any(
                not other.isHidden() for other in self._window.tabifiedDockWidgets(dock)
            )
            is_bare = is_tabbed and not dock.isFloating() and not self._is_rearranging
            if is_bare and dock.titleBarWidget() is None:
                dock.setTitleBarWidget(QWidget(dock))
            elif not is_bare and (blank := dock.titleBarWidget()):
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()

    def _count_problems(self, count: int) -> None:
        self.of[self.problems].setWindowTitle(f"Problems ({count})" if count else "Problems")

    def go_to(self, panel: Panel) -> None:
        dock = self.of[panel]
        dock.show()
        dock.raise_()
        dock.activateWindow()
        panel.setFocus(Qt.FocusReason.TabFocusReason)

    def focused(self) -> Panel | None:
        focus = QApplication.focusWidget()
        return next((panel for panel in self.of if focus and panel.isAncestorOf(focus)), None)
