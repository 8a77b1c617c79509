"""An experiment's tables of settings, such as [run], [map] and [view].

Each table is a dataclass, and each field is declared once, by `setting`, with its kind, default
and help. Files, `--set`, the window's fields and docs/values.md all come from these declarations.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from pendula.experiment.palettes import Palette, PaletteChoice
from pendula.experiment.setting_kinds import (
    MAX_ORBITS,
    Axis,
    CameraPose,
    Degrees,
    Extent,
    NamedRange,
    NumberTable,
    PaperLength,
    PixelSize,
    Points,
    RangeOrAuto,
    StartList,
    Sweep,
    TextList,
)
from pendula.integrators.methods import AUTO, METHODS, Method, method_named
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

MAX_MAP_SIDE = 65_536  # pixels
MAX_FIGURE_SIDE = 8192  # pixels
MAX_FILM_LENGTH = 86_400  # s
FIGURE_SIZE = Extent(1400, 1000)


def setting(kind: type[Value], default: object, help: str, **more: Any) -> Any:
    """Make a table's field, which carries the declaration that checks and labels it.

    Args:
        kind: The class that reads it, such as `Number`.
        default: Its value, unless the scene or the user gives another.
        help: What it does, for tooltips and the reference.
        **more: Further fields of that kind, such as `label`, `unit` and limits.
    """
    declaration = kind("", default, help, **more)  # it gets the field's name in `TABLES`
    return field(default_factory=lambda: default, metadata={"declared": declaration})


def _switch(help: str, label: str) -> Any:
    """Declare a setting that is true or false, and false by default."""
    return setting(Flag, False, help, label=label)


def _choice(help: str, label: str, *options: str) -> Any:
    """Declare a setting that is one of some words, and the first by default."""
    return setting(Choice, options[0], help, label=label, options=options)


@dataclass(frozen=True)
class RunSettings:
    """The table [run]: how one trajectory is stepped and played."""

    integrator: str = setting(
        Choice, AUTO, "The method for trajectories", label="Method", options=(AUTO, *METHODS)
    )
    dt: float = setting(
        Number, 0.005, "The step of euler, rk4 and gauss", label="Step", unit="s", above=0
    )
    tolerance: float = setting(
        Number,
        1e-13,
        "The error that an adaptive method allows in a step",
        label="Tolerance",
        least=1e-16,
        most=1,
    )
    longest_step: float | None = setting(
        OptionalNumber,
        None,
        "A limit on adaptive steps, which is seldom needed",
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
    until: str = setting(Text, "", "A condition at which a run ends, such as z < 0", label="Until")
    on_divergence: str = _choice(
        "What the window does if the state stops being finite", "If it diverges", "pause", "restart"
    )

    @property
    def method(self) -> Method:
        """The method that `integrator` names. For "auto" it is one of the two, both adaptive."""
        return method_named(self.integrator)

    @property
    def stepping(self) -> dict[str, Any]:
        """The settings that decide a trajectory's steps, by name."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("speed", "until", "on_divergence")
        }


@dataclass(frozen=True)
class MapSettings:
    """The table [map]: what the phase map computes, and its colours."""

    x: NamedRange = setting(
        Axis,
        None,
        "The horizontal axis: a coordinate, rate or parameter, and its range",
        label="Across",
    )
    y: NamedRange = setting(Axis, None, "The vertical axis", label="Up")
    measure: str = setting(Text, "flip", "What a pixel holds", label="Measure")
    size: Extent = setting(
        PixelSize, Extent(800, 800), "Pixels, as N or WxH", label="Pixels", most=MAX_MAP_SIDE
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
        Number,
        1,
        "Samples along a pixel's side. Pictures and films take 2 at least",
        least=1,
        most=16,
        whole=True,
    )
    palette: Palette = setting(
        PaletteChoice,
        "auto",
        "Any name that cmap knows, or a list of colours. auto is cyclic for an angle",
        label="Palette",
    )
    range: str = setting(
        RangeOrAuto, "auto", "The values at the palette's ends, as A:B", label="Range"
    )
    scale: str = _choice("auto is log for times and errors", "Scale", "auto", "linear", "log")
    shading: float = setting(
        Number,
        0.0,
        "How strongly the map is lit by its slope, from 0 to 1",
        label="Shading",
        slider=(0, 1),
        least=0,
        most=1,
    )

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
    def axes(self) -> dict[str, NamedRange]:
        """The two axes, by their keys "x" and "y"."""
        return {"x": self.x, "y": self.y}


