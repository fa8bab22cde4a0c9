"""Times the 20-node chain at 4K beside its peers, in one run. Needs an NVIDIA GPU and torch.

python tests/benchmarks/fusion.py
"""

import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import moderngl
import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parent.parent))
from kernelgraph.graphs.runtime.headless import device_thread
from support import chain, chain_in_numpy, compiled, noise

WIDTH, HEIGHT = 3840, 2160
QUEUED, ROUNDS = 400, 11
STEPS = 2 * [
    *("c * 1.1", "c + 0.02", "c.bgra", "max(c, 0.05)", "c * c"),
    *("1.0 - c", "abs(c)", "sqrt(c)", "c * 0.9", "clamp(c, 0.0, 1.0)"),
]


def by_hand(gl, steps, image_format, group=(16, 16), rows=1):
    """What an expert would write. It leaves 8-bit rounding to the driver."""
    shader = gl.compute_shader(f"""#version 430
        layout(local_size_x = {group[0]}, local_size_y = {group[1]}) in;
        layout(binding = 0, {image_format}) uniform restrict writeonly image2D target;
        layout(binding = 1) uniform sampler2D source;
        void main() {{
            for (int row = 0; row < {rows}; ++row) {{
                ivec2 p = ivec2(gl_WorkGroupID.xy * uvec2({group[0]}, {group[1] * rows})
                                + gl_LocalInvocationID.xy) + ivec2(0, row * {group[1]});
                if (any(greaterThanEqual(p, imageSize(target)))) return;
                vec4 c = texelFetch(source, p, 0);
                {"".join(f"c = {step};" for step in steps)}
                imageStore(target, p, c);
            }}
        }}""")

    def run(source, target):
        source.use(1)
        target.bind_to_image(0, read=False, write=True)
        shader.run(-(-WIDTH // group[0]), -(-HEIGHT // (group[1] * rows)))
        gl.memory_barrier()

    return run


# How `.bgra` is spelled decides how well torch.compile fuses it, so all three are timed.
TORCH_SWIZZLES = {
    "index": lambda x: x[..., [2, 1, 0, 3]],
    "stack": lambda x: torch.stack([x[..., 2], x[..., 1], x[..., 0], x[..., 3]], -1),
    "cat": lambda x: torch.cat([x[..., :3].flip(-1), x[..., 3:]], -1),
}


def in_torch(x, swizzle):
    for _ in range(2):
        x = torch.clamp_min(swizzle(x * 1.1 + 0.02), 0.05)
        x = torch.clamp(torch.sqrt(torch.abs(1 - x * x)) * 0.9, 0, 1)
    return x


def queued(run, finish):
    def batch():
        for _ in range(QUEUED):
            run()
        finish()

    return batch


def require_right(name, result, photo):
    scale = 255 if photo.dtype == np.uint8 else 1
    rows = slice(None, None, 17)
    error = np.abs(result[rows] - chain_in_numpy(photo[rows] / np.float64(scale)) * scale).max()
    assert error < (1 if scale == 255 else 2e-3), f"{name} is off by {error}"


def gl_contenders(gl, jobs, image_format, dtype):
    photo = noise(HEIGHT, WIDTH, 4, dtype=dtype)
    device = device_thread().device
    textures, dispatches = len(device.storages), device.dispatches
    job = jobs.enter_context(compiled(chain(2, image_format)).bind({"photo": photo}, backend="gl"))
    job.step()
    require_right("kernelgraph", job.read("result"), photo)
    counts = device.dispatches - dispatches, len(device.storages) - textures
    print(f"{image_format}: {counts[0]} dispatch a step, {counts[1]} images (input and output)")
    assert counts == (1, 2)
    contenders = {"kernelgraph": lambda: (job.step(QUEUED), job.wait())}

    kind = "f1" if dtype is np.uint8 else "f4"
    source, *spare = (gl.texture((WIDTH, HEIGHT), 4, photo, dtype=kind) for _ in range(3))

    def add(name, run):
        run()
        require_right(name, np.frombuffer(spare[1].read(), dtype).reshape(photo.shape), photo)
        contenders[name] = queued(run, gl.finish)

    for group in ((16, 16), (32, 8)):
        for rows in (1, 2, 4):
            fused = by_hand(gl, STEPS, image_format, group, rows)
            add(f"by hand {group} x {rows}", lambda fused=fused: fused(source, spare[1]))
    if dtype is np.float32:
        passes = [by_hand(gl, [step], image_format) for step in STEPS]

        def pass_a_node():
            for index, run in enumerate(passes):
                run(spare[1 - index % 2] if index else source, spare[index % 2])

        add("a pass a node", pass_a_node)
    return contenders


def torch_contenders():
    photo = noise(HEIGHT, WIDTH, 4)
    x = torch.from_numpy(photo).cuda()
    y, fused = torch.empty_like(x), torch.compile(in_torch)
    contenders = {"torch copy_": queued(lambda: y.copy_(x), torch.cuda.synchronize)}
    for name, swizzle in TORCH_SWIZZLES.items():
        require_right(name, fused(x, swizzle).cpu().numpy(), photo)
        run = partial(fused, x, swizzle)
        contenders[f"torch.compile, {name}"] = queued(run, torch.cuda.synchronize)
    return contenders


def measure(title, contenders):
    """Median milliseconds a run. The contenders take turns, so drift hits them alike."""
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, batch in contenders.items():
            batch()  # absorbs the GPU's switch from the last contender's context
            start = time.perf_counter()
            batch()
            times[name].append((time.perf_counter() - start) * 1e3 / QUEUED)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    for name, median in medians.items():
        print(f"{title:8} {name:22} {median:7.4f} ms  {median / medians['kernelgraph']:5.2f}x")
    return medians


def main():
    gl = moderngl.create_context(
        standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1"
    )
    print(f"{gl.info['GL_RENDERER']}, {gl.info['GL_VERSION']}, torch {torch.__version__}")
    with ExitStack() as jobs:
        wide = measure(
            "rgba32f", gl_contenders(gl, jobs, "rgba32f", np.float32) | torch_contenders()
        )
        narrow = measure("rgba8", gl_contenders(gl, jobs, "rgba8", np.uint8))
    best = min(median for name, median in narrow.items() if name.startswith("by hand"))
    checks = [
        ("time over a copy's", wide["kernelgraph"] / wide["torch copy_"], 0, 1.10),
        ("speed over a pass a node", wide["a pass a node"] / wide["kernelgraph"], 15, np.inf),
        *(
            (f"speed over {name}", median / wide["kernelgraph"], 1.8, np.inf)
            for name, median in wide.items()
            if name.startswith("torch.compile")
        ),
        ("rgba8 time over the best by hand", narrow["kernelgraph"] / best, 0, 1.10),
    ]
    for name, ratio, low, high in checks:
        print(f"{name:34} {ratio:6.3f}  {'ok' if low <= ratio <= high else 'MISSED'}")
    for name, median in wide.items():
        if name.startswith("torch.compile") and median < 1.8 * wide["torch copy_"]:
            print(f"Not even a plain copy is 1.8 times as fast as {name}.")
    return int(not all(low <= ratio <= high for _, ratio, low, high in checks))


if __name__ == "__main__":
    sys.exit(main())
