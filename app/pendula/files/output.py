"""The gate that every output passes, from the commands, the window and Python.

It refuses a name whose suffix promises another kind of file, a file that the work reads, and a
place that cannot be written. `writing` is the only way to a file. Where long work comes before the
writing, call `check_output` first, so that a bad name is refused at once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeAlias

from pendula.errors import InputError, is_unicode
from pendula.files.replacing import check_writable, is_stream, replacing

if TYPE_CHECKING:
    from pendula.experiment.experiment import Experiment

# What an output is made from: an experiment, a recording's file, or neither.
OutputSource: TypeAlias = "Experiment | Path | None"

PLAIN_TEXT_SUFFIXES = (".txt", ".dat", ".out", ".log")


class OutputKind(NamedTuple):
    """A kind of file that Pendula writes.

    Attributes:
        name: What messages call it, such as "a table".
        suffixes: Those that ask for it, in lower case.
        is_text: Whether it may also take a name that promises no format, such as "a.txt" or "a".
        holds_experiment: Whether it can be opened again as its experiment.
    """

    name: str
    suffixes: tuple[str, ...]
    is_text: bool = False
    holds_experiment: bool = False

    def is_promised_by(self, path: Path) -> bool:
        """Say whether the suffix of `path` asks for this kind."""
        return path.suffix.lower() in self.suffixes


TABLE = OutputKind("a table", (".csv",), is_text=True)
EXPERIMENT = OutputKind("an experiment", (".toml",), is_text=True, holds_experiment=True)
PICTURE = OutputKind("a picture", (".png",), holds_experiment=True)
FIGURE = OutputKind("a figure", (".png", ".svg", ".pdf"), holds_experiment=True)
FILM = OutputKind("a film", (".mp4", ".gif"), holds_experiment=True)
PAGE = OutputKind("a page", (".html",), holds_experiment=True)
MODEL = OutputKind("a model", (".glb",), holds_experiment=True)
ARRAY = OutputKind("an array", (".npy",))


def check_output(path: Path, kinds: Sequence[OutputKind], work: OutputSource) -> OutputKind:
    """Check that a file may be written, and say which kind its name asks for.

    Args:
        path: The file.
        kinds: Those that the caller can write.
        work: What the output is made from. No file that this reads may be overwritten.

    Raises:
        InputError: If the file must not, or cannot, be written.
    """
    check_writable(path)
    kind = _kind_for(path, kinds)
    for role, protected in _protected_files(work, path, kind).items():
        if _is_same_file(path, protected):
            raise InputError(
                f"Cannot write {path}: it is the {role}, which would be lost. Choose another name."
            )
    if kind.holds_experiment and work and not isinstance(work, Path):
        _check_recording_name(work, kind)
    return kind


def writing(
    path: Path, kind: OutputKind, work: OutputSource, overwrite: bool = True
) -> AbstractContextManager[BinaryIO]:
    """Check an output, and open a file for it that takes its name only once it is whole.

    Args:
        path: The file.
        kind: What will be written.
        work: What that is made from. No file that this reads may be overwritten.
        overwrite: If False, a name that is taken raises FileExistsError when the block ends.
    """
    check_output(path, [kind], work)
    return replacing(path, overwrite)


def file_and_slide(source: Path) -> tuple[Path, int | None]:
    """Take apart a `source` that may name one slide of a lecture's page, as lecture.html#3 does."""
    match = re.fullmatch(r"(.+\.html)#([0-9]{1,9})", source.name, re.IGNORECASE | re.DOTALL)
    if match and not os.path.lexists(source):
        return source.with_name(match[1]), int(match[2])
    return source, None


def _kind_for(path: Path, kinds: Sequence[OutputKind]) -> OutputKind:
    """Choose the kind that the suffix asks for, or else the first that is text if text suits."""
    for kind in kinds:
        if kind.is_promised_by(path):
            return kind
    for kind in kinds:
        if kind.is_text and _suits_any_text(path):
            return kind
    names = " or ".join(kind.name for kind in kinds)
    suffixes = " or ".join(" or ".join(kind.suffixes) for kind in kinds)
    raise InputError(f"Cannot write {names} as {path}: its name must end in {suffixes}.")


def _suits_any_text(path: Path) -> bool:
    """Say whether a name promises no particular format."""
    suffix = path.suffix.lower()
    has_suffix = any(letter.isalpha() for letter in suffix)  # the end of "length-0.5" is none
    return not has_suffix or suffix in PLAIN_TEXT_SUFFIXES or is_stream(path)


def _protected_files(work: OutputSource, path: Path, kind: OutputKind) -> dict[str, Path]:
    """List the files that the work reads, each under what it is to the work.

    `work` is an experiment, a recording's file, or None. `path` and `kind` are those of the output,
    which may replace the experiment's own source only in the same format.
    """
    if work is None:
        return {}
    if isinstance(work, Path):
        return {"recording": work}
    files = {}
    if work.fit.data:
        files["recording"] = Path(work.fit.data)
    if work.controller and work.controller.path:
        files["controller"] = work.controller.path
    source = work.origin.path
    if source:
        # The source may be saved again in its own format, since it then still has the experiment.
        is_saved_again = kind.holds_experiment and source.suffix.lower() == path.suffix.lower()
        if not is_saved_again:
            files["source"] = file_and_slide(source)[0]
    return files


def _check_recording_name(experiment: Experiment, kind: OutputKind) -> None:
    """Refuse a recording whose path, as far as this kind of file stores it, is not Unicode."""
    stored = experiment.fit.data
    if kind is not EXPERIMENT:
        stored = Path(stored).name
    if not is_unicode(stored):
        raise InputError(
            f"The recording's name, {stored!a}, is not valid Unicode, and cannot be stored. "
            "Rename it."
        )


def _is_same_file(first: Path, second: Path) -> bool:
    """Say whether two names are one file: by a link, or where the disk ignores the case."""
    # Path.is_file would raise for a name that is too long.
    both_exist = all(map(os.path.isfile, (first, second)))
    return both_exist and first.samefile(second)
