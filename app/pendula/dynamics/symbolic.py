"""The equations of motion in SymPy, for a user to read and to compute with."""

from collections.abc import Mapping, Sequence
from itertools import count, islice
from typing import Generic, NamedTuple, TypeVar

import sympy as sp

from pendula.algebra.calculus import jacobian, matrix_times_vector, transposed
from pendula.algebra.formula_lists import added, flattened, substituted_list
from pendula.algebra.graph import ROUNDING, ZERO, Node, node, substituted, variable, walk
from pendula.algebra.latex import PrintedEquation, as_latex, as_text, dotted, latex_name
from pendula.algebra.symbolic import expression_size, short_expressions, with_sympy_logic
from pendula.algebra.tidy import TooLong
from pendula.algebra.translate import Expression, translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import INTERNAL, Equations, OdeEquations
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import names_in, unused_name
from pendula.dynamics.printed_contacts import PrintedContacts
from pendula.dynamics.printed_events import printed_events
from pendula.errors import InputError
from pendula.model.system import Symbol, System

MAX_SHOWN = 2500  # parts of the expressions, for showing them unasked

Formula = TypeVar("Formula")


class _Groups(NamedTuple, Generic[Formula]):
    """All that is written out, on the graph or in SymPy. A group that does not apply is empty."""

    lagrangian: list[Formula]
    hamiltonian: list[Formula]
    mass: list[Formula]  # row by row
    force: list[Formula]
    kinematics: list[Formula]
    constraints: list[Formula]
    contacts: list[Formula]
    slips: list[Formula]
    limits: list[Formula]  # the most that each static friction can be, and then its size


