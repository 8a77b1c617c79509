"""What the commands have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from pendula.errors import InputError, quoted

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment
    from pendula.files.output import Work


def option(name: str, metavar: str, help: str) -> Any:
    """Values stay text here, so that one reader checks them for the command line, files and the window."""
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A scene, scene:preset, or a file.")]
Assignments = Annotated[
    list[str] | None, option("--set", "NAME=VALUE", "Change a value or a setting. May repeat.")
]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The file to write.")]
TableOutput = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Else standard output.")
]
Stats = Annotated[bool, typer.Option("--stats", help="Print one line of JSON last. Needs -o.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ControllerFile = Annotated[
    Path | None, option("--controller", "FILE", "Run the function `control` in a Python file.")
]
XAxis = Annotated[
    str | None, option("--x", "NAME=A:B", "Across the map: a coordinate, rate or parameter.")
]
YAxis = Annotated[str | None, option("--y", "NAME=A:B", "The same, upwards.")]
At = Annotated[
    str | None, option("--at", "NAME=VALUE", "Where NAME rises through VALUE, or t=PERIOD.")
]
Plots = Annotated[
    bool | None,
    typer.Option(
        "--plots/--no-plots", help="The plots and a clock, beside the scene.", show_default=False
    ),
]
Encoding = Annotated[
    str | None, option("--encoding", "NAME", "The code page of a file that is not Unicode.")
]
Caption = Annotated[str | None, option("--caption", "TEXT", "Words below the scene.")]


def experiment_from(
    source: str,
    assignments: list[str] | None,
    controller: Path | None = None,
    **tables: dict[str, object],
) -> "Experiment":
    """Flags that were not given are None, and leave the experiment's settings alone."""
    from pendula.api import opened
    from pendula.experiment.revision import controlled
    from pendula.experiment.settings import SETTINGS

    values, settings = {}, {table: dict[str, object]() for table in SETTINGS}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {quoted(assignment)}.")
        table, _, setting = name.strip().partition(".")
        if table in SETTINGS and setting:
            settings[table][setting] = value
        else:
            values[name.strip()] = value
    for table, flags in tables.items():
        settings[table] |= {name: each for name, each in flags.items() if each is not None}
    experiment = opened(source, values, **settings)
    return controlled(experiment, controller) if controller else experiment


@contextmanager
def table_file(output: Path | None, work: "Work") -> Iterator[BinaryIO]:
    from pendula.files.output import TABLE, writing

    with writing(output, TABLE, work) if output else nullcontext(sys.stdout.buffer) as file:
        yield file
        file.flush()
