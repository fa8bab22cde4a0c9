"""A thread with an OpenGL context of its own, and a mailbox of tasks."""

import sys
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QThread, Signal
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext

from kernelgraph.app.editor import opengl
from kernelgraph.app.editor.engine.renderer import Renderer
from kernelgraph.app.editor.engine.storage import ImageCache
from kernelgraph.graphs.diagnostics import DeviceError
from kernelgraph.graphs.runtime.device import Device
from kernelgraph.graphs.runtime.gl.device import GLDevice
from kernelgraph.graphs.runtime.headless import OPENERS

T = TypeVar("T")
_Task = tuple[Callable[[Renderer], Any], Callable[[Any], None]]


class Worker(QThread):
    _answered = Signal()

    def __init__(self, images: ImageCache, parent: QObject) -> None:
        super().__init__(parent)
        self.renderer: Renderer | None = None
        self._images = images
        self._tasks: dict[Hashable, _Task] = {}
        self._answers: list[tuple[Callable[[Any], None], Any]] = []
        self._mail = threading.Condition()
        self._working = False
        self._stopping = False
        # Only the window's thread may make a surface.
        self._surface = QOffscreenSurface()
        self._surface.create()
        self._answered.connect(self._deliver)
        self.start()

    @property
    def is_idle(self) -> bool:
        with self._mail:
            return not (self._tasks or self._working or self._answers)

    def submit(
        self, key: Hashable, work: Callable[[Renderer], T], then: Callable[[T], None]
    ) -> None:
        """Replaces a waiting task of the same key. `then` runs on the window's thread."""
        with self._mail:
            self._tasks[key] = work, then
            self._mail.notify()

    def withdraw(self, is_withdrawn: Callable[[Hashable], bool]) -> None:
        with self._mail:
            self._tasks = {key: task for key, task in self._tasks.items() if not is_withdrawn(key)}

    def stop(self) -> None:
        """Finishes the waiting tasks first."""
        with self._mail:
            self._stopping = True
            self._mail.notify()
        self.wait()
        self._deliver()

    def run(self) -> None:
        context = QOpenGLContext()
        device = self._open_device(context)
        self.renderer = Renderer(device, self._images)
        while self._serve_one(self.renderer):
            self._answered.emit()
        if device:
            device.close()
        context.doneCurrent()

    def _open_device(self, context: QOpenGLContext) -> Device | None:
        context.setShareContext(QOpenGLContext.globalShareContext())
        if opengl.can_draw() and context.create() and context.makeCurrent(self._surface):
            attached = opengl.attach()
            if attached.version_code >= 430:
                return GLDevice(attached, opengl.address_of)
        try:
            return OPENERS["wgpu"]()
        except DeviceError:
            return None

    def _serve_one(self, renderer: Renderer) -> bool:
        with self._mail:
            self._mail.wait_for(lambda: self._tasks or self._stopping)
            if not self._tasks:
                return False
            work, then = self._tasks.pop(next(iter(self._tasks)))
            self._working = True
        try:
            answer = then, work(renderer)
        except Exception as error:  # a fault of ours must not end the thread
            answer = _report, error
        with self._mail:
            self._answers.append(answer)
            self._working = False
        return True

    def _deliver(self) -> None:
        with self._mail:
            answers, self._answers = self._answers, []
        for then, result in answers:
            then(result)


def _report(error: Exception) -> None:
    sys.excepthook(type(error), error, error.__traceback__)
