"""Arrows on the bodies: velocities, forces, and the free-body diagram.

A run gives each body's net force, m·a. The free-body diagram takes from that the weight and any
forces that are known, and then the part along each support, working inwards from the free end.
Whatever is left is drawn as one more force, so the arrows on a body always add up to its net force.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.dynamics.rows import FORCE, VELOCITY, vector
from pendula.experiment.settings import ViewSettings
from pendula.views.drawing.drawables import Drawable, Solid, arrow_solids
from pendula.views.drawing.geometry import Array, cross, normalised, swept_outline
from pendula.views.lookahead import Lookahead
from pendula.views.overlays.arrow_sets import ArrowSet, ForceScale, three_digits
from pendula.views.overlays.contacts import contact_arrows, friction_cones
from pendula.views.theme import AMBER, CORAL, GREEN, LIME, PINK, PURPLE, SKY, TEAL, Colour
from pendula.views.view import PlacedForce, Row, Rows, Support, Touch, View

# As fractions of the scene's size.
_USUAL_LENGTH = 0.2
_MAX_LENGTH = 0.26
_CUT_LENGTH = 0.45  # at which an arrow on a fixed scale is cut short
_RADIUS = 0.005
_LANE = 0.017  # between two arrows that run side by side
_MAX_SMALL_BODY = 0.05  # its radius. The arrows of a free-body diagram begin at its surface.

# As fractions of the largest force on a body.
_MIN_DRAWN_FORCE = 1e-7
_MIN_NONZERO_FORCE = 1e-12  # a smaller one is rounding error, and the legend gives it as 0

_NET_FORCE_LANE = 2  # outside those of a link's two pulls
_COSINES_INTO_LINE = (0.97, 0.995)  # of the angles between two arrows, from apart to overlapping
_MAX_BOLD_BODIES = 3  # with more, the many arrows of their contacts are smaller
_MAX_BODIES_WITH_NUMBERS = 2  # with more, the legend only names the forces

_FORCE_COLOURS = {
    "weight": CORAL,
    "normal force": PINK,
    "rail force": PINK,
    "hinge force": TEAL,
    "spring force": LIME,
    "net force": SKY,
    "other forces": PURPLE,
}
_CONSTRAINT_COLOUR = GREEN  # of tension too, and of any other force that is not listed above


class BodyForce(NamedTuple):
    """One force on one body.

    Attributes:
        name: What the legend calls it.
        body: The body's index.
        vectors: The force in each row, in N, of (3, rows).
        size: Its magnitude in the last row. That is negative if a link pushes, and None for a
            link's pull on the body at its other end, so that each link is counted once.
        lane: How many places to its own right it is drawn, clear of others along the same line.
        place: Where it acts in the last row, or None for the body's centre.
    """

    name: str
    body: int
    vectors: Array
    size: float | None
    lane: float = 0
    place: Array | None = None


def arrows_of(
    view: View, now: Row, past: Rows, settings: ViewSettings, size: float
) -> Iterator[ArrowSet]:
    """Make each kind of arrow that is switched on.

    Args:
        view: The scene's view.
        now: The row to draw.
        past: The recent rows, which end with `now`. They set the arrows' scale.
        settings: The switches.
        size: The scene's size, in m.
    """
    has_diagram = settings.free_body and view.weights(now) is not None
    if settings.velocity_arrows and view.has_masses:
        yield ArrowSet("velocity", AMBER, _body_arrows(view, now, past, VELOCITY, AMBER, size))
    if settings.has_force_arrows and view.usual_force:
        yield from _forces_with_contacts(view, now, settings, size, has_diagram)
        return
    if settings.force_arrows and view.has_masses and not has_diagram:
        yield ArrowSet("net force", SKY, _body_arrows(view, now, past, FORCE, SKY, size))
    # Where the forces of the parts are known, the diagram has them already.
    if settings.constraint_arrows and not (has_diagram and view.known_forces(past)):
        yield from _reaction_arrows(view.reactions(past), size)
    if has_diagram:
        yield from _free_body_diagram(view, now, past, size)


def _forces_with_contacts(
    view: View, now: Row, settings: ViewSettings, size: float, has_diagram: bool
) -> Iterator[ArrowSet]:
    """Draw the forces of a system with friction or colliding shapes.

    All have one scale, which no impact changes.

    Args:
        view: The scene's view, which has a `usual_force`.
        now: The row to draw.
        settings: The switches.
        size: The scene's size, in m.
        has_diagram: Whether the free-body diagram is drawn.
    """
    assert view.usual_force
    reach = size if len(view.radii) <= _MAX_BOLD_BODIES else 0.6 * size
    scale = ForceScale(_MAX_LENGTH * reach / view.usual_force, _CUT_LENGTH * reach, _RADIUS * reach)
    rows = {name: np.array([value]) for name, value in now.items()}
    touches = view.touches(now)
    centres = view.bodies(now)

    def arrow_set(label: str, name: str, starts: ArrayLike, forces: Array) -> ArrowSet:
        colour = _FORCE_COLOURS.get(name, _CONSTRAINT_COLOUR)
        shortenings = np.array([scale.shortening(force) for force in forces])
        vectors = scale.factor * shortenings[:, None] * forces
        arrows = scale.arrows(np.asarray(starts), vectors, (shortenings < 1).tolist(), colour)
        return ArrowSet(label, colour, arrows)

    if has_diagram:
        forces = forces_on(view, rows, _on_each_body(touches, len(centres)))
        for name, label, alike in _by_name(forces, len(centres)):
            # The weight passes beside the normal force, which is often on its very line.
            beside = [force._replace(lane=1) if name == "weight" else force for force in alike]
            starts = [_tail_of(force, view, centres, size) for force in beside]
            yield arrow_set(label, name, starts, np.array([one.vectors[:, 0] for one in alike]))
    elif settings.force_arrows and view.has_masses:
        yield arrow_set("net force", "net force", centres, _body_vectors(view, rows, FORCE)[..., 0])
    if settings.constraint_arrows and not (has_diagram and view.known_forces(rows)):
        reactions = view.reactions(rows)
        for name in dict.fromkeys(force.name for force in reactions):
            named = [force for force in reactions if force.name == name]
            places = [force.places[:, 0] for force in named]
            yield arrow_set(name, name, places, np.array([force.vectors[:, 0] for force in named]))

    has_friction = view.equations.system.has_friction
    has_cones = settings.friction_cones and has_friction
    if has_cones:
        yield from friction_cones(touches, scale, view.theme)
    if has_diagram or settings.constraint_arrows or has_cones:
        yield from contact_arrows(
            touches, scale, view.theme, has_friction=has_friction, is_paired=has_diagram
        )


def _on_each_body(touches: list[Touch], count: int) -> Array:
    """Add up the forces that are drawn for some `touches`, on each of a `count` of bodies."""
    forces = np.zeros((count, 3, 1))
    for touch in touches:
        total = touch.normal_force + touch.friction if touch.has_direction else touch.normal_force
        for body, sign in ((touch.body, 1), (touch.other, -1)):
            if body is not None:
                forces[body, :, 0] += sign * total
    return forces


def _by_name(
    forces: list[BodyForce], body_count: int
) -> Iterator[tuple[str, str, list[BodyForce]]]:
    """Yield each name among some `forces`, with its line in the legend and the forces that have it.

    With a small `body_count`, that line lists their magnitudes too.
    """
    for name in dict.fromkeys(force.name for force in forces):
        alike = [force for force in forces if force.name == name]
        alike.sort(key=lambda force: force.body)
        numbers = [three_digits(force.size) for force in alike if force.size is not None]
        has_numbers = numbers and body_count <= _MAX_BODIES_WITH_NUMBERS
        yield name, f"{name}  {', '.join(numbers)} N" if has_numbers else name, alike


def _body_vectors(view: View, rows: Rows, kind: str) -> Array:
    """Give every body's VELOCITY or FORCE, as an array of (bodies, 3, rows)."""
    return np.array([vector(rows, kind, body) for body in range(len(view.radii))])


