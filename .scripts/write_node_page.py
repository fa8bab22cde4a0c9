"""Rewrites docs/nodes.md. A test fails while that page is out of date."""

from pathlib import Path

from kernelgraph.app.catalogue import reference_markdown

page = Path(__file__).parent.parent / "docs" / "nodes.md"
page.write_text(reference_markdown(), encoding="utf-8")
