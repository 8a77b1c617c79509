"""The Lagrangian and the derived equations as LaTeX."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.simplify.fu import TR10i

from pendula.algebra.graph import Node, dot, variable, walk
from pendula.algebra.tidy import TooLong, tidy
from pendula.mechanics.equations import TIME, Equations, derive
from pendula.mechanics.system import Expression, Symbol, System

MOST_PARTS = 6000  # of the equations, written out
MOST_TERMS = 150  # that are multiplied out, to find compound angles
MOST_TYPESET = 2000  # characters of LaTeX, which take a second or two
LINE = 42  # symbols

_WRITTEN: dict[str, Callable[..., Expression]] = {
    "add": sp.Add, "mul": sp.Mul, "pow": sp.Pow, "abs": sp.Abs, "neg": lambda a: -a, "div": lambda a, b: a / b,
    "less": sp.Function("lt"), "equal": sp.Function("eq"), "where": sp.Function("if"),
}  # fmt: skip


def _to_sympy(outputs: Sequence[Node]) -> tuple[list[Expression], dict[Symbol, Expression]]:
    """The outputs, and the names that long ones need for the parts which they share. Raises TooLong."""
    nodes, parts = walk(outputs), dict[Node, int]()
    if len(nodes) > MOST_PARTS:
        raise TooLong
    for each in nodes:
        parts[each] = 1 + sum(parts[arg] for arg in each.args)
    is_long, uses = sum(parts[output] for output in outputs) > MOST_PARTS, Counter(a for n in nodes for a in n.args)
    written: dict[Node, Any] = {}
    named: dict[Symbol, Expression] = {}
    for each in nodes:
        if each.op == "number":
            written[each] = _number(each.value)
        elif each.op == "input":
            written[each] = sp.Symbol(each.name)
        else:
            function = _WRITTEN.get(each.op) or getattr(sp, each.op, None) or sp.Function(each.op)
            written[each] = function(*(written[arg] for arg in each.args))
            if is_long and uses[each] > 1 and sp.count_ops(written[each]) > 3:
                name = sp.Symbol(rf"\mathcal{{S}}_{{{len(named) + 1}}}")
                named[name], written[each] = written[each], name
    return [written[output] for output in outputs], named


def _number(value: float) -> Expression:
    """As a fraction, a root or a multiple of π, if it is one."""
    size = min(abs(value), 1e6)
    ratio, square, turns = (sp.Rational(each).limit_denominator(100) for each in (size, size * size, size / math.pi))
    for simple in (ratio, sp.sqrt(square), turns * sp.pi):
        if math.isclose(simple, abs(value), rel_tol=1e-15):
            return simple if value > 0 else -simple
    return sp.Float(value, 12)


def _terms_if_expanded(expression: Expression) -> float:
    counts = [_terms_if_expanded(arg) for arg in expression.args] if expression.is_Add or expression.is_Mul else []
    return float(sum(counts) if expression.is_Add else sp.prod(counts))


def _lines(start: str, expression: Expression, equations: Equations, width: int = LINE) -> list[str]:
    """Terms in the accelerations first, then in the rates, broken into lines."""
    names = {}
    for q in equations.q:
        stem, _, index = sp.latex(sp.Symbol(q.name)).partition("_")
        for dots in ("dot", "ddot"):
            names[sp.Symbol(f"{q.name}_{dots}")] = rf"\{dots}{{{stem}}}" + (f"_{index}" if index else "")
    if _terms_if_expanded(expression) <= MOST_TERMS:
        expression = sp.Add(*(sp.factor_terms(TR10i(part)) * rates for rates, part in _by_rates(expression, names)))
    terms = sorted(sp.Add.make_args(expression), key=lambda term: -max(map(_dots, term.free_symbols), default=0))
    lines = [start]
    for term in terms:
        sign = "-" if term.could_extract_minus_sign() else "+"
        size = -term if sign == "-" else term
        text = sp.latex(size, symbol_names=names)
        text = f"{sign if sign == '-' or lines != [start] else ''} {f'({text})' if size.is_Add else text}"
        if lines != [start] and _width(lines[-1] + text) > width:
            lines.append(r"\quad")
        lines[-1] += f" {text}"
    return lines


def _width(latex: str) -> int:
    return len(re.sub(r"\\(left|right|frac|d+ot)|[\s{}^_]|\\(?=sin|cos)|(?<=\\)[a-zA-Z]+", "", latex))


def _by_rates(expression: Expression, rates: Any) -> list[tuple[Expression, Expression]]:
    groups: dict[Expression, Expression] = {}
    for term in sp.Add.make_args(sp.expand_mul(expression, deep=True)):
        rest, moving = term.as_independent(*rates, as_Add=False)
        groups[moving] = groups.get(moving, 0) + rest
    return list(groups.items())


def _dots(symbol: Any) -> int:
    return 2 if symbol.name.endswith("_ddot") else int(symbol.name.endswith("_dot"))


@lru_cache(maxsize=8)
def lagrangian_lines(system: System, width: int) -> list[str]:
    """In general terms, if it is too long to write out."""
    equations = derive(system)
    with suppress(TooLong):
        (lagrangian,), named = _to_sympy(tidy([equations.lagrangian], equations.v, [*equations.q, TIME]))
        if not named and len("".join(lines := _lines("L =", lagrangian, equations, width))) <= MOST_TYPESET:
            return lines
    weight = " - m_i g z_i" if system.gravity != 0 else ""
    summed = rf"L = \sum_i (\tfrac12 m_i v_i^2{weight})" + (" - V" if system.potential != 0 else "")
    return [summed] if system.lagrangian is None else []


@lru_cache(maxsize=8)
def equation_lines(system: System) -> list[list[str]]:
    """The equation for each coordinate, then any names in them. Empty if they are too long to write out."""
    equations = derive(system)
    accelerations = [variable(f"{q.name}_ddot") for q in equations.q]
    balances = [dot(row, accelerations) - force for row, force in zip(equations.mass, equations.force, strict=True)]
    try:
        sides, named = _to_sympy(balances)
    except TooLong:
        return []
    pairs = [*(("0", side) for side in sides), *((name.name, part) for name, part in named.items())]
    return [_lines(f"{left} =", right, equations) for left, right in pairs]


def aligned(lines: Sequence[str]) -> str:
    """For pasting into a document."""
    rows = [line.replace("=", "&=", 1) if "=" in line else f"&{line}" for line in lines]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
