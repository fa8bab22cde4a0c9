"""The immutable graph, its groups and its file format."""
