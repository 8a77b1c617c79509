"""A folder of experiments, as the slides of a lecture."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pendula.errors import ForeignFile, InputError
from pendula.experiment.file_contents import MAX_TEXT_BYTES
from pendula.files.sources import open_file

SUFFIXES = (".toml", ".png", ".svg", ".pdf", ".mp4", ".gif")
MOST_FILES = 500  # of those kinds


class Slides(NamedTuple):
    folder: Path
    paths: list[Path]
    faults: list[str]  # for each broken file, its name and what is wrong


def read_folder(folder: Path, progress: Callable[[float], None] = lambda share: None) -> Slides:
    """Those that open, in order of their names. Raises InputError if there are none."""
    slides = Slides(folder.resolve(), [], [])
    for number, path in enumerate(candidates := _candidates(folder)):
        progress(number / len(candidates))
        try:
            open_file(path)
            slides.paths.append(slides.folder / path.name)
        except InputError as error:
            if not _is_foreign(path, error):
                slides.faults.append(
                    str(error).replace(str(path), path.name).partition(" Choose from:")[0]
                )
    if not slides.paths:
        advice = (
            slides.faults[0] if slides.faults else "Save some there, or pictures or films of them."
        )
        raise InputError(
            f"The folder {folder} holds no experiment{' that opens' * bool(slides.faults)}. {advice}"
        )
    return slides


def _candidates(folder: Path) -> list[Path]:
    try:
        named = [
            each
            for each in folder.iterdir()
            if each.suffix.lower() in SUFFIXES and each.name[0] != "."
        ]
        files = [each for each in named if each.is_file()]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    if len(files) > MOST_FILES:
        raise InputError(
            f"The folder {folder} has {len(files):,} files to open, and the limit is {MOST_FILES}."
        )
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """2 comes before 10."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _is_foreign(path: Path, error: InputError) -> bool:
    """Whether it is another program's file, and not one of ours that is broken."""
    if path.suffix.lower() != ".toml":
        return isinstance(error, ForeignFile)
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        return not tomllib.loads(file.read(MAX_TEXT_BYTES).decode()).keys() & {
            "format",
            "scene",
            "system",
            "values",
        }
    return False
