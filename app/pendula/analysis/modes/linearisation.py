"""The linear model of an experiment about an equilibrium or a steady motion.

    dy/dt = A y + B u

y is a small change of the independent variables, and u of the inputs. The poles are the eigenvalues
of A, or Floquet's exponents if a periodic drive changes A. The controller is off throughout.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.magnitude import CREASE_ROUNDING
from pendula.analysis.modes.floquet import FloquetModes, floquet_modes
from pendula.analysis.modes.poles import NEGLIGIBLE, pole_order
from pendula.analysis.modes.shapes import Eigenmode, Mode, ModeShapes, Spectrum, started_at
from pendula.control.loop import TIMING
from pendula.control.lqr import weight_matrices
from pendula.control.regulator import continuous_regulator
from pendula.control.trim import trim
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import drive_period
from pendula.dynamics.points import Array, Mask, Point
from pendula.dynamics.probe import probe_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import (
    Input,
    Plant,
    deflated_eig,
    has_force_jump,
    linearise,
    plant_at_times,
)
from pendula.dynamics.statics.mass_matrix import check_mass, is_massless
from pendula.dynamics.statics.rest import AVERAGED, lowest_place, nearest_rest, rest_parameters
from pendula.dynamics.statics.steady import Steadiness, nearest_steady_state, steadiness
from pendula.errors import InputError, listed, notice, quoted, unknown
from pendula.experiment.experiment import Experiment
from pendula.model.system import System
from pendula.threads import one_blas_thread

# Fractions of the largest entry of A, once its variables are scaled
ROUNDING = 1e-13
MAX_DROPPED = 1e-10  # no larger entry is taken for noise, however rough a fitted symmetry is
CREASE_EFFECT = 1e-4  # a greater change with the creases' width shows that the state is in one
DRIVE_EFFECT = 1e-12  # a greater change over a period shows that the drive is parametric

DRIVE_SAMPLES = 256  # random times in a period, at which A is compared
MAX_LISTED = 12  # coordinates in a notice, before the zeros are left out
SAME_START = 1e-7  # of each variable's unit
MAX_NAMED = 4  # variables, in a notice


class Linearisation:
    """An experiment's linear model, with its poles and modes.

    Args:
        experiment: What to linearise.
        on: The names that B has columns for. Each is one of the system's inputs, or a coordinate to
            put a generalised force on. By default they are the system's inputs, or if it has none
            then its first coordinate.
        steady: Whether to linearise about the start as it is, for a steady motion. Otherwise it is
            about the equilibrium for `lqr_target`, or else that nearest the start.

    Attributes:
        inputs: The names that B has columns for.
        state: The names of the independent variables.
        about: Every start value of the rest or the motion, by name.
        plant: A and B.
        poles: In 1/s, in the order of `pole_order`.
        period: That of a periodic drive, in seconds, or None.
        target: The values that `lqr_target` asks for, by name.
        held: The inputs' steady values, if the rest needs others than the experiment's.
        notices: What the user should know about the result.
        moved_notice: The notice which says that the rest is not the start, or else "".
    """

    def __init__(
        self, experiment: Experiment, on: str | Sequence[str] | None = None, steady: bool = False
    ) -> None:
        self._experiment = _uncontrolled(experiment)
        system = self._system = self._experiment.system
        columns = _input_columns(system, on)
        self.inputs = [name for name, _ in columns]
        self._columns = tuple(column for _, column in columns)
        if self._experiment.is_typed:  # a built-in scene is never singular
            check_mass(system, self._experiment.parameters, at_start=steady)
        self._loop_timing = _loop_timing(experiment, self.inputs == list(system.inputs))

        # The state to linearise about
        self.target = experiment.loop.given_target(experiment.values) if experiment.loop else {}
        self.held: dict[str, float] = {}
        self.notices: list[str] = []
        if steady:
            point = probe_of(system).start_point(self._experiment.parameters)
        else:
            point = self._find_rest()
        freedom = self._freedom = Freedom(system, self._experiment.parameters, point)
        self._sizes = freedom.for_independent(freedom.sizes)
        self.state = freedom.names
        self.about = dict(zip(derive(system).shown, freedom.state.tolist(), strict=True))

        # The model in all the variables, and what may be wrong with it
        # Under a drive a rest's "t" is an array of times, over which A and B are averaged.
        # `Freedom` has set it to 0, so put it back.
        averaged_point = freedom.point | {"t": point["t"]}
        whole = linearise(system, averaged_point, self._columns)
        self._refuse_singular(whole, "start" if steady else "nearest equilibrium")
        self._refuse_crease(whole, averaged_point)
        self._motion = None
        if steady:
            with one_blas_thread():
                self._motion = steadiness(freedom)
        self.moved_notice = "" if steady else self._moved_notice()
        self.notices += self._caveats()

        # The model in the independent variables, and its poles
        self.plant, self._spectrum = self._reduced(whole)
        self.period = None if steady else drive_period(system, self._experiment.parameters)
        self._is_parametric = False
        if self.period:
            self._allow_for_drive(self.period)
        self.poles = self._spectrum.poles

    def _find_rest(self) -> dict[str, Any]:
        """Find the rest, and take on any steady inputs that it needs.

        It returns the point there: the state and the parameters, by name. It also sets `notices`
        and, if the inputs had to change, `held`.
        """
        parameters = self._experiment.parameters
        point, self.notices = _rest(self._system, parameters, self.target)
        inputs = self._system.inputs
        if any(point[name] != parameters[name] for name in inputs if name in parameters):
            self.held = {name: point[name] for name in inputs}
            self._experiment = self._experiment.with_numbers(self.held)
        return point

    def _refuse_singular(self, whole: Plant, place: str) -> None:
        """Refuse a state at which the equations cannot be solved. `place` names it for the user."""
        is_finite = np.isfinite(whole.a).all() and np.isfinite(whole.b).all()
        parameters = self._experiment.parameters
        if not is_finite or is_massless(self._system, parameters, self._freedom.point):
            raise InputError(
                f"The equations are singular at the {place}. Use other coordinates there."
            )

    def _refuse_crease(self, whole: Plant, point: Point) -> None:
        """Refuse a state in a crease, or on two faces of one corner.

        A crease is a kink, as in abs(x), that the equations round off. In one, the stiffness is
        only that of the rounding, so it changes when the crease is made twice as wide.

        Args:
            whole: A and B in all the variables.
            point: The state and parameters at which those were taken.
        """
        freedom = self._freedom
        contacts = [self._system.contacts[name] for name in freedom.resting]
        corners = [contact.corner for contact in contacts if contact.corner and not contact.sides]
        is_in_crease = len(set(corners)) < len(corners)
        if derive(self._system).crease_sizes and self.state:
            blunter = linearise(self._system, {**point, CREASE_ROUNDING.name: 2.0})
            # This takes the units out of A's entries, so that they can be compared.
            scaling = freedom.sizes / freedom.sizes[:, None] * freedom.time
            change = np.abs((blunter.a - whole.a) * scaling).max()
            is_in_crease |= change > CREASE_EFFECT * max(1, np.abs(whole.a * scaling).max())
        if is_in_crease:
            raise InputError(
                "This is at a crease, where the slope jumps. Small motions there are not harmonic, "
                "and have no linear model. Round the crease off, as in sqrt(x^2 + r^2) for abs(x)."
            )

    def _moved_notice(self) -> str:
        """Say where the rest is, if it is not the start."""
        start = [self._experiment.numbers[name] for name in self.about]
        units = units_of(self._system, self._experiment.parameters, self._freedom.variables)
        if (np.abs(self._freedom.state - start) <= SAME_START * units).all():
            return ""
        where = _place_in_words({name: self.about[name] for name in self.identifying_names})
        if self.target:
            return f"This is about the equilibrium for lqr_target: {where}."
        return f"The start is not an equilibrium. This is about the nearest one: {where}."

    def _caveats(self) -> list[str]:
        """List the notices about where the model holds, and what it leaves out."""
        freedom = self._freedom
        caveats = []
        if self.moved_notice:
            caveats.append(self.moved_notice)
        if self.held:
            values = [f"{name} = {value:z.6g}" for name, value in self.held.items()]
            caveats.append(f"It is held there by {listed(values)}.")
        if self._motion:
            caveats += _motion_caveats(self._motion)
        if has_force_jump(self._system, self._experiment.parameters, freedom.point):
            where = "along this motion" if self._motion else "at this equilibrium"
            caveats.append(
                f"A force jumps {where}, as dry friction does. The linear model leaves that out."
            )
        if freedom.stuck and self.state:
            caveats.append("This holds only for motions so small that what is stuck does not slip.")
        if freedom.grazing:
            names = listed([quoted(name) for name in freedom.grazing])
            caveats.append(
                f"The linear model leaves out contacts that touch but bear no load: {names}."
            )
        if self._system.triggers:
            titles = listed([trigger.title for trigger in self._system.triggers])
            caveats.append(f"The linear model leaves out {titles}.")
        if not self.state:
            caveats.append("Nothing is free to move here.")
        return caveats

    def _reduced(self, whole: Plant) -> tuple[Plant, Spectrum]:
        """Give the model in the independent variables and in any turning axes, with its poles.

        `whole` has A and B in all the variables, including those that constraints fix. A steady
        motion may be steady only in axes that turn with it, and its `turning` is what those take
        off A.
        """
        freedom = self._freedom
        if not self._motion and not freedom.constraints.names:
            poles, vectors = np.linalg.eig(whole.a)
            return whole, _sorted_spectrum(poles, vectors)

        motion = self._motion or Steadiness(True, turning=0 * whole.a)
        error = max(ROUNDING, motion.error)
        a = freedom.left_inverse @ (whole.a - motion.turning) @ freedom.basis
        b = freedom.left_inverse @ whole.b + 0.0  # adding 0.0 turns -0.0 into 0.0
        # A without units, so that its entries can be compared and the noise among them set to 0.
        scaled = a * freedom.time * self._sizes / self._sizes[:, None]
        is_noise = np.abs(scaled) < min(error, MAX_DROPPED) * np.abs(scaled).max(initial=1)
        a[is_noise] = 0
        scaled[is_noise] = 0
        poles, vectors = deflated_eig(scaled, error)
        vectors = vectors * self._sizes[:, None]
        return Plant(a, b), _sorted_spectrum(poles / freedom.time, vectors, motion.error)

    def _allow_for_drive(self, period: float) -> None:
        """Use Floquet's poles if the drive changes A, since the mean of A hides what that does."""
        # The general notice that the drive is averaged gives way to a more exact one below.
        self.notices = [text for text in self.notices if text != AVERAGED]
        no_gain = np.zeros((len(self.inputs), len(self.state)))
        times = period * np.random.default_rng(0).random(DRIVE_SAMPLES)
        matrices = self._closed_loop_matrices(no_gain, times)
        variation = np.ptp(matrices, axis=0).max(initial=0)
        if variation <= DRIVE_EFFECT * np.abs(matrices).max(initial=0):
            self.notices.append(
                "This rest is that of the averaged drive. `orbit` finds the motion that it forces."
            )
            return
        self._is_parametric = True
        self.notices.append(
            "A and B are averaged over the drive's period. The poles are Floquet's, for the true "
            "A(t)."
        )
        poles, vectors = self._floquet_modes(no_gain, period)
        self._spectrum = _sorted_spectrum(poles, vectors * self._sizes[:, None])

    def _closed_loop_matrices(self, gain: Array, times: Array) -> Array:
        """Give A - B · gain at each of these times, for variables that are scaled to about 1."""
        freedom = self._freedom
        a, b = plant_at_times(self._system, freedom.point | {"t": times}, self._columns)
        closed = freedom.left_inverse @ (a @ freedom.basis - b @ gain)
        return np.asarray(closed * self._sizes / self._sizes[:, None])

    def _floquet_modes(self, gain: Array, period: float) -> FloquetModes:
        """Find the modes of A(t) - B(t) · gain, for variables that are scaled to about 1."""
        matrices_at = partial(self._closed_loop_matrices, gain)
        return floquet_modes(matrices_at, period, self._freedom.coordinate_count)

    # What was found

    @property
    def equilibrium(self) -> Array:
        """The values of the independent variables. A free body's small rotations are 0."""
        return np.array([self.about.get(name, 0.0) for name in self.state])

    @property
    def is_steady(self) -> bool:
        """Whether this is a rest or a steady motion, so that the poles tell if it is stable."""
        return self._motion is None or self._motion.is_steady

    @property
    def grows(self) -> bool:
        """Whether some mode grows, which makes it unstable."""
        return bool((self.poles.real > self._spectrum.negligible).any())

    @property
    def degrees_of_freedom(self) -> int:
        """The number of independent rates or momenta. In a system of ODEs, of coordinates."""
        if self._system.derivatives:
            return self._freedom.coordinate_count
        return len(self.state) - self._freedom.coordinate_count

    @property
    def frequencies(self) -> list[float]:
        """The angular frequencies of the modes that oscillate, in rad/s, from the lowest."""
        return [float(pole.imag) for pole in self.poles if pole.imag > self._spectrum.negligible]

    @cached_property
    def _is_relevant(self) -> Mask:
        """For each independent variable, whether any rate depends on it, even through others.

        It is false only for a coordinate that a motion merely runs along, such as its heading.
        """
        everything = np.ones(len(self.state), bool)
        if not self._motion:
            return everything
        is_relevant = np.arange(len(self.state)) >= self._freedom.coordinate_count
        for _ in range(len(self.state)):  # the longest possible chain of dependence
            is_relevant |= self.plant.a[is_relevant].any(axis=0)
        return is_relevant if is_relevant.any() else everything

    @property
    def identifying_names(self) -> list[str]:
        """The names of the start values that say which rest or motion this is."""
        if not self._motion:
            return list(self.about)[: len(derive(self._system).rest_variables)]
        is_coordinate = np.arange(len(self.state)) < self._freedom.coordinate_count
        is_nonzero = np.abs(self.equilibrium) > NEGLIGIBLE * self._sizes
        names = compress(self.state, self._is_relevant & (is_coordinate | is_nonzero))
        return [name for name in names if name in self.about]

    def inputs_text(self, label: Callable[[str], str]) -> str:
        """Say what the columns of B are for. `label` gives the words for a name."""
        texts = []
        for name in self.inputs:
            if name in self._system.inputs:
                texts.append(label(name))
            else:
                texts.append(f"a force on {label(name)}")
        return listed(texts)

    # The modes

    @cached_property
    def _mode_shapes(self) -> ModeShapes:
        return ModeShapes(self._experiment, self._freedom, self._spectrum, self._is_relevant)

    @property
    def shapes(self) -> list[Eigenmode]:
        """One mode for each frequency, and one for each pole that only grows or dies away."""
        return self._mode_shapes.distinct

    def shape_text(self, mode: Eigenmode) -> str:
        """Write the amplitudes of a `mode`, as in "theta1 0.7071, theta2 1"."""
        return self._mode_shapes.text(mode)

    def modes(self) -> list[Mode]:
        """List the modes that can be played."""
        return self._mode_shapes.playable()

    # Other states nearby

    def downhill(self) -> "Linearisation | None":
        """If this equilibrium is unstable, linearise at the bottom of the start's well instead."""
        if self._motion or not self.grows:
            return None
        return rest_below(self._experiment)

    @cached_property
    def nearby_steady(self) -> "Linearisation | None":
        """If this motion is not steady, the model of a steady one nearby, if one is found."""
        if self.is_steady:
            return None
        with suppress(InputError):
            relevant = list(compress(self.state, self._is_relevant))
            state = nearest_steady_state(self._freedom, relevant)
            nearby = Linearisation(started_at(self._experiment, state), steady=True)
            if nearby.is_steady:
                return nearby
        return None

    @property
    def advice(self) -> list[str]:
        """A notice that says which start values would make this motion steady, if any would."""
        nearby = self.nearby_steady
        if nearby is None:
            return []
        # Leave out what the constraints solve for, and what the motion merely runs along.
        ignored = {*self._system.dependent, *compress(nearby.state, ~nearby._is_relevant)}
        changes = []
        for name, value in nearby.about.items():
            text = f"{value:z.7g}"
            if name not in ignored and text != f"{self.about[name]:z.7g}":
                changes.append(f"{name} = {text}")
        if not changes:
            return []
        return [f"A steady motion nearby has {listed(changes)}."]

    # The report

    def summary(self, q: object = None, r: object = None) -> dict[str, Any]:
        """Give the result as `pendula linearize --json` prints it.

        Args:
            q: LQR's weights on the state, as a diagonal or a matrix. With them, a gain is designed.
            r: The same on the inputs. They are 1 by default.
        """
        summary = {
            "state": self.state,
            "equilibrium": self.equilibrium.tolist(),
            "A": self.plant.a.tolist(),
            "B": self.plant.b.tolist(),
            "poles": _as_pairs(self.poles),
            "frequencies": self.frequencies,
            "degrees_of_freedom": self.degrees_of_freedom,
            "about": self.about,
            "modes": [self._mode_summary(mode) for mode in self.shapes],
        }
        if self._motion:
            summary["steady"] = self.is_steady
        if self.held:
            summary["inputs"] = self.held
        if self.period:
            summary["period"] = self.period
            summary["multipliers"] = _as_pairs(np.exp(self.poles * self.period))
        if q is not None:
            summary |= self._lqr_summary(q, 1 if r is None else r)
        elif r is not None:
            raise InputError(
                "r is the LQR weight on the input, and needs q, the weights on the state."
            )
        return summary

    def _mode_summary(self, mode: Eigenmode) -> dict[str, Any]:
        """Give one mode's entry in the JSON."""
        pole = mode.pole
        return {
            "pole": [pole.real, pole.imag],
            "frequency": pole.imag,
            "damping": -pole.real / abs(pole) + 0.0,
            "shape": dict(zip(self.state, _as_pairs(mode.amplitudes), strict=True)),
        }

    def _lqr_summary(self, q: object, r: object) -> dict[str, Any]:
        """Design the regulator with these weights, and give its gain and closed-loop poles.

        `q` weights the state and `r` the inputs, each as the user gave it: a diagonal or a matrix.
        """
        lqr = continuous_regulator(self.plant, *weight_matrices(q, r, self.state, self.inputs))
        if self._loop_timing:
            # This changes to a discrete design if the sample time and delay would make it unstable.
            lqr = lqr.for_loop(*self._loop_timing)
        if lqr.is_discrete and self._is_parametric:
            raise InputError(
                "This loop needs a discrete design, whose poles under a parametric drive cannot be "
                "found. Shorten sample_time and delay, or set controller=none for the continuous "
                "design."
            )
        notice(*lqr.notices)

        poles = np.array(lqr.poles)
        if self.period and not lqr.is_discrete:  # the gain knows only the mean, and may well fail
            poles = self._floquet_modes(lqr.gain, self.period).poles
        summary: dict[str, Any] = {"design": lqr.kind}
        if lqr.waiting:
            # The gains on earlier commands that the delay still holds back.
            summary["waiting_gain"] = np.array(lqr.waiting).tolist()
        gain = lqr.gain if len(lqr.gain) > 1 else lqr.gain[0]  # one input gets a flat list
        summary["gain"] = gain.tolist()
        summary["closed_loop_poles"] = _as_pairs(poles[pole_order(poles)])
        return summary


