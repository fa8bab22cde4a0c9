"""Holds one graph's results equal: on a device, on NumPy, after saving, and in the debugger."""

import math
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.debugging.checks import check_bounds, find_first_nan
from kernelgraph.app.debugging.probe import Probe
from kernelgraph.app.debugging.subject import Subject
from kernelgraph.app.debugging.verify import verify
from kernelgraph.app.scripting.program import Program
from kernelgraph.graphs.composites import leaves, stride
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.ir.program import Mode
from kernelgraph.graphs.model.fileformat import read_graph, write_graph
from kernelgraph.graphs.runtime.contents import with_channel_axis
from kernelgraph.graphs.runtime.device_runner import DeviceRunner
from kernelgraph.graphs.runtime.elements import leaf_of, pack
from kernelgraph.graphs.runtime.headless import device_thread
from kernelgraph.graphs.runtime.job import start_runner
from kernelgraph.graphs.verifying.doubts import distance
from kernelgraph.graphs.verifying.lockstep import Lockstep
from kernelgraph.graphs.watching.wires import Spot


def hold_equal(case, backend="gl", debugs_on="gl"):
    """Raises at any disagreement, and counts what it has compared.

    The debugger compiles three more shaders, which NumPy does without.
    """
    subject, thread = Subject(case.graph, case.given, live=case.live), device_thread(backend)
    verdict = thread.call(lambda: verify(thread.device, subject, steps=case.steps))
    found = verdict.disagreement
    assert found is None, f"node {found.node!r}: {found.message}"
    # As a share, so that one large graph does not outweigh the rest.
    counts = Counter(graphs=1, loose=verdict.loose / max(verdict.elements, 1))

    binding = subject.bound()
    margins = thread.call(lambda: _margins(thread.device, binding, case.steps))
    original, reloaded = _programs(case)
    on_device = reloaded.run(case.given, steps=case.steps, backend=backend)
    counts["outputs"] = len(on_device)
    if any(kernel.calls for kernel in binding.sizes):
        debugs_on = backend
    else:
        reference = original.run(case.given, steps=case.steps, backend="numpy")
        again = reloaded.run(case.given, steps=case.steps, backend="numpy")
        assert {name: each.tobytes() for name, each in reference.items()} == {
            name: each.tobytes() for name, each in again.items()
        }
        for name, own in margins.items():
            resource = binding.shader.plan.program.outputs[name].resource
            sides = (_leaves(resource, each[name]) for each in (on_device, reference))
            for one, other, margin in zip(*sides, own, strict=True):
                _require_within(one, other, margin, f"output {name!r} on {backend} and on numpy")
            counts["outputs end to end"] += 1
            counts["states end to end"] += resource.updates is not None and case.steps > 1
    counts["probed"] = _debug(subject, case, debugs_on, binding, on_device, margins)
    return counts


def _programs(case):
    """That of the graph as it was made, and that of its file."""
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first.graph"), Path(folder, "second.graph")
        write_graph(case.graph, first)
        write_graph(loaded := read_graph(first), second)
        assert first.read_bytes() == second.read_bytes()
    original, reloaded = (Program(Compilation(each, case.live)) for each in (case.graph, loaded))
    assert original.source == reloaded.source
    return original, reloaded


def _leaves(resource, array):
    """Each as (elements, components), and as a shader would read it."""
    if not resource.is_buffer:
        pixels = with_channel_axis(array, resource.rank)
        return [resource.format.decode(pixels.reshape(-1, pixels.shape[-1]))]
    words = (
        pack(array, resource.element)
        if len(array)
        else np.zeros((0, stride(resource.element)), "u4")
    )
    return [leaf_of(words, leaf) for leaf in leaves(resource.element)]


def _require_within(one, other, margin, what):
    assert one.shape == other.shape, what
    with np.errstate(over="ignore"):
        rows = np.flatnonzero((distance(one, other) > margin * np.float32(1.01)).any(-1))
    assert not len(rows), f"{what}, at element {rows[0]}: {one[rows[0]]} and {other[rows[0]]}"


