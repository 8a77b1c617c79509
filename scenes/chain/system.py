"""Point masses on rigid links, each hung from the one before. One link is the simple pendulum.

Angles are absolute, from hanging down, and positive towards +x. Each joint's torque turns the link
below it forwards.
"""

import math
from collections.abc import Sequence
from functools import cache

from pendula.cache.kept import kept
from pendula.control.loop import Loop
from pendula.control.values import joint_torques
from pendula.model.scene import Scene
from pendula.model.system import System
from pendula.model.values import Number, Value, Values, gravity, positive, start, subscript

LINKS = Number(
    "links", 3, "How many links", label="Links", slider=(1, 12), least=1, most=12, whole=True
)


@kept
def system(links: int) -> System:
    """Give the physics of a chain with so many `links`."""
    from pendula.scenes.chain import physics  # loads SymPy

    return physics.system(links)


def _link_count(given: Values) -> int:
    return int(LINKS.read(given.get("links", LINKS.default)))


def declare(given: Values) -> Sequence[Value]:
    """List the values for as many links as are `given`."""
    return _declared(_link_count(given))


@cache
def _declared(links: int) -> Sequence[Value]:
    values: list[Value] = [LINKS, gravity()]
    group = "Masses and lengths" if links > 1 else "Parameters"  # many would hide the start
    for i in range(1, links + 1):
        n = subscript(i)
        values += [
            positive(f"m{i}", 1.0, f"Mass {i}", f"m{n}", "kg", 10, group=group),
            positive(f"l{i}", 1.0, f"Length of link {i}", f"l{n}", "m", 2, group=group),
            start(f"theta{i}", math.pi / 2, f"Angle of link {i}", f"θ{n}", "rad", math.pi),
            start(f"theta{i}_dot", 0.0, "Its rate", f"ω{n}", "rad/s", 10),
        ]
    return values


def defaults(values: Values) -> dict[str, Values]:
    """Map the first angle against the last, or against its rate if `values` have only one link."""
    links = values["links"]
    y_axis = f"theta{links}=-pi:pi" if links > 1 else "theta1_dot=-8:8"
    return {"map": {"x": "theta1=-pi:pi", "y": y_axis}}


PLANT = Scene(
    "Chain",
    order=2,
    declare=declare,
    system=system,
    structure=lambda values: (values["links"],),
    defaults=defaults,
)
SCENE = Loop(PLANT, declare=lambda given: joint_torques(_link_count(given))).scene()
