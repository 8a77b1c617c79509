"""A pole on a cart on a rail with end stops.

    ● m₂       φ = 0 hangs down and φ = π is upright; the bob is at (x + l sin φ, -l cos φ).
   /           A force acts on the cart, and a torque on the pole.
[ m₁ ] → x     A controller samples the state, and its force is held until the next sample.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from pendula.scenes.cart_pole import controllers
from pendula.scenes.cart_pole.controllers import command, control, lean, phi, sample_time, x
from sympy import cos, sin, symbols

from pendula.errors import InputError
from pendula.mechanics.linear import Design, linearise, lqr_gain
from pendula.mechanics.scene import Scene
from pendula.mechanics.system import TICK, Body, Contact, External, Sampled, System, gaussian, hinged, multiplier, rate
from pendula.mechanics.values import Choice, Number, Numbers, Text, Values, gravity, non_negative, positive, start

NOISE_PERIOD = 0.01
LONGEST_DELAY = 64  # samples


@lru_cache(maxsize=32)
def system(controller: str, formula: str, delay_line: int) -> System:
    m1, m2, l, g, inertia, friction, rail = symbols("m1 m2 l g inertia friction rail")
    force, hand, torque, gust, noise, seed, restitution = symbols("force hand torque gust noise seed restitution")
    sampled = [Sampled(NOISE_PERIOD, {gust: noise * gaussian(seed, TICK)})]
    if controller != "none":
        law = controllers.formula(formula, NUMBERS) if controller == "formula" else controllers.LAWS[controller]()
        sampled += controllers.actuator(law, delay_line)
    push, twist = force + hand + control, torque + gust
    return System(
        coordinates=(x, phi),
        angles=(phi,),
        bodies=(Body(m1, (x, 0, 0)), hinged(m2, (x + l * sin(phi), 0, -l * cos(phi)), inertia, phi)),
        gravity=g,
        dissipation=friction * rate(x) ** 2 / 2,
        forces={x: push, phi: twist},
        memory={control: 0} | {name: 0 for each in sampled for name in each.update},
        sampled=sampled,
        external=External(command, sample_time, {"lean": lean}) if controller == "python" else None,
        contacts={"left": Contact(rail + x, restitution), "right": Contact(rail - x, restitution)},
        columns={"control": control},
        parts={f"lambda_{side}": multiplier(side) for side in ("left", "right")},
        drawn={"push": push, "twist": twist},
    )


def structure(values: Values) -> tuple[str, str, int]:
    samples, controller = values["delay"] / values["sample_time"] + 1e-9, values["controller"]
    if samples >= LONGEST_DELAY + 1:
        raise InputError(f"the limit is {LONGEST_DELAY} times sample_time.", key="delay")
    delay_line = 0 if values["delay"] == 0 else 9 if samples < 9 else LONGEST_DELAY + 1
    return controller, values["control_formula"] if controller == "formula" else "", delay_line


def design(values: Values) -> Design | None:
    """LQR, from the system's own linearisation about upright."""
    if values["controller"] not in ("lqr", "swing-up"):
        return None
    idle = dict.fromkeys(("x_dot", "phi_dot", "control", "gust", "force", "hand", "torque"), 0)
    plant = linearise(system("none", "", 0), {**values, **idle, "phi": math.pi})
    return Design(plant, lqr_gain(plant, np.diag(values["lqr_q"]), np.array([[values["lqr_r"]]]))[0])


def computed(values: Values) -> dict[str, float]:
    structure(values)
    if values["control_formula"] or values["controller"] == "formula":
        controllers.formula(values["control_formula"], NUMBERS)
    if abs(values["x"]) > values["rail"]:
        raise InputError(f"{values['x']:g} is off the rail, whose half length is {values['rail']:g} m.", key="x")
    found: dict[str, float] = {}
    if values["controller"] == "swing-up":
        if values["g"] <= 0:
            raise InputError("swing-up needs a gravity above 0 to swing against.", key="g")
        found |= {symbol.name: values[name] for name, symbol in controllers.MODEL.items()}
    if lqr := design(values):
        found |= {symbol.name: float(each) for symbol, each in zip(controllers.GAINS, lqr.gain, strict=True)}
    return found