def _margins(device, binding, steps):
    """For each output that allows it, how far two whole runs can lie apart, for each leaf.

    One bit of rounding can grow without bound in later dispatches. So that is known only where
    all that an output reads has come out on the GPU just as on NumPy.
    """
    program, drifted, spoiled, latest = binding.shader.plan.program, set(), set(), {}

    def on_compared(kernel, comparisons):
        # A scatter starts from what its target holds.
        scatters = (each for each in kernel.stores if each.mode not in (Mode.OWN, Mode.SWEPT))
        spoiled.update(drifted & {each.target for each in scatters})
        for each in comparisons:
            store = each.store
            latest[store.target, each.leaf] = each.doubt
            # Where any value is allowed, two that are alike say nothing of another run.
            is_alike = not (each.difference.any() or np.isinf(each.doubt).any())
            if each.gpu.dtype == np.float32:
                is_alike &= (np.signbit(each.gpu) == np.signbit(each.reference)).all()
            is_ordered = store.mode is Mode.OWN or not np.any(each.doubt)
            if not (is_alike and is_ordered) or store.mode is Mode.APPEND:
                drifted.update(store.written)

    with closing(
        DeviceRunner(device, binding, witness=Lockstep(device, binding, on_compared))
    ) as run:
        run.step(steps)
    stores = [store for kernel in binding.sizes for store in kernel.stores]
    appended = {each for store in stores if store.mode is Mode.APPEND for each in store.written}
    feeds = {(made, kept) for each in program.repeats.values() for kept, made in each.pairs}
    for store in stores:
        feeds.add((store.target, store.target.updates))
        for root in store.roots:
            feeds |= {(each, store.target) for each in root.reach.sources | root.reach.measured}
    while fresh := {to for of, to in feeds if of in drifted or of in spoiled} - spoiled:
        spoiled |= fresh
    return {
        name: [latest[output.resource, at] for at in range(len(leaves(output.resource.element)))]
        for name, output in program.outputs.items()
        if output.resource not in spoiled and output.resource not in appended
    }


def _debug(subject, case, backend, binding, results, margins):
    """No tool may refuse a graph that runs. It counts the probed wires that an output confirms."""

    def start(binding):
        return closing(start_runner(binding, backend))

    nodes, program = subject.compiled().checked, binding.shader.plan.program
    nan = find_first_nan(subject, start, case.steps)
    for found in filter(None, [nan, *check_bounds(subject, start, case.steps)]):
        assert found.node in nodes.graph.nodes and found.times > 0 and found.message
    probe, random, count = Probe(subject), Random(case.seed), 0
    probe.read(start, [])
    # The probe computes the outputs once more, which for these is a further step.
    if any(
        each.resource.updates and not each.resource.is_state for each in program.outputs.values()
    ):
        return 0
    for name, own in margins.items():
        resource = program.outputs[name].resource
        wire = nodes.graph.nodes[program.outputs[name].node].wires["value"]
        is_float = resource.scalar is Scalar.FLOAT and len(own) == 1
        if (
            resource.updates
            or not is_float
            or (resource.format and resource.format.storage != "32f")
        ):
            continue
        size = binding.footprints[resource].size
        row = random.randrange(math.prod(size))
        place = tuple(map(int, np.unravel_index(row, size[::-1])))[::-1]
        readings = probe.read(start, [Spot(place, size)], steps=case.steps)
        reading = readings.get(wire._replace(port=nodes.output_port(wire)))
        assert reading or any(
            nodes.graph.nodes[n].type == "loop" for n in nodes.graph.upstream([wire.node])
        )
        if reading and reading.place in (None, place) and _has_one_size(nodes, binding, wire, size):
            (stored,) = _leaves(resource, results[name])
            width = min(stored.shape[1], len(reading.values[0]))
            margin = 2 * np.broadcast_to(own[0], stored.shape)[row, :width].astype(float)
            seen = reading.values[0][None, :width].astype(np.float32)
            _require_within(seen, stored[None, row, :width], margin, f"the probe of {wire}")
            count += 1
    return count


def _has_one_size(nodes, binding, wire, size):
    """A wire that kernels of several sizes compute is probed in only one of them."""
    holders = (k for k in binding.sizes if wire.node in binding.shader.plan.nodes[k])
    return all(binding.sizes[kernel] == size for kernel in holders)
