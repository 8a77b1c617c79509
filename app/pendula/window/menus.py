"""The menu bar, and with it every shortcut."""

import sys
import tomllib
from collections.abc import Callable
from functools import partial
from importlib.resources.abc import Traversable
from typing import NamedTuple

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QMenu, QMessageBox, QWidget

from pendula.experiment import catalogue
from pendula.views.camera import Camera
from pendula.views.text import one_line
from pendula.window.export.screenshots import copy_view, export_model
from pendula.window.export.table import export_table
from pendula.window.panes.control import choose_controller, reload_controller
from pendula.window.panes.editor import Editor, templates
from pendula.window.panes.viewport import Viewport
from pendula.window.state.documents import Documents, recent
from pendula.window.state.lecture import Lecture
from pendula.window.widgets.basic import without_mnemonics

CAMERAS = {
    "&Front": ("F", Camera(0, 0)),
    "&Side": ("S", Camera(90, 0)),
    "&Top": ("T", Camera(0, 90)),
}
INSTRUMENTS = (
    ("&Plots", "Plots", "Alt+1"),
    ("&Lyapunov Exponents", "Lyapunov", "Alt+2"),
    ("Poincaré &Section", "Section", "Alt+3"),
    ("&Bifurcation Diagram", "Bifurcation", "Alt+4"),
    ("Normal &Modes", "Modes", "Alt+5"),
    ("&Fit to a Recording", "Fit", "Alt+6"),
)
MOUSE = {
    "Drag a body": "Pose it; flick to throw",
    "Right-drag a body": "Shove it in flight",
    "← and →": "Push by hand, where a system has inputs",
    "Drag elsewhere": "Orbit",
    "Right-drag or Shift-drag": "Pan",
    "Wheel": "Zoom",
    "On a map: wheel, Shift-drag, right-drag": "Zoom, zoom to a box, pan",
    "On a map: click": "Run that pixel; click again to open it",
}


def _title(file: Traversable) -> str:
    return str(tomllib.loads(file.read_text("utf-8"))["title"])


class Controls(NamedTuple):
    """The parts and commands of the main window that the menus use."""

    documents: Documents
    lecture: Lecture
    viewport: Viewport
    editor: Editor
    side: QWidget
    plots: QDockWidget
    browse: Callable[[], None]
    screenshot: Callable[[], None]
    record: Callable[[], None]
    toggle_map: Callable[[], None]
    toggle_plots: Callable[[], None]
    show_about: Callable[[], None]
    show_instrument: Callable[[str], None]
    present: Callable[[bool], None]
    is_presenting: Callable[[], bool]


