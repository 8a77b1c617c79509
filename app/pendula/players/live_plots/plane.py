"""The plane of a plot's two axes: where a state lies in it, and which start lies at a point."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import Node, stacked, variable
from pendula.algebra.newton import newton
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import KINETIC, MOMENTUM, POTENTIAL, key
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.system import System
from pendula.plots.plot import Quantity, display_factor
from pendula.simulation.run import Array

# Newton's method finds the rates that give some momenta. One iteration is enough if the energy is
# quadratic in the rates, so that is tried first.
ITERATION_COUNTS = (1, 10)
RATE_TOLERANCE = 1e-8  # relative to the largest value


class PlotPlane:
    """The plane of two quantities. Its points are as they are plotted, with angles in degrees.

    Args:
        experiment: Gives the system, and the rest of the state.
        x: The horizontal quantity.
        y: The vertical quantity.

    Attributes:
        experiment: As it was given.
        columns: The two quantities' columns.
        factors: From each column's values to the plotted ones.
        wraps: For each axis, whether it is an angle that is kept within ±180°, as it is where a
            whole turn changes nothing.
        start_names: For each axis, the value of the start that sets it, or "" if none does.
    """

    def __init__(self, experiment: Experiment, x: Quantity, y: Quantity) -> None:
        self.experiment = experiment
        self.columns = (x.column, y.column)
        self.factors = np.array([display_factor(x), display_factor(y)])
        is_angle = self.factors != 1
        self.wraps = is_angle & experiment.scene.is_periodic
        start_names = _start_names(experiment.system)
        self.start_names = [start_names.get(column, "") for column in self.columns]

    @property
    def formulas(self) -> list[Node]:
        """The two columns, as functions of the state."""
        formulas = _column_formulas(self.experiment.system)
        return [formulas[column] for column in self.columns]

    @property
    def has_starts(self) -> bool:
        """Whether a point of it sets two of the start's values."""
        x_name, y_name = self.start_names
        return x_name != "" and y_name != "" and x_name != y_name

    @property
    def is_phase_space(self) -> bool:
        """Whether it is the whole phase space, as it is for a system of one coordinate."""
        system = self.experiment.system
        if not self.has_starts or system.chart or system.is_constrained:
            return False
        return len(derive(system).variables) == 2

    def points(self, xs: Array, ys: Array) -> Array:
        """Place the columns' values `xs` and `ys` in the plane, as rows of shape (points, 2)."""
        return np.column_stack([self._plotted(0, xs), self._plotted(1, ys)])

    def path(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Place the values `xs` and `ys` as a line's x and y, with NaN wherever an angle wraps."""
        x = self._plotted(0, xs)
        y = self._plotted(1, ys)
        angles = [values for values, wraps in zip((xs, ys), self.wraps, strict=True) if wraps]
        if not angles:
            return x, y
        rotations = [np.round(angle / (2 * np.pi)) for angle in angles]
        after_wraps = np.flatnonzero(np.diff(rotations).any(axis=0)) + 1
        return np.insert(x, after_wraps, np.nan), np.insert(y, after_wraps, np.nan)

    def _plotted(self, axis: int, values: Array) -> Array:
        """Convert a column's values to those on axis 0 or 1."""
        plotted: Array = values * self.factors[axis]
        if self.wraps[axis]:
            return plotted - 360 * np.round(plotted / 360)
        return plotted

    def states(self, points: Array, time: float = 0.0) -> dict[str, Any]:
        """Find the state at each point of a plane that `has_starts`.

        Args:
            points: Of shape (points, 2).
            time: The time of the states, in s.

        Returns:
            The parameters and the experiment's start, by name. The two values that the plane sets
            are arrays with an entry for each point, which is NaN if no state lies there.
        """
        # The memory is what changes only at events, such as a controller's. It is taken as 0,
        # unless it is a parameter.
        starts = derive(self.experiment.system).memory
        memory = {node.name: 0.0 for node, start in starts.items() if start is not node}
        fixed = {**self.experiment.parameters, **memory, "t": time}
        values = points / self.factors
        if tuple(self.start_names) != self.columns:  # an axis is a momentum, which its rate sets
            values = self._solve_for_starts(values, fixed)
        return fixed | dict(zip(self.start_names, values.T, strict=True))

    def _solve_for_starts(self, targets: Array, fixed: dict[str, Any]) -> Array:
        """Find, by Newton's method, the two start values that give each row of columns' values.

        A row for which it does not converge gives NaN.

        Args:
            targets: The two columns' values, of (points, 2). At least one column is a momentum.
            fixed: The values of all the other names in their formulas.
        """
        formulas = _formulas_with_gradients(self.experiment.system, self.columns)

        def residuals_and_jacobian(guesses: Array) -> Array:
            state = fixed | dict(zip(self.start_names, guesses.T, strict=True))
            rows = stacked(formulas, state, (len(targets),)).reshape(-1, 2, 3)
            rows[..., 0] -= targets
            # Each row is a residual and its two derivatives. Scaled so, it is in the unknowns'
            # units.
            largest_derivative = np.abs(rows[..., 1:]).max(axis=-1, keepdims=True)
            return np.asarray(rows / largest_derivative)

        # A column that is itself a start value is solved already. A rate is first guessed as 0.
        is_own_start = np.equal(self.start_names, self.columns)
        starts = np.where(is_own_start, targets, 0)
        for iterations in ITERATION_COUNTS:
            with np.errstate(all="ignore"):
                starts, _ = newton(residuals_and_jacobian, starts, iterations)
                residuals = residuals_and_jacobian(starts)[..., 0]
                is_solved = np.abs(residuals) <= RATE_TOLERANCE * np.abs(starts).max()
            if is_solved.all():
                break
        return np.where(is_solved.all(axis=1, keepdims=True), starts, np.nan)

    def start_at(self, x: float, y: float) -> Experiment:
        """Start from the point (`x`, `y`). The rest of the start stays, as far as constraints let.

        Raises:
            InputError: If there is no such start.
        """
        state = self.states(np.array([[x, y]]))
        start = {name: float(state[name][0]) for name in self.start_names}
        if not np.isfinite([*start.values()]).all():
            raise InputError("No motion has that momentum there.")
        asked = replace(self.experiment, snapshot=None).with_numbers(start)
        # Take the start as it was assembled, so that there is no notice that it had to move.
        return asked.with_numbers(asked.start)


@lru_cache(maxsize=32)
def _column_formulas(system: System) -> dict[str, Node]:
    """Give the formula of each column that can be plotted."""
    equations = derive(system)
    energies = {KINETIC: equations.kinetic, POTENTIAL: equations.energy - equations.kinetic}
    momenta = {key(MOMENTUM, index): formula for index, formula in enumerate(equations.momenta)}
    return equations.columns | energies | momenta


@lru_cache(maxsize=32)
def _start_names(system: System) -> dict[str, str]:
    """For each column that a start can set, name the value that does: itself, or else its rate."""
    equations = derive(system)
    names = {name: name for name in equations.shown}
    # Each momentum is set by its rate. With a chart, the momenta are not offered.
    if system.is_lagrangian and not system.chart:
        for index, rate in enumerate(equations.partners.values()):
            names[key(MOMENTUM, index)] = rate
    return names


@lru_cache(maxsize=32)
def _formulas_with_gradients(system: System, columns: tuple[str, ...]) -> list[Node]:
    """List each column's formula, followed by its derivatives in the columns' start values."""
    unknowns = [variable(_start_names(system)[column]) for column in columns]
    nodes = []
    for column in columns:
        formula = _column_formulas(system)[column]
        nodes += [formula, *gradient(formula, unknowns)]
    return nodes
