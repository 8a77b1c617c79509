"""Further orbits for a section: starts that lie on it and have the experiment's energy."""

import math
from dataclasses import replace

import numpy as np

from pendula.algebra.angles import principal
from pendula.algebra.calculus import differential, jacobian
from pendula.algebra.graph import ONE, evaluate, substitute, variable
from pendula.analysis.section import Section
from pendula.errors import InputError
from pendula.mechanics.equations import TIME, derive
from pendula.mechanics.values import Number
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array

GUESSES = 10


def _starts(experiment: Experiment, section: Section, axes: tuple[str, str], points: Array) -> list[Experiment | None]:
    """For each row of `points`. Newton's method changes the rest of the start as little as it can."""
    equations, start = derive(experiment.system), experiment.start
    if not start.keys() >= set(axes):
        raise InputError("An orbit can be added only where both axes are coordinates or rates.")
    free = [name for name in start if name not in axes]
    known = {**experiment.parameters, "t": 0.0, **dict(zip(axes, points.T[:, :, None], strict=True))}
    if section.is_stroboscopic or not free:  # a drive keeps no energy
        rest, found = np.array([[start[name] for name in free]] * len(points)), np.ones(len(points), bool)
    else:
        column = equations.columns[section.name]
        flow = dict(zip([*equations.q, *equations.v, TIME], [*equations.v, *equations.accelerations, ONE], strict=True))
        wanted = dict(enumerate([column, equations.energy, *differential([column], flow)]))
        column, energy, speed = substitute(wanted, equations.start).values()
        misses = [column - section.value, energy - float(evaluate([energy], {**experiment.parameters, "t": 0})[0])]
        outputs = [*misses, speed, *(slope for row in jacobian(misses, [*map(variable, free)]) for slope in row)]

        spreads = np.geomspace(0.05, 5, GUESSES)[:, None] * [name.endswith("_dot") or 0.2 for name in free]
        guesses = spreads * np.random.default_rng(0).normal(size=(len(points), GUESSES, len(free)))
        guesses += [section.value if name == section.name else start[name] for name in free]
        for _ in range(40):
            at = known | dict(zip(free, np.moveaxis(guesses, -1, 0), strict=True))
            results = np.stack([np.broadcast_to(each, guesses.shape[:2]) for each in evaluate(outputs, at)], axis=-1)
            usable = np.clip(np.nan_to_num(results), -1e50, 1e50)
            slopes = usable[..., 3:].reshape(*guesses.shape[:2], 2, -1)
            guesses -= (np.linalg.pinv(slopes, 1e-12) @ usable[..., :2, None])[..., 0]
        if section.name in free:
            guesses[..., free.index(section.name)] = section.value  # and not a rounding away from it
        with np.errstate(invalid="ignore"):
            scale = 1 + np.abs(slopes).sum(axis=-1)
            speeds = np.where((np.abs(results[..., :2]) < 1e-12 * scale).all(axis=-1), usable[..., 2], -math.inf)
        rest, found = guesses[np.arange(len(points)), speeds.argmax(axis=1)], speeds.max(axis=1) > 0

    def built(values: Array) -> Experiment | None:
        try:
            return replace(experiment, snapshot=None).changed(dict(zip([*axes, *free], values.tolist(), strict=True)))
        except InputError:
            return None

    return [built(np.append(*pair)) if is_found else None for *pair, is_found in zip(points, rest, found, strict=True)]


def orbit_through(experiment: Experiment, section: Section, axes: tuple[str, str], point: Array) -> Experiment:
    (found,) = _starts(experiment, section, axes, np.array([point], np.float64))
    if found is None:
        raise InputError("No orbit of this energy crosses the section there.")
    return found


def spread_orbits(
    experiment: Experiment, section: Section, axes: tuple[str, str], drawn: Array, count: int
) -> list[Experiment]:
    """Orbits that start as far as they can from each other and from the points already `drawn`."""
    declared = [experiment.declared.get(name) for name in axes]
    low, high = np.array([each.slider if isinstance(each, Number) and each.slider else (-1, 1) for each in declared]).T
    drawn = drawn if len(drawn) else np.array([(low + high) / 2])
    # The energy may allow much less than the sliders do, or somewhat more.
    random = np.random.default_rng(len(drawn))
    reaches = np.repeat([2, 1, 0.5, 0.2, 0.05], 32)[:, None] * (high - low) / 2
    points = drawn.mean(axis=0) + reaches * random.uniform(-1, 1, reaches.shape)
    if section.is_stroboscopic or len(experiment.start) == 2:
        points = random.uniform(low, high, points.shape)
    angles = np.isin(axes, derive(experiment.system).angles) & experiment.scene.is_periodic
    points = np.where(angles, principal(points), points)
    starts = _starts(experiment, section, axes, points)
    points, orbits = points[[each is not None for each in starts]], [each for each in starts if each]
    chosen: list[Experiment] = []
    scale = np.ptp(np.vstack([points, drawn]), axis=0) + 1e-300
    room = np.linalg.norm((points[:, None] - drawn[:: 1 + len(drawn) // 2000]) / scale, axis=-1).min(axis=1)
    for _ in range(min(count, len(orbits))):
        best = int(room.argmax())
        chosen.append(orbits[best])
        room = np.minimum(room, np.linalg.norm((points - points[best]) / scale, axis=-1))
    return chosen
