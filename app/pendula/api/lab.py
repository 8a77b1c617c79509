"""A `Lab` is an experiment, with a method for each thing that can be done with it.

A `Trajectory` is here too, since it ends in a `Lab`. These docstrings are the reference in the
manual. Each method checks its arguments, and leaves the work to code that the commands share.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.lyapunov import spectrum_after
from pendula.analysis.periodic.find import periodic_orbit
from pendula.api import runs
from pendula.api.arguments import (
    Amount,
    NamedRange,
    PathLike,
    Pixels,
    check_flags,
    check_texts,
    names_of,
    path_of,
    values_and_settings,
    without_arrays,
)
from pendula.api.holder import ExperimentHolder
from pendula.api.maps import PhaseMap, plan_map
from pendula.api.recordings import free_setting, match_setting, run_fit
from pendula.api.tables import Diagram, Ensemble, RunRows, SectionPoints
from pendula.dynamics.statics.rest import small_angle
from pendula.errors import InputError, PendulaError, notice, notice_unused
from pendula.experiment.revision import controlled, revised
from pendula.experiment.settings import SETTINGS
from pendula.files.sources import save_experiment
from pendula.progress import ipython, progress_bar, watching
from pendula.recordings.reading import read_recording
from pendula.recordings.recording import Recording, recording_of
from pendula.simulation.ensemble.runner import ensemble
from pendula.simulation.faults import Diverged
from pendula.simulation.horizon import Horizon
from pendula.simulation.live_run import LiveRun
from pendula.simulation.right_hand_side import right_hand_side, state_names
from pendula.simulation.run import Array, Columns, Run
from pendula.simulation.times import END_TIME

if TYPE_CHECKING:
    from PIL.Image import Image

    from pendula.dynamics.symbolic import SymbolicEquations


class Lab(ExperimentHolder):
    """An experiment, ready to run. `load` and `build` make one.

    A Lab never changes: `set` gives a changed copy. It can be pickled. Units are SI and radians,
    and any number may be given as text, such as "120deg" or "-pi/2". An argument that is left as
    None is taken from the experiment's own settings.
    """

    def __repr__(self) -> str:
        return f"<Lab of {self._experiment.title or self._experiment.name}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        """Give Jupyter a picture of the scene."""
        shell = ipython()
        if shell and "image/png" not in shell.display_formatter.active_types:
            return None  # IPython on a terminal
        try:
            from pendula.api.pictures import preview  # vispy seeks its libraries here, and may fail

            return preview(self._experiment)
        except (PendulaError, ImportError, OSError, RuntimeError) as error:
            return {"text/plain": f"{self!r}\nIts scene cannot be shown. {error}"}

    # The experiment

    @property
    def values(self) -> Mapping[str, Any]:
        """The parameters and the start, by name."""
        return self._experiment.values

    @property
    def settings(self) -> Mapping[str, Mapping[str, Any]]:
        """The settings, in tables such as "run", "map", "view" and "film"."""
        tables = {name: MappingProxyType(self._experiment.table(name)) for name in SETTINGS}
        return MappingProxyType(tables)

    @property
    def keyframes(self) -> list[dict[str, Any]]:
        """A copy of the film's keyframes, each as a dictionary of what it sets."""
        return [deepcopy(keyframe.table) for keyframe in self._experiment.keyframes]

    def set(self, /, **values: object) -> Lab:
        """Make a copy with some values or settings changed.

        Args:
            **values: Parameters and start values by name. Settings go in a dictionary, under the
                name of their table. `keyframes` is a list of dictionaries, as for `record`.

        Examples:
            >>> heavy = lab.set(m2=2, theta1="120deg", view={"twin": True})
        """
        changes, tables, keyframes = values_and_settings(values)
        experiment = revised(self._experiment, changes, **tables)
        if keyframes is not None:
            experiment = experiment.with_keyframes(keyframes)
        # Give only the notices that this change brings.
        known = self._experiment.notices
        notice(*(message for message in experiment.notices if message not in known))
        return Lab(experiment)

    def controlled_by(self, path: PathLike | Callable[..., Any]) -> Lab:
        """Make a copy whose inputs are set by your own Python code.

        Args:
            path: A function, or a Python file that defines one called `control`. The file is run.
                The function names the columns and values that it wants as its arguments, and
                returns the input.

        Examples:
            >>> cart_pole = pendula.load("cart-pole")
            >>> held = cart_pole.controlled_by(lambda lean, phi_dot: -40 * lean - 8 * phi_dot)
        """
        if callable(path):
            return Lab(controlled(self._experiment, path))
        if not isinstance(path, str | os.PathLike):
            raise InputError("A controller is a function, or the path of a Python file.")
        return Lab(controlled(self._experiment, path_of(path)))

    def save(self, path: PathLike) -> None:
        """Write an experiment file. One that was typed keeps its comments and spellings.

        Args:
            path: The .toml to write.
        """
        save_experiment(path_of(path), self._experiment)

    def equations(self) -> SymbolicEquations:
        """Derive the equations of motion in SymPy, as mass · accelerations = force.

        Inputs are plain symbols in them, and a controller and noise are left out.
        """
        from pendula.dynamics.symbolic import SymbolicEquations  # loads SymPy

        experiment = self._experiment
        with progress_bar("Deriving"):
            system = experiment.plant
            if experiment.run.small_angle:
                system = small_angle(system)
            return SymbolicEquations(system, experiment.parameters)

    # Runs

    def run(
        self,
        time: Amount | None = None,
        every: Amount | None = None,
        *,
        times: ArrayLike | None = None,
        integrator: str | None = None,
        dt: Amount | None = None,
        tolerance: Amount | None = None,
        until: str | None = None,
    ) -> Trajectory:
        """Compute the motion.

        Args:
            time: When to stop, in s.
            every: The time between rows, by default 0.01 s. It never changes the path.
            times: The rows' times, ascending, in place of `time` and `every`.
            integrator: The method: "auto", "gauss16", "dop853", "gauss", "rk4" or "euler".
            dt: The step of a fixed-step method, or the longest step of an adaptive one.
            tolerance: The error that an adaptive method allows in a step.
            until: A condition, such as "z < 0". The last row is at the moment when it comes true.
                By default it is the experiment's own, and "" is none.

        Returns:
            Columns by name: "t", the coordinates, their rates, "energy" and the scene's own.

        Raises:
            Diverged: If the run cannot go on. Its `trajectory` has the rows so far.

        Examples:
            >>> lab.run(time=10)["theta2"][-1]
        """
        check_texts(until=until)
        settings = {"integrator": integrator, "dt": dt, "tolerance": tolerance, "until": until}
        experiment = revised(self._experiment, run=settings)
        if time is not None and times is None:
            row_times = runs.even_times(experiment, time, every)
        elif times is not None and time is None and every is None:
            row_times = runs.listed_times(experiment, times)
        else:
            raise InputError("Give either `time`, and `every` if you wish, or `times`.")
        with runs.running(experiment, row_times) as (run, blocks):
            return _collect(run, run.columns, blocks, self._experiment.run.until)

    def ensemble(
        self, time: Amount, every: Amount = runs.ROW_SPACING, **arrays: ArrayLike
    ) -> Ensemble:
        """Compute many runs at once, on all cores.

        Args:
            time: When to stop, in s.
            every: The time between rows, in s.
            **arrays: Start values or parameters by name, each with a number for every run.

        Returns:
            Columns by name, each of shape (runs, rows). A run that diverges holds NaN. One that
            comes to the experiment's `until` repeats that moment's row, with its time.

        Examples:
            >>> lab.ensemble(time=5, theta1=numpy.linspace(1, 2, 100))["theta2"].shape
        """
        with progress_bar("Running") as progress:
            results = ensemble(self._experiment, time, every, arrays, progress)
        return Ensemble(results, results.diverged, self)

    def stepper(self) -> LiveRun:
        """Start a run that you advance yourself, by its `step(dt, **values)`."""
        return LiveRun(self._experiment)

    @property
    def state_names(self) -> list[str]:
        """The order of the state in `rhs`: the coordinates, then any rates or momenta."""
        return state_names(self._experiment)

    def rhs(self) -> Callable[[float, ArrayLike], Array]:
        """Give f(t, state), the state's rate of change, as SciPy's `solve_ivp` takes it.

        It applies a controller continuously. It leaves out contacts, noise and a Python
        controller, each with a notice.
        """
        return right_hand_side(self._experiment)

    def horizon(self, time: Amount) -> float | None:
        """Find for how long a run can be believed, before chaos has magnified its errors.

        Args:
            time: How far to look, in s.

        Returns:
            That time in s, or None if the run can be believed up to `time`.
        """
        end = END_TIME.read(time)
        horizon = Horizon(self._experiment)
        with watching("Running", lambda: horizon.reached / (end or 1)):
            horizon.follow(end)
        return horizon.time

    # Maps and instruments

    def map(
        self,
        *,
        size: Pixels | None = None,
        time: Amount | None = None,
        dt: Amount | None = None,
        x: NamedRange | None = None,
        y: NamedRange | None = None,
        measure: str | None = None,
        backend: str = "auto",
        precision: str | None = None,
        threads: int | None = None,
        verify: bool | None = None,
        tolerance: Amount | None = None,
        scheduler: str | None = None,
        supersample: int | None = None,
    ) -> PhaseMap:
        """Compute a phase map, in which each pixel is one run from its own start.

        A long map that was interrupted goes on from its finished tiles when it is asked for again.

        Args:
            size: In pixels: N, or (width, height).
            time: How long each pixel runs, in s.
            dt: Take fixed steps of this length, in place of adaptive ones.
            x: What varies across the map: "theta1=-pi:pi", or ("theta1", -3, 3). It may be any
                coordinate, rate or parameter.
            y: What varies up it.
            measure: What a pixel holds: "flip", "flip:NAME", "flip:any", "when:CONDITION",
                "value:FORMULA", "angles", "angles:NAME,NAME", "recovery", "lyapunov" or
                "energy-error".
            backend: "gpu" for wgpu, "cpu" for numba, or "auto" for the quicker. Only numba, in
                f64, can map a system with friction or shapes that collide.
            precision: "f32" or "f64". By default f32, if a trial shows that it holds the answer.
            threads: How many to use. By default, one a core.
            verify: Compute each pixel again far more accurately, and fill in the mask `trusted`.
            tolerance: The error allowed in an adaptive step. By default a trial chooses it.
            scheduler: The address of a Dask cluster to spread the work over.
            supersample: Colour each pixel of a saved figure from N x N samples, up to 16.

        Returns:
            The map. For a measure of time, NaN is "not yet" and +inf is "never". -inf marks a run
            that diverged.

        Examples:
            >>> lab.map(size=400, time=10).save("flips.png")
        """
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
            "supersample": supersample,
        }
        experiment = revised(self._experiment, map=settings)
        job = plan_map(experiment, backend, threads, scheduler)
        result = job.compute()
        job.finish()
        return PhaseMap(**vars(result), _source=Lab(experiment))

    def lyapunov(self, time: Amount) -> dict[str, Array]:
        """Compute the Lyapunov spectrum: the rates at which nearby motions part.

        Args:
            time: How long to run, in s.

        Returns:
            The "exponents" in 1/s, largest first, and their "uncertainty".
        """
        with progress_bar("Running") as progress:
            exponents, uncertainty = spectrum_after(self._experiment, time, progress)
        return {"exponents": exponents, "uncertainty": uncertainty}

    def section(
        self, time: Amount | None = None, at: str | None = None, *, orbits: int | None = None
    ) -> Trajectory:
        """Compute a Poincaré section: the rows of a run at which it crosses a surface.

        Args:
            time: When to stop, in s. Leave it out for the section that the experiment has stored,
                with all its orbits.
            at: "theta1=0" for where a column rises through a value, or "t=2*pi/w" for once a
                period. By default, a driven system is seen once a period, and any other where its
                first angle rises through 0.
            orbits: How many orbits in all, by default 1. Further ones have the same energy, and
                are numbered in a last column, "orbit".

        Returns:
            The crossings. Its `plot` draws dots, and its `save` can also write a figure.

        Raises:
            Diverged: If the run cannot go on. Its `trajectory` has the rows so far.
        """
        settings: dict[str, object] = {}
        if time is not None:
            settings = {"time": END_TIME.read(time), "orbits": 1, "starts": ()}
        if orbits is not None:
            settings |= {"orbits": orbits, "starts": ()}
        experiment = revised(self._experiment, view={"section": at}, section=settings)
        with runs.sectioning(experiment) as section:
            path = _collect(section.first, section.names, section.rows())
            crossings = Crossings(path, path.energy_drift, path.end, Lab(section.stored()))
            # The first orbit diverged. Its error is raised as this block ends, with these rows.
            if section.first.fault:
                section.first.fault.trajectory = crossings
        return crossings

    def bifurcation(
        self,
        over: NamedRange | None = None,
        of: str | None = None,
        *,
        at: str | None = None,
        time: Amount | None = None,
        count: int | None = None,
        hysteresis: bool | None = None,
    ) -> Diagram:
        """Compute a bifurcation diagram: the settled motion's section, against a parameter.

        Args:
            over: The parameter and its range: "a=1:1.5", or ("a", 1, 1.5).
            of: The column to observe.
            at: The section, as for `section`.
            time: The length of each run, whose first half is left out. By default, each runs
                until it has settled.
            count: How many values of the parameter to try, by default 400.
            hysteresis: Sweep up and then down, with each run going on from the last.

        Returns:
            Columns by name, with a row for each point.
        """
        check_flags(hysteresis=hysteresis)
        if hysteresis is not None:
            hysteresis = bool(hysteresis)
        experiment = revised(self._experiment, view={"section": at, "instrument": "bifurcation"})
        diagram = Bifurcation(experiment, over, of, time, count, hysteresis)
        with progress_bar("Running") as progress:
            columns = diagram.compute(progress)
        return Diagram(diagram.table(columns), Lab(diagram.experiment))

    def orbit(self, period: Amount, over: NamedRange | None = None) -> dict[str, Any]:
        """Find the periodic orbit near the start, and its stability.

        Args:
            period: A guess, in s. Under a drive, a whole number of its periods, as in "2*pi/w".
            over: A parameter and a range to follow the orbit over: "a=1:1.1", or ("a", 1, 1.1).

        Returns:
            Its "period", its "start" by name, its Floquet "multipliers" as [re, im] pairs, whether
            it is "stable", and a "lab" that starts on it. With `over`, there are also the
            "bifurcations" and the orbits of the "branch". The manual lists the other keys.
        """
        with progress_bar("Searching") as progress:
            orbit = periodic_orbit(self._experiment, period, over, progress)
        notice(*orbit.notices)
        return orbit.summary | {"lab": Lab(orbit.experiment)}

    def linearize(
        self,
        q: ArrayLike | None = None,
        r: ArrayLike | None = None,
        *,
        input: str | Sequence[str] | None = None,
        steady: bool = False,
    ) -> dict[str, Any]:
        """Give the linear model about an equilibrium, with the controller off.

        The equilibrium is that of `lqr_target`, or else the one nearest the start.

        Args:
            q: LQR's weights on the state: a diagonal, or a whole matrix. With it you get a gain.
            r: LQR's weights on the inputs, by default 1.
            input: What B has columns for: inputs, or coordinates to push on. By default, the
                system's inputs, or its first coordinate if it has none.
            steady: Linearise about the start as it is, for a motion such as a spinning top.

        Returns:
            The names of the "state", its "equilibrium", "A", "B", the "poles" as [re, im] pairs,
            "frequencies" in rad/s, and "modes". With `q`, there are also the "gain" and the
            "closed_loop_poles". The manual lists the other keys.
        """
        check_flags(steady=steady)
        inputs = None if input is None else names_of("input", input)
        return runs.linearised(self._experiment, inputs, steady).summary(q, r)

    def fit(
        self,
        data: PathLike | Mapping[str, ArrayLike],
        match: Mapping[str | int, str] | Sequence[str] | str | None = None,
        free: Sequence[str] | str | None = None,
        *,
        values: Mapping[str, Amount] | None = None,
        time_column: str | int | None = None,
        rate: Amount | None = None,
        begin: Amount | None = None,
        end: Amount | None = None,
        run: str | int | None = None,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Find the values and the start with which the system best follows a recording.

        The Lab's own values are the first guesses, and those that are not free are assumed.

        Args:
            data: A recording's file, or its columns by name: a dictionary, a DataFrame, or what
                `read_data` gives.
            match: What each column measures, as a formula in the model's columns and values:
                {"Angle (deg)": "theta"}. A column is given by its name, or by its number from 1.
                A unit in brackets says what the column is in, if the file does not.
            free: The names to fit, as a list or as "l,b". The start is always fitted. A name that
                the model lacks belongs to the measurement, such as a sensor's offset or scale.
            values: First guesses for the measurement's own names. By default they come from the
                data.
            time_column: The column that holds the time, if its heading does not say so.
            rate: Rows a second, if the recording has no times.
            begin: The first time to use, on the recording's clock, in s.
            end: The last time to use.
            run: Which track, sheet or trial to use, if there are several.
            encoding: The code page of text that is not Unicode, such as "cp1251".

        Returns:
            A dictionary. "values", "uncertainty" and "units" are by name. The uncertainty is one
            standard deviation, or inf for the names that are "undetermined". "combinations" are
            what the data do fix of those. "start" has the fitted start, at "start_time", and
            "assumed" the values that were not fitted. "rms" has each column's residual, and "lab"
            is the fitted Lab.

        Raises:
            InputError: If the recording has two readings that fit equally well. It names both.
            PoorFit: If the model cannot follow the recording.

        Examples:
            >>> result = pendula.load("pendulum").fit("swing.csv", {"angle": "theta"}, "l,b")
            >>> result["values"]["l"], result["uncertainty"]["l"]
        """
        settings = {
            "match": match_setting(match),
            "free": free_setting(free),
            "values": values,
            "time_column": time_column,
            "rate": rate,
            "begin": begin,
            "end": end,
            "run": run,
            "encoding": encoding,
        }
        experiment = revised(self._experiment, fit=without_arrays(settings))

        def read() -> Recording:
            if isinstance(data, str | os.PathLike):
                return read_recording(path_of(data, "data"), encoding=experiment.fit.encoding)
            return recording_of(data)

        result = run_fit(experiment, read)
        return result.summary() | {"lab": Lab(result.experiment)}

    # Pictures and films

    def shot(
        self,
        time: Amount | None = None,
        size: Pixels = (1920, 1080),
        *,
        transparent: bool = False,
        clean: bool | None = None,
        plots: bool | None = None,
        caption: str | None = None,
        path: PathLike | None = None,
    ) -> Image:
        """Draw the scene.

        Args:
            time: The moment, in s. By default the saved one, or else the start, or a map's end.
            size: In pixels: (width, height).
            transparent: Leave the background out.
            clean: Leave out keys, axes, labels and the clock. A map then fills the frame.
            plots: Put the experiment's plots and a clock beside the scene.
            caption: Words to put below it.
            path: A .png to write too, which `load` opens again.

        Returns:
            A Pillow image.
        """
        from pendula.api.pictures import take_shot

        check_flags(transparent=transparent)
        view = {"clean": clean, "slide_plots": plots, "caption": caption}
        experiment = revised(self._experiment, view=view)
        file = None if path is None else path_of(path)
        return take_shot(experiment, time, size, bool(transparent), file)

    def burst(
        self,
        path: PathLike,
        count: int | str,
        every: Amount = 0.1,
        *,
        time: Amount | None = None,
        size: Pixels = (1920, 1080),
        transparent: bool = False,
        clean: bool | None = None,
        plots: bool | None = None,
        caption: str | None = None,
    ) -> list[Path]:
        """Write numbered pictures of evenly spaced moments. No file is replaced.

        Args:
            path: "swing.png" gives swing-0001.png and so on, after any that are there.
            count: How many pictures.
            every: The simulated time between them, in s.
            time: The first moment. By default the saved one, or else the start, or a map's end.
            size: In pixels: (width, height).
            transparent: Leave the background out.
            clean: Leave out keys, axes, labels and the clock. A map then fills the frame.
            plots: Put the experiment's plots and a clock beside the scene.
            caption: Words to put below it.

        Returns:
            The files that were written.
        """
        from pendula.api.pictures import take_burst

        check_flags(transparent=transparent)
        view = {"clean": clean, "slide_plots": plots, "caption": caption}
        experiment = revised(self._experiment, view=view)
        return take_burst(experiment, path_of(path), count, every, time, size, bool(transparent))

    def save_model(self, path: PathLike, time: Amount | None = None) -> None:
        """Write the scene as a 3D model, in metres, without its lettering or floor.

        Args:
            path: The .glb to write.
            time: The moment, in s. By default the saved one, or else the start, or a map's end.
        """
        from pendula.api.pictures import write_model

        write_model(self._experiment, time, path_of(path))

    def record(
        self,
        path: PathLike,
        time: Amount | None = None,
        *,
        keyframes: Sequence[Mapping[str, Any]] | None = None,
        fps: Amount | None = None,
        size: Pixels | None = None,
        orbit: Amount | None = None,
        zoom: bool | None = None,
        over: NamedRange | None = None,
        loop: bool | None = None,
        blur: int | None = None,
        x: NamedRange | None = None,
        y: NamedRange | None = None,
        clean: bool | None = None,
        plots: bool | None = None,
        caption: str | None = None,
    ) -> None:
        """Write a film, which `load` opens again as its experiment.

        Args:
            path: The .mp4 or .gif to write, a .glb for an animated model, or a .html for a page.
            time: The film's length, in s. By default, up to its last keyframe.
            keyframes: In place of the experiment's. Each is a dictionary with a "time" in the film,
                and any of "camera", "pan", "x", "y", "speed", "clock", "values" and "ease".
            fps: Frames a second: by default 30, or 25 for a GIF.
            size: In pixels: by default 1920x1080, or 640x360 for a GIF.
            orbit: How far the camera goes round, in degrees.
            zoom: Film the finished map, zooming from the whole of it to its present region.
            over: Film the finished map while a value goes from one end to the other: "m2=0.2:5".
            loop: End where it began.
            blur: Blur what moves, by averaging so many moments in each frame.
            x: The map's region across, as for `map`.
            y: Its region upwards.
            clean: Leave out keys, axes, labels and the clock. A map then fills the frame.
            plots: Put the experiment's plots and a clock beside the scene.
            caption: Words to put below it.
        """
        from pendula.api.films import write_film
        from pendula.players.films.script import shows_map

        check_flags(zoom=zoom, loop=loop)
        view = {"clean": clean, "slide_plots": plots, "caption": caption}
        film = {
            "time": time,
            "fps": fps,
            "size": size,
            "orbit": orbit,
            "zoom": None if zoom is None else bool(zoom),
            "over": over,
            "loop": None if loop is None else bool(loop),
            "blur": blur,
        }
        region = {"x": x, "y": y}
        experiment = revised(self._experiment, map=region, view=view, film=without_arrays(film))
        if keyframes is not None:
            experiment = experiment.with_keyframes(keyframes)
        file = path_of(path)
        if not shows_map(experiment):
            notice_unused("this film is of one motion, and not of a map", **region)
        write_film(experiment, file)

    def view(self, time: Amount | None = None) -> Any:
        """Make a canvas of the scene, which can be orbited and given visuals of your own.

        Args:
            time: The moment, in s. By default the saved one, or else the start, or a map's end.

        Returns:
            A `vispy.scene.SceneCanvas`. Its `view` is the ViewBox that holds the system.
        """
        from pendula.api.pictures import open_view

        return open_view(self._experiment, time)


class Trajectory(RunRows):
    """One run, from `Lab.run`: a read-only dictionary of NumPy columns, in the order of the CSV.

    Attributes:
        energy_drift: The largest energy error, in J.
        end: The experiment at the last row. Running it goes on bit for bit.
    """

    def __init__(self, columns: Columns, energy_drift: float, end: Lab, source: Lab) -> None:
        super().__init__(columns)
        self.energy_drift = energy_drift
        self.end = end
        self._source = source

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self['t']):,} rows: {', '.join(self)}>"


class Crossings(SectionPoints, Trajectory):
    """A trajectory whose rows are the crossings of a section."""


def _collect(
    run: Run, names: Sequence[str], blocks: Iterator[Columns], until: str | None = None
) -> Trajectory:
    """Join a run's blocks of rows. If it diverges, the error is given the rows so far.

    `names` are the columns to keep. Reading `blocks` is what advances `run`. Any `until` is the
    condition with which the table's `end` goes on, in place of the one that ended this run.
    """
    pieces: dict[str, list[Array]] = {name: [np.empty(0)] for name in names}

    def joined() -> Trajectory:
        # Popping frees each column's pieces before the next is joined.
        columns = {name: np.concatenate(pieces.pop(name)) for name in names}
        going_on = revised(run.experiment, run={"until": until})
        end = Lab(replace(going_on, snapshot=run.snapshot()))
        return Trajectory(columns, run.drift, end, Lab(run.experiment))

    try:
        for block in blocks:
            for name in names:
                pieces[name].append(np.ascontiguousarray(block[name]))
    except Diverged as error:
        error.trajectory = joined()
        raise
    return joined()
