"""A map in a picture: computed for its size, smoothed, and widened instead of stretched.

Most maps here are of a formula in the start, at t = 0, so that a pixel's colour tells its place.
"""

import math
import threading

import numpy as np
import pytest
from PIL import Image

import pendula
from pendula.errors import Cancelled, InputError
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.maps import samples
from pendula.players.start import offscreen_player
from pendula.render import patches
from pendula.views.camera import Camera, Lens
from pendula.views.maps.layout import map_layout
from support.light import mean_in_linear_light

FLIPS = {"time": 3, "range": "0.3:3", "dt": 0.01, "precision": "f64"}


def mapped(view=None, scene="phase-map", **settings):
    return Experiment.of(scene, map=settings, view={"show": "map", **(view or {})})


def of_formula(formula, view=None, **settings):
    """White where the formula is above 0.001, and black where it is below 0."""
    look = {"palette": ["#000000", "#ffffff"], "range": "0:0.001", "precision": "f64"}
    return mapped(view, measure=f"value:{formula}", time=0, **look, **settings)


def shot(experiment, size, **options):
    return np.asarray(pendula.Lab(experiment).shot(size=size, **options), int)


def extent(mask):
    rows, columns = np.nonzero(mask)
    return np.ptp(columns) + 1, np.ptp(rows) + 1


@pytest.mark.parametrize("size", [(300, 60), (60, 140)])
def test_a_clean_map_fills_a_picture_of_any_shape_and_a_disc_stays_round(size):
    picture = shot(of_formula("theta1^2 + theta2^2 - pi^2/4", size=8), size, clean=True)
    assert (picture[[0, -1]] == 255).all()
    assert (picture[:, [0, -1]] == 255).all()
    assert extent(picture[..., 0] < 255) == (30, 30)


def test_axes_of_one_unit_get_one_scale_whatever_the_maps_own_shape():
    experiment = of_formula("theta1^2 + theta2^2 - 1", x="theta1=-4:4", y="theta2=-2:2")
    assert extent(shot(experiment, (80, 40), clean=True)[..., 0] < 255) == (20, 20)


@pytest.mark.parametrize("view", [{"clean": True}, {"flat": True}])
def test_a_map_has_detail_at_one_pixel(view):
    size = (400, 120)
    layout = map_layout(of_formula("theta1", view), size)
    x = layout.region["x"]
    pixel_width = (x.high - x.low) / layout.size.width
    stripes = f"sin(pi*(theta1 - ({x.low!r}))/{pixel_width!r})"
    row = shot(of_formula(stripes, view, size=8), size)[55, :, 0]
    # Without axes, every pixel is a stripe. With them, the border covers the outermost.
    least = size[0] - 1 if "clean" in view else layout.size.width - 4
    assert np.count_nonzero(np.abs(np.diff(row)) == 255) >= least


def test_an_edge_through_a_pixel_gives_half_its_light():
    picture = shot(of_formula("theta1"), (9, 5), clean=True)
    # Half of white's light is 188 in sRGB.
    assert picture[2, :, 0].tolist() == [0] * 4 + [188] + [255] * 4


@pytest.mark.parametrize("region", [{}, {"x": "theta1=-3:3.2", "y": "theta2=-3.2:3"}])
def test_bands_join_as_one_finer_map_with_its_shading(region, monkeypatch, tmp_path):
    monkeypatch.setattr(samples, "BAND_SAMPLES", 1)
    experiment = mapped(shading=1, supersample=3, **FLIPS, **region)
    pendula.Lab(experiment).map(size=99, supersample=1).save(tmp_path / "fine.png", bare=True)
    expected = mean_in_linear_light(Image.open(tmp_path / "fine.png"), 3)
    assert np.abs(shot(experiment, (33, 33), clean=True) - expected).max() <= 1


@pytest.mark.parametrize(
    ("x", "expected_x"),
    [
        ("theta1=-1:1", (-2, 2)),
        ("m2=4:6", (3, 7)),
        ("m2=1:5", (0.5, 8.5)),  # only half way to a mass of 0
        ("g=-5:-1", (-8.5, -0.5)),  # a parameter keeps its sign
    ],
)
def test_a_wide_picture_keeps_the_scales_of_unlike_axes_and_their_limits(x, expected_x):
    experiment = mapped({"clean": True}, x=x, y="theta2_dot=0:2")
    region = map_layout(experiment, (200, 100)).region
    assert region["x"][1:] == pytest.approx(expected_x)
    assert region["y"][1:] == (0, 2)


