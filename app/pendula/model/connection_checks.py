"""Checks of springs and strings that need the system's values."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pendula.algebra.graph import Node, stacked
from pendula.errors import InputError, within
from pendula.model.connections import Connection
from pendula.model.springs import Spring
from pendula.model.strings import String

_MAX_UNSAID_SLACK = 1e-3  # as a fraction of a string's length


def check_connections(
    springs: Sequence[Spring], strings: Sequence[String], values: Mapping[str, float]
) -> None:
    """Refuse a spring or a string that could not be made.

    Args:
        springs: The system's springs.
        strings: Its strings.
        values: Its parameters and its start, with 0 for any other name.
    """
    for spring in springs:
        with within(spring.title):
            _check_spring(spring, values)
            _check_radius(spring, values)
    for string in strings:
        with within(string.title):
            _check_string(string, values)
            _check_radius(string, values)


def slack_notices(strings: Sequence[String], values: Mapping[str, float]) -> list[str]:
    """Point out each of the `strings` that has no `length` and is slack at the start `values`."""
    notices = []
    for string in strings:
        length, span = _numbers([string.length, string.span], defaultdict(float, values))
        if not string.has_own_length and length - span > _MAX_UNSAID_SLACK * length:
            notices.append(
                f"{string.title} starts slack. It has no length, so it is {length:.6g} long, as "
                f"with every joint at 0. To start it taut, give it the length {span:.9g}."
            )
    return notices


def _numbers(formulas: Sequence[Node], values: Mapping[str, float]) -> list[float]:
    numbers: list[float] = stacked(formulas, values).tolist()
    return numbers


def _check_spring(spring: Spring, values: Mapping[str, float]) -> None:
    span, *coefficients = _numbers([spring.span, *spring.coefficients.values()], values)
    for key, number in zip(spring.coefficients, coefficients, strict=True):
        if not 0 <= number < math.inf:
            raise InputError(f"it is {number:g}, and must be 0 or more.", key=key)
    _, length, _ = coefficients
    if spring.has_side and length > 0 and span < 0:
        raise InputError(
            "its ends start on the other sides of each other than their positions put them, so it "
            "is not clear which way it pushes. Change the start, or a position."
        )


def _check_string(string: String, values: Mapping[str, float]) -> None:
    length, span = _numbers([string.length, string.span], values)
    if math.isnan(span):
        raise InputError("a body is built right at a pulley. Move its position away.", key="via")
    if 0 < length < math.inf:
        return
    if string.has_own_length:
        raise InputError(f"it is {length:g}, and must be greater than 0.", key="length")
    raise InputError('it needs a length, as in length = "l".')


def _check_radius(connection: Connection, values: Mapping[str, float]) -> None:
    for radius in _numbers(connection.size, values):
        if not 0 < radius < math.inf:
            raise InputError(f"it is {radius:g}, and must be greater than 0.", key="size")
