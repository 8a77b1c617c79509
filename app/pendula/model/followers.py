"""Values that are formulas of other values, as in x_dot = "v0*cos(alpha)".

Such a value is a *follower*, and those that its formula names are its *leaders*. An experiment's
values are all numbers, and its `Followers` are kept beside them. Whatever varies a value carries
its followers along in one of three ways:

- `Experiment.changed` computes them again, which serves whatever makes an experiment for each case.
- `Followers.carried` adds their numbers to some changes, which may be arrays.
- `Followers.moved_by` gives them as formulas, for compiled code and for derivatives.

A follower that is itself varied is given numbers, and so follows no longer.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.graph import Node, evaluate, substituted, variable, walk
from pendula.algebra.tokens import tokens_of
from pendula.algebra.translate import translate
from pendula.cache.kept import kept
from pendula.errors import InputError, listed, quoted, within
from pendula.model.values import Number, Values, read_number

MAX_CHARACTERS = 30_000  # in all the values' formulas together

# These have their usual meaning in a value, even if another value has such a name.
_CONSTANTS = ("pi", "deg")
# A number with a unit, such as 2 m. It would be a product, if a value had the unit's name.
WITH_UNIT = re.compile(
    r"\s*(?P<number>[-+]?[\d.]+(?:[eE][-+]?\d+)?)(?P<space>\s*)"
    r"(?P<unit>(?:[kcm]?m|k?g|m?s|N|J|Hz)(?:/[sm](?:\^?2|²)?)?)\s*"
)
_ASSIGNMENT = re.compile(r"(?<![<>=!])=(?!=)")


class Follower(NamedTuple):
    """A value's formula.

    Attributes:
        text: As it was typed.
        formula: The same on the graph.
        leaders: The names in it.
    """

    text: str
    formula: Node
    leaders: frozenset[str]


@dataclass(frozen=True)
class Followers(Mapping[str, Follower]):
    """The values that follow others, by name. Each comes after those that it follows."""

    _by_name: Mapping[str, Follower] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Follower:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def texts(self) -> dict[str, str]:
        """Each formula as it was typed, by its value's name."""
        return {name: follower.text for name, follower in self.items()}

    @property
    def leaders(self) -> set[str]:
        """The names of all the values that any follows."""
        return {name for follower in self.values() for name in follower.leaders}

    def leaders_of(self, names: Iterable[str]) -> set[str]:
        """Name all the values that those of these `names` follow, directly or through others."""
        reached = set(names)
        leaders: set[str] = set()
        for name in reversed(list(self)):
            if name in reached or name in leaders:
                leaders |= self[name].leaders
        return leaders

    def without(self, names: Collection[str]) -> "Followers":
        """Make a copy in which the values of these `names` follow no longer."""
        return Followers({name: self[name] for name in self if name not in names})

    def with_formulas(self, texts: Mapping[str, str], names: Iterable[str]) -> "Followers":
        """Make a copy with further formulas, or raise InputError.

        Args:
            texts: The formula of each value that is to follow, by its name.
            names: The values that those may use.
        """
        if not texts:
            return self
        size = sum(map(len, (self.texts | dict(texts)).values()))
        if size > MAX_CHARACTERS:
            raise InputError(
                f"The values' formulas have {size:,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        usable = tuple(name for name in names if name not in _CONSTANTS)
        return _in_order({**self, **_read(tuple(texts.items()), usable)})

    def moved_by(self, names: Collection[str]) -> dict[str, Node]:
        """Give the formula of each value that changes when those of these `names` are varied.

        The formulas are in those names, and in values that stay as they are.
        """
        moved: dict[str, Node] = {}
        for name, follower in self.items():
            through = follower.leaders & moved.keys()
            if name not in names and (through or not follower.leaders.isdisjoint(names)):
                replacements = {variable(leader): moved[leader] for leader in through}
                moved[name] = substituted(follower.formula, replacements)
        return moved

    def carried(self, values: Values, changes: Values) -> dict[str, Any]:
        """Give some changes together with those that follow from them. Nothing is checked.

        Args:
            values: All the values before the changes.
            changes: New numbers by name, or arrays of them that broadcast together.
        """
        carried = dict(changes)
        point = {**values, **changes}
        for name, follower in self.items():
            if name not in changes and not follower.leaders.isdisjoint(carried):
                (number,) = evaluate([follower.formula], point)
                shape = np.broadcast_shapes(*(np.shape(point[key]) for key in follower.leaders))
                carried[name] = np.broadcast_to(number, shape) if shape else float(number)
                point[name] = carried[name]
        return carried

    def broken_by(self, values: Values) -> list[str]:
        """Name the followers whose numbers among these `values` are not their formulas'."""
        numbers = evaluate([follower.formula for follower in self.values()], values)
        return [name for name, number in zip(self, numbers, strict=True) if number != values[name]]

    def followed(self, values: Values, declared: Mapping[str, Any]) -> dict[str, Any]:
        """Compute every follower, or raise InputError if one gets a number that it may not have.

        Args:
            values: The values that follow nothing. Any others in it are replaced.
            declared: The declarations by name. A value that has none may be any finite number.

        Returns:
            All the values, in the order that they had.
        """
        values = dict(values)
        for name, follower in self.items():
            for leader in sorted(follower.leaders):
                if values[leader] is None:
                    raise InputError(f"it follows {leader}, which has no number.", key=name)
            number = float(evaluate([follower.formula], values)[0])
            requirement = declared.get(name, Number(name, 0, "")).unmet_requirement(number)
            if requirement:
                raise InputError(
                    f"{quoted(follower.text)} comes to {number:.6g}, but it must be {requirement}.",
                    key=name,
                )
            values[name] = number + 0.0  # as on the graph, -0 is 0
        return values


def read_with_formulas(
    given: Values, unset: Mapping[str, float]
) -> tuple[dict[str, float], Followers]:
    """Read a typed system's [values].

    Args:
        given: Numbers and formulas, as the user wrote them, by their checked names.
        unset: The numbers of further values, which formulas may use though they are not given.

    Returns:
        The number of each that is given, and the formulas.
    """
    names = list({**unset, **given})
    texts = formulas_among(given, names)
    followers = Followers().with_formulas(texts, names)
    plain = {name: Number(name, 0, "").read(given[name]) for name in given if name not in texts}
    numbers = followers.followed({**unset, **plain}, {})
    return {name: numbers[name] for name in given}, followers


def words_in(given: object) -> set[str]:
    """Give the words in a value as it was `given`, which are none unless it is text."""
    if not isinstance(given, str):
        return set()
    return {token.text for token in tokens_of(given) if token.kind == "name"} - {*_CONSTANTS}


def formulas_among(given: Values, names: Collection[str]) -> dict[str, str]:
    """Pick out the values that are written as formulas of others.

    Args:
        given: Values that must come to numbers, by name, as the user wrote them.
        names: The values that formulas may use.
    """
    return {name: text.strip() for name, text in given.items() if _is_formula(name, text, names)}


def _is_formula(name: str, given: object, names: Collection[str]) -> bool:
    """Say whether the value `name` is `given` as a formula in `names`, or as a try at one."""
    words = words_in(given)
    if name == "e":  # in its own value, that can only be Euler's number
        words.discard(name)
    if not words or not isinstance(given, str) or _ASSIGNMENT.search(given):
        return False
    if not words.isdisjoint(names):
        return True
    # In 2*w, the formula's reader will say which name is unknown. A lone word is just no number.
    if {given.strip().lstrip("+-")} == words:
        return False
    try:
        read_number(given)
    except InputError as error:
        return "is not a number. Write" in str(error)
    return False


@kept
def _read(texts: tuple[tuple[str, str], ...], names: tuple[str, ...]) -> dict[str, Follower]:
    """Read the formula of each (name, text). Those that were read before take no SymPy."""
    from pendula.algebra.formula import read_formula

    followers = {}
    for name, text in texts:
        with within(name):
            _refuse_unit(text, names)
            formula = translate(read_formula(text, names))
        leaders = frozenset(part.name for part in walk([formula]) if part.name)
        followers[name] = Follower(text, formula, leaders | words_in(text).intersection(names))
    return followers


def _refuse_unit(text: str, names: Collection[str]) -> None:
    """Refuse a value's `text` if it is a number with a unit, which may be among the `names`."""
    match = WITH_UNIT.fullmatch(text)
    if not match:
        return
    message = f"{quoted(text)} seems to have a unit. Give the number alone, in SI."
    if words_in(text).issubset(names):
        message += f" For a product, write {match['number']}*{match['unit']}."
    raise InputError(message)


def _in_order(followers: Mapping[str, Follower]) -> Followers:
    """Put each follower after its leaders, or refuse a circle."""
    sorter = TopologicalSorter({name: sorted(followers[name].leaders) for name in followers})
    try:
        order = list(sorter.static_order())
    except CycleError as error:
        raise _circle_error([name for name in followers if name in error.args[1]]) from None
    return Followers({name: followers[name] for name in order if name in followers})


def _circle_error(members: list[str]) -> InputError:
    """Make the error for values that follow each other round."""
    if len(members) == 1:
        return InputError("it follows itself. Give it a number.", key=members[0])
    return InputError(
        f"{listed(members)} follow each other in a circle. Give one of them a number.",
        key=members[0],
    )
