"""Coefficients of friction among the free values: none is negative, and kinetic ≤ static."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ONE, ZERO, Node, stacked, substituted, variable
from pendula.dynamics.points import Array, with_zero_defaults
from pendula.experiment.experiment import Experiment
from pendula.model.formulas import names_of
from pendula.model.system import Friction


class CoefficientRange(NamedTuple):
    """The lowest and the highest that a value may be, as a coefficient of friction."""

    low: float
    high: float


def _frictions(experiment: Experiment) -> list[Friction]:
    """List the different frictions of an `experiment`'s contacts."""
    contacts = experiment.system.contacts.values()
    return list(dict.fromkeys(contact.friction for contact in contacts if contact.friction))


def _is_factor(name: str, coefficient: Node) -> bool:
    """Say whether a `coefficient` is zero if the value `name` is, and not otherwise."""
    return coefficient is not ZERO and substituted(coefficient, {variable(name): ZERO}) is ZERO


def coefficient_range(experiment: Experiment, name: str) -> CoefficientRange | None:
    """Give the range of the value `name`, or None if it is no coefficient of an `experiment`.

    A coefficient that is fixed limits its partner. `keep_order` sees to a pair that are both free.
    """
    moving = {*experiment.fit.free, name}
    moving |= experiment.followers.moved_by(moving).keys()
    start = with_zero_defaults(experiment.parameters)
    lows: list[float] = []
    highs: list[float] = []
    for static, kinetic, _ in _frictions(experiment):
        for own, partner in ((kinetic, static), (static, kinetic)):
            if not _is_factor(name, own):
                continue
            lows.append(0.0)
            if names_of([partner]).isdisjoint(moving):
                (equal,) = stacked([partner / substituted(own, {variable(name): ONE})], start)
                (highs if own is kinetic else lows).append(float(equal))
    if not lows:
        return None
    return CoefficientRange(np.nanmax(lows), np.nanmin([*highs, math.inf]))


def ordered_pairs(experiment: Experiment, names: Sequence[str]) -> list[tuple[int, int]]:
    """Find the indices in `names` of each kinetic and static coefficient of an `experiment`."""
    pairs = []
    for static, kinetic, _ in _frictions(experiment):
        for lesser, name in enumerate(names):
            if static is not kinetic and _is_factor(name, kinetic):
                renamed = [{variable(name): variable(other)} for other in names]
                twins = [substituted(kinetic, renaming) for renaming in renamed]
                pairs += [(lesser, index) for index, twin in enumerate(twins) if twin is static]
    return pairs


def keep_order(values: Array, pairs: Sequence[tuple[int, int]]) -> Array:
    """Give the `values` with the second of each of the `pairs` raised to the first, if need be."""
    ordered = values.copy()
    for kinetic, static in pairs:
        ordered[static] = max(ordered[static], ordered[kinetic])
    return ordered
