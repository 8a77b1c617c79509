"""The window: the view in the middle, the panel to its left, plots to its right, time below.

What the first frame does not need, such as a dialog, is imported only when it is asked for.
"""

import time
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QMargins, QSettings, QSize, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PyQt6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QMenuBar,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from pendula.experiment.experiment import Experiment
from pendula.files.sources import LectureFolder
from pendula.views.text import one_line
from pendula.window.export.commands import export_still_model
from pendula.window.films.director import Director
from pendula.window.films.strip import KeyframeStrip, RecorderSign
from pendula.window.instruments.dock import InstrumentDock, widen_dock
from pendula.window.menus import Menus, WindowControls
from pendula.window.panes.editor import SystemEditor
from pendula.window.panes.notices import NoticeBar, NoticeRouter
from pendula.window.panes.presentation import CaptionFooter, Presenter
from pendula.window.panes.side_bar import SideBar
from pendula.window.panes.status import StatusBar
from pendula.window.panes.transport import TransportBar
from pendula.window.panes.view_input import ViewInput
from pendula.window.panes.viewport import Viewport
from pendula.window.state.documents import Documents
from pendula.window.state.faults import FaultReporter
from pendula.window.state.lecture import Lecture
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, column_in
from pendula.window.widgets.style import apply_style, em

if TYPE_CHECKING:
    from pendula.window.panes.part_bar import PartBar

DEFAULT_SIZE = QSize(1280, 720)
FRAME_ROOM = QMargins(8, 40, 8, 8)  # for the title bar and borders, which the system adds later
READOUT_EVERY = 0.06  # s. Numbers that change faster cannot be read, and cost frames.
NEWS_SHOWN_MS = 6000
CHECK_EXPORTS_EVERY_MS = 100


