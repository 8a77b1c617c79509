"""What other systems need, as far as it can be tried on this one."""

import os
import sys
from concurrent.futures import Future
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from PyQt6.QtGui import QAction
from vispy.gloo.gl import gl2

import pendula
from pendula.cli.doctor import remedy
from pendula.codegen.cache import draft_folder
from pendula.render import qt_opengl
from support.processes import python


def test_macos_moves_no_menu_item_but_quit(user):
    roles = {each.text(): each.menuRole() for each in user.window.actions()}
    assert roles.pop("&Quit") == QAction.MenuRole.QuitRole
    assert (set(roles.values()), "&About This Scene" in roles) == ({QAction.MenuRole.NoRole}, True)


@pytest.mark.parametrize("has_driver", [True, False])
def test_vispy_is_given_qts_own_opengl_only_if_qt_fell_back_on_it(app, monkeypatch, has_driver):
    kernel = SimpleNamespace(GetModuleHandleW=lambda name: not has_driver)
    windows = SimpleNamespace(
        windll=SimpleNamespace(kernel32=kernel), WinDLL=lambda name: SimpleNamespace(call=Mock())
    )
    monkeypatch.setattr(qt_opengl, "ctypes", windows)
    monkeypatch.setattr(qt_opengl, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(gl2, "_lib", system := SimpleNamespace(call=Mock()))
    qt_opengl.share_opengl()
    assert (gl2._get_gl_func("call", None, ()) is system.call) == has_driver


def test_macos_keeps_f11_for_itself(new_user, monkeypatch):
    monkeypatch.setattr("pendula.window.menus.sys", SimpleNamespace(platform="darwin"))
    keys = {each.text(): each.shortcut().toString() for each in new_user().window.actions()}
    assert (keys["Pr&esent"], "F11" in keys.values()) == ("Meta+Ctrl+F", False)


def test_a_map_never_waits_where_ctrl_c_could_not_reach_it(monkeypatch):
    result, were_done = Future.result, []
    monkeypatch.setattr(
        Future, "result", lambda self, *more: were_done.append(self.done()) or result(self, *more)
    )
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
    [("linux", "apt", "apt install libegl1"), ("linux", "dnf", "dnf install mesa"), ("linux", "pacman", "pacman -S"),
     ("linux", "", "your package manager"), ("darwin", "apt", "macOS"), ("win32", "", "graphics driver")],
)  # fmt: skip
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
    assert (first.count("fontconfig"), last[:6]) == (2, "Cache:")
