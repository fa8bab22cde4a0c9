"""Times wgpu beside OpenGL, in one run, with data on the GPU.

python tests/benchmarks/backends.py
"""

import sys
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
sys.path.insert(0, str(Path(__file__).parent))
import numpy as np

from filters import HEIGHT, WIDTH, example, in_turns
from kernelgraph.graphs.runtime.headless import device_thread
from support import chain, compiled, noise

MOST = 1.25


def main():
    print(*(device_thread(each).device.renderer for each in ("gl", "wgpu")), f"{WIDTH}x{HEIGHT}")
    given, ratios = {"photo": noise(HEIGHT, WIDTH, 4)}, []
    for name, program in (("chain", compiled(chain())), ("unsharp", example("unsharp"))):
        with ExitStack() as stack:
            jobs = {b: stack.enter_context(program.bind(given, backend=b)) for b in ("gl", "wgpu")}
            for job in jobs.values():
                job.step()
            np.testing.assert_allclose(*(job.read("result") for job in jobs.values()), atol=1e-3)
            times = in_turns({b: lambda n, j=j: (j.step(n), j.wait()) for b, j in jobs.items()})
        ratios.append(ratio := times["wgpu"] / times["gl"])
        line = f"{name:8} gl {times['gl']:.4f} ms, wgpu {times['wgpu']:.4f} ms, {ratio:.2f} times"
        print(line + "  MISSED" * (ratio > MOST))
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main())
