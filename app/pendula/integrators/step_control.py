"""How long an adaptive step may be: the one rule for runs, ensembles and maps.

A pair estimates a step's error twice, to a high order and a low one. Each variable's estimates are taken as shares of
its size, and they are combined as in Dormand and Prince's DOP853. The next step grows as error^(-1/order).

These work on the graph's nodes, and through step_control_numba.py on floats.
"""

from typing import Any

from pendula.algebra.graph import apply, where

SAFETY = 0.8  # of the step that the error estimate allows
LEAST_GROWTH, MOST_GROWTH = 0.2, 5.0  # from one step to the next
MOVES_IN_A_SIZE = (
    4  # a variable's size, of which the tolerance is a share, is at least so many of its steps
)
# A variable that has died away may grow again, so its size is at most this many times its value. That holds only
# while its error estimates look smooth, the higher being such a share of the lower: rounding makes them alike.
FADED, SMOOTH = 1000, 0.05
# A motion has blown up once its features are this much briefer than its own time, for so many steps in a row.
# Under a controller it happens sooner, since the samples cannot follow such a motion.
WILD, WILD_UNDER_CONTROL, MOST_WILD_STEPS = 1e6, 1e4, 1000


def root(value: Any) -> Any:
    return apply("sqrt", value)


def least(a: Any, b: Any) -> Any:
    """The second, if the first is NaN."""
    return where(a < b, a, b)


def most(a: Any, b: Any) -> Any:
    """The second, if the first is NaN."""
    return where(a > b, a, b)


def grown_size(size: Any, move: Any) -> Any:
    return most(MOVES_IN_A_SIZE * abs(move), size)


def judged_size(size: Any, value: Any, move: Any, high: Any, low: Any, floor: Any) -> Any:
    """The size of which this step's error is a share. It fades with the value, but not below the floor."""
    has_faded = (abs(high) < SMOOTH * abs(low)) & (abs(move) < abs(value))
    return where(has_faded, least(most(floor, FADED * abs(value)), size), size)


def combined_error(
    high_squares: Any, low_squares: Any, count: int, tolerance: Any, tiny: Any
) -> Any:
    """As a share of what is allowed, from the sums of the squared shares of so many variables."""
    return high_squares / (root((high_squares + 0.01 * low_squares) * count + tiny) * tolerance)


def growth(error: Any, order: int) -> Any:
    """The next step's length over this one's. It is the least if the error is NaN."""
    if (
        order > 4
    ):  # square roots are far quicker than a power, and a root that is too high is only cautious
        error = root(error)
    return least(most(SAFETY / root(root(error)), LEAST_GROWTH), MOST_GROWTH)
