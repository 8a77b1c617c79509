"""A start moves to the nearest that keeps the constraints, or is refused by name."""

import math
import warnings
from random import Random

import pytest

from pendula import InputError, Lab, PendulaWarning
from support.little_mechanisms import BALL, BRICK, DOUBLE, ROD, WHEEL, experiment
from support.paths import ROOT


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_the_nearest_start_lies_along_the_radius_and_keeps_the_speed_across_it(scale):
    found = experiment(ROD, {"l": scale, "x": 3 * scale, "z": -4 * scale, "x_dot": scale})
    assert [value / scale for value in found.start.values()] == pytest.approx(
        [0.6, -0.8, 0.64, 0.48], rel=1e-9
    )
    assert "breaks 'rod'" in found.notices[0]
    assert found.values["x"] == 3 * scale  # what was typed is what is saved


def test_a_start_at_the_centre_goes_somewhere_on_the_circle():
    start = experiment(DOUBLE, dict.fromkeys(["x1", "z1", "x2", "z2"], 0)).start
    assert math.hypot(start["x1"], start["z1"]) == pytest.approx(1)
    assert math.hypot(start["x2"] - start["x1"], start["z2"] - start["z1"]) == pytest.approx(1)


def test_a_wheel_that_skids_starts_to_roll_as_friction_would_make_it():
    start = experiment(WHEEL, {"x_dot": 3}).start
    assert (start["x_dot"], start["phi_dot"]) == pytest.approx((2, 4))


def test_what_is_dependent_follows_without_a_word():
    found = experiment(
        ROD.replace("constraints", 'dependent = ["z"]\nconstraints'), {"x": 0.28, "x_dot": 0.96}
    )
    assert list(found.start.values()) == pytest.approx([0.28, -0.96, 0.96, 0.28])
    assert not found.notices


def test_six_digits_are_mended_without_a_word_and_python_is_told_of_more():
    lab = Lab(experiment(ROD))
    with warnings.catch_warnings(action="error"):
        lab.set(x=0.707107, z=-0.707107)
    with pytest.warns(PendulaWarning, match=r"x = 1\.2 and z = -1\.6"):
        assert lab.set(l=2).run(0)["x"] == pytest.approx(1.2)


def test_a_quaternion_is_brought_to_length_one():
    found = experiment(BRICK, {"b_qw": 3, "b_qz": 4})
    assert (found.start["b_qw"], found.start["b_qz"]) == pytest.approx((0.6, 0.8))
    assert "not of length 1" in found.notices[0]


@pytest.mark.parametrize(
    ("text", "values", "words"),
    [
        (ROD, {"l": -1}, "constraints: rod: it cannot be met"),
        (BALL, {"z": 0}, "contacts: floor: the start is inside"),
        (BRICK, {"b_qw": 0}, "b_qw: a quaternion cannot be all zero"),
    ],
)
def test_an_impossible_start_is_refused_by_name(text, values, words):
    with pytest.raises(InputError, match=words):
        experiment(text, values)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_start_is_a_possible_one(seed):
    rod = experiment(ROD, {"z": -0.8}).with_random_coordinates(Random(seed))
    ball = experiment(BALL, {"z": 0.2}).with_random_coordinates(Random(seed))
    assert math.hypot(rod.values["x"], rod.values["z"]) == pytest.approx(1)
    assert rod.values["x"] != 0.6
    assert not rod.notices
    assert ball.values["z"] >= 0.1


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_a_start_at_a_singular_position_gets_a_notice_and_a_redundant_linkage_does_not(scale):
    folder = ROOT / "tests" / "data" / "mechanisms"
    four_bar = (folder / "four-bar-by-angles.toml").read_text("utf-8")
    flat, beside = (
        {**dict.fromkeys(["a1", "a2", "a3"], angle), "l": scale} for angle in (math.pi / 2, 1.57)
    )
    assert "singular position" in experiment(four_bar, flat).notices[0]
    assert not experiment(four_bar, beside).notices
    assert not experiment((folder / "bricard.toml").read_text("utf-8")).notices


def test_a_start_inside_a_contact_is_told_the_way_out_or_takes_it_if_that_is_dependent():
    with pytest.raises(InputError, match=r"nearest outside has z = 0\.1\."):
        experiment(BALL, {"z": 0.09})
    lifted = experiment(BALL.replace("contacts", 'dependent = ["z"]\ncontacts'), {"z": 0, "r": 0.3})
    assert lifted.start["z"] == pytest.approx(0.3, abs=1e-12)
    assert not lifted.notices
