"""Runs the exported C# under Mono, and does what it asks of Unity on Vulkan."""

import base64
import math
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from hosts.host import Held, channels_and_type
from hosts.on_vulkan import Vulkan
from support import ROOT

_KINDS = {"UNorm": "", "SFloat": "f", "SInt": "i", "UInt": "ui"}
_GL_FLOATS = ("1406", "8b50", "8b51", "8b52")


def decoded(color):
    rgb = np.where(color <= 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4)
    return np.dstack([rgb[..., :3], color[..., 3]]).astype("f4")


def encoded(color):
    rgb = np.where(color <= 0.0031308, color * 12.92, 1.055 * abs(color) ** (1 / 2.4) - 0.055)
    return np.dstack([rgb[..., :3], color[..., 3]]).astype("f4")


def kernels_of(text):
    """Each one's name and macro."""
    return re.findall(r"(?m)^#pragma kernel (\w+) (\S+)$", text)


def keyword_sets(text):
    keywords = re.findall(r"(?m)^#pragma multi_compile_local _ (\w+)$", text)
    return [list(filter(None, each)) for each in product(*(("", k) for k in keywords))]


def compile_hlsl(text, entry, macros, path):
    """Gives glslang's reflection."""
    flags = ["--stdin", "-D", "-V", "-Od", "-q", "-S", "comp", "-e", entry, "-o", path]
    done = subprocess.run(
        ["glslangValidator", *flags, *(f"-D{each}" for each in macros)],
        input=text,
        capture_output=True,
        encoding="ascii",
    )
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout
    return done.stdout


class ThrownError(Exception):
    """By the C#."""


@dataclass
class _Thing(Held):
    use: str = ""
    stride: int = 0
    # Such a texture is held as it reads: decoded.
    is_srgb: bool = False


class _Device(Vulkan):
    def _descriptor(self, entry, held):
        if entry["kind"] == "uniform":
            return self._of_buffer("UNIFORM", self.buffer(held))
        return super()._descriptor(entry, held)


