"""Arrows on the bodies: velocities, forces, and the free-body diagram."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.dynamics.rows import FORCE, REACTION, REACTION_AT, VELOCITY, reaction_count, vector
from pendula.experiment.settings import ViewSettings
from pendula.views.drawables import Drawable, Solid, arrow
from pendula.views.meshes import Array, unit
from pendula.views.pieces.staging import swept
from pendula.views.pieces.survey import Survey
from pendula.views.theme import AMBER, CORAL, GREEN, PINK, PURPLE, SKY, Colour
from pendula.views.view import Row, Rows, View

USUAL_ARROW, LONGEST_ARROW = 0.2, 0.26  # as shares of the scene
GAUGE = 0.005  # their radius, likewise
MOST_LABELLED = 2  # bodies whose forces are given in figures
NOTHING, ROUNDING = (
    1e-7,
    1e-12,
)  # of the largest force on a body: what gets no arrow, and what is given as 0


class Arrows(NamedTuple):
    """Of one kind, which has one entry in the legend."""

    name: str
    colour: Colour
    drawables: list[Drawable]


class Force(NamedTuple):
    name: str
    body: int
    vectors: Array  # of (3, rows)
    size: float | None  # now. Negative if a link pushes, and None for its pull at the other end


def arrows_of(
    view: View, now: Row, past: Rows, settings: ViewSettings, size: float
) -> Iterator[Arrows]:
    """Each kind that is switched on. `past` ends with `now`."""
    has_diagram = settings.free_body and view.weights(now) is not None
    for kind, name, colour, is_on in (
        (VELOCITY, "velocity", AMBER, settings.velocity_arrows),
        (FORCE, "net force", SKY, settings.force_arrows and not has_diagram),
    ):
        if is_on and view.has_masses:
            vectors = np.array([vector(past, kind, i) for i in range(len(view.radii))])
            starts = view.bodies(now) + 0.9 * view.radii[:, None] * unit(
                vectors[..., -1]
            )  # from each body's skin
            yield Arrows(
                name,
                colour,
                [*_solids(starts, _scale(vectors, size) * vectors[..., -1], colour, size)],
            )
    if settings.constraint_arrows and (indices := range(reaction_count(past))):
        starts = np.array([vector(past, REACTION_AT, i)[:, -1] for i in indices])
        vectors = np.array([vector(past, REACTION, i) for i in indices])
        yield Arrows(
            "constraint force",
            GREEN,
            _in_front(starts, _scale(vectors, size) * vectors[..., -1], GREEN, size),
        )
    if has_diagram:
        yield from _diagram(view, now, past, size)


def forces_on(view: View, rows: Rows) -> list[Force]:
    """Each body's weight, what holds it, whatever else is needed to make up its net force, and that."""
    count, weights = len(view.radii), view.weights(rows)
    assert weights is not None
    net = np.array([vector(rows, FORCE, i) for i in range(count)])
    weight = np.zeros_like(net)
    weight[:, 2] = -np.transpose(weights)
    rest, held = net - weight, list[Force]()
    left, largest = rest.copy(), np.abs(np.nan_to_num([net, weight])).max(axis=(0, 2, 3))
    supports, sideways = view.supports(rows), np.zeros_like(net)

    def told(size: float, body: int) -> float:
        return 0.0 if abs(size) <= ROUNDING * largest[body] else float(size)

    def is_felt(vectors: Array, body: int) -> bool:
        return bool((np.abs(vectors) > NOTHING * largest[body]).any())

    for support in supports[::-1]:  # from the free end, since each also pulls on the body before it
        along = unit(support.towards).T
        sizes = (along * left[support.body]).sum(axis=0)
        pull = along * sizes
        left[support.body] -= pull
        held.append(Force(support.name, support.body, pull, told(sizes[-1], support.body)))
        if support.other is not None:
            left[support.other] += pull
            largest[support.other] = largest[[support.other, support.body]].max()
            held.append(Force(support.name, support.other, -pull, None))
            if (
                support.is_stiff
            ):  # its sideways push on the other has a part along the next link, which is no tension
                left[support.other] += left[support.body]
                sideways[support.other] -= left[support.body]
    left += sideways
    if not view.has_sure_supports and any(is_felt(left[each.body], each.body) for each in supports):
        held, left = (
            [],
            rest,
        )  # some other force may have a part along a link, which would pass for tension
    named = (("weight", weight), (view.name_of_rest, left), ("net force", net))
    first, others, last = (
        [Force(name, i, each, told(math.hypot(*each[:, -1]), i)) for i, each in enumerate(forces)]
        for name, forces in named
    )
    return [
        each for each in (*first, *held[::-1], *others) if is_felt(each.vectors, each.body)
    ] + last


