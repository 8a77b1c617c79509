"""A slide's lines and dots, for `assets/page/lines.js`. Trails are in `trails.py`.

Of a fan that would be too large, an even sample of the copies is kept, as the painter does.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pendula.export.pages.packing import COLOUR_STEP, Item, Packer
from pendula.export.pages.sightings import Sighted, Sightings
from pendula.render.bundles import bundle_strengths
from pendula.render.painter import layer_of
from pendula.views.drawing.drawables import Bundle, DotCloud, Drawable, Stroke
from pendula.views.drawing.geometry import Array

MAX_FAN_POINTS = 600_000  # in all samples, for each of a fan's rods, ribbons and dots
MAX_FAN_LINES = 1000  # which a phone must draw in every frame
FAN_COARSENESS = 8  # how many times as coarsely a fan's points are rounded
LIGHT_SHARE = 0.6  # the most that one line of an exposure can add


class Lines:
    """Is given the drawables of each sample in turn, and makes the items of their lines and dots.

    Args:
        sample_count: How many samples there will be.
        packer: Stores the arrays.

    Attributes:
        fan_stride: One in so many of a fan's dots is kept.
    """

    def __init__(self, sample_count: int, packer: Packer) -> None:
        self.fan_stride = 1
        self._sample_count = sample_count
        self._packer = packer
        self._fan_step = FAN_COARSENESS * packer.length_step
        self._strokes: Sightings[Stroke] = Sightings()
        self._rods: Sightings[Bundle] = Sightings()
        self._ribbons: Sightings[Bundle] = Sightings()
        self._dots: Sightings[DotCloud] = Sightings()
        self._ribbon_taper: ArrayLike = 1.0  # of the longest ribbons, since they grow at first

    def add(self, sample: int, drawables: Sequence[Drawable]) -> None:
        """Note the `drawables` of the `sample` with this number."""
        for drawable in drawables:
            if isinstance(drawable, Stroke):
                self._add_stroke(sample, drawable)
            elif isinstance(drawable, Bundle):
                self._add_bundle(sample, drawable)
            elif isinstance(drawable, DotCloud):
                self._add_dots(sample, drawable)

    def _add_stroke(self, sample: int, stroke: Stroke) -> None:
        colours = np.asarray(stroke.colours).tobytes()
        look = (len(stroke.points), colours, stroke.width, stroke.glows, stroke.depth)
        if len(stroke.points) > 1:
            self._strokes.add(sample, stroke, look, stroke.points)

    def _add_bundle(self, sample: int, bundle: Bundle) -> None:
        """Note all the points of rods, but only the heads of ribbons, which follow those."""
        moving = bundle.points if bundle.is_rods else bundle.points[-1:]
        stride = self._stride(len(bundle.colours), len(moving))
        lines = np.stack([points[::stride] for points in moving], axis=1)
        all_points = [points[::stride] for points in bundle.points]
        kept = replace(bundle, points=all_points, colours=bundle.colours[::stride])
        if bundle.is_rods:
            self._rods.add(sample, kept, lines.shape, lines)
            return
        self._ribbons.add(sample, kept, lines.shape, lines)
        self._ribbon_taper = max(self._ribbon_taper, bundle.taper, key=np.size)

    def _add_dots(self, sample: int, dots: DotCloud) -> None:
        stride = self._stride(len(dots.points), 1)
        self.fan_stride = max(self.fan_stride, stride)
        kept = replace(dots, points=dots.points[::stride], colours=dots.colours[::stride])
        look = (len(kept.points), dots.width, dots.depth)
        if len(kept.points):
            self._dots.add(sample, kept, look, kept.points)

    def _stride(self, line_count: int, points_in_each: int) -> int:
        """Say that one in so many of a fan's lines can be kept."""
        affordable = MAX_FAN_POINTS / (self._sample_count * points_in_each)
        return max(1, math.ceil(line_count / min(affordable, MAX_FAN_LINES)))

    def items(self, ribbon_interval: float) -> list[Item]:
        """Make the items. A ribbon's points are `ribbon_interval` apart, in simulated seconds."""
        return [
            *map(self._stroke_item, self._strokes),
            *map(self._rods_item, self._rods),
            *(self._ribbons_item(ribbons, ribbon_interval) for ribbons in self._ribbons),
            *map(self._dots_item, self._dots),
        ]

    def _stroke_item(self, sighted: Sighted[Stroke]) -> Item:
        stroke = sighted.first
        length = len(stroke.points)
        colours = np.broadcast_to(stroke.colours, (length, 4))
        tapers = np.broadcast_to(stroke.taper, length)
        return line_style(stroke.width, stroke.glows) | {
            "kind": "stroke",
            "layer": layer_of(stroke).name,
            "points": sighted.track(self._packer, self._packer.length_step),
            "colours": self._packer.array(colours, COLOUR_STEP),
            "tapers": self._packer.array(tapers, COLOUR_STEP),
            "length": length,
        }

    def _rods_item(self, sighted: Sighted[Bundle]) -> Item:
        rods = sighted.first
        line_count = len(rods.colours)
        length = len(rods.points)
        opacities, tapers = _opacities_and_tapers(rods, np.ones(length))
        colours = np.repeat(rods.colours, length, axis=0)
        with_opacity = np.column_stack([colours, np.tile(opacities, line_count)])
        return _bundle_style(rods) | {
            "kind": "stroke",
            "points": sighted.track(self._packer, self._fan_step),
            "colours": self._packer.array(with_opacity, COLOUR_STEP),
            "tapers": self._packer.array(np.tile(tapers, line_count), COLOUR_STEP),
            "length": length,
        }

    def _ribbons_item(self, sighted: Sighted[Bundle], interval: float) -> Item:
        ribbons = sighted.first
        earlier = np.reshape(ribbons.points, (len(ribbons.points), -1))  # at the first sample
        taper = np.atleast_1d(self._ribbon_taper)
        opacities, tapers = _opacities_and_tapers(ribbons, taper)
        return _bundle_style(ribbons) | {
            "kind": "ribbons",
            "heads": sighted.track(self._packer, self._fan_step),
            "colours": self._packer.array(ribbons.colours, COLOUR_STEP),
            "opacities": opacities.round(3).tolist(),
            "tapers": tapers.round(3).tolist(),
            "interval": interval,
            "earlier": self._packer.track(range(len(earlier)), earlier, self._fan_step),
        }

    def _dots_item(self, sighted: Sighted[DotCloud]) -> Item:
        dots = sighted.first
        return {
            "kind": "dots",
            "layer": layer_of(dots).name,
            "width": dots.width,
            "points": sighted.track(self._packer, self._fan_step),
            "colours": self._packer.array(dots.colours, COLOUR_STEP),
        }


def line_style(width: float, glows: bool = False) -> Item:
    """Give what every item of lines has: their `width` in points, and whether each `glows`."""
    return {"layer": "LINE", "width": width, "glows": glows}


def _bundle_style(bundle: Bundle) -> Item:
    return line_style(bundle.width) | {"layer": layer_of(bundle).name}


def _opacities_and_tapers(bundle: Bundle, taper: Array) -> tuple[Array, Array]:
    """Give those of each point along a bundle's lines, whose strengths there are the `taper`.

    A page has no buffer in which to add light up. Each line takes a share of what is left below
    white instead, which never clips either.
    """
    strengths, tapers = bundle_strengths(bundle, len(bundle.colours), taper)
    if bundle.is_light:
        return LIGHT_SHARE * strengths / (1 + strengths), tapers
    return strengths, tapers
