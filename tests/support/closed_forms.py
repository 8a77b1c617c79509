"""Textbook equations of motion, to hold the generated ones against. Each takes values by name."""

from numpy import cos, sin


def double_pendulum(theta1, theta2, theta1_dot, theta2_dot, m1, m2, l1, l2, g, **_):
    gap, spin1, spin2 = theta1 - theta2, theta1_dot**2, theta2_dot**2
    d = 2 * m1 + m2 - m2 * cos(2 * gap)
    upper = -g * (2 * m1 + m2) * sin(theta1) - m2 * g * sin(theta1 - 2 * theta2)
    upper -= 2 * m2 * sin(gap) * (spin2 * l2 + spin1 * l1 * cos(gap))
    lower = (
        2
        * sin(gap)
        * (spin1 * l1 * (m1 + m2) + g * (m1 + m2) * cos(theta1) + spin2 * l2 * m2 * cos(gap))
    )
    return upper / (l1 * d), lower / (l2 * d)


def cart_pole(phi, phi_dot, m1, m2, l, g, force, torque, **_):
    d = m1 + m2 * sin(phi) ** 2
    cart = force - torque * cos(phi) / l + m2 * sin(phi) * (g * cos(phi) + l * phi_dot**2)
    pole = (m1 + m2) * (torque / (m2 * l) - g * sin(phi)) - cos(phi) * (
        force + m2 * l * phi_dot**2 * sin(phi)
    )
    return cart / d, pole / (l * d)


def landscape(x, y, x_dot, y_dot, a, b, m, g, **_):
    """The accelerations and the normal force on 0.2 (x² + y²) + a sin(bx) cos(by)."""
    fx, fy = 0.4 * x + a * b * cos(b * x) * cos(b * y), 0.4 * y - a * b * sin(b * x) * sin(b * y)
    fxx = fyy = 0.4 - a * b**2 * sin(b * x) * cos(b * y)
    fxy = -a * b**2 * cos(b * x) * sin(b * y)
    stretch = 1 + fx**2 + fy**2
    multiplier = m * (g + x_dot**2 * fxx + 2 * x_dot * y_dot * fxy + y_dot**2 * fyy) / stretch
    return -multiplier * fx / m, -multiplier * fy / m, multiplier * stretch**0.5
