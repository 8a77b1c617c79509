"""`equations`: ODEs as a book prints them, solved for each coordinate's highest derivative.

With h for those derivatives, the equations must have the form M h = f, where M and f hold only the
coordinates, the rates of those of second order, and time. ode_names.py has found the coordinates.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import Matrix, jacobian
from pendula.algebra.conditions import intact
from pendula.algebra.graph import ZERO, Node, dependents, split_sign, stacked, substituted, variable
from pendula.algebra.translate import translate
from pendula.algebra.unpivoted import coupled_groups, solve_any
from pendula.errors import FormulaError, InputError, listed, quoted, within
from pendula.model.accelerations import Accelerations
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.names import SystemNames
from pendula.model.ode_names import written_equations
from pendula.model.system import Unsolved, acceleration

MAX_COUPLED = 20  # equations that must be solved together
SINGULAR = 1e-13  # the least singular value over the greatest
_NEAR = 0.3  # how far from the start a matrix that is singular there is tried again


class Odes(NamedTuple):
    """A system's `equations`, with one for each coordinate in turn.

    Attributes:
        unsolved: M and f.
        derivatives: The highest derivative of each coordinate.
        unknowns: What messages call those, such as x″.
    """

    unsolved: Unsolved
    derivatives: dict[str, Node]
    unknowns: list[str]


def read_odes(system: SystemNames, scope: FormulaScope) -> Odes:
    """Read the `equations` of a `system`, and give its `scope` any first-order rates."""
    unknowns: dict[Node, str] = {}
    for name in system.coordinates:
        rate = variable(f"{name}_dot")
        if name in system.partners:
            unknowns[acceleration(rate)] = f"{name}''"
        else:
            unknowns[rate] = f"{name}'"

    accelerations = Accelerations(system, scope)
    allowed = {"t", *system.variables, *system.parameters, *names_of(unknowns)}
    residuals = []
    for equation in written_equations(system.table):
        written = scope.parse("equations", equation, accelerations.names, form="equation")
        with within("equations"):
            residual = accelerations.resolved(translate(written), drives_motion=True)
            reason = "{} belongs to a body, and with equations the bodies are only drawn."
            refuse_names([residual], names_of([residual]) - allowed, reason)
            _check_linear(equation, residual, unknowns)
        residuals.append(residual)

    labels = list(unknowns.values())
    unsolved = _in_coordinates_order(residuals, list(unknowns), labels)
    _check_group_sizes(unsolved.mass)
    derivatives = dict(zip(system.coordinates, solve_any(*unsolved), strict=True))
    for name, derivative in derivatives.items():
        if name not in system.partners:
            scope.set_rate(variable(name), intact(derivative))
    return Odes(unsolved, derivatives, labels)


def _check_linear(equation: str, residual: Node, unknowns: Mapping[Node, str]) -> None:
    """Refuse an equation that has no highest derivative, or is not linear in them.

    Args:
        equation: The equation.
        residual: Its left side less its right.
        unknowns: The highest derivatives, each with what messages call it.
    """
    whole = range(len(equation))
    varying = dependents([residual], unknowns)
    if residual not in varying:
        raise FormulaError(
            f"{quoted(equation)} has none of the highest derivatives, "
            f"{listed(list(unknowns.values()))}. Differentiate it, or move it to `define`.",
            equation,
            whole,
        )
    nonlinear = [part for part in varying if not _is_linear_in(part, varying)]
    if nonlinear:
        inside = names_of(nonlinear)
        label = next(label for unknown, label in unknowns.items() if unknown.name in inside)
        raise FormulaError(
            f"{quoted(equation)} is not linear in {label}, so it may have several solutions or "
            f"none. Solve it for {label}, and write the one that you mean.",
            equation,
            whole,
        )


def _is_linear_in(part: Node, varying: set[Node]) -> bool:
    """Say whether one operation, `part`, is linear in those of its operands that are `varying`."""
    varies = [arg in varying for arg in part.args]
    match part.op:
        case "input" | "add" | "neg":
            return True
        case "mul":
            return not all(varies)
        case "div":
            return not varies[1]
        case "where":
            return not varies[0]
    return False


def _in_coordinates_order(
    residuals: Sequence[Node], unknowns: Sequence[Node], labels: Sequence[str]
) -> Unsolved:
    """Give each coordinate an equation that has its highest derivative, with that on the left.

    Args:
        residuals: Each equation's left side less its right.
        unknowns: The highest derivatives.
        labels: What messages call those.
    """
    rows = jacobian(residuals, unknowns)
    absent = dict.fromkeys(unknowns, ZERO)
    mass = []
    force = []
    for column, index in enumerate(_matching(rows, labels)):
        is_negative, _ = split_sign(rows[index][column])
        sign = -1 if is_negative else 1
        mass.append([sign * entry for entry in rows[index]])
        force.append(-sign * substituted(residuals[index], absent))
    return Unsolved(mass, force)


def _matching(rows: Matrix, labels: Sequence[str]) -> list[int]:
    """Choose for each column its own one of the `rows`, in which it is not zero.

    `labels` has what messages call each column's unknown.
    """
    is_zero = np.array([[entry is ZERO for entry in row] for row in rows])
    if not is_zero.diagonal().any():
        return list(range(len(rows)))
    from scipy.optimize import linear_sum_assignment

    columns, chosen = linear_sum_assignment(is_zero.T)
    for column in columns[is_zero[chosen, columns]]:
        raise InputError(
            f"they are singular, since none is left to decide {labels[column]}.", key="equations"
        )
    return list(chosen)


def _check_group_sizes(mass: Matrix) -> None:
    """Refuse a `mass` matrix that would take too long to solve."""
    largest = max(map(len, coupled_groups(mass)))
    if largest > MAX_COUPLED:
        raise InputError(
            f"{largest} are coupled in their highest derivatives, and the limit is {MAX_COUPLED}. "
            "Give bodies or a lagrangian instead.",
            key="equations",
        )


def check_solvable(odes: Odes, variables: Sequence[str], values: Mapping[str, float]) -> None:
    """Refuse equations that do not decide the highest derivatives at the start.

    Args:
        odes: The equations.
        variables: The names of the state.
        values: The parameters and the start. Any other name counts as 0.
    """
    start = defaultdict(float, values)
    for group in coupled_groups(odes.unsolved.mass):
        entries = [odes.unsolved.mass[i][j] for i in group for j in group]
        if not _is_singular(entries, start):
            continue
        undecided = f"do not decide {listed([odes.unknowns[index] for index in group])}"
        random = np.random.default_rng(0)
        nearby = {name: start[name] + random.uniform(0, _NEAR) for name in ("t", *variables)}
        zeros = [name for name in sorted(names_of(entries)) if start[name] == 0]
        if not _is_singular(entries, start | nearby):
            where = " and ".join(f"{name} = 0" for name in zeros if name in nearby)
            where = f", where {where}" if where else ""
            fault = (
                f"they are singular at the start{where}, and {undecided}. Start a little off it."
            )
        elif parameters := [name for name in zeros if name not in nearby]:
            fault = f"with {quoted(parameters[0])} at 0 they are singular, and {undecided}."
        else:
            fault = f"they are singular, and {undecided}. Check that each says something new."
        raise InputError(fault, key="equations")


@np.errstate(all="ignore")
def _is_singular(entries: Sequence[Node], values: Mapping[str, float]) -> bool:
    """Say whether a square matrix, with its `entries` row by row, is singular at these `values`."""
    size = round(len(entries) ** 0.5)
    matrix = stacked(entries, values).reshape(size, size)
    if not np.isfinite(matrix).all():  # the run will say that a formula has no value
        return False
    # The units of the equations and of the coordinates must not count.
    for axis in (1, 0):
        matrix = matrix / np.abs(matrix).max(axis, keepdims=True)
    if np.isnan(matrix).any():
        return True
    singular_values = np.linalg.svd(matrix, compute_uv=False)
    return bool(singular_values[-1] <= SINGULAR * singular_values[0])
