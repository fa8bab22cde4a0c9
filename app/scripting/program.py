"""Compiled graphs, as scripts run them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kernelgraph.app.compilation import Compilation, by_name
from kernelgraph.app.scripting.calls import Caller
from kernelgraph.app.scripting.graph import Graph
from kernelgraph.app.tiles.inputs import reach_of
from kernelgraph.app.tuning.winners import as_tuned, with_tuning
from kernelgraph.graphs.diagnostics import DataError
from kernelgraph.graphs.runtime.calls.matching import backend_for
from kernelgraph.graphs.runtime.calls.resident import Resident
from kernelgraph.graphs.runtime.job import Job, require_known, start_runner, step_count


@dataclass(frozen=True)
class Kernel:
    """One dispatch of a step."""

    name: str
    outputs: tuple[str, ...]
    # Why it is not part of another kernel. The first has no reason to give.
    reason: str = ""


class Program:
    """Made by `compile`, with no data and no device. Call it, run it or bind it."""

    def __init__(self, compilation: Compilation, backend: str | None = None) -> None:
        self._compilation, self._backend = compilation, backend
        self._caller = Caller(compilation, backend)

    def __reduce__(self) -> tuple[type, tuple[Compilation, str | None]]:
        return Program, (self._compilation, self._backend)

    def __call__(self, /, *data: object, **named: object) -> Any:
        """Runs one step. It gives the one output, or a dict of several.

        If an argument is a Buffer or a Texture, so are the results, and the work is only queued.
        """
        caller = self._caller
        if data:
            name = caller.positional
            if name is None or len(data) > 1 or name in named:
                raise caller.refusal_of_positional(len(data))
            named[name] = data[0]
        results = caller.call(named)
        return results if len(results) != 1 else results.popitem()[1]

    @property
    def source(self) -> str:
        """The GLSL, for the filters' default radii. Inputs that state no format hold floats."""
        return self._compilation.shader.text

    @property
    def kernels(self) -> list[Kernel]:
        """The dispatches of one step, in order."""
        plan = self._compilation.shader.plan
        outputs = plan.program.outputs.values()
        makers = {resource: kernel for kernel in plan.step for resource in kernel.written}
        return [
            Kernel(
                kernel.name,
                tuple(o.name for o in outputs if makers[o.resource] is kernel),
                kernel.reason,
            )
            for kernel in plan.step
        ]

    def bind(
        self, inputs: Mapping[str, object] | None = None, *, backend: str | None = None
    ) -> Job:
        """Puts the data on a backend: arrays or file paths for inputs, and numbers for the rest.

        Of a Buffer or a Texture, the job takes a copy, which never leaves the device.
        """
        compilation, inputs = self._compilation, by_name(inputs)
        backend = backend_for(inputs, self._backend if backend is None else backend)
        binding = with_tuning(compilation.bind(inputs), backend)
        return Job(
            binding,
            start_runner(binding, backend),
            lambda shader, values: as_tuned(compilation.serving(shader, values), backend),
        )

    def run(
        self,
        inputs: Mapping[str, object] | None = None,
        *,
        steps: int = 1,
        backend: str | None = None,
    ) -> dict[str, Any]:
        """Binds, steps, and returns every output by name. Resident data goes as in a call."""
        steps, inputs = step_count(steps, least=1), by_name(inputs)
        if any(isinstance(each, Resident) for each in inputs.values()):
            require_known(backend)
            return self._caller.call(inputs, steps, backend)
        with self.bind(inputs, backend=backend) as job:
            job.step(steps)
            return {name: job.read(name) for name in self._compilation.shader.plan.program.outputs}

    def reach(
        self, inputs: Mapping[str, object] | None = None, *, steps: int = 1
    ) -> tuple[int, ...]:
        """How many pixels around its own a result needs, as (x, y) or (x, y, z).

        For a graph that needs the whole image, it raises a GraphError that says why.
        """
        return reach_of(self._compilation, inputs, steps)


def compile(graph: Graph, *, backend: str | None = None) -> Program:
    """Checks a graph and generates its shader. It needs no data and no device.

    `backend` is where it runs, unless `run` or `bind` names another.
    """
    require_known(backend)
    if not isinstance(graph, Graph):
        raise DataError(
            "compile takes what load returns, or a kernel's .graph or .trace(...), "
            f"not {type(graph).__name__}"
        )
    return Program(Compilation(graph._graph), backend)
