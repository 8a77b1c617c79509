"""Every choice of every setting and value is taken from its declaration, and used once."""

import pytest

import pendula
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import TABLES
from pendula.model.values import Choice, Flag

OF_MAPS = ("flat", "relief")
NEEDS = {"fan_style": {"fan": 5}}  # without which it would not be used


def choices_of(declared):
    for value in declared:
        if isinstance(value, Choice):
            yield from ((value.name, option) for option in value.options)
        elif isinstance(value, Flag):
            yield value.name, not value.default


SETTINGS = [
    (table, *choice) for table, declared in TABLES.items() for choice in choices_of(declared)
]
VALUES = [
    (scene, name, option)
    for scene in catalogue.scene_names()
    for name, option in choices_of(Experiment.of(scene).declared.values())
    # The gallery's all come from one declaration, and the phase map's are the double pendulum's.
    if scene not in (*catalogue.gallery(), "phase-map") or scene == "furuta"
]


@pytest.mark.parametrize(("table", "name", "option"), SETTINGS)
def test_a_setting(tmp_path, table, name, option):
    lab = pendula.load(
        "spherical-pendulum" if name == "charts" else "double-pendulum", map={"size": 6, "time": 2}
    )
    lab = lab.set(**{table: {name: option} | NEEDS.get(name, {})})
    path = tmp_path / "a.png"
    if table == "bifurcation":
        lab.bifurcation("m1=1:2", "theta2", time=10, count=2).save(path)
    elif table == "map" or name in OF_MAPS:
        lab.map().save(tmp_path / "figure.png")
        assert lab.set(view={"show": "map"}).shot(2, 160, path=path).entropy() > 2
    else:
        assert lab.shot(0.2, 160, path=path).entropy() > 2
    assert pendula.load(path).settings[table][name] == option


@pytest.mark.parametrize(("scene", "name", "option"), VALUES)
def test_a_value(scene, name, option):
    lab = pendula.load(scene, **{name: option})
    if option == "python":
        inputs = lab._experiment.system.inputs
        lab = lab.controlled_by(lambda: [0] * len(inputs))
    assert lab.shot(0.1, 160).entropy() > 2
