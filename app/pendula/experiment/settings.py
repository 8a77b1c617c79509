"""The declarations behind an experiment's tables of settings."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from pendula.algebra.formula import read_number
from pendula.errors import InputError, quoted
from pendula.integrators.methods import METHODS, Method
from pendula.model.values import (
    Choice,
    FileName,
    Flag,
    Number,
    Numbers,
    OptionalNumber,
    Text,
    Value,
    Values,
)

LARGEST_MAP, LARGEST_FIGURE = 65_536, 8192
MOST_ORBITS = 150
PALETTES = ("auto", "inferno", "viridis", "magma", "plasma", "cividis", "twilight", "colorwheel")


class Extent(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


FIGURE_SIZE = Extent(1400, 1000)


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
            raise InputError(
                f"{extent} is not possible: a side is at least 1, and the limit is {self.most:,}."
            )
        return extent


@dataclass(frozen=True)
class Axis(Value):
    def _read(self, given: object) -> Span:
        if isinstance(given, list | tuple) and len(given) == 3:
            given = "{}={}:{}".format(*given)
        found = re.fullmatch(r"([^=]+)=([^:]+:[^:]+)", str(given))
        if not found:
            raise InputError(
                f"{quoted(given)} is not an axis. Write NAME=A:B, such as theta1=-pi:pi."
            )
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


@dataclass(frozen=True)
class Starts(Value):
    """A list of tables, each with some start values."""

    def _read(self, given: object) -> tuple[Values, ...]:
        given = () if given in ("", "[]") else given
        if not isinstance(given, list | tuple) or not all(
            isinstance(each, Mapping) for each in given
        ):
            raise InputError("it must be a list of tables, such as [{ x = 0.1, x_dot = 0 }].")
        if len(given) > MOST_ORBITS:
            raise InputError(f"there are {len(given):,}, and the limit is {MOST_ORBITS}.")
        return tuple(
            {name: Number(name, 0, "").read(value) for name, value in each.items()}
            for each in given
        )


@dataclass(frozen=True, kw_only=True)
class Texts(Value):
    """A list of them. One text alone is split at the `separator`."""

    separator: str

    def _read(self, given: object) -> tuple[str, ...]:
        parts = given.split(self.separator) if isinstance(given, str) else given
        if not isinstance(parts, list | tuple):
            raise InputError("it must be a list of texts.")
        return tuple(filter(None, map(Text("", "", "")._read, parts)))


@dataclass(frozen=True, kw_only=True)
class Named(Value):
    """A table of numbers. With `endless`, they may be inf."""

    endless: bool = False

    def _read(self, given: object) -> Values:
        if not isinstance(given, Mapping):
            raise InputError("it must be a table of numbers, such as { x0 = 640 }.")
        return {
            str(name): math.inf
            if self.endless and value == math.inf
            else Number(str(name), 0, "").read(value)
            for name, value in given.items()
        }


def setting(kind: type[Value], default: object, help: str, **more: Any) -> Any:
    """A field of a table, with the declaration that checks and labels it."""
    return field(
        default_factory=lambda: default, metadata={"declared": kind("", default, help, **more)}
    )


def _switch(help: str, label: str) -> Any:
    return setting(Flag, False, help, label=label)


def _choice(help: str, label: str, *options: str) -> Any:
    """The first option is the default."""
    return setting(Choice, options[0], help, label=label, options=options)


@dataclass(frozen=True)
class RunSettings:
    integrator: str = setting(
        Choice, "dop853", "The method for trajectories", label="Method", options=(*METHODS,)
    )
    dt: float = setting(
        Number, 0.005, "The step of euler, rk4 and gauss", label="Step", unit="s", above=0
    )
    tolerance: float = setting(
        Number,
        1e-13,
        "The error that dop853 allows in a step",
        label="Tolerance",
        least=1e-16,
        most=1,
    )
    longest_step: float | None = setting(
        OptionalNumber,
        None,
        "A limit on dop853's steps, which is seldom needed",
        label="Longest",
        unit="s",
        above=0,
    )
    small_angle: bool = _switch(
        "Keep the Lagrangian only to second order about rest", "Small angles"
    )
    speed: float = setting(
        Number,
        1.0,
        "Simulated seconds for each real one",
        label="Speed",
        slider=(0.05, 10),
        above=0,
        most=1e20,
    )
    on_divergence: str = _choice(
        "What the window does if the state stops being finite", "If it diverges", "pause", "restart"
    )

    @property
    def method(self) -> Method:
        return METHODS[self.integrator]

    @property
    def stepping(self) -> dict[str, Any]:
        """The settings that decide a path."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("speed", "on_divergence")
        }


