"""Fits of made-up recordings, whose true values are known."""

import math
import re

import numpy as np
import pytest
from numpy import cos, pi, sin

import pendula
from pendula import InputError, PendulaError, PendulaWarning
from pendula.fitting.fit import fit, rounded
from pendula.recordings.recording import recording_of
from support import closed_forms, made_up
from support.made_up import G, noisy, solved, swing, wrapped

L, B, START = 0.6, 0.1, [1.1, -0.5]
T, (THETA, RATE) = swing(L, B, START, 12, 40)
NOISY = noisy(np.random.default_rng(0), THETA, 0.01)
LAB = pendula.load("pendulum", l=0.8, b=0.13)


def fitted(column=NOISY, formula="theta", free="l,b", name="y (rad)", t=T, lab=LAB, **more):
    return lab.fit({"t (s)": t, name: column}, {name: formula}, free, **more)


def forced_spring():
    system = {"lagrangian": "x_dot^2/2 - k*x^2/2", "dissipation": "b*x_dot^2/2", "forces": {"x": "F*cos(3*t)"}}
    return pendula.build(["x"], {"k": 10, "b": 0.3, "F": 1}, **system)


def assert_true(found, **truth):
    """Within four of its own deviations, and those are small."""
    for name, value in truth.items():
        assert abs(found["values"][name] - value) < 4 * found["uncertainty"][name] < 0.2 * abs(value), name


@pytest.mark.parametrize("kind", made_up.KINDS)
def test_each_kind_of_record_converges_from_guesses_30_percent_off(kind):
    scores = made_up.scores(kind, 0)
    assert scores is not None
    assert np.abs(scores).max() < 4


def test_the_truth_is_within_two_deviations_about_as_often_as_it_should_be():
    """The benchmark does the same for a hundred of every kind."""
    kinds = {made_up.angle: 12, made_up.gyroscope: 10, made_up.chaotic_angles: 4}
    scores = np.concatenate(
        [made_up.scores(kind, 100 + seed) for kind, count in kinds.items() for seed in range(count)]
    )
    assert 0.88 <= np.mean(np.abs(scores) < 2) <= 0.99
    assert 0.75 < scores.std() < 1.3


def test_exact_data_give_exact_values_and_a_lab_that_repeats_them():
    found = fitted(THETA)
    assert found["values"] == pytest.approx({"l": L, "b": B}, rel=1e-7)
    assert [*found["start"].values()] == pytest.approx(START, rel=1e-7)
    assert found["lab"].run(times=T)["theta"] == pytest.approx(THETA, abs=1e-7)
    assert (found["undetermined"], found["units"]) == ([], {"l": "m", "b": "1/s"})


def test_the_uncertainty_of_white_noise_is_that_of_plain_least_squares():
    def path(l, b, *start):
        return swing(l, b, start, 12, 40)[1][0]

    truth = np.array([L, B, *START])
    slopes = np.column_stack([(path(*truth + step) - path(*truth - step)) / 2e-5 for step in 1e-5 * np.eye(4)])
    expected = 0.01 * np.sqrt(np.linalg.inv(slopes.T @ slopes).diagonal()[:2])
    assert [*fitted()["uncertainty"].values()] == pytest.approx(expected, rel=0.2)


def test_correlated_noise_widens_the_uncertainty_by_its_power_at_the_swing():
    memory, turn = 0.9, math.sqrt(G / L) / 40
    gain = math.sqrt((1 - memory**2) / (1 - 2 * memory * cos(turn) + memory**2))
    with pytest.warns(PendulaWarning, match="correlated"):
        found = fitted(noisy(np.random.default_rng(1), THETA, 0.01, memory))
    assert found["uncertainty"]["l"] / fitted()["uncertainty"]["l"] == pytest.approx(gain, rel=0.35)


def test_wild_points_are_left_out_and_counted():
    values = NOISY.copy()
    values[[0, 50, 51, 300]], values[200:212] = 1e3, 2.5
    with pytest.warns(PendulaWarning, match="at 16 of its 480 points"):
        found = fitted(values)
    assert_true(found, l=L, b=B)
    assert found["rms"] == pytest.approx([0.01], rel=0.1)


