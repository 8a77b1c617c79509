"""A channel: one column of a recording, matched with a formula of the model.

Making one drops clipped points, unwraps an angle, and checks the column's unit against the model's.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, variable, walk
from pendula.algebra.tokens import tokens_of
from pendula.algebra.translate import Expression
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import INTERNAL
from pendula.dynamics.flow import flow_of
from pendula.errors import InputError, quoted
from pendula.experiment.experiment import Experiment
from pendula.fitting.measured import signals
from pendula.recordings.series import MeasuredSeries
from pendula.recordings.units import in_si, is_unit
from pendula.simulation.run import Array

_SCALING_TOKENS = {"*", "/", "^", "**", "("}  # with one of these, a formula may change the unit


class Channel(NamedTuple):
    """One matched column.

    Attributes:
        name: The column's name.
        formula: What it measures, as the user wrote it.
        unit: SI or radians, if the recording says.
        times: In seconds, on the model's clock.
        values: The measurements, with an angle unwrapped.
        is_angle: Whether it is an angle in radians.
        node: The formula, on the expression graph.
        full_turn: By how much a whole rotation of an angle changes the formula, or 0.
        is_wrapped: Whether it may have been wrapped, so that whole rotations between it and the
            model mean nothing.
        counts_rotations: Whether the model must have made as many rotations as it has.
        spread: Its standard deviation, which is the measure of a large change in it.
        is_presumed_radians: Whether it is taken to be in rad or rad/s, as nothing says otherwise.
        assumed_unit: Any other unit that it takes from the model, for the same reason.
        clipped_count: How many points were left out because the sensor seemed to clip.
        is_rate: Whether it is a speed or an angular speed.
        may_be_length: Whether it may be a length or a speed, in a unit that is not given.
        may_be_centre: Whether its name's "_cm" may mean a centre of mass, in metres.
    """

    name: str
    formula: str
    unit: str
    times: Array
    values: Array
    is_angle: bool
    node: Node
    full_turn: float
    is_wrapped: bool
    counts_rotations: bool
    spread: float
    is_presumed_radians: bool
    assumed_unit: str
    clipped_count: int
    is_rate: bool
    may_be_length: bool
    may_be_centre: bool

    def part(self, rows: slice | NDArray[np.intp]) -> "Channel":
        """Take only these `rows`."""
        return self._replace(times=self.times[rows], values=self.values[rows])

    def residuals(self, modelled: Array, measured: Array) -> Array:
        """Give `measured` minus `modelled`, less any whole rotations that mean nothing."""
        residuals = measured - modelled
        if self.is_wrapped:
            return np.asarray(residuals - self.full_turn * np.round(residuals / self.full_turn))
        return residuals


def make_channel(
    experiment: Experiment,
    column: MeasuredSeries,
    formula: str,
    node: Node,
    own_names: Sequence[str],
    first_time: float,
) -> Channel:
    """Match a column with a formula.

    Args:
        experiment: Gives the model.
        column: The measurements, in SI units if the recording gives a unit.
        formula: What the column measures, as the user wrote it.
        node: That formula, on the expression graph.
        own_names: The names that belong to the measurement, such as an offset or a scale.
        first_time: The recording's time that becomes 0, in seconds.

    Raises:
        InputError: If either of them does not change, or their units disagree.
    """
    equations = derive(experiment.system)
    if not _depends_on_state(experiment, [node]):
        raise InputError(
            f"{quoted(formula)} does not move: it must hold a column.", key=f"match {column.name}"
        )
    # The formula's factors on the model's angles. There are none unless it is linear in them.
    angle_factors = _linear_factors(experiment, node, equations.angles)
    full_turn = _full_turn(angle_factors)
    is_wrapped = bool(full_turn) and signals.may_be_wrapped(column.values, full_turn)

    is_clipped = signals.is_clipped(column.values)
    values = column.values[~is_clipped]
    if angle_factors:
        values = _unwrapped(values, full_turn)
    spread = _spread(column.name, values, full_turn)

    angles, angular_rates = _angles_and_rates(experiment)
    as_angle = _linear_factors(experiment, node, angles)
    as_angular_rate = _linear_factors(experiment, node, angular_rates)
    is_unscaled_angle = any(_is_near_one(factor) for factor in (*as_angle, *as_angular_rate))
    # A plain angle or angular rate, in a column with no known unit, is taken to be in radians.
    is_presumed = is_unscaled_angle and not is_unit(column.written_unit)
    assumed_unit = _assumed_unit(experiment, column, formula)  # this checks the unit too
    if is_presumed:
        assumed_unit = ""

    as_rate = _linear_factors(experiment, node, equations.partners.values())
    is_rate = bool(as_rate or as_angular_rate or assumed_unit == "m/s") and not as_angle
    has_unit = column.written_unit or is_presumed or _has_own_scale(node, own_names)
    return Channel(
        name=column.name,
        formula=formula,
        unit=column.unit,
        times=column.times[~is_clipped] - first_time,
        values=values,
        is_angle=full_turn == math.tau,
        node=node,
        full_turn=full_turn,
        is_wrapped=is_wrapped,
        counts_rotations=bool(angle_factors) and not is_wrapped,
        spread=spread,
        is_presumed_radians=is_presumed,
        assumed_unit=assumed_unit,
        clipped_count=int(is_clipped.sum()),
        is_rate=is_rate,
        may_be_length=not has_unit and assumed_unit in ("", "m", "m/s"),
        may_be_centre=column.may_be_centre,
    )


def symbolic_formula(experiment: Experiment, formula: str) -> Expression:
    """Read a `formula` for SymPy. The columns of the `experiment` stay names, as do new names."""
    from pendula.algebra.formula import read_formula  # loads SymPy

    equations = derive(experiment.system)
    names = [*equations.columns, *equations.parts, *experiment.numbers]
    known = [name for name in names if not name.startswith(INTERNAL)]
    return read_formula(formula, known, free=True, coordinates=equations.shown)


def _depends_on_state(experiment: Experiment, formulas: Sequence[Node]) -> bool:
    """Say whether any of the formulas holds a variable that changes during a run."""
    state = {entry.name for entry in flow_of(experiment.system).state}
    return not state.isdisjoint(node.name for node in walk(formulas))


def _linear_factors(experiment: Experiment, formula: Node, names: Iterable[str]) -> list[Node]:
    """Give the formula's nonzero factors on these variables, or none unless it is linear."""
    derivatives = gradient(formula, [variable(name) for name in names])
    factors = [derivative for derivative in derivatives if derivative is not ZERO]
    return [] if _depends_on_state(experiment, factors) else factors


