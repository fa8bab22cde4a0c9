"""Runs SPIR-V, and HLSL that glslang has compiled to it. No other translator comes between."""

import math
import struct
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import NamedTuple

import vulkan as vk

from hosts.host import channels_and_type

_GENERAL, _ALL_STAGES = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_READ_AND_WRITE = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
_MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_COLOR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_WHOLE = vk.VkImageSubresourceRange(aspectMask=_COLOR, levelCount=1, layerCount=1)
_KINDS = {"f": "SFLOAT", "i": "SINT", "u": "UINT"}
# Copies both ways, uniforms, storage and indirect dispatches.
_BUFFER_USES = 0x1 | 0x2 | 0x10 | 0x20 | 0x100
# Copies both ways, sampling and storage.
_IMAGE_USES = 0xF


class _Buffer(NamedTuple):
    handle: object
    mapped: object


@cache
def _opened():
    about = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=about), None)
    # The kinds of GPU come before the CPU.
    physical = min(
        vk.vkEnumeratePhysicalDevices(instance),
        key=lambda each: vk.vkGetPhysicalDeviceProperties(each).deviceType,
    )
    memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
    memories = [memory.memoryTypes[at].propertyFlags for at in range(memory.memoryTypeCount)]
    # All that the manual asks of a device.
    features = vk.VkPhysicalDeviceFeatures(shaderStorageImageExtendedFormats=True)
    queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])
    info = vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue], pEnabledFeatures=features)
    device = vk.vkCreateDevice(physical, info, None)
    return device, vk.vkGetDeviceQueue(device, 0, 0), memories


def _format(pixel_format):
    channels, dtype = channels_and_type(pixel_format)
    sides = "".join(f"{letter}{8 * dtype.itemsize}" for letter in "RGBA"[:channels])
    return getattr(vk, f"VK_FORMAT_{sides}_{'UNORM' if dtype == 'u1' else _KINDS[dtype.kind]}")


def _extent(size):
    return vk.VkExtent3D(*(*size, 1)[:3])


def _region(size):
    layers = vk.VkImageSubresourceLayers(aspectMask=_COLOR, layerCount=1)
    return [vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=_extent(size))]


