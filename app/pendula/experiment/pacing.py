"""Settings at which a system far from everyday times and sizes can be watched."""

from dataclasses import replace

from pendula.experiment.experiment import Experiment
from pendula.experiment.setting_kinds import NamedRange
from pendula.model.values import Values

# The (table, key) of each setting that is in simulated seconds.
_TIME_SETTINGS = (
    ("run", "speed"),
    ("run", "dt"),
    ("view", "trail_every"),
    ("map", "time"),
    ("map", "dt"),
)
_MIN_REACH = 0.3  # of a variable's unit
_SLIDER_MARGIN = 2  # times as far as the variable reaches


def paced(experiment: Experiment) -> Experiment:
    """Scale the times, sliders and map axes of an `experiment` to its system's own.

    Only what is still at its default is changed, and nothing in a moment that was saved.
    """
    if experiment.snapshot:
        return experiment
    sliders = {**experiment.sliders, **_new_sliders(experiment)}
    changes: dict[str, dict[str, object]] = {table: {} for table in experiment.defaults}

    # The tempo is the simulated seconds that stand for one second on the screen.
    factors = dict.fromkeys(_TIME_SETTINGS, experiment.tempo)
    first_variable = next(iter(experiment.scales.sizes))
    if first_variable in sliders:  # in which the copies beside the main run are offset
        factors["view", "offset"] = experiment.scales.units[first_variable]
    for (table, key), factor in factors.items():
        default = experiment.defaults[table][key]
        if factor != 1 and default and experiment.table(table)[key] == default:
            changes[table][key] = default * factor

    for key, axis in experiment.map.axes.items():
        is_default = axis == experiment.defaults["map"][key]
        if is_default and axis.name in sliders and axis.name not in experiment.sliders:
            changes["map"][key] = NamedRange(axis.name, *sliders[axis.name])

    if sliders == experiment.sliders and not any(changes.values()):
        return experiment
    return replace(experiment.changed(**changes), sliders=sliders)


def _new_sliders(experiment: Experiment) -> Values:
    """Choose (low, high) for each variable of an unusual size whose slider the user has not set."""
    if not experiment.is_typed:  # a built-in scene declares its own
        return {}
    scales = experiment.scales
    sliders = {}
    for name in scales.sizes:
        unit = scales.units[name]
        # A unit is 1 unless the variable is far from everyday sizes.
        if unit != 1 and name not in experiment.sliders:
            end = _SLIDER_MARGIN * max(scales.reach(name), _MIN_REACH * unit)
            sliders[name] = (-end, end)
    return sliders
