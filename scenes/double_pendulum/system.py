"""Two arms, one hung from the other.

o            Angles are absolute, from hanging down, and positive towards +x.
 \\ θ₁        Each arm has its centre of mass at the fraction `com` of its length,
  o          and `inertia` about that centre: point masses by default.
   \\ θ₂      Each joint has viscous friction, and a torque that turns the arm below it forwards.
    ●
"""

import math

from sympy import Abs, Matrix, cos, sin, symbols

from pendula.control.loop import Loop
from pendula.control.values import joint_torques
from pendula.model.scene import Scene
from pendula.model.system import System, hinged, rate
from pendula.model.values import (
    Number,
    Value,
    Values,
    gravity,
    non_negative,
    positive,
    start,
    subscript,
)


def system() -> System:
    """Write the double pendulum's physics."""
    theta1, theta2, g, torque1, torque2 = symbols("theta1 theta2 g torque1 torque2")
    m1, m2, l1, l2, com1, com2 = symbols("m1 m2 l1 l2 com1 com2")
    inertia1, inertia2, friction1, friction2 = symbols("inertia1 inertia2 friction1 friction2")

    upper = l1 * Matrix([sin(theta1), 0, -cos(theta1)])
    lower = l2 * Matrix([sin(theta2), 0, -cos(theta2)])
    tip = upper + lower
    # V = -weight1 cos θ₁ - weight2 cos θ₂
    weight1 = g * l1 * (m1 * com1 + m2)
    weight2 = g * l2 * m2 * com2
    elbow_rate = rate(theta2) - rate(theta1)
    return System(
        coordinates=(theta1, theta2),
        angles=(theta1, theta2),
        bodies=(
            hinged(m1, com1 * upper, inertia1, theta1),
            hinged(m2, upper + com2 * lower, inertia2, theta2),
        ),
        gravity=g,
        dissipation=(friction1 * rate(theta1) ** 2 + friction2 * elbow_rate**2) / 2,
        forces={theta1: torque1 - torque2, theta2: torque2},
        inputs=("torque1", "torque2"),
        columns={
            "x1": upper[0],
            "z1": upper[2],
            "x2": tip[0],
            "z2": tip[2],
            "torque1": torque1,
            "torque2": torque2,
        },
        # The least potential energy with each arm upright. A start with less never flips it.
        barriers={theta1: weight1 - Abs(weight2), theta2: weight2 - Abs(weight1)},
    )


def declare(given: Values) -> list[Value]:
    """List its values, which do not depend on any that are `given`."""
    values: list[Value] = [gravity()]
    group = "Rigid arms and friction"
    for i, arm in ((1, "upper"), (2, "lower")):
        n = subscript(i)
        values += [
            positive(f"m{i}", 1.0, f"Mass of the {arm} arm", f"m{n}", "kg", 10),
            positive(f"l{i}", 1.0, f"Length of the {arm} arm", f"l{n}", "m", 2),
            Number(
                f"com{i}",
                1.0,
                "Its centre of mass, as a share of the length",
                label=f"com{n}",
                slider=(0.1, 1),
                group=group,
            ),
            non_negative(
                f"inertia{i}",
                0.0,
                "Its inertia about that centre",
                f"I{n}",
                "kg·m²",
                1,
                group=group,
            ),
            non_negative(
                f"friction{i}",
                0.0,
                f"Friction in the {arm} joint",
                f"b{n}",
                "N·m·s",
                0.5,
                group=group,
            ),
            start(
                f"theta{i}", math.radians(120), f"Angle of the {arm} arm", f"θ{n}", "rad", math.pi
            ),
            start(f"theta{i}_dot", 0.0, "Its rate", f"ω{n}", "rad/s", 10),
        ]
    return values


DEFAULTS: dict[str, Values] = {
    "map": {"x": "theta1=-pi:pi", "y": "theta2=-pi:pi"},
    "view": {"plots": "theta2_dot:theta2; energies:t"},
}

PLANT = Scene(
    "Double pendulum", order=1, declare=declare, system=system, defaults=lambda values: DEFAULTS
)
SCENE = Loop(PLANT, declare=lambda given: joint_torques(2)).scene()
