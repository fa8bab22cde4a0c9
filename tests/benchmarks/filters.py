"""Times filters and parallel primitives beside their peers, in one run, with data on the GPU.

python tests/benchmarks/filters.py [--tuned] [PART OF A NAME]...

The peers need an NVIDIA GPU, torch and CuPy. On Mesa, kernelgraph runs alone, on less data.
"""

import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parent.parent))
import numpy as np

import kernelgraph as kg
from kernelgraph.app.tuning.search import tune_shader
from kernelgraph.app.tuning.winners import remember
from kernelgraph.graphs.runtime.headless import device_thread
from support import buffer, compiled, node, noise, texture, write, write_buffer

# Winners that the tuner has remembered must not stand in for the default schedule.
os.environ["KERNELGRAPH_CACHE"] = (CACHE := tempfile.TemporaryDirectory()).name
HAS_PEERS = not device_thread().device.is_software
HEIGHT, WIDTH, COUNT, SIDE = (2160, 3840, 2**24, 1000) if HAS_PEERS else (270, 480, 2**18, 200)
ROUNDS, BATCH_MS = 7, 30
if HAS_PEERS:
    import cupy
    import torch
    from cupyx.scipy import ndimage

    torch.backends.cuda.matmul.allow_tf32 = False


class Case(NamedTuple):
    name: str
    # The least that its speed should be, over its peer's.
    floor: float
    program: kg.Program
    inputs: dict
    output: str
    # Puts the data on the GPU, and gives the function to time.
    peer: Callable
    tolerance: float = 0


def example(name):
    return kg.compile(kg.load(f"example:{name}"))


def filtering(kind, **inputs):
    nodes = {"photo": texture(), "filter": node(kind, value="photo", **inputs)}
    return compiled(nodes | {"result": write("filter")})


def in_cupy(function, *arrays):
    return lambda: (lambda held: lambda: function(*held))([cupy.asarray(a) for a in arrays])


def in_torch(function, *arrays):
    return lambda: (lambda held: lambda: function(*held))(
        [torch.from_numpy(a).cuda() for a in arrays]
    )


def blurred(x, sigma):
    truncate = math.ceil(3 * sigma) / sigma
    return ndimage.gaussian_filter(x, (sigma, sigma, 0), mode="nearest", truncate=truncate)


def cases():
    photo, levels = noise(HEIGHT, WIDTH, 4), noise(HEIGHT, WIDTH, 4, dtype=np.uint8)
    floats, small = noise(COUNT), noise(COUNT, dtype=np.uint8) // 4
    for sigma in (2, 8, 32):
        peer = in_cupy(lambda x, sigma=sigma: blurred(x, sigma), photo)
        program = filtering("gaussian_blur", sigma=sigma)
        yield Case(f"gaussian {sigma}", 3, program, {"photo": photo}, "result", peer, 1e-5)
    peer = in_cupy(lambda x: cupy.clip(x + 1.5 * (x - blurred(x, 2)), 0, 1) ** 0.8, photo)
    yield Case("unsharp", 6, example("unsharp"), {"photo": photo}, "result", peer, 1e-4)
    peer = in_cupy(lambda x: ndimage.median_filter(x, (3, 3, 1), mode="nearest"), photo)
    yield Case("median", 3, filtering("median"), {"photo": photo}, "result", peer)
    peer = in_torch(lambda x: torch.bincount(x[..., 0].flatten(), minlength=256), levels)
    yield Case("histogram", 2.5, example("histogram"), {"photo": levels}, "counts", peer)
    total = {"data": buffer(), "sum": node("reduce", value="data"), "total": write_buffer("sum")}
    peer = in_torch(lambda x: x.sum(), floats)
    yield Case("sum", 0.85, compiled(total), {"data": floats}, "total", peer, COUNT * 1e-6)
    peer = in_torch(lambda x: torch.cumsum(x, 0, dtype=torch.int32), small.astype(np.int32))
    given = {"values": small.astype(np.uint32)}
    yield Case("prefix sum", 0.6, example("prefix_sum"), given, "sums", peer)
    peer = in_torch(lambda x: torch.sort(x).values, floats)
    yield Case("sort", 0.3, example("sort"), {"values": floats}, "sorted", peer)
    a, b = noise(SIDE, 2 * SIDE), noise(2 * SIDE, SIDE, seed=1)
    peer = in_torch(lambda x, y: x @ y, a, b)
    yield Case("matmul", 0.5, example("matmul"), {"a": a, "b": b}, "c", peer, 1e-2)


def milliseconds(batch, count):
    start = time.perf_counter()
    batch(count)
    return (time.perf_counter() - start) * 1e3 / count


