"""`pendula orbit`."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pendula.cli.options import (
    Assignments,
    Json,
    Source,
    Text,
    experiment_from,
    option,
    output_option,
)
from pendula.errors import listed

Row = tuple[str, str]  # a label and its text


def orbit(
    source: Source,
    period: Annotated[
        str, option("--period", "T", "A guess, or a whole number of the drive's periods.")
    ],
    over: Annotated[
        Text, option("--over", "NAME=A:B", "Follow it over a parameter, to its bifurcations.")
    ] = None,
    assignments: Assignments = None,
    as_json: Json = False,
    output: Annotated[Path | None, output_option("A .toml that starts on it.")] = None,
) -> None:
    """Find the periodic orbit near the start, with its Floquet multipliers."""
    from pendula.api import Lab
    from pendula.files.output import EXPERIMENT, check_output

    experiment = experiment_from(source, assignments)
    if output:
        check_output(output, [EXPERIMENT], experiment)
    summary = Lab(experiment).orbit(period, over)
    on_orbit = summary.pop("lab")
    if output:
        on_orbit.save(output)
    if as_json:
        print(json.dumps(summary))
        return
    rows = _orbit_rows(summary)
    if "over" in summary:
        place = ("at", f"{summary['over']} = {summary['value']:z.9g}")
        rows = [place, *rows, *_branch_rows(summary)]
    for label, text in rows:
        print(f"{label}:".ljust(15) + text)


def _orbit_rows(summary: dict[str, Any]) -> list[Row]:
    """Describe the orbit itself. A conjugate pair of multipliers is written once.

    `summary` is what `Lab.orbit` gives. Each row is a label and its text.
    """
    multipliers = []
    for real, imaginary in summary["multipliers"]:
        if imaginary > 0:
            multipliers.append(f"{real:z.6g} ± {imaginary:.6g}i")
        elif imaginary == 0:
            multipliers.append(f"{real:z.6g}")
    return [
        ("period", f"{summary['period']:.10g} s"),
        ("start", ", ".join(f"{name} = {value:z.10g}" for name, value in summary["start"].items())),
        ("multipliers", ", ".join(multipliers) or "none"),
        ("stability", summary["stability"]),
        ("residual", f"{summary['residual']:.1e}"),
    ]


def _branch_rows(summary: dict[str, Any]) -> list[Row]:
    """Describe how the orbit was followed over the parameter, and the bifurcations on the way.

    `summary` is what `Lab.orbit` gives with `over`. A successor is a stable orbit that takes over
    from this one, and its row says where it loses its own stability.
    """

    def described(point: dict[str, Any]) -> str:
        place = f"{summary['over']} = {point['value']:z.8g}"
        return f"{point['kind']} at {place}, period {point['period']:.7g} s"

    bifurcations = summary["bifurcations"]
    values = [point["value"] for point in summary["branch"]]
    folds = [point["value"] for point in bifurcations if point["kind"] == "fold"]
    rows = [("followed", f"{_route(values, folds)}, through {len(values)} orbits")]
    rows += [("bifurcation", described(point)) for point in bifurcations]
    if not bifurcations:
        rows.append(("bifurcation", "none"))
    rows += [("its successor", described(point)) for point in summary["successors"]]
    return rows


def _route(values: list[float], folds: list[float]) -> str:
    """Say where the parameter went along a branch, as in "from 1 up to 3 and down to 2".

    `values` has the parameter at each orbit that was found, in order, and `folds` has it at each
    fold, where the branch turns back.
    """
    corners = _corners(values, folds)
    if len(corners) < 3:
        return f"from {values[0]:z.7g} to {values[-1]:z.7g}"
    legs = []
    for start, end in pairwise(corners):
        direction = "up" if end > start else "down"
        legs.append(f"{direction} to {end:z.7g}")
    return f"from {values[0]:z.7g} {listed(legs)}"


def _corners(values: list[float], folds: list[float]) -> list[float]:
    """Give the first and last of the parameter's values, and those at which it turns back.

    `values` has the parameter at each orbit along a branch, in order. `folds` has the exact values
    at which the branch turns back, and each is used in place of the orbit next to it.
    """
    corners = [values[0]]
    rounding = 1e-7 * (max(values) - min(values))
    for previous, value in pairwise(values):
        has_direction = len(corners) > 1
        change = value - corners[-1]
        if has_direction and change * (corners[-1] - corners[-2]) > 0:
            corners[-1] = value  # it goes on the same way
        elif abs(change) > rounding:
            if has_direction:
                # The true turning point is the fold, which lies within a step beyond the orbits.
                beyond = [fold for fold in folds if 0 <= (previous - fold) / (value - previous) < 1]
                if beyond:
                    corners[-1] = beyond[0]
            corners.append(value)
    return corners
