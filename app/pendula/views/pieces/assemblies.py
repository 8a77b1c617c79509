"""Parts that move as one are merged into one mesh, so that a frame takes few draws and makes few meshes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pendula.algebra.graph import walk
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.views.drawables import Solid, merged
from pendula.views.meshes import Array, outermost
from pendula.views.pieces.moment import Moment, carried, pose_formulas, undone
from pendula.views.pieces.parts import Part, Span
from pendula.views.pieces.staging import sound

MINOR = 0.35  # of the whole: a smaller part, such as a pin or a bob, needs no marks to show how it turns
_JUMPS = ("less", "equal", "sign", "floor", "abs")


class Assembly:
    """Parts that are fixed in the frame of their `carrier`, or in the world if that is None."""

    def __init__(
        self, carrier: Piece | None, parts: Sequence[Part], start: Moment, is_base: bool
    ) -> None:
        self.carrier, self.parts, self.is_base = carrier, parts, is_base
        back = undone(self.pose(start))
        outlines = [sound(carried(back, part.points(start))) for part in parts]
        self.outline = outermost(np.vstack(outlines))
        for part, points in zip(parts, outlines, strict=True):
            if (
                part.piece.marks is None
                and np.ptp(points, axis=0).max() < MINOR * np.ptp(self.outline, axis=0).max()
            ):
                part.is_marked = False
        solids = [
            replace(each, matrix=back @ each.matrix)
            for part in parts
            for each in part.solids(start)
        ]
        self.solids = [
            replace(each, shadow="still" if is_base else "moving", is_stand=not carrier)
            for each in merged(solids)
        ]

    def pose(self, moment: Moment) -> Array:
        return moment.pose(self.carrier) if self.carrier else np.eye(4)

    def placed(self, moment: Moment) -> list[Solid]:
        pose = self.pose(moment)
        return [replace(each, matrix=pose) for each in self.solids]


def assembled(
    parts: Sequence[Part],
    bodies: Sequence[Piece],
    moving: Collection[str],
    start: Moment,
    nearby: Moment,
) -> tuple[list[Assembly], list[Part]]:
    """The assemblies, and the parts that are left because they change shape.

    `nearby` holds a few states at random. A smooth formula that is the same in all of them is the same everywhere.
    """
    held: dict[Piece | None, list[Part]] = {None: [], **{body: [] for body in bodies}}
    loose = []
    for part in parts:
        points = part.points(nearby)
        if (
            not names_of(part.form).isdisjoint(moving)
            or not np.isfinite(start.of(part.formulas)).all()
        ):
            loose.append(part)
        elif names_of(part.formulas).isdisjoint(moving):
            held[None].append(part)
        elif carrier := next(
            (each for each in held if each and _is_fixed(part, points, each, nearby)), None
        ):
            held[carrier].append(part)
        elif isinstance(part, Span):
            loose.append(part)
        else:
            held.setdefault(part.piece, []).append(part)
    return [
        Assembly(carrier, each, start, _is_base(carrier, moving))
        for carrier, each in held.items()
        if each
    ], loose


def _is_base(carrier: Piece | None, moving: Collection[str]) -> bool:
    """Whether it stands still or is only shaken, as a table may be, so that shadows fall on it."""
    if carrier is None:
        return True
    turns = names_of(each for row in carrier.frame.axes for each in row)
    return turns.isdisjoint(moving) and names_of(carrier.centre).isdisjoint({*moving} - {"t"})


def _is_fixed(part: Part, points: Array, carrier: Piece, nearby: Moment) -> bool:
    local = carried(undone(nearby.pose(carrier)), points)
    if not np.ptp(local, axis=0).max() <= 1e-10 * np.abs(points).max():
        return False
    shared = set(walk(pose_formulas(carrier)))
    return not any(each.op in _JUMPS and each not in shared for each in walk(part.formulas))
