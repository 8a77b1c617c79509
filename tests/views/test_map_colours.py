"""A map's colours, shading and key, by NumPy for figures and by the shader of its plane."""

import numpy as np
import pytest

from pendula.experiment.experiment import Experiment
from pendula.experiment.palettes import PALETTES
from pendula.files.sources import open_source
from pendula.maps.measures import Measure
from pendula.maps.plan import MapPlan
from pendula.render.offscreen import offscreen_renderer
from pendula.render.painter import Picture
from pendula.views.camera import Lens
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.levels import MapLevels
from pendula.views.maps.plane import MapPlane
from pendula.views.maps.relief import RELIEF_HEIGHT, relief_heights
from pendula.views.theme import THEMES

RAMP = np.linspace(-0.1, 1.1, 30).reshape(5, 6)


def colours_on_plane(sheet, plane):
    """Draw a map of 6 by 5 pixels, and read the colour at the centre of each."""
    size = (1200, 1000)
    picture = Picture([sheet], plane.framing, plane.framing.home, THEMES["dark"])
    seen = np.asarray(offscreen_renderer().photograph(picture, size), int)[::-1]
    lens = Lens(picture.camera, plane.framing, size[0] / size[1])
    colours = np.empty((5, 6, 3), int)
    for row, column in np.ndindex(5, 6):
        x, y = (lens.project(plane.point(((column + 0.5) / 6, (row + 0.5) / 5))) * size).astype(int)
        colours[row, column] = seen[y, x, :3]
    return colours


@pytest.mark.parametrize(
    ("values", "low", "high", "kind", "threshold"),
    [
        (10 * RAMP, 1, 9, "linear", np.inf),
        (10 * RAMP, 0.5, 10, "log", np.inf),
        (10 * RAMP, 0.5, 10, "log", 10 * RAMP[1, 4]),
        (2 + 1e-11 * RAMP, 2, 2 + 1e-11, "log", 2 + 0.3e-11),
        (40 * RAMP, -np.pi, np.pi, "cyclic", np.inf),
        (2 + 1e-11 * RAMP, 2, 2 + 1e-11, "linear", np.inf),
        (2 + 1e-11 * RAMP, 2, 2 + 1e-11, "log", np.inf),
        (10 ** (-16 * RAMP), 1e-16, 1, "log", np.inf),
        (1e-200 * RAMP, 0, 1e-200, "linear", np.inf),
        (-1e200 * RAMP, -1e200, 0, "linear", np.inf),
    ],
)
def test_the_plane_has_a_figures_colours_at_any_scale(values, low, high, kind, threshold):
    values = values.copy()
    values[2, 1:4] = (np.nan, np.inf, -np.inf)
    trusted = np.ones(values.shape, bool)
    trusted[3, 2:4] = False
    theme = THEMES["dark"]
    palette = "twilight" if kind == "cyclic" else "viridis"
    colouring = MapColouring("", "", palette, low, high, kind == "log", kind == "cyclic", theme, ())
    plane = MapPlane((6, 5), flat=True)
    mesh = plane.mesh(np.zeros(2), np.ones(2))
    sheet = (
        MapLevels.of(values).veiled(trusted).sheet(mesh, colouring._replace(threshold=threshold))
    )
    values = np.where(np.isfinite(values) & (values > threshold), np.nan, values)
    np.testing.assert_array_equal(sheet.image(), colouring.paint(values, trusted))
    assert np.abs(colours_on_plane(sheet, plane) - colouring.paint(values, trusted)).max() <= 4


def colouring_for(values, theme="dark", **settings):
    experiment = Experiment.of("phase-map", map=settings)
    measure = MapPlan(experiment).measure
    return MapColouring.of(values, measure, experiment.map, experiment.labels, THEMES[theme])


