"""Point masses on rigid links, each hung from the one before. One link is the simple pendulum.

Angles are absolute, from hanging down, and positive towards +x. Each joint's torque turns the link below it forwards.
"""

import math

from sympy import Abs, Matrix, Symbol, cos, sin, symbols

from pendula.control.loop import Loop
from pendula.control.values import joint_torques
from pendula.model.scene import Scene
from pendula.model.system import Body, System
from pendula.model.values import Number, Value, Values, gravity, positive, start, subscript

LINKS = Number(
    "links", 3, "How many links", label="Links", slider=(1, 12), least=1, most=12, whole=True
)


def system(links: int) -> System:
    thetas, masses, lengths, torques = (
        symbols(f"{name}1:{links + 1}") for name in ("theta", "m", "l", "torque")
    )
    g, position, bodies = Symbol("g"), Matrix([0, 0, 0]), []
    for theta, m, l in zip(thetas, masses, lengths, strict=True):
        position += l * Matrix([sin(theta), 0, -cos(theta)])
        bodies.append(Body(m, position))
    # V = -Σ weight cos θ
    weights = {theta: g * lengths[i] * sum(masses[i:]) for i, theta in enumerate(thetas)}
    return System(
        coordinates=thetas,
        angles=thetas,
        bodies=bodies,
        gravity=g,
        forces={
            theta: own - next
            for theta, own, next in zip(thetas, torques, [*torques[1:], 0], strict=True)
        },
        inputs=[each.name for each in torques],
        columns={each.name: each for each in torques},
        barriers={
            theta: weight - sum(Abs(weights[other]) for other in thetas if other != theta)
            for theta, weight in weights.items()
        },
    )


def _links(given: Values) -> int:
    return int(LINKS.read(given.get("links", LINKS.default)))


def declare(given: Values) -> list[Value]:
    values: list[Value] = [LINKS, gravity()]
    for i in range(1, _links(given) + 1):
        n = subscript(i)
        values += [
            positive(f"m{i}", 1.0, f"Mass {i}", f"m{n}", "kg", 10, group="Masses and lengths"),
            positive(
                f"l{i}", 1.0, f"Length of link {i}", f"l{n}", "m", 2, group="Masses and lengths"
            ),
            start(f"theta{i}", math.pi / 2, f"Angle of link {i}", f"θ{n}", "rad", math.pi),
            start(f"theta{i}_dot", 0.0, "Its rate", f"ω{n}", "rad/s", 10),
        ]
    return values


def defaults(values: Values) -> dict[str, Values]:
    links = values["links"]
    return {
        "map": {
            "x": "theta1=-pi:pi",
            "y": f"theta{links}=-pi:pi" if links > 1 else "theta1_dot=-8:8",
        }
    }


PLANT = Scene("Chain", 2, declare, system, lambda values: (values["links"],), defaults=defaults)
SCENE = Loop(PLANT, lambda given: joint_torques(_links(given))).scene()
