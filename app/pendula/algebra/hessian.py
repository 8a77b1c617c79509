"""A Hessian H, such as a mass matrix, in two forms that can solve H x = b.

`WrittenHessian` has every entry, which is quickest for a few inputs. `SweptHessian` has none.

The mass matrix of a chain of n links is full, so it has n² entries and takes n³ operations to
factorise. But each link feels those before it only through a few numbers, such as the velocity of
its pivot, and those are nodes of the Lagrangian's graph. So the work can be proportional to n.

The graph is swept from the output towards the inputs. The sweep holds the second derivatives by the
nodes at its front, and the chain rule moves them from each node to its operands. That is known as
edge pushing. When an input is reached it is eliminated, as in Gauss's method:

    H[a, b] ← H[a, b] - H[a, x] H[x, b] / H[x, x]

For a tree of joints this comes to the articulated-body algorithm, but it needs to know of no joint.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import (
    Matrix,
    differential,
    jacobian,
    matrix_times_vector,
    reverse_mode_gradient,
    symmetric_solver,
)
from pendula.algebra.graph import ONE, ZERO, Node, dependents, stacked, total, variable, walk

Row = dict[Node, Node]  # a number for each of some nodes

_UNIT = "#unit vector "  # before an index


class Hessian(ABC):
    """A symmetric matrix of formulas. To solve, it must be positive definite: nothing is pivoted.

    Attributes:
        diagonal: The entries of its diagonal.
    """

    diagonal: list[Node]

    @property
    @abstractmethod
    def entries(self) -> Matrix:
        """All its entries."""

    @abstractmethod
    def times(self, vector: Sequence[Node]) -> list[Node]:
        """Give H · `vector`."""

    @abstractmethod
    def solve(self, right: Sequence[Node]) -> list[Node]:
        """Solve H x = `right`."""

    @cached_property
    def column(self) -> list[Node]:
        """H times a vector of placeholders, which is the shortest way to all its entries."""
        return self.times([variable(f"{_UNIT}{i}") for i in range(len(self.diagonal))])

    def at(self, point: Mapping[str, Any], count: int) -> NDArray[np.float64]:
        """Evaluate it at some states, into an array of shape (count, size, size).

        Args:
            point: The values, each of which is a number or an array with one for each state.
            count: The number of states.
        """
        size = len(self.diagonal)
        inputs = {name: np.expand_dims(value, -1) for name, value in point.items()}
        inputs |= {f"{_UNIT}{i}": row for i, row in enumerate(np.eye(size))}
        return stacked(self.column, inputs, (count, size))


class WrittenHessian(Hessian):
    """The matrix with these `entries`."""

    def __init__(self, entries: Matrix) -> None:
        self._entries = entries
        self._solver = symmetric_solver(entries)
        self.diagonal = [row[i] for i, row in enumerate(entries)]

    @property
    def entries(self) -> Matrix:
        """All its entries."""
        return self._entries

    def times(self, vector: Sequence[Node]) -> list[Node]:
        """Give H · `vector`."""
        return matrix_times_vector(self._entries, vector)

    def solve(self, right: Sequence[Node]) -> list[Node]:
        """Solve H x = `right`."""
        return self._solver(right)


class _Step(NamedTuple):
    """A node that the sweep passes, and its derivative by each operand that varies."""

    part: Node
    slopes: Row


class _Pivot(NamedTuple):
    """An input as it was eliminated.

    Attributes:
        inverse: One over the second derivative by that input.
        couplings: The mixed derivative with each node then at the front, times `inverse`.
    """

    inverse: Node
    couplings: Row


def is_polynomial(output: Node, inputs: Sequence[Node]) -> bool:
    """Say whether `output` is made from the `inputs` by sums and products alone."""
    varying = dependents([output], inputs)
    for part in varying.difference(inputs):
        is_scaled = part.op == "div" and part.args[1] not in varying
        if part.op not in ("add", "mul", "neg") and not is_scaled:
            return False
    return True


class SweptHessian(Hessian):
    """The second derivatives of an `output` that is a polynomial in its `inputs`."""

    def __init__(self, output: Node, inputs: Sequence[Node]) -> None:
        self._inputs = list(inputs)
        self._gradient = reverse_mode_gradient(output, inputs)
        self._steps = _ordered_steps(output, inputs)
        self._pivots: dict[Node, _Pivot] = {}
        diagonal = {}
        free = _Front(output)
        locked = _Front(output)  # in which the inputs that are passed do not follow the rest
        for step in self._steps:
            if step.part.args:
                free.push(step)
                locked.push(step)
            else:
                self._pivots[step.part] = free.eliminate(step.part)
                diagonal[step.part] = locked.remove(step.part).get(step.part, ZERO)
        self.diagonal = [diagonal[x] for x in inputs]

    @cached_property
    def entries(self) -> Matrix:
        """All its entries, which are made only if they are asked for."""
        return jacobian(self._gradient, self._inputs)

    def times(self, vector: Sequence[Node]) -> list[Node]:
        """Give H · `vector`."""
        return differential(self._gradient, dict(zip(self._inputs, vector, strict=True)))

    def solve(self, right: Sequence[Node]) -> list[Node]:
        """Solve H x = `right`, by one sweep towards the inputs and one back."""
        loads = defaultdict(lambda: ZERO, zip(self._inputs, right, strict=True))
        for part, slopes in self._steps:
            for operand, slope in slopes.items():
                loads[operand] += slope * loads[part]
            if part in self._pivots:
                for other, coupling in self._pivots[part].couplings.items():
                    loads[other] -= coupling * loads[part]

        changes: Row = {}
        for part, slopes in reversed(self._steps):
            if part in self._pivots:
                inverse, couplings = self._pivots[part]
                changes[part] = inverse * loads[part] - _weighted_sum(couplings, changes)
            else:
                changes[part] = _weighted_sum(slopes, changes)
        return [changes[x] for x in self._inputs]


def _weighted_sum(weights: Row, values: Row) -> Node:
    return total(weight * values[part] for part, weight in weights.items())


class _Front:
    """The first and second derivatives of an `output` by the nodes that a sweep has reached."""

    def __init__(self, output: Node) -> None:
        self._adjoints = {output: ONE}
        self._rows: dict[Node, Row] = defaultdict(dict)  # a sparse symmetric matrix

    def _add(self, a: Node, b: Node, amount: Node) -> None:
        """Add an `amount` to the entry for `a` and `b`, and so to that for `b` and `a`."""
        entry = self._rows[a].get(b, ZERO) + amount
        self._rows[a][b] = entry
        self._rows[b][a] = entry

    def _add_both_ways(self, a: Node, b: Node, amount: Node) -> None:
        """Add `amount` · (a bᵀ + b aᵀ), which counts twice on the diagonal."""
        self._add(a, b, 2 * amount if a is b else amount)

    def remove(self, part: Node) -> Row:
        """Take a `part` off the front, and give its row."""
        row = self._rows.pop(part, {})
        for other in row:
            if other is not part:
                del self._rows[other][part]
        return row

    def push(self, step: _Step) -> None:
        """Put the operands of a `step` at the front in its place."""
        part, slopes = step
        row = self.remove(part)
        own = row.pop(part, ZERO)
        for operand, slope in slopes.items():
            for other, entry in row.items():
                self._add_both_ways(operand, other, slope * entry)
        if own is not ZERO:
            for a, b in combinations_with_replacement(slopes, 2):
                self._add(a, b, (own * slopes[a]) * slopes[b])

        adjoint = self._adjoints.pop(part, ZERO)
        for operand, slope in slopes.items():
            self._adjoints[operand] = self._adjoints.get(operand, ZERO) + adjoint * slope
        if part.op == "mul" and all(operand in slopes for operand in part.args):
            self._add_both_ways(part.args[0], part.args[1], adjoint)

    def eliminate(self, part: Node) -> _Pivot:
        """Take an input, `part`, off the front, and leave it free to follow the rest."""
        row = self.remove(part)
        inverse = 1 / row.pop(part, ZERO)
        couplings = {other: entry * inverse for other, entry in row.items()}
        for a, b in combinations_with_replacement(row, 2):
            self._add(a, b, -(couplings[a] * row[b]))
        return _Pivot(inverse, couplings)


def _ordered_steps(output: Node, inputs: Sequence[Node]) -> list[_Step]:
    """List the `inputs` and all between them and the `output`, so that the front stays narrow.

    The inputs that reach the fewest nodes go first, as the tip of a chain does. Each comes straight
    after the nodes that depend on it and are not yet listed.
    """
    varying = dependents([output], inputs)
    between = [part for part in walk([output]) if part in varying and part.args]
    sources = {x: frozenset([x]) for x in inputs}
    reach = dict.fromkeys(inputs, 0)
    for part in between:
        sources[part] = frozenset().union(*(sources[arg] for arg in part.args if arg in varying))
        for x in sources[part]:
            reach[x] += 1
    places = {x: place for place, x in enumerate(sorted(inputs, key=reach.__getitem__))}

    def first_place(part: Node) -> int:
        return min(places[x] for x in sources[part])

    ordered = sorted([*reversed(between), *inputs], key=first_place)
    return [_Step(part, _slopes(part, varying)) for part in ordered]


def _slopes(part: Node, varying: set[Node]) -> Row:
    """Give the derivative of a `part` by each of its operands that is `varying`."""
    match part.op, part.args:
        case "neg", (a,):
            slopes = [(a, -ONE)]
        case "add", (a, b):
            slopes = [(a, ONE), (b, ONE)]
        case "mul", (a, b):
            slopes = [(a, b), (b, a)]
        case "div", (a, b):
            slopes = [(a, 1 / b)]
        case _:
            slopes = []
    summed: Row = {}
    for operand, slope in slopes:
        if operand in varying:
            summed[operand] = summed.get(operand, ZERO) + slope
    return summed
