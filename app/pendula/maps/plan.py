"""A map's plan: its settings, checked and resolved into a grid, steps, a kernel and a back end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from pendula.control.actuator import zero_waiting_gains
from pendula.dynamics.scales import Scales, scales_of
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.integrators.methods import FIXED, pair_for
from pendula.maps.accuracy import (
    MAX_UNTRIED_PIXELS,
    TIGHTEST,
    TIGHTEST_IN_F32,
    TOLERANCE_OF_RUNS,
    Accuracy,
    AccuracyTrial,
    TrialMap,
    ways_to_try,
)
from pendula.maps.adaptive import END, TOLERANCE, adaptive_kernel, method_for
from pendula.maps.backend import (
    AdaptiveJob,
    Backend,
    Engine,
    Tick,
    TileJob,
    ignore_tick,
    max_tile_pixels,
    min_tile_pixels,
)
from pendula.maps.backend_choice import (
    BACKEND,
    GPU_FOR_F32,
    check_suits_runs,
    choose_backend,
    gpu_lacks_f64,
    no_adapter_notices,
    no_f64_error,
    quickest_to_start,
)
from pendula.maps.cpu import cpu_backend
from pendula.maps.fixed import fixed_kernel
from pendula.maps.grid import MapGrid
from pendula.maps.kernel import DT, TARGET, MapInputs, MapKernel, scale_values
from pendula.maps.measures import measure_of
from pendula.maps.mirror import Mirror, find_mirror
from pendula.maps.run_kernel import RunKernel, run_kernel
from pendula.maps.runs import RunBackend, RunJob, max_run_tile_pixels
from pendula.maps.timing import (
    MAX_STEPS,
    check_work,
    fixed_step_notices,
    step_and_count,
    takes_adaptive_steps,
)
from pendula.model.values import Choice

Array = NDArray[np.float64]

PRECISION = Choice(
    "precision",
    "auto",
    "auto takes f32 where a trial shows that it holds",
    options=("auto", "f32", "f64"),
)
MAX_UNTRIED_IN_F32 = 4  # coordinates, for a draft that comes before the trial
SLOW_WORK = 30_000  # of a typed system's estimate of the work to derive it


def notice_if_slow(experiment: Experiment) -> None:
    """Tell the user if an `experiment`'s map will take long to compile.

    Deriving and compiling cannot tell how far they are, so this is said before they begin.
    """
    settings = experiment.map
    # Tangents multiply the work, and so do adaptive steps, which verifying uses too.
    work = experiment.scene.cost
    if settings.measure.lower() == "lyapunov":
        work *= 3
    elif experiment.system.needs_contact_solver:
        return  # its pixels are ordinary runs, which need little more to be compiled
    if settings.dt is None or settings.verify:
        work *= 2
    if work > SLOW_WORK:
        notice(
            "This system is large, so its map may take some minutes to compile. "
            "It is then kept for the next time."
        )


@dataclass
class ClusterEngine:
    """A cluster's `Engine`, as its client knows it. The adapter is known once workers have said."""

    name: str
    max_tile_pixels: int
    min_tile_pixels: int
    adapter: str | None = None


