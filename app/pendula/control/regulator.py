"""The linear-quadratic regulator's gain: continuous, or for the loop as it is sampled and delayed.

Both minimise x·Qx + u·Ru, integrated or summed over the samples, by Riccati's equation. With a delay, the discrete
gain acts on the state as it will be when the command arrives, which follows from the commands that are on their way.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.dynamics.statics.linear import Array, Plant
from pendula.errors import InputError

ROUNDING = 1e-7  # of the largest pole, by which one at zero may seem to grow
FORGIVEN = 0.01  # 1/s: the growth of a mode that cannot be moved, as when g = 0
NEUTRAL = 1 + 1e-6  # a growth in one sample that is only rounding


class Regulator(NamedTuple):
    """inputs = -gain · state - waiting · the commands that are on their way, the latest first."""

    plant: Plant
    weights: tuple[Array, Array]
    gain: Array  # a row for each input
    poles: list[
        complex
    ]  # of the closed loop, without its limit; and without its sampling, if it is continuous
    is_partial: bool  # whether some mode is beyond its reach
    is_discrete: bool = False
    waiting: tuple[Array, ...] = ()

    @property
    def kind(self) -> str:
        return "discrete" if self.is_discrete else "continuous"

    @property
    def doubts(self) -> list[str]:
        return [
            "No gain can steady every mode with these values; LQR steadies those it can."
        ] * self.is_partial

    def holds(self, period: float, delay: float) -> bool:
        """Whether no small motion grows when the inputs are held for a period and come late."""
        return self.is_discrete or self.growth(period, delay) < NEUTRAL * math.exp(
            FORGIVEN * period * self.is_partial
        )

    def growth(self, period: float, delay: float) -> float:
        """The factor by which the worst small motion then grows in a sample, under a continuous design."""
        (size, count), (samples, late) = self.plant.b.shape, _in_samples(delay, period)
        with np.errstate(all="ignore"):
            before, after = (np.hstack(_held(self.plant, time)) for time in (late, period - late))
            # The state goes with the commands that are on their way, the latest first.
            commands = np.eye(count * (samples + 2), size + count * (samples + 1), size - count)
            commands[:count] = np.pad(-self.gain, [(0, 0), (0, count * (samples + 1))])
            state = before @ np.vstack([np.eye(size, commands.shape[1]), commands[-count:]])
            step = np.vstack(
                [after @ np.vstack([state, commands[-2 * count : -count]]), commands[:-count]]
            )
        return float(np.abs(np.linalg.eigvals(step)).max()) if np.isfinite(step).all() else math.inf

    def for_loop(self, period: float, delay: float) -> "Regulator":
        """Itself if it holds in that loop, and otherwise the discrete design, if there is one."""
        return self if self.holds(period, delay) else _discrete(self, period, delay) or self


def regulator(plant: Plant, q: Array, r: Array) -> Regulator:
    """The continuous design."""
    from scipy.linalg import solve_continuous_are

    a, b = plant
    for discount in (0, FORGIVEN):
        with suppress(ValueError), np.errstate(all="ignore"):
            cost = solve_continuous_are(a - discount * np.eye(len(a)), b, q, r)
            gain = np.linalg.solve(r, b.T @ cost)
            poles = _by_size(np.linalg.eigvals(a - b @ gain))
            if max(pole.real for pole in poles) <= discount + ROUNDING * abs(poles[-1]):
                return Regulator(plant, (q, r), gain, poles, bool(discount))
    raise InputError(
        "LQR finds no gain for these values: the inputs may not reach a motion that grows. "
        "Change lqr_q or lqr_r, or set controller=none."
    )


def _discrete(continuous: Regulator, period: float, delay: float) -> Regulator | None:
    from scipy.linalg import solve_discrete_are

    q, r = continuous.weights
    for discount in (0, FORGIVEN):
        with suppress(ValueError), np.errstate(all="ignore"):
            step, fading = _held(continuous.plant, period), math.exp(-discount * period)
            a, b = fading * step.a, fading * step.b
            cost = solve_discrete_are(a, b, q, r)
            gain = np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)
            factors = np.linalg.eigvals(step.a - step.b @ gain) + 0j
            if np.abs(factors).max() * fading < NEUTRAL:
                poles = _by_size(np.log(factors + 1e-300) / period)
                gain, waiting = _predicting(continuous.plant, gain, period, delay)
                return continuous._replace(
                    gain=gain, poles=poles, is_discrete=True, waiting=waiting
                )
    return None


def _predicting(
    plant: Plant, gain: Array, period: float, delay: float
) -> tuple[Array, tuple[Array, ...]]:
    """A gain on the state after the delay, as gains on the present state and on each waiting command."""
    samples, late = _in_samples(delay, period)
    waiting = []
    for time in [period] * samples + [late] * bool(
        delay
    ):  # backwards, from when the new command arrives
        a, b = _held(plant, time)
        waiting.append(gain @ b)
        gain = gain @ a
    return gain, tuple(waiting)


def _held(plant: Plant, time: float) -> Plant:
    """The matrices that carry the state over a time in which the inputs are held."""
    from scipy.linalg import expm

    size, count = plant.b.shape
    both = expm(np.vstack([np.hstack(plant), np.zeros((count, size + count))]) * time)
    return Plant(both[:size, :size], both[:size, size:])


def _in_samples(delay: float, period: float) -> tuple[int, float]:
    """Whole ones, and the time that is left over."""
    samples = math.floor(delay / period + 1e-9)
    return samples, max(0.0, delay - samples * period)


def _by_size(poles: Iterable[complex]) -> list[complex]:
    return sorted(map(complex, poles), key=abs)
