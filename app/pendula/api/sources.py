"""Where a Lab comes from."""

from collections.abc import Mapping, Sequence
from typing import Any

from pendula.algebra.from_sympy import as_formulas
from pendula.api.checks import (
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
from pendula.files.sources import open_source
from pendula.model.values import Values


def load(source: PathLike, /, **values: object) -> Lab:
    """A scene's name, "scene:preset", or a file that holds an experiment, with changes as for `Lab.set`."""
    path_of(source, "source")
    changes, tables = values_and_settings(values)
    return Lab(opened(source, changes, **tables))


def build(
    coordinates: Sequence[Any], values: Mapping[Any, object], *, title: str = "", **system: Any
) -> Lab:
    """A system of your own. `system` has the keys of a [system] table, with SymPy expressions or text as formulas.

    A coordinate is a symbol, whose rate is the symbol NAME_dot, or a function of t, whose rate is its derivative.
    """
    check_texts(title=title)
    if not isinstance(values, Mapping):
        raise wrong_type("values", values, "a dictionary")
    table = {"coordinates": coordinates} | {
        key: each for key, each in system.items() if each is not None
    }
    experiment = Experiment.typed(
        as_formulas(without_arrays(table)), as_formulas(without_arrays(values)), title or ""
    )
    notice(*experiment.notices)
    return Lab(experiment)


def opened(source: PathLike, values: Values, **tables: Values) -> Experiment:
    experiment = revised(open_source(source), values, **tables)
    notice(*experiment.notices)
    return experiment


def list_scenes() -> list[dict[str, Any]]:
    """What `pendula list --json` prints: each scene's name, title, subject, values and presets."""
    subjects = {
        name: subject for subject, names in catalogue.by_subject().items() for name in names
    }
    return [
        {
            "name": each.name,
            "title": each.scene.title,
            "subject": subjects[each.name],
            "values": dict(each.values),
            "presets": list(catalogue.presets(each.name)),
        }
        for each in map(Experiment.of, catalogue.scene_names())
    ]
