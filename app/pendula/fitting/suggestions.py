"""What a new recording's columns plainly measure, and which values are worth fitting."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.points import with_zero_defaults
from pendula.dynamics.probe import probe_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.fitting.limits import limits_of
from pendula.fitting.matches import Match, measurable, with_matches
from pendula.model.values import INPUTS, START
from pendula.recordings.columns import Column
from pendula.recordings.headings import folded, split_unit_suffix
from pendula.recordings.recording import Recording
from pendula.recordings.units import in_si
from pendula.simulation.run import Array

MOST_FREE, PROBES = 8, 40
ROUND = 0.03  # of a track's extent. One that keeps this near a circle is an arc of it.
_ANGLE = re.compile(r"(angle|angulo|ángulo|angolo|winkel|hoek|theta|phi|angularposition)\d*")

Suggestion = tuple[
    dict[str, Match], dict[str, float]
]  # by column, and the measurement's own values


def suggested(experiment: Experiment, recording: Recording) -> Experiment:
    """With no match at all, if none is plain or a run is still to be chosen."""
    columns = [
        each for each in measurable(recording, experiment.fit) if np.isfinite(each.values).any()
    ]
    ways = (
        (_by_name, _by_track, _by_angle, _by_rate)
        if experiment.fit.run or not recording.runs
        else ()
    )
    matches, values = next(
        (found for way in ways if (found := way(experiment, columns))[0]), ({}, {})
    )
    experiment = with_matches(
        experiment.changed(fit={"free": worth_fitting(experiment), "values": {}}), matches
    )
    return experiment.changed(fit={"values": values})


def _by_name(experiment: Experiment, columns: Sequence[Column]) -> Suggestion:
    """Columns that are called as coordinates are."""
    names = {name.lower(): name for name in derive(experiment.system).coordinate_names}
    stems = {each.name: split_unit_suffix(each.own_name)[0].lower() for each in columns}
    found = {names[stem]: column for column, stem in reversed(stems.items()) if stem in names}
    return {found[name]: Match(name) for name in names.values() if name in found}, {}


def _by_track(experiment: Experiment, columns: Sequence[Column]) -> Suggestion:
    """A video's x and y, as a body's place across and up, seen from somewhere else and perhaps in pixels."""
    equations, by_stem = (
        derive(experiment.system),
        {folded(split_unit_suffix(each.own_name)[0]): each for each in columns},
    )
    named = equations.columns | equations.parts
    ups = {
        x: [re.sub(r"x(?=\d*$)", axis, x) for axis in "zy"]
        for x in named
        if re.fullmatch(r"x\d*|\w+_x", x)
    }
    pairs = [(x, z if z in named else y) for x, (z, y) in ups.items() if z in named or y in named]
    if not (pairs and "x" in by_stem and "y" in by_stem):
        return {}, {}
    track = by_stem["x"], by_stem["y"]
    points = np.column_stack([each.values * in_si(each.unit).factor for each in track])
    circle = _circle(points := points[np.isfinite(points).all(axis=1)])
    across, up = pairs[0] if circle else pairs[-1]
    x0, y0, scale = (_unused(name, [*named, *experiment.values]) for name in ("x0", "y0", "s"))
    factor = "" if all(in_si(each.unit).symbol == "m" for each in track) else f"{scale}*"
    is_upturned = bool(
        factor and circle and points[:, 1].mean() > circle[1]
    )  # a picture's rows count downwards
    formulas = f"{x0} + {factor}{across}", f"{y0} {'-' if is_upturned else '+'} {factor}{up}"
    values = {x0: circle[0], y0: circle[1]} if circle else {}
    start = with_zero_defaults(probe_of(experiment.system).started(experiment.parameters))
    if (
        circle
        and factor
        and (reach := float(np.hypot(*stacked([named[across], named[up]], start))))
    ):
        values[scale] = circle[2] / reach
    return {
        column.name: Match(formula) for column, formula in zip(track, formulas, strict=True)
    }, values


def _circle(points: Array) -> tuple[float, float, float] | None:
    """Its centre and radius, if the points lie on one."""
    if len(points) < 8 or not (extent := np.ptp(points, axis=0).max()):
        return None
    middle = points.mean(axis=0)
    near = (points - middle) / extent
    centre = np.linalg.lstsq(
        np.column_stack([2 * near, np.ones(len(near))]), (near**2).sum(axis=1)
    )[0][:2]
    radii = np.linalg.norm(near - centre, axis=1)
    if radii.std() > min(ROUND, near.std(axis=0).min() / 2):
        return None
    x, y = (middle + extent * centre).tolist()
    return x, y, float(extent * radii.mean())


def _by_angle(experiment: Experiment, columns: Sequence[Column]) -> Suggestion:
    """Angles in their order. One that swings about some other zero, as an encoder's may, has an offset."""
    equations, found = derive(experiment.system), {}
    angles = [
        each for each in columns
        if in_si(each.unit).symbol == "rad" or _ANGLE.fullmatch(folded(split_unit_suffix(each.own_name)[0]))
    ]  # fmt: skip
    for column, name in zip(
        angles, [each for each in equations.angles if each in equations.shown], strict=False
    ):
        if name in experiment.values and len(angles) <= len(equations.angles):
            low, high = np.nanquantile(column.values, [0.02, 0.98])
            offset = f"{_unused(f'{name}_zero', [*experiment.values])} + " * bool(low * high > 0)
            found[column.name] = Match(offset + name)
    return found, {}


