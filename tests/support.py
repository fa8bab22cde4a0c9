"""Short ways to spell and run graphs in tests."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.graphs.runtime.headless import device_thread

ROOT = Path(__file__).parent.parent
PUBLIC_IMAGES = ROOT.parent / "shared" / "images"
needs_public_images = pytest.mark.skipif(
    not PUBLIC_IMAGES.is_dir(), reason="the public test pictures are not beside the project"
)
_SUFFIXES = {"float32": "32f", "int32": "32i", "uint32": "32ui"}

NO_VULKAN = {"VK_ICD_FILENAMES": "none.json", "VK_DRIVER_FILES": "none.json"}


def node(kind, settings=None, **inputs):
    inputs = {name.removesuffix("_"): value for name, value in inputs.items()}
    return {"type": kind, "settings": settings or {}, "inputs": inputs}


def write(value, format="rgba32f", **settings):
    return node("write", {"format": format, **settings}, value=value)


def texture(**settings):
    return node("texture_input", settings)


def parameter(default, type="float", **settings):
    return node("parameter", {"type": type, "default": default, **settings})


def save(path, nodes, **top):
    path.write_text(json.dumps({"version": 1, "nodes": nodes, **top}), encoding="utf-8")
    return path


def compiled(nodes, **top):
    with tempfile.TemporaryDirectory() as folder:
        return kg.compile(kg.load(save(Path(folder) / "test.graph", nodes, **top)))


def pixel(nodes, value, backend, format="r32f"):
    """The value of one wire, computed over a single pixel."""
    program = compiled({**nodes, "result": write(value, format, size=[1, 1])})
    return program.run(backend=backend)["result"][0, 0]


def on_arrays(kind, inputs, dtype, backend, settings=None, output=None):
    """A node's output for (n, components) arrays, one row a pixel. Constants pass as they are."""
    nodes, data, wires = {}, {}, {}
    for port, value in inputs.items():
        wires[port] = value
        if isinstance(value, np.ndarray):
            size = value.shape[1]
            data[f"{port}_in"] = np.pad(value, ((0, 0), (0, 4 - size)))[None]
            nodes[f"{port}_in"] = texture()
            nodes[f"{port}_cut"] = node("swizzle", {"pattern": "xyzw"[:size]}, value=f"{port}_in")
            to = {"f": "float", "i": "int", "u": "uint", "b": "bool"}[value.dtype.kind]
            nodes[port] = node("convert", {"to": to}, value=f"{port}_cut")
            wires[port] = port
    nodes["tested"] = node(kind, settings, **wires)
    wire = f"tested.{output}" if output else "tested"
    nodes["result"] = write(wire, "rgba" + _SUFFIXES[np.dtype(dtype).name])
    return compiled(nodes).run(data, backend=backend)["result"][0]


