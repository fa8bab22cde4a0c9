"""A GPU without a window.

A device lives on a thread of its own. An OpenGL context stays current there, so it never disturbs
one of the calling program, and jobs work from any thread.
"""

import atexit
import os
import queue
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypeVar

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import DeviceError
from kernelgraph.graphs.ir.program import UniformKey
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device import Device
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.runtime.gl.device import GLDevice
from kernelgraph.graphs.runtime.spares import Spares

T = TypeVar("T")


def open_device() -> GLDevice:
    """A new context, current on the calling thread."""
    try:
        import moderngl
    except ImportError as error:
        raise DeviceError(f"OpenGL 4.3 is not available ({error})") from None
    attempts: list[dict[str, Any]] = [{}]
    if sys.platform not in ("win32", "darwin"):
        # The versioned names are there without the -dev packages.
        egl = {"backend": "egl", "libgl": "libGL.so.1", "libegl": "libEGL.so.1"}
        glx = {"libgl": "libGL.so.1", "libx11": "libX11.so.6"}
        attempts = [egl, glx] if os.environ.get("DISPLAY") else [egl]
    # moderngl makes each new context its default, and that belongs to the calling program.
    # Its store is private, so a release without one must still work.
    store = getattr(moderngl, "_store", SimpleNamespace())
    causes, default = [], getattr(store, "default_context", None)
    for settings in attempts:
        try:
            context = moderngl.create_context(standalone=True, require=430, **settings)
        except Exception as error:  # glcontext raises plain Exceptions
            causes.append(str(error))
        else:
            store.default_context = default
            return GLDevice(context, context.mglo._context.load_opengl_function)
    raise DeviceError(f"OpenGL 4.3 is not available ({'; '.join(causes)})")


def _open_wgpu() -> Device:
    from kernelgraph.graphs.runtime.wgpu.device import WgpuDevice

    return WgpuDevice()


# The backends that compute on a GPU, the preferred first.
OPENERS: dict[str, Callable[[], Device]] = {"gl": open_device, "wgpu": _open_wgpu}


# A function and its arguments. It must not raise.
_Task = tuple[Callable[..., None], tuple[Any, ...]]
_IDLE_SECONDS = 1.0


