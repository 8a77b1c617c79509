"""`pendula data` and `pendula fit`, the commands for measured data."""

import json
import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pendula.cli.options import (
    Assignments,
    FontSize,
    Json,
    Source,
    Text,
    Width,
    experiment_from,
    option,
    output_option,
)
from pendula.errors import InputError

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment
    from pendula.fitting.fit import Fit
    from pendula.recordings.recording import Recording

MAX_LISTED_RUNS = 12
MAX_LABEL_WIDTH = 24  # characters

Encoding = Annotated[
    Text, option("--encoding", "NAME", "The code page of a file that is not Unicode.")
]


def data(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording: text, a workbook, a zip or a .trk.")
    ],
    encoding: Encoding = None,
    as_json: Json = False,
    output: Annotated[Path | None, output_option("Write it as plain CSV.")] = None,
) -> None:
    """Show what a recording holds."""
    from pendula.files.output import TABLE, check_output, writing
    from pendula.files.tables import write_recording
    from pendula.recordings.reading import read_and_report

    if output:
        check_output(output, [TABLE], file)
    recording = read_and_report(file, encoding)
    if output:
        with writing(output, TABLE, file) as table:
            write_recording(table, recording)
    if as_json:
        columns = [{"name": column.name, "unit": column.unit} for column in recording.columns]
        print(json.dumps({"rows": recording.rows, "columns": columns, "runs": recording.runs}))
    elif not output:
        _print_recording(recording)


def _print_recording(recording: "Recording") -> None:
    """Print a line for each column, with its unit and range, and then any runs."""
    import numpy as np

    table = [["", "column", "unit", "numbers", "least", "greatest"]]
    for number, column in enumerate(recording.columns, 1):
        finite = column.values[np.isfinite(column.values)]
        extremes = ["", ""]
        if len(finite):
            extremes = [f"{finite.min():.10g}", f"{finite.max():.10g}"]
        table.append([str(number), column.name, column.unit, f"{len(finite):,}", *extremes])

    print("1 row" if recording.rows == 1 else f"{recording.rows:,} rows")
    alignments = "><<>>>"  # words to the left, and numbers to the right
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    for row in table:
        cells = zip(row, alignments, widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())

    runs = list(recording.runs)
    if len(runs) > MAX_LISTED_RUNS:
        runs = [*runs[:3], "...", runs[-1]]
    if runs:
        print(f"Runs, for --run: {', '.join(runs)}")


def fit(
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
        Text, option("--time-column", "COLUMN", "Else the one that says so.")
    ] = None,
    rate: Annotated[Text, option("--rate", "HZ", "Rows a second, if it has no times.")] = None,
    begin: Annotated[
        Text, option("--from", "T", "The first time to use, on the recording's clock.")
    ] = None,
    end: Annotated[Text, option("--to", "T", "The last.")] = None,
    run: Annotated[Text, option("--run", "RUN", "Which run, if it has several.")] = None,
    encoding: Encoding = None,
    width: Width = None,
    font_size: FontSize = None,
    assignments: Assignments = None,
    as_json: Json = False,
    output: Annotated[Path | None, output_option("A .toml, or a figure.")] = None,
) -> None:
    """Fit a system's values and start to a recording, with their uncertainties."""
    from pendula.api.recordings import free_setting, run_fit
    from pendula.experiment.paper import notice_no_figure
    from pendula.experiment.revision import revised
    from pendula.files.linked_files import with_recording_at
    from pendula.files.output import EXPERIMENT, FIGURE, check_output
    from pendula.recordings.latest import recording_at
    from pendula.recordings.reading import read_recording

    settings = {
        "match": match or None,
        "free": free_setting(free or None),
        "time_column": time_column,
        "rate": rate,
        "begin": begin,
        "end": end,
        "run": run,
        "encoding": encoding,
    }
    experiment = _experiment_to_fit(source, assignments or [], settings)
    figure = {"width": width, "font_size": font_size}
    experiment = revised(experiment, figure=figure)
    if not output:  # a .toml keeps them
        notice_no_figure(**figure)
    if not (file or experiment.fit.data):
        raise InputError(
            "Name the recording after the source, as in: pendula fit pendulum swing.csv"
        )
    path = file or Path(experiment.fit.data)
    if output:
        # The source may name another recording than FILE, and neither may be replaced.
        check_output(output, [EXPERIMENT, FIGURE], experiment)
        check_output(output, [EXPERIMENT, FIGURE], with_recording_at(experiment, path))

    # `recording_at` reuses the source's own recording if that has been read already.
    read = read_recording if file else recording_at
    result = run_fit(experiment, lambda: read(path, encoding=experiment.fit.encoding))
    if as_json:
        _print_fit_as_json(result)
    else:
        _print_fit(result)
    if output:
        _save_fit(output, result)


