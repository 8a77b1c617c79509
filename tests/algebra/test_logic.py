"""`==`, `not`, named conditions, and the functions log10 and acot."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp

import pendula
from pendula import InputError
from pendula.algebra.calculus import gradient
from pendula.algebra.conditions import alternatives, margin
from pendula.algebra.formula import read_condition, read_formula, read_number
from pendula.algebra.graph import evaluate, variable
from pendula.algebra.symbolic import to_sympy
from pendula.algebra.translate import translate


def value(text, **point):
    return float(evaluate([translate(read_formula(text, point))], point)[0])


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("x == y", lambda x, y: x == y),
        ("x != y", lambda x, y: x != y),
        ("x ≠ 1", lambda x, y: x != 1),
        ("not x > y", lambda x, y: x <= y),
        ("not not x > y", lambda x, y: x > y),
        ("not x >= 1 and y < 2", lambda x, y: x < 1 and y < 2),
        ("not (x <= 0 or y == 1)", lambda x, y: x > 0 and y != 1),
        ("not (0 < x < 2 and not y != 1)", lambda x, y: not (x == 1 and y == 1)),
        ("0 < x == y", lambda x, y: 0 < x == y),
        ("not 1 == 2 and x > 0", lambda x, y: x > 0),
    ],
)
def test_a_condition_and_its_margin_agree_with_python(text, holds):
    condition = translate(read_condition(text, ["x", "y"]))
    margins = [margin(part) for part in alternatives(condition)]
    for x, y in itertools.product(range(3), repeat=2):
        whole, *parts = evaluate([margin(condition), *margins], {"x": x, "y": y})
        assert value(text, x=x, y=y) == holds(x, y)
        assert (whole > 0) == holds(x, y)
        assert (max(parts) > 0) == holds(x, y)


def test_the_margin_of_a_negation_is_a_distance():
    condition = translate(read_condition("not x < 1", ["x"]))
    assert evaluate([margin(condition)], {"x": 0.75})[0] == -0.25


@pytest.mark.parametrize("name", ["not", "log10", "acot"])
def test_a_value_may_still_have_a_new_word_as_its_name(name):
    assert value(f"{name}(x + 1) > 5", x=1, **{name: 3}) == 1


@pytest.mark.parametrize(
    ("text", "advice"),
    [("not x", "A condition needs"), ("2*not x > 1", "needs brackets"), ("x + 1 = 2", "write ==")],
)
def test_slips_in_logic_get_advice(text, advice):
    with pytest.raises(InputError, match=advice):
        read_formula(text, ["x"])


@pytest.mark.parametrize(
    ("text", "x", "expected", "slope"),
    [
        ("log10(x)", 200, math.log10(200), 1 / (200 * math.log(10))),
        ("acot(x)", 2, math.atan(0.5), -0.2),
        ("arccot(x)", -2, -math.atan(0.5), -0.2),
        ("acot(x)", 0, math.pi / 2, -1),
        ("acot(x)", 1e12, 1e-12, -1e-24),
    ],
)
def test_new_functions_and_their_derivatives(text, x, expected, slope):
    formula = translate(read_formula(text, ["x"]))
    found = evaluate([formula, *gradient(formula, [variable("x")])], {"x": x})
    assert np.allclose(found, [expected, slope], rtol=1e-14, atol=0)


def test_new_functions_are_printed_as_they_are_known():
    x = sp.Symbol("x")
    formulas = [translate(read_formula(text, ["x"])) for text in ("acot(x)", "log10(x)")]
    assert to_sympy(formulas)[0] == [sp.acot(x), sp.log(x, 10)]
    assert read_number("log10(1000)") == 3


@pytest.fixture(scope="module")
def rising():
    """x = t, and y grows at 1 only while 1 < x < 2."""
    named = {"low": "x <= 1", "high": "x >= 2", "between": "not (low or high)"}
    derivatives = {"x": "1", "y": "if(between, 1, 0)"}
    return pendula.build(["x", "y"], {}, derivatives=derivatives, define=named)


@pytest.mark.parametrize(
    ("until", "time"),
    [("between", 1), ("not low and not between", 2), ("if(high, x, 0) > 2.5", 2.5)],
)
def test_named_conditions_can_be_waited_for(rising, until, time):
    table = rising.run(4, until=until)
    assert table["t"][-1] == pytest.approx(time, abs=1e-9)
    assert table["y"][-1] == pytest.approx(min(time, 2) - 1, abs=1e-9)


def test_an_equality_is_waited_for_only_if_it_can_last(rising):
    assert rising.run(4, until="floor(x) == 3")["t"][-1] == pytest.approx(3, abs=1e-9)
    for until in ("x == 1.5", "high and not t != 3"):
        with pytest.raises(InputError, match="only for an instant"):
            rising.run(4, until=until)


def test_conditions_that_use_each_other_twice_are_not_written_out():
    named = {"c0": "sqrt(x) > 1"} | {f"c{i + 1}": f"c{i} and (c{i} or x > {i})" for i in range(40)}
    lab = pendula.build(["x"], {}, derivatives={"x": "1"}, define=named)
    assert "x_dot = 1" in str(lab.equations())


@pytest.mark.parametrize(
    ("at", "times"),
    [
        ("high", [1 / 12, 13 / 12]),
        ("not high", [5 / 12, 17 / 12]),
        ("high and t >= 1", [13 / 12]),
        ("twice=1", [1 / 12, 13 / 12]),
        ("t=period", [1]),
    ],
)
def test_a_section_may_use_conditions_and_named_parts(at, times):
    named = {"twice": "2*x", "high": "twice > 1", "period": "2*pi/w"}
    lab = pendula.build(equations="x' = w*cos(w*t)", values={"w": math.tau}, define=named)
    assert lab.section(1.9, at)["t"] == pytest.approx(times, abs=1e-9)
