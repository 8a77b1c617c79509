"""The declarations behind an experiment's [run], [map] and [view] tables."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from pendula.errors import InputError, quoted
from pendula.kernels.integrators import INTEGRATORS
from pendula.mechanics.formula import read_number
from pendula.mechanics.values import Choice, Flag, Number, Numbers, Text, Value

LARGEST_MAP = 65_536
PALETTES = ("auto", "inferno", "viridis", "magma", "plasma", "cividis", "twilight", "colorwheel")


class Extent(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Span(NamedTuple):
    name: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.name}={self.low!r}:{self.high!r}"


@dataclass(frozen=True, kw_only=True)
class Size(Value):
    most: int

    def _read(self, given: object) -> Extent:
        text = "x".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
        found = re.fullmatch(r"\s*([0-9]{1,20})(?:\.0)?\s*(?:[xX×]\s*([0-9]{1,20})\s*)?", text)
        if not found:
            raise InputError(f"{quoted(given)} is not a size. Write, say, 800 or 1280x720.")
        extent = Extent(int(found[1]), int(found[2] or found[1]))
        if min(extent) < 1 or max(extent) > self.most:
            raise InputError(f"{extent} is not possible: a side is at least 1, and the limit is {self.most:,}.")
        return extent


@dataclass(frozen=True)
class Axis(Value):
    def _read(self, given: object) -> Span:
        if isinstance(given, list | tuple) and len(given) == 3:
            given = "{}={}:{}".format(*given)
        found = re.fullmatch(r"([^=]+)=([^:]+:[^:]+)", str(given))
        if not found:
            raise InputError(f"{quoted(given)} is not an axis. Write NAME=A:B, such as theta1=-pi:pi.")
        return Span(found[1].strip(), *_ends(found[2]))


@dataclass(frozen=True)
class Range(Value):
    def _read(self, given: object) -> str:
        if str(given).strip().lower() in ("auto", ""):
            return "auto"
        if str(given).count(":") != 1:
            raise InputError(f"{quoted(given)} is not a range. Write A:B, or auto.")
        return "{!r}:{!r}".format(*_ends(str(given)))


def _ends(text: str) -> list[float]:
    low, high = ends = sorted(map(read_number, text.split(":")))
    if not 0 < high - low < math.inf:
        raise InputError(f"{quoted(text)} must have two different ends, less than 1.8e308 apart.")
    return ends


RUN = (
    Choice("integrator", "dop853", "The method for trajectories", label="Method", options=tuple(INTEGRATORS)),
    Number("dt", 0.005, "The step of euler, rk4 and gauss", label="Step", unit="s", least=1e-9),
    Number("tolerance", 1e-13, "The error that dop853 allows in a step", label="Tolerance", least=1e-16, most=1),
    Number(
        "longest_step",
        0.25,
        "The longest step of dop853, which can miss a briefer pulse",
        label="Longest",
        unit="s",
        least=1e-9,
    ),
    Flag("small_angle", False, "Keep the Lagrangian only to second order about rest", label="Small angles"),
    Number("speed", 1.0, "Simulated seconds for each real one", label="Speed", slider=(0.05, 10), above=0, most=1000),
    Choice(
        "on_divergence",
        "pause",
        "What the window does if the state stops being finite",
        label="If it diverges",
        options=("pause", "restart"),
    ),
)

MAP = (
    Axis("x", None, "The horizontal axis: a coordinate, rate or parameter, and its range", label="Across"),
    Axis("y", None, "The vertical axis", label="Up"),
    Text("measure", "flip", "What a pixel holds", label="Measure"),
    Size("size", Extent(800, 800), "Pixels, as N or WxH", label="Pixels", most=LARGEST_MAP),
    Number("time", 10.0, "How long each pixel runs", label="Time", unit="s", least=0),
    Number("dt", 0.005, "The step of the map's rk4", label="Step", unit="s", least=1e-9),
    Flag("verify", False, "Veil the pixels that do not survive f64 at half the step", label="Verify"),
    Number("supersample", 1, "Samples along a pixel's side, in `pendula map`", least=1, most=16, whole=True),
    Choice("palette", "auto", "auto is cyclic for an angle", label="Palette", options=PALETTES),
    Range("range", "auto", "The values at the palette's ends, as A:B", label="Range"),
    Choice("scale", "auto", "auto is log for times and errors", label="Scale", options=("auto", "linear", "log")),
)

VIEW = (
    Choice("show", "motion", "One motion, or the phase map", label="Show", options=("motion", "map")),
    Numbers("camera", None, "Azimuth and elevation in degrees, and zoom; the scene's own if left out", count=3),
    Numbers("pan", (0.0, 0.0, 0.0), "How far the camera looks from the centre, in scene radii", count=3),
    Choice("theme", "dark", "The colours", label="Theme", options=("dark", "light")),
    Number("trail", 2000, "Points in the trail", label="Trail", slider=(0, 10_000), least=0, most=100_000, whole=True),
    Number("trail_every", 1 / 60, "Simulated time between them", label="Point every", unit="s", least=1e-4),
    Flag("follow", False, "Keep the camera on the bodies", label="Follow"),
    Flag("velocity_arrows", False, "Draw each body's velocity", label="Velocity arrows"),
    Flag("force_arrows", False, "Draw the net force on each body", label="Force arrows"),
    Text("plots", "", "The plots, as Y:X; Y:X. By default a phase portrait and the energies"),
    Text("section", "", "The Poincaré section, as NAME=VALUE, or t=PERIOD. By default a natural one", label="Section"),
    Flag("twin", False, "Run a second copy, offset in the first angle", label="Twin"),
    Number("offset", 0.001, "The twin's offset, and the width of the fan, in radians or metres", label="Offset"),
    Number("fan", 0, "How many copies to fan out", label="Fan", slider=(0, 2000), least=0, most=10_000, whole=True),
    Flag("methods", False, "Run the other integrators as ghosts", label="Other methods"),
    Flag("charts", False, "Run the other chart as a ghost", label="Other chart"),
    Flag("small_angle", False, "Run the small-angle approximation as a ghost", label="Small angles"),
    Flag("flat", False, "See the map from straight above", label="Top view"),
    Flag("relief", False, "Lift the map by its value", label="Relief"),
)

TABLES: dict[str, tuple[Value, ...]] = {"run": RUN, "map": MAP, "view": VIEW}
