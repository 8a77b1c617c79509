"""What other systems need, as far as it can be tried on this one."""

import os
import sys
from concurrent.futures import Future
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from PyQt6.QtCore import QSize
from PyQt6.QtGui import QAction
from vispy.gloo.gl import gl2

import pendula
from pendula.cli.doctor import remedy
from pendula.codegen.cache import draft_folder
from pendula.files.sources import open_source
from pendula.render import qt_opengl
from pendula.window.main_window import MainWindow
from support.display import User
from support.processes import python


@pytest.mark.parametrize(("size", "is_small"), [((1280, 720), True), ((1440, 900), False)])
def test_the_window_first_opens_within_its_screen(new_user, monkeypatch, size, is_small):
    screen = SimpleNamespace(availableSize=lambda: QSize(*size))
    monkeypatch.setattr(MainWindow, "screen", lambda _: screen)
    window = MainWindow(open_source("double-pendulum"))
    assert window.isMaximized() == is_small
    assert window.height() + 30 <= size[1]  # with a title bar
    assert (window.size() == QSize(1280, 720)) != is_small
    User(window).window.close()


def test_macos_moves_no_menu_item_but_quit(user):
    roles = {action.text(): action.menuRole() for action in user.window.actions()}
    assert roles.pop("&Quit") == QAction.MenuRole.QuitRole
    assert set(roles.values()) == {QAction.MenuRole.NoRole}
    assert "&About This Scene" in roles


@pytest.mark.parametrize("has_driver", [True, False])
def test_vispy_is_given_qts_own_opengl_only_if_qt_fell_back_on_it(app, monkeypatch, has_driver):
    kernel = SimpleNamespace(GetModuleHandleW=lambda name: not has_driver)
    windows = SimpleNamespace(
        windll=SimpleNamespace(kernel32=kernel), WinDLL=lambda name: SimpleNamespace(call=Mock())
    )
    monkeypatch.setattr(qt_opengl, "ctypes", windows)
    monkeypatch.setattr(qt_opengl, "sys", SimpleNamespace(platform="win32"))
    system = SimpleNamespace(call=Mock())
    monkeypatch.setattr(gl2, "_lib", system)
    qt_opengl.share_opengl()
    assert (gl2._get_gl_func("call", None, ()) is system.call) == has_driver


def test_macos_keeps_f11_for_itself(new_user, monkeypatch):
    monkeypatch.setattr("pendula.window.menus.sys", SimpleNamespace(platform="darwin"))
    keys = {action.text(): action.shortcut().toString() for action in new_user().window.actions()}
    assert keys["Pr&esent"] == "Meta+Ctrl+F"
    assert "F11" not in keys.values()


def test_a_map_never_waits_where_ctrl_c_could_not_reach_it(monkeypatch):
    result = Future.result
    were_done = []

    def noted_result(future, *arguments):
        were_done.append(future.done())
        return result(future, *arguments)

    monkeypatch.setattr(Future, "result", noted_result)
    pendula.load("double-pendulum").map(size=64, backend="cpu")
    assert set(were_done) == {True}


def test_a_forbidden_cache_is_tried_once(monkeypatch):
    def forbidden(*given):
        tries.append(given)
        raise PermissionError(13, "Access is denied")

    tries = []
    monkeypatch.setattr(os, "mkdir", forbidden)
    with pytest.raises(PermissionError):
        draft_folder()
    assert len(tries) == 1


@pytest.mark.parametrize(
    ("platform", "installer", "words"),
    [
        ("linux", "apt", "apt install libegl1"),
        ("linux", "dnf", "dnf install mesa"),
        ("linux", "pacman", "pacman -S"),
        ("linux", "", "your package manager"),
        ("darwin", "apt", "macOS"),
        ("win32", "", "graphics driver"),
    ],
)
def test_the_doctor_gives_each_system_its_own_remedy(monkeypatch, platform, installer, words):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr("shutil.which", lambda name: name == installer)
    assert words in remedy("OpenGL")


@pytest.mark.skipif(sys.platform != "linux", reason="Only there does vispy need fontconfig.")
def test_the_doctor_says_so_when_fontconfig_is_missing():
    code = """
import ctypes.util
find = ctypes.util.find_library
ctypes.util.find_library = lambda name: None if name == "fontconfig" else find(name)
from pendula.cli import main
main(["doctor"])
"""
    first, *_, last = python("-c", code).splitlines()
    assert first.count("fontconfig") == 2
    assert last[:6] == "Cache:"
