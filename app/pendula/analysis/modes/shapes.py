"""The shapes of modes: which to list, how to describe each, and a start that plays it.

A mode is the motion y(t) = Re(amplitudes · exp(pole · t)), where the amplitudes are an eigenvector
of A. To play it, the system starts a little way along their real part.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.analysis.modes.poles import part_text
from pendula.dynamics.derivation import derive
from pendula.dynamics.points import Array, Mask
from pendula.dynamics.statics.equilibrium import units_of
from pendula.dynamics.statics.freedom import Freedom
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment

AMPLITUDE = 0.15  # of a mode that is played, in its largest coordinate's unit
GROWING_FACTOR = 0.01  # on the amplitude of a mode that grows
MAX_BEND = 0.12  # of the displacement: how far the constraints may move a start off its mode
# Factors on the amplitude, which are tried in turn. Each is smaller, and the other way.
_RETRIES = (-(0.5**0.5)) ** np.arange(24)


class Eigenmode(NamedTuple):
    """A pole and its eigenvector.

    Attributes:
        pole: In 1/s.
        amplitudes: One for each independent variable. That of the largest coordinate is 1.
        unit: The unit of that coordinate.
    """

    pole: complex
    amplitudes: NDArray[np.complex128]
    unit: float


class ModeBar(NamedTuple):
    """One variable in the bar chart of a mode.

    Attributes:
        name: The variable's name.
        amplitude: Its complex amplitude, as in `Eigenmode`.
        height: Its height as a fraction of the largest, with each counted in its own unit.
    """

    name: str
    amplitude: complex
    height: float


class Mode(NamedTuple):
    """A mode that can be played.

    Attributes:
        pole: In 1/s.
        experiment: The experiment that plays it, at AMPLITUDE.
        shape: Its amplitudes, in words.
        bars: Its amplitudes, for a bar chart.
        with_amplitude: Gives the experiment for another amplitude, or None if there is none.
    """

    pole: complex
    experiment: Experiment
    shape: str
    bars: list[ModeBar]
    with_amplitude: Callable[[float], Experiment | None]


class Spectrum(NamedTuple):
    """The eigenvalues and eigenvectors of a linear model.

    Attributes:
        poles: In 1/s, in the order of `pole_order`.
        vectors: A column for each pole, in the independent variables.
        negligible: A real or imaginary part below this counts as zero.
    """

    poles: NDArray[np.complex128]
    vectors: NDArray[Any]
    negligible: float


class ModeShapes:
    """The modes of one linear model.

    Args:
        experiment: The experiment that was linearised, with its controller off.
        freedom: The state that it was linearised about, and the independent variables there.
        spectrum: The model's poles and eigenvectors.
        is_relevant: For each independent variable, whether the motion depends on it.
    """

    def __init__(
        self, experiment: Experiment, freedom: Freedom, spectrum: Spectrum, is_relevant: Mask
    ) -> None:
        self._experiment = experiment
        self._freedom = freedom
        self._spectrum = spectrum
        self._is_relevant = is_relevant
        self._is_coordinate = np.arange(len(freedom.names)) < freedom.coordinate_count
        self._sizes = freedom.for_independent(freedom.sizes)
        # A coordinate is counted in its round unit, and a rate in its size.
        round_units = units_of(experiment.system, experiment.parameters, freedom.variables)
        self._units = np.where(
            self._is_coordinate, freedom.for_independent(round_units), self._sizes
        )

    @cached_property
    def distinct(self) -> list[Eigenmode]:
        """One mode for each frequency, and one for each pole that only grows or dies away.

        A mode is left out if it differs from earlier ones only in variables that are not relevant:
        those that no rate depends on, such as a heading. So are poles at 0, and the lower one of
        each conjugate pair.
        """
        modes = []
        seen: list[Array] = []
        for pole, vector in zip(self._spectrum.poles, self._spectrum.vectors.T, strict=True):
            if not (abs(pole) > self._spectrum.negligible and pole.imag >= 0):
                continue
            in_units = vector / self._units
            relevant = in_units * self._is_relevant / np.abs(in_units).max()
            if self._is_relevant.all() or np.linalg.matrix_rank([*seen, relevant], 1e-9) > len(
                seen
            ):
                largest = self._largest_variable(np.abs(relevant))
                amplitudes = vector / vector[largest] + 0j
                modes.append(Eigenmode(complex(pole), amplitudes, self._units[largest]))
                seen.append(relevant)
        return modes

    def _largest_variable(self, heights: Array) -> int:
        """Give the index of the highest coordinate, or of the highest rate if none moves.

        `heights` has each independent variable's amplitude in its own unit, coordinates first.
        """
        of_coordinates = heights[: self._freedom.coordinate_count]
        if (of_coordinates > 1e-4 * heights.max()).any():
            return int(of_coordinates.argmax())
        return int(heights.argmax())

    def _bars(self, mode: Eigenmode) -> list[ModeBar]:
        """Give a bar for each relevant coordinate, or for each rate if no coordinate moves.

        A variable is relevant unless the motion merely runs along it, as with a heading.
        """
        # The amplitudes are relative to the largest coordinate's, whose unit is `mode.unit`.
        rounding = 1e-6 * self._sizes / mode.unit
        amplitudes = np.where(np.abs(mode.amplitudes) > rounding, mode.amplitudes, 0)
        is_shown = self._is_relevant & self._is_coordinate
        if not amplitudes[is_shown].any():
            is_shown = self._is_relevant & ~self._is_coordinate
        heights = np.abs(amplitudes) * mode.unit / self._units
        return [
            ModeBar(self._freedom.names[i], complex(amplitudes[i]), float(heights[i]))
            for i in np.flatnonzero(is_shown)
        ]

    def text(self, mode: Eigenmode) -> str:
        """Write the amplitudes of a `mode`, as in "theta1 0.7071, theta2 1"."""
        moving = [bar for bar in self._bars(mode) if bar.amplitude != 0]
        return ", ".join(f"{bar.name} {part_text(bar.amplitude, 4)}" for bar in moving)

    def playable(self) -> list[Mode]:
        """List the modes for which there is a start."""
        modes = []
        for mode in self.distinct:
            with_amplitude = partial(self._experiment_for, mode)
            experiment = with_amplitude(AMPLITUDE)
            if experiment:
                bars = self._bars(mode)
                modes.append(Mode(mode.pole, experiment, self.text(mode), bars, with_amplitude))
        return modes

    def _experiment_for(self, mode: Eigenmode, amplitude: float) -> Experiment | None:
        """Give the experiment that starts in a mode, or None.

        The start is smaller, or the other way, if the constraints would bend it much or it would be
        inside a contact. `amplitude` is a fraction of the unit of the mode's largest coordinate.
        """
        freedom = self._freedom
        size = amplitude * mode.unit
        if mode.pole.real > self._spectrum.negligible:
            size *= GROWING_FACTOR
        # A row for each try. Each is smaller than the last, and the other way.
        changes = np.outer(size * _RETRIES, mode.amplitudes.real * self._is_relevant)
        for step, state in zip(changes @ freedom.basis.T, freedom.displaced(changes), strict=True):
            # `step` is the linear change of all the variables, and `state` keeps the constraints.
            bend = np.linalg.norm((state - freedom.state - step) / freedom.sizes)
            if bend <= MAX_BEND * np.linalg.norm(step / freedom.sizes):
                with suppress(InputError):
                    return started_at(self._experiment, state)
        return None


def started_at(experiment: Experiment, state: Array) -> Experiment:
    """Give an `experiment` with another start: the `state`, which has a value for each variable."""
    names = derive(experiment.system).shown
    return experiment.with_numbers(dict(zip(names, state, strict=True)))