def test_a_hand_that_holds_the_bob_at_first_does_not_steer_the_fit():
    t, (theta, _) = swing(L, B, [1, 0], 20, 40)
    held = noisy(np.random.default_rng(2), np.concatenate([np.ones(30), theta[:-30]]), 0.01)
    assert_true(fitted(held, t=t), l=L, b=B)


@pytest.mark.parametrize(
    ("name", "values", "t"),
    [
        ("y (deg)", np.degrees(NOISY), T),
        ("y (°)", np.degrees(NOISY) % 360, T),
        ("y (gon)", NOISY * 200 / pi, T),
        ("y (rad)", NOISY % (2 * pi), T + 1.7e9),
        ("y", NOISY, T - 5),
    ],
)
def test_units_wrapping_and_offset_times_change_nothing(name, values, t):
    found, clean = fitted(values, name=name, t=t), fitted()
    for key in ("values", "start", "uncertainty"):
        assert found[key] == pytest.approx(clean[key], rel=1e-3)


def test_gaps_and_uneven_times():
    random = np.random.default_rng(3)
    values = np.where((random.random(len(T)) < 0.4) | (abs(T - 4) < 1.5) | (T < 0.5), np.nan, NOISY)
    assert_true(fitted(values), l=L, b=B)


def test_a_few_points_in_a_swing_or_less_than_one_swing():
    with pytest.warns(PendulaWarning, match="a faster motion could"):
        assert_true(fitted(NOISY[::16], t=T[::16]), l=L, b=B)
    assert_true(fitted(free="l", end=1.0, lab=LAB.set(b=B)), l=L)


def test_a_wrapped_angle_that_goes_over_the_top():
    t, (theta, _) = swing(L, B, [0, 14], 12, 40)
    assert_true(fitted(wrapped(noisy(np.random.default_rng(4), theta, 0.02)), t=t), l=L, b=B)


def test_an_encoder_with_an_unknown_zero_and_scale():
    counts = np.round(3000 - 650 * NOISY)
    found = fitted(counts, "zero + s*theta", "l,b,zero,s", "counts")
    assert_true(found, l=L, b=B, zero=3000)
    assert abs(found["values"]["s"]) == pytest.approx(650, rel=0.02)
    assert_true(fitted(counts, "zero + s*theta", "l,zero", "counts", values={"s": -650}, lab=LAB.set(b=B)), l=L)


def test_an_accelerometer_along_the_rod():
    pull = noisy(np.random.default_rng(5), L * RATE**2 + G * cos(THETA), 0.1)
    assert_true(fitted(pull, "l*theta_dot^2 + g*cos(theta)", name="a (m/s²)"), l=L, b=B)


@pytest.mark.parametrize(("length", "guess"), [(0.05, 1), (30, 1), (2e-6, 3e-6)])
def test_any_scale_and_a_guess_far_off(length, guess):
    tempo = math.sqrt(length / L)
    found = fitted(noisy(np.random.default_rng(6), RATE, 0.03) / tempo, "theta_dot", name="w (rad/s)", t=T * tempo,
                   lab=LAB.set(l=guess, b=0))  # fmt: skip
    assert_true(found, l=length, b=B / tempo)


def test_a_swing_that_is_fainter_than_the_noise():
    t, (theta, _) = swing(L, B, [0.4, 0], 12, 200)
    assert_true(fitted(noisy(np.random.default_rng(7), theta, 0.3), free="l", t=t, lab=LAB.set(b=B)), l=L)


@pytest.mark.parametrize("size", [400, 40_000])
def test_a_recording_far_larger_than_the_start(size):
    system = {"lagrangian": "x_dot^2/2 - k*x^2/2", "dissipation": "b*x_dot^2/2 + mu*abs(x_dot)"}
    lab = pendula.build(["x"], {"k": 30, "b": 0, "mu": 0, "x": 0.1}, **system)
    x = size * noisy(np.random.default_rng(15), 2 + np.exp(-0.1 * T) * cos(5 * T), 0.02)
    assert_true(fitted(x, "x0 + x", "k,b,x0", "x (px)", lab=lab), k=25.01, b=0.2, x0=2 * size)