class SymbolicEquations:
    """The equations of motion in SymPy: `mass * accelerations = force`.

    `Lab.equations` makes them. A Hamiltonian system has the identity for `mass`, and its state's
    rates for `accelerations`. A system of ODEs has each coordinate's highest derivative there.

    Args:
        system: The system.
        numbers: The values of its parameters, by name.

    Attributes:
        lagrangian: L, or None.
        hamiltonian: H, or None.
        mass: The mass matrix.
        force: A column of generalised forces. It includes those of constraints and contacts, in
            terms of their `multipliers`.
        accelerations: A column of symbols.
        coordinates: The coordinates' symbols.
        rates: The rates' symbols. Those of a free body are its angular velocity.
        momenta: The momenta's symbols, for a Hamiltonian.
        kinematics: The rate of change of each coordinate, in terms of the state.
        constraints: By name, formulas that stay zero.
        contacts: By name, gaps that stay at or above zero. Shapes that touch at many points have
            none here, but a symbol for their force on each speed, such as Q_floor_x.
        slips: What each symbol for a contact's slip stands for. Its friction is in `force`.
        multipliers: Lagrange's multipliers, of the constraints and then of the contacts.
        inputs: The symbols that a controller would set.
        parameters: The values of the inputs and of all other symbols, for `subs`.
        parts: The names in a system that is too large to write out, each in terms of those before.
    """

    lagrangian: Expression | None
    hamiltonian: Expression | None
    mass: Expression
    force: Expression
    accelerations: Expression
    coordinates: list[Symbol]
    rates: list[Symbol]
    momenta: list[Symbol]
    kinematics: Expression
    constraints: dict[str, Expression]
    contacts: dict[str, Expression]
    slips: dict[Symbol, Expression]
    multipliers: list[Symbol]
    inputs: list[Symbol]
    parameters: dict[Symbol, float]
    parts: dict[Symbol, Expression]

    def __init__(self, system: System, numbers: Mapping[str, float]) -> None:
        equations = _in_shown_coordinates(derive(system))
        self._taken_names = {*numbers, *names_in([*equations.variables, *equations.memory])}
        self._printed = PrintedContacts(equations.system, self._new_name)
        self._make_symbols(equations)
        self.inputs = [sp.Symbol(name) for name in system.inputs]
        numbers = dict.fromkeys(system.inputs, 0.0) | dict(numbers)

        groups = _formula_groups(equations, self._printed)
        internal = _internal_values(equations, system.inputs, numbers)
        formulas = _with_numbers(flattened(groups), internal)

        # Each formula is made in two forms: one to typeset, and one that SymPy can compute with.
        rates = [translate(symbol) for symbol in (*self.rates, *self.momenta, *self.multipliers)]
        rates += self._printed.others
        part_names = (self._new_name(f"S{number}") for number in count(1))
        try:
            readable, parts = short_expressions(formulas, rates, [*equations.q, TIME], part_names)
            exact = with_sympy_logic([*readable, *parts.values()])
            self._events = printed_events(system, self._printed)
        except TooLong:
            raise InputError(
                "These equations are too large to write out. Lab.rhs() computes them."
            ) from None

        exact_groups = _regrouped(exact, groups)
        self._set_formulas(system, exact_groups)
        self.parts = dict(zip(parts, exact[len(readable) :], strict=True))
        used = sp.Tuple(*exact).free_symbols - {*self.coordinates, *self.rates, *self.momenta}
        self.parameters = {
            sp.Symbol(name): number for name, number in numbers.items() if sp.Symbol(name) in used
        }
        self._is_short = not parts and expression_size(readable) <= MAX_SHOWN
        self._latex_lines = self._lines(_regrouped(readable, groups), parts)
        self._text_lines = self._lines(exact_groups, self.parts)

    def _new_name(self, wanted: str) -> str:
        """Reserve a name of our own. If the user has it already, it gains underscores."""
        name = unused_name(wanted, self._taken_names)
        self._taken_names.add(name)
        return name

    def _make_symbols(self, equations: Equations) -> None:
        """Set the symbols of the state, its derivatives and the multipliers, with their LaTeX."""
        system = equations.system
        state = [sp.Symbol(x.name) for x in equations.variables]
        size = len(equations.q)
        self.coordinates = state[:size]
        self.multipliers = [sp.Symbol(force.name) for force in self._printed.multipliers]
        self._latex_names = {symbol: latex_name(symbol.name) for symbol in state}
        for attitude in system.attitudes:
            self._latex_names |= _body_latex_names("q", attitude.quaternion)
            self._latex_names |= _body_latex_names("omega", attitude.spin)
        self._quaternion_rates: dict[Symbol, int] = {}  # each with its coordinate's index

        if system.is_lagrangian:
            self.rates = state[size:]
            self.momenta = []
            # Ordinary coordinates come first. Free bodies' quaternions and spins follow them.
            ordinary_count = len(system.coordinates)
            derivatives = []
            for q, v in zip(state[:ordinary_count], self.rates, strict=False):
                self._latex_names[v] = dotted(self._latex_names[q])
                derivatives.append(self._derivative_symbol(q, "ddot"))
            derivatives += [self._derivative_symbol(spin) for spin in self.rates[ordinary_count:]]
            for index in range(ordinary_count, size):
                self._quaternion_rates[self._derivative_symbol(state[index])] = index
        elif isinstance(equations, OdeEquations):
            self.rates = []
            self.momenta = []
            derivatives = []
            for q, highest in zip(self.coordinates, equations.highest, strict=True):
                if highest.name == q.name:
                    self.rates.append(self._derivative_symbol(q))
                    derivatives.append(self.rates[-1])
                else:
                    self.rates.append(sp.Symbol(highest.name))
                    self._latex_names[self.rates[-1]] = dotted(self._latex_names[q])
                    derivatives.append(self._derivative_symbol(q, "ddot"))
        else:
            derivatives = [self._derivative_symbol(symbol) for symbol in state]
            self.rates = derivatives[:size]
            self.momenta = state[size:]
        self.accelerations = sp.ImmutableMatrix(derivatives)

    def _derivative_symbol(self, symbol: Symbol, dots: str = "dot") -> Symbol:
        """Make the symbol for a first ("dot") or second ("ddot") derivative, and note its LaTeX."""
        derivative = sp.Symbol(self._new_name(f"{symbol.name}_{dots}"))
        self._latex_names[derivative] = dotted(self._latex_names[symbol], dots)
        return derivative

    def _set_formulas(self, system: System, groups: _Groups[Expression]) -> None:
        """Set the attributes that hold the equations themselves."""
        self.lagrangian = next(iter(groups.lagrangian), None)
        self.hamiltonian = next(iter(groups.hamiltonian), None)
        size = len(self.accelerations)
        self.mass = sp.ImmutableMatrix(size, size, groups.mass)
        self.force = sp.ImmutableMatrix(groups.force)
        self.kinematics = sp.ImmutableMatrix(groups.kinematics)
        self.constraints = dict(zip(system.constraints, groups.constraints, strict=True))
        self.contacts = dict(zip(self._printed.gaps, groups.contacts, strict=True))
        slip_symbols = [sp.Symbol(slip.name) for slip in self._printed.slips]
        self.slips = dict(zip(slip_symbols, groups.slips, strict=True))

    def _lines(
        self, groups: _Groups[Expression], parts: Mapping[Symbol, Expression]
    ) -> list[PrintedEquation]:
        """List the equations in the order in which they are printed.

        `groups` has the formulas by kind, and `parts` the named subexpressions that they use.
        """
        lines = [PrintedEquation(sp.Symbol("L"), formula) for formula in groups.lagrangian]
        lines += [PrintedEquation(sp.Symbol("H"), formula) for formula in groups.hamiltonian]
        mass_rows = sp.Matrix(*self.mass.shape, groups.mass).tolist()
        for row, force in zip(mass_rows, groups.force, strict=True):
            terms = [m * a for m, a in zip(row, self.accelerations, strict=True)]
            lines.append(PrintedEquation(sp.Add(*terms), force))
        lines += [
            PrintedEquation(rate, groups.kinematics[i])
            for rate, i in self._quaternion_rates.items()
        ]
        lines += [PrintedEquation(constraint, sp.S.Zero) for constraint in groups.constraints]
        lines += [PrintedEquation(gap, sp.S.Zero, ">=") for gap in groups.contacts]
        lines += map(PrintedEquation, self.slips, groups.slips)
        limits = zip(groups.limits[::2], groups.limits[1::2], strict=True)
        lines += [PrintedEquation(most, size, ">=") for most, size in limits]
        lines += [PrintedEquation(name, formula) for name, formula in parts.items()]
        return lines

    def __str__(self) -> str:
        return as_text(self._text_lines, self._events)

    def __repr__(self) -> str:
        if self._is_short:
            return str(self)
        names = ", ".join(map(str, self.coordinates))
        return f"<Equations in {names}, too long to show unless they are printed>"

    def latex(self) -> str:
        """Write the equations as an `aligned` environment, to paste into a document."""
        return as_latex(self._latex_lines, self._latex_names, self._events)

    def _repr_latex_(self) -> str | None:
        if not self._is_short:
            return None
        one_line = " ".join(self.latex().split())
        return f"$\\displaystyle {one_line}$"


