"""Which part stands for each of a typed system's pieces, and for each link."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from pendula.algebra.graph import Node, node
from pendula.model.pieces import Piece
from pendula.model.shapes import Shape
from pendula.model.spec import SystemSpec
from pendula.views.drawing.geometry import Array
from pendula.views.theme import STEEL, Theme
from pendula.views.typed.links import link_anchors
from pendula.views.typed.parts import (
    STRAND_STYLES,
    WORLD,
    BallPart,
    Part,
    RodPart,
    SolidPart,
    colour_of,
    stand_in,
)
from pendula.views.typed.poses import FormulaValues, PiecePoses, index_formulas, is_only_a_frame
from pendula.views.typed.shapes import SOLID_STYLES
from pendula.views.view import Row, Rows

_MASSLESS_RADIUS = 2.4  # in gauges, of the ball for a piece without mass


def parts_of(
    poses: PiecePoses, ball_radii: Mapping[Piece, Node], gauge: float, theme: Theme
) -> list[Part]:
    """Choose the parts that stand for a system: the links first, and then the pieces themselves.

    A piece is a body or a massless point, and scenery is only drawn. A link is the rod or spring
    from which a piece hangs.

    Args:
        poses: The system's pieces.
        ball_radii: Each shown body, with the radius of its ball in case it has no shape. Their
            order decides their colours.
        gauge: The radius of a plain rod, in m.
        theme: The picture's theme.
    """
    spec = poses.spec
    parts = list(_link_parts(poses, gauge))
    for piece in (*spec.pieces, *spec.scenery):
        if piece.opacity == 0 or piece in poses.planes:
            continue
        colour = colour_of(piece, list(ball_radii), theme)
        if piece.shape and piece.shape.kind in STRAND_STYLES:
            parts.append(STRAND_STYLES[piece.shape.kind].part(piece, piece.shape, colour, gauge))
        elif piece.shape:
            parts.append(SolidPart(piece, piece.shape, colour, gauge))
        elif _needs_ball(piece, spec):
            radius = ball_radii.get(piece, node(_MASSLESS_RADIUS * gauge))
            parts.append(BallPart(piece, colour, radius))
    for part in parts:
        # Scenery that stands still may be large, however many bodies there are.
        is_small = part.is_link or part.piece in ball_radii or bool(part.piece.parent)
        part.is_coarse = poses.is_crowded and is_small
    return parts


def _link_parts(poses: PiecePoses, gauge: float) -> Iterator[Part]:
    """Make the rod or spring of each of the pieces in `poses` that has a `link`.

    `gauge` is the radius of a plain rod in this scene, in m.
    """
    for piece, anchor in link_anchors(poses).items():
        shape = Shape(piece.link, ends=[anchor.point, piece.centre])
        yield STRAND_STYLES[piece.link].part(stand_in(piece, "link"), shape, STEEL, gauge)


def _needs_ball(piece: Piece, spec: SystemSpec) -> bool:
    """Say whether a piece without a shape is a body that nothing else shows.

    Scenery that is fixed to the piece may show it. For a rigid body any shape but an arrow does,
    and for a point mass only a solid.
    """
    if piece not in spec.pieces or is_only_a_frame(piece):
        return False
    if not piece.name:
        return True
    children = [other for other in spec.scenery if other.parent == piece.name]
    carried_shapes = {child.shape.kind for child in children if child.shape}
    if piece.has_inertia:
        return carried_shapes <= {"arrow"}
    return carried_shapes.isdisjoint(SOLID_STYLES)  # a point mass keeps it among mere rods


def values_of_parts(poses: PiecePoses, parts: list[Part], rows: Row | Rows) -> FormulaValues:
    """Evaluate all the formulas of some `parts` of the system in `poses`, in these `rows`."""
    formulas = [formula for part in parts for formula in part.formulas]
    return FormulaValues(index_formulas(formulas), poses.inputs(rows))


def unsized_outlines(poses: PiecePoses, rows: Rows, theme: Theme) -> dict[Part, Array]:
    """Outline each part with all guessed sizes at 0, so that they can be guessed from the result.

    Args:
        poses: The system's pieces.
        rows: The rows to outline them in.
        theme: The picture's theme.

    Returns:
        For each part, an array of (rows, points, 3).
    """
    parts = [*parts_of(poses, {}, 0, theme), *_bare_spans(poses)]
    values = values_of_parts(poses, parts, rows)
    return {part: part.points(values) for part in parts}


def _bare_spans(poses: PiecePoses) -> Iterator[Part]:
    """Make a line for each arm, spring and run of string, and from each slider to its stops."""
    spec = poses.spec
    spans = []
    for piece in spec.pieces:
        for joint in poses.joints[piece]:
            if joint.kind == "hinge":
                spans.append([joint.origin, piece.centre])
                continue
            for limit in joint.limits:
                stop = joint.base.to_world([limit * part for part in joint.direction])
                spans.append([stop, piece.centre])
    for connection in poses.connections:
        spans += [list(run) for run in pairwise(connection.places)]
    for ends in spans:
        yield RodPart(WORLD, Shape("rod", ends=ends), STEEL, gauge=0)
