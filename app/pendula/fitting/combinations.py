"""What the data do fix, among values that they cannot fix one by one: m2/m1, say, or x0 + x1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pendula.simulation.run import Array

FIXED = 0.3  # the largest relative uncertainty of a combination that is worth naming
STEEPEST = 5  # a higher power shows that a sum would be nearer the truth
NEAR = 0.01  # a power or a factor this near a half or a whole is taken to be that


class Combination(NamedTuple):
    text: str
    value: float
    uncertainty: float


def combinations(
    names: Sequence[str], values: Array, root: Array, yardsticks: Array
) -> list[Combination]:
    """`root` times its transpose is their covariance. One with untidy numbers holds only near these values."""
    from scipy.linalg import qr

    if len(names) < 2:
        return []
    sizes = np.where(yardsticks > 0, yardsticks, 1.0)
    axes, spreads, _ = np.linalg.svd(root / sizes[:, None], full_matrices=False)
    loose = axes[:, spreads > FIXED]
    # Each of the others is told against these, which are the earliest that will do.
    bases = qr(loose.T * np.geomspace(10, 1, len(names)), mode="r", pivoting=True)[1][
        : loose.shape[1]
    ]
    found = []
    for index in sorted(set(range(len(names))) - set(bases)):
        shares = np.eye(len(names))[index]
        shares[bases] = -np.linalg.solve(loose[bases].T, loose[index])
        factors, kept = shares / sizes * sizes[index], np.abs(shares) > NEAR / 10
        order = [index, *(each for each in sorted(bases) if kept[each])]
        deviation, terms = float(np.linalg.norm(factors @ root)), [names[each] for each in order]
        if len(order) < 2 or deviation > FIXED * sizes[index]:
            continue
        is_positive = (values[order] > 1e-3 * sizes[order]).all()
        powers = factors[order] * values[order] / values[index] if is_positive else factors[order]
        if (
            is_positive
            and np.abs(powers).max() < STEEPEST
            and (_is_tidy(powers) or not _is_tidy(factors[order]))
        ):
            value = float(np.prod(values[order] ** (powers := _tidied(powers))))
            found.append(
                Combination(
                    _product(terms, powers), value, value * deviation / float(values[index])
                )
            )
        else:
            factors = _tidied(factors[order])
            found.append(
                Combination(_sum(terms, factors), float(factors @ values[order]), deviation)
            )
    return found


def _is_tidy(numbers: Array) -> bool:
    halves = np.round(2 * numbers) / 2
    return bool((np.abs(numbers - halves) < NEAR).all() and halves.all())


def _tidied(numbers: Array) -> Array:
    return (
        np.round(2 * numbers) / 2
        if _is_tidy(numbers)
        else np.array([float(f"{each:.3g}") for each in numbers])
    )


def _product(names: Sequence[str], powers: Array) -> str:
    parts = [
        (name if abs(each) == 1 else f"{name}^{abs(each):g}", each)
        for name, each in zip(names, powers, strict=True)
    ]
    return "/".join(
        [
            "*".join(text for text, each in parts if each > 0),
            *(text for text, each in parts if each < 0),
        ]
    )


def _sum(names: Sequence[str], factors: Array) -> str:
    parts = zip(names, factors, strict=True)
    terms = (
        f"{'-' if each < 0 else '+'} {'' if abs(each) == 1 else f'{abs(each):g}*'}{name}"
        for name, each in parts
    )
    return " ".join(terms).removeprefix("+ ")
