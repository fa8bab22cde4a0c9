"""Plays a plan's scripts for a backend: step after step, with the clock and the loops' indices."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel, Phase
from kernelgraph.graphs.compiler.script import Repeated, Script, Swap, script_of
from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.ir.program import FRAME, SECONDS, SUBSTEP, UniformKey
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.evaluation import Evaluator, Grid


class Update(NamedTuple):
    """A uniform has its new value in `Sequencer.values`."""

    key: UniformKey


Action: TypeAlias = Kernel | Swap | Update


_ONE_THREAD = Grid((1,), (1, 1, 1), (1, 1, 1))


class Sequencer:
    def __init__(self, binding: Binding) -> None:
        self.frame = binding.frame
        self.values = dict(binding.values)
        self._binding = binding
        self._plan = plan = binding.shader.plan
        self._timing = plan.program.timing
        self._has_clock = plan.program.has_clock
        self._scripts = {
            phase: script_of(plan, [kernel for kernel in binding.sizes if kernel.phase is phase])
            for phase in Phase
        }

    def set_values(self, values: Mapping[UniformKey, Array]) -> None:
        self.values = dict(values)

    def setup(self) -> Iterator[Action]:
        yield from self._run(self._scripts[Phase.SETUP])

    def show(self) -> Iterator[Action]:
        """Computes the outputs from the state as it is."""
        yield from self._clock(0)
        yield from self._run(self._scripts[Phase.SHOW])

    def steps(self, count: int, only: Sequence[Kernel] | None = None) -> Iterator[Action]:
        """While `only` some kernels run, time stands still."""
        alone = None if only is None else script_of(self._plan, only)
        for _ in range(count):
            if alone is not None:
                yield from self._clock(0)
                yield from self._run(alone)
                continue
            for substep in range(self._timing.substeps) if self._scripts[Phase.ADVANCE] else ():
                yield from self._clock(substep)
                yield from self._run(self._scripts[Phase.ADVANCE])
            self.frame += 1
            yield from self.show()

    def _clock(self, substep: int) -> Iterator[Action]:
        if self._has_clock:
            passed = self.frame * self._timing.substeps + substep
            yield from self._set(SECONDS, passed / (self._timing.rate * self._timing.substeps))
            yield from self._set(FRAME, self.frame % 2**31)
            yield from self._set(SUBSTEP, passed % 2**31)

    def _set(self, key: UniformKey, number: float) -> Iterator[Action]:
        if key in self.values and self.values[key][0] != number:
            self.values[key] = np.array([number], self.values[key].dtype)
            yield Update(key)

    def _run(self, script: Script) -> Iterator[Action]:
        for entry in script:
            if not isinstance(entry, Repeated):
                yield entry
                continue
            evaluator = Evaluator({}, self._binding.footprints, self.values)
            for index in range(evaluator.evaluate([entry.repeat.count], _ONE_THREAD)[0].item()):
                yield from self._set(entry.repeat.loop.key, index)
                yield from self._run(entry.body)
