"""Edits as functions from graph to graph. Nothing here needs Qt."""
