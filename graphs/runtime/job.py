"""A program with its data in place on a backend."""

import operator
import warnings
import weakref
from typing import Self

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import DataError, DeviceError, NodeError, Notice, unknown
from kernelgraph.graphs.runtime.backend import Runner
from kernelgraph.graphs.runtime.binding import Binding, about_input, bind, parameter_values
from kernelgraph.graphs.runtime.headless import HeadlessRunner, device_thread
from kernelgraph.graphs.runtime.pixels import to_image, without_channel_axis
from kernelgraph.graphs.runtime.reference import NumpyRunner

BACKENDS = ("gl", "numpy")


def start_runner(binding: Binding, backend: str | None) -> Runner:
    """With no backend named, the first that works. A named one never falls back."""
    if backend is not None and backend not in BACKENDS:
        raise DeviceError(unknown("backend", str(backend), BACKENDS))
    if backend != "numpy":
        try:
            thread = device_thread()
        except DeviceError as error:
            advice = "`kernelgraph doctor` says what to install"
            if backend is not None:
                raise DeviceError(f"{error}; {advice}") from None
            warnings.warn(f"{error}, so this falls back to NumPy; {advice}", Notice, 3)
        else:
            return HeadlessRunner(thread, binding)
    return NumpyRunner(binding)


def step_count(count: int, least: int = 0) -> int:
    if not isinstance(count, int | np.integer) or count < least:
        raise DataError(f"the number of steps is a whole number from {least}, not {count!r}")
    return int(count)


class Job:
    """Made by `Program.bind`. Its data stays on the device until it is closed."""

    def __init__(self, binding: Binding, runner: Runner) -> None:
        self._binding = binding
        self._runner = runner
        self._stepped = False
        self._release = weakref.finalize(self, runner.close)

    @property
    def backend(self) -> str:
        """The backend in use: "gl" or "numpy"."""
        return self._runner.backend

    def step(self, count: int = 1) -> None:
        """Queues `count` runs of every kernel."""
        self._open().step(step_count(count))
        self._stepped = self._stepped or count > 0

    def wait(self) -> None:
        """Returns once all queued steps are done."""
        self._open().wait()

    def set(self, name: str, value: object) -> None:
        """Changes a parameter for the steps that follow."""
        runner, old = self._open(), self._binding
        changed = parameter_values(old.shader.plan.program, {name: value})[name]
        binding = bind(old.shader, old.images, {**old.values, name: changed})
        with about_input(name):
            if binding.sizes != old.sizes:
                raise NodeError("it sets the size of an output, so a new value needs a new bind")
        runner.set_values(binding.values)
        self._binding = binding

    def upload(self, name: str, array: object, at: tuple[int, int] = (0, 0)) -> None:
        """Replaces an input's pixels, or a part of them whose top left corner is `at` = (x, y)."""
        runner, images = self._open(), self._binding.images
        if name not in images:
            raise DataError(unknown("image input in use named", str(name), images))
        image = images[name]
        with about_input(name):
            try:
                x, y = map(operator.index, at)
            except (TypeError, ValueError):
                raise NodeError(f"`at` is two whole numbers (x, y), not {at!r}") from None
            patch = to_image(array, image.format)
            declared = self._binding.shader.plan.program.images[name].format
            if not declared and np.atleast_3d(np.asarray(array)).shape[2] > image.format.channels:
                raise NodeError(f"it was bound as {image.format}, which lacks the patch's channels")
            width, height = patch.size
            if min(x, y) < 0 or x + width > image.size[0] or y + height > image.size[1]:
                message = "a {}x{} patch at ({}, {}) does not fit its {}x{} pixels"
                raise NodeError(message.format(width, height, x, y, *image.size))
        runner.upload(name, patch.pixels, (x, y))

    def read(self, name: str) -> Array:
        """Waits for the queued steps, and copies out an output, or else an input."""
        runner, writes = self._open(), self._binding.writes
        if name in writes:
            if not self._stepped:
                raise DataError(f"output {name!r} has no value until the job has run a step")
            return without_channel_axis(runner.read_output(name))
        if name in self._binding.images:
            return without_channel_axis(runner.read_input(name))
        raise DataError(unknown("output", str(name), writes))

    def close(self) -> None:
        """Drops the steps still queued, and frees the data."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> Runner:
        if not self._release.alive:
            raise DataError("this job is closed, and its data is gone")
        return self._runner
