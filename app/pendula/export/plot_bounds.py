"""The plots of a series of pictures, such as a burst or a film, with axes that hold still."""

import math
from collections.abc import Sequence

from pendula.players.base import Player
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import Plot, PlotLimits
from pendula.plots.ranges import bounding_plot

MAX_CURVE_ROWS = 100_000  # A longer curve loses its oldest rows.
REHEARSED_MOMENTS = 40  # of a series, at which the ranges of what it shows are measured


class PlotBounds:
    """Learns the ranges of a player's plots from a rehearsal, and then makes each picture's.

    Args:
        player: Says which plots there are.
        end: The latest simulated time of any picture, in s.
        has_plots: False if the pictures are to have none.

    Attributes:
        bounds: For each plot, a small one whose ranges hold all the moments that it has been shown.
    """

    def __init__(self, player: Player, end: float, has_plots: bool) -> None:
        self.bounds: Sequence[Plot] = []
        self._end = end
        self._choices: list[tuple[str, str]] = []
        if has_plots and isinstance(player, MotionPlayer):
            self._choices = plot_choices(player)

    def __bool__(self) -> bool:
        return bool(self._choices)

    def prepare(self, player: Player) -> None:
        """Have a `player` keep enough rows for curves that reach from t = 0 to the end."""
        if self._choices and isinstance(player, MotionPlayer):
            view = player.experiment.view
            rows_needed = math.ceil(min(self._end / view.trail_every + 2, MAX_CURVE_ROWS))
            player.keep_rows(max(view.trail, rows_needed), view.trail_every)

    def widen(self, player: Player) -> None:
        """Make the bounds hold the present plots of a `player` too."""
        plots = self.plots(player)
        if self.bounds:
            self.bounds = [bounding_plot(*pair) for pair in zip(self.bounds, plots, strict=True)]
        else:
            self.bounds = [bounding_plot(plot) for plot in plots]

    def plots(self, player: Player) -> list[Plot]:
        """Make the present plots of a `player`. A phase portrait shows at least its bounds."""
        if not isinstance(player, MotionPlayer):
            return []
        self.prepare(player)
        limits = [_fixed_limits(plot) for plot in self.bounds] or [None] * len(self._choices)
        pairs = zip(self._choices, limits, strict=True)
        return [live_plot(player, y, x, fixed) for (y, x), fixed in pairs]


def _fixed_limits(plot: Plot) -> PlotLimits | None:
    if plot.x_range and plot.y_range:
        return plot.x_range, plot.y_range
    return None
