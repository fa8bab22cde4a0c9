"""Reads and writes the data files that users bring."""
