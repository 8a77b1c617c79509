"""Further orbits for a section: starts that lie on it and have the experiment's energy."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.algebra.calculus import differential, gradient
from pendula.algebra.graph import ONE, ZERO, stacked, substitute, variable
from pendula.algebra.magnitude import magnitude
from pendula.algebra.newton import newton
from pendula.analysis.energy import start_energy
from pendula.analysis.section import Section
from pendula.dynamics.constraints.assembly import assembler_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, unknown, within
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number, Values
from pendula.simulation.run import Array

ROUNDING = 1e-11
GUESSES = 10


def listed_orbits(experiment: Experiment) -> list[Experiment]:
    """Those in [section], after the experiment's own if that is not one of them."""
    plain = replace(experiment.with_target_kept(), snapshot=None)
    with within("starts"):
        for name in {
            name for start in experiment.section.starts for name in start
        } - experiment.start.keys():
            raise unknown("start value", name, experiment.start)
        orbits = [plain.changed(start) for start in experiment.section.starts]
    return orbits if any(each.values == plain.values for each in orbits) else [experiment, *orbits]


def starts_of(orbits: Iterable[Experiment]) -> list[Values]:
    """As [section] lists them."""
    return [{name: orbit.values[name] for name in orbit.start} for orbit in orbits]


def _starts(
    experiment: Experiment,
    section: Section,
    axes: tuple[str, str],
    points: Array,
    level: float | None = None,
) -> list[Experiment | None]:
    """For each row of `points`, with the energy `level` or else its own. The rest of the start changes little."""
    equations, start = derive(experiment.system), experiment.start
    if not start.keys() >= set(axes):
        raise InputError("An orbit can be added only where both axes are coordinates or rates.")
    free = [name for name in start if name not in axes]
    known = {
        **experiment.parameters,
        "t": 0.0,
        **dict(zip(axes, points.T[:, :, None], strict=True)),
    }
    if section.is_stroboscopic or not free:  # a drive keeps no energy
        rest, found = (
            np.array([[start[name] for name in free]] * len(points)),
            np.ones(len(points), bool),
        )
    else:
        column = equations.columns[section.name]
        (speed,) = differential([column], {**equations.free_slopes, TIME: ONE})
        wanted = {0: column, 1: equations.energy, 2: speed}
        at_start = equations.start | dict.fromkeys(equations.contact_modes, ZERO)
        column, energy, speed = substitute(wanted, at_start).values()
        misses = [
            column - section.value,
            energy - (start_energy(experiment) if level is None else level),
        ]
        misses += assembler_of(experiment.system).formulas if experiment.system.is_tied else []
        outputs = [
            entry for miss in misses for entry in (miss, *gradient(miss, [*map(variable, free)]))
        ]
        units = np.array([experiment.scales.units.get(name, 1.0) for name in free])
        sizes = stacked(map(magnitude, misses), defaultdict(lambda: 1.0, experiment.scales.typical))

        def at(guesses: Array) -> dict[str, Any]:
            return known | dict(zip(free, np.moveaxis(guesses * units, -1, 0), strict=True))

        def rows_at(guesses: Array) -> Array:
            rows = stacked(outputs, at(guesses), guesses.shape[:2]).reshape(
                *guesses.shape[:2], len(misses), -1
            )
            return np.asarray(rows * [1, *units] / np.where(sizes > 0, sizes, 1)[:, None])

        is_tied = experiment.system.is_tied  # and so may fit together in several ways, far apart
        spreads = np.geomspace(0.05, 5, GUESSES * (4 if is_tied else 1))[:, None]
        spreads = spreads * [
            0.2 if name in equations.coordinate_names and not is_tied else 1 for name in free
        ]
        guesses = spreads * np.random.default_rng(0).normal(size=(len(points), *spreads.shape))
        guesses += [section.value if name == section.name else start[name] for name in free] / units
        with np.errstate(all="ignore"):
            guesses, _ = newton(rows_at, guesses, 40)
            rows = np.abs(rows_at(guesses))
            is_met = (rows[..., 0] < 1e-12 * (1 + rows[..., 1:].sum(axis=-1))).all(axis=-1)
            speeds = np.where(
                is_met,
                np.nan_to_num(stacked([speed], at(guesses), is_met.shape)[..., 0]),
                -math.inf,
            )
        rest, found = (
            guesses[np.arange(len(points)), speeds.argmax(axis=1)] * units,
            speeds.max(axis=1) > 0,
        )
        if section.name in free:
            rest[:, free.index(section.name)] = section.value  # and not a rounding away from it

    def built(values: Array) -> Experiment | None:
        try:
            return replace(experiment, snapshot=None).changed(
                dict(zip([*axes, *free], values.tolist(), strict=True))
            )
        except InputError:
            return None

    return [
        built(np.append(*pair)) if is_found else None
        for *pair, is_found in zip(points, rest, found, strict=True)
    ]


