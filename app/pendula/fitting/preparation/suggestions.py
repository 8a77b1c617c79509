"""What a new recording's columns plainly measure, and which values are worth fitting."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.dynamics.points import with_zero_defaults
from pendula.dynamics.probe import probe_of
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.start import start_setters
from pendula.fitting.optimisation.limits import limits_of
from pendula.fitting.preparation.matches import ColumnMatch, measurable_columns, with_matches
from pendula.model.values import INPUTS, START
from pendula.recordings.columns import Column
from pendula.recordings.headings import folded, split_unit_suffix
from pendula.recordings.recording import Recording
from pendula.recordings.units import in_si
from pendula.simulation.run import Array

MAX_SUGGESTED_FREE = 8
PROBES = 40  # random states at which a value's effect is looked at
CIRCLE_TOLERANCE = 0.03  # of the points' extent: points this near a circle are an arc of it

_ANGLE_NAME = re.compile(r"(angle|angulo|ángulo|angolo|winkel|hoek|theta|phi|angularposition)\d*")
_X_NAME = re.compile(r"x\d*|\w+(?<!_force)(?<!_moment)_x")  # as in x, x2 and bob_x


class _Suggestion(NamedTuple):
    """Matches by their columns' names, and guesses for the own names in their formulas."""

    matches: dict[str, ColumnMatch]
    own_values: dict[str, float]


class _Circle(NamedTuple):
    x: float
    y: float
    radius: float


def suggest_fit(experiment: Experiment, recording: Recording) -> Experiment:
    """Give an `experiment` the matches and the free names that suit a `recording`.

    It gets no matches if none is plain, or if one of several runs is still to be chosen.
    """
    measurable = measurable_columns(recording, experiment.fit)
    columns = [column for column in measurable if np.isfinite(column.values).any()]
    suggestion = _Suggestion({}, {})
    if experiment.fit.run or not recording.runs:
        for matcher in _MATCHERS:
            suggestion = matcher(experiment, columns)
            if suggestion.matches:
                break
    experiment = experiment.changed(fit={"free": names_worth_fitting(experiment), "values": {}})
    experiment = with_matches(experiment, suggestion.matches)
    return experiment.changed(fit={"values": suggestion.own_values})


def _stem(column: Column) -> str:
    """Give a column's name without its run, and without a unit such as "_cm" at its end."""
    return split_unit_suffix(column.own_name)[0]


def _unused_name(name: str, taken: Collection[str]) -> str:
    """Add underscores to a name until it is not taken."""
    while name in taken:
        name += "_"
    return name


def _match_by_name(experiment: Experiment, columns: Sequence[Column]) -> _Suggestion:
    """Match each coordinate with the first column that has its name, in either case."""
    coordinates = {name.lower(): name for name in derive(experiment.system).coordinate_names}
    matches = {}
    for lower_case, name in coordinates.items():
        namesakes = [column for column in columns if _stem(column).lower() == lower_case]
        if namesakes:
            matches[namesakes[0].name] = ColumnMatch(name)
    return _Suggestion(matches, {})