def test_an_axis_between_two_limits_cuts_the_other_instead():
    experiment = mapped({"clean": True}, "cart-pole", x="restitution=0:1", y="x_dot=-2:2")
    region = map_layout(experiment, (200, 100)).region
    assert region["x"][1:] == (0, 1)
    assert region["y"][1:] == (-1, 1)


@pytest.mark.parametrize("flags", [["--clean"], [], ["--set", "view.relief=true", "--time", 2]])
def test_a_picture_opens_as_its_own_experiment_and_is_taken_alike_again(cli, tmp_path, flags):
    first = tmp_path / "first.png"
    again = tmp_path / "again.png"
    cli("shot", "phase-map", "--set", "map.time=3", *flags, "--size", "96x40", "-o", first)
    cli("shot", first, "--size", "96x40", "-o", again)
    np.testing.assert_array_equal(Image.open(first), Image.open(again))
    stored = open_source(first)
    assert stored.map.x[1:] == (-math.pi, math.pi)
    assert stored.map.size == (800, 800)
    assert stored.view.clean == ("--clean" in flags)


@pytest.mark.parametrize("measure", ["flip", "value:theta1_dot"])
def test_a_burst_of_a_map_is_its_single_pictures(tmp_path, measure):
    lab = pendula.Lab(mapped({"clean": True}, measure=measure, shading=1, **FLIPS))
    paths = lab.burst(tmp_path / "a.png", 3, every=1, time=0.505, size=(48, 27))
    pictures = [np.asarray(Image.open(path), int) for path in paths]
    for picture, time in zip(pictures, (0.505, 1.505, 2.505), strict=True):
        np.testing.assert_array_equal(picture, lab.shot(time, (48, 27)))
    assert np.abs(pictures[1] - pictures[2]).max() > 50


@pytest.mark.parametrize("view", [{"flat": True}, {"relief": True}])
def test_a_map_past_the_limit_of_a_texture_has_no_seams(monkeypatch, view):
    experiment = mapped(view, **FLIPS)
    whole = shot(experiment, (120, 70))
    monkeypatch.setattr(patches, "MAX_TEXTURE_SIDE", 25)
    assert np.abs(shot(experiment, (120, 70)) - whole).max() <= 2


@pytest.mark.parametrize("size", [(240, 135), (135, 240)])
@pytest.mark.parametrize("flat", [True, False])
def test_a_map_is_large_and_its_titles_are_whole(size, flat):
    experiment = of_formula("1", {"flat": flat, "floor": False}, y="theta2_dot=-2e-4:-1e-4")
    picture = shot(experiment, size)
    is_sky = (picture == picture[0, 0]).all(axis=-1)
    assert is_sky[[0, -1]].all()
    assert is_sky[:, [0, -1]].all()
    assert (picture == 255).all(axis=-1).mean() > (0.55 if flat else 0.35)


@pytest.mark.parametrize("camera_path", ["orbit", "free"])
def test_a_map_stays_whole_and_clear_of_its_colour_bar_from_every_side(camera_path):
    plane = map_layout(mapped(), (1280, 720), camera_path).plane
    corners = plane.point([(0, 0), (1, 0), (1, 1), (0, 1)])
    distances = []
    for azimuth in range(0, 360, 15):
        lens = Lens(Camera(azimuth, plane.framing.home.elevation), plane.framing, 16 / 9)
        places = lens.project(corners) * (1280, 720)
        assert (places > 0).all()
        assert (places < (1280 - 136, 720)).all()
        distances.append(np.linalg.norm(lens.eye))
    if camera_path == "orbit":
        assert np.ptp(distances) < 0.01


def test_cancelling_stops_the_work_and_is_heard_in_the_callers_thread():
    heard_in = set()

    def cancel_once_begun(fraction):
        heard_in.add(threading.current_thread())
        if fraction > 0:
            raise Cancelled

    player = offscreen_player(mapped({"clean": True}, time=2), (8192, 8192))
    with pytest.raises(Cancelled):
        player.seek(2, cancel_once_begun)
    player.close()
    assert heard_in == {threading.current_thread()}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(1, 1), (900, 1), (3, 500)])
@pytest.mark.parametrize("view", [{}, {"flat": True}, {"clean": True}])
def test_the_least_sizes_are_drawn(view, size):
    assert shot(of_formula("1", view), size).shape[1::-1] == size


def test_too_many_samples_are_refused():
    with pytest.raises(InputError, match=r"supersample.*65,536"):
        shot(mapped(supersample=16, time=1), (8192, 16), clean=True)
