"""Changing a count, such as the N of x[1..N], or a value for many names, such as "x[i]".

Either gives the experiment a new scene, which is read from the same tables as the old one. What
the user has chosen goes over to it, except for what names a part that has gone.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from pendula.control.loop import typed_scene
from pendula.experiment.settings import TABLES
from pendula.model.followers import Followers, words_in
from pendula.model.repetition import for_each_name, is_pattern
from pendula.model.scene import Scene
from pendula.model.spec import SystemSpec
from pendula.model.values import Number, Values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

SCENES_KEPT = 64  # of one system, which is one for each place on its slider

# The settings that may name a coordinate, a column or a body.
_NAMING_SETTINGS = {
    "run": ("until",),
    "map": ("x", "y", "measure"),
    "view": ("trail_colour", "ride", "plots", "section"),
    "section": ("x", "y"),
    "bifurcation": ("over", "of"),
    "fit": ("match", "free"),
    "film": ("over",),
}


class SceneFamily:
    """The scenes that one typed system gives, as its counts change.

    Args:
        table: The [system] table.
        values: The [values] table.
        title: The scenes' title.
        tables: Their defaults for `run`, `map`, `view` and `sliders`.

    Attributes:
        first: The scene of the tables as they are.
    """

    def __init__(
        self, table: Values, values: Values, title: str, tables: Values | None = None
    ) -> None:
        self._table = table
        self._values = {unicodedata.normalize("NFKC", name): values[name] for name in values}
        self._tables = tables or {}
        self._cached = lru_cache(SCENES_KEPT)(self._read)
        self.first = replace(typed_scene(table, values, title, tables), variant=self.scene_for)

    def scene_for(self, changes: Values) -> Scene:
        """Give the scene whose [values] have these `changes`."""
        spec = _spec_of(self.first)
        own = {**self._values, **spec.repetition.counts}
        different = tuple(item for item in changes.items() if own.get(item[0]) != item[1])
        return self._cached(different) if different else self.first

    def _read(self, changes: tuple[tuple[str, Any], ...]) -> Scene:
        first = _spec_of(self.first)
        values = self._values | dict(changes)
        # A count's slider must not move under the hand that drags it.
        sliders = {
            value.name: value.slider
            for value in self.first.declare({})
            if isinstance(value, Number) and value.name in first.repetition.counts
        }
        tables = {**self._tables, "sliders": {**self._tables.get("sliders", {}), **sliders}}
        scene = typed_scene(self._table, values, self.first.title, tables)
        spec = _spec_of(scene)
        gone = _names_gone(first, spec)
        # The start of a mass that has gone must not become the place of the fixed end.
        stale = values.keys() & first.variables & {*spec.parameters, *spec.repetition.idle_values}
        if stale or (gone and self._tables):
            values = {name: value for name, value in values.items() if name not in stale}
            for table in TABLES.keys() & tables.keys():
                lost = _lost_settings(table, tables[table], gone)
                tables[table] = {
                    key: value
                    for key, value in {**tables[table], **lost}.items()
                    if value is not None
                }
            scene = typed_scene(self._table, values, self.first.title, tables)
        return replace(scene, variant=self.first.variant)


def is_same_family(first: Scene, second: Scene) -> bool:
    """Say whether the scenes `first` and `second` are one, or differ only as a count makes them."""
    return first is second or (first.variant is not None and first.variant == second.variant)


def scene_after(old: Experiment, given: Values) -> Scene:
    """Give the scene that an experiment, `old`, has once the `given` values are set."""
    spec = old.scene.spec
    if spec is None or old.scene.variant is None:
        return old.scene
    counts = spec.repetition.counts
    if not any(is_pattern(name) or name in counts for name in given):
        return old.scene
    changes = {**counts, **spec.repetition.patterns}
    for name, value in given.items():
        if name in counts:
            changes[name] = Number(name, 0, "", whole=True).read(value)
        elif is_pattern(name):
            changes[name] = value if isinstance(value, str) else Number(name, 0, "").read(value)
    # A formula for many names may bring a value of its own, such as an amplitude.
    known = {**spec.values, **old.values, **given}
    first = _spec_of(old.scene.variant({}))
    for name in sorted({word for value in changes.values() for word in words_in(value)}):
        if name in known and name not in (*changes, *first.values, *spec.variables):
            changes[name] = Number(name, 0, "").read(spec.values.get(name, known[name]))
    return old.scene.variant(changes)


def moved_to(scene: Scene, old: Experiment, given: Values) -> tuple[Experiment, Values]:
    """Prepare a change of values that may need another scene.

    Args:
        scene: What `scene_after` gave.
        old: The experiment before the change.
        given: The new values, unchecked.

    Returns:
        An experiment on that scene, and the values to set on it, each under its own name.
    """
    patterns = {name: value for name, value in given.items() if is_pattern(name)}
    if patterns and scene.spec:
        singles = {name: value for name, value in given.items() if name not in patterns}
        given = for_each_name(patterns, scene.spec.repetition, scene.spec.values) | singles
    if scene is old.scene:
        return old, given
    blank = replace(old, scene=scene, values={}, followers=Followers())
    return blank, {**_carried_values(scene, old, given), **given}


def _carried_values(scene: Scene, old: Experiment, given: Values) -> dict[str, Any]:
    """Give what the user has chosen in the old experiment, as far as the new scene has it."""
    before = _spec_of(old.scene)
    after = _spec_of(scene)
    gone = _names_gone(before, after)
    defaults = _default_values(old)
    declared = {value.name for value in scene.declare({**old.values, **given})}
    carried = {}
    others = {}
    for name, value in old.table("values").items():
        if name in old.followers and not gone.isdisjoint(old.followers[name].leaders):
            value = old.values[name]
        if name in gone or name in after.repetition.counts:
            continue
        if name not in declared:
            others[name] = value
        elif value != defaults.get(name):
            carried[name] = value
    # A value that the scene lacks is kept only while a formula uses it.
    while used := others.keys() & set().union(*map(words_in, {**carried, **given}.values())):
        carried |= {name: others.pop(name) for name in used}
    return carried


def without_lost_settings(old: Experiment, scene: Scene) -> Experiment:
    """Make a copy of `old` in which no setting names what its next `scene` will lack."""
    if scene is old.scene or not old.values:
        return old
    gone = _names_gone(_spec_of(old.scene), _spec_of(scene))
    tables = {}
    for table in _NAMING_SETTINGS:
        lost = _lost_settings(table, old.table(table), gone)
        defaults = old.defaults[table]
        if table == "map" and lost.keys() & {"x", "y"}:  # a default might be the other axis
            lost |= {"x": None, "y": None}
        kept = {
            key: defaults[key] if rest is None or old.table(table)[key] == defaults[key] else rest
            for key, rest in lost.items()
        }
        tables[table] = replace(getattr(old, table), **kept)
    return replace(old, **tables)


def lost_settings(old: Experiment, new: Experiment) -> list[str]:
    """Name each setting that the user chose in `old`, and that names what `new` lacks."""
    if new.scene is old.scene or not (old.is_typed and new.is_typed):
        return []
    gone = _names_gone(_spec_of(old.scene), _spec_of(new.scene))
    return [
        f"{table}.{key}"
        for table in _NAMING_SETTINGS
        for key in _lost_settings(table, old.table(table), gone)
        if old.table(table)[key] != old.defaults[table][key]
    ]


def _lost_settings(table: str, settings: Values, gone: Collection[str]) -> dict[str, Any]:
    """Find the settings of one table that name what is gone, each with what is left or None."""
    lost: dict[str, Any] = {}
    for key in settings.keys() & _NAMING_SETTINGS.get(table, ()):
        setting = settings[key]
        if not _mentions(setting, gone):
            continue
        if isinstance(setting, tuple) and key in ("match", "free"):
            lost[key] = tuple(entry for entry in setting if not _mentions(entry, gone))
        elif key == "plots":
            plots = [plot for plot in setting.split(";") if not _mentions(plot, gone)]
            lost[key] = ";".join(plots).strip() or None
        else:
            lost[key] = None
    return lost


def _mentions(setting: object, names: Collection[str]) -> bool:
    # The brackets keep the x1 of x1=0 from being dropped as a formula's left side.
    return bool(setting) and not words_in(f"({setting})").isdisjoint(names)


def _names_gone(before: SystemSpec, after: SystemSpec) -> set[str]:
    """Give the names that a new count takes away, or gives another meaning, as of a fixed end."""
    return (_names_in(before) - _names_in(after)) | (set(before.variables) ^ set(after.variables))


def _names_in(spec: SystemSpec) -> set[str]:
    """Give all the names of a system that a setting or a value's formula may use."""
    columns = [*spec.parts, *spec.columns, *spec.force_columns]
    pieces = [piece.name for piece in spec.pieces]
    return {*spec.variables, *spec.rates, *spec.parameters, *columns, *pieces}


