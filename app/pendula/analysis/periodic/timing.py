"""What fixes an orbit's period: nothing, a drive, or a controller's samples."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from pendula.algebra.graph import stacked, walk
from pendula.algebra.translate import translate
from pendula.dynamics.drive import acting_formulas, drive_period
from pendula.dynamics.flow import flow_of
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError, quoted
from pendula.experiment.experiment import Experiment
from pendula.model.system import TICK
from pendula.simulation.run import Array

# In the system's time scale. The work grows with the period, and a stiff system may need this much.
MAX_PERIOD = 50_000
TYPING_TOLERANCE = 1e-3  # relative, so that a period typed as 6.28 means 2π
# With so many samples in a period, `sample_time` is adjusted to fit it, by 1% at most.
MIN_ADJUSTABLE_SAMPLES = 50
CLOCK_NAMES = ("sample_time", "delay")
PROBES = 64  # random states at which the drive is evaluated


class OrbitTiming:
    """The periods that an experiment's orbits can have.

    Args:
        experiment: The system and its values.
        parameter: The name of a parameter that will take other values, if any.

    Attributes:
        is_driven: Whether the equations depend on time.
        clock: A controller's `sample_time` and `delay`. It is empty if no controller acts.
    """

    def __init__(self, experiment: Experiment, parameter: str = "") -> None:
        moved = [parameter, *experiment.followers.moved_by([parameter])]
        if experiment.loop and not set(moved).isdisjoint(CLOCK_NAMES):
            raise InputError(
                f"An orbit cannot be followed over {quoted(parameter)}, "
                "which moves the controller's samples."
            )
        self._experiment = experiment
        self._parameter = parameter
        self.clock: dict[str, float] = {}
        if experiment.loop and experiment.values["controller"] != "none":
            self.clock = {name: experiment.values[name] for name in CLOCK_NAMES}

        # The parameter may be the drive's amplitude, and be 0 at present.
        self._drivers = acting_formulas(
            experiment.system, {**experiment.parameters, **dict.fromkeys(moved, 1.0)}
        )
        in_drivers = set(walk(self._drivers))
        # Noise is a function of TICK, the count of the samples so far.
        if translate(TICK) in in_drivers:
            raise InputError("With noise no motion repeats. Set noise to 0.")
        self.is_driven = TIME in in_drivers
        self._written_periods: dict[float, float] = {}  # by the parameter's value
        self._repeats_per_written_period = 1

        may_have_pulses = flow_of(experiment.system).switches.all  # which the probes could miss
        if self.is_driven and not may_have_pulses:
            period = self.drive_period(experiment.values.get(parameter, 0.0))
            # No true period is an irrational fraction of the written one.
            if self._repeats_after(period / math.e):  # time cancels out, as in a rotating frame
                self.is_driven = False
            if self._repeats_after(period / 2):  # as sin² does
                self._repeats_per_written_period = 2

    def _repeats_after(self, time: float) -> bool:
        """Say whether the driving terms are the same that much later, at some random states."""
        random = np.random.default_rng(0)
        scales = self._experiment.scales
        point: dict[str, Any] = {**scales.typical, **self._experiment.parameters}
        for name, size in scales.sizes.items():
            point[name] = point.get(name, 0) + (size or 1) * random.normal(size=PROBES)

        def drivers_at(times: Array) -> Array:
            values = stacked(self._drivers, defaultdict(float, point | {"t": times}), (PROBES,))
            return np.asarray(np.nan_to_num(values))

        times = time * random.uniform(0, 3, PROBES)
        now = drivers_at(times)
        later = drivers_at(times + time)
        return bool((np.abs(later - now) <= 1e-12 * np.abs(now).max(axis=0)).all())

    def drive_period(self, value: float) -> float:
        """Give the drive's period in seconds, at this `value` of the parameter."""
        if value not in self._written_periods:
            carried = self._experiment.carried({self._parameter: value})
            parameters = {**self._experiment.parameters, **carried}
            period = drive_period(self._experiment.system, parameters, self._drivers)
            if period is None:
                raise InputError(
                    "This system changes with time, but has no period that is known. Write its "
                    "drive with sin, cos or mod, at frequencies in a simple ratio and above 0."
                )
            self._written_periods[value] = period
        # A drive such as sin² repeats twice in the period of the sine that it is written with.
        return self._written_periods[value] / self._repeats_per_written_period

    def base_period(self, period: float, value: float) -> float:
        """Give the time of which a period must be a multiple, or 0 if it may be any.

        Args:
            period: Roughly the orbit's period, in seconds.
            value: The parameter's value.
        """
        if self.is_driven:
            return self.drive_period(value)
        sample_time = self.clock.get("sample_time", 0.0)
        # With more samples than this, the sample time is adjusted to fit the period instead.
        if period < MIN_ADJUSTABLE_SAMPLES * sample_time:
            return sample_time
        return 0.0

    def count_drive_periods(self, period: float, *values: float) -> int:
        """Count the drive's periods in a period that the user typed.

        Args:
            period: In seconds.
            *values: Values of the parameter. The first that gives a whole number is used.

        Raises:
            InputError: If none does.
        """
        counts = [period / self.drive_period(value) for value in values]
        for count in counts:
            if abs(count - round(count)) <= min(TYPING_TOLERANCE * count, 0.05):
                return round(count)
        drive = self.drive_period(values[0])
        nearest = max(round(counts[0]), 1) * drive
        raise InputError(
            f"{period:.9g} s is not a whole number of the drive's periods, which are "
            f"{drive:.9g} s. The nearest is {nearest:.9g}.",
            key="period",
        )

    def check_period(self, period: float) -> None:
        """Raise `InputError` for a `period` that is too long, or that the samples cannot fill."""
        longest = MAX_PERIOD * self._experiment.scales.time
        if period > longest:
            raise InputError(
                f"The limit on a period is {MAX_PERIOD:,} of the system's own times, "
                f"here {longest:.3g} s."
            )
        self.count_samples(period)

    def count_samples(self, period: float) -> int:
        """Count the controller's samples in a `period`. With no controller there are 0.

        Raises:
            InputError: If a drive fixes the period, and the samples cannot be made to fill it.
        """
        if not self.clock:
            return 0
        count = period / self.clock["sample_time"]
        nearest = max(round(count), 1)
        is_whole = abs(count - round(count)) <= 1e-9 * count
        if self.is_driven and count < MIN_ADJUSTABLE_SAMPLES and not is_whole:
            raise InputError(
                f"No motion repeats after {period:.9g} s, which is not a whole number of the "
                f"controller's samples. Set sample_time to {period / nearest:.12g}."
            )
        return nearest

    def adjusted_clock(self, period: float, samples: int) -> dict[str, float]:
        """Scale the controller's times so that this many `samples` exactly fill the `period`."""
        factor = 1.0
        if samples:
            factor = period / samples / self.clock["sample_time"]
        if abs(factor - 1) <= 1e-14:
            return dict(self.clock)
        return {name: time * factor for name, time in self.clock.items()}
