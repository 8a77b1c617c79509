"""Phase maps: computing one so that it can be resumed, and the result that Python gets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pendula.api.arguments import Amount, PathLike, check_flags, path_of
from pendula.api.holder import ExperimentHolder
from pendula.api.plotting import Plottable, axes_for, labels_of
from pendula.errors import InputError, notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.paper import notice_no_figure
from pendula.experiment.revision import revised
from pendula.files.output import ARRAY, FIGURE, check_output
from pendula.maps.angle_pairs import unpacked_angles
from pendula.maps.compute import MapResult as ComputedMap
from pendula.maps.compute import compute
from pendula.maps.plan import MapPlan, notice_if_slow
from pendula.maps.sweep import Workers
from pendula.maps.tiles import TileStore
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MapJob:
    """The work on one map. Its tiles are kept on disk until `finish`, so it can be resumed.

    Args:
        plan: The map to compute.
        threads: How many to use, or None for one a core.
        scheduler: The address of a Dask cluster to use.
    """

    def __init__(self, plan: MapPlan, threads: object = None, scheduler: str | None = None) -> None:
        self._plan = plan
        self._store = TileStore()
        self._workers = Workers.of(threads, scheduler, self._store)

    def compute(self) -> ComputedMap:
        """Compute the value of every pixel."""
        with progress_bar("Mapping") as progress:
            return compute(self._plan, self._workers, progress)

    def save(
        self, paths: Sequence[Path], bare: bool, result: ComputedMap | None = None
    ) -> dict[str, Any]:
        """Write the map's files.

        Args:
            paths: Figures (.png, .svg, .pdf) and arrays (.npy).
            bare: Whether a figure has only the pixels.
            result: The map, if it has been computed already.

        Returns:
            The map's `stats`.
        """
        from pendula.export.map_figure import save_array, save_figures

        experiment = self._plan.experiment
        kinds = {path: check_output(path, [FIGURE, ARRAY], experiment) for path in paths}
        arrays = [path for path in kinds if kinds[path] is ARRAY]
        figures = [path for path in kinds if kinds[path] is FIGURE]
        stats: dict[str, Any] = {}

        # `save_figures` takes the values from a function, so that it can free a large map's early.
        def compute_and_save_arrays() -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
            computed = result or self.compute()
            stats.update(computed.stats)
            for path in arrays:
                save_array(path, computed.values, experiment)
            return computed.values, computed.trusted

        if figures:
            bar = progress_bar("Supersampling")
            save_figures(figures, self._plan, compute_and_save_arrays, self._workers, bar, bare)
        else:
            compute_and_save_arrays()
        return stats

    def finish(self) -> None:
        """Delete the tiles on disk. Call this once the results are safe."""
        if self._store.reused:
            notice(f"Resumed: {self._store.reused} finished tiles were taken from an earlier run.")
        self._store.clear()


def plan_map(
    experiment: Experiment, backend: str, threads: object, scheduler: str | None
) -> MapJob:
    """Make the job for a new map. Planning may be slow itself, so the user is told first.

    Args:
        experiment: The system, with the map's settings.
        backend: "auto", "gpu" or "cpu".
        threads: How many to use, or None for one a core.
        scheduler: The address of a Dask cluster to use.
    """
    notice_if_slow(experiment)
    plan = MapPlan(experiment, backend, experiment.map.precision, remote=bool(scheduler))
    return MapJob(plan, threads, scheduler)


@dataclass(frozen=True, eq=False)
class PhaseMap(ComputedMap, Plottable):
    """A phase map, from `Lab.map`. NumPy takes it as its `values`.

    Attributes:
        values: `values[row, column]` belongs to the start (`x[column]`, `y[row]`).
        x: The pixels' centres, from left to right.
        y: The pixels' centres, from bottom to top.
        x_name: What varies across the map.
        y_name: What varies up it.
        stats: How it was computed: the back end, precision, tolerance, times and steps.
        trusted: With `verify`, True where a far more accurate run agrees. Otherwise None.
    """

    _source: ExperimentHolder = field(kw_only=True, repr=False)

    def __repr__(self) -> str:
        return f"<PhaseMap of {len(self.x)}x{len(self.y)} over {self.x_name} and {self.y_name}>"

    def angles(self) -> NDArray[np.float64]:
        """Unpack a map whose measure is "angles".

        Returns:
            An array of (rows, columns, 2), with each pixel's two angles from −π to π.
        """
        if not self._plan().measure.pair:
            raise InputError("Only a map whose measure is angles holds two angles.")
        return unpacked_angles(self.values)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the pixels, with a colour bar and a key.

        Args:
            ax: Matplotlib's axes to draw on. By default, those of a new figure.

        Returns:
            The axes.
        """
        from pendula.export.map_figure import colouring_of
        from pendula.plots.user_axes import draw_map, theme_of

        axes = axes_for(ax)
        plan = self._plan()
        labels = labels_of(plan.experiment, (self.x_name, self.y_name))
        colouring = colouring_of(plan, self.values, theme_of(axes)).with_veil(self.trusted)
        across, up = plan.spans
        extent = (across.low, across.high, up.low, up.high)
        x_label = labels[self.x_name]
        y_label = labels[self.y_name]
        draw_map(axes, x_label, y_label, extent, colouring, self.values, self.trusted)
        return axes

    def save(
        self,
        path: PathLike,
        *,
        bare: bool = False,
        width: str | None = None,
        font_size: Amount | None = None,
    ) -> None:
        """Write the map as a figure, which `load` opens again, or write its values.

        If the map was asked to be supersampled, a figure's further samples are computed now.

        Args:
            path: A .png, .svg or .pdf for a figure, or a .npy for the values.
            bare: Leave out the axes, the colour bar and the key.
            width: A figure's width on paper, such as "86mm".
            font_size: Its type, in points.
        """
        check_flags(bare=bare)
        file = path_of(path)
        job = MapJob(self._plan(width=width, font_size=font_size))
        if bare or not FIGURE.is_promised_by(file):
            notice_no_figure(width=width, font_size=font_size)
        job.save([file], bare, self)
        job.finish()

    def _plan(self, **figure: object) -> MapPlan:
        """Plan the map again, in the precision that it had, and with any `figure` settings."""
        experiment = revised(self._source._experiment, figure=figure)
        return MapPlan(experiment, precision=self.stats["precision"])