def _default_values(experiment: Experiment) -> dict[str, Any]:
    """Give each value as a typed experiment's scene has it: a formula's text, or a number."""
    defaults = {value.name: value.default for value in experiment.scene.declare(experiment.values)}
    return defaults | _spec_of(experiment.scene).followers.texts


def folded_values(experiment: Experiment) -> Values:
    """Give the [values] of an `experiment` as they are written, with "x[i]" as one key.

    A repeated system's start values are left out unless they were given, so that a line such as
    x7 = 0 neither hides a later "x[i]", nor outlasts its coordinate.
    """
    values = experiment.table("values")
    spec = experiment.scene.spec
    if spec is None or not spec.repetition.is_used:
        return values
    defaults = _default_values(experiment)
    given = spec.repetition.single_values
    implied = {*spec.variables, *spec.values} - {*given, *spec.inputs}
    singles = {
        name: value
        for name, value in values.items()
        if name not in implied or value != defaults[name]
    }
    parameters = {name: value for name, value in singles.items() if name not in spec.variables}
    return {**parameters, **spec.repetition.patterns, **singles}


def own_sliders(experiment: Experiment) -> Values:
    """Give the ends that an `experiment` has for its sliders, with "x[i]" under each name."""
    spec = experiment.scene.spec
    if spec is None:
        return experiment.sliders
    sliders = for_each_name(experiment.sliders, spec.repetition, spec.values)
    return {name: tuple(ends) for name, ends in sliders.items()}


def _spec_of(scene: Scene) -> SystemSpec:
    assert scene.spec
    return scene.spec
