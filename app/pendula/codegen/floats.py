"""A few formulas, evaluated again and again for single numbers. NumPy takes a microsecond for each operation."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pendula.algebra.graph import Node, evaluate, walk

# Python's floats give NumPy's bits for these, and never raise an error.
_PLAIN: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "mul": operator.mul,
    "neg": operator.neg,
}


def evaluator(formulas: Sequence[Node]) -> Callable[[Mapping[str, float]], list[Any]]:
    """As `evaluate`, for these formulas."""
    order = walk(formulas)
    if any(each.args and each.op not in _PLAIN for each in order):
        return partial(evaluate, formulas)
    known = {each: float(each.value) for each in order if each.op == "number"}
    inputs = [(each, each.name) for each in order if each.op == "input"]
    lines = [(each, _PLAIN[each.op], each.args) for each in order if each.args]
    look_up = known.__getitem__

    def values_of(values: Mapping[str, float]) -> list[Any]:
        for each, name in inputs:
            known[each] = values[name]
        for each, operation, args in lines:
            known[each] = operation(*map(look_up, args))
        return [*map(look_up, formulas)]

    return values_of
