"""The values that follow a map's axes, as formulas from which each pixel computes its own."""

import math
from collections.abc import Collection

from pendula.algebra.graph import ONE, Node, apply, substitute, variable
from pendula.dynamics.constraints.map_starts import AxisFollowers
from pendula.experiment.experiment import Experiment
from pendula.model.formulas import names_of
from pendula.model.values import Number

# Before the name of a value as it was given. Under its own name, a start value is a pixel's state.
GIVEN = "#given "


def axis_followers(
    experiment: Experiment, axes: Collection[str]
) -> tuple[AxisFollowers, dict[str, float]]:
    """Find what follows the `axes` of an `experiment`'s map, which are the names of two values.

    Returns:
        The followers, and the constants that their formulas use, by name.
    """
    moved = experiment.followers.moved_by(axes)
    others = sorted(names_of(moved.values()).difference(axes))
    moved = substitute(moved, {variable(name): variable(GIVEN + name) for name in others})
    constants = {GIVEN + name: experiment.values[name] for name in others}

    are_allowed = ONE
    for name, formula in moved.items():
        declared = experiment.declared[name]
        assert isinstance(declared, Number)
        are_allowed &= _is_allowed(formula, declared)
    formulas = tuple((variable(name), formula) for name, formula in moved.items())
    return AxisFollowers(formulas, are_allowed), constants


def _is_allowed(formula: Node, declared: Number) -> Node:
    """Make the condition that a formula is finite, and within a declaration's limits."""
    is_allowed = apply("within", formula, math.inf)
    if declared.above > -math.inf:
        is_allowed &= formula > declared.above
    if declared.least > -math.inf:
        is_allowed &= ~(formula < declared.least)
    if declared.most < math.inf:
        is_allowed &= ~(formula > declared.most)
    return is_allowed
