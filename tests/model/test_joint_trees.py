"""Random trees of hinges and sliders, against a Lagrangian that is written here in NumPy.

Its derivatives are taken by complex steps, so they are exact to rounding.
"""

from typing import NamedTuple

import numpy as np
import pytest

from pendula.algebra.graph import stacked
from pendula.dynamics.derivation import derive
from pendula.experiment.experiment import Experiment

G = 9.81
STEP = 1e-30
UP = np.array([0, 0, 1.0])
AXES = {"x": [1, 0, 0], "y": [0, 1, 0], "z": [0, 0, 1], "-z": [0, 0, -1]}
DEFAULT_AXES = {"slider": [1, 0, 0], "hinge": [0, -1, 0]}


class State(NamedTuple):
    """One body's frame, with the Jacobians of its centre's velocity and of its spin."""

    origin: np.ndarray
    axes: np.ndarray
    centre: np.ndarray
    linear: np.ndarray
    angular: np.ndarray
    inertia: np.ndarray
    joints: list  # of its own and its ancestors': (index, kind, origin, axis)


def random_axis(random):
    return random.choice(list(AXES)).item() if random.random() < 0.4 else random_vector(random)


def random_vector(random):
    return random.uniform(-1, 1, 3).tolist()


def random_tree(random):
    bodies = []
    for i in range(random.integers(2, 6)):
        body = {"name": f"b{i}", "mass": random.uniform(0.5, 2)}
        if i and random.random() < 0.85:
            body["parent"] = f"b{max(random.integers(i, size=2))}"
        body["position"] = random_vector(random)
        body["centre"] = random_vector(random)
        if random.random() < 0.4:
            body["rotation"] = [[random_axis(random), random.uniform(-2, 2)]]
        kinds = [["hinge"], ["hinge"], ["slider"], ["slider", "hinge"], []][
            random.integers(5 if i else 4)
        ]
        axes = {kind: random_axis(random) for kind in kinds if random.random() < 0.7}
        body |= {kind: f"{kind}{i}" for kind in kinds}
        if axes:
            body["axis"] = axes if len(kinds) == 2 else axes[kinds[0]]
        shape, size_count = [("box", 3), ("cylinder", 2), ("sphere", 1)][random.integers(3)]
        body |= {"shape": shape, "size": random.uniform(0.2, 1, size_count).tolist()}
        if shape == "cylinder" and "hinge" in kinds:  # a flat one must name its axis
            body["axis"] = {"hinge": DEFAULT_AXES["hinge"]} | axes
        bodies.append(body)
    return bodies


def unit(axis):
    direction = np.array(AXES[axis] if isinstance(axis, str) else axis, float)
    return direction / np.linalg.norm(direction)


def rotation(axis, angle):
    skew = np.cross(np.eye(3), axis)
    return np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew


def own_inertia(body):
    squares = np.square(body["size"])
    if body["shape"] == "box":
        moments = (squares.sum() - squares) / 12
    elif body["shape"] == "cylinder":
        across = squares[0] / 4 + squares[1] / 12
        moments = [across, across, squares[0] / 2]
    else:
        moments = [0.4 * squares[0]] * 3
    return body["mass"] * np.diag(moments)


def states_of(bodies, q):
    states = {}
    index = 0
    for body in bodies:
        parent = states.get(body.get("parent"))
        axes = parent.axes if parent else np.eye(3)
        origin = (parent.origin if parent else 0) + axes @ body["position"]
        joints = list(parent.joints) if parent else []
        for axis, angle in body.get("rotation", []):
            axes = axes @ rotation(unit(axis), angle)
        for kind in filter(body.__contains__, DEFAULT_AXES):
            given = body.get("axis", {})
            axis = unit(given.get(kind, DEFAULT_AXES[kind]) if isinstance(given, dict) else given)
            joints.append((index, kind, origin, axes @ axis))
            if kind == "slider":
                origin = origin + axes @ axis * q[index]
            else:
                axes = axes @ rotation(axis, q[index])
            index += 1
        centre = origin + axes @ body["centre"]
        linear, angular = np.zeros((2, 3, len(q)), complex)
        for column, kind, pivot, axis in joints:
            linear[:, column] = axis if kind == "slider" else np.cross(axis, centre - pivot)
            angular[:, column] = 0 if kind == "slider" else axis
        inertia = axes @ own_inertia(body) @ axes.T
        states[body["name"]] = State(origin, axes, centre, linear, angular, inertia, joints)
    return list(states.values())


def mass_matrix(bodies, q):
    return sum(
        body["mass"] * state.linear.T @ state.linear
        + state.angular.T @ state.inertia @ state.angular
        for body, state in zip(bodies, states_of(bodies, q), strict=True)
    )


def lagrangian(bodies, q, v):
    heights = [state.centre[2] for state in states_of(bodies, q)]
    return v @ mass_matrix(bodies, q) @ v / 2 - G * np.dot([b["mass"] for b in bodies], heights)


def accelerations(bodies, q, v):
    slopes = [lagrangian(bodies, q + 1j * STEP * e, v).imag / STEP for e in np.eye(len(q))]
    mass_rate = mass_matrix(bodies, q + 1j * STEP * v).imag / STEP
    return np.linalg.solve(mass_matrix(bodies, q).real, slopes - mass_rate @ v)


def reaction(bodies, q, v, a, joint, place):
    """Give the rates of momentum and of angular momentum beyond a joint, less the weight's."""
    q = q + 1j * STEP * v
    v = v + 1j * STEP * a
    force, moment = np.zeros((2, 3))
    for body, state in zip(bodies, states_of(bodies, q), strict=True):
        if joint in [index for index, *_ in state.joints]:
            momentum = body["mass"] * state.linear @ v
            angular = np.cross(state.centre - place, momentum) + state.inertia @ state.angular @ v
            support = body["mass"] * G * UP
            force += momentum.imag / STEP + support
            moment += angular.imag / STEP + np.cross(state.centre.real - place, support)
    return [*force, *moment]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_tree_moves_and_pushes_as_its_lagrangian_says(seed):
    random = np.random.default_rng(seed)
    bodies = random_tree(random)
    names = [body[kind] for body in bodies for kind in DEFAULT_AXES if kind in body]
    experiment = Experiment.typed({"bodies": bodies}, {"g": G})
    assert experiment.scene.spec.coordinates == names
    equations = derive(experiment.system)

    q, v = random.uniform(-2, 2, (2, len(names)))
    rates = [f"{name}_dot" for name in names]
    point = {"g": G, **dict(zip([*names, *rates], [*q, *v], strict=True))}
    a = accelerations(bodies, q, v)
    found = stacked(list(equations.rhs.values()), point)
    assert found == pytest.approx([*v, *a], rel=1e-9, abs=1e-9)

    for body, state in zip(bodies, states_of(bodies, q), strict=True):
        if name := body.get("slider", body.get("hinge")):
            expected = reaction(bodies, q, v, a, names.index(name), state.origin)
            parts = [f"{name}_{word}_{axis}" for word in ("force", "moment") for axis in "xyz"]
            found = stacked([equations.parts[part] for part in parts], point)
            assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)
