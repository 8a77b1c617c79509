"""Without a driver on Windows, Qt loads its own software OpenGL. vispy must use it too."""

import ctypes
import sys

SOFTWARE_OPENGL = "opengl32sw.dll"


def share_opengl() -> None:
    """Make vispy call Qt's software OpenGL, if Qt has fallen back on that.

    Call it once Qt's application exists, and before anything is drawn.
    """
    if sys.platform == "win32":
        from PyQt6.QtGui import QOpenGLContext

        from pendula.render.vispy_private import use_opengl_library

        QOpenGLContext().create()  # this makes Qt choose
        if ctypes.windll.kernel32.GetModuleHandleW(SOFTWARE_OPENGL):
            use_opengl_library(ctypes.WinDLL(SOFTWARE_OPENGL))
