"""A phase portrait's flow, limits, separatrix and cloud, and starting from a point of it."""

import math

import numpy as np
import pytest
from scipy.spatial import Delaunay

from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.live_plots.curves import live_plot
from pendula.players.live_plots.plane import PlotPlane
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import quantities
from support.paths import ROOT

PENDULUM = {
    "coordinates": ["q"],
    "angles": ["q"],
    "lagrangian": "m*q_dot^2/2 + m*4*cos(q)",
    "dissipation": "m*b*q_dot^2/2",
    "forces": {"q": "m*a*cos(t)"},
}
WELLS = {"coordinates": ["x"], "momenta": ["p"], "hamiltonian": "p^2/4 + x^4/4 - x^2/2"}
VAN_DER_POL = {"coordinates": ["x", "y"], "derivatives": {"x": "y", "y": "(1 - x^2)*y - x"}}


def pendulum(b=0, a=0, **view):
    return Experiment.typed(PENDULUM, {"m": 3, "b": b, "a": a, "q": 1.5}, view=view)


def played(experiment, time):
    player = MotionPlayer(experiment)
    player.seek(time, lambda fraction: None)
    return player


@pytest.mark.parametrize(
    ("experiment", "axes", "rates"),
    [
        (
            pendulum(b=0.3, a=2),
            ("q_dot", "q"),
            lambda x, y: (np.degrees(y), 2 * math.cos(2) - 0.3 * y - 4 * np.sin(np.radians(x))),
        ),
        (pendulum(), ("q", "p_q"), lambda x, y: (-12 * np.sin(np.radians(y)), np.degrees(x / 3))),
        (Experiment.typed(WELLS, {"x": 1.1}), ("p", "x"), lambda x, y: (y / 2, x - x**3)),
        (
            Experiment.typed(VAN_DER_POL, {"x": 0.1}),
            ("y", "x"),
            lambda x, y: (y, (1 - x**2) * y - x),
        ),
    ],
)
def test_the_arrows_point_along_the_flow_as_it_is_now(experiment, axes, rates):
    arrows = live_plot(played(experiment, 2), *axes).flow
    dx, dy = rates(arrows.x, arrows.y)
    is_moving = np.hypot(dx, dy) > 1e-9
    assert is_moving.sum() > 200
    turns = np.angle((arrows.dx + 1j * arrows.dy)[is_moving] / (dx + 1j * dy)[is_moving])
    assert turns == pytest.approx(0, abs=1e-7)


def test_there_is_no_flow_where_two_numbers_are_not_the_state():
    found = live_plot(played(open_source("double-pendulum"), 1), "theta1_dot", "theta1")
    assert (found.flow, found.y_range) == (None, None)
    assert (found.present.x[-1], found.present.y[-1]) == (
        found.curves[0].x[-1],
        found.curves[0].y[-1],
    )


def test_the_range_is_steady_and_holds_the_separatrix_of_a_double_well():
    player = played(Experiment.typed(WELLS, {"x": 1.1}), 0)
    first = live_plot(player, "p", "x")
    x, p = np.array([first.curves[0].x, first.curves[0].y])[:, np.isfinite(first.curves[0].x)]
    assert p**2 / 4 + x**4 / 4 - x**2 / 2 == pytest.approx(0, abs=0.02)
    assert (x.min(), x.max(), p.max()) == pytest.approx((-(2**0.5), 2**0.5, 1), abs=0.02)
    assert first.x_range == pytest.approx((-1.8, 1.8), abs=0.3)
    player.seek(30, lambda fraction: None)
    assert live_plot(player, "p", "x")[5:7] == (first.x_range, first.y_range)


def test_with_friction_no_separatrix_is_drawn():
    assert [
        curve.label for curve in live_plot(played(pendulum(b=0.1), 1), "q_dot", "q").curves
    ] == ["main"]


def test_a_point_gives_the_rates_that_have_its_momenta():
    experiment = open_source("double-pendulum").changed({"theta1": 1, "theta2": 0})
    known = quantities(experiment)
    start = PlotPlane(experiment, known["p_theta1"], known["p_theta2"]).start_at(3, -1).start
    a = start["theta1_dot"]
    b = start["theta2_dot"]
    c = math.cos(1)
    assert (2 * a + c * b, c * a + b) == pytest.approx((3, -1))


@pytest.mark.parametrize("damping", [0, 0.25])
def test_a_cloud_keeps_its_area_but_for_friction(damping):
    """As measured by triangles between copies that start as neighbours."""
    player = played(pendulum(b=damping, fan=2000, offset=0.6, rate_offset=0.8), 0)
    first = np.column_stack(live_plot(player, "q_dot", "q").cloud[:2])
    corners = Delaunay(first / np.ptp(first, axis=0)).simplices

    def area(points):
        return np.linalg.det(points[corners[:, 1:]] - points[corners[:, :1]]).sum() / 2

    assert area(first) == pytest.approx(math.pi / 4 * math.degrees(0.6) * 0.8, rel=0.03)
    player.seek(4, lambda fraction: None)
    last = np.column_stack(live_plot(player, "q_dot", "q").cloud[:2])
    assert (
        np.linalg.cond(np.linalg.lstsq(first - first.mean(0), last - last.mean(0))[0]) > 3
    )  # it is sheared
    assert area(last) / area(first) == pytest.approx(math.exp(-4 * damping), rel=0.02)


def test_a_patch_keeps_its_constraints():
    rod = open_source(ROOT / "tests/data/mechanisms/pendulum.toml")
    rows = played(rod.changed(view={"fan": 50, "offset": 0.05, "rate_offset": 0.5}), 0).fan.rows()
    (x, z), (u, w) = (
        [rows[name + end] for name in rod.scene.spec.coordinates] for end in ("", "_dot")
    )
    assert np.ptp(x**2 + z**2) < 1e-9
    assert x * u + z * w == pytest.approx(0, abs=1e-9)
    assert np.ptp(np.hypot(u, w)) > 0.2


def test_a_patch_needs_two_variables():
    decay = Experiment.typed({"coordinates": ["x"], "derivatives": {"x": "-x"}}, {"x": 1})
    with pytest.raises(InputError, match="nothing but x"):
        MotionPlayer(decay.changed(view={"fan": 5, "rate_offset": 1}))
