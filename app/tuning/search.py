"""Tries each kernel's shapes, and keeps one only where it is surely faster than the usual."""

import statistics
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.profiling.measuring import Report, ignore
from kernelgraph.app.profiling.sampling import (
    SameMemory,
    Sample,
    in_turns,
    sample,
    steps_a_sample,
    typical,
)
from kernelgraph.app.tuning.checking import difference, results_of
from kernelgraph.app.tuning.results import Trial, Tuning
from kernelgraph.graphs.compiler.pipeline import reshaped
from kernelgraph.graphs.compiler.shapes import candidates
from kernelgraph.graphs.compiler.sharing import Shape
from kernelgraph.graphs.diagnostics import GraphError
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.device import Device, Storage
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.timing.spans import now_ms

Shapes = Mapping[str, Shape]
_SAMPLES, _SAMPLES_MS = 5, 100
_DUEL_ROUNDS, _DUEL_MS, _FEWEST_ROUNDS = 15, 1000, 5
# So many of a kernel's fastest shapes meet the usual one.
_FINALISTS = 2
_LEAST_GAIN = 0.02
# After a pause, an H200 takes a third of a second to reach its clocks.
_WAKING_MS = 450


class _SoiledMemory(SameMemory):
    """Or a candidate that skips an element would pass, on what the one before it wrote."""

    def blank(self, node: str, footprint: Footprint) -> Storage:
        storage = super().blank(node, footprint)
        soil = np.full(footprint.bytes, 0x5A, np.uint8).view(footprint.dtype)
        self._device.upload(storage, soil.reshape(footprint.shape))
        return storage


class _WrongError(Exception):
    """A candidate cannot run, or gives another result."""


class _Bench:
    def __init__(self, memory: SameMemory, binding: Binding, report: Report, wakes: bool) -> None:
        self._memory, self._binding, self._report = memory, binding, report
        self.share, self._waking_ms = 0.0, _WAKING_MS * wakes
        with closing(memory.runner(binding)) as runner:
            runner.step(1)
            self._expected = results_of(runner, binding)
            runner.wait_for_times()
            # A loop of no iterations runs none of its kernels.
            self.running = sample(runner, 1)
        step_ms = sum(self.running.values())
        self._steps = steps_a_sample(step_ms)
        sample_ms = step_ms * self._steps
        self._samples = min(max(int(_SAMPLES_MS / sample_ms), 1), _SAMPLES)
        self._rounds = min(max(int(_DUEL_MS / 2 / sample_ms), _FEWEST_ROUNDS), _DUEL_ROUNDS)

    @contextmanager
    def _checked(self, shapes: Shapes) -> Iterator[DeviceRunner]:
        self._report(self.share)
        binding = self._binding.with_shader(reshaped(self._binding.shader, shapes))
        try:
            with closing(self._memory.runner(binding)) as runner:
                runner.step(1)
                if fault := difference(self._expected, results_of(runner, binding)):
                    raise _WrongError(fault)
                yield runner
        except GraphError as error:
            raise _WrongError(error.diagnostics[0].message) from None

    def trials(self, turns: Iterable[Shapes]) -> list[Trial]:
        """All are compiled before any is timed, as a GPU slows its clocks while it waits."""
        found = list[Trial]()
        with ExitStack() as stack:
            entries = [entry for shapes in turns for entry in self._entries(shapes, stack)]
            runners = [runner for _, runner in entries if isinstance(runner, DeviceRunner)]
            samples: dict[DeviceRunner, list[Sample]] = {runner: [] for runner in runners}
            for runner in runners[:1]:
                self._wake(runner)
            for runner in runners * self._samples:
                self._report(self.share)
                samples[runner].append(sample(runner, self._steps))
        for shapes, outcome in entries:
            for name, shape in shapes.items():
                if isinstance(outcome, str):
                    found.append(Trial(name, shape, None, outcome))
                else:
                    times = (each[name] for each in samples[outcome])
                    found.append(Trial(name, shape, statistics.median(times)))
        return found

    def _entries(self, shapes: Shapes, stack: ExitStack) -> list[tuple[Shapes, DeviceRunner | str]]:
        """One runner for all, as each kernel has its own timer. Only a fault takes them apart."""
        try:
            return [(shapes, stack.enter_context(self._checked(shapes)))]
        except _WrongError as error:
            if len(shapes) == 1:
                return [(shapes, str(error))]
            return [each for one in shapes.items() for each in self._entries(dict([one]), stack)]

    def _wake(self, runner: DeviceRunner) -> None:
        began = now_ms()
        while now_ms() - began < self._waking_ms:
            self._report(self.share)
            sample(runner, self._steps)

    def duel(self, shapes: Shapes) -> list[tuple[Sample, Sample]]:
        """New times of the usual shapes and of these. Those that chose them were lucky ones."""
        pairs = []
        with self._checked(shapes) as other, closing(self._memory.runner(self._binding)) as usual:
            sample(usual, 1)
            self._wake(usual)
            for pair in in_turns(usual, other, self._steps, self._rounds):
                self._report(self.share)
                pairs.append(pair)
        return pairs


