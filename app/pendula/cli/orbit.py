import json
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from pendula.cli.shared import Assignments, Json, Source, experiment_from, option
from pendula.errors import listed, notice
from pendula.progress import progress_bar


def command(
    source: Source,
    period: Annotated[
        str, option("--period", "T", "A guess, or a whole number of the drive's periods.")
    ],
    over: Annotated[
        str | None, option("--over", "NAME=A:B", "Follow it over a parameter, to its bifurcations.")
    ] = None,
    assignments: Assignments = None,
    as_json: Json = False,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="A .toml that starts on it."),
    ] = None,
) -> None:
    """Find the periodic orbit near the start, with its Floquet multipliers."""
    from pendula.analysis.periodic.result import periodic_orbit
    from pendula.files.output import EXPERIMENT, check_output
    from pendula.files.sources import save_experiment

    experiment = experiment_from(source, assignments)
    if output:
        check_output(output, [EXPERIMENT], experiment)
    with progress_bar("Searching") as progress:
        found = periodic_orbit(experiment, period, over, progress)
    if output:
        save_experiment(output, found.experiment)
    notice(*found.notices)
    print(json.dumps(found.summary) if as_json else _plainly(found.summary))


def _plainly(summary: dict[str, Any]) -> str:
    pairs = [(real, imag) for real, imag in summary["multipliers"] if imag >= 0]
    multipliers = ", ".join(
        f"{real:z.6g} ± {imag:.6g}i" if imag else f"{real:z.6g}" for real, imag in pairs
    )
    lines = [("at", f"{summary['over']} = {summary['value']:z.9g}")] if "over" in summary else []
    lines += [
        ("period", f"{summary['period']:.10g} s"),
        ("start", ", ".join(f"{name} = {value:z.10g}" for name, value in summary["start"].items())),
        ("multipliers", multipliers or "none"),
        ("stability", summary["stability"]),
        ("residual", f"{summary['residual']:.1e}"),
    ]
    if "over" in summary:

        def texts(key: str) -> list[str]:
            return [
                f"{x['kind']} at {summary['over']} = {x['value']:z.8g}, period {x['period']:.7g} s"
                for x in summary[key]
            ]

        values = [each["value"] for each in summary["branch"]]
        folds = [each["value"] for each in summary["bifurcations"] if each["kind"] == "fold"]
        lines += [("followed", f"{_route(values, folds)}, through {len(values)} orbits")]
        lines += [("bifurcation", text) for text in texts("bifurcations") or ["none"]]
        lines += [("its successor", text) for text in texts("successors")]
    return "\n".join(f"{name + ':':<15}{text}" for name, text in lines)


def _route(values: list[float], folds: list[float]) -> str:
    """The ends of a branch, and each value at which it turns back."""
    corners, rounding = values[:1], 1e-7 * (max(values) - min(values))
    for last, value in pairwise(values):
        if len(corners) > 1 and (value - corners[-1]) * (corners[-1] - corners[-2]) > 0:
            corners[-1] = value
        elif abs(value - corners[-1]) > rounding:
            # A fold lies a little beyond the orbits on either side of it.
            if len(corners) > 1 and (
                near := [x for x in folds if 0 <= (last - x) / (value - last) < 1]
            ):
                corners[-1] = near[0]
            corners.append(value)
    if len(corners) < 3:
        return f"from {values[0]:z.7g} to {values[-1]:z.7g}"
    legs = [f"{'up' if end > start else 'down'} to {end:z.7g}" for start, end in pairwise(corners)]
    return f"from {values[0]:z.7g} {listed(legs)}"
