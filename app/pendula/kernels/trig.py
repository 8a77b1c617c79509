"""Sines and cosines as polynomials on the graph: they vectorise, and WGSL's own may be off by 2⁻¹¹."""

import math
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from typing import Any

import mpmath
import numpy as np

from pendula.mechanics.graph import Key, Node, apply, dependents, node, walk

REAL: dict[str, type[np.floating[Any]]] = {"f32": np.float32, "f64": np.float64}
REACH = 0.125  # of the polynomials for a small turn, in radians

# Terms for (sine, cosine) that bring the error down to rounding, by precision and reach.
_TERMS = {
    "f32": {REACH / 2: (1, 2), REACH: (1, 2), math.pi / 2: (4, 4)},
    "f64": {REACH / 2: (3, 3), REACH: (4, 4), math.pi / 2: (8, 8)},
}


@cache
def _fits(precision: str, reach: float) -> list[list[float]]:
    """P and Q, highest power first, in sin r = r (1 + r² P(r²)) and cos r = 1 + r² Q(r²)."""
    exact = mpmath.mp.clone()
    exact.dps = 30

    def fit(f: Any, terms: int) -> list[float]:
        return [float(c) for c in exact.chebyfit(lambda z: (f(exact.sqrt(z)) - 1) / z, [0, reach**2], terms)]

    return list(map(fit, (exact.sinc, exact.cos), _TERMS[precision][reach]))


def _near_zero(r: Node, precision: str, reach: float, scale: float = 1.0) -> tuple[Node, Node]:
    """sin(scale·r) / scale and cos(scale·r)."""
    z = r * r
    p, q = (
        reduce(lambda sum, c: sum * z + c, (node(c * scale ** (2 * (len(fit) - i))) for i, c in enumerate(fit)))
        for fit in _fits(precision, reach)
    )
    return r + (r * z) * p, 1 + z * q


def turned(angle: Node, turn: Node, precision: str, reach: float) -> tuple[Node, Node]:
    """The sine and cosine of angle + turn from those of the angle. Only for |turn| < reach."""
    sine, cosine = apply("sin", angle), apply("cos", angle)
    turn_sine, turn_cosine = _near_zero(turn, precision, reach)
    return sine * turn_cosine + cosine * turn_sine, cosine * turn_cosine - sine * turn_sine


def _sincos(angle: Node, precision: str) -> tuple[Node, Node]:
    """By the half angle, which needs no sign from the quadrant."""
    turns = apply("round", angle * (1 / math.tau))
    # 2π in two parts. The first has few bits, so its multiples are exact even without fused arithmetic.
    high = 6.28125 if precision == "f32" else float(np.float32(math.tau))
    low = (math.tau - high) + 2 * math.sin(math.pi)
    chord, half_cosine = _near_zero(angle - turns * high - turns * low, precision, math.pi / 2, 0.5)
    return chord * half_cosine, 1 - (0.5 * chord) * chord


def with_polynomials(outputs: Mapping[Key, Node], slots: Iterable[Node], precision: str) -> dict[Key, Node]:
    """The outputs with a polynomial for each sine and cosine that changes with the slots."""
    varying = dependents(outputs.values(), slots)
    new: dict[Node, Node] = {}
    for each in walk(outputs.values()):
        if each.args and each in varying:
            args = [new.get(arg, arg) for arg in each.args]
            is_wave = each.op in ("sin", "cos")
            new[each] = _sincos(args[0], precision)[each.op == "cos"] if is_wave else apply(each.op, *args)
    return {key: new.get(output, output) for key, output in outputs.items()}
