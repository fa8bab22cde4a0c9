"""Times calls of a program beside bare moderngl with the same shader, in one run.

python tests/benchmarks/calls.py
"""

import math
import subprocess
import sys
import time
import tracemalloc
from collections import deque
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
import kernelgraph as kg
from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.runtime.gl import entry_points
from kernelgraph.graphs.runtime.headless import open_device
from support import buffer, compiled, expression, noise, parameter, texture, write, write_buffer

SHAPES = [(1000,), (10_000,), (100_000,), (1_000_000,), (256, 256, 4), (1080, 1920, 4)]
MOST_RESIDENT, MOST_NUMPY, MOST_MEMORY = 2, 1.2, 3
BATCH_SECONDS, ROUNDS, GAIN = 0.02, 21, 1.5


def program_for(shape):
    source, store = (buffer("float"), write_buffer) if len(shape) == 1 else (texture(), write)
    scaled = expression("x * gain + 0.25", x="data", gain="gain")
    return compiled({"data": source, "gain": parameter(1), "y": scaled, "result": store("y")})


class Bare:
    """All is allocated, compiled and packed beforehand, on a context of the calling thread."""

    def __init__(self, context, program, array):
        binding = program._compilation.bind({"data": array, "gain": GAIN})
        plan, ((kernel, size),) = binding.shader.plan, binding.sizes.items()
        self.context, self.array, self.groups = context, array, kernel.groups(size)
        self.shader = context.compute_shader(binding.shader.kernel_text(0))
        self.block = context.buffer(plan.block.pack(binding.values))
        self.block.bind_to_uniform_block(plan.block_binding)
        if array.ndim == 1:
            self.source, self.target = (context.buffer(array) for _ in range(2))
        else:
            self.source, self.target = (context.texture(size, 4, array, dtype="f4") for _ in "ab")
        self.dispatch = self.on_buffers if array.ndim == 1 else self.on_textures

    def on_buffers(self):
        self.target.bind_to_storage_buffer(0)
        self.source.bind_to_storage_buffer(1)
        self.shader.run(*self.groups)
        self.context.memory_barrier(entry_points.BARRIERS)

    def on_textures(self):
        self.target.bind_to_image(0, False, True)
        self.source.use(1)
        self.shader.run(*self.groups)
        self.context.memory_barrier(entry_points.BARRIERS)

    def dispatches(self, count):
        for _ in range(count):
            self.dispatch()
        self.context.finish()

    def round_trips(self, count):
        for _ in range(count):
            self.source.write(self.array)
            self.dispatch()
            self.target.read_into(result := np.empty_like(self.array))
        return result


def in_turns(contenders):
    """Microseconds a run, in each round. They take turns, so drift hits them alike."""

    def seconds(batch, count):
        began = time.perf_counter()
        batch(count)
        return (time.perf_counter() - began) / count

    first, count = next(iter(contenders.values())), 1
    while count * seconds(first, count) < BATCH_SECONDS:
        count *= 2
    times = {name: [] for name in contenders}
    turns = deque(contenders.items())
    for _ in range(ROUNDS):
        turns.rotate()
        for name, batch in turns:
            batch(1)  # absorbs the GPU's switch from the last contender's context
            times[name].append(1e6 * seconds(batch, count))
    return {name: np.array(each) for name, each in times.items()}


def report(label, contenders, most):
    """Prints the median and quartiles of each one's ratio to the first. False beyond `most`."""
    (_, bare), *others = in_turns(contenders).items()
    for name, own in others:
        low, ratio, high = np.percentile(own / bare, [25, 50, 75])
        line = f"{label:12} {name:28} {np.median(own):9.1f} us, bare {np.median(bare):9.1f} us"
        line += f", {ratio:5.2f} times ({low:.2f} to {high:.2f})"
        print(line + "  MISSED" * int(ratio > most), flush=True)
    return all(np.median(own / bare) <= most for _, own in others)


def compare(context, shape, label=None):
    """With a label, the kernel is known to do nothing, and no target applies."""
    array, program = noise(*shape), program_for(shape)
    bare, kind = Bare(context, program, array), kg.Buffer if len(shape) == 1 else kg.Texture
    data, target = kind(array, backend="gl"), kind.zeros(shape, backend="gl")
    gains = cycle([GAIN, 2.0, 0.5])

    def fresh(count):
        for _ in range(count):
            result = program(data, gain=GAIN)
        result.wait()
        return result

    def given(count):
        for _ in range(count):
            program(data, gain=GAIN, result=target)
        target.wait()
        return target

    def changing(count):
        for _ in range(count):
            result = program(data, gain=next(gains))
        result.wait()

    def on_arrays(count):
        for _ in range(count):
            result = program(array, gain=GAIN)
        return result

    for batch in () if label else (bare.round_trips, fresh, given, on_arrays):
        np.testing.assert_allclose(np.asarray(batch(1)), array * GAIN + 0.25, rtol=1e-6)
    targets = (math.inf, math.inf) if label else (MOST_RESIDENT, MOST_NUMPY)
    label = label or "x".join(map(str, shape))
    # NVIDIA moves a buffer that moderngl has read to the host, where kernels are slow.
    unread = Bare(context, program, array)
    resident = {"bare": unread.dispatches, "resident, new result": fresh}
    resident |= {"resident, given result": given, "resident, changing parameter": changing}
    return [
        report(label, resident, targets[0]),
        report(label, {"bare": bare.round_trips, "arrays": on_arrays}, targets[1]),
    ]


def status_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def memory(contender):
    """In a process of its own. The peaks include the argument, and are over its size."""
    program, shape = program_for(SHAPES[-1]), SHAPES[-1]
    if contender == "bare":
        context = open_device().context

    def call_on(array):
        if contender == "bare":
            return partial(Bare(context, program, array).round_trips, 1)
        return partial(program, array, gain=GAIN)

    call_on(noise(8, 8, 4))()
    is_linux = sys.platform == "linux"
    before = status_bytes("VmRSS") if is_linux else 0
    tracemalloc.start()
    call = call_on(array := np.full(shape, 0.5, np.float32))
    for _ in range(5):
        call()
    on_host = tracemalloc.get_traced_memory()[1] / array.nbytes
    line = f"peak memory, {contender:7} Python and NumPy {on_host:.2f} times the argument"
    if is_linux:
        # With a software renderer, this counts the device's two textures too.
        line += f", the process {(status_bytes('VmHWM') - before) / array.nbytes:.2f} times"
    print(line + "  MISSED" * (on_host > MOST_MEMORY))
    return int(on_host > MOST_MEMORY)


def main():
    if sys.argv[1:2] == ["memory"]:
        return memory(sys.argv[2])
    device = open_device()
    print(device.renderer, device.version, flush=True)
    are_met = [each for shape in SHAPES for each in compare(device.context, shape)]
    # Mesa computes during the dispatch, which hides what Python costs. This shows that alone.
    with mock.patch.object(Kernel, "groups", return_value=(0, 0, 0)):
        compare(device.context, SHAPES[0], "no groups")
    for contender in ("bare", "arrays"):
        done = subprocess.run([sys.executable, __file__, "memory", contender])
        are_met.append(not done.returncode)
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main())
