"""Write chaotic_paths.json: the unit double pendulum from rest, by Taylor series in 40-digit arithmetic.

With s and c the sine and cosine of θ₁ - θ₂, the equations are

    2 θ₁″ + c θ₂″ = -s ω₂² - 2 g sin θ₁          c θ₁″ + θ₂″ = s ω₁² - g sin θ₂

A step's last terms are below 1e-30. Chaos magnifies that by some 1e24 in 40 s, which leaves the stored digits true.
"""

import json
import math
from pathlib import Path

from mpmath import cos, fdot, mp, mpf, polyval, sin

mp.dps = 40
ORDER, TOLERANCE, G = 30, 1e-30, mpf(9.81)  # the very float that the product is given
STARTS = [(120, 120), (170, -30), (100, 150), (135, 45)]  # degrees
ROWS_A_SECOND, SECONDS = 10, 40


def last_of_product(a, b):
    return fdot(a, reversed(b))


def series(state):
    theta1, theta2, omega1, omega2 = result = [[each] for each in state]
    angles = (state[0], state[1], state[0] - state[1])
    sines, cosines = [[sin(each)] for each in angles], [[cos(each)] for each in angles]
    s, c = sines[2], cosines[2]
    gap_rate, squares1, squares2, alpha1, alpha2 = [], [], [], [], []
    for k in range(1, ORDER + 1):
        squares1.append(last_of_product(omega1, omega1))
        squares2.append(last_of_product(omega2, omega2))
        upper = (
            -last_of_product(s, squares2) - 2 * G * sines[0][-1] - last_of_product(c[1:], alpha2)
        )
        lower = last_of_product(s, squares1) - G * sines[1][-1] - last_of_product(c[1:], alpha1)
        alpha1.append((upper - c[0] * lower) / (2 - c[0] ** 2))
        alpha2.append(lower - c[0] * alpha1[-1])
        gap_rate.append(omega1[-1] - omega2[-1])
        for rate, sine, cosine in zip((omega1, omega2, gap_rate), sines, cosines, strict=True):
            rise, fall = last_of_product(rate, cosine), last_of_product(rate, sine)
            sine.append(rise / k)
            cosine.append(-fall / k)
        for terms, rate in ((theta1, omega1), (theta2, omega2), (omega1, alpha1), (omega2, alpha2)):
            terms.append(rate[-1] / k)
    return result


def path(degrees):
    now, state, rows = mpf(0), [mpf(math.radians(each)) for each in (*degrees, 0, 0)], []
    while len(rows) <= ROWS_A_SECOND * SECONDS:
        terms = series(state)
        step = min(
            (TOLERANCE / max(abs(each[k]) for each in terms)) ** (1 / k) for k in (ORDER - 1, ORDER)
        )
        while (ahead := mpf(len(rows)) / ROWS_A_SECOND - now) < step:
            rows.append([round(float(polyval(each[::-1], ahead)), 4) for each in terms[:2]])
        now, state = now + step, [polyval(each[::-1], step) for each in terms]
    theta1, theta2 = zip(*rows, strict=True)
    return {"degrees": degrees, "every": 1 / ROWS_A_SECOND, "theta1": theta1, "theta2": theta2}


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(path(start), separators=(",", ":")) for start in STARTS)
    Path(__file__).with_name("chaotic_paths.json").write_text(f"[\n{lines}\n]\n", "utf-8")
