"""The real window at 1280x720, on a virtual display. Usage: python benchmarks/window.py [SECTION ...]"""

import compileall
import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from random import Random
from statistics import median

import psutil
from PyQt6.QtCore import QEventLoop, QTimer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import last_line, report, run_sections, unpack_release
from pendula.window.application import application
from support.display import User, start_display

PROBE = Path(__file__).with_name("window_probe.py")
FRAME_SCENES = ("double-pendulum", "lorenz", "cart-pole", "newtons-cradle")
IDLE_SECONDS = 60


class Install:
    """One version of Pendula with caches of its own, as `run.py` leaves them."""

    def __init__(self, is_release):
        self._temporary = tempfile.TemporaryDirectory()
        folder = Path(self._temporary.name)
        self.environment = {
            "PENDULA_CACHE": str(folder / "cache"),
            "XDG_CACHE_HOME": str(folder / "drivers"),  # Mesa's shaders, and fontconfig's lists
            "XDG_CONFIG_HOME": str(folder / "settings"),
        }
        if is_release:
            self.environment["PYTHONPATH"] = unpack_release(folder)
            compileall.compile_dir(folder / "app", quiet=1)
            return
        for source in ("app", "scenes"):
            compileall.compile_dir(PROBE.parents[1] / source, quiet=1)
        subprocess.run(
            [sys.executable, "-m", "pendula.players.preparing"],
            env=os.environ | self.environment | {"DISPLAY": ""},
            capture_output=True,
            check=True,
        )

    def probe(self, measure, *arguments):
        prepares = "1" if measure == "scenes" else "0"
        return last_line(PROBE, measure, *arguments, **self.environment, PENDULA_PREPARE=prepares)

    def time_to_first_frame(self):
        begun = time.time()
        return self.probe("start") - begun


def compare(what, now, release, target, unit="s"):
    digits = 2 if unit == "s" else 1
    figure = f"{now:.{digits}f} {unit}, {release:.{digits}f} {unit}, {now / release:.2f}"
    report(what, figure, target)


def start():
    """From starting Python to the first frame on the screen: this code, the release, the ratio"""
    installs = [Install(is_release=False), Install(is_release=True)]
    rounds = [[install.time_to_first_frame() for install in installs] for _ in range(8)]
    compare("just after installing", *rounds[0], "at most 2 s, or 0.34")
    medians = map(median, zip(*rounds[1:], strict=True))
    compare("after that, the median of 7", *medians, "at most 1.0 s, or 0.56")


def scenes():
    """From the menu to a scene's first frame, in a new install that has played for a minute"""
    from pendula.experiment import catalogue

    first, *others = catalogue.scene_names()
    now = Install(is_release=False).probe("scenes", IDLE_SECONDS, *others, first)
    release = Install(is_release=True).probe(
        "scenes", 1, *others, first
    )  # waiting gains it nothing
    times = now["seconds"].values()
    old_times = release["seconds"].values()
    compare(
        f"the median of {len(times)}", median(times), median(old_times), "at most 0.12 s, or 0.26"
    )
    slowest = max(now["seconds"], key=now["seconds"].get)
    compare(f"the slowest, now {slowest}", max(times), max(old_times), "at most 0.4 s, or 0.065")
    gaps = sorted(1000 * gap for gap in now["gaps"])
    figure = f"{median(gaps):.0f} ms, {gaps[-len(gaps) // 100]:.0f} ms, {gaps[-1]:.0f} ms"
    report("frames in that minute: median, 99%, longest", figure)


def frame():
    """From frame to frame, with a full trail and the clock unlimited: this code, the release, the ratio"""
    now = Install(is_release=False).probe("frames", *FRAME_SCENES)
    release = Install(is_release=True).probe("frames", *FRAME_SCENES)
    for name in FRAME_SCENES:
        compare(name, 1000 * now[name], 1000 * release[name], "at most 0.75", "ms")


@cache
def user():
    from pendula.files.sources import open_source
    from pendula.window.main_window import MainWindow

    return User(MainWindow(open_source("double-pendulum")))


def frame_times(seconds):
    times = []
    link = user().window.viewport.surface.frameSwapped.connect(
        lambda: times.append(time.perf_counter())
    )
    viewport = user().window.viewport

    def turn():
        user().session.clock.wake()  # a finished map's clock would otherwise slow down
        viewport.look(viewport.camera.orbited(0.0003, 0))

    orbit = user().session.clock.ticked.connect(turn)
    user().wait(seconds)
    user().session.clock.ticked.disconnect(orbit)
    user().window.viewport.surface.frameSwapped.disconnect(link)
    return times


def rate(seconds=4):
    times = frame_times(seconds)
    return f"{(len(times) - 1) / (times[-1] - times[0]):.0f} frames/s"


def frames():
    """While the camera orbits, with a full trail or a finished map: alone, then with the default plots"""
    from pendula.experiment import catalogue

    for name in catalogue.scene_names():
        user().open(name)
        if motion := user().session.motion:
            motion.seek(160, lambda share: None)
        alone = rate()
        user().window.dock.show()
        user().wait(1)
        report(name, f"{alone}, {rate()}", "at least 25, 20")
        user().window.dock.hide()
    for copies, target in ((1000, "at least 15"), (10_000, "")):
        user().open("double-pendulum")
        user().session.edit("view", "fan", copies)
        user().settle()
        user().session.player.seek(15, lambda share: None)
        report(f"a fan of {copies:,} that has burst", rate(), target)