def _body_latex_names(letter: str, components: Sequence[Node]) -> dict[Symbol, str]:
    """Typeset a free body's variables: top_wx is the letter ω, with top and x below it."""
    names = {}
    for component in components:
        prefix = component.name[:-2]
        axis = component.name[-1]
        names[sp.Symbol(component.name)] = latex_name(f"{letter}_{prefix}{axis}")
    return names


def _in_shown_coordinates(equations: Equations) -> Equations:
    """Derive a system with charts again, in the coordinates that users set and see.

    A chart is other coordinates, in which the system is integrated. Without one, the equations are
    given back as they are.
    """
    chart = equations.system.chart
    if not (chart and isinstance(equations, LagrangeEquations)):
        return equations
    shown = list(chart.shown)
    from_shown = equations.start
    dq_dshown = jacobian([from_shown[q] for q in equations.q], list(map(translate, shown)))
    forces = matrix_times_vector(
        transposed(dq_dshown), substituted_list(equations.applied, from_shown)
    )
    lagrangian = substituted(equations.lagrangian, from_shown)
    system = System(shown, lagrangian=lagrangian, forces=dict(zip(shown, forces, strict=True)))
    return derive(system)


def _formula_groups(equations: Equations, contacts: PrintedContacts) -> _Groups[Node]:
    """Gather all that is to be written out, with the `contacts` as they are printed."""
    system = equations.system
    rhs = list(equations.rhs.values())
    if isinstance(equations, LagrangeEquations):
        lagrangian = [equations.lagrangian]
        mass = flattened(equations.mass.entries)
        force = added(equations.printed_force, contacts.forces())
    elif isinstance(equations, OdeEquations):
        lagrangian = []
        mass = flattened(equations.unsolved.mass)
        force = equations.unsolved.force
    else:
        lagrangian = []
        mass = [node(i == j) for i in range(len(rhs)) for j in range(len(rhs))]
        force = rhs
    return _Groups(
        lagrangian=lagrangian,
        hamiltonian=[] if system.hamiltonian is None else [equations.energy],
        mass=mass,
        force=force,
        kinematics=rhs[: len(equations.q)],
        constraints=[translate(formula) for formula in system.constraints.values()],
        contacts=list(contacts.gaps.values()),
        slips=list(contacts.slips.values()),
        limits=flattened([limit.most, limit.size] for limit in contacts.limits),
    )


def _internal_values(
    equations: Equations, inputs: Sequence[str], numbers: Mapping[str, float]
) -> dict[Node, Node]:
    """Give values for what has no name that a user knows: noise, typical sizes, a rest's place.

    Memory, which changes only at events, gets its value at the start, unless it is one of the
    `inputs`. `numbers` has the parameters by name, of which only the internal ones are used.
    """
    values = {x: first for x, first in equations.memory.items() if x.name not in inputs}
    for name, number in numbers.items():
        if name.startswith(INTERNAL):
            values[variable(name)] = node(number)
    values[ROUNDING] = node(ROUNDING.value)
    return values


def _with_numbers(formulas: Sequence[Node], numbers: Mapping[Node, Node]) -> list[Node]:
    """Put numbers into formulas, so that the sine of a rest at π becomes 0 and not 1.2e-16."""
    waves = [part for part in walk(formulas) if part.op in ("sin", "cos")]
    replacements = dict(numbers)
    for wave, found in zip(waves, substituted_list(waves, numbers), strict=True):
        if found.op == "number" and abs(found.value) < 1e-15:
            replacements[wave] = ZERO
    return substituted_list(formulas, replacements)


def _regrouped(flat: Sequence[Expression], like: _Groups[Node]) -> _Groups[Expression]:
    """Divide a flat list into groups of the same lengths as these."""
    remaining = iter(flat)
    return _Groups(*(list(islice(remaining, len(group))) for group in like))
