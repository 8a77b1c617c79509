"""Shapes: which there are, how they are read from a piece's table, and their inertia.

A solid is uniform, so its inertia follows from the means of x², y², z² and x·y through its volume:

    I / m = [[yy + zz, -xy, 0], [-xy, xx + zz, 0], [0, 0, xx + yy]]

Sizes are formulas, and so the inertia follows them exactly.

To add a solid:

1. Here, write a function that gives its `SecondMoments`, and add an entry to `SOLIDS`. It is then
   read, checked and named in messages, for bodies and scenery alike.
2. In views/typed/shapes.py, write a function that gives its mesh, with the same centre and axis,
   and add an entry to `SOLID_STYLES`.
3. Add it to the table in docs/mechanisms.md, to `SOLID_EXAMPLES` in tests/model/test_bodies.py,
   and to the test of meshes' volumes in tests/views/test_shapes.py.
4. If it can collide, see collisions/__init__.py.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from pendula.algebra.calculus import Matrix
from pendula.algebra.graph import ZERO, Node, total
from pendula.errors import InputError, unknown, within
from pendula.model.formulas import FormulaScope
from pendula.model.frames import ReferenceFrame, Vector
from pendula.model.names import PieceEntry
from pendula.model.tables import TomlTable, check_count, check_not_taken, is_row, named_entries_at
from pendula.model.values import Choice

Outline = Sequence[Sequence[Node]]  # the corners of a polygon, in order

MAX_CORNERS = 100  # of an outline
VECTOR_FORM = 'three formulas, as in ["l*sin(a)", "0", "-l*cos(a)"]'  # for messages


@dataclass(frozen=True, eq=False)
class Shape:
    """The shape of a body or a piece of scenery, in that piece's frame.

    A cone points along its axis. A solid's centroid is at the origin, unless it has an outline and
    no mass, when it stays where it was drawn.

    Attributes:
        kind: A key of SOLIDS or SWEPT, one of SPANNING, or PLANE.
        size: A solid's sizes. For a curve, or what spans two points, its radius if one was given.
            For a plane, how much of it is drawn along x and y, if that was given.
        outline: The corners (x, y) of a prism or (r, z) of a lathe, ending with the first again.
        path: The point (x, y, z) of a curve or a surface, as formulas in its running variables.
        over: The first and last value of each running variable.
        ends: The two points that it spans. These alone are in the world's frame.
        length: A string's length, if one was given. It sags when its ends are nearer than that.
        axis: Which of the frame's axes a solid lies along: 0, 1 or 2. It is z, but for a wheel.
    """

    kind: str
    size: Vector = ()
    outline: Outline = ()
    path: Vector = ()
    over: Mapping[str, Vector] = field(default_factory=dict)
    ends: Sequence[Vector] = ()
    length: Vector = ()
    axis: int = 2

    @property
    def axis_order(self) -> list[int]:
        """For each of the frame's axes, which of the solid's own x, y and z lies along it."""
        return [(index + 2 - self.axis) % 3 for index in range(3)]

    @property
    def formulas(self) -> list[Node]:
        """Every formula in it."""
        rows = [self.size, *self.outline, self.path, *self.over.values(), *self.ends, self.length]
        return [formula for row in rows for formula in row]


# The kinds of shape


class SecondMoments(NamedTuple):
    """The means of x², y², z² and x·y through a solid's volume, measured from its centroid."""

    xx: Node
    yy: Node
    zz: Node
    xy: Node = ZERO


class SolidKind(NamedTuple):
    """All that the model knows of one kind of solid.

    Attributes:
        size_names: What the entries of its `size` are called. Each must be above zero.
        second_moments: Gives those of a Shape of this kind.
        check_sizes: Takes its sizes as numbers, and raises InputError if they cannot go together.
    """

    size_names: tuple[str, ...]
    second_moments: Callable[[Shape], SecondMoments]
    check_sizes: Callable[..., None] | None = None


def _sphere_moments(shape: Shape) -> SecondMoments:
    (radius,) = shape.size
    mean_square = radius * radius / 5
    return SecondMoments(mean_square, mean_square, mean_square)


def _ellipsoid_moments(shape: Shape) -> SecondMoments:
    a, b, c = shape.size  # its semi-axes
    return SecondMoments(a * a / 5, b * b / 5, c * c / 5)


