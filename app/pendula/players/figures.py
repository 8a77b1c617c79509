"""A section and a bifurcation diagram as figures for a paper."""

from collections.abc import Sequence
from pathlib import Path

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.orbits import listed_orbits
from pendula.analysis.section import read_section
from pendula.files.figure import save_figure
from pendula.players.diagrams import bifurcation_plot, orbits_heading, section_plot
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array, Columns


def save_section(path: Path, experiment: Experiment, points: Sequence[Array]) -> None:
    """The experiment's [section] has the axes, and the start of each orbit."""
    settings, heading = experiment.section, orbits_heading(read_section(experiment), listed_orbits(experiment))
    save_figure(path, section_plot(experiment, (settings.x, settings.y), points), heading, settings.size, experiment)


def save_bifurcation(path: Path, diagram: Bifurcation, table: Columns) -> None:
    experiment = diagram.experiment
    save_figure(path, bifurcation_plot(diagram, table), experiment.scene.title, experiment.bifurcation.size, experiment)
