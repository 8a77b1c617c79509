"""The gate that every output passes, from the commands, the window and Python.

It refuses a name whose suffix promises another kind of file, a file that the work reads, and a place that cannot be
written. `writing` is the only way to a file. Ask `check_output` first wherever long work comes before it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeAlias

from pendula.errors import InputError, is_unicode
from pendula.files.replacing import check_writable, is_stream, replacing

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

Work: TypeAlias = (
    "Experiment | Path | None"  # what an output is made from: an experiment, or a recording's file
)

PLAIN_TEXT = (".txt", ".dat", ".out", ".log")


class Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    is_text: bool = False
    holds_experiment: bool = False

    def is_promised_by(self, path: Path) -> bool:
        return path.suffix.lower() in self.suffixes


TABLE = Kind("a table", (".csv",), is_text=True)
EXPERIMENT = Kind("an experiment", (".toml",), is_text=True, holds_experiment=True)
PICTURE = Kind("a picture", (".png",), holds_experiment=True)
FIGURE = Kind("a figure", (".png", ".svg", ".pdf"), holds_experiment=True)
FILM = Kind("a film", (".mp4", ".gif"), holds_experiment=True)
MODEL = Kind("a model", (".glb",))
ARRAY = Kind("an array", (".npy",))


def check_output(path: Path, kinds: Sequence[Kind], work: Work) -> Kind:
    """Which of these kinds the name asks for. Raises InputError if that file must not or cannot be written."""
    check_writable(path)
    kind = _kind_for(path, kinds)
    for role, file in _protected(work, path, kind).items():
        if _is_same_file(path, file):
            raise InputError(
                f"Cannot write {path}: it is the {role}, which would be lost. Choose another name."
            )
    if kind.holds_experiment and work and not isinstance(work, Path):
        _check_storable(work.fit.data if kind is EXPERIMENT else Path(work.fit.data).name)
    return kind


def writing(
    path: Path, kind: Kind, work: Work, overwrite: bool = True
) -> AbstractContextManager[BinaryIO]:
    """An open file, which takes the name only once it is whole."""
    check_output(path, [kind], work)
    return replacing(path, overwrite)


def _kind_for(path: Path, kinds: Sequence[Kind]) -> Kind:
    for kind in kinds:
        if kind.is_promised_by(path):
            return kind
    for kind in kinds:
        if kind.is_text and _suits_any_text(path):
            return kind
    names = " or ".join(kind.name for kind in kinds)
    suffixes = " or ".join(suffix for kind in kinds for suffix in kind.suffixes)
    raise InputError(f"Cannot write {names} as {path}: its name must end in {suffixes}.")


def _suits_any_text(path: Path) -> bool:
    """The end of a name such as length-0.5 is no suffix."""
    suffix = path.suffix.lower()
    has_suffix = any(letter.isalpha() for letter in suffix)
    return not has_suffix or suffix in PLAIN_TEXT or is_stream(path)


def _protected(work: Work, path: Path, kind: Kind) -> dict[str, Path]:
    """The files that the work reads, by what they are to it."""
    if work is None:
        return {}
    if isinstance(work, Path):
        return {"recording": work}
    files = {}
    if work.fit.data:
        files["recording"] = Path(work.fit.data)
    if work.controller and work.controller.path:
        files["controller"] = work.controller.path
    if source := work.origin.path:
        is_saved_again = kind.holds_experiment and source.suffix.lower() == path.suffix.lower()
        if not is_saved_again:
            files["source"] = source
    return files


def _check_storable(recording: str) -> None:
    if not is_unicode(recording):
        raise InputError(
            f"The recording's name, {recording!a}, is not valid Unicode, and cannot be stored. Rename it."
        )


def _is_same_file(first: Path, second: Path) -> bool:
    """Under any name: through a link, or in other letters where the disk ignores their case."""
    return os.path.isfile(first) and os.path.isfile(second) and first.samefile(second)  # noqa: PTH113, as Path's raises for a long name
