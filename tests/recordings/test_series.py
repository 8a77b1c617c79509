"""Columns as measurements in time: units, the clock, runs and cuts."""

import math

import numpy as np
import pandas
import pytest

from pendula import InputError, PendulaWarning
from pendula.recordings.recording import recording_of
from pendula.recordings.series import series
from support.samples import NAN, assert_holds

DEGREE = math.pi / 180
T, X = [0, 0.5, 1, 1.5], [3, 1, 4, 2]


def one(columns, key="x", **choices):
    return series(recording_of(columns), [key], **choices)[0]


@pytest.mark.parametrize(
    ("heading", "unit", "factor"),
    [
        *(
            (heading, "rad", DEGREE)
            for heading in ("a (°)", "a (º)", "a [Degrees]", "a / Grad", "a_deg", "a (in deg)")
        ),
        *(
            (heading, "rad/s", DEGREE)
            for heading in ("a (°/s)", "a (deg / sec)", "a_dps", "a_deg_s", "a deg/s", "a (° s⁻¹)")
        ),
        ("a (rpm)", "rad/s", 2 * math.pi / 60),
        ("a (rev/min)", "rad/s", 2 * math.pi / 60),
        ("a (deg/s/s)", "rad/s²", DEGREE),
        ("a (cm/s^2)", "m/s²", 0.01),
        ("a (m/s²)", "m/s²", 1),
        ("a/mm", "m", 0.001),
        ("a (in)", "m", 0.0254),
        ("a (px)", "px", 1),
        ("a (°C)", "°C", 1),
        ("a (Nm)", "Nm", 1),
        *(
            (heading, "", 1)
            for heading in ("a", "a(t)", "sin(a)", "a_min", "v_ms", "da/dt", "a_in", "theta_dot")
        ),
    ],
)
def test_units(heading, unit, factor):
    found = one({"t": T, heading: X}, "2")
    assert (found.unit, found.factor) == (unit, pytest.approx(factor))
    assert found.values == pytest.approx(np.multiply(X, factor))


@pytest.mark.parametrize(
    ("heading", "factor"),
    [
        ("t", 1),
        ("Zeit t / ms", 1e-3),
        ("time_us", 1e-6),
        ("Temps (µs)", 1e-6),
        ("millis", 1e-3),
        ("when (min)", 60),
    ],
)
def test_time_is_the_column_that_says_so(heading, factor):
    assert one({"n": [1, 2, 3, 4], "x": X, heading: T}).times == pytest.approx(
        np.multiply(T, factor)
    )


def test_which_clock():
    assert one({"X": T, "x": X}).times.tolist() == T
    assert (
        one({"T": [20, 21, 20, 19], "time error": [1] * 4, "time": T, "x": X}).times.tolist() == T
    )
    assert one({"T": [20.1, 20.2, 20.3, 20.4], "x": X, "Time (s)": T}).times.tolist() == T
    assert one({"t1": [5, 6, 7, 8], "a": X, "t2": T, "x": X}).times.tolist() == T
    assert one({"time": np.add(T, 1.7e9) * 1e9, "seconds_elapsed": T, "x": X}).times.tolist() == T
    assert one({"t": [5, 6, 7, 8], "u": T, "x": X}, time_column="u").times.tolist() == T
    assert one({"time": [0, 500, 1000, 1500], "x": X}, time_column="time (ms)").times.tolist() == T


