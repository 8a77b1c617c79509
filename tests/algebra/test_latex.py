"""Conditions and choices as LaTeX."""

import pytest
import ziamath

from pendula.algebra.formula import read_formula
from pendula.algebra.graph import Node, variable
from pendula.algebra.latex import aligned, sum_lines
from pendula.algebra.symbolic import to_sympy
from pendula.algebra.translate import translate

SIGN = r"\operatorname{sgn}{\left(x \right)}"
WRITTEN = {
    "20*(t > 1)*(t < 1.5)": r"20 \left[t > 1\right] \left[t < \frac{3}{2}\right]",
    "(1 < t <= 2)": r"\left[1 < t \leq 2\right]",
    "(x >= 1)^2": r"\left[x \geq 1\right]^{2}",
    "((x > 0 or y > 0) and t < x)": r"\left[\left(x > 0 \;\text{or}\; y > 0\right) \;\text{and}\; t < x\right]",
    "if(x > 1, y, if(x < 0, x_dot, 2))": (
        r"\left\{\begin{array}{ll} y & \;\text{if}\; x > 1 \\ \dot{x} & \;\text{if}\; x < 0 \\ "
        r"2 & \;\text{otherwise} \end{array}\right\}"
    ),
    "Heaviside(t - 1)": r"H{\left(t - 1 \right)}",
    "sign(x)": SIGN,
    "max(x, y)": r"\operatorname{max}{\left(x,y \right)}",
    "floor(x)": r"\left\lfloor{x}\right\rfloor",
    "erf(x)": r"\operatorname{erf}{\left(x \right)}",
}


def written(graph):
    (expression,), _ = to_sympy([graph])
    (line,) = sum_lines("F =", expression, [variable("x")])
    return line.removeprefix("F =").strip()


@pytest.mark.parametrize("text", WRITTEN)
def test_conditions_and_steps_read_as_mathematics_that_can_be_typeset(text):
    latex = written(translate(read_formula(text, ["x", "x_dot", "y", "t"])))
    assert latex == WRITTEN[text]
    # The typesetter leaves a command that it does not know as it is.
    assert "\\" not in ziamath.Latex(latex).mathmlstr()


def test_the_operation_sign_is_written_like_the_choice():
    assert written(Node("sign", (variable("x"),), "", 0.0)) == SIGN


def test_only_the_sign_between_the_sides_is_aligned():
    assert aligned(["0 = [x = 1]", r"\quad + [y = 1]"]).splitlines()[1:3] == [
        r"0 &= [x = 1] \\",
        r"&\quad + [y = 1]",
    ]
