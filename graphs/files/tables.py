"""CSV files: a row of numbers for each row of pixels, or for each element of a buffer."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.diagnostics import FileError, quoted
from kernelgraph.graphs.files.disk import read_text, write_text

# Each with its line number.
_Rows = list[tuple[int, list[str]]]
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_TRUTHS = {"true": "1", "false": "0"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0]+[!?]?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def read_table(path: Path, by_name: bool = False) -> tuple[Array, list[str]]:
    """The numbers, and the names of their columns if a row just above has as many.

    A caller that picks columns `by_name` is spared those that hold only text.
    """
    rows, delimiter = _rows(path)
    heading: list[str] = []
    # Titles and column names hold no number.
    while rows and not any(map(_is_value, rows[0][1])):
        _, heading = rows.pop(0)
    if not rows:
        raise FileError(f"{path}: there are no rows of numbers in it")
    if by_name and heading:
        rows, heading = _without_labels(rows, heading)
    _check_marks(path, rows, delimiter)
    first_line, first = rows[0]
    steps = [after[0] - before[0] for before, after in pairwise(rows)]
    # In one column, an empty cell looks like an empty line.
    if len(first) == 1 and len(set(steps)) > 1:
        line = rows[steps.index(max(steps))][0] + 1
        raise FileError(f"{path}, line {line}: a value is missing")
    for line, cells in rows:
        if len(cells) != len(first):
            raise FileError(
                f"{path}, line {line}: {len(cells)} values, but line {first_line} has {len(first)}"
            )
        for cell in cells:
            if not _NUMBER.fullmatch(_plain(cell)):
                raise FileError(f"{path}, line {line}: {quoted(cell)} is not a number")
    numbers = np.array([[float(_plain(cell)) for cell in cells] for _, cells in rows])
    return numbers, heading if len(heading) == len(first) else []


def _without_labels(rows: _Rows, heading: list[str]) -> tuple[_Rows, list[str]]:
    labels = {
        column
        for column in range(len(heading))
        if not any(_is_value(cell) for _, cells in rows for cell in cells[column : column + 1])
    }

    def kept(cells: list[str]) -> list[str]:
        return [cell for column, cell in enumerate(cells) if column not in labels]

    return [(line, kept(cells)) for line, cells in rows], kept(heading)


def _is_value(cell: str) -> bool:
    """A failed formula counts, or its row would pass for a title or a comment."""
    return bool(_NUMBER.fullmatch(_plain(cell)) or _SPREADSHEET_ERROR.fullmatch(cell))


def _plain(cell: str) -> str:
    return _TRUTHS.get(cell.lower()) or cell.replace(",", ".").replace("\u2212", "-")


def _rows(path: Path) -> tuple[_Rows, str]:
    """The rows that hold anything, with their line numbers."""
    lines = read_text(path).splitlines()
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    delimiter = next(
        (mark for mark in ";\t|," if mark in last), " " if " " in last.strip() else ","
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and (_is_value(cells[0]) or not cells[0].startswith("#")):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise FileError(f"{path}, line {reader.line_num}: {error}") from None
    return rows, delimiter


def _check_marks(path: Path, rows: _Rows, delimiter: str) -> None:
    """Refuses to guess whether 1,234 is about one or about a thousand."""
    marked = {
        mark: [(line, cell) for line, cells in rows for cell in cells if mark in cell]
        for mark in ".,"
    }
    doubtful = marked[","] or (marked["."] if delimiter == ";" else [])
    mixed = marked[","] and marked["."]
    if mixed or (doubtful and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in doubtful)):
        line, cell = doubtful[0]
        raise FileError(
            f"{path}, line {line}: {quoted(cell)} could have a decimal mark or a thousands mark; "
            "save the file with decimal points, commas between values and no thousands marks"
        )


def write_table(path: Path, values: Array) -> None:
    if values.ndim != 2:
        raise FileError(
            f"cannot write {path}: a CSV file holds one channel, and this output has "
            f"{values.shape[2]}; use .npy, or a one-channel format"
        )
    if values.dtype == np.uint8:
        values = values / np.float32(255)  # what reading the file back must give
    write_text(path, "".join(",".join(row) + "\n" for row in values.astype(str)))


def write_columns(path: Path, names: Sequence[str], columns: Sequence[Array]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if len(names) > 1:
        # A spreadsheet would run a name that starts like a formula.
        writer.writerow("'" * (name[:1] in "=+-@#" or _is_value(name)) + name for name in names)
    numbers = (
        column.astype(np.uint8) if column.dtype == np.bool_ else column for column in columns
    )
    writer.writerows(zip(*(column.astype(str) for column in numbers), strict=True))
    write_text(path, text.getvalue())