def paused():
    """The share of one core that the window takes while nothing plays"""
    user().open("double-pendulum")
    user().press("space")
    for name, shown in (("the scene alone", False), ("with the plots", True)):
        user().window.dock.setVisible(shown)
        user().wait(2)
        loop, begun = QEventLoop(), time.process_time()
        QTimer.singleShot(10_000, loop.quit)
        loop.exec()
        report(name, f"{(time.process_time() - begun) / 10:.1%}", "under 3%")
    user().window.dock.hide()


def hour():
    """Resident memory over an hour of simulated play, with plots and a twin"""
    user().open("double-pendulum:twins")
    user().window.dock.show()
    user().session.edit("run", "speed", 100)
    for minutes in (15, 30, 45, 60):
        user().until(lambda minutes=minutes: user().session.player.time > 60 * minutes, 600)
        gc.collect()
        report(f"{minutes} minutes", f"{psutil.Process().memory_info().rss / 1e6:.0f} MB")
    user().window.dock.hide()


def wander():
    """Resident memory over random actions: scenes, maps, themes, instruments and sliders"""
    from pendula.experiment import catalogue

    random, window, session = Random(0), user().window, user().session
    unasked = (
        "Open",
        "Save",
        "Quit",
        "Export",
        "Python",
        "New",
        "Edit This",
        "Screenshot",
        "Record",
        "Film",
        "Add",
        "Browse",
        "Short",
    )
    keyed = [
        each for each in window.actions() if not each.text().replace("&", "").startswith(unasked)
    ]
    for count in range(1, 2001):
        kind = random.random()
        if kind < 0.15:
            window.documents.open_source(random.choice(catalogue.scene_names()))
        elif kind < 0.3:
            name = random.choice(session.experiment.axis_names)
            session.edit(
                "values", name, (session.experiment.values[name] or 0) * random.uniform(0.9, 1.1)
            )
        else:
            random.choice(keyed).trigger()
        user().until(lambda: not session.is_loading)
        user().wait(0.02)
        if count % 250 == 0:
            report(f"{count} actions", f"{psutil.Process().memory_info().rss / 1e6:.0f} MB")


def apply():
    """From Apply to motion, for systems that were never compiled"""
    user().window.editor.new()
    user().settle()
    arms = [(f"l*sin({a})", f"l*cos({a})") for a in "abc"]
    for count in (1, 2, 3):
        text = f"[system]\ncoordinates = {list('abc'[:count])}\n"
        for arm in range(1, count + 1):
            x, z = (" + ".join(parts) for parts in zip(*arms[:arm], strict=True))
            text += f"[[system.bodies]]\nmass = {1 + time.time() % 1}\nposition = {[x, '0', f'-({z})']}\nlink = 'rod'\n"
        user().window.editor.reveal()
        user().window.editor.text.setPlainText(text + "[values]\nl = 1\ng = 9.81\na = 2")
        old, begun = user().session.player, time.perf_counter()
        user().window.editor.apply()
        user().until(
            lambda old=old: user().session.player is not old and user().session.player.time > 0
        )
        report(f"a chain of {count}", f"{time.perf_counter() - begun:.1f} s", "at most 4 s")
        user().settle()


def parts():
    """From the click that adds a part to its motion, for systems that were never compiled"""
    window = user().window
    session = user().session
    window.editor.new_mechanism()
    user().settle()
    # No cache has a system with this coordinate.
    text = f'[system]\nbodies = [{{ name = "cart", slider = "x{time.time_ns()}", shape = "box", '
    window.editor.run_text(text + "size = [1.2, 0.3, 0.2] }]\n[values]\ng = 9.81\n")
    user().settle()
    for kind in ("Pendulum", "Pendulum", "Mass", "Spring", "String", "Wheel", "Slider"):
        user().push(kind, window.part_bar)
        old = session.player
        user().click(user().view, user().body())
        if kind in ("Spring", "String"):
            user().push("Mass", window.part_bar)
        begun = time.perf_counter()
        user().until(lambda old=old: session.player is not old and session.player.time > 0)
        count = len(session.experiment.scene.spec.coordinates)
        seconds = time.perf_counter() - begun
        report(f"{kind}, to {count} coordinates", f"{seconds:.1f} s", "at most 2 s")
    window.editor.hide()


def films():
    """Keyframes, their preview, and Record What I Do, on the double pendulum"""
    user().open("double-pendulum")
    session = user().session
    director = user().window.director
    report("orbiting", rate())
    director.toggle_recorder()
    report("orbiting while that is recorded", rate())
    take = director.recorder.finish()
    director.recorder = None
    director.changed.emit()
    report("moments kept", f"{len(take.moments) / take.length:.0f} a second")

    for count in (1000, 2):
        keyframes = [{"time": 4 * n, "camera": [90 * n, 10, 1]} for n in range(count)]
        session.apply(session.experiment.with_keyframes(keyframes))
        begun = time.perf_counter()
        director.add_keyframe()
        report(f"adding to {count} keyframes", f"{1000 * (time.perf_counter() - begun):.0f} ms")

    session.apply(session.experiment.with_keyframes(keyframes))
    times = []
    director.previewed.connect(lambda: times.append(time.perf_counter()))
    director.toggle_preview()
    user().until(lambda: not director.preview)
    seconds = times[-1] - times[0]
    report("the preview of 4 s", f"{seconds:.2f} s, {(len(times) - 1) / seconds:.0f} frames/s")
    director.delete_all_keyframes()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        start_display(settings)
        os.environ["PENDULA_STATE"] = settings
        app = application()  # which also keeps the display open
        run_sections(start, scenes, frame, frames, paused, hour, wander, apply, parts, films)
        if user.cache_info().currsize:
            user().session.close()
