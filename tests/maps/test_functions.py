"""Every function of a formula, on wgpu, against NumPy's.

A map of no steps evaluates a formula on its axes.
"""

import re

import numpy as np
import pytest
from scipy.special import erf

import pendula
from pendula.algebra.functions import FUNCTIONS, UNRESERVED_FUNCTIONS
from pendula.codegen.elementary import elementary_rules
from pendula.codegen.program import FLOAT_TYPES
from pendula.codegen.wgsl import wgsl
from pendula.maps.compute import compute
from support.scalar_maps import every_engine, on_wgpu, plan_of

FREE = pendula.build(["a", "b"], {}, lagrangian="(a_dot^2 + b_dot^2)/2")
OF_ONE = {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "acot": lambda x: np.arctan(1 / x),
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "erf": erf,
    "floor": np.floor,
    "heaviside": lambda x: np.heaviside(x, 0.5),
}
RECIPROCALS = {
    "sec": np.cos,
    "csc": np.sin,
    "cot": np.tan,
    "sech": np.cosh,
    "csch": np.sinh,
    "coth": np.tanh,
}
OF_ONE |= {name: lambda x, f=f: 1 / f(x) for name, f in RECIPROCALS.items()}
OF_TWO = {"atan2": np.arctan2, "hypot": np.hypot, "min": np.minimum, "max": np.maximum}
STEPS = {
    "floor(a) + b": lambda a, b: np.floor(a) + b,
    "mod(a, 2) + mod(a, -0.5)*b": lambda a, b: np.mod(a, 2) + np.mod(a, -0.5) * b,
    "Heaviside(a) + 2*Heaviside(b, a)": lambda a, b: np.heaviside(a, 0.5) + 2 * np.heaviside(b, a),
    "if(a > 0, sqrt(a), b)": lambda a, b: np.where(a > 0, np.sqrt(a), b),
    "(a >= b) + 2*(-1 < a <= 1 or b < 0)": lambda a, b: (
        (a >= b) + 2.0 * ((a > -1) & (a <= 1) | (b < 0))
    ),
}


def check(engine, formula, exact, x, y=(0, 1), size=(1001, 1), units=lambda a, b, value: 4):
    """Compare to so many units in the last place. A pixel with no finite value must diverge."""
    result = FREE.map(
        size=size, time=0, x=("a", *x), y=("b", *y), measure=f"value:{formula}", **engine
    )
    real = np.finfo(FLOAT_TYPES[engine["precision"]])
    a, b = (axis.astype(real.dtype).astype(float) for axis in np.meshgrid(result.x, result.y))
    with np.errstate(all="ignore"):
        expected = exact(a, b)
        allowed = real.eps * units(a, b, expected) * np.abs(expected) + 4 * real.tiny
    is_number = np.abs(expected) < real.max / 8
    is_none = ~(np.abs(expected) <= real.max)
    assert (np.abs(result.values[is_number] - expected[is_number]) <= allowed[is_number]).all()
    assert (result.values[is_none] == -np.inf).all()


def test_no_function_is_left_out():
    functions = FUNCTIONS | UNRESERVED_FUNCTIONS
    assert {functions[name] for name in (*OF_ONE, *OF_TWO, "mod", "if")} == set(functions.values())


@every_engine
def test_erf_is_right_on_both_back_ends(engine):
    for reach in (1e-20, 1.1, 6.5, 1e30):
        check(
            engine,
            "erf(a)",
            lambda a, b: erf(a),
            (-reach, 1.01 * reach),
            size=(4001, 1),
            units=lambda *_: 3,
        )
    check(engine, "erf(sqrt(a))", lambda a, b: erf(np.sqrt(a)), (-1, 1))


@every_engine
@pytest.mark.parametrize("formula", STEPS)
def test_steps_and_choices_are_right_on_their_edges_and_between(engine, formula):
    check(engine, formula, STEPS[formula], (-4.125, 3.875), (-2.25, 1.75), (32, 8))


