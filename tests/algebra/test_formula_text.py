"""What `pendula.build` stores must read back as the expression it was given."""

import itertools

import numpy as np
import pytest
import sympy as sp

import pendula
from pendula import InputError
from pendula.algebra.formula import read_formula
from pendula.algebra.formula_text import as_formulas
from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate

x, y, t, floor = sp.symbols("x y t floor")


@pytest.mark.parametrize(
    "expression",
    [
        sp.Piecewise((x**2, x < 0), (y, x <= 1), (3, True)),
        2 / sp.Piecewise((x + 5, x < 0), (y + 5, x >= 0)) ** 2,
        sp.Piecewise((1, (x > 0) & ((y > 0) | (y < -1))), (2, True)),
        sp.Piecewise((1, ~((x > 0) & (y > 0))), (2, True)),
        sp.Piecewise((1, sp.Xor(x > 0, y > 0) & (x < 2)), (2, True)),
        sp.Piecewise((1, sp.Eq(x, y)), (2, sp.Ne(x, 0) & (y > 0)), (3, True)),
        sp.Piecewise((1, sp.Piecewise((x, y > 0), (-x, True)) > 0), (2, True)),
        sp.Piecewise((1, x < -1), (y + 3, (x >= 0) & (x < 2))),
        sp.Piecewise((1, x < 0), (0, x > 1)),
        sp.Heaviside(x) + 2 * sp.Heaviside(y, 1) + 4 * sp.Heaviside(x - y, 0),
        y - 3 * sp.Mod(x, 2) + sp.Mod(y, -1) ** 2 - sp.Mod(x + y, 3),
        floor * sp.floor(x) + sp.erf(y),
        sp.Max(x, y, 0) - sp.Min(x, y) * sp.Abs(x) + sp.sign(y),
    ],
    ids=as_formulas,
)
def test_the_text_has_the_values_that_sympy_gives(expression):
    formula = translate(read_formula(as_formulas(expression), ["x", "y", "floor"]))
    for a, b in itertools.product([-1.5, 0, 0.25, 1, 2.5], repeat=2):
        expected = float(expression.subs({x: sp.Rational(a), y: sp.Rational(b), floor: 7}))
        np.testing.assert_allclose(
            evaluate([formula], {"x": a, "y": b, "floor": 7})[0], expected, rtol=1e-14
        )


@pytest.mark.parametrize(
    ("latex", "name"),
    [
        (r"\theta_1", "theta_1"),
        (r"\theta_{1}", "theta_1"),
        ("m_{1}", "m_1"),
        (r"\omega_0", "omega_0"),
        (r"\ell", "ell"),
        (r"\dot{\theta}", "theta_dot"),
        (r"\dot{\theta}_{1}", "theta_1_dot"),
        (r"\dot{\theta_1}", "theta_1_dot"),
        (r"\dot x", "x_dot"),
        (r"\dot{\hat{x}}", "x_hat_dot"),
        (r"$m_{\text{cart}}$", "m_cart"),
        (r"\Delta x", "Delta_x"),
        ("_a__b", "_a__b"),
    ],
)
def test_a_name_in_latex_is_plain_wherever_it_stands(latex, name):
    for given in (sp.Symbol(latex), sp.Function(latex)(t), latex):
        assert as_formulas({"coordinates": [given], given: 1}) == {"coordinates": [name], name: "1"}


def test_prose_keeps_its_latex():
    assert as_formulas({"about": r"\theta_{1}"}) == {"about": r"\theta_{1}"}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (sp.Symbol(r"\theta") + sp.Symbol("theta"), "both be theta"),
        ({sp.Symbol("m_{1}"): 1, "m_1": 2}, "both be m_1"),
        (sp.Symbol("x_{n+1}"), "cannot be a name"),
    ],
)
def test_names_that_would_be_misread_are_refused(given, words):
    with pytest.raises(InputError, match=words):
        as_formulas(given)


def test_a_matrix_is_a_formula_a_list_or_rows():
    assert as_formulas(sp.Matrix([x])) == "x"
    assert as_formulas(sp.Matrix([x, y])) == as_formulas(sp.Matrix([[x, y]])) == ["x", "y"]
    assert as_formulas(sp.diag(x, y)) == [["x", "0"], ["0", "y"]]


def test_a_notebook_s_oscillator_moves_as_in_closed_form():
    theta, omega = sp.Function(r"\theta_{1}")(t), sp.Symbol(r"\omega_0")
    q = sp.Matrix([theta])
    lab = pendula.build(
        q,
        {omega: 2, theta: 0, sp.Symbol(r"\dot{\theta}_1"): 2},
        lagrangian=(q.diff(t).T * q.diff(t) - omega**2 * q.T * q) / 2,
        forces={theta: sp.Piecewise((0, t < 1), (4, True))},
    )
    run = lab.run(3)
    expected = np.sin(2 * run["t"]) + 1 - np.cos(2 * np.maximum(run["t"] - 1, 0))
    np.testing.assert_allclose(run["theta_1"], expected, atol=1e-5)
