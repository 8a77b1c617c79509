"""Dry friction in a plane is found among the forces, however it is written."""

import math

import numpy as np
import pytest

from pendula.algebra.calculus import gradient
from pendula.algebra.formula import read_formula
from pendula.algebra.graph import ZERO, stacked, variable
from pendula.algebra.translate import translate
from pendula.dynamics.rubbing.terms import split_forces

COORDINATES = [variable(name) for name in "xyz"]
SPEEDS = [variable(name) for name in "uvw"]
POINT = {"x": 0.7, "y": -0.4, "z": 2, "u": 0.3, "v": -0.4, "w": 1.2, "t": 3, "F": 5, "c": 0.2}


def read(text):
    return translate(read_formula(text.replace("R", "hypot(u, v)"), tuple(POINT)))


def forces_of(written):
    """Give the forces for a dissipation, for a pattern in the speed S, or for a list."""
    if isinstance(written, list):
        return [*map(read, written), ZERO][:3]
    if "S" in written:
        return [read(written.replace("S", "u")), read(written.replace("S", "v")), ZERO]
    return [-slope for slope in gradient(read(written), SPEEDS)]


# Each with the loads that it has at POINT.
FRICTIONS = [
    ("-F*S/R", [5]),
    ("-F*S/sqrt(u^2 + v^2)", [5]),
    ("-F*S*(u^2 + v^2)^(-1/2)", [5]),
    ("-S/(c*R)", [5]),
    ("-F*S/sqrt(u*u + v*v) - c*S - c*R*S + t", [5]),
    ("-(F + c*R + c*R^2)*S/R", [5]),
    ("-(1 + (F - 1)*exp(-R/c))*S/R", [5]),
    ("-F*(z + sin(t))*S/R", [5 * (2 + math.sin(3))]),
    ("-(F + c*w^2)*S/R", [5.288]),
    ("-(F + c*w)*S/R/(1 + w^2)", [5.24 / 2.44]),
    ("-(F - 1000)*S/R", [-995]),
    ("-max(0, -F*y)*S/R", [2]),
    ("if(z > 1000, -F*S/R, 0)", [0]),
    ("if(R > 0, -F*S/R - c*S, 0)", [5]),
    ("if(R < 1e-9, 0, -F*S/R)", [5]),
    ("-F*S/(R + 1e-14)", [5]),
    ("-F*S/max(R, 1e-6)", [5]),
    ("-F*S/sqrt(1e-14 + u^2 + v^2)", [5]),
    ("if(u == 0 and v == 0, 0, -F*S/R)", [5]),
    ("if(u != 0 or v != 0, -F*S/R, 0)", [5]),
    (["-F*u/R - c*R^2*v/R", "-F*v/R + c*R^2*u/R"], [5]),
    (["F*(c - u)/hypot(c - u, v)", "-F*v/sqrt((u - c)^2 + v^2)"], [5]),
    (["-F*(u + c*y)/hypot(u + c*y, v - c*x)", "-F*(v - c*x)/hypot(u + c*y, v - c*x)"], [5]),
    (["-F*u/sqrt(u^2 + x^2*v^2)", "-F*x^2*v/sqrt(u^2 + x^2*v^2)"], [5]),
    (["-F*u/hypot(u, v, w)", "-F*v/hypot(w, v, u)", "-F*w/hypot(u, w, v)"], [5]),
    (["-F*cos(atan2(v, u))", "-F*sin(atan2(v, u))"], [5]),
    ("F*R", [5]),
    ("F*R + c*R^2/2 + c*R^3/3", [5]),
    ("sqrt(F*u^2 + c*v^2)", [1]),
    ("F*sqrt((u^2 + 4*v^2)/c)", [5]),
    ("F*hypot(u + z*cos(x)*w, v + z*sin(x)*w)", [5]),
    ("F*hypot(z*cos(x)*u, z*sin(x)*u)", [5]),
    ("F*hypot(u - c*w, v) + hypot(u + c*w, v) + 2*hypot(u, v - w)", [1, 2, 5]),
]


@pytest.mark.parametrize(("written", "loads"), FRICTIONS, ids=str)
def test_friction_is_taken_out_and_the_rest_is_kept(written, loads):
    forces = forces_of(written)
    rest, terms, divisions = split_forces(forces, COORDINATES, SPEEDS)
    assert sorted(stacked([term.load for term in terms], POINT)) == pytest.approx(loads)
    assert not any(division.may_stick for division in divisions)

    rebuilt = stacked(rest, POINT)
    for term in terms:
        slip = stacked(term.slip, POINT)
        rows = np.array([stacked(gradient(part, SPEEDS), POINT) for part in term.slip])
        rebuilt -= stacked([term.load], POINT) * (slip @ rows) / np.linalg.norm(slip)
        assert np.isfinite(stacked([term.load], POINT | dict.fromkeys("uvw", 0))).all()
    assert rebuilt == pytest.approx(stacked(forces, POINT), abs=1e-12)


@pytest.mark.parametrize(
    "written", ["-if(R == 0, F, c)*S/R", "if(R > 0, c, F)*R", "-(c*(R > 0) + F*(R <= 0))*S/R"]
)
def test_a_static_load_is_read_too(written):
    (term,) = split_forces(forces_of(written), COORDINATES, SPEEDS).terms
    assert stacked([term.load, term.static], POINT) == pytest.approx([0.2, 5])


@pytest.mark.parametrize(
    ("written", "may_stick"),
    [
        ("-c*R*S", []),
        ("-F*S/sqrt(u^2 + v^2 + 0.01)", []),
        ("-F*S/sqrt(u^2 + v^2 + 1e-10)", []),
        ("-F*S/(R + 0.001)", []),
        ("-F*S/sqrt(9 - u^2 - v^2)", []),
        ("c*R^3/3", [False]),
        ("-F*tanh(R/c)*S/R", [False]),
        ("F*S/R", [True]),
        (["-F*u/R", "-c*v/R"], [True]),
        (["-F*u/R", "0"], [True]),
        ("if(R > 0, -c*S/R, -min(F, t))", [True]),
        ("-F*S/hypot(u, v, c)", [True]),
    ],
    ids=str,
)
def test_other_forces_are_left_alone(written, may_stick):
    forces = forces_of(written)
    rest, terms, divisions = split_forces(forces, COORDINATES, SPEEDS)
    assert (rest, terms) == (forces, [])
    assert [division.may_stick for division in divisions] == may_stick