class MainWindow(QMainWindow):
    """Makes the window's parts, lays them out and connects them.

    Args:
        experiment: What to open.
        slides: A lecture to give, of which `experiment` is the first slide.

    Attributes:
        session: The experiment, its player and its clock.
        documents: Opens and saves files.
        lecture: Steps through a folder.
        faults: Reports uncaught exceptions.
        viewport: The 3D view.
        notice: The strip above it, for errors.
        side: The bar to its left.
        panel: The page of that bar which has the values.
        dock: The plots and the other instruments.
        editor: The editor for a typed system, which shares their place.
        part_bar: The editor's Add Part, once that has been asked for.
        transport: The play buttons and the timeline.
        status: The status bar.
        footer: The caption that replaces those two while presenting.
        director: Edits and previews keyframes, and records what the user does.
        keyframe_strip: The film's timeline, while there are keyframes.
        recorder_sign: Shows while what the user does is recorded.
    """

    def __init__(self, experiment: Experiment, slides: LectureFolder | None = None) -> None:
        super().__init__()
        self._styled_for = (experiment.view.theme, False)
        self._last_readout_at = 0.0
        apply_style(self, experiment.view.theme, is_presenting=False)

        self.session = Session(experiment)
        self.faults = FaultReporter(self.session)
        self.documents = Documents(self, self.session)
        self.lecture = Lecture(self.documents)

        self.viewport = Viewport(self.session)
        self._view_input = ViewInput(self.viewport)
        self.notice = NoticeBar()
        self.side = SideBar(self.session, self.browse)
        self.panel = self.side.panel
        self.dock = InstrumentDock(self, self.documents)
        self.editor = SystemEditor(self.session, self.documents)
        self.part_bar: PartBar | None = None
        self.transport = TransportBar(self.session)
        self.status = StatusBar(self.session)
        self.footer = CaptionFooter(self.lecture)
        self.director = Director(self.viewport)
        self.keyframe_strip = KeyframeStrip(self.director)
        self.recorder_sign = RecorderSign(self.director)

        self._add_view_buttons()
        self._lay_out()
        self.menus = Menus(self, self._controls())
        self._connect()
        self._restore_layout()
        self._refresh()
        self.viewport.widget.setFocus()

        # Loading begins once the event loop runs, so that the window is not kept waiting.
        if slides:
            QTimer.singleShot(0, partial(self.lecture.begin, slides))
        else:
            QTimer.singleShot(0, partial(self.documents.begin_first, experiment))

    def _add_view_buttons(self) -> None:
        """Add Map, Plots, Screenshot, Film and the keyframe button to the transport bar."""
        self._map_button = button("Map", self.toggle_map, "This system's phase map (M)")
        self._map_button.setCheckable(True)
        plots_button = button("Plots", self.dock.toggle, "P")
        plots_button.setCheckable(True)
        self.dock.visibilityChanged.connect(plots_button.setChecked)
        screenshot_button = button("Screenshot", self.screenshot, "F12")
        film_button = button("Film", self.film, "Ctrl+R")
        tip = "Add a keyframe of this view to the film (Ctrl+K)"
        keyframe_button = button("◆", self.director.add_keyframe, tip, "keyframe")
        keyframe_button.setAccessibleName("Add a keyframe")
        self.director.changed.connect(lambda: keyframe_button.setDisabled(self.director.is_busy))
        buttons = (self._map_button, plots_button, screenshot_button, film_button, keyframe_button)
        for widget in buttons:
            self.transport.row.addWidget(widget)

    def _lay_out(self) -> None:
        """Place the view, the docks and the bars, and say which of them Present hides."""
        self.setCentralWidget(self._central_widget())
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self._bottom_dock())
        self.tabifyDockWidget(self.dock, self.editor)
        self.dock.hide()
        self.setStatusBar(self.status)
        menu_bar = QMenuBar()
        self.setMenuBar(menu_bar)
        controls = (menu_bar, self.side, self.transport, self.status, self.editor)
        self._presenter = Presenter(self, controls, self.dock)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(True)
        # Keys belong to the view, unless something is being typed.
        self.setFocusProxy(self.viewport.widget)
        self.panel.setFocusProxy(self.viewport.widget)

    def _central_widget(self) -> QWidget:
        """Put the side bar left of the view, and the notices above the view."""
        view_column = QVBoxLayout()
        view_column.addWidget(self.notice)
        view_column.addWidget(self.viewport.widget, 1)
        centre = QWidget()
        row = QHBoxLayout(centre)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self.side)
        row.addLayout(view_column, 1)
        return centre

    def _bottom_dock(self) -> QDockWidget:
        """Make a fixed dock of the window's full width, for the bars below the view."""
        contents = QWidget()
        column = column_in(contents, spacing=0)
        # This makes the dock just as high as those that are shown.
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetMinAndMaxSize)
        # Those that come and go lie above, so that no button moves from under the pointer.
        column.addWidget(self.recorder_sign)
        column.addWidget(self.keyframe_strip)
        row = QHBoxLayout()
        row.addWidget(self.transport)
        row.addWidget(self.footer)
        column.addLayout(row)
        dock = QDockWidget("Timeline")
        dock.setObjectName("timeline")
        dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(contents)
        return dock

    def _controls(self) -> WindowControls:
        return WindowControls(
            documents=self.documents,
            lecture=self.lecture,
            viewport=self.viewport,
            editor=self.editor,
            side=self.side,
            dock=self.dock,
            director=self.director,
            browse=self.browse,
            screenshot=self.screenshot,
            film=self.film,
            page=self.page,
            model=self.model,
            toggle_map=self.toggle_map,
            present=self.present,
            escape=self._escape,
        )

    def _connect(self) -> None:
        """Connect the parts' signals, so that errors, news and frames reach their panes."""
        router = NoticeRouter(self.notice, self.documents, self.panel, self.editor)
        self.faults.found.connect(router.show_fault)
        self.session.changed.connect(self._refresh)
        self.session.clock.ticked.connect(self._follow)
        self.session.told.connect(lambda message: self.status.say(message, NEWS_SHOWN_MS))
        self._view_input.hovered.connect(self.status.say)
        self.lecture.moved.connect(lambda: self.status.place.setText(self.lecture.place))
        self.editor.visibilityChanged.connect(self._widen_editor)
        self.editor.parts_button.toggled.connect(self._show_parts)
        self.director.previewed.connect(self.status.follow)  # since the clock is held meanwhile
        self.director.recorded.connect(partial(self.film, of_take=True))

    def _widen_editor(self, is_visible: bool) -> None:
        if is_visible:
            widen_dock(self, self.editor, self.session.is_presenting)

    def _show_parts(self, is_shown: bool) -> None:
        from pendula.window.panes.part_bar import PartBar

        if self.part_bar is None:
            self.part_bar = PartBar(self.editor, self.viewport, self._view_input)
            self.editor.hold(self.part_bar)
        self.part_bar.setVisible(is_shown)
        self.part_bar.refresh()

    def _escape(self) -> None:
        """Leave Present, or forget the part that was being added."""
        if self.part_bar:
            self.part_bar.cancel()
        self.present(False)

    def _restore_layout(self) -> None:
        """Give the window and its docks the sizes that they had when it was last closed."""
        self._take_default_size()
        settings = QSettings()
        if settings.contains("geometry"):
            self.restoreGeometry(settings.value("geometry"))
            self.restoreState(settings.value("docks"))
        self.editor.hide()

    def _take_default_size(self) -> None:
        """Fill a screen that is too small for it, or the status bar would lie below its edge."""
        screen = self.screen()
        assert screen
        room = screen.availableSize().shrunkBy(FRAME_ROOM)
        self.resize(DEFAULT_SIZE.boundedTo(room))
        if self.size() != DEFAULT_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def _save_layout(self) -> None:
        settings = QSettings()
        settings.setValue("geometry", self.saveGeometry())
        settings.setValue("docks", self.saveState())

    def _refresh(self) -> None:
        """Suit the style, the sizes and the titles to the experiment that is on show."""
        experiment = self.session.loader.on_show
        style = (experiment.view.theme, self.session.is_presenting)
        if style != self._styled_for:
            self._styled_for = style
            apply_style(self, experiment.view.theme, self.session.is_presenting)
            # Have every pane refresh again, once the new font has reached it.
            QTimer.singleShot(0, self.session.changed.emit)
        self.side.refresh()
        self.dock.setMinimumWidth(em(26))
        self.transport.setFixedHeight(em(3.3))
        # A lone [*] is Qt's mark for "modified".
        title = one_line(experiment.scene.title).replace("[*]", "[*][*]")
        self.setWindowTitle(f"{title} – Pendula")
        self._map_button.setChecked(experiment.view.show == "map")

    def _follow(self) -> None:
        """Keep up with the player: the view at every frame, and the numbers less often."""
        self._view_input.update_hover()
        self.viewport.redraw_if_moved()
        now = time.perf_counter()
        if now - self._last_readout_at < READOUT_EVERY:
            return
        self._last_readout_at = now
        if self.session.is_presenting:
            self.footer.follow()
        else:
            self.transport.follow()
            self.status.follow()
        self.dock.follow()

    def toggle_map(self) -> None:
        """Switch between the motion and the system's map."""
        experiment = self.session.experiment
        other = "motion" if experiment.view.show == "map" else "map"
        self.session.apply(experiment.showing(other))

    def browse(self) -> None:
        """Open the scene browser."""
        from pendula.window.panes.browser import SceneBrowser

        SceneBrowser(self, self.documents.open_source).open()

    def screenshot(self) -> None:
        """Open the Screenshot dialog."""
        from pendula.window.export.screenshots import ScreenshotDialog

        self.director.stop_preview()
        if self.session.player:
            ScreenshotDialog(self, self.viewport).open()

    def film(self, of_take: bool = False) -> None:
        """Open the dialog that makes a film, which is at first `of_take` if that is asked."""
        from pendula.window.export.film import FilmDialog

        self.director.stop_preview()
        if self.director.recorder:
            self.director.toggle_recorder()  # which opens this dialog for its take
        elif self.session.player:
            FilmDialog(self, self.director, of_take).open()

    def page(self) -> None:
        """Open the dialog that makes a web page."""
        from pendula.window.export.playable import PageDialog

        self.director.stop_preview()
        if self.session.player:
            PageDialog(self, self.director, self.lecture).open()

    def model(self) -> None:
        """Open the dialog that makes a 3D model. A map's cannot move, so it needs none."""
        from pendula.window.export.playable import ModelDialog

        self.director.stop_preview()
        if self.session.motion:
            ModelDialog(self, self.director).open()
        else:
            export_still_model(self, self.session)

    def present(self, on: bool) -> None:
        """Turn Present `on` or off: the scene, the chosen plots and a caption, on a full screen."""
        session = self.session
        if on == session.is_presenting:
            return
        instrument = session.instrument
        session.is_presenting = on
        if on:
            self._presenter.enter()
        else:
            self._presenter.leave()
        self.footer.setVisible(on)
        # Leaving puts the docks back as they were, though another instrument may now be in use.
        if on or instrument != session.instrument:
            self.dock.arrange_for(instrument)
        session.changed.emit()

    def resizeEvent(self, _event: QResizeEvent | None) -> None:
        """Keep the plots' part of the screen while presenting."""
        if self.session.is_presenting:
            widen_dock(self, self.dock, is_presenting=True)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        """Accept a drag `event` that carries a file."""
        if event and _dropped_file(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        """Open the file that a drop `event` carries."""
        assert event
        path = _dropped_file(event)
        if path:
            event.acceptProposedAction()
            self.documents.open(path)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """Accept the close `event` and stop all work, unless the user has something to save."""
        assert event
        event.ignore()
        may_drop_films = self._may_drop_exports() and self.director.may_drop_take()
        if not (may_drop_films and self.documents.may_discard()):
            return
        self.director.stop_preview()
        self.present(False)
        self._save_layout()
        self.lecture.end()
        self.session.close()
        self.documents.close()
        self.dock.stop()
        event.accept()

    def _may_drop_exports(self) -> bool:
        """Ask about any file that is still being written. Save closes the window later."""
        outputs = self.session.tasks.outputs
        if not outputs:
            return True
        name = escape(outputs[0].name)
        question = f"<p>{name} is still being written. Finish saving it before closing?</p>"
        buttons = QMessageBox.StandardButton
        choices = buttons.Save | buttons.Discard | buttons.Cancel
        answer = QMessageBox.question(self, "Pendula", question, choices)
        if answer == buttons.Save:
            self._close_when_written()
        return answer == buttons.Discard

    def _close_when_written(self) -> None:
        """Close once every export has ended, unless a notice appears, which must be seen."""
        timer = QTimer(self)

        def close_if_written() -> None:
            if not self.session.tasks.outputs:
                timer.stop()
                self.close()

        timer.timeout.connect(close_if_written)
        self.notice.said.connect(timer.stop)
        timer.start(CHECK_EXPORTS_EVERY_MS)


def _dropped_file(event: QDropEvent) -> Path | None:
    """Give the first local file that a drag carries, if any."""
    data = event.mimeData()
    if data is None:
        return None
    for url in data.urls():
        if url.isLocalFile():
            return Path(url.toLocalFile())
    return None
