"""Which widget edits which kind of field."""

from kernelgraph.app.editing.fields import Field
from kernelgraph.app.editor.document import Document
from kernelgraph.app.editor.widgets.code_editor import CodeRow
from kernelgraph.app.editor.widgets.field_editor import FieldEditor
from kernelgraph.app.editor.widgets.knot_fields import CurvesField, RampField
from kernelgraph.app.editor.widgets.matrix_editor import MatrixEditor
from kernelgraph.app.editor.widgets.value_editors import (
    ChoiceEditor,
    CountsEditor,
    NumbersEditor,
    PathEditor,
    SizeEditor,
    TextEditor,
)
from kernelgraph.graphs.nodekit.settings import SettingKind

_EDITORS: dict[SettingKind, type[FieldEditor]] = {
    SettingKind.TEXT: TextEditor,
    SettingKind.PATH: PathEditor,
    SettingKind.CHOICE: ChoiceEditor,
    SettingKind.NUMBER: NumbersEditor,
    SettingKind.VALUE: NumbersEditor,
    SettingKind.COLOR: NumbersEditor,
    SettingKind.COUNTS: CountsEditor,
    SettingKind.SIZE: SizeEditor,
    SettingKind.CURVE: CurvesField,
    SettingKind.RAMP: RampField,
    SettingKind.MATRIX: MatrixEditor,
    SettingKind.CODE: CodeRow,
}


def editor_for(document: Document, field: Field) -> FieldEditor:
    return _EDITORS[field.kind](document, field)
