"""The OpenGL 4.3 device."""
