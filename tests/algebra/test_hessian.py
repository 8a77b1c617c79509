"""The swept Hessian, against matrices that NumPy builds and solves."""

import numpy as np
import pytest

from pendula.algebra.graph import apply, dependents, dot, node, stacked, total, variable
from pendula.algebra.hessian import SweptHessian, is_polynomial


def tree(parents, random):
    """Half the sum of squares of velocities, each made from its parent's and one more speed."""
    count = len(parents)
    speeds = [variable(f"v{i}") for i in range(count)]
    velocities = {-1: [node(0)] * 3}
    jacobians = {-1: np.zeros((3, count))}
    for i, parent in enumerate(parents):
        turn = random.normal(size=(3, 4))
        inputs = [*velocities[parent], speeds[i]]
        velocities[i] = [dot(map(node, row), inputs) for row in turn]
        jacobians[i] = turn @ np.vstack([jacobians[parent], np.eye(count)[i]])
    energy = total(dot(velocity, velocity) for velocity in velocities.values()) / 2
    return energy, speeds, sum(jacobian.T @ jacobian for jacobian in jacobians.values())


@pytest.mark.parametrize("seed", range(8))
def test_it_solves_a_random_tree_with_its_speeds_in_any_order(seed):
    random = np.random.default_rng(seed)
    energy, speeds, matrix = tree([random.integers(-1, i) for i in range(9)], random)
    order = random.permutation(9)
    matrix = matrix[np.ix_(order, order)]
    right = random.normal(size=9)
    hessian = SweptHessian(energy, [speeds[i] for i in order])
    solution = stacked(hessian.solve(list(map(node, right))), {})
    assert solution == pytest.approx(np.linalg.solve(matrix, right), rel=1e-8)
    assert stacked(hessian.diagonal, {}) == pytest.approx(matrix.diagonal(), rel=1e-12)
    assert hessian.at({}, 1)[0] == pytest.approx(matrix, rel=1e-10, abs=1e-12)


def test_it_holds_for_a_polynomial_that_is_not_quadratic():
    u = variable("u")
    w = variable("w")
    hessian = SweptHessian(u**4 + (u + u) * w * w + 3 * w * w, [u, w])
    # At u = 1 and w = 2, the second derivatives are 12 u², 4 w and 4 u + 6.
    solution = stacked(hessian.solve([node(1), node(0)]), {"u": 1, "w": 2})
    assert solution == pytest.approx(np.linalg.solve([[12, 8], [8, 10]], [1, 0]))


def test_a_root_or_a_divisor_is_no_polynomial():
    u = variable("u")
    assert is_polynomial(u * u / apply("cos", variable("q")), [u])
    assert not is_polynomial((1 - u * u) ** 0.5, [u])
    assert not is_polynomial(1 / u, [u])


def test_a_chain_twice_as_long_takes_about_twice_the_operations():
    def operations(count):
        energy, speeds, _ = tree(range(-1, count - 1), np.random.default_rng(0))
        right = [variable(f"f{i}") for i in range(count)]
        return len(dependents(SweptHessian(energy, speeds).solve(right), right))

    assert operations(40) < 2.2 * operations(20)