def _by_rate(experiment: Experiment, columns: Sequence[Column]) -> Suggestion:
    """A gyroscope's liveliest axis. Its size, which is never negative, is no axis."""
    equations = derive(experiment.system)
    rates = [equations.partners[name] for name in equations.angles if name in equations.partners]
    axes = [
        each
        for each in columns
        if in_si(each.unit).symbol == "rad/s" and np.nanmin(each.values) < 0
    ]
    if not (rates and axes and experiment.system.is_lagrangian):
        return {}, {}
    return {max(axes, key=lambda each: np.nanstd(each.values)).name: Match(rates[0])}, {}


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def fittable(experiment: Experiment) -> list[str]:
    """The model's parameters that the motion follows smoothly."""
    found = []
    for name in experiment.axis_names:
        with suppress(InputError):
            if name not in (*experiment.start, "hand") and experiment.declared[name].applies(
                experiment.values
            ):
                limits_of(experiment, name)
                found.append(name)
    return found


@np.errstate(all="ignore")
def worth_fitting(experiment: Experiment) -> list[str]:
    """Those that change the equations in a way that no earlier one does: lengths, masses, then the rest.

    Gravity is taken as known, and so is the last mass, since motion shows only ratios.
    """
    equations, scales, declared = derive(experiment.system), experiment.scales, experiment.declared
    known = {START, INPUTS, *([declared["controller"].group] if experiment.loop else [])}
    names = [
        name for name in fittable(experiment) if name != "g" and declared[name].group not in known
    ]
    names = [
        name
        for name in names
        if [name] != [each for each in names if declared[each].unit == "kg"][-1:]
    ]
    names.sort(key=lambda name: (declared[name].unit != "m", declared[name].unit != "kg"))
    point, random = (
        probe_of(experiment.system).started(experiment.parameters),
        np.random.default_rng(0),
    )
    probes = {
        name: point[name] + scales.reach(name) * random.uniform(-0.5, 0.5, PROBES)
        for name in scales.sizes
    }
    point = {**scales.typical, **point, **probes, "t": scales.time * random.uniform(0, 20, PROBES)}

    def slopes(**changes: float) -> Array:
        return stacked(
            equations.free_slopes.values(), with_zero_defaults(point | changes), (PROBES,)
        )

    sizes, kept = np.nanmax(np.abs(slopes()), axis=0), dict[str, Array]()
    for name in names:
        step = 1e-4 * (abs(value := experiment.values[name]) or 1)
        change = slopes(**{name: value + step}) - slopes(**{name: value - step})
        effect = np.nan_to_num(change / sizes, posinf=0, neginf=0).ravel()
        new = effect - sum((effect @ each) * each for each in kept.values())
        if np.linalg.norm(new) > max(1e-3 * np.linalg.norm(effect), 1e-10):
            kept[name] = new / np.linalg.norm(new)
    return [name for name in declared if name in list(kept)[:MOST_FREE]]
