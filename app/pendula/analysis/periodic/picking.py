"""The periodic orbit at a point of a section: an island's centre, or a saddle."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.analysis.periodic.closing import FAILURES, Orbit, orbit_from
from pendula.analysis.periodic.knots import blank, knotted
from pendula.analysis.periodic.relatives import one_lap
from pendula.analysis.periodic.result import circuit_of, stability_of
from pendula.analysis.periodic.start import started
from pendula.analysis.section import Section, crossings, section_points
from pendula.dynamics.derivation import derive
from pendula.experiment.experiment import Experiment
from pendula.progress import Progress
from pendula.simulation.run import Array, Columns, Run

MOST_CROSSINGS = 24
LONGEST_WAIT = 400  # for them, in the system's own time
# These are shares of the view, for an orbit that crosses once. They are less for others.
NEAR = 0.06  # from the point to the orbit
RETURNING = 0.9  # from the point to where its own motion comes back


class Picked(NamedTuple):
    orbit: Orbit
    start: dict[str, float]
    points: Array  # its crossings


@np.errstate(all="ignore")
def orbit_near(
    start: Experiment, section: Section, axes: tuple[str, str], view: Array, progress: Progress
) -> Picked | None:
    """The one of fewest crossings near a start on the section. `view` is the width and the height that are on show."""
    wraps = np.isin(axes, derive(start.system).angles) & start.scene.is_periodic

    def distances(some: Array, others: Array) -> Array:
        moves = some[:, None] - others
        return np.asarray(
            np.linalg.norm(np.where(wraps, wrapped_to_pi(moves), moves) / view, axis=-1)
        )

    wait = (
        (3 * MOST_CROSSINGS + 0.5) * section.value
        if section.is_stroboscopic
        else LONGEST_WAIT * start.scales.time
    )
    rows = _crossings(start, section, 1e-6 * start.scales.time, wait)
    own, count = (
        np.vstack([[start.start[name] for name in axes], section_points(start, axes, rows)]),
        0,
    )
    circuit = circuit_of(start, lambda: progress(count / MOST_CROSSINGS))
    for count, time in enumerate(rows["t"][:MOST_CROSSINGS].tolist(), 1):
        if distances(own[:1], own[count]) > RETURNING / count**1.5:
            continue
        with suppress(*FAILURES):
            like = blank(circuit, time, circuit.value)
            orbit = orbit_from(
                circuit, knotted(circuit, circuit.path_from(circuit.shooting.start, like), like), 15
            )
            if not (orbit and (orbit := one_lap(orbit))):
                continue
            on_it, margin = (
                started(orbit),
                1e-4 * orbit.period,
            )  # its start may lie on the section, to either side
            found = _crossings(on_it, section, margin, orbit.period + margin)
            points = section_points(start, axes, found)
            if len(points) and _is_meant(orbit, points, own, distances):
                nearest = int(distances(own[:1], points).argmin())
                crossing = {name: float(found[name][nearest]) for name in start.start}
                return Picked(
                    orbit, crossing if circuit.is_free(orbit.cycle) else dict(on_it.start), points
                )
    return None


def _is_meant(
    orbit: Orbit, points: Array, own: Array, distances: Callable[[Array, Array], Array]
) -> bool:
    """Long orbits lie everywhere. One is meant if the point is all but on it, or its `own` crossings circle it."""
    apart, count, stability = distances(own, points).min(axis=1), len(points), stability_of(orbit)
    if count == 1 or stability != "neutrally stable":
        return bool(apart[0] < NEAR / count ** (0.5 if stability == "stable" else 2))
    spacing = np.sort(distances(points, points))[:, 1].min()
    return bool(
        apart[0] < NEAR
        and apart.max() < 0.4 * spacing
        and np.abs(orbit.multipliers - 1).max() > 0.05
    )


def _crossings(start: Experiment, section: Section, after: float, end: float) -> Columns:
    run = Run(start)
    blocks = [run.sample([])]
    with suppress(*FAILURES):
        blocks.extend(crossings(run, section, end))
    is_after = np.concatenate([block["t"] for block in blocks]) > after
    return {
        name: np.concatenate([block[name] for block in blocks])[is_after] for name in run.columns
    }
