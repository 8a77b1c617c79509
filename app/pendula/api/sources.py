"""Where a Lab comes from: a scene, a file, or formulas. A folder of files is a lecture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from pendula.api.arguments import (
    Amount,
    PathLike,
    check_texts,
    path_of,
    values_and_settings,
    without_arrays,
    wrong_type,
)
from pendula.api.lab import Lab
from pendula.errors import notice
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.experiment.revision import revised
from pendula.files.sources import open_experiment


def load(source: PathLike, /, **values: object) -> Lab:
    """Open a scene or a file.

    Args:
        source: A scene's name, "scene:preset", an experiment file, or a picture, figure, film
            or page that Pendula saved.
        **values: Changes, as for `Lab.set`: `theta1=2.0`, or `view={"twin": True}`.

    Returns:
        The experiment, ready to run.

    Examples:
        >>> lab = pendula.load("double-pendulum", theta1="120deg")
    """
    path_of(source, "source")
    return Lab(_opened(source, values))


def _opened(source: PathLike, keywords: Mapping[str, object]) -> Experiment:
    """Open a source, with the changes that the keywords of `load` ask for."""
    changes, tables, keyframes = values_and_settings(dict(keywords))
    experiment = open_experiment(source, changes, tables)
    if keyframes is not None:
        experiment = experiment.with_keyframes(keyframes)
    return experiment


def build(
    coordinates: Sequence[Any] = (),
    values: Mapping[Any, object] = MappingProxyType({}),
    *,
    title: str = "",
    **system: Any,
) -> Lab:
    """Make a system of your own, from SymPy expressions or text.

    Args:
        coordinates: Names or symbols, whose rates are called NAME_dot, or functions of t, whose
            rates are their derivatives. Joints and `equations` declare their own.
        values: The parameters and the start, by name or by symbol.
        title: What the window calls it.
        **system: The keys of a file's [system] table, such as `lagrangian`, `forces` or `bodies`.

    Returns:
        The experiment, ready to run.

    Examples:
        >>> spring = pendula.build(["x"], {"x": 1, "k": 4}, lagrangian="x_dot^2/2 - k*x^2/2")
        >>> spring = pendula.build(equations="x'' = -k*x", values={"x": 1, "k": 4})
    """
    from pendula.algebra.formula_text import as_formulas  # loads SymPy

    check_texts(title=title)
    if not isinstance(values, Mapping):
        raise wrong_type("values", values, "a dictionary")
    given = {key: entry for key, entry in system.items() if entry is not None}
    table = as_formulas(without_arrays({"coordinates": coordinates} | given))
    experiment = Experiment.typed(table, as_formulas(without_arrays(values)), title or "")
    notice(*experiment.notices)
    return Lab(experiment)


def record_lecture(
    folder: PathLike, path: PathLike, time: Amount | None = None, **values: object
) -> None:
    """Write a lecture as one web page, with a slide for each of its experiments.

    Args:
        folder: The lecture's folder, or a page that was made from one.
        path: The .html to write.
        time: How long each slide plays, in s. By default as long as its film would, or else 20.
        **values: Changes to every slide, as for `Lab.set`: `view={"theme": "light"}`.
    """
    from pendula.export.pages.page import save_lecture

    def open_slide(source: Path) -> Experiment:
        return revised(_opened(source, values), film={"time": without_arrays(time)})

    save_lecture(path_of(folder, "folder"), path_of(path), open_slide)


def list_scenes() -> list[dict[str, Any]]:
    """List the built-in scenes.

    Returns:
        A dictionary for each, with its "name", "title", "subject", "values" and "presets".
    """
    subjects: dict[str, str] = {}
    for subject, names in catalogue.by_subject().items():
        subjects |= dict.fromkeys(names, subject)
    scenes = []
    for name in catalogue.scene_names():
        experiment = Experiment.of(name)
        scenes.append(
            {
                "name": name,
                "title": experiment.scene.title,
                "subject": subjects[name],
                "values": dict(experiment.values),
                "presets": list(catalogue.presets(name)),
            }
        )
    return scenes
