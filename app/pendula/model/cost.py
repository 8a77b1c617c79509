"""How much work it would be to derive and compile a system, judged from its formulas alone."""

from collections.abc import Collection, Sequence

from pendula.algebra.graph import Node, walk

MOST_WORK = (
    250_000  # this much takes 20 to 80 s. A plane chain of 32 frames on frames is within it.
)
SOLVES = 10  # copies of the solve for constraints, in all a run's routines and their derivatives


def work_of(
    coordinates: Collection[str],
    inertial: Sequence[Node],
    others: Sequence[Node],
    restraints: Sequence[Node],
) -> tuple[int, int]:
    """The derivatives that the formulas' parts have, and the products in solving for the restraints' forces.

    The `inertial` formulas give the mass matrix, so they need second derivatives.
    """
    known, used = frozenset(coordinates), dict[Node, frozenset[str]]()
    for each in walk([*inertial, *others, *restraints]):
        used[each] = (known & {each.name.removesuffix("_dot")}).union(
            *(used[arg] for arg in each.args)
        )
    deriving = sum(len(used[each]) ** 2 for each in walk(inertial)) + sum(
        len(used[each]) for each in walk(others)
    )

    # A Lagrangian couples coordinates only in its products, and a place couples all that it holds.
    products = [
        each
        for each in walk(inertial)
        if each.op == "mul" and all(map(used.__getitem__, each.args))
    ]
    coupled = max(
        (len(used[each]) for each in (products if len(inertial) == 1 else inertial)), default=1
    )
    widths = [len(used[each]) for each in restraints]
    responses = sum(coupled * max(width, coupled) for width in widths)
    return deriving, SOLVES * (responses + sum(widths) ** 2 // (2 * len(known)))
