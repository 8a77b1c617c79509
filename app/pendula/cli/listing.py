import json

from pendula.cli.shared import Json


def command(as_json: Json = False) -> None:
    """List the scenes, with their values and presets."""
    from pendula.simulation import catalogue
    from pendula.simulation.experiment import Experiment

    experiments = [Experiment.of(name) for name in catalogue.scene_names()]
    if as_json:
        scenes = [
            {
                "name": each.name,
                "title": each.scene.title,
                "values": dict(each.values),
                "presets": list(catalogue.presets(each.name)),
            }
            for each in experiments
        ]
        print(json.dumps(scenes))
        return
    for each in experiments:
        print(f"{each.name}: {each.scene.title}")
        for name, value in each.declared.items():
            default = f"{value.default:g}" if isinstance(value.default, float) else value.default
            print(f"  {f'{name} = {default} {value.unit}':<34} {value.help}")
        print(f"  presets: {', '.join(catalogue.presets(each.name)) or 'none'}\n")