def _body_arrows(
    view: View, now: Row, past: Rows, kind: str, colour: Colour, size: float
) -> list[Drawable]:
    """Draw every body's VELOCITY or FORCE, from just inside its surface.

    Args:
        view: The scene's view.
        now: The row to draw.
        past: The recent rows, which end with `now`. They set the arrows' scale.
        kind: VELOCITY, or FORCE for the net force.
        colour: The arrows' colour.
        size: The scene's size, in m.
    """
    vectors = _body_vectors(view, past, kind)
    present = vectors[..., -1]
    starts = view.bodies(now) + 0.9 * view.radii[:, None] * normalised(present)
    return [*_arrows(starts, _arrow_scale(vectors, size) * present, colour, size)]


def _reaction_arrows(forces: list[PlacedForce], size: float) -> Iterator[ArrowSet]:
    """Draw some `forces` where they act, in a set for each name.

    They are drawn as in their last row. All the rows, and the scene's `size` in m, set one scale.
    """
    if not forces:
        return
    scale = _arrow_scale(np.array([force.vectors for force in forces]), size)
    for name in dict.fromkeys(force.name for force in forces):
        colour = _FORCE_COLOURS.get(name, _CONSTRAINT_COLOUR)
        alike = [force for force in forces if force.name == name]
        starts = np.array([force.places[:, -1] for force in alike])
        vectors = np.array([force.vectors[:, -1] for force in alike])
        yield ArrowSet(name, colour, _arrows_in_front(starts, scale * vectors, colour, size))


