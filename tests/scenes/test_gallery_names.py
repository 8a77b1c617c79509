"""Saved files and programs rely on a gallery entry's names, however its text is written."""

import math

import pytest

from pendula.algebra.graph import evaluate
from pendula.dynamics.derivation import derive
from pendula.experiment.document import parse
from pendula.experiment.experiment import Experiment

# The columns after t, as the release that wrote format 1 gave them. Any others must follow.
COLUMNS = {
    "coupled-pendulums": "theta1 theta2 theta1_dot theta2_dot energy",
    "four-bar": "theta phi psi theta_dot phi_dot psi_dot energy lambda_pin_x lambda_pin_z",
    "furuta": "phi theta phi_dot theta_dot energy u",
    "lorenz": "x y z",
    "pendulum": "theta theta_dot energy x z",
    "newtons-cradle": (
        "theta1 theta2 theta3 theta4 theta5 theta1_dot theta2_dot theta3_dot theta4_dot theta5_dot "
        "energy lambda_gap1 lambda_gap2 lambda_gap3 lambda_gap4"
    ),
}


def value_in(name, text, **state):
    """Work out a measure's formula in the entry of this name, in some state."""
    experiment = Experiment.of(name)
    formula = derive(experiment.plant).read(text, experiment.parameters)
    return evaluate([formula], {**experiment.parameters, **state})[0]


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_keep_their_order(name):
    expected = ["t", *COLUMNS[name].split()]
    assert list(derive(Experiment.of(name).plant).columns)[: len(expected)] == expected


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        ("coupled-pendulums", "bob2_x", 0.45 + math.sin(0.3)),
        ("newtons-cradle", "b2_x", -0.06 + 0.2 * math.sin(0.3)),
        ("four-bar", "P_z", 0.3 * math.sin(1) + 0.45 * math.sin(0.2) + 0.31 * math.cos(0.2)),
        ("four-bar", "C_z", 0.7 * math.sin(2)),
    ],
)
def test_points_keep_their_places_and_angles_their_signs(name, point, expected):
    assert value_in(name, point, theta2=0.3, theta=1, phi=0.2, psi=2) == pytest.approx(expected)


def test_square_brackets_round_a_formula_are_a_product_and_round_a_number_an_index():
    height = value_in("newtons-cradle", "l[1 - cos(theta5)]", theta5=math.pi / 3)
    assert height == pytest.approx(0.1)
    assert value_in("newtons-cradle", "theta[2 + 3]", theta5=0.4) == 0.4


@pytest.mark.parametrize("name", ["k", "d"])
def test_the_coupled_pendulums_spring_may_have_negative_values(name):
    assert parse(f'scene = "coupled-pendulums"\n[values]\n{name} = -0.5').values[name] == -0.5
