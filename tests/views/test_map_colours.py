"""The shader of the map's plane against the colouring of figures, which is NumPy in f64."""

import numpy as np
import pytest

from pendula.render.offscreen import offscreen_renderer
from pendula.render.painter import Picture
from pendula.views.camera import Lens
from pendula.views.maps.colours import MapColouring
from pendula.views.maps.levels import MapLevels
from pendula.views.maps.plane import MapPlane
from pendula.views.theme import THEMES

RAMP = np.linspace(-0.1, 1.1, 30).reshape(5, 6)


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
    size = (1200, 1000)
    mesh = plane.mesh(np.zeros(2), np.ones(2))
    sheet = (
        MapLevels.of(values).veiled(trusted).sheet(mesh, colouring._replace(threshold=threshold))
    )
    values = np.where(np.isfinite(values) & (values > threshold), np.nan, values)
    np.testing.assert_array_equal(sheet.image(), colouring.paint(values, trusted))
    picture = Picture([sheet], plane.framing, plane.framing.home, theme)
    seen = np.asarray(offscreen_renderer().photograph(picture, size), int)[::-1]

    lens = Lens(picture.camera, plane.framing, size[0] / size[1])
    for row, column in np.ndindex(values.shape):
        x, y = (lens.project(plane.point(((column + 0.5) / 6, (row + 0.5) / 5))) * size).astype(int)
        assert np.abs(seen[y, x, :3] - colouring.paint(values, trusted)[row, column]).max() <= 4
