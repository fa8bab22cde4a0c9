"""Ranks named things by how well they match what was typed."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kernelgraph.graphs.nodekit.nodedef import NodeDef

# The settings that say what a node does, where others say how.
_DECIDING = ("operation", "mode", "curve")


@dataclass(frozen=True)
class Entry:
    name: str
    detail: str = ""
    synonyms: tuple[str, ...] = ()
    description: str = ""
    # What it stands for, where that is not its name.
    key: str = ""
    # A node with one of its choices made. Only its synonyms find it.
    is_variant: bool = False


def node_entries(definitions: Iterable[NodeDef]) -> list[Entry]:
    """Each node, and after it a variant for each choice that makes it do something else."""
    entries = []
    for each in definitions:
        variants = [
            variant_entry(each, name, choice)
            for name, setting in each.settings.items()
            if name in _DECIDING
            for choice in setting.choices
            if choice != setting.default
        ]
        taken = {_plain(word) for variant in variants for word in variant.synonyms}
        synonyms = tuple(word for word in each.synonyms if word not in taken)
        entries += [Entry(each.type, each.category, synonyms, each.plain_summary), *variants]
    return entries


def variant_entry(definition: NodeDef, setting: str, choice: str) -> Entry:
    name, key = f"{definition.type}: {choice}", f"{definition.type}:{setting}={choice}"
    return Entry(name, definition.category, (choice,), definition.plain_summary, key, True)


def search(entries: Sequence[Entry], typed: str) -> list[Entry]:
    """The matches, best first. Equal ones keep their order."""
    query = _plain(typed)
    if not query:
        return [entry for entry in entries if not entry.is_variant]
    scores = [(_score(entry, query), entry) for entry in entries]
    matches = [(score, entry) for score, entry in scores if score]
    # Guesses are shown only where nothing really contains the text.
    if any(score >= 4 for score, _ in matches):
        matches = [(score, entry) for score, entry in matches if score >= 3]
    return [entry for _, entry in sorted(matches, key=lambda match: -match[0])]


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())


def _score(entry: Entry, query: str) -> float:
    by_synonym = max((_match(_plain(word), query) for word in entry.synonyms), default=0)
    if entry.is_variant:
        return by_synonym * 0.84 * (by_synonym >= 6)
    by_text = 3 * (
        len(query) > 2 and f" {query}" in _plain(f". {entry.detail} {entry.description}")
    )
    return max(_match(_plain(entry.name), query), by_synonym * 0.85, by_text)


def _match(name: str, query: str) -> float:
    if name.replace(" ", "") == query.replace(" ", ""):
        return 10
    if name.startswith(query):
        return 8
    if f" {query}" in name:
        return 6
    if query in name:
        return 5
    matcher = difflib.SequenceMatcher(None, name, query)
    likeness = matcher.ratio() if matcher.quick_ratio() >= 0.7 else 0
    letters = iter(name)
    if name[:1] == query[0] and all(letter in letters for letter in re.sub(" ", "", query)):
        return 2 + likeness / 2
    return 1 + likeness if likeness >= 0.7 else 0