def _capsule_moments(shape: Shape) -> SecondMoments:
    """Return the second moments of a cylinder, h long, with a hemisphere on each end."""
    radius, height = shape.size
    straight = height / (height + 4 / 3 * radius)  # its share of the volume
    caps = 1 - straight
    across = (straight / 4 + caps / 5) * (radius * radius)
    # A cap's centroid is 3r/8 from its flat face, which is h/2 from the centre.
    along_caps = radius * radius / 5 + 3 / 8 * (radius * height) + height * height / 4
    return SecondMoments(across, across, straight * (height * height) / 12 + caps * along_caps)


def _box_moments(shape: Shape) -> SecondMoments:
    x, y, z = shape.size
    return SecondMoments(x * x / 12, y * y / 12, z * z / 12)


def _cylinder_moments(shape: Shape) -> SecondMoments:
    radius, height = shape.size
    across = radius * radius / 4
    return SecondMoments(across, across, height * height / 12)


def _cone_moments(shape: Shape) -> SecondMoments:
    radius, height = shape.size
    across = 3 / 20 * (radius * radius)
    return SecondMoments(across, across, 3 / 80 * (height * height))


def _torus_moments(shape: Shape) -> SecondMoments:
    ring, tube = shape.size
    across = ring * ring / 2 + 3 / 8 * (tube * tube)
    return SecondMoments(across, across, tube * tube / 4)


def _check_torus(ring: float, tube: float) -> None:
    if tube > ring:
        raise InputError("a torus's tube, r, cannot be wider than its ring, R.")


def _prism_moments(shape: Shape) -> SecondMoments:
    """Return the second moments of the solid that an outline makes when extruded along z."""
    (height,) = shape.size
    return SecondMoments(
        xx=_prism_mean(shape.outline, 2, 0),
        yy=_prism_mean(shape.outline, 0, 2),
        zz=height * height / 12,
        xy=_prism_mean(shape.outline, 1, 1),
    )


def _lathe_moments(shape: Shape) -> SecondMoments:
    """Return the second moments of the solid that an outline sweeps round the z axis."""
    across = _lathe_mean(shape.outline, 2, 0) / 2  # r² = x² + y²
    return SecondMoments(across, across, _lathe_mean(shape.outline, 0, 2))


SOLIDS = {
    "sphere": SolidKind(("r",), _sphere_moments),
    "ellipsoid": SolidKind(("a", "b", "c"), _ellipsoid_moments),
    "capsule": SolidKind(("r", "h"), _capsule_moments),
    "box": SolidKind(("x", "y", "z"), _box_moments),
    "cylinder": SolidKind(("r", "h"), _cylinder_moments),
    "cone": SolidKind(("r", "h"), _cone_moments),
    "torus": SolidKind(("R", "r"), _torus_moments, _check_torus),
    "prism": SolidKind(("h",), _prism_moments),
    "lathe": SolidKind((), _lathe_moments),
}
WHEELS = {"disc": "cylinder", "hoop": "torus"}  # each is that solid, laid along its axle
OUTLINED = ("prism", "lathe")  # the solids that are extruded or revolved from an outline
PLANE = "plane"  # the xy plane of its frame. It is solid below and endless, and has no inertia.
# The other shapes have no inertia, and only scenery can have them.
SWEPT = {"curve": 1, "surface": 2}  # each with its number of running variables
SPANNING = ("rod", "spring", "string", "arrow")  # drawn from one point to another

# The keys that some kinds need, and that no other kind may have.
_NEEDED_BY = {"outline": OUTLINED, "path": SWEPT, "over": SWEPT, "from": SPANNING, "to": SPANNING}


def size_names(kind: str) -> tuple[str, ...]:
    """Say what the entries of `size` are called, for a shape of this `kind`."""
    if kind in SOLIDS:
        return SOLIDS[kind].size_names
    if kind == PLANE:
        return ("x", "y")
    return () if kind == "surface" else ("r",)