def test_a_sensor_that_clips():
    rate = np.clip(noisy(np.random.default_rng(16), RATE, 0.02), -3, 3)
    with pytest.warns(PendulaWarning, match=f"clips. Those {np.sum(abs(rate) == 3)} points"):
        assert_true(fitted(rate, "theta_dot", name="w (rad/s)"), l=L, b=B)


def test_two_frictions_at_zero_are_each_known_to_be_small():
    t, (theta, _) = swing(L, -1e-3, START, 12, 40)
    found = fitted(noisy(np.random.default_rng(17), theta, 0.01), free="l,b,c", t=t)
    assert (found["values"]["b"], found["values"]["c"]) == (0, 0)
    assert max(found["uncertainty"].values()) < 1e-3


def test_a_scale_that_only_a_slight_nonlinearity_shows_is_undetermined():
    t, (theta, _) = swing(L, 0, [0.1, 0], 20, 50)
    found = fitted(noisy(np.random.default_rng(18), theta, 1e-3), "s*theta", "l,s", t=t, lab=LAB.set(b=0))
    assert found["undetermined"] == ["s"]


def test_a_small_swing():
    t, (theta, _) = swing(L, B, [0.01, 0], 12, 40)
    assert_true(fitted(noisy(np.random.default_rng(7), theta, 5e-4), t=t), l=L, b=B)


def test_what_the_data_cannot_fix_is_named_with_what_they_can():
    with pytest.warns(PendulaWarning, match="cannot fix l, g and m, but only g/l"):
        found = fitted(free="l,g,m,b")
    (ratio,) = found["combinations"]
    assert (found["undetermined"], found["uncertainty"]["g"], ratio["formula"]) == (["l", "g", "m"], math.inf, "g/l")
    assert abs(ratio["value"] - G / L) < 4 * ratio["uncertainty"] < 0.02
    assert_true(found, b=B)


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_response_fixes_no_damping_whatever_transient_the_noise_suggests(seed):
    t = np.arange(3000) / 50
    x = noisy(np.random.default_rng(seed), (1.3 / (13 - 9 + 1.2j) * np.exp(3j * t)).real, 0.004)
    found = fitted(x, "x", "k,b,F", "x", t, forced_spring())
    assert (found["undetermined"], len(found["combinations"])) == (["k", "b", "F"], 2)
    k, b, force = found["values"].values()
    assert force / (k - 9 + 3j * b) == pytest.approx(1.3 / (4 + 1.2j), rel=2e-3)


def test_a_drives_phase_is_stated_if_the_clock_does_not_start_at_zero():
    t, (x, _) = solved(lambda t, y: [y[1], 1.3 * cos(3 * t) - 0.4 * y[1] - 13 * y[0]], [0, 0], 10, 50)
    with pytest.warns(PendulaWarning, match="0 at the recording's first row, t = 7.5 s"):
        found = fitted(noisy(np.random.default_rng(23), x, 0.004), "x", "k,b,F", "x", t + 7.5, forced_spring())
    assert_true(found, k=13, b=0.4, F=1.3)


def test_two_offsets_are_fixed_only_as_their_sum():
    found = fitted(NOISY + 0.3, "theta + p + q", "l,b,p,q")
    (total,) = found["combinations"]
    assert (found["undetermined"], total["formula"]) == (["p", "q"], "q + p")
    assert total["value"] == pytest.approx(0.3, abs=0.003)


def test_angles_fix_only_the_ratio_of_the_masses():
    record = made_up.chaotic_angles(np.random.default_rng(8))
    found = record.lab.fit(record.data, record.match, "m1,m2,l1,l2")
    (ratio,) = found["combinations"]
    assert (found["undetermined"], ratio["formula"]) == (["m1", "m2"], "m2/m1")
    assert ratio["value"] == pytest.approx(record.truth["m2"], rel=0.005)


