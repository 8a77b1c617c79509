"""Strings against closed forms: pulleys, going slack, snapping taut, winding and letting go."""

import math
from collections import defaultdict

import numpy as np
import pytest

import pendula
from pendula import InputError, Lab, PendulaWarning
from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import REACTION, REACTION_AT, reaction_count, vector
from pendula.experiment.document import parse
from pendula.experiment.editing import error_span
from pendula.experiment.experiment import Experiment
from pendula.players.trajectory.player import MotionPlayer
from pendula.simulation.run import Run
from support.motion import assert_same_bits

G = 9.81

ATWOOD = """
[system]
bodies = [
    { name = "a", mass = "m1", slider = "z1", axis = "z", position = [-0.3, 0, -1] },
    { name = "b", mass = "m2", slider = "z2", axis = "z", position = [0.3, 0, -2] },
]
strings = [{ from = "a", via = [[-0.3, 0, 0], [0.3, 0, 0]], to = "b" }]

[values]
g = 9.81
m1 = 3
m2 = 2
"""

BOB = """
[[system.bodies]]
name = "bob"
moves = "xz"
mass = 2

[[system.strings]]
name = "cord"
from = [0, 0, 0]
to = "bob"
length = "l - u*t"
restitution = "e"
release = "t > cut"

[values]
g = 9.81
l = 1
u = 0
e = 0
cut = 100
bob_z = -1
"""
SWUNG = {"bob_x": 0.6, "bob_z": -0.8, "cut": 0.4}


def while_taut(table, values):
    """The accelerations and then the tensions, at the start with every string taut."""
    experiment = Experiment.typed(table, values)
    equations = derive(experiment.system)
    closed = {mode.name: "stop" not in mode.name for mode in equations.contact_modes}
    tensions = [equations.columns[f"lambda_{one.name}"] for one in experiment.scene.spec.strings]
    formulas = [*(equations.rhs[v] for v in equations.v), *tensions]
    return stacked(formulas, {**experiment.parameters, **closed, "t": 0})


def hung(name, mass, x, z):
    return {"name": name, "mass": mass, "slider": f"{name}z", "axis": "z", "position": [x, 0, z]}


def test_atwoods_machine_has_its_acceleration_and_tension():
    path = Lab(parse(ATWOOD)).run(1, 0.25)
    assert path["z2"] == pytest.approx(G / 5 * path["t"] ** 2 / 2, abs=1e-9)
    assert path["z1"] == pytest.approx(-path["z2"], abs=1e-9)
    assert path["lambda_string1"] == pytest.approx([2 * 3 * 2 / 5 * G] * 5)


def test_it_pulls_on_the_bodies_and_not_on_the_world():
    row = Run(parse(ATWOOD)).now()
    totals = defaultdict(float)
    for index in range(reaction_count(row)):
        totals[tuple(vector(row, REACTION_AT, index))] += vector(row, REACTION, index)
    assert set(totals) == {(-0.3, 0, -1), (0.3, 0, -2)}
    for force in totals.values():
        assert force == pytest.approx([0, 0, 2.4 * G], abs=1e-9)


def test_a_body_that_slides_up_to_a_pulley_stops_there():
    end = Lab(parse(ATWOOD)).run(2, 1)
    assert [end[name][-1] for name in ("z1", "z2", "lambda_string1")] == pytest.approx(
        [-2, 2, 3 * G]
    )
    with pytest.raises(InputError, match=r"string 1: a body starts 0\.5 past a pulley"):
        parse(ATWOOD).changed({"z2": 2.5})


def test_atwoods_equations_are_the_books():
    assert "m1*z1_ddot = -g*m1 + lambda_string1 " in str(Lab(parse(ATWOOD)).equations())


@pytest.mark.parametrize("h", [1, -5])
def test_a_moving_pulley_halves_the_force(h):
    string = {"from": [0, 0, "h"], "via": ["load", [0, 0, "h"], [1, 0, "h"]], "to": "hand"}
    bodies = [hung("load", 3, 0, "h - 2"), hung("hand", 2, 1, "h - 1")]
    table = {"bodies": bodies, "strings": [string]}
    rise = (2 * 2 - 3) / (3 + 4 * 2) * G
    assert while_taut(table, {"g": G, "h": h}) == pytest.approx(
        [rise, -2 * rise, 3 * (G + rise) / 2]
    )


