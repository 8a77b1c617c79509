import json

from pendula.cli.shared import Json


def command(as_json: Json = False) -> None:
    """List the scenes by subject, with their values and presets."""
    from pendula.api import list_scenes
    from pendula.experiment import catalogue
    from pendula.experiment.experiment import Experiment

    if as_json:
        print(json.dumps(list_scenes()))
        return
    for subject, names in catalogue.by_subject().items():
        print(f"{subject}\n{'=' * len(subject)}\n")
        for each in map(Experiment.of, names):
            print(f"{each.name}: {each.scene.title}")
            for name, value in each.declared.items():
                default = (
                    f"{value.default:g}" if isinstance(value.default, float) else value.default
                )
                print(f"  {f'{name} = {default} {value.unit}':<34} {value.help}")
            print(f"  presets: {', '.join(catalogue.presets(each.name)) or 'none'}\n")
