"""Families of values, such as x1 to x64, which the panel folds away in sections of their own."""

import re
from collections import Counter
from collections.abc import Sequence

from pendula.model.values import Value

MAX_UNFOLDED = 6  # of one family

_INDEX = re.compile(r"[0-9₀-₉]+")


def family_sections(values: Sequence[Value]) -> dict[str, str]:
    """Give the section of each of the `values` that is in a large family, by its name.

    The title holds no count, so that the section stays folded or unfolded as that changes.
    """
    families = {value.name: (value.group, _INDEX.sub("#", value.name)) for value in values}
    sizes = Counter(families.values())
    return {
        value.name: f"{value.group}: each {_INDEX.sub('ᵢ', value.label or value.name)}"
        for value in values
        if sizes[families[value.name]] > MAX_UNFOLDED
    }