def _is_near_one(factor: Node) -> bool:
    """Say whether a factor is a number too near ±1 to be a change of unit."""
    return factor.op == "number" and 0.5 < abs(factor.value) < 2


def _has_own_scale(formula: Node, own_names: Sequence[str]) -> bool:
    """Say whether one of the measurement's own names is more than an offset in the formula.

    Own names are those that the model lacks, such as a sensor's offset or scale. An offset's
    derivative is a plain number.
    """
    derivatives = gradient(formula, [variable(name) for name in own_names])
    return any(derivative.op != "number" for derivative in derivatives)


def _full_turn(angle_factors: Sequence[Node]) -> float:
    """Give the least change that a whole rotation makes, or 0 unless every factor is a number.

    `angle_factors` are a matched formula's factors on the model's angles.
    """
    if angle_factors and all(factor.op == "number" for factor in angle_factors):
        return math.tau * min(abs(factor.value) for factor in angle_factors)
    return 0.0


def _unwrapped(values: Array, full_turn: float) -> Array:
    """Unwrap an angle if it seems wrapped. A `full_turn` of 0 means that its scale is unknown."""
    if full_turn:
        if signals.may_be_wrapped(values, full_turn):
            return signals.unwrap(values, full_turn)
        return values
    for candidate in (math.tau, 360.0):  # radians or degrees, if it nearly fills that range
        fits_within = signals.may_be_wrapped(values, candidate)
        if fits_within and not signals.may_be_wrapped(values, 0.8 * candidate):
            values = signals.unwrap(values, candidate)
    return values


