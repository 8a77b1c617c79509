"""Checks of a typed system that need its values, and not just its formulas.

- `check_physical` refuses sizes, outlines, inertias and coefficients that nothing could have.
- `check_weight` refuses a system that seems to count its weight twice.
- `likely_mistakes` gives notices of what is allowed but was probably not meant.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, stacked, substitute, total, variable, walk
from pendula.errors import InputError, within
from pendula.model.caching import cached_by_values
from pendula.model.collisions.convexity import check_convex
from pendula.model.connection_checks import check_connections, slack_notices
from pendula.model.contacts.coefficients import check_friction
from pendula.model.formulas import names_of
from pendula.model.joints import Joint
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS, Shape, area_moment, size_names
from pendula.model.slips import start_notices
from pendula.model.spec import SystemSpec

Edge = tuple[complex, complex]  # from one corner of an outline to the next, each as x + iy

# By this fraction of itself the largest principal moment may exceed the others' sum. A flat body is
# at the very limit, and its moments may be typed rounded.
TRIANGLE_INEQUALITY_SLACK = 1e-3
_INERTIA_ROUNDING = 1e-9  # as a fraction of the largest entry or moment
_AREA_ROUNDING = 1e-12  # as a fraction of an outline's size, squared

SAMPLE_STATES = 12  # at which a force is compared with the weight
_SAMPLE_SPREAD = 0.3  # of their coordinates, on either side of the start
_G_ON_EARTH = (9.78, 9.84)  # m/s². A number between these is taken for g.

_MAX_LIKELY_ANGLE = 1.001 * math.tau  # a whole turn, which may be typed rounded


# What is physically possible


@cached_by_values
def check_physical(spec: SystemSpec, values: Mapping[str, float]) -> None:
    """Raise InputError if a size, an outline, an inertia, a spring or the like is impossible.

    They are formulas, so this is called again whenever a value changes.

    Args:
        spec: The system.
        values: Its values. Any other name, such as t, counts as 0.
    """
    values = defaultdict(float, values)
    for piece, names in _pieces_with_names(spec):
        _check_piece(piece, names, tuple(map(values.__getitem__, names)))
    check_convex(spec, values)
    for name, contact in spec.contacts.items():
        restitution = _value_of(contact.restitution, values)
        if not 0 <= restitution <= 1:
            # A stop is written at its body's `limits`, but its restitution is beside that.
            owner = contact._replace(written_at=contact.written_at[:1])
            owner.refuse(name, f"it is {restitution:g}, and must be from 0 to 1.", "restitution")
    for name, coefficients in spec.coefficients.items():
        if coefficients.friction:
            with within("contacts"), within(name):
                check_friction(coefficients.friction, values)
                for wheel in spec.wheels.get(name, ()):
                    wheel.check(values)
    for joint in spec.joints:
        with within(joint.title):
            _check_joint(joint, values)
    check_connections(spec.springs, spec.strings, values)


def _check_joint(joint: Joint, values: Mapping[str, float]) -> None:
    """Check that a joint's axis has a direction, and that its limits leave it room to move."""
    if not np.isfinite(stacked(joint.direction, values)).all():
        raise InputError("it has no direction with these values.", key="axis")
    limits = stacked(joint.limits, values)
    if np.isnan(limits).any():
        raise InputError("they are not numbers with these values.", key="limits")
    if len(limits) == 2 and limits[0] >= limits[1]:
        low, high = limits
        raise InputError(
            f"the first, {low:g}, must be less than the second, {high:g}.", key="limits"
        )


def _value_of(formula: Node, values: Mapping[str, float]) -> float:
    return float(stacked([formula], values)[0])


@lru_cache(maxsize=32)
def _pieces_with_names(spec: SystemSpec) -> list[tuple[Piece, tuple[str, ...]]]:
    """List each body and piece of scenery, with the names in its sizes, outline and inertia."""
    pieces = []
    for piece in (*spec.pieces, *spec.scenery):
        formulas = list(piece.inertia_entries) if piece.has_inertia else []
        if piece.shape is not None:
            formulas += [*piece.shape.size, *chain.from_iterable(piece.shape.outline)]
        pieces.append((piece, tuple(names_of(formulas))))
    return pieces


@lru_cache(maxsize=1024)
def _check_piece(piece: Piece, names: tuple[str, ...], numbers: tuple[float, ...]) -> None:
    """Check the sizes, the outline and the inertia of one body or piece of scenery.

    Those hold only these `names`, whose values are the `numbers`. So a change to any other value
    does not have the piece checked again.
    """
    values = dict(zip(names, numbers, strict=True))
    with within(piece.title):
        if piece.shape is not None:
            with within("size"):
                _check_size(piece.shape, values)
            if piece.shape.outline:
                with within("outline"):
                    _check_outline(piece.shape, values)
        if piece.has_inertia:
            with within("inertia"):
                _check_inertia(piece, values)


