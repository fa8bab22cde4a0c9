"""The preview: the picture, its tools and its readout."""

from collections.abc import Iterable
from copy import copy, deepcopy

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QSlider, QStackedWidget, QWidget

from kernelgraph.app.editor import opengl
from kernelgraph.app.editor.debugger.spots import moved_to
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.engine.views import is_sink, output_name
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.preview.buffers import BufferView
from kernelgraph.app.editor.preview.glass import Glass, value_texts
from kernelgraph.app.editor.preview.look import Look, Transform
from kernelgraph.app.editor.preview.relief import Relief
from kernelgraph.app.editor.preview.relief_tools import ReliefTools
from kernelgraph.app.editor.preview.surface import Surface
from kernelgraph.app.editor.preview.transport import Transport
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import Banner, ElidedLabel, named
from kernelgraph.app.editor.widgets.number_field import NumberField
from kernelgraph.graphs.datatypes import Numbers, Size
from kernelgraph.graphs.model.graph import Wire
from kernelgraph.graphs.watching.tallies import place_of
from kernelgraph.graphs.watching.wires import Spot

_SLOW_MS = 300
_MOST_STOPS = 40
_NO_OPENGL = "Showing a picture takes OpenGL 3.3. `kernelgraph doctor` says what to install."


class Preview(Panel):
    channel_changed = Signal(int)
    # For the probe: a Spot, or None to end it.
    spot_chosen = Signal(object)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.look = Look()
        self._drawn: object = None
        self._listed: list[tuple[str, Wire]] = []
        self._relief: Relief | None = None
        self.surface = Surface(self.look) if opengl.can_draw() else None
        self.glass = Glass(self.look)
        self.badge = Banner(self)
        self.badge.top = 42
        self.readout = ElidedLabel()
        self.readout.setContentsMargins(8, 3, 8, 3)
        self._add_tools()
        if self.surface:
            layers = QGridLayout(self.surface)
            layers.setContentsMargins(0, 0, 0, 0)
            layers.addWidget(self.glass, 0, 0)
            layers.addWidget(self.reliefs.glass, 0, 0)
            self.surface.fitted.connect(self.redraw, Qt.ConnectionType.QueuedConnection)
        self.buffers = BufferView()
        self.slices = named(QSlider(Qt.Orientation.Horizontal), "Slice")
        self.slices.valueChanged.connect(self.redraw)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.surface or self.glass)
        self._stack.addWidget(self.buffers)
        self.column.addWidget(self._stack, 1)
        self.column.addWidget(self.slices)
        self.transport = Transport(document)
        self.column.addWidget(self.transport)
        self.column.addWidget(self.readout)
        self.glass.pointed.connect(self._point)
        self._spot_before: Spot | None = None
        self.glass.picked.connect(self._pick_pixel)
        self.glass.pick_withdrawn.connect(self._withdraw_pick)
        self.reliefs.glass.clicked.connect(self._pick_on_surface)
        for view in (self.reliefs.glass, self.buffers.points):
            view.pressed.connect(self._remember_spot)
            view.click_withdrawn.connect(self._withdraw_pick)
        self.buffers.picked.connect(self._pick_element)
        self.slices.valueChanged.connect(self._pick_slice)
        self.setFocusProxy(self.glass)
        self._is_slow = False
        self._slowness = QTimer(self, singleShot=True, interval=_SLOW_MS)
        self._slowness.timeout.connect(self._became_slow)
        self.glass.changed.connect(self.redraw)
        theme.changed.connect(self.redraw)

    def _add_tools(self) -> None:
        bar = self.add_tool_bar()
        self.sources = Menu("What to show")
        self.sources.setToolTip("What to show. Ctrl+Shift+click a node to see its output.")
        self.channels = Menu("Channels")
        self.channels.addItems(["RGBA", "R", "G", "B", "A"])
        self.transforms = Menu("Display transform")
        self.transforms.setToolTip(
            "The display transform. Automatic follows the colour space label."
        )
        self.transforms.addItems([transform.value for transform in Transform])
        self.exposure = NumberField("Exposure")
        self.exposure.setToolTip("Exposure, in stops. Drag or type.")
        self.exposure.show_numbers(0)
        self.exposure.addAction(
            icon := self.addAction("Exposure"), NumberField.ActionPosition.LeadingPosition
        )
        theme.give_icon(icon, "plus-minus-variant")
        widths: dict[QWidget, int] = {self.channels: 62, self.transforms: 92, self.exposure: 64}
        bar.addWidget(self.sources)
        for widget, width in widths.items():
            widget.setFixedWidth(width)
            widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
            bar.addWidget(widget)
        for menu in (self.sources, self.transforms):
            menu.view().setMinimumWidth(150)
        self.wipe = add_tool(
            bar, "Wipe between before and after", "compare", self._use_tools, False
        )
        marks = "Mark NaN in magenta, and infinity in cyan"
        self.marks = add_tool(bar, marks, "alert-outline", self._use_tools, True)
        self.fit = add_tool(bar, "Fit the picture", "fit-to-screen-outline", self._fit)
        self.actual_size = add_tool(
            bar, "A pixel for a pixel", "numeric-1-box-outline", self._actual_size
        )
        self._image_tools = bar.actions()[1:]
        self.reliefs = ReliefTools(bar, self.fit)
        self.reliefs.changed.connect(self.redraw)
        self.sources.activated.connect(self._choose_source)
        self.channels.currentIndexChanged.connect(self._use_tools)
        self.transforms.currentIndexChanged.connect(self._use_tools)
        self.exposure.entered.connect(self._set_exposure)

    def links(self, document: Document) -> Iterable[Link]:
        return [
            (document.computation_changed, self._list_sources),
            (document.shown.outcome_changed, self._list_sources),
            (document.shown.outcome_changed, self.redraw),
            (document.shown.readback_changed, self.redraw),
            (document.pause_changed, self._show_badge),
            (document.inspection.asked, self._follow_probe),
        ]

    def follow(self, document: Document) -> None:
        self.look.fit()
        super().follow(document)
        self.transport.follow(document)

    def _list_sources(self) -> None:
        graph, viewed, picture = (
            self.document.flat,
            self.document.flat_viewed,
            self.document.shown.picture,
        )
        names = {
            output_name(graph, key): Wire(key)
            for key, node in graph.nodes.items()
            if is_sink(graph, key) and not node.muted
        }
        listed = sorted(names.items())
        if viewed and viewed not in names.values():
            listed.append((str(viewed), viewed))
        if listed != self._listed:
            self._listed = listed
            self.sources.clear()
            self.sources.addItems([name for name, _ in listed])
        shown = viewed or names.get(picture.name if picture else "")
        self.sources.setCurrentIndex([wire for _, wire in listed].index(shown) if shown else 0)

    def _choose_source(self, index: int) -> None:
        self.document.view_flat(self._listed[index][1])

    def _point(self, x: float, y: float, is_pressed: bool) -> None:
        self.document.playback.point((x, y), is_pressed)

    def _pick_pixel(self, x: int, y: int) -> None:
        if picture := self.document.shown.picture:
            self._remember_spot()
            self.spot_chosen.emit(moved_to(picture.size, (x, y, self.look.depth)))

    def _pick_on_surface(self, at: QPointF) -> None:
        if self.surface and (pixel := self.surface.pixel_of_relief(at)):
            self._pick_pixel(*pixel)

    def _remember_spot(self) -> None:
        self._spot_before = self.document.inspection.spot

    def _withdraw_pick(self) -> None:
        self.spot_chosen.emit(self._spot_before)

    def _pick_slice(self) -> None:
        if place := self._probed_place():
            self._pick_pixel(*place[:2])

    def _pick_element(self, element: int) -> None:
        if picture := self.document.shown.picture:
            self.spot_chosen.emit(Spot(place_of(element, picture.size), picture.size))

    def _probed_place(self) -> Size | None:
        """In the picture that is shown."""
        inspection, picture = self.document.inspection, self.document.shown.picture
        if inspection.spot is None or picture is None:
            return None
        spot = inspection.spots.get(len(picture.size))
        return spot.place_in(picture.size) if spot else (0,) * len(picture.size)

    def _follow_probe(self) -> None:
        if (place := self._probed_place()) and place[2:]:
            self.slices.blockSignals(True)
            self.slices.setValue(place[2])
            self.slices.blockSignals(False)
        self.redraw()
        self.glass.reveal_marker()

    def _mark_probe(self) -> None:
        place, picture = self._probed_place(), self.document.shown.picture
        self.glass.marker, element = None, None
        if place and picture and picture.format is None:
            element = int(np.ravel_multi_index(place[::-1], picture.size[::-1]))
        elif place and place[2:] in ((), (self.look.depth,)):
            self.glass.marker = place[0], place[1]
        self.buffers.mark(element)
        if self._relief:
            self._relief.marker = place

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.spot_chosen.emit(None)
        else:
            super().keyPressEvent(event)

    def _use_tools(self) -> None:
        look = self.look
        look.channel = self.channels.currentIndex() - 1
        look.transform = Transform(self.transforms.currentText())
        look.marks_faults = self.marks.isChecked()
        look.wipe = (look.wipe or 0.5) if self.wipe.isChecked() else None
        self.channel_changed.emit(look.channel)
        self.redraw()

    def _set_exposure(self, typed: Numbers, drag: object) -> None:
        self.look.stops = min(max(float(typed[0]) if typed else 0, -_MOST_STOPS), _MOST_STOPS)
        self.exposure.show_numbers(self.look.stops)
        self.redraw()

    def _fit(self) -> None:
        if self._relief:
            self.reliefs.glass.fit()
            return
        self.look.fit()
        self.redraw()

    def _actual_size(self) -> None:
        self.look.zoom = 1
        self.redraw()

    def show_busy(self, is_busy: bool) -> None:
        if is_busy:
            self._slowness.start()
        else:
            self._slowness.stop()
            self._is_slow = False
            self._show_badge()

    def _became_slow(self) -> None:
        self._is_slow = True
        self._show_badge()

    def _show_badge(self) -> None:
        if self.document.pause:
            self.badge.say("Paused")
        elif self._is_slow:
            self.badge.say("Computing\u2026")
        elif self.document.shown.is_stale:
            self.badge.say("Stale: this is the last good picture", is_error=True)
        else:
            self.badge.hide()

    def redraw(self) -> None:
        document, shown, glass = self.document, self.document.shown, self.glass
        picture, before = shown.picture, shown.last_good.before
        relief = self._relief = self.reliefs.follow(document, picture if self.surface else None)
        is_buffer = picture is not None and picture.format is None and not relief
        self._stack.setCurrentIndex(is_buffer)
        self.setFocusProxy(self.reliefs.glass if relief else self.buffers if is_buffer else glass)
        glass.setHidden(bool(relief) or is_buffer)
        for tool in self._image_tools:
            tool.setVisible(tool is self.fit if relief else not is_buffer)
        self.buffers.show_buffer(picture if is_buffer else None)
        picture = None if is_buffer else picture
        self._fit_slices(picture.size[2] if picture and picture.size[2:] else 0)
        if shown.readback:
            self.look.whitest = shown.readback.high
        glass.picture, glass.readback, glass.can_wipe = picture, shown.readback, bool(before)
        self._mark_probe()
        glass.feeds_mouse = shown.last_good.uses_mouse
        self.wipe.setEnabled(bool(before))
        hint = "Add a write node, or select any node and press V to see it."
        if faults := [fault for fault in shown.outcome.faults if fault.node]:
            hint = f"No picture yet, because of {faults[0]}"
        glass.message = _NO_OPENGL if self.surface is None else "" if picture else hint
        drawn = picture, copy(self.look), theme.name, deepcopy(relief)
        if self.surface and drawn != self._drawn:
            self._drawn, self.surface.picture, self.surface.before = drawn, picture, before
            self.surface.show_relief(relief)
            self.surface.update()
        glass.update()
        self._show_badge()
        self.readout.setText(self._describe())

    def _fit_slices(self, depth: int) -> None:
        """Another volume starts in its middle."""
        self.slices.setVisible(depth > 0)
        if depth and self.slices.maximum() != depth - 1:
            self.slices.blockSignals(True)
            self.slices.setRange(0, depth - 1)
            self.slices.setValue(depth // 2)
            self.slices.blockSignals(False)
        self.look.depth = self.slices.value() if depth else 0

    def _describe(self) -> str:
        picture, readback = self.document.shown.picture, self.document.shown.readback
        if picture is None:
            return ""
        if self._relief:
            return self.reliefs.describe(picture)
        if picture.format is None:
            return f"{self.buffers.length:,} elements  \u00b7  {picture.element}"
        depth = [self.look.depth] * (len(picture.size) - 2)
        if (pixel := self.glass.pointed_pixel) and readback:
            texts = value_texts(readback.at(*pixel, self.look.depth), 7)
            values = (f"{letter} {text}" for letter, text in zip("RGBA", texts, strict=False))
            return (
                ", ".join(map(str, (*pixel, *depth)))
                + "    "
                + "   ".join(values if len(texts) > 1 else texts)
            )
        zoom = self.glass.area().width() * self.devicePixelRatioF() / picture.size[0]
        facts = [" \u00d7 ".join(map(str, picture.size)), *(f"slice {z}" for z in depth)]
        if readback and (readback.nans or readback.infinities):
            facts.append(f"{readback.nans:,} NaN, {readback.infinities:,} infinite")
        facts += [str(picture.format), picture.color_space, f"{zoom:.0%}"]
        return "  \u00b7  ".join(facts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.badge.place()
        self.readout.setText(self._describe())
