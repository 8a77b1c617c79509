"""The Lagrangian and the derived equations as LaTeX."""

from contextlib import suppress
from functools import lru_cache

from sympy import Symbol

from pendula.algebra.graph import ZERO, Node, dot, variable
from pendula.algebra.latex import sum_lines
from pendula.algebra.symbolic import to_sympy
from pendula.algebra.tidy import TooLong, tidy
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME, rate_of
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.model.system import System

MOST_TYPESET = 2000  # characters of LaTeX, which take a second or two


@lru_cache(maxsize=8)
def lagrangian_lines(system: System, width: int) -> list[str]:
    """Or the Hamiltonian. In general terms, if it is too long to write out."""
    equations = derive(system)
    if not equations.has_energy:
        return []
    letter, formula = "L =" if system.is_lagrangian else "H =", equations.formulas[0]
    with suppress(TooLong):
        (written,), named = to_sympy(
            tidy([formula], equations.variables[len(equations.q) :], [*equations.q, TIME])
        )
        if (
            not named
            and len("".join(lines := sum_lines(letter, written, equations.q, width)))
            <= MOST_TYPESET
        ):
            return lines
    weight = " - m_i g z_i" if system.gravity != 0 else ""
    has_spin = any(
        translate(each) is not ZERO
        for body in system.bodies
        for row in body.inertia
        for each in row
    )
    spin = r" + \tfrac12 \omega_i \cdot I_i \omega_i" * has_spin
    potential = " - V" * (translate(system.potential) is not ZERO)
    summed = rf"L = \sum_i (\tfrac12 m_i v_i^2{spin}{weight}){potential}"
    return [summed] if system.lagrangian is None and system.is_lagrangian else []


@lru_cache(maxsize=8)
def equation_lines(system: System) -> list[list[str]]:
    """The equation for each coordinate, then any names in them. Empty if they are too long to write out."""
    equations = derive(system)
    if isinstance(equations, LagrangeEquations):
        lefts, rights = map(list, zip(*_lagrange_sides(equations), strict=True))
    else:
        rights = list(equations.slopes.values())
        lefts = [_written_rate(each) for each in equations.variables]
    try:
        sides, named = to_sympy(rights)
    except TooLong:
        return []
    pairs = [*zip(lefts, sides, strict=True), *((name.name, part) for name, part in named.items())]
    dotted = [*equations.q, *(each for attitude in system.attitudes for each in attitude.spin)]
    return [
        sum_lines(left if "\\leq" in left else f"{left} =", right, dotted) for left, right in pairs
    ]


def _written_rate(each: Node) -> str:
    return sum_lines("", Symbol(rate_of(each).name), [each])[0]


def _lagrange_sides(equations: LagrangeEquations) -> list[tuple[str, Node]]:
    """With a multiplier for each constraint and contact, and then what those and the quaternions obey."""
    kinematics = equations.kinematics
    accelerations = [variable(f"{v.name}_dot".replace("_dot_dot", "_ddot")) for v in equations.v]
    reactions = equations.mobility.forces(
        [variable(f"lambda_{name}") for name in equations.multipliers]
    )
    parts = zip(equations.mass, equations.force, reactions, strict=True)
    return [
        *(("0", dot(row, accelerations) - force - reaction) for row, force, reaction in parts),
        *(
            (_written_rate(q), rate)
            for q, rate in kinematics.motion.items()
            if rate is not rate_of(q)
        ),
        *(("0", translate(each)) for each in equations.system.constraints.values()),
        *((r"0 \leq", gap) for gap in kinematics.gaps.values()),
    ]