class Unity:
    """New memory is full of rubbish, and a fault of use fails an assertion."""

    def __init__(self, folder):
        self.folder, self.device = folder, _Device()
        own = [*folder.glob("*.cs"), *(ROOT / "tests/export/unity").glob("*.cs")]
        flags = ["-warnaserror", "-langversion:7.2", f"-out:{folder / 'all.exe'}"]
        done = subprocess.run(["mcs", *flags, *own], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self.process = subprocess.Popen(["mono", folder / "all.exe"], encoding="utf-8", **pipes)
        self.things, self.programs = {}, {}
        self.uniforms, self.bound = defaultdict(dict), defaultdict(dict)
        self.keywords, self.dispatched, self.called_back = defaultdict(dict), [], []

    def close(self):
        self.process.communicate()
        self.device.close()

    def call(self, on, method, *arguments):
        self._send("\t".join(map(_spelled, (on, method, *arguments))))
        faults = []
        while True:
            verb, *words = map(_parsed, self.process.stdout.readline().rstrip("\n").split("\t"))
            assert verb, "Mono has ended"
            if verb in ("return", "throw"):
                break
            # The exchange goes on after a fault, so that later tests find it in step.
            try:
                answer = getattr(self, f"_{verb}")(*words)
            except (AssertionError, KeyError) as fault:
                faults.append(fault)
                answer = "" if verb in ("read", "load", "find_kernel") else None
            if answer is not None:
                self._send(_spelled(answer).removeprefix("="))
        if faults:
            raise faults[0]
        if verb == "throw":
            raise ThrownError(words[0])
        return words[0]

    def new(self, kind, *arguments):
        return self.call(kind, "new", *arguments)

    def pixels(self, texture):
        """As a shader reads them, with Unity's row 0 first: the bottom one."""
        thing = self.things[texture]
        channels, dtype = channels_and_type(thing.format)
        stored = np.frombuffer(self.device.read(thing), dtype)
        return stored.reshape(*thing.size[::-1], channels) / (255 if dtype == np.uint8 else 1)

    def _send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def _text(self, shader):
        return (self.folder / f"{shader}.compute").read_text(encoding="ascii")

    def _load(self, name):
        return (self.folder / name).read_bytes() if (self.folder / name).exists() else ""

    def _find_kernel(self, shader, name):
        return [each for each, _ in kernels_of(self._text(shader))].index(name)

    def _call_back(self, data):
        self.called_back.append(data)

    def _texture(self, name, unity_format, is_writable, size):
        layout, kind = unity_format.split("_")
        assert not (kind == "SRGB" and is_writable == "True")
        letters, bits = re.sub(r"\d", "", layout).lower(), re.search(r"\d+", layout)[0]
        held = "rgba32f" if kind == "SRGB" else letters + bits + _KINDS[kind]
        size, (channels, dtype) = list(map(int, size.split(","))), channels_and_type(held)
        rubbish = b"\x5a" * (math.prod(size) * channels * dtype.itemsize)
        handle = self.device.texture(size, held, rubbish)
        self.things[name] = _Thing(handle, size, held, is_writable, is_srgb=kind == "SRGB")

    def _buffer(self, name, target, count, stride):
        assert not ("Structured" in target and "Indirect" in target), "Direct3D 11 refuses it"
        handle = self.device.buffer(b"\x5a" * (int(count) * int(stride)))
        self.things[name] = _Thing(handle, [int(count)], None, target, int(stride))

    def _free(self, name):
        del self.things[name]

    def _read(self, name):
        return self.device.read(self.things[name])

    def _write(self, name, data):
        thing = self.things[name]
        if thing.is_srgb:
            data = decoded(np.frombuffer(data, "u1").reshape(1, -1, 4) / 255).tobytes()
        assert len(data) == len(self._read(name))
        if thing.format:
            thing.handle = self.device.texture(thing.size, thing.format, data)
        else:
            thing.handle.mapped[:] = data

    def _copy_buffer(self, source, to):
        assert "CopySource" in self.things[source].use and "CopyDest" in self.things[to].use
        self._write(to, self._read(source))

    def _blit(self, source, to):
        color, thing = self.pixels(source), self.things[to]
        sides = zip(color.shape, thing.size[::-1], strict=False)
        color = color[np.ix_(*((2 * np.arange(n) + 1) * had // (2 * n) for had, n in sides))]
        _, dtype = channels_and_type(thing.format)
        if thing.is_srgb or dtype == np.uint8:
            color, dtype = np.rint(255 * (encoded(color) if thing.is_srgb else color)), np.uint8
        self._write(to, color.astype(dtype).tobytes())

    def _keyword(self, shader, name, is_on):
        assert name in keyword_sets(self._text(shader))[-1]
        self.keywords[shader][name] = is_on == "True"

    def _uniform(self, shader, name, kind, data):
        self.uniforms[shader][name] = kind, data

    def _bind(self, shader, kernel, name, thing):
        self.bound[shader, kernel][name] = thing

    def _dispatch_indirect(self, shader, kernel, arguments):
        assert "Indirect" in self.things[arguments].use
        groups = np.frombuffer(self._read(arguments), "u4")[:3]
        self._dispatch(shader, kernel, ",".join(map(str, groups)))

    def _dispatch(self, shader, kernel, groups):
        bound = {n: self.things[t] for n, t in self.bound.pop((shader, kernel)).items()}
        keywords = tuple(name for name, is_on in self.keywords[shader].items() if is_on)
        key = shader, kernel, keywords, tuple(each.format for each in bound.values())
        if key not in self.programs:
            self.programs[key] = self._compile(shader, int(kernel), keywords, bound)
        entry, module, kinds, blocks = self.programs[key]
        given = [
            ({"binding": number, "kind": kinds[name]}, thing)
            for number, (name, thing) in enumerate(bound.items())
        ]
        for binding, size, members in blocks:
            data = bytearray(size)
            for name, offset, kind in members:
                given_kind, value = self.uniforms[shader][name]
                assert given_kind == kind and offset + len(value) <= size, name
                data[offset : offset + len(value)] = value
            given.append(({"binding": binding, "kind": "uniform"}, bytes(data)))
        groups = tuple(map(int, groups.split(",")))
        self.dispatched.append((entry, groups))
        self.device.dispatch(module, {"entry": entry}, given, None, groups)
        self.device.barrier()

    def _compile(self, shader, kernel, keywords, bound):
        """Unity binds by name, and Vulkan by number."""
        text, kinds = self._text(shader), {}
        entry, macro = kernels_of(text)[kernel]
        section = "".join(re.findall(rf"(?s)#if KERNEL == {kernel}\n.*?#endif", text))
        for number, (name, thing) in enumerate(bound.items()):
            is_image = bool(re.search(rf"RWTexture.*> {name};", section))
            assert thing.use == "True" or not is_image, f"{name} needs enableRandomWrite"
            kinds[name] = "image" if is_image else "texture" if thing.format else "buffer"
            stated = f"[[vk::binding({number})]] " + f"[[spv::format_{thing.format}]] " * is_image
            text = re.sub(rf"(?m)^(?=\w+<.*> {name};)", stated, text)
        numbers = iter(range(100, 999))
        text = re.sub(r"(?m)^(?=cbuffer )", lambda _: f"[[vk::binding({next(numbers)})]] ", text)
        path = self.folder / "kernel.spv"
        said = compile_hlsl(text, entry, [macro, *keywords], path)
        members = re.findall(r"(?m)^(\w+): offset (\d+), type (\w+), size \d+, index (\d+)", said)
        blocks = []
        pattern = r"(\w+): offset -1, type ffffffff, size (\d+), index (\d+), binding (-?\d+)"
        for name, size, index, binding in re.findall(pattern, said):
            if int(binding) < 100:
                assert int(size) == bound[name].stride, f"the stride of {name}"
                continue
            own = [
                (member, int(offset), "float" if kind in _GL_FLOATS else "int")
                for member, offset, kind, block in members
                if block == index
            ]
            blocks.append((int(binding), int(size), own))
        return entry, self.device.compile(path, None), kinds, blocks


def _spelled(value):
    if isinstance(value, bytes):
        return "=" + base64.b64encode(value).decode()
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _parsed(word):
    return base64.b64decode(word[1:]) if word.startswith("=") else word
