"""Drives the editor's real window, for tests and benchmarks."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import (
    QEvent,
    QEventLoop,
    QMimeData,
    QPoint,
    QPointF,
    QSettings,
    Qt,
    QTimer,
    QUrl,
)
from PySide6.QtGui import (
    QDragEnterEvent,
    QDropEvent,
    QImage,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from kernelgraph.app.editing.selection import Selection
from kernelgraph.app.editing.shapes import Socket
from kernelgraph.app.editor.canvas.slots import slot_area
from kernelgraph.app.editor.launch import start_application
from kernelgraph.app.editor.widgets.text_boxes import commit_typing
from kernelgraph.app.editor.window import Window
from kernelgraph.graphs.model.fileformat import format_graph
from support import save

LEFT, MIDDLE, RIGHT = Qt.LeftButton, Qt.MiddleButton, Qt.RightButton
CTRL, SHIFT, ALT, PLAIN = Qt.ControlModifier, Qt.ShiftModifier, Qt.AltModifier, Qt.NoModifier


def application_on_virtual_screen(size="1600x1000"):
    """Starts an X server that ends with this process, so that no test moves the user's mouse."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{size}x24", "-terminate"]
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(command, pass_fds=[write], **quiet)
    os.close(write)
    with os.fdopen(read) as pipe:
        number = pipe.readline().strip()
    assert number, "Xvfb did not start"
    os.environ.update(DISPLAY=f":{number}", QT_QPA_PLATFORM="xcb", QT_QPA_PLATFORMTHEME="none")
    os.environ.pop("WAYLAND_DISPLAY", None)
    return start_application()


def spin(milliseconds=0):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        spin(2)


@contextmanager
def held(worker):
    """Keeps a worker busy, as a long kernel would."""
    entered, released = threading.Event(), threading.Event()
    worker.submit(-1, lambda _: (entered.set(), released.wait(60)), lambda _: None)
    assert entered.wait(60)
    try:
        yield
    finally:
        released.set()


def xdotool(*words):
    """Real input from the X server, while the window goes on handling events."""
    process = subprocess.Popen(["xdotool", *map(str, words)])
    wait_until(lambda: process.poll() is not None)
    assert process.returncode == 0
    spin(30)


def focus_window(title):
    """With no window manager, a window has to be handed the keyboard."""
    words = ["xdotool", "search", "--onlyvisible", "--name", title, "windowfocus", "--sync"]

    def has_found():
        # The search fails if any window closes while it looks.
        process = subprocess.Popen(words, stderr=subprocess.DEVNULL)
        wait_until(lambda: process.poll() is not None)
        return process.returncode == 0

    wait_until(has_found)
    spin(300)


def real_drag(start, end):
    words = ["mousemove", start.x(), start.y(), "sleep", 0.05, "mousedown", 1]
    for share in (0.1, 0.3, 0.6, 0.95, 1):
        point = start + (end - start) * share
        words += ["sleep", 0.05, "mousemove", point.x(), point.y()]
    xdotool(*words, "sleep", 0.1, "mouseup", 1)


def send_mouse(widget, kind, point, button=LEFT, keys=PLAIN):
    held = Qt.NoButton if kind == QEvent.MouseButtonRelease else button
    changed = Qt.NoButton if kind == QEvent.MouseMove else button
    point = QPointF(point)
    event = QMouseEvent(kind, point, widget.mapToGlobal(point), changed, held, keys)
    QApplication.sendEvent(widget, event)


def drag_on(widget, *points, button=LEFT, keys=PLAIN, release=True):
    """With one point, it is a click."""
    send_mouse(widget, QEvent.MouseButtonPress, points[0], button, keys)
    for point in points[1:]:
        send_mouse(widget, QEvent.MouseMove, point, button, keys)
    if release:
        send_mouse(widget, QEvent.MouseButtonRelease, points[-1], button, keys)


