"""The grid of a convolution's weights."""

import math
from functools import partial
from itertools import pairwise, product

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QSizePolicy, QWidget

from kernelgraph.app.editing.weights import PRESETS, resized, spelled, with_weight
from kernelgraph.app.editor.widgets.field_editor import FieldEditor, Menu
from kernelgraph.app.editor.widgets.labels import label
from kernelgraph.app.editor.widgets.number_field import NumberField
from kernelgraph.graphs.datatypes import Numbers, Scalar
from kernelgraph.graphs.nodekit.settings import MAX_MATRIX_SIDE, Rows

_CELL_WIDTH = 40


class _Sheet(QScrollArea):
    """As tall as its cells. It scrolls sideways where they are wider than the panel."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.page = QWidget()
        self.grid = QGridLayout(self.page)
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.grid.setSpacing(2)
        self.setWidget(self.page)

    def fit(self) -> None:
        needed, bar = self.grid.minimumSize(), self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(needed.height() + bar * (needed.width() > self.width()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()


class MatrixEditor(FieldEditor):
    def build(self) -> None:
        self._cells: dict[tuple[int, int], NumberField] = {}
        self._shape = (0, 0)
        # The weights as a drag of a side began, so that dragging back restores those cut off.
        self._before: tuple[object, Rows] = (None, ())
        self._sides = [self.number_field(name, Scalar.INT) for name in ("rows", "columns")]
        for axis, side in enumerate(self._sides):
            side.entered.connect(partial(self._resize, axis))
            self.grid.addWidget(label(side.accessibleName()), 0, 2 * axis)
            self.grid.addWidget(side, 0, 2 * axis + 1)
            self.grid.setColumnStretch(2 * axis + 1, 1)
        self._presets = Menu("preset")
        self._presets.setPlaceholderText("preset")
        self._presets.addItems(list(PRESETS))
        self._presets.textActivated.connect(self._choose)
        self.grid.addWidget(self._presets, 0, 4)
        self.grid.setColumnStretch(4, 3)
        self._sheet, self._sum = _Sheet(), label(role="dim")
        self.grid.addWidget(self._sheet, 1, 0, 1, 5)
        self.grid.addWidget(self._sum, 2, 0, 1, 5)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFocusProxy(self._sides[0])

    @property
    def _rows(self) -> Rows:
        rows: Rows = self.field.parsed or PRESETS["identity"]
        return rows

    def refresh(self) -> None:
        rows = self._rows
        if self._shape != (shape := (len(rows), len(rows[0]))):
            self._lay_out(*shape)
        for side, count in zip(self._sides, shape, strict=True):
            side.show_numbers(count)
        for y, x in product(*map(range, shape)):
            self._cells[y, x].show_numbers(rows[y][x])
        matches = (
            index for index, each in enumerate(PRESETS.values()) if each == self.field.parsed
        )
        self._presets.setCurrentIndex(next(matches, -1))
        self._sum.setText(f"sum {round(math.fsum(map(math.fsum, rows)), 12):g}")

    def _lay_out(self, height: int, width: int) -> None:
        """Spare cells are hidden and kept, as one may be at work on the edit that led here."""
        self._shape = height, width
        shown = list(product(range(height), range(width)))
        for y, x in shown:
            if (y, x) not in self._cells:
                cell = self._cells[y, x] = self.number_field(f"row {y + 1} column {x + 1}")
                cell.setMinimumWidth(_CELL_WIDTH)
                cell.setAlignment(Qt.AlignmentFlag.AlignCenter)
                cell.entered.connect(partial(self._enter, y, x))
                self._sheet.grid.addWidget(cell, y, x)
        for (y, x), cell in self._cells.items():
            cell.setVisible(y < height and x < width)
            cell.setStyleSheet("font-weight: bold" * ((y, x) == (height // 2, width // 2)))
        for first, second in pairwise([self._presets, *(self._cells[at] for at in shown)]):
            QWidget.setTabOrder(first, second)
        self._sheet.fit()

    def _resize(self, axis: int, typed: Numbers, drag: object) -> None:
        if not typed:
            return
        if drag is None or drag is not self._before[0]:
            self._before = drag, self._rows
        sides = list(self._shape)
        wanted = typed if len(typed) == 2 else (*sides[:axis], typed[0], *sides[axis + 1 :])
        height, width = (round(min(MAX_MATRIX_SIDE, max(1, side))) for side in wanted)
        self.commit(spelled(resized(self._before[1], height, width)), drag)

    def _enter(self, y: int, x: int, typed: Numbers, drag: object) -> None:
        """Several numbers go on along the row, and into the next."""
        rows = self._rows
        places = [at for at in product(*map(range, self._shape)) if at >= (y, x)]
        for (row, column), number in zip(places, typed or (0,), strict=False):
            rows = with_weight(rows, row, column, number)
        self.commit(spelled(rows), drag)

    def _choose(self, name: str) -> None:
        self.commit(spelled(PRESETS[name]))