def rest_below(experiment: Experiment) -> Linearisation | None:
    """Linearise an `experiment` at the bottom of its start's well, if that is a stable rest."""
    experiment = _uncontrolled(experiment)
    system = experiment.system
    if not system.is_lagrangian:
        return None
    with suppress(InputError):
        if system.is_constrained or system.contacts:
            bottom = lowest_place(system, experiment.parameters)
        else:
            # With no sampled controller this gives the bottom of the well, not the nearest
            # equilibrium.
            bottom = rest_parameters(replace(system, sampled=()), experiment.parameters)
        names = derive(system).shown
        # `bottom` has only the coordinates, which come first. The rates are set to 0.
        coordinates = dict(zip(names, bottom.values(), strict=False))
        found = Linearisation(experiment.with_numbers(dict.fromkeys(names, 0.0) | coordinates))
        if not found.grows:
            return found
    return None


def _uncontrolled(experiment: Experiment) -> Experiment:
    """Give the experiment from its start, exact, in its usual coordinates and without control."""
    changes = {}
    # The name of the value that chooses among sets of coordinates, if the scene has one.
    chart_choice = experiment.scene.chart_choice
    if chart_choice:
        changes[chart_choice] = experiment.declared[chart_choice].default
    if experiment.loop:
        changes |= experiment.loop.off
    plain = replace(experiment, snapshot=None, controller=None)
    return plain.changed(changes, run={"small_angle": False})


