"""Pixels that need no steps. Each shortcut is proved for the map at hand, or left off."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from pendula.maps.kernel import DT, TARGET, MapKernel
from pendula.mechanics.calculus import gradient, solve
from pendula.mechanics.graph import ZERO, Node, dependents, evaluate, node, substituted, total, walk
from pendula.simulation.settings import Span

# Past either of these, RK4's own error could carry a pixel over a barrier. That error grows as steps · turn⁵,
# where the turn is the step times the fastest small swing's frequency, and with the mass matrix's coupling,
# which lets a light arm whip. The limit was set by trials on random pendulums.
COARSEST_TURN, MOST_ERROR = 0.25, 0.1


@lru_cache(maxsize=16)
def cannot_happen(kernel: MapKernel) -> Node:
    """True for a start whose energy is below the barrier that the scene declares."""
    if kernel.measure.barrier is None:
        return ZERO
    equations = kernel.equations
    pairs = zip(equations.free_accelerations, equations.q, strict=True)
    stiffness = total(abs(gradient(acceleration, [q])[0]) for acceleration, q in pairs)
    damping = total(abs(gradient(a, [v])[0]) for a, v in zip(equations.free_accelerations, equations.v, strict=True))
    pushes = [[node(i == j) for j in range(len(equations.q))] for i in range(len(equations.q))]
    coupling = total(equations.mass[i][i] * solve(equations.mass, push)[i] for i, push in enumerate(pushes))
    at_rest = dict.fromkeys([*equations.q, *equations.v], ZERO)
    rate = substituted(stiffness**0.5 + 0.1 * damping, at_rest)
    whip = substituted(coupling / (2 * len(pushes)), at_rest) ** 3  # 1 for two equal point masses
    is_accurate = (rate * DT < COARSEST_TURN) & (TARGET * whip * (rate * DT) ** 5 < MOST_ERROR)
    return (kernel.start_energy < kernel.measure.barrier) & is_accurate


class Mirror(NamedTuple):
    """Reversing these axes multiplies a pixel by `sign`, to the bit."""

    x: bool
    y: bool
    sign: float


# How a node changes when the mirrored axes change sign. Floating point treats both signs alike, so a proof
# by these rules holds for the bits. NaN, which equals nothing, is for no known symmetry.
EVEN, ODD, NOUGHT, UNKNOWN = 1.0, -1.0, 0.0, math.nan
_KEEPS_SIGN = {"neg", "sin", "asin", "atan", "sinh", "tanh", "asinh", "atanh", "round"}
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
    if op in _LOSES_SIGN or op == "within":
        args = [abs(args[0]), *args[1:]]
    return EVEN if all(arg >= NOUGHT for arg in args) else UNKNOWN


class _Parities:
    """The parities of some outputs from those of their inputs, at the given values of all else."""

    def __init__(self, outputs: list[Node], inputs: list[Node], values: Mapping[str, float]) -> None:
        self.outputs, nodes, varying = outputs, walk(outputs), dependents(outputs, inputs)
        fixed = [each for each in nodes if each not in varying]
        self.fixed = {k: EVEN if v else NOUGHT for k, v in zip(fixed, evaluate(fixed, values), strict=True)}
        self.varying = [each for each in nodes if each in varying and each.args]

    def __call__(self, inputs: Mapping[Node, float]) -> list[float]:
        known = {**self.fixed, **inputs}
        for each in self.varying:
            known[each] = _parity(each.op, [known[arg] for arg in each.args])
        return [known[output] for output in self.outputs]


def find_mirror(kernel: MapKernel, x: Span, y: Span, values: Mapping[str, float]) -> Mirror | None:
    """By induction: the start has a parity in each field, and no step can spoil it."""
    centred = (x.low == -x.high, y.low == -y.high)
    options = [
        each for each in ((True, True), (True, False), (False, True)) if each[0] <= centred[0] and each[1] <= centred[1]
    ]
    if not options:
        return None
    fields = kernel.fields
    start = _Parities([*kernel.start.values(), cannot_happen(kernel)], kernel.axes, values)
    step = _Parities([*kernel.quick.values(), *kernel.careful.values(), kernel.value], fields, values)
    for option in options:
        *record, barred = start({axis: ODD if on else EVEN for axis, on in zip(kernel.axes, option, strict=True)})
        while barred >= NOUGHT and not any(map(math.isnan, record)):
            *stepped, sign = step(dict(zip(fields, record, strict=True)))
            wider = [
                _either(_either(a, b), c) for a, b, c in zip(record, stepped, stepped[len(fields) :], strict=False)
            ]
            if math.isnan(sign):
                break
            if wider == record:
                return Mirror(*option, sign or EVEN)
            record = wider
    return None