def test_friction_stays_physical_when_the_swing_grows():
    t, (theta, _) = swing(L, -0.004, START, 12, 40)
    with pytest.warns(PendulaWarning, match="b is at its limit of 0"):
        found = fitted(noisy(np.random.default_rng(9), theta, 0.01), t=t)
    assert 0 <= found["values"]["b"] < 1e-5


def test_a_typed_value_that_is_no_friction_may_be_negative():
    lab = pendula.build(["x"], {"k": 3, "f": 0.5}, lagrangian="x_dot^2/2 - k*x^2/2", forces={"x": "f"})
    x = noisy(np.random.default_rng(10), -0.25 + 0.3 * cos(2 * T), 0.005)
    assert_true(fitted(x, "x", "k,f", "x", lab=lab), k=4, f=-1)


def test_a_drive_keeps_its_phase_when_the_recording_is_cut():
    record = made_up.driven(np.random.default_rng(11))
    found = record.lab.set(a=1.2).fit(record.data, record.match, "a", begin=40, end=100)
    assert_true(found, a=record.truth["a"])
    assert found["start_time"] == pytest.approx(5 * 3 * pi)


@pytest.mark.parametrize(("w", "guess"), [(5, 3.5), (2.2, 1.6)], ids=["a faint line", "a line beside the resonance"])
def test_a_drives_period_is_found_from_far_off(w, guess):
    system = {"lagrangian": "x_dot^2/2 - k*x^2/2", "forces": {"x": "a*sin(2*pi*t/T) - b*x_dot"}}
    lab = pendula.build(["x"], {"k": 5.5, "b": 0.2, "a": 0.7, "T": 2 * pi / guess}, **system)
    t, (x, _) = solved(lambda t, y: [y[1], sin(w * t) - 0.1 * y[1] - 4 * y[0]], [0.5, 0], 60, 20)
    found = fitted(noisy(np.random.default_rng(19), x, 0.01), "x", "k,b,a,T", "x", t, lab)
    assert_true(found, k=4, b=0.1, a=1, T=2 * pi / w)


def test_a_shaken_pivots_frequency_is_found_between_its_lines():
    t, (theta, _) = solved(lambda t, y: [y[1], -(G - 360 * cos(60 * t)) * sin(y[0])], [2.8, 0], 6, 200)
    lab = pendula.load("kapitza", a=0.08, w=78, l=1)
    assert_true(fitted(noisy(np.random.default_rng(20), theta, 0.003), free="a,w", t=t, lab=lab), a=0.1, w=60)


def test_a_long_chaotic_record_says_that_one_run_cannot_follow_it():
    truth, t, y = made_up.tumble(random := np.random.default_rng(12), time=45, rate=30)
    data = {"t": t, "a (rad)": noisy(random, y[0], 0.01), "b (rad)": noisy(random, y[1], 0.01)}
    with pytest.warns(PendulaWarning, match="chaotic, so one run .* stretches that join"):
        found = pendula.load("double-pendulum").fit(data, {"a": "theta1", "b": "theta2"}, list(truth))
    assert_true(found, **truth)
    assert found["rms"] == pytest.approx([0.01, 0.01], rel=0.1)


def test_chaos_that_the_model_has_slightly_wrong_is_fitted_in_stretches():
    truth, random = {"l1": 0.7, "l2": 0.9, "m2": 1.2}, np.random.default_rng(13)

    def slopes(t, y):  # with a shaking that the model lacks
        upper, lower = closed_forms.double_pendulum(*y, m1=1, g=G, **truth)
        return [*y[2:], upper + 0.3 * sin(1.3 * t), lower + 0.3 * sin(2.1 * t)]

    t, y = solved(slopes, [2.4, 2.6, 0, 0], 30, 30)
    data = {"t": t, "a (rad)": noisy(random, y[0], 0.005), "b (rad)": noisy(random, y[1], 0.005)}
    with pytest.warns(PendulaWarning, match="each with its own start"):
        found = pendula.load("double-pendulum").fit(data, {"a": "theta1", "b": "theta2"}, list(truth))
    assert found["values"] == pytest.approx(truth, rel=0.05)


