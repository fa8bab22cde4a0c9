"""Holds the GPU against NumPy, and traces a disagreement to its first node."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from kernelgraph.app.debugging.checks import Where
from kernelgraph.app.debugging.subject import Subject, values_text
from kernelgraph.app.profiling.measuring import Report, ignore
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import Error, quoted
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.device import Device
from kernelgraph.graphs.runtime.device_runner import DeviceRunner, Witness
from kernelgraph.graphs.runtime.sequence import Sequencer
from kernelgraph.graphs.verifying.expectations import Comparison
from kernelgraph.graphs.verifying.lockstep import Lockstep
from kernelgraph.graphs.watching.tallies import place_of
from kernelgraph.graphs.watching.wires import Spot, WireRecord, WireWatch, focused, row_of, spot_of

# Gives a runner at its first step, or on the state that an editor has reached.
StartWitnessed: TypeAlias = Callable[[Binding, Witness], AbstractContextManager[DeviceRunner]]
# To find a node, so many elements around the fault are recorded, of as many nodes as NumPy can
# hold in about so many bytes.
_WINDOW, _BYTES = 16_384, 2**30
_LAST_ITERATION = 2**16


@dataclass(frozen=True)
class Disagreement:
    node: str
    # Which of its outputs or fields, or what else the values are.
    what: str
    where: Where
    gpu: Array
    reference: Array
    # From 1.
    step: int

    @property
    def message(self) -> str:
        step = f", in step {self.step}" * (self.step > 1)
        values = f"the GPU has {values_text(self.gpu)}, and NumPy {values_text(self.reference)}"
        return f"{self.what} disagrees at {self.where}{step}: {values}"


@dataclass
class Verdict:
    disagreement: Disagreement | None = None
    # Of the store that disagrees, or else of each output after the last step.
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    # For each output, why it cannot be vouched for, or nothing.
    unchecked: dict[str, str] = field(default_factory=dict)
    dispatches: int = 0
    # The values of all dispatches, and those among them that rounding leaves wide open.
    elements: int = 0
    loose: int = 0

    @property
    def summary(self) -> str:
        text = f"{self.elements:,} values of {self.dispatches:,} dispatch(es) were compared"
        share = self.loose / max(self.elements, 1)
        loose = f"; rounding alone could change {share:.1%} of them by a hundredth or more"
        return text + loose * (share >= 0.0005)


class _FoundError(Exception):
    """Ends a run at its first disagreement."""

    def __init__(self, kernel: Kernel, wrong: list[Comparison]) -> None:
        self.kernel, self.wrong = kernel, wrong


def from_the_start(device: Device) -> StartWitnessed:
    return lambda binding, witness: closing(DeviceRunner(device, binding, witness=witness))


def verify(
    device: Device,
    subject: Subject,
    start: StartWitnessed | None = None,
    steps: int = 1,
    report: Report = ignore,
) -> Verdict:
    start, binding, verdict = start or from_the_start(device), subject.bound(), Verdict()
    outputs = {each.resource: name for name, each in binding.shader.plan.program.outputs.items()}
    whole = steps * sum(isinstance(each, Kernel) for each in Sequencer(binding).steps(1))

    def is_cancelled() -> bool:
        report(min(verdict.dispatches / max(whole, 1), 0.99))
        return False

    def on_compared(kernel: Kernel, found: list[Comparison]) -> None:
        verdict.dispatches += 1
        if wrong := [each for each in found if each.is_wrong.any()]:
            raise _FoundError(kernel, wrong)
        for each in found:
            verdict.elements += len(each.gpu)
            verdict.loose += each.loose_count
            if each.store.target in outputs and each.leaf == 0:
                verdict.comparisons[outputs[each.store.target]] = each
        is_cancelled()

    lockstep, step = Lockstep(device, binding, on_compared, is_cancelled=is_cancelled), 1
    try:
        with start(binding, lockstep) as runner:
            for step in range(1, steps + 1):  # noqa: B007 - a fault tells its step
                runner.step(1)
    except _FoundError as found:
        first = found.wrong[0]
        verdict.comparisons = {first.store.name: first}
        tracer = _Tracer(device, subject, start, step, is_cancelled)
        verdict.disagreement = tracer.traced(binding, found.kernel, first)
    verdict.unchecked = _unchecked(subject, binding, lockstep.collisions)
    return verdict


def _unchecked(subject: Subject, binding: Binding, collisions: Mapping[str, int]) -> dict[str, str]:
    graph, outputs = subject.compiled().checked.graph, binding.shader.plan.program.outputs
    coded = (call.node for kernel in binding.sizes for call in kernel.calls)
    causes = {node: f"glsl node {quoted(node)}, which NumPy cannot run" for node in coded}
    causes |= {
        node: f"{count:,} colliding writes of node {quoted(node)}"
        for node, count in collisions.items()
    }
    inputs = binding.shader.plan.program.inputs
    found = dict.fromkeys(outputs, "")
    for node, cause in causes.items():
        reached, fed = set[str](), [node]
        while fed:  # and on through what lasts into the next step
            reached |= graph.downstream(fed)
            updated = (name for name in outputs.keys() & inputs if outputs[name].node in reached)
            fed = [inputs[name].node for name in updated if inputs[name].node not in reached]
        for name in (name for name, output in outputs.items() if output.node in reached):
            found[name] = found[name] or f"it depends on {cause}"
    return found


@dataclass
class _Tracer:
    """Runs again with the wires of the kernel's nodes recorded, and compares those."""

    device: Device
    subject: Subject
    start: StartWitnessed
    step: int
    is_cancelled: Callable[[], bool]

    def traced(self, binding: Binding, kernel: Kernel, wrong: Comparison) -> Disagreement:
        row = int(wrong.is_wrong.argmax())
        spot = Spot(place_of(row, wrong.size), wrong.size)
        own = set(binding.shader.plan.nodes[kernel])
        checked = self.subject.compiled().checked
        nodes = [node for node in checked.nodes if node in own]
        at_once = max(1, _BYTES // (64 * math.prod(binding.sizes[kernel])))
        with suppress(Error):  # the fault is worth telling even so
            for at in range(0, len(nodes), at_once):
                if found := self._among(nodes[at : at + at_once], nodes, spot):
                    return found
        store = wrong.store
        path = ".".join(leaves(store.target.element)[wrong.leaf].path)
        what = f"field {quoted(path)} of what it stores" if path else "what it stores"
        what += f" ({wrong.remark})" * bool(wrong.remark)
        values = wrong.gpu[row], wrong.reference[row]
        return Disagreement(store.node, what, Where(spot, {}), *values, self.step)

    def _among(self, batch: list[str], nodes: list[str], spot: Spot) -> Disagreement | None:
        found = self._first(self._bound(batch), nodes, spot, {})
        graph, iterations = self.subject.compiled().checked.graph, dict[str, int]()
        # A loop whose first iteration is right goes wrong in a later one.
        while found and (end := graph.nodes[found.node]).type == "loop_end":
            loop = end.wires["loop"].node
            body = [node for node in nodes if node in graph.downstream([loop]) and node != loop]
            body = [node for node in body if node in graph.upstream([found.node]) - {found.node}]
            if loop in iterations or not (inner := self._inside(body, loop, spot, iterations)):
                break
            found, iterations = inner, inner.where.iterations
        return found

    def _inside(
        self, body: list[str], loop: str, spot: Spot, iterations: dict[str, int]
    ) -> Disagreement | None:
        """In an iteration that is wrong after one that is right."""
        binding = self._bound(body)

        def at(index: int) -> Disagreement | None:
            return self._first(binding, body, spot, {**iterations, loop: index})

        right, found, wrong = 0, None, 0
        for wrong in _ever_further():
            if found := at(wrong):
                break
            right = wrong
        while found and wrong - right > 1:
            middle = (right + wrong) // 2
            if earlier := at(middle):
                found, wrong = earlier, middle
            else:
                right = middle
        return found

    def _bound(self, nodes: list[str]) -> Binding:
        watch = WireWatch(frozenset(nodes), window=_WINDOW, picks_stored_iteration=False)
        return self.subject.bound(watch)

    def _first(
        self, binding: Binding, nodes: list[str], spot: Spot, iterations: dict[str, int]
    ) -> Disagreement | None:
        binding = focused(binding, [spot], iterations)
        records = {each.resource: each for each in binding.shader.plan.program.records}
        found: dict[str, Disagreement] = {}

        def on_compared(kernel: Kernel, comparisons: list[Comparison]) -> None:
            for resource in kernel.written & records.keys():
                record = records[resource]
                assert isinstance(record, WireRecord)
                parts = [each for each in comparisons if each.store.target is resource]
                stored = {loop.node: lockstep.values[loop.key].item() for loop in kernel.within}
                for each in self._wrong(record, parts, binding, spot, iterations | stored):
                    found.setdefault(each.node, each)

        def is_recording(kernel: Kernel) -> bool:
            return step == self.step and not records.keys().isdisjoint(kernel.written)

        lockstep, step = (
            Lockstep(self.device, binding, on_compared, is_recording, self.is_cancelled),
            1,
        )
        with self.start(binding, lockstep) as runner:
            for step in range(1, self.step + 1):  # noqa: B007 - `is_recording` reads it
                runner.step(1)
        return next((found[node] for node in nodes if node in found), None)

    def _wrong(
        self,
        record: WireRecord,
        parts: list[Comparison],
        binding: Binding,
        near: Spot,
        iterations: dict[str, int],
    ) -> Iterator[Disagreement]:
        for wire, kind, numbers, is_used in record.wires:
            for leaf, number in zip(leaves(kind), numbers, strict=True):
                part, counts = parts[number], parts[is_used].reference[:, 0]
                if len(rows := np.flatnonzero(part.is_wrong & counts)):
                    row = rows[np.abs(rows - row_of(binding, record, near)).argmin()]
                    spot = spot_of(binding, record, int(row))
                    seen = {loop: iterations.get(loop, 0) for loop in record.loops}
                    what = f"its output {quoted('.'.join([wire.port or '', *leaf.path]))}"
                    values = part.gpu[row], part.reference[row]
                    yield Disagreement(wire.node, what, Where(spot, seen), *values, self.step)


def _ever_further() -> Iterator[int]:
    index = 1
    while index < _LAST_ITERATION:
        yield index
        index += 1 + index // 2
