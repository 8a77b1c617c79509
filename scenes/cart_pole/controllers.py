"""The cart-pole's own controllers, as expressions, so that maps, twins and tangent equations get it too."""

from sympy import Symbol, cos, floor, pi, sin, sqrt, symbols, tanh

from pendula.algebra.graph import Node, where
from pendula.algebra.translate import translate
from pendula.control.actuator import Law
from pendula.model.system import clipped, if_within, rate

x, phi, integral, sample_time, force_limit = symbols("x phi integral sample_time force_limit")
lean = phi - pi - 2 * pi * floor(phi / (2 * pi))  # from upright, within ±π
# The plant as the controller knows it. These stay the experiment's where a map varies the real ones.
MODEL = {name: Symbol(f"#model {name}") for name in ("m1", "m2", "l", "g", "inertia")}


def pid() -> Law:
    """On the lean, less a lean towards the middle of the rail, without which the cart would wander off."""
    kp, ki, kd, kx, kv = symbols("kp ki kd kx kv")
    error = lean - kx * x - kv * rate(x)
    force = -(kp * error + ki * integral + kd * rate(phi))
    # No winding up while the force is at its limit.
    summed = if_within(force, force_limit, integral + error * sample_time, integral)
    return Law((translate(force),), ((translate(integral), translate(summed)),))


def swing_up(balancing: Node) -> Law:
    """Åström and Furuta's energy control, with a pull to the middle. Near the top, LQR's force takes over.

    Its constants have no units, and were found by a search over poles of 0.3 to 1 m and bobs of 0.05 to 0.3 kg.
    """
    m1, m2, l, g, inertia = MODEL.values()
    swinging = m2 * l**2 + inertia
    natural = sqrt(m2 * g * l / swinging)  # rad/s
    surplus = (
        (rate(phi) / natural) ** 2 / 2 - cos(phi) - 1
    )  # the pole's energy above rest at the top, in m₂gl
    # dE/dt = -m₂ l ẍ φ̇ cos φ. The offset starts a pole that hangs quite still.
    pump = tanh(5 * surplus) * tanh(8 * (rate(phi) / natural + 0.02) * cos(phi))
    strongest = clipped(0.4 * g, 0.8 * force_limit / (m1 + m2))
    wanted = strongest * pump - natural * (natural * x + rate(x)) / 4
    # The force that gives the cart that acceleration.
    turning = -m2 * l * (g * sin(phi) + wanted * cos(phi)) / swinging
    force = (m1 + m2) * wanted + m2 * l * (turning * cos(phi) - rate(phi) ** 2 * sin(phi))
    falling = lean + rate(phi) / natural  # zero on the way that ends at rest on top
    is_near = (abs(translate(lean)) < 0.9) & (abs(translate(falling)) < 0.7)
    return Law((where(is_near, balancing, translate(force)),))
