"""Checking an experiment: making a changed copy that is sound, and remarking on a doubtful one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pendula.errors import InputError, quoted
from pendula.experiment import catalogue
from pendula.experiment.counts import moved_to, scene_after, without_lost_settings
from pendula.experiment.keyframes import without_lost_values
from pendula.experiment.new_values import check_added_names, read_new_values
from pendula.experiment.paper import paper_of
from pendula.experiment.settings import (
    NO_FIT_RESULTS,
    SETTINGS,
    TABLES,
    FitSettings,
    MapSettings,
    SectionSettings,
    tables_with,
)
from pendula.experiment.start import assembled_start_of, given_numbers
from pendula.model.scene import Scene
from pendula.model.values import Text, Values, read_values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

HAND = "hand"  # the value by which the arrow keys push


def changed_copy(old: Experiment, given: Values, tables: Mapping[str, Values]) -> Experiment:
    """Make a copy with changes, and without whatever they put out of date.

    Args:
        old: The experiment to copy. One with no values yet gets all its scene's defaults.
        given: New values by name, unchecked.
        tables: New settings by table and key, unchecked.

    Raises:
        InputError: If a name is unknown, a value is not allowed, or values clash.
    """
    scene = scene_after(old, given)
    values, followers, added = read_new_values(*moved_to(scene, old, given))
    old = without_lost_settings(old, scene)
    settings = _read_new_settings(old, scene, values, tables)
    settings["map"] = _with_one_kind_of_step(settings["map"], tables.get("map", {}))
    # An experiment that is only now being made has nothing to go out of date.
    if old.values:
        settings["section"] = _current_section(old, values, settings, tables.get("section", {}))
        settings["fit"] = _current_fit(old, values, settings, tables.get("fit", {}))

    new = replace(old, scene=scene, values=MappingProxyType(dict(values)), **settings)
    new = replace(new, followers=followers, added=added)
    if _has_outdated_title(old, values):
        new = replace(new, title="")
    if old.keyframes and values.keys() != old.values.keys():
        new = replace(new, keyframes=without_lost_values(old.keyframes, values))
    if old.snapshot and not new.has_path_of(old):
        new = replace(new, snapshot=None)
    _check_can_be_built(new)
    if added.keys() - old.added.keys():
        check_added_names(new)
    return new


def default_settings(scene: Scene, values: Values) -> dict[str, Values]:
    """Give the defaults of every setting, by table, for a `scene` with these `values`."""
    own = scene.defaults(values)
    return {
        table: read_values(declarations, own.get(table, {}), "setting")
        for table, declarations in TABLES.items()
    }


def notices_about(experiment: Experiment) -> list[str]:
    """List what is allowed in an `experiment`, but may not be as its author meant."""
    notices = experiment.scene.notices(given_numbers(experiment))
    notices += assembled_start_of(experiment).notices
    if experiment.loop:
        notices += experiment.loop.notices(experiment.values)
    return notices


def _read_new_settings(
    old: Experiment, scene: Scene, values: Values, tables: Mapping[str, Values]
) -> dict[str, Any]:
    """Build each table of settings: as given, else as chosen before, else the scene's default.

    So a setting left at its default follows the new values, as a chain's map follows `links`.
    """
    has_old_defaults = old.values and scene.defaults(values) == old.scene.defaults(old.values)
    defaults = {} if has_old_defaults else default_settings(scene, values)
    settings = {}
    for table, declarations in TABLES.items():
        given = tables.get(table, {})
        if has_old_defaults and not given:
            settings[table] = getattr(old, table)
            continue
        if has_old_defaults:
            inherited = old.table(table)
        else:
            inherited = {**defaults[table], **_chosen_settings(old, table)}
        _check_not_misplaced(table, given)
        read = read_values(declarations, given, f"[{table}] setting", inherited)
        settings[table] = SETTINGS[table](**read)
    return settings


def _check_not_misplaced(table: str, given: Values) -> None:
    """Refuse a setting of another table, for which the nearest name in this one would mislead."""
    own_names = {declared.name for declared in TABLES[table]}
    for name in given:
        if name not in own_names and tables_with(name):
            raise InputError(
                f"Unknown [{table}] setting {quoted(name)}. It belongs in {tables_with(name)}.",
                name=name,
            )


def _chosen_settings(experiment: Experiment, table: str) -> Values:
    """Give the settings of one table that differ from the scene's defaults."""
    if not experiment.values:  # it is only now being made
        return {}
    defaults = experiment.defaults[table]
    return {key: value for key, value in experiment.table(table).items() if value != defaults[key]}


def _with_one_kind_of_step(settings: MapSettings, given: Values) -> MapSettings:
    """Leave a map its fixed `dt` or its `tolerance`, not both.

    The one that was just given stays. If both or neither were, the tolerance does.
    """
    if not (settings.dt and settings.tolerance):
        return settings
    if given.get("dt") and not given.get("tolerance"):
        return replace(settings, tolerance=None)
    return replace(settings, dt=None)


def _current_section(
    old: Experiment, values: Values, settings: Mapping[str, Any], given: Values
) -> SectionSettings:
    """Empty the parts of [section] that a change puts out of date, unless they were just given.

    The orbits' starts belong to the values. They and the axes also belong to where it cuts.

    Args:
        old: The experiment before the change.
        values: All the values after it.
        settings: All the tables of settings after it, by name.
        given: The keys of [section] that the change itself sets.
    """
    emptied: dict[str, Any] = {}
    if values != old.values:
        emptied["starts"] = ()
    if settings["view"].section != old.view.section:
        emptied.update(starts=(), x="", y="")
    emptied = {key: empty for key, empty in emptied.items() if key not in given}
    section: SectionSettings = settings["section"]
    return replace(section, **emptied)


def _current_fit(
    old: Experiment, values: Values, settings: Mapping[str, Any], given: Values
) -> FitSettings:
    """Empty the last fit's results if the model or the question changed, and no new ones came.

    Args:
        old: The experiment before the change.
        values: All the values after it.
        settings: All the tables of settings after it, by name.
        given: The keys of [fit] that the change itself sets. Results always include "rms".
    """
    fit: FitSettings = settings["fit"]
    if not old.fit.rms or "rms" in given:
        return fit
    is_same_fit = (
        replace(fit, data=old.fit.data) == old.fit  # the recording's file may move
        and settings["run"].small_angle == old.run.small_angle
        and values == old.values
    )
    if is_same_fit:
        return fit
    return replace(fit, **NO_FIT_RESULTS)


def _has_outdated_title(old: Experiment, values: Values) -> bool:
    """Say whether the title is a preset's, and the new `values` are no longer those it tells of."""
    if not old.title:
        return False
    is_same_case = {**old.values, HAND: 0} == {**values, HAND: 0}  # arrow keys make no new case
    return not is_same_case and old.title in catalogue.preset_titles(old.name)


def _check_can_be_built(experiment: Experiment) -> None:
    """Raise InputError if the values clash, or if they make no system."""
    _ = experiment.numbers
    paper_of(experiment.figure)
    # Building the system delays the window's opening, so do it only where it can fail.
    has_formula = any(
        isinstance(value, Text) and value.applies(experiment.values)
        for value in experiment.declared.values()
    )
    if has_formula or experiment.run.small_angle:
        _ = experiment.system