def _free_body_diagram(view: View, now: Row, past: Rows, size: float) -> Iterator[ArrowSet]:
    """Draw all the forces on all the bodies to one scale, in a set for each name.

    They are drawn as in the row `now`, which ends the `past`. All those rows, and the scene's
    `size` in m, set the scale. With few bodies, a set's label lists the magnitudes too.
    """
    forces = forces_on(view, past)
    centres = view.bodies(now)
    # A chaotic motion's large forces would dwarf the weights, so half the rows set the scale.
    scale = _arrow_scale(np.array([force.vectors for force in forces]), size, usual_percent=50)
    for name, label, alike in _by_name(forces, len(centres)):
        colour = _FORCE_COLOURS.get(name, _CONSTRAINT_COLOUR)
        starts = np.array([_tail_of(force, view, centres, size) for force in alike])
        vectors = np.array([force.vectors[:, -1] for force in alike])
        yield ArrowSet(label, colour, _arrows_in_front(starts, scale * vectors, colour, size))


def _tail_of(force: BodyForce, view: View, centres: Array, size: float) -> Array:
    """Find where a force's arrow begins: in its lane, and outside a body that would hide it.

    Args:
        force: The force.
        view: The scene's view, from whose first camera the lanes lie side by side.
        centres: Those of the bodies.
        size: The scene's size, in m.
    """
    along = normalised(force.vectors[:, -1])
    rightwards = np.zeros(3)
    if force.lane:
        rightwards = normalised(cross(along, view.framing.home.axes[2]))
    aside = force.lane * _LANE * size
    radius = view.radii[force.body]
    if force.place is not None and np.linalg.norm(force.place - centres[force.body]) > radius / 2:
        return force.place
    ahead = 0.0
    if radius <= _MAX_SMALL_BODY * size:
        ahead = math.sqrt(max(radius**2 - aside**2, 0))
    return np.asarray(centres[force.body] + aside * rightwards + ahead * along)


def _arrow_scale(vectors: Array, size: float, usual_percent: float = 90) -> float:
    """Choose one factor from vectors of (arrows, 3, rows) to lengths in a scene of this size.

    In `usual_percent` of the rows no arrow is longer than usual, and in the last none is over the
    limit.
    """
    longest_in_row = np.nan_to_num(np.linalg.norm(vectors, axis=1).max(axis=0))
    usual = np.percentile(longest_in_row, usual_percent)
    per_scene_size = max(usual / _USUAL_LENGTH, longest_in_row[-1] / _MAX_LENGTH)
    return float(size / (per_scene_size or 1))


def _arrows(starts: Array, vectors: Array, colour: Colour, size: float) -> Iterator[Solid]:
    """Draw the `vectors` from their `starts`, both of (arrows, 3), in a scene of `size` metres."""
    for start, along in zip(starts, vectors, strict=True):
        yield from arrow_solids(start, along, _RADIUS * size, colour)


