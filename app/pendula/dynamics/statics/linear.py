"""The linear model about a state: d(δx)/dt = A δx + B δu.

A = ∂f/∂x and B = ∂f/∂u are exact derivatives of the right-hand side f, taken on the graph. They are
in all the variables. `freedom` reduces them to the independent ones.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import differential, transposed
from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import ONE, Node, stacked, variable
from pendula.algebra.magnitude import magnitude
from pendula.dynamics.contact_memory import open_contacts
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import tangent_of
from pendula.dynamics.points import Array, Point, finite_or_zero, names_in
from pendula.dynamics.probe import with_unit_tangents
from pendula.dynamics.scales import scales_of
from pendula.dynamics.statics.equilibrium import units_of
from pendula.model.system import System

# A column of B: one of the system's own inputs by name, or a force along the speed with this index
Input = int | str


class Plant(NamedTuple):
    """The linear model d(state)/dt = a · state + b · inputs.

    Attributes:
        a: The matrix A, of shape (states, states).
        b: The matrix B, of shape (states, inputs).
    """

    a: Array
    b: Array

    def as_code(self, language: str) -> str:
        """Write both matrices as code to paste. The `language` is "Python" or "MATLAB"."""
        lines = []
        if language == "Python":
            lines += ["import numpy as np", ""]
        for name, matrix in (("A", self.a), ("B", self.b)):
            rows = [", ".join(map(repr, row)) for row in matrix.tolist()]
            if language == "Python":
                lines += [f"{name} = np.array([", *(f"    [{row}]," for row in rows), "])"]
            else:
                lines += [f"{name} = [", *(f"    {row};" for row in rows), "];"]
        return "\n".join(lines) + "\n"


def linearise(system: System, point: Point, inputs: tuple[Input, ...] = (0,)) -> Plant:
    """Give A and B in all the variables, averaged over the point's times.

    Args:
        system: The system.
        point: The state and parameters. Its "t" may be an array. A contact is open unless the point
            has a mode that closes it.
        inputs: For each column of B, the name of an input or the index of a speed to push along.
    """
    a, b = plant_at_times(system, point, inputs)
    return Plant(a.mean(axis=0) + 0.0, b.mean(axis=0) + 0.0)  # adding 0.0 turns -0.0 into 0.0


def plant_at_times(system: System, point: Point, inputs: tuple[Input, ...]) -> Plant:
    """Give A and B at each of the point's times, which lie along a further first axis.

    Args:
        system: The system.
        point: As for `linearise`.
        inputs: As for `linearise`.
    """
    point = {**open_contacts(derive(system)), **point}
    count = np.size(point.get("t", 0))
    b = stacked(_b_formulas(system, inputs), point, (count,)).reshape(count, -1, len(inputs))
    return Plant(jacobians(system, point, count), b)


def jacobians(system: System, point: Point, count: int) -> Array:
    """Evaluate the Jacobian of the right-hand side at some states.

    Args:
        system: The system.
        point: The values, each of which is a number or an array with one for each state.
        count: The number of states.

    Returns:
        An array of shape (states, variables, variables).
    """
    variables = derive(system).variables
    inputs = with_unit_tangents(point, variables)
    return stacked(_rhs_differential(system), inputs, (count, len(variables))).swapaxes(1, 2)


@lru_cache(maxsize=8)
def _rhs_differential(system: System) -> list[Node]:
    """Give Df · δx, in terms of the variables' tangents."""
    rhs = derive(system).rhs
    return differential(rhs.values(), {x: tangent_of(x) for x in rhs})


@lru_cache(maxsize=8)
def _b_formulas(system: System, inputs: tuple[Input, ...]) -> list[Node]:
    """Give the entries of B, row by row."""
    equations = derive(system)
    columns = []
    for index_or_name in inputs:
        if isinstance(index_or_name, int):
            columns.append(equations.force_response(index_or_name))
        else:
            columns.append(differential(equations.rhs.values(), {variable(index_or_name): ONE}))
    return flattened(transposed(columns))


def deflated_eig(a: Array, error: float) -> tuple[Array, Array]:
    """Find a matrix's eigenvalues and eigenvectors, with those that should be zero exactly so.

    Each symmetry gives an eigenvalue of zero, and these form Jordan blocks. An error splits a block
    of size k by its kth root, which would pass for a slow growth. So they are deflated first, as
    one null space after another.

    Args:
        a: A square matrix whose variables are scaled to about 1.
        error: How far out its entries may be, as a fraction of the largest.

    Returns:
        The eigenvalues, and the eigenvectors as columns.
    """
    size = len(a)
    negligible = error * np.abs(a).max(initial=1)
    basis = np.eye(size)
    deflated = 0
    while deflated < size:
        _, singular_values, directions = np.linalg.svd(a[deflated:, deflated:])
        nullity = int((singular_values < negligible).sum())
        if nullity == 0:
            break
        rotation = np.eye(size)
        rotation[deflated:, deflated:] = directions[::-1].T  # which puts the null space first
        a = rotation.T @ a @ rotation
        basis = basis @ rotation
        a[deflated:, deflated : deflated + nullity] = 0
        deflated += nullity
    eigenvalues, eigenvectors = np.linalg.eig(a)
    return eigenvalues, basis @ eigenvectors


def has_force_jump(system: System, parameters: Mapping[str, float], point: Point) -> bool:
    """Say whether a force jumps at a state, as dry friction does at rest.

    Its change is then about as large very near the state as a hundred times further off.

    Args:
        system: The system.
        parameters: Its values, with the start, from which the scales are found.
        point: The state, with the parameters.
    """
    equations = derive(system)
    names = names_in(equations.variables)
    units = units_of(system, parameters, names)
    direction = units * np.random.default_rng(0).uniform(0.5, 1, len(units))
    distances = [0, 1e-10, -1e-10, 1e-8, -1e-8]
    offsets = np.outer(direction, distances)
    states = {name: point[name] + offset for name, offset in zip(names, offsets, strict=True)}
    forces = stacked(equations.net_forces, {**point, "t": 0.0, **states}, (len(distances),))
    near, far = np.split(np.abs(forces[1:] - forces[0]), 2)

    # Rounding does not shrink with the distance either, so a jump must also be above that.
    is_jump = (near > 0.5 * far).any(axis=0)
    term_sizes = [magnitude(equations.net_forces[i]) for i in np.flatnonzero(is_jump)]
    rounding = 1e-12 * finite_or_zero(stacked(term_sizes, scales_of(system, parameters).typical))
    return bool((near[:, is_jump] > rounding).any())