def _spread(name: str, values: Array, full_turn: float) -> float:
    """Give the standard deviation without spikes, but for an angle at most a radian.

    `full_turn` is a whole rotation in the column's unit, or 0 if that is not known or it is no
    angle. A column that does not change is refused by its `name`.
    """
    spread = float(values[~signals.is_spike(values)].std())
    if full_turn:
        spread = min(spread, full_turn / math.tau)
    if not spread > 1e-14 * np.abs(values).max():
        raise InputError(f"The column {quoted(name)} does not change, so it has no motion to fit.")
    return spread


def _model_unit(experiment: Experiment, name: str) -> str:
    """Give the unit with which the model labels a column, or ""."""
    _, unit = experiment.labels.get(name, ("", ""))
    return unit


def _angles_and_rates(experiment: Experiment) -> tuple[list[str], list[str]]:
    """List the model's columns that are in radians, and those in radians a second.

    A coordinate with no unit counts as an angle if its sine or cosine is taken.
    """
    equations = derive(experiment.system)
    in_sines = {node.args[0].name for node in walk(equations.formulas) if node.op in ("sin", "cos")}
    unlisted = [
        name for name in equations.shown if name in in_sines and not _model_unit(experiment, name)
    ]
    angles = list(dict.fromkeys([*equations.angles, *unlisted]))
    if equations.system.momenta:  # then an angle's partner is no rate
        return angles, []
    rates = [equations.partners[name] for name in angles if name in equations.partners]
    for attitude in equations.system.attitudes:
        rates += [spin.name for spin in attitude.spin]
    return angles, rates


def _assumed_unit(experiment: Experiment, column: MeasuredSeries, formula: str) -> str:
    """Give the model's unit if the recording has none, and the formula is one unscaled column.

    Raises:
        InputError: If the recording gives a unit that disagrees with the formula.
    """
    equations = derive(experiment.system)
    tokens = {token.text for token in tokens_of(formula)}
    names = tokens.intersection(equations.columns)
    if len(names) != 1:
        return ""
    (name,) = names
    unit = "rad" if name in equations.angles else _model_unit(experiment, name)
    if tokens & _SCALING_TOKENS:
        if in_si(unit).factor == 1:
            _check_not_converted_twice(experiment, column, formula, name)
        return ""
    if is_unit(column.written_unit):
        _check_same_unit(column, name, unit)
        return ""
    return "" if column.written_unit == unit else unit


def _check_not_converted_twice(
    experiment: Experiment, column: MeasuredSeries, formula: str, name: str
) -> None:
    """Refuse a formula that converts `name` to the unit which reading has already undone.

    A column in degrees is turned into radians as it is read, so "theta*180/pi" would be wrong.
    `name` is the model's column in the formula, and `column.factor` is what reading multiplied by.
    """
    if column.factor == 1:
        return
    expression = symbolic_formula(experiment, formula)
    symbol = next((symbol for symbol in expression.free_symbols if str(symbol) == name), None)
    if symbol is None:
        return
    factor = expression.diff(symbol)
    if factor.is_number and math.isclose(abs(float(factor)) * column.factor, 1, rel_tol=0.01):
        raise InputError(
            f"The column {quoted(column.name)} is converted from {column.written_unit} to "
            f"{column.unit} as it is read, so leave that factor out of {quoted(formula)}."
        )


def _check_same_unit(column: MeasuredSeries, name: str, unit: str) -> None:
    """Refuse a column that is read in another unit than the `unit` of the model's `name`."""
    conversion = in_si(unit)
    is_same_quantity = conversion.symbol == column.unit
    if not is_unit(unit) or (is_same_quantity and conversion.factor == 1):
        return
    scale = f"{conversion.factor:.10g}" if is_same_quantity else "s"
    raise InputError(
        f"The column {quoted(column.name)} is read in {column.unit}, but {name} is in {unit}. "
        "Scale it in the formula, by a number or by a free name, "
        f'as in "{column.name}={scale}*{name}".'
    )
