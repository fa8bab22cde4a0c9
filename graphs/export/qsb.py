"""Runs Qt's shader baker, which holds glslang and SPIRV-Cross. Qt stays out of this process."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from kernelgraph.graphs.compiler.glsl import Shader
from kernelgraph.graphs.diagnostics import DeviceError, Diagnostic, GraphError

_NAME = "qsb.exe" if sys.platform == "win32" else "qsb"
_MOST_SECONDS = 300
# It has no window of its own.
_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def _program() -> Path:
    spec = find_spec("PySide6")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (path := Path(folder) / _NAME).is_file():
            return path
    raise DeviceError("this target needs Qt's qsb; run `pip install PySide6-Addons`")


def _run(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            [_program(), *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_MOST_SECONDS,
            creationflags=_NO_CONSOLE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DeviceError(f"Qt's qsb did not run: {error}") from None
    if done.returncode == 127:
        raise DeviceError(f"Qt's qsb did not start: {done.stderr.strip()}")
    return done


class Package:
    """One kernel's package of translations."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def extract(self, what: str) -> bytes:
        self._ask("-x", what, "-o", "extracted")
        return (self._folder / "extracted").read_bytes()

    def listing(self) -> str:
        return self._ask("-d")

    def _ask(self, *arguments: str) -> str:
        done = _run(self._folder, *arguments, "kernel.qsb")
        if done.returncode:
            raise DeviceError(f"Qt's qsb failed: {done.stderr.strip()}")
        return done.stdout


@contextmanager
def baked(shader: Shader, index: int, text: str, language: str, *flags: str) -> Iterator[Package]:
    """`text` is that of a kernel, line for line."""
    try:
        with tempfile.TemporaryDirectory(prefix="kernelgraph-") as name:
            folder = Path(name)
            (folder / "kernel.comp").write_text(text, encoding="ascii")
            done = _run(folder, *flags, "-o", "kernel.qsb", "kernel.comp")
            if done.returncode:
                raise GraphError(_refusal(shader, index, done.stderr, language))
            yield Package(folder)
    except OSError as error:
        raise DeviceError(f"Qt's qsb has no room for its files: {error}") from None


def _refusal(shader: Shader, index: int, log: str, language: str) -> Diagnostic:
    kernel, ending = shader.plan.kernels[index], f"(in translating it to {language})"
    found = re.search(r"ERROR: [^:\n]*:(\d+): (.*)", log)
    if not found or not 0 < int(found[1]) <= len(shader.lines):
        node = next((call.node for call in kernel.calls), kernel.node)
        return Diagnostic(node, f"{' '.join(log.split())[:500] or 'qsb stopped'} {ending}")
    line, message = shader.lines[int(found[1]) - 1], f"{found[2].strip()} {ending}"
    word = next((word for word, _ in line.words if f"'{word}'" in message), "")
    return Diagnostic(min(line.nodes, default=kernel.node), line.placed(message, word))
