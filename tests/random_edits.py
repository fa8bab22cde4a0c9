"""Random edits, made as a user makes them: with the mouse and the keys."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication, QLineEdit

from driver import CTRL, RIGHT, SHIFT, enter, press, spin
from kernelgraph.app.editor.widgets.code_editor import CodeWindow
from kernelgraph.graphs.nodekit.settings import SettingKind
from kernelgraph.nodes import LIBRARY

COMMON = ["add", "mix", "swizzle", "combine", "split", "convert", "constant", "parameter", "write"]
TYPED = ["0,5", "1/3", "2", "-1e-20", "1; 0; 0", "1; 2", "true", "xy", "bgra", "nonsense"]
KEYS = ["M", "H", "T", "Ctrl+D", "Ctrl+Shift+D", "Ctrl+Right", "Alt+Shift+Up", "Ctrl+L", "Ctrl+V"]
MOST_NODES = 24


class RandomUser:
    def __init__(self, editor, random):
        self.editor, self.random = editor, random

    def act(self):
        """One gesture, which may be refused or change nothing."""
        editor = self.editor
        editor.canvas.setFocus()
        editor.canvas.zoom_by(1 / editor.canvas.zoom)
        gestures = [self.add, self.wire, self.wire, self.wire, self.move, self.insert, self.stroke]
        gestures += [self.scrub, self.type, self.choose, self.key, self.key, self.name, self.delete]
        gestures.append(self.pick_wire)
        if len(editor.nodes) > MOST_NODES:
            gestures = [self.delete]
        self.random.choice(gestures if len(editor.nodes) > 3 else [self.add])()
        if popup := QApplication.activePopupWidget():
            popup.close()
        if isinstance(QApplication.focusWidget(), QLineEdit):
            press("Esc")
        for window in editor.canvas.findChildren(CodeWindow):
            if window.isVisible():
                window.close()
                spin(50)
                editor.activate()

    def _point(self):
        return QPointF(self.random.uniform(-200, 1500), self.random.uniform(-400, 700))

    def _node(self):
        return self.random.choice(sorted(self.editor.nodes))

    def _socket(self, is_output):
        scene = self.editor.canvas.model
        pins = [s for item in scene.nodes.values() for s in item.form.pins if s[2] == is_output]
        return scene.socket_point(self.random.choice(sorted(pins))) if pins else self._point()

    def _wire(self):
        wires = sorted(self.editor.canvas.model.wires)
        return self.editor.wire(*self.random.choice(wires)[:2]) if wires else self._point()

    def _field(self, *kinds):
        slots = [
            (key, slot.field.name, slot.index)
            for key, item in sorted(self.editor.canvas.model.nodes.items())
            for slot in item.form.slots
            if slot.field.kind in kinds
        ]
        if not slots:
            return self._point()
        self.editor.select((chosen := self.random.choice(slots))[0])
        return self.editor.field(*chosen)

    def _search(self):
        if QApplication.activePopupWidget():
            enter(self.random.choice(self.random.choice([COMMON, sorted(LIBRARY)])))

    def add(self):
        if self.editor.nodes and self.random.random() < 0.6:
            self.editor.drag(self._socket(True), self._point())
        else:
            self.editor.canvas.centre(self._point())
            press("Space")
        self._search()

    def wire(self):
        self.editor.drag(*self.random.sample([self._socket(True), self._socket(False)], 2))

    def move(self):
        self.editor.select(key := self._node())
        self.editor.drag(self.editor.title(key), self._point())

    def insert(self):
        self.editor.select(key := self._node())
        self.editor.drag(self.editor.title(key), self._wire())

    def stroke(self):
        at, reach = self._wire(), QPointF(6, 20)
        self.editor.drag(
            at - reach, at + reach, button=RIGHT, keys=self.random.choice([CTRL, SHIFT])
        )

    def pick_wire(self):
        self.editor.click(self._wire(), keys=SHIFT)
        press(self.random.choice(["Del", "Ctrl+Del", "Ctrl+X", "Ctrl+D", "Esc"]))

    def scrub(self):
        at = self._field(SettingKind.VALUE)
        self.editor.drag(at, *(at + QPointF(self.random.randint(10, 90), 0) for _ in range(3)))

    def type(self):
        self.editor.click(self._field(SettingKind.VALUE, SettingKind.TEXT))
        if isinstance(QApplication.focusWidget(), QLineEdit):
            enter(self.random.choice(TYPED))

    def choose(self):
        self.editor.click(self._field(SettingKind.CHOICE))
        if menu := QApplication.activePopupWidget():
            self.random.choice(menu.actions()).trigger()

    def key(self):
        self.editor.select(self._node(), self._node())
        press("Ctrl+C", self.random.choice([*KEYS, "Ctrl+J"]))

    def name(self):
        self.editor.select(self._node())
        press("F2")
        enter(self.random.choice(["float", "a b", "亮度", "2x", "main", "x" * 70]))

    def delete(self):
        faulty = [fault.node for fault in self.editor.document.checked.diagnostics]
        self.editor.select(self.random.choice(faulty) if faulty else self._node())
        press(self.random.choice(["Del", "Ctrl+Del", "Ctrl+X"]))
