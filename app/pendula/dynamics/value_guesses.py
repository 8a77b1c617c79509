"""Guesses at how to present a value that other values follow."""

from collections.abc import Mapping

from pendula.model.followers import Followers
from pendula.model.values import Number, Value, Values


def declared_leader(
    name: str, values: Values, followers: Followers, declared: Mapping[str, Value]
) -> Number:
    """Declare a value that only others' formulas use.

    Args:
        name: Its name.
        values: All the values, as numbers.
        followers: The formulas.
        declared: The declarations of the scene's own values, by name.
    """
    return Number(name, values[name], "Parameter", label=name)