def test_keys():
    columns = {
        "t": T,
        "θ_{r}": X,
        "Rate (deg/s)": X,
        "rate": T,
        "angle_deg": X,
        "Run (m)": T,
        "Run (cm)": X,
    }
    assert one(columns, "theta_r (deg)").values == pytest.approx(np.multiply(X, DEGREE))
    assert one(columns, "2 (cm)")[:4] == ("θ_{r}", "m", "cm", 0.01)
    assert one(columns, "rate").values.tolist() == T
    assert [one(columns, key).name for key in ("Rate (°/s)", "angle", "run (cm)")] == [
        "Rate",
        "angle_deg",
        "Run #2",
    ]
    for key, said in {
        "RATE": "could be any of",
        "Run": "could be any of",
        "Rate (rad/s)": "in deg/s, not in rad/s",
        "rate (dgr)": "not a unit",
        "8": "from 1 to 7",
        "angel_deg": "Did you mean 'angle_deg'",
    }.items():
        with pytest.raises(InputError, match=said):
            one(columns, key)


def test_a_name_that_may_be_a_centre_of_mass():
    with pytest.warns(PendulaWarning, match="centimetres"):
        assert one({"t": T, "x_cm": X}, "x_cm").factor == 0.01
    assert one({"t": T, "x_cm": X}, "x_cm (m)").factor == 1


def test_gaps_and_cuts():
    found = one(
        {"t (ms)": [500, 600, 700, 800, 900], "x": [NAN, 1, 2, NAN, 4]}, begin=0.55, end=0.7
    )
    assert (found.times, found.values.tolist(), found.first_time) == (
        pytest.approx([0.6, 0.7]),
        [1, 2],
        0.5,
    )


def test_a_rate():
    assert one({"x": [3, NAN, 4, 2]}, rate=2).times.tolist() == [0, 1, 1.5]
    assert one({"t": [0, 0, 0, 0], "x": X}, rate=2).times.tolist() == T
    assert one({"frame": [7, 8, 9, 12], "x": X}, rate=2).times.tolist() == [0, 0.5, 1, 2.5]
    assert one({"frame": [0, 5, 10, 15], "x": X}, rate=10, time_column="frame").times.tolist() == T
    assert one({"x": [1, 2, 3, 5]}, rate=2).times.tolist() == T
    wrapping = np.arange(12) % 4 * 1.5
    assert one({"x": wrapping}, rate=1).values.tolist() == wrapping.tolist()


def test_disorder_in_time():
    assert one({"t": T[::-1], "x": X}).values.tolist() == X[::-1]
    assert np.diff(one({"t": np.add(T, 1.7e9), "x": X}).times).tolist() == [0.5] * 3
    for stray in (99, -5, NAN):
        with pytest.warns(PendulaWarning, match="row 3"):
            assert one({"t": [0, 0.5, stray, 1.5, 2], "x": [*X, 7]}).values.tolist() == [3, 1, 2, 7]
    with pytest.warns(PendulaWarning, match="mean"):
        assert one({"t": [0, 0.5, 0.5, 1], "x": X}).values.tolist() == [3, 2.5, 2]


@pytest.mark.parametrize(
    ("columns", "choices", "said"),
    [
        ({"x": T}, {}, "measured column itself.*`time_column`.*`rate`"),
        ({"y": [5, 6, 4, 3], "x": X}, {}, "does not rise.*`time_column`.*`rate`"),
        ({"y": [6, 5, 4, 3], "x": X}, {}, "does not rise"),
        ({"y (m)": T, "x": X}, {}, "not a unit of time"),
        ({"frame": [0, 5, 10, 15], "x": X}, {}, "counts frames.*`rate`"),
        ({"a": [1, 2, 3, 4], "x": X}, {}, "counts frames"),
        ({"time": [1000, 1010, 1020, 1030], "x": X}, {}, "seconds or milliseconds"),
        ({"t": [0, 0, 0.5, 0.5], "x": X}, {}, "several values at one time"),
        ({"t": T, "x": [NAN] * 4}, {}, "has no numbers"),
        ({"t": T, "x": X}, {"begin": 2}, "goes from 0 to 1.5 s"),
        ({"t": T, "x": X}, {"begin": 1, "end": 1}, "before `end`"),
        ({"t": T, "x": X}, {"rate": 0}, "above 0"),
        ({"t": T, "x": X}, {"run": "2"}, "only one"),
    ],
)
def test_refusals(columns, choices, said):
    with pytest.raises(InputError, match=said):
        one(columns, **choices)


