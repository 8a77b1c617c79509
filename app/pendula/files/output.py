"""Writing a file so that a fault leaves the old one untouched, and no half file takes its name."""

import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pendula.errors import InputError, PendulaError

MOST_LINKS = 40  # in a chain, as on Linux
_KNOWN_KINDS = {".csv", ".toml", ".py", ".npy", ".png", ".jpg", ".jpeg", ".gif", ".mp4", ".glb", ".pdf", ".svg"}


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


def _descriptor(path: Path) -> int | None:
    """The open file descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, through any links."""
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and len(path.name) < 10 and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def check_output(path: Path, suffixes: Collection[str] = ()) -> None:
    """Refuse, before any work is done, a file that could not be written."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    try:
        with suppress(FileNotFoundError):
            path.stat()  # fails for a loop of links, which the tests below take for a missing file
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")  # fails unless it is open for writing
            return
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not _is_stream(path):
            probe = _draft(path.resolve())
            probe.touch()
            probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def check_text(path: Path, what: str, suffix: str) -> None:
    """A text file may have any suffix except that of another kind of file, such as .png."""
    if path.suffix.lower() in _KNOWN_KINDS - {suffix}:
        raise InputError(f"Cannot write {what} as {path}. End its name in {suffix}.")
    check_output(path)


def check_table(path: Path, source: str) -> None:
    check_text(path, "a table", ".csv")
    if path.is_file() and os.path.isfile(source) and path.samefile(source):  # noqa: PTH113
        raise InputError(f"Cannot write {path}: it is the source.")


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Without `overwrite`, raises FileExistsError if the name is taken."""
    target = path.resolve()  # through a link, not over it
    draft = _draft(target)
    try:
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as file:  # opened by name, a log would lose its earlier lines
                yield file
            return
        if _is_stream(path):
            with path.open("wb") as file:
                yield file
            return
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            target.touch(exist_ok=False)
        elif target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except FileExistsError:
        raise
    except OSError as error:
        raise PendulaError(f"Could not write {path}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()