def _arrows_in_front(starts: Array, vectors: Array, colour: Colour, size: float) -> list[Drawable]:
    """Draw arrows over everything else, for forces that act inside a solid."""
    return [replace(solid, depth="front") for solid in _arrows(starts, vectors, colour, size)]


def forces_on(view: View, rows: Rows, of_contacts: Array | None = None) -> list[BodyForce]:
    """Split each body's net force into the forces of a free-body diagram.

    Args:
        view: A view whose `weights` are known.
        rows: The rows to do it for.
        of_contacts: Forces that are drawn apart, and so are left out, of (bodies, 3, rows).

    Returns:
        The weights, the known forces, the supports' forces, what else is needed to make up each
        net force, and then the net forces. Any but a net force is left out if it is too small to
        draw in every row.
    """
    net = _body_vectors(view, rows, FORCE)
    weight_sizes = view.weights(rows)
    assert weight_sizes is not None
    weights = np.zeros_like(net)
    weights[:, 2] = -np.transpose(weight_sizes)
    largest = np.abs(np.nan_to_num([net, weights])).max(axis=(0, 2, 3))  # on each body

    def is_felt(vectors: Array, body: int) -> bool:
        return bool((np.abs(vectors) > _MIN_DRAWN_FORCE * largest[body]).any())

    unknown = net - weights
    if of_contacts is not None:
        unknown -= of_contacts
        largest = np.fmax(largest, np.abs(of_contacts).max(axis=(1, 2)))
    known = []
    for placed in view.known_forces(rows):
        assert placed.body is not None
        unknown[placed.body] -= placed.vectors
        largest[placed.body] = np.fmax(largest[placed.body], np.abs(placed.vectors).max())
        known.append(_on_its_body(placed, placed.body, largest[placed.body]))
    supports = [] if known else view.supports(rows)
    support_forces, remaining = _resolve_along_supports(unknown, supports, largest)
    # A support is a link or the like, which holds a body by a force along one line.
    is_unexplained = any(is_felt(remaining[support.body], support.body) for support in supports)
    if is_unexplained and not view.has_sure_supports:
        # That other force may have a part along a link too, which would pass for tension.
        support_forces = []
        remaining = unknown

    parts = [
        *_one_force_each("weight", weights, largest),
        *known,
        *support_forces,
        *_one_force_each(view.remaining_force_name, remaining, largest),
    ]
    felt = [force for force in parts if is_felt(force.vectors, force.body)]
    net_forces = _one_force_each("net force", net, largest)
    return felt + [_clear_of(felt, force) for force in net_forces]


def _on_its_body(force: PlacedForce, body: int, largest: float) -> BodyForce:
    """Make a known `force` one of those on a `body`, of which this is the `largest`."""
    size = None
    if force.is_counted:
        size = _denoised(math.hypot(*force.vectors[:, -1]), largest)
    return BodyForce(force.name, body, force.vectors, size, place=force.places[:, -1])


def _clear_of(forces: list[BodyForce], net: BodyForce) -> BodyForce:
    """Move a `net` force to an outer lane as it comes into line with any of the other `forces`."""
    direction = normalised(net.vectors[:, -1])
    on_its_body = [force for force in forces if force.body == net.body]
    cosines = [normalised(force.vectors[:, -1]) @ direction for force in on_its_body]
    lane = np.interp(max(cosines, default=0), _COSINES_INTO_LINE, (0, _NET_FORCE_LANE))
    return net._replace(lane=float(lane))