def _match_position(experiment: Experiment, columns: Sequence[Column]) -> _Suggestion:
    """Match x and y from a video with a body's position, with offsets and for pixels a scale."""
    equations = derive(experiment.system)
    formulas = equations.columns | equations.parts
    positions = _position_pairs(formulas)
    by_stem = {folded(_stem(column)): column for column in columns}
    if not (positions and "x" in by_stem and "y" in by_stem):
        return _Suggestion({}, {})
    measured = [by_stem["x"], by_stem["y"]]
    points = np.column_stack([column.values * in_si(column.unit).factor for column in measured])
    points = points[np.isfinite(points).all(axis=1)]
    circle = _fit_circle(points)
    # In a chain, only the first body goes round a circle. Otherwise the last is the likeliest.
    across, up = positions[0] if circle else positions[-1]

    taken = [*formulas, *experiment.values]
    x0 = _unused_name("x0", taken)
    y0 = _unused_name("y0", taken)
    scale = _unused_name("s", taken)
    needs_scale = any(in_si(column.unit).symbol != "m" for column in measured)
    own_values = {}
    y_sign = "+"
    if circle:
        own_values = {x0: circle.x, y0: circle.y}
    if circle and needs_scale:
        if points[:, 1].mean() > circle.y:  # a picture's rows count downwards
            y_sign = "-"
        start = with_zero_defaults(probe_of(experiment.system).start_point(experiment.parameters))
        model_radius = float(np.hypot(*stacked([formulas[across], formulas[up]], start)))
        if model_radius:
            own_values[scale] = circle.radius / model_radius

    factor = f"{scale}*" if needs_scale else ""
    matches = {
        by_stem["x"].name: ColumnMatch(f"{x0} + {factor}{across}"),
        by_stem["y"].name: ColumnMatch(f"{y0} {y_sign} {factor}{up}"),
    }
    return _Suggestion(matches, own_values)


def _position_pairs(names: Collection[str]) -> list[tuple[str, str]]:
    """Pair each name of an x with that of the same body's z, or failing that its y."""
    pairs = []
    for name in names:
        if not _X_NAME.fullmatch(name):
            continue
        for axis in "zy":
            partner = re.sub(r"x(?=\d*$)", axis, name)
            if partner in names:
                pairs.append((name, partner))
                break
    return pairs


def _fit_circle(points: Array) -> _Circle | None:
    """Give the circle on which rows of x and y lie, or None if they lie on none."""
    if len(points) < 8:
        return None
    extent = np.ptp(points, axis=0).max()
    if not extent:
        return None
    mean = points.mean(axis=0)
    scaled = (points - mean) / extent
    # For the centre c, |p|² = 2 p·c + constant, which is linear.
    matrix = np.column_stack([2 * scaled, np.ones(len(scaled))])
    centre = np.linalg.lstsq(matrix, (scaled**2).sum(axis=1))[0][:2]
    radii = np.linalg.norm(scaled - centre, axis=1)
    # A straight line is near a huge circle too, so the arc must bend by more than its scatter.
    if radii.std() > min(CIRCLE_TOLERANCE, scaled.std(axis=0).min() / 2):
        return None
    x, y = (mean + extent * centre).tolist()
    return _Circle(x, y, float(extent * radii.mean()))


def _is_angle(column: Column) -> bool:
    """Say whether a column is an angle, by its unit or by its name."""
    return in_si(column.unit).symbol == "rad" or bool(_ANGLE_NAME.fullmatch(folded(_stem(column))))


def _match_angles(experiment: Experiment, columns: Sequence[Column]) -> _Suggestion:
    """Match the angles in their order. One that never passes 0, as an encoder's, gets an offset."""
    equations = derive(experiment.system)
    angle_columns = [column for column in columns if _is_angle(column)]
    if len(angle_columns) > len(equations.angles):
        return _Suggestion({}, {})
    angles = [name for name in equations.angles if name in equations.shown]
    matches = {}
    for column, name in zip(angle_columns, angles, strict=False):
        if name not in experiment.values:
            continue
        # If nearly all its values have one sign, its zero is not the model's.
        low, high = np.nanquantile(column.values, [0.02, 0.98])
        if low * high > 0:
            offset = _unused_name(f"{name}_zero", experiment.values)
            matches[column.name] = ColumnMatch(f"{offset} + {name}")
        else:
            matches[column.name] = ColumnMatch(name)
    return _Suggestion(matches, {})


