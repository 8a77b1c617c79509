"""The window: the view in the middle, the panel to its left, plots to its right and the timeline below."""

import time
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QSettings, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PyQt6.QtWidgets import (
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QMenuBar,
    QMessageBox,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from pendula.experiment.experiment import Experiment
from pendula.files.sources import LectureFolder
from pendula.simulation.faults import ControllerFailed
from pendula.views.text import one_line
from pendula.window.export.recording import RecordDialog
from pendula.window.export.screenshots import ScreenshotDialog
from pendula.window.menus import Controls, Menus
from pendula.window.panes.about import About
from pendula.window.panes.browser import Browser
from pendula.window.panes.control import choose_controller, reload_controller
from pendula.window.panes.editor import FIELD, Editor
from pendula.window.panes.panel import Panel
from pendula.window.panes.presentation import Footer, Presenter
from pendula.window.panes.status import Notice, Status
from pendula.window.panes.transport import Transport
from pendula.window.panes.viewport import Viewport
from pendula.window.state.documents import Documents
from pendula.window.state.faults import Faults
from pendula.window.state.lecture import Lecture
from pendula.window.state.recovery import Work
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph
from pendula.window.widgets.style import apply_style, em

if TYPE_CHECKING:
    from pendula.window.instruments import Instruments

READOUT_EVERY = 0.06  # s. Numbers that change faster cannot be read, and cost frames.
PRESENTED_SHARE = 0.4  # of the screen's width, for the plots
UNSAVED = "Pendula ended with unsaved work last time."


class MainWindow(QMainWindow):
    def __init__(self, experiment: Experiment, slides: LectureFolder | None = None) -> None:
        """With slides, the experiment is the first of them."""
        super().__init__()
        self._style, self._followed = (experiment.view.theme, False), 0.0
        apply_style(self, *self._style)
        self.session = session = Session(experiment)
        self.faults = Faults(session)
        self.viewport, self.documents = Viewport(session), Documents(self, session)
        self.panel, self.transport = Panel(session), Transport(session)
        self.status, self.notice, self.editor = (
            Status(session),
            Notice(),
            Editor(session, self.documents),
        )
        self.lecture = Lecture(self.documents)
        self.footer = Footer(self.lecture)
        self._instruments: Instruments | None = (
            None  # made when first wanted, since pyqtgraph is slow to import
        )
        self._last_player: object = None
        self._left_behind = self.documents.recovery.left_behind()
        self._lay_out()
        self.menus = Menus(self, self._controls())
        self.setAcceptDrops(True)
        for widget in (
            self,
            self.panel,
        ):  # keys belong to the view, unless something is being typed
            QWidget.setFocusProxy(widget, self.viewport.widget)

        session.changed.connect(self._refresh)
        session.ticked.connect(self._follow)
        session.refused.connect(self._complain)
        session.stopped.connect(self._offer_remedies)
        session.told.connect(lambda message: self.status.say(message, 6000))
        session.tasks.problem.connect(self.notice.say)
        session.doubted.connect(
            lambda message: self.notice.say(message, {"Restart": session.restart})
        )
        self.faults.found.connect(self._report)
        self.documents.opened.connect(self._opened)
        self.documents.outdated.connect(self._offer_reload)
        self.documents.recordings.opened.connect(lambda: self.show_instrument("Fit"))
        self.lecture.moved.connect(lambda: self.status.place.setText(self.lecture.place))
        self.viewport.hovered.connect(self.status.say)

        self.resize(1280, 720)
        settings = QSettings()
        if settings.contains("geometry"):
            self.restoreGeometry(settings.value("geometry"))
            self.restoreState(settings.value("docks"))
        self.editor.hide()
        self._refresh()
        self.panel.refresh()
        self.viewport.widget.setFocus()
        QTimer.singleShot(
            0,
            lambda: (
                self.lecture.begin(slides) if slides else self.documents.begin_first(experiment)
            ),
        )

    def _controls(self) -> Controls:
        return Controls(
            documents=self.documents,
            lecture=self.lecture,
            viewport=self.viewport,
            editor=self.editor,
            side=self.side,
            plots=self.dock,
            browse=self.browse,
            screenshot=self.screenshot,
            record=self.record,
            toggle_map=self.toggle_map,
            toggle_plots=self.toggle_plots,
            show_about=self.show_about,
            show_instrument=self.show_instrument,
            present=self.present,
            is_presenting=lambda: self.session.is_presenting,
        )

    def _lay_out(self) -> None:
        self.side, self.heading, self.subheading = (
            QWidget(),
            paragraph("", "title"),
            paragraph("", "muted"),
        )
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(self.panel, "Set up")
        self.tabs.addTab(About(self.session), "About")
        side = QVBoxLayout(self.side)
        side.setContentsMargins(0, 6, 0, 0)
        side.setSpacing(2)
        browse, top = (
            button("Scenes", self.browse, "Browse every scene and preset (Ctrl+B)"),
            QHBoxLayout(),
        )
        browse.setObjectName("small")
        top.setContentsMargins(12, 0, 8, 0)
        top.addWidget(self.heading, 1)
        top.addWidget(browse, 0, Qt.AlignmentFlag.AlignTop)
        self.subheading.setContentsMargins(12, 0, 8, 0)
        side.addLayout(top)
        side.addWidget(self.subheading)
        side.addWidget(self.tabs, 1)

        self.map_button = button("Map", self.toggle_map, "This system's phase map (M)")
        self.plots_button = button("Plots", self.toggle_plots, "P")
        self.map_button.setCheckable(True)
        self.plots_button.setCheckable(True)
        taking = (
            button("Screenshot", self.screenshot, "F12"),
            button("Record", self.record, "Ctrl+R"),
        )
        for widget in (self.map_button, self.plots_button, *taking):
            self.transport.row.addWidget(widget)

        view, middle = QVBoxLayout(), QHBoxLayout()
        view.addWidget(self.notice)
        view.addWidget(self.viewport.widget, 1)
        middle.addWidget(self.side)
        middle.addLayout(view, 1)
        middle.setContentsMargins(0, 0, 0, 0)
        middle.setSpacing(0)
        self.setCentralWidget(centre := QWidget())
        centre.setLayout(middle)

        self.dock, bar = QDockWidget("Instruments"), QDockWidget("Timeline")
        self.dock.setObjectName("plots")
        self.dock.visibilityChanged.connect(self.plots_button.setChecked)
        self.plots_button.toggled.connect(self._note_instrument)
        bar.setObjectName("timeline")
        bar.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        bar.setTitleBarWidget(QWidget())
        bar.setWidget(bottom := QWidget())
        either = QHBoxLayout(bottom)
        either.setContentsMargins(0, 0, 0, 0)
        either.setSizeConstraint(
            QHBoxLayout.SizeConstraint.SetMinAndMaxSize
        )  # so that the dock is just as high
        either.addWidget(self.transport)
        either.addWidget(self.footer)
        self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, bar)
        self.tabifyDockWidget(self.dock, self.editor)
        self.editor.visibilityChanged.connect(
            lambda is_shown: self._widen(self.editor) if is_shown else None
        )
        self.dock.hide()
        self.setStatusBar(self.status)
        self.setMenuBar(menus := QMenuBar())
        self._presenter = Presenter(
            self, (menus, self.side, self.transport, self.status, self.editor), self.dock
        )
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def _refresh(self) -> None:
        experiment, player = self.session.experiment, self.session.player
        if self._style != (experiment.view.theme, self.session.is_presenting):
            self._style = experiment.view.theme, self.session.is_presenting
            apply_style(self, *self._style)
            QTimer.singleShot(
                0, self.session.changed.emit
            )  # once the new font has reached every widget
        self.side.setFixedWidth(em(24))
        self.dock.setMinimumWidth(em(26))
        self.transport.setFixedHeight(em(3.3))
        title = one_line(experiment.scene.title)
        self.setWindowTitle(
            f"{title.replace('[*]', '[*][*]')} – Pendula"
        )  # a lone [*] is Qt's mark for "modified"
        self.heading.setText(title)
        self.subheading.setText(one_line(experiment.title))
        self.subheading.setVisible(experiment.title not in ("", experiment.scene.title))
        self.map_button.setChecked(experiment.view.show == "map")
        if (playing := (id(player), id(experiment.controller))) != self._last_player:
            self._last_player = playing
            if self.notice.text.text() != UNSAVED:
                self.notice.hide()
            if player and self._left_behind:
                self._offer_recovery(*self._left_behind)

    def _offer_recovery(self, file: Path, work: Work) -> None:
        def discard() -> None:
            file.unlink(missing_ok=True)

        def restored() -> None:
            self.documents.recovery.keep()
            discard()
            if work.draft is not None:
                self.editor.reveal()

        self._left_behind = None
        offers = {"Restore": lambda: self.documents.restore(work, restored), "Discard": discard}
        self.notice.say(UNSAVED, offers)

    def _offer_reload(self, name: str) -> None:
        document = self.session.document

        def reload() -> None:
            if self.session.document is document:
                self.documents.reload()

        self.notice.say(
            f"{name} has changed on disk, and there are edits here too.",
            {"Drop the edits, and reload": reload},
        )

    def _report(self, message: str, is_bug: bool) -> None:
        if is_bug:
            self.session.set_playing(False)
        self.notice.say(message)

    def _follow(self) -> None:
        if time.perf_counter() - self._followed < READOUT_EVERY:
            return
        self._followed = time.perf_counter()
        for part in (self.footer,) if self.session.is_presenting else (self.transport, self.status):
            part.follow()
        if self.session.player and not self.dock.visibleRegion().isEmpty():
            self.instruments.follow()

    @property
    def instruments(self) -> "Instruments":
        if self._instruments is None:
            from pendula.window.instruments import Instruments

            self._instruments = Instruments(self.session, self.documents)
            self._instruments.currentChanged.connect(self._note_instrument)
            self.dock.setWidget(self._instruments)
            self.resizeDocks([self.dock], [em(30)], Qt.Orientation.Horizontal)
        return self._instruments

    def show_instrument(self, title: str) -> None:
        self.instruments.setCurrentWidget(self.instruments.panes[title])
        self.dock.show()
        self.dock.raise_()
        if title != "Plots" or self.session.is_presenting:
            self._widen(self.dock)

    def _note_instrument(self) -> None:
        tabs = self._instruments
        title = tabs.tabText(tabs.currentIndex()) if tabs else "Plots"
        self.session.instrument = title.lower() if self.plots_button.isChecked() else "none"
        self.session.wake()

    def _opened(self, instrument: str) -> None:
        if instrument or self.session.is_presenting:
            self._arrange(instrument or self.session.instrument)

    def _arrange(self, instrument: str) -> None:
        """Open that instrument or none. Present also shows the plots of a slide that asks for them."""
        view = self.session.experiment.view
        if instrument != "none":
            self.show_instrument(instrument.title())
        elif self.session.is_presenting and view.slide_plots and view.show == "motion":
            self.show_instrument("Plots")
        else:
            self.dock.hide()
        self.session.instrument = instrument

    def _widen(self, dock: QDockWidget) -> None:
        width = max(dock.width(), self.width() // 3)
        width = round(PRESENTED_SHARE * self.width()) if self.session.is_presenting else width
        self.resizeDocks([dock], [width], Qt.Orientation.Horizontal)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if self.session.is_presenting:
            self._widen(self.dock)

    def _complain(self, field: str, message: str) -> None:
        if field == FIELD:
            self.editor.complain(message)
        elif not self.panel.complain(field, message):
            self.notice.say(message)

    def _offer_remedies(self, message: str) -> None:
        session = self.session

        def finer() -> None:
            run = session.experiment.run
            change = (
                {"tolerance": max(1e-16, run.tolerance / 100)}
                if run.method.is_adaptive
                else {"dt": run.dt / 4}
            )
            session.apply(session.experiment.changed(run=change))
            session.restart()
            session.set_playing(True)

        offers: dict[str, Callable[[], None]] = {
            "Smaller step": finer,
            "Random restart": session.restart_at_random,
        }
        if session.player and isinstance(session.player.fault, ControllerFailed):
            offers = (
                {"Reload": partial(reload_controller, session)}
                if session.experiment.controller
                else {}
            )
            offers["Choose a file…"] = partial(choose_controller, self, session)
        self.notice.say(message, offers if session.motion else None)

    def toggle_map(self) -> None:
        experiment = self.session.experiment
        self.session.apply(experiment.showing("motion" if experiment.view.show == "map" else "map"))

    def toggle_plots(self) -> None:
        self.dock.setVisible(self.dock.visibleRegion().isEmpty())
        self.dock.raise_()

    def show_about(self) -> None:
        self.side.show()
        self.tabs.setCurrentIndex(1)

    def browse(self) -> None:
        Browser(self, self.documents.open_source).open()

    def screenshot(self) -> None:
        if self.session.player:
            ScreenshotDialog(self, self.viewport).open()

    def record(self) -> None:
        if self.session.player:
            RecordDialog(self, self.viewport).open()

    def present(self, on: bool) -> None:
        """Only the scene, the chosen plots and a caption, on the full screen."""
        session, instrument = self.session, self.session.instrument
        if on == session.is_presenting:
            return
        session.is_presenting = on
        self._presenter.enter() if on else self._presenter.leave()
        self.footer.setVisible(on)
        if on or instrument != session.instrument:  # it may have been changed meanwhile
            self._arrange(instrument)
        session.changed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_file(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _dropped_file(event)):
            event.acceptProposedAction()
            self.documents.open(path)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        event.ignore()
        if self._may_drop_exports() and self.documents.may_discard():
            self.present(False)
            QSettings().setValue("geometry", self.saveGeometry())
            QSettings().setValue("docks", self.saveState())
            self.lecture.end()
            self.session.close()
            self.documents.close()
            if self._instruments:
                self._instruments.stop()
            event.accept()

    def _may_drop_exports(self) -> bool:
        if not (outputs := self.session.tasks.outputs):
            return True
        buttons = QMessageBox.StandardButton
        question = f"<p>{escape(outputs[0].name)} is still being written. Finish saving it before closing?</p>"
        answer = QMessageBox.question(
            self, "Pendula", question, buttons.Save | buttons.Discard | buttons.Cancel
        )
        if answer == buttons.Save:
            self._close_when_written()
        return answer == buttons.Discard

    def _close_when_written(self) -> None:
        """Unless something goes wrong meanwhile, which must be seen."""
        timer = QTimer(self)

        def look() -> None:
            if not self.session.tasks.outputs:
                timer.stop()
                self.close()

        timer.timeout.connect(look)
        self.notice.said.connect(timer.stop)
        timer.start(100)


def _dropped_file(event: QDropEvent) -> Path | None:
    data = event.mimeData()
    return next(
        (Path(url.toLocalFile()) for url in (data.urls() if data else ()) if url.isLocalFile()),
        None,
    )
