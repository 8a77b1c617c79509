"""Systems that could be read in two ways, and formulas that leave their domain."""

import math
import warnings

import numpy as np
import pytest

import pendula
from pendula import Diverged, InputError
from support.paths import CASES

G = 9.81
BOB = {"angles": ["a"], "bodies": [{"mass": "m", "position": ["sin(a)", 0, "-cos(a)"]}]}


@pytest.mark.parametrize(
    "weight",
    [
        {"potential": "-m*g*cos(a)"},
        {"potential": "-9.81*m*cos(a)"},
        {"forces": {"a": "-m*g*sin(a)"}},
    ],
)
def test_weight_that_is_written_out_is_refused_until_gravity_says_which_is_meant(weight):
    values = {"g": G, "m": 2}
    with pytest.raises(InputError, match="gravity = false"):
        pendula.build(["a"], values, **BOB, **weight)
    for gravity, pull in ((False, G), (True, 2 * G)):
        lab = pendula.build(["a"], values, **BOB, **weight, gravity=gravity)
        assert lab.linearize()["frequencies"] == pytest.approx([math.sqrt(pull)])


def test_friction_that_names_g_is_no_second_weight(tmp_path):
    (tmp_path / "a.toml").write_text(
        (CASES / "ramp.toml").read_text("utf-8").replace("format = 1", ""), "utf-8"
    )
    with warnings.catch_warnings(action="error"):
        path = pendula.load(tmp_path / "a.toml").run(1)
    slope = math.radians(20)
    assert path["s_dot"][-1] == pytest.approx(2.2 + G * (math.sin(slope) - 0.5 * math.cos(slope)))


def test_a_mass_that_changes_needs_its_exhaust():
    with pytest.raises(InputError, match="exhaust"):
        pendula.load(CASES / "rocket.toml")
    body = {"mass": "1000 - 10*t", "position": [0, 0, "z"]}
    rocket = pendula.build(
        ["z"], {"g": G, "u": 2000}, bodies=[body | {"exhaust": [0, 0, "-u"]}]
    ).run(60)
    assert rocket["z_dot"][-1] == pytest.approx(2000 * math.log(1000 / 400) - 60 * G)
    assert rocket.energy_drift < 1e-3
    leaking = pendula.build(["z"], {"z_dot": 1}, bodies=[body | {"exhaust": [0, 0, 0]}]).run(60)
    assert leaking["z_dot"][-1] == pytest.approx(1)


def test_an_exhaust_turns_with_its_body():
    body = {
        "mass": "2 - t",
        "position": ["x", 0, 0],
        "rotation": ["y", "90deg"],
        "exhaust": [0, 0, -3],
    }
    assert pendula.build(["x"], {}, bodies=[body]).run(1)["x_dot"][-1] == pytest.approx(
        3 * math.log(2)
    )


def test_a_drop_that_sweeps_up_still_mist_falls_at_a_seventh_of_g():
    """Its radius grows with the distance fallen, and its mass as the cube of that."""
    body = {"mass": "s^3", "position": [0, 0, "-s"], "exhaust": "still"}
    path = pendula.build(["s"], {"g": G, "s": G / 14, "s_dot": G / 7}, bodies=[body]).run(2)
    assert path["s_dot"][-1] == pytest.approx(3 * G / 7)


def test_min_and_max_do_not_hide_the_root_of_a_negative_number():
    with pytest.raises(Diverged, match="domain") as stop:
        pendula.load(CASES / "domain.toml").run(4)
    assert stop.value.time == pytest.approx(1.5)


@pytest.mark.parametrize(
    "formula", ["min(sqrt(x), 1)", "max(1, log(x))", "if(sqrt(x) > 2, 1, 0)", "sign(sqrt(x))"]
)
def test_nor_do_they_in_a_map_or_a_column(formula):
    lab = pendula.build(
        ["x", "y"], {"x": 1}, derivatives={"x": "-1", "y": "-y"}, columns={"c": formula}
    )
    assert np.isfinite(lab.run(1.8, 0.6)["c"]).tolist() == [True, True, False, False]
    found = lab.map(size=(2, 1), x="x=0:2", y="y=0:1", time=1, measure=f"value:{formula}")
    assert np.isfinite(found.values).tolist() == [[False, True]]


def test_a_condition_without_an_answer_stops_a_run_and_a_pixel_but_a_guarded_one_does_not():
    lab = pendula.build(["x", "y"], {"x": 1}, derivatives={"x": "-1", "y": "if(x > 0, sqrt(x), 0)"})
    assert lab.run(2, until="x > 0 and sqrt(x) > 5 or t > 1.5")["y"][-1] == pytest.approx(2 / 3)
    with pytest.raises(Diverged, match="left the domain") as stop:
        lab.run(2, until="sqrt(x) > 5")
    assert stop.value.time == pytest.approx(1)
    found = lab.map(size=(2, 1), x="x=0:2", y="y=0:1", time=1, measure="when:sqrt(x) > 5")
    np.testing.assert_array_equal(found.values, [[-np.inf, np.nan]])