def test_two_strings_on_a_heavy_pulley_have_different_tensions():
    wheel = {"hinge": "phi", "inertia": [0, 0.04, 0]}
    strings = [
        {"from": [-0.2, 0, 0], "to": "a", "length": "1 + 0.2*phi"},
        {"from": [0.2, 0, 0], "to": "b", "length": "1 - 0.2*phi"},
    ]
    table = {"bodies": [hung("a", 3, -0.2, -1), hung("b", 2, 0.2, -1), wheel], "strings": strings}
    a = G / (3 + 2 + 0.04 / 0.2**2)
    assert while_taut(table, {"g": G}) == pytest.approx([-a, a, a / 0.2, 3 * (G - a), 2 * (G + a)])


def test_it_acts_on_a_lagrangian_and_one_pulley_needs_no_list():
    table = {
        "coordinates": ["z"],
        "lagrangian": "3*z_dot^2/2 - 5*z",
        "strings": [{"from": [1, 0, 0], "via": [0, 0, "0"], "to": [0, 0, "z"], "length": 3}],
    }
    assert while_taut(table, {"z": -2}) == pytest.approx([0, 5], abs=1e-9)


def test_a_pendulum_goes_slack_where_the_book_says():
    """From the bottom with v² = 3.5 g l, that is 30° above the level, with v² = g l/2."""
    lab = Lab(parse(BOB)).set(bob_x_dot=math.sqrt(3.5 * G))
    path = lab.run(0.75, 0.001)
    is_taut = path["bob_z"] < 0.5
    is_taut[np.argmin(is_taut) :] = False
    assert 0 < is_taut.sum() < len(is_taut) - 50
    tension = 2 * G * (1.5 - 3 * path["bob_z"])
    assert path["lambda_cord"] == pytest.approx(np.where(is_taut, tension, 0), abs=1e-7)
    assert path["bob_x_dot"][-1] == pytest.approx(-math.sqrt(G / 2) / 2)


@pytest.mark.parametrize("e", [0, 0.5])
def test_it_snaps_taut_with_its_restitution(e):
    fall = math.sqrt(2 * 0.5 / G)
    path = Lab(parse(BOB)).set(bob_z=-0.5, e=e).run(fall + 0.1)
    assert path["bob_z_dot"][-1] == pytest.approx(max(e * G * fall - 0.1 * G, 0), abs=1e-9)
    assert path.energy_drift < 1e-9


@pytest.mark.parametrize("spread", [0.2, 0.5])
def test_a_bob_that_rocks_between_two_strings_comes_to_rest_on_both(spread):
    """Each snap lifts the other string, ever less, so there are endless snaps in a finite time."""
    strings = [{"from": [x, 0, 0], "to": "bob", "length": 1} for x in ("-d", "d")]
    table = {"bodies": [{"name": "bob", "moves": "xz"}], "strings": strings}
    run = Run(Experiment.typed(table, {"g": G, "d": spread, "bob_x": 0.1, "bob_z": -0.7}))
    end = run.sample([40.0], max_steps=5000)
    tension = G / 2 / math.sqrt(1 - spread**2)
    assert [*end["lambda_string1"], *end["lambda_string2"]] == pytest.approx([tension] * 2)


def test_a_winch_does_work_that_is_accounted_for():
    path = Lab(parse(BOB)).set(u=0.2, bob_z_dot=0.2).run(2, 1)
    assert path["bob_z"] == pytest.approx([-1, -0.8, -0.6])
    assert path["lambda_cord"] == pytest.approx([2 * G] * 3)
    assert path.energy_drift < 1e-9


def test_a_released_bob_flies_on_its_parabola():
    path = Lab(parse(BOB)).set(**SWUNG).run(2, 0.1)
    x, z, u, w = (path[name][4] for name in ("bob_x", "bob_z", "bob_x_dot", "bob_z_dot"))
    assert math.hypot(x, z) == pytest.approx(1)
    assert u**2 + w**2 == pytest.approx(2 * G * (-0.8 - z))
    flight = path["t"][4:] - 0.4
    assert path["bob_x"][4:] == pytest.approx(x + u * flight, abs=1e-9)
    assert path["bob_z"][4:] == pytest.approx(z + w * flight - G * flight**2 / 2, abs=1e-9)
    assert not path["lambda_cord"][5:].any()
    assert path.energy_drift < 1e-9


def test_a_string_that_lets_go_while_slack_never_snaps():
    path = Lab(parse(BOB)).set(bob_z=-0.5, cut=0.1).run(1)
    assert path["bob_z"][-1] == pytest.approx(-0.5 - G / 2)


@pytest.mark.parametrize("pause", [0.25, 1.25])
def test_a_snapshot_on_either_side_of_a_release_goes_on_alike(pause, tmp_path):
    lab = Lab(parse(BOB)).set(**SWUNG)
    lab.run(pause).end.save(tmp_path / "paused.toml")
    rest = pendula.load(tmp_path / "paused.toml").run(2, 0.5)
    assert_same_bits(lab.run(2, 0.5), {name: column[1:] for name, column in rest.items()})