def _input_columns(system: System, on: str | Sequence[str] | None) -> list[tuple[str, Input]]:
    """Check the names `on` that the columns of B are for, or choose them if there are none.

    Each comes with what `linearise` takes for it: an input's own name, or else the index of the
    coordinate or free body's spin that a force would push along.
    """
    pushable = derive(system).coordinate_names[: len(system.coordinates)]
    pushable += [speed.name for attitude in system.attitudes for speed in attitude.spin]
    names = list(system.inputs) or pushable[:1]
    if on is not None and np.size(on):
        names = [str(name) for name in np.ravel(on)]
    columns: list[tuple[str, Input]] = []
    for name in names:
        if name in pushable:
            columns.append((name, pushable.index(name)))
        elif name in system.inputs:
            columns.append((name, name))
        else:
            kind = "input or coordinate" if system.inputs else "coordinate"
            raise unknown(kind, name, [*system.inputs, *pushable])
    return columns


def _loop_timing(experiment: Experiment, is_for_own_inputs: bool) -> list[float]:
    """Give the loop's sample time and delay, if a gain that is designed here would run in it.

    Otherwise the list is empty. `is_for_own_inputs` says whether B's columns are exactly the
    system's inputs, which are what its controller sets.
    """
    if experiment.loop and experiment.values["controller"] != "none" and is_for_own_inputs:
        return [experiment.values[name] for name in TIMING]
    return []


