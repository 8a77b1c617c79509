"""Columns and clocks that give no unit.

They are fitted in SI units and radians. The likely other units are then fitted too, and the user is
asked if one of those fits better, or fits as well and gives other values.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pendula.errors import InputError, Message, Setting, listed, quoted
from pendula.fitting.diagnostics.other_minima import FEW_GUESSES, advantage, misfit_to_beat
from pendula.fitting.exceptions import AmbiguousFit
from pendula.fitting.measured.channels import Channel
from pendula.fitting.measured.measurement import Measurement
from pendula.fitting.measured.residuals import CLOSE_MISFIT, POOR_MISFIT
from pendula.fitting.optimisation.search import FitSearch, Minimum
from pendula.recordings.units import in_si
from pendula.simulation.faults import Diverged
from pendula.simulation.run import Array

MIN_RANGE = 1.5  # from side to side. A motion of fewer degrees or centimetres is unlikely.
MAX_SIZE_RATIO = 10  # a unit is plausible if it brings a column this near to the model's size
# A clock this much slower than the model may be in milliseconds, and this much quicker in minutes.
FAR_SLOWER = 16
FAR_QUICKER = 30

_UNIT_WORDS = {
    "deg": "degrees",
    "rad": "radians",
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
    "s": "seconds",
    "ms": "milliseconds",
    "min": "minutes",
}


def check_clock(measurement: Measurement, time_scale: float) -> None:
    """Ask for the unit of time, if a `measurement` has none and its `time_scale` is unlikely.

    A free length or stiffness makes up for any unit, so only the user's guess can raise the doubt.
    It asks by raising `AmbiguousFit`.
    """
    name = measurement.unitless_clock
    # The recording's time scale is a quarter period in seconds, and the model's is 1/ω.
    slowness = time_scale / (math.pi / 2 * measurement.experiment.scales.time)
    if not name or 1 / FAR_QUICKER < slowness < FAR_SLOWER:
        return
    likely_unit = "ms" if slowness > 1 else "min"
    comparison = "slower" if slowness > 1 else "quicker"
    columns = {unit: f"{name} ({unit})" for unit in (likely_unit, "s")}
    likely = Setting("time_column", columns[likely_unit])
    seconds = Setting("time_column", columns["s"])
    raise AmbiguousFit(
        f"The time {quoted(name)} has no unit. In seconds the recording is far {comparison} than "
        f"the model, so it may be in {_UNIT_WORDS[likely_unit]}.",
        Message("Say which, with ", likely, " or ", seconds, "."),
        {_label(unit): {"fit": {"time_column": column}} for unit, column in columns.items()},
    )


def check_angle_steps(measurement: Measurement) -> None:
    """Ask for the unit of an angle in a `measurement` that, as radians, leaps from row to row.

    This needs no search. It asks by raising `AmbiguousFit`.
    """
    for channel in measurement.channels:
        is_doubtful = channel.is_presumed_radians and channel.is_angle and not channel.is_wrapped
        if is_doubtful and np.quantile(np.abs(np.diff(channel.values)), 0.8) > math.pi / 2:
            raise _ask_for_unit(measurement, [channel], ("deg", "rad"))


class UnitTrials:
    """Fits of a measurement as it was read, and in the other units that it may be in.

    Args:
        measurement: As it was read.
        search: The search for that.
        search_for: Makes the search for the same recording in other units.
    """

    def __init__(
        self,
        measurement: Measurement,
        search: FitSearch,
        search_for: Callable[[Measurement], FitSearch],
    ) -> None:
        self._measurement = measurement
        self._search = search
        self._search_for = search_for
        # For each unit that fits as well: how it would change the values, and what to ask.
        self._ties: list[tuple[Array, AmbiguousFit]] = []

    def find_minimum(self) -> Minimum:
        """Find the best fit as the recording was read, and try the other units against it.

        Raises:
            AmbiguousFit: If another unit fits better.
        """
        channels = self._measurement.channels
        angles = [channel for channel in channels if channel.is_presumed_radians]
        minimum = self._fit_as_radians(angles) if angles else self._search.find_best()

        lengths = [channel for channel in channels if channel.may_be_length]
        for unit in self._likely_length_units(lengths):
            question = _ask_for_unit(self._measurement, lengths, ("mm", "cm", "m"))
            self._try_unit(minimum, lengths, unit, question)

        # These were read as centimetres. In metres they would be 100 times larger.
        # A name that ends in "_cm" may mean a centre of mass, and no unit.
        centres = [channel for channel in channels if channel.may_be_centre]
        if centres and 100 * self._size_ratio(centres) < MAX_SIZE_RATIO:
            question = _ask_for_unit(self._measurement, centres, ("m", "cm"))
            self._try_unit(minimum, centres, "m", question)
        return minimum

    def check_same_values(self, deviations: Array) -> None:
        """Ask for a unit, if another fits as well and moves a parameter beyond `deviations`.

        `deviations` are the free values' standard deviations. The measurement's own values, such as
        a sensor's offset, do not count. It asks by raising `AmbiguousFit`.
        """
        is_parameter = ~self._search.model.is_own
        for changes, question in self._ties:
            if (is_parameter & (np.abs(changes) > deviations)).any():
                raise question

    def _fit_as_radians(self, angles: Sequence[Channel]) -> Minimum:
        """Find the best fit with these channels in radians, and try degrees against it.

        It raises `AmbiguousFit` if degrees fit better. It does so too if as radians the motion
        would spin right round, and that fits poorly or not at all.
        """
        question = _ask_for_unit(self._measurement, angles, ("deg", "rad"))
        swing = max(self._swing_of(channel) for channel in angles)
        spins = swing > math.tau
        try:
            # A whole search among motions that spin would take minutes, so look quickly first.
            if spins and self._opens_better_in_degrees(angles):
                raise question
            minimum = self._search.find_best()
        except (InputError, Diverged):
            if spins:
                raise question from None
            raise
        if spins and minimum.misfit > POOR_MISFIT:
            raise question
        self._try_unit(minimum, angles, "deg", question, is_plausible=swing > MIN_RANGE)
        return minimum

    def _swing_of(self, channel: Channel) -> float:
        """Give the range of an angle, or roughly that of the angle whose rate the channel is."""
        column_range = float(np.ptp(channel.values))
        if channel.is_rate:
            return column_range * (self._search.time_scale / 2)
        return column_range

    def _opens_better_in_degrees(self, angles: Sequence[Channel]) -> bool:
        """Say whether the first few swings fit well in degrees, and far worse in radians."""
        try:
            # With `give_up_at=0`, a search always stops after those first swings.
            in_degrees = self._search_in(angles, "deg").find_best(FEW_GUESSES, give_up_at=0)
            if not in_degrees.misfit < POOR_MISFIT / 2:
                return False
            in_radians = self._search.find_best(FEW_GUESSES, give_up_at=0)
        except Diverged:
            return False
        return 2 * in_degrees.misfit < in_radians.misfit

    def _likely_length_units(self, lengths: Sequence[Channel]) -> list[str]:
        """List the units other than metres that these channels may be in."""
        if not lengths or max(np.ptp(channel.values) for channel in lengths) < MIN_RANGE:
            return []
        units = ["cm", "mm"]
        if any(channel.assumed_unit for channel in lengths):
            return units
        # The model has no unit either. Leave out those that make the columns far too small for it.
        ratio = self._size_ratio(lengths)
        return [unit for unit in units if ratio * in_si(unit).factor > 1 / MAX_SIZE_RATIO]

    def _size_ratio(self, channels: Sequence[Channel]) -> float:
        """Give the channels' spread over that of the model, as the user guessed it."""
        names = {channel.name for channel in channels}
        model_spread = max(
            np.nan_to_num(trace.model - trace.model[0]).std()
            for trace in self._measurement.thinned(200).traces()
            if trace.channel.name in names
        )
        if not model_spread:
            return math.inf
        return float(max(channel.spread for channel in channels) / model_spread)

    def _search_in(self, channels: Sequence[Channel], unit: str) -> FitSearch:
        """Make the search with these channels in another unit."""
        return self._search_for(self._measurement.with_units(_units_by_name(channels, unit)))

    def _try_unit(
        self,
        present: Minimum,
        channels: Sequence[Channel],
        unit: str,
        question: AmbiguousFit,
        is_plausible: bool = True,
    ) -> None:
        """Fit with the channels in another unit. Raise `question` if that is plainly better.

        A unit that is only as good, or is not plausible, is kept for `check_same_values`.

        Args:
            present: The best fit with the channels as they were read.
            channels: Those whose unit is in doubt.
            unit: The unit to try, such as "deg" or "cm".
            question: The error that asks the user for the unit.
            is_plausible: Whether the motion would have a likely size in that unit.
        """
        search = self._search_in(channels, unit)
        give_up_at = misfit_to_beat(present)
        try:
            if present.misfit < CLOSE_MISFIT and unit == "deg":  # the values will be much the same
                alternative = search.find_near(present.estimate.values, 1, give_up_at)
            else:
                alternative = search.find_best(FEW_GUESSES, give_up_at)
        except (Diverged, InputError):
            return
        # Between -1 and 1, the difference may be chance.
        gain = advantage(alternative, present)
        if is_plausible and gain > 1:
            raise question
        if gain > -1:
            self._ties.append((alternative.estimate.values - present.estimate.values, question))


