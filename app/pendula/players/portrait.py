"""A phase portrait's extras: the fan as a cloud and, for one coordinate, the flow and a steady range."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, Node, evaluate, stacked
from pendula.algebra.translate import translate
from pendula.analysis.energy import keeps_energy
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME
from pendula.errors import InputError
from pendula.model.system import System
from pendula.model.values import Number
from pendula.players.motion import MotionPlayer
from pendula.players.plane import Box, Plane
from pendula.plots.plot import Arrows, Curve, Dots, Ends, Plot
from pendula.simulation.run import Array, Run
from pendula.views.extras import FAN_PALETTE
from pendula.views.theme import AMBER
from pendula.views.view import shades

ARROWS = 17, 13  # across, and up
MARGIN = 1.25  # of a range over what it holds, and the step by which it grows
PREVIEW, PREVIEW_STEPS = (
    80,
    3000,
)  # of the motion that sets the range: in the system's own time, and at most


class Layout(NamedTuple):
    """What stays the same for as long as the values do."""

    box: Box
    guides: list[Curve]


_layouts: WeakKeyDictionary[MotionPlayer, dict[tuple[str, str], tuple[object, Layout]]] = (
    WeakKeyDictionary()
)


def portrait(plot: Plot, plane: Plane, player: MotionPlayer, least: Box | None) -> Plot:
    plot = plot._replace(cloud=_cloud(plane, player))
    if not plane.is_whole:
        return plot
    known, values = _layouts.setdefault(player, {}), plane.experiment.values
    if plane.columns not in known or known[plane.columns][0] != values:
        known[plane.columns] = values, _layout(plane)
    box, guides = known[plane.columns][1]
    box, shown = least or box, [each for each in (plot.curves[0], plot.cloud) if each]
    across, up = (
        _grown(box[0], [each.x for each in shown]),
        _grown(box[1], [each.y for each in shown]),
    )
    arrows = flow(plane, (across, up), player.time)
    return plot._replace(curves=[*guides, *plot.curves], x_range=across, y_range=up, flow=arrows)


def _cloud(plane: Plane, player: MotionPlayer) -> Dots | None:
    if not player.fan:
        return None
    x, y = plane.points(*player.fan.rows(dict(zip("xy", plane.formulas, strict=True))).values()).T
    return Dots(x, y, shades(FAN_PALETTE, np.linspace(0, 1, len(x))))


@lru_cache(maxsize=32)
def _rates(system: System, formulas: tuple[Node, ...]) -> list[Node]:
    """Of the two axes, and then the gap of each contact."""
    gaps = [translate(contact.gap) for contact in system.contacts.values()]
    return [*differential(formulas, {**derive(system).free_slopes, TIME: ONE}), *gaps]


def flow(plane: Plane, box: Box, time: float) -> Arrows | None:
    """As it is at that time, which matters if there is a drive. None if it also hangs on a controller's memory."""
    system = plane.experiment.system
    if derive(system).memory:
        return None
    low, high = np.array(box).T
    cell = (high - low) / ARROWS
    points = low + cell * (np.indices(ARROWS).reshape(2, -1).T + 0.5)
    found = stacked(
        _rates(system, tuple(plane.formulas)), plane.states(points, time), (len(points),)
    )
    with np.errstate(all="ignore"):
        rates = found[:, :2] * plane.factors / cell
        speeds = np.hypot(*rates.T)
    is_real = np.isfinite(speeds) & (speeds > 0) & (found[:, 2:] >= 0).all(axis=1)
    points, rates, speeds = points[is_real], rates[is_real], speeds[is_real, None]
    if not len(points):
        return None
    lengths = 0.8 * np.clip(np.sqrt(speeds / np.median(speeds)), 0.45, 1)
    return Arrows(*points.T, *(rates / speeds * lengths * cell).T)


def _layout(plane: Plane) -> Layout:
    """Its box holds the motion to come, and the separatrix."""
    experiment, separatrix = plane.experiment, _separatrix(plane)
    points = np.vstack([_preview(plane), separatrix])
    points = points[np.isfinite(points).all(axis=1)]
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    middle, reach = (low + high) / 2, MARGIN * (high - low) / 2
    units = plane.factors * [experiment.scales.units[name] for name in plane.names]
    reach = np.where(
        reach > 1e-9 * np.abs(middle), reach, np.maximum(np.abs(middle), units)
    )  # at rest
    middle, reach = np.where(plane.wraps, 0, middle), np.where(plane.wraps, 180, reach)
    is_true = len(separatrix) and keeps_energy(experiment)
    guides = (
        [Curve("separatrix", AMBER, separatrix[:, 0], separatrix[:, 1], "guide")] if is_true else []
    )
    across, up = zip((middle - reach).tolist(), (middle + reach).tolist(), strict=True)
    return Layout((across, up), guides)