@dataclass(frozen=True)
class ViewSettings:
    """The table [view]: what is drawn, and which other runs go beside the main one."""

    show: str = _choice("One motion, or the phase map", "Show", "motion", "map")
    camera: tuple[float, float, float] | None = setting(
        CameraPose, None, "Azimuth and elevation in degrees, and zoom; the scene's own if left out"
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
    clean: bool = _switch(
        "Leave out keys, axes, labels and the clock. A map fills a picture", "Clean frame"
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
        "Draw the forces of joints, springs, strings, constraints and contacts", "Constraint arrows"
    )
    friction_cones: bool = _switch(
        "Draw the cone of each contact with friction, and its whole force", "Friction cones"
    )
    contact_marks: bool = setting(
        Flag, True, "Mark each contact with friction as stuck or sliding", label="Stuck or sliding"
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
        "The tab that is open beside the view",
        "Instrument",
        "none",
        "plots",
        "lyapunov",
        "section",
        "bifurcation",
        "modes",
        "fit",
    )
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
        Number,
        0.0,
        "The fan's width in that coordinate's rate or momentum, which makes its start a patch",
        label="Rate offset",
    )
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
    fan_palette: Palette = setting(
        PaletteChoice,
        "auto",
        "The copies' colours: any name that cmap knows, or a list. auto is a rainbow",
        label="Fan colours",
    )
    methods: bool = _switch("Run the other integrators as ghosts", "Other methods")
    charts: bool = _switch("Run the other chart as a ghost", "Other chart")
    small_angle: bool = _switch("Run the small-angle approximation as a ghost", "Small angles")
    flat: bool = _switch("See the map from straight above", "Top view")
    relief: bool = _switch("Lift the map by its value", "Relief")

    @property
    def is_from_above(self) -> bool:
        """Whether a map is seen from straight above, as a clean one is unless it has relief."""
        return self.flat or (self.show == "map" and self.clean and not self.relief)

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
        """The settings that a view is built for. A change to any of them needs a new view."""
        arrows = self.velocity_arrows, self.force_arrows, self.constraint_arrows, self.free_body
        return self.theme, self.follow, self.ride, self.potential, self.friction_cones, *arrows

    @property
    def has_force_arrows(self) -> bool:
        """Whether any switch draws forces."""
        return self.force_arrows or self.constraint_arrows or self.free_body or self.friction_cones


@dataclass(frozen=True)
class SectionSettings:
    """The table [section]: the orbits and axes of a Poincaré section."""

    x: str = setting(
        Text, "", "The column across. By default a coordinate that `view.section` leaves free"
    )
    y: str = setting(Text, "", "The column up. By default that coordinate's rate")
    time: float | None = setting(
        OptionalNumber, None, "When each orbit ends", unit="s", least=0, most=1e20
    )
    orbits: int = setting(
        Number,
        1,
        "How many orbits of the same energy to draw, unless `starts` lists them",
        least=1,
        most=MAX_ORBITS,
        whole=True,
    )
    starts: tuple[Values, ...] = setting(
        StartList,
        (),
        "A table of start values for each orbit. "
        "A change of any value, or of the section, empties it",
    )
    size: Extent = setting(PixelSize, FIGURE_SIZE, "Of its figure, in pixels", most=MAX_FIGURE_SIDE)


