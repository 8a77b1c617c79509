"""A slide's labels and keys, for `assets/page/lettering.js`. A label is stored as its text."""

from collections.abc import Sequence

import numpy as np

from pendula.export.pages.packing import FINE_STEP, Item, Packer, css_colour, image_address
from pendula.export.pages.sightings import Sighted, Sightings
from pendula.views.drawing.drawables import Art, Drawable, Sprite
from pendula.views.text import Label, one_line

KEY_PIXELS_PER_POINT = 2.5
ANCHOR_STEP = 1e-3


class Lettering:
    """Is given the drawables of each sample in turn, and makes the items of their sprites.

    A sprite's track has the number of its text, its anchor and its place. So a label whose words
    change, as a value's do, is still one item.

    Args:
        packer: Stores the arrays.

    Attributes:
        texts: All that the labels have said, each with its number.
    """

    def __init__(self, packer: Packer) -> None:
        self.texts: dict[str, int] = {}
        self._packer = packer
        self._sprites: Sightings[Sprite] = Sightings()

    def add(self, sample: int, drawables: Sequence[Drawable]) -> None:
        """Note the `drawables` of the `sample` with this number."""
        for sprite in drawables:
            if not isinstance(sprite, Sprite):
                continue
            art = sprite.art
            text_number = 0
            if isinstance(art, Label):
                text_number = self.texts.setdefault(one_line(art.text), len(self.texts))
                art = art._replace(text="")
            place = np.asarray(sprite.at)
            self._sprites.add(
                sample, sprite, (art, len(place)), [text_number, *sprite.anchor, *place]
            )

    def items(self) -> list[Item]:
        """Make the items of all the samples."""
        return [self._item(sighted) for sighted in self._sprites]

    def _item(self, sighted: Sighted[Sprite]) -> Item:
        is_in_world = np.size(sighted.first.at) == 3
        place_steps = [self._packer.length_step] * 3 if is_in_world else [FINE_STEP] * 2
        track = sighted.track(self._packer, [1, ANCHOR_STEP, ANCHOR_STEP, *place_steps])
        item = {"kind": "sprite", "track": track, "if_crowded": sighted.first.if_crowded}
        return item | _look_of(sighted.first.art)


def _look_of(art: Art) -> Item:
    """Give a label's style, or a key's image. The points are the font's size, or the width."""
    if isinstance(art, Label):
        return {
            "points": art.points,
            "colour": css_colour(art.colour),
            "is_upright": art.upright,
            "is_outlined": art.outline is not None,
        }
    image = art.render(KEY_PIXELS_PER_POINT)
    return {"points": image.width / KEY_PIXELS_PER_POINT, "image": image_address(image)}
