import sys

import av
import numpy as np
import pytest
import trimesh
from PIL import Image

import pendula
from support.processes import python

LAB = pendula.load("driven-pendulum")


def test_a_shot_is_the_commands_and_opens_again(cli, tmp_path):
    flags = "--time", 1, "--size", "320x200", "--transparent", "--caption", "Hello"
    assert cli("shot", "driven-pendulum", *flags, "-o", tmp_path / "command.png").code == 0
    image = LAB.shot(1, (320, 200), transparent=True, caption="Hello", path=tmp_path / "python.png")
    assert np.array_equal(image, Image.open(tmp_path / "command.png"))
    assert pendula.load(tmp_path / "python.png").run(1)["t"].tolist() == [1]


def test_a_film_and_a_model(tmp_path):
    with pytest.warns(pendula.PendulaWarning, match="even sides"):
        LAB.record(tmp_path / "a.mp4", 1, fps=3, size=(63, 36), orbit=90)
    with av.open(tmp_path / "a.mp4") as film:
        assert [(frame.width, frame.height) for frame in film.decode()] == [(64, 36)] * 3
    LAB.save_model(tmp_path / "a.glb")
    assert trimesh.load(tmp_path / "a.glb").geometry


def test_the_notebooks_need_is_named_if_it_is_missing(monkeypatch):
    monkeypatch.setattr("pendula.api.pictures.in_notebook", lambda: True)
    monkeypatch.setitem(sys.modules, "jupyter_rfb", None)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.warns(pendula.PendulaWarning, match="pip install jupyter_rfb"):
        LAB.view()


@pytest.mark.skipif(sys.platform != "linux", reason="EGL is Linux's")
def test_a_lab_that_cannot_be_drawn_shows_its_text_and_why():
    script = (
        "import pendula; print(pendula.load('driven-pendulum')._repr_mimebundle_()['text/plain'])"
    )
    assert ">\nIts scene cannot be shown. OpenGL could not start" in python(
        "-c", script, EGL_PLATFORM="x11"
    )
