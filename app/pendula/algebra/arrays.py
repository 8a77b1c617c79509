"""Arrays on the graph, and compiled routines that map arrays to an array.

A formula has no loops. What needs one, such as a solve among the contacts that happen to touch, is
a routine: compiled once, and called from a formula like any other function.

    solved = call("name", size, array(rows), array(forces))
    first = entry(solved, 0)

NumPy and the processor can evaluate such a formula, but a shader cannot.
"""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import ARRAY_OPERATIONS, ZERO, Node, apply

# routine(the addresses of its arrays, the address of its output, which is all zeros)
_ROUTINE_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class CompiledRoutine(NamedTuple):
    """An operation from arrays to an array.

    Attributes:
        address: Compiles it if need be, and gives its address.
        differential: Takes a call of it and the differential of each operand, which is ZERO for a
            constant one, and gives that of the call. None if its results are piecewise constant.
    """

    address: Callable[[], int]
    differential: Callable[[Node, Sequence[Node]], Node] | None


ROUTINES: dict[str, CompiledRoutine] = {}  # by the name of the operation


def add_routine(name: str, routine: CompiledRoutine) -> None:
    """Make a `routine` an operation of the graph. No C function may have its `name`."""
    ROUTINES[name] = routine
    ARRAY_OPERATIONS[name] = partial(_call_at_each_point, routine)


def array(entries: Iterable[Node]) -> Node:
    """Make an array of one or more `entries`."""
    return apply("array", *entries)


def entry(values: Node, index: int) -> Node:
    """Make the entry with this `index` of an array of `values`. ZERO stands for one of zeros."""
    if values is ZERO:
        return ZERO
    if values.op == "array":
        return values.args[index]
    return apply("entry", values, index)


def call(name: str, size: int, *arrays: Node) -> Node:
    """Make the array of this `size` that the routine with this `name` gives for some `arrays`."""
    return apply(name, size, *arrays)


def is_array(part: Node) -> bool:
    """Say whether the value of a `part` is an array, and not one number."""
    return part.op == "array" or part.op in ROUTINES


def array_differential(part: Node, changes: Sequence[Node]) -> Node:
    """Give the differential of a `part` in ARRAY_OPERATIONS, from its operands' `changes`."""
    if all(change is ZERO for change in changes):
        return ZERO
    if part.op == "array":
        return array(changes)
    if part.op == "entry":
        return entry(changes[0], int(part.args[1].value))
    differential = ROUTINES[part.op].differential
    return differential(part, changes) if differential else ZERO


def _call_at_each_point(routine: CompiledRoutine, size: Any, *arrays: Any) -> NDArray[np.float64]:
    """Evaluate a call with NumPy. An array lies along the last axis, and the rest broadcast."""
    function = _ROUTINE_TYPE(routine.address())
    shape = np.broadcast_shapes(*(values.shape[:-1] for values in arrays))
    arrays = tuple(np.broadcast_to(values, (*shape, values.shape[-1])) for values in arrays)
    output = np.zeros((*shape, int(size)))
    for point in np.ndindex(shape):
        operands = [np.ascontiguousarray(values[point]) for values in arrays]
        addresses = np.array([operand.ctypes.data for operand in operands], np.int64)
        function(addresses.ctypes.data, output[point].ctypes.data)
    return output
