"""A map's settings, checked and resolved: its grid, steps, precision and back end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import walk
from pendula.codegen.gpu import GpuLost, find_gpu, no_adapter
from pendula.codegen.trig import REAL
from pendula.control.actuator import zero_waiting_gains
from pendula.dynamics.constraints.map_starts import map_starts_of
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import is_driven
from pendula.dynamics.flow import flow_of
from pendula.dynamics.probe import probe_of
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.mass_matrix import check_mass
from pendula.errors import InputError, notice, unknown
from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.integrators.methods import ADAPTIVE, FIXED, METHODS
from pendula.maps.adaptive import END, TOLERANCE, adaptive_kernel, method_for
from pendula.maps.backend import (
    AdaptiveJob,
    Backend,
    Engine,
    Tick,
    TileJob,
    least_pixels,
    tile_pixels,
)
from pendula.maps.backend_choice import is_faster
from pendula.maps.cpu import cpu_backend
from pendula.maps.fixed import fixed_kernel
from pendula.maps.kernel import DT, TARGET, MapKernel, Task, scale_values
from pendula.maps.measures import measure_of
from pendula.maps.mirror import Mirror, find_mirror
from pendula.maps.trial import FINEST_IN_F32, SIDE, TIGHTEST, Accuracy, Outcome, Trial, candidates
from pendula.model.formulas import names_of
from pendula.model.scene import system_of
from pendula.model.system import System
from pendula.model.values import Choice
from pendula.simulation.checks import MAX_FIXED_STEPS, check_step_count, is_step_too_long

Array = NDArray[np.float64]

BACKEND = Choice(
    "backend",
    "auto",
    "auto takes wgpu unless its adapter is software",
    options=("auto", "gpu", "cpu"),
)
PRECISION = Choice(
    "precision",
    "auto",
    "auto takes f32 where a trial shows that it holds",
    options=("auto", "f32", "f64"),
)
MOST_IN_ALL = 10**15  # steps of all the pixels, which a graphics card or a cluster may be given
MOST_STEPS = {
    "f32": 2**24,
    "f64": MAX_FIXED_STEPS,
}  # a pixel counts its steps in its own precision
GPU_FOR_F32 = (
    "gpu for f32"  # the window's back end: wgpu even on a software adapter, and otherwise as auto
)
MOST_UNTRIED = 2 * SIDE**2  # pixels. So small a map is sooner computed at its best than tried.
PROGRESS_STEP = 0.005  # everyday seconds, in which an adaptive map's time is counted
SLOW_WORK = 30_000  # see mechanics/work.py
MOST_TIMES_TRIED = 20_000
_SHARES = np.array(
    [0.07, 0.31, 0.53, 0.74, 0.95]
)  # along each axis, of the starts that stand for all
_USUAL_SHARES = 0.69, 0.83  # of the start that gives a map its sizes
SAMPLES = len(_SHARES) ** 2


@dataclass
class Cluster:
    """A cluster's back end, as its client knows it."""

    name: str
    tile_pixels: int
    least_pixels: int
    adapter: str | None = None  # once they have said


def centres(span: NamedRange, count: int) -> Array:
    """From the middle outwards, so that a centred axis is its own mirror image to the bit."""
    pixel = (span.high - span.low) / count
    return span.low / 2 + span.high / 2 + (np.arange(count) - (count - 1) / 2) * pixel


def notice_if_slow(experiment: Experiment) -> None:
    """Deriving and compiling cannot tell how far they are, so this is said before they begin."""
    spec, settings = experiment.scene.spec, experiment.map
    copies = (3 if settings.measure.lower() == "lyapunov" else 1) * (
        2 if settings.dt is None or settings.verify else 1
    )
    if spec and spec.work * copies > SLOW_WORK:
        notice(
            "This system is large, so its map may take some minutes to compile. It is then kept for the next time."
        )


