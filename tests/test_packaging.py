"""The project as others get it: a wheel, or a git URL."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import numpy as np
import pytest

from support import ROOT, decode, grey_levels, validate

# The editor needs its theme, icons and shaders to open and to draw.
EDITOR_SCRIPT = """
import pathlib, driver, kernelgraph
assert "site" in pathlib.Path(kernelgraph.__file__).parts, kernelgraph.__file__
application = driver.application_on_virtual_screen()
editor = driver.Editor(pathlib.Path.cwd()).open("example:grayscale")
assert editor.preview_pixels()[..., 0].std() > 10
editor.close()
"""


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, without what git ignores."""
    folder = tmp_path_factory.mktemp("source") / "Any-Name"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, folder, ignore=ignored)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *words)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-P", "-m", "build", "--no-isolation", "--outdir", folder, clone)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_every_file_and_only_the_one_package(clone, wheel):
    tracked = run("git", "-C", clone, "ls-files", "app", "nodes", "graphs", "resources").split()
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    root = {name.removeprefix("app/api/") for name in tracked if name.startswith("app/api/")}
    assert shipped == {f"kernelgraph/{name}" for name in (*tracked, *root)}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_does_the_main_job_from_another_folder(source, clone, wheel, tmp_path):
    site = tmp_path / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--target", site)
    wanted = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    run(sys.executable, "-P", "-m", "pip", "install", *offline, wanted)
    # -S keeps the editable install out, and its dependencies come back by path.
    folders = (site, sysconfig.get_path("purelib"), ROOT / "tests")
    options = {
        "cwd": tmp_path,
        "env": {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))},
    }
    kernelgraph = (sys.executable, "-S", site / "bin" / "kernelgraph")

    run(*kernelgraph, "examples", "--copy", "grayscale", "mine", **options)
    job = ("mine/grayscale.graph", "--backend", "gl", "--out", "result=grey.png")
    run(*kernelgraph, "run", *job, **options)
    expected = grey_levels(decode(tmp_path / "mine" / "sample.png"))
    np.testing.assert_allclose(decode(tmp_path / "grey.png")[..., 0], expected, atol=1)
    validate(run(*kernelgraph, "export", "mine/grayscale.graph", **options))
    run(sys.executable, "-S", "-c", EDITOR_SCRIPT, **options)