def dome(side, radius=0.45):
    """The upper half of a sphere on level ground, in units of the map's side."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side - 0.5
    return np.sqrt(np.maximum(radius**2 - x**2 - y**2, 0))


@pytest.mark.parametrize("measure", ["flip", "value:theta1_dot", "angles"])
def test_the_plane_is_shaded_as_a_figure_is(measure):
    y, x = np.mgrid[:5, :6]
    values = 3 + np.sin(x) * np.cos(0.8 * y)
    if measure == "angles":
        values = 290 * (x - 2) + 130 * y + 0.45 * np.sin(x + 0.7 * y)
    values[2, 1:4] = (np.nan, np.inf, -np.inf)
    colouring = colouring_for(values, measure=measure, shading=0.8)
    if measure == "flip":
        colouring = colouring.until(3.7)
    plane = MapPlane((6, 5), flat=True)
    levels = MapLevels.of(values, colouring.is_pair).shaded(colouring)
    seen = colours_on_plane(levels.sheet(plane.mesh(np.zeros(2), np.ones(2)), colouring), plane)
    expected = colouring.paint(values)
    assert np.abs(seen - expected).max() <= 4
    assert np.abs(expected - colouring._replace(shading=0).paint(values).astype(int)).max() > 40


def test_a_dome_is_lit_from_the_upper_left_and_level_ground_keeps_its_colour():
    values = dome(100)
    colouring = colouring_for(values, measure="value:theta1_dot", shading=1, range="-0.2:0.6")
    change = colouring.paint(values) - colouring._replace(shading=0).paint(values).astype(int)
    assert (change[62, 40] > 0).all()
    assert (change[25, 75] < 0).all()
    # The cliff at the dome's foot draws no line on the ground beside it.
    assert not change[values == 0].any()


def test_shade_leaves_a_grey_grey_and_turns_a_yellow_towards_orange():
    def in_shade(colour):
        looks = {"measure": "value:theta1_dot", "shading": 1, "palette": [colour, colour]}
        return colouring_for(dome(100), **looks).paint(dome(100))[25, 75]

    red, green, blue = in_shade("#eeeeee")
    assert red == green == blue < 200
    red, green, _ = in_shade("#eeee00")
    assert green < 0.9 * red


def test_a_map_is_not_smeared_beyond_its_edges():
    values = 1 + 8 * RAMP
    colouring = colouring_for(values)
    plane = MapPlane((6, 5), flat=True)
    slid = plane.mesh(np.array([0.5, -0.2]), np.array([1.5, 0.8]))
    seen = colours_on_plane(MapLevels.of(values, False).sheet(slid, colouring), plane)
    expected = np.full_like(values, np.nan)
    expected[1:, :3] = values[:-1, 3:]
    assert np.abs(seen - colouring.paint(expected)).max() <= 4


def test_shading_depends_on_neither_the_resolution_nor_the_depth_of_a_zoom():
    def painted(values):
        return colouring_for(values, measure="value:theta1_dot", shading=1).paint(values)

    coarse = painted(dome(150, radius=0.9)).astype(int)
    fine = painted(dome(450, radius=0.9))[1::3, 1::3]
    assert np.abs(fine - coarse).max() <= 5
    assert np.abs(painted(2 + 1e-9 * dome(150, radius=0.9)) - coarse).max() <= 1


def test_a_band_with_spare_rows_is_shaded_as_in_the_whole_map():
    values = 1 + dome(150)
    colouring = colouring_for(values, shading=1)
    band = colouring.paint(values[59:71], side=150)
    np.testing.assert_array_equal(band[1:-1], colouring.paint(values)[60:70])


@pytest.mark.parametrize("palette", [*PALETTES, ["black", "red", "white"]])
def test_a_smooth_ramp_has_no_bands(palette):
    ramp = np.linspace(0, 1, 20_000)[None]
    colouring = colouring_for(ramp, measure="value:theta1_dot", range="0:1", palette=palette)
    steps = np.abs(np.diff(colouring.paint(ramp)[0].astype(int), axis=0))
    assert steps.max() <= (2 if palette in ("colorwheel", "torch", "rainforest") else 1)


@pytest.mark.parametrize("measure", ["flip", "value:theta1_dot"])
def test_a_list_of_colours_runs_from_the_lowest_value_to_the_highest(measure):
    values = np.array([[1, 1.5, 2, 3.0]])
    palette = ["#c80000", "#006400", "#0000ff"]
    colouring = colouring_for(values, measure=measure, palette=palette, range="1:3", scale="linear")
    expected = [(200, 0, 0), (100, 50, 0), (0, 100, 0), (0, 0, 255)]
    np.testing.assert_allclose(colouring.paint(values)[0], expected, atol=1)


@pytest.mark.parametrize("palette", ["auto", "viridis", "lipari", ["white", "#ff8000"]])
def test_what_has_not_flipped_is_a_dark_of_the_palettes_last_hue(palette):
    values = np.array([[1, 10, np.nan, np.inf]])
    latest, not_yet, cannot = colouring_for(values, palette=palette).paint(values)[0, 1:] / 255
    assert cannot.max() < not_yet.max() < min(0.25, 0.7 * latest.max())
    np.testing.assert_allclose(not_yet / not_yet.max(), latest / latest.max(), atol=0.06)


@pytest.mark.parametrize(
    ("marks", "listed"),
    [
        ((), []),
        ((np.nan,), ["Not yet"]),
        ((np.inf, -np.inf), ["Cannot flip", "Diverged"]),
        ((-np.inf, np.nan), ["Not yet", "Diverged"]),
    ],
)
def test_a_key_lists_only_what_is_there(marks, listed):
    values = np.linspace(1, 5, 301 * 301).reshape(301, 301)
    values[7, 7 : 7 + len(marks)] = marks  # which a sample of the pixels would miss
    colouring = colouring_for(values, verify=True)
    assert list(dict(colouring.keys)) == listed
    assert list(dict(colouring.until(5).with_veil(values != 0).keys)) == listed
    earlier = colouring.until(4).with_veil(values > 2)
    assert set(dict(earlier.keys)) == {*listed, "Not yet", "Not trusted"}


def test_every_pair_of_angles_has_its_own_colour_and_there_is_no_seam():
    turns = np.linspace(-0.4999, 0.4999, 13)
    values = np.round(3600 * turns) + turns[:, None]
    colours = colouring_for(values, measure="angles").paint(values).astype(int)
    assert np.abs(colours[0] - colours[-1]).max() <= 3
    assert np.abs(colours[:, 0] - colours[:, -1]).max() <= 3
    distinct = colours[1:, 1:].reshape(-1, 3)
    gaps = np.abs(distinct[:, None] - distinct).max(axis=-1)
    assert gaps[~np.eye(len(distinct), dtype=bool)].min() > 3


def test_in_relief_what_flips_early_is_high_and_chaos_is_no_bed_of_nails():
    values = np.full((400, 400), np.nan)
    values[:, :100] = 1
    values[:, 150:300] = np.random.default_rng(0).choice([1, np.nan], (400, 150))
    heights = relief_heights(values, colouring_for(values, range="1:10"), (400, 400))
    assert heights[:, :10] == pytest.approx(RELIEF_HEIGHT, rel=1e-2)
    assert heights[:, -10:] == pytest.approx(0, abs=1e-3)
    chaos = heights[:, 39:51] / RELIEF_HEIGHT
    assert chaos.mean() == pytest.approx(0.5, abs=0.02)
    assert chaos.std() < 0.1  # of the pixels themselves it is 0.5


def test_a_tower_in_relief_casts_its_shadow_away_from_the_sun():
    plane = MapPlane((101, 101), flat=False)
    plane.heights = np.zeros((101, 101))
    plane.heights[45:56, 45:56] = 0.3
    mesh = plane.mesh(np.zeros(2), np.ones(2))

    def light_at(x, y):
        return mesh.colours[np.linalg.norm(mesh.vertices - (x, y, 0), axis=1).argmin(), 2]

    # The sun is behind on the left, and as high as it is far along each axis. So the shadow reaches
    # 0.3 along each, from the tower's corner at 0.1.
    assert light_at(0.28, -0.28) < 0.55
    for x, y in ((0.6, -0.6), (-0.28, 0.28), (0.28, 0.28), (-0.28, -0.28)):
        assert light_at(x, y) == pytest.approx(1, abs=0.01)


def test_the_colour_bar_has_the_unit_of_a_users_column():
    experiment = open_source("rough-incline")
    measure = Measure("distance")
    values = np.ones((2, 2))
    colouring = MapColouring.of(values, measure, experiment.map, experiment.labels, THEMES["dark"])
    assert colouring.ruler().title == "distance (m)"
