"""Runs a compiled graph, on OpenGL or on NumPy."""
