"""What this machine supports, and what to install if it cannot compute."""

import platform
import sys
from importlib import metadata

from kernelgraph.graphs.diagnostics import DeviceError
from kernelgraph.graphs.runtime.gl_device import GLDevice
from kernelgraph.graphs.runtime.headless import device_thread

_PACKAGES = ("kernelgraph", "numpy", "networkx", "moderngl", "OpenImageIO", "PySide6-Essentials")
_LIMITS = {
    "largest image side": "GL_MAX_TEXTURE_SIZE",
    "images read by a kernel": "GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS",
    "threads in a work group": "GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS",
    "uniform block, bytes": "GL_MAX_UNIFORM_BLOCK_SIZE",
}
_ADVICE = {
    "win32": "Install the graphics driver of the GPU's maker: NVIDIA, AMD or Intel.",
    "darwin": "macOS stops at OpenGL 4.1, which has no compute shaders; nothing installs them.",
}
_UNIX_ADVICE = """\
Install your GPU's driver, or Mesa, which also works without a GPU:
  Debian, Ubuntu   sudo apt install libgl1 libegl1 libgl1-mesa-dri
  Fedora           sudo dnf install mesa-libGL mesa-libEGL mesa-dri-drivers
  Arch             sudo pacman -S mesa libglvnd"""


def report() -> tuple[str, bool]:
    """The text, and whether OpenGL can compute."""
    lines = [f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    lines += [f"  {package:<26}{_version(package)}" for package in _PACKAGES]
    lines += ["", "Backend numpy: works"]
    try:
        device = device_thread().device
    except DeviceError as error:
        lines += [f"Backend gl: {error}", "", _ADVICE.get(sys.platform, _UNIX_ADVICE)]
        return "\n".join([*lines, "Until then, graphs run on NumPy."]), False
    return "\n".join([*lines, *_device_lines(device)]), True


def _device_lines(device: GLDevice) -> list[str]:
    facts = {"device": device.renderer, "OpenGL": device.info["GL_VERSION"]}
    facts |= {label: device.info[name] for label, name in _LIMITS.items()}
    lines = ["Backend gl: works", *(f"  {label:<26}{fact}" for label, fact in facts.items())]
    if "llvmpipe" in device.renderer:
        lines.append("This is a software renderer: right, but slow. A GPU needs its driver.")
    return lines


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return f"missing: pip install {package}"
