"""Sines and cosines as polynomials on the graph: they vectorise, and WGSL's own may be off by 2⁻¹¹."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, reduce
from typing import Any

import mpmath
import numpy as np

from pendula.algebra.graph import Node, apply, node

REAL: dict[str, type[np.floating[Any]]] = {"f32": np.float32, "f64": np.float64}
REACH = 0.125  # of the polynomials for a small turn, in radians

# Terms for (sine, cosine) that bring the error down to rounding, by precision and reach.
_TERMS = {
    "f32": {REACH / 2: (1, 2), REACH: (1, 2), math.pi / 2: (4, 4)},
    "f64": {REACH / 2: (3, 3), REACH: (4, 4), math.pi / 2: (8, 8)},
}

EXACT = mpmath.mp.clone()
EXACT.dps = 40
_fitting = threading.Lock()  # a fit raises that precision while it runs


def fitted(f: Callable[[Any], Any], low: float, high: float, terms: int) -> list[float]:
    """The coefficients, highest power first, of a polynomial that is near f over the whole range."""
    with _fitting:
        return [float(c) for c in EXACT.chebyfit(f, [low, high], terms)]


def horner(coefficients: Iterable[float], x: Node) -> Node:
    return reduce(lambda sum, c: sum * x + c, map(node, coefficients))


def _polynomial(coefficients: list[float], x: Node) -> Node:
    """A long one as its even and odd halves, which a processor works on side by side."""
    if len(coefficients) <= 4:
        return horner(coefficients, x)
    even, odd = (horner(coefficients[::-1][first::2][::-1], x * x) for first in (0, 1))
    return even + x * odd


@cache
def _fits(precision: str, reach: float) -> list[list[float]]:
    """P and Q in sin r = r (1 + r² P(r²)) and cos r = 1 + r² Q(r²)."""

    def fit(f: Any, terms: int) -> list[float]:
        return fitted(lambda z: (f(EXACT.sqrt(z)) - 1) / z, 0, reach**2, terms)

    return list(map(fit, (EXACT.sinc, EXACT.cos), _TERMS[precision][reach]))


def _near_zero(r: Node, precision: str, reach: float, scale: float = 1.0) -> tuple[Node, Node]:
    """sin(scale·r) / scale and cos(scale·r)."""
    z = r * r
    p, q = (
        _polynomial([c * scale ** (2 * (len(fit) - i)) for i, c in enumerate(fit)], z)
        for fit in _fits(precision, reach)
    )
    return r + (r * z) * p, 1 + z * q


def turned(angle: Node, turn: Node, precision: str, reach: float) -> tuple[Node, Node]:
    """The sine and cosine of angle + turn from those of the angle. Only for |turn| < reach."""
    sine, cosine = apply("sin", angle), apply("cos", angle)
    turn_sine, turn_cosine = _near_zero(turn, precision, reach)
    return sine * turn_cosine + cosine * turn_sine, cosine * turn_cosine - sine * turn_sine


@lru_cache(maxsize=256)
def _sincos(angle: Node, precision: str) -> tuple[Node, Node]:
    """By the half angle, which needs no sign from the quadrant."""
    turns = apply("round", angle * (1 / math.tau))
    # 2π in two parts. The first has few bits, so its multiples are exact even without fused arithmetic.
    high = 6.28125 if precision == "f32" else float(np.float32(math.tau))
    low = (math.tau - high) + 2 * math.sin(math.pi)
    chord, half_cosine = _near_zero(angle - turns * high - turns * low, precision, math.pi / 2, 0.5)
    return chord * half_cosine, 1 - (0.5 * chord) * chord


def waves(precision: str) -> dict[str, Callable[..., Node]]:
    """The rules that turn sines and cosines into polynomials."""
    return {
        "sin": lambda angle: _sincos(angle, precision)[0],
        "cos": lambda angle: _sincos(angle, precision)[1],
    }
