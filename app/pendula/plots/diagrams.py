"""The instruments' results as plots with headings: sections, bifurcations, Lyapunov exponents."""

import math
from collections.abc import Sequence

import numpy as np

from pendula.algebra.tokens import tokens_of
from pendula.analysis.bifurcation import GOING_DOWN, GOING_UP, NOT_SETTLED, Bifurcation
from pendula.analysis.energy import keeps_energy, start_energy
from pendula.analysis.periodic.from_section import PickedOrbit
from pendula.analysis.periodic.orbit import stability_of
from pendula.analysis.section import Section, read_section
from pendula.dynamics.drive import drive_period, period_power
from pendula.experiment.experiment import Experiment
from pendula.model.values import subscript
from pendula.plots.plot import ColouredDots, Curve, Plot, Quantity, display_factor, quantities
from pendula.simulation.run import Array, Columns
from pendula.views.text import one_line, shown_factor_and_unit
from pendula.views.theme import (
    AMBER,
    CORAL,
    EVEN_RAINBOW,
    GREEN,
    PURPLE,
    SKY,
    TEAL,
    Colour,
    palette_colours,
)

FIRST_COLOURS = (TEAL, AMBER, CORAL, GREEN, PURPLE, SKY)
GOLDEN_FRACTION = 0.618  # steps of this along a palette never come near their last few places
PERIODIC_ORBIT_COLOUR = CORAL
NOT_SETTLED_COLOUR = (0.55, 0.55, 0.58)
ONCE_A_PERIOD = "Once a period of the drive"
MAX_HEADING_LENGTH = 60  # characters, of one that quotes a user's formula


def colour_of(index: int) -> Colour:
    """Give the curve with this `index` a colour that is unlike those just before it."""
    if index < len(FIRST_COLOURS):
        return FIRST_COLOURS[index]
    hue = palette_colours(EVEN_RAINBOW, GOLDEN_FRACTION * index % 1)
    red, green, blue = 0.25 + 0.75 * hue  # lightened
    return red, green, blue


def section_heading(experiment: Experiment, section: Section) -> str:
    """Say when the `section` of `experiment` takes a point, such as "θ₁ rising through 0°"."""
    if section.is_stroboscopic:
        return f"Every {section.value:.6g} s"
    if section.is_condition:
        return one_line(f"As {section.name} comes true", MAX_HEADING_LENGTH)
    quantity = _crossing_quantity(experiment, section)
    value = display_factor(quantity) * section.value
    unit = "°" if quantity.unit == "°" else f" {quantity.unit}"
    return f"{quantity.label} rising through {value:.6g}{unit}".rstrip()


def _crossing_quantity(experiment: Experiment, section: Section) -> Quantity:
    """Describe what crosses a `section` of `experiment`: a column, or else a named part."""
    return quantities(experiment).get(section.name, Quantity(section.name, "", section.name))


def orbits_heading(section: Section, orbits: Sequence[Experiment]) -> str:
    """Describe a `section`, with the energy of its `orbits` if they share one and keep it."""
    first = orbits[0]
    heading = section_heading(first, section)
    if first.system.contacts or not keeps_energy(first):
        return heading
    energies = {f"{start_energy(orbit):z.4g}".replace("-", "−") for orbit in orbits}
    if len(energies) > 1:
        return heading
    return f"{heading}, at {energies.pop()} J"


def section_plot(
    experiment: Experiment,
    axes: tuple[str, str],
    orbits: Sequence[Array],
    marks: Array | None = None,
) -> Plot:
    """Plot a Poincaré section, with a colour for each orbit.

    Args:
        experiment: Gives the labels and units.
        axes: The names of the horizontal and the vertical column.
        orbits: Each orbit's points, of shape (points, 2), with angles in radians.
        marks: The points of a periodic orbit, likewise, which are drawn large.
    """
    known = quantities(experiment)
    x = known[axes[0]]
    y = known[axes[1]]
    x_factor = display_factor(x)
    y_factor = display_factor(y)
    curves = []
    for index, points in enumerate(orbits):
        xs = x_factor * points[:, 0]
        ys = y_factor * points[:, 1]
        curves.append(Curve(f"orbit {index + 1}", colour_of(index), xs, ys, "dots"))
    if marks is None:
        return Plot(x, y, curves)
    colours = np.tile(PERIODIC_ORBIT_COLOUR, (len(marks), 1))
    large_dots = ColouredDots(x_factor * marks[:, 0], y_factor * marks[:, 1], colours)
    return Plot(x, y, curves, present=large_dots)