def test_a_spherical_pendulum_through_both_charts():
    def slopes(t, y):
        place, speed = y[:3], y[3:]
        return [*speed, *([0, 0, -1] + place * (place[2] - speed @ speed) / 0.7**2)]

    t, y = solved(slopes, [0.7, 0, 0, 0, 0.5, 1.3], 25, 10)
    data = {"t": t} | {axis: noisy(np.random.default_rng(i), y[i], 0.005) for i, axis in enumerate("xyz")}
    assert y[2].max() > 0.6 * 0.7
    assert_true(pendula.load("spherical-pendulum", g=1.3).fit(data, ["x=x", "y=y", "z=z"], "r,g"), r=0.7, g=1)


def test_a_free_body_from_its_gyroscope():
    inertia = np.array([1, 2.2, 3])
    t, spin = solved(lambda t, w: np.cross(inertia * w, w) / inertia, [0.3, 4, 0.2], 12, 30)
    body = {"name": "box", "mass": 1, "rotation": "free", "inertia": [1, "j", "k"]}
    lab = pendula.build([], {"j": 2.6, "k": 3.4, "g": 0}, bodies=[body])
    data = {"t": t} | {
        f"{axis} (rad/s)": noisy(np.random.default_rng(i), spin[i], 0.03) for i, axis in enumerate("xyz")
    }
    assert_true(lab.fit(data, {axis: f"box_w{axis}" for axis in "xyz"}, "j,k"), j=2.2, k=3)


def test_a_sampled_controller_and_its_gain():
    system = {"lagrangian": "x_dot^2/2", "inputs": ["u"], "forces": {"x": "u"}}
    lab = pendula.build(["x"], {"k": 5, "d": 0.7}, **system)
    lab = lab.set(controller="formula", control_formula="-k*x - d*x_dot", sample_time=0.05)
    x, v, path = 1.0, 0.0, []
    for _ in range(200):
        path.append(x)
        u = -7 * x - 0.5 * v
        x, v = x + 0.05 * v + 0.05**2 / 2 * u, v + 0.05 * u
    with pytest.warns(PendulaWarning, match="The controller, formula, acts"):
        found = fitted(np.array(path), "x", "k,d", "x", t=0.05 * np.arange(200), lab=lab)
    assert found["values"] == pytest.approx({"k": 7, "d": 0.5}, rel=1e-6)


@pytest.mark.parametrize(
    ("values", "free"),
    [(NOISY, "b"), (np.random.default_rng(14).normal(0, 0.3, len(T)), "l,b"), (0.5 * sin(T**2 / 2), "l,b")],
    ids=["a wrong length that is not free", "mere noise", "a chirp"],
)
def test_a_poor_fit_is_no_result(values, free):
    with pytest.raises(PendulaError, match="fit is poor"):
        fitted(values, free=free)


def test_degrees_without_a_unit_get_the_choice():
    with pytest.raises(InputError, match=r'degrees or radians.*"y \(deg\)=theta"'):
        fitted(np.degrees(NOISY), name="y")
    assert_true(LAB.fit({"t": T, "y": np.degrees(NOISY)}, "y (deg)=theta", "l,b"), l=L, b=B)
    with pytest.warns(PendulaWarning, match="no unit for 'y'"):
        fitted(name="y")


@pytest.mark.parametrize(
    ("degrees", "formula", "unit"), [(2, "theta", "deg"), (2, "theta_dot", "deg/s"), (10, "theta", "deg")]
)
def test_a_small_swing_in_degrees_does_not_pass_for_a_large_one_in_radians(degrees, formula, unit):
    t, state = swing(L, 0.01, [math.radians(degrees), 0], 12, 40)
    column = np.degrees(state[int(formula == "theta_dot")])
    with pytest.raises(InputError, match=rf'degrees or radians.*"y \({unit}\)={formula}"'):
        fitted(noisy(np.random.default_rng(21), column, 0.02 * column.max()), formula, name="y", t=t)


