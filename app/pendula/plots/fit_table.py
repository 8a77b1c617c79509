"""The results that an experiment keeps of its fit, as rows of text with angles in degrees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pendula.experiment.experiment import Experiment
from pendula.fitting.fit import rounded_to_uncertainty
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.measurement import unit_of
from pendula.views.text import one_line, shown_factor_and_unit

# Far beyond a fit's own, but a file may hold anything.
MAX_NOTICES = 200
MAX_NOTICE_LENGTH = 1000  # characters


class FitTableRow(NamedTuple):
    """One fitted value, as text.

    Attributes:
        label: Its name, as people read it.
        value: The number. It is "" if the recording does not fix it, as any other would do as well.
        uncertainty: Its standard deviation, or words that say that it is not fixed.
        unit: The unit of both.
    """

    label: str
    value: str
    uncertainty: str
    unit: str

    @property
    def text(self) -> str:
        """The row on one line, such as "l = 0.80 ± 0.01 m"."""
        if not self.value:
            return f"{self.label} {self.uncertainty}"
        numbers = f"{self.value} ± {self.uncertainty}".replace("-", "−")
        return f"{self.label} = {numbers}{unit_suffix(self.unit)}"


def unit_suffix(unit: str) -> str:
    """Write `unit` as it follows a number: after a space, except for degrees."""
    if unit in ("°", ""):
        return unit
    return f" {unit}"


def result_rows(experiment: Experiment, channels: Sequence[Channel]) -> list[FitTableRow]:
    """Make a row for each fitted value.

    Args:
        experiment: Holds the results of its last fit.
        channels: The matched channels, which alone know the units of the measurement's own
            values, such as an offset. There may be none.
    """
    fit = experiment.fit
    values = {**fit.combinations, **fit.values, **experiment.values}
    rows = []
    for name, deviation in fit.uncertainty.items():
        value = values.get(name)
        if isinstance(value, int | float):  # a file may have been edited
            rows.append(_result_row(experiment, channels, name, value, deviation))
    return rows


def _result_row(
    experiment: Experiment, channels: Sequence[Channel], name: str, value: float, deviation: float
) -> FitTableRow:
    """Make the row of one value, rounded to suit its standard deviation.

    `value` and `deviation` are in SI units and radians. A deviation that is not finite means that
    the recording does not fix the value. `channels` are the recording's matched columns, which know
    the units of values that the experiment does not declare.
    """
    declared = experiment.declared.get(name)
    factor, unit = shown_factor_and_unit(unit_of(experiment, channels, name))
    is_unit_unknown = not declared and not channels
    # A combination is what the recording does fix, of values that it does not fix singly.
    if is_unit_unknown or name in experiment.fit.combinations:
        unit = "(SI)"
    number, uncertainty = rounded_to_uncertainty(factor * value, factor * deviation)
    if not math.isfinite(deviation):
        number = ""
    label = declared.label if declared and declared.label else name
    return FitTableRow(one_line(label), number, uncertainty, one_line(unit))


def result_notices(experiment: Experiment) -> list[str]:
    """Give the notices of the last fit of `experiment`, each on one line."""
    if not experiment.fit.rms:  # it has not been fitted
        return []
    return [one_line(text, MAX_NOTICE_LENGTH) for text in experiment.fit.notices[:MAX_NOTICES]]
