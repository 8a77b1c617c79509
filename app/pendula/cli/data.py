import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pendula.cli.shared import Encoding, Json, table_file
from pendula.errors import notice
from pendula.progress import progress_bar

if TYPE_CHECKING:
    from pendula.recordings.recording import Recording


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording: text, a workbook, a zip or a .trk.")
    ],
    encoding: Encoding = None,
    as_json: Json = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write it as plain CSV.")
    ] = None,
) -> None:
    """Show what a recording holds."""
    from pendula.files.output import TABLE, check_output
    from pendula.files.tables import write_recording
    from pendula.recordings.reading import read_recording

    if output:
        check_output(output, [TABLE], file)
    with progress_bar("Reading") as progress:
        recording = read_recording(file, progress, encoding or "")
    notice(*recording.notices)
    if output:
        with table_file(output, file) as opened:
            write_recording(opened, recording)
    if as_json:
        columns = [{"name": each.name, "unit": each.unit} for each in recording.columns]
        print(json.dumps({"rows": recording.rows, "columns": columns, "runs": recording.runs}))
    elif not output:
        _show(recording)


def _show(recording: "Recording") -> None:
    import numpy as np

    lines = [["", "column", "unit", "numbers", "least", "greatest"]]
    for number, each in enumerate(recording.columns, 1):
        known = each.values[np.isfinite(each.values)]
        ends = [f"{known.min():.10g}", f"{known.max():.10g}"] if len(known) else ["", ""]
        lines.append([str(number), each.name, each.unit, f"{len(known):,}", *ends])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"{recording.rows:,} row{'s' * (recording.rows != 1)}")
    for line in lines:
        print(
            "  ".join(
                f"{cell:{side}{width}}"
                for cell, side, width in zip(line, "><<>>>", widths, strict=True)
            ).rstrip()
        )
    if runs := recording.runs:
        print(
            f"Runs, for --run: {', '.join(runs if len(runs) < 13 else [*runs[:3], '...', runs[-1]])}"
        )
