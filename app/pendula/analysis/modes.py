"""Small motions about an equilibrium or a steady motion: A, B, poles and normal modes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.magnitude import CREASE_ROUNDING
from pendula.analysis.floquet import floquet
from pendula.analysis.poles import FAINTEST, part_text, pole_order
from pendula.control.loop import TIMING
from pendula.control.lqr import weight_matrices
from pendula.control.regulator import continuous_regulator
from pendula.control.trim import trim
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period
from pendula.dynamics.probe import survey_of
from pendula.dynamics.statics.equilibrium import (
    is_on_a_corner,
    lowest_place,
    rest_parameters,
    units_of,
)
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import (
    Array,
    Plant,
    check_mass,
    eigen,
    is_massless,
    linearise,
    plants,
)
from pendula.dynamics.statics.rest import AVERAGED, nearest_rest
from pendula.dynamics.statics.steady import Steadiness, steadied, steadiness
from pendula.errors import InputError, listed, notice, quoted, unknown
from pendula.experiment.experiment import Experiment

AMPLITUDE = 0.15  # of a mode that is played, in its largest coordinate's unit
ROUNDING = 1e-13  # in A, as a share of its largest entry


class Shape(NamedTuple):
    pole: complex
    parts: NDArray[np.complex128]  # 1 in the largest
    unit: float  # of that largest


class Bar(NamedTuple):
    """One coordinate's part in a mode."""

    name: str
    part: complex  # as in `Shape`
    share: float  # of the largest, each being counted in its own typical unit


class Mode(NamedTuple):
    pole: complex
    experiment: Experiment  # which plays it
    shape: str  # in words
    bars: list[Bar]
    with_amplitude: Callable[[float], Experiment | None]


