"""What each part's shadow is cast by."""

from collections.abc import Iterable

from pendula.render.drawables import Outline
from pendula.render.meshes import Array
from pendula.render.pieces.parts import Part, Span, Swept

_DENSITY = {"torus": 0.4, "spring": 0.8, "string": 0.5, "arrow": 0.0, "curve": 0.0}  # of what lies inside the outline


def shadows_of(outlines: Iterable[tuple[Part, Array]]) -> list[Outline]:
    shadows = []
    for part, points in outlines:
        if density := _DENSITY.get(part.shape.kind, 1) * part.piece.opacity:
            shadows.append(Outline(points, part.gauge if isinstance(part, Span | Swept) else 0, density))
    return shadows
