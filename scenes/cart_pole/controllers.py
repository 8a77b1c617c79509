"""What the cart can be told to do, as expressions, so that maps, twins and tangent equations get it too."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

from sympy import Max, Piecewise, Symbol, cos, floor, pi, sin, sqrt, symbols, tanh

from pendula.algebra.formula import read_formula
from pendula.errors import InputError, within
from pendula.mechanics.system import Expression, Sampled, clipped, if_within, rate

x, phi, control, integral, command = symbols("x phi control integral command")
sample_time, delay, force_limit = symbols("sample_time delay force_limit")
lean = phi - pi - 2 * pi * floor(phi / (2 * pi))  # from upright, within ±π
GAINS = symbols("#gain:4")
# The plant as the controller knows it. These stay the experiment's where a map varies the real ones.
MODEL = {name: Symbol(f"#model {name}") for name in ("m1", "m2", "l", "g", "inertia")}


class Law(NamedTuple):
    force: Expression
    memory: dict[Symbol, Expression]  # what it updates at each sample


def lqr() -> Law:
    return Law(-sum(gain * error for gain, error in zip(GAINS, (x, lean, rate(x), rate(phi)), strict=True)), {})


def pid() -> Law:
    """On the lean, less a lean towards the middle of the rail, without which the cart would wander off."""
    kp, ki, kd, kx, kv = symbols("kp ki kd kx kv")
    error = lean - kx * x - kv * rate(x)
    force = -(kp * error + ki * integral + kd * rate(phi))
    # No winding up while the force is at its limit.
    return Law(force, {integral: if_within(force, force_limit, integral + error * sample_time, integral)})


def swing_up() -> Law:
    """Åström and Furuta's energy control, with a pull to the middle. Near the top, LQR takes over.

    Its constants have no units, and were found by a search over poles of 0.3 to 1 m and bobs of 0.05 to 0.3 kg.
    """
    m1, m2, l, g, inertia = MODEL.values()
    swinging = m2 * l**2 + inertia
    natural = sqrt(m2 * g * l / swinging)  # rad/s
    surplus = (rate(phi) / natural) ** 2 / 2 - cos(phi) - 1  # the pole's energy above rest at the top, in m₂gl
    # dE/dt = -m₂ l ẍ φ̇ cos φ. The offset starts a pole that hangs quite still.
    pump = tanh(5 * surplus) * tanh(8 * (rate(phi) / natural + 0.02) * cos(phi))
    strongest = clipped(0.4 * g, 0.8 * force_limit / (m1 + m2))
    wanted = strongest * pump - natural * (natural * x + rate(x)) / 4
    # The force that gives the cart that acceleration.
    turning = -m2 * l * (g * sin(phi) + wanted * cos(phi)) / swinging
    force = (m1 + m2) * wanted + m2 * l * (turning * cos(phi) - rate(phi) ** 2 * sin(phi))
    falling = lean + rate(phi) / natural  # zero on the way that ends at rest on top
    return Law(if_within(lean, 0.9, if_within(falling, 0.7, lqr().force, force), force), {})


@lru_cache(maxsize=32)
def formula(text: str, names: Collection[str]) -> Law:
    with within("control_formula"):
        if not text:
            raise InputError("it is empty. Write the force, such as -40*lean - 8*phi_dot + x + 2*x_dot.")
        return Law(read_formula(text, ["t", "lean", *names], meanings={"lean": lean}), {})


LAWS: dict[str, Callable[[], Law]] = {"lqr": lqr, "pid": pid, "swing-up": swing_up, "python": lambda: Law(command, {})}


def actuator(law: Law, delay_line: int) -> list[Sampled]:
    """The law's force, limited, sampled, and applied `delay` later."""
    limited = clipped(law.force, force_limit)
    if not delay_line:
        return [Sampled(sample_time, {control: limited, **law.memory})]
    line = [Symbol(f"waiting{age}") for age in range(delay_line)]
    samples = floor(delay / sample_time + 1e-9)
    due = Piecewise(*((waiting, samples < age + 0.5) for age, waiting in enumerate(line)), evaluate=False)
    return [
        Sampled(sample_time, dict(zip(line, [limited, *line], strict=False)) | law.memory),
        Sampled(sample_time, {control: due}, phase=Max(0, delay - samples * sample_time, evaluate=False)),
    ]