def noise(*shape, dtype=np.float32, seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.random(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def grey_levels(photo):
    """What the grayscale example must give for 8-bit pixels, in float64."""
    return photo[..., :3].astype(float) @ [0.299, 0.587, 0.114]


def decode(path):
    """A picture's 8-bit pixels, without going through the product."""
    import OpenImageIO

    return OpenImageIO.ImageBuf(str(path)).get_pixels("uint8")


def is_on_mesas_renderer():
    return device_thread("gl").device.is_software


def need_mesa():
    if not is_on_mesas_renderer():
        pytest.skip("it is about Mesa's software renderer, or uses its switches")


def filtering_tolerance():
    """A GPU's samplers weigh in steps of 1/256, where translated code filters exactly."""
    return 0 if is_on_mesas_renderer() else 2**-8


def command(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, "-P", "-m", "kernelgraph", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, **environment},
        timeout=120,
    )


def validate(source, *flags):
    """Fails unless Khronos's reference compiler accepts the shader."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "shader.comp").write_text(source, encoding="ascii")
        done = subprocess.run(
            ["glslangValidator", *flags, "shader.comp"], capture_output=True, text=True, cwd=folder
        )
    assert done.returncode == 0, done.stdout + source


def chain(repeats=2, format="rgba32f"):
    """Ten pointwise nodes, `repeats` times over, from `photo` to `result`."""
    nodes, last = {"photo": texture()}, "photo"
    for number in range(10 * repeats):
        nodes[f"n{number}"] = chain_link(number, last)
        last = f"n{number}"
    return {**nodes, "result": write(last, format)}


def chain_link(number, last):
    return [
        node("multiply", a=last, b=1.1),
        node("add", a=last, b=0.02),
        node("swizzle", {"pattern": "bgra"}, value=last),
        node("max", a=last, b=0.05),
        node("multiply", a=last, b=last),
        node("subtract", a=1, b=last),
        node("abs", value=last),
        node("sqrt", value=last),
        node("multiply", a=last, b=0.9),
        node("clamp", value=last, low=0, high=1),
    ][number % 10]


def chain_in_numpy(x, repeats=2):
    for _ in range(repeats):
        x = np.maximum((x * 1.1 + 0.02)[..., [2, 1, 0, 3]], 0.05)
        x = np.clip(np.sqrt(np.abs(1 - x * x)) * 0.9, 0, 1)
    return x


def buffer(type="float", **settings):
    return node("buffer_input", {"type": type, **settings})


def write_buffer(value, **settings):
    return node("write_buffer", settings, value=value)


def validate_all(program):
    """Every kernel, for OpenGL and for Vulkan."""
    for index in range(max(1, program.source.count("#if KERNEL"))):
        for flags in (("-l",), ("-V",)):
            validate(program.source, f"-DKERNEL={index}", *flags)


def loop(carries, count, settings=None, **initial):
    return node("loop", {"carries": carries, **(settings or {})}, count=count, **initial)


def loop_end(start, **inputs):
    return node("loop_end", loop=start, **inputs)


def state(initial=None, **settings):
    return node("state", settings, initial=initial)


def next_state(of, value, **settings):
    return node("next_state", settings, state=f"{of}.state", value=value)


def expression(text, **inputs):
    return node("expression", {"text": text}, **inputs)


SCIPY_EDGES = {"clamp": "nearest", "wrap": "wrap", "mirror": "reflect", "zero": "constant"}


def gaussian_in_scipy(image, sigma, edge="clamp"):
    from scipy import ndimage

    radius = int(np.ceil(3 * sigma))
    return ndimage.gaussian_filter(
        image.astype(float), sigma, mode=SCIPY_EDGES[edge], radius=radius, axes=(0, 1)
    )


def doubling_groups(depth, first="first", body=None):
    """The keys of a graph whose groups each use the one below twice."""

    def group(**inner):
        ends = {"in": node("group_input"), "out": node("group_output", value="last")}
        return {"nodes": ends | inner}

    def use(level, wire):
        return node("group", {"group": f"g{level}"}, in_=wire)

    groups = {"g0": group(last=body or node("add", a="in", b=1))}
    for level in range(1, depth):
        groups[f"g{level}"] = group(**{first: use(level - 1, "in")}, last=use(level - 1, first))
    nodes = {"photo": texture(size=[2, 2]), "use": use(depth - 1, "photo"), "result": write("use")}
    return {"nodes": nodes, "groups": groups}


def with_names_in(document, spell):
    """A graph in which `spell` has changed each id, name and comment."""
    structs = document.get("structs", {})

    def wire(value):
        if not isinstance(value, str):
            return value
        source, dot, port = value.partition(".")
        return spell(source) + dot + port

    def setting(name, value):
        if isinstance(value, dict):
            return {key: each if key == "scale" else spell(each) for key, each in value.items()}
        is_name = name in ("name", "kernel", "group") or (name == "type" and value in structs)
        return spell(value) if is_name else value

    def level(old):
        nodes = {}
        for key, entry in old["nodes"].items():
            is_port = entry["type"] in ("group_input", "group_output")
            nodes[key if is_port else spell(key)] = entry | {
                "settings": {n: setting(n, v) for n, v in entry.get("settings", {}).items()},
                "inputs": {
                    port: value if is_own_port(old, value) else wire(value)
                    for port, value in entry.get("inputs", {}).items()
                },
            }
        return old | {"nodes": nodes, "comments": {spell("c"): {"text": spell("note")}}}

    def is_own_port(old, value):
        source = old["nodes"].get(str(value).partition(".")[0], {})
        return source.get("type") in ("group_input", "group_output")

    return level(document) | {
        "name": spell("title"),
        "groups": {spell(name): level(each) for name, each in document.get("groups", {}).items()},
        "structs": {
            spell(name): [
                [field, spell(kind) if kind in structs else kind] for field, kind in fields
            ]
            for name, fields in structs.items()
        },
    }


def small_example(name, folder):
    """The path of a copy with small pictures and sizes, for tests that run it many times."""
    document = json.loads((ROOT / "resources" / "examples" / f"{name}.graph").read_text())
    np.save(folder / "small.npy", noise(48, 64, 4, dtype=np.uint8))
    for each in document["nodes"].values():
        settings = each.get("settings", {})
        if each["type"] == "texture_input" and "path" in settings:
            settings["path"] = "small.npy"
        if isinstance(size := settings.get("size"), list) and max(size) >= 100:
            settings["size"] = [side // (20 if max(size) >= 1000 else 6) for side in size]
        elif isinstance(size, int):
            settings["size"] = min(size, 2000)
    (path := folder / f"{name}.graph").write_text(json.dumps(document))
    return path
