"""The straight-line program: the one form from which both machine code and WGSL are generated.

A program's routines read the same *slots*: the numbers that change from call to call, such as a
state. Whatever no slot affects is a *constant*. The host computes the constants once, in f64, so a
change of parameter compiles nothing.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.arrays import is_array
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
from pendula.codegen.trig import trig_rules

# For some of the graph's operations, a function that spells it out from its arguments.
Rules = Mapping[str, Callable[..., Node]]

FLOAT_TYPES: dict[str, type[np.floating[Any]]] = {"f32": np.float32, "f64": np.float64}
MAX_LITERAL = 1e30  # WGSL has none much larger, so a larger number is passed as a constant


def epsilon(precision: str) -> float:
    """Give the gap between 1 and the next number in a `precision`, "f32" or "f64"."""
    return float(np.finfo(FLOAT_TYPES[precision]).eps)


class Routine(NamedTuple):
    """Arithmetic with no branch or loop.

    Attributes:
        lines: Each is ("input", slot), ("constant", index), ("number", value), or one of the
            graph's operations on earlier lines, such as ("add", 3, 4).
        outputs: The lines whose values are the results.
    """

    lines: tuple[tuple[Any, ...], ...]
    outputs: tuple[int, ...]


class Program:
    """Routines that read the same slots and share their constants.

    Args:
        slots: The variables that the routines read, in the order in which they lie in memory.
        routines: Each routine's outputs, by its name.
        precision: "f32" or "f64". Sines and cosines become polynomials of that accuracy.
        rules: A back end's own spellings of operations, which are applied after that.
        first_constants: Constants that come first, so that a driver knows where to set them.

    Attributes:
        slots: The index of each slot.
        routines: Each `Routine`, by its name.
    """

    def __init__(
        self,
        slots: Sequence[Node],
        routines: Mapping[str, Sequence[Node]],
        precision: str = "f64",
        rules: Rules | None = None,
        first_constants: Sequence[Node] = (),
    ) -> None:
        self.slots = {slot: index for index, slot in enumerate(slots)}
        self._constants = {constant: index for index, constant in enumerate(first_constants)}
        # The routines share much, so they are rewritten together.
        outputs = list(chain.from_iterable(routines.values()))
        if precision == "f32":
            outputs = substitute_all(outputs, IN_F32)
        outputs = rewritten(outputs, slots, trig_rules(precision) | _RULES)
        if rules:
            outputs = rewritten(outputs, slots, rules)
        remaining = iter(outputs)
        self.routines = {
            name: self._flatten(list(islice(remaining, len(own)))) for name, own in routines.items()
        }

    @property
    def constant_formulas(self) -> list[Node]:
        """The constants in their order, and then a zero, since WGSL has no empty struct."""
        return [*self._constants, ZERO]

    @property
    def constant_count(self) -> int:
        """The length of `constant_formulas`."""
        return len(self._constants) + 1

    def constants(
        self, values: Mapping[str, Any], shape: tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Compute the constants.

        Args:
            values: Every number that the constants name.
            shape: The shape of those values that are arrays, if any are.

        Returns:
            An array of shape (*shape, constant_count).
        """
        return stacked(self.constant_formulas, values, shape)

    def only(self, name: str) -> "Program":
        """Give a program that has just the routine with this `name`, and the same constants."""
        program = copy.copy(self)
        program.routines = {name: self.routines[name]}
        return program

    def _flatten(self, outputs: Sequence[Node]) -> Routine:
        """Write formulas as lines, and add their constant parts to the program's constants.

        A constant part is one that depends on no slot, that is, on none of the routine's inputs. It
        is computed once outside the routine, which only reads it.
        """
        varying = dependents(outputs, self.slots)
        # A constant is one number.
        fixed = {part for part in walk(outputs) if part not in varying and not is_array(part)}
        lines: list[tuple[Any, ...]] = []
        line_of: dict[Node, int] = {}
        for part in walk(outputs, stop=fixed):
            if part in self.slots:
                lines.append(("input", self.slots[part]))
            elif part.op == "number" and abs(part.value) < MAX_LITERAL:
                lines.append(("number", part.value))
            elif part in fixed:
                index = self._constants.setdefault(part, len(self._constants))
                lines.append(("constant", index))
                if part.op in CONDITIONS:  # it arrives as 0 or 1, and must be a truth value again
                    constant_line = len(lines) - 1
                    lines.append(("number", 0.5))
                    lines.append(("less", constant_line + 1, constant_line))
            else:
                lines.append((part.op, *map(line_of.get, part.args)))
            line_of[part] = len(lines) - 1
        return Routine(tuple(lines), tuple(line_of[output] for output in outputs))


def substitute_all(formulas: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    """Make the same `replacements` in each of a list of `formulas`, in one pass over the graph."""
    return list(substitute(dict(enumerate(formulas)), replacements).values())


def _sign(x: Node) -> Node:
    return where(x < 0, -1, where(x > 0, 1, 0))


# All derivatives have been taken by now. So x - frozen(x), which is there for its own, comes to 0.
_RULES: dict[str, Callable[..., Node]] = {"sign": _sign, "frozen": lambda x: x}
