"""The equations of motion in SymPy, for a user to read and to compute with."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

import sympy as sp

from pendula.algebra.calculus import jacobian, matrix_times_vector, transposed
from pendula.algebra.graph import (
    ROUNDING,
    ZERO,
    Node,
    node,
    substitute,
    substituted,
    variable,
    walk,
)
from pendula.algebra.latex import PrintedEquation, as_latex, as_text, dotted, latex_name
from pendula.algebra.symbolic import expression_size, short_expressions, with_sympy_logic
from pendula.algebra.tidy import TooLong
from pendula.algebra.translate import Expression, translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME, Equations
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.errors import InputError
from pendula.model.corners import FACE
from pendula.model.system import Symbol, System

MOST_SHOWN = 2500  # parts of the expressions, for showing them unasked

Formulas = dict[str, list[Node]]


class SymbolicEquations:
    """The equations of motion in SymPy: `mass * accelerations = force`. `Lab.equations` makes them.

    A Hamiltonian or first-order system has the identity for `mass`, and its state's rates for `accelerations`.
    """

    lagrangian: Expression | None
    hamiltonian: Expression | None
    mass: Expression
    force: Expression
    """With the forces of constraints and contacts, in terms of their `multipliers`."""
    accelerations: Expression
    coordinates: list[Symbol]
    rates: list[Symbol]
    """Those of a free body are its angular velocity."""
    momenta: list[Symbol]
    """Those of a Hamiltonian."""
    kinematics: Expression
    """The rate of change of each coordinate, in terms of the state."""
    constraints: dict[str, Expression]
    """Each stays zero."""
    contacts: dict[str, Expression]
    """Each gap stays at or above zero."""
    multipliers: list[Symbol]
    inputs: list[Symbol]
    """What a controller would set."""
    parameters: dict[Symbol, float]
    """The values of the inputs and of all other symbols, for `subs`."""
    parts: dict[Symbol, Expression]
    """The names in a system that is too large to write out, each in terms of those before it."""

    def __init__(self, system: System, numbers: Mapping[str, float]) -> None:
        equations = _in_shown_coordinates(derive(system))
        taken = {*numbers, *(each.name for each in (*equations.variables, *equations.memory))}
        self._name_state(equations, lambda name: sp.Symbol(_unused(name, taken)))
        formulas = _formulas(equations, [*map(translate, self.multipliers)])
        self.inputs = [*map(sp.Symbol, system.inputs)]
        numbers = dict.fromkeys(system.inputs, 0.0) | dict(numbers)
        # Noise, typical sizes and the place of a rest have no names that a user would know.
        inner = {
            name: first
            for name, first in equations.memory.items()
            if name.name not in system.inputs
        }
        inner |= {
            variable(name): node(number) for name, number in numbers.items() if name.startswith("#")
        }
        inner[ROUNDING] = node(ROUNDING.value)
        flat = _put_in([each for group in formulas.values() for each in group], inner)
        rates = [*map(translate, (*self.rates, *self.momenta, *self.multipliers))]
        names = (_unused(f"S{number}", taken) for number in count(1))
        try:
            written, parts = short_expressions(flat, rates, [*equations.q, TIME], names)
            exact = with_sympy_logic([*written, *parts.values()])
        except TooLong:
            raise InputError(
                "These equations are too large to write out. Lab.rhs() computes them."
            ) from None
        self._keep(system, _grouped(exact, formulas))
        self.parts = dict(zip(parts, exact[len(written) :], strict=True))
        used = sp.Tuple(*exact).free_symbols - {*self.coordinates, *self.rates, *self.momenta}
        self.parameters = {
            sp.Symbol(name): number for name, number in numbers.items() if sp.Symbol(name) in used
        }
        self._is_short = not parts and expression_size(written) <= MOST_SHOWN
        self._typeset = self._lines(_grouped(written, formulas), parts)
        self._plain = self._lines(_grouped(exact, formulas), self.parts)

    def _name_state(self, equations: Equations, new: Callable[[str], Symbol]) -> None:
        """And how each is typeset."""
        state, size = [sp.Symbol(each.name) for each in equations.variables], len(equations.q)
        self.coordinates = state[:size]
        self.multipliers = [
            new(f"lambda_{name.replace(FACE, '_')}") for name in equations.multipliers
        ]
        self._names = {each: latex_name(each.name) for each in state}
        for quaternion, spin, _ in equations.system.attitudes:  # top_wx as ω with top and x below
            for letter, parts in (("q", quaternion), ("omega", spin)):
                self._names |= {
                    sp.Symbol(x.name): latex_name(f"{letter}_{x.name[:-2]}{x.name[-1]}")
                    for x in parts
                }

        def rate(each: Symbol, dots: str = "dot") -> Symbol:
            self._names[symbol := new(f"{each.name}_{dots}")] = dotted(self._names[each], dots)
            return symbol

        if equations.system.is_lagrangian:
            self.rates, self.momenta, ordinary = (
                state[size:],
                [],
                state[: len(equations.system.coordinates)],
            )
            self._names |= {
                v: dotted(self._names[q]) for q, v in zip(ordinary, self.rates, strict=False)
            }
            changes = [
                *(rate(q, "ddot") for q in ordinary),
                *map(rate, self.rates[len(ordinary) :]),
            ]
            self._quaternions = {
                rate(q): i for i, q in enumerate(self.coordinates) if q not in ordinary
            }
        else:
            changes = [*map(rate, state)]
            self.rates, self.momenta, self._quaternions = changes[:size], state[size:], {}
        self.accelerations = sp.ImmutableMatrix(changes)

    def _keep(self, system: System, found: Mapping[str, list[Expression]]) -> None:
        self.lagrangian, self.hamiltonian = (next(iter(found[letter]), None) for letter in "LH")
        self.mass = sp.ImmutableMatrix(
            len(self.accelerations), len(self.accelerations), found["mass"]
        )
        self.force, self.kinematics = (
            sp.ImmutableMatrix(found["force"]),
            sp.ImmutableMatrix(found["kinematics"]),
        )
        self.constraints = dict(zip(system.constraints, found["constraints"], strict=True))
        self.contacts = dict(zip(system.contacts, found["contacts"], strict=True))

    def _lines(
        self, found: Mapping[str, list[Expression]], parts: Mapping[Symbol, Expression]
    ) -> list[PrintedEquation]:
        mass = sp.Matrix(*self.mass.shape, found["mass"]).tolist()
        inertial = [
            sp.Add(*(m * a for m, a in zip(row, self.accelerations, strict=True))) for row in mass
        ]
        return [
            *(
                PrintedEquation(sp.Symbol(letter), each)
                for letter in "LH"
                for each in found[letter]
            ),
            *map(PrintedEquation, inertial, found["force"]),
            *(
                PrintedEquation(rate, found["kinematics"][index])
                for rate, index in self._quaternions.items()
            ),
            *(PrintedEquation(each, sp.S.Zero) for each in found["constraints"]),
            *(PrintedEquation(each, sp.S.Zero, ">=") for each in found["contacts"]),
            *map(PrintedEquation, parts, parts.values()),
        ]

    def __str__(self) -> str:
        return as_text(self._plain)

    def __repr__(self) -> str:
        names = ", ".join(map(str, self.coordinates))
        return (
            str(self)
            if self._is_short
            else f"<Equations in {names}, too long to show unless they are printed>"
        )

    def latex(self) -> str:
        """An `aligned` environment, to paste into a document."""
        return as_latex(self._typeset, self._names)

    def _repr_latex_(self) -> str | None:
        return f"$\\displaystyle {' '.join(self.latex().split())}$" if self._is_short else None


def _in_shown_coordinates(equations: Equations) -> Equations:
    """A system with charts is written again in the coordinates that users set and see."""
    system = equations.system
    if not (system.chart and isinstance(equations, LagrangeEquations)):
        return equations
    shown, start = [*system.chart.shown], equations.start
    slopes = transposed(jacobian([start[q] for q in equations.q], [*map(translate, shown)]))
    forces = matrix_times_vector(slopes, [substituted(each, start) for each in equations.applied])
    lagrangian = substituted(equations.lagrangian, start)
    return derive(
        System(shown, lagrangian=lagrangian, forces=dict(zip(shown, forces, strict=True)))
    )


def _formulas(equations: Equations, multipliers: Sequence[Node]) -> Formulas:
    system, slopes = equations.system, list(equations.slopes.values())
    found = {
        "L": [],
        "H": [] if system.hamiltonian is None else [equations.energy],
        "mass": [node(i == j) for i in range(len(slopes)) for j in range(len(slopes))],
        "force": slopes,
        "kinematics": slopes[: len(equations.q)],
        "constraints": [*map(translate, system.constraints.values())],
        "contacts": [translate(each.gap) for each in system.contacts.values()],
    }
    if isinstance(equations, LagrangeEquations):
        reactions = equations.mobility.forces(multipliers)
        found["L"], found["mass"] = (
            [equations.lagrangian],
            [each for row in equations.mass for each in row],
        )
        found["force"] = [
            force + reaction for force, reaction in zip(equations.force, reactions, strict=True)
        ]
    return found


def _put_in(formulas: Sequence[Node], numbers: Mapping[Node, Node]) -> list[Node]:
    """The sine of a rest at π is then 0, not 1.2e-16."""
    waves = substitute(
        {each: each for each in walk(formulas) if each.op in ("sin", "cos")}, numbers
    )
    zeros = {
        each: ZERO
        for each, found in waves.items()
        if found.op == "number" and abs(found.value) < 1e-15
    }
    return [*substitute(dict(enumerate(formulas)), {**numbers, **zeros}).values()]


def _grouped(flat: Sequence[Expression], like: Formulas) -> dict[str, list[Expression]]:
    remaining = iter(flat)
    return {key: [next(remaining) for _ in group] for key, group in like.items()}


def _unused(name: str, taken: set[str]) -> str:
    """A user's own name wins."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name
