"""A buffer in the preview: as a table, a line plot or a point cloud."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTableView, QVBoxLayout, QWidget

from kernelgraph.app.editor.engine.results import Picture
from kernelgraph.app.editor.engine.storage import Lease
from kernelgraph.app.editor.preview.plot import Plot
from kernelgraph.app.editor.preview.points import Points
from kernelgraph.app.editor.widgets.field_editor import Menu
from kernelgraph.app.editor.widgets.labels import named
from kernelgraph.graphs.composites import leaves
from kernelgraph.graphs.datatypes import Array
from kernelgraph.graphs.runtime.elements import column_names, columns

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
# Qt measures a table in pixels, as 32-bit numbers.
_MOST_ROWS = 10_000_000
# From this length on, a row of plain numbers says more as a line than as the top of a table.
_PLOTTED_LENGTH = 100


class _Cells(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self.columns: list[Array] = []

    def show_columns(self, names: list[str], values: list[Array]) -> None:
        """With the same shape as before, the reader keeps their place."""
        is_alike = bool(names) and names == self.names and len(values[0]) == len(self.columns[0])
        if not is_alike:
            self.beginResetModel()
        self.names, self.columns = names, values
        if is_alike:
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, len(names) - 1))
        else:
            self.endResetModel()

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return min(len(self.columns[0]), _MOST_ROWS) if self.columns else 0

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.names)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        is_text = role == Qt.ItemDataRole.DisplayRole
        return str(self.columns[index.column()][index.row()]).lower() if is_text else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return self.data(_ROOT, role)
        return self.names[section] if orientation == Qt.Orientation.Horizontal else str(section)


class BufferView(QWidget):
    # For the probe: the number of an element.
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._picture: Picture | None = None
        self._cells = _Cells()
        self._parts: dict[str, slice] = {}
        self.modes, self.fields = Menu("Show the buffer as"), Menu("Field")
        self.modes.addItems(["Table", "Line plot", "Point cloud"])
        self.table, self.plot, self.points = named(QTableView(), "Elements"), Plot(), Points()
        self.table.setModel(self._cells)
        self.table.setTabKeyNavigation(False)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.clicked.connect(self._pick_cell)
        self.table.activated.connect(self._pick_cell)
        self.table.verticalHeader().sectionClicked.connect(self._pick)
        self.table.selectionModel().currentRowChanged.connect(self._nudge)
        self.plot.picked.connect(self._pick)
        self.points.picked.connect(self._pick)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self._pages = QStackedWidget()
        for page in (self.table, self.plot, self.points):
            self._pages.addWidget(page)
        row, column = QHBoxLayout(), QVBoxLayout(self)
        row.setContentsMargins(3, 2, 3, 4)
        row.setSpacing(3)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for menu in (self.modes, self.fields):
            row.addWidget(menu)
            menu.currentIndexChanged.connect(self._refresh)
        self._is_mode_chosen = False
        for chosen in (self.modes.currentIndexChanged, self.modes.activated):
            chosen.connect(self._keep_mode)
        column.addLayout(row)
        column.addWidget(self._pages)
        self.setFocusProxy(self.modes)

    @property
    def length(self) -> int:
        return len(self._cells.columns[0]) if self._cells.columns else 0

    def show_buffer(self, picture: Picture | None) -> None:
        if picture is self._picture:
            return
        self._picture = picture
        if picture is None or isinstance(picture.data, Lease):
            self._cells.show_columns([], [])
            return
        self._cells.show_columns(
            column_names(picture.element), columns(picture.data, picture.element)
        )
        parts, start = {}, 0
        for leaf in leaves(picture.element):
            parts[".".join(leaf.path) or "value"] = slice(start, start := start + leaf.type.size)
        if parts != self._parts:
            self._parts = parts
            self.fields.blockSignals(True)
            self.fields.clear()
            self.fields.addItems(list(parts))
            self.fields.blockSignals(False)
        if not self._is_mode_chosen:
            is_line = len(self._cells.columns) == 1 and self.length >= _PLOTTED_LENGTH
            self.modes.blockSignals(True)
            self.modes.setCurrentIndex(self._pages.indexOf(self.plot if is_line else self.table))
            self.modes.blockSignals(False)
        self._refresh()

    def mark(self, element: int | None) -> None:
        """Shows where the probe is."""
        had, self.plot.marker = self.plot.marker, element
        self.points.marker = element
        self.plot.update()
        self.points.update()
        if element is None and had is not None:
            self.table.clearSelection()
        elif element is not None and (element != had or not self.table.currentIndex().isValid()):
            column = max(self.table.currentIndex().column(), 0)
            self.table.setCurrentIndex(self._cells.index(element, column))

    def _pick(self, element: int) -> None:
        if self.length:
            self.picked.emit(min(max(element, 0), self.length - 1))

    def _pick_cell(self, index: QModelIndex) -> None:
        if index.row() != self.plot.marker:
            self._pick(index.row())

    def _nudge(self, index: QModelIndex) -> None:
        if self.plot.marker is not None and index.isValid():
            self._pick_cell(index)

    def _keep_mode(self) -> None:
        self._is_mode_chosen = True

    def _refresh(self) -> None:
        self._pages.setCurrentIndex(self.modes.currentIndex())
        page = self._pages.currentWidget()
        self.fields.setEnabled(page is not self.table and len(self._parts) > 1)
        if isinstance(page, Plot | Points) and self._cells.columns:
            page.show_columns(self._cells.columns[self._parts[self.fields.currentText()]])
