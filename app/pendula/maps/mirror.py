"""Finds pixels that are mirror images of others. The symmetry is proved for the map, or not used.

The proof follows each number's *parity*: how it changes when the mirrored axes change sign. It is
by induction: each field of the first record has a parity, and no step can spoil it. Floating point
treats both signs alike, so the proof holds to the bit.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pendula.algebra.graph import Node, dependents, evaluate, walk
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.kernel import MapKernel

# The parities are numbers, so that a product's parity is the product of its factors'.
EVEN = 1.0
ODD = -1.0
ALWAYS_ZERO = 0.0  # and so both even and odd
UNKNOWN = math.nan  # which equals nothing

_ODD_FUNCTIONS = {"neg", "sign", "round", "erf"}
_ODD_FUNCTIONS |= {"sin", "asin", "atan", "sinh", "tanh", "asinh", "atanh"}
_EVEN_IN_FIRST_ARGUMENT = {"cos", "cosh", "abs", "within", "is_number"}


class Mirror(NamedTuple):
    """A symmetry of a map.

    Attributes:
        x: Whether it reverses the horizontal axis.
        y: Whether it reverses the vertical one.
        sign: What that multiplies a pixel's value by: 1 or -1.
    """

    x: bool
    y: bool
    sign: float


def _is_even(parity: float) -> bool:
    return parity in (EVEN, ALWAYS_ZERO)


def _common_parity(a: float, b: float) -> float:
    """Give the parity of a sum of two numbers, or of a choice between them.

    A parity says how a number changes in the mirror: EVEN, ODD, ALWAYS_ZERO or UNKNOWN.
    """
    if a == ALWAYS_ZERO:
        return b
    if b in (a, ALWAYS_ZERO):
        return a
    return UNKNOWN


def _parity_of(op: str, args: list[float]) -> float:
    """Give the parity of an operation's result, from those of its arguments.

    A parity is what the mirror multiplies a number by: 1 if it is even, −1 if it is odd, 0 if it is
    always zero, and NaN if that is unknown. `op` is the operation's name in the graph.
    """
    if op in _ODD_FUNCTIONS:
        return args[0]
    if op == "add":
        return _common_parity(*args)
    if op == "mul" or (op == "div" and args[1] != ALWAYS_ZERO):
        return args[0] * args[1]
    if op == "where" and _is_even(args[0]):
        return _common_parity(*args[1:])
    if op in _EVEN_IN_FIRST_ARGUMENT:
        args = [abs(args[0]), *args[1:]]
    return EVEN if all(map(_is_even, args)) else UNKNOWN


class _ParityRules:
    """Finds the parities of some outputs from those of their inputs and constants."""

    def __init__(self, outputs: list[Node], inputs: list[Node]) -> None:
        """Sort the graph of `outputs` into operations that vary with `inputs`, and constants."""
        self._outputs = outputs
        self._inputs = inputs
        varying = dependents(outputs, inputs)
        self._operations = [part for part in walk(outputs) if part in varying and part.args]
        used = list(outputs)
        for operation in self._operations:
            used += operation.args
        self._constants = [part for part in dict.fromkeys(used) if part not in varying]

    def of_constants(self, values: Mapping[str, float]) -> tuple[float, ...]:
        """Give the constants' parities, which depend only on which of them are zero."""
        constants = evaluate(self._constants, values)
        return tuple(EVEN if constant else ALWAYS_ZERO for constant in constants)

    def of_outputs(self, constants: Sequence[float], inputs: Sequence[float]) -> list[float]:
        """Give the outputs' parities, from those of the `constants` and the `inputs`, in order."""
        known = dict(zip(self._constants, constants, strict=True))
        known.update(zip(self._inputs, inputs, strict=True))
        for operation in self._operations:
            known[operation] = _parity_of(operation.op, [known[arg] for arg in operation.args])
        return [known[output] for output in self._outputs]


@lru_cache(maxsize=16)
def _start_and_step_rules(kernel: MapKernel) -> tuple[_ParityRules, _ParityRules]:
    """Give the rules for the first record, and those for both kinds of step and the value."""
    start = _ParityRules(list(kernel.start.values()), kernel.axes)
    step_outputs = [*kernel.quick.values(), *kernel.careful.values(), kernel.value]
    return start, _ParityRules(step_outputs, kernel.fields)


def find_mirror(
    kernel: MapKernel, x: NamedRange, y: NamedRange, values: Mapping[str, float]
) -> Mirror | None:
    """Find a symmetry of a map, or give None.

    Args:
        kernel: What its pixels run.
        x: Its horizontal axis. Only one that is centred on zero can be reversed.
        y: Its vertical axis.
        values: Every number that the kernel names.
    """
    # A start is assembled if it must be moved onto constraints.
    if kernel.starts.iteration:  # the proof does not follow an assembly's iterations
        return None
    is_x_centred = x.low == -x.high
    is_y_centred = y.low == -y.high
    reversals = []
    if is_x_centred and is_y_centred:
        reversals.append((True, True))
    if is_x_centred:
        reversals.append((True, False))
    if is_y_centred:
        reversals.append((False, True))
    if not reversals:
        return None

    start, step = _start_and_step_rules(kernel)
    start_constants = start.of_constants(values)
    step_constants = step.of_constants(values)
    for reverses_x, reverses_y in reversals:
        mirror = _prove(kernel, reverses_x, reverses_y, start_constants, step_constants)
        if mirror is not None:
            return mirror
    return None


@lru_cache(maxsize=64)  # a slider changes the constants many times a second, but seldom to zero
def _prove(
    kernel: MapKernel,
    reverses_x: bool,
    reverses_y: bool,
    start_constants: tuple[float, ...],
    step_constants: tuple[float, ...],
) -> Mirror | None:
    """Prove that reversing these axes is a symmetry of a map, or give None.

    A parity says whether a number keeps or changes its sign in the mirror, and is NaN if that is
    unknown. Those of a pixel's fields are taken through both kinds of step, quick and careful,
    until they no longer change or one is lost. `start_constants` and `step_constants` are the
    parities of the constants in the `kernel`'s start and in its steps.
    """
    start, step = _start_and_step_rules(kernel)
    axes = [ODD if is_reversed else EVEN for is_reversed in (reverses_x, reverses_y)]
    record = start.of_outputs(start_constants, axes)
    while not any(map(math.isnan, record)):
        *stepped, of_value = step.of_outputs(step_constants, record)
        if math.isnan(of_value):
            return None
        after_quick = stepped[: len(record)]
        after_careful = stepped[len(record) :]
        combined = [
            _common_parity(_common_parity(before, quick), careful)
            for before, quick, careful in zip(record, after_quick, after_careful, strict=True)
        ]
        if combined == record:
            return Mirror(reverses_x, reverses_y, EVEN if _is_even(of_value) else ODD)
        record = combined
    return None
