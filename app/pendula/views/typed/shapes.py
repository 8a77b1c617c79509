"""The meshes of the shapes that a typed system's pieces can have.

To draw a new solid shape, write a function from a `SolidRecipe` to a mesh, and add one entry to
`SOLID_STYLES`. `_cone` is a short example. Nothing else in the views needs to know of it: framing,
picking, shadows, ghosts and export all work from the mesh. Its name, sizes and inertia are declared
in pendula/model/shapes.py, and a test checks that every shape declared there is drawn.

A shape that is not rigid, such as a string or a curve, is instead one entry in `STRAND_STYLES` in
parts.py. The meshes for those are at the end of this file.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from pendula.views.drawing.batches import ElasticMesh, join_elastic
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.drawing.meshes import (
    EMPTY_MESH,
    Mesh,
    box_mesh,
    grid_mesh,
    join_meshes,
    quarter_revolution_mesh,
    tube_mesh,
    unit_tube,
)
from pendula.views.drawing.polygons import anticlockwise, round_corners, triangulate
from pendula.views.theme import COPPER, STEEL, Colour

_EDGE_RADIUS = 0.012  # as a fraction of the solid's size
_QUARTER_TURN_ABOUT_Z = np.array([[0.0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


class SolidRecipe(NamedTuple):
    """What a solid's mesh is made from. The mesh lies along z, with its centroid at the origin.

    Attributes:
        size: The numbers of the piece's `size`, in m. All are positive.
        outline: The corners of its `outline`, of (corners, 2). Most shapes have none.
        colour: Its colour.
        mark: The colour of the marks that show how it turns, or `colour` again if it needs none.
        is_coarse: Whether it will be too small to need many faces.
    """

    size: tuple[float, ...]
    outline: Array
    colour: Colour
    mark: Colour
    is_coarse: bool


class SolidStyle(NamedTuple):
    """How one solid shape is drawn.

    Attributes:
        mesh: Makes its mesh.
        symmetry: Which rotations leave its outline unchanged, so that only marks can show them:
            "none", those about z for "axial", or all for "spherical".
        is_line_along_z: Whether the line that stands for it in a fan runs along z. If not, that
            runs along its longest side.
    """

    mesh: Callable[[SolidRecipe], Mesh]
    symmetry: Literal["none", "axial", "spherical"]
    is_line_along_z: bool = False


def _sphere(recipe: SolidRecipe) -> Mesh:
    """Make a sphere, chequered so that a rotation about any axis shows."""
    (radius,) = recipe.size
    return _capsule(recipe._replace(size=(radius, 0)))


def _capsule(recipe: SolidRecipe) -> Mesh:
    """Make two half spheres with a cylinder between them, chequered like a sphere."""
    radius, height = recipe.size
    steps, sections = (4, 4) if recipe.is_coarse else (7, 8)
    normals = _unit_arc(0, np.pi / 2, steps)
    profile = radius * normals + (0, height / 2)
    if height:
        normals = np.vstack([(1, 0), normals])
        profile = np.vstack([(radius, 0), profile])
    upper = quarter_revolution_mesh(profile, normals, sections)
    lower = quarter_revolution_mesh(profile[::-1] * (1, -1), normals[::-1] * (1, -1), sections)
    return join_meshes(
        _four_quarters(lower, recipe.mark, recipe.colour),
        _four_quarters(upper, recipe.colour, recipe.mark),
    )


def _ellipsoid(recipe: SolidRecipe) -> Mesh:
    """Stretch a sphere to three semi-axes."""
    semi_axes = np.array(recipe.size)
    sphere = _sphere(recipe._replace(size=(1.0,)))
    normals = normalised(sphere.normals * (semi_axes.min() / semi_axes))
    return replace(sphere, vertices=sphere.vertices * semi_axes, normals=normals)


def _box(recipe: SolidRecipe) -> Mesh:
    """Make a box. One broad face and one end are marked, which tells all its attitudes apart."""
    sides = np.array(recipe.size)
    rounding = min(0.16 * sides.min(), 2 * _EDGE_RADIUS * np.median(sides))
    mesh = box_mesh((0, 0, 0), sides, recipe.colour, rounding)
    thinnest, _, longest = np.argsort(sides, kind="stable")
    is_marked = (mesh.normals[:, [thinnest, longest]] > 0.9).any(axis=1, keepdims=True)
    return replace(mesh, colours=np.where(is_marked, recipe.mark, recipe.colour))


def _cylinder(recipe: SolidRecipe) -> Mesh:
    radius, height = recipe.size
    top = height / 2
    profile = np.array([(0, -top), (radius, -top), (radius, top), (0, top)])
    return _lathe(recipe._replace(outline=profile))


def _cone(recipe: SolidRecipe) -> Mesh:
    radius, height = recipe.size
    base = -height / 4  # a cone's centroid is a quarter of the way up
    profile = np.array([(0, base), (radius, base), (0, 3 * height / 4)])
    return _lathe(recipe._replace(outline=profile))


def _torus(recipe: SolidRecipe) -> Mesh:
    ring_radius, tube_radius = recipe.size
    steps = 12 if tube_radius < 0.2 * ring_radius else 20
    sections = 12
    if recipe.is_coarse:
        steps = 6
        sections = 4
    normals = _unit_arc(-np.pi, np.pi, steps)
    quarter = quarter_revolution_mesh(tube_radius * normals + (ring_radius, 0), normals, sections)
    return _four_quarters(quarter, recipe.colour, recipe.mark)


def _lathe(recipe: SolidRecipe) -> Mesh:
    """Revolve an outline of (r, z) about z. Every other quarter is marked.

    The marks are in a second colour, `recipe.mark`, so that the solid's turning shows.
    """
    corners = anticlockwise(recipe.outline)
    if len(corners) < 3:
        return EMPTY_MESH
    radius, height = np.ptp(corners, axis=0)
    rounding = min(_EDGE_RADIUS * max(2 * radius, height), 0.15 * min(radius, height))
    # Corners on the axis stay sharp, or a flat end would have a dimple.
    is_off_axis = corners[:, 0] > 1e-9 * radius
    profile = round_corners(corners, np.where(is_off_axis, rounding, 0)).closed()
    sections = 5 if radius < 0.05 * height else 12
    if recipe.is_coarse:
        sections = 3
    quarter = quarter_revolution_mesh(profile.points, profile.normals, sections)
    return _four_quarters(quarter, recipe.colour, recipe.mark)


def _prism(recipe: SolidRecipe) -> Mesh:
    """Extrude an outline of (x, y) along z. Its upper face is marked."""
    corners = anticlockwise(recipe.outline)
    if len(corners) < 3:
        return EMPTY_MESH
    (height,) = recipe.size
    # Each point of the rounded rim is a point of a smaller core, plus a radius along its normal.
    rim = round_corners(corners, min(_EDGE_RADIUS * np.ptp(corners, axis=0).max(), 0.2 * height))
    loop = rim.closed()
    zero_z = np.zeros(len(loop.core))
    core = np.column_stack([loop.core, zero_z])
    outwards = np.column_stack([loop.normals, zero_z])
    up = np.broadcast_to([0.0, 0.0, 1.0], outwards.shape)
    rounding = loop.radii[:, None]

    # The side is four loops: the bottom face's edge, the wall's foot and top, the top face's edge.
    normals = normalised(np.stack([-up, outwards, outwards, up]))
    core_heights = np.array([-1, -1, 1, 1])[:, None, None] * (height / 2 - rounding)
    points = core + core_heights * up + rounding * normals
    side = grid_mesh(points, normals, colours=normals)  # any colours will do until it is painted

    # The triangles index the outline's corners. Take each corner's first point on the rim.
    faces = np.searchsorted(rim.corner_indices, triangulate(corners))
    bottom = Mesh(points[0], normals[0], normals[0], faces[:, ::-1])
    top = Mesh(points[-1], normals[-1], normals[-1], faces)
    whole = join_meshes(
        side.painted(recipe.colour), bottom.painted(recipe.colour), top.painted(recipe.mark)
    )
    return replace(whole, is_bevelled=True)


SOLID_STYLES = {
    "sphere": SolidStyle(_sphere, "spherical"),
    "ellipsoid": SolidStyle(_ellipsoid, "none"),
    "capsule": SolidStyle(_capsule, "axial", is_line_along_z=True),
    "box": SolidStyle(_box, "none"),
    "cylinder": SolidStyle(_cylinder, "axial", is_line_along_z=True),
    "cone": SolidStyle(_cone, "axial", is_line_along_z=True),
    "torus": SolidStyle(_torus, "axial"),
    "lathe": SolidStyle(_lathe, "axial", is_line_along_z=True),
    "prism": SolidStyle(_prism, "none"),
}


@lru_cache(maxsize=512)
def solid_mesh(
    kind: str,
    size: tuple[float, ...],
    outline: tuple[float, ...],
    colour: Colour,
    is_marked: bool,
    is_coarse: bool = False,
) -> Mesh:
    """Make the mesh of a solid shape. It is empty if a size has shrunk to nothing or is not finite.

    Args:
        kind: A key of `SOLID_STYLES`.
        size: The numbers of the piece's `size`.
        outline: The two coordinates of each corner of its `outline`, one after another.
        colour: Its colour.
        is_marked: Whether it has marks in a second colour, to show how it turns.
        is_coarse: Whether it will be too small to need many faces.
    """
    if not np.isfinite([*size, *outline]).all() or min(size, default=1) <= 0:
        return EMPTY_MESH
    mark = _contrasting(colour) if is_marked else colour
    recipe = SolidRecipe(size, np.reshape(outline, (-1, 2)), colour, mark, is_coarse)
    return SOLID_STYLES[kind].mesh(recipe)


def _contrasting(colour: Colour) -> Colour:
    """Give grey for a colour that is nearly white or nearly black, and else nearly white."""
    channels = np.array(colour)
    lightness = np.dot(channels, (0.3, 0.6, 0.1))
    if lightness > 0.78:
        channels = 0.45 * channels
    elif lightness < 0.35:
        channels = channels + 0.24
    else:
        channels = 0.1 * channels + 0.86
    red, green, blue = channels.tolist()
    return red, green, blue


def _unit_arc(first_angle: float, last_angle: float, steps: int) -> Array:
    """Give points of the unit circle, as an array of (steps + 1, 2)."""
    angles = np.linspace(first_angle, last_angle, steps + 1)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _four_quarters(quarter: Mesh, first_colour: Colour, second_colour: Colour) -> Mesh:
    """Repeat a quarter of a solid round the z axis, in two colours by turns."""
    quarters = []
    for index, colour in enumerate([first_colour, second_colour] * 2):
        rotation = np.linalg.matrix_power(_QUARTER_TURN_ABOUT_Z, index)
        quarters.append(quarter.painted(colour).transformed(rotation))
    return join_meshes(*quarters)


# The shapes that are not rigid

_SURFACE_SQUARES = 12  # along each side of a surface
_STEPS_PER_SQUARE = 4
SURFACE_STEPS = _SURFACE_SQUARES * _STEPS_PER_SQUARE

# The points in each coil of a spring, and the sides of its wire.
_FINE_COIL = (14, 6)
_COARSE_COIL = (9, 3)
_TRIAL_SAGS = np.linspace(0, 1, 33) ** 2  # as fractions of a string's length
# A string leans a little as it sags, so that the slack shows when one end is above the other.
_SAG_DIRECTION = np.array([0.12, 0, -1])


def steps_for_smooth_curve(points: Array) -> int:
    """Count the even steps that a path needs to look smooth, from a fine sample of its `points`."""
    directions = normalised(np.diff(points, axis=0))
    total_bend = np.nansum(np.linalg.norm(np.diff(directions, axis=0), axis=1))  # in radians
    # A multiple of twelve, so that a regular polygon's corners are among the steps.
    return 12 * int(np.clip(total_bend / 1.6, 8, 120))


class SpringRecipe(NamedTuple):
    """What a spring's mesh is made from.

    Attributes:
        length: A usual length from end to end, with the straight leads.
        radius: That of its coils.
        coils: How many it has. There are none on a dashpot alone.
        colour: That of its wire.
        dashpot_length: That of the cylinder of a dashpot inside it, or 0 if it has none.
        is_coarse: Whether it will be too small to need many faces.
    """

    length: float
    radius: float
    coils: int
    colour: Colour
    dashpot_length: float
    is_coarse: bool


@lru_cache(maxsize=256)
def spring_mesh(recipe: SpringRecipe) -> ElasticMesh:
    """Make a spring from the origin along z, by a `recipe`."""
    meshes = []
    if recipe.coils:
        meshes.append(_coil(recipe))
    if recipe.dashpot_length:
        meshes.append(_dashpot(recipe))
    return join_elastic(*meshes)


def _coil(recipe: SpringRecipe) -> ElasticMesh:
    """Make the wire of a spring, which stays as thick when it stretches."""
    length, radius, coils, colour, _, is_coarse = recipe
    points_per_coil, sides = _COARSE_COIL if is_coarse else _FINE_COIL
    wire_radius = (0.2 if is_coarse else 0.16) * radius
    lead = min(1.2 * radius, 0.15 * length)
    along = np.linspace(0, 1, points_per_coil * coils + 1)
    angles = 2 * np.pi * coils * along
    # At each end the wire spirals in to the axis, within 0.4 of a coil.
    radii = radius * np.minimum(1, np.minimum(along, 1 - along) * 2.5 * coils)
    heights = lead + along * (length - 2 * lead)
    helix = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    first_lead = np.array([(0, 0, 0), (0, 0, lead)])
    last_lead = first_lead + (0, 0, length - lead)
    wires = []
    for path in (helix, first_lead, last_lead):
        tube = tube_mesh(path, wire_radius, colour, sides).painted(colour)
        fractions = np.repeat(path[:, 2] / length, sides + 1)
        collapsed = ElasticMesh(tube, fractions).at_length(-length)
        wires.append(ElasticMesh(collapsed, fractions))
    return join_elastic(*wires)


def _dashpot(recipe: SpringRecipe) -> ElasticMesh:
    """Make a cylinder at the middle of a rod, to fit inside the coils of a spring."""
    radius = recipe.radius
    thin = unit_tube()
    rod = replace(thin, vertices=thin.vertices * (0.18 * radius, 0.18 * radius, 0)).painted(STEEL)
    size = (0.66 * radius, recipe.dashpot_length)
    cylinder = solid_mesh("cylinder", size, (), COPPER, False, recipe.is_coarse)
    return join_elastic(ElasticMesh(rod, thin.vertices[:, 2]), ElasticMesh.held_at(cylinder, 0.5))


def slack_path(start: Array, end: Array, length: float) -> Array:
    """Give the points of a parabola of this `length` that hangs from `start` to `end`."""
    along = np.linspace(0, 1, 41)[:, None]
    chord = start + along * (end - start)
    deepest_dip = 4 * along * (1 - along) * length * _SAG_DIRECTION
    # Measure the parabola at several sags, and interpolate for the one that has the right length.
    trials = chord + _TRIAL_SAGS[:, None, None] * deepest_dip
    trial_lengths = np.linalg.norm(np.diff(trials, axis=1), axis=2).sum(axis=1)
    sag = np.interp(length, np.maximum.accumulate(trial_lengths), _TRIAL_SAGS)
    return np.asarray(chord + sag * deepest_dip)


def surface_mesh(points: Array, colour: Colour) -> Mesh:
    """Make a two-sided surface, faintly chequered to show how it bends.

    Args:
        points: An array of (SURFACE_STEPS + 1, SURFACE_STEPS + 1, 3).
        colour: Its colour.
    """
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
    # An edge that shrinks to a point, as at a pole, has no normal. It borrows from just inside.
    normals[[0, -1]] += 1e-3 * normals[[1, -2]]
    normals[:, [0, -1]] += 1e-3 * normals[:, [1, -2]]

    # Each square has its own copy of its border, so that the two shades do not blend.
    lines_per_square = _STEPS_PER_SQUARE + 1
    square, step = np.divmod(np.arange(_SURFACE_SQUARES * lines_per_square), lines_per_square)
    lines = _STEPS_PER_SQUARE * square + step
    with_borders = np.ix_(lines, lines)
    shades = 1 - 0.1 * ((square[:, None] + square) % 2)
    colours = shades[..., None] * colour

    front = grid_mesh(points[with_borders], normalised(normals)[with_borders], colours)
    front = front.without_degenerate_faces()
    back = replace(front, normals=-front.normals, faces=front.faces[:, ::-1])
    return join_meshes(front, back)