def _preview(plane: Plane) -> Array:
    """Points of the motion from the start. Of one that runs away, only the beginning."""
    experiment = replace(plane.experiment, snapshot=None)
    with suppress(InputError):
        if not experiment.system.external:
            times = experiment.epoch + np.linspace(0, PREVIEW * experiment.scales.time, 800)
            rows = Run(experiment).sample(times, PREVIEW_STEPS)
            points = plane.points(*(rows[each] for each in plane.columns))
            half = points[: len(points) // 2]
            is_bounded = len(half) and (np.ptp(points, axis=0) <= 1.5 * np.ptp(half, axis=0)).all()
            return points if is_bounded else points[:20]
    return np.empty((0, 2))


def _separatrix(plane: Plane) -> Array:
    """The path that just reaches the highest hilltop of the potential within the coordinate's slider, if any."""
    experiment, equations, nothing = (
        plane.experiment,
        derive(plane.experiment.system),
        np.empty((0, 2)),
    )
    if not equations.has_energy or equations.memory or equations.contact_modes:
        return nothing
    (place, partner), known = (
        (each.name for each in equations.variables),
        {**experiment.parameters, "t": 0.0},
    )
    declared, is_round = experiment.declared[place], plane.wraps.any()
    ends = declared.slider if isinstance(declared, Number) and declared.slider else (-1, 1)

    def energy(places: Array, rates: Array | float = 0.0) -> Array:
        return stacked([equations.energy], known | {place: places, partner: rates}, places.shape)[
            :, 0
        ]

    places = (
        np.linspace(-np.pi, np.pi, 721)
        if is_round
        else np.linspace(-2, 2, 721) * np.abs(ends).max()
    )
    potential = energy(places)
    around = (
        np.pad(potential[:-1], (1, 2), "wrap")
        if is_round
        else np.pad(potential, 1, constant_values=np.inf)
    )
    if not (is_top := (potential > around[:-2]) & (potential >= around[2:])).any():
        return nothing
    top = places[is_top][potential[is_top].argmax()]
    level = energy(top + (places[1] - places[0]) * np.linspace(-1, 1, 201)).max()
    is_held = potential <= level
    if not is_round:  # only wells, and no slope that leads away for good
        is_wall = (potential > level) | is_top
        is_held &= np.logical_or.accumulate(is_wall) & np.logical_or.accumulate(is_wall[::-1])[::-1]
    (inertia,) = evaluate(equations.inertias, known | {place: places, partner: 0.0})
    with np.errstate(all="ignore"):
        rates = np.sqrt(2 * np.maximum(0, level - potential) / inertia)
    rates = rates * (1 if experiment.system.is_lagrangian else inertia)
    misses = [energy(places, sign * rates)[is_held] - level for sign in (1, -1)]
    if is_held.sum() < 3 or not (np.abs(misses) <= 1e-6 * np.ptp(potential[is_held])).all():
        return nothing  # there is no well, or the energy is not quadratic in the rate
    is_held |= (np.convolve(is_held, [1, 1, 1], "same") > 0) & (
        potential > level
    )  # so that the loop closes
    places, rates = np.where(is_held, places, np.nan), np.where(is_held, rates, np.nan)
    state = {
        place: np.r_[places, np.nan, places[::-1]],
        partner: np.r_[rates, np.nan, -rates[::-1]],
    }
    return np.asarray(stacked(plane.formulas, known | state, state[place].shape) * plane.factors)


def _grown(ends: Ends, series: list[Array]) -> Ends:
    """Each end moved out by whole steps until the values are within, so that it seldom changes."""
    middle, reach, values = sum(ends) / 2, (ends[1] - ends[0]) / 2, np.concatenate(series)
    shares = (values[np.abs(values) < 1e100] - middle) / reach
    down, up = (
        MARGIN ** math.ceil(math.log((side * shares).max(initial=1), MARGIN) - 1e-9)
        for side in (-1, 1)
    )
    return ends[0] - reach * (down - 1), ends[1] + reach * (up - 1)
