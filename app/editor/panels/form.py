"""A panel of labelled rows, built anew only when its outline changes."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFormLayout, QScrollArea, QWidget

from kernelgraph.app.editing.fields import Field
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.panels.panel import Link, Panel
from kernelgraph.app.editor.theme import theme
from kernelgraph.app.editor.widgets.text_boxes import Line
from kernelgraph.graphs.model.settings import SettingKind


def field_outline(field: Field) -> object:
    """What decides which widgets a field needs. They follow its value themselves."""
    count = len(field.numbers) * (field.kind not in (SettingKind.SIZE, SettingKind.COUNTS))
    choices = field.setting and field.setting.choices
    return field.node, field.name, field.kind, field.scalar, field.size, count, choices


class FormPanel(Panel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._area = QScrollArea(widgetResizable=True)
        self._area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.column.addWidget(self._area)
        self._outline: object = None
        theme.changed.connect(self.refresh)

    def links(self, document: Document) -> Iterable[Link]:
        return [(document.changed, self.refresh)]

    def outline(self) -> object:
        """Whatever calls for new rows when it changes."""
        raise NotImplementedError

    def fill(self, form: QFormLayout) -> None:
        raise NotImplementedError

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
        outline = (self.document, theme.name, self.outline())
        if outline == self._outline:
            return
        self._outline = outline
        page = QWidget()
        form = QFormLayout(page)
        form.setContentsMargins(10, 8, 10, 8)
        form.setVerticalSpacing(5)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fill(form)
        focus = QApplication.focusWidget()
        focused = focus.accessibleName() if focus and self.isAncestorOf(focus) else None
        # The edit that led here may have come from one of the old widgets, which is still at work.
        if old := self._area.takeWidget():
            old.setParent(self)
            old.hide()
            old.deleteLater()
        self._area.setWidget(page)
        page.show()
        stops = [
            widget
            for widget in page.findChildren(QWidget)
            if widget.accessibleName() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        ]
        self.setFocusProxy(stops[0] if stops else page)
        if focused is not None:
            next((each for each in stops if each.accessibleName() == focused), self).setFocus()
