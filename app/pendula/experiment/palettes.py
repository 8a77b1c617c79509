"""Palettes: the ones on offer, the setting that chooses one, and their colours.

A palette is a name or a tuple of colours. A name is one of `PALETTES`, or any colour map that the
cmap library knows. cmap takes a fifth of a second to start, so what it gives is kept on disk.
"""

import numbers
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from pendula.codegen.cache import disk_cached
from pendula.errors import InputError, quoted, unknown
from pendula.model.values import Value

Palette = str | tuple[str, ...]  # a name, or colours as "#rrggbb"

MAX_COLOURS = 256  # in a user's list
TABLE_LENGTH = 256

# The palettes on offer, each with its name in cmap. All are perceptually uniform.
SEQUENTIAL = {
    "inferno": "bids:inferno",
    "magma": "bids:magma",
    "plasma": "bids:plasma",
    "rocket": "seaborn:rocket",
    "torch": "cmasher:torch",
    "thermal": "cmocean:thermal",
    "lipari": "crameri:lipari",
    "batlow": "crameri:batlow",
    "cividis": "cividis",
    "viridis": "bids:viridis",
    "rainforest": "cmasher:rainforest",
    "mako": "seaborn:mako",
}
CYCLIC = {
    "twilight": "matplotlib:twilight",
    "colorwheel": "colorcet:cyclic_bgrmb_35_70_c75_n256",
    "phase": "cmocean:phase",
    "romao": "crameri:romaO",
}
PALETTES = SEQUENTIAL | CYCLIC

_REVERSED = "_r"  # ends the name of a palette that runs the other way
_SEPARATOR = re.compile(r"[\s,;]+(?![^()]*\))")  # but not within the brackets of rgb(0, 0, 0)
_COLOUR_FORMS = "Write a name such as navy, a code such as #ff8800, or three numbers from 0 to 1."


@dataclass(frozen=True)
class PaletteChoice(Value):
    """Reads "auto", a palette's name, or a list of colours, which may be typed as one text."""

    def _read(self, given: object) -> Palette:
        if isinstance(given, np.ndarray):
            given = given.tolist()
        if isinstance(given, str):
            unquoted = re.sub(r"""[\[\]"']""", " ", given)
            words = [word for word in _SEPARATOR.split(unquoted) if word]
            if len(words) <= 1:
                return _known_name("".join(words).lower() or "auto")
            given = words
        if not isinstance(given, list | tuple):
            raise InputError(f"{quoted(given)} is neither a name nor a list of colours.")
        if not 2 <= len(given) <= MAX_COLOURS:
            raise InputError(f"a list has from 2 to {MAX_COLOURS} colours, and not {len(given):,}.")
        return tuple(_colour_code(colour) for colour in given)


def _known_name(name: str) -> str:
    """Give a palette's name back, or raise InputError if there is no such palette."""
    if name != "auto" and name.removesuffix(_REVERSED) not in PALETTES:
        palette_table(name)
    return name


def _colour_code(given: object) -> str:
    """Write as "#rrggbb" a colour that is given as in CSS, or as red, green and blue."""
    channels: tuple[float, ...] = ()
    if isinstance(given, str):
        try:
            channels = ImageColor.getrgb(given.strip())
        except ValueError:
            channels = ()
    elif isinstance(given, list | tuple) and all(isinstance(part, numbers.Real) for part in given):
        channels = tuple(255 * part for part in given)
    is_opaque = channels[3:] in ((), (255,))
    if len(channels) < 3 or not is_opaque or not all(0 <= part <= 255 for part in channels):
        raise InputError(f"{quoted(given)} is not an opaque colour. {_COLOUR_FORMS}")
    return "#" + bytes(round(part) for part in channels[:3]).hex()


@lru_cache(maxsize=64)
def palette_table(palette: Palette) -> NDArray[np.float64]:
    """Give the colours of a `palette`, first to last, as an array of (colours, 3).

    They are evenly spaced. A name gives TABLE_LENGTH of them, and a list its own.
    """
    if not isinstance(palette, str):
        return np.asarray(np.divide([ImageColor.getrgb(code) for code in palette], 255))
    name = palette.removesuffix(_REVERSED)
    name_in_cmap = PALETTES.get(name, name)
    (table,) = disk_cached(f"cmap {name_in_cmap}", lambda: [_sampled_from_cmap(name_in_cmap)])
    return np.asarray(table[::-1] if palette.endswith(_REVERSED) else table)


def _sampled_from_cmap(name: str) -> Any:
    """Sample the colour map of this name, or raise InputError."""
    from cmap import Colormap

    try:
        # By its full name, since cmap logs a warning if two of its collections share the short one.
        full_name = Colormap.catalog().resolve(name)
    except KeyError:
        error = unknown("palette", name, ["auto", *PALETTES])
        others = "Any name that the cmap library knows will do too, or a list of colours."
        raise InputError(f"{error} {others}") from None
    with_opacity = np.asarray(Colormap(full_name)(np.linspace(0, 1, TABLE_LENGTH)))
    return with_opacity[:, :3]
