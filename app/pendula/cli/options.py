"""The flags that several commands have, and how flags become an experiment."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from pendula.errors import InputError, Setting, quoted

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

# Where a flag is not simply the name of Python's argument.
_FLAGS = {"begin": "--from", "end": "--to"}

# A flag's value stays text here, so that one reader checks it for commands, files and the window.
Text = str | None

_ASSIGNMENT = re.compile(r"([^=[]*(?:\[[^]]*\][^=]*)?)=(.*)", re.DOTALL)  # x[i=1..3]=0 too


def as_flag(setting: Setting) -> str:
    """Spell a `setting` that a message names as it is typed in a shell."""
    flag = _FLAGS.get(setting.name, "--" + setting.name.replace("_", "-"))
    if setting.example:
        return f"{flag} {shlex.quote(setting.example)}"
    return flag


def option(name: str, metavar: str, help: str) -> Any:
    """Declare a flag that takes a value.

    Args:
        name: The flag, such as "--time".
        metavar: What stands for its value in the help.
        help: Its line of help, which gives any default.
    """
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    """Declare a flag that takes no value.

    Args:
        name: The flag, or a pair such as "--plots/--no-plots".
        help: Its line of help.
    """
    return typer.Option(name, help=help, show_default=False)


def output_option(help: str) -> Any:
    """Declare -o, with its line of `help`."""
    return typer.Option("-o", "--output", metavar="FILE", help=help)


Source = Annotated[str, typer.Argument(metavar="SOURCE", help="A scene, scene:preset, or a file.")]
Assignments = Annotated[
    list[str] | None, option("--set", "NAME=VALUE", "Change a value or a setting. May repeat.")
]
Output = Annotated[Path, output_option("The file to write.")]
TableOutput = Annotated[Path | None, output_option("Else standard output.")]
Stats = Annotated[bool, switch("--stats", "Print one line of JSON last. Needs -o.")]
Json = Annotated[bool, switch("--json", "Print JSON.")]
ControllerFile = Annotated[
    Path | None, option("--controller", "FILE", "Run the function `control` in a Python file.")
]
XAxis = Annotated[
    Text, option("--x", "NAME=A:B", "Across the map: a coordinate, rate or parameter.")
]
YAxis = Annotated[Text, option("--y", "NAME=A:B", "The same, upwards.")]
Width = Annotated[Text, option("--width", "LENGTH", "A figure's width on paper, such as 86mm.")]
FontSize = Annotated[Text, option("--font-size", "POINTS", "A figure's type: 8, on paper.")]


def experiment_from(
    source: str,
    assignments: list[str] | None,
    controller: Path | None = None,
    **tables: Mapping[str, object],
) -> "Experiment":
    """Open a command's source, and change it as the flags say.

    Args:
        source: A scene, scene:preset, or a file.
        assignments: Each `--set`, as "NAME=VALUE" or "TABLE.NAME=VALUE".
        controller: The file of `--controller`.
        **tables: The settings that have flags of their own, by table. These override `--set`. A
            flag that was not given is None, and changes nothing.
    """
    from pendula.experiment.revision import controlled
    from pendula.experiment.settings import SETTINGS
    from pendula.files.sources import open_experiment

    values = {}
    settings: dict[str, dict[str, object]] = {table: {} for table in SETTINGS}
    for assignment in assignments or ():
        found = _ASSIGNMENT.fullmatch(assignment)
        if not found:
            raise InputError(f"--set takes NAME=VALUE, not {quoted(assignment)}.")
        name, value = found.groups()
        table, _, setting = name.strip().partition(".")
        if table in SETTINGS and setting:
            settings[table][setting] = value
        else:
            values[name.strip()] = value
    for table, flags in tables.items():
        settings[table] |= {name: flag for name, flag in flags.items() if flag is not None}

    experiment = open_experiment(source, values, settings)
    if controller:
        return controlled(experiment, controller)
    return experiment


@contextmanager
def table_file(output: Path | None, experiment: "Experiment") -> Iterator[BinaryIO]:
    """Open the place where a table goes.

    Args:
        output: The file, or None for standard output.
        experiment: What the table is made from, whose own files must not be replaced.
    """
    from pendula.files.output import TABLE, writing

    if output:
        with writing(output, TABLE, experiment) as file:
            yield file
            file.flush()
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
