"""The `pendula` command. Each module here is one command, and imports the engine only when it runs."""

import errno
import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.metadata import version
from typing import Any

import typer

from pendula.cli import (
    bifurcation,
    data,
    doctor,
    equations,
    fit,
    linearize,
    listing,
    lyapunov,
    map,
    orbit,
    record,
    run,
    section,
    shot,
    window,
)
from pendula.cli.flags import as_flag
from pendula.errors import InputError, PendulaError, PendulaWarning, spelled, unknown

COMMANDS: dict[str, Callable[..., None]] = {
    "open": window.command,
    "list": listing.command,
    "doctor": doctor.command,
    "run": run.command,
    "shot": shot.command,
    "map": map.command,
    "record": record.command,
    "lyapunov": lyapunov.command,
    "section": section.command,
    "bifurcation": bifurcation.command,
    "orbit": orbit.command,
    "linearize": linearize.command,
    "equations": equations.command,
    "data": data.command,
    "fit": fit.command,
}

HELP = """A 3D mechanics lab. `pendula [SOURCE]` opens the window, and `pendula FOLDER` a lecture.

SOURCE is a scene's name, scene:preset, an experiment file, or a picture or film that Pendula saved."""


def _with_command(arguments: list[str]) -> list[str]:
    """`open` may be left out."""
    first = arguments[0] if arguments else ""
    if first in (*COMMANDS, "--help", "-h"):
        return arguments
    if get_close_matches(first, COMMANDS, cutoff=0.7) and not os.path.lexists(first):
        raise unknown("command", first, COMMANDS)
    return ["open", *arguments]


@contextmanager
def _plain_notices() -> Iterator[None]:
    with warnings.catch_warnings(action="default", category=PendulaWarning):
        show = warnings.showwarning

        def show_plainly(
            message: Warning | str, category: type[Warning], *place: Any, **more: Any
        ) -> None:
            if category is PendulaWarning:
                print(spelled(message, as_flag), file=sys.stderr)
            else:
                show(message, category, *place, **more)

        warnings.showwarning = show_plainly
        yield


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 for bad input, and 1 for work that could not be finished."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments == ["--version"]:
        print(f"pendula {version('pendula')}")
        return
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # not every console has θ
    gc.set_threshold(
        20_000
    )  # imports and derivations make many lasting objects, which it would search again and again
    logging.basicConfig(format="%(message)s")

    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(
        help=HELP,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings=settings,
    )
    for name, command in COMMANDS.items():
        app.command(name)(command)
    try:
        with _plain_notices():
            app(_with_command(arguments), prog_name="pendula")
    except PendulaError as error:
        print(f"pendula: {spelled(error, as_flag)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("pendula: There is not enough memory for that.")
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would fail again, flushing at exit
        is_closed_pipe = (
            os.name == "nt" and error.errno == errno.EINVAL and not error.filename
        )  # as after `| head`
        sys.exit(1 if is_closed_pipe else f"pendula: {error}")
