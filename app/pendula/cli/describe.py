"""`pendula list` and `pendula equations`, which describe systems without running them."""

import json
from typing import Annotated

from pendula.cli.options import Assignments, Json, Source, experiment_from, switch


def list_scenes(as_json: Json = False) -> None:
    """List the scenes by subject, with their values and presets."""
    from pendula import api
    from pendula.experiment import catalogue

    if as_json:
        print(json.dumps(api.list_scenes()))
        return
    for subject, names in catalogue.by_subject().items():
        print(subject)
        print("=" * len(subject), end="\n\n")
        for name in names:
            _print_scene(name)


def _print_scene(scene: str) -> None:
    """Print a scene's title, each of its values with its default, and its presets."""
    from pendula.experiment import catalogue
    from pendula.experiment.experiment import Experiment

    experiment = Experiment.of(scene)
    print(f"{scene}: {experiment.scene.title}")
    for name, value in experiment.declared.items():
        default = value.default
        if isinstance(default, float):
            default = f"{default:g}"
        assignment = f"{name} = {default} {value.unit}"
        print(f"  {assignment:<34} {value.help}")
    presets = ", ".join(catalogue.presets(scene))
    print(f"  presets: {presets or 'none'}", end="\n\n")


def equations(
    source: Source,
    latex: Annotated[bool, switch("--latex", "Print LaTeX, to paste into a document.")] = False,
    assignments: Assignments = None,
) -> None:
    """Print the equations of motion."""
    from pendula.api import Lab

    derived = Lab(experiment_from(source, assignments)).equations()
    print(derived.latex() if latex else derived)