def _match_gyroscope(experiment: Experiment, columns: Sequence[Column]) -> _Suggestion:
    """Match the first angle's rate with the gyroscope's axis that moves most."""
    equations = derive(experiment.system)
    rates = [equations.partners[name] for name in equations.angles if name in equations.partners]
    angular_speeds = [column for column in columns if in_si(column.unit).symbol == "rad/s"]
    # A column that is never negative is the magnitude, and no axis.
    axes = [column for column in angular_speeds if np.nanmin(column.values) < 0]
    if not (rates and axes) or experiment.system.momenta:
        return _Suggestion({}, {})
    liveliest = max(axes, key=lambda column: np.nanstd(column.values))
    return _Suggestion({liveliest.name: ColumnMatch(rates[0])}, {})


# The first of these that matches any column is used.
_MATCHERS = (_match_by_name, _match_position, _match_angles, _match_gyroscope)


def fittable(experiment: Experiment) -> list[str]:
    """List the parameters of an `experiment` with which its motion changes smoothly."""
    names = []
    for name in experiment.axis_names:
        # "hand" is the push of the arrow keys, which is no part of the model.
        if name in experiment.start or name == "hand":
            continue
        with suppress(InputError):
            if experiment.declared[name].applies(experiment.values):
                limits_of(experiment, name)  # this refuses one that cannot be fitted
                names.append(name)
    return names


@np.errstate(all="ignore")
def names_worth_fitting(experiment: Experiment) -> list[str]:
    """List the parameters of an `experiment` that each change its equations in a new way.

    Gram-Schmidt orthogonalisation of their effects finds those that earlier ones can imitate.
    """
    equations = derive(experiment.system)
    point = _random_states(experiment)

    def right_hand_side(changes: dict[str, float]) -> Array:
        carried = experiment.carried(changes)
        moved = point | {name: carried[name] for name in carried if name not in experiment.start}
        return stacked(equations.free_rhs.values(), with_zero_defaults(moved), (PROBES,))

    sizes = np.nanmax(np.abs(right_hand_side({})), axis=0)
    basis: dict[str, Array] = {}  # by name, the unit vector of what that parameter adds
    for name in _candidates_to_fit(experiment):
        value = experiment.values[name]
        step = 1e-4 * (abs(value) or 1)
        change = right_hand_side({name: value + step}) - right_hand_side({name: value - step})
        effect = np.nan_to_num(change / sizes, posinf=0, neginf=0).ravel()
        new_part = effect - sum((effect @ vector) * vector for vector in basis.values())
        if np.linalg.norm(new_part) > max(1e-3 * np.linalg.norm(effect), 1e-10):
            basis[name] = new_part / np.linalg.norm(new_part)
    chosen = list(basis)[:MAX_SUGGESTED_FREE]
    # The start is always fitted, and so are the values that set nothing else, such as a speed.
    chosen += start_setters(experiment) - experiment.followers.keys()
    return [name for name in experiment.declared if name in chosen]


def _candidates_to_fit(experiment: Experiment) -> list[str]:
    """List the parameters that are likely to be unknown: lengths, masses, and then the rest.

    Gravity is taken as known. So is the last mass, since motion shows only ratios of masses.
    """
    declared = experiment.declared
    known_groups = {START, INPUTS}
    if experiment.loop:
        known_groups.add(declared["controller"].group)
    names = [
        name
        for name in fittable(experiment)
        if name != "g" and declared[name].group not in known_groups
        if name not in experiment.followers
    ]
    lengths = [name for name in names if declared[name].unit == "m"]
    masses = [name for name in names if declared[name].unit == "kg"]
    others = [name for name in names if declared[name].unit not in ("m", "kg")]
    return [*lengths, *masses[:-1], *others]


def _random_states(experiment: Experiment) -> dict[str, Array | float]:
    """Give every parameter, with arrays of random times and of states near the start."""
    scales = experiment.scales
    random = np.random.default_rng(0)
    start = probe_of(experiment.system).start_point(experiment.parameters)
    states = {
        name: start[name] + scales.reach(name) * random.uniform(-0.5, 0.5, PROBES)
        for name in scales.sizes
    }
    times = scales.time * random.uniform(0, 20, PROBES)
    return {**scales.typical, **start, **states, "t": times}
