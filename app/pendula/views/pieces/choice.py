"""Which parts stand for a system's pieces, and in what colours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pendula.algebra.graph import ZERO
from pendula.model.frames import ORIGIN, ReferenceFrame
from pendula.model.pieces import Piece
from pendula.model.shapes import SOLIDS, SWEPT, Shape
from pendula.model.spec import SystemSpec
from pendula.views.pieces.parts import Ball, Block, Part, Span, Swept
from pendula.views.theme import (
    AMBER,
    BRASS,
    COPPER,
    CORAL,
    GREEN,
    LIME,
    PINK,
    PURPLE,
    SKY,
    STEEL,
    TEAL,
    TWINE,
    TYRE,
    WOOD,
    Colour,
    Theme,
    rgb,
)

PAINTS = {
    "amber": AMBER,
    "teal": TEAL,
    "coral": CORAL,
    "purple": PURPLE,
    "green": GREEN,
    "sky": SKY,
}
COLOURS = PAINTS | {
    "pink": PINK, "lime": LIME, "steel": STEEL, "brass": BRASS, "copper": COPPER, "wood": WOOD,
    "ivory": rgb(0xF3EAD3), "white": rgb(0xFAFAFA), "grey": rgb(0x8A93A3), "rubber": TYRE, "black": rgb(0x2C2F36),
}  # fmt: skip
_BY_SHAPE = {
    "rod": STEEL,
    "spring": STEEL,
    "curve": STEEL,
    "string": TWINE,
    "arrow": CORAL,
    "surface": SKY,
}
PIVOT = 2.4  # the radius of a body without mass, in gauges


def colour_of(piece: Piece, painted: Sequence[Piece], theme: Theme) -> Colour:
    """The `painted` pieces take the bright colours in turn, from the last."""
    if piece.colour != "auto":
        return COLOURS[piece.colour]
    if piece.shape and piece.shape.kind in _BY_SHAPE:
        return _BY_SHAPE[piece.shape.kind]
    return (
        list(PAINTS.values())[painted[::-1].index(piece) % len(PAINTS)]
        if piece in painted
        else theme.frame
    )


def only_carries(piece: Piece) -> bool:
    """Whether a body is there just for its frame."""
    is_bare = not (piece.is_massive or piece.shape) and (piece.colour, piece.link) == (
        "auto",
        "none",
    )
    return is_bare and (bool(piece.name) or piece.frame.axes != ReferenceFrame().axes)


def _is_clothed(body: Piece, scenery: Sequence[Piece]) -> bool:
    """Whether the scenery that it carries is its shape. A point mass keeps its ball among mere rods and arrows."""
    kinds = {
        piece.shape.kind
        for piece in scenery
        if piece.shape and body.name and piece.parent == body.name
    }
    return bool(kinds - {"arrow"} if body.has_inertia else kinds & SOLIDS.keys())


def parts_of(
    spec: SystemSpec, radii: Mapping[Piece, float], gauge: float, theme: Theme
) -> Iterator[Part]:
    """`radii` are for the bodies that can be taken hold of, in case they have no shape."""
    for start, piece in zip(
        [ORIGIN, *(piece.centre for piece in spec.pieces)], spec.pieces, strict=False
    ):
        if piece.link != "none":
            link = replace(
                piece,
                title=f"link of {piece.name or piece.title}",
                name="",
                label="",
                mass=ZERO,
                opacity=1,
            )
            yield Span(link, Shape(piece.link, ends=[start, piece.centre]), STEEL, gauge)
    for piece in (*spec.pieces, *spec.scenery):
        colour, shape = colour_of(piece, [*radii], theme), piece.shape
        if shape and piece.opacity:
            kind = Block if shape.kind in SOLIDS else Swept if shape.kind in SWEPT else Span
            yield kind(piece, shape, colour, gauge)
        elif (
            piece.opacity
            and piece in spec.pieces
            and not (only_carries(piece) or _is_clothed(piece, spec.scenery))
        ):
            yield Ball(piece, Shape("sphere"), colour, radii.get(piece, PIVOT * gauge))
