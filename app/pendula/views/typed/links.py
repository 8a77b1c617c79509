"""Where a body's `link` hangs from.

A file says only that a body has a link. Its other end, the *anchor*, is a point from which the body
keeps its distance, and is found by trial in a few random states. That may be the body's parent, the
body before it, or a pivot that is fixed in the frame of either.

A pivot p is the centre of a sphere through the body's places r. With r measured from their mean,
|r − p|² is constant if 2 r·p = |r|² − mean |r|², which is linear in p.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import node, stacked
from pendula.model.frames import ORIGIN, ReferenceFrame, Vector
from pendula.model.pieces import Piece
from pendula.views.drawing.geometry import Array, rigid_inverse, transform_points
from pendula.views.typed.poses import PiecePoses
from pendula.views.view import Rows

_BATCH = 10  # trials. A pivot is fitted to one batch, and must hold in a second too.
_SPREAD = 0.5  # which is enough to tell a circle from any other curve
_TOLERANCE = 1e-8  # of a length that is constant, as a fraction of it


class LinkAnchor(NamedTuple):
    """The `point` that a link hangs from, and its `holder`: the piece it is fixed to, or None."""

    point: Vector
    holder: Piece | None


@lru_cache(maxsize=1)
@np.errstate(all="ignore")  # a trial may leave a formula's domain
def link_anchors(poses: PiecePoses) -> dict[Piece, LinkAnchor]:
    """Find the anchor of each of the pieces in `poses` that has a link, in their order."""
    pieces = poses.spec.pieces
    by_name = {piece.name: piece for piece in pieces if piece.name}
    trials = _Trials(poses)
    anchors = {}
    for before, piece in zip([None, *pieces], pieces, strict=False):
        if piece.link == "none":
            continue
        holders = [before, None]
        if piece.parent:
            holders = [by_name[piece.parent], before]
        anchors[piece] = trials.anchor_of(piece, holders)
    return anchors


class _Trials:
    """Random states of the pieces in `poses`: some in which all moves, and some only the angles."""

    def __init__(self, poses: PiecePoses) -> None:
        self._poses = poses
        self._moving = poses.trial_rows(2 * _BATCH, _SPREAD)
        self._swinging = {
            name: column if name in poses.spec.angles else np.repeat(column[::_BATCH], _BATCH)
            for name, column in self._moving.items()
        }

    def anchor_of(self, piece: Piece, holders: Sequence[Piece | None]) -> LinkAnchor:
        """Find the first anchor that suits a piece's link, or else take the likeliest.

        Args:
            piece: The piece that hangs.
            holders: What it may hang from, the likeliest first. None is the world.
        """
        if piece.link == "rod":
            for anchor in self._anchors_at_one_distance(piece, holders, self._moving):
                return anchor
        # A link that stretches keeps its length only while it just swings.
        for anchor in self._anchors_at_one_distance(piece, holders, self._swinging):
            if not self._keeps_its_length(anchor.point, piece.centre, self._moving):
                return anchor
        likeliest = holders[0]
        return LinkAnchor(likeliest.centre if likeliest else ORIGIN, likeliest)

    def _anchors_at_one_distance(
        self, piece: Piece, holders: Sequence[Piece | None], rows: Rows
    ) -> Iterator[LinkAnchor]:
        """Yield the points of some `holders` from which a `piece` keeps its distance in `rows`."""
        for holder in holders:
            for point in self._candidates(piece, holder, rows):
                if self._keeps_its_length(point, piece.centre, rows):
                    yield LinkAnchor(point, holder)

    def _candidates(self, piece: Piece, holder: Piece | None, rows: Rows) -> Iterator[Vector]:
        """Yield a `holder`'s centre and origin, and the pivot in it of a `piece` in `rows`."""
        frame = ReferenceFrame()
        places = self._places(piece.centre, rows)
        if holder:
            frame = holder.frame._replace(origin=holder.centre)
            yield holder.centre
            yield holder.frame.origin
            to_own_axes = rigid_inverse(self._poses.pose_of(holder, rows))
            places = transform_points(to_own_axes, places[:, None])[:, 0]
        else:
            yield ORIGIN
        pivot = _centre_of_sphere(places[:_BATCH])
        if np.isfinite(pivot).all():
            yield frame.to_world([node(number) for number in pivot.tolist()])

    def _places(self, point: Vector, rows: Rows) -> Array:
        """Evaluate a `point` in some `rows`, as an array of (rows, 3)."""
        return stacked(point, self._poses.inputs(rows), np.shape(rows["t"]))

    def _keeps_its_length(self, start: Vector, end: Vector, rows: Rows) -> bool:
        """Say whether two points are apart, by one distance within each batch of the `rows`."""
        links = self._places(end, rows) - self._places(start, rows)
        lengths = np.linalg.norm(links, axis=1).reshape(-1, _BATCH)
        return bool((np.ptp(lengths, axis=1) < _TOLERANCE * lengths.min(axis=1)).all())


def _centre_of_sphere(points: Array) -> Array:
    """Fit a sphere to points of (count, 3). For points on a circle, this is the circle's centre."""
    mean = points.mean(axis=0)
    offsets = points - mean
    squares = (offsets**2).sum(axis=1)
    if not np.isfinite(squares).all():
        return np.full(3, np.nan)
    # The least solution lies in the plane of a circle.
    shift, *_ = np.linalg.lstsq(2 * offsets, squares - squares.mean(), rcond=_TOLERANCE)
    return np.asarray(mean + shift)
