"""Rows at chosen times, and what results can do: tables, plots and files."""

import io
import pickle
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from scipy.integrate import solve_ivp

import pendula
from support.motion import assert_same_bits, read_csv

SPRING = pendula.build(
    ["x"], {"x": 1, "k": 1}, lagrangian="x_dot^2/2 - k*x^2/2", units={"x": "$\\m$"}
)
DRIVEN = pendula.load("driven-pendulum")


@pytest.fixture
def axes():
    return Figure().add_subplot()


def test_rows_fall_at_the_times_asked_for():
    times = np.sort(np.random.default_rng(0).uniform(0.5, 20, 4500).round(2))  # some are the same
    path = SPRING.run(times=times)
    assert path["t"].tolist() == times.tolist()
    assert path["x"] == pytest.approx(np.cos(times), abs=1e-10)
    assert_same_bits(SPRING.run(times=range(4)), SPRING.run(3, 1))


def test_until_cuts_the_times_short():
    assert SPRING.run(times=[0.5, 1, 2], until="x < 0")["t"] == pytest.approx([0.5, 1, np.pi / 2])
    assert SPRING.run(times=[2, 3], until="x < 0")["t"] == pytest.approx([np.pi / 2])


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"times": [0, 2, 1]}, "must ascend, but 1.0, at index 2"),
        ({"times": [0, np.nan]}, "nan, at index 1"),
        ({"times": [-1, 0]}, "before the start"),
        ({"times": [1e21]}, "limit"),
        ({"times": range(10**12)}, "100 million"),
        ({"times": []}, "one or more"),
        ({"times": [1], "time": 1}, "either"),
        ({"times": [1], "every": 0.5}, "either"),
        ({}, "either"),
    ],
)
def test_times_that_cannot_be_are_refused(arguments, words):
    with pytest.raises(pendula.InputError, match=words):
        SPRING.run(**arguments)


def test_times_go_on_from_a_snapshot():
    later = SPRING.run(2).end
    assert later.run(times=[3])["x"] == pytest.approx(np.cos(3))
    with pytest.raises(pendula.InputError, match="snapshot, which is at 2 s"):
        later.run(times=[1, 3])


def test_the_stepper_the_ensemble_and_scipy_all_follow_the_spring():
    assert SPRING.state_names == ["x", "x_dot"]
    assert solve_ivp(SPRING.rhs(), (0, 1), [1, 0], rtol=1e-9, atol=1e-9).y[0, -1] == pytest.approx(
        np.cos(1)
    )
    assert SPRING.stepper().step(1, k=4)["x"] == pytest.approx(np.cos(2))
    many = SPRING.ensemble(1, 0.5, k=[1, 4])
    assert many["x"] == pytest.approx(np.cos([[0, 0.5, 1], [0, 1, 2]]))
    assert many.to_pandas().query("run == 1")["x"].tolist() == many["x"][1].tolist()
    assert np.isnan(pickle.loads(pickle.dumps(many)).diverged).all()


def test_pandas_takes_a_trajectory_as_a_table():
    path = SPRING.run(1)
    for table in (pd.DataFrame(path), path.to_pandas()):
        assert table.to_dict("list") == {name: column.tolist() for name, column in path.items()}
    for change in (
        lambda: path.update(a=1),
        lambda: path.pop("t"),
        lambda: path.__setitem__("t", 0),
    ):
        with pytest.raises(TypeError, match="cannot be changed"):
            change()


def test_pandas_is_named_if_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(pendula.PendulaError, match="pip install pandas"):
        SPRING.run(1).to_pandas()


def test_a_pickled_trajectory_plots_and_goes_on(axes):
    path = pickle.loads(pickle.dumps(DRIVEN.run(0.2, 0.1)))
    assert path["theta"] == pytest.approx(DRIVEN.run(0.2, 0.1)["theta"])
    assert path.end.run(0.3, 0.1)["t"].tolist() == [0.2, 0.3]
    assert len(path.plot(ax=axes).lines) == 1


def test_a_table_is_saved_as_the_command_writes_it(cli, tmp_path):
    DRIVEN.run(25).save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text("utf-8") == cli(
        "run", "driven-pendulum", "--time", 25
    ).stdout


def test_a_plot_has_the_columns_own_numbers_and_units(axes):
    path = DRIVEN.run(1)
    assert path.plot("theta_dot", "theta", ax=axes) is axes
    assert axes.lines[0].get_xydata().T.tolist() == [
        path["theta"].tolist(),
        path["theta_dot"].tolist(),
    ]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("θ (rad)", "θ′ (rad/s)")
    legend = path.plot(["theta", "energy"], ax=axes.figure.add_subplot()).get_legend()
    assert [each.get_text() for each in legend.get_texts()] == ["θ (rad)", "Total energy (J)"]


