"""The NumPy backend. It computes each expression as a whole array, without the shader."""

from collections import Counter
from collections.abc import Generator, Mapping, Sequence

import numpy as np

from kernelgraph.graphs.compiler.schedule import Kernel
from kernelgraph.graphs.datatypes import Array, Size
from kernelgraph.graphs.diagnostics import DeviceError, quoted
from kernelgraph.graphs.formats import to_rgba
from kernelgraph.graphs.ir.expr import Expr, Form, compute, postorder
from kernelgraph.graphs.ir.program import UniformKey
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.profile import Activity, Span, timed

# A sampled wire, and the size to compute it at.
_Request = tuple[Expr, Size]


class NumpyRunner:
    backend = "numpy"
    timer = "host clock"

    def __init__(self, binding: Binding) -> None:
        self.setup_spans: list[Span] = []
        self._binding = binding
        self._values = binding.values
        self._inputs = {name: image.pixels.copy() for name, image in binding.images.items()}
        self._outputs: dict[str, Array] = {}

    def step(self, count: int) -> None:
        for _ in range(count):
            for kernel in self._binding.sizes:
                self._run(kernel)

    def timed_step(self, count: int) -> list[Span]:
        spans: list[Span] = []
        for _ in range(count):
            for kernel in self._binding.sizes:
                with timed(spans, Activity.KERNEL, kernel.name):
                    self._run(kernel)
        return spans

    def wait(self) -> None:
        """Steps are done by the time that they return."""

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self._values = values

    def upload(self, name: str, patch: Array, at: Size) -> None:
        x, y = at
        self._inputs[name][y : y + patch.shape[0], x : x + patch.shape[1]] = patch

    def read_input(self, name: str) -> Array:
        return self._inputs[name].copy()

    def read_output(self, name: str) -> Array:
        return self._outputs[name].copy()

    def close(self) -> None:
        self._inputs.clear()
        self._outputs.clear()

    def _run(self, kernel: Kernel) -> None:
        size = self._binding.sizes[kernel]
        try:
            values = self._evaluate([write.value for write in kernel.writes], size)
            for write, value in zip(kernel.writes, values, strict=True):
                self._outputs[write.name] = write.format.encode(value[..., : write.format.channels])
        except MemoryError:
            message = "there is not enough memory to compute {} at {}x{}"
            raise DeviceError(message.format(quoted(kernel.name), *size)) from None

    def _evaluate(self, roots: Sequence[Expr], size: Size) -> list[Array]:
        """Each root as (height, width, components). Samples nest on a list, not on the stack."""
        sampled: dict[_Request, Array] = {}
        stack = [((roots[0], size), self._pass(roots, size, sampled))]
        while True:
            request, current = stack[-1]
            try:
                wanted = next(current)
                stack.append((wanted, self._pass([wanted[0]], wanted[1], sampled)))
            except StopIteration as finished:
                results: list[Array] = finished.value
                stack.pop()
                if not stack:
                    return results
                sampled[request] = results[0]

    def _pass(
        self, roots: Sequence[Expr], size: Size, sampled: Mapping[_Request, Array]
    ) -> Generator[_Request, None, list[Array]]:
        """Yields each sampled wire that it needs, and goes on once `sampled` has it."""
        order = postorder(roots)
        uses_left = Counter([*roots, *(arg for expr in order for arg in expr.args)])
        values: dict[Expr, Array] = {}
        for expr in order:
            args = [values[arg] for arg in expr.args]
            if expr.op is Form.READ:
                request = expr.attr, (int(args[1][0]), int(args[1][1]))
                if request not in sampled:
                    yield request
                values[expr] = _gather(sampled[request], args[0])
            else:
                values[expr] = self._value(expr, args, size)
            for arg in expr.args:
                uses_left[arg] -= 1
                if not uses_left[arg]:
                    del values[arg]
        return [np.broadcast_to(values[root], (*size[::-1], root.type.size)) for root in roots]

    def _value(self, expr: Expr, args: list[Array], size: Size) -> Array:
        match expr.op:
            case Form.CONSTANT:
                return np.frombuffer(expr.attr, expr.type.scalar.dtype)
            case Form.UNIFORM:
                return self._values[expr.attr]
            case Form.PIXEL:
                return np.indices(size, np.int32).T
            case Form.EXTENT:
                return np.array(size, np.int32)
            case Form.IMAGE_SIZE:
                return np.array(self._binding.images[expr.attr].size, np.int32)
            case Form.LOAD:
                pixels = self._inputs[expr.attr]
                if expr.args[0].op is not Form.PIXEL:
                    pixels = _gather(pixels, args[0])
                return to_rgba(self._binding.images[expr.attr].format.decode(pixels), 1)
            case _:
                return compute(expr.op, expr.type, expr.attr, args)


def _gather(image: Array, pixels: Array) -> Array:
    gathered: Array = image[pixels[..., 1], pixels[..., 0]]
    return gathered
