"""What can be plotted of a motion in play, and the curves of each plot.

A plot is named "y:x", as in the setting `view.plots = "theta1_dot:theta1; energies:t"`. Either
name may be a column of the run, from `plots.plot.quantities`, and x may also be "frequency". For
anything else, y names a range of columns, as E[1..4] does, or an entry of `PLOT_KINDS`.

To add a plot, write a function that returns its series, and add one entry to `PLOT_KINDS`:

    def _lagrangian(player: MotionPlayer) -> list[PlotSeries]:
        rows = player.playback.past()
        return [PlotSeries("T − V", TEAL, rows[KINETIC] - rows[POTENTIAL], rows)]

    "lagrangian": PlotKind("Lagrangian", "J", _lagrangian, is_offered=_has_energy),

No other code needs a change. The window's menus then list it, and `view.plots = "lagrangian:t"`
puts it in slides and films, against time, frequency or any column. The function runs for every
frame, so keep it to NumPy's arithmetic on whole columns. `dynamics/rows.py` says what the rows
hold, and its `row_of` is the place for a quantity that they lack. `_for_each_run` gives each ghost
a curve too. Then name the plot in docs/instruments.md, and test it in
tests/players/test_live_plots.py.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

import numpy as np

from pendula.analysis.energy import only_makes_heat, start_energy
from pendula.dynamics.derivation import derive
from pendula.dynamics.rows import ERROR, KINETIC, POTENTIAL
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.repetition import NO_REPETITION, is_pattern, names_in_range
from pendula.players.live_plots.plane import PlotPlane
from pendula.players.live_plots.portrait import as_phase_portrait
from pendula.players.trajectory.overlay import Overlay
from pendula.players.trajectory.player import MotionPlayer
from pendula.plots.fit_plots import recording_dots, trace_plots
from pendula.plots.plot import ColouredDots, Curve, Plot, PlotLimits, Quantity, quantities
from pendula.simulation.run import Array, Columns
from pendula.views.theme import AMBER, CORAL, GREEN, LIME, PINK, PURPLE, SKY, TEAL, Colour

FREQUENCY = "frequency"  # as x, it asks for the power spectrum of y
MIN_SPECTRUM_ROWS = 8
GROUP_COLOURS = (TEAL, AMBER, CORAL, GREEN, PURPLE, SKY, PINK, LIME)

# With the number of a matched column, from 1, these name the plots of a recording.
MEASURED = "measured"
RESIDUAL = "residual"

log = logging.getLogger(__name__)


class PlotSeries(NamedTuple):
    """The vertical values of one curve, before the horizontal axis is chosen.

    Attributes:
        label: Its name in the legend.
        colour: Its colour.
        values: One for each of the rows, in SI units and radians.
        rows: The rows of the run that it belongs to, from which the horizontal values are taken.
    """

    label: str
    colour: Colour
    values: Array
    rows: Columns


class PlotKind(NamedTuple):
    """Something to plot that is not one column of the run.

    Attributes:
        label: Its name in the window's menu, and on the vertical axis.
        unit: Its unit, or a function that gives that for an experiment. With "°", values in
            radians are shown in degrees.
        series: Gives its curves, up to the player's present.
        is_log: Whether the vertical axis is logarithmic.
        is_offered: Says whether an experiment has this plot. By default all have.
        needs_time_axis: Whether it is plotted against time, whatever x is asked for. Its rows then
            need only the column "t".
    """

    label: str
    unit: str | Callable[[Experiment], str]
    series: Callable[[MotionPlayer], list[PlotSeries]]
    is_log: bool = False
    is_offered: Callable[[Experiment], bool] = lambda experiment: True
    needs_time_axis: bool = False

    def quantity(self, experiment: Experiment) -> Quantity:
        """Give the label and the unit of its vertical axis, for `experiment`."""
        if isinstance(self.unit, str):
            return Quantity(self.label, self.unit)
        return Quantity(self.label, self.unit(experiment))


def _for_each_run(player: MotionPlayer, values_of: Callable[[Columns], Array]) -> list[PlotSeries]:
    """Make a series for the main run and for each ghost, by one function of a run's rows.

    A ghost is another run beside the main one, such as a twin or another method's.
    """
    main_label = player.playback.run.stepper.method if player.experiment.view.methods else "main"
    rows = player.playback.past()
    series = [PlotSeries(main_label, TEAL, values_of(rows), rows)]
    for ghost in player.ghosts:
        rows = ghost.playback.past()
        series.append(PlotSeries(ghost.label, ghost.colour, values_of(rows), rows))
    return series


def _energies(player: MotionPlayer) -> list[PlotSeries]:
    """Give the main run's kinetic, potential and total energy, and any heat."""
    playback = player.playback
    rows = playback.past()
    series = [
        PlotSeries("kinetic", AMBER, rows[KINETIC], rows),
        PlotSeries("potential", TEAL, rows[POTENTIAL], rows),
        PlotSeries("total", CORAL, rows["energy"], rows),
    ]
    experiment = player.experiment
    # A change on the way, or a shove, does work that is not heat.
    if only_makes_heat(experiment.system) and not (playback.changes or experiment.snapshot):
        heat = start_energy(experiment) - (rows["energy"] - rows[ERROR])
        series.append(PlotSeries("heat", PURPLE, heat, rows))
    return series


