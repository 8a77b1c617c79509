"""Small motions about the equilibrium nearest the start: A, B, poles and normal modes."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pendula.errors import InputError, unknown
from pendula.mechanics.drive import drive_period, is_driven
from pendula.mechanics.equations import derive
from pendula.mechanics.linear import at_rest, check_mass, equilibrium, linearise, lqr_gain, rest_parameters
from pendula.mechanics.values import Number, Numbers
from pendula.simulation.experiment import Experiment

AMPLITUDE = 0.15  # of a mode that is played, in its largest coordinate


class Mode(NamedTuple):
    pole: complex
    experiment: Experiment  # which plays it


class Linearisation:
    """With the controller off. The input is a generalised force on one coordinate: the first, unless it is named."""

    def __init__(self, experiment: Experiment, on: str | None = None) -> None:
        scene = experiment.scene
        plain = {scene.chart_choice: experiment.declared[scene.chart_choice].default} if scene.chart_choice else {}
        free = replace(experiment, snapshot=None, controller=None)
        self._free = free = free.changed({**plain, **scene.uncontrolled}, run={"small_angle": False})
        system, self.notices = free.system, list[str]()
        self.state = list(derive(system).shown)
        places = self.state[: len(self.state) // 2]
        if (on := on or places[0]) not in places:
            raise unknown("coordinate", on, places)

        if scene.spec:
            check_mass(system, free.parameters, at_start=False)
        point: dict[str, Any] = at_rest(system, free.parameters)
        if period := drive_period(system, free.parameters):
            point["t"] = period * np.arange(48) / 48
            self.notices.append("The drive is averaged over one period, which leaves out any parametric effect.")
        elif is_driven(system):
            self.notices.append("The system depends on time. This is as it stands at t = 0.")
        point = equilibrium(system, point)
        self.equilibrium = np.array([*(point[each.name] for each in derive(system).q), *[0.0] * len(places)])
        if not np.allclose(self.equilibrium, [free.values[name] for name in self.state], rtol=0, atol=1e-7):
            where = ", ".join(f"{name} = {x:.6g}" for name, x in zip(places, self.equilibrium, strict=False))
            self.notices.append(f"The start is not an equilibrium. This is about the nearest one: {where}.")
        self.plant = linearise(system, point, places.index(on))
        if not np.isfinite(np.hstack(self.plant)).all():
            raise InputError("The equations are singular at the nearest equilibrium. Use other coordinates there.")
        self.poles, self._shapes = np.linalg.eig(self.plant.a)
        order = np.lexsort((self.poles.imag, self.poles.real, np.abs(self.poles.imag)))
        self.poles, self._shapes = self.poles[order] + 0j, self._shapes[:, order]
        self._faintest = 1e-7 * np.abs(self.poles).max()  # rounding splits a double pole at zero by about this much

    @property
    def frequencies(self) -> list[float]:
        return [float(pole.imag) for pole in self.poles if pole.imag > self._faintest]

    def modes(self) -> list[Mode]:
        """One for each frequency, and one for each pole that only grows or dies away."""
        found, count = [], len(self.state) // 2
        for pole, shape in zip(self.poles, self._shapes.T, strict=True):
            if abs(pole) > self._faintest and pole.imag >= 0:
                size = AMPLITUDE * (0.01 if pole.real > self._faintest else 1)
                start = self.equilibrium + size * (shape / shape[np.abs(shape[:count]).argmax()]).real
                try:
                    found.append(Mode(complex(pole), self._free.changed(dict(zip(self.state, start, strict=True)))))
                except InputError:  # beyond an end stop
                    continue
        return found

    def downhill(self) -> "Linearisation | None":
        """If this equilibrium is unstable, that at the bottom of the well which the start is in."""
        if self.poles.real.max() <= self._faintest:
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
            weights = Numbers("q", None, "", count=len(self.state), least=0).read(q)
            found["gain"] = lqr_gain(
                self.plant, weights, 1 if r is None else Number("r", 1, "", above=0).read(r)
            ).tolist()
        return found


def poles_text(poles: Iterable[complex]) -> str:
    """A pair is written once."""
    texts = []
    for pole in poles:
        real = f"{pole.real:.4g}" if abs(pole.real) > 1e-7 * max(abs(pole), 1) else "0"
        if pole.imag > -1e-7:
            pair = f"±{pole.imag:.4g}i" if real == "0" else f"{real} ± {pole.imag:.4g}i"
            texts.append(pair if pole.imag > 1e-7 else real)
    return ", ".join(texts).replace("-", "−")


def mode_text(pole: complex) -> str:
    if pole.imag <= 1e-7:
        return f"{'Grows' if pole.real > 0 else 'Dies away'} at {abs(pole.real):.4g} /s"
    return f"{pole.imag:.5g} rad/s, period {math.tau / pole.imag:.4g} s"
