"""Writing a file so that a fault leaves the old one untouched, and no half file takes its name."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pendula.errors import InputError, PendulaError

MOST_LINKS = 40  # in a chain, as on Linux
LONGEST_NAME = 255  # Windows may take a longer one for a file that is merely missing


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")


def _descriptor(path: Path) -> int | None:
    """The open file descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, through any links."""
    for _ in range(MOST_LINKS):
        if (
            path.name.isdecimal()
            and len(path.name) < 10
            and path.parent.resolve() == Path("/dev/fd").resolve()
        ):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """A device or a pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo() or _descriptor(path) is not None


def check_writable(path: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            path.stat()  # fails for a loop of links, which the tests below take for a missing file
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")  # fails unless it is open for writing
            return
        if len(path.name) > LONGEST_NAME:
            raise InputError(
                f"Cannot write {path}: its name is longer than {LONGEST_NAME} characters."
            )
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not is_stream(path):
            probe = _draft(path.resolve())
            probe.touch()
            probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Without `overwrite`, raises FileExistsError if the name is taken."""
    try:
        with _opened_stream(path) if is_stream(path) else _drafted(path, overwrite) as file:
            yield file
    except FileExistsError:
        raise
    except OSError as error:
        raise PendulaError(f"Could not write {path}: {error.strerror or error}.") from None


def _opened_stream(path: Path) -> BinaryIO:
    descriptor = _descriptor(path)
    if descriptor is None:
        return path.open("wb")
    sys.stdout.flush()
    return open(
        descriptor, "wb", closefd=False
    )  # opened by name, a log would lose its earlier lines


@contextmanager
def _drafted(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    target = path.resolve()  # through a link, not over it
    draft = _draft(target)
    try:
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            target.touch(exist_ok=False)
        elif target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()
