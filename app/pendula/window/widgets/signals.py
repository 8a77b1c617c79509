"""Qt signals that pass a strict type check."""

from PyQt6.QtCore import pyqtSignal


def signal(**arguments: type) -> pyqtSignal:
    """Declare a signal with the given `arguments`, as in `signal(text=str)`.

    PyQt's stubs insist on names for the arguments, and they make good documentation.
    """
    return pyqtSignal(*arguments.values(), arguments=list(arguments))