def test_trials_one_below_another():
    columns = {"t": T + T[1:], "x": [*X, 7, 8, 9]}
    assert recording_of(columns).runs == ["1", "2"]
    for choices in ({}, {"rate": 2}):
        with pytest.raises(InputError, match="`run`: '1' and '2'"):
            one(columns, **choices)
        assert one(columns, run="2", **choices).values.tolist() == [7, 8, 9]
    assert one(columns, run="2").first_time == 0.5


def test_runs_side_by_side(read):
    recording = read(
        "Time (s) Run #1,a (deg) Run #1,Time (s) Run #2,a (deg) Run #2\n0,1,5,7\n0.5,2,5.25,8\n"
    )
    with pytest.raises(InputError, match=r"'Run #1' and 'Run #2'.*`run`"):
        series(recording, ["a"])
    for key, run in (
        ("a", "2"),
        ("A", "run #2"),
        ("Run #2: a", ""),
        ("a (deg) Run #2", ""),
        ("4", ""),
    ):
        (found,) = series(recording, [key], run=run)
        assert (found.times.tolist(), found.values) == (
            [5, 5.25],
            pytest.approx([7 * DEGREE, 8 * DEGREE]),
        )
    with pytest.raises(InputError, match="not in 'Run #2'"):
        series(recording, ["2"], run="2")
    with pytest.raises(InputError, match="is not the time of"):
        series(recording, ["4"], time_column="1")


def test_a_columns_number_does_not_choose_among_trials(read):
    recording = read("t,x\n0,1\n0.5,2\n" + "t,x\n0,7\n0.5,8\n")
    with pytest.raises(InputError, match="`run`"):
        series(recording, ["2"])
    assert (
        series(recording, ["2"], run="2")[0].values.tolist()
        == series(recording, ["4"])[0].values.tolist()
        == [7, 8]
    )


def test_a_number_that_could_mean_two_runs(read):
    recording = read("t Run #2,a Run #2,t Run #5,a Run #5\n0,1,0,7\n0.5,2,0.5,8\n")
    assert [series(recording, ["a"], run=run)[0].values[0] for run in "15"] == [1, 7]
    with pytest.raises(InputError, match="whole label"):
        series(recording, ["a"], run="2")


def test_two_tracks_at_once(read):
    recording = read("#multi:\n,A,B,\nt,x,x,\n0.0,1,\n0.5,2,7\n")
    assert [found.times.tolist() for found in series(recording, ["A: x", "B: x"])] == [
        [0, 0.5],
        [0.5],
    ]


def test_columns_from_python():
    frame = pandas.DataFrame(
        {
            "when": pandas.to_timedelta([0, 500], unit="ms"),
            "day": pandas.to_datetime(["1970-01-02 00:00:00", "1970-01-02 00:00:01"], utc=True),
            "Angle (deg)": pandas.array([1, None], "Int64"),
            "who": ["Ann", None],
        }
    )
    expected = {
        "when (s)": [0, 0.5],
        "day (s)": [86400, 86401],
        "Angle (deg)": [1, NAN],
        "who": [NAN, NAN],
    }
    assert_holds(recording_of(frame), expected)
    assert_holds(
        recording_of({0: [1, None], "x": np.ma.array([1, 2], mask=[1, 0])}),
        {"0": [1, NAN], "x": [NAN, 2]},
    )


@pytest.mark.parametrize(
    "given",
    [
        None,
        [T, X],
        {},
        {"t": 1},
        {"t": [T]},
        {"t": [1j]},
        {"t": [1, "x"]},
        {"t": T, "x": [1]},
        {"t": [[1], 2]},
    ],
)
def test_wrong_types(given):
    with pytest.raises(InputError):
        recording_of(given)
