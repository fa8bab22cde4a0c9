"""Data that ships with the package: examples, icons and preview shaders."""
