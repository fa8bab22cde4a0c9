"""A device on Vulkan, Metal or Direct3D 12, through wgpu. It runs the kernels as WGSL."""

import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from kernelgraph.graphs.compiler.plan import Kernel
from kernelgraph.graphs.datatypes import Array, Scalar, Size
from kernelgraph.graphs.diagnostics import DeviceError, Diagnostic, GraphError
from kernelgraph.graphs.ir.resources import Resource
from kernelgraph.graphs.runtime.binding import Binding
from kernelgraph.graphs.runtime.contents import Footprint
from kernelgraph.graphs.runtime.device import Device, Dispatcher, Limits, Storage
from kernelgraph.graphs.runtime.wgpu.dispatcher import Pipeline, WgpuDispatcher
from kernelgraph.graphs.runtime.wgpu.native import unchecked_module
from kernelgraph.graphs.timing.spans import Spans
from kernelgraph.graphs.translation.kernels import kernel_in_wgsl
from kernelgraph.graphs.translation.wgsl_words import FORMATS

# The first lets kernels write the narrow formats, and update an image in place.
_FEATURES = ("texture-adapter-specific-format-features", "timestamp-query")
_SAMPLE_TYPES = {Scalar.FLOAT: "unfilterable-float", Scalar.INT: "sint", Scalar.UINT: "uint"}
_APIS = ("Vulkan", "Metal", "D3D12")
_KINDS = ("DiscreteGPU", "IntegratedGPU")


class _Opened(NamedTuple):
    wgpu: Any
    adapter: Any
    device: Any


_lock = threading.Lock()
_opened: list[_Opened] = []


def _open() -> _Opened:
    """One for the process, so that all threads can use each other's storage."""
    with _lock:
        if not _opened:
            _opened.append(_request())
        return _opened[0]


def _request() -> _Opened:
    if not os.environ.get("XDG_RUNTIME_DIR"):
        os.environ.setdefault("NODEVICE_SELECT", "1")  # or Mesa complains of it four times
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except ImportError:
        raise DeviceError("wgpu is not installed (pip install 'kernelgraph[wgpu]')") from None
    # Its own OpenGL would disturb the contexts of this thread. A caller may have set it up already.
    with suppress(RuntimeError):
        set_instance_extras(backends=["Primary"])
    try:
        usable = [a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] in _APIS]
        if not usable:
            raise DeviceError("wgpu finds no Vulkan, Metal or Direct3D 12 device")
        adapter = min(usable, key=lambda a: [a.info["adapter_type"] != kind for kind in _KINDS])
        features = [each for each in _FEATURES if each in adapter.features]
        device = adapter.request_device_sync(
            required_features=features, required_limits=adapter.limits
        )
    except (RuntimeError, wgpu.GPUError) as error:
        raise DeviceError(f"wgpu cannot open a device ({_cause(error)})") from None
    return _Opened(wgpu, adapter, device)


def _cause(error: Exception) -> str:
    return " ".join(str(error).partition("Caused by:")[2].split() or str(error).split())[:1000]


