import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import kernelgraph as kg
from kernelgraph.app.examples import RESOURCES, example_names
from support import (
    NO_VULKAN,
    PUBLIC_IMAGES,
    chain,
    command,
    decode,
    grey_levels,
    need_mesa,
    needs_public_images,
    node,
    parameter,
    save,
    texture,
    validate,
    write,
)

OLD_GL = {"MESA_GL_VERSION_OVERRIDE": "4.1", **NO_VULKAN}


@pytest.mark.parametrize(
    "photo",
    [
        RESOURCES / "examples" / "sample.png",
        pytest.param(PUBLIC_IMAGES / "photo_golden_gate.jpg", marks=needs_public_images),
    ],
    ids=lambda path: path.name,
)
def test_a_photo_through_grayscale(photo, backend, tmp_path):
    out = tmp_path / "grey.png"
    arguments = ["--in", f"photo={photo}", "--out", f"result={out}", "--backend", backend]
    done = command("run", "example:grayscale", *arguments, DISPLAY="")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert np.abs(decode(out)[..., :3] - grey_levels(decode(photo))[..., None]).max() <= 1


def test_set_in_and_out_take_any_name(tmp_path, cli):
    nodes = {
        "a=b": texture(),
        "亮度": parameter(0, "vec3"),
        "on": parameter(False, "bool"),
        "rgb": node("swizzle", {"pattern": "rgb"}, value="a=b"),
        "sum": node("fma", a="rgb", b="on", c="亮度"),
        "my result": write("sum"),
    }
    (tmp_path / "x=1.csv").write_text("10,20\n")
    status, _, err = cli(
        *("run", save(tmp_path / "a.graph", nodes), "--in", f"a=b={tmp_path / 'x=1.csv'}"),
        *("--set", "亮度=1,0,-0.5", "--set", "on=true", "--steps", 3),
        *("--out", f"my result={tmp_path / 'out.npy'}"),
    )
    assert (status, err) == (0, "")
    assert np.load(tmp_path / "out.npy").tolist() == [[[11, 10, 9.5, 1], [21, 20, 19.5, 1]]]


def test_run_without_out_prints_a_summary(tmp_path, cli):
    status, out, _ = cli(
        "run", save(tmp_path / "a.graph", {"flat": write(0.25, "r32f", size=[3, 2])})
    )
    assert status == 0
    assert out.startswith("flat: 3x2 r32f")
    assert out.splitlines()[-1].split() == ["r", "0.25", "0.25", "0.25", "0"]


@pytest.mark.parametrize("name", example_names())
def test_export_prints_or_writes_the_shader(name, tmp_path, cli):
    status, source, errors = cli("export", f"example:{name}")
    assert (status, errors) == (0, "") and source.startswith("#version 430\n")
    if "serves a radius of 0 to" not in source:
        assert source == kg.compile(kg.load(f"example:{name}")).source
    assert cli("export", f"example:{name}", "--target", "glsl", "-o", tmp_path / "a.comp")[0] == 0
    assert (tmp_path / "a.comp").read_text() == source
    validate(source)
    validate(source, "-V")


def test_an_export_runs_from_its_header_alone(tmp_path, cli):
    nodes = {
        "here": node("position"),
        "gain": parameter(1),
        "scaled": node("multiply", a="here.pixel", b="gain"),
        "result": write("scaled", "rg32f", size=[37, 19]),
    }
    cli("export", save(tmp_path / "a.graph", nodes), "--set", "gain=2.5", "-o", tmp_path / "a.comp")
    host = r"""
import re, struct, sys, moderngl, numpy as np
text = open("a.comp").read()
find = lambda pattern: re.search(pattern, text).groups()
gl = moderngl.create_context(
    standalone=True, backend="egl", require=430, libgl="libGL.so.1", libegl="libEGL.so.1")
image = gl.texture(tuple(map(int, find(r"size +(\d+) x (\d+)"))), 2, dtype="f4")
image.bind_to_image(int(find(r"binding (\d+) +image")[0]))
block = gl.buffer(struct.pack("f12x", float(find(r"offset 0 +float gain = (.*)")[0])))
block.bind_to_uniform_block(int(find(r"block at binding (\d+)")[0]))
gl.compute_shader(text).run(*map(int, find(r"= (\d+) x (\d+) x (\d+) work groups")))
gl.memory_barrier()
np.save("out.npy", np.frombuffer(image.read(), "f4"))
"""
    subprocess.run([sys.executable, "-c", host], cwd=tmp_path, check=True)
    expected = np.dstack(np.meshgrid(range(37), range(19))) * 2.5
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected.ravel())


def test_the_shader_is_the_same_in_every_process_and_locale(tmp_path, german):
    nodes = chain() | {name: texture() for name in "abcdef"}
    nodes |= {f"{name} out": write(name, size=[2, 2]) for name in "abcdef"}
    path = save(tmp_path / "a.graph", nodes)
    source = kg.compile(kg.load(path)).source
    for seed in "12":
        assert command("export", path, PYTHONHASHSEED=seed, **german).stdout == source


