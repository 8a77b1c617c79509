"""Copies of a mechanism, and the lettering in the picture's corners.

A *ghost* is one translucent copy, such as a twin with a slightly different start. A *fan* is many
copies, drawn as lines and dots. A *halo* lights up the body under the pointer.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pendula.experiment.settings import ViewSettings
from pendula.views.drawing.drawables import Art, Bundle, DotCloud, Drawable, Solid, Sprite, Stroke
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.overlays.trails import ColourKey, draw_trail
from pendula.views.text import Label
from pendula.views.theme import AMBER, EVEN_RAINBOW, THEMES, WHITE, Colour, Theme
from pendula.views.view import Row, Rows, View

_MAX_OTHER_DOTS = 3000  # in a fan, besides those at its tips
_HALO_COLOUR = (1.0, 1.0, 0.8)
_LINE_SPACING = 1.3  # in heights of a line of text
_NOTICE_WIDTH = 80  # characters


@lru_cache(maxsize=128)
def _whitened(mesh: Mesh) -> Mesh:
    """Give a mesh in white, so that a solid's tint alone colours it."""
    return mesh.painted(WHITE)


@lru_cache(maxsize=128)
def _swollen(mesh: Mesh) -> Mesh:
    """Give a mesh in white, pushed out along its normals by 0.3 of its own thickness."""
    # The thickness is 3 × volume / area. The volume is a sum of tetrahedra, each from the first
    # vertex to one face.
    first, second, third = (mesh.vertices[mesh.faces] - mesh.vertices[:1]).swapaxes(0, 1)
    face_normals = np.cross(second - first, third - first)  # each as long as twice its face's area
    six_volumes = abs((face_normals * first).sum())
    two_areas = np.linalg.norm(face_normals, axis=1).sum()
    thickness = six_volumes / (two_areas or 1)  # for a ball, this is its radius
    return replace(mesh, vertices=mesh.vertices + 0.3 * thickness * mesh.normals).painted(WHITE)


def draw_ghost(
    view: View, past: Rows, colour: Colour, width: float, is_shell: bool = False
) -> list[Drawable]:
    """Draw a translucent copy of the mechanism, with its trail.

    Args:
        view: The scene's view.
        past: The copy's recent rows. It is drawn as it is in the last.
        colour: Its colour.
        width: The width of its trail, in points.
        is_shell: Whether it is a little larger than the bodies, and so shows round them when it is
            in their place. If not, they then hide it.
    """
    now = {name: float(column[-1]) for name, column in past.items()}
    ink = view.theme.ink(colour)
    drawables: list[Drawable] = [Stroke(view.ghost_line(now), (*ink, 0.85), width=3)]
    for solid in view.body_solids(now):
        mesh = _swollen(solid.mesh) if is_shell else _whitened(solid.mesh)
        opacity = 0.6 * solid.opacity
        drawables.append(Solid(mesh, solid.matrix, colour, opacity, shadow="none", depth="behind"))
    return drawables + draw_trail(view.tip(past), ink, width)


def fan_colour_key(settings: ViewSettings) -> ColourKey:
    """Make the key to the colours of the fan in the view's `settings`."""
    palette = EVEN_RAINBOW if settings.fan_palette == "auto" else settings.fan_palette
    half = settings.offset / 2
    return ColourKey("Offset at the start", palette, -half, half, THEMES[settings.theme])


def fan_colours(settings: ViewSettings, count: int) -> Array:
    """Give a colour to each of `count` copies of the fan in the view's `settings`."""
    key = fan_colour_key(settings)._replace(low=0, high=1)
    return key.colours(np.linspace(0, 1, count))


