"""Starts for further orbits of a Poincaré section.

A point of the plot fixes two start values. The other start values x are solved from

    c(x) = c0,    E(x) = E0,    g(x) = 0

so that the start is on the section, has the wanted energy and keeps any constraints. Newton's
method does that from several random guesses at once. Of its roots, the one that rises through the
section fastest is taken.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.calculus import differential, gradient
from pendula.algebra.graph import ONE, ZERO, Node, stacked, substitute, variable
from pendula.algebra.magnitude import magnitude
from pendula.algebra.newton import newton
from pendula.analysis.energy import start_energy
from pendula.analysis.section import Section, is_wrapped
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number, Values
from pendula.simulation.run import Array

ROUNDING = 1e-11  # of a variable's size: a smaller start value is meant to be 0
GUESSES = 10  # for each point
NEWTON_ITERATIONS = 40
ENERGY_CANDIDATES = 48  # points tried about each of two centres, for an orbit of a given energy
MAX_COMPARED_POINTS = 2000  # of those that are drawn already, when looking for empty room


def listed_orbits(experiment: Experiment) -> list[Experiment]:
    """Give an experiment for each start that [section] lists.

    The `experiment` itself comes first, unless its start is one of those listed.
    """
    plain = replace(experiment.with_target_kept(), snapshot=None)
    with within("starts"):
        for start in experiment.section.starts:
            for name in start:
                if name not in experiment.start:
                    raise unknown("start value", name, experiment.start)
        orbits = [plain.with_numbers(start) for start in experiment.section.starts]
    if any(orbit.values == plain.values for orbit in orbits):
        return orbits
    return [experiment, *orbits]


def starts_of(orbits: Iterable[Experiment]) -> list[Values]:
    """Give the start values of these `orbits`, as [section] lists them."""
    return [{name: orbit.values[name] for name in orbit.start} for orbit in orbits]


def without_rounding(experiment: Experiment, start: Values) -> Experiment:
    """Give an `experiment` a computed `start`, with 0 for values that are only rounding error."""
    sizes = experiment.scales.sizes
    cleaned = dict(start)
    for name, value in start.items():
        if abs(value) < ROUNDING * sizes.get(name, 0):
            cleaned[name] = 0.0
    return experiment.with_numbers(cleaned)


def orbit_through(
    experiment: Experiment, section: Section, axes: tuple[str, str], point: Array
) -> Experiment:
    """Find the start at a point of a section that has the experiment's energy.

    Args:
        experiment: Gives the system and the energy.
        section: The section on which to start.
        axes: The two columns that are plotted.
        point: Their two values, in SI units and radians.

    Raises:
        InputError: If there is no such start.
    """
    _, orbits = _orbits_through(experiment, section, axes, np.array([point], np.float64))
    if not orbits:
        raise InputError("No orbit of this energy crosses the section there.")
    return orbits[0]


def orbit_with_energy(
    experiment: Experiment, section: Section, axes: tuple[str, str], energy: float
) -> Experiment:
    """Find a start on a section that has another energy.

    It keeps the start's own point of the plot if it can. Otherwise it takes the middle of the
    region that the energy allows.

    Args:
        experiment: Gives the system and the present start.
        section: The section on which to start.
        axes: The two columns that are plotted.
        energy: In joules.

    Raises:
        InputError: If none is found.
    """
    own_point = np.array([experiment.start[name] for name in axes])
    _, orbits = _orbits_through(experiment, section, axes, own_point[None], energy)
    if orbits:
        return orbits[0]

    low, high = _slider_ends(experiment, axes)
    widths = np.geomspace(1, 1e-3, ENERGY_CANDIDATES)[:, None] * (high - low) / 2
    offsets = widths * np.random.default_rng(0).uniform(-1, 1, widths.shape)
    at_rest = own_point * (1, 0)  # the second axis is usually a rate, which costs energy
    candidates = np.vstack([at_rest + offsets, offsets])
    points, orbits = _orbits_through(experiment, section, axes, candidates, energy)
    if not orbits:
        raise InputError("No orbit of that energy was found to cross the section.")
    points = points / (high - low)
    from_middle = np.linalg.norm(points - points.mean(axis=0), axis=1)
    return orbits[int(from_middle.argmin())]


def spread_orbits(
    experiment: Experiment, section: Section, axes: tuple[str, str], drawn: Array, count: int
) -> list[Experiment]:
    """Choose starts that fill the empty parts of a section, by farthest-point sampling.

    Args:
        experiment: Gives the system and the energy.
        section: The section on which to start.
        axes: The two columns that are plotted.
        drawn: The points that are on the plot already, of shape (points, 2).
        count: How many orbits are wanted. Fewer may be found.
    """
    if not len(drawn):
        low, high = _slider_ends(experiment, axes)
        drawn = np.array([(low + high) / 2])
    candidates = _candidate_points(experiment, section, axes, drawn)
    points, orbits = _orbits_through(experiment, section, axes, candidates)

    plot_size = np.ptp(np.vstack([points, drawn]), axis=0) + 1e-300
    compared = drawn[:: 1 + len(drawn) // MAX_COMPARED_POINTS]
    clearances = np.linalg.norm((points[:, None] - compared) / plot_size, axis=-1).min(axis=1)
    chosen = []
    for _ in range(min(count, len(orbits))):
        best = int(clearances.argmax())
        chosen.append(orbits[best])
        from_best = np.linalg.norm((points - points[best]) / plot_size, axis=-1)
        clearances = np.minimum(clearances, from_best)
    return chosen


def _candidate_points(
    experiment: Experiment, section: Section, axes: tuple[str, str], drawn: Array
) -> Array:
    """Scatter random points over the part of the plot where orbits may start.

    `drawn` are the points on the plot so far. Both they and the result have the shape (points, 2).
    """
    low, high = _slider_ends(experiment, axes)
    random = np.random.default_rng(len(drawn))
    # The energy may allow much less than the sliders do, or somewhat more.
    widths = np.repeat([2, 1, 0.5, 0.2, 0.05], 32)[:, None] * (high - low) / 2
    points = drawn.mean(axis=0) + widths * random.uniform(-1, 1, widths.shape)
    if section.is_stroboscopic or len(experiment.start) == 2:  # then the energy is not held
        points = random.uniform(low, high, points.shape)
    is_angle = [is_wrapped(experiment, name) for name in axes]
    return np.where(is_angle, wrapped_to_pi(points), points)


def _slider_ends(experiment: Experiment, axes: tuple[str, str]) -> Array:
    """Give the low ends of the two axes' sliders in one row, and the high ends in another."""
    ranges = []
    for name in axes:
        declared = experiment.declared.get(name)
        if isinstance(declared, Number) and declared.slider:
            ranges.append(declared.slider)
        else:
            ranges.append((-1, 1))
    return np.array(ranges).T