@dataclass(frozen=True)
class MapSettings:
    x: Span = setting(
        Axis,
        None,
        "The horizontal axis: a coordinate, rate or parameter, and its range",
        label="Across",
    )
    y: Span = setting(Axis, None, "The vertical axis", label="Up")
    measure: str = setting(Text, "flip", "What a pixel holds", label="Measure")
    size: Extent = setting(
        Size, Extent(800, 800), "Pixels, as N or WxH", label="Pixels", most=LARGEST_MAP
    )
    time: float = setting(Number, 10.0, "How long each pixel runs", label="Time", unit="s", least=0)
    dt: float | None = setting(
        OptionalNumber,
        None,
        "If given, fixed steps of rk4 in place of adaptive ones",
        label="Step",
        unit="s",
        above=0,
    )
    tolerance: float | None = setting(
        OptionalNumber,
        None,
        "Of adaptive steps. By default a trial finds it",
        label="Tolerance",
        least=1e-15,
        most=0.1,
    )
    precision: str = _choice(
        "auto takes f32 if a trial allows. The window heeds only f64", "", "auto", "f32", "f64"
    )
    verify: bool = _switch(
        "Veil the pixels that a far more accurate computation contradicts", "Verify"
    )
    supersample: int = setting(
        Number, 1, "Samples along a pixel's side, in `pendula map`", least=1, most=16, whole=True
    )
    palette: str = _choice("auto is cyclic for an angle", "Palette", *PALETTES)
    range: str = setting(Range, "auto", "The values at the palette's ends, as A:B", label="Range")
    scale: str = _choice("auto is log for times and errors", "Scale", "auto", "linear", "log")

    @property
    def computed(self) -> tuple[object, ...]:
        """The settings that decide the pixels' values."""
        return (
            self.x,
            self.y,
            self.size,
            self.time,
            self.dt,
            self.tolerance,
            self.measure,
            self.precision,
        )

    @property
    def axes(self) -> dict[str, Span]:
        return {"x": self.x, "y": self.y}