def _rest(system: System, parameters: Point, target: Point) -> tuple[dict[str, Any], list[str]]:
    """Find the rest for a target, or else the nearest, with steady inputs if it needs them.

    `target` has the coordinates to hold, by name, and may be empty.

    Returns:
        A point and notices, as from `nearest_rest`.
    """
    if target:
        return trim(system, parameters, target)
    try:
        return nearest_rest(system, parameters)
    except InputError:
        if system.inputs:
            with suppress(InputError):  # the first error says more
                return trim(system, parameters, {})
        raise


def _motion_caveats(motion: Steadiness) -> list[str]:
    """List the notices about a motion that was to be steady."""
    caveats = []
    if not motion.is_steady:
        names = motion.changing[:MAX_NAMED]
        if not names:
            cause = "the equations change"
        elif len(names) == 1:
            cause = f"{names[0]} changes"
        else:
            cause = f"{listed(names)} change"
        caveats.append(
            f"The start is not a steady motion: {cause} along it. "
            "The poles hold for an instant only, and do not tell whether it is stable."
        )
    if motion.error:  # only a fitted symmetry has one
        caveats.append(
            "This motion is steady in axes that turn with it. A and the frequencies are as seen in "
            "those."
        )
    if motion.contacts_met:
        contact = quoted(motion.contacts_met[0])
        caveats.append(f"This holds only until the motion meets the contact {contact}.")
    return caveats


