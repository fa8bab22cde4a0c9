"""What the Export dialog has a worker do."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kernelgraph.app.compilation import Compilation
from kernelgraph.app.exporting import source_of, write_files
from kernelgraph.graphs.diagnostics import DataError, Error, Notice
from kernelgraph.graphs.export.target import File, Target
from kernelgraph.graphs.model.graph import Graph


@dataclass(frozen=True)
class ExportOrder:
    graph: Graph
    target: Target
    keywords: Mapping[str, bool]
    # The device whose tuned work groups are wanted.
    tuned_for: str | None
    file_name: str


@dataclass(frozen=True)
class Made:
    files: tuple[File, ...] = ()
    remarks: tuple[str, ...] = ()
    refusal: Error | None = None


def make(order: ExportOrder) -> Made:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        try:
            compilation, tuner = Compilation(order.graph), "Profile > Tune"
            source = source_of(compilation, order.keywords, order.file_name, order.tuned_for, tuner)
            files = tuple(order.target.files(source))
        except Error as error:
            return Made(refusal=error)
        except MemoryError:
            return Made(refusal=DataError("there is not enough memory for this graph's data"))
    return Made(files, tuple(str(each.message) for each in caught if each.category is Notice))


def write(path: Path, made: Made) -> Error | None:
    try:
        write_files(path, made.files)
    except Error as error:
        return error
    return None
