"""Poles, in order and in words. A pole s is the rate of a motion that goes as exp(s t), in 1/s."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEGLIGIBLE = 1e-7  # of the largest pole. Rounding splits a double pole at zero by about this much.
NEGLIGIBLE_DAMPING = 1e-5  # a lower damping ratio is not mentioned
NEGLIGIBLE_PHASE = 1e-3  # radians


def pole_order(poles: NDArray[Any]) -> NDArray[np.intp]:
    """Give the indices that sort `poles` by frequency, then by real part, and then by sign."""
    return np.lexsort((poles.imag, poles.real, np.abs(poles.imag)))


def poles_text(poles: Iterable[complex]) -> str:
    """Write `poles` as a list, in which a conjugate pair appears once: "0, −1 ± 2i"."""
    poles = list(poles)
    negligible = NEGLIGIBLE * max(map(abs, poles), default=0)
    texts = []
    for pole in poles:
        if not pole.imag >= -negligible:
            continue
        real = f"{pole.real:.4g}" if abs(pole.real) > negligible else "0"
        if pole.imag <= negligible:
            texts.append(real)
        elif real == "0":
            texts.append(f"±{pole.imag:.4g}i")
        else:
            texts.append(f"{real} ± {pole.imag:.4g}i")
    return _with_minus_signs(", ".join(texts))


def mode_text(pole: complex) -> str:
    """Describe the mode with this `pole`: its frequency and period, and its growth or decay."""
    verb = "grows" if pole.real > 0 else "dies away"
    trend = f"{verb} at {abs(pole.real):.4g} /s"
    if pole.imag <= NEGLIGIBLE * abs(pole):
        return trend.capitalize()
    oscillation = f"{pole.imag:.5g} rad/s, period {math.tau / pole.imag:.4g} s"
    if abs(pole.real) > NEGLIGIBLE_DAMPING * abs(pole):
        return f"{oscillation}, {trend}"
    return oscillation


def part_text(part: complex, digits: int) -> str:
    """Write a variable's amplitude in a mode, with its phase unless that is 0° or 180°.

    Args:
        part: The complex amplitude.
        digits: How many significant digits to give.
    """
    if abs(part.imag) <= NEGLIGIBLE_PHASE * abs(part):
        return _with_minus_signs(f"{part.real:.{digits}g}")
    return _with_minus_signs(f"{abs(part):.{digits}g} at {np.angle(part, deg=True):.0f}°")


def freedom_text(count: int) -> str:
    """Write a `count` of degrees of freedom in words."""
    if count == 1:
        return "1 degree of freedom"
    return f"{count} degrees of freedom"


def _with_minus_signs(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
