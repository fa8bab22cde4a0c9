"""Graphs, node definitions and the file format."""
