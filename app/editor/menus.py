"""Every command, with its menu, keys and icon. The shortcut sheet is made from this too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from kernelgraph.app.catalogue import by_category
from kernelgraph.app.editor.canvas import commands, group_commands
from kernelgraph.app.editor.canvas.canvas import Canvas
from kernelgraph.app.editor.document import Pause
from kernelgraph.app.editor.help import show_shortcuts
from kernelgraph.app.editor.profiler.panel import ProfileView
from kernelgraph.app.editor.theme import THEMES, literal_label, theme
from kernelgraph.app.editor.widgets.pickers import relink_first
from kernelgraph.app.editor.widgets.popups import MenuKeys
from kernelgraph.app.editor.widgets.text_boxes import commit_typing
from kernelgraph.app.examples import example_names
from kernelgraph.graphs.model.graph import EXAMPLE_PREFIX
from kernelgraph.graphs.model.groups import GROUP

if TYPE_CHECKING:
    from kernelgraph.app.editor.window import Window

_TOOL_BAR = (
    *("New", "Open", "Save", "", "Undo", "Redo", "", "Add Node", "Add Image", "Add Comment", ""),
    *("Group", "Lay Out", "Fit All", "Find Node", "", "Export Shader", "Export Image"),
    "Run to Files",
)
_NODE_MENU = (
    *("View in Preview", "Thumbnail", "Mute", "Collapse", "Rename", "", "Copy", "Duplicate"),
    *("Add Comment", "", "Group", "Ungroup", "Enter Group", "Save Group to Library"),
    *("", "Cut Wires", "Delete", "Delete and Reconnect", "", "Help on Node"),
)
# Text boxes and other panels have their own use for these.
_SHARED_KEYS = ("Ctrl+A", "Ctrl+C", "Ctrl+X", "Ctrl+V", "Ctrl+F", "Ctrl+Del", "Ctrl+Backspace")


@dataclass(frozen=True)
class _Builder:
    """Adds commands to one menu."""

    menus: "Menus"
    menu: QMenu

    def always(
        self, text: str, run: Callable[[], object], keys: str = "", icon: str = ""
    ) -> QAction:
        action = self.menu.addAction(text)
        action.triggered.connect(lambda: run())
        return self.adopt(action, text, keys, icon)

    def adopt(self, action: QAction, text: str, keys: str, icon: str) -> QAction:
        self.menu.addAction(action)
        action.setShortcuts([QKeySequence(each) for each in keys.split()])
        name = text.replace("&", "").removesuffix("\u2026")
        action.setIconText(name)
        action.setToolTip(f"{name} ({keys.split()[0]})" if keys else name)
        if icon:
            theme.give_icon(action, icon)
        self.menus.actions[name] = action
        return action

    def on_canvas(
        self, text: str, run: Callable[[Canvas], object], keys: str = "", icon: str = ""
    ) -> QAction:
        action = self.always(text, partial(self.menus.run_on_canvas, run), keys, icon)
        if any(not key.startswith("Ctrl+") or key in _SHARED_KEYS for key in keys.split()):
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            self.menus.canvas_keys.append(action)
        self.menus.need_canvas.append(action)
        return action

    def on_selection(
        self, text: str, run: Callable[[Canvas], object], keys: str = "", icon: str = ""
    ) -> None:
        self.menus.need_selection.append(self.on_canvas(text, run, keys, icon))

    def switch(self, text: str, run: Callable[[bool], object], is_on: bool) -> QAction:
        action = self.always(text, lambda: run(action.isChecked()))
        action.setCheckable(True)
        action.setChecked(is_on)
        return action

    def within(self, title: str) -> "_Builder":
        return _Builder(self.menus, self.menu.addMenu(title))

    def gap(self) -> None:
        self.menu.addSeparator()


class Menus(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self.actions: dict[str, QAction] = {}
        self.canvas_keys: list[QAction] = []
        self.need_canvas: list[QAction] = []
        self.need_selection: list[QAction] = []
        self._menus: dict[str, QMenu] = {}
        fillers = {"&File": self._file, "&Edit": self._edit, "&Node": self._node}
        fillers |= {
            "&Group": self._group,
            "&Simulation": self._simulation,
            "&Profile": self._profile,
            "&Debug": self._debug,
        }
        for title, fill in (fillers | {"&View": self._view, "&Help": self._help}).items():
            self._menus[title[1:]] = window.menuBar().addMenu(title)
            fill(_Builder(self, self._menus[title[1:]]))
        bar = window.addToolBar("Tool Bar")
        bar.setObjectName("Tool Bar")
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        self._node_menu = QMenu(window)
        for holder, names in ((bar, _TOOL_BAR), (self._node_menu, _NODE_MENU)):
            for name in names:
                if name:
                    holder.addAction(self.actions[name])
                else:
                    holder.addSeparator()
        for menu in window.findChildren(QMenu):
            MenuKeys(menu)

    def run_on_canvas(self, run: Callable[[Canvas], object]) -> None:
        commit_typing()
        if canvas := self._window.tabs.canvas:
            with canvas.document.refusals():
                run(canvas)

    def enable(self) -> None:
        canvas = self._window.tabs.canvas
        for action in self.need_canvas:
            action.setEnabled(canvas is not None)
        for action in self.need_selection:
            action.setEnabled(canvas is not None and bool(canvas.document.selection))
        document = self._window.document
        for name in ("Delete", "Cut Wires") if canvas and document.selection.wires else ():
            self.actions[name].setEnabled(True)
        single = document.selection.single
        is_use = single is not None and document.graph.nodes[single].type == GROUP
        for name in ("Ungroup", "Enter Group"):
            self.actions[name].setEnabled(is_use)
        self.actions["Pause Computing"].setChecked(document.pause is not None)
        self.actions["Leave Group"].setEnabled(bool(document.level))
        is_open = bool(document.level) and not document.selection
        self.actions["Save Group to Library"].setEnabled(is_use or is_open)

    def open_node_menu(self, at: QPoint) -> None:
        self._node_menu.popup(at)

    def _file(self, add: _Builder) -> None:
        files = self._window.files
        add.always("&New", files.new, "Ctrl+N", "file-plus-outline")
        add.always("&Open\u2026", files.browse, "Ctrl+O", "folder-open-outline")
        self._recent = add.menu.addMenu("Open &Recent")
        self._recent.aboutToShow.connect(self._list_recent)
        examples = add.within("&Examples")
        for name in example_names():
            examples.always(f"{name} example", partial(files.open, EXAMPLE_PREFIX + name)).setText(
                name
            )
        add.always("Recover &Unsaved Work\u2026", self._window.recover)
        add.gap()
        add.on_canvas("&Save", lambda c: files.save(c.document), "Ctrl+S", "content-save-outline")
        add.on_canvas("Save &As\u2026", lambda c: files.save_as(c.document), "Ctrl+Shift+S")
        add.gap()
        add.on_canvas(
            "Export S&hader\u2026",
            lambda c: files.export_shader(c.document),
            "Ctrl+E",
            "code-braces",
        )
        add.on_canvas(
            "Export &Image\u2026",
            lambda c: files.export_image(c.document),
            "Ctrl+Shift+E",
            "image-move",
        )
        add.on_canvas(
            "Export Image Se&quence\u2026",
            lambda c: files.export_sequence(c.document),
            icon="filmstrip",
        )
        add.on_canvas(
            "Run to &Files\u2026",
            lambda c: files.run_to_files(c.document),
            "Ctrl+R",
            "folder-play-outline",
        )
        add.gap()
        add.on_canvas("&Close Tab", files.close, "Ctrl+W")
        add.always("&Quit", self._window.close, "Ctrl+Q")

    def _list_recent(self) -> None:
        self._recent.clear()
        files = self._window.files
        for path in files.recent:
            action = self._recent.addAction(literal_label(str(path)))
            action.triggered.connect(lambda _=False, path=path: files.open(path))
        if not files.recent:
            self._recent.addAction("None yet").setEnabled(False)

    def _edit(self, add: _Builder) -> None:
        histories = self._window.histories
        add.adopt(histories.createUndoAction(self, "&Undo"), "Undo", "Ctrl+Z", "undo")
        add.adopt(histories.createRedoAction(self, "&Redo"), "Redo", "Ctrl+Shift+Z Ctrl+Y", "redo")
        self._window.addActions(add.menu.actions())
        add.gap()
        add.on_selection("Cu&t", commands.cut, "Ctrl+X", "content-cut")
        add.on_selection("&Copy", commands.copy, "Ctrl+C", "content-copy")
        add.on_canvas("&Paste", commands.paste, "Ctrl+V", "content-paste")
        add.on_selection("&Duplicate", commands.duplicate, "Ctrl+D Shift+D", "content-duplicate")
        with_inputs = partial(commands.duplicate, keep_inputs=True)
        add.on_selection("Duplicate with &Inputs", with_inputs, "Ctrl+Shift+D")
        add.gap()
        add.on_selection("De&lete", commands.delete, "Del Backspace", "trash-can-outline")
        add.on_selection("Delete and R&econnect", commands.dissolve, "Ctrl+Del Ctrl+Backspace")
        add.on_selection("Cut &Wires", commands.disconnect, icon="link-variant-off")
        add.gap()
        add.on_canvas("Select &All", commands.select_all, "Ctrl+A")
        add.on_canvas("&Find Node\u2026", commands.find, "Ctrl+F", "magnify")

    def _node(self, add: _Builder) -> None:
        add.on_canvas(
            "&Add Node\u2026", commands.add_by_search, "Space Tab Shift+A", "plus-box-outline"
        )
        library = add.menu.addMenu("Add from &Library")
        for category, definitions in by_category().items():
            shelf = library.addMenu(category)
            for definition in definitions:
                shelf.addAction(definition.type, partial(self._window.add_node, definition.type))
        add.on_canvas("Add &Image\u2026", commands.add_images, "Ctrl+I", "image-plus")
        add.on_canvas("Relin&k Missing File\u2026", lambda c: relink_first(c, c.document))
        add.on_canvas("Add C&omment", commands.add_comment, "Ctrl+J", "comment-text-outline")
        add.gap()
        add.on_canvas("&View in Preview", commands.view_selected, "V", "eye-outline")
        add.on_canvas("View the Re&sult", lambda c: c.document.view(None), "Shift+V")
        add.on_selection(
            "&Thumbnail", partial(commands.toggle, flag="thumbnail"), "T", "image-outline"
        )
        add.on_selection("&Mute", partial(commands.toggle, flag="muted"), "M", "debug-step-over")
        add.on_selection(
            "&Collapse", partial(commands.toggle, flag="collapsed"), "H", "unfold-less-horizontal"
        )
        add.on_selection("&Rename", commands.rename, "F2", "rename-box")
        add.gap()
        add.on_canvas("La&y Out", commands.tidy, "Ctrl+L", "auto-fix")
        align = add.within("Ali&gn")
        for edge, key in {"left": "Left", "right": "Right", "top": "Up", "bottom": "Down"}.items():
            run = partial(commands.align, edge=edge)
            align.on_selection(f"Align &{edge.title()}", run, f"Alt+Shift+{key}")

    def _group(self, add: _Builder) -> None:
        add.on_selection("&Group", group_commands.group, "Ctrl+G", "group")
        add.on_canvas("&Ungroup", group_commands.ungroup, "Ctrl+Shift+G", "ungroup")
        add.gap()
        add.on_canvas("&Enter Group", group_commands.enter, "I", "login")
        add.on_canvas("&Leave Group", group_commands.leave, "U", "logout")
        add.gap()
        add.on_canvas("&Save Group to Library", group_commands.save_to_library, icon="bookshelf")
        add.always("Show the Library &Folder", group_commands.show_library)

    def _simulation(self, add: _Builder) -> None:
        transport = self._window.docks.preview.transport
        actions = [
            add.on_canvas("&Play or Pause", lambda _: transport.toggle(), "P", "play-pause"),
            add.on_canvas("&Step", lambda c: c.document.playback.step(), ".", "step-forward"),
            add.on_canvas(
                "&Reset", lambda c: c.document.playback.reset(), "Shift+P", "skip-backward"
            ),
        ]
        for action in actions:
            action.setShortcutContext(Qt.ShortcutContext.WindowShortcut)

    def _profile(self, add: _Builder) -> None:
        docks = self._window.docks

        def measure(view: ProfileView, _: Canvas) -> None:
            docks.go_to(docks.timeline)
            docks.timeline.views.setCurrentText(view.value)
            docks.timeline.measure(view)

        add.on_canvas(
            "Profile the &Baked Shader",
            partial(measure, ProfileView.COUNT),
            "Ctrl+P",
            "speedometer",
        )
        add.on_canvas(
            "Measure Each &Node", partial(measure, ProfileView.NODES), "Ctrl+Shift+P", "fire"
        )
        add.on_canvas("Get &Advice", partial(measure, ProfileView.ADVICE), icon="lightbulb-outline")
        add.on_canvas(
            "&Compare with NumPy", partial(measure, ProfileView.NUMPY), icon="scale-balance"
        )
        add.on_canvas("&Tune", partial(measure, ProfileView.TUNING), "Ctrl+Shift+T", "tune-variant")
        add.gap()
        timeline = docks.timeline
        add.menu.addActions(
            [timeline.timing, timeline.pinned, timeline.exporting, timeline.clearing]
        )

    def _debug(self, add: _Builder) -> None:
        debugger = self._window.docks.debugger
        for action, keys in (
            (debugger.probing, "Ctrl+Shift+B"),
            (debugger.finding_nan, "F7"),
            (debugger.checking, "F8"),
            (debugger.verifying, "F9"),
        ):
            self.need_canvas.append(add.adopt(action, action.text(), keys, ""))

    def _view(self, add: _Builder) -> None:
        window, docks = self._window, self._window.docks
        add.on_canvas("Fit &All", lambda c: c.fit(), "Home A", "fit-to-page-outline")
        add.on_canvas("Fit &Selection", lambda c: c.fit(c.document.selection), "F")
        add.on_canvas("Zoom &In", lambda c: c.zoom_by(1.25), "+ =", "magnify-plus-outline")
        add.on_canvas("Zoom &Out", lambda c: c.zoom_by(0.8), "-", "magnify-minus-outline")
        add.switch("&Minimap", window.show_minimap, window.has_minimap)
        add.adopt(docks.kernels.colouring, "Colour by Kernel", "Ctrl+Shift+K", "")
        add.gap()
        add.always("&Run Again", window.engine.refresh, "F5", "refresh")
        add.on_canvas("Pause Comp&uting", _toggle_pause, "Ctrl+F5").setCheckable(True)
        preview = docks.preview
        add.menu.addMenu("Pre&view").addActions(
            [preview.wipe, preview.marks, preview.fit, preview.actual_size]
        )
        add.gap()
        add.always("Go to &Canvas", window.focus_canvas, "Ctrl+0 F6")
        go_to = add.within("&Go to Panel")
        for key, (panel, dock) in zip("123456789KB", docks.of.items(), strict=True):
            go_to.always(f"Go to {dock.objectName()}", partial(docks.go_to, panel), f"Ctrl+{key}")
        add.always("&Next Tab", partial(window.tabs.step, 1), "Ctrl+Tab Ctrl+PgDown")
        add.always("Previous Ta&b", partial(window.tabs.step, -1), "Ctrl+Shift+Tab Ctrl+PgUp")
        add.gap()
        panels = add.within("&Panels")
        panels.menu.addActions([dock.toggleViewAction() for dock in docks.of.values()])
        panels.gap()
        panels.switch("Show &Title Bars, to Drag By", docks.set_rearranging, False)
        panels.always("&Reset Panels", docks.reset)
        themes, group = add.within("&Theme"), QActionGroup(self)
        for name in THEMES:
            use = partial(self._use_theme, name)
            group.addAction(themes.switch(f"&{name.title()}", use, name == theme.name))

    def _use_theme(self, name: str, is_on: bool) -> None:
        self._window.use_theme(name)

    def _help(self, add: _Builder) -> None:
        add.always("&Help on Node", self._window.show_help, "F1", "help-circle-outline")
        add.always("&Shortcuts", self.show_shortcuts, "Ctrl+/ Shift+F1", "keyboard-outline")

    def show_shortcuts(self) -> None:
        show_shortcuts(self._window, {title: _actions(menu) for title, menu in self._menus.items()})


def _toggle_pause(canvas: Canvas) -> None:
    canvas.document.set_pause(None if canvas.document.pause else Pause.CHOSEN)


def _actions(menu: QMenu) -> list[QAction]:
    return [action for each in (menu, *menu.findChildren(QMenu)) for action in each.actions()]
