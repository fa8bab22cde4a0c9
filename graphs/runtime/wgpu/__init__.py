"""The device on Vulkan, Metal or Direct3D 12."""
