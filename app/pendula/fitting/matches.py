"""Editing an experiment's matches column by column."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FitSettings
from pendula.fitting.measurement import split_match
from pendula.fitting.units import symbolic
from pendula.recordings.clocks import clock_of, trials_in
from pendula.recordings.columns import Column
from pendula.recordings.headings import folded, name_and_unit
from pendula.recordings.recording import Recording


class Match(NamedTuple):
    formula: str = ""
    unit: str = ""  # one that the file lacks


def columns_in(recording: Recording, run: str) -> list[Column]:
    """Those of one run and those that all share, or with none chosen, all."""
    trials = enumerate(trials_in(recording.columns) if run else (), 1)
    side = next(
        (each.run for number, each in trials if folded(run) in (folded(each.label), str(number))),
        "",
    )
    return [each for each in recording.columns if not side or each.run in (side, "")]


def measurable(recording: Recording, settings: FitSettings) -> list[Column]:
    """Those that are not the time."""
    columns = columns_in(recording, settings.run)
    clocks = [
        clock_of(recording.columns, each) for each in {each.run: each for each in columns}.values()
    ]
    if settings.time_column or settings.rate:
        clocks = [each for each in columns if each.name == name_and_unit(settings.time_column)[0]]
    return [each for each in columns if each not in clocks]


def matches_in(recording: Recording, settings: FitSettings) -> dict[str, Match]:
    """By the columns' names, less any that this recording lacks."""
    found, side = {}, columns_in(recording, settings.run)[-1].run if settings.run else ""
    for text in settings.match:
        with suppress(InputError):
            key, formula = split_match(text)
            column = recording.column(key, side)
            found[column.name] = Match(
                formula, "" if key in (column.name, column.heading) else name_and_unit(key)[1]
            )
    return found


def key_of(column: str, unit: str) -> str:
    return f"{column} ({unit})" if unit else column


def with_matches(experiment: Experiment, matches: Mapping[str, Match]) -> Experiment:
    """New names in their formulas become the measurement's own, and are free. Those that have gone are dropped."""
    fit, kept = experiment.fit, {name: each for name, each in matches.items() if each.formula}
    own = dict.fromkeys(
        name for each in kept.values() for name in _own_names(experiment, each.formula)
    )
    free = [name for name in fit.free if name in own or name in experiment.values]
    table = {
        "match": [_written(key_of(name, each.unit), each.formula) for name, each in kept.items()],
        "free": free + [name for name in own if name not in (*free, *fit.values)],
        "values": {name: value for name, value in fit.values.items() if name in own},
    }
    return experiment.changed(fit=table)


def _written(key: str, formula: str) -> str:
    return f"{key}{' ' * key.endswith(('<', '>'))}={formula}"  # or it would read as a comparison


def _own_names(experiment: Experiment, formula: str) -> list[str]:
    """None, unless it also has a column of the model: a name alone is a slip, which a measurement then tells of."""
    equations = derive(experiment.system)
    moving = {*equations.columns, *equations.parts}
    known = {*moving, *experiment.numbers}
    try:
        read = symbolic(experiment, formula)
    except InputError:
        return []
    names = sorted(map(str, getattr(read, "free_symbols", ())), key=formula.find)
    return (
        [name for name in names if name not in known] if moving.intersection(names) - {"t"} else []
    )