class Vulkan:
    def __init__(self):
        self.device, self.queue, self.memories = _opened()
        self.cleanup, self.pipelines = ExitStack(), {}
        self.pool = self.create("CommandPool")

    def close(self):
        self.cleanup.close()

    def create(self, kind, **fields):
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        made = getattr(vk, f"vkCreate{kind}")(self.device, info, None)
        self.cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def _back(self, kind, handle, wanted=0):
        needs = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.device, handle)
        index = next(
            at
            for at, flags in enumerate(self.memories)
            if needs.memoryTypeBits >> at & 1 and flags & wanted == wanted
        )
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(self.device, info, None)
        self.cleanup.callback(vk.vkFreeMemory, self.device, memory, None)
        getattr(vk, f"vkBind{kind}Memory")(self.device, handle, memory, 0)
        return memory

    @contextmanager
    def commands(self):
        info = vk.VkCommandBufferAllocateInfo(commandPool=self.pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, info)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(self.queue)

    def buffer(self, data):
        handle = self.create("Buffer", size=len(data), usage=_BUFFER_USES)
        mapped = vk.vkMapMemory(self.device, self._back("Buffer", handle, _MAPPED), 0, len(data), 0)
        mapped[:] = data
        return _Buffer(handle, mapped)

    def texture(self, size, pixel_format, data):
        image = self.create(
            "Image",
            imageType=len(size) - 1,
            format=_format(pixel_format),
            extent=_extent(size),
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=_IMAGE_USES,
        )
        self._back("Image", image)
        ready = vk.VkImageMemoryBarrier(
            dstAccessMask=_READ_AND_WRITE, newLayout=_GENERAL, image=image, subresourceRange=_WHOLE
        )
        with self.commands() as commands:
            barriers = 0, None, 0, None, 1, [ready]
            vk.vkCmdPipelineBarrier(commands, _ALL_STAGES, _ALL_STAGES, 0, *barriers)
            staged = self.buffer(data).handle
            vk.vkCmdCopyBufferToImage(commands, staged, image, _GENERAL, 1, _region(size))
        return image

    def read(self, held):
        if not held.format:
            return bytes(held.handle.mapped)
        channels, dtype = channels_and_type(held.format)
        staged = self.buffer(bytes(math.prod(held.size) * channels * dtype.itemsize))
        with self.commands() as commands:
            region = _region(held.size)
            vk.vkCmdCopyImageToBuffer(commands, held.handle, _GENERAL, staged.handle, 1, region)
        return bytes(staged.mapped)

    def compile(self, path, kernel):
        code = path.read_bytes()
        return self.create("ShaderModule", codeSize=len(code), pCode=code)

    def _of_buffer(self, kind, buffer):
        whole = vk.VkDescriptorBufferInfo(buffer=buffer.handle, range=len(buffer.mapped))
        return getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}_BUFFER"), {"pBufferInfo": [whole]}

    def _descriptor(self, entry, held):
        if entry["kind"] == "buffer":
            return self._of_buffer("STORAGE", held.handle)
        sources = entry.get("swizzle", "rgba").upper()
        swizzle = (getattr(vk, f"VK_COMPONENT_SWIZZLE_{c}".replace("1", "ONE")) for c in sources)
        view = self.create(
            "ImageView",
            image=held.handle,
            viewType=len(held.size) - 1,
            format=_format(held.format),
            components=vk.VkComponentMapping(*swizzle),
            subresourceRange=_WHOLE,
        )
        kind, sampler = "STORAGE_IMAGE" if entry["kind"] == "image" else "SAMPLED_IMAGE", None
        if "filter" in entry:
            filters = dict.fromkeys(("magFilter", "minFilter"), entry["filter"] == "linear")
            edges = {f"addressMode{a}": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE for a in "UVW"}
            kind, sampler = "COMBINED_IMAGE_SAMPLER", self.create("Sampler", **filters, **edges)
        info = vk.VkDescriptorImageInfo(sampler=sampler, imageView=view, imageLayout=_GENERAL)
        return getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}"), {"pImageInfo": [info]}

    def _pipeline(self, module, entry, descriptors):
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        bindings = [
            vk.VkDescriptorSetLayoutBinding(number, kind, 1, stage)
            for number, (kind, _) in descriptors.items()
        ]
        set_layout = self.create("DescriptorSetLayout", pBindings=bindings)
        layout = self.create("PipelineLayout", pSetLayouts=[set_layout])
        code = vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName=entry)
        info = vk.VkComputePipelineCreateInfo(stage=code, layout=layout)
        pipeline = vk.vkCreateComputePipelines(self.device, None, 1, [info], None)[0]
        self.cleanup.callback(vk.vkDestroyPipeline, self.device, pipeline, None)
        return set_layout, layout, pipeline

    def dispatch(self, module, kernel, bound, uniforms, groups):
        descriptors = {entry["binding"]: self._descriptor(entry, held) for entry, held in bound}
        if uniforms:
            descriptors[uniforms[0]] = self._of_buffer("UNIFORM", self.buffer(uniforms[1]))
        if count := kernel.get("group_count"):
            descriptors[count["binding"]] = (
                self._of_buffer("UNIFORM", self.buffer(struct.pack("4I", *groups, 0)))
                if count["register"].startswith("b")
                else self._of_buffer("STORAGE", groups.handle)
            )
        if module not in self.pipelines:
            self.pipelines[module] = self._pipeline(module, kernel["entry"], descriptors)
        set_layout, layout, pipeline = self.pipelines[module]
        sizes = [vk.VkDescriptorPoolSize(kind, 1) for kind, _ in descriptors.values()]
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
        chosen = vk.vkAllocateDescriptorSets(self.device, info)[0]
        for number, (kind, fields) in descriptors.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=chosen, dstBinding=number, descriptorCount=1, descriptorType=kind, **fields
            )
            vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        with self.commands() as commands:
            compute = vk.VK_PIPELINE_BIND_POINT_COMPUTE
            vk.vkCmdBindPipeline(commands, compute, pipeline)
            vk.vkCmdBindDescriptorSets(commands, compute, layout, 0, 1, [chosen], 0, None)
            if isinstance(groups, tuple):
                vk.vkCmdDispatch(commands, *groups)
            else:
                vk.vkCmdDispatchIndirect(commands, groups.handle.handle, 0)

    def barrier(self):
        every = vk.VkMemoryBarrier(srcAccessMask=_READ_AND_WRITE, dstAccessMask=_READ_AND_WRITE)
        with self.commands() as commands:
            barriers = 1, [every], 0, None, 0, None
            vk.vkCmdPipelineBarrier(commands, _ALL_STAGES, _ALL_STAGES, 0, *barriers)


class HlslOnVulkan(Vulkan):
    def compile(self, path, kernel):
        module = path.with_suffix(".spv")
        defines = {"IMAGE_FORMAT(format)": "[[spv::format_##format]]", **kernel["defines"]}
        flags = ["-D", "-V", "-Od", "-S", "comp", "-e", kernel["entry"], "-o", module]
        flags += (f"-D{name}={value}" for name, value in defines.items())
        done = subprocess.run(["glslangValidator", *flags, path], capture_output=True, text=True)
        assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout
        return super().compile(module, kernel)