def in_turns(contenders):
    """Median milliseconds a run. They take turns, so drift hits them alike."""
    # A first run is slow, and would make the batches so short that their ends count.
    fastest = {n: min(milliseconds(each, 5) for _ in range(3)) for n, each in contenders.items()}
    counts = {name: math.ceil(BATCH_MS / each) for name, each in fastest.items()}
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, batch in contenders.items():
            batch(counts[name])  # absorbs the GPU's switch from the last contender's context
            times[name].append(milliseconds(batch, counts[name]))
    return {name: statistics.median(each) for name, each in times.items()}


def compare(case):
    """Prints its figures, and gives whether it reaches its floor."""
    with case.program.bind(case.inputs, backend="gl") as job:
        job.step()
        contenders = {"kernelgraph": lambda count: (job.step(count), job.wait())}
        if HAS_PEERS:
            peer = case.peer()
            expected = peer()
            expected = expected.get() if isinstance(expected, cupy.ndarray) else expected.cpu()
            error = np.abs(job.read(case.output) - np.asarray(expected, float)).max()
            assert error <= case.tolerance, f"{case.name} is off by {error}"

            def batch(count):
                for _ in range(count):
                    peer()
                torch.cuda.synchronize()

            contenders["peer"] = batch
        medians = in_turns(contenders)
    line = f"{case.name:12} {medians['kernelgraph']:8.4f} ms, {len(case.program.kernels)} kernel(s)"
    is_met = not HAS_PEERS or medians["peer"] / medians["kernelgraph"] >= case.floor
    if HAS_PEERS:
        speed = medians["peer"] / medians["kernelgraph"]
        line += f"; peer {medians['peer']:.4f} ms; {speed:.2f} times its speed, of {case.floor}"
    if case.name == "matmul":
        a, b = case.inputs.values()
        one_core = min(milliseconds(lambda _: a @ b, 1) for _ in range(5))
        line += f"; NumPy on one core {one_core:.1f} ms"
    print(line + "  MISSED" * (not is_met), flush=True)
    return is_met


def beside_tuned(case):
    """Prints what the tuner gains by the wall clock, and gives whether it loses nothing."""
    compilation, thread = case.program._compilation, device_thread()
    binding = compilation.bind(case.inputs)
    with case.program.bind(case.inputs, backend="gl") as usual:
        remember(tuning := thread.call(lambda: tune_shader(thread.device, binding)))
        with case.program.bind(case.inputs, backend="gl") as tuned:
            jobs = {"usual": usual, "tuned": tuned}
            medians = in_turns({n: lambda c, j=j: (j.step(c), j.wait()) for n, j in jobs.items()})
    share = medians["tuned"] / medians["usual"]
    # Where it keeps the usual groups, the two differ by noise alone.
    is_met = share <= 1 or not tuning.chosen
    line = f"{'':12} {medians['tuned']:8.4f} ms tuned, {share:.2f} of the usual: {tuning.chosen}"
    print(line + "  MISSED" * (not is_met), flush=True)
    return is_met


def stacked_blurs():
    """From a graph to its first picture. The driver has cached no sigma that is new."""
    times = {1: [], 5: []}
    for count in [1, 5] * 6:
        nodes, last = {"photo": texture(size=[64, 64])}, "photo"
        for number in range(count):
            sigma = np.random.default_rng().uniform(1.7, 2)
            nodes[f"blur{number}"] = node("gaussian_blur", value=last, sigma=sigma)
            last = f"blur{number}"
        start = time.perf_counter()
        program = compiled(nodes | {"result": write(last)})
        generated = time.perf_counter()
        program.run(backend="gl")
        times[count].append((generated - start, time.perf_counter() - start))
    one, five = (np.median(times[count][1:], axis=0) * 1e3 for count in (1, 5))
    for what, a, b in zip(("generating", "with the driver's compile"), one, five, strict=True):
        print(f"stacked blurs, {what}: one {a:.1f} ms, five {b:.1f} ms, {b / a:.1f} times")


def main(parts, is_tuned):
    def is_wanted(name):
        return not parts or any(part in name for part in parts)

    print(device_thread().device.renderer, f"{WIDTH}x{HEIGHT}, {COUNT} elements")
    are_met = []
    for case in (case for case in cases() if is_wanted(case.name)):
        are_met.append(compare(case))
        if is_tuned:
            are_met.append(beside_tuned(case))
    if is_wanted("stacked blurs"):
        stacked_blurs()
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main([each for each in sys.argv[1:] if each != "--tuned"], "--tuned" in sys.argv))