def draw_fan(
    view: View, copies: Rows, tracks: Sequence[Array], tracked: slice, settings: ViewSettings
) -> list[Drawable]:
    """Draw many copies of the mechanism in the colours of a palette, as rods, ribbons and dots.

    Args:
        view: The scene's view.
        copies: One row for each copy.
        tracks: Where the tracked copies' markers have been, oldest first. Each is an array of
            (markers * tracked copies, 3).
        tracked: Which copies have tracks.
        settings: The fan's style and palette.
    """
    markers = view.markers(copies)
    marker_count, copy_count, _ = markers.shape
    colours = fan_colours(settings, copy_count)
    is_exposure = settings.fan_style == "exposure"
    # A few copies do not add up to a band of colour, so they are drawn up to twice as wide.
    boldness = float(np.interp(copy_count, (50, 300), (2, 1)))

    recency = np.linspace(0, 1, len(tracks))
    track_colours = np.tile(colours[tracked], (marker_count, 1))
    if is_exposure:
        rod_weight = 40.0
        ribbons = Bundle(
            tracks, track_colours, 1.6 * boldness, weight=360, taper=recency, is_light=True
        )
    else:
        rod_weight = 1.6
        ribbons = Bundle(tracks, track_colours, 3 * boldness, weight=20, taper=recency**1.3)
    skeleton = [*view.skeleton(copies)]
    rods = Bundle(skeleton, colours, 1.2 * boldness, rod_weight, is_light=is_exposure, is_rods=True)
    return [rods, ribbons, _fan_dots(markers, colours, boldness, view.is_bulky)]


def _fan_dots(markers: Array, colours: Array, boldness: float, is_bulky: bool) -> DotCloud:
    """Put a dot on every copy's tip, and on the other markers of an even sample of copies.

    Args:
        markers: The points that stand for each copy, of (markers, copies, 3). The first is its tip.
        colours: Each copy's colour, of (copies, 3).
        boldness: A factor on the dots' width.
        is_bulky: Whether the bodies have shapes that would hide the dots, which then go in front.
    """
    tips = markers[0]
    others = markers[1:]
    stride = 1 + len(tips) * len(others) // _MAX_OTHER_DOTS
    points = np.vstack([*others[:, ::stride], tips])  # the tips last, so that they are on top
    other_colours = np.tile(colours[::stride], (len(others), 1))
    with_opacity = np.column_stack([np.vstack([other_colours, colours]), np.ones(len(points))])
    if is_bulky:
        return DotCloud(points, with_opacity, 5.5 * boldness, depth="front")
    width = 3 if len(tips) <= 2000 else 2
    return DotCloud(points, with_opacity, width * boldness)


def draw_halo(view: View, now: Row, body: int) -> list[Solid]:
    """Draw a pale shell round the `view`'s `body` of this index, as it is in the row `now`."""
    solids = view.body_solids(now, body)
    return [Solid(_swollen(solid.mesh), solid.matrix, _HALO_COLOUR, 0.3) for solid in solids]


def draw_legend(entries: Sequence[tuple[str, Colour]], theme: Theme) -> list[Drawable]:
    """List `entries`, each a text and its colour, in the top left corner against a `theme`."""
    drawables: list[Drawable] = []
    for line, (text, colour) in enumerate(entries):
        with_mark = text if text.startswith(("●", "○")) else f"● {text}"
        label = Label(with_mark, theme.ink(colour), 15, outline=theme.sky)
        # An anchor above the label spaces the lines by their own height, whatever that is.
        drawables.append(Sprite(label, at=(0.02, 0.98), anchor=(0, 1 + _LINE_SPACING * line)))
    return drawables


def draw_colour_keys(keys: Sequence[Art]) -> list[Drawable]:
    """Stack colour `keys` upwards from the bottom right corner."""
    return [Sprite(key, at=(0.98, 0.015), anchor=(1, -1.1 * line)) for line, key in enumerate(keys)]


def draw_notices(texts: Sequence[str], theme: Theme, under: int = 0) -> list[Drawable]:
    """Write notices in the top left corner. They show in the window, and in no saved picture.

    Args:
        texts: The notices. Long ones are wrapped.
        theme: The picture's theme.
        under: How many lines of a legend are above them.
    """
    lines = []
    for text in texts:
        lines += textwrap.wrap(text, _NOTICE_WIDTH)
    top = 1 + 1.55 * under  # in heights of a line. Those of the legend are a little taller.
    drawables: list[Drawable] = []
    for number, line in enumerate(lines):
        label = Label(line, theme.ink(AMBER), 13, outline=theme.sky)
        anchor = (0, top + _LINE_SPACING * number)
        drawables.append(Sprite(label, (0.015, 0.985), anchor, is_advice=True))
    return drawables
