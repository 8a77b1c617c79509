"""A column that is matched with one of the model's as it stands, so that their units must agree."""

from pendula.algebra.tokens import tokens_of
from pendula.errors import InputError, quoted
from pendula.mechanics.derivation import derive
from pendula.recordings.series import Series
from pendula.recordings.units import in_si, is_unit
from pendula.simulation.experiment import Experiment


def assumed_unit(experiment: Experiment, measured: Series, formula: str) -> str:
    """The model's, if the recording gives none. Raises InputError if it gives another."""
    words, equations = {each.text for each in tokens_of(formula)}, derive(experiment.system)
    names = words.intersection(equations.columns)
    if len(names) != 1 or words & {"*", "/", "^", "**", "("}:
        return ""
    name = names.pop()
    unit = "rad" if name in equations.angles else experiment.labels.get(name, ("", ""))[1]
    if not is_unit(measured.written_unit):
        return unit
    if is_unit(unit) and in_si(unit) != (measured.unit, 1):
        raise InputError(
            f"The column {quoted(measured.name)} is read in {measured.unit}, but {name} is in {unit}. Scale it in the "
            f'formula, by a number or by a free name, as in "{measured.name}=s*{name}".'
        )
    return ""
