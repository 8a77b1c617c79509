"""A map as a picture: bare, or as a figure with axes and a colour bar."""

import numpy as np
from PIL import Image, ImageDraw

from pendula.maps.compute import PhaseMap
from pendula.maps.plan import MapPlan
from pendula.stage.map_colours import Colouring, value_ruler
from pendula.stage.text import Label, font
from pendula.stage.theme import THEMES, to_bytes

SMALLEST = 480  # pixels along the map's longer side in a figure
ROWS_AT_ONCE = 128


def map_picture(plan: MapPlan, result: PhaseMap, bare: bool) -> Image.Image:
    experiment, (height, width) = plan.experiment, result.values.shape
    theme = THEMES[experiment.view["theme"]]
    colouring = Colouring.of(result.values, plan.measure, experiment.map, experiment.declared, theme)
    zoom = 1 if bare else -(-SMALLEST // max(width, height))
    point = 0 if bare else zoom * max(width, height) / 620
    left, top, right, bottom = (round(point * each) for each in (84, 22, 150, 62))
    legend = None if bare else colouring.render(point)
    size = (left + zoom * width + right, top + max(zoom * height, legend.height if legend else 0) + bottom)
    image = Image.new("RGB", size, to_bytes(theme.sky))
    base = image.height - bottom  # the row below the map

    for first in range(0, height, ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        band = colouring.paint(result.values[rows], None if result.trusted is None else result.trusted[rows])
        band = np.repeat(np.repeat(band[::-1], zoom, axis=0), zoom, axis=1)
        image.paste(Image.fromarray(band), (left, base - zoom * first - len(band)))
    if legend:
        image.paste(legend, (image.width - legend.width, top + (base - top - legend.height) // 2), legend)
        _draw_axes(image, plan, (left, base - zoom * height, left + zoom * width, base), point)
    return image


def _draw_axes(image: Image.Image, plan: MapPlan, box: tuple[int, int, int, int], point: float) -> None:
    left, top, right, bottom = box
    colour = THEMES[plan.experiment.view["theme"]].text
    draw, ink, face, line = ImageDraw.Draw(image), to_bytes(colour), font(13 * point), max(1, round(point))
    draw.rectangle([left - line, top - line, right + line - 1, bottom + line - 1], outline=ink, width=line)
    across, up = (value_ruler(plan.experiment.declared[span.name], span.low, span.high) for span in plan.spans)
    for share, text in across.ticks:
        x = left + share * (right - left)
        draw.line([(x, bottom), (x, bottom + 6 * point)], ink, line)
        draw.text((x, bottom + 10 * point), text, ink, face, anchor="mt")
    for share, text in up.ticks:
        y = bottom - share * (bottom - top)
        draw.line([(left - 6 * point, y), (left - 1, y)], ink, line)
        draw.text((left - 10 * point, y), text, ink, face, anchor="rm")
    draw.text(((left + right) / 2, bottom + 32 * point), across.title, ink, font(15 * point), anchor="mt")
    title = Label(up.title, colour, 15, upright=False).render(point)
    image.paste(title, (round(6 * point), (top + bottom - title.height) // 2), title)