def test_a_plot_is_pyplots_in_the_users_style_and_their_text_stays_text():
    with matplotlib.rc_context({"lines.linewidth": 7}):
        axes = SPRING.run(1).plot()
    axes.figure.canvas.draw()  # mathtext has no \m
    assert (axes is pyplot.gca(), axes.lines[0].get_linewidth(), axes.get_ylabel()) == (
        True,
        7,
        "x ($\\m$)",
    )
    pyplot.close("all")


def test_a_maps_pixels_lie_at_their_starts_in_the_colours_of_its_bar(axes):
    found = DRIVEN.map(
        size=(4, 3), time=0, x="theta=0:4", y="theta_dot=-3:0", measure="value:theta + 9*theta_dot"
    )
    (image,), (bar,) = pickle.loads(pickle.dumps(found)).plot(ax=axes).images, axes.child_axes
    assert (image.get_extent(), image.origin, axes.get_ylabel()) == (
        [0, 4, -3, 0],
        "lower",
        "θ′ (rad/s)",
    )
    expected = bar._colorbar.mappable.to_rgba(np.add.outer(9 * found.y, found.x), bytes=True)[
        ..., :3
    ]
    assert np.abs(expected.astype(int) - image.get_array()).max() <= 3


def test_a_narrow_logarithmic_bar_is_labelled_from_end_to_end(axes):
    found = DRIVEN.map(size=8, time=0.1, measure="flip")
    replace(found, values=np.linspace(0.7, 1.7, 64).reshape(8, 8)).plot(
        ax=axes
    ).figure.draw_without_rendering()
    assert {"0.8", "1", "1.6"} <= {each.get_text() for each in axes.child_axes[0].get_yticklabels()}


def test_results_show_themselves_without_a_pyplot_figure():
    for result in (DRIVEN.run(1), DRIVEN.ensemble(1, theta=[1, 2]), DRIVEN.section(30)):
        data, metadata = result._repr_png_()
        assert Image.open(io.BytesIO(data)).width // 2 == metadata["width"]
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    "result, command",
    [
        (lambda: DRIVEN.map(size=8, time=0.1), "map --size 8 --time 0.1"),
        (lambda: DRIVEN.section(30, orbits=2), "section --time 30 --orbits 2"),
        (
            lambda: DRIVEN.bifurcation("a=0:1", "theta", time=40, count=3),
            "bifurcation --over a=0:1 --of theta --time 40 --count 3",
        ),
    ],
)
def test_a_figure_is_the_commands(result, command, cli, tmp_path):
    name, *flags = command.split()
    assert cli(name, "driven-pendulum", *flags, "-o", tmp_path / "command.png").code == 0
    result().save(tmp_path / "python.png")
    theirs, ours = (Image.open(tmp_path / name) for name in ("command.png", "python.png"))
    assert (ours.tobytes() == theirs.tobytes(), ours.info) == (True, theirs.info)


def test_a_diagram_is_still_a_dictionary(tmp_path, axes):
    diagram = DRIVEN.bifurcation("a=0:0.5", "theta", time=200, count=3)
    assert (
        diagram.plot(ax=axes).lines[0].get_xydata().tolist()
        == pd.DataFrame(diagram).to_numpy().tolist()
    )
    diagram["double"] = 2 * diagram["a"]
    diagram.save(tmp_path / "a.csv")
    assert list(read_csv((tmp_path / "a.csv").read_text("utf-8"))) == ["a", "theta", "double"]


def test_settings_are_changed_by_their_table():
    lab = pendula.load("driven-pendulum", m=2, view={"twin": True}).set(run={"integrator": "rk4"})
    assert (lab.values["m"], lab.settings["view"]["twin"], lab.settings["run"]["integrator"]) == (
        2,
        True,
        "rk4",
    )
    own = pendula.build(["x"], {"run": 1}, lagrangian="x_dot^2/2 + run*x")
    assert own.set(run=3).values["run"] == 3


def test_the_horizon_is_the_commands(cli, tmp_path):
    printed = cli(
        "run",
        "driven-pendulum",
        "--time",
        50,
        "--tolerance",
        0.01,
        "--stats",
        "-o",
        tmp_path / "a.csv",
    ).stdout
    assert f'"horizon_s": {DRIVEN.set(run={"tolerance": 0.01}).horizon(50):}' in printed
