"""Columns and clocks without a unit. They are fitted in SI and radians, unless another unit would do as well."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from pendula.errors import InputError, listed, quoted
from pendula.fitting.measurement import Channel, Measurement
from pendula.fitting.question import Question
from pendula.fitting.rivals import FEW_GUESSES, bar_for, lead
from pendula.fitting.search import CLOSE, Found, Search
from pendula.fitting.verdict import POOR
from pendula.recordings.units import in_si
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

SLIGHT = 1.5  # from side to side. So few degrees or centimetres are unlikely.
LIKE_THE_MODEL = 10  # a ratio of sizes, within which a column may well be in another unit
FAR_SLOWER, FAR_QUICKER = (
    16,
    30,
)  # than the model as it was guessed, for a clock in milliseconds or in minutes
_WORDS = {
    "deg": "degrees",
    "rad": "radians",
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
}
_WORDS |= {"s": "seconds", "ms": "milliseconds", "min": "minutes"}

Searcher = Callable[[Measurement], Search]


def check_clock(measurement: Measurement, pace: float) -> None:
    """A free length or stiffness makes up for any unit of time, so only the guess can raise the doubt."""
    slowness = pace / (math.pi / 2 * measurement.experiment.scales.time)
    if (name := measurement.bare_clock) and not 1 / FAR_QUICKER < slowness < FAR_SLOWER:
        units = ("ms" if slowness > 1 else "min"), "s"
        flags = [f'--time-column "{name} ({unit})"' for unit in units]
        raise Question(
            f"The time {quoted(name)} has no unit. In seconds the recording is far "
            f"{'slower' if slowness > 1 else 'quicker'} than the model, so it may be in {_WORDS[units[0]]}.",
            f"Say which, with {flags[0]} or {flags[1]}.",
            {
                _WORDS[unit].capitalize(): {"fit": {"time_column": f"{name} ({unit})"}}
                for unit in units
            },
        )


def check_steps(measurement: Measurement) -> None:
    """Before any search: as radians, some angles would spin by a good part of a turn from one row to the next."""
    for each in measurement.channels:
        is_doubtful = each.is_presumed and each.is_angle and not each.is_wrapped
        if is_doubtful and np.quantile(np.abs(np.diff(each.values)), 0.8) > math.pi / 2:
            raise _question(measurement, [each], ("deg", "rad"))


class Readings:
    """The best fit as the recording is read, and the other units that fit as well."""

    def __init__(self, measurement: Measurement, search: Search, searcher: Searcher) -> None:
        """Raises Question if it is another unit that fits."""
        self._measurement, self._search, self._searcher = measurement, search, searcher
        self._ties: list[tuple[Found, Question]] = []
        angles = [each for each in measurement.channels if each.is_presumed]
        self.found = self._as_radians(angles) if angles else search.best()
        lengths = [each for each in measurement.channels if each.may_be_length]
        for unit in self._likely_units(lengths):
            self._try(
                lengths, unit, _question(measurement, lengths, ("mm", "cm", "m")), may_win=True
            )
        centres = [each for each in measurement.channels if each.may_be_centre]
        if centres and 100 * self._ratio_to_model(centres) < LIKE_THE_MODEL:
            self._try(centres, "m", _question(measurement, centres, ("m", "cm")), may_win=True)

    def _as_radians(self, angles: Sequence[Channel]) -> Found:
        question = _question(self._measurement, angles, ("deg", "rad"))
        swing = max(
            np.ptp(each.values) * (self._search.pace / 2 if each.is_rate else 1) for each in angles
        )
        spins = swing > math.tau
        try:
            with suppress(Diverged):
                if spins:  # a whole search among motions that spin would take minutes
                    misfit = self._search_in(angles, "deg").best(FEW_GUESSES, bar=0).misfit
                    if (
                        misfit < POOR / 2
                        and 2 * misfit < self._search.best(FEW_GUESSES, bar=0).misfit
                    ):
                        raise question
            self.found = self._search.best()
        except (InputError, Diverged):
            if spins:
                raise question from None
            raise
        if spins and self.found.misfit > POOR:
            raise question
        self._try(angles, "deg", question, may_win=bool(swing > SLIGHT))
        return self.found

    def _likely_units(self, lengths: Sequence[Channel]) -> list[str]:
        """If the model has no unit either, only those in which the columns are not far smaller than its motion."""
        if not lengths or max(np.ptp(each.values) for each in lengths) < SLIGHT:
            return []
        ratio = (
            math.inf
            if any(each.assumed_unit for each in lengths)
            else self._ratio_to_model(lengths)
        )
        return [unit for unit in ("cm", "mm") if ratio * in_si(unit).factor > 1 / LIKE_THE_MODEL]

    def _ratio_to_model(self, channels: Sequence[Channel]) -> float:
        """Of their spread to that of the model as it was guessed."""
        guessed = {
            each.channel.name: each.model for each in self._measurement.thinned(200).traces()
        }
        own = max(
            np.nan_to_num(guessed[each.name] - guessed[each.name][0]).std() for each in channels
        )
        return max(each.spread for each in channels) / own if own else math.inf

    def _search_in(self, channels: Sequence[Channel], unit: str) -> Search:
        return self._searcher(self._measurement.stating(_units(channels, unit)))

    def _try(
        self, channels: Sequence[Channel], unit: str, question: Question, may_win: bool
    ) -> None:
        """Without `may_win`, that unit matters only if it gives other values."""
        found, search = self.found, self._search_in(channels, unit)
        try:
            if found.misfit < CLOSE and unit == "deg":  # the values will be much the same
                rival = search.near(found.path.values, 1, bar_for(found))
            else:
                rival = search.best(FEW_GUESSES, bar_for(found))
        except (Diverged, InputError):
            return
        if may_win and lead(rival, found) > 1:
            raise question
        if lead(rival, found) > -1:
            self._ties.append((rival, question))

    def check_values(self, errors: Array, is_own: np.typing.NDArray[np.bool_]) -> None:
        """Raises Question if a unit that fits as well gives the model other values."""
        for rival, question in self._ties:
            if ((np.abs(rival.path.values - self.found.path.values) > errors) & ~is_own).any():
                raise question


def _units(channels: Sequence[Channel], unit: str) -> Mapping[str, str]:
    return {each.name: f"{unit}/s" if each.is_rate else unit for each in channels}


def _question(
    measurement: Measurement, channels: Sequence[Channel], units: Sequence[str]
) -> Question:
    """The last unit is that in which it was read."""
    names, stated = listed([quoted(each.name) for each in channels]), _units(channels, units[0])
    *others, last = (_WORDS[unit] for unit in units)
    matches = listed([f'"{each.name} ({stated[each.name]})={each.formula}"' for each in channels])
    rest = " ".join(
        f"For {_WORDS[unit]}, write {unit} in place of {units[0]}." for unit in units[1:]
    )
    return Question(
        f"The recording does not say whether {names} {'is' if len(channels) == 1 else 'are'} in "
        f"{', '.join(others)} or {last}, and the fit depends on which.",
        f"For {others[0]}, match {matches}. {rest}",
        {
            _WORDS[unit].capitalize(): {"fit": measurement.terms_with(_units(channels, unit))}
            for unit in units
        },
    )
