"""The baked shader's kernels: why each stands apart, how it works, and its colour on the canvas."""

from collections.abc import Iterable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolBar,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from kernelgraph.app.editor.canvas.kernel_marks import CHIP_HEIGHT, CHIP_WIDTH, paint_chip
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.kernel_texts import extent_text, group_text, method_text, reason_text
from kernelgraph.app.editor.panels.panel import Link, Panel, add_tool
from kernelgraph.app.editor.theme import theme, tooltip
from kernelgraph.app.editor.widgets.labels import ElidedLabel, named

# Each column's share of the width.
_COLUMNS = {
    "Kernel": 0.18,
    "Why it stands apart": 0.29,
    "How it works": 0.25,
    "Group": 0.14,
    "Size": 0.14,
}
# The tooltip has the rest.
_MOST_LINES = 5
_CHIP = QSize(CHIP_WIDTH, CHIP_HEIGHT)


class Kernels(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        # At the side, as the panel is low and its rows are tall.
        bar = QToolBar(iconSize=QSize(16, 16), orientation=Qt.Orientation.Vertical)
        self.colouring = add_tool(bar, "Colour by &Kernel", "palette-outline", lambda: None, False)
        self.status = ElidedLabel()
        self.status.setContentsMargins(5, 3, 5, 3)
        self.list = named(_WrappingList(), "Kernels")
        self.list.itemClicked.connect(self._go)
        self.list.itemActivated.connect(self._go)
        row, beside = QHBoxLayout(), QVBoxLayout()
        beside.addWidget(self.status)
        beside.addWidget(self.list)
        row.addWidget(bar)
        row.addLayout(beside)
        self.column.addLayout(row)
        self.setFocusProxy(self.list)
        self._shown: object = None
        theme.changed.connect(self._refresh)

    def links(self, document: Document) -> Iterable[Link]:
        return [(document.shown.shader_changed, self._refresh)]

    def _refresh(self) -> None:
        shader, is_stale = self.document.shown.shader, self.document.shown.shader_is_stale
        self.list.setEnabled(not is_stale)
        self.status.setText(f"{'Stale' if shader else 'No kernels'}: the graph does not compile.")
        self.status.setVisible(is_stale)
        rows = self._rows()
        # Most edits change no kernel, and then the reader keeps their place.
        if (rows, theme.name) == self._shown:
            return
        self._shown = rows, theme.name
        self.list.clear()
        for index, cells in enumerate(rows):
            item = QTreeWidgetItem(self.list, cells)
            # A name that joins several, or leads into a group, may break there.
            item.setText(0, cells[0].replace("+", "+\u200b").replace(".", ".\u200b"))
            item.setIcon(0, self._swatch(index))
            for column, text in enumerate(cells):
                item.setToolTip(column, tooltip(text))

    def _rows(self) -> list[list[str]]:
        if self.document.shown.shader is None:
            return []
        plan = self.document.shown.shader.plan
        return [
            [k.name, reason_text(plan, k), method_text(plan, k), group_text(k), extent_text(k.size)]
            for k in plan.kernels
        ]

    def _swatch(self, index: int) -> QIcon:
        picture, icon = QPixmap(_CHIP * self.devicePixelRatioF()), QIcon()
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_chip(painter, QRectF(0, 0, CHIP_WIDTH, CHIP_HEIGHT), index)
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected, QIcon.Mode.Disabled):
            icon.addPixmap(picture, mode)
        return icon

    def _go(self, item: QTreeWidgetItem) -> None:
        document = self.document
        nodes = list(document.shown.kernel_nodes.values())[self.list.indexOfTopLevelItem(item)]
        document.reveal_flat(nodes & document.flat.nodes.keys())


class _WrappingList(QTreeWidget):
    """Its columns share the width, and its rows grow to hold their text."""

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setWordWrap(True)
        self.setIconSize(_CHIP)
        self.setHeaderLabels(list(_COLUMNS))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.header().setSectionsMovable(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_WrappedCells(self))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        for column, share in enumerate(_COLUMNS.values()):
            self.setColumnWidth(column, int(self.viewport().width() * share))
        self.scheduleDelayedItemsLayout()


class _WrappedCells(QStyledItemDelegate):
    def __init__(self, view: QTreeWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        """A tree asks without saying how wide the column is."""
        width = self._view.columnWidth(index.column())
        room = width - 10 - (CHIP_WIDTH + 6) * (index.column() == 0)
        text = self._view.fontMetrics().boundingRect(
            0, 0, max(room, 1), 0, Qt.TextFlag.TextWordWrap, index.data()
        )
        most = _MOST_LINES * self._view.fontMetrics().lineSpacing()
        return QSize(width, min(text.height(), most) + 8)
