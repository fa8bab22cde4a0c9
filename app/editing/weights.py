"""Edits of a convolution's matrix, and some to start from."""

from kernelgraph.graphs.nodekit.settings import Rows

_BINOMIAL = (1, 4, 6, 4, 1)
PRESETS: dict[str, Rows] = {
    "identity": ((0, 0, 0), (0, 1, 0), (0, 0, 0)),
    "sharpen": ((0, -1, 0), (-1, 5, -1), (0, -1, 0)),
    "outline": ((-1, -1, -1), (-1, 8, -1), (-1, -1, -1)),
    "emboss": ((2, 1, 0), (1, 1, -1), (0, -1, -2)),
    "blur 3 x 3": tuple(tuple(x * y / 16 for x in (1, 2, 1)) for y in (1, 2, 1)),
    "blur 5 x 5": tuple(tuple(x * y / 256 for x in _BINOMIAL) for y in _BINOMIAL),
    "motion blur": tuple(tuple(0.2 * (x == y) for x in range(5)) for y in range(5)),
}


def resized(rows: Rows, height: int, width: int) -> Rows:
    """Cut or padded with zeros about the centre, so that the picture does not move."""
    top, left = height // 2 - len(rows) // 2, width // 2 - len(rows[0]) // 2
    old = {(y + top, x + left): n for y, row in enumerate(rows) for x, n in enumerate(row)}
    return tuple(tuple(old.get((y, x), 0) for x in range(width)) for y in range(height))


def with_weight(rows: Rows, y: int, x: int, weight: float) -> Rows:
    return (*rows[:y], (*rows[y][:x], weight, *rows[y][x + 1 :]), *rows[y + 1 :])


def spelled(rows: Rows) -> list[list[float]]:
    """As a file has it."""
    return [[int(n) if abs(n) < 1e9 and n == int(n) else n for n in row] for row in rows]
