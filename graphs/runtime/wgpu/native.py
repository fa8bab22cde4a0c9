"""Two calls of wgpu-native for which its Python package has no method."""

from typing import Any


def tick_ms(device: Any) -> float:
    from wgpu.backends.wgpu_native._ffi import lib

    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) / 1e6


def unchecked_module(device: Any, code: str) -> Any:
    """With no bounds checks or iteration counters added. Those keep drivers from unrolling."""
    from wgpu.backends.wgpu_native import _api as api

    kind = api.lib.WGPUSType_ShaderSourceWGSL
    source = api.new_struct_p("WGPUShaderSourceWGSL *", code=api.to_c_string_view(code))
    source[0].chain.next, source[0].chain.sType = api.ffi.NULL, kind
    chained = api.ffi.cast("WGPUChainedStruct *", source)
    described = api.new_struct_p(
        "WGPUShaderModuleDescriptor *", nextInChain=chained, label=api.to_c_string_view("")
    )
    made = api.libf.wgpuDeviceCreateShaderModuleTrusted(device._internal, described, 0)
    if made == api.ffi.NULL:
        raise RuntimeError("it made no shader module")
    return api.GPUShaderModule("", made, device)
