"""Reading and editing an experiment's matches column by column, as the window does."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import FitSettings
from pendula.fitting.measured.channels import symbolic_formula
from pendula.fitting.measured.measurement import split_match
from pendula.recordings.clocks import clock_of, trials_in
from pendula.recordings.columns import Column
from pendula.recordings.headings import folded, name_and_unit
from pendula.recordings.recording import Recording


class ColumnMatch(NamedTuple):
    """What one column measures.

    Attributes:
        formula: A formula of the model, or "" if the column is not used.
        unit: A unit that the user states, because the file lacks it.
    """

    formula: str = ""
    unit: str = ""


def columns_in(recording: Recording, run: str) -> list[Column]:
    """List the columns of one `run` of a `recording`, with those that all runs share.

    The run is given by its label or its number. If it is "" or unknown, every column is listed.
    """
    if not run:
        return list(recording.columns)
    for number, trial in enumerate(trials_in(recording.columns), 1):
        if folded(run) in (folded(trial.label), str(number)):
            if not trial.run:  # the runs lie one below another, in the same columns
                break
            return [column for column in recording.columns if column.run in (trial.run, "")]
    return list(recording.columns)


def measurable_columns(recording: Recording, settings: FitSettings) -> list[Column]:
    """List the columns of a `recording`, less those that are the time in these `settings`."""
    columns = columns_in(recording, settings.run)
    if settings.time_column or settings.rate:
        time_name, _ = name_and_unit(settings.time_column)
        return [column for column in columns if column.name != time_name]
    one_of_each_run = {column.run: column for column in columns}.values()
    clocks = [clock_of(recording.columns, column) for column in one_of_each_run]
    return [column for column in columns if column not in clocks]


def matches_in(recording: Recording, settings: FitSettings) -> dict[str, ColumnMatch]:
    """Give the matches in `settings` by their columns' names, less those that `recording` lacks."""
    run = columns_in(recording, settings.run)[-1].run if settings.run else ""
    matches = {}
    for text in settings.match:
        with suppress(InputError):
            key, formula = split_match(text)
            column = recording.column(key, run)
            stated_unit = ""
            # The key is not what the file calls the column, so the user has added a unit.
            if key not in (column.name, column.heading):
                _, stated_unit = name_and_unit(key)
            matches[column.name] = ColumnMatch(formula, stated_unit)
    return matches


def column_key(column: str, unit: str) -> str:
    """Write the name of a `column` with any `unit` that the user states, as in "Angle (deg)"."""
    return f"{column} ({unit})" if unit else column


def with_matches(experiment: Experiment, matches: Mapping[str, ColumnMatch]) -> Experiment:
    """Give an `experiment` these `matches`, by their columns' names, in place of its own.

    New names in their formulas become the measurement's own, and are free. Own names that no
    formula holds any longer are dropped.
    """
    settings = experiment.fit
    texts = []
    own: list[str] = []
    for column, match in matches.items():
        if match.formula:
            texts.append(_match_text(column_key(column, match.unit), match.formula))
            own += [name for name in _new_names(experiment, match.formula) if name not in own]

    free = [name for name in settings.free if name in own or name in experiment.values]
    # One that has been given a value and is not free stays fixed.
    free += [name for name in own if name not in free and name not in settings.values]
    values = {name: value for name, value in settings.values.items() if name in own}
    return experiment.changed(fit={"match": texts, "free": free, "values": values})


def _match_text(key: str, formula: str) -> str:
    """Write COLUMN=FORMULA."""
    if key.endswith(("<", ">")):  # without a space it would read as a comparison
        return f"{key} ={formula}"
    return f"{key}={formula}"


def _new_names(experiment: Experiment, formula: str) -> list[str]:
    """List the names in a formula that the model lacks, in the order in which they appear.

    There are none unless it also holds one of the model's columns. A new name alone is a typing
    mistake, which `Measurement` will report.
    """
    equations = derive(experiment.system)
    columns = {*equations.columns, *equations.parts}
    try:
        expression = symbolic_formula(experiment, formula)
    except InputError:
        return []
    names = sorted(map(str, getattr(expression, "free_symbols", ())), key=formula.find)
    if not columns.intersection(names) - {"t"}:
        return []
    return [name for name in names if name not in columns and name not in experiment.numbers]