def _units_by_name(channels: Sequence[Channel], unit: str) -> dict[str, str]:
    """Give each channel this unit, or this unit a second if it is a rate."""
    return {channel.name: f"{unit}/s" if channel.is_rate else unit for channel in channels}


def _label(unit: str) -> str:
    """Give the label of the answer that chooses a unit."""
    return _UNIT_WORDS[unit].capitalize()


def _ask_for_unit(
    measurement: Measurement, channels: Sequence[Channel], units: Sequence[str]
) -> AmbiguousFit:
    """Make the question of which of these units the channels are in. They were read in the last."""
    names = listed([quoted(channel.name) for channel in channels])
    verb = "is" if len(channels) == 1 else "are"
    words = [_UNIT_WORDS[unit] for unit in units]
    question = (
        f"The recording does not say whether {names} {verb} in {', '.join(words[:-1])} or "
        f"{words[-1]}, and the fit depends on which."
    )

    first_units = _units_by_name(channels, units[0])
    matches = [
        f'"{channel.name} ({first_units[channel.name]})={channel.formula}"' for channel in channels
    ]
    advice = [f"For {words[0]}, match {listed(matches)}."]
    for unit in units[1:]:
        advice.append(f"For {_UNIT_WORDS[unit]}, write {unit} in place of {units[0]}.")

    answers = {
        _label(unit): {"fit": measurement.settings_with_units(_units_by_name(channels, unit))}
        for unit in units
    }
    return AmbiguousFit(question, " ".join(advice), answers)
