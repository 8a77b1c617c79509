"""Matplotlib in Pendula's style. It is imported only when a figure is drawn."""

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

from pendula.views.map_colours import Ruler
from pendula.views.text import LONGEST_LINE, one_line
from pendula.views.theme import Theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

LETTERING = 10  # points
NOTE_LINES = 5
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_one_at_a_time = (
    threading.RLock()
)  # Matplotlib's settings are global, and files are written in threads


@contextmanager
def styled(theme: Theme) -> Iterator[None]:
    """Figures are both made and drawn within this. The user's own Matplotlib settings have no say in them."""
    from matplotlib import style

    inked = "text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"
    settings = dict.fromkeys(inked, theme.text) | {
        "figure.facecolor": theme.sky,
        "axes.facecolor": "none",
        "grid.color": theme.grid,
        "grid.alpha": 0.45,
        "grid.linewidth": 0.5,
        "axes.axisbelow": True,
        "axes.labelsize": 1.1 * LETTERING,
        "axes.titlesize": 1.1 * LETTERING,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "font.family": "DejaVu Sans",
        "font.size": LETTERING,
        "text.parse_math": False,  # a $ in a user's label is a $
        "agg.path.chunksize": 10_000,
        "image.composite_image": False,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "svg.hashsalt": "pendula",  # the same figure gives the same bytes
    }
    # A letter that the font lacks shows as a box, and a figure too small for its labels is drawn as it is.
    warnings.filterwarnings(
        "ignore", "Glyph .* missing|constrained_layout not applied", module=r"pendula\."
    )
    with _one_at_a_time, style.context(["default", settings]):
        yield


def new_figure(size: tuple[int, int], dpi: float) -> Figure:
    """Of exactly that many pixels."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    width, height = ((side + 1e-6) / dpi for side in size)  # Matplotlib rounds down
    return FigureCanvasAgg(Figure((width, height), dpi)).figure


def pixels_of(figure: Figure) -> Image.Image:
    """As last drawn, in RGBA. It shares the canvas's memory."""
    return Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))  # type: ignore[attr-defined]


def label(text: str, longest: int) -> str:
    """A user's text on one line, without the characters that XML forbids."""
    line = re.sub(r"[\ud800-\udfff\ufffe\uffff]", "\ufffd", one_line(text))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def write_caption(axes: Axes, caption: str, width: float) -> None:
    """Under axes that are as wide as that many letters are high."""
    if lines := textwrap.fill(label(caption, LONGEST_LINE), max(int(1.6 * width), 30)):
        below = "axes fraction", axes.xaxis.label
        axes.annotate(
            lines,
            (0.5, 0),
            (0, -10),
            below,
            "offset points",
            ha="center",
            va="top",
            size=1.1 * LETTERING,
        )


def write_notes(figure: Figure, notes: Sequence[str], width: float) -> None:
    """As one short paragraph, at the foot of a figure whose axes are that wide."""
    text = "  ".join(f"•\N{NO-BREAK SPACE}{label(each, LONGEST_LINE)}" for each in notes)
    more = " … Open this file in Pendula for the rest."
    if lines := textwrap.fill(
        text, max(int(2.4 * width), 50), max_lines=NOTE_LINES, placeholder=more
    ):
        figure.supxlabel(lines, x=0.02, ha="left", size=0.8 * LETTERING)


def _as_power(number: str) -> str:
    """2e−05 as 2×10⁻⁵."""
    digits, power = np.format_float_scientific(float(number.replace("−", "-")), trim="-").split("e")
    lead = {"1": "", "-1": "-"}.get(digits, f"{digits}×").replace("-", "−")
    return "0" if digits == "0" else f"{lead}10{str(int(power)).translate(_SUPERSCRIPTS)}"


def rule(axis: Axis, ruler: Ruler, length: float) -> None:
    """Title and ticks for an axis that runs from 0 to 1, and is as long as that many letters are high."""
    shares, texts = (
        [min(max(share, 0), 1) for share, _ in ruler.ticks],
        [text for _, text in ruler.ticks],
    )
    texts = [*map(_as_power, texts)] if any("e" in text for text in texts) else texts
    needed = 0.7 + 0.62 * max(map(len, texts), default=0) if axis.axis_name == "x" else 1.2  # type: ignore[attr-defined]
    spacing = length * max(np.diff(shares).min(initial=1), 0.01)
    stride = math.ceil(needed / spacing)  # where they would touch, some are left out
    first = texts.index("0") % stride if "0" in texts else 0
    axis.set_ticks(shares[first::stride], texts[first::stride])
    axis.set_label_text(label(ruler.title, max(int(1.8 * length), 24)))