class Menus:
    def __init__(self, window: QMainWindow, controls: Controls) -> None:
        self.window, self.controls, self.session = window, controls, controls.documents.session
        for title, fill in (
            ("&File", self._file), ("&Edit", self._edit), ("&Scene", self._scene),
            ("&Play", self._play), ("&View", self._view), ("&Instruments", self._instruments),
            ("&Control", self._control), ("&Help", self._help),
        ):  # fmt: skip
            bar = window.menuBar()
            assert bar
            menu = QMenu(title, bar)
            bar.addMenu(menu)
            fill(menu)

    def add(
        self,
        menu: QMenu,
        text: str,
        action: Callable[[], object],
        keys: str = "",
        checked: Callable[[], bool] | None = None,
    ) -> QAction:
        made = QAction(text, menu)
        made.setMenuRole(
            QAction.MenuRole.NoRole
        )  # or macOS would take "About This Scene" for the application's
        made.setShortcut(QKeySequence(keys))
        made.triggered.connect(lambda: action())
        menu.addAction(made)
        if keys:
            self.window.addAction(made)  # so that it works while the menu bar is hidden
        if checked:
            made.setCheckable(True)
            menu.aboutToShow.connect(lambda: made.setChecked(checked()))
        return made

    def _flag(self, menu: QMenu, text: str, keys: str, name: str) -> None:
        def is_on() -> bool:
            return bool(getattr(self.session.experiment.view, name))

        self.add(menu, text, lambda: self.session.edit("view", name, not is_on()), keys, is_on)

    def _submenu(self, menu: QMenu, title: str) -> QMenu:
        made = QMenu(title, menu)
        menu.addMenu(made)
        return made

    def _file(self, menu: QMenu) -> None:
        window, controls, documents = self.window, self.controls, self.controls.documents
        self.add(menu, "&Open…", documents.open, "Ctrl+O")
        self.add(menu, "Open Recordin&g…", documents.recordings.open, "Ctrl+D")
        self.add(menu, "Open &Folder as Lecture…", documents.open_folder, "Ctrl+Shift+O")
        recents = self._submenu(menu, "Open &Recent")

        def list_recent() -> None:
            recents.clear()
            for path in recent():
                self.add(
                    recents, without_mnemonics(path.name), partial(documents.open, path)
                ).setStatusTip(str(path))

        recents.aboutToShow.connect(list_recent)
        self.add(menu, "&Save", documents.save, "Ctrl+S")
        self.add(menu, "Save &As…", lambda: documents.save(ask=True), "Ctrl+Shift+S")
        menu.addSeparator()
        self.add(menu, "Scree&nshot…", controls.screenshot, "F12")
        self.add(menu, "&Copy View", lambda: copy_view(controls.viewport), "Ctrl+Shift+C")
        self.add(menu, "Recor&d…", controls.record, "Ctrl+R")
        self.add(menu, "Export 3D &Model…", lambda: export_model(window, self.session))
        self.add(menu, "&Export Run as CSV…", lambda: export_table(window, self.session), "Ctrl+E")
        menu.addSeparator()
        self.add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _edit(self, menu: QMenu) -> None:
        self.add(menu, "&Undo", self.controls.documents.undo, "Ctrl+Z")
        self.add(menu, "&Redo", self.controls.documents.redo, "Ctrl+Shift+Z")

    def _scene(self, menu: QMenu) -> None:
        open_source = self.controls.documents.open_source
        self.add(menu, "&Browse Scenes…", self.controls.browse, "Ctrl+B")
        menu.addSeparator()
        for title, source in catalogue.featured_presets().items():
            self.add(menu, title, partial(open_source, source))
        for number, name in enumerate(
            (name for name in catalogue.scene_names() if name not in catalogue.gallery()), 1
        ):
            self._add_scene(menu, name, f"Ctrl+{number}" if number < 10 else "")
        menu.addSeparator()
        for subject, names in catalogue.by_subject().items():
            group = self._submenu(menu, subject)
            for name in sorted(names, key=catalogue.title):
                self._add_scene(group, name)
            group.addSeparator()
            for name in filter(catalogue.presets, names):
                presets = self._submenu(group, f"{catalogue.title(name)} presets")
                for preset, file in catalogue.presets(name).items():
                    self.add(presets, _title(file), partial(open_source, f"{name}:{preset}"))
        menu.addSeparator()
        self.add(menu, "&New System…", self.controls.editor.new, "Ctrl+N")
        begun = self._submenu(menu, "New from &Template")
        for title in templates():
            self.add(begun, title, partial(self.controls.editor.new, title))
        self.add(menu, "&Edit This System…", self.controls.editor.edit, "Ctrl+I")

    def _add_scene(self, menu: QMenu, name: str, keys: str = "") -> None:
        open_it = partial(self.controls.documents.open_source, name)
        self.add(menu, catalogue.title(name), open_it, keys, partial(self._is_open, name))

    def _instruments(self, menu: QMenu) -> None:
        for text, title, key in INSTRUMENTS:
            self.add(menu, text, partial(self.controls.show_instrument, title), key)

    def _control(self, menu: QMenu) -> None:
        window, session = self.window, self.session
        choose = self.add(menu, "&Python Controller…", lambda: choose_controller(window, session))
        reload = self.add(menu, "&Reload Controller", lambda: reload_controller(session), "F5")

        def refresh() -> None:
            choose.setEnabled(session.experiment.loop is not None)
            reload.setEnabled(session.experiment.controller is not None)

        session.changed.connect(refresh)

    def _is_open(self, name: str) -> bool:
        return self.session.experiment.name == name

    def _play(self, menu: QMenu) -> None:
        session = self.session
        self.add(menu, "&Play or Pause", lambda: session.set_playing(not session.playing), "Space")
        self.add(menu, "&Step", session.step, ".")
        self.add(menu, "Step &Back", lambda: session.step(-1), ",")
        self.add(menu, "&Reset", session.restart, "R")
        self.add(menu, "Ra&ndom Restart", session.restart_at_random, "N")
        menu.addSeparator()
        self._slides(menu)

    def _slides(self, menu: QMenu) -> None:
        lecture = self.controls.lecture

        def step(direction: int) -> None:
            self.window.setFocus()  # what is half typed in a field must not end up in the next slide
            lecture.step(direction)

        actions = (
            self.add(menu, "Ne&xt Slide", partial(step, 1), "PgDown"),
            self.add(menu, "Pre&vious Slide", partial(step, -1), "PgUp"),
            self.add(menu, "&End Lecture", lecture.end),
        )

        def refresh() -> None:
            for action in actions:  # outside a lecture, those keys scroll
                action.setEnabled(bool(lecture.paths))

        lecture.moved.connect(refresh)
        refresh()

    def _view(self, menu: QMenu) -> None:
        controls, session = self.controls, self.session

        def is_light() -> bool:
            return bool(session.experiment.view.theme == "light")

        self.add(
            menu,
            "Phase &Map",
            controls.toggle_map,
            "M",
            lambda: session.experiment.view.show == "map",
        )
        self.add(menu, "Map: &Back", session.map_back, "Backspace")
        self.add(menu, "&Plots", controls.toggle_plots, "P", controls.plots.isVisible)
        self.add(
            menu,
            "Side Pa&nel",
            lambda: controls.side.setVisible(controls.side.isHidden()),
            "F9",
            controls.side.isVisible,
        )
        menu.addSeparator()
        self.add(menu, "&Reset View", lambda: controls.viewport.look(None), "H")
        for text, (keys, camera) in CAMERAS.items():
            self.add(menu, text, partial(controls.viewport.look, camera), keys)
        self._flag(menu, "F&ollow", "O", "follow")
        rides = self._submenu(menu, "R&ide On")
        rides.aboutToShow.connect(partial(self._list_rides, rides))
        menu.addSeparator()
        explain = self._submenu(menu, "E&xplain")
        self._flag(explain, "An&gle Arcs", "G", "angles")
        self._flag(explain, "&Names", "K", "names")
        self._flag(explain, "Free-&Body Diagram", "B", "free_body")
        self._flag(explain, "&Potential", "U", "potential")
        self._flag(explain, "&Velocity Arrows", "V", "velocity_arrows")
        self._flag(explain, "Force &Arrows", "A", "force_arrows")
        self._flag(explain, "&Constraint Arrows", "C", "constraint_arrows")
        self._flag(menu, "Floor", "", "floor")
        self._flag(menu, "Stan&d", "", "stand")
        self.add(
            menu,
            "&Light Theme",
            lambda: session.edit("view", "theme", "dark" if is_light() else "light"),
            "L",
            is_light,
        )
        full_screen = (
            "Meta+Ctrl+F" if sys.platform == "darwin" else "F11"
        )  # there, Qt's Ctrl is Cmd
        self.add(
            menu,
            "Pr&esent",
            lambda: controls.present(not controls.is_presenting()),
            full_screen,
            controls.is_presenting,
        )
        self.add(menu, "Leave Presentation", lambda: controls.present(False), "Esc")

    def _list_rides(self, menu: QMenu) -> None:
        session, view = self.session, self.session.motion.view if self.session.motion else None
        ridden = view.listed_mount(session.experiment.view.ride) if view else ""
        menu.clear()
        for mount, title in ({"": "Nothing"} | (view.mounts if view else {})).items():
            action = self.add(
                menu,
                without_mnemonics(one_line(title)),
                partial(session.edit, "view", "ride", mount),
            )
            action.setCheckable(True)
            action.setChecked(mount == ridden)

    def _help(self, menu: QMenu) -> None:
        self.add(menu, "&About This Scene", self.controls.show_about, "F1")
        self.add(menu, "&Shortcuts", self._shortcuts, "?")

    def _shortcuts(self) -> None:
        native = QKeySequence.SequenceFormat.NativeText
        keys = [
            (each.shortcut().toString(native), each.text().replace("&", ""))
            for each in self.window.actions()
        ]
        cells = [f"<td><b>{key}</b></td><td>{what}&nbsp;&nbsp;&nbsp;</td>" for key, what in keys]
        third = (len(cells) + 2) // 3
        rows = ["".join(cells[i::third]) for i in range(third)] + ["<td></td>"]
        rows += [
            f"<td colspan=2><b>{how}</b></td><td colspan=4>{what}</td>"
            for how, what in MOUSE.items()
        ]
        box = QMessageBox(QMessageBox.Icon.NoIcon, "Shortcuts", "", parent=self.window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setText(
            "<table cellspacing=4 style='white-space: nowrap; font-size: 12px'>"
            + "".join(f"<tr>{row}</tr>" for row in rows)
            + "</table>"
        )
        box.open()
