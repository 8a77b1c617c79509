"""Poles, in order and in words."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FAINTEST = 1e-7  # of the largest pole. Rounding splits a double pole at zero by about this much.


def pole_order(poles: NDArray[Any]) -> NDArray[np.intp]:
    return np.lexsort((poles.imag, poles.real, np.abs(poles.imag)))


def poles_text(poles: Iterable[complex]) -> str:
    """A pair is written once."""
    poles, texts = list(poles), []
    faintest = FAINTEST * max(map(abs, poles), default=0)
    for pole in poles:
        real = f"{pole.real:.4g}" if abs(pole.real) > faintest else "0"
        if pole.imag >= -faintest:
            pair = f"±{pole.imag:.4g}i" if real == "0" else f"{real} ± {pole.imag:.4g}i"
            texts.append(pair if pole.imag > faintest else real)
    return ", ".join(texts).replace("-", "−")


def mode_text(pole: complex) -> str:
    trend = f"{'grows' if pole.real > 0 else 'dies away'} at {abs(pole.real):.4g} /s"
    if pole.imag <= FAINTEST * abs(pole):
        return trend.capitalize()
    swing = f"{pole.imag:.5g} rad/s, period {math.tau / pole.imag:.4g} s"
    return f"{swing}, {trend}" if abs(pole.real) > 1e-5 * abs(pole) else swing


def part_text(part: complex, digits: int) -> str:
    """A coordinate's part in a mode, with its phase if it is out of step."""
    is_real = abs(part.imag) <= 1e-3 * abs(part)
    text = (
        f"{part.real:.{digits}g}"
        if is_real
        else f"{abs(part):.{digits}g} at {np.angle(part, deg=True):.0f}°"
    )
    return text.replace("-", "−")


def freedom_text(count: int) -> str:
    return f"{count} degree{'s' * (count != 1)} of freedom"