@on_wgpu
@pytest.mark.parametrize("name", OF_ONE)
def test_a_function_is_right_from_tiny_to_huge_and_has_no_value_outside_its_domain(engine, name):
    is_wave = name in ("sin", "cos", "tan", "sec", "csc", "cot")

    def units(a, b, value):  # a wave's error is a fraction of its height, not of its value
        return np.where(is_wave & (np.abs(a) > 1), 8 * (np.abs(value) + 1 / np.abs(value)), 4)

    for reach in (1e-20, 1e-4, 0.7, 1.001, 3, 30, *(() if is_wave else (100, 800, 1e10, 1e30))):
        check(
            engine, f"{name}(a)", lambda a, b: OF_ONE[name](a), (-reach, 1.01 * reach), units=units
        )


@on_wgpu
@pytest.mark.parametrize("name", OF_TWO)
def test_a_function_of_two_is_right_in_every_quadrant_and_on_the_axes(engine, name):
    check(engine, f"{name}(a, b)", OF_TWO[name], (-20.5, 30.5), (-3.125, 2.125), (51, 21))


@on_wgpu
def test_a_power_takes_the_sign_of_a_whole_exponent_and_has_no_value_for_another(engine):
    def units(a, b, value):
        return 4 + 4 * np.abs(np.log(np.where(value == 0, 1, np.abs(value))))

    check(engine, "a^b", np.power, (-5.125, 6.125), (-4.125, 5.125), (45, 37), units)


@on_wgpu
@pytest.mark.parametrize(
    "name", ["asin", "atan", "sinh", "tanh", "asinh", "atanh", "erf", "cosh", "sin", "cos"]
)
def test_a_function_is_odd_or_even_to_the_bit(engine, name):
    plan = plan_of(
        size=(999, 1), time=0, x="theta1=-3*pi:3*pi", measure=f"value:{name}(theta1)", **engine
    )
    plan.mirror = None
    (values,) = compute(plan).values
    is_finite = np.isfinite(values)
    np.testing.assert_array_equal(
        values[is_finite], (1 if "cos" in name else -1) * values[::-1][is_finite]
    )


@every_engine
def test_a_spring_of_any_power_and_friction_by_a_steep_tanh_move_as_in_closed_form(engine):
    spring = pendula.build(["x"], {"n": 2}, lagrangian="x_dot^2/2 - x^n/n")
    result = spring.map(size=6, time=2, x="x=-2:1", y="x_dot=-1:2", measure="value:x", **engine)
    np.testing.assert_allclose(
        result, result.x * np.cos(2) + result.y[:, None] * np.sin(2), atol=1e-5
    )
    sled = pendula.build(["x"], {}, lagrangian="x_dot^2/2", forces={"x": "-tanh(x_dot/0.01)"})
    result = sled.map(
        size=(1, 6), time=1, x="x=-1:1", y="x_dot=-9:9", measure="value:x_dot", **engine
    )
    np.testing.assert_allclose(result.values[:, 0], result.y - np.sign(result.y), atol=1e-4)


@pytest.mark.parametrize("precision", FLOAT_TYPES)
def test_shaders_call_only_the_built_ins_that_wgsl_defines_closely(precision):
    formula = " + ".join(
        [*(f"{name}(theta1)" for name in OF_ONE), "atan2(theta1, theta2)", "theta1^theta2"]
    )
    code = plan_of(measure=f"value:{formula}", precision=precision).kernel.programs(
        elementary_rules(precision), False
    )
    called = set(re.findall(r"\b([a-z_]+[0-9]*)\(", wgsl({"Step": code.steps}, precision)))
    own = {"quick", "careful", "result", "within", "is_number", "mix_in"}
    assert called - own <= {
        "select",
        "abs",
        "floor",
        "round",
        "sqrt",
        "frexp",
        "ldexp",
        "i32",
        "u32",
    }
