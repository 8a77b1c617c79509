"""How large a formula typically is, given how large its inputs are.

Sizes pass through the graph as units do: those of a sum's terms add, and those of a product's
factors multiply. The result is itself a formula, in the "#typical ..." parameters. Their values
come from dynamics/scales.py, so a change of scale compiles nothing.
"""

from collections.abc import Callable, Sequence

from pendula.algebra.conditions import is_nan_guard
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    apply,
    largest,
    substituted,
    total,
    variable,
    walk,
    where,
)

TYPICAL = "#typical "  # before an input's name, for the parameter that holds its typical size
MAX_TERMS = 100  # a formula's size is at most so many times that of its largest term
_LINEAR_NEAR_ZERO = ("sin", "tanh", "asin", "atan", "erf")
_SUMS = ("add", "neg", "abs", "floor", "round")
_PRODUCTS = ("mul", "div", "sqrt", "pow")
_SIZED = {*_LINEAR_NEAR_ZERO, *_SUMS, *_PRODUCTS, "where"}  # by the sizes of their operands


def typical(name: str) -> Node:
    """Return the parameter that holds the typical size of the input called `name`."""
    return variable(TYPICAL + name)


def is_typical(parameter: Node) -> bool:
    """Say whether `parameter` is one that `typical` made."""
    return parameter.name.startswith(TYPICAL)


# The time in which a gap or a switch changes markedly. It is at most the system's own time scale.
TIME_TO_SURFACE = typical("#time to a surface")
SLACK = variable("#slack")  # the time within which an event counts as happening now
# The step of a method that has fixed ones, and otherwise 0.
FIXED_STEP = typical("#fixed step")
# Multiplies the width over which every crease is rounded. It is 1, or 0 to leave creases sharp.
CREASE_ROUNDING = typical("#bluntness")
IS_ROUNDED = CREASE_ROUNDING > 0
# Two reference states, as prefixes to the inputs' names.
AT_START = "#at the start "
AHEAD = "#ahead "  # where the start leads in TIME_TO_SURFACE


def at_reference_state(formula: Node, state: str) -> Node:
    """Make the constant that `formula` comes to in `state`, which is AT_START or AHEAD.

    AT_START is the run's start, and AHEAD is where that leads a little later. Each input is
    replaced by a parameter that holds its value there.
    """
    inputs = [part for part in walk([formula]) if part.op == "input" and not is_typical(part)]
    return substituted(formula, {part: typical(state + part.name) for part in inputs})


def magnitude(formula: Node) -> Node:
    """Make a constant in the units of `formula`: about its typical size if nothing cancelled.

    It is a formula in the parameters that hold each input's typical size.
    """
    # What counts as 1, such as a condition, may be most of a formula.
    parts = walk([formula], stop={part for part in walk([formula]) if part.op not in _SIZED})
    summed = _typical_size(parts, total)
    # Each rotation in a chain of frames doubles the terms, though it makes nothing longer.
    bound = MAX_TERMS * _typical_size(parts, largest)
    return where(bound < summed, bound, summed)


def _typical_size(parts: Sequence[Node], size_of_sum: Callable[[Sequence[Node]], Node]) -> Node:
    """Carry typical sizes through a formula's `parts`, as `walk` lists them, to the last.

    `size_of_sum` combines the sizes of a sum's terms. The result is a formula in the parameters
    that hold each input's typical size. A function with no rule here, such as cos or exp, counts
    as 1.
    """
    sizes: dict[Node, Node] = {}
    for part in parts:
        operand_sizes = [sizes[arg] for arg in part.args if part.op in _SIZED]
        match part.op:
            case "number" | "rounding":
                size = abs(part)
            case "input" if is_typical(part):
                size = part
            case "input":
                size = typical(part.name)
            case op if op in _SUMS:
                size = size_of_sum(operand_sizes)
            case op if op in _PRODUCTS:
                size = apply(part.op, *operand_sizes)
            case "where" if part.args[0] is IS_ROUNDED:  # a crease's width, which is negligible
                size = ZERO
            case "where" if is_nan_guard(part):
                size = operand_sizes[1]
            case "where":
                size = largest(operand_sizes[1:])
            case op if op in _LINEAR_NEAR_ZERO:
                size = where(operand_sizes[0] < 1, operand_sizes[0], 1)
            case _:
                size = ONE
        sizes[part] = size
    return sizes[parts[-1]]


def size_of_terms(formula: Node) -> Node:
    """Make what `formula` would come to at its inputs' present values, if nothing cancelled."""
    sizes: dict[Node, Node] = {}
    for part in walk([formula]):
        operand_sizes = [sizes[arg] for arg in part.args]
        match part.op:
            case "neg" | "add":
                size = total(operand_sizes)
            case "mul":
                size = operand_sizes[0] * operand_sizes[1]
            case "div":
                size = operand_sizes[0] / abs(part.args[1])
            case "sin" | "cos":
                size = ONE
            case _:
                size = abs(part)
        sizes[part] = size
    return sizes[formula]