class DeviceThread:
    def __init__(self, backend: str) -> None:
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        # Queues a task that nobody waits for. It is safe in a finaliser.
        self.post: Callable[[_Task], None] = self._tasks.put
        self.backlog = self._tasks.qsize
        # A task sets this if it leaves dispatches to be sent once the queue is empty.
        self.must_flush = False
        self.is_stopping = False
        self.runners: set[DeviceRunner] = set()
        self.spares = Spares()
        self._thread = threading.Thread(
            target=self._serve, name=f"kernelgraph-{backend}", daemon=True
        )
        self._thread.start()
        try:
            self.device = self.spares.device = self.call(OPENERS[backend])
        except DeviceError:
            self._tasks.put(None)
            raise
        atexit.register(self._stop)
        if sys.platform != "win32":
            cure = "a GPU does not survive a fork; start worker processes with the 'spawn' method"
            os.register_at_fork(after_in_child=lambda: self._refuse(cure))

    def _refuse(self, message: str) -> None:
        def refuse(task: _Task) -> None:
            raise DeviceError(message)

        self.post = refuse

    def submit(self, task: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self.post((_settle, (task, future)))
        return future

    def call(self, task: Callable[[], T]) -> T:
        """Waits on a bare lock, which is quicker than a Future."""
        done = threading.Lock()
        done.acquire()
        outcome: list[Any] = []
        if threading.get_ident() == self._thread.ident and self.post == self._tasks.put:
            raise DeviceError("a callback of read_async runs on the GPU's thread, and cannot wait")
        self.post((_answer, (task, outcome, done)))
        done.acquire()
        if outcome.pop():
            raise outcome.pop()
        result: T = outcome.pop()
        return result

    def _serve(self) -> None:
        get, is_empty = self._tasks.get, self._tasks.empty
        while task := self._await_task() if is_empty() else get():
            task[0](*task[1])
            del task  # or its data would stay in memory

    def _await_task(self) -> _Task | None:
        if self.must_flush:
            self.must_flush = False
            self.device.flush()
        if self.spares.shelves:
            with suppress(queue.Empty):
                return self._tasks.get(timeout=_IDLE_SECONDS)
            self.spares.clear()
        return self._tasks.get()

    def _stop(self) -> None:
        """The driver must not be unloaded in the middle of a call."""
        self.is_stopping = True
        for runner in list(self.runners):
            runner.is_cancelled = lambda: True
        self._refuse("the GPU is closed, as Python is exiting")
        self._tasks.put(None)
        self._thread.join()


def _settle(task: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(task())
    except Exception as error:
        future.set_exception(error)


def _answer(task: Callable[[], object], outcome: list[Any], done: "threading.Lock") -> None:
    try:
        outcome += task(), False
    except Exception as error:
        outcome += error, True
    done.release()


_lock = threading.Lock()
_shared: dict[str, DeviceThread] = {}


def device_thread(backend: str | None = "gl") -> DeviceThread:
    """The process's one headless device of a backend, or of the first that works."""
    causes = []
    with _lock:
        for name in OPENERS if backend is None else [backend]:
            try:
                if name not in _shared:
                    _shared[name] = DeviceThread(name)
                return _shared[name]
            except DeviceError as error:
                causes.append(str(error))
    raise DeviceError(", and ".join(causes))


class HeadlessRunner:
    """A DeviceRunner on the device's thread. Steps are queued, so their faults surface later."""

    def __init__(self, thread: DeviceThread, binding: Binding) -> None:
        self._thread = thread
        self.backend, self.timer = thread.device.backend, thread.device.timer
        thread.post((thread.spares.clear, ()))
        self._runner = thread.call(lambda: DeviceRunner(thread.device, binding))
        self._queued: list[Future[None]] = []
        self._unread: list[Future[Array]] = []
        self.recorder = self._runner.recorder
        thread.runners.add(self._runner)

    def step(self, count: int, only: Sequence[Kernel] | None = None) -> None:
        while self._queued and self._queued[0].done():
            self._queued.pop(0).result()
        self._queued.append(self._thread.submit(lambda: self._runner.step(count, only)))

    def _call(self, task: Callable[[], T]) -> T:
        future = self._thread.submit(task)
        result = future.result()
        queued, self._queued = self._queued, []
        for step in queued:
            step.result()
        return result

    def set_timing(self, is_on: bool) -> None:
        self._queued.append(self._thread.submit(lambda: self._runner.set_timing(is_on)))

    def wait(self) -> None:
        self._call(self._runner.wait)

    def wait_for_times(self) -> None:
        self._call(self._runner.wait_for_times)

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self._call(lambda: self._runner.set_values(values))

    def switch(self, binding: Binding) -> None:
        self.wait_for_times()
        old, thread = self._runner, self._thread
        self._runner = thread.call(lambda: DeviceRunner(thread.device, binding, before=old))
        thread.runners ^= {old, self._runner}
        thread.submit(old.close)

    def upload(self, resource: Resource, patch: Array, at: Size) -> None:
        self._call(lambda: self._runner.upload(resource, patch, at))

    def read(self, resource: Resource) -> Future[Array]:
        queued = list(self._queued)

        def read() -> Array:
            for step in queued:
                step.result()
            return self._runner.read(resource)

        self._unread = [future for future in self._unread if not future.done()]
        self._unread.append(self._thread.submit(read))
        return self._unread[-1]

    def close(self) -> None:
        """Queues the release without waiting, so it is safe in a finaliser on any thread."""
        # A read that was asked for still gets the steps before it.
        if all(future.done() for future in self._unread):
            self._runner.is_cancelled = lambda: True
        self._thread.runners.discard(self._runner)
        with suppress(DeviceError):
            self._thread.submit(self._runner.close)
