"""The results that an experiment keeps of its fit, as rows of text with angles in degrees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pendula.experiment.experiment import Experiment
from pendula.fitting.fit import rounded
from pendula.fitting.measurement import Channel, unit_of
from pendula.views.map_colours import in_degrees
from pendula.views.text import one_line

MOST_NOTICES, LONGEST_NOTICE = 200, 1000  # far beyond a fit's own, but a file may hold anything


class Result(NamedTuple):
    label: str
    value: str  # empty if the recording does not fix it, since any other would have done as well
    uncertainty: str
    unit: str

    @property
    def text(self) -> str:
        if not self.value:
            return f"{self.label} {self.uncertainty}"
        return (
            f"{self.label} = "
            + f"{self.value} ± {self.uncertainty}".replace("-", "−")
            + spaced(self.unit)
        )


def spaced(unit: str) -> str:
    """As it follows a number."""
    return unit if unit in ("°", "") else f" {unit}"


def result_rows(experiment: Experiment, channels: Sequence[Channel]) -> list[Result]:
    """Only the channels give the units of the measurement's own values."""
    rows, values = [], {**experiment.fit.combinations, **experiment.fit.values, **experiment.values}
    for name, deviation in experiment.fit.uncertainty.items():
        if isinstance(value := values.get(name), int | float):  # a file may have been edited
            declared = experiment.declared.get(name)
            factor, unit = in_degrees(unit_of(experiment, channels, name))
            unit = (
                "(SI)"
                if name in experiment.fit.combinations or not (declared or channels)
                else unit
            )
            number, doubt = rounded(factor * value, factor * deviation)
            label = one_line((declared and declared.label) or name)
            rows.append(Result(label, number * (deviation < math.inf), doubt, one_line(unit)))
    return rows


def result_notices(experiment: Experiment) -> list[str]:
    """Each on one line."""
    return [
        one_line(each, LONGEST_NOTICE)
        for each in experiment.fit.notices[:MOST_NOTICES]
        if experiment.fit.rms
    ]
