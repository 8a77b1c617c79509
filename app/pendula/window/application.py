"""Starting Qt."""

import ctypes
import gc
import os
import signal
import sys

from PyQt6.QtGui import QSurfaceFormat
from PyQt6.QtWidgets import QApplication

from pendula.errors import PendulaError
from pendula.experiment.experiment import Experiment
from pendula.files.sources import LectureFolder
from pendula.render.qt_opengl import share_opengl
from pendula.window.widgets.style import icon

M_ARENA_MAX = -8  # in glibc's malloc.h


def application() -> QApplication:
    running: object = QApplication.instance()
    if isinstance(running, QApplication):
        return running
    if sys.platform.startswith("linux") and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        raise PendulaError(
            "The window needs a display, and there is none. Every other command works without one."
        )
    if (
        sys.platform == "linux"
    ):  # or each thread's heap keeps all that it ever held, which comes to some 300 MB
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)
    surface = QSurfaceFormat()
    surface.setRenderableType(
        QSurfaceFormat.RenderableType.OpenGL
    )  # Wayland may otherwise give OpenGL ES
    QSurfaceFormat.setDefaultFormat(surface)
    app = QApplication(["pendula"])
    app.setOrganizationName("pendula")
    app.setApplicationName("pendula")
    app.setStyle("Fusion")
    app.setCursorFlashTime(0)  # each blink would compose the whole window again
    app.setWindowIcon(icon())
    share_opengl()
    return app


def run_window(experiment: Experiment, slides: LectureFolder | None = None) -> None:
    app = application()
    try:
        from pendula.window.main_window import MainWindow
    except (
        ImportError,
        OSError,
    ) as error:  # vispy looks for the system's libraries as it is imported
        raise PendulaError(f"The window could not start: {error}. See `pendula doctor`.") from None
    from pendula.window.panes.hint import FirstHint

    window = MainWindow(experiment, slides)
    FirstHint(window.viewport.widget, window.session)

    def started() -> None:
        if window.session.player or not window.session.is_loading:
            window.session.changed.disconnect(started)
            gc.freeze()  # what the imports made need never be looked through
            gc.enable()

    window.session.changed.connect(started)
    sys.excepthook = window.faults.report
    signal.signal(signal.SIGINT, lambda *_: app.exit(130))
    window.show()
    code = app.exec()
    window.session.close()
    sys.exit(code)