class MapPlan:
    """All that decides a map.

    Making one only checks the settings. The trial and compiling wait until they are needed, which
    is when `accuracy`, `kernel` or `backend` is first used.

    Args:
        experiment: What is mapped.
        backend: "auto", "gpu", "cpu" or GPU_FOR_F32.
        precision: "auto", "f32" or "f64".
        remote: Whether a cluster computes it, about whose adapters this machine's says nothing.

    Attributes:
        wanted_backend: The `backend` that was asked for.
        wanted_precision: The `precision` that was asked for.
        grid: Its pixels.
        spans: The horizontal axis and the vertical one.
        x: Each column's place on the first.
        y: Each row's place on the second.
        system: The one system that serves every pixel.
        measure: What a pixel holds.
        is_adaptive: Whether pixels choose their own steps.
        pair: The name of the Runge-Kutta pair by which they would.
        dt: In seconds, the fixed step, or the unit in which an adaptive map's time is counted.
        steps: The map's time, in that unit.
        notices: What the user should know about this map.
    """

    def __init__(
        self,
        experiment: Experiment,
        backend: object = "auto",
        precision: object = "auto",
        remote: bool = False,
    ) -> None:
        settings = experiment.map
        self.experiment = experiment
        self.remote = remote
        self.wanted_backend: str = GPU_FOR_F32 if backend is GPU_FOR_F32 else BACKEND.read(backend)
        self.wanted_precision: str = PRECISION.read(precision)
        self._accuracy: Accuracy | None = None

        self.grid = MapGrid(experiment)
        self.spans = self.grid.spans
        self.x = self.grid.x
        self.y = self.grid.y
        self.system = self.grid.system
        self.measure = measure_of(
            self.system, settings.measure, tuple(experiment.numbers), experiment.run.until
        )

        self.is_adaptive = takes_adaptive_steps(experiment, self.grid)
        self.pair = pair_for(experiment.run.integrator)
        self.dt, self.steps = step_and_count(experiment, self.measure, self.is_adaptive)
        self.check_steps(settings.time)

        self.notices = self.grid.notices + self._check_precision()
        if not self.is_adaptive:
            self.notices += fixed_step_notices(experiment, self.grid, self.dt, self.steps)
        elif settings.dt:
            self.notices.append(
                "Each pixel chooses its own steps, to end one on every event, so dt has no effect."
            )

    def check_steps(self, time: float) -> None:
        """Refuse a `time`, in seconds, that is past the limits on steps."""
        # An adaptive step is about as long as the system's own time.
        step = self.experiment.scales.time if self.is_adaptive else self.dt
        check_work(self.experiment, time / step)

    # Related plans and experiments

    def changed(
        self, backend: str | None = None, precision: str | None = None, **settings: object
    ) -> "MapPlan":
        """Plan the same map, but for any other `backend`, `precision` or map `settings`."""
        return MapPlan(
            self.experiment.changed(map=settings),
            backend or self.wanted_backend,
            precision or self.wanted_precision,
            self.remote,
        )

    def draft(self, size: Sequence[int], tried: "MapPlan | None") -> "MapPlan":
        """Plan the same map with fewer pixels, and no trial of its own.

        Args:
            size: Its width and height.
            tried: A plan that has had its trial. If it is like this one, the draft takes its
                accuracy and back end. Otherwise it takes the first likely way of a trial.
        """
        if tried and self._is_like(tried):
            accuracy = tried.accuracy()
            backend = tried.backend.name
        else:
            best, ways = self._ways()
            if self._may_crawl_in_f32:
                ways = {way: ways[way] for way in ways if way.precision == "f64"}
            accuracy = next(iter(ways), best)
            backend = quickest_to_start(self.wanted_backend, accuracy.precision)
        draft = self.changed(backend, size=size)
        draft._accuracy = accuracy
        return draft

    @property
    def _may_crawl_in_f32(self) -> bool:
        """Whether f32's rounding may make its steps tiny, as at the still end of a long chain."""
        is_large = len(self.experiment.system.coordinates) > MAX_UNTRIED_IN_F32
        return is_large and self.is_adaptive and not self._lacks_f64

    def _is_like(self, tried: "MapPlan") -> bool:
        """Say whether a plan that was `tried` has a kernel that would serve this one too.

        That is so while a slider is dragged, and after a zoom.
        """
        if tried is self:
            return True
        if tried.precision == "f32" and self._f32_shortfall():
            return False
        return self._kernel_settings() == tried._kernel_settings()

    def _kernel_settings(self) -> tuple[object, ...]:
        settings = self.experiment.map
        return (
            (self.system, self.spans[0].name, self.spans[1].name, settings.measure),
            (self.grid.followers, self.is_adaptive, settings.tolerance, self.pair),
            (self.wanted_precision, self.wanted_backend, self.experiment.run.until),
        )

    def is_same_map(self, other: "MapPlan") -> bool:
        """Say whether an `other` plan would give the same pixels."""
        return self._deciding_settings() == other._deciding_settings()

    def _deciding_settings(self) -> tuple[object, ...]:
        """Gather all that decides the pixels, for comparing two plans."""
        # An axis's own value plays no part, unless the assembly of the starts sets out from it.
        values = dict(self.experiment.numbers) | dict.fromkeys(self.grid.varied)
        settings = self.experiment.map
        return (
            (self.system, values, self.grid.followers, self.grid.assembly_values()),
            (self.spans, settings.size, settings.measure),
            (self.dt, self.steps, self.is_adaptive, settings.tolerance, self.pair),
            (self.wanted_precision, self.wanted_backend, self.experiment.run.until),
        )

    def pixel_experiment(self, row: int, column: int) -> Experiment:
        """Give the run at `row` and `column`, by the map's method, or raise InputError."""
        experiment = self.experiment
        start = self.grid.start_at(row, column)
        method: dict[str, object] = {"integrator": FIXED, "dt": self.dt}
        if self.is_adaptive:
            tolerance = experiment.map.tolerance or experiment.defaults["run"]["tolerance"]
            method = {"integrator": self.pair, "tolerance": tolerance}
        # LQR keeps the map's target, and does not take the equilibrium nearest to this start.
        from_start = replace(experiment.with_target_kept(), snapshot=None)
        return from_start.with_numbers(start, run=method)

    # Reading the pixels

    @property
    def end_time(self) -> float:
        """The time after all its steps, in seconds."""
        return self.steps * self.dt

    @property
    def time_blur(self) -> float:
        """How well a pixel's time is known, in seconds.

        Fixed steps let contacts act only at their ends. A stray from a controller's target is seen
        only if a step ends in it, and an adaptive step may last until the next sample.
        """
        blur = 0.0 if self.is_adaptive else 2.000001 * self.dt
        if self.measure.pending:  # a time to recover, which no event locates
            blur += 1.001 * self._values_but_tolerance["sample_time"]
        return blur

    def start_notices(self, barred: int) -> list[str]:
        """Tell of pixels that have no start, from the count of `barred` ones, which hold +inf."""
        if not barred or self.measure.barrier:
            return []
        fraction = barred / (len(self.x) * len(self.y))
        why = self.grid.why_no_start
        if fraction == 1:
            return [f"No pixel has a value: each {why}."]
        shown = min(max(fraction, 0.01), 0.99)  # so that it never reads as none or all
        return [f"{shown:.0%} of the pixels have no value: each {why}."]

    # Precision and tolerance

    @property
    def precision(self) -> str:
        """The precision that is used: "f32" or "f64"."""
        return self.accuracy().precision

    @property
    def tolerance(self) -> float | None:
        """The tolerance that is used, or None for fixed steps."""
        return self.accuracy().tolerance

    def accuracy(self, tick: Tick = ignore_tick) -> Accuracy:
        """Give the accuracy that was asked for, or else that a trial finds the first time.

        Args:
            tick: Is called during the trial, and may raise to cancel it.
        """
        if self._accuracy is None:
            found = self._choose_accuracy(tick)
            if found.precision == "f64" and self._lacks_f64:
                raise no_f64_error(", and f32 cannot hold this map")
            self._accuracy = found
        return self._accuracy

    @property
    def _lacks_f64(self) -> bool:
        """Whether the map must run on this machine's device, and that has no f64."""
        return self.wanted_backend == "gpu" and not self.remote and gpu_lacks_f64()

    def _check_precision(self) -> list[str]:
        """Refuse a wanted precision that cannot work, and give any notice about one that can."""
        if self.grid.is_by_runs:
            check_suits_runs(self.wanted_backend, self.wanted_precision)
        if self.wanted_precision == "f32":
            limit = MAX_STEPS["f32"]
            if self.steps > limit:
                raise InputError(f"time / dt is past the limit of {limit:,} steps in f32. Use f64.")
            shortfall = self._f32_shortfall()
            return [f"{shortfall}. Use f64."] if shortfall else []
        if self.wanted_precision == "f64" and self._lacks_f64:
            raise no_f64_error()
        if not self.grid.is_resolved_in("f64"):
            return ["This is the end of f64: it cannot tell neighbouring pixels apart."]
        return []

    def _f32_shortfall(self) -> str:
        """Say why f32 will not do, if that can be told without a trial. Otherwise give ""."""
        if not self.grid.is_resolved_in("f32"):
            return "f32 cannot tell neighbouring pixels apart"
        if self.steps > MAX_STEPS["f32"]:
            return f"f32 cannot count past {MAX_STEPS['f32']:,} steps"
        tolerance = self.experiment.map.tolerance
        if tolerance and tolerance < TIGHTEST_IN_F32:
            return "f32 cannot meet this tolerance"
        return ""

    def _ways(self) -> tuple[Accuracy, dict[Accuracy, Accuracy]]:
        """Give the best accuracy that the settings allow, and the cheaper `ways_to_try`.

        A small map needs no trial, and so has none of those.
        """
        given = self.experiment.map.tolerance
        if self.grid.is_by_runs:
            return Accuracy("f64", given or TOLERANCE_OF_RUNS), {}
        is_tolerance_free = self.is_adaptive and given is None
        if self.wanted_precision == "f32":
            return Accuracy("f32", TIGHTEST_IN_F32 if is_tolerance_free else given), {}
        best = Accuracy("f64", TIGHTEST if is_tolerance_free else given)
        if self.measure.is_error:  # f32's rounding would hide the method's error
            return best, {}
        if len(self.x) * len(self.y) <= MAX_UNTRIED_PIXELS and not self._lacks_f64:
            return best, {}
        tries_f32 = self.wanted_precision == "auto" and not self._f32_shortfall()
        return best, ways_to_try(best, tries_f32, is_tolerance_free)

    def _choose_accuracy(self, tick: Tick) -> Accuracy:
        """Choose the precision and the tolerance, as far as the user has left them free.

        A trial on a few starts finds the cheapest that holds. `tick` is called during it, and may
        raise to cancel it.
        """
        best, ways = self._ways()
        if not ways:
            return best

        compute = partial(self._trial_map, tick=tick)
        trial = AccuracyTrial(compute, self.spans, self.measure, self.time_blur)
        return trial.cheapest(ways, best)

    def _trial_map(
        self, accuracy: Accuracy, x: Array, y: Array, max_steps: float, tick: Tick
    ) -> TrialMap:
        """Compute the map one way, on the columns `x` and rows `y`, or stop past `max_steps`."""
        kernel = self._kernel_for(accuracy)
        values = self._values_for(accuracy)
        backend: Backend
        if accuracy.precision == "f32" and not self.remote:  # a card rounds in its own way
            backend = choose_backend(self.wanted_backend, kernel, self.spans, values)
        else:
            backend = cpu_backend(kernel)
        inputs = backend.code.inputs(x, y, values)
        job = self._job_on(backend, lambda steps: inputs, range(len(x) * len(y)))
        if isinstance(job, AdaptiveJob):
            job.max_steps = max_steps
        tile = job.advance(self.steps, tick)
        found = tile.values.astype(np.float64)
        if self.measure.event:  # the kernel gives its time in units of dt
            found *= self.dt
        return TrialMap(found, tile.steps)

    # The kernel and its values

    @cached_property
    def kernel(self) -> MapKernel | RunKernel:
        """What each pixel runs."""
        if self.grid.is_by_runs:
            return run_kernel(self.system, self.measure)
        return self._kernel_for(self.accuracy())

    def _kernel_for(self, accuracy: Accuracy) -> MapKernel:
        axes = (self.spans[0].name, self.spans[1].name)
        followers = self.grid.followers
        zeros = self.experiment.zero_forces(self.system, self.grid.varied)
        arguments = (self.system, self.measure, axes, accuracy.precision, zeros)
        if accuracy.tolerance is None:
            return fixed_kernel(*arguments, followers)
        method = method_for(self.system, accuracy.tolerance, self.pair)
        return adaptive_kernel(*arguments, method, followers)

    @cached_property
    def values(self) -> dict[str, float]:
        """Every number that the kernel may name."""
        return self._values_for(self.accuracy())

    def _values_for(self, accuracy: Accuracy) -> dict[str, float]:
        return self._values_but_tolerance | {TOLERANCE.name: accuracy.tolerance or 0.0}

    @cached_property
    def _values_but_tolerance(self) -> dict[str, float]:
        """Every number that the kernel may name, but for the tolerance, which needs the trial."""
        return {
            # The gains on a controller's delayed commands are zero, unless its design sets them.
            **zero_waiting_gains(self.system),
            **self.experiment.parameters,
            **self.grid.assembly_values(),
            **scale_values(self._scales),
            DT.name: self.dt,
            TARGET.name: self.steps,
            END.name: self.end_time,
        }

    @cached_property
    def _scales(self) -> Scales:
        return scales_of(self.system, self.grid.usual)

    @cached_property
    def mirror(self) -> Mirror | None:
        """The map's symmetry, if one can be proved."""
        if isinstance(self.kernel, RunKernel):
            return None
        return find_mirror(self.kernel, *self.spans, self.values)

    @property
    def computed_shape(self) -> tuple[int, int]:
        """How many rows and columns, from the first, are not mirror images of others."""
        height = len(self.y)
        width = len(self.x)
        if self.mirror is None:
            return height, width
        if self.mirror.y:
            return (height + 1) // 2, width
        return height, (width + 1) // 2

    # The back end and its jobs

    @cached_property
    def backend(self) -> Backend | RunBackend:
        """The kernel, compiled for this machine."""
        if isinstance(self.kernel, RunKernel):
            return RunBackend(self.kernel, self.grid, self.values, self._scales, self.pair)
        return choose_backend(self.wanted_backend, self.kernel, self.spans, self.values)

    def engine_notices(self) -> list[str]:
        """Say if numba must stand in for wgpu. Like `backend`, this needs the trial."""
        if self.remote:
            return []
        return no_adapter_notices(self.wanted_backend, self.precision)

    @cached_property
    def engine(self) -> Engine:
        """What computes the map: `backend`, or else the cluster."""
        if not self.remote:
            return self.backend
        if isinstance(self.kernel, RunKernel):
            sizes = (max_run_tile_pixels(self.kernel), RunBackend.min_tile_pixels)
            return ClusterEngine(RunBackend.name, *sizes)
        on_card = self.wanted_backend == "gpu"
        name = "gpu" if on_card else "cpu"
        return ClusterEngine(name, max_tile_pixels(self.kernel, on_card), min_tile_pixels(on_card))

    def job(self, pixels: range) -> TileJob | AdaptiveJob | RunJob:
        """Make the job for one tile's `pixels`, which are numbered along the computed rows."""
        if isinstance(self.backend, RunBackend):
            return RunJob(self.backend, pixels)
        return self._job_on(self.backend, self.inputs_for, pixels)

    def _job_on(
        self, backend: Backend, inputs_for: Callable[[int], MapInputs], pixels: range
    ) -> TileJob | AdaptiveJob:
        """Make the job for some `pixels`. `inputs_for` gives the inputs for a count of steps."""
        if self.is_adaptive:
            return AdaptiveJob(backend, inputs_for, pixels)
        return TileJob(backend, inputs_for(self.steps), pixels)

    def inputs_for(self, steps: int) -> MapInputs:
        """Give the back end's inputs for this map, if it ended after so many `steps`."""
        if steps == self.steps:
            return self._whole_inputs
        return self._make_inputs(steps)

    @cached_property
    def _whole_inputs(self) -> MapInputs:
        return self._make_inputs(self.steps)

    def _make_inputs(self, steps: int) -> MapInputs:
        assert not isinstance(self.backend, RunBackend)
        height, width = self.computed_shape
        values = self.values | {END.name: steps * self.dt}
        return self.backend.code.inputs(self.x[:width], self.y[:height], values)
