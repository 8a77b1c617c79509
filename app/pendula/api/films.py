"""Writing an experiment's film: as a video or a GIF, a web page, or an animated model."""

from pathlib import Path

from pendula.experiment.experiment import Experiment
from pendula.export.film import Film
from pendula.export.model import AnimatedModel
from pendula.export.pages.page import Page
from pendula.files.output import FILM, MODEL, PAGE, check_output


def write_film(experiment: Experiment, path: Path) -> None:
    """Write the film of an `experiment`, in the form that the suffix of `path` asks for."""
    kind = check_output(path, [FILM, MODEL, PAGE], experiment)
    if kind is FILM:
        Film(experiment, path).save_offscreen()
    elif kind is PAGE:
        Page([experiment], path).save_offscreen()
    else:
        AnimatedModel(experiment, path).save_offscreen()