def periodic_heading(picked: PickedOrbit) -> str:
    """Describe the periodic orbit that was `picked` on a section: its period and its stability."""
    orbit = picked.orbit
    count = len(picked.points)
    subject = "The large dot is" if count == 1 else f"The {count} large dots are"
    what = "a rest" if orbit.is_rest else f"an orbit of period {orbit.period:.6g} s"
    stability = stability_of(orbit)
    if not orbit.is_stable:
        stability += f", with errors growing ×{abs(orbit.multipliers[0]):.3g} each period"
    return f"{subject} {what}: {stability}."


def bifurcation_heading(diagram: Bifurcation) -> str:
    """Describe the section of a `diagram`, with no number that holds at only one of its values.

    The setting `view.section` may end in "=" and a formula. If the varied value would change the
    section's period or level, the heading quotes that formula or says "once a period".
    """
    experiment = diagram.experiment
    varied, low, high = diagram.span
    formula = experiment.view.section.partition("=")[2].strip()
    if not formula:
        # The present value may be one that stops the drive, so take an end that is not zero.
        value = high if high != 0 else low
        experiment = experiment.changed({varied: value})
    section = read_section(experiment)
    follows_drive = _follows_drive(experiment, section)

    if not formula:
        # The power is d log(period) / d log(value), so it is 0 if the value leaves the period
        # alone.
        power = period_power(experiment.system, experiment.parameters, varied, experiment.followers)
        if follows_drive and power != 0:
            return ONCE_A_PERIOD
        return section_heading(experiment, section)
    may_vary = {varied, *experiment.followers.moved_by([varied]), *experiment.system.parts}
    if section.is_condition or may_vary.isdisjoint(token.text for token in tokens_of(formula)):
        return section_heading(experiment, section)
    if follows_drive:
        return ONCE_A_PERIOD
    if section.is_stroboscopic:
        return one_line(f"Every {formula}", MAX_HEADING_LENGTH)
    label = _crossing_quantity(experiment, section).label
    return one_line(f"{label} rising through {formula}", MAX_HEADING_LENGTH)


def _follows_drive(experiment: Experiment, section: Section) -> bool:
    """Say whether the section takes one point in each period of the drive."""
    if not section.is_stroboscopic:
        return False
    period = drive_period(experiment.system, experiment.parameters)
    return period is not None and math.isclose(section.value, period)


def bifurcation_plot(diagram: Bifurcation, table: Columns) -> Plot:
    """Plot the `table` of points that a bifurcation `diagram` has given."""
    varied = diagram.experiment.declared[diagram.span.name]
    x_factor, x_unit = shown_factor_and_unit(varied.unit)
    x = Quantity(varied.label or varied.name, x_unit)
    y = quantities(diagram.experiment)[diagram.of]
    xs = x_factor * table[diagram.names[0]]
    ys = display_factor(y) * table[diagram.of]

    colours = {GOING_DOWN: CORAL, NOT_SETTLED: NOT_SETTLED_COLOUR}
    curves = []
    for name, rows in diagram.groups(table).items():
        weight = 2 if name == GOING_UP else 1  # so that both ways show where they agree
        curves.append(Curve(name, colours.get(name, TEAL), xs[rows], ys[rows], "dots", weight))
    x_range = (x_factor * diagram.span.low, x_factor * diagram.span.high)
    return Plot(x, y, curves, x_range=x_range, legend_names_dots=len(curves) > 1)


def lyapunov_plot(times: Array, estimates: Array) -> Plot:
    """Plot how the Lyapunov exponents converge.

    Args:
        times: In s, of shape (rows,).
        estimates: The exponents so far, in 1/s, of shape (rows, exponents).
    """
    is_late = times >= times[-1] / 20  # the first estimates are wild, and would set the range
    curves = []
    for index, exponent in enumerate(estimates.T):
        label = f"λ{subscript(index + 1)}"
        curves.append(Curve(label, colour_of(index), times[is_late], exponent[is_late]))
    return Plot(Quantity("t", "s"), Quantity("Exponents", "1/s"), curves)
