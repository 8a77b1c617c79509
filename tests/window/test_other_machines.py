"""What other systems need, as far as it can be tried on this one."""

import os
import sys
from concurrent.futures import Future

import pytest
from PyQt6.QtGui import QAction

import pendula
from pendula.cli.doctor import remedy
from pendula.kernels.cache import draft_folder
from pendula.window.application import share_opengl
from support.processes import python


def test_macos_moves_no_menu_item_but_quit(user):
    roles = {each.text(): each.menuRole() for each in user.window.actions()}
    assert roles.pop("&Quit") == QAction.MenuRole.QuitRole
    assert (set(roles.values()), "&About This Scene" in roles) == ({QAction.MenuRole.NoRole}, True)


def test_vispy_is_given_qts_own_opengl_only_if_qt_fell_back_on_it(app, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    share_opengl(lambda name: 0)
    assert os.environ == {}
    share_opengl(lambda name: name == "opengl32sw.dll")
    assert os.environ == {"VISPY_GL_LIB": "opengl32sw.dll"}


def test_vispy_is_not_imported_before_qt_has_chosen():
    code = "import sys, pendula.api, pendula.window.application; print('vispy.gloo' in sys.modules)"
    assert python("-c", code).strip() == "False"


def test_a_map_never_waits_where_ctrl_c_could_not_reach_it(monkeypatch):
    result, were_done = Future.result, []
    monkeypatch.setattr(Future, "result", lambda self, *more: were_done.append(self.done()) or result(self, *more))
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