@dataclass(frozen=True)
class ViewSettings:
    show: str = _choice("One motion, or the phase map", "Show", "motion", "map")
    camera: tuple[float, float, float] | None = setting(
        Numbers,
        None,
        "Azimuth and elevation in degrees, and zoom; the scene's own if left out",
        count=3,
    )
    pan: tuple[float, float, float] = setting(
        Numbers,
        (0.0, 0.0, 0.0),
        "How far the camera looks from the centre, in scene radii",
        count=3,
    )
    theme: str = _choice("The colours", "Theme", "dark", "light")
    trail: int = setting(
        Number,
        2000,
        "Points in the trail",
        label="Trail",
        slider=(0, 10_000),
        least=0,
        most=100_000,
        whole=True,
    )
    trail_every: float = setting(
        Number, 1 / 60, "Simulated time between them", label="Point every", unit="s", above=0
    )
    trail_width: float = setting(
        Number,
        4.0,
        "Its width, where the picture is 720 high",
        label="Width",
        slider=(1, 10),
        above=0,
        most=40,
    )
    trail_colour: str = setting(
        Text,
        "auto",
        "The column that colours it, or speed. auto is the scene's own choice",
        label="Colour by",
    )
    glow: bool = setting(Flag, True, "Draw a glow round trails", label="Glow")
    floor: bool = setting(Flag, True, "Draw the floor", label="Floor")
    stand: bool = setting(
        Flag, True, "Draw the stand, and any scenery that stays still", label="Stand"
    )
    angles: bool = _switch("Draw an arc for each angle, with its name and value", "Angle arcs")
    names: bool = _switch("Name the lengths and masses", "Names")
    free_body: bool = _switch(
        "Draw each body's weight, what holds it, and the net force", "Free-body diagram"
    )
    potential: bool = _switch("Draw the potential energy over one or two coordinates", "Potential")
    follow: bool = _switch("Keep the camera on the bodies", "Follow")
    ride: str = setting(
        Text,
        "",
        "The name or number of a body that the camera rides on, turning with it",
        label="Ride",
    )
    velocity_arrows: bool = _switch("Draw each body's velocity", "Velocity arrows")
    force_arrows: bool = _switch("Draw the net force on each body", "Force arrows")
    constraint_arrows: bool = _switch(
        "Draw the forces of constraints and contacts", "Constraint arrows"
    )
    plots: str = setting(
        Text, "", "The plots, as Y:X; Y:X. By default a phase portrait and the energies"
    )
    slide_plots: bool = _switch(
        "Put those plots beside the scene in pictures and films", "Plots beside the scene"
    )
    caption: str = setting(
        Text, "", "A line under the scene, in pictures, figures, films and Present", label="Caption"
    )
    instrument: str = _choice(
        "The tab that is open beside the view", "Instrument", "none", "plots", "lyapunov", "section", "bifurcation",
        "modes", "fit",
    )  # fmt: skip
    paused: bool = _switch("Open in the window without playing", "Paused")
    section: str = setting(
        Text,
        "",
        "The Poincaré section, as NAME=VALUE, or t=PERIOD. By default a natural one",
        label="Section",
    )
    twin: bool = _switch("Run a second copy, offset in the first angle", "Twin")
    offset: float = setting(
        Number,
        0.001,
        "The twin's offset, and the width of the fan, in radians or metres",
        label="Offset",
    )
    rate_offset: float = setting(
        Number, 0.0, "The fan's width in that coordinate's rate or momentum, which makes its start a patch",
        label="Rate offset",
    )  # fmt: skip
    fan: int = setting(
        Number,
        0,
        "How many copies to fan out",
        label="Fan",
        slider=(0, 2000),
        least=0,
        most=10_000,
        whole=True,
    )
    fan_style: str = _choice(
        "Bands that sweep behind the copies, or their light added up",
        "Fan as",
        "ribbons",
        "exposure",
    )
    methods: bool = _switch("Run the other integrators as ghosts", "Other methods")
    charts: bool = _switch("Run the other chart as a ghost", "Other chart")
    small_angle: bool = _switch("Run the small-angle approximation as a ghost", "Small angles")
    flat: bool = _switch("See the map from straight above", "Top view")
    relief: bool = _switch("Lift the map by its value", "Relief")

    @property
    def comparisons(self) -> tuple[object, ...]:
        """The settings that decide which other runs go beside the main one."""
        return (
            self.twin,
            self.offset,
            self.rate_offset,
            self.fan,
            self.methods,
            self.charts,
            self.small_angle,
        )

    @property
    def staging(self) -> tuple[object, ...]:
        """The settings that a view is built for."""
        arrows = self.velocity_arrows, self.force_arrows, self.constraint_arrows, self.free_body
        return self.theme, self.follow, self.ride, self.potential, *arrows


