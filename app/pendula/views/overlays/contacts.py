"""What is drawn at closed contacts: the normal force, friction, its cone, and stuck or sliding."""

from collections.abc import Iterator, Sequence

import numpy as np

from pendula.model.contact_modes import ROUGH
from pendula.views.drawing.batches import arrow_batch, cone_batch
from pendula.views.drawing.drawables import DotCloud, Drawable, Sprite, Stroke
from pendula.views.drawing.geometry import Array, aiming_matrices, normalised, transform_points
from pendula.views.overlays.arrow_sets import ArrowSet, ForceScale, three_digits
from pendula.views.text import Label
from pendula.views.theme import GREEN, MATT, PINK, Colour, Theme, rgb
from pendula.views.view import Touch

_FRICTION_COLOUR = rgb(0x45F0F5)
_STUCK_COLOUR = GREEN  # since a white dot on a pale body would pass for a ring
_MAX_NAMED = 3  # contacts. With more, the arrows have no labels and the key has no numbers.
_MAX_LARGE_MARKS = 12
_MARK_WIDTH = 11  # points
_CONE_OPACITY = 0.16
_RIM_ANGLES = np.linspace(0, 2 * np.pi, 33)
_UNIT_RIM = np.column_stack([np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES), 0 * _RIM_ANGLES])


def draw_marks(touches: Sequence[Touch], theme: Theme) -> list[Drawable]:
    """Put a dot on the `touches` that are stuck and a ring on the others, to suit a `theme`."""
    placed = [touch for touch in touches if touch.place is not None and touch.is_stuck is not None]
    width = _MARK_WIDTH if len(placed) <= _MAX_LARGE_MARKS else 0.7 * _MARK_WIDTH
    everywhere = np.reshape([touch.place for touch in placed], (-1, 3))
    is_stuck = np.array([touch.is_stuck for touch in placed], bool)
    layers = [
        (everywhere, theme.sky, 1.3),
        (everywhere[is_stuck], theme.ink(_STUCK_COLOUR), 1),
        (everywhere[~is_stuck], theme.text, 1),
        (everywhere[~is_stuck], theme.sky, 0.64),
    ]
    return [
        DotCloud(points, np.tile((*colour, 1), (len(points), 1)), part * width, "front", True)
        for points, colour, part in layers
        if len(points)
    ]


def mark_legend(
    touches: Sequence[Touch], has_places: bool, theme: Theme
) -> list[tuple[str, Colour]]:
    """Give the key to the marks, and the state of those `touches` that have no place for one.

    Args:
        touches: The closed contacts.
        has_places: Whether any of the system's contacts with friction can have a mark.
        theme: The picture's theme.
    """
    stuck = ("● stuck", _STUCK_COLOUR)
    sliding = ("○ sliding", theme.text)
    lines = [stuck, sliding] if has_places else []
    unplaced = [touch for touch in touches if touch.place is None]
    for touch in unplaced[: 2 * _MAX_NAMED]:
        text, colour = stuck if touch.is_stuck else sliding
        lines.append((f"{text}: {touch.name}", colour))
    return lines