def _energy_errors(player: MotionPlayer) -> list[PlotSeries]:
    """Give the size of each run's energy error."""
    return _for_each_run(player, lambda rows: np.abs(rows[ERROR]))


def _separations(player: MotionPlayer) -> list[PlotSeries]:
    """Give how far each ghost is from the main run."""
    series = []
    for ghost in player.ghosts:
        times, distances = player.separation(ghost)
        series.append(PlotSeries(ghost.label, ghost.colour, distances, {"t": times}))
    return series


def _separation_unit(experiment: Experiment) -> str:
    return "rad" if experiment.system.unitless_coordinates else "m"


def _has_energy(experiment: Experiment) -> bool:
    return derive(experiment.system).has_energy


# By the name that `view.plots` uses, in the order of the window's menu. If a user's system has a
# column of the same name, that is plotted instead.
PLOT_KINDS = {
    "energies": PlotKind("Energies", "J", _energies, is_offered=_has_energy),
    "error": PlotKind("Energy error", "J", _energy_errors, is_log=True, is_offered=_has_energy),
    "separation": PlotKind(
        "Separation", _separation_unit, _separations, is_log=True, needs_time_axis=True
    ),
}


def plottable(player: MotionPlayer) -> dict[str, Quantity]:
    """List, by name, all that `player` can plot. Only what has a column can be horizontal too."""
    experiment = player.experiment
    offered = quantities(experiment)
    for name, kind in PLOT_KINDS.items():
        if kind.is_offered(experiment):
            offered.setdefault(name, kind.quantity(experiment))
    for name, group in _column_groups(experiment).items():
        offered[name] = _group_quantity([offered[column] for column in group])
    if player.overlay:
        for number, trace in enumerate(player.overlay.traces, 1):
            name = trace.channel.name
            offered.setdefault(f"{MEASURED}{number}", Quantity(f"Measured {name}", ""))
            offered.setdefault(f"{RESIDUAL}{number}", Quantity(f"Residual of {name}", ""))
    return offered


def _column_groups(experiment: Experiment) -> dict[str, list[str]]:
    """Find the ranges of columns, such as E[1..4], that the plots of an `experiment` ask for."""
    spec = experiment.scene.spec
    setting = f"{experiment.view.plots};{experiment.defaults['view']['plots']}"
    requested = [request.partition(":")[0].strip() for request in setting.split(";")]
    groups: dict[str, list[str]] = {}
    for name in filter(is_pattern, requested):
        with suppress(InputError):  # as any plot that the system lacks, it is logged
            names = names_in_range(name, spec.repetition if spec else NO_REPETITION)
            group = [column for column in names if column in derive(experiment.system).columns]
            if group:
                groups[name] = group
    return groups


def _group_quantity(group: Sequence[Quantity]) -> Quantity:
    return Quantity(f"{group[0].label} to {group[-1].label}", group[0].unit)


def _group_series(player: MotionPlayer, group: Sequence[Quantity]) -> list[PlotSeries]:
    """Give the main run's series for each of several columns. A long group has no legend."""
    rows = player.playback.past()
    is_named = len(group) <= len(GROUP_COLOURS)
    return [
        PlotSeries(quantity.label if is_named else "", colour, rows[quantity.column], rows)
        for quantity, colour in zip(group, cycle(GROUP_COLOURS))
    ]


def plot_choices(player: MotionPlayer) -> list[tuple[str, str]]:
    """List the (y, x) of each plot that `player` is set to show. One that it lacks is logged."""
    vertical = plottable(player)
    horizontal = [FREQUENCY, *quantities(player.experiment)]
    choices = []
    for request in _plots_setting(player).split(";"):
        y, _, x = (part.strip() for part in request.partition(":"))
        if not x:
            x = "t"
        if y in vertical and x in horizontal:
            choices.append((y, x))
        elif y:
            names = ", ".join(vertical)
            log.warning("plots: this system has no plot %s:%s. Choose from: %s.", y, x, names)
    return choices


def _plots_setting(player: MotionPlayer) -> str:
    """Give the setting `view.plots` or, where the user has not chosen, what suits the system.

    It lists plots as "y:x; y:x". The default is a recording's first matched column with its
    residuals, or else a phase portrait and a plot against time, as far as the system has them.
    """
    experiment = player.experiment
    if player.overlay and experiment.view.plots == experiment.defaults["view"]["plots"]:
        return f"{MEASURED}1:t; {RESIDUAL}1:t"
    if experiment.view.plots:
        return experiment.view.plots
    equations = player.view.equations
    coordinates = [name for name in equations.coordinate_names if name in equations.independent]
    first = coordinates[0]
    if len(equations.variables) == 1:
        return f"{first}:t"
    if equations.has_energy:
        return f"{equations.partners[first]}:{first}; energies:t"
    return f"{equations.partners.get(first, coordinates[-1])}:{first}; {first}:t"