def orbit_through(
    experiment: Experiment, section: Section, axes: tuple[str, str], point: Array
) -> Experiment:
    (found,) = _starts(experiment, section, axes, np.array([point], np.float64))
    if found is None:
        raise InputError("No orbit of this energy crosses the section there.")
    return found


def without_rounding(experiment: Experiment, start: Values) -> Experiment:
    """From a start that was computed, with 0 for what is only rounding beside its variable's size."""
    sizes = experiment.scales.sizes
    return experiment.changed(
        {
            name: 0.0 if abs(value) < ROUNDING * sizes.get(name, 0) else value
            for name, value in start.items()
        }
    )


def orbit_with_energy(
    experiment: Experiment, section: Section, axes: tuple[str, str], energy: float
) -> Experiment:
    """Through the start's own point of the section if it can be, and else through the middle of those that can."""
    own, (low, high) = (
        np.array([experiment.start[name] for name in axes]),
        _sliders(experiment, axes),
    )
    if found := _starts(experiment, section, axes, own[None], energy)[0]:
        return found
    reaches = (
        np.geomspace(1, 1e-3, 48)[:, None]
        * (high - low)
        / 2
        * np.random.default_rng(0).uniform(-1, 1, (48, 2))
    )
    points = np.vstack(
        [own * (1, 0) + reaches, reaches]
    )  # the second axis is usually a rate, which costs energy
    starts = _starts(experiment, section, axes, points, energy)
    points, orbits = (
        points[[each is not None for each in starts]] / (high - low),
        [each for each in starts if each],
    )
    if not orbits:
        raise InputError("No orbit of that energy was found to cross the section.")
    return orbits[int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]


def _sliders(experiment: Experiment, axes: tuple[str, str]) -> Array:
    """Their low ends, and their high ends."""
    declared = [experiment.declared.get(name) for name in axes]
    return np.array(
        [each.slider if isinstance(each, Number) and each.slider else (-1, 1) for each in declared]
    ).T


def spread_orbits(
    experiment: Experiment, section: Section, axes: tuple[str, str], drawn: Array, count: int
) -> list[Experiment]:
    """Orbits that start as far as they can from each other and from the points already `drawn`."""
    low, high = _sliders(experiment, axes)
    drawn = drawn if len(drawn) else np.array([(low + high) / 2])
    # The energy may allow much less than the sliders do, or somewhat more.
    random = np.random.default_rng(len(drawn))
    reaches = np.repeat([2, 1, 0.5, 0.2, 0.05], 32)[:, None] * (high - low) / 2
    points = drawn.mean(axis=0) + reaches * random.uniform(-1, 1, reaches.shape)
    if section.is_stroboscopic or len(experiment.start) == 2:
        points = random.uniform(low, high, points.shape)
    angles = np.isin(axes, derive(experiment.system).angles) & experiment.scene.is_periodic
    points = np.where(angles, wrapped_to_pi(points), points)
    starts = _starts(experiment, section, axes, points)
    points, orbits = (
        points[[each is not None for each in starts]],
        [each for each in starts if each],
    )
    chosen: list[Experiment] = []
    scale = np.ptp(np.vstack([points, drawn]), axis=0) + 1e-300
    room = np.linalg.norm(
        (points[:, None] - drawn[:: 1 + len(drawn) // 2000]) / scale, axis=-1
    ).min(axis=1)
    for _ in range(min(count, len(orbits))):
        best = int(room.argmax())
        chosen.append(orbits[best])
        room = np.minimum(room, np.linalg.norm((points - points[best]) / scale, axis=-1))
    return chosen
