"""A pole on a cart on a rail with end stops.

    ● m₂       φ = 0 hangs down and φ = π is upright; the bob is at (x + l sin φ, -l cos φ).
   /           A force acts on the cart, and a torque on the pole.
[ m₁ ] → x     A controller samples the state, and its force is held until the next sample.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from pendula.scenes.cart_pole import controllers
from pendula.scenes.cart_pole.controllers import lean, phi, x
from sympy import cos, sin, symbols

from pendula.control import lqr
from pendula.control.actuator import Law, python_law
from pendula.control.loop import Loop
from pendula.control.values import Formulas, Place, only_for
from pendula.control.weights import Weights
from pendula.errors import InputError
from pendula.model.scene import Scene
from pendula.model.system import (
    TICK,
    Body,
    Contact,
    Sampled,
    System,
    gaussian,
    hinged,
    multiplier,
    rate,
)
from pendula.model.values import Choice, Number, Values, gravity, non_negative, positive, start

NOISE_PERIOD = 0.01


def plant() -> System:
    m1, m2, l, g, inertia, friction, rail = symbols("m1 m2 l g inertia friction rail")
    force, hand, torque, gust, noise, seed, restitution = symbols(
        "force hand torque gust noise seed restitution"
    )
    control = symbols("control")
    push, twist = force + hand + control, torque + gust
    return System(
        coordinates=(x, phi),
        angles=(phi,),
        bodies=(
            Body(m1, (x, 0, 0)),
            hinged(m2, (x + l * sin(phi), 0, -l * cos(phi)), inertia, phi),
        ),
        gravity=g,
        dissipation=friction * rate(x) ** 2 / 2,
        forces={x: push, phi: twist},
        inputs=("control",),
        memory={control: 0, gust: 0},
        sampled=[Sampled(NOISE_PERIOD, {gust: noise * gaussian(seed, TICK)})],
        contacts={"left": Contact(rail + x, restitution), "right": Contact(rail - x, restitution)},
        columns={"control": control},
        parts={"lean": lean} | {f"lambda_{side}": multiplier(side) for side in ("left", "right")},
        drawn={"push": push, "twist": twist},
    )


class CartLoop(Loop):
    """LQR holds it upright in the middle from any start, unless told otherwise. There are two more controllers."""

    off = MappingProxyType({**Loop.off, "noise": 0})

    def law(self, plant: System, controller: str) -> Law | None:
        if controller == "swing-up":
            return controllers.swing_up(*lqr.law(plant, is_periodic=True).commands)
        if controller == "python":
            return python_law(plant, ("lean",))
        return controllers.pid() if controller == "pid" else super().law(plant, controller)

    def _designed_from(self, values: Values) -> set[str]:
        return {*controllers.MODEL, "friction"}

    def _continuous_design(self, values: Values) -> lqr.Design | None:
        if values["controller"] not in ("lqr", "swing-up"):
            return None
        numbers = {name: values[name] for name in sorted(self._designed_from(values))} | self._rest(
            values
        )
        return _design(self.plant(values), tuple(numbers.items()), values["lqr_q"], values["lqr_r"])

    def _rest(self, values: Values) -> dict[str, float]:
        given = {"x": 0.0, "phi": math.pi} | self.target(values)
        if abs(given["x"]) >= values["rail"]:
            raise InputError(
                f"x must be on the rail, whose half length is {values['rail']:g} m.",
                key="lqr_target",
            )
        return given | {"phi": math.pi * round(given["phi"] / math.pi)}

    def kept_target(self, values: Values) -> Values:
        return {}  # it does not follow the start

    def computed(self, values: Values) -> Mapping[str, float]:
        if abs(values["x"]) > values["rail"]:
            raise InputError(
                f"{values['x']:g} is off the rail, whose half length is {values['rail']:g} m.",
                key="x",
            )
        model: dict[str, float] = {}
        if values["controller"] == "swing-up":
            if values["g"] <= 0:
                raise InputError("swing-up needs a gravity above 0 to swing against.", key="g")
            model = {symbol.name: values[name] for name, symbol in controllers.MODEL.items()}
        return {**model, **super().computed(values)}


@lru_cache(maxsize=8)
def _design(
    system: System, numbers: tuple[tuple[str, float], ...], q: object, r: object
) -> lqr.Design:
    idle = ("t", "x_dot", "phi_dot", "control", "gust", "force", "hand", "torque", "restitution")
    point = dict.fromkeys(idle, 0.0) | dict(numbers)
    point["rail"] = abs(point["x"]) + point["l"]  # the stops play no part
    return lqr.design_at(system, point, point, q, r)


CONTROLLERS = ("lqr", "none", "pid", "swing-up", "formula", "python")
INPUTS: dict[str, Any] = {"group": "Inputs"}
LOOP: dict[str, Any] = {"group": "Control loop"}
PLANT: dict[str, Any] = {"group": "Plant"}
LQR, PID = only_for("lqr", "swing-up"), only_for("pid")

VALUES = (
    Choice(
        "controller",
        "lqr",
        "What drives the cart",
        label="Controller",
        options=CONTROLLERS,
        group="Controller",
    ),
    Weights(
        "lqr_q",
        (10.0, 100.0, 1.0, 1.0),
        "LQR weights on x, phi and their rates",
        label="Q",
        count=4,
        **LQR,
    ),
    Weights("lqr_r", 1.0, "LQR weight on the force", label="R", count=1, is_definite=True, **LQR),
    Place(
        "lqr_target",
        "",
        "Where LQR holds it, such as x=1, if not upright at x=0",
        label="Hold",
        **only_for("lqr"),
    ),
    Number("kp", 60.0, "PID gain on the lean", label="kp", unit="N/rad", slider=(0, 200), **PID),
    Number("ki", 20.0, "PID gain on its integral", label="ki", slider=(0, 200), **PID),
    Number("kd", 10.0, "PID gain on its rate", label="kd", slider=(0, 30), **PID),
    Number(
        "kx",
        0.05,
        "Lean that PID wants for each metre off centre",
        label="kx",
        slider=(0, 0.2),
        **PID,
    ),
    Number("kv", 0.1, "The same for each m/s", label="kv", slider=(0, 0.3), **PID),
    Formulas(
        "control_formula",
        "-40*lean - 8*phi_dot + x + 2*x_dot",
        "The force, from t, the state, lean (phi - pi, wrapped) and the values",
        label="F =",
        **only_for("formula"),
    ),
    gravity(),
    positive("m1", 1.0, "Mass of the cart", "m₁", "kg", 5),
    positive("m2", 0.1, "Mass of the bob", "m₂", "kg", 1),
    positive("l", 0.5, "Length of the pole", "l", "m", 2),
    Number(
        "force", 0.0, "Constant force on the cart", label="F", unit="N", slider=(-5, 5), **INPUTS
    ),
    Number(
        "hand",
        0.0,
        "Force that the arrow keys add",
        label="Hand",
        unit="N",
        slider=(-4, 4),
        **INPUTS,
    ),
    Number(
        "torque",
        0.0,
        "Constant torque on the pole",
        label="τ",
        unit="N·m",
        slider=(-0.5, 0.5),
        **INPUTS,
    ),
    non_negative(
        "noise",
        0.05,
        "Deviation of a Gaussian torque, held for 0.01 s",
        "Noise",
        "N·m",
        0.3,
        **INPUTS,
    ),
    Number(
        "seed",
        0,
        "Seed of that torque",
        label="Seed",
        least=0,
        most=2**32 - 1,
        whole=True,
        **INPUTS,
    ),
    non_negative("force_limit", 10.0, "Limit on the controller's force", "Limit", "N", 50, **LOOP),
    Number(
        "sample_time",
        0.01,
        "Time between the controller's samples",
        label="Sample",
        unit="s",
        least=1e-6,
        **LOOP,
    ),
    Number(
        "delay", 0.0, "Time before a sample's force acts", label="Delay", unit="s", least=0, **LOOP
    ),
    non_negative("inertia", 0.0, "Inertia of the pole about the bob", "I", "kg·m²", 0.1, **PLANT),
    non_negative("friction", 0.0, "Viscous friction on the cart", "b", "N·s/m", 2, **PLANT),
    positive("rail", 2.4, "Half length of the rail", "Rail", "m", 5, **PLANT),
    non_negative(
        "restitution",
        0.3,
        "Share of its speed that the cart keeps at a stop",
        "Bounce",
        "",
        1,
        most=1,
        **PLANT,
    ),
    start("x", 0.0, "Position of the cart", "x", "m", 2),
    start("phi", math.radians(170), "Angle of the pole, from hanging down", "φ", "rad", math.pi),
    start("x_dot", 0.0, "Velocity of the cart", "x′", "m/s", 5),
    start("phi_dot", 0.0, "Rate of the pole", "φ′", "rad/s", 10),
)


def defaults(values: Values) -> dict[str, Values]:
    return {
        "map": {
            "x": "phi=90deg:270deg",
            "y": "phi_dot=-10:10",
            "measure": "when:cos(phi) > 0.5",
            "time": 5,
        },
        "view": {"trail": 180, "plots": "phi_dot:t; control:t"},
    }


SCENE = CartLoop(
    Scene("Cart-pole", 5, lambda given: VALUES, plant, defaults=defaults), lambda given: []
).scene()
