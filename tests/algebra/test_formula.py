"""The formula reader: what it reads, and what it refuses."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pendula import InputError
from pendula.algebra.formula import read_condition, read_formula, read_number
from pendula.algebra.graph import evaluate
from pendula.algebra.translate import translate

x = 0.7
y = -1.3
quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def value(text, read=read_formula, **more):
    point = {"x": x, "y": y} | more
    return float(evaluate([translate(read(text, point))], point)[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x - y/4", 1 + 2 * x - y / 4),
        ("x - y - 1", x - y - 1),
        ("x/y/2*3", x / y / 2 * 3),
        ("x/2/4", x / 8),
        ("x**2 + y^3", x**2 + y**3),
        ("-x^2", -(x**2)),
        ("2^-x", 2**-x),
        ("2^3^2", 512),
        ("x^-1.5", x**-1.5),
        ("x^2/3", x**2 / 3),
        ("--x", x),
        ("[x + 1]*{y - 1}", (x + 1) * (y - 1)),
        ("z = x^2 + y^2", x**2 + y**2),
        ("f(x, y) = x*y", x * y),
        ("2x", 2 * x),
        ("2x^2 y", 2 * x**2 * y),
        ("2(x + 1)(y + 1)", 2 * (x + 1) * (y + 1)),
        ("3 sin(x) cos(y)", 3 * math.sin(x) * math.cos(y)),
        ("2πx", 2 * math.pi * x),
        ("x² + y³ + x⁻¹", x**2 + y**3 + 1 / x),
        ("x²y", x**2 * y),
        ("2·x − y × 3 ÷ 4", 2 * x - y * 3 / 4),
        ("x\u00a0+\ty\n", x + y),
        (".5e1x + 1e−3", 5 * x + 0.001),
        ("Sin(x) + COS(y)", math.sin(x) + math.cos(y)),
        ("np.sin(x) + math.pi + np.arctan2(y, x)", math.sin(x) + math.pi + math.atan2(y, x)),
        ("e", math.e),
        ("e^x + e^2 + e^-y", math.exp(x) + math.e**2 + math.exp(-y)),
        ("ln(x) + log(x)", 2 * math.log(x)),
        ("abs(y) + hypot(x, y)", abs(y) + math.hypot(x, y)),
        ("min(x, y, 0) + 2max(x, y)", y + 2 * x),
        ("atan2(y, x)", math.atan2(y, x)),
        ("acosh(1 + x)", math.acosh(1 + x)),
        ("sin(30°) + x deg", 0.5 + math.radians(x)),
        ("(" * 50 + "x" + ")" * 50, x),
        pytest.param("+".join("x" * 2000), 2000 * x, id="longest"),
    ],
)
def test_formulas_are_read_as_people_write_them(text, expected):
    assert value(text) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "asinh",
        "atanh",
        "exp",
        "sqrt",
    ],
)
def test_functions_agree_with_the_standard_library(name):
    assert value(f"{name}(x) + {name}(0.3)") == pytest.approx(
        getattr(math, name)(x) + getattr(math, name)(0.3)
    )


@pytest.mark.parametrize(
    "name", ["lambda", "gamma", "I", "E", "S", "N", "θ", "e", "xy", "None", "_a"]
)
def test_names_that_mean_something_elsewhere_are_ordinary(name):
    assert value(f"3*{name}^2", **{name: 5.0}) == 75


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x**2 + y**2 > 4", False),
        ("x >= 0.7", True),
        ("x > 0.7", False),
        ("y ≤ x", True),
        ("0 < x < 1", True),
        ("0 < y < 1", False),
        ("(x + y) < 0", True),
        ("x > 0 or x > 1 and y > 0", True),
        ("(x > 0 or x > 1) and y > 0", False),
    ],
)
def test_conditions(text, expected):
    assert value(text, read_condition) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5", 0.5),
        (" 1e-3 ", 0.001),
        ("-pi/2", -math.pi / 2),
        ("1/3", 1 / 3),
        ("120deg", math.radians(120)),
        ("−120 °", -math.radians(120)),
        ("0,5", 0.5),
        ("0,125", 0.125),
        ("-12,5°", -math.radians(12.5)),
        ("1,5e−3", 0.0015),
    ],
)
def test_numbers(text, expected):
    assert read_number(text) == expected


@pytest.mark.parametrize(
    "text", ["1,000", "1,2,3", "1 000", "1.2.3", "nan", "-inf", "1e999", "1/0", "one", "", "a=3"]
)
def test_what_is_not_one_finite_number_is_refused(text):
    with pytest.raises(InputError):
        read_number(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1/2x", "1/(2*x) or (1/2)*x"),
        ("1/2(x + 1)", "two ways"),
        ("e^2x", "two ways"),
        ("xy", "x*y"),
        ("sin x", "sin(x)"),
        ("sin^2(x)", "sin(x)^2"),
        ("sine(x)", "Did you mean 'sin'"),
        ("thetta", "Unknown name 'thetta'"),
        ("0,5*x", "decimals with a point"),
        ("sin(0,5)", "one argument"),
        ("(x + 1", "never closed"),
        ("x + 1)", "character 6"),
        ("x +", "the formula ends"),
        ("x > > 1", "found '>'"),
        ("9^9^9", "limit"),
        ("(9^999)^999", "limit"),
        ("x^1e9", "limit"),
        ("sqrt(-1)", "undefined"),
        ("(" * 51 + "x" + ")" * 51, "50 levels"),
        ("x^" * 51 + "x", "50 levels"),
        pytest.param("x+" * 2000 + "x", "4,000", id="too long"),
        ("x.real", "Unexpected '.'"),
        ("__import__('os')", "Unknown function"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused_with_a_remedy(text, words):
    with pytest.raises(InputError) as refusal:
        value(text)
    assert words in str(refusal.value)


def _longer(parts):
    return st.one_of(
        st.builds(
            "{}{}{}".format, parts, st.sampled_from(["+", " - ", "*", "/(2 + x**2)*"]), parts
        ),
        st.builds(
            str.format, st.sampled_from(["({})", "-{}", "sin({})", "abs({})", "cos({})**2"]), parts
        ),
    )


@quick
@given(st.recursive(st.sampled_from(["x", "y", "2", "0.25", "pi"]), _longer, max_leaves=10))
def test_arithmetic_means_what_it_does_in_python(text):
    expected = eval(text, vars(math) | {"x": x, "y": y})
    assert value(text) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_reads_back_as_itself(number):
    assert read_number(repr(number)) == number


@quick
@given(
    st.lists(
        st.sampled_from([*"xye019.,+-*/^()<=²⁻°π½θ ", "sin(", "max(", "deg", "and", "1e308"]),
        max_size=9,
    )
)
def test_any_text_gives_a_formula_in_its_names_or_a_message(pieces):
    for read in (read_formula, read_condition):
        try:
            formula = read("".join(pieces), "xy")
        except InputError as refusal:
            assert str(refusal)
        else:
            assert {symbol.name for symbol in formula.free_symbols} <= {"x", "y"}
            assert evaluate([translate(formula)], {"x": x, "y": y})[0].shape == ()
