"""The `pendula` command, watched from within. It prints what it measured as JSON, and leaves.

Usage: python benchmarks/window_probe.py start | play FILE | frames SCENE... | scenes SECONDS SCENE...

It works on the release too, so that window.py can run the two in turn.
"""

import json
import os
import sys
import time
from itertools import pairwise


def main_window():
    from PyQt6.QtWidgets import QApplication

    return next(each for each in QApplication.topLevelWidgets() if hasattr(each, "viewport"))


def frame_shown(window):
    """The signal. The release drew in its widget."""
    return getattr(window.viewport, "surface", window.viewport.widget).frameSwapped


def wait(seconds, until=None, signal=None):
    """Serve the window for so long, or until a condition holds when a signal comes."""
    from PyQt6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    timer = QTimer(timeout=loop.quit)
    timer.start(round(1000 * seconds))
    link = signal and signal.connect(lambda: until() and loop.quit())
    loop.exec()
    if link:
        signal.disconnect(link)


def gaps_between_frames(window, seconds):
    times = []
    link = frame_shown(window).connect(lambda: times.append(time.perf_counter()))
    wait(seconds)
    frame_shown(window).disconnect(link)
    return [later - earlier for earlier, later in pairwise(times)]


def time_to_open(window, name):
    """From the choice in the menu to the scene's first frame on the screen."""
    session = window.session
    old_player = session.player
    begun = time.perf_counter()
    window.documents.open_source(name)

    def is_shown():
        return session.player is not old_player and (session.motion or session.player.painted)

    wait(60, is_shown, frame_shown(window))
    return time.perf_counter() - begun


def start(window):
    return time.time()


def play(window, source):
    """The seconds to open it, and then its frames and its simulated seconds in each second."""
    opening = time_to_open(window, source)
    wait(2)
    player = window.session.player
    begun = time.perf_counter()
    simulated = player.time
    gaps = gaps_between_frames(window, 6)
    speed = (player.time - simulated) / (time.perf_counter() - begun)
    return opening, len(gaps) / sum(gaps), speed / window.session.experiment.run.speed


def frames(window, *names):
    """The mean seconds from frame to frame of each scene, with a full trail and no pauses."""
    clock = getattr(window.session, "clock", window.session)  # the release's session was its clock
    sys.modules[type(clock).__module__].FRAME_MS = 4  # less than any frame takes
    means = {}
    for name in names:
        time_to_open(window, name)
        window.session.motion.seek(30, lambda share: None)
        wait(0.3)
        gaps = gaps_between_frames(window, 2.5)
        means[name] = sum(gaps) / len(gaps)
    return means


def scenes(window, idle_seconds, *names):
    """The gaps between frames while the first scene plays, and then the time to open each."""
    gaps = gaps_between_frames(window, float(idle_seconds))
    seconds = {}
    for name in names:
        seconds[name] = time_to_open(window, name)
        wait(0.15)
    return {"gaps": gaps, "seconds": seconds}


def measure_from_first_frame(_application):
    """Stands in for Qt's event loop."""
    window = main_window()
    wait(120, lambda: window.viewport.frames, frame_shown(window))
    measure, *arguments = sys.argv[1:]
    print(json.dumps(globals()[measure](window, *arguments)), flush=True)
    os._exit(0)


if __name__ == "__main__":
    from PyQt6.QtWidgets import QApplication

    from pendula.cli import main

    QApplication.exec = measure_from_first_frame
    main([])
