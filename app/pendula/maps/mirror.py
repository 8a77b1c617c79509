"""Pixels that are mirror images of others. The symmetry is proved for the map at hand, or left unused."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from pendula.algebra.graph import Node, dependents, evaluate, walk
from pendula.experiment.setting_kinds import NamedRange
from pendula.maps.kernel import MapKernel


class Mirror(NamedTuple):
    """Reversing these axes multiplies a pixel by `sign`, to the bit."""

    x: bool
    y: bool
    sign: float


# How a node changes when the mirrored axes change sign. Floating point treats both signs alike, so a proof
# by these rules holds for the bits. NaN, which equals nothing, is for no known symmetry.
EVEN, ODD, NOUGHT, UNKNOWN = 1.0, -1.0, 0.0, math.nan
_KEEPS_SIGN = {
    "neg",
    "sin",
    "asin",
    "atan",
    "sinh",
    "tanh",
    "asinh",
    "atanh",
    "erf",
    "round",
    "sign",
}
_LOSES_SIGN = {"cos", "cosh", "abs"}


def _either(a: float, b: float) -> float:
    return b if a == NOUGHT else a if b in (a, NOUGHT) else UNKNOWN


def _parity(op: str, args: list[float]) -> float:
    if op in _KEEPS_SIGN:
        return args[0]
    if op == "add":
        return _either(*args)
    if op == "mul" or (op == "div" and args[1] != NOUGHT):
        return args[0] * args[1]
    if op == "where" and args[0] >= NOUGHT:
        return _either(*args[1:])
    if op in _LOSES_SIGN or op in ("within", "is_number"):
        args = [abs(args[0]), *args[1:]]
    return EVEN if all(arg >= NOUGHT for arg in args) else UNKNOWN


class _Parities:
    """The parities of some outputs from those of their inputs, and from which of the constants are zero."""

    def __init__(self, outputs: list[Node], inputs: list[Node]) -> None:
        varying = dependents(outputs, inputs)
        self._outputs, self._varying = (
            outputs,
            [each for each in walk(outputs) if each in varying and each.args],
        )
        read = [*outputs, *(arg for each in self._varying for arg in each.args)]
        self._constants = [each for each in dict.fromkeys(read) if each not in varying]

    def of_constants(self, values: Mapping[str, float]) -> tuple[float, ...]:
        return tuple(EVEN if value else NOUGHT for value in evaluate(self._constants, values))

    def __call__(
        self, constants: tuple[float, ...], inputs: Iterator[tuple[Node, float]]
    ) -> list[float]:
        known = dict(zip(self._constants, constants, strict=True)) | dict(inputs)
        for each in self._varying:
            known[each] = _parity(each.op, [known[arg] for arg in each.args])
        return [known[output] for output in self._outputs]


@lru_cache(maxsize=16)
def _start_and_step(kernel: MapKernel) -> tuple[_Parities, _Parities]:
    step = [*kernel.quick.values(), *kernel.careful.values(), kernel.value]
    return _Parities(list(kernel.start.values()), kernel.axes), _Parities(step, kernel.fields)


def find_mirror(
    kernel: MapKernel, x: NamedRange, y: NamedRange, values: Mapping[str, float]
) -> Mirror | None:
    if kernel.starts.turn or (
        x.low != -x.high and y.low != -y.high
    ):  # the proof does not follow an assembly's turns
        return None
    constants = [each.of_constants(values) for each in _start_and_step(kernel)]
    for flip_x, flip_y in ((True, True), (True, False), (False, True)):
        is_centred = flip_x <= (x.low == -x.high) and flip_y <= (y.low == -y.high)
        if is_centred and (mirror := _proved(kernel, flip_x, flip_y, *constants)):
            return mirror
    return None


@lru_cache(
    maxsize=64
)  # a slider changes the constants many times a second, but seldom which are zero
def _proved(
    kernel: MapKernel, x: bool, y: bool, at_start: tuple[float, ...], in_step: tuple[float, ...]
) -> Mirror | None:
    """By induction: the start has a parity in each field, and no step can spoil it."""
    (start, step), fields = _start_and_step(kernel), kernel.fields
    record = start(
        at_start, zip(kernel.axes, (ODD if x else EVEN, ODD if y else EVEN), strict=True)
    )
    while not any(map(math.isnan, record)):
        *stepped, sign = step(in_step, zip(fields, record, strict=True))
        wider = [
            _either(_either(a, b), c)
            for a, b, c in zip(record, stepped, stepped[len(fields) :], strict=False)
        ]
        if math.isnan(sign):
            break
        if wider == record:
            return Mirror(x, y, sign or EVEN)
        record = wider
    return None
