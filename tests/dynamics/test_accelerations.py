"""Accelerations and multipliers in a user's columns."""

import math

import pytest

import pendula
from pendula import InputError
from pendula.algebra.graph import evaluate
from pendula.dynamics.derivation import derive
from pendula.experiment.experiment import Experiment

G = 9.81


def at_start(table, values):
    experiment = Experiment.typed(table, values)
    columns = derive(experiment.system).columns
    found = evaluate(columns.values(), {"t": 0, **experiment.numbers})
    return dict(zip(columns, found, strict=True))


def test_a_pendulums_bob_accelerates_alike_in_any_coordinates():
    angle = 0.6
    rate = 1.5
    sin = math.sin(angle)
    cos = math.cos(angle)
    rise = rate**2 * cos - G * sin**2
    column = {"columns": {"rise": "bob_z_ddot"}}
    bob = {"name": "bob", "mass": 1, "position": ["sin(a)", 0, "-cos(a)"]}

    by_angle = {"coordinates": ["a"], "bodies": [bob], **column}
    found = at_start(by_angle, {"g": G, "a": angle, "a_dot": rate})
    assert found["rise"] == pytest.approx(rise)

    found = at_start(
        by_angle | {"hamiltonian": "p_a^2/4 - 2*g*cos(a)"}, {"g": G, "a": angle, "p_a": 2 * rate}
    )
    assert found["rise"] == pytest.approx(rise)

    tied = {
        "coordinates": ["x", "z"],
        "bodies": [bob | {"position": ["x", 0, "z"]}],
        "constraints": {"rod": "x^2 + z^2 - 1"},
        **column,
    }
    start = {"x": sin, "z": -cos, "x_dot": rate * cos, "z_dot": rate * sin}
    assert at_start(tied, {"g": G, **start})["rise"] == pytest.approx(rise)


def test_a_value_called_x_ddot_keeps_its_meaning():
    table = {"coordinates": ["x"], "lagrangian": "x_dot^2/2 - x", "columns": {"a": "x_ddot"}}
    assert at_start(table, {})["a"] == -1
    assert at_start(table, {"x_ddot": 5})["a"] == 5


def test_columns_are_true_under_static_friction_and_on_a_contact():
    # A weight falls to the floor, while a block is tied to another that a rising force pulls.
    lab = pendula.build(
        ["x", "y", "z"],
        {"z": 0.5},
        lagrangian="(x_dot^2 + y_dot^2 + z_dot^2)/2 - 4*z",
        forces={"x": "-2*sign(x_dot)", "y": "t"},
        constraints={"tie": "x - y"},
        contacts={"floor": "z"},
        columns={
            "a": "-2*x_ddot",
            "fall": "z_ddot",
            "pull": "-3*lambda_tie",
            "push": "lambda_tie/2",
        },
    )
    table = lab.run(4, every=0.25)
    for row, acceleration, tension, fall in ((1, 0, 0.25, -4), (6, 0, 1.5, 0), (16, 1, 3, 0)):
        assert table["a"][row] == pytest.approx(-2 * acceleration, abs=1e-9)
        assert table["fall"][row] == pytest.approx(fall, abs=1e-9)
        assert table["pull"][row] == pytest.approx(-3 * tension)
        assert table["push"][row] == pytest.approx(tension / 2)
    assert lab.run(4, until="a < -1")["t"][-1] == pytest.approx(3)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"forces": {"x": "x_ddot"}}, "is an acceleration. Only `columns`"),
        ({"define": {"a": "x_ddot"}}, "is an acceleration. Only `columns`"),
        ({"forces": {"x": "lambda_wall"}, "contacts": {"wall": "x"}}, "Only `columns`"),
        ({"define": {"v": "2*x_dot"}, "columns": {"j": "v_ddot"}}, "v holds the rate 'x_dot'"),
    ],
)
def test_accelerations_and_multipliers_are_refused_elsewhere(more, message):
    with pytest.raises(InputError, match=message):
        pendula.build(["x"], lagrangian="x_dot^2/2", **more)


def test_a_first_order_coordinate_has_a_rate_in_columns_but_no_acceleration():
    table = {"equations": "2*x' = -x", "columns": {"v": "x_dot"}}
    assert at_start(table, {"x": 3})["v"] == -1.5
    with pytest.raises(InputError, match="first order"):
        at_start(table | {"columns": {"a": "x_ddot"}}, {})
