"""Times copying 256 MiB buffers beside torch, in one run. Needs an NVIDIA GPU and torch.

python tests/benchmarks/buffers.py
"""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parent.parent))
from benchmarks.fusion import QUEUED, measure, queued
from support import buffer, compiled, noise, write_buffer

WORDS = 2**26
STRUCTS = {
    "Particle": [["position", "vec3"], ["age", "float"], ["velocity", "vec3"], ["id", "uint"]],
    "Scalars": [[name, "float"] for name in "abcdefgh"],
}
DTYPES = {
    **{"float": "f4", "vec2": "2f4", "vec4": "4f4", "mat4": "(4,4)f4"},
    "Particle": [("position", "3f4"), ("age", "f4"), ("velocity", "3f4"), ("id", "u4")],
    "Scalars": [(name, "f4") for name in "abcdefgh"],
}


def main():
    data = noise(WORDS)
    x = torch.from_numpy(data).cuda()
    y = torch.empty_like(x)
    contenders = {"torch copy_": queued(lambda: y.copy_(x), torch.cuda.synchronize)}
    with ExitStack() as jobs:
        for kind, dtype in DTYPES.items():
            nodes = {"data": buffer(kind), "copy": write_buffer("data")}
            program, elements = compiled(nodes, structs=STRUCTS), np.frombuffer(data, dtype)
            job = jobs.enter_context(program.bind({"data": elements}, backend="gl"))
            job.step()
            assert np.array_equal(job.read("copy"), elements)
            name = "kernelgraph" if kind == "float" else f"kernelgraph, {kind}"
            contenders[name] = lambda job=job: (job.step(QUEUED), job.wait())
        medians = measure("copy", contenders)
    ratios = {name: median / medians["torch copy_"] for name, median in medians.items()}
    for name, ratio in list(ratios.items())[1:]:
        print(f"{name:22} over torch {ratio:6.3f}  {'ok' if ratio <= 1.1 else 'MISSED'}")
    return int(max(ratios.values()) > 1.1)


if __name__ == "__main__":
    sys.exit(main())
