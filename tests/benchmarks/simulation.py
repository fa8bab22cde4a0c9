"""Times the particles and terrain examples beside their peers. Needs an NVIDIA GPU and torch.

python tests/benchmarks/simulation.py
"""

import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import moderngl
import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parent.parent))
import kernelgraph as kg
from benchmarks.fusion import QUEUED, measure, queued
from kernelgraph.graphs.runtime.headless import device_thread
from support import noise

COUNT = 10_000_000
DT, GRAVITY = np.float32(0.01), np.float32([0, -9.8, 0])
KINDS = {
    "vec3": "struct Particle { vec3 position; vec3 velocity; };",
    "vec4": "struct Particle { vec4 position; vec4 velocity; };",
}


def in_numpy(p, v):
    v = v + GRAVITY * DT
    p = p + v * DT
    v[p[:, 1] < 0, 1] *= np.float32(-0.8)
    p[:, 1] = np.abs(p[:, 1])
    return p, v


def require_right(result, expected):
    """For 60 million numbers, NumPy's own assertion takes many seconds."""
    assert (error := np.abs(result - expected).max()) <= 1e-5, f"it is off by {error}"


def by_hand(gl, data, kind, threads):
    shader = gl.compute_shader(f"""#version 430
        layout(local_size_x = {threads}) in;
        {KINDS[kind]}
        layout(std430, binding = 0) restrict buffer Particles {{ Particle particles[]; }};
        uniform float dt;
        uniform vec3 gravity;
        void main() {{
            uint i = gl_GlobalInvocationID.x;
            if (i >= {COUNT}u) return;
            Particle p = particles[i];
            p.velocity.xyz += gravity * dt;
            p.position.xyz += p.velocity.xyz * dt;
            if (p.position.y < 0.0) {{ p.position.y = -p.position.y; p.velocity.y *= -0.8; }}
            particles[i] = p;
        }}""")
    shader["dt"], shader["gravity"] = float(DT), tuple(GRAVITY)
    held = gl.buffer(data)

    def run():
        held.bind_to_storage_buffer(0)
        shader.run(-(-COUNT // threads))
        gl.memory_barrier()

    run()
    return run, np.frombuffer(held.read(), np.float32).reshape(-1, 2, 4)[:, :, :3]


def in_torch(p, v, gravity):
    v = v + gravity * float(DT)
    p = p + v * float(DT)
    is_flipped = (p < 0) & (gravity != 0)
    return torch.where(is_flipped, -p, p), torch.where(is_flipped, v * -0.8, v)


def torch_contender(step, p, v, expected):
    gravity = torch.from_numpy(GRAVITY).cuda()
    held = list(step(torch.from_numpy(p).cuda(), torch.from_numpy(v).cuda(), gravity))
    require_right(torch.stack(held, 1).cpu().numpy(), expected)

    def run():
        held[:] = step(*held, gravity)

    return queued(run, torch.cuda.synchronize)


def particles(gl, jobs):
    p, v = noise(COUNT, 3) * np.float32(0.02), noise(COUNT, 3, seed=1) - np.float32(0.5)
    expected = np.stack(in_numpy(p, v), 1)
    is_clear = np.abs(expected[:, 0, 1]) > 1e-7  # of the floor, where rounding decides
    p, v = (np.where(is_clear[:, None], each, np.float32(1)) for each in (p, v))
    expected = np.stack(in_numpy(p, v), 1)
    program = kg.compile(kg.load("example:particles"))
    job = jobs.enter_context(
        program.bind({"particles": {"position": p, "velocity": v}}, backend="gl")
    )
    job.step(kernel="move")
    moved = job.read("particles")
    require_right(np.stack([moved["position"], moved["velocity"]], 1), expected)
    contenders = {"kernelgraph": lambda: (job.step(QUEUED, kernel="move"), job.wait())}
    padded = np.pad(np.stack([p, v], 1), ((0, 0), (0, 0), (0, 1)))
    for kind in KINDS:
        for threads in (256, 1024):
            run, result = by_hand(gl, padded, kind, threads)
            require_right(result, expected)
            contenders[f"by hand, {kind}, {threads}"] = queued(run, gl.finish)
    contenders["torch"] = torch_contender(in_torch, p, v, expected)
    contenders["torch.compile"] = torch_contender(torch.compile(in_torch), p, v, expected)
    medians = measure("10M", contenders)
    device = device_thread().device
    transfers = device.transfers
    job.step(1000)
    job.wait()
    return medians, device.transfers - transfers


def milliseconds(job, steps, **how):
    times = []
    for _ in range(6):
        start = time.perf_counter()
        job.step(steps, **how)
        job.wait()
        times.append((time.perf_counter() - start) * 1e3 / steps)
    return statistics.median(times[1:])


def examples():
    for is_read in (False, True):
        with kg.compile(kg.load("example:terrain")).bind(
            {"precomputed_noise": is_read}, backend="gl"
        ) as job:
            print(f"terrain, precomputed_noise={is_read}: {milliseconds(job, QUEUED):.4f} ms")
    program = kg.compile(kg.load("example:particles"))
    for backend, steps in (("gl", QUEUED), ("numpy", 2)):
        with program.bind(backend=backend) as job:
            moving, whole = milliseconds(job, steps, kernel="move"), milliseconds(job, steps)
            print(f"100,000 particles on {backend}: {moving:.4f} ms, and {whole:.4f} ms drawn")


def main():
    gl = moderngl.create_context(
        standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1"
    )
    print(f"{gl.info['GL_RENDERER']}, {gl.info['GL_VERSION']}, torch {torch.__version__}")
    with ExitStack() as jobs:
        medians, transfers = particles(gl, jobs)
    examples()
    own, best = medians["kernelgraph"], min(m for name, m in medians.items() if "hand" in name)
    checks = {
        f"time over the best by hand {own / best:.3f}": own / best <= 1.1,
        f"speed over torch {medians['torch'] / own:.2f}": own < medians["torch"],
        f"speed over torch.compile {medians['torch.compile'] / own:.2f}": own
        < medians["torch.compile"],
        f"arrays moved in 1,000 steps {transfers}": transfers == 0,
    }
    for text, is_met in checks.items():
        print(f"{text:40} {'ok' if is_met else 'MISSED'}")
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
