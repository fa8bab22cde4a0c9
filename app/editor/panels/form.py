"""A panel of labelled rows, built anew only when its outline changes."""

from collections.abc import Callable, Iterable
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFormLayout, QScrollArea, QWidget

from kernelgraph.app.editing.fields import Field
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.panel import Link, Panel
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.text_boxes import Line
from kernelgraph.graphs.nodekit.settings import SettingKind


def field_outline(field: Field) -> object:
    """What decides which widgets a field needs. They follow its value themselves."""
    count = len(field.numbers) * (field.kind not in (SettingKind.SIZE, SettingKind.COUNTS))
    choices = field.setting and field.setting.choices
    return field.node, field.name, field.kind, field.scalar, field.size, count, choices


def _widgets_in(form: QFormLayout, row: int) -> set[QWidget]:
    items = (form.itemAt(row, role) for role in QFormLayout.ItemRole)
    return {widget for item in items if item and (widget := item.widget())}


class FormPanel(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.column.addWidget(self._area)
        self._outline: object = None
        self._tail: object = None
        self._head_rows = 0
        theme.changed.connect(self.refresh)

    def links(self, document: Document) -> Iterable[Link]:
        return [(document.changed, self.refresh)]

    def outline(self) -> object:
        """Whatever calls for new rows when it changes."""
        raise NotImplementedError

    def fill(self, form: QFormLayout) -> None:
        raise NotImplementedError

    def tail_outline(self) -> object:
        """Whatever calls for new last rows. Those above them, and any typing there, stay."""
        return None

    def fill_tail(self, form: QFormLayout) -> None:
        pass

    def line(self, name: str, text: str, use: Callable[[str], None]) -> Line:
        line, document = Line(name, text), self.document

        def finish() -> None:
            if line.isModified():
                typed = line.text()
                line.setText(text)
                with document.refusals():
                    use(typed)

        line.editingFinished.connect(finish)
        return line

    def refresh(self) -> None:
        outline, tail = (
            (self.document, self.document.level, theme.name, self.outline()),
            self.tail_outline(),
        )
        keeps_page = outline == self._outline
        if keeps_page and tail == self._tail:
            return
        self._outline, self._tail = outline, tail
        focus = QApplication.focusWidget()
        focused = focus.accessibleName() if focus and self.isAncestorOf(focus) else None
        page = self._renew_tail() if keeps_page else self._renew_page()
        stops = [
            widget
            for widget in page.findChildren(QWidget)
            if widget.accessibleName() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        ]
        self.setFocusProxy(stops[0] if stops else page)
        for first, second in pairwise(stops if keeps_page else ()):
            QWidget.setTabOrder(first, second)
        if focused is not None and focus not in stops:
            next((each for each in stops if each.accessibleName() == focused), self).setFocus()

    def _renew_page(self) -> QWidget:
        page = QWidget()
        form = self.form = QFormLayout(page)
        form.setContentsMargins(10, 8, 10, 8)
        form.setVerticalSpacing(5)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fill(form)
        self._head_rows = form.rowCount()
        self.fill_tail(form)
        if old := self._area.takeWidget():
            self._retire(old)
        self._area.setWidget(page)
        page.show()
        return page

    def _renew_tail(self) -> QWidget:
        # The page may not be in the area yet: the old one applies its typing as it goes.
        form, page = self.form, self.form.parentWidget()
        assert page is not None
        for row in reversed(range(self._head_rows, form.rowCount())):
            for old in _widgets_in(form, row):
                self._retire(old)
            form.removeRow(row)
        self.fill_tail(form)
        # Qt would show them only later, and till then they could not take the focus.
        for row in range(self._head_rows, form.rowCount()):
            for widget in _widgets_in(form, row):
                widget.show()
        return page

    def _retire(self, old: QWidget) -> None:
        # The edit that led here may have come from one of the old widgets, which is still at work.
        old.setParent(self)
        old.hide()
        old.deleteLater()
