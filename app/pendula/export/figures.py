"""A section, a bifurcation diagram and a fit as figures for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.orbits import listed_orbits
from pendula.analysis.section import read_section
from pendula.errors import notice
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FIGURE_SIZE
from pendula.export.figure import save_figure, save_stack
from pendula.fitting.measurement import Trace
from pendula.plots.diagrams import bifurcation_plot, orbits_heading, section_plot
from pendula.plots.fit_plots import trace_plots
from pendula.plots.fit_table import result_notices, result_rows
from pendula.simulation.run import Array, Columns

MOST_CHANNELS = 6
_FIRST_SENTENCE = re.compile(
    r"(?>(?<!\w)'[^']*'|.)*?(?:\.(?= )|$)"
)  # a quoted name may have a full stop


def save_section(path: Path, experiment: Experiment, points: Sequence[Array]) -> None:
    """The experiment's [section] has the axes, and the start of each orbit."""
    settings, heading = (
        experiment.section,
        orbits_heading(read_section(experiment), listed_orbits(experiment)),
    )
    save_figure(
        path,
        section_plot(experiment, (settings.x, settings.y), points),
        heading,
        settings.size,
        experiment,
    )


def save_bifurcation(path: Path, diagram: Bifurcation, table: Columns) -> None:
    experiment = diagram.experiment
    save_figure(
        path,
        bifurcation_plot(diagram, table),
        experiment.scene.title,
        experiment.bifurcation.size,
        experiment,
    )


def save_fit(
    path: Path,
    experiment: Experiment,
    traces: Sequence[Trace],
    origin: float = 0.0,
    doubts: Sequence[str] = (),
) -> None:
    """Each matched column with the model and its residuals, under the fitted values. `origin` is added to times.

    At its foot is the gist of any `doubts`, and of the fit's notices.
    """
    plots = [
        plot for trace in traces[:MOST_CHANNELS] for plot in trace_plots(experiment, trace, origin)
    ]
    plots = [
        plot._replace(has_key=plot.has_key and (index == 0 or index % 2 == 1))
        for index, plot in enumerate(plots)
    ]
    results = result_rows(experiment, [each.channel for each in traces])
    width, height = FIGURE_SIZE
    size = width, height + 200 * (len(plots) - 2)
    heading = [each.text for each in results] or [experiment.scene.title]
    gists = [
        found[0]
        for each in (*doubts, *result_notices(experiment))
        if (found := _FIRST_SENTENCE.match(each))
    ]
    save_stack(path, plots, [2.2, 1] * (len(plots) // 2), heading, size, experiment, gists)
    notice(
        *[f"The figure has only the first {MOST_CHANNELS} matched columns."]
        * (len(traces) > MOST_CHANNELS)
    )
