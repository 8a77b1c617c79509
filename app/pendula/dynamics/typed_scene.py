"""The scene of a system that was typed: its System, and sliders guessed from its values."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np
from sympy import Symbol

from pendula.algebra.graph import ZERO, Node, evaluate, substitute, variable
from pendula.dynamics.map_axes import guessed_axes
from pendula.dynamics.rows import POINT, key
from pendula.model.scene import Scene
from pendula.model.spec import SystemSpec
from pendula.model.system import Body, System
from pendula.model.validation import check_physical, check_weight
from pendula.model.values import INPUTS, START, Number, Values, subscript


def user_scene(spec: SystemSpec, title: str, tables: Values | None = None) -> Scene:
    """`tables` hold defaults for `run`, `map`, `view` and `sliders`, in place of the guesses."""
    check_weight(spec)
    tables = tables or {}
    values = [_declared(spec, name, tables.get("sliders", {})) for name in _names(spec)]
    sliders = {value.name: value.slider for value in values if value.slider}

    def system() -> System:
        return _system(spec, frozenset(spec.parameters))

    @cache
    def defaults() -> Mapping[str, Values]:
        own = tables.get("map", {})
        is_restrained = (spec.constraints or spec.contacts) and not own.keys() >= {"x", "y"}
        x, y = guessed_axes(spec, sliders, system if is_restrained else None)
        return {
            **tables,
            "map": {"x": x, "y": y, "measure": "flip" if spec.angles else f"value:{x[0]}"} | own,
        }

    def computed(given: Values) -> Mapping[str, float]:
        check_physical(spec, given)
        return {}

    return Scene(
        title,
        0,
        lambda given: values,
        system,
        computed=computed,
        defaults=lambda given: defaults(),
        is_periodic=_is_periodic(spec),
        spec=spec,
    )


@lru_cache(maxsize=32)
def _system(spec: SystemSpec, parameters: frozenset[str]) -> System:
    points = [piece.centre for piece in spec.pieces]
    bodies = [
        Body(body.mass, body.centre, body.inertia, body.frame.spin, body.exhaust)
        for body in spec.bodies
    ]
    if not bodies:
        points.append(_in_coordinate_space(spec))
        bodies = [Body(1, points[-1])]
    forces = {variable(name): each for name, each in spec.force_columns.items()}
    return System(
        coordinates=[*map(Symbol, spec.coordinates)],
        angles=[*map(Symbol, spec.angles)],
        bodies=bodies,
        gravity=Symbol("g") if spec.gravity and "g" in parameters else 0,
        potential=spec.potential,
        lagrangian=spec.lagrangian,
        hamiltonian=spec.hamiltonian,
        momenta=[*map(Symbol, spec.momenta)],
        derivatives=[spec.derivatives[name] for name in spec.coordinates if spec.derivatives],
        dissipation=spec.dissipation,
        forces={Symbol(name): force for name, force in spec.forces.items()},
        attitudes=spec.attitudes,
        constraints=spec.constraints,
        contacts=spec.contacts,
        pushes=spec.pushes,
        dependent=spec.dependent,
        inputs=spec.inputs,
        columns=spec.force_columns
        | substitute(spec.columns, forces)
        | {name: variable(name) for name in spec.inputs},
        parts=spec.parts,
        drawn={
            key(POINT, i, axis): x
            for i, point in enumerate(points)
            for axis, x in zip("xyz", point, strict=True)
        },
    )


def space_axes(spec: SystemSpec) -> list[str]:
    """What a system without bodies is drawn against. One coordinate gets its phase plane."""
    if spec.spins and len(spec.coordinates) < 2:
        return spec.spins[:3]
    return spec.coordinates[:3] if len(spec.coordinates) > 1 else spec.variables


def _in_coordinate_space(spec: SystemSpec) -> list[Node]:
    return [*map(variable, space_axes(spec)), ZERO, ZERO][:3]


def _names(spec: SystemSpec) -> list[str]:
    return [*spec.parameters, *spec.variables]


def _declared(spec: SystemSpec, name: str, sliders: Mapping[str, tuple[float, float]]) -> Number:
    value, coordinate = spec.values.get(name, 0.0), name.removesuffix("_dot")
    size = min(max(abs(value), 1e-100), 1e100) if value else 1.0
    is_angle, is_mass = (
        coordinate in spec.angles,
        variable(name) in [body.mass for body in spec.bodies],
    )
    unit = spec.units.get(coordinate, "rad" if is_angle else "")
    is_size = any(
        variable(name) in piece.shape.size for piece in (*spec.pieces, *spec.scenery) if piece.shape
    )
    if name in spec.quaternions:
        label, help, group, slider = (
            f"{name[:-3]} {name[-2:]}",
            f"Attitude of {name[:-3]}",
            START,
            (-1.0, 1.0),
        )
    elif name in spec.spins:
        label, unit, reach = f"{name[:-3]} ω{name[-1]}", "rad/s", max(2 * size, 10)
        help, group, slider = (
            f"Angular velocity of {name[:-3]}, about its own {name[-1]}",
            START,
            (-reach, reach),
        )
    elif name in spec.momenta:
        label, unit, reach = label_of(name), spec.units.get(name, ""), max(2 * size, 2)
        help, group, slider = "Momentum", START, (-reach, reach)
    elif name in spec.rates:
        label, unit, reach = (
            f"{label_of(coordinate)}′",
            f"{unit or 1}/s",
            max(2 * size, 10 if is_angle else 2),
        )
        help, group, slider = f"Rate of {coordinate}", START, (-reach, reach)
    elif name in spec.coordinates:
        label, help, group, reach = (
            label_of(name),
            "Coordinate",
            START,
            math.pi if is_angle else max(1, 2 * abs(value)),
        )
        slider = (
            (size / 4, 1.75 * size) if value >= 0.5 and not is_angle else (-reach, reach)
        )  # a length, perhaps
    elif name in spec.inputs:
        label, help, group, slider = (
            label_of(name),
            "Input, to which a controller adds",
            INPUTS,
            (-3 * size, 3 * size),
        )
    else:
        label, help, group = label_of(name), "Mass" if is_mass else "Parameter", "Parameters"
        unit = spec.units.get(
            name, "kg" if is_mass else "m/s²" if name == "g" and spec.bodies else ""
        )
        slider = (size / 10 if is_mass or is_size else 0 if value > 0 else -3 * size, 3 * size)
        slider = (
            (0, 1)
            if variable(name) in [each.restitution for each in spec.contacts.values()]
            else slider
        )
    help += ", which the constraints decide" * (name in spec.dependent)
    low, high = sliders.get(name, slider)
    number = Number(
        name,
        value,
        help,
        label=label,
        unit=unit,
        group=group,
        slider=(low, high),
        above=0 if is_mass else -math.inf,
    )
    number.read(value)
    return number


def label_of(name: str) -> str:
    """theta1 as θ₁, Omega as Ω, p_theta as p_θ."""
    if re.match(r"p_\D", name):
        return f"p_{label_of(name[2:])}"
    stem, index = re.fullmatch(r"(.+?)_?([0-9]*)", name).groups()  # type: ignore[union-attr]
    case = "CAPITAL" if stem.istitle() else "SMALL"
    with suppress(KeyError):
        stem = unicodedata.lookup(f"GREEK {case} LETTER {stem.upper().replace('LAMBDA', 'LAMDA')}")
    return stem + subscript(index)


def _is_periodic(spec: SystemSpec) -> bool:
    """Tried at a few places. A torsion spring, k·θ², is what makes it false."""
    random = np.random.default_rng(0)
    point = {name: random.uniform(0.1, 0.6, 3) for name in ("t", *spec.variables, *spec.rates)}
    turned = {name: point[name] + turns * math.tau for turns, name in enumerate(spec.angles, 1)}
    here, there = (
        evaluate(spec.formulas, defaultdict(float, spec.values | point | each))
        for each in ({}, turned)
    )
    with np.errstate(all="ignore"):
        return all(
            np.allclose(a, b, atol=1e-12 * np.abs(a).max(), equal_nan=True)
            for a, b in zip(here, there, strict=True)
        )
