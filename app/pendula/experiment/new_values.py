"""An experiment's values after a change: numbers, and the formulas that some of them follow."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

from pendula.control.values import CONTROL_VALUE_NAMES
from pendula.dynamics.derivation import derive
from pendula.dynamics.typed_scene import declared_leader
from pendula.errors import InputError, quoted
from pendula.experiment.settings import tables_with
from pendula.model.followers import Followers, formulas_among, words_in
from pendula.model.leaders import guessed_leaders
from pendula.model.tables import as_name, check_not_taken
from pendula.model.values import Number, Value, Values, read_values

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment


class NewValues(NamedTuple):
    """The three fields of an `Experiment` that have these names."""

    values: Values
    followers: Followers
    added: Mapping[str, Number]


def read_new_values(old: Experiment, given: Values) -> NewValues:
    """Give every value: as given, else as the user chose it before, else its default.

    So a value left at its default follows it: a new surface's `a` is 1, not the old surface's 0.3.

    Args:
        old: The experiment before the change. One with no values yet gets its scene's formulas too.
        given: New values by name, unchecked. A number takes the place of a value's formula.
    """
    if old.values and not given:
        return NewValues(old.values, old.followers, old.added)
    # As in formulas, θ₁ is θ1, and the keyboard's µ is the Greek letter.
    given = {unicodedata.normalize("NFKC", name): value for name, value in given.items()}
    declared = {value.name: value for value in old.scene.declare({**old.values, **given})}
    followers = _inherited_followers(old, declared).without(given)

    added = _added_names(old, given, declared)
    declared |= {name: old.added.get(name) or Number(as_name(name), 0.0, "") for name in added}
    _check_not_settings(declared, given)
    texts = _new_formulas(given, declared)
    followers = followers.with_formulas(texts, _number_names(declared))
    if texts:
        _check_followers(old, followers)

    plain = {name: value for name, value in given.items() if name not in texts}
    chosen_before = {
        name: value
        for name, value in old.values.items()
        if name in added or value != old.declared[name].default
    }
    values = read_values(declared.values(), plain, "value", chosen_before)
    values = followers.followed(values, declared)

    # A new value is declared once, so that its slider does not move with it.
    new = {
        name: declared_leader(name, values[name], str(given[name]).endswith(("deg", "°")))
        for name in added
        if name not in old.added
    }
    if new:
        guessed = guessed_leaders(followers, declared | new)
        new = {name: guessed.get(name, number) for name, number in new.items()}
    return NewValues(values, followers, {name: new.get(name) or old.added[name] for name in added})


def idle_names_of(experiment: Experiment) -> set[str]:
    """Name an `experiment`'s added values that nothing follows now. A file cannot hold them."""
    added = set(experiment.added)
    return added - experiment.followers.leaders_of(experiment.values.keys() - added)


def check_added_names(experiment: Experiment) -> None:
    """Refuse an added value of an `experiment` whose name has a meaning in its system."""
    equations = derive(experiment.system)
    state = [x.name for x in (*equations.variables, *equations.memory)]
    # In a saved file, g would give the bodies weight, and e would hide Euler's number.
    taken = {"g", "e", *state, *equations.columns, *equations.parts}
    check_not_taken(experiment.added, taken, "has a meaning in this system. Choose another name.")


def _number_names(declared: Mapping[str, Value]) -> list[str]:
    return [name for name, value in declared.items() if isinstance(value, Number)]


def _inherited_followers(old: Experiment, declared: Collection[str]) -> Followers:
    """Give the formulas from before a change, whose scene now has the `declared` values.

    If a value has gone, as with a link of a chain, whatever followed it keeps its number.
    """
    if not old.values:
        return old.scene.spec.followers if old.scene.spec else old.followers
    if not old.followers:
        return old.followers
    gone = old.values.keys() - {*old.added, *declared}
    orphans = {name for name, follower in old.followers.items() if follower.leaders & gone}
    return old.followers.without(gone | orphans)


def _added_names(old: Experiment, given: Values, declared: Mapping[str, Value]) -> list[str]:
    """Name the values that the scene lacks, and that are there for others to follow.

    A new one must be in a `given` formula, so that a misspelt name is still refused. `declared` are
    the scene's own.
    """
    added = [name for name in old.added if name in old.values]
    pending = [*_number_names(declared), *added]
    while pending:
        words = words_in(given.get(pending.pop()))
        new = [name for name in sorted(words & given.keys()) if name not in (*declared, *added)]
        added += new
        pending += new
    return [name for name in added if name not in declared]


def _new_formulas(given: Values, declared: Mapping[str, Value]) -> dict[str, str]:
    """Pick out the formulas among the `given` values."""
    numbers = _number_names(declared)
    texts = formulas_among({name: given[name] for name in numbers if name in given}, numbers)
    for name in texts:
        value = declared[name]
        if isinstance(value, Number) and value.whole:
            raise InputError("a whole number cannot follow other values.", key=name)
    return texts


def _check_followers(old: Experiment, followers: Followers) -> None:
    """Refuse a typed system's value that follows its controller's, as its file would be refused."""
    if not (old.is_typed and old.loop):
        return
    for name, follower in followers.items():
        reserved = sorted(follower.leaders.intersection(CONTROL_VALUE_NAMES))
        if reserved and name not in CONTROL_VALUE_NAMES:
            raise InputError(
                f"it cannot follow {reserved[0]}, which is the controller's. "
                "Let both follow a value of your own.",
                key=name,
            )


def _check_not_settings(value_names: Collection[str], given: Values) -> None:
    """Refuse a setting that is given as a value, without its table."""
    for name in given:
        if name not in value_names and tables_with(name):
            raise InputError(
                f"Unknown value {quoted(name)}. That is a setting, and needs its table: "
                f"{tables_with(name)}. The values are: {', '.join(value_names)}.",
                name=name,
            )
