"""A map that can draw and save itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pendula.api.checks import PathLike, check_flags, path_of
from pendula.api.plots import Plotted, axes_for, labels_of
from pendula.files.output import ARRAY, FIGURE, check_output
from pendula.maps import compute
from pendula.maps.plan import MapPlan
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pendula.api.lab import Lab


@dataclass(frozen=True, eq=False)
class PhaseMap(compute.PhaseMap, Plotted):
    """`values[row, column]` belongs to the start (`x[column]`, `y[row]`). NumPy takes it as that array."""

    _source: Lab = field(kw_only=True, repr=False)

    def __repr__(self) -> str:
        return f"<PhaseMap of {len(self.x)}x{len(self.y)} over {self.x_name} and {self.y_name}>"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Its pixels, with a colour bar and a key. Returns Matplotlib's axes."""
        from pendula.export.map_figure import colouring_of
        from pendula.plots.user_axes import draw_map, theme_of

        axes, plan = axes_for(ax), self._plan()
        labels = labels_of(plan.experiment, (self.x_name, self.y_name))
        colouring, extent = (
            colouring_of(plan, self.values, theme_of(axes)),
            (*plan.spans[0][1:], *plan.spans[1][1:]),
        )
        draw_map(
            axes,
            labels[self.x_name],
            labels[self.y_name],
            extent,
            colouring,
            self.values,
            self.trusted,
        )
        return axes

    def save(self, path: PathLike, *, bare: bool = False) -> None:
        """Write the command's figure as .png, .svg or .pdf, which can be opened again, or the values as .npy."""
        from pendula.export.map_figure import save_array, save_values

        check_flags(bare=bare)
        file, experiment = path_of(path), self._source._experiment
        if check_output(file, [FIGURE, ARRAY], experiment) is ARRAY:
            return save_array(file, self.values, experiment)
        with progress_bar("Saving") as progress:
            save_values(file, self._plan(), self.values, self.trusted, progress, bare)

    def _plan(self) -> MapPlan:
        return MapPlan(self._source._experiment, precision=self.stats["precision"])