def _orbits_through(
    experiment: Experiment,
    section: Section,
    axes: tuple[str, str],
    points: Array,
    energy: float | None = None,
) -> tuple[Array, list[Experiment]]:
    """Start an orbit at each row of `points` that allows one, on the section.

    `points` have the shape (points, 2), and give the start values named by `axes`. The other start
    values are solved for, to give `energy` in joules or else the experiment's own. On a
    stroboscopic section they stay as they are.

    Returns:
        The points that allow one, and their orbits.
    """
    start = experiment.start
    if not start.keys() >= set(axes):
        raise InputError("An orbit can be added only where both axes are coordinates or rates.")
    free = [name for name in start if name not in axes]
    if section.is_stroboscopic or not free:  # a drive conserves no energy
        free_values = np.array([[start[name] for name in free]] * len(points))
        is_found = np.ones(len(points), bool)
    else:
        # Each axis gets the shape (points, 1), to broadcast over each point's several guesses.
        on_axes = dict(zip(axes, points.T[:, :, None], strict=True))
        equations = _StartEquations(experiment, section, on_axes, free, energy)
        free_values, is_found = equations.solve(len(points))

    orbits = []
    for index in np.flatnonzero(is_found):
        values = np.append(points[index], free_values[index]).tolist()
        named = dict(zip([*axes, *free], values, strict=True))
        try:
            orbits.append(replace(experiment, snapshot=None).with_numbers(named))
        except InputError:
            is_found[index] = False
    return points[is_found], orbits


