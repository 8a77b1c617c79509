"""Without a driver on Windows, Qt loads an OpenGL of its own, in software. vispy must then call that one too."""

import ctypes
import sys

SOFTWARE_OPENGL = "opengl32sw.dll"


def share_opengl() -> None:
    """Call it once Qt's application exists, and before anything is drawn."""
    if sys.platform == "win32":
        from PyQt6.QtGui import QOpenGLContext
        from vispy.gloo.gl import gl2

        QOpenGLContext().create()  # this makes Qt choose
        if ctypes.windll.kernel32.GetModuleHandleW(SOFTWARE_OPENGL):
            gl2._lib = ctypes.WinDLL(
                SOFTWARE_OPENGL
            )  # vispy's own setting is read only as it is imported
