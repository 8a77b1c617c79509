"""The unit and the slider of a value that others follow, found from their formulas.

In x_dot = "v0*cos(alpha)", alpha is an angle and v0 has the unit of x_dot. A unit is given only
where it is sure. A term with a number in it proves nothing, since in "v/3.6" that changes the unit.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from pendula.algebra.graph import Node, walk
from pendula.model.followers import Followers
from pendula.model.values import Number, Value

# The powers of the kilogram, the metre and the second. The first name for some powers is used.
_POWERS = {
    "m": (0, 1, 0),
    "m/s": (0, 1, -1),
    "m/s²": (0, 1, -2),
    "s": (0, 0, 1),
    "1/s": (0, 0, -1),
    "rad/s": (0, 0, -1),
    "kg": (1, 0, 0),
    "kg/m": (1, -1, 0),
    "kg·m²": (1, 2, 0),
    "N": (1, 1, -2),
    "N/m": (1, 0, -2),
    "N·s/m": (1, 0, -1),
    "J": (1, 2, -2),
}
_TRIGONOMETRIC = ("sin", "cos")


def guessed_leaders(followers: Followers, declared: Mapping[str, Value]) -> dict[str, Number]:
    """Guess how to present each value that others follow.

    Args:
        followers: The formulas.
        declared: The declarations of all the values, by name.

    Returns:
        New declarations for those that have no unit or are angles. A guess may be as it was.
    """
    parts = walk(follower.formula for follower in followers.values())
    in_sines = {part.args[0].name for part in parts if part.op in _TRIGONOMETRIC}
    units = {name: value.unit for name, value in declared.items() if value.unit}
    units = dict.fromkeys(in_sines & declared.keys(), "rad") | units
    for name in reversed(list(followers)):  # a leader's unit may give its own leaders theirs
        if name in units:
            for term in _terms(followers[name].formula):
                units = _unit_from(term, units[name], units) | units

    guessed = {}
    for name in followers.leaders:
        value = declared[name]
        if isinstance(value, Number) and value.unit in ("", "rad"):
            guessed[name] = replace(value, unit=units.get(name, ""))
            if guessed[name].unit == "rad":
                is_acute = name in in_sines and 0 < value.default < math.pi / 2
                slider = (0, math.pi / 2) if is_acute else (-math.pi, math.pi)
                guessed[name] = replace(guessed[name], slider=slider)
    return guessed


def _terms(formula: Node) -> Iterator[Node]:
    """Yield the terms of a sum, without their signs."""
    not_sums = {part for part in walk([formula]) if part.op not in ("add", "neg")}
    return (part for part in walk([formula], stop=not_sums) if part in not_sums)


def _unit_from(term: Node, unit: str, known: Mapping[str, str]) -> dict[str, str]:
    """Give the unit of the one name in a `term` that has none, if the term's `unit` tells it."""
    powers = _powers_in(term)
    unknown = [name for name in powers if name not in known]
    if len(unknown) != 1 or not unknown[0]:
        return {}
    (name,) = unknown
    if powers == {name: 1}:
        return {name: unit}
    others = {other: power for other, power in powers.items() if other != name}
    if not {unit, *map(known.get, others)} <= _POWERS.keys():
        return {}
    rest = sum(power * np.array(_POWERS[known[other]]) for other, power in others.items())
    wanted = tuple((np.array(_POWERS[unit]) - rest) / powers[name])
    found = next((text for text in _POWERS if _POWERS[text] == wanted), "")
    return {name: found} if found else {}


def _powers_in(term: Node) -> dict[str, float]:
    """Give each name's power in a product. Sines are left out, and any other factor is named ""."""
    powers: dict[Node, Counter[str]] = {}
    for part in walk([term]):
        own = powers[part] = Counter()
        if part.op in ("mul", "div", "neg"):
            own.update(powers[part.args[0]])
            if part.op == "mul":
                own.update(powers[part.args[1]])
            elif part.op == "div":
                own.subtract(powers[part.args[1]])
        elif part.op not in _TRIGONOMETRIC:
            own[part.name] = 1
    return {name: power for name, power in powers[term].items() if power or not name}
