"""Matplotlib in Pendula's style: its settings, figures of an exact size, ticks and lettering.

Matplotlib is imported only when a figure is drawn. Room is measured in ems, the height of the
letters, so that a layout is the same at any resolution.
"""

from __future__ import annotations

import math
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from pendula.experiment.paper import Paper
from pendula.plots.ranges import AxisRange
from pendula.views.text import MAX_LINE_LENGTH, AxisRuler, one_line
from pendula.views.theme import Theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

FONT_SIZE = 10  # points, and so one em
TITLE_SIZE = 1.1 * FONT_SIZE
POINTS_PER_INCH = 72
MAX_NOTE_LINES = 5
PRINT_DPI = 300  # the least that a PNG has on paper

# About how many characters fit in one em of width.
CAPTION_CHARACTERS_PER_EM = 1.6
TITLE_CHARACTERS_PER_EM = 1.8
NOTE_CHARACTERS_PER_EM = 1.92  # in ems of their own type

# The room that a tick's label needs along its axis, in ems.
DIGIT_WIDTH = 0.62
TICK_LABEL_GAP = 0.7
TICK_LABEL_HEIGHT = 1.2

_LETTERING_SIZES = {
    "axes.labelsize": TITLE_SIZE,
    "axes.titlesize": TITLE_SIZE,
    "legend.fontsize": 0.833 * FONT_SIZE,
    "figure.labelsize": 0.8 * FONT_SIZE,  # of the notes at the foot
}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

# Matplotlib's settings are global, and files are written in threads.
_settings_lock = threading.RLock()


@contextmanager
def styled(theme: Theme, paper: Paper | None = None) -> Iterator[None]:
    """Put Matplotlib in Pendula's style, whatever the user's own settings are.

    A figure must be both made and drawn inside this.

    Args:
        theme: Gives the colours.
        paper: If the figure has a size on paper, all its lettering is of one size.
    """
    from matplotlib import style

    settings = {
        "text.color": theme.text,
        "axes.labelcolor": theme.text,
        "axes.edgecolor": theme.text,
        "xtick.color": theme.text,
        "ytick.color": theme.text,
        "figure.facecolor": theme.sky,
        "axes.facecolor": "none",
        "grid.color": theme.grid,
        "grid.alpha": 0.45,
        "grid.linewidth": 0.5,
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "font.family": "DejaVu Sans",
        "font.size": FONT_SIZE,
        "text.parse_math": False,  # a $ in a user's label is a $
        "agg.path.chunksize": 10_000,
        "image.composite_image": False,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "svg.hashsalt": "pendula",  # the same figure gives the same bytes
    }
    for name, size in _LETTERING_SIZES.items():
        settings[name] = FONT_SIZE if paper else size
    # Neither needs a warning: a letter that the font lacks shows as a box, and a figure that is
    # too small for its labels is drawn as it is.
    warnings.filterwarnings(
        "ignore", "Glyph .* missing|constrained_layout not applied", module=r"pendula\."
    )
    with _settings_lock, style.context(["default", settings]):
        yield


def inches_for(pixels: int, dpi: float) -> float:
    """Give the length that comes to exactly so many `pixels` at this `dpi`."""
    return (pixels + 1e-6) / dpi  # a little more, as Matplotlib rounds down


def ems_in(inches: float) -> float:
    """Convert `inches` to ems."""
    return POINTS_PER_INCH * inches / FONT_SIZE


def drawn_length(inches: float, paper: Paper) -> float:
    """Give the length at which to draw what will be so many `inches` long on `paper`.

    Every figure is drawn with type of `FONT_SIZE`, and scaled as a whole when it is saved.
    """
    return inches * FONT_SIZE / paper.font_size


