"""A pole on a cart on a rail with end stops.

    ● m₂       φ = 0 hangs down and φ = π is upright; the bob is at (x + l sin φ, -l cos φ).
   /           A force acts on the cart, and a torque on the pole.
[ m₁ ] → x     A controller samples the state, and its force is held until the next sample.
"""

import math
from functools import cache

from sympy import Max, Min, Piecewise, Symbol, cos, floor, pi, sin, symbols

from pendula.errors import InputError
from pendula.mechanics.linear import linearise, lqr_gain
from pendula.mechanics.scene import Scene
from pendula.mechanics.system import TICK, Body, Expression, Sampled, Stops, System, gaussian, rate
from pendula.mechanics.values import Choice, Number, Numbers, Values, gravity, non_negative, positive, start

NOISE_PERIOD = 0.01
LONGEST_DELAY = 64  # samples

x, phi, control, gust = symbols("x phi control gust")
sample_time, delay, force_limit = symbols("sample_time delay force_limit")
GAINS = symbols("#gain:4")


@cache
def system(controller: str, delay_line: int) -> System:
    m1, m2, l, g, inertia, friction, rail = symbols("m1 m2 l g inertia friction rail")
    force, torque, noise, seed, restitution = symbols("force torque noise seed restitution")
    sampled = [Sampled(NOISE_PERIOD, {gust: noise * gaussian(seed, TICK)})]
    if controller == "lqr":
        sampled += actuator(lqr(), delay_line)
    return System(
        coordinates=(x, phi),
        angles=(phi,),
        bodies=(Body(m1, (x, 0, 0)), Body(m2, (x + l * sin(phi), 0, -l * cos(phi)), inertia, phi)),
        gravity=g,
        dissipation=friction * rate(x) ** 2 / 2,
        forces={x: force + control, phi: torque + gust},
        memory={control: 0} | {name: 0 for each in sampled for name in each.update},
        sampled=sampled,
        stops=Stops(x, -rail, rail, restitution),
        columns={"control": control},
        drawn={"push": force + control, "twist": torque + gust},
    )


def lqr() -> Expression:
    lean = phi - pi - 2 * pi * floor(phi / (2 * pi))  # from upright, within ±π
    return -sum(gain * error for gain, error in zip(GAINS, (x, lean, rate(x), rate(phi)), strict=True))


def actuator(command: Expression, delay_line: int) -> list[Sampled]:
    """The command, limited, sampled, and applied `delay` later."""
    limited = Max(-force_limit, Min(force_limit, command, evaluate=False), evaluate=False)
    if not delay_line:
        return [Sampled(sample_time, {control: limited})]
    line = [Symbol(f"waiting{age}") for age in range(delay_line)]
    samples = floor(delay / sample_time + 1e-9)
    due = Piecewise(*((waiting, samples < age + 0.5) for age, waiting in enumerate(line)), evaluate=False)
    return [
        Sampled(sample_time, dict(zip(line, [limited, *line], strict=False))),
        Sampled(sample_time, {control: due}, phase=Max(0, delay - samples * sample_time, evaluate=False)),
    ]


def structure(values: Values) -> tuple[str, int]:
    samples = values["delay"] / values["sample_time"] + 1e-9
    if samples >= LONGEST_DELAY + 1:
        raise InputError(f"delay: the limit is {LONGEST_DELAY} times sample_time.")
    return values["controller"], 0 if values["delay"] == 0 else 9 if samples < 9 else LONGEST_DELAY + 1


def computed(values: Values) -> dict[str, float]:
    structure(values)
    if abs(values["x"]) > values["rail"]:
        raise InputError(f"x: {values['x']:g} is off the rail, whose half length is {values['rail']:g} m.")
    if values["controller"] == "none":
        return {}
    upright = {**values, "phi": math.pi, "x_dot": 0, "phi_dot": 0, "control": 0, "gust": 0, "force": 0, "torque": 0}
    gain = lqr_gain(*linearise(system("none", 0), upright, ["force"]), values["lqr_q"], values["lqr_r"])
    return {symbol.name: float(each) for symbol, each in zip(GAINS, gain, strict=True)}


VALUES = (
    Choice("controller", "lqr", "What drives the cart", label="Controller", options=("lqr", "none")),
    gravity(),
    positive("m1", 1.0, "Mass of the cart", "m₁", "kg", 5),
    positive("m2", 0.1, "Mass of the bob", "m₂", "kg", 1),
    positive("l", 0.5, "Length of the pole", "l", "m", 2),
    Number("force", 0.0, "Constant force on the cart", label="F", unit="N", slider=(-5, 5), group="Inputs"),
    Number("torque", 0.0, "Constant torque on the pole", label="τ", unit="N·m", slider=(-0.5, 0.5), group="Inputs"),
    non_negative("noise", 0.05, "Deviation of a Gaussian torque, held for 0.01 s", "Noise", "N·m", 0.3, group="Inputs"),
    Number("seed", 0, "Seed of that torque", label="Seed", least=0, most=2**32 - 1, whole=True, group="Inputs"),
    Numbers(
        "lqr_q",
        (10.0, 100.0, 1.0, 1.0),
        "LQR weights on x, phi and their rates",
        label="Q",
        count=4,
        least=0,
        group="Control",
    ),
    Number("lqr_r", 1.0, "LQR weight on the force", label="R", above=0, group="Control"),
    non_negative("force_limit", 10.0, "Limit on the controller's force", "Limit", "N", 50, group="Control"),
    Number(
        "sample_time",
        0.01,
        "Time between the controller's samples",
        label="Sample",
        unit="s",
        least=1e-6,
        group="Control",
    ),
    Number("delay", 0.0, "Time before a sample's force acts", label="Delay", unit="s", least=0, group="Control"),
    non_negative("inertia", 0.0, "Inertia of the pole about the bob", "I", "kg·m²", 0.1, group="Plant"),
    non_negative("friction", 0.0, "Viscous friction on the cart", "b", "N·s/m", 2, group="Plant"),
    positive("rail", 2.4, "Half length of the rail", "Rail", "m", 5, group="Plant"),
    non_negative(
        "restitution",
        0.3,
        "Share of its speed that the cart keeps at an end stop",
        "Bounce",
        "",
        1,
        most=1,
        group="Plant",
    ),
    start("x", 0.0, "Position of the cart", "x", "m", 2),
    start("phi", math.radians(170), "Angle of the pole, from hanging down", "φ", "rad", math.pi),
    start("x_dot", 0.0, "Velocity of the cart", "x′", "m/s", 5),
    start("phi_dot", 0.0, "Rate of the pole", "φ′", "rad/s", 10),
)


def defaults(values: Values) -> dict[str, Values]:
    return {
        "map": {"x": "phi=90deg:270deg", "y": "phi_dot=-10:10", "measure": "when:cos(phi) > 0.5", "time": 5},
        "view": {"trail": 180, "plots": "phi_dot:t; control:t"},
    }


SCENE = Scene("Cart-pole", 5, lambda given: VALUES, system, structure, computed, defaults)
