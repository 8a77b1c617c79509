"""Derivatives, linear solves and tidying on the graph, against SymPy and NumPy."""

import numpy as np
import pytest
import sympy as sp

from pendula.algebra.calculus import gradient, solve
from pendula.algebra.graph import evaluate, node, variable, walk
from pendula.algebra.tidy import tidy
from pendula.algebra.translate import translate

x, y = sp.symbols("x y", real=True)
POINT = {"x": 0.4, "y": 1.3, "v": -0.8, "a": 2.5}
FUNCTIONS = [
    sp.sin,
    sp.cos,
    sp.tan,
    sp.asin,
    sp.acos,
    sp.atan,
    sp.sinh,
    sp.cosh,
    sp.tanh,
    sp.asinh,
    sp.atanh,
]
FORMULAS = [f(x * y) for f in (*FUNCTIONS, sp.exp, sp.log, sp.sqrt)]
FORMULAS += [
    sp.acosh(x + y),
    sp.atan2(y, x),
    x**y,
    x**0.3,
    x**-2.5,
    x / (x + y),
    sp.Abs(x - y) * x,
    sp.Max(x, y) * x,
]


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_first_and_second_derivatives_agree_with_sympy(formula):
    (derivative,) = gradient(translate(formula), [variable("x")])
    found = evaluate([derivative, *gradient(derivative, [variable("x"), variable("y")])], POINT)
    expected = [
        formula.diff(*by).subs({x: POINT["x"], y: POINT["y"]}) for by in ((x,), (x, x), (x, y))
    ]
    assert found == pytest.approx([float(value) for value in expected], rel=1e-12)


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_solve_agrees_with_numpy(size):
    random = np.random.default_rng(size)
    root = random.normal(size=(size, size))
    right = random.normal(size=size)
    matrix = root @ root.T + np.eye(size)
    matrix_of_nodes = [[node(entry) for entry in row] for row in matrix]
    found = solve(matrix_of_nodes, [node(entry) for entry in right])
    assert evaluate(found, {}) == pytest.approx(np.linalg.solve(matrix, right))


def tidied(formula):
    return tidy([translate(formula)], [variable("v")], [variable("x"), variable("y")])[0]


def test_tidying_keeps_the_value():
    v, a = sp.symbols("v a")
    formula = (
        (a * v * sp.sin(x - y) + sp.cos(-x - y)) ** 3
        + a * sp.sin(2 * x) * v
        - sp.cos(x) ** 2 / (a + y)
    )
    expected = sp.lambdify([x, y, v, a], formula)(*POINT.values())
    assert evaluate([tidied(formula)], POINT)[0] == pytest.approx(expected, rel=1e-13)


def test_tidying_cancels_sine_squared_plus_cosine_squared():
    v = sp.Symbol("v")
    result = tidied((v * sp.sin(x)) ** 2 + (v * sp.cos(x)) ** 2)
    assert {part.name for part in walk([result]) if part.name} == {"v"}
