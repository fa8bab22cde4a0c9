"""Computes pictures on other threads, so that the window never waits."""
