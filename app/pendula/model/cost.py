"""An estimate of the work to derive and compile a system, from its formulas alone.

The unit is about one node of the derived graph. A node that depends on n coordinates has n first
derivatives and n² second ones. But a large mass matrix is swept, as algebra/hessian.py describes,
and that takes only a few times the work of the first derivatives.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.graph import Node, total, variable, walk
from pendula.algebra.hessian import is_polynomial

MAX_COST = 250_000  # this much takes 20 to 80 s. A chain of 64 hinges in space is within it.
MAX_WRITTEN_SPEEDS = 12  # with more, the mass matrix is too large to be worth writing out
# For each node of the gaps and slips that loops solve. The first is for their time derivatives. The
# second is for a node that only chooses a feature, and so has none.
_SMOOTH_COPIES = 15
_CHOICE_COPIES = 2
_SOLVE_COPIES = 10  # of the solve for constraint forces, in a run's routines and their derivatives


class DerivationCost(NamedTuple):
    """The work of `differentiating` a system's formulas, and of `solving` for its constraints."""

    differentiating: int
    solving: int


def estimate_cost(
    coordinates: Collection[str],
    inertial: Sequence[Node],
    others: Sequence[Node],
    constraints: Sequence[Node],
    in_solver: Sequence[Node] = (),
) -> DerivationCost:
    """Estimate the work to derive a system.

    Args:
        coordinates: The names of its coordinates, with the parts of any quaternions.
        inertial: The formulas that give the mass matrix, and so need second derivatives: the
            Lagrangian alone, or else the components of the bodies' positions.
        others: The formulas that need first derivatives.
        constraints: Its constraints, and the gaps of contacts that are solved by formulas.
        in_solver: The gaps and slips of contacts that are solved by loops. They add to the work
            only in proportion to their number.
    """
    counts = _coordinate_counts(coordinates, [*inertial, *others, *constraints, *in_solver])
    power = 1 if _is_swept(coordinates, inertial) else 2
    second_derivatives = sum(counts[part] ** power for part in walk(inertial))
    solved = set(walk(in_solver))
    first_derivatives = sum(counts[part] for part in walk(others) if part not in solved)
    smooth = _count_smooth(in_solver, counts)
    by_loops = _SMOOTH_COPIES * smooth + _CHOICE_COPIES * (len(solved) - smooth)

    # Count the products in forming M⁻¹Gᵀ and then G M⁻¹Gᵀ, where G is the constraints' Jacobian.
    coupled = _largest_coupled_group(inertial, counts)
    row_lengths = [counts[constraint] for constraint in constraints]
    responses = sum(coupled * max(length, coupled) for length in row_lengths)
    row_products = sum(row_lengths) ** 2 // (2 * len(coordinates))
    return DerivationCost(
        differentiating=second_derivatives + first_derivatives,
        solving=_SOLVE_COPIES * (responses + row_products) + by_loops,
    )


def _count_smooth(formulas: Sequence[Node], counts: Mapping[Node, int]) -> int:
    """Count the nodes of `formulas` with derivatives, given their `counts` of coordinates."""
    parts = walk(formulas)
    smooth = {part for part in parts if counts[part] and not part.args}
    for part in parts:
        if part.op != "frozen" and not smooth.isdisjoint(part.args):
            smooth.add(part)
    return len(smooth)


def _is_swept(coordinates: Collection[str], inertial: Sequence[Node]) -> bool:
    """Say whether the mass matrix of these `inertial` formulas in `coordinates` is not written."""
    rates = [variable(f"{name}_dot") for name in coordinates]
    return len(rates) > MAX_WRITTEN_SPEEDS and is_polynomial(total(inertial), rates)


def _coordinate_counts(coordinates: Collection[str], formulas: Sequence[Node]) -> dict[Node, int]:
    """Count the coordinates that each node depends on, by their values or by their rates."""
    known = frozenset(coordinates)
    used: dict[Node, frozenset[str]] = {}
    for part in walk(formulas):
        own = known & {part.name.removesuffix("_dot")}
        used[part] = own.union(*(used[arg] for arg in part.args))
    return {part: len(names) for part, names in used.items()}


def _largest_coupled_group(inertial: Sequence[Node], counts: Mapping[Node, int]) -> int:
    """Estimate the most coordinates that the mass matrix couples to each other.

    `inertial` is the Lagrangian alone, or else the components of the bodies' positions. `counts`
    says how many coordinates each node depends on.
    """
    is_lagrangian = len(inertial) == 1
    if is_lagrangian:  # it couples coordinates only where it multiplies two things that vary
        products = [part for part in walk(inertial) if part.op == "mul"]
        coupling = [part for part in products if all(counts[arg] for arg in part.args)]
    else:  # a position couples all the coordinates that it has
        coupling = list(inertial)
    return max((counts[part] for part in coupling), default=1)
