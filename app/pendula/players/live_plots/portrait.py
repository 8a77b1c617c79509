"""What a phase portrait has besides its curves.

Any portrait shows the fan as a cloud. Where the plane is the whole phase space, it also has the
flow's arrows, limits that hold still, and the separatrix. That is the level set E(q, v) = V_top of
the energy, where V_top is the highest hilltop of the potential V. For E = m v² / 2 + V(q), it is
v = ±√(2 (V_top − V(q)) / m).
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, evaluate, stacked, walk
from pendula.algebra.translate import translate
from pendula.analysis.energy import keeps_energy
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.system import System
from pendula.model.values import Number
from pendula.players.live_plots.plane import PlotPlane
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import AxisLimits, ColouredDots, Curve, FlowArrows, Plot, PlotLimits
from pendula.simulation.run import Array, Run
from pendula.views.overlays.extras import fan_colours
from pendula.views.theme import AMBER

ARROW_GRID = (17, 13)  # columns and rows
ARROW_LENGTH = 0.8  # of a cell of that grid, where the flow has at least its median speed
MIN_ARROW_FRACTION = 0.45  # of that length, where it is slowest

LIMITS_FACTOR = 1.25  # of a range over what it holds, and of each step by which it grows

# A trial run finds how far the motion goes.
TRIAL_DURATION = 80  # in the system's own unit of time
TRIAL_ROWS = 800
MAX_TRIAL_STEPS = 3000
MAX_BOUNDED_GROWTH = 1.5  # of its extent, in its second half. One that grows more is running away.
RUNAWAY_ROWS = 20  # only so many of its rows then count

POTENTIAL_SAMPLES = 721
HILLTOP_SAMPLES = 201  # between the two samples beside a hilltop
ENERGY_TOLERANCE = 1e-6  # of the well's depth, along the separatrix

NO_POINTS = np.empty((0, 2))


class _Backdrop(NamedTuple):
    """What stays the same in a portrait for as long as the experiment's `values` do."""

    values: object
    limits: PlotLimits
    guides: list[Curve]


# For each player, by the plane's columns.
_backdrops: WeakKeyDictionary[MotionPlayer, dict[tuple[str, str], _Backdrop]] = WeakKeyDictionary()


def as_phase_portrait(
    plot: Plot, plane: PlotPlane, player: MotionPlayer, min_limits: PlotLimits | None
) -> Plot:
    """Add to a plot of one column against another what a phase portrait has.

    Args:
        plot: Has the curves, with the main run's first.
        plane: Its plane.
        player: The motion.
        min_limits: Limits to start from, in place of the portrait's own.
    """
    cloud = _fan_cloud(plane, player)
    if not plane.is_phase_space:
        return plot._replace(cloud=cloud)

    backdrop = _backdrop_for(plane, player)
    x_limits, y_limits = backdrop.limits if min_limits is None else min_limits
    layers: list[Curve | ColouredDots] = [plot.curves[0]]
    if cloud:
        layers.append(cloud)
    x_limits = _widened(x_limits, np.concatenate([layer.x for layer in layers]))
    y_limits = _widened(y_limits, np.concatenate([layer.y for layer in layers]))
    return plot._replace(
        curves=[*backdrop.guides, *plot.curves],
        x_range=x_limits,
        y_range=y_limits,
        cloud=cloud,
        flow=flow_arrows(plane, (x_limits, y_limits), player.time),
    )


def _fan_cloud(plane: PlotPlane, player: MotionPlayer) -> ColouredDots | None:
    """Make a dot for each of the fan's copies, in the colour that it has in the scene."""
    if not player.fan:
        return None
    x_formula, y_formula = plane.formulas
    copies = player.fan.rows({"x": x_formula, "y": y_formula})
    x, y = plane.points(copies["x"], copies["y"]).T
    return ColouredDots(x, y, fan_colours(player.experiment.view, len(x)))


def _widened(limits: AxisLimits, values: Array) -> AxisLimits:
    """Move each limit out by whole steps until the values are within, so that it seldom changes.

    Each step multiplies the limit's distance from the middle by `LIMITS_FACTOR`.
    """
    low, high = limits
    middle = (low + high) / 2
    half_width = (high - low) / 2
    offsets = (values[np.abs(values) < 1e100] - middle) / half_width  # ±1 at the limits
    low_factor = _next_power((-offsets).max(initial=1))
    high_factor = _next_power(offsets.max(initial=1))
    return low - half_width * (low_factor - 1), high + half_width * (high_factor - 1)


def _next_power(number: float) -> float:
    """Round a number up to a whole power of `LIMITS_FACTOR`."""
    return LIMITS_FACTOR ** math.ceil(math.log(number, LIMITS_FACTOR) - 1e-9)


# The flow


