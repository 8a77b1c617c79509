"""Axes for the map of a typed system that names none."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from pendula.algebra.graph import walk
from pendula.algebra.magnitude import is_typical
from pendula.dynamics.constraints.assembly import assembled_start
from pendula.dynamics.constraints.map_starts import starts_of
from pendula.errors import InputError
from pendula.model.spec import SystemSpec
from pendula.model.system import System

Axis = tuple[str, float, float]

TRIED = 41  # places along an axis


def guessed_axes(
    spec: SystemSpec,
    sliders: Mapping[str, tuple[float, float]],
    system: Callable[[], System] | None,
) -> tuple[Axis, Axis]:
    """The first two values, over their sliders. Given the `system`, two that it leaves free, as far as they can go."""
    free = [
        name for name in spec.variables if name not in (*spec.quaternions, *spec.dependent)
    ] or spec.variables
    names = [*free, *spec.parameters]
    pairs = [(first, other) for i, first in enumerate(names) for other in names[i + 1 :]] or [
        (names[0], names[0])
    ]
    if spec.constraints:  # two coordinates are often tied
        pairs = [
            (name, spec.partners[name]) for name in free if spec.partners.get(name) in free
        ] + pairs
    if system:
        creases = [
            each.name for each in walk(spec.formulas) if is_typical(each)
        ]  # sharp will do here
        typed = dict.fromkeys([*spec.variables, *creases], 0.0) | dict(spec.values)
        with suppress(InputError):  # the experiment says what is wrong with its start
            start = typed | assembled_start(system(), typed).values
            for pair in pairs:
                with suppress(InputError):
                    return _reached(system(), start, pair, sliders)
    x, y = pairs[0]
    return (x, *sliders[x]), (y, *sliders[y])


def _reached(
    system: System,
    start: Mapping[str, float],
    pair: tuple[str, str],
    sliders: Mapping[str, tuple[float, float]],
) -> tuple[Axis, Axis]:
    """The part of each slider that has starts, while the other value stays."""
    places = np.array([np.linspace(*sliders[name], TRIED) for name in pair])
    still = np.array([np.full(TRIED, start[name]) for name in pair])
    _, exists = starts_of(system, pair).at(
        start, np.append(places[0], still[0]), np.append(still[1], places[1])
    )
    kept = [
        each[found] if found.sum() > 1 else each
        for each, found in zip(places, exists.reshape(2, -1), strict=True)
    ]
    x, y = ((name, float(each[0]), float(each[-1])) for name, each in zip(pair, kept, strict=True))
    return x, y