def unit_inertia(shape: Shape) -> Matrix:
    """Return the inertia matrix of `shape` about its centroid, for a mass of 1."""
    if shape.kind not in SOLIDS:
        return [[ZERO] * 3 for _ in range(3)]
    xx, yy, zz, xy = SOLIDS[shape.kind].second_moments(shape)
    along_z = [
        [yy + zz, -xy, ZERO],
        [-xy, xx + zz, ZERO],
        [ZERO, ZERO, xx + yy],
    ]
    return [[along_z[row][column] for column in shape.axis_order] for row in shape.axis_order]


# Integrals over an outline

_BOOLE_WEIGHTS = (7, 32, 12, 32, 7)  # for five evenly spaced points


def area_moment(outline: Outline, x_power: int, y_power: int) -> Node:
    """Return ∫∫ x^`x_power` y^`y_power` dx dy inside a closed `outline`, negated if clockwise.

    By Green's theorem that is ∮ x^(x_power + 1) y^y_power dy / (x_power + 1). Along each edge this
    uses Boole's rule, which is exact up to the fifth degree.
    """
    terms = []
    for (x0, y0), (x1, y1) in pairwise(outline):
        for k, weight in enumerate(_BOOLE_WEIGHTS):
            x = x0 + k / 4 * (x1 - x0)
            y = y0 + k / 4 * (y1 - y0)
            terms.append(weight * (y1 - y0) * x ** (x_power + 1) * y**y_power)
    return total(terms) / (sum(_BOOLE_WEIGHTS) * (x_power + 1))


def _prism_mean(outline: Outline, x_power: int, y_power: int) -> Node:
    """Return the mean of x^x_power · y^y_power through the prism on this outline."""
    return area_moment(outline, x_power, y_power) / area_moment(outline, 0, 0)


def _lathe_mean(outline: Outline, r_power: int, z_power: int) -> Node:
    """Return the mean of r^r_power · z^z_power through the lathe. A ring weighs as its radius."""
    return area_moment(outline, r_power + 1, z_power) / area_moment(outline, 1, 0)


def _closed(kind: str, outline: Outline) -> Outline:
    """Close an outline that does not end where it began. A lathe's returns along its axis.

    `kind` is "prism", whose corners are (x, y), or "lathe", a solid of revolution with (r, z).
    """
    first = outline[0]
    last = outline[-1]
    if list(first) == list(last):
        return outline
    if kind == "lathe":
        return [*outline, (ZERO, last[1]), (ZERO, first[1]), first]
    return [*outline, first]


def _centred(kind: str, outline: Outline) -> Outline:
    """Move a closed outline so that the centroid of its solid is the origin."""
    if kind == "lathe":
        mean_z = _lathe_mean(outline, 0, 1)
        return [(r, z - mean_z) for r, z in outline]
    mean_x = _prism_mean(outline, 1, 0)
    mean_y = _prism_mean(outline, 0, 1)
    return [(x - mean_x, y - mean_y) for x, y in outline]


# Reading


def read_shape(
    entry: PieceEntry,
    scope: FormulaScope,
    frame: ReferenceFrame,
    points: Mapping[str, Vector],
    is_centred: bool,
    axle: Vector,
) -> Shape | None:
    """Read a piece's shape, or return None if it has none.

    Args:
        entry: The piece.
        scope: Reads its formulas.
        frame: Its frame, in which `from` and `to` may be given.
        points: The position in the world of each named point, for `from` and `to`.
        is_centred: Whether an outline is moved so that its solid's centroid is the origin.
        axle: The direction in its frame along which a wheel lies.
    """
    table = entry.table
    kind = _read_kind(entry)
    if kind is None:
        return None
    size = _read_size(kind, table, scope)
    if kind in WHEELS:
        return Shape(WHEELS[kind], size, axis=_axis_along(axle, kind))
    if kind in OUTLINED:
        outline = _closed(kind, _read_outline(kind, table["outline"], scope))
        if is_centred:
            outline = _centred(kind, outline)
        return Shape(kind, size, outline)
    if kind in SWEPT:
        over = _read_running_variables(kind, table, scope)
        if not is_row(table["path"], 3):
            raise InputError(
                'it must be three formulas, as in ["cos(u)", "sin(u)", "0"].', key="path"
            )
        path = [scope.read("path", text, list(over)) for text in table["path"]]
        return Shape(kind, size, path=path, over=over)
    if kind in SPANNING:
        ends = [_read_end(key, table[key], scope, frame, points) for key in ("from", "to")]
        length = [scope.read("length", table["length"])] if "length" in table else []
        return Shape(kind, size, ends=ends, length=length)
    return Shape(kind, size)


