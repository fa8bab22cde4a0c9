"""The algebra of GLSL's small matrices."""

from functools import reduce
from operator import add
from typing import Annotated

from kernelgraph.graphs.composites import matrix_type
from kernelgraph.graphs.datatypes import Scalar
from kernelgraph.graphs.diagnostics import NodeError
from kernelgraph.graphs.ir.expr import Expr
from kernelgraph.graphs.ir.functions import join
from kernelgraph.graphs.ir.values import Bundle, Value, flatten, partwise
from kernelgraph.graphs.nodekit.nodedef import default, node
from kernelgraph.graphs.nodekit.ports import Accepts

Matrix = Annotated[Bundle, Accepts((), own_size=True, composites=("matrix",))]
Factor = Annotated[Expr | Bundle, Accepts((Scalar.FLOAT,), own_size=True, composites=("matrix",))]


def _from_columns(columns: list[Expr]) -> Bundle:
    return Bundle(matrix_type(columns[0].type.size, len(columns)), tuple(columns))


@node("Struct", "matrix multiply", "transform point", "rotate", "matrix product")
def matrix_times(matrix: Matrix, by: Factor = default(1)) -> Value:
    """A matrix times a number, a column vector or another matrix."""
    if isinstance(by, Expr) and by.type.size == 1:
        return partwise(lambda column: column * by, matrix)
    columns, rows = flatten(matrix), flatten(by)[0].type.size
    if rows != len(columns):
        raise NodeError(f"{matrix.type} has {len(columns)} columns, and {by.type} has {rows} rows")
    products = [
        reduce(add, (column * vector[index] for index, column in enumerate(columns)))
        for vector in flatten(by)
    ]
    return products[0] if isinstance(by, Expr) else _from_columns(products)


@node("Struct", "flip matrix")
def matrix_transpose(matrix: Matrix) -> Value:
    """The matrix with its rows as columns."""
    rows = range(matrix.type.shape[0])
    return _from_columns([join(*(column[row] for column in flatten(matrix))) for row in rows])


def _square(matrix: Bundle) -> list[list[Expr]]:
    rows, columns = matrix.type.shape
    if rows != columns:
        raise NodeError(f"it takes a square matrix, not {matrix.type}")
    return [[column[row] for column in flatten(matrix)] for row in range(rows)]


def _cofactor(cells: list[list[Expr]], row: int, column: int) -> Expr:
    rest = [line[:column] + line[column + 1 :] for line in cells[:row] + cells[row + 1 :]]
    return -_determinant(rest) if (row + column) % 2 else _determinant(rest)


def _determinant(cells: list[list[Expr]]) -> Expr:
    if len(cells) == 1:
        return cells[0][0]
    terms = [cell * _cofactor(cells, 0, column) for column, cell in enumerate(cells[0])]
    return reduce(add, terms)


@node("Struct", "det")
def determinant(matrix: Matrix) -> Expr:
    """The determinant of a square matrix."""
    return _determinant(_square(matrix))


@node("Struct", "invert matrix")
def matrix_inverse(matrix: Matrix) -> Value:
    """The inverse of a square matrix. Where there is none, it is not finite."""
    cells = _square(matrix)
    sides = range(len(cells))
    columns = [join(*(_cofactor(cells, column, row) for row in sides)) for column in sides]
    return _from_columns([column / _determinant(cells) for column in columns])
