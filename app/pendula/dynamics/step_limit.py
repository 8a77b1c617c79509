"""How short a step must be to see what is in the formulas.

An error estimate knows only the places that a step samples, and would pass over a narrow pulse or
barrier between them. So for each function g(u) in the formulas that has such features, a step h
may change the argument by no more than its room: |du/dt| · h ≤ room(u).
"""

from collections.abc import Iterable, Mapping

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, ZERO, Node, dependents, walk, where

MAX_PHASE_STEP = 1.5  # radians, of any sine or cosine in one step
MAX_DIVISOR_STEP = 0.7  # as a fraction of the divisor
_STEEP_NEAR_ZERO = ("exp", "tanh", "erf", "cosh", "sinh", "atan")
_WATCHED = ("sin", "cos", "div", *_STEEP_NEAR_ZERO)


def inverse_step_limit(
    formulas: Iterable[Node], rates: Mapping[Node, Node], divisor: Node = ONE
) -> Node:
    """Give one over the longest safe step, which is 0 if there is no limit.

    A safe step cannot pass over a feature, such as a narrow pulse or barrier. So the argument of
    each sine, exp, tanh and the like, and each divisor, may change only so far in it.

    Args:
        formulas: Those whose features a step must not pass over.
        rates: The rate of each variable that changes, and of the time.
        divisor: One more formula, which a step must not take all the way to zero.
    """
    formulas = list(formulas)
    varying = dependents(formulas, rates)
    (divisor_rate,) = differential([divisor], rates)
    limits = [abs(divisor_rate / divisor)]
    calls = [part for part in walk(formulas) if part.op in _WATCHED and part.args[-1] in varying]
    argument_rates = differential([call.args[-1] for call in calls], rates)
    for call, rate in zip(calls, argument_rates, strict=True):
        room = _room(call)
        limits.append(abs(rate) * (1 / room))
        if call.op in _STEEP_NEAR_ZERO:  # its argument may be still now, and yet soon reach zero
            (acceleration,) = differential([rate], rates)
            limits.append((abs(acceleration) * (0.5 / room)) ** 0.5)
    greatest = ZERO
    for limit in dict.fromkeys(limits):
        greatest = where(limit > greatest, limit, greatest)  # so that NaN sets no limit
    return greatest


def _room(call: Node) -> Node | float:
    """Give how far a function's last argument may change in a step, short of where it is steep."""
    if call.op in ("sin", "cos"):
        return MAX_PHASE_STEP
    distance_to_zero = abs(call.args[-1])
    if call.op == "div":
        return MAX_DIVISOR_STEP * distance_to_zero
    return 1 + 0.5 * distance_to_zero
