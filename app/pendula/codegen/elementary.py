"""The functions of formulas, from arithmetic alone, for WGSL.

WGSL has none of them in f64. In f32 its specification lets the arc functions be off by thousands of units in the
last place, lets `tanh` overflow, and leaves `pow` of a negative number, and all else outside a domain, undefined.
These are good to a few units, give NaN outside their domains as C does, and are odd or even to the bit.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from pendula.algebra.graph import ONE, ZERO, Node, apply, where
from pendula.codegen.trig import EXACT, fitted, horner

LN2, TAN_PI_8 = math.log(2), math.sqrt(2) - 1
LARGEST_POWER = {"f32": 88, "f64": 709}  # of e
HUGE = 1e17  # beside which 1 is nothing, and whose square fits an f32
_TERMS = {
    "f32": (6, 4, 5),
    "f64": (12, 8, 12),
}  # for exp, log and atan, to bring the error down to rounding
_ERF = {
    "f32": (7, 6, 4.0),
    "f64": (12, 16, 6.0),
}  # terms below 1 and above it, and from where erf rounds to 1


def _signed(size: Node, like: Node) -> Node:
    return where(like < 0, -size, size)


def _sqrt(x: Node) -> Node:
    return where(x < 0, math.nan, apply("sqrt", x))


class _Functions:
    def __init__(self, precision: str) -> None:
        self._precision = precision
        self._largest, (exp, log, atan) = LARGEST_POWER[precision], _TERMS[precision]
        # ln 2 in two parts. The first has few bits, so its multiples are exact.
        self._ln2_high = 0.693359375 if precision == "f32" else float(np.float32(LN2))
        self._ln2_low = float(EXACT.ln2 - self._ln2_high)
        self._exp = fitted(lambda r: (EXACT.expm1(r) - r) / r**2, -LN2 / 2, LN2 / 2, exp)
        self._atanh = fitted(lambda z: (EXACT.atanh(z**0.5) / z**0.5 - 1) / z, 0, TAN_PI_8**4, log)
        self._atan = fitted(lambda z: (EXACT.atan(z**0.5) / z**0.5 - 1) / z, 0, TAN_PI_8**2, atan)

    @cached_property
    def _erf(self) -> tuple[list[float], list[float]]:
        """P and Q in erf x = x + x P(x²) and erfc x = exp(−x²) Q((x − 2)/(x + 2)). They are slow to fit, and rare."""

        def tail(u: float) -> object:
            x = 2 * (1 + u) / (1 - u)
            return EXACT.erfc(x) * EXACT.exp(x * x)

        near, far, end = _ERF[self._precision]
        return (
            fitted(lambda z: EXACT.erf(z**0.5) / z**0.5 - 1, 0, 1, near),
            fitted(tail, -1 / 3, (end - 2) / (end + 2), far),
        )

    def _exp_less(self, x: Node, less: float) -> Node:
        """exp(x) − less, for 0 or 1."""
        doublings = apply("round", x * (1 / LN2))
        r, scale = (
            x - doublings * self._ln2_high - doublings * self._ln2_low,
            apply("two_to", doublings),
        )
        value = scale * (r + r * r * horner(self._exp, r)) + (scale - less)
        return where(apply("within", x, self._largest), value, where(x < 0, -less, x * math.inf))

    def _log(self, x: Node, less_one: Node) -> Node:
        """Near 1, x − 1 may be known better than x."""
        fraction, exponent = apply("fraction", x), apply("exponent", x)
        low, near = fraction < math.sqrt(0.5), apply("within", less_one, 0.29)
        over = where(near, less_one, where(low, 2 * fraction, fraction) - 1)
        doublings = where(near, 0, where(low, exponent - 1, exponent))
        s = over / (2 + over)
        value = doublings * LN2 + 2 * (s + s * (s * s) * horner(self._atanh, s * s))
        edge = where(x > 0, x, where(apply("equal", x, 0), -math.inf, math.nan))
        return where((x > 0) & apply("within", x, math.inf), value, edge)

    def _log1p(self, x: Node) -> Node:
        return self._log(1 + x, x)

    def exp(self, x: Node) -> Node:
        return self._exp_less(x, 0)

    def log(self, x: Node) -> Node:
        return self._log(x, x - 1)

    def pow(self, base: Node, power: Node) -> Node:
        size = where(apply("equal", power, 0), 1, self.exp(power * self.log(abs(base))))
        is_whole, is_even = (
            apply("equal", apply("floor", each), each) for each in (power, 0.5 * power)
        )
        return where(base < 0, where(is_even, size, where(is_whole, -size, math.nan)), size)

    def sinh(self, x: Node) -> Node:
        grown = self._exp_less(abs(x), 1)
        return _signed(0.5 * (grown + where(grown > HUGE, 1, grown / (grown + 1))), x)

    def cosh(self, x: Node) -> Node:
        grown = self.exp(abs(x))
        return 0.5 * (grown + 1 / grown)

    def tanh(self, x: Node) -> Node:
        shrunk = self._exp_less(-2 * abs(x), 1)
        return _signed(-shrunk / (shrunk + 2), x)

    def asinh(self, x: Node) -> Node:
        size, is_huge = abs(x), abs(x) > HUGE
        over = where(is_huge, size, size + x * x / (1 + apply("sqrt", 1 + x * x)))
        return _signed(self._log1p(over) + where(is_huge, LN2, 0), x)

    def acosh(self, x: Node) -> Node:
        over = where(x > HUGE, x, (x - 1) + apply("sqrt", (x - 1) * (x + 1)))
        return where(x < 1, math.nan, self._log1p(over) + where(x > HUGE, LN2, 0))

    def atanh(self, x: Node) -> Node:
        return _signed(where(abs(x) > 1, math.nan, 0.5 * self._log1p(2 * abs(x) / (1 - abs(x)))), x)

    def erf(self, x: Node) -> Node:
        (near, far), end = self._erf, _ERF[self._precision][2]
        size = where(abs(x) > end, end, abs(x))
        tail = self.exp(-size * size) * horner(far, (size - 2) / (size + 2))
        return _signed(where(size < 1, size + size * horner(near, size * size), 1 - tail), x)

    def atan2(self, y: Node, x: Node) -> Node:
        is_steep = abs(y) > abs(x)
        small, large = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
        is_diagonal = small > TAN_PI_8 * large  # and so measured from the diagonal
        t = where(is_diagonal, small - large, small) / where(is_diagonal, small + large, large)
        angle = where(is_diagonal, math.pi / 4, 0) + (t + t * (t * t) * horner(self._atan, t * t))
        angle = where(
            apply("equal", small + large, 0), ZERO, where(is_steep, math.pi / 2 - angle, angle)
        )
        return _signed(where(x < 0, math.pi - angle, angle), y)

    def atan(self, x: Node) -> Node:
        return self.atan2(x, ONE)

    def asin(self, x: Node) -> Node:
        return self.atan2(x, _sqrt((1 - abs(x)) * (1 + abs(x))))

    def acos(self, x: Node) -> Node:
        return self.atan2(_sqrt((1 - abs(x)) * (1 + abs(x))), x)


@cache
def elementary(precision: str) -> dict[str, Callable[..., Node]]:
    """The rules that leave only what WGSL defines well."""
    functions = _Functions(precision)
    rules = {
        name: getattr(functions, name) for name in vars(_Functions) if not name.startswith("_")
    } | {"sqrt": _sqrt}
    if (
        precision == "f64"
    ):  # Mesa rounds negative halves the wrong way, which would spoil a mirror image
        rules["round"] = lambda x: _signed(apply("round", abs(x)), x)
    return rules
