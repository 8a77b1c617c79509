"""The Lagrangian and the derived equations as LaTeX."""

from contextlib import suppress
from functools import lru_cache

from sympy import Symbol

from pendula.algebra.graph import ZERO, dot, variable
from pendula.algebra.latex import sum_lines, to_sympy
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.mechanics.derivation import derive
from pendula.mechanics.equations import TIME, rate_of
from pendula.mechanics.lagrange import LagrangeEquations
from pendula.mechanics.system import System

MOST_TYPESET = 2000  # characters of LaTeX, which take a second or two


@lru_cache(maxsize=8)
def lagrangian_lines(system: System, width: int) -> list[str]:
    """Or the Hamiltonian. In general terms, if it is too long to write out."""
    equations = derive(system)
    if not equations.has_energy:
        return []
    letter, formula = "L =" if system.is_lagrangian else "H =", equations.formulas[0]
    with suppress(TooLong):
        (written,), named = to_sympy(tidy([formula], equations.variables[len(equations.q) :], [*equations.q, TIME]))
        if not named and len("".join(lines := sum_lines(letter, written, equations.q, width))) <= MOST_TYPESET:
            return lines
    weight = " - m_i g z_i" if system.gravity != 0 else ""
    summed = rf"L = \sum_i (\tfrac12 m_i v_i^2{weight})" + (" - V" if translate(system.potential) is not ZERO else "")
    return [summed] if system.lagrangian is None and system.is_lagrangian else []


@lru_cache(maxsize=8)
def equation_lines(system: System) -> list[list[str]]:
    """The equation for each coordinate, then any names in them. Empty if they are too long to write out."""
    equations = derive(system)
    if isinstance(equations, LagrangeEquations):
        accelerations = [variable(f"{q.name}_ddot") for q in equations.q]
        rights = [dot(row, accelerations) - force for row, force in zip(equations.mass, equations.force, strict=True)]
        lefts = ["0"] * len(rights)
    else:
        rights = list(equations.slopes.values())
        lefts = [sum_lines("", Symbol(rate_of(each).name), equations.variables)[0] for each in equations.variables]
    try:
        sides, named = to_sympy(rights)
    except TooLong:
        return []
    pairs = [*zip(lefts, sides, strict=True), *((name.name, part) for name, part in named.items())]
    return [sum_lines(f"{left} =", right, equations.q) for left, right in pairs]
