"""Arcs, names, free-body diagrams and the potential, against closed forms."""

import math

import numpy as np
import pytest
from scipy.special import ellipk

from pendula.analysis.potential import Potential
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.views.camera import Lens
from pendula.views.drawing.drawables import Solid, Sprite, Terrain
from pendula.views.overlays.arrows import forces_on
from pendula.views.text import Label

G = 9.81
EVERYTHING = dict.fromkeys(("angles", "names", "free_body", "potential"), True)


def playing(source, time=0, values=None, **view):
    return player_at(open_source(source).changed(values, view=view), time)


def words(player):
    sprites = [drawable for drawable in player.drawables() if isinstance(drawable, Sprite)]
    return [sprite.art.text for sprite in sprites if isinstance(sprite.art, Label)]


def terrain_of(player):
    (terrain,) = (drawable for drawable in player.drawables() if isinstance(drawable, Terrain))
    return terrain


def all_forces(player):
    return forces_on(player.view, player.playback.past())


def forces(player):
    """Give the present vector of the first force of each name on each body."""
    return {(force.name, force.body): force.vectors[:, -1] for force in all_forces(player)[::-1]}


def tensions(player):
    sizes = [force.size for force in all_forces(player) if force.name == "tension"]
    return [size for size in sizes if size is not None]


def period(experiment, place, energy, span=(-50, 50)):
    return Potential(experiment).period(place, energy, span)


@pytest.mark.parametrize("degrees", [0.01, 5, 90, 170, 179.5])
def test_a_pendulum_has_the_period_of_the_elliptic_integral(degrees):
    angle = math.radians(degrees)
    found = period(open_source("chain:simple"), angle, -G * math.cos(angle))
    assert found == (
        pytest.approx(4 * ellipk(math.sin(angle / 2) ** 2) / math.sqrt(G), rel=2e-5),
        False,
    )


def test_one_that_goes_over_the_top_has_the_time_of_a_turn_and_the_separatrix_has_none():
    speed = 8.0
    pendulum = open_source("chain:simple")
    turn = 4 * ellipk(4 * G / speed**2) / speed
    assert period(pendulum, 0, speed**2 / 2 - G) == (pytest.approx(turn, rel=1e-6), True)
    assert period(pendulum, 0, G) is None


@pytest.mark.parametrize(
    ("system", "energy", "expected"),
    [
        ({"hamiltonian": "p_x^2/(2*3) + 12*x^2/2"}, 6, math.pi),
        ({"lagrangian": "x_dot^2/2 - abs(x)"}, 2, 8),
        # Morse's potential has the period 2π / sqrt(2 (D - E)).
        ({"lagrangian": "x_dot^2/2 - 2*(1 - exp(-x))^2"}, 1.5, 2 * math.pi),
        ({"lagrangian": "x_dot^2/2 - 2*(1 - exp(-x))^2"}, 2.5, None),  # it escapes
        # This kinetic energy is not quadratic.
        ({"lagrangian": "-sqrt(1 - x_dot^2) - x^2/2"}, 1.3, None),
        ({"lagrangian": "x_dot^2/2 - (1 + sin(t)/2)*x^2"}, 1, None),
    ],
)
def test_other_systems_have_their_own_period_or_none(system, energy, expected):
    found = period(Experiment.typed({"coordinates": ["x"], **system}, {"x": 0.1}), 0.1, energy)
    if expected is None:
        assert found is None
    else:
        assert found.time == pytest.approx(expected, rel=1e-4)


def test_a_bead_on_a_turning_hoop_has_the_effective_potential_and_its_period():
    bead = open_source("bead-on-hoop")
    spin = 6
    radius = 0.5
    angles = np.linspace(-3, 3, 7)
    rest = math.acos(G / radius / spin**2)
    expected = -0.1 * radius * (G * np.cos(angles) + radius * (spin * np.sin(angles)) ** 2 / 2)
    potential = Potential(bead)
    assert potential.at(angles) == pytest.approx(expected)
    found = period(bead, rest + 1e-3, float(potential.at(rest + 1e-3)))
    assert found.time == pytest.approx(math.tau / (spin * math.sin(rest)), rel=1e-4)