def new_figure(size: tuple[int, int], dpi: float) -> Figure:
    """Make a figure whose width and height in pixels are exactly `size`, at this `dpi`."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    width, height = size
    figure = Figure((inches_for(width, dpi), inches_for(height, dpi)), dpi)
    return FigureCanvasAgg(figure).figure


def pixels_of(figure: Figure) -> Image.Image:
    """Give `figure` as it was last drawn, in RGBA. The image shares the canvas's memory."""
    return Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))  # type: ignore[attr-defined]


def clean_label(text: str, max_length: int) -> str:
    """Put a user's `text` on one line of at most `max_length` characters, all allowed in XML."""
    line = re.sub(r"[\ud800-\udfff\ufffe\uffff]", "\ufffd", one_line(text))
    if len(line) > max_length:
        return f"{line[: max_length - 1]}…"
    return line


def write_caption(axes: Axes, caption: str, width: float) -> None:
    """Write a `caption` under `axes`, wrapped to their `width` in ems."""
    line_length = max(int(CAPTION_CHARACTERS_PER_EM * width), 30)
    lines = textwrap.fill(clean_label(caption, MAX_LINE_LENGTH), line_length)
    if not lines:
        return
    axes.annotate(
        lines,
        xy=(0.5, 0),
        xycoords=("axes fraction", axes.xaxis.label),
        xytext=(0, -10),
        textcoords="offset points",
        ha="center",
        va="top",
        size=axes.title.get_fontsize(),
    )


def write_notes(figure: Figure, notes: Sequence[str], width: float) -> None:
    """Write `notes` as one short paragraph at the foot of `figure`, wrapped to a `width` in ems."""
    from matplotlib import rcParams

    width *= FONT_SIZE / rcParams["figure.labelsize"]
    bullets = [f"•\N{NO-BREAK SPACE}{clean_label(note, MAX_LINE_LENGTH)}" for note in notes]
    lines = textwrap.fill(
        "  ".join(bullets),
        max(int(NOTE_CHARACTERS_PER_EM * width), 30),
        max_lines=MAX_NOTE_LINES,
        placeholder=" … Open it for the rest.",
    )
    if lines:
        figure.supxlabel(lines, x=0.02, ha="left")


def label_axis(axis: Axis, axis_range: AxisRange, ruler: AxisRuler, length: float) -> None:
    """Give an axis its ticks and its title. Where ticks' labels would touch, some are left out.

    Args:
        axis: The horizontal or the vertical axis of some axes.
        axis_range: Its limits.
        ruler: The title, and each tick's text and fraction of the way along.
        length: The length of the axis, in ems.
    """
    fractions = [min(max(fraction, 0), 1) for fraction, _ in ruler.ticks]
    texts = [text for _, text in ruler.ticks]
    if any("e" in text for text in texts):
        texts = [_as_power_of_ten(text) for text in texts]

    if axis.axis_name == "x":  # type: ignore[attr-defined]
        room_needed = TICK_LABEL_GAP + DIGIT_WIDTH * max(map(len, texts), default=0)
    else:
        room_needed = TICK_LABEL_HEIGHT
    spacing = length * max(np.diff(fractions).min(initial=1), 0.01)
    stride = math.ceil(room_needed / spacing)
    first = 0
    if "0" in texts:  # zero is always kept
        first = texts.index("0") % stride

    values = [axis_range.value_at(fraction) for fraction in fractions[first::stride]]
    axis.set_ticks(values, texts[first::stride])
    title_length = max(int(TITLE_CHARACTERS_PER_EM * length), 24)
    axis.set_label_text(clean_label(ruler.title, title_length))


def _as_power_of_ten(number: str) -> str:
    """Write a number such as 2e−05 as 2×10⁻⁵."""
    value = float(number.replace("−", "-"))
    mantissa, exponent = np.format_float_scientific(value, trim="-").split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    if mantissa == "0":
        return "0"
    if mantissa == "1":
        return power
    if mantissa == "-1":
        return f"−{power}"
    return f"{mantissa.replace('-', '−')}×{power}"