def test_a_length_without_a_unit_or_an_angle_with_an_unknown_one_gets_a_notice():
    with pytest.warns(PendulaWarning, match="no known unit for 'x', so this fit holds only if that is m"):
        assert_true(fitted(L * sin(NOISY), "x", name="x"), l=L)
    with pytest.warns(PendulaWarning, match="no unit for 'y'.*radians"):
        fitted(name="y (raw)")


def test_a_slight_swing_whose_period_drifts_stays_in_radians():
    t, (theta, _) = solved(lambda t, y: [y[1], -G / (L + 2e-4 * t) * sin(y[0]) - B * y[1]], [0.2, 0], 10, 50)
    with pytest.warns(PendulaWarning, match="Degrees fit as well"):
        found = fitted(noisy(np.random.default_rng(24), theta, 0.001), name="y", t=t)
    assert L < found["values"]["l"] < L + 0.002


def test_a_model_in_centimetres_is_told_its_factor():
    lab = pendula.build(["x"], {"k": 10}, lagrangian="x_dot^2/2 - k*x^2/2", units={"x": "cm"})
    with pytest.raises(InputError, match=r'"x=0.01\*x"'):
        fitted(cos(3 * T), "x", "k", "x (cm)", lab=lab)


def test_where_degrees_fit_as_well_both_answers_are_given():
    t, (theta, _) = swing(L, 0, [0.3, 0], 12, 40)
    with pytest.warns(PendulaWarning, match="Degrees fit as well, and give l = ") as caught:
        found = fitted(noisy(np.random.default_rng(22), theta, 0.01), free="l", name="y", t=t, lab=LAB.set(b=0))
    assert_true(found, l=L)
    other = float(re.search(r"l = (\d\.\d+)", str(caught[0].message))[1])
    assert other == pytest.approx(L * (1 + 0.3**2 / 16) ** 2, rel=1e-3)  # a small swing with the same period


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"free": "length"}, "Unknown free name 'length'"),
        ({"formula": "theta + o"}, "'o'.*must be free"),
        ({"formula": "2*l"}, "does not move"),
        ({"formula": ""}, "not COLUMN=FORMULA"),
        ({"column": np.ones(len(T))}, "does not change"),
        ({"name": "w (Hz)", "formula": "theta_dot"}, "read in Hz, but theta_dot is in rad/s"),
        ({"name": "y (px)", "formula": "x0 + x", "free": "x0"}, "read in px, but x is in m"),
        ({"t": T + 290 * (T > 4)}, "no points from t = 4 to 294.025 s"),
        ({"t": T + 10 * (T > 0)}, "no points from t = 0 to 10.025 s"),
        ({"name": "y (deg)", "formula": "theta*180/pi"}, "converted from deg to rad as it is read"),
        ({"name": "y (cm)", "formula": "x0 - 100*x", "free": "x0"}, "converted from cm to m"),
        ({"column": np.degrees(NOISY), "name": "y", "formula": "0.98*theta"}, "degrees or radians"),
        ({"end": 0.1}, "at least 8"),
        ({"free": 3}, "a name or a list of names"),
        ({"lab": pendula.load("chain"), "formula": "theta1", "free": "links"}, "cannot be fitted"),
        ({"t": np.arange(500_001) / 100, "column": sin(np.arange(500_001) / 50)}, "limit is 500,000"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        fitted(**changes)


def test_progress_rises_and_can_cancel():
    experiment, shares = LAB._experiment.changed(fit={"match": "y=theta", "free": "l"}), []

    def progress(share):
        shares.append(share)
        if len(shares) == 300:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(experiment, recording_of({"t": T, "y": NOISY}), progress)
    assert 0 <= shares[0] < shares[-1] < 1
    assert shares == sorted(shares)


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((1.23456, 0.0123), ("1.235", "0.012")),
        ((1.23456, 0.0996), ("1.23", "0.10")),
        ((12345.6, 234), ("12350", "230")),
        ((-1e-7, 0.02), ("0.000", "0.020")),
        ((1.2345e-12, 2e-15), ("1.2345e-12", "2.0e-15")),
    ],
)
def test_a_value_has_the_digits_of_its_uncertainty(numbers, texts):
    assert rounded(*numbers) == texts
