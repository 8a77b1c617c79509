"""The scene of a system that was typed: its System, and sliders guessed from its values."""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import numpy as np
from sympy import Symbol

from pendula.mechanics.definition import Definition
from pendula.mechanics.graph import evaluate, variable, walk
from pendula.mechanics.scene import Scene
from pendula.mechanics.system import CREASE, Body, Expression, System, rounded
from pendula.mechanics.translate import translate
from pendula.mechanics.values import START, Number, Values, subscript

CREEP = 1e-5  # the rate over which dry friction turns round; without one, sticking would take endless steps


def typed_scene(definition: Definition, title: str, tables: Values | None = None) -> Scene:
    """`tables` hold defaults for `run`, `map`, `view` and `sliders`, in place of the guesses."""
    tables = tables or {}
    values = [_declared(definition, name, tables.get("sliders", {})) for name in _names(definition)]
    first, *others = definition.coordinates
    sliders = {value.name: value.slider for value in values if value.slider}
    x, y = ((name, *sliders[name]) for name in (first, others[0] if others else f"{first}_dot"))
    guessed = {"x": x, "y": y, "measure": "flip" if definition.angles else f"value:{first}"}
    careful = {"longest_step": 0.002} if _may_pulse(definition) else {}
    defaults = {**tables, "map": guessed | tables.get("map", {}), "run": careful | tables.get("run", {})}
    return Scene(
        title,
        0,
        lambda given: values,
        lambda: _system(definition, frozenset(definition.parameters)),
        defaults=lambda given: defaults,
        is_periodic=_is_periodic(definition),
        definition=definition,
    )


@lru_cache(maxsize=32)
def _system(definition: Definition, parameters: frozenset[str]) -> System:
    points = [[rounded(each, CREASE) for each in point.position] for point in definition.points]
    bodies = [
        Body(point.mass, place) for point, place in zip(definition.points, points, strict=True) if point.mass != 0
    ]
    if not bodies:
        points.append(_in_coordinate_space(definition))
        bodies = [Body(1, points[-1])]
    return System(
        coordinates=[*map(Symbol, definition.coordinates)],
        angles=[*map(Symbol, definition.angles)],
        bodies=bodies,
        gravity=Symbol("g") if "g" in parameters else 0,
        potential=definition.potential,
        lagrangian=definition.lagrangian,
        dissipation=rounded(definition.dissipation, CREEP),
        forces={Symbol(name): force for name, force in definition.forces.items()},
        drawn={f"#point{i}{axis}": x for i, point in enumerate(points) for axis, x in zip("xyz", point, strict=True)},
    )


def space_axes(definition: Definition) -> list[str]:
    """What a system without bodies is drawn against. One coordinate gets its phase plane."""
    return (
        definition.coordinates[:3] if len(definition.coordinates) > 1 else [*definition.coordinates, *definition.rates]
    )


def _in_coordinate_space(definition: Definition) -> list[Expression]:
    return [*map(Symbol, space_axes(definition)), 0][:3]


def _names(definition: Definition) -> list[str]:
    return [*definition.parameters, *definition.coordinates, *definition.rates]


def _declared(definition: Definition, name: str, sliders: Mapping[str, tuple[float, float]]) -> Number:
    value, coordinate = definition.values.get(name, 0.0), name.removesuffix("_dot")
    size = min(max(abs(value), 1e-100), 1e100) if value else 1.0
    is_angle, is_mass = coordinate in definition.angles, Symbol(name) in [body.mass for body in definition.bodies]
    unit = definition.units.get(coordinate, "rad" if is_angle else "")
    if name in definition.rates:
        label, unit, reach = f"{label_of(coordinate)}′", f"{unit or 1}/s", max(2 * size, 10 if is_angle else 2)
        help, group, slider = f"Rate of {coordinate}", START, (-reach, reach)
    elif name in definition.coordinates:
        label, help, group, reach = label_of(name), "Coordinate", START, math.pi if is_angle else max(1, 2 * abs(value))
        slider = (size / 4, 1.75 * size) if value >= 0.5 and not is_angle else (-reach, reach)  # a length, perhaps
    else:
        label, help, group = label_of(name), "Mass" if is_mass else "Parameter", "Parameters"
        unit = definition.units.get(name, "kg" if is_mass else "m/s²" if name == "g" and definition.bodies else "")
        slider = (size / 10 if is_mass else 0 if value > 0 else -3 * size, 3 * size)
    low, high = sliders.get(name, slider)
    number = Number(
        name, value, help, label=label, unit=unit, group=group, slider=(low, high), above=0 if is_mass else -math.inf
    )
    number.read(value)
    return number


def label_of(name: str) -> str:
    """theta1 as θ₁, Omega as Ω."""
    stem, index = re.fullmatch(r"(.+?)_?([0-9]*)", name).groups()  # type: ignore[union-attr]
    case = "CAPITAL" if stem.istitle() else "SMALL"
    with suppress(KeyError):
        stem = unicodedata.lookup(f"GREEK {case} LETTER {stem.upper().replace('LAMBDA', 'LAMDA')}")
    return stem + subscript(index)


def _may_pulse(definition: Definition) -> bool:
    """Whether time enters other than through waves. An adaptive step could then pass over a brief push."""
    formulas = [*map(translate, definition.formulas())]
    return variable("t") in walk(formulas, stop={each for each in walk(formulas) if each.op in ("sin", "cos")})


def _is_periodic(definition: Definition) -> bool:
    """Tried at a few places. A torsion spring, k·θ², is what makes it false."""
    random, formulas = np.random.default_rng(0), [*map(translate, definition.formulas())]
    point = {name: random.uniform(0.1, 0.6, 3) for name in ("t", *definition.coordinates, *definition.rates)}
    turned = {name: point[name] + turns * math.tau for turns, name in enumerate(definition.angles, 1)}
    here, there = (evaluate(formulas, {**definition.values, **point, **each}) for each in ({}, turned))
    with np.errstate(all="ignore"):
        return all(np.allclose(a, b, equal_nan=True) for a, b in zip(here, there, strict=True))
