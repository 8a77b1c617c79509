"""`Lab.view`: a vispy scene, to which users add visuals of their own."""

import numpy as np
import pytest
from vispy import scene

import pendula

PURE = {"magenta": (255, 0, 255), "green": (0, 255, 0)}


@pytest.fixture
def view(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):  # the window's tests may have left one
        monkeypatch.delenv(name, raising=False)

    def opened(source, time=0, **values):
        return pendula.load(source, **values).view(time)

    return opened


def marked(canvas, place, colour, radius=0.03):
    ball = scene.visuals.Sphere(
        radius, color=np.array(PURE[colour]) / 255, parent=canvas.view.scene
    )
    ball.transform = scene.STTransform(translate=place)
    return ball


def middle_of(image, is_wanted):
    """Find the mean place of the wanted pixels, as fractions of the picture."""
    red, green, blue = np.moveaxis(image[..., :3].astype(int), -1, 0)
    return np.argwhere(is_wanted(red, green, blue)).mean(axis=0) / image.shape[:2]


def count(image, colour):
    return (image[..., :3] == PURE[colour]).all(axis=-1).sum()


def is_magenta(r, g, b):
    return (r > 200) & (g < 100) & (b > 200)


def test_a_visual_is_hidden_by_the_bob_in_front_of_it_and_orbits_with_it(view):
    canvas = view("chain:simple", theta1="90deg")
    assert isinstance(canvas, scene.SceneCanvas)
    canvas.view.camera.azimuth = 0
    canvas.view.camera.elevation = 0
    for y, colour in ((-0.08, "magenta"), (0.08, "green")):  # on the bob's skin
        marked(canvas, (1, y, 0), colour, 0.02)
    front = canvas.render()
    canvas.view.camera.azimuth = 180
    back = canvas.render()
    assert (count(front, "green"), count(back, "magenta")) == (0, 0)
    assert min(count(front, "magenta"), count(back, "green")) > 20


@pytest.mark.parametrize("size", [None, (1500, 500), (300, 400)])
@pytest.mark.parametrize(("source", "radius"), [("spherical-pendulum", 0.06), ("landscape", 0.25)])
def test_a_visual_at_the_columns_of_a_run_covers_the_body_at_any_size(view, source, radius, size):
    row = {name: column[-1] for name, column in pendula.load(source).run(1).items()}
    canvas = view(source, 1)
    bare = canvas.render(size=size)
    marked(canvas, [row[axis] for axis in "xyz"], "magenta", radius)
    image = canvas.render(size=size)
    rows, columns = np.nonzero(is_magenta(*np.moveaxis(image[..., :3], -1, 0)))
    under = bare[rows, columns, :3].astype(int)
    if source == "landscape":
        is_white = under.min(axis=1) > 150
        assert is_white.mean() > 0.15
    else:
        is_green = under[:, 1] > under[:, 2] + 40
        assert is_green.mean() > 0.15
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.15)  # it is round


@pytest.mark.parametrize("fov", [0, 45])
def test_the_system_goes_with_a_camera_of_vispys_own(view, fov):
    canvas = view("chain:simple", theta1="90deg")
    canvas.view.camera = scene.TurntableCamera(
        fov=fov, center=(0, 0, 0), scale_factor=3, azimuth=50, elevation=20
    )
    bob = middle_of(canvas.render(), lambda r, g, b: (r > g) & (g > b + 30))
    marked(canvas, (1, 0, 0), "magenta", 0.1)
    assert middle_of(canvas.render(), is_magenta) == pytest.approx(bob, abs=0.01)


def test_the_mouse_orbits_and_the_wheel_zooms(view):
    canvas = view("chain:simple")
    camera = canvas.view.camera
    before = camera.azimuth
    backend = canvas._backend
    common = {"modifiers": ()}
    backend._vispy_mouse_press(pos=(100, 100), button=1, buttons=[1], **common)
    backend._vispy_mouse_move(pos=(154, 100), buttons=[1], **common)
    backend._vispy_mouse_release(pos=(154, 100), button=1, buttons=[], **common)
    canvas.events.mouse_wheel(pos=(100, 100), delta=(0, 2), **common)
    assert (camera.azimuth, camera.zoom) == pytest.approx((before - 20, 1.12**2))


def test_the_wheel_zooms_towards_the_pointer(view):
    canvas = view("chain:simple", theta1="90deg")
    to_canvas = canvas.view.scene.node_transform(canvas.scene)

    def pixel_of_bob():
        x, y, _, w = to_canvas.map((1, 0, 0))
        return x / w, y / w

    before = pixel_of_bob()
    canvas.events.mouse_wheel(pos=before, delta=(0, 6), modifiers=())
    assert canvas.view.camera.zoom == pytest.approx(1.12**6)
    assert pixel_of_bob() == pytest.approx(before, abs=0.01)


def test_a_bad_time_is_refused():
    with pytest.raises(pendula.InputError, match="time"):
        pendula.load("chain").view(-1)
