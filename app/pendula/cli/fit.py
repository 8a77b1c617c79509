import json
import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pendula.cli.shared import Assignments, Encoding, Json, Source, experiment_from, option
from pendula.errors import InputError, notice
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment
    from pendula.fitting.fit import Fit


def command(
    source: Source,
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The recording, unless SOURCE names one.")
    ] = None,
    match: Annotated[
        list[str] | None, option("--match", "COLUMN=FORMULA", "What it measures. May repeat.")
    ] = None,
    free: Annotated[
        list[str] | None, option("--free", "NAME,...", "The values to fit, besides the start.")
    ] = None,
    time_column: Annotated[
        str | None, option("--time-column", "COLUMN", "Else the one that says so.")
    ] = None,
    rate: Annotated[
        str | None, option("--rate", "HZ", "Rows a second, if it has no times.")
    ] = None,
    begin: Annotated[
        str | None, option("--from", "T", "The first time to use, on the recording's clock.")
    ] = None,
    end: Annotated[str | None, option("--to", "T", "The last.")] = None,
    run: Annotated[str | None, option("--run", "RUN", "Which run, if it has several.")] = None,
    encoding: Encoding = None,
    assignments: Assignments = None,
    as_json: Json = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="A .toml, or a figure.")
    ] = None,
) -> None:
    """Fit a system's values and start to a recording, with their uncertainties."""
    from pendula.files.linked_files import with_recording_at
    from pendula.files.output import EXPERIMENT, FIGURE, check_output
    from pendula.files.sources import save_experiment
    from pendula.fitting.fit import fit
    from pendula.recordings.latest import recording_at
    from pendula.recordings.reading import read_recording

    flags: dict[str, object] = {
        "match": match or None,
        "free": ",".join(free) if free else None,
        "time_column": time_column,
        "rate": rate,
        "begin": begin,
        "end": end,
        "run": run,
        "encoding": encoding,
    }
    experiment = _experiment(source, assignments or [], flags)
    if not (file or experiment.fit.data):
        raise InputError(
            "Name the recording after the source, as in: pendula fit pendulum swing.csv"
        )
    path = file or Path(experiment.fit.data)
    if output:
        for work in (
            experiment,
            with_recording_at(experiment, path),
        ):  # the source may name another recording
            check_output(output, [EXPERIMENT, FIGURE], work)
    with progress_bar("Fitting") as progress:
        read = read_recording if file else recording_at
        recording = read(path, encoding=experiment.fit.encoding)
        notice(*recording.notices)
        found = fit(experiment, recording, progress)
    notice(*found.notices)
    if as_json:
        known = {
            name: None if each == math.inf else each for name, each in found.uncertainty.items()
        }
        print(json.dumps(found.summary() | {"uncertainty": known}))
    else:
        _report(found)
    if output and FIGURE.is_promised_by(output):
        from pendula.export.figures import save_fit

        save_fit(output, found.experiment, found.traces, found.origin)
    elif output:
        save_experiment(output, found.experiment)


def _experiment(source: str, assignments: list[str], flags: dict[str, object]) -> "Experiment":
    """`--set` reaches the measurement's own values too, which only the model and the formulas together tell apart."""
    from pendula.experiment.revision import revised
    from pendula.fitting.measurement import own_names

    pairs = [each.partition("=")[::2] for each in assignments]
    given = {name.strip(): value for name, value in pairs}
    with warnings.catch_warnings(action="ignore"):
        plain = experiment_from(source, [], fit=flags)
        maybe_own = own_names(plain, given)
        model = experiment_from(
            source, _without(assignments, maybe_own), fit=flags
        )  # `links` brings more names
    own = own_names(model, maybe_own)
    experiment = experiment_from(source, _without(assignments, own), fit=flags)
    return revised(
        experiment, fit={"values": {**experiment.fit.values, **{name: given[name] for name in own}}}
    )


def _without(assignments: list[str], names: list[str]) -> list[str]:
    return [each for each in assignments if each.partition("=")[0].strip() not in names]


def _report(found: "Fit") -> None:
    rows = [
        (name, error if error.isalpha() else f"{value} ± {error} {unit}")
        for name, value, error, unit in found.table()
    ]
    if found.assumed:
        rows.append(
            ("assumed", ", ".join(f"{name} = {value:g}" for name, value in found.assumed.items()))
        )
    start = ", ".join(f"{name} = {value:.6g}" for name, value in found.start.items())
    rows.append(("start", f"{start}, at t = {found.origin:.10g} s"))
    for trace in found.traces:
        channel, degrees = trace.channel, f"rad ({math.degrees(trace.rms):.3g}°)"
        rows.append(
            (
                "rms",
                f"{trace.rms:.3g} {degrees if channel.is_angle else channel.unit} in {channel.name!r}",
            )
        )
    width = min(max(len(name) for name, _ in rows), 24)
    for name, text in rows:
        print(f"{name + ':':<{width + 1}} {' '.join(text.split())}")
