"""The words that are shown with an experiment: about its scene, and beside its numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pendula.experiment import catalogue
from pendula.model.values import Values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

_COMMON_COLUMNS = {"t": ("t", "s"), "energy": ("Total energy", "J")}


def about_scene(experiment: Experiment) -> Values:
    """Describe the scene of an `experiment`, with the keys of a scene's about.toml.

    A typed system has only "summary" and "try", as its Lagrangian is left to be derived.
    """
    if experiment.scene.about:
        return experiment.scene.about
    return catalogue.about(experiment.name)


def labels_and_units(experiment: Experiment) -> dict[str, tuple[str, str]]:
    """Give the (label, unit) of each value of an `experiment`, and of the columns that have one."""
    labels = {name: (name, unit) for name, unit in experiment.scene.units.items()}
    labels |= _COMMON_COLUMNS
    labels |= experiment.about.get("columns", {})
    for name, value in experiment.declared.items():
        labels[name] = (value.label or name, value.unit)
    return labels