def test_the_scene_reads_out_the_period_the_angle_and_the_forces():
    seen = words(playing("chain:simple", 0, {"theta1": "60deg"}, **EVERYTHING))
    expected = (
        f"Period {4 * ellipk(0.25) / math.sqrt(G):.3f} s",
        "θ₁ = 60°",
        "l₁",
        "m₁",
        "● weight  9.81 N",
    )
    assert {*expected, f"● net force  {G * math.sin(math.pi / 3):.2f} N"} <= {*seen}


@pytest.mark.parametrize("friction", [0, 0.1])
def test_a_period_says_so_when_friction_will_change_it(friction):
    seen = words(playing("bead-on-hoop", 0, {"b": friction}, potential=True))
    assert ("at the present energy" in seen) == (friction > 0)


def test_a_potential_that_changes_with_time_says_so():
    for source, changes in (("kapitza", True), ("bead-on-hoop", False)):
        seen = words(playing(source, potential=True))
        assert any("changes with time" in text for text in seen) == changes


@pytest.mark.parametrize("source", ["cart-pole", "elastic-pendulum", "foucault"])
def test_a_surface_that_leaves_its_box_has_no_false_level_part(source):
    terrain = terrain_of(playing(source, potential=True))
    corners = terrain.solid.mesh.vertices[terrain.solid.mesh.faces]
    sides = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_level = np.ptp(corners[..., 2], axis=1) == 0
    assert np.abs(sides[is_level, 2]).sum() < 0.03 * np.abs(sides[:, 2]).sum()


@pytest.mark.parametrize(
    ("source", "angle", "others"),
    [
        ("chain:simple", "theta1", {}),
        ("kapitza", "theta", {"a": 0}),
        ("cart-pole:free", "phi", {"m1": 1e9, "m2": 1}),
    ],
)
def test_a_rod_that_pushes_has_a_negative_tension(source, angle, others):
    for start in (1, 2):
        (tension,) = tensions(playing(source, 0, {angle: start, **others}))
        assert tension == pytest.approx(G * math.cos(start))


def test_the_legend_gives_each_rod_one_tension_and_no_rounding_noise():
    seen = words(playing("double-pendulum", 0, {"theta1": 0, "theta2": math.pi}, free_body=True))
    assert {"● tension  19.6, −9.81 N", "● net force  0, 0 N"} <= {*seen}


def test_normal_forces_from_two_sides_are_not_called_one():
    assert {name for name, _ in forces(playing("wedge", 0.3))} == {
        "weight",
        "sum of normal forces",
        "net force",
    }


def test_the_boundary_on_a_surface_is_at_the_height_of_a_start_from_rest():
    for source, values in (("landscape", {}), ("double-pendulum", {"theta1": 1, "theta2": 0.5})):
        terrain = terrain_of(playing(source, 0, values, potential=True))
        ball = np.linalg.solve(terrain.solid.matrix, (*terrain.ball[:3], 1))
        radius = terrain.ball[3] / np.linalg.norm(terrain.solid.matrix[:3, 0])
        assert 0 < ball[2] - terrain.bound <= 1.001 * radius


def test_a_pendulum_has_the_textbook_tension():
    player = playing("chain:simple", 0.4, {"theta1": 2})
    angle = player.playback.now["theta1"]
    found = forces(player)
    tension = G * (3 * math.cos(angle) - 2 * math.cos(2))
    assert found["tension", 0] == pytest.approx(
        tension * np.array([-math.sin(angle), 0, math.cos(angle)])
    )
    assert found.keys() == {("weight", 0), ("tension", 0), ("net force", 0)}