def flow_arrows(plane: PlotPlane, limits: PlotLimits, time: float) -> FlowArrows | None:
    """Find the direction of the flow, on a grid over a plane that is the whole phase space.

    Args:
        plane: The plane.
        limits: The part of it to cover.
        time: In s, which matters if there is a drive.

    Returns:
        The arrows. None if there are none, or if the flow depends on memory too, as under control.
    """
    system = plane.experiment.system
    equations = derive(system)
    if not equations.memory.keys().isdisjoint(walk(equations.rhs.values())):
        return None
    low, high = np.array(limits).T
    cell_size = (high - low) / ARROW_GRID
    cell_indices = np.indices(ARROW_GRID).reshape(2, -1).T
    points = low + cell_size * (cell_indices + 0.5)

    formulas = _rates_and_gaps(system, tuple(plane.formulas))
    # For each point: the two axes' rates, and then the gap of each contact.
    results = stacked(formulas, plane.states(points, time), (len(points),))
    with np.errstate(all="ignore"):
        velocities = results[:, :2] * plane.factors / cell_size  # in cells a second
        speeds = np.hypot(*velocities.T)
    is_clear_of_contacts = (results[:, 2:] >= 0).all(axis=1)
    is_drawn = np.isfinite(speeds) & (speeds > 0) & is_clear_of_contacts
    if not is_drawn.any():
        return None

    speeds = speeds[is_drawn, None]
    lengths = ARROW_LENGTH * np.clip(np.sqrt(speeds / np.median(speeds)), MIN_ARROW_FRACTION, 1)
    x, y = points[is_drawn].T
    dx, dy = (velocities[is_drawn] / speeds * lengths * cell_size).T
    return FlowArrows(x, y, dx, dy)


@lru_cache(maxsize=32)
def _rates_and_gaps(system: System, formulas: tuple[Node, ...]) -> list[Node]:
    """List the time derivative of each formula in free motion, and then each contact's gap."""
    rates = differential(formulas, {**derive(system).free_rhs, TIME: ONE})
    gaps = [translate(contact.gap) for contact in system.contacts.values()]
    return [*rates, *gaps]


# The limits


def _backdrop_for(plane: PlotPlane, player: MotionPlayer) -> _Backdrop:
    """Give the backdrop, which is made again only when the values have changed.

    The backdrop is a phase portrait's limits, with any separatrix.
    """
    kept = _backdrops.setdefault(player, {})
    backdrop = kept.get(plane.columns)
    if backdrop is None or backdrop.values != plane.experiment.values:
        backdrop = _make_backdrop(plane)
        kept[plane.columns] = backdrop
    return backdrop


def _make_backdrop(plane: PlotPlane) -> _Backdrop:
    """Find limits that hold the motion to come and the separatrix, which may be a guide too."""
    separatrix = _separatrix(plane)
    limits = _limits_around(np.vstack([_trial_motion(plane), separatrix]), plane)
    guides = []
    if len(separatrix) and keeps_energy(plane.experiment):  # or else it would separate nothing
        guides.append(Curve("separatrix", AMBER, separatrix[:, 0], separatrix[:, 1], "guide"))
    return _Backdrop(plane.experiment.values, limits, guides)


def _limits_around(points: Array, plane: PlotPlane) -> PlotLimits:
    """Give limits with a margin round rows of points. An angle that wraps has the whole turn."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        points = np.zeros((1, 2))
    low = points.min(axis=0)
    high = points.max(axis=0)
    middle = (low + high) / 2
    half_width = LIMITS_FACTOR * (high - low) / 2

    # Along an axis where nothing moves, the value's own size or its typical one gives the width.
    units = plane.experiment.scales.units
    typical_sizes = plane.factors * [units[name] for name in plane.start_names]
    is_moving = half_width > 1e-9 * np.abs(middle)
    half_width = np.where(is_moving, half_width, np.maximum(np.abs(middle), typical_sizes))

    middle = np.where(plane.wraps, 0, middle)
    half_width = np.where(plane.wraps, 180, half_width)
    left, bottom = (middle - half_width).tolist()
    right, top = (middle + half_width).tolist()
    return (left, right), (bottom, top)


def _trial_motion(plane: PlotPlane) -> Array:
    """Run from the start, and give the motion's points in the plane, of (points, 2).

    A motion that runs away gives only its first few, and one that cannot be tried gives none.
    """
    experiment = replace(plane.experiment, snapshot=None)
    try:
        if experiment.system.external:  # a controller in Python is not asked about a trial
            return NO_POINTS
        # `scales.time` is the time in which the motion changes markedly.
        duration = TRIAL_DURATION * experiment.scales.time
        times = experiment.epoch + np.linspace(0, duration, TRIAL_ROWS)
        rows = Run(experiment).sample(times, MAX_TRIAL_STEPS)
    except InputError:
        return NO_POINTS
    x_column, y_column = plane.columns
    points = plane.points(rows[x_column], rows[y_column])
    first_half = points[: len(points) // 2]
    if not len(first_half):
        return points
    is_bounded = np.ptp(points, axis=0) <= MAX_BOUNDED_GROWTH * np.ptp(first_half, axis=0)
    return points if is_bounded.all() else points[:RUNAWAY_ROWS]


# The separatrix


class _OneCoordinate:
    """The energy of an experiment that has one coordinate, at t = 0, over arrays of states.

    A velocity here is the coordinate's partner: its rate or, for a Hamiltonian, its momentum.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._equations = derive(experiment.system)
        self.name, self._partner = (node.name for node in self._equations.variables)

    def state(self, positions: Array, velocities: Array | float) -> dict[str, Array | float]:
        """Give all that a formula needs, by name."""
        fixed = {**self._experiment.parameters, "t": 0.0}
        return {**fixed, self.name: positions, self._partner: velocities}

    def energy(self, positions: Array, velocities: Array | float = 0.0) -> Array:
        """Give the energy in each state, which at rest is the potential."""
        state = self.state(positions, velocities)
        return stacked([self._equations.energy], state, positions.shape)[:, 0]

    def velocity(self, positions: Array, kinetic_energies: Array) -> Array:
        """Give the positive velocity with each kinetic energy, if that is quadratic in it."""
        (inertia,) = evaluate(self._equations.inertias, self.state(positions, 0.0))
        with np.errstate(all="ignore"):
            rates: Array = np.sqrt(2 * kinetic_energies / inertia)
        if self._experiment.system.is_lagrangian:
            return rates
        return np.asarray(rates * inertia)


