"""What the tests of placement and of shared reads have in common."""

import numpy as np

from filtered import PADDING
from kernelgraph.graphs.compiler.options import Options
from kernelgraph.graphs.compiler.pipeline import build_shader
from kernelgraph.graphs.runtime.job import Job, start_runner
from support import expression, node, texture

START = {"photo": texture(), "here": node("position")}


def run(compilation, shader, data, backend="gl", steps=1, name="result"):
    binding = compilation.bind(data).with_shader(shader)
    with Job(binding, start_runner(binding, backend), None) as job:
        job.step(steps)
        return job.read(name)


def forcing(compilation, choose):
    return build_shader(compilation.checked, Options(forced=choose))


def tile_count(shader):
    return sum(len(kernel.sharing.tiles) for kernel in shader.plan.kernels if kernel.sharing)


def shifted(image, x, y, edge):
    reach = max(abs(x), abs(y))
    padded = np.pad(image, [(reach, reach), (reach, reach), (0, 0)], PADDING[edge])
    return padded[reach + y :, reach + x :][: len(image), : image.shape[1]]


def stencil(name, source, offsets, edge):
    """The mean of some neighbours and, to be no linear filter, the square of the pixel itself."""
    nodes = {}
    for number, offset in enumerate(offsets):
        nodes[f"{name}_at{number}"] = node("add", a="here.pixel", b=list(offset))
        nodes[f"{name}_{number}"] = node(
            "sample", {"edge": edge}, value=source, pixel=f"{name}_at{number}"
        )
    taps = {f"t{number}": f"{name}_{number}" for number in range(len(offsets))}
    text = f"({' + '.join(taps)} + own * own) / {len(taps) + 1}"
    return nodes | {name: expression(text, own=source, **taps)}


def stencil_in_numpy(image, offsets, edge):
    return (sum(shifted(image, *each, edge) for each in offsets) + image**2) / (len(offsets) + 1)