def _axis_along(axle: Vector, kind: str) -> int:
    """Say which of a frame's axes the `axle` of a wheel of this `kind` lies along."""
    axes = [index for index, component in enumerate(axle) if component is not ZERO]
    if len(axes) > 1:
        raise InputError(
            f'a {kind} turns about "x", "y" or "z". To tilt it, use `rotation`.', key="axis"
        )
    return axes[0]


def _read_kind(entry: PieceEntry) -> str | None:
    """Read the key `shape`, and check that the piece has just the other keys that this needs."""
    table = entry.table
    kinds = (*SOLIDS, *WHEELS, PLANE)
    if not entry.is_body:
        kinds += (*SWEPT, *SPANNING)
    if "shape" not in table:
        for key in ("size", "length", *_NEEDED_BY):
            if key in table:
                raise InputError(f"it needs a shape. Choose from: {', '.join(kinds)}.", key=key)
        return None

    if entry.is_body and table["shape"] == "rod":
        raise InputError('a rod with mass is a "cylinder", with size = [r, l].', key="shape")
    kind: str = Choice("shape", "", "", options=kinds).read(table["shape"])
    for key, needing_kinds in _NEEDED_BY.items():
        if key in table and kind not in needing_kinds:
            raise InputError(f"a {kind} has no use for the key '{key}'.", key=key)
        if key not in table and kind in needing_kinds:
            raise InputError(f"a {kind} needs the key '{key}'.", key="shape")
    if "length" in table and kind != "string":
        raise InputError(f"a {kind} has no use for the key 'length'.", key="length")
    return kind


def _read_size(kind: str, table: TomlTable, scope: FormulaScope) -> list[Node]:
    """Read a solid's sizes, or the optional ones of any other shape."""
    names = size_names(WHEELS.get(kind, kind))
    if kind not in SOLIDS and kind not in WHEELS and "size" not in table:
        names = ()
    form = f"[{', '.join(names)}]" if names else "left out"
    given = table.get("size", [])
    if not isinstance(given, list | tuple):
        given = [given]
    return scope.read_row("size", given, len(names), f"{form} for a {kind}")


def _read_outline(kind: str, given: object, scope: FormulaScope) -> Outline:
    """Read the corners of a prism as (x, y), or of a lathe (a solid of revolution) as (r, z)."""
    if kind == "prism":
        min_corners = 3
        form = "at least 3 corners, each [x, y]"
    else:
        min_corners = 2
        form = "at least 2 corners, each [r, z]"
    if not isinstance(given, list | tuple) or len(given) < min_corners:
        raise InputError(f"it must be {form}.", key="outline")
    check_count("outline", given, MAX_CORNERS)
    return [scope.read_row("outline", corner, 2, form) for corner in given]


def _read_running_variables(kind: str, table: TomlTable, scope: FormulaScope) -> dict[str, Vector]:
    """Read `over`: the first and last value of each variable that sweeps a curve or a surface."""
    given = named_entries_at(table, "over", max(SWEPT.values()))
    with within("over"):
        if len(given) != SWEPT[kind]:
            count = "one running variable" if kind == "curve" else "two running variables"
            raise InputError(f'a {kind} has {count}, each as in u = [0, "2*pi"].')
        fault = "is the name of something else already. Choose another."
        check_not_taken(given, scope.names, fault)
        return {
            name: scope.read_row(name, ends, 2, "a first and a last value")
            for name, ends in given.items()
        }


def _read_end(
    key: str,
    given: object,
    scope: FormulaScope,
    frame: ReferenceFrame,
    points: Mapping[str, Vector],
) -> Vector:
    """Read `from` or `to` as a position in the world, from a point's name or a place in `frame`.

    Args:
        key: "from" or "to".
        given: What the key holds: a point's name, or three formulas.
        scope: Reads the formulas.
        frame: The piece's own frame.
        points: The position in the world of each named point.
    """
    if not isinstance(given, str):
        return frame.to_world(scope.read_row(key, given, 3, VECTOR_FORM))
    if given not in points:
        with within(key):
            raise unknown("body or point", given, points)
    return points[given]
