"""The menu bar, and with it every shortcut."""

import math
import sys
import tomllib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QMessageBox

from pendula.experiment import catalogue
from pendula.views.camera import Camera
from pendula.views.text import one_line
from pendula.window.export.commands import copy_view, export_table
from pendula.window.films.director import Director
from pendula.window.instruments.dock import InstrumentDock
from pendula.window.panes.control import choose_controller, reload_controller
from pendula.window.panes.editor import SystemEditor, templates
from pendula.window.panes.side_bar import SideBar
from pendula.window.panes.viewport import Viewport
from pendula.window.state.documents import Documents, recent_paths
from pendula.window.state.lecture import Lecture
from pendula.window.widgets.basic import without_mnemonics

# Each is a menu item's text, its camera, and its shortcut.
CAMERAS = (
    ("&Front", Camera(0, 0), "F"),
    ("&Side", Camera(90, 0), "S"),
    ("&Top", Camera(0, 90), "T"),
    ("Bottom", Camera(0, -90), "Shift+T"),
)

# Each is a menu item's text, the title of the instrument's tab, and its shortcut.
INSTRUMENTS = (
    ("&Plots", "Plots", "Alt+1"),
    ("&Lyapunov Exponents", "Lyapunov", "Alt+2"),
    ("Poincaré &Section", "Section", "Alt+3"),
    ("&Bifurcation Diagram", "Bifurcation", "Alt+4"),
    ("Normal &Modes", "Modes", "Alt+5"),
    ("&Fit to a Recording", "Fit", "Alt+6"),
)

# What Help > Shortcuts lists below the menus' own keys.
GESTURES = {
    "Drag a body": "Pose it; flick to throw",
    "Right-drag a body": "Shove it in flight",
    "← and →": "Push by hand, where a system has inputs",
    "Drag elsewhere": "Orbit; flick to coast",
    "Right-drag or Shift-drag": "Pan",
    "Wheel": "Zoom towards the pointer",
    "On a map: wheel, Shift-drag, right-drag": "Zoom, zoom to a box, pan",
    "On a map: click": "Run that pixel; click again to open it",
}
SHORTCUT_COLUMNS = 3


class WindowControls(NamedTuple):
    """The parts and commands of the main window that the menus use, named as they are there."""

    documents: Documents
    lecture: Lecture
    viewport: Viewport
    editor: SystemEditor
    side: SideBar
    dock: InstrumentDock
    director: Director
    browse: Callable[[], None]
    screenshot: Callable[[], None]
    film: Callable[[], None]
    page: Callable[[], None]
    model: Callable[[], None]
    toggle_map: Callable[[], None]
    present: Callable[[bool], None]
    escape: Callable[[], None]


