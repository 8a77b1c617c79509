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

LONGEST = 50_000  # period, in the system's own time. The work grows with it, and a stiff system's lap may need this.
ROUNDED = 1e-3  # a period that was typed as 6.28 means 2π
FEWEST_SAMPLES = (
    50  # in a period, for `sample_time` to be fitted to it. That changes it by 1% at most.
)
CLOCK = ("sample_time", "delay")
PROBES = 64


class Timing:
    """Of an experiment, in which the parameter `name` may take other values."""

    def __init__(self, experiment: Experiment, name: str = "") -> None:
        if name in CLOCK and experiment.loop:
            raise InputError(
                f"An orbit cannot be followed over {quoted(name)}, which moves the controller's samples."
            )
        self._experiment, self._name, self._parts = experiment, name, 1
        is_sampled = experiment.loop and experiment.values["controller"] != "none"
        self.clock = {name: experiment.values[name] for name in CLOCK} if is_sampled else {}
        self._drivers = acting_formulas(experiment.system, {**experiment.parameters, name: 1.0})
        if translate(TICK) in (named := set(walk(self._drivers))):
            raise InputError("With noise no motion repeats. Set noise to 0.")
        self.is_driven = TIME in named
        self._known: dict[float, float] = {}
        if (
            self.is_driven and not flow_of(experiment.system).switches.all
        ):  # a probe could miss a pulse
            # Time cancels in a turning frame, and sin² repeats twice as soon as its sine.
            period = self.drive(experiment.values.get(name, 0.0))
            self.is_driven, self._parts = (
                not self._repeats_after(period / math.e),
                1 + self._repeats_after(period / 2),
            )

    def _repeats_after(self, time: float) -> bool:
        random, scales = np.random.default_rng(0), self._experiment.scales
        point: dict[str, Any] = {**scales.typical, **self._experiment.parameters}
        point |= {
            name: point.get(name, 0) + (size or 1) * random.normal(size=PROBES)
            for name, size in scales.sizes.items()
        }
        times = time * random.uniform(0, 3, PROBES)
        now, later = (
            np.nan_to_num(
                stacked(self._drivers, defaultdict(float, point | {"t": each}), (PROBES,))
            )
            for each in (times, times + time)
        )
        return bool((np.abs(later - now) <= 1e-12 * np.abs(now).max(axis=0)).all())

    def drive(self, value: float) -> float:
        """The drive's period at that value of the parameter."""
        if value not in self._known:
            experiment = self._experiment
            period = drive_period(
                experiment.system, {**experiment.parameters, self._name: value}, self._drivers
            )
            if period is None:
                raise InputError(
                    "This system changes with time, but has no period that is known. "
                    "Write its drive with sin, cos or mod, at frequencies in a simple ratio and above 0."
                )
            self._known[value] = period
        return self._known[value] / self._parts

    def step(self, period: float, value: float) -> float:
        """The time of which a period of about that length is a whole number, or 0 if it may be any."""
        if self.is_driven:
            return self.drive(value)
        sample: float = self.clock.get("sample_time", 0.0)
        return sample if period < FEWEST_SAMPLES * sample else 0.0

    def drives_in(self, period: float, *values: float) -> int:
        """How many of the drive's periods it is, at the first of these values where that is a whole number."""
        counts = [period / self.drive(value) for value in values]
        for count in counts:
            if abs(count - round(count)) <= min(ROUNDED * count, 0.05):
                return round(count)
        drive = self.drive(values[0])
        raise InputError(
            f"{period:.9g} s is not a whole number of the drive's periods, which are {drive:.9g} s. "
            f"The nearest is {max(round(counts[0]), 1) * drive:.9g}.",
            key="period",
        )

    def check(self, period: float) -> None:
        if period > (longest := LONGEST * self._experiment.scales.time):
            raise InputError(
                f"The limit on a period is {LONGEST:,} of the system's own times, here {longest:.3g} s."
            )
        self.samples(period)

    def samples(self, period: float) -> int:
        """How many the controller takes in a period, or 0 if there is none."""
        if not self.clock:
            return 0
        count = period / self.clock["sample_time"]
        if self.is_driven and count < FEWEST_SAMPLES and abs(count - round(count)) > 1e-9 * count:
            raise InputError(
                f"No motion repeats after {period:.9g} s, which is not a whole number of the controller's samples. "
                f"Set sample_time to {period / max(round(count), 1):.12g}."
            )
        return max(round(count), 1)

    def clock_for(self, period: float, samples: int) -> dict[str, float]:
        """The controller's times, stretched so that its samples fill the period."""
        stretch = period / samples / self.clock["sample_time"] if samples else 1
        return {
            name: each * (stretch if abs(stretch - 1) > 1e-14 else 1)
            for name, each in self.clock.items()
        }
