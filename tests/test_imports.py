"""The layers, and what loading the package may pull in."""

import ast
import subprocess
import sys

import pytest

from kernelgraph.graphs.python_text import parse_python
from support import ROOT

BASICS = [
    f"graphs.{name}"
    for name in [
        "limits",
        "diagnostics",
        "datatypes",
        "composites",
        "formats",
        "user_arrays",
        "luts",
        "python_text",
    ]
]
# What each part may import, beside itself and the basics.
USES = {
    "graphs.files": "",
    "graphs.timing": "files",
    "graphs.ir": "",
    "graphs.model": "files.disk ir",
    "graphs.nodekit": "ir model",
    "nodes": "ir model nodekit",
    "graphs.compiler": "ir model nodekit",
    "graphs.translation": "ir compiler",
    "graphs.runtime": "files.disk timing ir compiler translation",
    "graphs.watching": "ir model nodekit compiler runtime.binding",
    "graphs.verifying": "ir compiler runtime",
    "graphs.export": "ir compiler translation runtime.contents",
    "graphs.tiling": "ir compiler",
}
# The modules of each stage may import those of their own and of earlier ones.
STAGES = {
    "graphs.nodekit": [
        "settings ports glsl_text splines scope nodedef",
        "storing sizing scattering sweeping looping filtering",
    ],
    "graphs.compiler": [
        "order check levels",
        "options liveness doubling lower",
        "stages tiles sharing transients placement",
        "layout coalescing plan script shapes clustering schedule",
        "names declarations fast_math foresight misfolding user_code",
        "statements functions entry teamwork header glsl",
        "pipeline",
    ],
    "graphs.runtime": [
        "cells elements contents binding reuse budget patches backend",
        "evaluation sequence reference_sweeps reference",
        "loop_watch slicing device device_limits device_runner spares",
        "gl wgpu",
        "headless profiler job",
        "calls",
    ],
}


def lies_in(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imports():
    for folder in ("app", "nodes", "graphs"):
        for path in (ROOT / folder).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            for statement in ast.walk(parse_python(path.read_text(encoding="utf-8"))):
                if isinstance(statement, ast.ImportFrom):
                    yield from ((module, f"{statement.module}.{a.name}") for a in statement.names)
                elif isinstance(statement, ast.Import):
                    yield from ((module, alias.name) for alias in statement.names)


def own_imports():
    for module, imported in imports():
        if imported.startswith("kernelgraph."):
            yield module, imported.removeprefix("kernelgraph.")


def allowed_in(module):
    if module in BASICS:
        return BASICS[: BASICS.index(module)]
    (part,) = (each for each in USES if lies_in(module, each))
    return [*BASICS, part, *(f"graphs.{name}" for name in USES[part].split())]


def test_each_part_of_the_core_imports_only_what_lies_before_it():
    core = (pair for pair in own_imports() if not lies_in(pair[0], "app"))
    assert [pair for pair in core if not lies_in(pair[1], *allowed_in(pair[0]))] == []


@pytest.mark.parametrize("package", STAGES)
def test_no_stage_imports_a_later_one(package):
    stages = {name: at for at, names in enumerate(STAGES[package]) for name in names.split()}
    inside = [pair for pair in own_imports() if all(lies_in(each, package) for each in pair)]
    assert inside
    assert [(a, b) for a, b in inside if stages[b.split(".")[2]] > stages[a.split(".")[2]]] == []


def test_only_the_editor_uses_qt_and_only_its_command_imports_it():
    outside = (pair for pair in imports() if not lies_in(pair[0], "app.editor"))
    found = [pair for pair in outside if lies_in(pair[1], "PySide6", "kernelgraph.app.editor")]
    assert found == [("app.commands", "kernelgraph.app.editor.launch.launch")]


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys, kernelgraph as kg
loaded = lambda: {"PySide6", "moderngl", "OpenImageIO", "dask"} & set(sys.modules)
kg.compile(kg.load("example:tint"))
assert not loaded(), loaded()
from kernelgraph.app.cli import main
for line in ("run example:tint", "profile example:tint --repeat 1", "export example:tint", "nodes",
             "examples", "doctor"):
    assert main(line.split()) == 0
assert "PySide6" not in loaded()
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
