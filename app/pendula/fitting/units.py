"""A column that is matched with one of the model's, so that their units must agree."""

import math

from pendula.algebra.formula import read_formula
from pendula.algebra.graph import walk
from pendula.algebra.tokens import tokens_of
from pendula.algebra.translate import Expression
from pendula.dynamics.derivation import derive
from pendula.errors import InputError, quoted
from pendula.experiment.experiment import Experiment
from pendula.recordings.series import MeasuredSeries
from pendula.recordings.units import in_si, is_unit


def assumed_unit(experiment: Experiment, measured: MeasuredSeries, formula: str) -> str:
    """The model's, if the recording gives none. Raises InputError if it gives another."""
    words, equations = {each.text for each in tokens_of(formula)}, derive(experiment.system)
    if len(names := words.intersection(equations.columns)) != 1:
        return ""
    name, column = names.pop(), f"The column {quoted(measured.name)}"
    unit = "rad" if name in equations.angles else experiment.labels.get(name, ("", ""))[1]
    own = in_si(unit)
    if words & {"*", "/", "^", "**", "("}:
        is_converted = measured.factor != 1 and own.factor == 1
        if is_converted and math.isclose(
            _scale(experiment, formula, name) * measured.factor, 1, rel_tol=0.01
        ):
            raise InputError(
                f"{column} is converted from {measured.written_unit} to {measured.unit} as it is read, "
                f"so leave that factor out of {quoted(formula)}."
            )
        return ""
    if not is_unit(measured.written_unit):
        return "" if measured.written_unit == unit else unit
    if is_unit(unit) and own != (measured.unit, 1):
        scale = f"{own.factor:.10g}" if own.symbol == measured.unit else "s"
        raise InputError(
            f"{column} is read in {measured.unit}, but {name} is in {unit}. Scale it in the formula, by a number or "
            f'by a free name, as in "{measured.name}={scale}*{name}".'
        )
    return ""


def angles_and_rates(experiment: Experiment) -> tuple[list[str], list[str]]:
    """A coordinate of no other unit is an angle if its sine or cosine is taken, even if it is not listed as one."""
    equations = derive(experiment.system)
    turned = {each.args[0].name for each in walk(equations.formulas) if each.op in ("sin", "cos")}
    unlisted = [
        name
        for name in equations.shown
        if name in turned and not experiment.labels.get(name, ("", ""))[1]
    ]
    angles = [*dict.fromkeys([*equations.angles, *unlisted])]
    if not equations.system.is_lagrangian:  # then an angle's partner may be a momentum
        return angles, []
    rates = [equations.partners[name] for name in angles if name in equations.partners]
    return angles, [
        *rates,
        *(spin.name for each in equations.system.attitudes for spin in each.spin),
    ]


def symbolic(experiment: Experiment, formula: str) -> Expression:
    """With the model's columns left as names, and any other name allowed."""
    equations = derive(experiment.system)
    known = [
        name
        for name in (*equations.columns, *equations.parts, *experiment.numbers)
        if not name.startswith("#")
    ]
    return read_formula(formula, known, free=True, coordinates=equations.shown)


def _scale(experiment: Experiment, formula: str, name: str) -> float:
    """The size of the number that multiplies the name, or 0 if none does."""
    read = symbolic(experiment, formula)
    slopes = [read.diff(each) for each in read.free_symbols if str(each) == name]
    return abs(float(slopes[0])) if slopes and slopes[0].is_number else 0.0