def test_rewinding_ties_it_again():
    player = MotionPlayer(parse(BOB).changed(SWUNG))
    player.seek(0.3, lambda fraction: None)
    before = dict(player.playback.now)
    player.seek(1, lambda fraction: None)
    player.jump_to(0.3)
    assert dict(player.playback.now) == before
    assert before["lambda_cord"] > 2 * G


def test_a_change_in_play_leaves_a_released_bob_flying():
    player = MotionPlayer(parse(BOB).changed(SWUNG, view={"twin": True}))
    player.seek(1, lambda fraction: None)
    before = dict(player.playback.now)
    assert player.adopt(player.experiment.changed({"l": 0.9}))
    player.seek(2, lambda fraction: None)
    z = before["bob_z"] + before["bob_z_dot"] - G / 2
    assert player.playback.now["bob_z"] == pytest.approx(z)
    assert player.ghosts[0].playback.now["bob_z"] == pytest.approx(z, abs=0.05)


@pytest.mark.parametrize("excess", [-1e-7, 0, 1e-15, 1e-7])
def test_a_start_that_is_taut_but_for_rounding_just_hangs(excess):
    path = Lab(parse(BOB)).set(bob_z=-1 - excess).run(1, 0.5)
    assert path["bob_z"][1:] == pytest.approx([-1, -1], abs=1e-12)
    assert path["lambda_cord"][1:] == pytest.approx([2 * G] * 2)


def test_a_dependent_start_is_drawn_in_until_it_is_taut():
    experiment = parse(f'[system]\ndependent = ["bob_z"]\n{BOB}').changed({"bob_x": 0.6})
    assert experiment.start["bob_z"] == pytest.approx(-0.8)


def test_a_string_that_is_too_short_draws_the_start_in_and_says_so():
    experiment = parse(BOB).changed({**SWUNG, "l": 0.5})
    assert (experiment.start["bob_x"], experiment.start["bob_z"]) == pytest.approx((0.3, -0.4))
    (notice,) = experiment.notices
    assert notice.startswith("string 1 (cord): it is too short to reach at the start, by 0.5.")


def test_a_string_breaks_at_a_tension():
    lab = Lab(parse(BOB.replace("t > cut", "lambda_cord > 25"))).set(**SWUNG)
    path = lab.run(0.6)
    cosine = (25 / (2 * G) + 2 * 0.8) / 3
    assert path["bob_x_dot"][-1] == pytest.approx(-cosine * math.sqrt(2 * G * (cosine - 0.8)))


def test_a_start_that_is_taken_after_a_release_is_still_released():
    run = Run(parse(BOB).changed({**SWUNG, "cut": 0.1}))
    run.sample([1])
    start = run.experiment.starting_from(run.now())
    assert start.start["bob_z"] == run.now()["bob_z"] < -4


def test_without_a_length_a_slack_start_is_pointed_out():
    with pytest.warns(PendulaWarning, match="string 1 starts slack. .* it is 3.6 long"):
        Lab(parse(ATWOOD)).set(z1=0.5).run(0)


@pytest.mark.parametrize(
    ("old", "new", "words", "marked"),
    [
        ("[0, 0, 0]", "[0, 3, -1]", "too short to reach at the start, by 2. No start", None),
        ('length = "l - u*t"', "", "it needs a length", None),
        ("l = 1", "l = -1", "length: it is -1, and must be greater than 0", "length"),
        ("u*t", "bob_x_dot", "length: it cannot depend on the rate", "bob_x_dot"),
        ("e = 0", "e = 2", "restitution: it is 2", "restitution"),
        ('to = "bob"', 'to = "bob"\nvia = ["wheel"]', "via: Unknown body or point", "wheel"),
        ('to = "bob"', f'to = "bob"\nvia = {[[0, 0, 0]] * 13}', "the limit is 12", "via"),
        ('to = "bob"', "to = [0, 0, -1]", "it would do nothing", None),
        ("t > cut", "t > cat", "release: ", "cat"),
        ("\n[[", '[system]\ncontacts = { cord = "bob_z + 3" }\n[[', "a contact already", "cord"),
        ("\n[[", '[system]\nhamiltonian = "p_bob_x^2"\n[[', "needs bodies or a lagrangian", None),
    ],
)
def test_a_mistake_is_named_and_marked(old, new, words, marked):
    text = BOB.replace(old, new, 1)
    with pytest.raises(InputError, match=r"^string 1 \(cord\): ") as raised:
        parse(text)
    span = error_span(text, raised.value)
    assert words in str(raised.value)
    assert span.start >= text.index("[[system.strings]]")
    assert marked in (None, text[span.start : span.stop])
