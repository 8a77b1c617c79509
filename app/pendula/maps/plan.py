"""A map's settings, checked and resolved: its grid, steps, precision and back end."""

import logging
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import variable, walk
from pendula.errors import InputError, unknown
from pendula.kernels.gpu import GpuLost, find_gpu
from pendula.kernels.trig import REAL
from pendula.maps.backend import Backend, Engine, TileJob, least_pixels, tile_pixels
from pendula.maps.cpu import cpu_backend
from pendula.maps.kernel import DT, TARGET, MapKernel, Task, map_kernel, measure_of
from pendula.maps.mirror import Mirror, find_mirror
from pendula.maps.race import is_faster
from pendula.mechanics.equations import derive
from pendula.mechanics.linear import check_mass
from pendula.mechanics.system import System
from pendula.mechanics.values import Choice
from pendula.simulation.experiment import Experiment, system_of
from pendula.simulation.settings import Span

Array = NDArray[np.float64]

BACKEND = Choice("backend", "auto", "auto takes wgpu unless its adapter is software", options=("auto", "gpu", "cpu"))
PRECISION = Choice("precision", "auto", "auto takes f32 where that is enough", options=("auto", "f32", "f64"))
MOST_STEPS = {"f32": 2**24, "f64": 10**12}  # a pixel counts its steps in its own precision
NO_ADAPTER = "There is no wgpu adapter"

log = logging.getLogger(__name__)


@dataclass
class Cluster:
    """A cluster's back end, as its client knows it."""

    name: str
    tile_pixels: int
    least_pixels: int
    adapter: str | None = None  # once they have said


def centres(span: Span, count: int) -> Array:
    """From the middle outwards, so that a centred axis is its own mirror image to the bit."""
    pixel = (span.high - span.low) / count
    return span.low / 2 + span.high / 2 + (np.arange(count) - (count - 1) / 2) * pixel


