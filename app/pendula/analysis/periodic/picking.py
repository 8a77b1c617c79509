"""The periodic orbit at a point of a section: an island's centre, or a saddle."""

from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import principal
from pendula.analysis.periodic.closing import FAILURES, Orbit, orbit_from
from pendula.analysis.periodic.knots import blank, knotted
from pendula.analysis.periodic.relatives import one_lap
from pendula.analysis.periodic.result import Found, circuit_of, described
from pendula.analysis.section import Section, crossings, section_points
from pendula.mechanics.derivation import derive
from pendula.progress import Progress
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Array, Run

MOST_CROSSINGS = 24
LONGEST_WAIT = 400  # for them, in the system's own time
# These are shares of the view, for an orbit that crosses once. They are less for others, or one would always be near.
NEAR = 0.06  # from the point to the orbit
RETURNING = 0.9  # from the point to where its own motion comes back


class Picked(NamedTuple):
    found: Found
    points: Array  # its crossings


def orbit_near(
    start: Experiment, section: Section, axes: tuple[str, str], view: Array, progress: Progress
) -> Picked | None:
    """The one of fewest crossings near a start on the section. `view` is the width and the height that are on show."""
    wraps = np.isin(axes, derive(start.system).angles) & start.scene.is_periodic

    def distances(points: Array) -> Array:
        moves = points - [start.start[name] for name in axes]
        return np.asarray(np.linalg.norm(np.where(wraps, principal(moves), moves) / view, axis=1))

    wait = (MOST_CROSSINGS + 0.5) * section.value if section.is_stroboscopic else LONGEST_WAIT * start.scales.time
    times, points = _crossings(start, section, axes, 1e-6 * start.scales.time, wait)
    count = 0
    circuit = circuit_of(start, lambda: progress(count / MOST_CROSSINGS))
    for count, (time, miss) in enumerate(islice(zip(times, distances(points), strict=True), MOST_CROSSINGS), 1):
        if miss > RETURNING / count:
            continue
        with suppress(*FAILURES):
            like = blank(circuit, float(time), circuit.value)
            orbit = orbit_from(circuit, knotted(circuit, circuit.path_from(circuit.shooting.start, like), like), 15)
            if orbit and (orbit := one_lap(orbit)):
                picked = _picked(orbit, section, axes)
                if (distances(picked.points) < NEAR / max(len(picked.points), 1) ** 0.5).any():
                    return picked
    return None


def _picked(orbit: Orbit, section: Section, axes: tuple[str, str]) -> Picked:
    found, margin = described(orbit), 1e-4 * orbit.period  # its start may lie on the section, to either side
    return Picked(found, _crossings(found.experiment, section, axes, margin, orbit.period + margin)[1])


def _crossings(
    start: Experiment, section: Section, axes: tuple[str, str], after: float, end: float
) -> tuple[Array, Array]:
    """Their times, and their points."""
    rows = [np.empty((0, 3))]
    with suppress(*FAILURES):
        for block in crossings(Run(start), section, end):
            rows.append(np.column_stack([block["t"], section_points(start, axes, block)])[block["t"] > after])
    return np.vstack(rows)[:, 0], np.vstack(rows)[:, 1:]
