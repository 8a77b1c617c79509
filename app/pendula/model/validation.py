"""What a typed system may say that its author did not mean."""

import math
from collections.abc import Mapping

from pendula.algebra.graph import ZERO, stacked
from pendula.model.formulas import names_of
from pendula.model.spec import SystemSpec


def oversights_in(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    return _gravity(spec, values) + _degrees(spec, values)


def _gravity(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    """It acts by itself, along -z, which people often do not expect."""
    if spec.form != "bodies":
        return []
    falls = not names_of(body.centre[2] for body in spec.bodies).isdisjoint(spec.variables)
    pulls = [spec.potential, *spec.forces.values()]
    if "g" not in spec.parameters:
        is_still = not any(
            values[name] for name in (*spec.rates, *spec.spins)
        ) and "t" not in names_of(spec.formulas)
        if falls and is_still and all(each is ZERO for each in pulls):
            return [
                "There is no value g, so there is no gravity, and nothing else moves the bodies."
            ]
        return []
    if spec.gravity and not falls and "g" not in names_of(spec.formulas):
        return [
            "Gravity acts along -z, and no body moves in z, so g has no effect. Positions are x, y, z, with z up."
        ]
    return []


def _degrees(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    fixed = [
        (title, angle) for title, angle in spec.turns if names_of([angle]) <= set(spec.parameters)
    ]
    return [
        f'{title} is turned by {size:g} radians, which is more than a whole turn. For degrees, write "{size:g}deg".'
        for title, angle in fixed
        if abs(size := stacked([angle], values)[0]) > 1.001 * math.tau
    ]