def _check_size(shape: Shape, values: Mapping[str, float]) -> None:
    """Check that each of a shape's sizes is finite and above zero, and that they go together."""
    sizes = stacked(shape.size, values)
    solid = SOLIDS.get(shape.kind)
    for name, size in zip(size_names(shape.kind), sizes, strict=False):
        if not 0 < size < np.inf:
            raise InputError(f"the {shape.kind}'s {name} is {size:g}, and must be greater than 0.")
    if solid and solid.check_sizes:
        solid.check_sizes(*sizes)


def _check_outline(shape: Shape, values: Mapping[str, float]) -> None:
    """Check that it has an area and does not cross itself, nor a lathe's axis."""
    area = abs(_value_of(_area_of(shape), values))
    if not area > 0:  # NaN fails too
        raise InputError("it encloses no area.")
    # Each corner is x + iy, or r + iz for a lathe, which is a solid of revolution.
    corners = [complex(*stacked(corner, values)) for corner in shape.outline]
    if shape.kind == "lathe" and min(corner.real for corner in corners) < 0:
        raise InputError("a lathe's r cannot be negative.")
    tolerance = _AREA_ROUNDING * max(map(abs, corners)) ** 2
    for first, second in combinations(pairwise(corners), 2):
        if _straddles(first, second, tolerance) and _straddles(second, first, tolerance):
            raise InputError("it crosses itself. List its corners in order round it.")


@lru_cache(maxsize=64)
def _area_of(shape: Shape) -> Node:
    return area_moment(shape.outline, 0, 0)


def _straddles(edge: Edge, line: Edge, tolerance: float) -> bool:
    """Say whether the ends of `edge` are on opposite sides of the endless line through `line`.

    Each is two points as complex numbers. An end counts as on the line if its cross product with
    it, an area, is within ±`tolerance`.
    """
    start, end = line
    # Im(conj(a) · b) is the cross product of a and b, whose sign tells the side.
    sides = [((end - start).conjugate() * (corner - start)).imag for corner in edge]
    return min(sides) < -tolerance and max(sides) > tolerance


def _check_inertia(piece: Piece, values: Mapping[str, float]) -> None:
    """Check that the matrix is symmetric, with principal moments that could make a triangle."""
    inertia = stacked(piece.inertia_entries, values).reshape(3, 3)
    if not np.isfinite(inertia).all():
        raise InputError("it is not finite with these values.")
    if np.abs(inertia - inertia.T).max() > _INERTIA_ROUNDING * np.abs(inertia).max():
        raise InputError("it is impossible: the matrix must be symmetric.")
    smallest, middle, largest = np.linalg.eigvalsh(inertia)
    impossible = (
        "it is impossible: of its principal moments, "
        f"{smallest:.4g}, {middle:.4g} and {largest:.4g}"
    )
    if smallest < -_INERTIA_ROUNDING * abs(largest):
        raise InputError(f"{impossible}, one is negative.")

    # A body on one hinge needs only the moment about that, so the other two may be left at 0.
    turning_axes = [axis for axis in range(3) if piece.frame.spin[axis] is not ZERO]
    if middle == 0 and len(turning_axes) <= 1:
        if turning_axes and largest != 0:
            _check_hinge_moment(inertia, turning_axes[0])
    elif smallest + middle < (1 - TRIANGLE_INEQUALITY_SLACK) * largest:
        raise InputError(f"{impossible}, the last exceeds the others' sum.")


def _check_hinge_moment(inertia: NDArray[np.float64], axis: int) -> None:
    """Check that a body's only moment is about the axis that it turns on: 0, 1 or 2."""
    if inertia[axis, axis] == 0:
        raise InputError(
            f"the body turns only about its own {'xyz'[axis]}, so give the moment about that."
        )


# Weight that is counted twice


def check_weight(spec: SystemSpec) -> None:
    """Refuse `spec` if a potential or a force seems to hold the bodies' weight as well.

    Bodies have weight from g by themselves. Someone who does not know that writes it once more, and
    doubles it. A system that has the key `gravity` has said what it means, and is not checked.
    """
    if spec.form != "bodies" or not spec.gravity or "gravity" in spec.table:
        return
    coordinates = [variable(name) for name in spec.configuration]
    potential_over_g = total(body.mass * body.centre[2] for body in spec.bodies)
    weight = -_sampled(spec, gradient(potential_over_g, coordinates))  # a generalised force, over g

    # A spring is no weight, even if its stiffness is written as m*g/l.
    potential_forces = gradient(-spec.written_potential, coordinates)
    if (_part_due_to_g(spec, potential_forces) * weight).any():
        raise _doubled_weight("the potential", "potential")

    # Friction and thrust may have g in them too, but do not pull as the weight does at every speed.
    forces = [spec.forces.get(q.name, ZERO) for q in coordinates]
    pulls_with_weight = _part_due_to_g(spec, forces) * weight > 0
    # Refuse if, on some coordinate, it pulls with the weight at every sampled state.
    if pulls_with_weight.all(axis=0).any():
        raise _doubled_weight("a force", "forces")


