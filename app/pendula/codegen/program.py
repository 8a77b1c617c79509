"""The straight-line program: the one form from which both numba and WGSL are generated."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import (
    CONDITIONS,
    IN_F32,
    ZERO,
    Node,
    dependents,
    rewritten,
    stacked,
    substitute,
    walk,
    where,
)
from pendula.codegen.trig import waves

Rules = Mapping[str, Callable[..., Node]]


class Routine(NamedTuple):
    """Each line is ("input", slot), ("constant", index), ("number", value), or an operation on earlier lines."""

    lines: tuple[tuple[Any, ...], ...]
    outputs: tuple[int, ...]


class Program:
    """Routines that read the same slots. What no slot affects is a constant, computed by the host in f64."""

    def __init__(
        self,
        slots: Sequence[Node],
        routines: Mapping[str, Sequence[Node]],
        precision: str = "f64",
        rules: Rules | None = None,
        first_constants: Sequence[Node] = (),
    ) -> None:
        """Sines and cosines become polynomials, and then a back end's own `rules` apply.

        `first_constants` have known places among the constants, so a driver can set them.
        """
        self.slots = {slot: index for index, slot in enumerate(slots)}
        self._constants = {constant: index for index, constant in enumerate(first_constants)}
        self.routines = {}
        for name, outputs in routines.items():
            if precision == "f32":
                outputs = [*substitute(dict(enumerate(outputs)), IN_F32).values()]
            outputs = rewritten(outputs, slots, waves(precision) | {"sign": _sign})
            self.routines[name] = self._routine(
                rewritten(outputs, slots, rules) if rules else outputs
            )

    @property
    def constant_count(self) -> int:
        return len(self._constants) + 1  # WGSL has no empty struct

    @property
    def constant_formulas(self) -> list[Node]:
        return [*self._constants, ZERO]

    def constants(
        self, values: Mapping[str, Any], shape: tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Along the last axis, if some values are arrays of that shape."""
        return stacked(self.constant_formulas, values, shape)

    def _routine(self, outputs: Sequence[Node]) -> Routine:
        fixed = set(walk(outputs)) - dependents(outputs, self.slots)
        lines: list[tuple[Any, ...]] = []
        line_of: dict[Node, int] = {}
        for each in walk(outputs, stop=fixed):
            if each in self.slots:
                lines.append(("input", self.slots[each]))
            elif each.op == "number" and abs(each.value) < 1e30:  # WGSL has no larger literal
                lines.append(("number", each.value))
            elif each in fixed:
                lines.append(("constant", self._constants.setdefault(each, len(self._constants))))
                if each.op in CONDITIONS:
                    lines += [("number", 0.5), ("less", len(lines), len(lines) - 1)]
            else:
                lines.append((each.op, *(line_of[arg] for arg in each.args)))
            line_of[each] = len(lines) - 1
        return Routine(tuple(lines), tuple(line_of[output] for output in outputs))


def _sign(x: Node) -> Node:
    return where(x < 0, -1, where(x > 0, 1, 0))
