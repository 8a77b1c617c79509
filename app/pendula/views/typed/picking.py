"""Which of a typed system's bodies is under the pointer, by casting rays at their triangles.

A ray meets a triangle if it is on the same side of the three planes through the eye and each edge.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pendula.views.drawing.drawables import Solid
from pendula.views.drawing.geometry import (
    Array,
    aiming_matrix,
    normalised,
    rigid_inverse,
    transform_point,
)
from pendula.views.typed.parts import BallPart, Part
from pendula.views.typed.rig import Rig
from pendula.views.view import FINGERTIP, Row, Rows

_GOLDEN_ANGLE = 2.4  # radians. Steps of it spread any number of points evenly round a circle.


def _ray_pattern() -> Array:
    """Make the z axis, and then two rings of directions round it, which catch what is thin."""
    directions = []
    for radius, count in ((0, 1), (0.25, 6), (0.5, 11)):  # the radius is in fingertips
        for angle in np.arange(count) * _GOLDEN_ANGLE:
            directions.append((radius * np.cos(angle), radius * np.sin(angle), 1))
    return np.asarray(np.array(directions) * (FINGERTIP, FINGERTIP, 1))


_RAY_PATTERN = _ray_pattern()


class BodyHit(NamedTuple):
    """The index of the `body` that a ray meets, and the `point` in the world where it does."""

    body: int
    point: Array


def first_body_hit(rig: Rig, now: Row, eye: Array, ray: Array) -> BodyHit | None:
    """Find the nearest body that a ray meets, or all but meets.

    Args:
        rig: The system's parts.
        now: The row.
        eye: Where the ray starts.
        ray: Its direction, a unit vector.
    """
    solids: list[Solid] = []
    body_of_solid = []
    for index, body in enumerate(rig.poses.bodies):
        for solid in rig.solids_of(body, now):
            if _is_near_ray(solid, eye, ray):
                solids.append(solid)
                body_of_solid.append(index)
    hit = _first_solid_hit(solids, eye, ray)
    if hit is None:
        return None
    solid_index, point = hit
    return BodyHit(body_of_solid[solid_index], point)


def grip_on_surface(
    rig: Rig, now: Row, body: int, eye: Array, ray: Array
) -> Callable[[Row | Rows], Array] | None:
    """Take hold of a body at the point where a ray meets its surface.

    Args:
        rig: The system's parts.
        now: The row.
        body: The body's index.
        eye: Where the ray starts.
        ray: Its direction, a unit vector.

    Returns:
        A function that gives where that point is in any rows. None if the ray misses the body, or
        if the body is only a ball, which is better held by its centre.
    """
    piece = rig.poses.bodies[body]
    hit = first_body_hit(rig, now, eye, ray)
    if hit is None or hit.body != body:
        return None
    parts: list[Part] = []
    for group in rig.groups:
        if group.carrier is piece:
            parts += group.parts
    if not piece.shape and all(isinstance(part, BallPart) for part in parts):
        return None
    in_own_axes = transform_point(rigid_inverse(rig.poses.pose_of(piece, now)), hit.point)
    return lambda rows: transform_point(rig.poses.pose_of(piece, rows), in_own_axes)


def _is_near_ray(solid: Solid, eye: Array, ray: Array) -> bool:
    """Say whether a `ray` from the `eye` comes within a fingertip of the ball round a `solid`."""
    if len(solid.mesh.faces) == 0:
        return False
    low, high = solid.mesh.corners[[0, -1]] @ solid.matrix[:3].T
    offset = (low + high) / 2 - eye
    depth = offset @ ray
    reach = math.dist(low, high) / 2 + FINGERTIP * abs(depth)
    return bool(offset @ offset - depth**2 < reach**2)


def _first_solid_hit(solids: Sequence[Solid], eye: Array, ray: Array) -> tuple[int, Array] | None:
    """Give the index of the nearest solid, and the point on it, for the innermost ray that hits.

    The rays are `ray` itself, from the `eye`, and then two narrow rings round it, which catch what
    is thin. The result is None if all of them miss.
    """
    rays = normalised(_RAY_PATTERN @ aiming_matrix(eye, ray)[:3, :3].T)
    distances = np.array([_distances(solid, eye, rays) for solid in solids]).reshape(-1, len(rays))
    rays_that_hit = np.flatnonzero(np.isfinite(distances).any(axis=0))
    if len(rays_that_hit) == 0:
        return None
    innermost = rays_that_hit[0]
    nearest = int(distances[:, innermost].argmin())
    return nearest, eye + distances[nearest, innermost] * rays[innermost]


def _distances(solid: Solid, eye: Array, rays: Array) -> Array:
    """Find how far along each ray a solid's nearest face is. It is infinity if the ray misses.

    `rays` are unit vectors from the `eye`, of (rays, 3), all close to the first. A ray meets a face
    if it is on the same side of the three planes through the eye and each edge.
    """
    vertices = solid.mesh.vertices @ solid.matrix[:3, :3].T + (solid.matrix[:3, 3] - eye)
    faces = solid.mesh.faces
    # Skip each face whose three corners are all beyond one side of a narrow pyramid round the rays.
    across, up, depth = (vertices @ aiming_matrix(eye, rays[0])[:3, :3]).T
    reach = FINGERTIP * depth
    side_bits = (across > reach) + 2 * (across < -reach) + 4 * (up > reach) + 8 * (up < -reach)
    shared_bits = side_bits[faces[:, 0]] & side_bits[faces[:, 1]] & side_bits[faces[:, 2]]
    corners = vertices[faces[shared_bits == 0]]

    edge_planes = np.cross(corners, np.roll(corners, -1, axis=1))  # their normals
    sides = edge_planes @ rays.T  # of (faces, 3 edges, rays)
    triple_products = (edge_planes[:, 0] * corners[:, 2]).sum(axis=1)
    with np.errstate(all="ignore"):
        # For corners a, b and c, with n = a×b + b×c + c×a, the distance is (a×b)·c / (n·ray).
        distances = triple_products[:, None] / sides.sum(axis=1)
    is_within_edges = (sides <= 0).all(axis=1) | (sides >= 0).all(axis=1)
    hits = np.where(is_within_edges & (distances > 0), distances, np.inf)
    return np.asarray(hits.min(axis=0, initial=np.inf))
