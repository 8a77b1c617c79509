"""Writes values.md from the declarations. A test checks that it is current."""

from pathlib import Path

from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import TABLES
from pendula.model.values import Choice, Value
from pendula.simulation.run import Run

PAGE = Path(__file__).with_name("values.md")


def shown(value: Value) -> str:
    default = value.default
    text = (
        f"{default:g}"
        if isinstance(default, float)
        else list(default)
        if type(default) is tuple
        else default
    )
    return (
        ""
        if default in (None, {}, ())
        else str(text).lower()
        if isinstance(default, bool)
        else str(text)
    )


def table(values: list[Value]) -> list[str]:
    lines = ["| Name | Default | Unit | Meaning |", "|---|---|---|---|"]
    for value in values:
        options = f": {', '.join(value.options)}" if isinstance(value, Choice) else ""
        default = shown(value) and f"`{shown(value)}`"
        lines.append(f"| `{value.name}` | {default} | {value.unit} | {value.help}{options} |")
    return [*lines, ""]


def page() -> str:
    lines = [
        "# Scenes and settings",
        "",
        "Made by `make_values.py` from the declarations in the source.",
        "",
    ]
    for name in catalogue.scene_names():
        experiment = Experiment.of(name)
        own = Run(experiment).columns[len(experiment.start) + 2 :]
        axes = " and ".join(f"`{each.name}`" for each in (experiment.map.x, experiment.map.y))
        lines += [
            f"## {name}",
            "",
            f"{experiment.scene.title}. Its map is `{experiment.map.measure}` over {axes}.",
        ]
        for title, names in (("Own columns", own), ("Presets", catalogue.presets(name))):
            lines += [f"{title}: {', '.join(f'`{each}`' for each in names)}."] if names else []
        if experiment.scene.motion_scene:
            lines += [f"Its values are those of `{experiment.scene.motion_scene}`.", ""]
        elif experiment.scene.spec:
            given = (
                (key, each)
                for key, each in experiment.declared.items()
                if each.applies(experiment.values)
            )
            values = ", ".join(f"`{key}` {text}" for key, each in given if (text := shown(each)))
            lines += [f"Values: {values}.", ""]
        else:
            lines += ["", *table(list(experiment.declared.values()))]
    lines += ["## Settings", "", "A scene may have other defaults of its own.", ""]
    for name, values in TABLES.items():
        lines += [f"### [{name}]", "", *table(list(values))]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