def _sorted_spectrum(poles: NDArray[Any], vectors: NDArray[Any], error: float = 0.0) -> Spectrum:
    """Sort poles and their eigenvectors, the columns of `vectors`, and say what counts as zero.

    `error` is the relative error of the matrix A. It splits a double pole by about its square root,
    so a smaller part of a pole is negligible.
    """
    order = pole_order(poles)
    negligible = max(NEGLIGIBLE, error**0.5) * np.abs(poles).max(initial=0)
    return Spectrum(poles[order] + 0j, vectors[:, order], negligible)


def _as_pairs(numbers: NDArray[Any]) -> list[list[float]]:
    """Write complex numbers as [real, imaginary] for JSON. Adding 0.0 turns -0.0 into 0.0."""
    return [[number.real + 0.0, number.imag + 0.0] for number in numbers.tolist()]


def _place_in_words(place: Mapping[str, float]) -> str:
    """List the numbers of a `place`. If there are many, those that are zero go together."""
    named = {name: f"{name} = {value:z.6g}" for name, value in place.items()}
    if len(place) <= MAX_LISTED or all(place.values()):
        return ", ".join(named.values())
    others = [named[name] for name, value in place.items() if value]
    if not others:
        return "every coordinate is 0"
    return ", ".join(others) + ", and the others are 0"
