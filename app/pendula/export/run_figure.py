"""The plots of a whole run, as a figure. They are those that the window shows beside the scene."""

import math
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from pendula.errors import InputError, Message, PendulaError, Setting
from pendula.experiment.experiment import Experiment
from pendula.experiment.pacing import paced
from pendula.experiment.settings import FIGURE_SIZE
from pendula.export.figures import save_stack
from pendula.export.shots import MAX_PLOTS
from pendula.model.values import Number, Values
from pendula.players.live_plots.curves import live_plot, plot_choices
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.plot import Plot
from pendula.progress import Progress, progress_bar
from pendula.simulation.faults import Diverged

SPACING = Number("every", 0.01, "Time between a curve's points", unit="s", above=0)
MIN_POINTS = 2000  # of a curve, unless their spacing is given
MAX_POINTS = 500_000
FURTHER_PLOT_HEIGHT = 500  # pixels


class RunFigure:
    """A figure that is ready to be made. Making this only checks its size.

    Args:
        experiment: What to plot. Its `view.plots` names the plots.
        end: The latest time at which the run can end, in s.
        every: The time between a curve's points, as the user gave it, or None.
    """

    def __init__(self, experiment: Experiment, end: float, every: object = None) -> None:
        self._experiment = experiment
        self._spacing = SPACING.default * experiment.tempo
        self._is_spacing_given = every is not None
        if self._is_spacing_given:
            self._spacing = SPACING.read(every)
        # Fewer points would not do: they could show a fast swing as a slow one.
        if (end - experiment.start_time) / self._spacing > MAX_POINTS:
            raise InputError(
                Message(
                    f"A figure's curve has at most {MAX_POINTS:,} points. Plot a shorter time, "
                    "or space them more widely with ",
                    Setting("every"),
                    ".",
                )
            )

    def save(self, path: Path, end: float, last_row: Values | None = None) -> None:
        """Compute the run, and write its figure.

        Args:
            path: Ends in .png, .svg or .pdf.
            end: The time up to which it is drawn, in s.
            last_row: Where the run must end, if the figure is to show one that was made before.
        """
        with progress_bar("Plotting") as progress:
            with closing(MotionPlayer(paced(self._experiment))) as player:
                plots = self._plots(player, end, progress)
                if last_row and self._experiment.controller:
                    _check_repeated(player.playback.now, last_row)
            width, height = FIGURE_SIZE
            height += FURTHER_PLOT_HEIGHT * (len(plots) - 1)
            heading = [self._experiment.title or self._experiment.scene.title]
            save_stack(path, plots, [1] * len(plots), heading, (width, height), self._experiment)

    def _plots(self, player: MotionPlayer, end: float, progress: Progress) -> list[Plot]:
        """Play the run and its ghosts up to `end`, keeping all their rows, and plot them."""
        choices = plot_choices(player)
        if not 1 <= len(choices) <= MAX_PLOTS:
            raise InputError(
                f"a figure has from 1 to {MAX_PLOTS} of them, not {len(choices)}.", key="plots"
            )
        duration = end - self._experiment.start_time
        spacing = self._spacing
        if duration and not self._is_spacing_given:
            spacing = min(spacing, duration / MIN_POINTS)
        player.keep_rows(math.floor(duration / spacing) + 1, spacing)
        with suppress(Diverged):  # the figure shows the run as far as it came
            player.seek(end, progress)
        return [live_plot(player, y, x)._replace(present=None) for y, x in choices]


def _check_repeated(row: Values, expected: Values) -> None:
    """Refuse a run that ended in another row than before, as one under a user's Python may."""
    for name in row.keys() & expected.keys():
        if not np.isclose(row[name], expected[name], equal_nan=True):
            raise PendulaError(
                "A figure computes its run again, and the controller gave other answers this "
                "time. Use `plot`, which draws the rows that you have."
            )
