"""A bob on a sphere, in stereographic coordinates.

The line from the north pole through the bob meets the plane under the sphere at 2r·(q₁, q₂). Only the top
is singular, so past q₁² + q₂² = 4 the run changes to the chart projected from the other pole, and back.
Starts and tables are always in the first chart.
"""

from dataclasses import replace

from sympy import atan, atan2, cos, sin, sqrt, symbols, tan

from pendula.model.scene import Scene
from pendula.model.system import Body, Chart, Expression, Reset, System, along, rate
from pendula.model.values import Choice, Values, gravity, positive, start

q1, q2, m, r, g = symbols("q1 q2 m r g")


def stereographic() -> System:
    u1, u2, side = symbols("u1 u2 side")  # side is 1 in the first chart and -1 in the opposite one
    s = u1**2 + u2**2
    a = 2 * r / (1 + s)
    z = side * (r - a)
    to_first = (1 + side) / 2 + (1 - side) / 2 / (s + (1 + side))
    return System(
        coordinates=(u1, u2),
        bodies=(Body(m, (a * u1, a * u2, z)),),
        lagrangian=m * a**2 * (rate(u1) ** 2 + rate(u2) ** 2) / 2 - m * g * z,
        memory={side: 1},
        resets=(Reset(s - 4, {u1: u1 / s, u2: u2 / s, side: -side}),),
        chart=Chart(shown={q1: u1 * to_first, q2: u2 * to_first}, start={u1: q1, u2: q2}),
    )


def angles() -> System:
    polar, azimuth = symbols("polar azimuth")  # from hanging down; singular at both poles
    position = (r * sin(polar) * cos(azimuth), r * sin(polar) * sin(azimuth), -r * cos(polar))
    return System(
        coordinates=(polar, azimuth),
        bodies=(Body(m, position),),
        gravity=g,
        chart=Chart(
            shown={q1: tan(polar / 2) * cos(azimuth), q2: tan(polar / 2) * sin(azimuth)},
            start={polar: 2 * atan(sqrt(q1**2 + q2**2)), azimuth: atan2(q2, q1)},
        ),
    )


def system(chart: str) -> System:
    bare = angles() if chart == "angles" else stereographic()
    assert bare.chart
    x, y, z = bare.bodies[0].position
    first, second = bare.chart.shown.values()

    def momentum(q: Expression) -> Expression:
        return m * (2 * r / (1 + first**2 + second**2)) ** 2 * along(q)

    spin = m * (x * along(y) - y * along(x))
    columns = {
        "x": x,
        "y": y,
        "z": z,
        "p1": momentum(first),
        "p2": momentum(second),
        "angular_momentum": spin,
    }
    return replace(bare, columns=columns)


VALUES = (
    gravity(1.0),
    positive("m", 1.0, "Mass of the bob", "m", "kg", 10),
    positive("r", 0.5, "Length of the rod", "r", "m", 2),
    Choice(
        "chart",
        "stereographic",
        "The coordinates it is integrated in",
        label="Chart",
        options=("stereographic", "angles"),
    ),
    start("q1", 1.0, "First stereographic coordinate", "q₁", "", 3),
    start("q2", 0.0, "Second stereographic coordinate", "q₂", "", 3),
    start("q1_dot", 0.0, "Rate of q1", "q₁′", "1/s", 5),
    start("q2_dot", 1.0, "Rate of q2", "q₂′", "1/s", 5),
)


def defaults(values: Values) -> dict[str, Values]:
    return {
        "map": {"x": "q1=-2:2", "y": "q2_dot=-3:3", "measure": "value:z"},
        "view": {"plots": "y:x; z:x"},
    }


SCENE = Scene(
    "Spherical pendulum",
    3,
    lambda given: VALUES,
    system,
    lambda values: (values["chart"],),
    defaults=defaults,
    chart_choice="chart",
)
