"""The instruments' results as plots."""

import math
from collections.abc import Sequence

import numpy as np

from pendula.algebra.tokens import tokens_of
from pendula.analysis.bifurcation import GOING_DOWN, GOING_UP, NOT_SETTLED, Bifurcation
from pendula.analysis.energy import keeps_energy, start_energy
from pendula.analysis.periodic.picking import Picked
from pendula.analysis.periodic.result import stability_of
from pendula.analysis.section import Section, read_section
from pendula.dynamics.drive import drive_period, period_power
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.plots.plot import Curve, Dots, Plot, Quantity
from pendula.plots.quantities import quantities
from pendula.simulation.run import Array, Columns
from pendula.views.map_colours import in_degrees
from pendula.views.text import one_line
from pendula.views.theme import AMBER, CORAL, GREEN, PURPLE, SKY, TEAL, Colour
from pendula.views.view import shades

_FIRST_COLOURS = (TEAL, AMBER, CORAL, GREEN, PURPLE, SKY)
MARK = CORAL  # of a periodic orbit's points
UNSETTLED = (0.55, 0.55, 0.58)
ONCE_A_PERIOD = "Once a period of the drive"


def colour_of(index: int) -> Colour:
    """Each unlike those just before it."""
    red, green, blue = 0.25 + 0.75 * shades("rainbow", 0.618 * index % 1)
    return _FIRST_COLOURS[index] if index < len(_FIRST_COLOURS) else (red, green, blue)


def factor_of(quantity: Quantity) -> float:
    """From a column to its plot."""
    return 180 / np.pi if quantity.unit == "°" else 1.0


def section_heading(experiment: Experiment, section: Section) -> str:
    if section.is_stroboscopic:
        return f"Every {section.value:.6g} s"
    quantity = quantities(experiment)[section.name]
    unit = quantity.unit if quantity.unit == "°" else f" {quantity.unit}"
    return (
        f"{quantity.label} rising through {factor_of(quantity) * section.value:.6g}{unit}".rstrip()
    )


def bifurcation_heading(diagram: Bifurcation) -> str:
    """Its section, without a number that holds for only one of the values."""
    experiment, (name, low, high) = diagram.experiment, diagram.span
    formula = experiment.view.section.partition("=")[2].strip()
    if not formula:
        experiment = experiment.changed(
            {name: high or low}
        )  # the present value may be one that stops the drive
    section, system, values = read_section(experiment), experiment.system, experiment.parameters
    is_drive = section.is_stroboscopic and math.isclose(
        section.value, drive_period(system, values) or 0
    )
    if formula and name in [each.text for each in tokens_of(formula)]:
        moments = (
            "Every"
            if section.is_stroboscopic
            else f"{quantities(experiment)[section.name].label} rising through"
        )
        return ONCE_A_PERIOD if is_drive else one_line(f"{moments} {formula}", 60)
    is_varied = is_drive and not formula and period_power(system, values, name)
    return ONCE_A_PERIOD if is_varied else section_heading(experiment, section)


def orbits_heading(section: Section, orbits: Sequence[Experiment]) -> str:
    """With their energy, if they share one and keep it."""
    first, heading = orbits[0], section_heading(orbits[0], section)
    if first.system.contacts or not keeps_energy(first):
        return heading
    energies = {f"{start_energy(each):z.4g}".replace("-", "−") for each in orbits}
    return f"{heading}, at {energies.pop()} J" if len(energies) == 1 else heading


def section_plot(
    experiment: Experiment,
    axes: tuple[str, str],
    orbits: Sequence[Array],
    marks: Array | None = None,
) -> Plot:
    """`marks` are the points of a periodic orbit."""
    x, y = (quantities(experiment)[name] for name in axes)
    curves = [
        Curve(
            f"orbit {i + 1}",
            colour_of(i),
            factor_of(x) * points[:, 0],
            factor_of(y) * points[:, 1],
            "dots",
        )
        for i, points in enumerate(orbits)
    ]
    if marks is None:
        return Plot(x, y, curves)
    colours = np.tile(MARK, (len(marks), 1))
    return Plot(
        x, y, curves, present=Dots(factor_of(x) * marks[:, 0], factor_of(y) * marks[:, 1], colours)
    )


def periodic_heading(picked: Picked) -> str:
    orbit, count = picked.orbit, len(picked.points)
    what = "a rest" if orbit.is_rest else f"an orbit of period {orbit.period:.6g} s"
    growth = (
        ""
        if orbit.is_stable
        else f", with errors growing ×{abs(orbit.multipliers[0]):.3g} each period"
    )
    return f"The {'large dot is' if count == 1 else f'{count} large dots are'} {what}: {stability_of(orbit)}{growth}."


def bifurcation_plot(diagram: Bifurcation, table: Columns) -> Plot:
    declared, y = (
        diagram.experiment.declared[diagram.span.name],
        quantities(diagram.experiment)[diagram.of],
    )
    factor, unit = in_degrees(declared.unit)
    xs, ys = factor * table[diagram.names[0]], factor_of(y) * table[diagram.of]
    x_range = factor * diagram.span.low, factor * diagram.span.high
    colours = {GOING_DOWN: CORAL, NOT_SETTLED: UNSETTLED}
    curves = [  # the dots going up are larger, so that both ways show where they agree
        Curve(
            name,
            colours.get(name, TEAL),
            xs[rows],
            ys[rows],
            "dots",
            weight=2 if name == GOING_UP else 1,
        )
        for name, rows in diagram.groups(table).items()
    ]
    return Plot(
        Quantity(declared.label or declared.name, unit),
        y,
        curves,
        x_range=x_range,
        has_key=len(curves) > 1,
    )


def lyapunov_plot(times: Array, estimates: Array) -> Plot:
    late = times >= times[-1] / 20  # the first estimates are wild, and would set the scale
    curves = [
        Curve(f"λ{subscript(i + 1)}", colour_of(i), times[late], each[late])
        for i, each in enumerate(estimates.T)
    ]
    return Plot(Quantity("t", "s"), Quantity("Exponents", "1/s"), curves)