@dataclass(frozen=True)
class SectionSettings:
    x: str = setting(
        Text, "", "The column across. By default a coordinate that `view.section` leaves free"
    )
    y: str = setting(Text, "", "The column up. By default that coordinate's rate")
    time: float | None = setting(
        OptionalNumber, None, "When each orbit ends", unit="s", least=0, most=1e20
    )
    orbits: int = setting(
        Number, 1, "How many orbits of the same energy to draw, unless `starts` lists them", least=1, most=MOST_ORBITS,
        whole=True,
    )  # fmt: skip
    starts: tuple[Values, ...] = setting(
        Starts,
        (),
        "A table of start values for each orbit. A change of any value, or of the section, empties it",
    )
    size: Extent = setting(Size, FIGURE_SIZE, "Of its figure, in pixels", most=LARGEST_FIGURE)


@dataclass(frozen=True)
class BifurcationSettings:
    over: Span | None = setting(
        Axis, None, "The parameter and its range, as NAME=A:B", label="Over"
    )
    of: str = setting(Text, "", "The column to plot")
    time: float | None = setting(
        OptionalNumber,
        None,
        "Of each run. By default until it has settled",
        unit="s",
        above=0,
        most=1e20,
    )
    count: int = setting(Number, 400, "How many values", least=2, most=100_000, whole=True)
    hysteresis: bool = _switch(
        "Sweep up and then down, each value starting where the last ended", "Up and down"
    )
    size: Extent = setting(Size, FIGURE_SIZE, "Of its figure, in pixels", most=LARGEST_FIGURE)


@dataclass(frozen=True)
class FitSettings:
    data: str = setting(FileName, "", "The recording's file")
    match: tuple[str, ...] = setting(
        Texts, (), "What its columns measure, each as COLUMN=FORMULA", separator=";"
    )
    free: tuple[str, ...] = setting(Texts, (), "The names to fit, besides the start", separator=",")
    time_column: str = setting(
        Text, "", "The column of times. By default the one that says so, else the first"
    )
    rate: float | None = setting(
        OptionalNumber, None, "Rows a second, in place of any times", unit="Hz", above=0
    )
    begin: float | None = setting(
        OptionalNumber, None, "The first time to use, on the recording's clock", unit="s"
    )
    end: float | None = setting(OptionalNumber, None, "The last", unit="s")
    run: str = setting(Text, "", "Which run, if the recording has several")
    encoding: str = setting(
        Text, "", "The code page of a recording that is not Unicode, such as cp1251"
    )
    values: Values = setting(
        Named, {}, "The measurement's own values, such as an offset. Each is 1 if left out"
    )
    combinations: Values = setting(
        Named, {}, "Of undetermined names, which the last fit did fix, such as g/l"
    )
    uncertainty: Values = setting(
        Named, {}, "Of each of those and each free name; inf if undetermined", endless=True
    )
    rms: Values = setting(Named, {}, "Of each matched column's residuals, from the last fit")
    notices: tuple[str, ...] = setting(
        Texts, (), "What the last fit said about its result", separator="\n"
    )
    checksum: str = setting(Text, "", "Of the recording that the last fit used")

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that decide the rows and their times, whatever the model."""
        return {
            name: getattr(self, name) for name in ("time_column", "rate", "begin", "end", "run")
        }


# Any change of a fit's terms empties these.
FIT_RESULTS: Values = {
    "combinations": {},
    "uncertainty": {},
    "rms": {},
    "notices": (),
    "checksum": "",
}

# These tables are stored only once they have been used.
DIAGRAMS: dict[str, type[Any]] = {
    "section": SectionSettings,
    "bifurcation": BifurcationSettings,
    "fit": FitSettings,
}
SETTINGS: dict[str, type[Any]] = {
    "run": RunSettings,
    "map": MapSettings,
    "view": ViewSettings,
    **DIAGRAMS,
}
TABLES: dict[str, tuple[Value, ...]] = {
    table: tuple(replace(each.metadata["declared"], name=each.name) for each in fields(kind))
    for table, kind in SETTINGS.items()
}
