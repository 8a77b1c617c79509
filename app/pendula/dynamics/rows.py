"""What a row of a run holds besides the table's columns, and how to read it. No user's name begins with '#'."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ZERO, Node
from pendula.algebra.translate import translate
from pendula.dynamics.equations import EXPECTED_ENERGY, Equations
from pendula.dynamics.flow import Flow
from pendula.dynamics.lagrange import LagrangeEquations

ERROR, KINETIC, POTENTIAL = "#error", "#kinetic", "#potential"  # energies
POINT, VELOCITY, FORCE = "#point", "#velocity", "#force"  # vectors, one for each body
REACTION, REACTION_AT = (
    "#reaction",
    "#acting at",
)  # vectors: a force of constraints or contacts, and its place
MOMENTUM, PLACE = "#momentum", "#place"  # numbers, one for each coordinate or each of `places`


def key(kind: str, index: int, axis: str = "") -> str:
    return f"{kind}{index}{axis}"


def state_key(each: Node) -> str:
    """For a part of the state as it is stepped, which may not be as it is shown."""
    return f"#state {each.name}"


def vector(rows: Mapping[str, Any], kind: str, index: int) -> NDArray[np.float64]:
    """With x, y and z along the first axis."""
    return np.array([rows[key(kind, index, axis)] for axis in "xyz"])


def reaction_count(rows: Mapping[str, Any]) -> int:
    return sum(name.startswith(REACTION) for name in rows) // 3


def places(rows: Mapping[str, Any]) -> NDArray[np.float64]:
    """Along the first axis."""
    return np.array([column for name, column in rows.items() if name.startswith(PLACE)])


def row_of(flow: Flow) -> dict[str, Node]:
    equations = flow.equations
    row = equations.columns | equations.drawn
    row |= {
        ERROR: flow.energy - EXPECTED_ENERGY,
        KINETIC: equations.kinetic,
        POTENTIAL: equations.energy - equations.kinetic,
    }
    row |= {key(MOMENTUM, i): each for i, each in enumerate(equations.momenta)}
    row |= {key(PLACE, i): each for i, each in enumerate(equations.places)}
    for i, body in enumerate(equations.system.bodies):
        velocity = flow.rates(map(translate, body.position))
        for axis, part, change in zip("xyz", velocity, flow.rates(velocity), strict=True):
            row |= {
                key(VELOCITY, i, axis): part,
                key(FORCE, i, axis): translate(body.mass) * change,
            }
    for i, (place, force) in enumerate(_reactions(equations)):
        for axis, at, part in zip("xyz", place, force, strict=True):
            row |= {key(REACTION, i, axis): part, key(REACTION_AT, i, axis): at}
    return flow.observed(row) | {state_key(each): each for each in flow.state}


def _reactions(equations: Equations) -> list[tuple[tuple[Node, ...], list[Node]]]:
    """Places and forces. What is not known to act at a point is shown by what it does to each body's centre."""
    if not isinstance(equations, LagrangeEquations) or not equations.multipliers:
        return []
    system, found = equations.system, dict[tuple[Node, ...], list[Node]]()

    def add(place: Iterable[Node], size: Node, direction: Sequence[Node]) -> None:
        others = found.get(place := tuple(place), [ZERO] * 3)
        found[place] = [other + size * each for other, each in zip(others, direction, strict=True)]

    for name, pushes in system.pushes.items():
        for place, direction in pushes:
            add(place, equations.multipliers[name], direction)
    unplaced = [
        ZERO if name in system.pushes else each for name, each in equations.multipliers.items()
    ]
    if changes := equations.mobility.unhindered(equations.mobility.forces(unplaced)):
        for body in system.bodies:
            place = [*map(translate, body.position)]
            change = differential(
                equations.rate(*place), dict(zip(equations.v, changes, strict=True))
            )
            add(place, translate(body.mass), change)
    return [(place, force) for place, force in found.items() if force != [ZERO] * 3]
