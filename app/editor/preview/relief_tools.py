"""The choice between a flat picture and a surface, and the controls of a surface."""

from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton

from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.preview.orbit import OrbitView
from kernelgraph.app.editor.preview.relief import Relief, ReliefView, first_part, views_of
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import named
from kernelgraph.app.editor.widgets.number_field import NumberField
from kernelgraph.graphs.datatypes import Numbers

_ICONS = {
    ReliefView.FLAT: "image-outline",
    ReliefView.HEIGHT: "terrain",
    ReliefView.POSITIONS: "axis-arrow",
}
_MOST_SCALE = 1000


class ReliefGlass(OrbitView):
    """The clear layer over a surface."""

    def __init__(self) -> None:
        super().__init__("Surface")
        self.setMinimumSize(120, 90)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_axes(painter)


class ReliefTools(QObject):
    changed = Signal()

    def __init__(self, bar: QToolBar, before: QAction) -> None:
        """The choice of view leads the bar, and the other tools stand ahead of `before`."""
        super().__init__(bar)
        self._remembered: WeakKeyDictionary[Document, dict[str, Relief]] = WeakKeyDictionary()
        self._relief = Relief()
        self._fitted_to: object = None
        self._listed: list[str] = []
        self.glass = ReliefGlass()
        self.glass.moved.connect(self.changed)
        self.glass.fit_wanted.connect(self._forget_range)

        self.button = named(QToolButton(), "View")
        self.button.setToolTip("View it flat, or as a surface of heights or of positions")
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        menu, group = QMenu(self.button), QActionGroup(self)
        self.button.setMenu(menu)
        self.views = {view: group.addAction(menu.addAction(view.value)) for view in ReliefView}
        for view, action in self.views.items():
            action.setCheckable(True)
            action.triggered.connect(partial(self._choose_view, view))
            theme.give_icon(action, _ICONS[view])

        self.parts = Menu("Channel or field of the surface")
        self.parts.setToolTip("The channel or field that shapes the surface")
        self.parts.currentTextChanged.connect(self._choose_part)
        self.scale = NumberField("Relief scale")
        self.scale.setToolTip("The scale of the relief. Drag or type.")
        self.scale.setFixedWidth(72)
        self.scale.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        icon = QAction("Relief scale", self)
        self.scale.addAction(icon, NumberField.ActionPosition.LeadingPosition)
        theme.give_icon(icon, "arrow-expand-vertical")
        self.scale.entered.connect(self._set_scale)

        self._button_tool = bar.insertWidget(bar.actions()[0], self.button)
        self._parts_tool = bar.insertWidget(before, self.parts)
        self._scale_tool = bar.insertWidget(before, self.scale)

    def follow(self, document: Document, picture: Picture | None) -> Relief | None:
        """Fits the tools to a picture, and gives its relief unless it is shown flat."""
        remembered = self._remembered.setdefault(document, {})
        relief = remembered.setdefault(picture.name, Relief()) if picture else Relief()
        # Not for each picture, which would overwrite what is being typed.
        if relief is not self._relief:
            self._relief, self._fitted_to, self.glass.orbit = relief, None, relief.orbit
            self.scale.show_numbers(relief.scale)
        views = views_of(picture)
        view = relief.view if relief.view in views else ReliefView.FLAT
        parts = views[view]
        if parts and relief.part not in parts:
            relief.part = first_part(parts)
        subject = picture and (view, relief.part, picture.footprint)
        if subject != self._fitted_to:
            self._fitted_to, relief.frame = subject, None
        self._show(views, view)
        return None if view is ReliefView.FLAT else relief

    def _show(self, views: dict[ReliefView, list[str]], view: ReliefView) -> None:
        for each, action in self.views.items():
            action.setEnabled(each in views)
        self.views[view].setChecked(True)
        icon = self.views[view].icon()
        if icon.cacheKey() != self.button.icon().cacheKey():
            self.button.setIcon(icon)
        self.parts.blockSignals(True)
        if views[view] != self._listed:
            self._listed = views[view]
            self.parts.clear()
            self.parts.addItems(self._listed)
        self.parts.setCurrentText(self._relief.part)
        self.parts.blockSignals(False)
        self._button_tool.setVisible(len(views) > 1)
        self._parts_tool.setVisible(len(self._listed) > 1)
        self._scale_tool.setVisible(view is ReliefView.HEIGHT)
        self.glass.setVisible(view is not ReliefView.FLAT)

    def describe(self, picture: Picture) -> str:
        relief = self._relief
        facts = [" \u00d7 ".join(map(str, picture.size)), str(picture.format or picture.element)]
        if relief.frame and relief.frame.span:
            low, high = relief.frame.span
            what = "heights" if relief.view is ReliefView.HEIGHT else "y"
            facts.append(f"fitted to {what} {low:.4g} to {high:.4g}")
        return "  \u00b7  ".join(facts)

    def _choose_view(self, view: ReliefView) -> None:
        self._relief.view = view
        self.changed.emit()

    def _choose_part(self, part: str) -> None:
        self._relief.part = part
        self.changed.emit()

    def _set_scale(self, typed: Numbers, drag: object) -> None:
        scale = float(typed[0]) if typed else Relief.scale
        self._relief.scale = min(max(scale, -_MOST_SCALE), _MOST_SCALE)
        self.scale.show_numbers(self._relief.scale)
        self.changed.emit()

    def _forget_range(self) -> None:
        self._relief.frame = None