def test_numbers_keep_their_point_in_a_german_locale(tmp_path, german):
    nodes = {
        "p": parameter(0),
        "y": node("add", a="p", b=0.25),
        "result": write("y", "r32f", size=[2, 1]),
    }
    script = (
        "import locale; locale.setlocale(locale.LC_ALL, ''); assert locale.str(0.5) == '0,5'\n"
        "from kernelgraph.app.cli import main\n"
        "raise SystemExit(main('run a.graph --backend gl --set p=1.5 --out result=a.csv'.split()))"
    )
    save(tmp_path / "a.graph", nodes)

    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | german, check=True
    )
    assert (tmp_path / "a.csv").read_text() == "1.75,1.75\n"


def test_profile(backend, tmp_path, cli):
    common = ("profile", "example:grayscale", "--repeat", 5, "--backend", backend)
    report = json.loads(cli(*common, "--json", "--trace-file", tmp_path / "trace.json")[1])
    assert set(report) == {"timer", "kernels"}
    (kernel,) = report["kernels"]
    assert (kernel["name"], kernel["count"]) == ("result", 5)
    assert 0 < kernel["min_ms"] <= kernel["avg_ms"] <= kernel["max_ms"]
    assert kernel["total_ms"] == pytest.approx(5 * kernel["avg_ms"])
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    runs = [event["dur"] for event in events if event["cat"] == "kernel"]
    assert sum(runs) == pytest.approx(kernel["total_ms"] * 1000)
    assert cli(*common)[1].splitlines()[-1].split()[:2] == ["result", "5"]
    assert cli(*common, "--mode", "trace")[1].count("\nresult ") == 5


def test_nodes_and_examples(tmp_path, cli):
    types = [entry["type"] for entry in json.loads(cli("nodes", "--json")[1])]
    assert {"texture_input", "write", "swizzle", "floor_divide", "select", "sample"} <= set(types)
    assert all(f"  {kind} " in cli("nodes")[1] for kind in types)
    assert [line.split()[0] for line in cli("examples")[1].splitlines()] == example_names()

    folder = tmp_path / "new" / "folder"
    assert cli("examples", "--copy", "tint", folder)[0] == 0
    assert sorted(path.name for path in folder.iterdir()) == ["sample.png", "tint.graph"]
    assert '"path": "sample.png"' in (folder / "tint.graph").read_text()
    assert cli("run", folder / "tint.graph") == cli("run", "example:tint")
    (folder / "tint.graph").write_text("my edits")
    assert cli("examples", "--copy", "tint", folder)[0] == 1
    assert (folder / "tint.graph").read_text() == "my edits"


def test_without_compute_shaders_run_falls_back_and_doctor_advises():
    need_mesa()
    default = command("run", "example:gradient", **OLD_GL)
    assert default.returncode == 0
    assert "falls back to NumPy" in default.stderr and "on numpy" in default.stdout
    named = command("run", "example:gradient", "--backend", "gl", **OLD_GL)
    assert (named.returncode, named.stdout) == (1, "")
    assert "OpenGL 4.3" in named.stderr and "Traceback" not in named.stderr
    ill = command("doctor", **OLD_GL)
    assert ill.returncode == 1 and "libgl1-mesa-dri" in ill.stdout
    well = command("doctor")
    assert well.returncode == 0 and "Backend gl: works" in well.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("run", 2, "GRAPH"),
        ("rnu example:tint", 2, "did you mean 'run'"),
        ("run example:tint --in photo", 2, "NAME=FILE"),
        ("run example:tint --set gain=loud", 2, "NAME=1.5"),
        ("run example:tint --steps 0", 2, "from 1"),
        ("run example:tint --backend cuda", 2, "cuda"),
        ("run gone.graph", 1, "gone.graph"),
        ("gone.graph", 1, "gone.graph"),
        ("run example:tint --in foto=a.png", 1, "'foto'"),
        ("run example:tint --in photo=gone.png", 1, "node 'photo'.*gone.png"),
        ("run example:tint --set photo=1", 1, "no parameter 'photo'"),
        ("run example:tint --out out=a.png", 1, "no output 'out'"),
        ("run example:tint --out result=a.xyz", 1, "a.xyz"),
        ("run example:tint --out result=gone/a.png", 1, "folder does not exist"),
        ("run example:tint --out result=a.csv", 1, "one channel"),
        ("export example:tint --set gain=1", 1, "'gain'"),
        ("export example:tint -o .", 1, "directory"),
    ],
)
def test_faults_and_wrong_usage(arguments, status, cause, tmp_path, monkeypatch, cli):

    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split())
    assert result[:2] == (status, "")
    assert re.search(cause, result[2])
    assert not list(tmp_path.iterdir())


def test_the_editor_says_so_when_there_is_no_display():
    done = command(DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM="")
    assert done.returncode == 1 and "needs a display" in done.stderr