class MapPlan:
    """Making one only checks the settings; the trial and compiling wait until `accuracy` or `backend` is used."""

    def __init__(
        self,
        experiment: Experiment,
        backend: object = "auto",
        precision: object = "auto",
        remote: bool = False,
    ) -> None:
        """`remote` is for a cluster, about whose adapters this machine's says nothing."""
        self.experiment, self.remote, settings = experiment, remote, experiment.map
        self.wanted_backend: str = GPU_FOR_F32 if backend is GPU_FOR_F32 else BACKEND.read(backend)
        self.wanted_precision: str = PRECISION.read(precision)
        self._accuracy: Accuracy | None = None
        self.spans: tuple[NamedRange, NamedRange] = settings.x, settings.y
        self.x, self.y = map(centres, self.spans, settings.size)
        self.notices: list[str] = []
        self.system = self._checked_system()
        self._check_computed()
        self._starts = map_starts_of(self.system, (settings.x.name, settings.y.name))
        self._samples, self._usual = self._sampled()
        if experiment.scene.spec:
            check_mass(self.system, self._usual, at_start=False)
        self.measure = measure_of(self.system, settings.measure, tuple(experiment.numbers))

        self.is_adaptive = settings.dt is None
        self.dt: float = settings.dt or PROGRESS_STEP * experiment.tempo
        exact = settings.time / self.dt
        if self.is_adaptive and settings.time and not 100 < exact < 1e6:
            exact = 2000 - 0.5
        check_step_count(exact)
        is_cut = (
            self.measure.event and not self.is_adaptive
        )  # else a value is wanted at that very time
        self.steps = math.floor(exact + 1e-6) if is_cut else math.ceil(exact - 1e-6 * min(1, exact))
        if not is_cut and self.steps > exact + 1e-6:
            self.dt = settings.time / self.steps
        self.check_steps(settings.time)
        self._check_precision()
        if not self.is_adaptive:
            self._check_step()

    def _sampled(self) -> tuple[dict[str, Any], dict[str, float]]:
        """The starts that stand for all, and one on no line of symmetry. Where there is none, another fills in."""
        shares = map(np.append, np.meshgrid(_SHARES, _SHARES), _USUAL_SHARES)
        places = [
            span.low * (1 - share) + span.high * share
            for span, share in zip(self.spans, shares, strict=True)
        ]
        parameters = self.experiment.parameters
        starts, exists = self._starts.at(parameters, *places)
        if not exists.any():
            starts, exists = (
                {name: np.array([parameters[name]]) for name in starts},
                np.array([True]),
            )
        samples = {name: np.resize(each[exists], SAMPLES) for name, each in starts.items()}
        usual = {name: float(each[exists][-1]) for name, each in starts.items()}
        return {**parameters, **samples}, {**parameters, **usual}

    @cached_property
    def _numbers(self) -> dict[str, float]:
        parameters, scales = self.experiment.parameters, scales_of(self.system, self._usual)
        parameters = {
            **zero_waiting_gains(self.system),
            **parameters,
            **self._starts.constants(parameters),
        }
        stepping = {DT.name: self.dt, TARGET.name: self.steps, END.name: self.steps * self.dt}
        return {**parameters, **scale_values(scales), **stepping}

    @cached_property
    def values(self) -> dict[str, float]:
        """Every number that its kernel may name."""
        return self._numbers | {TOLERANCE.name: self.tolerance or 0.0}

    def _check_step(self) -> None:
        survey, count = (
            probe_of(self.system),
            min(self.steps, MOST_TIMES_TRIED) * is_driven(self.system),
        )
        haste = survey.greatest_haste(
            survey.started(self.experiment.parameters), np.arange(float(count)) * self.dt
        )
        failing = is_step_too_long(
            survey.local(survey.started(self._samples), SAMPLES),
            METHODS[FIXED],
            self.dt,
            self.steps,
        )
        if self.steps and (self.dt * haste > 1 or failing.mean() >= 0.2):
            advice = "Shorten it, or set dt to none for adaptive steps."
            self.notices.append(f"A step of {self.dt:g} s is too long for this system. {advice}")
        elif (flow_of(self.system).switches.jumps or self.system.contacts) and self.steps:
            self.notices.append(
                "Fixed steps blur this system's impacts and jumps. Set dt to none to locate them."
            )

    def changed(
        self, backend: str | None = None, precision: str | None = None, **settings: object
    ) -> "MapPlan":
        experiment = self.experiment.changed(map=settings)
        return MapPlan(
            experiment,
            backend or self.wanted_backend,
            precision or self.wanted_precision,
            self.remote,
        )

    def pixel_experiment(self, row: int, column: int) -> Experiment:
        """A pixel's start, with the map's method. Raises InputError if it has none."""
        starts, exists = self._starts.at(
            self.experiment.parameters, self.x[[column]], self.y[[row]]
        )
        if not exists[0]:
            raise InputError(f"This pixel {self.why_no_start}.")
        start = {name: float(each[0]) for name, each in starts.items()}
        if (
            self.system.is_tied
        ):  # or what was typed would be assembled afresh, and the axes moved with it
            start = {**self.experiment.start, **start}
        method: dict[str, object] = {"integrator": FIXED, "dt": self.dt}
        if self.is_adaptive:
            tolerance = (
                self.experiment.map.tolerance or self.experiment.defaults["run"]["tolerance"]
            )
            method = {"integrator": ADAPTIVE, "tolerance": tolerance}
        return replace(self.experiment.with_target_kept(), snapshot=None).changed(start, run=method)

    @property
    def why_no_start(self) -> str:
        tied = "the constraints" if self.system.constraints else "a quaternion of length 1"
        reasons = (
            [f"cannot be reached from the start while keeping {tied}"]
            if self.system.is_tied
            else []
        )
        return ", or ".join(reasons + ["would start inside a contact"] * bool(self.system.contacts))

    def start_notices(self, barred: int) -> list[str]:
        """For a picture in which so many pixels hold +inf."""
        if not barred or self.measure.barrier:
            return []
        share = barred / (len(self.x) * len(self.y))
        amount = (
            "No pixel has a"
            if share == 1
            else f"{min(max(share, 0.01), 0.99):.0%} of the pixels have no"
        )
        return [f"{amount} value: each {self.why_no_start}."]

    def is_same_map(self, other: "MapPlan") -> bool:
        """Whether the two would come out alike. A value on an axis plays no part, unless assembly sets out from it."""

        def deciding(plan: MapPlan) -> object:
            values = dict(plan.experiment.numbers) | dict.fromkeys(span.name for span in plan.spans)
            origin = plan._starts.constants(plan.experiment.parameters)
            settings = (
                plan.spans,
                plan.experiment.map.size,
                plan.experiment.map.measure,
                plan.dt,
                plan.steps,
                plan.is_adaptive,
                plan.experiment.map.tolerance,
            )
            return plan.system, values, origin, settings, plan.wanted_precision, plan.wanted_backend

        return deciding(self) == deciding(other)

    def _checked_system(self) -> System:
        """The system that serves every pixel. A delay on an axis needs the longest delay line."""
        experiment, (x, y) = self.experiment, self.spans
        if experiment.system.external:
            raise InputError(
                "A map cannot use the controller 'python': no back end runs Python. Write it as a formula."
            )
        if x.name == y.name:
            raise InputError(f"The two axes must differ, but both are {x.name}.")
        structures = []
        for span, places in zip(self.spans, (self.x, self.y), strict=True):
            declared = experiment.declared.get(span.name)
            if declared is None:
                raise unknown("axis", span.name, experiment.axis_names)
            if span.name not in experiment.axis_names:
                raise InputError(f"{span.name} cannot be an axis: it does not vary smoothly.")
            declared.read(places[0]), declared.read(places[-1])
        for corner in ((a, b) for a in self.x[[0, -1]] for b in self.y[[0, -1]]):
            structures.append(
                experiment.scene.structure(
                    {**experiment.values, x.name: corner[0], y.name: corner[1]}
                )
            )
        return system_of(experiment.scene, max(structures))

    def _check_computed(self) -> None:
        """What a scene computes in Python, such as a gain, cannot change from pixel to pixel."""
        experiment, loop = self.experiment, self.experiment.loop
        for span, places in zip(self.spans, (self.x, self.y), strict=True):
            ends = {span.name: places[[0, -1]]}
            if (
                span.name in experiment.start
                or not loop
                or loop.shares_design(experiment.values, ends)
            ):
                continue
            flow = flow_of(self.system)
            if span.name not in names_of([*flow.slopes.values(), *flow.settled.values()]):
                raise InputError(
                    f"{span.name} cannot be an axis: it acts through Python code, which no back end runs."
                )
            self.notices.append(
                f"Every pixel has the controller made for {span.name} = {experiment.values[span.name]:g}."
            )

    def _resolves(self, precision: str) -> bool:
        """Whether neighbouring pixels are some units in the last place apart."""
        rounding = float(np.finfo(REAL[precision]).eps)
        for span, places in zip(self.spans, (self.x, self.y), strict=True):
            finest = (span.high - span.low) / len(places) / (2 * rounding)
            # A start is soon mixed with numbers as large as the system's own.
            if finest < max(-span.low, span.high) or (
                finest < 1 and finest < self._unit(span.name)
            ):
                return False
        return True

    def check_steps(self, time: float) -> None:
        """Refuse a time that is past the limits on steps. Adaptive ones are about as long as the system's own time."""
        steps = time / (self.experiment.scales.time if self.is_adaptive else self.dt)
        width, height = self.experiment.map.size
        check_step_count(steps)
        check_step_count(width * height * steps, MOST_IN_ALL)

    def _unit(self, name: str) -> float:
        return self.experiment.scales.units.get(name, 1.0) if name in self.experiment.start else 0.0

    def _f32_falls_short(self) -> str:
        """In a way that needs no trial."""
        if not self._resolves("f32"):
            return "f32 cannot tell neighbouring pixels apart"
        if self.steps > MOST_STEPS["f32"]:
            return f"f32 cannot count past {MOST_STEPS['f32']:,} steps"
        return (
            "f32 cannot meet this tolerance"
            if (self.experiment.map.tolerance or 1) < FINEST_IN_F32
            else ""
        )

    @property
    def _lacks_f64(self) -> bool:
        gpu = find_gpu() if self.wanted_backend == "gpu" and not self.remote else None
        return bool(gpu and not gpu.has_f64)

    def _no_f64(self, why: str = "") -> InputError:
        gpu = find_gpu()
        return InputError(
            f"The wgpu adapter {gpu and gpu.name} has no f64{why}. Use the cpu back end."
        )

    def _check_precision(self) -> None:
        if self.wanted_precision == "f32":
            if self.steps > MOST_STEPS["f32"]:
                raise InputError(
                    f"time / dt is past the limit of {MOST_STEPS['f32']:,} steps in f32. Use f64."
                )
            if shortfall := self._f32_falls_short():
                self.notices.append(f"{shortfall}. Use f64.")
        elif self.wanted_precision == "f64" and self._lacks_f64:
            raise self._no_f64()
        elif not self._resolves("f64"):
            self.notices.append("This is the end of f64: it cannot tell neighbouring pixels apart.")

    @property
    def precision(self) -> str:
        return self.accuracy().precision

    @property
    def tolerance(self) -> float | None:
        return self.accuracy().tolerance

    def accuracy(self, tick: Tick = lambda reached: None) -> Accuracy:
        """As it was given, or else as a trial finds the first time. `tick` may raise to cancel that."""
        if self._accuracy is None:
            found = self._tried(tick)
            if found.precision == "f64" and self._lacks_f64:
                raise self._no_f64(", and f32 cannot hold this map")
            self._accuracy = found
        return self._accuracy

    def _tried(self, tick: Tick) -> Accuracy:
        given = self.experiment.map.tolerance
        is_tolerance_free = self.is_adaptive and given is None
        if self.wanted_precision == "f32":
            return Accuracy("f32", FINEST_IN_F32 if is_tolerance_free else given)
        best = Accuracy("f64", TIGHTEST if is_tolerance_free else given)
        is_small = len(self.x) * len(self.y) <= MOST_UNTRIED
        if self.measure.is_error or (
            is_small and not self._lacks_f64
        ):  # f32's rounding would hide a method's error
            return best

        def compute(accuracy: Accuracy, x: Array, y: Array) -> Outcome:
            kernel = self._kernel_for(accuracy)
            is_own = accuracy.precision == "f32" and not self.remote  # a card rounds in its own way
            backend = self._backend_for(kernel) if is_own else cpu_backend(kernel)
            task = backend.code.task(
                x, y, self._numbers | {TOLERANCE.name: accuracy.tolerance or 0.0}
            )
            job = self._job(backend, lambda steps: task, range(len(x) * len(y)))
            _, values, steps = job.advance(self.steps, tick)
            return Outcome(
                values.astype(np.float64) * (self.dt if self.measure.event else 1), steps
            )

        trial = Trial(compute, self.spans, self.measure, self.time_blur)
        tries_f32 = self.wanted_precision == "auto" and not self._f32_falls_short()
        ways = candidates(best, tries_f32, is_tolerance_free)
        return next((cheap for cheap, reference in ways if trial.holds(cheap, reference)), best)

    def like(self, size: Sequence[int], tried: "MapPlan") -> "MapPlan":
        """The same map at a smaller size, with the accuracy and back end of one that has had its trial."""
        draft = self.changed(tried.backend.name, size=size)
        draft._accuracy = tried.accuracy()
        return draft

    def is_variant_of(self, other: "MapPlan") -> bool:
        """Whether only its values differ, as while a slider is dragged."""
        return (
            self.system == other.system
            and self.experiment.map == other.experiment.map
            and self.wanted_backend == other.wanted_backend
            and self.wanted_precision == other.wanted_precision
        )

    @property
    def time_blur(self) -> float:
        """A time is seen at a step's end. An adaptive step locates an event, and otherwise ends by the next sample."""
        of_steps = 0.0 if self.is_adaptive else 2.000001 * self.dt
        return of_steps + (1.001 * self._numbers["sample_time"] if self.measure.pending else 0.0)

    def _kernel_for(self, accuracy: Accuracy) -> MapKernel:
        axes = self.spans[0].name, self.spans[1].name
        # Only friction and inputs are often zero, and each choice of zeros is compiled anew.
        inputs = {each.name for each in walk(derive(self.system).applied)} - {
            *axes,
            *self.experiment.start,
        }
        zeros = frozenset(name for name in inputs if self.experiment.numbers.get(name) == 0)
        if accuracy.tolerance is None:
            return fixed_kernel(self.system, self.measure, axes, accuracy.precision, zeros)
        method = method_for(self.system, accuracy.tolerance)
        return adaptive_kernel(self.system, self.measure, axes, accuracy.precision, zeros, method)

    @cached_property
    def kernel(self) -> MapKernel:
        return self._kernel_for(self.accuracy())

    @cached_property
    def mirror(self) -> Mirror | None:
        return find_mirror(self.kernel, *self.spans, self.values)

    @property
    def computed_shape(self) -> tuple[int, int]:
        """The rows and columns, from the first, that are not mirror images of others."""
        height, width, mirror = len(self.y), len(self.x), self.mirror
        if mirror is None:
            return height, width
        return ((height + 1) // 2, width) if mirror.y else (height, (width + 1) // 2)

    @cached_property
    def engine(self) -> Engine:
        if not self.remote:
            return self.backend
        on_card = self.wanted_backend == "gpu"
        return Cluster(
            "gpu" if on_card else "cpu", tile_pixels(self.kernel, on_card), least_pixels(on_card)
        )

    @cached_property
    def backend(self) -> Backend:
        if (
            self.wanted_backend in ("auto", GPU_FOR_F32)
            and self.precision == "f32"
            and find_gpu() is None
        ):
            notice(f"{no_adapter()}, so numba computes the map.")
        return self._backend_for(self.kernel)

    def _backend_for(self, kernel: MapKernel) -> Backend:
        if self.wanted_backend == "cpu":
            return cpu_backend(kernel)
        gpu, is_f32 = find_gpu(), kernel.precision == "f32"
        if gpu is None and self.wanted_backend == "gpu":
            raise GpuLost(f"{no_adapter()}. Use the cpu back end, or see `pendula doctor`.")
        is_asked_for = self.wanted_backend == "gpu" or (
            self.wanted_backend == GPU_FOR_F32 and is_f32
        )
        if gpu and (is_asked_for or (not gpu.is_software and (is_f32 or gpu.has_f64))):
            from pendula.maps.gpu import gpu_backend

            card = gpu_backend(kernel, gpu)
            # Most cards are 32 or 64 times slower in f64 than in f32.
            if is_asked_for or is_f32 or is_faster(card, kernel, self.spans, self.values):
                return card
        return cpu_backend(kernel)

    def _task_for(self, steps: int) -> Task:
        (height, width), values = self.computed_shape, self.values | {END.name: steps * self.dt}
        return self.backend.code.task(self.x[:width], self.y[:height], values)

    @cached_property
    def _task(self) -> Task:
        return self._task_for(self.steps)

    def job(self, pixels: range) -> TileJob | AdaptiveJob:
        return self._job(
            self.backend,
            lambda steps: self._task if steps == self.steps else self._task_for(steps),
            pixels,
        )

    def _job(
        self, backend: Backend, task_for: Callable[[int], Task], pixels: range
    ) -> TileJob | AdaptiveJob:
        if self.is_adaptive:
            return AdaptiveJob(backend, task_for, pixels, self.steps if self.measure.event else 0)
        return TileJob(backend, task_for(self.steps), pixels)