def _diagram(view: View, now: Row, past: Rows, size: float) -> Iterator[Arrows]:
    forces, centres = forces_on(view, past), view.bodies(now)
    scale = _scale(np.array([each.vectors for each in forces]), size)
    for name in dict.fromkeys(each.name for each in forces):
        colour = {
            "weight": CORAL,
            "normal force": PINK,
            "net force": SKY,
            "other forces": PURPLE,
        }.get(name, GREEN)
        alike = sorted((each for each in forces if each.name == name), key=lambda each: each.body)
        bodies, vectors = (
            [each.body for each in alike],
            np.array([each.vectors[:, -1] for each in alike]),
        )
        figures = ", ".join(_figure(each.size) for each in alike if each.size is not None)
        label = f"{name}  {figures} N" if len(centres) <= MOST_LABELLED else name
        yield Arrows(label, colour, _in_front(centres[bodies], scale * vectors, colour, size))


def _figure(size: float) -> str:
    return f"{size:#.3g}".rstrip(".").replace("-", "−") if size else "0"


def _scale(vectors: Array, size: float) -> float:
    """One for them all, in which nine in ten of the recent past are no longer than usual."""
    lengths = np.nan_to_num(np.linalg.norm(vectors, axis=1).max(axis=0))
    return float(
        size / (max(np.percentile(lengths, 90) / USUAL_ARROW, lengths[-1] / LONGEST_ARROW) or 1)
    )


def _solids(starts: Array, vectors: Array, colour: Colour, size: float) -> Iterator[Solid]:
    for start, along in zip(starts, vectors, strict=True):
        yield from arrow(start, along, GAUGE * size, colour)


def _in_front(starts: Array, vectors: Array, colour: Colour, size: float) -> list[Drawable]:
    """For forces that act inside a solid."""
    return [replace(each, depth="front") for each in _solids(starts, vectors, colour, size)]


def arrow_reach(view: View, rows: Rows, settings: ViewSettings, size: float) -> Array:
    """Where the heads of the arrows that are switched on would be at their longest: an array of (rows, heads, 3)."""
    arrows, centres = [], view.bodies(rows)
    for kind, is_on in ((VELOCITY, settings.velocity_arrows), (FORCE, settings.force_arrows)):
        if is_on and view.has_masses:
            arrows += [(at, vector(rows, kind, i).T, view.radii[i]) for i, at in enumerate(centres)]
    for i in range(reaction_count(rows) if settings.constraint_arrows else 0):
        arrows.append((vector(rows, REACTION_AT, i).T, vector(rows, REACTION, i).T, 0))
    if settings.free_body and view.weights(rows) is not None:
        arrows += [(centres[each.body], each.vectors.T, 0) for each in forces_on(view, rows)]
    heads = [at + (skin + LONGEST_ARROW * size) * unit(along) for at, along, skin in arrows]
    return np.reshape(heads, (len(heads), len(rows["t"]), 3)).swapaxes(0, 1)


def make_room(view: View, survey: Survey, settings: ViewSettings) -> None:
    """In the framing of a built-in scene, unless that goes with the motion."""
    framing = view.framing
    if not survey.escapes and view.framed(survey.start) is framing:
        heads = swept(arrow_reach(view, survey.rows, settings, framing.size))
        view.framing = replace(
            framing, bounds=np.vstack([framing.bounds, heads]), subject=framing.size
        )