class _StartEquations:
    """The equations that put a start on the section, at an energy and on any constraints.

    They are solved for many points of the plot at once. Guesses have the shape (points, guesses,
    free names), and are in each variable's own unit.

    Args:
        experiment: Gives the system, and the start about which to guess.
        section: The section on which to start.
        on_axes: The two plotted start values by name, each of shape (points, 1).
        free: The names of the other start values, which are the unknowns.
        energy: In joules, or None for that of the experiment's start.
    """

    def __init__(
        self,
        experiment: Experiment,
        section: Section,
        on_axes: dict[str, Array],
        free: list[str],
        energy: float | None,
    ) -> None:
        self._experiment = experiment
        self._section = section
        self._free = free
        self._known = {**experiment.parameters, "t": 0.0, **on_axes}
        self._units = np.array([experiment.scales.units.get(name, 1.0) for name in free])

        column, total_energy, self._crossing_speed = self._formulas_at_start()
        if energy is None:
            energy = start_energy(experiment)
        residuals = [column - section.value, total_energy - energy]
        if experiment.system.is_constrained:
            residuals += assembler_of(experiment.system).formulas
        self._outputs: list[Node] = []
        for residual in residuals:
            self._outputs += [residual, *gradient(residual, [variable(name) for name in free])]
        # Each residual is measured against the typical size of its own terms.
        typical = defaultdict(lambda: 1.0, experiment.scales.typical)
        sizes = stacked(map(magnitude, residuals), typical)
        self._residual_sizes = np.where(sizes > 0, sizes, 1)

    def _formulas_at_start(self) -> list[Node]:
        """Write the section's column, the energy and the column's rate in the start values.

        Every contact is taken to be open.
        """
        equations = derive(self._experiment.system)
        column = self._section.crossing_formula(self._experiment)
        (rate,) = differential([column], {**equations.free_rhs, TIME: ONE})
        at_start = equations.start | dict.fromkeys(equations.contact_modes, ZERO)
        formulas = dict(enumerate([column, equations.energy, rate]))
        return list(substitute(formulas, at_start).values())

    def _point_at(self, guesses: Array) -> dict[str, Any]:
        columns = np.moveaxis(guesses * self._units, -1, 0)
        return self._known | dict(zip(self._free, columns, strict=True))

    def _rows_at(self, guesses: Array) -> Array:
        """For each guess and equation, give the scaled residual followed by its gradient."""
        batch = guesses.shape[:2]
        outputs = stacked(self._outputs, self._point_at(guesses), batch)
        rows = outputs.reshape(*batch, len(self._residual_sizes), -1)
        return np.asarray(rows * [1, *self._units] / self._residual_sizes[:, None])

    def _first_guesses(self, point_count: int) -> Array:
        """Scatter guesses ever more widely about the experiment's own start.

        The result has the shape (points, guesses, free names), in each variable's own unit.
        """
        experiment = self._experiment
        if (
            experiment.system.is_constrained
        ):  # a linkage may fit together in several ways, far apart
            count = 4 * GUESSES
            factors = np.ones(len(self._free))
        else:
            count = GUESSES
            is_coordinate = np.isin(self._free, derive(experiment.system).coordinate_names)
            factors = np.where(is_coordinate, 0.2, 1)
        widths = np.geomspace(0.05, 5, count)[:, None] * factors
        offsets = widths * np.random.default_rng(0).normal(size=(point_count, *widths.shape))
        centre = {**experiment.start, self._section.name: self._section.value}
        return np.asarray(offsets + [centre[name] for name in self._free] / self._units)

    def solve(self, point_count: int) -> tuple[Array, NDArray[np.bool]]:
        """Give the free start values for each point, and whether they were found.

        Newton's method runs from several guesses for each point. The root that rises through the
        section fastest is taken, and one that does not rise is no answer.
        """
        with np.errstate(all="ignore"):
            roots, _ = newton(self._rows_at, self._first_guesses(point_count), NEWTON_ITERATIONS)
            rows = np.abs(self._rows_at(roots))
            # Each row has a residual and then its gradient. A steeper equation may miss by more.
            tolerances = 1e-12 * (1 + rows[..., 1:].sum(axis=-1))
            is_root = (rows[..., 0] < tolerances).all(axis=-1)
            speeds = stacked([self._crossing_speed], self._point_at(roots), is_root.shape)[..., 0]
            speeds = np.where(is_root, np.nan_to_num(speeds), -math.inf)
        values = roots[np.arange(point_count), speeds.argmax(axis=1)] * self._units
        if self._section.name in self._free:  # exactly on the section, with no rounding error
            values[:, self._free.index(self._section.name)] = self._section.value
        return values, speeds.max(axis=1) > 0