class Linearisation:
    """With the controller off. An input is the system's own, or a generalised force on a coordinate.

    Unless they are named, they are those that a typed system lists, or else a force on the first coordinate.

    The equilibrium is that of lqr_target, or else the nearest to the start. Steady inputs hold it if they must.

    `about` has every start value of the rest or the motion, and `state` names those that are independent.
    """

    def __init__(
        self, experiment: Experiment, on: str | Sequence[str] | None = None, steady: bool = False
    ) -> None:
        self._free = free = _uncontrolled(experiment)
        system, equations, self.notices = free.system, derive(free.system), list[str]()
        places = equations.coordinate_names[: len(system.coordinates)]
        places += [each.name for attitude in system.attitudes for each in attitude.spin]
        usual = system.inputs if free.scene.spec and system.inputs else places[:1]
        self.inputs = [
            str(each) for each in np.ravel(usual if on is None or not np.size(on) else on)
        ]
        for name in set(self.inputs) - {*places, *system.inputs}:
            raise unknown(
                "input or coordinate" if system.inputs else "coordinate",
                name,
                [*system.inputs, *places],
            )
        if free.scene.spec:
            check_mass(system, free.parameters, at_start=steady)

        self.target = experiment.loop.given_target(experiment.values) if experiment.loop else {}
        is_sampled = (
            experiment.loop
            and experiment.values["controller"] != "none"
            and self.inputs == [*system.inputs]
        )
        self._timing = [experiment.values[name] for name in TIMING] if is_sampled else []
        self.held: dict[str, float] = {}  # the inputs, if other values than their own are needed
        point = survey_of(system).started(free.parameters) if steady else self._rest()
        free = self._free
        self._freedom = freedom = Freedom(system, free.parameters, point)
        self.state, self.about = (
            freedom.names,
            dict(zip(equations.shown, freedom.state.tolist(), strict=True)),
        )
        self.equilibrium = np.array(
            [self.about.get(name, 0.0) for name in self.state]
        )  # a small turn is 0
        self._pushed = tuple(places.index(name) if name in places else name for name in self.inputs)
        a, b = linearise(system, freedom.point | {"t": point["t"]}, self._pushed)
        if not np.isfinite(np.hstack([a, b])).all() or is_massless(
            system, free.parameters, freedom.point
        ):
            where = "start" if steady else "nearest equilibrium"
            raise InputError(
                f"The equations are singular at the {where}. Use other coordinates there."
            )
        self._refuse_crease(a, point["t"])
        self._motion = steadiness(freedom) if steady else None
        self.moved = "" if steady else self._distance_notice()
        self.notices += self._doubts()
        self._find_poles(Plant(a, b))
        self.period = None if steady else drive_period(system, free.parameters)
        self._is_parametric = False  # whether the drive changes A
        if self.period:
            self._follow_drive(self.period)

    def _rest(self) -> dict[str, Any]:
        system, parameters = self._free.system, self._free.parameters
        try:
            point, self.notices = (
                trim(system, parameters, self.target)
                if self.target
                else nearest_rest(system, parameters)
            )
        except InputError as error:
            if self.target or not system.inputs:
                raise
            try:
                point, self.notices = trim(system, parameters, {})
            except InputError:
                raise error from None
        if any(point[name] != parameters[name] for name in system.inputs if name in parameters):
            self.held = {name: point[name] for name in system.inputs}
            self._free = self._free.changed(self.held)
        return point

    def _refuse_crease(self, a: Array, times: Any) -> None:
        """There the stiffness is that of our own rounding, which a blunter one shows."""
        system, freedom = self._free.system, self._freedom
        corners = [corner for name in freedom.resting if (corner := system.contacts[name].corner)]
        is_at_crease = len(set(corners)) < len(corners)
        if derive(system).crease_sizes and self.state:
            blunter = linearise(system, freedom.point | {"t": times, CREASE_ROUNDING.name: 2.0}).a
            scale = freedom.sizes / freedom.sizes[:, None] * freedom.time
            is_at_crease |= np.abs((blunter - a) * scale).max() > 1e-4 * max(
                1, np.abs(a * scale).max()
            )
        if is_at_crease:
            raise InputError(
                "This is at a crease, where the slope jumps. Small motions there are not harmonic, and have no "
                "linear model. Round the crease off, as in sqrt(x^2 + r^2) for abs(x)."
            )

    def _follow_drive(self, period: float) -> None:
        """A's mean hides what a parametric drive does, so the poles are then Floquet's."""
        matrices = partial(self._closed_loops, np.zeros((len(self.inputs), len(self.state))))
        self.notices = [each for each in self.notices if each != AVERAGED]
        tried = matrices(period * np.random.default_rng(0).random(256))
        if np.ptp(tried, axis=0).max(initial=0) <= 1e-12 * np.abs(tried).max(initial=0):
            self.notices.append(
                "This rest is that of the averaged drive. `orbit` finds the motion that it forces."
            )
            return
        self._is_parametric = True
        self.notices.append(
            "A and B are averaged over the drive's period. The poles are Floquet's, for the true A(t)."
        )
        poles, shapes = floquet(matrices, period, self._freedom.place_count)
        self._set_poles(poles, shapes * self._sizes[:, None], 0.0)

    def _closed_loops(self, gain: Array, times: Array) -> Array:
        """A - B · gain at those times, in sizes near 1."""
        freedom, sizes = self._freedom, self._sizes
        a, b = plants(self._free.system, freedom.point | {"t": times}, self._pushed)
        closed = freedom.reading @ (a @ freedom.basis - b @ gain)
        return np.asarray(closed * sizes / sizes[:, None])

    def _distance_notice(self) -> str:
        free, names = self._free, list(self.about)
        units = units_of(free.system, free.parameters, self._freedom.variables)
        if (
            np.abs(self._freedom.state - [free.numbers[name] for name in names]) <= 1e-7 * units
        ).all():
            return ""
        where = ", ".join(f"{name} = {self.about[name]:z.6g}" for name in self.telling)
        if self.target:
            return f"This is about the equilibrium for lqr_target: {where}."
        return f"The start is not an equilibrium. This is about the nearest one: {where}."

    def _doubts(self) -> list[str]:
        found, freedom, motion = [self.moved] * bool(self.moved), self._freedom, self._motion
        if self.held:
            found.append(
                f"It is held there by {listed([f'{name} = {x:z.6g}' for name, x in self.held.items()])}."
            )
        if motion and not motion.is_steady:
            names = motion.changing[:4]
            cause = (
                f"{listed(names)} {'change' if names[1:] else 'changes'}"
                if names
                else "the equations change"
            )
            found.append(
                f"The start is not a steady motion: {cause} along it. "
                "The poles hold for an instant only, and do not tell whether it is stable."
            )
        if motion and motion.blur:
            found.append(
                "This motion is steady in axes that turn with it. A and the frequencies are as seen in those."
            )
        if motion and motion.meets:
            found.append(
                f"This holds only until the motion meets the contact {quoted(motion.meets[0])}."
            )
        if is_on_a_corner(self._free.system, self._free.parameters, freedom.point):
            where = "along this motion" if motion else "at this equilibrium"
            found.append(
                f"A force jumps {where}, as dry friction does. The linear model leaves that out."
            )
        if freedom.grazing:
            idle = listed([*map(quoted, freedom.grazing)])
            found.append(
                f"The linear model leaves out contacts that touch but bear no load: {idle}."
            )
        if not self.state:
            found.append("Nothing is free to move here.")
        return found

    def _find_poles(self, whole: Plant) -> None:
        freedom, motion = self._freedom, self._motion or Steadiness(True, 0 * whole.a)
        self._sizes = sizes = np.abs(freedom.reading * freedom.sizes).max(axis=1)
        if self._motion or freedom.ties.names:
            blur = max(ROUNDING, motion.blur)
            a = freedom.reading @ (whole.a - motion.turning) @ freedom.basis
            plain = a * freedom.time * sizes / sizes[:, None]
            is_noise = np.abs(plain) < max(ROUNDING, min(blur, 1e-10)) * np.abs(plain).max(
                initial=1
            )
            a[is_noise] = plain[is_noise] = 0
            self.plant, (poles, shapes) = (
                Plant(a, freedom.reading @ whole.b + 0.0),
                eigen(plain, blur),
            )
            poles, shapes = poles / freedom.time, shapes * sizes[:, None]
        else:
            self.plant, (poles, shapes) = whole, np.linalg.eig(whole.a)
        self._set_poles(poles, shapes, motion.blur)

    def _set_poles(self, poles: NDArray[Any], shapes: NDArray[Any], blur: float) -> None:
        order = pole_order(poles)
        self.poles, self._vectors = poles[order] + 0j, shapes[:, order]
        self._faintest = max(FAINTEST, blur**0.5) * np.abs(self.poles).max(initial=0)

    @property
    def is_steady(self) -> bool:
        return self._motion is None or self._motion.is_steady

    @property
    def grows(self) -> bool:
        return bool((self.poles.real > self._faintest).any())

    @property
    def degrees_of_freedom(self) -> int:
        """The independent rates or momenta. In a first-order system, the coordinates."""
        return len(self.state) - self._freedom.place_count or len(self.state) * bool(
            self._free.system.derivatives
        )

    @property
    def frequencies(self) -> list[float]:
        return [float(pole.imag) for pole in self.poles if pole.imag > self._faintest]

    @cached_property
    def _is_felt(self) -> NDArray[np.bool]:
        """False for a coordinate that a motion merely runs along, such as its heading. No rate depends on that."""
        is_felt = np.arange(len(self.state)) >= (self._freedom.place_count if self._motion else 0)
        for _ in self.state:
            is_felt |= self.plant.a[is_felt].any(axis=0)
        return is_felt | ~is_felt.any()

    @property
    def telling(self) -> list[str]:
        """The start values that say which rest or motion this is."""
        if not self._motion:
            return list(self.about)[: len(derive(self._free.system).resting)]
        is_place = np.arange(len(self.state)) < self._freedom.place_count
        is_telling = self._is_felt & (
            is_place | (np.abs(self.equilibrium) > FAINTEST * self._sizes)
        )
        return [name for name in compress(self.state, is_telling) if name in self.about]

    @cached_property
    def _units(self) -> Array:
        free, freedom = self._free, self._freedom
        units = np.abs(
            freedom.reading * units_of(free.system, free.parameters, freedom.variables)
        ).max(axis=1)
        return np.concatenate([units[: freedom.place_count], self._sizes[freedom.place_count :]])

    @cached_property
    def shapes(self) -> list[Shape]:
        """One for each frequency, and for each pole that only grows or dies away, unless it leaves the motion alone."""
        units, count, found, seen = (
            self._units,
            self._freedom.place_count,
            list[Shape](),
            list[Array](),
        )
        for pole, vector in zip(self.poles, self._vectors.T, strict=True):
            felt = vector / units * self._is_felt / np.abs(vector / units).max()
            is_new = self._is_felt.all() or np.linalg.matrix_rank([*seen, felt], 1e-9) > len(seen)
            if abs(pole) > self._faintest and pole.imag >= 0 and is_new:
                shares = np.abs(felt)
                largest = np.argmax(
                    shares[:count] if (shares[:count] > 1e-4 * shares.max()).any() else shares
                )
                found.append(Shape(complex(pole), vector / vector[largest] + 0j, units[largest]))
                seen.append(felt)
        return found

    def _bars(self, shape: Shape) -> list[Bar]:
        """For its coordinates, or for its rates if it is in those alone."""
        parts = np.where(np.abs(shape.parts) > 1e-6 * self._sizes / shape.unit, shape.parts, 0)
        is_place = np.arange(len(parts)) < self._freedom.place_count
        is_shown = self._is_felt & (
            is_place if parts[self._is_felt & is_place].any() else ~is_place
        )
        shares = np.abs(parts) * shape.unit / self._units
        return [
            Bar(self.state[i], complex(parts[i]), float(shares[i]))
            for i in np.flatnonzero(is_shown)
        ]

    def inputs_text(self, label: Callable[[str], str]) -> str:
        own = self._free.system.inputs
        return listed(["a force on " * (name not in own) + label(name) for name in self.inputs])

    def shape_text(self, shape: Shape) -> str:
        return ", ".join(
            f"{bar.name} {part_text(bar.part, 4)}" for bar in self._bars(shape) if bar.part
        )

    def modes(self) -> list[Mode]:
        """Those that can be played."""
        starts = ((each, self._start_of(each)) for each in self.shapes)
        return [
            Mode(
                each.pole,
                start,
                self.shape_text(each),
                self._bars(each),
                partial(self._start_of, each),
            )
            for each, start in starts
            if start
        ]

    def _start_of(self, shape: Shape, amplitude: float = AMPLITUDE) -> Experiment | None:
        """Smaller, or the other way, if the constraints would bend it much or it would be inside a contact."""
        freedom, size = (
            self._freedom,
            amplitude * shape.unit * (0.01 if shape.pole.real > self._faintest else 1),
        )
        changes = np.outer(size * (-(0.5**0.5)) ** np.arange(24), shape.parts.real * self._is_felt)
        for step, state in zip(changes @ freedom.basis.T, freedom.moved(changes), strict=True):
            bend = np.linalg.norm((state - freedom.state - step) / freedom.sizes)
            if bend <= 0.12 * np.linalg.norm(step / freedom.sizes):
                with suppress(InputError):
                    return self._free.changed(dict(zip(self.about, state, strict=True)))
        return None

    def downhill(self) -> "Linearisation | None":
        """If this equilibrium is unstable, that at the bottom of the well which the start is in."""
        return rest_below(self._free) if self.grows and not self._motion else None

    @cached_property
    def steadied(self) -> "Linearisation | None":
        """If this motion is not steady, a steady one nearby."""
        if not self.is_steady:
            with suppress(InputError):
                state = steadied(self._freedom, [*compress(self.state, self._is_felt)])
                found = Linearisation(
                    self._free.changed(dict(zip(self.about, state, strict=True))), steady=True
                )
                return found if found.is_steady else None
        return None

    @property
    def advice(self) -> list[str]:
        """How to make a motion steady."""
        if not self.steadied:
            return []
        here, there = (
            {name: f"{x:z.7g}" for name, x in each.about.items()} for each in (self, self.steadied)
        )
        idle = [
            *self._free.system.dependent,
            *compress(self.steadied.state, ~self.steadied._is_felt),
        ]
        changes = [
            f"{name} = {x}" for name, x in there.items() if x != here[name] and name not in idle
        ]
        return [f"A steady motion nearby has {listed(changes)}."] if changes else []

    def summary(self, q: object = None, r: object = None) -> dict[str, Any]:
        """As `pendula linearize --json` prints it."""
        modes = [
            {
                "pole": [pole.real, pole.imag], "frequency": pole.imag, "damping": -pole.real / abs(pole) + 0.0,
                "shape": dict(zip(self.state, _pairs(parts), strict=True)),
            }
            for pole, parts, _ in self.shapes
        ]  # fmt: skip
        found = {
            "state": self.state, "equilibrium": self.equilibrium.tolist(),
            "A": self.plant.a.tolist(), "B": self.plant.b.tolist(),
            "poles": _pairs(self.poles), "frequencies": self.frequencies,
            "degrees_of_freedom": self.degrees_of_freedom, "about": self.about, "modes": modes,
        }  # fmt: skip
        if self._motion:
            found["steady"] = self.is_steady
        if self.held:
            found["inputs"] = self.held
        if self.period:
            found |= {
                "period": self.period,
                "multipliers": _pairs(np.exp(self.poles * self.period)),
            }
        if q is not None or r is not None:
            if q is None:
                raise InputError(
                    "r is the LQR weight on the input, and needs q, the weights on the state."
                )
            lqr = continuous_regulator(
                self.plant, *weight_matrices(q, 1 if r is None else r, self.state, self.inputs)
            )
            lqr = lqr.for_loop(*self._timing) if self._timing else lqr
            if lqr.is_discrete and self._is_parametric:
                raise InputError(
                    "This loop needs a discrete design, whose poles under a parametric drive cannot be found. "
                    "Shorten sample_time and delay, or set controller=none for the continuous design."
                )
            notice(*lqr.doubts)
            found["design"] = lqr.kind
            if lqr.waiting:
                found["waiting_gain"] = np.array(lqr.waiting).tolist()
            found["gain"] = (lqr.gain if len(lqr.gain) > 1 else lqr.gain[0]).tolist()
            closed = np.array(lqr.poles)
            if (
                self.period and not lqr.is_discrete
            ):  # the gain knows only the drive's mean, and may well fail
                closed = floquet(
                    partial(self._closed_loops, lqr.gain), self.period, self._freedom.place_count
                ).poles
            found["closed_loop_poles"] = _pairs(closed[pole_order(closed)])
        return found


def rest_below(experiment: Experiment) -> Linearisation | None:
    """The stable equilibrium at the bottom of the well which the start is in."""
    free = _uncontrolled(experiment)
    system, names = free.system, derive(free.system).shown
    if not system.is_lagrangian:
        return None
    with suppress(InputError):
        if system.is_tied or system.contacts:
            bottom = lowest_place(system, free.parameters)
        else:
            bottom = rest_parameters(replace(system, sampled=()), free.parameters)
        found = Linearisation(
            free.changed(
                dict.fromkeys(names, 0.0) | dict(zip(names, bottom.values(), strict=False))
            )
        )
        return None if found.grows else found
    return None


def _uncontrolled(experiment: Experiment) -> Experiment:
    scene = experiment.scene
    plain = (
        {scene.chart_choice: experiment.declared[scene.chart_choice].default}
        if scene.chart_choice
        else {}
    )
    free = replace(experiment, snapshot=None, controller=None)
    return free.changed(
        {**plain, **(experiment.loop.off if experiment.loop else {})}, run={"small_angle": False}
    )


def _pairs(numbers: NDArray[Any]) -> list[list[float]]:
    return [[each.real + 0.0, each.imag + 0.0] for each in numbers.tolist()]
