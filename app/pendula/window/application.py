"""Starting Qt."""

import gc
import logging
import os
import signal
import sys
from types import TracebackType

from PyQt6.QtGui import QSurfaceFormat
from PyQt6.QtWidgets import QApplication

from pendula.errors import PendulaError
from pendula.simulation.experiment import Experiment
from pendula.window.widgets.style import icon

log = logging.getLogger(__name__)


def application() -> QApplication:
    running: object = QApplication.instance()
    if isinstance(running, QApplication):
        return running
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise PendulaError("The window needs a display, and there is none. Every other command works without one.")
    surface = QSurfaceFormat()
    surface.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)  # Wayland may otherwise give OpenGL ES
    QSurfaceFormat.setDefaultFormat(surface)
    app = QApplication(["pendula"])
    app.setOrganizationName("pendula")
    app.setApplicationName("pendula")
    app.setStyle("Fusion")
    app.setWindowIcon(icon())
    return app


def run_window(experiment: Experiment) -> None:
    app = application()
    from pendula.window.main_window import MainWindow

    window = MainWindow(experiment)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Without this, an exception in a slot would abort the process and lose the user's work."""
        if not isinstance(error, PendulaError):
            log.error("An unexpected fault:", exc_info=(kind, error, trace))
            window.session.set_playing(False)
        window.notice.say(str(error) or kind.__name__)

    def started() -> None:
        if window.session.player or not window.session.is_loading:
            window.session.changed.disconnect(started)
            gc.freeze()  # what the imports made need never be looked through
            gc.enable()

    window.session.changed.connect(started)
    sys.excepthook = report
    signal.signal(signal.SIGINT, lambda *_: app.exit(130))
    window.show()
    code = app.exec()
    window.session.close()
    sys.exit(code)
