"""The private parts of vispy that Pendula uses. A failure here means that vispy has changed one."""

from functools import partial
from importlib.resources import files
from types import SimpleNamespace

import pytest
from vispy import scene
from vispy.gloo.gl import gl2
from vispy.visuals.transforms import MatrixTransform

from pendula.render.offscreen import offscreen_renderer, open_canvas
from pendula.render.vispy_private import AnySizeCanvas, MatrixCamera, use_opengl_library

SIZE = (40, 30)
RED = (255, 0, 0)


@pytest.fixture
def canvas():
    backend = offscreen_renderer().canvas.app.backend_name
    return open_canvas(partial(AnySizeCanvas, size=SIZE, dpi=96), backend)


def test_opengl_is_called_in_the_library_that_is_given(monkeypatch):
    monkeypatch.setattr(gl2, "_lib", gl2._lib)  # so that it is put back
    library = SimpleNamespace(glAnything=SimpleNamespace())
    use_opengl_library(library)
    assert gl2._get_gl_func("glAnything", None, ()) is library.glAnything


def test_the_qt_back_end_draws_only_in_the_method_that_is_replaced():
    """Its source is read, since importing it would choose vispy's back end for later tests."""
    source = files("vispy.app.backends").joinpath("_qt.py").read_text("utf-8")
    desktop_backend = source.partition("class CanvasBackendDesktop")[2]
    before, _, from_paint_method = desktop_backend.partition("def paintGL(self)")
    assert "events.draw(" in from_paint_method
    assert "events.draw(" not in before


def test_a_cameras_state_is_the_properties_that_it_lists():
    class Turntable(MatrixCamera):
        state_properties = ("angle",)
        angle = 30

    camera = Turntable()
    camera.set_state(angle=45)
    assert camera.get_state() == {"angle": 45}


def test_a_cameras_transform_becomes_that_of_its_scene(canvas):
    view = canvas.central_widget.add_view(camera=MatrixCamera())
    transform = MatrixTransform()
    view.camera.use_transform(transform)
    assert view.scene.transform is transform


def test_the_target_size_is_that_of_a_render_while_it_lasts(canvas):
    sizes = []

    class Probe(scene.Node):
        def draw(self):
            sizes.append(self.canvas.target_size)

    Probe(parent=canvas.scene)
    canvas.render(size=(120, 90))
    assert sizes == [(120, 90)]
    assert canvas.target_size == canvas.physical_size


def test_every_larger_render_is_filled(canvas):
    width, height = SIZE
    scene.visuals.Rectangle(
        center=(width / 4, height / 2),
        width=width / 2,
        height=height,
        color="red",
        parent=canvas.scene,
    )
    for _ in range(2):  # the second is the one that vispy would not map again
        is_red = (canvas.render(size=(120, 90), alpha=False) == RED).all(axis=-1)
        assert is_red[:, :59].all()
        assert not is_red[:, 61:].any()


def test_no_frame_is_asked_for_while_updates_are_ignored(canvas, monkeypatch):
    requests = []
    monkeypatch.setattr(canvas._backend, "_vispy_update", lambda: requests.append("frame"))
    canvas.on_draw(None)  # after which a change would ask for one
    with canvas.ignoring_updates():
        canvas.update()
    assert requests == []
    canvas.update()
    assert requests == ["frame"]