def test_two_bobs_at_rest_pull_on_each_other_and_friction_is_not_called_tension():
    found = all_forces(playing("double-pendulum", 0, {"theta1": 0, "theta2": 0}))
    pulls = sorted((force.body, force.vectors[2, -1]) for force in found if force.name == "tension")
    assert np.array(pulls) == pytest.approx(np.array([(0, -G), (0, 2 * G), (1, G)]))
    assert ("other forces", 1) in forces(playing("double-pendulum", 1, {"friction2": 0.3}))


def test_a_landscape_has_its_normal_force_and_drag_apart():
    player = playing("landscape", 1, {"friction": 0.5})
    now = player.playback.now
    found = forces(player)
    assert np.linalg.norm(found["normal force", 0]) == pytest.approx(abs(now["normal_force"]))
    assert found["other forces", 0] == pytest.approx(
        -0.5 * np.array([now[f"{axis}_dot"] for axis in "xyz"])
    )


def test_a_force_that_may_not_be_tension_or_a_normal_force_is_not_called_so():
    bob = {"position": ["sin(a)", 0, "-cos(a)"], "link": "rod"}
    magnet = {"coordinates": ["a"], "angles": ["a"], "bodies": [bob], "potential": "sin(a)^2"}
    player = player_at(Experiment.typed(magnet, {"g": G, "a": 0.5}), 0.2)
    assert {name for name, _ in forces(player)} == {"weight", "other forces", "net force"}
    assert {name for name, _ in forces(playing("top", 0.1))} == {
        "weight",
        "constraint force",
        "net force",
    }


def test_a_typed_system_gets_its_arc_and_names_from_its_formulas():
    player = playing("elastic-pendulum", 0.3, **EVERYTHING)
    now = player.playback.now
    ((label, angle, centre, zero, quarter),) = player.view.arcs(now)
    assert (label, angle) == ("θ", now["theta"])
    assert np.array([centre, zero, quarter]) == pytest.approx(
        now["r"] * np.array([(0, 0, 0), (0, 0, -1), (1, 0, 0)])
    )
    assert "m" in words(player)
    assert ("force along the link", 0) in forces(player)


@pytest.mark.parametrize(
    "source", ["chain:simple", "spherical-pendulum", "cart-pole:swing-up", "driven-pendulum"]
)
def test_arrows_and_the_potential_stay_in_the_picture(source):
    player = playing(source, **EVERYTHING)
    for time in np.arange(0, 3, 0.25):
        player.seek(time, lambda fraction: None)
        picture = player.picture()
        solids = [drawable for drawable in picture.drawables if isinstance(drawable, Solid)]
        solids += [ground.solid for ground in picture.drawables if isinstance(ground, Terrain)]
        points = np.vstack([solid.baked().vertices for solid in solids if not solid.is_stand])
        places = Lens(picture.camera, picture.framing, 16 / 9).project(points)
        assert np.abs(places - 0.5).max() < 0.5


def test_what_cannot_be_explained_says_why():
    seen = " ".join(words(playing("lorenz", 0.1, **EVERYTHING)))
    for reason in ("no energy", "free-body diagram needs", "through an angle", "has a name"):
        assert reason in seen
    assert "one or two coordinates" in " ".join(words(playing("chain", potential=True)))


def test_a_joints_torque_is_not_called_tension():
    held = {
        "theta1": 0.5,
        "theta2": 1.2,
        "torque1": G * (2 * math.sin(0.5) + math.sin(1.2)),
        "torque2": G * math.sin(1.2),
    }
    player = playing("double-pendulum", 0, held)
    assert tensions(player) == pytest.approx([2 * G * math.cos(0.5), G * math.cos(1.2)])
    for body in (0, 1):
        total = sum(force.vectors for force in all_forces(player) if force.body == body)
        assert total == pytest.approx(np.zeros((3, 1)), abs=1e-9)
    assert "↺ torque" in words(player)
    assert "↺ torque" not in words(playing("double-pendulum"))
