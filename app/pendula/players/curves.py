"""What there is to plot, as plain curves."""

import logging
from collections.abc import Sequence

import numpy as np

from pendula.dynamics.rows import ERROR, KINETIC, POTENTIAL
from pendula.players.motion import MotionPlayer
from pendula.players.overlay import Overlay
from pendula.players.plane import Box, Plane
from pendula.players.portrait import portrait
from pendula.plots.fit_plots import dots, trace_plots
from pendula.plots.plot import Curve, Dots, Plot, Quantity
from pendula.plots.quantities import quantities
from pendula.simulation.run import Array
from pendula.views.theme import AMBER, CORAL, TEAL

FREQUENCY = "frequency"
_ENERGIES = {
    "kinetic": (KINETIC, AMBER),
    "potential": (POTENTIAL, TEAL),
    "total": ("energy", CORAL),
}

log = logging.getLogger(__name__)


def plottable(player: MotionPlayer) -> dict[str, Quantity]:
    """The experiment's quantities, and each matched column of its recording with its residuals."""
    known, added = quantities(player.experiment), {}
    for number, trace in enumerate(player.overlay.traces if player.overlay else (), 1):
        added[f"measured{number}"] = Quantity(f"Measured {trace.channel.name}", "")
        added[f"residual{number}"] = Quantity(f"Residual of {trace.channel.name}", "")
    return known | {name: each for name, each in added.items() if name not in known}


def plot_choices(player: MotionPlayer) -> list[tuple[str, str]]:
    """The (y, x) of each plot that the experiment asks for, less any that this system lacks."""
    known, equations = plottable(player), player.view.equations
    first, *_, last = [
        name for name in equations.coordinate_names if name in equations.independent
    ] * 2
    usual = (
        f"{equations.partners[first]}:{first}; energies:t"
        if equations.has_energy
        else f"{last}:{first}; {first}:t"
    )
    text = player.experiment.view.plots or (
        f"{first}:t" if len(equations.variables) == 1 else usual
    )
    if (
        player.overlay
        and player.experiment.view.plots == player.experiment.defaults["view"]["plots"]
    ):
        text = "measured1:t; residual1:t"
    pairs = [
        (y.strip(), x.strip() or "t")
        for y, _, x in (each.partition(":") for each in text.split(";"))
    ]
    across = [FREQUENCY, *(name for name, each in known.items() if each.column)]
    possible = [(y, x) for y, x in pairs if y in known and x in across]
    for y, x in pairs:
        if y and (y, x) not in possible:
            log.warning(
                "plots: this system has no plot %s:%s. Choose from: %s.", y, x, ", ".join(known)
            )
    return possible


def plot(player: MotionPlayer, y_name: str, x_name: str, least: Box | None = None) -> Plot:
    """A phase plane shows the box `least`, in place of its own, unless the motion needs more."""
    known, rows = quantities(player.experiment), player.playback.past()
    if y_name not in known and player.overlay:
        return _comparison(player, player.overlay, y_name)
    y, x = known[y_name], Quantity("Frequency", "Hz") if x_name == FREQUENCY else known[x_name]
    runs = [
        (player.experiment.run.integrator if player.experiment.view.methods else "main", TEAL, rows)
    ]
    runs += [(ghost.label, ghost.colour, ghost.playback.past()) for ghost in player.ghosts]
    marks = [
        change.start_time
        for change in player.playback.changes
        if rows["t"][0] < change.start_time <= player.time
    ]

    kind = "" if y.column else y_name
    if kind == "separation":
        curves = [
            Curve(ghost.label, ghost.colour, *player.separation(ghost)) for ghost in player.ghosts
        ]
        return Plot(known["t"], y, curves, True, marks, present=_heads(curves))
    if kind == "energies":
        series = [
            (label, colour, rows, rows[column]) for label, (column, colour) in _ENERGIES.items()
        ]
    else:
        series = [
            (*run, np.abs(run[2][ERROR]) if kind == "error" else run[2][y.column]) for run in runs
        ]

    if x_name == FREQUENCY:
        curves = [
            Curve(label, colour, *spectrum(each["t"], values))
            for label, colour, each, values in series
        ]
        return Plot(x, Quantity(f"Power of {y.label}", "1/Hz"), curves, True, ())
    plane = Plane(player.experiment, x, y)
    curves = [
        Curve(label, colour, *plane.path(each[x.column], values))
        for label, colour, each, values in series
    ]
    found = Plot(
        x, y, curves, kind == "error", marks if x_name == "t" else (), present=_heads(curves)
    )
    found = found if kind or x_name == "t" else portrait(found, plane, player, least)
    if player.overlay and (
        points := player.overlay.points(x.column, y.column, rows["t"][0], player.time)
    ):
        return found._replace(curves=[dots(*plane.points(*points).T), *found.curves], has_key=True)
    return found


def _comparison(player: MotionPlayer, overlay: Overlay, name: str) -> Plot:
    """A matched column or its residuals, up to the present."""
    trace = overlay.traces[int(name[8:]) - 1]
    fitted, residuals = trace_plots(player.experiment, trace, end=player.time)
    return fitted if name.startswith("measured") else residuals


def _heads(curves: Sequence[Curve]) -> Dots:
    """The first curve's comes last, to be on top."""
    drawn = [curve for curve in curves[::-1] if len(curve.x)]
    x, y = np.reshape([(curve.x[-1], curve.y[-1]) for curve in drawn], (-1, 2)).T
    return Dots(x, y, np.reshape([curve.colour for curve in drawn], (-1, 3)))


def energy_shares(player: MotionPlayer) -> list[float]:
    """The present potential and kinetic energy, as shares of the range of the first swings and the recent past."""
    rows = player.playback.past()
    lowest = min(rows[POTENTIAL].min(), player.least_potential())
    with np.errstate(all="ignore"):
        shares = np.array([rows[POTENTIAL][-1] - lowest, rows[KINETIC][-1]]) / (
            (rows[POTENTIAL] + rows[KINETIC]).max() - lowest
        )
    return [float(each) for each in np.clip(np.nan_to_num(shares), 0, 1)]


def spectrum(times: Array, values: Array) -> tuple[Array, Array]:
    """The one-sided power spectral density under a Hann window. The last row, the present, is off the even grid."""
    values = values[:-1]
    if len(values) < 8:
        return np.empty(0), np.empty(0)
    window, every = np.hanning(len(values)), times[2] - times[1]
    power = (
        2 * every * np.abs(np.fft.rfft(window * (values - values.mean()))) ** 2 / (window @ window)
    )
    return np.fft.rfftfreq(len(values), every)[1:], power[1:]