def _experiment_to_fit(
    source: str, assignments: list[str], settings: Mapping[str, object]
) -> "Experiment":
    """Open the source, sharing `--set` between the model and the measurement.

    A name in a match that the model lacks, such as a sensor's offset, is the measurement's own.
    But `--set links=3` gives the model more names, so they are sorted out in two passes.

    Args:
        source: A scene, scene:preset, or a file.
        assignments: Each `--set`, as "NAME=VALUE". One for the measurement becomes a first
            guess.
        settings: The flags of the [fit] table. A match says which formula a column measures.
    """
    from pendula.experiment.revision import revised
    from pendula.fitting.measured.measurement import own_names

    given = {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        given[name.strip()] = value

    with warnings.catch_warnings(action="ignore"):  # the last opening gives the notices
        unchanged = experiment_from(source, [], fit=settings)
        candidates = own_names(unchanged, given)
        model = experiment_from(source, _without(assignments, candidates), fit=settings)
    own = own_names(model, candidates)
    experiment = experiment_from(source, _without(assignments, own), fit=settings)
    guesses = {name: given[name] for name in own}
    return revised(experiment, fit={"values": {**experiment.fit.values, **guesses}})


def _without(assignments: list[str], names: list[str]) -> list[str]:
    """Leave out each "NAME=VALUE" that sets one of these names."""
    return [text for text in assignments if text.partition("=")[0].strip() not in names]


def _print_fit_as_json(result: "Fit") -> None:
    """Print the summary, with null for an infinite uncertainty, as JSON has no infinity."""
    uncertainty = {
        name: None if deviation == math.inf else deviation
        for name, deviation in result.uncertainty.items()
    }
    print(json.dumps(result.summary() | {"uncertainty": uncertainty}))


def _print_fit(result: "Fit") -> None:
    """Print the fitted values, what was assumed, the start, and each column's residual."""
    rows = []
    for name, value, uncertainty, unit in result.table():
        if uncertainty.isalpha():  # the word "undetermined"
            rows.append((name, uncertainty))
        else:
            rows.append((name, f"{value} ± {uncertainty} {unit}"))
    if result.assumed:
        assumed = ", ".join(f"{name} = {value:g}" for name, value in result.assumed.items())
        rows.append(("assumed", assumed))
    start = ", ".join(f"{name} = {value:.6g}" for name, value in result.start.items())
    rows.append(("start", f"{start}, at t = {result.origin:.10g} s"))
    for trace in result.traces:
        unit = trace.channel.unit
        if trace.channel.is_angle:
            unit = f"rad ({math.degrees(trace.rms):.3g}°)"
        rows.append(("rms", f"{trace.rms:.3g} {unit} in {trace.channel.name!r}"))

    width = min(max(len(name) for name, _ in rows), MAX_LABEL_WIDTH)
    for name, text in rows:
        print(f"{name}:".ljust(width + 1), *text.split())


def _save_fit(output: Path, result: "Fit") -> None:
    """Write the fit's figure or its experiment, whichever the file's name asks for."""
    from pendula.files.output import FIGURE
    from pendula.files.sources import save_experiment

    if FIGURE.is_promised_by(output):
        from pendula.export.figures import save_fit

        save_fit(output, result.experiment, result.traces, result.origin)
    else:
        save_experiment(output, result.experiment)
