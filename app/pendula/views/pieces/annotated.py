"""A typed system's arcs, names and supports, which are found from its formulas."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import Node, stacked
from pendula.model.formulas import names_of
from pendula.model.pieces import Piece
from pendula.views.annotations import Arc
from pendula.views.meshes import Array
from pendula.views.pieces.model import Inputs
from pendula.views.pieces.moment import pose_formulas
from pendula.views.pieces.parts import Part, Span
from pendula.views.view import Row, Rows

_QUARTERS = np.arange(4) * np.pi / 2
_TRIED = np.append(_QUARTERS, 1.0)


def arc_of(
    label: str, name: str, pieces: Sequence[Piece], inputs: Inputs, now: Row, size: float
) -> Arc | None:
    """An angle takes some point once round a circle: a piece's centre, or else the end of one of its axes."""
    rows = inputs({key: np.full(len(_TRIED), value) for key, value in now.items()} | {name: _TRIED})
    for piece in pieces:
        if name in names_of(formulas := pose_formulas(piece)):
            *axes, centre = np.moveaxis(
                stacked(formulas, rows, _TRIED.shape).reshape(-1, 3, 4), 2, 0
            )
            own = stacked(piece.centre, inputs(now))
            ends = sorted(
                (own + 0.3 * size * each for each in axes),
                key=lambda each: -np.ptp(each, axis=0).sum(),
            )
            for points in (centre, *ends):
                if circle := _circle(points, size):
                    return Arc(label, now[name], *circle)
    return None


def _circle(points: Array, size: float) -> tuple[Array, Array, Array] | None:
    """Its centre, and the ways from there at zero and at a quarter turn, if these points lie on one as _TRIED."""
    zero, quarter = points[:2] - (centre := points[:4].mean(axis=0))
    radius = np.linalg.norm(zero)
    expected = centre + np.outer(np.cos(_TRIED), zero) + np.outer(np.sin(_TRIED), quarter)
    misses = [
        np.abs(points - expected).max(),
        abs(np.linalg.norm(quarter) - radius),
        abs(zero @ quarter) / size,
    ]
    return (centre, zero, quarter) if radius > 1e-3 * size and max(misses) < 1e-4 * radius else None


class Link(NamedTuple):
    """A rod, spring or string from somewhere to a body."""

    body: int
    start: Sequence[Node]
    other: int | None  # the body at its start


def spans(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if isinstance(part, Span) and part.shape.kind != "arrow"]


def links_of(parts: Sequence[Part], bodies: Sequence[Piece]) -> list[Link]:
    """For each body that hangs by just one, apart from those that hang from it."""
    centres, found = [tuple(body.centre) for body in bodies], list[Link]()
    for part in spans(parts):
        ends = [
            (centres.index(tuple(end)) if tuple(end) in centres else -1, end)
            for end in part.shape.ends
        ]
        (other, start), (body, _) = sorted(ends, key=lambda each: each[0])
        found += [Link(body, start, other if other >= 0 else None)] if body > other else []
    held = [each.body for each in found]
    return sorted(
        (each for each in found if held.count(each.body) == 1), key=lambda each: each.body
    )


def named_lengths(
    parts: Sequence[Part], inputs: Inputs, rows: Rows, names: Collection[str]
) -> Iterator[tuple[str, Part]]:
    """The spans whose length is a value or a coordinate in all of these rows, with its name."""
    known, shape = inputs(rows), np.shape(rows["t"])
    for part in spans(parts):
        start, end = (stacked(each, known, shape) for each in part.shape.ends)
        lengths = np.linalg.norm(end - start, axis=-1)
        for name in sorted(names_of([*part.shape.ends[0], *part.shape.ends[1]]) & {*names}):
            if np.allclose(np.abs(known[name]), lengths, rtol=1e-5, atol=0):
                yield name, part
                break