def contact_arrows(
    touches: Sequence[Touch],
    scale: ForceScale,
    theme: Theme,
    *,
    has_friction: bool,
    is_paired: bool,
) -> Iterator[ArrowSet]:
    """Draw the normal forces and the friction.

    Args:
        touches: The closed contacts.
        scale: That of all the forces.
        theme: The picture's theme.
        has_friction: Whether the system has any.
        is_paired: Whether a contact between two bodies shows its force on both.
    """
    kinds = [("N", "normal force", PINK, [touch.normal_force for touch in touches])]
    if has_friction:
        kinds.append(("f", "friction", _FRICTION_COLOUR, [touch.friction for touch in touches]))
    is_few = len(touches) <= _MAX_NAMED
    has_many_names = len({touch.name for touch in touches}) > 1
    for symbol, title, colour, forces in kinds:
        ink = theme.ink(colour)
        starts = []
        vectors = []
        limits = []
        labels: list[Drawable] = []
        sizes = []
        for touch, force in zip(touches, forces, strict=True):
            if symbol == "f" and touch.is_stuck is None:
                continue
            sizes.append(three_digits(_size_of(force, touch)))
            if touch.place is None or (symbol == "f" and not touch.has_direction):
                continue
            # Both of a contact's forces are cut short alike, so that they keep to the cone.
            shortening = scale.shortening(touch.normal_force + touch.friction)
            vector = shortening * scale.factor * force
            shows_both_sides = is_paired and touch.other is not None
            for sign in (1, -1) if shows_both_sides else (1,):
                starts.append(touch.place)
                vectors.append(sign * vector)
                limits.append(shortening < 1)
            if is_few and np.linalg.norm(vector) > 4 * scale.radius:
                text = f"{symbol} {touch.name}" if has_many_names else symbol
                tip = touch.place + vector + 6 * scale.radius * normalised(vector)
                label = Label(text, ink, 17, outline=theme.sky)
                labels.append(Sprite(label, tip, if_crowded="move"))
        name = f"{title}, {symbol}"
        if is_few and sizes:
            name += f" = {', '.join(sizes)} N"
        arrows = scale.arrows(
            np.reshape(starts, (-1, 3)), np.reshape(vectors, (-1, 3)), limits, ink
        )
        yield ArrowSet(name, colour, [*arrows, *labels])


def _size_of(force: Array, touch: Touch) -> float:
    """Give the magnitude of a `force` of a `touch`, or 0 if it is only rounding error."""
    size = float(np.linalg.norm(force))
    return size if size > 1e-9 * np.linalg.norm(touch.normal_force) else 0


def friction_cones(touches: Sequence[Touch], scale: ForceScale, theme: Theme) -> Iterator[ArrowSet]:
    """Draw the cone of each of the `touches`, and its whole force, which ends in the cone's base.

    A cone is as high as the normal force, to the `scale`, and as wide as the friction may be. So
    the force reaches its rim when the contact slides. The colours suit the `theme`.
    """
    ink = theme.ink(_FRICTION_COLOUR)
    cones = []
    starts = []
    totals = []
    for touch in touches:
        if touch.place is None or touch.is_stuck is None:
            continue
        total = touch.normal_force + touch.friction
        factor = scale.shortening(total) * scale.factor
        if touch.has_direction:
            starts.append(touch.place)
            totals.append(factor * total)
        height = factor * float(np.linalg.norm(touch.normal_force))
        radius = factor * touch.limit
        if height > scale.radius and 0 < radius < 1e-3 * ROUGH * height:
            # A wide cone is cut off at a smaller height, or it would fill the picture.
            sizes = min(1, 2 * scale.longest / radius) * np.array([radius, radius, height])
            cones.append((touch.place, touch.normal, sizes))
    drawables = _draw_cones(np.array(cones), ink) if cones else []
    yield ArrowSet("friction cone", _FRICTION_COLOUR, drawables)
    tails, vectors = np.reshape([starts, totals], (2, -1, 3))
    yield ArrowSet(
        "N + f", theme.text, arrow_batch(tails, vectors, 0.55 * scale.radius, theme.text)
    )


def _draw_cones(cones: Array, colour: Colour) -> list[Drawable]:
    """Draw glass `cones` of a `colour`, each given as its apex, its axis and its three sizes."""
    apexes, axes, sizes = cones.swapaxes(0, 1)
    matrices = aiming_matrices(apexes + sizes[:, 2:] * axes, -axes)
    matrices[:, :3, :3] *= sizes[:, None]
    glass = cone_batch(
        matrices,
        "friction cone",
        tint=colour,
        opacity=_CONE_OPACITY,
        shadow="none",
        depth="front",
        finish=MATT,
    )
    breaks = np.full((len(cones), 1, 3), np.nan)
    rims = np.hstack([transform_points(matrices, _UNIT_RIM), breaks]).reshape(-1, 3)
    return [glass, Stroke(rims, (*colour, 0.85), 1.5, depth="front")]
