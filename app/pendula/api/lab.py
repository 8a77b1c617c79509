"""An experiment, and all that can be done with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.lyapunov import spectrum_after
from pendula.analysis.modes import Linearisation
from pendula.analysis.periodic.result import periodic_orbit
from pendula.analysis.section_orbits import SectionOrbits
from pendula.api.checks import (
    PathLike,
    Quantity,
    Size,
    Span,
    check_flags,
    check_texts,
    names_of,
    path_of,
    values_and_settings,
)
from pendula.api.fits import fitted
from pendula.api.phase_map import PhaseMap
from pendula.api.tables import Crossings, Diagram, Ensemble, Trajectory
from pendula.api.times import read_times
from pendula.dynamics.statics.equilibrium import small_angle
from pendula.dynamics.symbolic import SymbolicEquations
from pendula.errors import InputError, PendulaError, notice
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import controlled, revised
from pendula.experiment.settings import SETTINGS
from pendula.files.sources import save_experiment
from pendula.maps.compute import compute
from pendula.maps.plan import MapPlan, notice_if_slow
from pendula.maps.sweep import Workers
from pendula.progress import ipython, progress_bar, watching
from pendula.simulation.ensemble.runner import ensemble
from pendula.simulation.faults import Diverged
from pendula.simulation.horizon import Horizon
from pendula.simulation.right_hand_side import right_hand_side, state_names
from pendula.simulation.run import END_TIME, ROWS_AT_ONCE, Array, Columns, Run, end_time, row_times
from pendula.simulation.stepping import LiveRun

if TYPE_CHECKING:
    from PIL.Image import Image

EVERY = 0.01  # s


class Lab:
    """An experiment, ready to run. It never changes. `load` and `build` make one."""

    def __init__(self, experiment: Experiment) -> None:
        if not isinstance(experiment, Experiment):
            raise InputError("A Lab is made by pendula.load or pendula.build.")
        self._experiment = experiment

    def __repr__(self) -> str:
        return f"<Lab of {self._experiment.title or self._experiment.name}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        """Its scene, for a notebook."""
        if (
            shell := ipython()
        ) and "image/png" not in shell.display_formatter.active_types:  # as on a terminal
            return None
        try:
            from pendula.api.pictures import preview

            return preview(self._experiment)
        except (
            PendulaError,
            ImportError,
            OSError,
            RuntimeError,
        ) as error:  # vispy seeks libraries as it is imported
            return {"text/plain": f"{self!r}\nIts scene cannot be shown. {error}"}

    def __reduce__(self) -> tuple[Any, ...]:
        controller = self._experiment.controller
        return _unpickled, (dump(self._experiment), controller.source if controller else None)

    @property
    def values(self) -> Mapping[str, Any]:
        """The parameters and the start, in SI units and radians."""
        return self._experiment.values

    @property
    def settings(self) -> Mapping[str, Mapping[str, Any]]:
        """The tables "run", "map", "view", "section", "bifurcation" and "fit"."""
        return MappingProxyType(
            {name: MappingProxyType(self._experiment.table(name)) for name in SETTINGS}
        )

    def set(self, /, **values: object) -> Lab:
        """A copy with some values changed. Settings go by their table, as in `view={"twin": True}`."""
        changes, tables = values_and_settings(values)
        experiment = revised(self._experiment, changes, **tables)
        notice(*(each for each in experiment.notices if each not in self._experiment.notices))
        return Lab(experiment)

    def controlled_by(self, path: PathLike | Callable[..., Any]) -> Lab:
        """A copy driven by a function, or by that called `control` in a Python file, which this runs."""
        if not (callable(path) or isinstance(path, str) or hasattr(path, "__fspath__")):
            raise InputError("A controller is a function, or the path of a Python file.")
        return Lab(controlled(self._experiment, path if callable(path) else path_of(path)))

    def save(self, path: PathLike) -> None:
        """Write an experiment file. One that was written by hand keeps its comments and spellings."""
        save_experiment(path_of(path), self._experiment)

    def equations(self) -> SymbolicEquations:
        """SymPy's `lagrangian`, `mass` and `force`, with mass · accelerations = force. Inputs are plain symbols."""
        experiment = self._experiment
        with progress_bar("Deriving"):
            system = (
                small_angle(experiment.plant) if experiment.run.small_angle else experiment.plant
            )
            return SymbolicEquations(system, experiment.parameters)

    def run(
        self,
        time: Quantity | None = None,
        every: Quantity = EVERY,
        *,
        times: ArrayLike | None = None,
        integrator: str | None = None,
        dt: Quantity | None = None,
        tolerance: Quantity | None = None,
        until: str | None = None,
    ) -> Trajectory:
        """Rows at 0, every, 2·every, ..., time, or at `times`, or up to the moment when the condition `until` holds.

        Raises Diverged, whose `trajectory` has the rows so far.
        """
        check_texts(until=until)
        experiment = revised(
            self._experiment, run={"integrator": integrator, "dt": dt, "tolerance": tolerance}
        )
        start, run = experiment.start_time, None
        if (times is None) == (time is None) or (times is not None and every is not EVERY):
            raise InputError("Give either `time`, and `every` if you wish, or `times`.")
        if times is None:
            blocks, end = row_times(start, time, every), end_time(start, time)
        else:
            times = read_times(times, start)
            blocks, end = (
                iter(np.split(times, range(ROWS_AT_ONCE, len(times), ROWS_AT_ONCE))),
                float(times[-1]),
            )
        with watching("Running", lambda: (run.time - start) / (end - start or 1) if run else 0):
            run = Run(experiment)
            return _collected(run, run.columns, run.rows_at(blocks, end, until))

    def ensemble(self, time: Quantity, every: Quantity = EVERY, **arrays: ArrayLike) -> Ensemble:
        """Many runs at once, on all cores: one for each number of the arrays, which are starts or parameters."""
        with progress_bar("Running") as progress:
            found = ensemble(self._experiment, time, every, arrays, progress)
        return Ensemble(found, found.diverged, self)

    def stepper(self) -> LiveRun:
        """A run in progress, whose `step(dt, **values)` advances it with new inputs or parameters."""
        return LiveRun(self._experiment)

    @property
    def state_names(self) -> list[str]:
        """The order of the state in `rhs`: the coordinates, then any rates or momenta."""
        return state_names(self._experiment)

    def rhs(self) -> Callable[[float, ArrayLike], Array]:
        """f(t, state), the state's rate of change, as SciPy's `solve_ivp` takes it."""
        return right_hand_side(self._experiment)

    def horizon(self, time: Quantity) -> float | None:
        """For how long a run can be believed, in s, or None if that is longer than `time`."""
        end, horizon = END_TIME.read(time), Horizon(self._experiment)
        with watching("Running", lambda: horizon.reached / (end or 1)):
            horizon.follow(end)
        return horizon.time

    def map(
        self,
        *,
        size: Size | None = None,
        time: Quantity | None = None,
        dt: Quantity | None = None,
        x: Span | None = None,
        y: Span | None = None,
        measure: str | None = None,
        backend: str = "auto",
        precision: str | None = None,
        threads: int | None = None,
        verify: bool | None = None,
        tolerance: Quantity | None = None,
        scheduler: str | None = None,
    ) -> PhaseMap:
        """A phase map. An axis is "theta1=-pi:pi" or ("theta1", -3.14, 3.14); a size is N or (W, H)."""
        check_texts(scheduler=scheduler)
        settings = {
            "size": size,
            "time": time,
            "dt": dt,
            "tolerance": tolerance,
            "x": x,
            "y": y,
            "measure": measure,
            "verify": verify,
            "precision": precision,
        }
        experiment, workers = (
            revised(self._experiment, map=settings),
            Workers.of(threads, scheduler),
        )
        notice_if_slow(experiment)
        with progress_bar("Mapping") as progress:
            plan = MapPlan(experiment, backend, experiment.map.precision, remote=bool(scheduler))
            return PhaseMap(**vars(compute(plan, workers, progress)), _source=Lab(experiment))

    def lyapunov(self, time: Quantity) -> dict[str, Array]:
        """The "exponents", largest first, and their "uncertainty"."""
        with progress_bar("Running") as progress:
            exponents, uncertainty = spectrum_after(self._experiment, time, progress)
        return {"exponents": exponents, "uncertainty": uncertainty}

    def section(self, time: Quantity, at: str | None = None, *, orbits: int = 1) -> Trajectory:
        """The rows at which a column rises through a value, as in "theta1=0", or every period, as in "t=2*pi/w".

        Further `orbits` have the same energy, and are told apart by a last column, "orbit".
        """
        settings = {
            "time": END_TIME.read(time),
            "orbits": 1 if orbits is None else orbits,
            "starts": (),
        }
        found = None
        with watching("Running", lambda: found.share if found else 0):
            found = SectionOrbits(revised(self._experiment, view={"section": at}, section=settings))
            path = _collected(found.first, found.names, found.rows())
        result = Crossings(path, Lab(found.stored()))
        if fault := found.first.fault:
            fault.trajectory = result
            raise fault
        notice(*found.first.doubts(), *found.misses())
        return result

    def bifurcation(
        self,
        over: Span | None = None,
        of: str | None = None,
        *,
        at: str | None = None,
        time: Quantity | None = None,
        count: int | None = None,
        hysteresis: bool | None = None,
    ) -> Diagram:
        """Two columns with a row for each point: the parameter, and the column `of` on the section.

        With `hysteresis` it sweeps up and then down, and a third column, "direction", is 1 or -1.
        If some runs have not settled, a last column, "settled", is 0 for their points.
        """
        check_flags(hysteresis=hysteresis)
        experiment = revised(self._experiment, view={"section": at, "instrument": "bifurcation"})
        diagram = Bifurcation(
            experiment, over, of, time, count, None if hysteresis is None else bool(hysteresis)
        )
        with progress_bar("Running") as progress:
            columns = diagram.finished(progress)
        return Diagram(diagram.table(columns), Lab(diagram.experiment))

    def orbit(self, period: Quantity, over: Span | None = None) -> dict[str, Any]:
        """What `pendula orbit --json` prints, and under "lab" a copy that starts on the orbit."""
        with progress_bar("Searching") as progress:
            found = periodic_orbit(self._experiment, period, over, progress)
        notice(*found.notices)
        return found.summary | {"lab": Lab(found.experiment)}

    def linearize(
        self,
        q: ArrayLike | None = None,
        r: ArrayLike | None = None,
        *,
        input: str | Sequence[str] | None = None,
        steady: bool = False,
    ) -> dict[str, Any]:
        """What `pendula linearize --json` prints. With `steady` it is about the start as it is, not a rest."""
        check_flags(steady=steady)
        found = Linearisation(
            self._experiment, None if input is None else names_of("input", input), steady
        )
        notice(*found.notices, *found.advice)
        return found.summary(q, r)

    def fit(
        self,
        data: PathLike | Mapping[str, ArrayLike],
        match: Mapping[str | int, str] | Sequence[str] | str | None = None,
        free: Sequence[str] | str | None = None,
        *,
        values: Mapping[str, Quantity] | None = None,
        time_column: str | int | None = None,
        rate: Quantity | None = None,
        begin: Quantity | None = None,
        end: Quantity | None = None,
        run: str | int | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """What `pendula fit --json` prints, with the fitted "lab". `values` are the measurement's own, as guessed."""
        reading = {"time_column": time_column, "rate": rate, "begin": begin, "end": end, "run": run}
        found = fitted(
            self._experiment, data, match, free, values=values, encoding=encoding, **reading
        )
        return found.summary() | {"lab": Lab(found.experiment)}

    def shot(
        self,
        time: Quantity | None = None,
        size: Size = (1920, 1080),
        *,
        transparent: bool = False,
        plots: bool | None = None,
        caption: str | None = None,
        path: PathLike | None = None,
    ) -> Image:
        """A Pillow image of that moment, or of the saved one. With `path`, also a .png that can be opened again."""
        from pendula.api import pictures

        check_flags(transparent=transparent)
        experiment = revised(self._experiment, view={"slide_plots": plots, "caption": caption})
        return pictures.shot(
            experiment, time, size, bool(transparent), None if path is None else path_of(path)
        )

    def save_model(self, path: PathLike, time: Quantity | None = None) -> None:
        """Write that moment as a .glb model."""
        from pendula.api import pictures

        pictures.model(self._experiment, time, path_of(path))

    def record(
        self,
        path: PathLike,
        time: Quantity,
        *,
        fps: Quantity | None = None,
        size: Size | None = None,
        orbit: Quantity | None = None,
        zoom: bool = False,
        over: Span | None = None,
        x: Span | None = None,
        y: Span | None = None,
        plots: bool | None = None,
        caption: str | None = None,
    ) -> None:
        """Write a film that lasts `time`, as .mp4 or .gif. `orbit` is in degrees."""
        from pendula.export.film import Film

        check_flags(zoom=zoom)
        experiment = revised(
            self._experiment, map={"x": x, "y": y}, view={"slide_plots": plots, "caption": caption}
        )
        if isinstance(over, list | tuple) and len(over) == 3:
            over = "{}={}:{}".format(*over)
        check_texts(over=over)
        Film(experiment, path_of(path), time, fps, size, orbit, bool(zoom), over).record_offscreen()

    def view(self, time: Quantity | None = None) -> Any:
        """A `vispy.scene.SceneCanvas` of that moment. Its `view` is the ViewBox that holds the system."""
        from pendula.api import pictures

        return pictures.view(self._experiment, time)


def _unpickled(text: str, controller: Path | Callable[..., Any] | None) -> Lab:
    return Lab(parse(text)).controlled_by(controller) if controller else Lab(parse(text))


def _collected(run: Run, names: Sequence[str], blocks: Iterator[Columns]) -> Trajectory:
    kept: dict[str, list[Array]] = {name: [np.empty(0)] for name in names}

    def so_far() -> Trajectory:
        columns = {name: np.concatenate(kept.pop(name)) for name in names}
        return Trajectory(columns, run.drift, Lab(replace(run.experiment, snapshot=run.snapshot())))

    try:
        for block in blocks:
            for name, column in kept.items():
                column.append(block[name].copy())
    except Diverged as error:
        error.trajectory = so_far()
        raise
    return so_far()