class Menus:
    """Fills a window's menu bar. In an item's text, & goes before the letter to underline."""

    def __init__(self, window: QMainWindow, controls: WindowControls) -> None:
        self.window = window
        self.controls = controls
        self.session = controls.documents.session
        bar = window.menuBar()
        assert bar

        def add_menu(title: str) -> QMenu:
            menu = QMenu(title, bar)
            bar.addMenu(menu)
            return menu

        self._fill_file(add_menu("&File"))
        self._fill_edit(add_menu("&Edit"))
        self._fill_scene(add_menu("&Scene"))
        self._fill_play(add_menu("&Play"))
        self._fill_view(add_menu("&View"))
        self._fill_film(add_menu("Fil&m"))
        self._fill_instruments(add_menu("&Instruments"))
        self._fill_control(add_menu("&Control"))
        self._fill_help(add_menu("&Help"))

    def add(
        self,
        menu: QMenu,
        text: str,
        action: Callable[[], object],
        keys: str = "",
        is_checked: Callable[[], bool] | None = None,
    ) -> QAction:
        """Add an item to a menu, and return it.

        Args:
            menu: The menu.
            text: The item's text.
            action: What choosing it calls.
            keys: Its shortcut, such as "Ctrl+S".
            is_checked: For an item with a tick: asked each time that the menu opens.
        """
        item = QAction(text, menu)
        # With a role, macOS would take "About This Scene" for the application's own About.
        item.setMenuRole(QAction.MenuRole.NoRole)
        item.setShortcut(QKeySequence(keys))
        item.triggered.connect(lambda: action())
        menu.addAction(item)
        if keys:
            self.window.addAction(item)  # so that it works while the menu bar is hidden
        if is_checked:
            item.setCheckable(True)
            menu.aboutToShow.connect(lambda: item.setChecked(is_checked()))
        return item

    def _add_view_flag(self, menu: QMenu, text: str, name: str, keys: str = "") -> QAction:
        """Add an item that turns the [view] setting `name` on and off, and return it."""

        def is_on() -> bool:
            return bool(getattr(self.session.experiment.view, name))

        def toggle() -> None:
            self.session.edit("view", name, not is_on())

        return self.add(menu, text, toggle, keys, is_on)

    def _fill_file(self, menu: QMenu) -> None:
        controls = self.controls
        documents = controls.documents
        self.add(menu, "New Mec&hanism", controls.editor.new_mechanism, "Ctrl+Shift+N")
        self.add(menu, "&Open…", documents.open, "Ctrl+O")
        self.add(menu, "Open Recordin&g…", documents.recordings.open, "Ctrl+D")
        self.add(menu, "Open &Folder as Lecture…", documents.open_folder, "Ctrl+Shift+O")
        recent = _add_submenu(menu, "Open &Recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        self.add(menu, "&Save", documents.save, "Ctrl+S")
        self.add(menu, "Save &As…", documents.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        self.add(menu, "Scree&nshot…", controls.screenshot, "F12")
        self.add(menu, "&Copy View", partial(copy_view, controls.viewport), "Ctrl+Shift+C")
        self.add(menu, "Fi&lm…", controls.film, "Ctrl+R")
        self.add(menu, "&Web Page…", controls.page)
        self.add(menu, "3D &Model…", controls.model)
        save_table = partial(export_table, self.window, self.session)
        self.add(menu, "&Export Run as CSV…", save_table, "Ctrl+E")
        menu.addSeparator()
        quit_item = self.add(menu, "&Quit", self.window.close, "Ctrl+Q")
        quit_item.setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in recent_paths():
            open_path = partial(self.controls.documents.open, path)
            item = self.add(menu, without_mnemonics(path.name), open_path)
            item.setStatusTip(str(path))

    def _fill_edit(self, menu: QMenu) -> None:
        self.add(menu, "&Undo", self.controls.documents.undo, "Ctrl+Z")
        self.add(menu, "&Redo", self.controls.documents.redo, "Ctrl+Shift+Z")

    def _fill_scene(self, menu: QMenu) -> None:
        """List the featured and the built-in scenes, the gallery, and the editor's items."""
        editor = self.controls.editor
        self.add(menu, "&Browse Scenes…", self.controls.browse, "Ctrl+B")
        menu.addSeparator()
        for name in catalogue.featured():
            self._add_scene(menu, name)
        built_in = [name for name in catalogue.scene_names() if name not in catalogue.gallery()]
        for number, name in enumerate(built_in, 1):
            keys = f"Ctrl+{number}" if number < 10 else ""
            self._add_scene(menu, name, keys)
        menu.addSeparator()
        # This reads every scene's file, so it waits until the menu is first opened.
        add_subjects = partial(self._add_subjects, menu, menu.addSeparator())
        menu.aboutToShow.connect(add_subjects, Qt.ConnectionType.SingleShotConnection)
        self.add(menu, "New &Mechanism", editor.new_mechanism)
        self.add(menu, "&New System…", editor.new, "Ctrl+N")
        template_menu = _add_submenu(menu, "New from &Template")
        for title in templates():
            self.add(template_menu, title, partial(editor.new, title))
        self.add(menu, "&Edit This System…", editor.edit, "Ctrl+I")
        self.add(menu, "&Add Part…", editor.offer_parts, "Ctrl+Shift+A")

    def _add_subjects(self, menu: QMenu, before: QAction | None) -> None:
        """Insert a submenu of scenes and presets for each subject, `before` an item."""
        for subject, names in catalogue.by_subject().items():
            subject_menu = QMenu(subject, menu)
            menu.insertMenu(before, subject_menu)
            for name in sorted(names, key=catalogue.title):
                self._add_scene(subject_menu, name)
            subject_menu.addSeparator()
            for name in names:
                self._add_presets(subject_menu, name)

    def _add_scene(self, menu: QMenu, name: str, keys: str = "") -> None:
        """Add an item that opens a scene, and is ticked while that is open."""

        def is_open() -> bool:
            return self.session.experiment.name == name

        open_scene = partial(self.controls.documents.open_source, name)
        self.add(menu, catalogue.title(name), open_scene, keys, is_open)

    def _add_presets(self, menu: QMenu, scene: str) -> None:
        """Add a submenu of a scene's presets, if it has any."""
        presets = catalogue.presets(scene)
        if not presets:
            return
        submenu = _add_submenu(menu, f"{catalogue.title(scene)} presets")
        for preset, file in presets.items():
            title = str(tomllib.loads(file.read_text("utf-8"))["title"])
            open_preset = partial(self.controls.documents.open_source, f"{scene}:{preset}")
            self.add(submenu, title, open_preset)

    def _fill_play(self, menu: QMenu) -> None:
        clock = self.session.clock
        self.add(menu, "&Play or Pause", clock.toggle, "Space")
        self.add(menu, "&Step", clock.step, ".")
        self.add(menu, "Step &Back", partial(clock.step, -1), ",")
        self.add(menu, "&Reset", self.session.restart, "R")
        self.add(menu, "Ra&ndom Restart", self.session.restart_at_random, "N")
        menu.addSeparator()
        self._add_lecture_items(menu)

    def _add_lecture_items(self, menu: QMenu) -> None:
        """Add the items that step through slides. Outside a lecture they leave their keys free."""
        lecture = self.controls.lecture

        def step(direction: int) -> None:
            # What is half typed in a field must not end up in the next slide.
            self.window.setFocus()
            lecture.step(direction)

        items = (
            self.add(menu, "Ne&xt Slide", partial(step, 1), "PgDown"),
            self.add(menu, "Pre&vious Slide", partial(step, -1), "PgUp"),
            self.add(menu, "&End Lecture", lecture.end),
        )

        def enable_items() -> None:
            for item in items:
                item.setEnabled(bool(lecture.paths))

        lecture.moved.connect(enable_items)
        enable_items()

    def _fill_view(self, menu: QMenu) -> None:
        self._add_pane_items(menu)
        menu.addSeparator()
        self._add_camera_items(menu)
        menu.addSeparator()
        self._fill_explain(_add_submenu(menu, "E&xplain"))
        self._add_view_flag(menu, "Floor", "floor")
        self._add_view_flag(menu, "Stan&d", "stand")
        self._add_theme_item(menu)
        self._add_present_items(menu)

    def _add_pane_items(self, menu: QMenu) -> None:
        """Add the items that show and hide the map, the plots and the side bar."""
        controls = self.controls

        def is_map() -> bool:
            return self.session.experiment.view.show == "map"

        def toggle_side_bar() -> None:
            controls.side.setVisible(controls.side.isHidden())

        self.add(menu, "Phase &Map", controls.toggle_map, "M", is_map)
        self.add(menu, "Map: &Back", self.session.history.back_to_last_region, "Backspace")
        self.add(menu, "&Plots", controls.dock.toggle, "P", controls.dock.isVisible)
        self.add(menu, "Side Pa&nel", toggle_side_bar, "F9", controls.side.isVisible)

    def _add_camera_items(self, menu: QMenu) -> None:
        viewport = self.controls.viewport
        self.add(menu, "&Home", viewport.glide_home, "H")
        for text, camera, keys in CAMERAS:
            self.add(menu, text, partial(viewport.glide_to, camera), keys)
        self._add_view_flag(menu, "F&ollow", "follow", "O")
        rides = _add_submenu(menu, "R&ide On")
        rides.aboutToShow.connect(partial(self._list_rides, rides))

    def _list_rides(self, menu: QMenu) -> None:
        """List what the camera can ride on in this scene, and tick what it does."""
        titles = {"": "Nothing"}
        ridden = ""
        motion = self.session.motion
        if motion:
            # A mount is something that the camera can ride on. This gives their titles by name.
            titles.update(motion.view.mounts)
            ridden = motion.view.listed_mount(self.session.experiment.view.ride)
        menu.clear()
        for mount, title in titles.items():
            ride = partial(self.session.edit, "view", "ride", mount)
            item = self.add(menu, without_mnemonics(one_line(title)), ride)
            item.setCheckable(True)
            item.setChecked(mount == ridden)

    def _fill_explain(self, menu: QMenu) -> None:
        self._add_view_flag(menu, "An&gle Arcs", "angles", "G")
        self._add_view_flag(menu, "&Names", "names", "K")
        self._add_view_flag(menu, "Free-&Body Diagram", "free_body", "B")
        self._add_view_flag(menu, "&Potential", "potential", "U")
        self._add_view_flag(menu, "&Velocity Arrows", "velocity_arrows", "V")
        self._add_view_flag(menu, "Force &Arrows", "force_arrows", "A")
        self._add_view_flag(menu, "&Constraint Arrows", "constraint_arrows", "C")
        cones = self._add_view_flag(menu, "&Friction Cones", "friction_cones")
        marks = self._add_view_flag(menu, "&Stuck or Sliding", "contact_marks")

        def offer_friction() -> None:
            for item in (cones, marks):
                item.setVisible(self.session.experiment.system.has_friction)

        menu.aboutToShow.connect(offer_friction)

    def _add_theme_item(self, menu: QMenu) -> None:
        def is_light() -> bool:
            return bool(self.session.experiment.view.theme == "light")

        def toggle() -> None:
            self.session.edit("view", "theme", "dark" if is_light() else "light")

        self.add(menu, "&Light Theme", toggle, "L", is_light)

    def _add_present_items(self, menu: QMenu) -> None:
        present = self.controls.present

        def is_presenting() -> bool:
            return self.session.is_presenting

        # macOS keeps F11 for itself. There, Qt's Ctrl is Cmd and its Meta is Control.
        keys = "Meta+Ctrl+F" if sys.platform == "darwin" else "F11"
        self.add(menu, "Pr&esent", lambda: present(not is_presenting()), keys, is_presenting)
        self.add(menu, "Leave Presentation", self.controls.escape, "Esc")

    def _fill_film(self, menu: QMenu) -> None:
        director = self.controls.director

        def is_recording() -> bool:
            return director.recorder is not None

        add = self.add(menu, "Add &Keyframe", director.add_keyframe, "Ctrl+K")
        preview = self.add(menu, "&Preview", director.toggle_preview, "Ctrl+P")
        delete = self.add(menu, "&Delete Keyframe", director.delete_keyframe, "Del")
        delete_all = self.add(menu, "Delete &All Keyframes", director.delete_all_keyframes)
        menu.addSeparator()
        self.add(menu, "&Record What I Do", director.toggle_recorder, "Ctrl+Shift+R", is_recording)
        self.add(menu, "&Save Film…", self.controls.film)

        def enable_items() -> None:
            add.setEnabled(not director.is_busy)
            for item in (preview, delete_all):
                item.setEnabled(bool(director.keyframes) and not is_recording())
            delete.setEnabled(director.selected is not None and not director.is_busy)

        director.changed.connect(enable_items)
        self.session.changed.connect(enable_items)

    def _fill_instruments(self, menu: QMenu) -> None:
        for text, title, keys in INSTRUMENTS:
            self.add(menu, text, partial(self.controls.dock.show_instrument, title), keys)

    def _fill_control(self, menu: QMenu) -> None:
        session = self.session
        ask_for_file = partial(choose_controller, self.window, session)
        choose = self.add(menu, "&Python Controller…", ask_for_file)
        reload = self.add(menu, "&Reload Controller", partial(reload_controller, session), "F5")

        def enable_items() -> None:
            choose.setEnabled(session.experiment.loop is not None)
            reload.setEnabled(session.experiment.controller is not None)

        session.changed.connect(enable_items)

    def _fill_help(self, menu: QMenu) -> None:
        self.add(menu, "&About This Scene", self.controls.side.show_about, "F1")
        self.add(menu, "&Shortcuts", self._show_shortcuts, "?")

    def _show_shortcuts(self) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "Shortcuts", "", parent=self.window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.setText(_shortcuts_html(self.window.actions()))
        box.open()


def _add_submenu(menu: QMenu, title: str) -> QMenu:
    submenu = QMenu(title, menu)
    menu.addMenu(submenu)
    return submenu


def _shortcuts_html(items: list[QAction]) -> str:
    """Write a table of the items' keys, which reads down its columns, and then of the gestures."""
    cells = []
    for item in items:
        keys = item.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        text = item.text().replace("&", "")
        cells.append(f"<td><b>{keys}</b></td><td>{text}&nbsp;&nbsp;&nbsp;</td>")
    row_count = math.ceil(len(cells) / SHORTCUT_COLUMNS)
    rows = ["".join(cells[row::row_count]) for row in range(row_count)]
    rows.append("<td></td>")
    for gesture, effect in GESTURES.items():
        rows.append(f"<td colspan=2><b>{gesture}</b></td><td colspan=4>{effect}</td>")
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table cellspacing=4 style='white-space: nowrap; font-size: 12px'>{body}</table>"
