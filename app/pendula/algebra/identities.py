"""Whether a formula is zero whatever its inputs are, as x·sin(a)·cos(a) - x·cos(a)·sin(a) is.

An analytic formula that vanishes at random inputs vanishes everywhere. So it is tried at a few,
with each part that is not analytic, such as a choice, taken for one more input.
"""

import numpy as np

from pendula.algebra.graph import ROUNDING, ZERO, Node, stacked, substituted, variable, walk
from pendula.algebra.magnitude import size_of_terms

_ANALYTIC = ("number", "rounding", "add", "mul", "div", "neg", "sin", "cos")
_TRIALS = 4
_ROUNDINGS = 16  # by which the terms may fail to cancel


def is_always_zero(formula: Node) -> bool:
    """Say whether the terms of a `formula` cancel. If in doubt, say that they do not."""
    if formula is ZERO:
        return True
    others = {part for part in walk([formula]) if part.op not in _ANALYTIC}
    leaves = [part for part in walk([formula], stop=others) if part in others]
    inputs = {leaf: variable(f"#trial {index}") for index, leaf in enumerate(leaves)}
    analytic = substituted(formula, inputs)
    random = np.random.default_rng(0)
    trials = {part.name: random.uniform(0.5, 1.5, _TRIALS) for part in inputs.values()}
    values, sizes = stacked([analytic, size_of_terms(analytic)], trials, (_TRIALS,)).T
    return bool((np.abs(values) <= _ROUNDINGS * ROUNDING.value * sizes).all())
