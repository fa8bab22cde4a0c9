"""Calls from Python that repeat, and the data that stays on a backend between them."""
