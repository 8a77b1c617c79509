"""Sizes, inertias and restitutions are formulas, so they are checked afresh whenever a value changes."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, pairwise

import numpy as np

from pendula.algebra.graph import ZERO, stacked
from pendula.errors import InputError, within
from pendula.model.caching import cached_by_values
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS, moment
from pendula.model.spec import SystemSpec

SLACK = 1e-3  # of the largest moment. A flat body is on the very limit, and its moments may be typed rounded.


@cached_by_values
def check_plausible(spec: SystemSpec, values: Mapping[str, float]) -> None:
    values = defaultdict(float, values)
    for piece in (*spec.pieces, *spec.scenery):
        with within(piece.title):
            _check_size(piece, values)
            _check_outline(piece, values)
            _check_inertia(piece, values)
    for name, contact in spec.contacts.items():
        with within("contacts"), within(contact.corner or name):
            if not 0 <= (share := stacked([contact.restitution], values)[0]) <= 1:
                raise InputError(f"it is {share:g}, and must be from 0 to 1.", key="restitution")


def _check_size(piece: Piece, values: Mapping[str, float]) -> None:
    if shape := piece.shape:
        sizes = stacked(shape.size, values)
        for name, size in zip(SOLIDS.get(shape.kind, "r"), sizes, strict=False):
            if not 0 < size < np.inf:
                raise InputError(
                    f"the {shape.kind}'s {name} is {size:g}, and must be greater than 0.",
                    key="size",
                )
        if shape.kind == "torus" and sizes[1] > sizes[0]:
            raise InputError("a torus's tube, r, cannot be wider than its ring, R.", key="size")


def _check_outline(piece: Piece, values: Mapping[str, float]) -> None:
    if not (piece.shape and (outline := piece.shape.outline)):
        return
    if not abs(stacked([moment(outline, 0, 0)], values)[0]) > 0:
        raise InputError("it encloses no area.", key="outline")
    corners = [complex(*stacked(corner, values)) for corner in outline]
    if piece.shape.kind == "lathe" and min(each.real for each in corners) < 0:
        raise InputError("a lathe's r cannot be negative.", key="outline")
    noise = 1e-12 * max(map(abs, corners)) ** 2

    def straddles(a: complex, b: complex, c: complex, d: complex) -> bool:
        low, high = sorted(((b - a).conjugate() * (each - a)).imag for each in (c, d))
        return low < -noise and high > noise

    if any(straddles(*a, *b) and straddles(*b, *a) for a, b in combinations(pairwise(corners), 2)):
        raise InputError("it crosses itself. List its corners in order round it.", key="outline")


def _check_inertia(piece: Piece, values: Mapping[str, float]) -> None:
    entries = [each for row in piece.inertia for each in row]
    if all(each is ZERO for each in entries):
        return
    inertia = stacked(entries, values).reshape(3, 3)
    with within("inertia"):
        if not np.isfinite(inertia).all():
            raise InputError("it is not finite with these values.")
        if np.abs(inertia - inertia.T).max() > 1e-9 * np.abs(inertia).max():
            raise InputError("it is impossible: the matrix must be symmetric.")
        least, middle, most = np.linalg.eigvalsh(inertia)
        moments = f"{least:.4g}, {middle:.4g} and {most:.4g}"
        if least < -1e-9 * abs(most):
            raise InputError(
                f"it is impossible: of its principal moments, {moments}, one is negative."
            )
        # A body on one hinge needs only the moment about that, so the others may be left at 0.
        axes = [i for i, each in enumerate(piece.frame.spin) if each is not ZERO]
        is_hinged = middle == 0 and len(axes) <= 1
        if is_hinged and most and axes and not inertia[axes[0], axes[0]]:
            raise InputError(
                f"the body turns only about its own {'xyz'[axes[0]]}, so give the moment about that."
            )
        if least + middle < (1 - SLACK) * most and not is_hinged:
            raise InputError(
                f"it is impossible: of its principal moments, {moments}, the last exceeds the others' sum."
            )