def _doubled_weight(culprit: str, key: str) -> InputError:
    """Make the error for weight that is counted twice: `culprit` in words, under `key`."""
    return InputError(
        f"The bodies have weight from g, and {culprit} seems to hold their weight too. "
        "Say which is meant: in [system], gravity = false counts only what you wrote, "
        "and gravity = true counts both.",
        name=key,
    )


def _part_due_to_g(spec: SystemSpec, forces: Sequence[Node]) -> NDArray[np.float64]:
    """Find how much each force falls when gravity is halved, at each of the sampled states.

    Gravity may be written as g, as a number near 9.81, or as the weight W of a mass W/g.

    The result has a row for each of some fixed states near the start, and a column for each force.
    """
    masses_with_g = [body.mass for body in spec.bodies if "g" in names_of([body.mass])]
    names = {"g"} | (names_of(masses_with_g) & set(spec.parameters))
    forms_of_g = [variable(name) for name in sorted(names)]
    low, high = _G_ON_EARTH
    for part in walk(forces):
        if part.op == "number" and low < abs(part.value) < high:
            forms_of_g.append(part)

    whole = _sampled(spec, forces)
    fall = np.zeros_like(whole)
    for form in forms_of_g:
        halved = substitute(dict(enumerate(forces)), {form: 0.5 * form})
        fall += whole - _sampled(spec, list(halved.values()))
    return fall


def _sampled(spec: SystemSpec, formulas: Sequence[Node]) -> NDArray[np.float64]:
    """Evaluate formulas at some fixed states near the start, with velocities of both signs.

    Returns:
        An array of shape (SAMPLE_STATES, number of formulas), with 0 for NaN.
    """
    random = np.random.default_rng(0)
    states: dict[str, float | NDArray[np.float64]] = defaultdict(float, spec.values)
    for name in spec.coordinates:
        offsets = random.uniform(-_SAMPLE_SPREAD, _SAMPLE_SPREAD, SAMPLE_STATES)
        states[name] = spec.values.get(name, 0.0) + offsets
    for name in spec.velocities:
        states[name] = random.permutation(np.linspace(-1, 1, SAMPLE_STATES))
    return np.nan_to_num(stacked(formulas, states, (SAMPLE_STATES,)))


# Likely mistakes


def likely_mistakes(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    """Return a notice for each thing that `spec`, with these `values`, probably does not mean."""
    notices = _gravity_notices(spec, values) + _degrees_notices(spec, values)
    idle = spec.repetition.idle_values
    if idle:
        notices.append(f"These values are past the count, and have no effect: {', '.join(idle)}.")
    notices += start_notices(spec, values)
    return notices + slack_notices(spec.strings, values)


def _gravity_notices(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    """Point out a g that is missing or has no effect. Many do not expect it to act along -z."""
    if spec.form != "bodies":
        return []
    heights = [body.centre[2] for body in spec.bodies]
    can_fall = not names_of(heights).isdisjoint(spec.variables)
    if "g" not in spec.parameters:
        if can_fall and _nothing_moves(spec, values):
            return [
                "There is no value g, so there is no gravity, and nothing else moves the bodies."
            ]
    elif spec.gravity and not can_fall and "g" not in names_of(spec.formulas):
        # A cart or a wheel on its joint is level on purpose, and may yet get a pendulum.
        is_loose = any(entry.freedom.places for entry in spec.entries)
        if "coordinates" not in spec.table and not is_loose:
            return []
        return [
            "Gravity acts along -z, and no body moves in z, so g has no effect. "
            "Positions are x, y, z, with z up."
        ]
    return []


def _nothing_moves(spec: SystemSpec, values: Mapping[str, float]) -> bool:
    """Say whether the system starts at rest, with no potential, no force and no drive."""
    if any(values[name] for name in spec.velocities) or "t" in names_of(spec.formulas):
        return False
    return spec.potential is ZERO and all(force is ZERO for force in spec.forces.values())


def _degrees_notices(spec: SystemSpec, values: Mapping[str, float]) -> list[str]:
    """Point out each constant rotation that is so large that degrees were probably meant."""
    notices = []
    for title, formula in spec.rotation_angles:
        is_constant = names_of([formula]) <= set(spec.parameters)
        if not is_constant:
            continue
        angle = _value_of(formula, values)
        if abs(angle) > _MAX_LIKELY_ANGLE:
            notices.append(
                f"{title} is turned by {angle:g} radians, which is more than a whole turn. "
                f'For degrees, write "{angle:g}deg".'
            )
    hinges = [joint for joint in spec.joints if joint.kind == "hinge"]
    for hinge in hinges:
        # A winch may well make several turns, but they are not a whole number of radians.
        numbers = [limit.value for limit in hinge.limits if limit.op == "number"]
        angle = max(numbers, key=abs, default=0)
        if abs(angle) > _MAX_LIKELY_ANGLE and angle == round(angle):
            notices.append(
                f"{hinge.title} has a limit of {angle:g} radians, which is more than a whole turn. "
                f'For degrees, write "{angle:g}deg".'
            )
    return notices
