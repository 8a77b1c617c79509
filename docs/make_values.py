"""Writes values.md from the declarations. A test checks that it is current."""

from collections.abc import Iterable
from pathlib import Path

from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import TABLES
from pendula.model.values import Choice, Value
from pendula.simulation.run import Run

PAGE = Path(__file__).with_name("values.md")


INTRODUCTION = """# Values and settings

This page lists what you can change: each scene's values, and then the [settings](#settings) that
all scenes share. Give either with `--set`, in an [experiment file](files.md), or in Python:

```sh
pendula run double-pendulum --time 1 --set m2=2 --set run.tolerance=1e-10 -o swing.csv
```

`docs/make_values.py` writes this page from the declarations in the source.
"""


def default_text(value: Value) -> str:
    """A value's default as a file would have it, or nothing if it has none."""
    default = value.default
    if default in (None, {}, ()):
        return ""
    if isinstance(default, bool):
        return str(default).lower()
    if isinstance(default, float):
        return f"{default:g}"
    if type(default) is tuple:
        return str(list(default))
    return str(default)


def as_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(values: Iterable[Value]) -> list[str]:
    lines = ["| Name | Default | Unit | Meaning |", "|---|---|---|---|"]
    for value in values:
        default = default_text(value)
        if default:
            default = f"`{default}`"
        meaning = value.help
        if isinstance(value, Choice):
            meaning += f": {', '.join(value.options)}"
        lines.append(f"| `{value.name}` | {default} | {value.unit} | {meaning} |")
    return [*lines, ""]


def scene_section(name: str) -> list[str]:
    experiment = Experiment.of(name)
    scene = experiment.scene
    axes = f"`{experiment.map.x.name}` and `{experiment.map.y.name}`"
    lines = [f"## {name}", "", f"{scene.title}. Its map is `{experiment.map.measure}` over {axes}."]
    own_columns = Run(experiment).columns[len(experiment.start) + 2 :]  # after t, start and energy
    if own_columns:
        lines.append(f"Own columns: {as_code(own_columns)}.")
    if catalogue.presets(name):
        lines.append(f"Presets: {as_code(catalogue.presets(name))}.")

    if scene.motion_scene:
        return [*lines, f"Its values are those of `{scene.motion_scene}`.", ""]
    if name not in catalogue.gallery():
        return [*lines, "", *table(experiment.declared.values())]
    defaults = []
    for value in experiment.declared.values():
        if value.name in experiment.followers:
            defaults.append(f"`{value.name}` `{experiment.followers[value.name].text}`")
        elif value.applies(experiment.values) and default_text(value):
            defaults.append(f"`{value.name}` {default_text(value)}")
    return [*lines, f"Values: {', '.join(defaults)}.", ""]


def page() -> str:
    lines = [INTRODUCTION]
    for name in catalogue.scene_names():
        lines += scene_section(name)
    lines += ["## Settings", "", "A scene may have other defaults of its own.", ""]
    for name, values in TABLES.items():
        lines += [f"### [{name}]", "", *table(values)]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
