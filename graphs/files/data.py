"""Any data file, chosen by its extension."""

import tokenize
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError
from kernelgraph.graphs.files import images
from kernelgraph.graphs.files.disk import reading, replacing
from kernelgraph.graphs.files.tables import read_table, write_table

READABLE = (*images.READABLE, ".npy", ".csv", ".tsv")
WRITABLE = (*images.WRITABLE, ".npy", ".csv")


@dataclass(frozen=True, eq=False)
class Data:
    array: Array
    color_space: str | None = None
    # For a table, the names of its columns, if it has any.
    heading: list[str] | None = None


def read_data(path: Path, by_name: bool = False) -> Data:
    match path.suffix.lower():
        case ".npy":
            return Data(_read_npy(path))
        case ".csv" | ".tsv":
            numbers, heading = read_table(path, by_name)
            return Data(numbers, heading=heading)
        case _:
            return Data(*images.read_image(path))


def _read_npy(path: Path) -> Array:
    with reading(path), path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, SyntaxError, tokenize.TokenError, MemoryError) as error:
            raise FileError(f"cannot read {path}: it is no array of numbers ({error})") from None


def writable_suffixes(noun: str) -> tuple[str, ...]:
    return {"volume": (".npy",), "buffer": (".npy", ".csv")}.get(noun, WRITABLE)


def check_writable(path: Path, noun: str = "image") -> None:
    if path.suffix.lower() not in (suffixes := writable_suffixes(noun)):
        what = "its name" if noun == "image" else f"the name of a {noun}'s file"
        raise FileError(f"cannot write {path}: {what} must end in one of {' '.join(suffixes)}")


def write_data(path: Path, array: Array) -> None:
    check_writable(path)
    match path.suffix.lower():
        case ".npy":
            with replacing(path) as draft, draft.open("wb") as file:
                np.save(file, array, allow_pickle=False)
        case ".csv":
            write_table(path, array)
        case _:
            images.write_image(path, array)