def _separatrix(plane: PlotPlane) -> Array:
    """Trace the path that just reaches the potential's highest hilltop, if there is one.

    It is the level set of the energy at that hilltop's height, for a system of one coordinate.
    There are no points if the system has contacts, or variables that change only at events.

    Returns:
        Rows of points: the upper branch, a row of NaN, and the lower branch backwards.
    """
    equations = derive(plane.experiment.system)
    if not equations.has_energy or equations.memory or equations.contact_modes:
        return NO_POINTS
    system = _OneCoordinate(plane.experiment)
    is_periodic = bool(plane.wraps.any())
    positions = _sampled_positions(plane.experiment, system.name, is_periodic)
    potential = system.energy(positions)
    is_hilltop = _local_maxima(potential, is_periodic)
    if not is_hilltop.any():
        return NO_POINTS

    # The hilltop lies between the samples beside the highest one, so look more finely there.
    top = positions[is_hilltop][potential[is_hilltop].argmax()]
    spacing = positions[1] - positions[0]
    level = system.energy(top + spacing * np.linspace(-1, 1, HILLTOP_SAMPLES)).max()
    is_in_well = potential <= level
    if not is_periodic:  # leave out any slope that leads away for good
        is_in_well &= _is_between((potential > level) | is_hilltop)
    if is_in_well.sum() < 3:
        return NO_POINTS

    velocities = system.velocity(positions, np.maximum(0, level - potential))
    tolerance = ENERGY_TOLERANCE * np.ptp(potential[is_in_well])
    for branch in (velocities, -velocities):
        errors = system.energy(positions, branch)[is_in_well] - level
        if not (np.abs(errors) <= tolerance).all():  # the energy is not quadratic in the velocity
            return NO_POINTS

    # The first sample up each wall has no velocity, and so closes the loop.
    is_near_well = np.convolve(is_in_well, [1, 1, 1], "same") > 0
    is_drawn = is_in_well | (is_near_well & (potential > level))
    positions = np.where(is_drawn, positions, np.nan)
    velocities = np.where(is_drawn, velocities, np.nan)
    loop_positions = np.r_[positions, np.nan, positions[::-1]]
    loop_velocities = np.r_[velocities, np.nan, -velocities[::-1]]
    state = system.state(loop_positions, loop_velocities)
    return np.asarray(stacked(plane.formulas, state, loop_positions.shape) * plane.factors)


def _sampled_positions(experiment: Experiment, name: str, is_periodic: bool) -> Array:
    """Sample a coordinate over a whole turn, or else twice as far out as its slider goes."""
    if is_periodic:
        return np.linspace(-np.pi, np.pi, POTENTIAL_SAMPLES)
    declared = experiment.declared[name]
    reach = 1.0
    if isinstance(declared, Number) and declared.slider:
        reach = max(abs(end) for end in declared.slider)
    return np.linspace(-2, 2, POTENTIAL_SAMPLES) * reach


def _local_maxima(values: Array, is_periodic: bool) -> NDArray[np.bool_]:
    """Mark the samples that are local maxima. If periodic, the last is the first again."""
    if is_periodic:
        padded = np.pad(values[:-1], (1, 2), "wrap")
    else:  # an end is never a maximum
        padded = np.pad(values, 1, constant_values=np.inf)
    before = padded[:-2]
    after = padded[2:]
    return np.asarray((values > before) & (values >= after))


def _is_between(is_wall: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the samples from the first wall to the last."""
    has_wall_before = np.logical_or.accumulate(is_wall)
    has_wall_after = np.logical_or.accumulate(is_wall[::-1])[::-1]
    return np.asarray(has_wall_before & has_wall_after)