class MapPlan:
    """Making one only checks the settings; compiling waits until `backend` is first used."""

    def __init__(
        self, experiment: Experiment, backend: object = "auto", precision: object = "auto", remote: bool = False
    ) -> None:
        """`remote` is for a cluster, about whose adapters this machine's says nothing."""
        self.experiment, self.remote, settings = experiment, remote, experiment.map
        self.wanted_backend, wanted_precision = BACKEND.read(backend), PRECISION.read(precision)
        self.spans: tuple[Span, Span] = settings.x, settings.y
        self.x, self.y = map(centres, self.spans, settings.size)
        self.notices: list[str] = []
        self.system = self._checked_system()
        self._check_computed()
        if experiment.scene.spec:
            middle = {span.name: span.low / 3 + span.high / 1.5 for span in self.spans}
            check_mass(self.system, {**experiment.parameters, **middle}, at_start=False)
        self.measure = measure_of(self.system, settings.measure, tuple(experiment.parameters))

        exact = settings.time / settings.dt
        if exact > MOST_STEPS["f64"]:
            raise InputError("time / dt is past the limit of 1e12 steps.")
        self.dt: float = settings.dt
        self.steps = math.floor(exact + 1e-6) if self.measure.event else math.ceil(exact - 1e-6)
        if not self.measure.event and self.steps > exact + 1e-6:  # a value is wanted at that very time
            self.dt = settings.time / self.steps
        self.values = {**experiment.parameters, DT.name: self.dt, TARGET.name: self.steps}
        self.precision = self._precision(wanted_precision)

    def changed(self, backend: str | None = None, precision: str | None = None, **settings: object) -> "MapPlan":
        experiment = self.experiment.changed(map=settings)
        return MapPlan(experiment, backend or self.wanted_backend, precision or self.precision, self.remote)

    def is_same_map(self, other: "MapPlan") -> bool:
        """Whether the two would come out alike. A value that lies along an axis plays no part."""

        def deciding(plan: MapPlan) -> object:
            values = plan.values | dict.fromkeys(span.name for span in plan.spans)
            settings = plan.spans, plan.experiment.map.size, plan.experiment.map.measure
            return plan.system, values, settings, plan.precision, plan.wanted_backend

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
            structures.append(experiment.scene.structure({**experiment.values, x.name: corner[0], y.name: corner[1]}))
        return system_of(experiment.scene, max(structures))

    def _check_computed(self) -> None:
        """What a scene computes in Python, such as a gain, cannot change from pixel to pixel."""
        experiment = self.experiment
        for span, places in zip(self.spans, (self.x, self.y), strict=True):
            if span.name in experiment.start:
                continue
            there = experiment.scene.computed({**experiment.values, span.name: places[-1]})
            if all(value == experiment.parameters[name] for name, value in there.items()):
                continue
            if variable(span.name) not in walk(derive(self.system).accelerations):
                raise InputError(f"{span.name} cannot be an axis: it acts through Python code, which no back end runs.")
            self.notices.append(
                f"Every pixel has the controller made for {span.name} = {experiment.values[span.name]:g}."
            )

    def _resolves(self, precision: str) -> bool:
        """Whether neighbouring pixels are some units in the last place apart."""
        rounding = float(np.finfo(REAL[precision]).eps)
        for span, places in zip(self.spans, (self.x, self.y), strict=True):
            is_state = span.name in self.experiment.start  # soon to be mixed with numbers near 1
            if (span.high - span.low) / len(places) < 2 * rounding * max(-span.low, span.high, is_state):
                return False
        return True

    def _f32_falls_short(self) -> str:
        sizes = [abs(value) for value in self.experiment.parameters.values() if value]
        if not self._resolves("f32"):
            return "f32 cannot tell neighbouring pixels apart"
        if self.steps > MOST_STEPS["f32"]:
            return f"f32 cannot count past {MOST_STEPS['f32']:,} steps"
        sizes += [max(abs(each.value), 1 / abs(each.value)) for each in walk([self.measure.value]) if each.value]
        ends = [abs(end) for span in self.spans for end in span[1:]]
        return "f32 cannot hold these values" if max(sizes + ends) > 1e12 else ""

    def _precision(self, wanted: str) -> str:
        shortfall = self._f32_falls_short()
        # An integrator's own error is smaller than f32's rounding.
        needs_f64 = wanted == "f64" or (wanted == "auto" and (shortfall or self.measure.is_error))
        gpu = find_gpu() if needs_f64 and self.wanted_backend == "gpu" and not self.remote else None
        if gpu and not gpu.has_f64 and wanted == "f64":
            raise InputError(f"The wgpu adapter {gpu.name} has no f64. Use the cpu back end.")
        if not needs_f64 or (wanted == "auto" and self.wanted_backend == "gpu" and not (gpu and gpu.has_f64)):
            if self.steps > MOST_STEPS["f32"]:
                raise InputError(f"time / dt is past the limit of {MOST_STEPS['f32']:,} steps in f32. Use f64.")
            if shortfall:
                self.notices.append(f"{shortfall}. Use f64{', on the cpu back end' if gpu else ''}.")
            return "f32"
        if not self._resolves("f64"):
            self.notices.append("This is the end of f64: it cannot tell neighbouring pixels apart.")
        elif shortfall and wanted == "auto":
            self.notices.append(f"{shortfall}, so this map is in f64.")
        return "f64"

    @cached_property
    def kernel(self) -> MapKernel:
        axes = self.spans[0].name, self.spans[1].name
        # Only friction and inputs are often zero, and each choice of zeros is compiled anew.
        inputs = {each.name for each in walk(derive(self.system).applied)} - {*axes, *self.experiment.start}
        zeros = frozenset(name for name in inputs if self.values.get(name) == 0)
        return map_kernel(self.system, self.measure, axes, self.precision, zeros)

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
        return Cluster("gpu" if on_card else "cpu", tile_pixels(self.kernel, on_card), least_pixels(on_card))

    @cached_property
    def backend(self) -> Backend:
        if self.wanted_backend == "cpu":
            return cpu_backend(self.kernel)
        gpu, is_asked_for, is_f32 = find_gpu(), self.wanted_backend == "gpu", self.precision == "f32"
        if gpu is None and is_asked_for:
            raise GpuLost(f"{NO_ADAPTER}. Use the cpu back end, or see `pendula doctor`.")
        if gpu is None and is_f32:
            log.warning("%s, so numba computes the map.", NO_ADAPTER)
        if gpu and (is_asked_for or (not gpu.is_software and (is_f32 or gpu.has_f64))):
            from pendula.maps.gpu import gpu_backend

            card = gpu_backend(self.kernel, gpu)
            # Most cards are 32 or 64 times slower in f64 than in f32.
            if is_asked_for or is_f32 or is_faster(card, self.kernel, self.spans, self.values):
                return card
        return cpu_backend(self.kernel)

    @cached_property
    def _task(self) -> Task:
        height, width = self.computed_shape
        return self.backend.code.task(self.x[:width], self.y[:height], self.values)

    def job(self, pixels: range) -> TileJob:
        return TileJob(self.backend, self._task, pixels)
