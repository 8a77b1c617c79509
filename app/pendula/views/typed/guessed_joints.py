"""The joints of a system that was written without any, where its formulas leave no doubt.

A body that turns about one fixed axis through a fixed point must be on a hinge. One that keeps to a
level line against its weight must be on a rail. They are only drawn so. Nothing is guessed if the
user has drawn any of the apparatus.
"""

from typing import TYPE_CHECKING

import numpy as np

from pendula.algebra.graph import ZERO, node, stacked
from pendula.model.formulas import names_of
from pendula.model.frames import AXES, ReferenceFrame
from pendula.model.joints import Joint
from pendula.model.pieces import Piece
from pendula.views.drawing.geometry import rigid_inverse

if TYPE_CHECKING:
    from pendula.views.typed.poses import PiecePoses

_TRIAL_COUNT = 6
_TRIAL_SPREAD = 0.5
_TOLERANCE = 1e-9


@np.errstate(all="ignore")  # a trial may leave a formula's domain
def guessed_joints(poses: "PiecePoses") -> dict[Piece, Joint]:
    """Give a joint for each of the pieces in `poses` that surely has one."""
    by_name = {piece.name: piece for piece in poses.spec.pieces if piece.name}
    joints: dict[Piece, Joint] = {}
    for piece in poses.spec.pieces:
        parent = by_name.get(piece.parent)
        if piece.link != "none" or (parent and parent not in joints):
            continue
        if joint := _hinge_of(poses, piece, parent) or _slider_of(poses, piece):
            joints[piece] = joint
    return joints


def _hinge_of(poses: "PiecePoses", piece: Piece, parent: Piece | None) -> Joint | None:
    """Give a hinge if a `piece` turns about one of its own axes, at one place on its `parent`."""
    if not piece.frame.is_rotating or not (piece.is_massive or piece.shape):
        return None
    rows = poses.trial_rows(_TRIAL_COUNT, _TRIAL_SPREAD)
    frames = poses.pose_of(piece, rows)
    frames[:, :3, 3] = stacked(piece.frame.origin, poses.inputs(rows), (_TRIAL_COUNT,))
    if parent:
        frames = rigid_inverse(poses.pose_of(parent, rows)) @ frames
    is_fixed = np.ptp(frames[:, :3], axis=0).max(axis=0) < _TOLERANCE  # each axis, and the origin
    if not is_fixed[3] or is_fixed[:3].sum() != 1:
        return None
    base = (parent.frame if parent else ReferenceFrame())._replace(origin=piece.frame.origin)
    direction = [node(number) for number in frames[0, :3, is_fixed.argmax()].tolist()]
    return Joint(piece.title, "hinge", "", base, direction, None, None, ZERO)


def _slider_of(poses: "PiecePoses", piece: Piece) -> Joint | None:
    """Give a slider if a `piece`'s x is a coordinate, and nothing else about it changes."""
    x, y, z = piece.frame.origin
    spec = poses.spec
    others = [y, z, *(formula for row in piece.frame.axes for formula in row)]
    is_free_to_slide = x.name in spec.coordinates and x.name not in spec.angles
    if piece.parent or not is_free_to_slide or not names_of(others) <= set(spec.parameters):
        return None
    if piece.frame.axes != list(AXES.values()) or not (piece.is_massive or piece.shape):
        return None
    base = piece.frame._replace(origin=[ZERO, y, z])
    return Joint(piece.title, "slider", x.name, base, AXES["x"], None, None, ZERO)
