"""Small motions about the equilibrium nearest the start: A, B, poles and normal modes."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pendula.errors import InputError, unknown
from pendula.mechanics.derivation import derive
from pendula.mechanics.drive import drive_period, is_driven
from pendula.mechanics.equilibrium import at_rest, equilibrium, is_on_a_corner, rest_parameters, units_of
from pendula.mechanics.linear import Array, check_mass, linearise, lqr_gain
from pendula.mechanics.values import Number, Numbers
from pendula.simulation.experiment import Experiment

AMPLITUDE = 0.15  # of a mode that is played, in its largest coordinate's unit
FAINTEST = 1e-7  # of the largest pole. Rounding splits a double pole at zero by about this much.


class Mode(NamedTuple):
    pole: complex
    experiment: Experiment  # which plays it


class Linearisation:
    """With the controller off. An input is a generalised force on a coordinate: the first, unless they are named."""

    def __init__(self, experiment: Experiment, on: str | Sequence[str] | None = None) -> None:
        scene = experiment.scene
        plain = {scene.chart_choice: experiment.declared[scene.chart_choice].default} if scene.chart_choice else {}
        free = replace(experiment, snapshot=None, controller=None)
        self._free = free = free.changed({**plain, **scene.uncontrolled}, run={"small_angle": False})
        system, equations, self.notices = free.system, derive(free.system), list[str]()
        self.state, places = list(equations.shown), equations.coordinate_names
        inputs = [str(each) for each in np.ravel(places[0] if on is None or not np.size(on) else on)]
        for name in set(inputs) - set(places):
            raise unknown("coordinate", name, places)

        if scene.spec:
            check_mass(system, free.parameters, at_start=False)
        point: dict[str, Any] = at_rest(system, free.parameters)
        if period := drive_period(system, free.parameters):
            point["t"] = period * np.arange(48) / 48
            self.notices.append("The drive is averaged over one period, which leaves out any parametric effect.")
        elif is_driven(system):
            self.notices.append("The system depends on time. This is as it stands at t = 0.")
        point, names = equilibrium(system, free.parameters, point), [each.name for each in equations.variables]
        self.equilibrium = np.array([point[name] for name in names])
        self._units = units_of(system, free.parameters, names)
        if (np.abs(self.equilibrium - [free.values[name] for name in self.state]) > 1e-7 * self._units).any():
            shown = zip(self.state[: len(equations.resting)], self.equilibrium, strict=False)
            where = ", ".join(f"{name} = {x:.6g}" for name, x in shown)
            self.notices.append(f"The start is not an equilibrium. This is about the nearest one: {where}.")
        if is_on_a_corner(system, point, self._units):
            self.notices.append(
                "A force jumps at this equilibrium, as dry friction does. The linear model leaves that out."
            )
        self.plant = linearise(system, point, tuple(map(places.index, inputs)))
        if not np.isfinite(np.hstack(self.plant)).all():
            raise InputError("The equations are singular at the nearest equilibrium. Use other coordinates there.")
        self.poles, self._shapes = np.linalg.eig(self.plant.a)
        order = np.lexsort((self.poles.imag, self.poles.real, np.abs(self.poles.imag)))
        self.poles, self._shapes = self.poles[order] + 0j, self._shapes[:, order]
        self._faintest = FAINTEST * np.abs(self.poles).max()

    @property
    def frequencies(self) -> list[float]:
        return [float(pole.imag) for pole in self.poles if pole.imag > self._faintest]

    def modes(self) -> list[Mode]:
        """One for each frequency, and one for each pole that only grows or dies away."""
        found, count = [], len(self._free.system.coordinates)
        for pole, shape in zip(self.poles, self._shapes.T, strict=True):
            if abs(pole) > self._faintest and pole.imag >= 0:
                size = AMPLITUDE * (0.01 if pole.real > self._faintest else 1)
                start = self.equilibrium + size * (shape / max((shape / self._units)[:count], key=abs)).real
                try:
                    found.append(Mode(complex(pole), self._free.changed(dict(zip(self.state, start, strict=True)))))
                except InputError:  # beyond an end stop
                    continue
        return found

    def downhill(self) -> "Linearisation | None":
        """If this equilibrium is unstable, that at the bottom of the well which the start is in."""
        if self.poles.real.max() <= self._faintest or not self._free.system.is_lagrangian:
            return None
        with suppress(InputError):
            bottom = rest_parameters(replace(self._free.system, sampled=()), self._free.parameters).values()
            found = Linearisation(self._free.changed(dict(zip(self.state, bottom, strict=False))))
            if found.poles.real.max() <= found._faintest:
                return found
        return None

    def summary(self, q: object = None, r: object = None) -> dict[str, Any]:
        """As `pendula linearize --json` prints it."""
        found = {
            "state": self.state, "equilibrium": self.equilibrium.tolist(),
            "A": self.plant.a.tolist(), "B": self.plant.b.tolist(),
            "poles": [[pole.real, pole.imag] for pole in self.poles.tolist()], "frequencies": self.frequencies,
        }  # fmt: skip
        if q is None and r is not None:
            raise InputError("r is the LQR weight on the input, and needs q, the weights on the state.")
        if q is not None:
            inputs = self.plant.b.shape[1]
            weights = _weights("q", q, len(self.state)), _weights("r", [1] * inputs if r is None else r, inputs)
            if np.linalg.eigvalsh(weights[1]).min() <= 0:
                raise InputError("every input needs a weight greater than 0.", key="r")
            gain = lqr_gain(self.plant, *weights)
            found["gain"] = (gain if inputs > 1 else gain[0]).tolist()
        return found


def _weights(name: str, given: Any, size: int) -> Array:
    """A symmetric matrix, given whole or by its diagonal. For `r`, one number may stand for all."""
    rows = given.tolist() if hasattr(given, "tolist") else given
    if not (isinstance(rows, list | tuple) and rows and all(np.ndim(np.array(row, object)) for row in rows)):
        if name == "r" and not isinstance(rows, list | tuple) and (size == 1 or "," not in str(rows)):
            rows = [Number("r", 1, "", above=0).read(rows)] * size
        return np.diag(Numbers(name, None, "", count=size, least=0).read(rows))
    matrix = np.array([Numbers(name, None, "", count=size).read(row) for row in rows])
    if len(matrix) != size or not np.allclose(matrix, matrix.T, atol=0):
        raise InputError(f"as a matrix it must be symmetric, and {size} by {size}.", key=name)
    if np.linalg.eigvalsh(matrix).min() < -1e-12 * np.abs(matrix).max():
        raise InputError("it must have no negative eigenvalue.", key=name)
    return np.asarray((matrix + matrix.T) / 2)


def poles_text(poles: Iterable[complex]) -> str:
    """A pair is written once."""
    poles, texts = list(poles), []
    faintest = FAINTEST * max(map(abs, poles), default=0)
    for pole in poles:
        real = f"{pole.real:.4g}" if abs(pole.real) > faintest else "0"
        if pole.imag >= -faintest:
            pair = f"±{pole.imag:.4g}i" if real == "0" else f"{real} ± {pole.imag:.4g}i"
            texts.append(pair if pole.imag > faintest else real)
    return ", ".join(texts).replace("-", "−")


def mode_text(pole: complex) -> str:
    if pole.imag <= FAINTEST * abs(pole):
        return f"{'Grows' if pole.real > 0 else 'Dies away'} at {abs(pole.real):.4g} /s"
    return f"{pole.imag:.5g} rad/s, period {math.tau / pole.imag:.4g} s"
