"""The NumPy backend. It runs a program's stores, without the shader."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import DeviceError, quoted
from kernelgraph.graphs.ir.program import Mode, Store, UniformKey
from kernelgraph.graphs.ir.resources import Resource, Role, counter_of, size_text
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.elements import as_words, leaf_of
from kernelgraph.graphs.runtime.evaluation import Evaluator, Grid
from kernelgraph.graphs.runtime.profile import Activity, Span, timed

_ATOMICS = {Mode.ADD: np.add, Mode.MIN: np.fmin, Mode.MAX: np.fmax}


class NumpyRunner:
    backend = "numpy"
    timer = "host clock"

    def __init__(self, binding: Binding) -> None:
        self.setup_spans: list[Span] = []
        self._binding = binding
        self._values = binding.values
        self._arrays: dict[Resource, Array] = {}
        for resource, footprint in binding.footprints.items():
            if resource.role is Role.INPUT:
                given = binding.contents.get(resource)
                self._arrays[resource] = given.array.copy() if given else footprint.zeros()
        self._step([kernel for kernel in binding.sizes if kernel.is_setup], self.setup_spans)

    def step(self, count: int, kernels: Sequence[Kernel]) -> None:
        for _ in range(count):
            self._step(kernels, [])

    def timed_step(self, count: int) -> list[Span]:
        spans: list[Span] = []
        for _ in range(count):
            self._step(self._binding.shader.plan.step, spans)
        return spans

    def _step(self, kernels: Sequence[Kernel], spans: list[Span]) -> None:
        for kernel in kernels:
            with timed(spans, Activity.KERNEL, kernel.name):
                try:
                    self._run(kernel)
                except MemoryError:
                    where = f"{quoted(kernel.name)} at {size_text(self._binding.sizes[kernel])}"
                    raise DeviceError(f"there is not enough memory to compute {where}") from None
        for output in (resource for kernel in kernels for resource in kernel.written):
            if output.updates:
                self._arrays[output.updates] = self._arrays.pop(output)

    def wait(self) -> None:
        """Steps are done by the time that they return."""

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self._values = values

    def upload(self, resource: Resource, patch: Array, at: Size) -> None:
        region = (
            slice(start, start + side) for start, side in zip(at[::-1], patch.shape, strict=False)
        )
        self._arrays[resource][tuple(region)] = patch

    def read(self, resource: Resource) -> Future[Array]:
        done: Future[Array] = Future()
        done.set_result(self._arrays[resource][: self._count(resource.counter)].copy())
        return done

    def close(self) -> None:
        self._arrays.clear()

    def _count(self, counter: Resource | None) -> int | None:
        return int(self._arrays[counter][0, 0]) if counter else None

    def _run(self, kernel: Kernel) -> None:
        count = self._count(counter_of(kernel.size))
        size = self._binding.sizes[kernel] if count is None else (count,)
        grid = Grid(size, kernel.group_size, kernel.groups(size))
        roots = [root for store in kernel.stores for root in store.roots]
        evaluator = Evaluator(self._arrays, self._binding.footprints, self._values)
        results = dict(zip(roots, evaluator.evaluate(roots, grid), strict=True))
        for store in kernel.stores:
            values = [results[value] for value in store.values]
            if image_format := store.target.format:
                self._arrays[store.target] = image_format.encode(
                    values[0][..., : image_format.channels]
                )
                continue
            at, kept = (
                each if each is None else results[each].ravel()
                for each in (store.at, store.condition)
            )
            self._store(store, [value.reshape(-1, value.shape[-1]) for value in values], at, kept)

    def _store(
        self, store: Store, values: list[Array], at: Array | None, kept: Array | None
    ) -> None:
        target, footprint = store.target, self._binding.footprints[store.target]
        if store.mode in (Mode.OWN, Mode.APPEND):
            self._arrays[target] = footprint.zeros()
        words = self._arrays[target].reshape(-1, footprint.depth)
        if kept is not None:
            values, at = [value[kept] for value in values], at if at is None else at[kept]
        if store.mode is Mode.APPEND and target.counter:
            self._arrays[target.counter][0, 0] = len(values[0])
        for leaf, value in zip(leaves(target.element), values, strict=True):
            if store.mode.is_atomic:
                with np.errstate(all="ignore"):
                    _ATOMICS[store.mode].at(leaf_of(words, leaf), at, value)  # type: ignore[arg-type]
            else:
                rows = slice(len(value)) if at is None else at
                words[rows, leaf.offset : leaf.offset + leaf.type.size] = as_words(
                    np.ascontiguousarray(value)
                )
