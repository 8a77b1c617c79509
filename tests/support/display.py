"""A virtual display, and a user who works the real window on it with real mouse and key events."""

import os
import subprocess
import time

import numpy as np
from PyQt6.QtCore import QEventLoop, QPointF, QTimer
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QMenu, QPushButton


def start_display(settings_folder):
    """It ends itself when this process, its last client, does. Ending it sooner would abort Qt."""
    read, write = os.pipe()
    command = [
        "Xvfb",
        "-displayfd",
        str(write),
        "-screen",
        "0",
        "2100x1200x24",
        "-nolisten",
        "tcp",
        "-terminate",
    ]
    server = subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL)
    os.close(write)
    with os.fdopen(read) as answer:
        number = answer.readline().strip()
    os.environ |= {
        "DISPLAY": f":{number}",
        "QT_QPA_PLATFORM": "xcb",
        "XDG_CONFIG_HOME": str(settings_folder),
    }
    return server


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    data = image.constBits().asstring(image.sizeInBytes())
    return np.frombuffer(data, np.uint8).reshape(image.height(), image.width(), 4).astype(int)


class User:
    def __init__(self, window):
        self.window, self.session, self.view = window, window.session, window.viewport.widget
        window.move(0, 0)
        window.show()
        self.settle()
        self.focus()

    def wait(self, seconds=0.1):
        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def until(self, condition, patience=60):
        """The patience is only a guard against hanging."""
        deadline = time.perf_counter() + patience
        while not (found := condition()):
            assert time.perf_counter() < deadline, "It never happened."
            self.wait(0.02)
        return found

    def frames(self, count=2):
        """Until the session has ticked that often."""
        ticks = []
        self.session.clock.wake()
        link = self.session.clock.ticked.connect(lambda: ticks.append(1))
        self.until(lambda: len(ticks) >= count)
        self.session.clock.ticked.disconnect(link)

    def settle(self):
        self.until(lambda: self.session.player and not self.session.tasks.running)
        self.frames()

    def focus(self, window=None):
        window = window or self.window
        self.until(lambda: window.windowHandle() and window.windowHandle().isExposed())
        window.activateWindow()
        self.until(window.isActiveWindow)

    def open(self, source, playing=True):
        self.window.documents.open_source(source)
        self.session.clock.playing = playing
        self.settle()

    def xdotool(self, *words):
        process = subprocess.Popen(["xdotool", *map(str, words)])
        while process.poll() is None:
            self.wait(0.005)
        assert process.returncode == 0
        QApplication.sync()
        self.wait(0.02)

    def press(self, *keys):
        self.xdotool("key", *keys)

    def type(self, text):
        self.xdotool("type", "--delay", 1, "--", text)

    def screen(self, widget, place=(0.5, 0.5)):
        """The screen's pixel for shares of a widget, from its lower left."""
        point = widget.mapToGlobal(
            QPointF(place[0] * widget.width(), (1 - place[1]) * widget.height())
        )
        return [round(each * widget.devicePixelRatioF()) for each in (point.x(), point.y())]

    def hover(self, widget, place=(0.5, 0.5)):
        self.xdotool("mousemove", *self.screen(widget, place))

    def click(self, widget, place=(0.5, 0.5), button=1):
        self.xdotool("mousemove", *self.screen(widget, place), "click", button)

    def drag(self, widget, start, end, button=1, rest=0.25):
        """Without a rest before letting go, it is a flick."""
        self.xdotool("mousemove", *self.screen(widget, start), "mousedown", button)
        for place in np.linspace(start, end, 5)[1:]:
            self.hover(widget, place)
        self.wait(rest)
        self.xdotool("mouseup", button)

    def push(self, text, within=None):
        buttons = (within or self.window).findChildren(QPushButton)
        named = [each for each in buttons if text in each.text() and each.isVisible()]
        button = min(named, key=lambda each: each.visibleRegion().isEmpty())
        if self.window.panel.isAncestorOf(button):
            self.window.panel.ensureWidgetVisible(button)
        self.click(button)

    def choose(self, *path):
        """From the menus, by the beginnings of their texts."""
        menu = self.window.menuBar()
        for text in path:
            action = next(
                each for each in menu.actions() if each.text().replace("&", "").startswith(text)
            )
            centre = menu.actionGeometry(action).center()
            self.click(menu, (centre.x() / menu.width(), 1 - centre.y() / menu.height()))
            if isinstance(menu := action.menu(), QMenu):
                self.until(menu.isVisible)

    def enter(self, entry, text):
        self.window.panel.ensureWidgetVisible(entry)
        self.click(entry)
        self.press("ctrl+a")
        self.type(text)
        self.press("Return")

    def set(self, key, text):
        self.enter(self.window.panel.fields[key].entry, text)
        self.settle()

    def place_of(self, point):
        """Where a point of the scene is in the view."""
        return self.window.viewport.pointer(QPointF()).lens.project(point)

    def body(self, index=-1):
        player = self.session.motion
        return self.place_of(player.view.bodies(player.playback.now)[index])

    def draw(self):
        """A frame, at once."""
        self.window.viewport.surface.paintGL()

    def seen(self):
        self.draw()
        self.until(lambda: not self.window.viewport.is_gliding)
        self.draw()
        return pixels_of(self.window.viewport.surface.grabFramebuffer())[..., :3]

    def dialog(self):
        found = self.until(QApplication.activeModalWidget)
        self.focus(found)
        return found
