import json

from pendula.cli.shared import Json


def command(as_json: Json = False) -> None:
    """List the scenes by subject, with their values and presets."""
    from pendula.simulation import catalogue
    from pendula.simulation.experiment import Experiment

    groups = {subject: [*map(Experiment.of, names)] for subject, names in catalogue.by_subject().items()}
    if as_json:
        scenes = [
            {
                "name": each.name,
                "title": each.scene.title,
                "subject": subject,
                "values": dict(each.values),
                "presets": list(catalogue.presets(each.name)),
            }
            for subject, experiments in groups.items()
            for each in experiments
        ]
        print(json.dumps(sorted(scenes, key=lambda each: catalogue.scene_names().index(str(each["name"])))))
        return
    for subject, experiments in groups.items():
        print(f"{subject}\n{'=' * len(subject)}\n")
        for each in experiments:
            print(f"{each.name}: {each.scene.title}")
            for name, value in each.declared.items():
                default = f"{value.default:g}" if isinstance(value.default, float) else value.default
                print(f"  {f'{name} = {default} {value.unit}':<34} {value.help}")
            print(f"  presets: {', '.join(catalogue.presets(each.name)) or 'none'}\n")