def turn_wheel(widget, point, notches):
    point, turn = QPointF(point), QPoint(0, round(120 * notches))
    event = QWheelEvent(
        point,
        widget.mapToGlobal(point),
        QPoint(),
        turn,
        Qt.NoButton,
        PLAIN,
        Qt.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(widget, event)


def focused():
    popup = QApplication.activePopupWidget()
    return (popup.focusWidget() or popup) if popup else QApplication.focusWidget()


def press(*combinations):
    for combination in combinations:
        keys = QKeySequence(combination)[0]
        QTest.keyClick(focused(), keys.key(), keys.keyboardModifiers())


def enter(text):
    """Replaces the text of the focused box, and presses Enter."""
    box = focused()
    box.selectAll()
    box.insert(text)
    box.setModified(True)
    press("Return")


def to_array(image):
    image = image.convertToFormat(QImage.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


class Editor:
    """Points on the canvas are in the scene's coordinates."""

    def __init__(self, folder):
        self.folder = folder
        self.recovery = folder / "recovery"
        settings = QSettings(str(folder / "settings.ini"), QSettings.IniFormat)
        self.window = Window(settings, self.recovery)
        self.docks, self.engine = self.window.docks, self.window.engine
        self.window.show()
        self.activate()
        assert self.docks.preview.surface.isValid()

    def activate(self):
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)

    def close(self):
        while popup := QApplication.activePopupWidget():
            popup.close()
        commit_typing()
        for canvas in self.window.tabs.canvases:
            canvas.document.history.setClean()
            canvas.document.set_orphaned(False)
        self.window.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)

    canvas = property(lambda self: self.window.tabs.canvas)
    document = property(lambda self: self.window.document)
    nodes = property(lambda self: self.document.graph.nodes)
    steps = property(lambda self: self.document.history.index())
    text = property(lambda self: format_graph(self.document.root))
    device = property(lambda self: self.engine.preview_worker.renderer.device)

    def open(self, graph):
        """Takes a location, or the nodes of a graph."""
        if isinstance(graph, dict):
            graph = save(self.folder / f"{len(self.window.tabs.canvases)}.graph", graph)
        self.window.files.open(graph)
        self.document.playback.play(False)
        return self.settle()

    def settle(self):
        spin()
        wait_until(lambda: self.engine.is_idle)
        return self

    def result(self):
        self.settle()
        assert not self.document.shown.is_stale, self.document.problems
        return self.document.shown.readback.pixels

    def preview_pixels(self):
        return self.settle().preview_pixels_now()

    def preview_pixels_now(self):
        """The part of the preview that the picture covers, as the widget drew it."""
        preview = self.docks.preview
        area = preview.glass.area().toRect() & preview.glass.rect()
        return to_array(preview.surface.grabFramebuffer().copy(area))

    def find(self, panel, name):
        self.docks.go_to(panel)
        (widget,) = [
            each
            for each in panel.findChildren(QWidget)
            if each.accessibleName() == name and each.isVisible()
        ]
        return widget

    def wires(self, node_id):
        return {port: str(wire) for port, wire in self.nodes[node_id].wires.items()}

    def select(self, *node_ids):
        self.document.select(Selection.of(*node_ids))
        self.canvas.setFocus()

    def output(self, node_id, port="out"):
        return self.canvas.model.socket_point(Socket(node_id, port, True))

    def input(self, node_id, port):
        return self.canvas.model.socket_point(Socket(node_id, port, False))

    def title(self, node_id):
        item = self.canvas.model.nodes[node_id]
        return item.pos() + QPointF(item.form.width / 2, 9)

    def wire(self, node_id, port):
        return self.canvas.model.wires[Socket(node_id, port, False)].path().pointAtPercent(0.5)

    def field(self, node_id, name, index=0):
        item = self.canvas.model.nodes[node_id]
        (slot,) = [s for s in item.form.slots if (s.field.name, s.index) == (name, index)]
        return item.pos() + slot_area(slot).center()

    def on_viewport(self, point):
        return self.canvas.viewportTransform().map(QPointF(point))

    def drag(self, *points, **how):
        drag_on(self.canvas.viewport(), *map(self.on_viewport, points), **how)

    click = drag

    def release(self, point):
        send_mouse(self.canvas.viewport(), QEvent.MouseButtonRelease, self.on_viewport(point))

    def double_click(self, point):
        self.click(point)
        send_mouse(self.canvas.viewport(), QEvent.MouseButtonDblClick, self.on_viewport(point))
        self.release(point)

    def drop_files(self, point, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self.drop(point, data)

    def drop(self, point, data):
        at, actions = self.on_viewport(point), Qt.CopyAction | Qt.MoveAction
        for event in (
            QDragEnterEvent(at, actions, data, LEFT, PLAIN),
            QDropEvent(at, actions, data, LEFT, PLAIN),
        ):
            QApplication.sendEvent(self.canvas.viewport(), event)
            assert event.isAccepted() and event.dropAction() == Qt.CopyAction