@dataclass(frozen=True)
class BifurcationSettings:
    """The table [bifurcation]: the sweep of a bifurcation diagram."""

    over: NamedRange | None = setting(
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
    size: Extent = setting(PixelSize, FIGURE_SIZE, "Of its figure, in pixels", most=MAX_FIGURE_SIDE)


@dataclass(frozen=True)
class FigureSettings:
    """The table [figure]: how large a figure is on paper."""

    width: str = setting(
        PaperLength, "auto", "A figure's width on paper, such as 86mm or 3.4in", label="Width"
    )
    height: str = setting(
        PaperLength, "auto", "Its height. A map's always follows from its width", label="Height"
    )
    font_size: float | None = setting(
        Points,
        None,
        "Its type, in points. 8 if only a side is given",
        label="Type",
        unit="pt",
        least=4,
        most=72,
    )
    theme: str = _choice(
        "auto is light if a side is given, and else the view's", "Theme", "auto", "dark", "light"
    )


@dataclass(frozen=True)
class FitSettings:
    """The table [fit]: the recording, what to fit to it, and the last fit's results."""

    data: str = setting(FileName, "", "The recording's file")
    match: tuple[str, ...] = setting(
        TextList, (), "What its columns measure, each as COLUMN=FORMULA", separator=";"
    )
    free: tuple[str, ...] = setting(
        TextList, (), "The names to fit, besides the start", separator=","
    )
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
        NumberTable, {}, "The measurement's own values, such as an offset. Each is 1 if left out"
    )
    combinations: Values = setting(
        NumberTable, {}, "Of undetermined names, which the last fit did fix, such as g/l"
    )
    uncertainty: Values = setting(
        NumberTable,
        {},
        "Of each of those and each free name; inf if undetermined",
        allows_infinity=True,
    )
    rms: Values = setting(NumberTable, {}, "Of each matched column's residuals, from the last fit")
    notices: tuple[str, ...] = setting(
        TextList, (), "What the last fit said about its result", separator="\n"
    )
    checksum: str = setting(Text, "", "Of the recording that the last fit used")

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that choose the recording's rows and their times, whatever the model."""
        return {
            name: getattr(self, name) for name in ("time_column", "rate", "begin", "end", "run")
        }


@dataclass(frozen=True)
class FilmSettings:
    """The table [film]: a film's length and frames, and the moves that need no keyframes."""

    time: float | None = setting(
        OptionalNumber,
        None,
        "The film's length. By default, up to its last keyframe",
        label="Length",
        unit="s",
        above=0,
        most=MAX_FILM_LENGTH,
    )
    fps: float | None = setting(
        OptionalNumber,
        None,
        "Frames a second. By default 30, or 25 for a GIF",
        label="Frames",
        unit="/s",
        least=0.01,
        most=1000,
    )
    size: Extent | None = setting(
        PixelSize,
        None,
        "In pixels. By default 1920x1080, or 640x360 for a GIF",
        label="Pixels",
        most=MAX_FIGURE_SIDE,
    )
    orbit: float = setting(
        Degrees, 0.0, "How far the camera goes round", label="Orbit", unit="°", least=-1e6, most=1e6
    )
    zoom: bool = _switch("Zoom from the whole map to its region", "Zoom in from the whole map")
    over: str = setting(
        Sweep, "", "A value that changes while the finished map is filmed, as NAME=A:B"
    )
    loop: bool = _switch("End where it began", "Loop")
    blur: int = setting(
        Number,
        1,
        "Motion blur: how many moments are averaged in each frame",
        label="Motion blur",
        least=1,
        most=64,
        whole=True,
    )


# The results in [fit], when there are none. Any change to the model or the question empties them.
NO_FIT_RESULTS: Values = {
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
    "film": FilmSettings,
    "figure": FigureSettings,
}

# Each table's class, by the table's name.
SETTINGS: dict[str, type[Any]] = {
    "run": RunSettings,
    "map": MapSettings,
    "view": ViewSettings,
    **DIAGRAMS,
}


def _declarations_of(table_class: type[Any]) -> tuple[Value, ...]:
    """Give the declaration of each of a table's fields, with the field's name."""
    return tuple(
        replace(member.metadata["declared"], name=member.name) for member in fields(table_class)
    )


# Each table's declarations, by the table's name.
TABLES = {table: _declarations_of(table_class) for table, table_class in SETTINGS.items()}


def tables_with(name: str) -> str:
    """Say which tables have a setting of this `name`, as in "[run] or [map]", or give ""."""
    homes = [table for table, declared in TABLES.items() if name in (one.name for one in declared)]
    return " or ".join(f"[{table}]" for table in homes)