def live_plot(
    player: MotionPlayer, y_name: str, x_name: str, min_limits: PlotLimits | None = None
) -> Plot:
    """Make a plot of the motion up to the present. Playing on may overwrite its arrays.

    Args:
        player: The motion.
        y_name: One of the names from `plottable`.
        x_name: The name of a column, or `FREQUENCY`.
        min_limits: For the phase portrait of one coordinate, limits to use in place of its own.
            They are widened if the motion needs more.
    """
    columns = quantities(player.experiment)
    if y_name in columns:
        y = columns[y_name]
        series = _for_each_run(player, lambda rows: rows[y.column])
        is_log = False
    elif is_pattern(y_name):
        group = [columns[name] for name in _column_groups(player.experiment)[y_name]]
        y = _group_quantity(group)
        series = _group_series(player, group)
        is_log = False
    elif player.overlay and y_name not in PLOT_KINDS:
        return _recording_plot(player, player.overlay, y_name)
    else:
        kind = PLOT_KINDS[y_name]
        y = kind.quantity(player.experiment)
        series = kind.series(player)
        is_log = kind.is_log
        if kind.needs_time_axis:
            x_name = "t"
    if x_name == FREQUENCY:
        return _spectrum_plot(y, series)

    x = columns[x_name]
    plane = PlotPlane(player.experiment, x, y)
    curves = []
    for label, colour, values, rows in series:
        xs, ys = plane.path(rows[x.column], values)
        curves.append(Curve(label, colour, xs, ys))
    first_time = player.playback.past()["t"][0]
    plot = Plot(x, y, curves, is_log, present=_curve_heads(curves))
    if x_name == "t":
        plot = plot._replace(marks=_change_times(player, first_time))
    elif y.column:
        plot = as_phase_portrait(plot, plane, player, min_limits)
    return _with_measured_points(plot, plane, player, first_time)


def _change_times(player: MotionPlayer, first_time: float) -> list[float]:
    """List the times at which a value was changed, from a first time up to the present."""
    if not player.marks_changes:
        return []
    times = [change.start_time for change in player.playback.changes]
    return [time for time in times if first_time < time <= player.time]


def _curve_heads(curves: Sequence[Curve]) -> ColouredDots:
    """Make a dot of each curve's last point. The first curve's comes last, to be on top."""
    drawn = [curve for curve in reversed(curves) if len(curve.x)]
    x = np.array([curve.x[-1] for curve in drawn])
    y = np.array([curve.y[-1] for curve in drawn])
    colours = np.reshape([curve.colour for curve in drawn], (-1, 3))
    return ColouredDots(x, y, colours)


def _with_measured_points(
    plot: Plot, plane: PlotPlane, player: MotionPlayer, first_time: float
) -> Plot:
    """Put the recording's points behind the curves, if both axes' columns were measured."""
    if not player.overlay:
        return plot
    measured = player.overlay.points(plot.x.column, plot.y.column, first_time, player.time)
    if measured is None:
        return plot
    x, y = plane.points(*measured).T
    return plot._replace(curves=[recording_dots(x, y), *plot.curves], legend_names_dots=True)


def _recording_plot(player: MotionPlayer, overlay: Overlay, name: str) -> Plot:
    """Plot a matched column or its residuals up to the present, by a name such as "residual1"."""
    number = int(name.removeprefix(MEASURED).removeprefix(RESIDUAL))
    trace = overlay.traces[number - 1]
    comparison, residuals = trace_plots(player.experiment, trace, end=player.time)
    return comparison if name.startswith(MEASURED) else residuals


def _spectrum_plot(y: Quantity, series: Sequence[PlotSeries]) -> Plot:
    """Plot the power spectrum of each series."""
    curves = []
    for label, colour, values, rows in series:
        frequencies, power = spectrum(rows["t"], values)
        curves.append(Curve(label, colour, frequencies, power))
    power_axis = Quantity(f"Power of {y.label}", "1/Hz")
    return Plot(Quantity("Frequency", "Hz"), power_axis, curves, is_log=True)


def spectrum(times: Array, values: Array) -> tuple[Array, Array]:
    """Estimate the one-sided power spectral density, as a periodogram with a Hann window.

    Args:
        times: In s, of shape (rows,). They are evenly spaced, except the last: that is the
            present, and is left out.
        values: One for each time. Their mean is taken away.

    Returns:
        The frequencies above zero in Hz, and the density at each. Both are empty for few rows.
    """
    values = values[:-1]
    if len(values) < MIN_SPECTRUM_ROWS:
        return np.empty(0), np.empty(0)
    interval = times[2] - times[1]
    window = np.hanning(len(values))
    transform = np.fft.rfft(window * (values - values.mean()))
    power = 2 * interval * np.abs(transform) ** 2 / (window @ window)
    frequencies = np.fft.rfftfreq(len(values), interval)
    return frequencies[1:], power[1:]
