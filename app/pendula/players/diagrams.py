"""The instruments' results as plots."""

from collections.abc import Sequence

import numpy as np

from pendula.analysis.bifurcation import Bifurcation
from pendula.analysis.energy import keeps_energy, start_energy
from pendula.analysis.section import Section
from pendula.mechanics.values import subscript
from pendula.players.quantities import quantities
from pendula.render.map_colours import in_degrees
from pendula.render.plot import Curve, Plot, Quantity
from pendula.render.theme import AMBER, CORAL, GREEN, PURPLE, SKY, TEAL, Colour
from pendula.render.view import shades
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array

_FIRST_COLOURS = (TEAL, AMBER, CORAL, GREEN, PURPLE, SKY)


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
    return f"{quantity.label} rising through {factor_of(quantity) * section.value:.6g}{unit}".rstrip()


def orbits_heading(section: Section, orbits: Sequence[Experiment]) -> str:
    """With their energy, if they share one and keep it."""
    first, heading = orbits[0], section_heading(orbits[0], section)
    if first.system.contacts or not keeps_energy(first):
        return heading
    energies = {f"{start_energy(each):z.4g}".replace("-", "−") for each in orbits}
    return f"{heading}, at {energies.pop()} J" if len(energies) == 1 else heading


def section_plot(experiment: Experiment, axes: tuple[str, str], orbits: Sequence[Array]) -> Plot:
    x, y = (quantities(experiment)[name] for name in axes)
    curves = [
        Curve(f"orbit {i + 1}", colour_of(i), factor_of(x) * points[:, 0], factor_of(y) * points[:, 1], "dots")
        for i, points in enumerate(orbits)
    ]
    return Plot(x, y, curves)


def bifurcation_plot(diagram: Bifurcation, columns: Sequence[tuple[float, Array]]) -> Plot:
    declared, y = diagram.experiment.declared[diagram.span.name], quantities(diagram.experiment)[diagram.of]
    factor, unit = in_degrees(declared.unit)
    xs, ys = diagram.table(columns).values()
    x_range = factor * diagram.span.low, factor * diagram.span.high
    curve = Curve(diagram.of, TEAL, factor * xs, factor_of(y) * ys, "dots")
    return Plot(Quantity(declared.label or declared.name, unit), y, [curve], x_range=x_range)


def lyapunov_plot(times: Array, estimates: Array) -> Plot:
    late = times >= times[-1] / 20  # the first estimates are wild, and would set the scale
    curves = [
        Curve(f"λ{subscript(i + 1)}", colour_of(i), times[late], each[late]) for i, each in enumerate(estimates.T)
    ]
    return Plot(Quantity("t", "s"), Quantity("Exponents", "1/s"), curves)