class WgpuDevice(Device):
    backend = "wgpu"
    records_commands = True
    slice_uniforms = (
        "layout(std430, binding = {}) readonly buffer kg_Slice {{ uvec4 kg_where[]; }};\n"
        "#define kg_whole kg_where[0]\n#define kg_slice kg_where[1]"
    )

    def __init__(self) -> None:
        self._wgpu, adapter, self.native = _open()
        info, most = adapter.info, self.native.limits
        x, y, z = (most[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
        limits = Limits(
            most["max-texture-dimension-2d"],
            most["max-texture-dimension-3d"],
            min(most["max-storage-buffer-binding-size"], most["max-buffer-size"]),
            most["max-sampled-textures-per-shader-stage"],
            most["max-storage-buffers-per-shader-stage"],
            (x, y, z),
            most["max-compute-invocations-per-workgroup"],
            most["max-compute-workgroup-storage-size"],
        )
        name = f"{info['device']} on {info['backend_type']}"
        super().__init__(name, f"wgpu {self._wgpu.__version__}, {info['description']}", limits)
        self.has_timestamps = "timestamp-query" in self.native.features
        self.timer = "timestamp queries" if self.has_timestamps else "host clock"

    @contextmanager
    def reporting(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, self._wgpu.GPUError) as error:
            raise DeviceError(f"{self.renderer} failed while {doing}: {_cause(error)}") from None

    def dispatcher(self, binding: Binding, spans: Spans) -> Dispatcher:
        return WgpuDispatcher(self, binding, spans)

    def _variant(self, binding: Binding, kernel: Kernel) -> Hashable:
        grey = _grey(binding, kernel)
        return tuple(each in grey for each in kernel.resources)

    def _compile(self, binding: Binding, kernel: Kernel, text: str, in_slices: bool) -> Pipeline:
        plan = binding.shader.plan
        code = kernel_in_wgsl(binding.shader, kernel, text, _grey(binding, kernel))
        kinds = [_binding_type(kernel, each) for each in kernel.resources]
        entries = dict(enumerate(kinds))
        entries[plan.block_binding] = {"buffer": {"type": "uniform", "has_dynamic_offset": True}}
        if is_watched := self.watches(kernel):
            entries[plan.block_binding + 1] = {"buffer": {"type": "storage"}}
        if in_slices:
            moving = {"type": "read-only-storage", "has_dynamic_offset": True}
            entries[plan.block_binding + 2] = {"buffer": moving}
        try:
            layout = self.native.create_bind_group_layout(
                entries=[{"binding": at, "visibility": "COMPUTE", **e} for at, e in entries.items()]
            )
            pipeline = self.native.create_compute_pipeline(
                layout=self.native.create_pipeline_layout(bind_group_layouts=[layout]),
                compute={"module": self._module(code, kernel)},
            )
        except (RuntimeError, self._wgpu.GPUError) as error:
            node = next((call.node for call in kernel.calls), kernel.node)
            raise GraphError(
                Diagnostic(node, f"wgpu refused the shader: {_cause(error)}")
            ) from None
        return Pipeline(pipeline, layout, is_watched, in_slices)

    def _module(self, code: str, kernel: Kernel) -> Any:
        """Our own code guards its indices and ends its loops. A user's may not."""
        if kernel.calls:
            return self.native.create_shader_module(code=code)
        return unchecked_module(self.native, code)

    def _delete_program(self, handle: Any) -> None:
        """It goes with its last reference."""

    def _create(self, footprint: Footprint) -> Any:
        refused = (MemoryError, RuntimeError, self._wgpu.GPUError)
        if footprint.format is None:
            with suppress(*refused):
                usage = "STORAGE|INDIRECT|COPY_SRC|COPY_DST"
                return self.native.create_buffer(size=footprint.bytes, usage=usage)
            return None
        # Where no kernel can write the format, one can still read it.
        for usage in ("STORAGE_BINDING|", ""):
            with suppress(*refused):
                return self.native.create_texture(
                    size=(*footprint.size, 1)[:3],
                    dimension=f"{len(footprint.size)}d",
                    format=FORMATS[str(footprint.format)],
                    usage=f"{usage}TEXTURE_BINDING|COPY_SRC|COPY_DST",
                )
        return None

    def _release(self, handle: Any) -> None:
        handle.destroy()

    def upload(self, storage: Storage, array: Array, at: Size = (0, 0, 0)) -> None:
        footprint, queue = storage.footprint, self.native.queue
        self.transfers += 1
        data = array.reshape(-1).view(np.uint8)
        with self.reporting("uploading data"):
            if footprint.format is None:
                queue.write_buffer(storage.handle, at[0] * 4 * footprint.depth, data)
            else:
                rank, size = len(footprint.size), (*array.shape[-2::-1], 1)[:3]
                target = {"texture": storage.handle, "origin": (*at[:rank], 0)[:3]}
                queue.write_texture(target, data, _rows(footprint, size), size)

    def copy(self, source: Storage, target: Storage) -> None:
        footprint = target.footprint
        with self.reporting("copying data"):
            encoder = self.native.create_command_encoder()
            if footprint.format is None:
                encoder.copy_buffer_to_buffer(source.handle, 0, target.handle, 0, footprint.bytes)
            else:
                ends = ({"texture": each.handle} for each in (source, target))
                encoder.copy_texture_to_texture(*ends, (*footprint.size, 1)[:3])
            self.native.queue.submit([encoder.finish()])

    def flush(self) -> None:
        """Each dispatcher submits its own work."""

    def finish(self) -> None:
        with self.reporting("running a kernel"):
            marker = self.native.create_buffer(size=16, usage="MAP_READ|COPY_DST")
            self.native.queue.write_buffer(marker, 0, bytes(16))
            self.native.queue.submit([])
            marker.map_sync("READ_NOSYNC")
            marker.destroy()

    def download(self, storage: Storage, length: int | None = None) -> Array:
        footprint, queue = storage.footprint, self.native.queue
        self.transfers += 1
        shape = footprint.shape if length is None else (length, footprint.depth)
        if length == 0:
            return np.zeros(shape, footprint.dtype)
        with self.reporting("reading data back"):
            if footprint.format is None:
                size = footprint.bytes if length is None else 4 * length * footprint.depth
                data = queue.read_buffer(storage.handle, 0, size)
            else:
                sides = (*footprint.size, 1)[:3]
                data = queue.read_texture(
                    {"texture": storage.handle}, _rows(footprint, sides), sides
                )
        array = np.frombuffer(data, footprint.dtype).reshape(shape)
        return array if array.flags.writeable else array.copy()


def _rows(footprint: Footprint, size: Size) -> dict[str, int]:
    pixel = footprint.depth * footprint.dtype.itemsize
    return {"bytes_per_row": size[0] * pixel, "rows_per_image": size[1]}


def _grey(binding: Binding, kernel: Kernel) -> list[Resource]:
    """WebGPU's textures have no swizzle, so the shader copies one channel to RGB."""
    images = (each for each in kernel.resources if not each.is_buffer)
    return [each for each in images if binding.footprints[each].depth == 1]


def _binding_type(kernel: Kernel, resource: Resource) -> dict[str, dict[str, object]]:
    is_written, view = resource in kernel.written, {"view_dimension": f"{resource.rank}d"}
    if resource.is_buffer:
        return {"buffer": {"type": "storage" if is_written else "read-only-storage"}}
    if not is_written:
        return {"texture": {"sample_type": _SAMPLE_TYPES[resource.scalar], **view}}
    access = "read-write" if resource in kernel.in_place.values() else "write-only"
    return {"storage_texture": {"access": access, "format": FORMATS[str(resource.format)], **view}}