def _resolve_along_supports(
    forces: Array, supports: list[Support], largest: Array
) -> tuple[list[BodyForce], Array]:
    """Take out of each body's force the part that lies along its support.

    Args:
        forces: The force on each body apart from its weight, of (bodies, 3, rows).
        supports: What holds the bodies, each after any that holds its `other`.
        largest: The largest force on each body. It is raised in place for a body that carries
            another, whose rounding errors it inherits.

    Returns:
        The supports' forces in their own order, and what is left on each body.
    """
    remaining = forces.copy()
    sideways = np.zeros_like(forces)
    found = []
    for support in reversed(supports):  # from the free end, since each pulls on the body before it
        body = support.body
        direction = normalised(support.towards).T
        sizes = (direction * remaining[body]).sum(axis=0)
        pull = direction * sizes
        remaining[body] -= pull
        # The two pulls of one link face each other, and so pass on either side of it.
        lane = 0 if support.other is None else 1
        present_size = _denoised(sizes[-1], largest[body])
        found.append(BodyForce(support.name, body, pull, present_size, lane))
        if support.other is None:
            continue
        remaining[support.other] += pull
        largest[support.other] = max(largest[support.other], largest[body])
        found.append(BodyForce(support.name, support.other, -pull, None, lane))
        if support.is_stiff:
            # A rod also pushes the other body sideways. That push has a part along the next link
            # which is no tension, so it is set aside until that link has been resolved.
            remaining[support.other] += remaining[body]
            sideways[support.other] -= remaining[body]
    return found[::-1], remaining + sideways


def _one_force_each(name: str, forces: Array, largest: Array) -> list[BodyForce]:
    """Make a force of this name for every body, from an array of (bodies, 3, rows).

    Each has its magnitude in the last row, or 0 if that is only the rounding error of the `largest`
    force on its body.
    """
    found = []
    for body, vectors in enumerate(forces):
        size = _denoised(math.hypot(*vectors[:, -1]), largest[body])
        found.append(BodyForce(name, body, vectors, size))
    return found


def _denoised(size: float, largest: float) -> float:
    """Give 0 for a force that is only the rounding error of the largest one."""
    if abs(size) <= _MIN_NONZERO_FORCE * largest:
        return 0.0
    return float(size)


def furthest_arrow_tips(view: View, rows: Rows, settings: ViewSettings, size: float) -> Array:
    """Find where the tips of the arrows would be, if each were at its longest.

    Args:
        view: The scene's view.
        rows: The rows to do it for.
        settings: Which arrows are switched on.
        size: The scene's size, in m.

    Returns:
        An array of (rows, arrows, 3).
    """
    centres = view.bodies(rows)
    tips = []

    def add_tip(starts: Array, vectors: Array, gap: float = 0) -> None:
        tips.append(starts + (gap + _MAX_LENGTH * size) * normalised(vectors.T))

    for kind, is_on in ((VELOCITY, settings.velocity_arrows), (FORCE, settings.force_arrows)):
        if is_on and view.has_masses:
            for body, centre in enumerate(centres):
                add_tip(centre, vector(rows, kind, body), gap=view.radii[body])
    has_contact_arrows = settings.constraint_arrows or settings.free_body or settings.friction_cones
    if has_contact_arrows and view.equations.system.needs_contact_solver:
        for centre in centres:  # most normal forces point up, and no body is far from its own
            tips.append(centre + (0, 0, _MAX_LENGTH * size))
    if settings.constraint_arrows:
        for reaction in view.reactions(rows):
            add_tip(reaction.places.T, reaction.vectors)
    if settings.free_body and view.weights(rows) is not None:
        for known in view.known_forces(rows):
            add_tip(known.places.T, known.vectors)
        for force in forces_on(view, rows):
            is_of_contacts = view.equations.system.needs_contact_solver and force.name != "weight"
            if force.place is None and not is_of_contacts:
                gap = min(view.radii[force.body], _MAX_SMALL_BODY * size)
                add_tip(centres[force.body], force.vectors, gap)
    return np.reshape(tips, (len(tips), len(rows["t"]), 3)).swapaxes(0, 1)


def make_room_for_arrows(view: View, lookahead: Lookahead, settings: ViewSettings) -> None:
    """Widen a built-in scene's framing to hold its arrows, unless the framing moves anyway.

    Args:
        view: The view, whose `framing` is replaced.
        lookahead: A quick run of its motion.
        settings: Which arrows are switched on.
    """
    framing = view.framing
    # A camera that follows the bodies is given a new framing for each row.
    if lookahead.escapes or view.default_framing(lookahead.start) is not framing:
        return
    tips = swept_outline(furthest_arrow_tips(view, lookahead.rows, settings, framing.size))
    view.framing = replace(framing, bounds=np.vstack([framing.bounds, tips]), subject=framing.size)