def sure_gain(pairs: list[tuple[float, float]]) -> float:
    """The milliseconds that the second saves, if that is beyond the noise and worth having."""
    gain, noise = typical([usual - other for usual, other in pairs])
    least = _LEAST_GAIN * statistics.median(usual for usual, _ in pairs)
    return gain if gain - noise > 0 and gain >= least else 0.0


def tune_shader(device: Device, binding: Binding, report: Report = ignore) -> Tuning:
    with closing(_SoiledMemory(device)) as memory:
        bench = _Bench(memory, binding, report, wakes=not device.is_software)
        kernels = (kernel for kernel in binding.shader.plan.step if kernel.name in bench.running)
        offers = {kernel.name: candidates(kernel) for kernel in kernels}
        rounds = max(map(len, offers.values()))

        def turns() -> Iterator[Shapes]:
            for turn in range(rounds):
                bench.share = turn / (rounds + _FINALISTS + 1)
                yield {name: own[turn] for name, own in offers.items() if own[turn:]}

        trials = bench.trials(turns())
        usual_ms = sum(each.time_ms or 0 for each in trials[: len(offers)])
        tuning = Tuning(binding.shader, device.renderer, tuple(trials), {}, usual_ms, usual_ms)
        chosen, gains = dict[str, Shape](), dict[str, float]()
        for place in range(_FINALISTS):
            bench.share = (rounds + place) / (rounds + _FINALISTS + 1)
            finalists = tuning.finalists(place)
            pairs = _duel(bench, finalists)
            for name, shape in finalists.items() if pairs else ():
                gain = sure_gain([(usual[name], other[name]) for usual, other in pairs])
                if gain > gains.get(name, 0):
                    chosen[name], gains[name] = shape, gain
        bench.share = 1 - 1 / (rounds + _FINALISTS + 1)
        # One kernel's shape can slow the next, through what it leaves in the caches.
        totals = [(sum(a.values()), sum(b.values())) for a, b in _duel(bench, chosen)]
    if not totals or not (gain := sure_gain(totals)):
        return tuning
    usual_ms = statistics.median(usual for usual, _ in totals)
    return Tuning(binding.shader, device.renderer, tuning.trials, chosen, usual_ms, usual_ms - gain)


def _duel(bench: _Bench, shapes: Shapes) -> list[tuple[Sample, Sample]]:
    try:
        return bench.duel(shapes) if shapes else []
    except _WrongError:
        return []


def shaders_of(compilation: Compilation, binding: Binding) -> list[Binding]:
    """The one that runs here, and the exported one where that serves more radii."""
    exported = compilation.as_exported(binding)
    is_other = exported and exported.shader.digest != binding.shader.digest
    return [binding, exported] if exported and is_other else [binding]


def tune_graph(
    device: Device, compilation: Compilation, binding: Binding, report: Report = ignore
) -> list[Tuning]:
    bindings, tunings = shaders_of(compilation, binding), list[Tuning]()
    for each in bindings:
        tunings.append(
            tune_shader(device, each, lambda share: report((len(tunings) + share) / len(bindings)))
        )
    return tunings