CONTROLLERS = ("lqr", "none", "pid", "swing-up", "formula", "python")
INPUTS: dict[str, Any] = {"group": "Inputs"}
LOOP: dict[str, Any] = {"group": "Control loop"}
PLANT: dict[str, Any] = {"group": "Plant"}


def only_for(*names: str) -> dict[str, Any]:
    return {"group": "Controller", "only_if": ("controller", names)}


LQR, PID = only_for("lqr", "swing-up"), only_for("pid")

VALUES = (
    Choice("controller", "lqr", "What drives the cart", label="Controller", options=CONTROLLERS, group="Controller"),
    Numbers(
        "lqr_q", (10.0, 100.0, 1.0, 1.0), "LQR weights on x, phi and their rates", label="Q", count=4, least=0, **LQR
    ),
    Number("lqr_r", 1.0, "LQR weight on the force", label="R", above=0, **LQR),
    Number("kp", 60.0, "PID gain on the lean", label="kp", unit="N/rad", slider=(0, 200), **PID),
    Number("ki", 20.0, "PID gain on its integral", label="ki", slider=(0, 200), **PID),
    Number("kd", 10.0, "PID gain on its rate", label="kd", slider=(0, 30), **PID),
    Number("kx", 0.05, "Lean that PID wants for each metre off centre", label="kx", slider=(0, 0.2), **PID),
    Number("kv", 0.1, "The same for each m/s", label="kv", slider=(0, 0.3), **PID),
    Text(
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
    Number("force", 0.0, "Constant force on the cart", label="F", unit="N", slider=(-5, 5), **INPUTS),
    Number("hand", 0.0, "Force that the arrow keys add", label="Hand", unit="N", slider=(-4, 4), **INPUTS),
    Number("torque", 0.0, "Constant torque on the pole", label="τ", unit="N·m", slider=(-0.5, 0.5), **INPUTS),
    non_negative("noise", 0.05, "Deviation of a Gaussian torque, held for 0.01 s", "Noise", "N·m", 0.3, **INPUTS),
    Number("seed", 0, "Seed of that torque", label="Seed", least=0, most=2**32 - 1, whole=True, **INPUTS),
    non_negative("force_limit", 10.0, "Limit on the controller's force", "Limit", "N", 50, **LOOP),
    Number("sample_time", 0.01, "Time between the controller's samples", label="Sample", unit="s", least=1e-6, **LOOP),
    Number("delay", 0.0, "Time before a sample's force acts", label="Delay", unit="s", least=0, **LOOP),
    non_negative("inertia", 0.0, "Inertia of the pole about the bob", "I", "kg·m²", 0.1, **PLANT),
    non_negative("friction", 0.0, "Viscous friction on the cart", "b", "N·s/m", 2, **PLANT),
    positive("rail", 2.4, "Half length of the rail", "Rail", "m", 5, **PLANT),
    non_negative(
        "restitution", 0.3, "Share of its speed that the cart keeps at a stop", "Bounce", "", 1, most=1, **PLANT
    ),
    start("x", 0.0, "Position of the cart", "x", "m", 2),
    start("phi", math.radians(170), "Angle of the pole, from hanging down", "φ", "rad", math.pi),
    start("x_dot", 0.0, "Velocity of the cart", "x′", "m/s", 5),
    start("phi_dot", 0.0, "Rate of the pole", "φ′", "rad/s", 10),
)
NUMBERS = tuple(value.name for value in VALUES if isinstance(value, Number))


def defaults(values: Values) -> dict[str, Values]:
    return {
        "map": {"x": "phi=90deg:270deg", "y": "phi_dot=-10:10", "measure": "when:cos(phi) > 0.5", "time": 5},
        "view": {"trail": 180, "plots": "phi_dot:t; control:t"},
    }


SCENE = Scene(
    "Cart-pole",
    5,
    lambda given: VALUES,
    system,
    structure,
    computed,
    defaults,
    design=design,
    uncontrolled={"controller": "none", "noise": 0, "hand": 0},
    external={"controller": "python"},
    steered="hand",
)
