"""Times generating GLSL for 500 and for 5,000 nodes.

python tests/benchmarks/generation.py
"""

import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import kernelgraph as kg
from support import chain, node, parameter, save, write


def tree(count):
    """Half the nodes are parameters, and the others sum them in pairs."""
    half = count // 2
    nodes = {f"n{index}": parameter(index) for index in range(half - 1, 2 * half - 1)}
    nodes |= {f"n{i}": node("add", a=f"n{2 * i + 1}", b=f"n{2 * i + 2}") for i in range(half - 1)}
    return {**nodes, "result": write("n0")}


def milliseconds(*sizes):
    """The median for each graph. They take turns, so drift hits them alike."""
    with tempfile.TemporaryDirectory() as folder:
        times = {kg.load(save(Path(folder) / "a.graph", nodes)): [] for nodes in sizes}
    for _ in range(15):
        for graph, taken in times.items():
            gc.collect()
            start = time.perf_counter()
            kg.compile(graph)
            taken.append((time.perf_counter() - start) * 1e3)
    return map(statistics.median, times.values())


def main():
    ratios = []
    for name, make in (("chain", lambda count: chain(count // 10)), ("tree", tree)):
        small, large = milliseconds(make(500), make(5000))
        ratios.append(large / small)
        print(f"{name:6} 500 nodes {small:6.1f} ms, 5,000 nodes {large:6.1f} ms: {ratios[-1]:.1f}x")
    return int(max(ratios) > 15)


if __name__ == "__main__":
    sys.exit(main())
