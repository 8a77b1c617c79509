"""Bodies have weight from g by themselves. Someone who does not know that writes it once more, and doubles it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, stacked, substitute, total, variable, walk
from pendula.errors import InputError
from pendula.model.formulas import names_of
from pendula.model.spec import SystemSpec

PROBES = 12
ON_EARTH = 9.78, 9.84  # a number between these is taken for g


def check_weight(spec: SystemSpec) -> None:
    """Refuses a potential or a force that seems to hold the weight too, unless `gravity` says what is meant."""
    if spec.form != "bodies" or not spec.gravity or "gravity" in spec.table:
        return
    if culprit := _second_weight(spec):
        raise InputError(
            f"The bodies have weight from g, and {culprit} seems to hold their weight too. Say which is meant: in "
            "[system], gravity = false counts only what you wrote, and gravity = true counts both.",
            name="potential" if culprit == "the potential" else "forces",
        )


def _second_weight(spec: SystemSpec) -> str:
    places = [*map(variable, spec.coordinates + spec.quaternions)]
    moment = total(body.mass * body.centre[2] for body in spec.bodies)
    weights = -_tried(spec, gradient(moment, places))
    pulls = [-each for each in gradient(spec.potential, places)]
    if (_parts_in_g(spec, pulls) * weights).any():
        return "the potential"
    # Friction and thrust name g too, but do not pull the way that the weight does at every speed.
    forces = [spec.forces.get(each.name, ZERO) for each in places]
    if (_parts_in_g(spec, forces) * weights > 0).all(axis=0).any():
        return "a force"
    return ""


def _parts_in_g(spec: SystemSpec, formulas: Sequence[Node]) -> NDArray[np.float64]:
    """What they lose without g, its number on Earth, and any weight W that gives a mass as W/g."""
    masses = [body.mass for body in spec.bodies if "g" in names_of([body.mass])]
    names = {"g"} | (names_of(masses) & set(spec.parameters))
    numbers = [
        each
        for each in walk(formulas)
        if each.op == "number" and ON_EARTH[0] < abs(each.value) < ON_EARTH[1]
    ]
    lost = np.zeros((PROBES, len(formulas)))
    for each in (*map(variable, sorted(names)), *numbers):
        halved = substitute(dict(enumerate(formulas)), {each: 0.5 * each})
        lost += _tried(spec, formulas) - _tried(spec, [*halved.values()])
    return lost


def _tried(spec: SystemSpec, formulas: Sequence[Node]) -> NDArray[np.float64]:
    """A row for each of some states near the start, with rates of either sign."""
    random = np.random.default_rng(0)
    point = {
        name: spec.values.get(name, 0.0) + random.uniform(-0.3, 0.3, PROBES)
        for name in spec.coordinates
    }
    point |= {
        name: random.permutation(np.linspace(-1, 1, PROBES)) for name in (*spec.rates, *spec.spins)
    }
    return np.nan_to_num(stacked(formulas, defaultdict(float, spec.values | point), (PROBES,)))
